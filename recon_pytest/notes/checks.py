"""The checks that stand between any reader, pattern or model, and the rules."""

import re
from functools import cached_property
from typing import Any

from ..models import Note
from .amendments import Amendment, Choices, DoubtError, NoteRules, Reading, Retraction, labelled

_UNDECIDED = (
    r"\b(?:request\w*|applied for|ask(?:s|ed|ing)|propos(?:al|es|ed(?! for))|pending|await\w+|would|"
    r"if|unless|provided that|subject to|refused|denied|declined|rejected|rumou?r\w*|petition\w*|"
    r"draft|undecided|(?:not|never|n't)(?: yet)?(?: been)? (?:granted|approved|agreed|decided))\b"
)
_HEDGED = (
    r"\?|\b(?:could|might|may(?! \d)|maybe|perhaps|possibl\w+|expect\w*|plan(?:s|ned)?|hop(?:e|es|ing)|"
    r"wants?|seek\w*|sought|consider\w*|assum\w+|suppos\w+|pretend|whether|once|until|when|"
    r"false|untrue|claims? that|claimed that|unconfirmed|provisional\w*)\b"
)
_NEGATED = r"\b(?:not|never|no|nor|neither|nothing|none|cannot|without)\b|n't\b"
# Contrasts ("98, not 93") and remarks on a stale table deny nothing that the note reports.
_INNOCENT_DENIAL = (
    r"(?:[,;(-] ?|\band )not (?!<market|this market|here|grant|approv|agree|yet|true|so\b)"
    r"|not (?:yet )?(?:been )?(?:carried|updated|reflected|shown|printed|reprinted)"
    r"|no longer (?:in force|exists|applies)|not (?:for |from )?(?:this|our) (?:block|field)"
)


class Checker:
    """One note of one packet, and the readings of it that code will accept."""

    def __init__(self, rules: NoteRules, note: Note, packet: Any) -> None:
        self.rules, self.note, self.packet = rules, note, packet
        self.marked = rules.mark(note, packet)

    @cached_property
    def objection(self) -> str | None:
        return self.rules.screen.objection(self.marked)

    @cached_property
    def subjects(self) -> set[str]:
        return self.rules.subjects(self.marked, self.packet)

    @cached_property
    def choices(self) -> Choices:
        choices = self.rules.choices(self.marked, self.packet)
        if self.marked.says(Retraction.cue):
            earlier = self.packet.notes[: self.note.number - 1]
            choices["retracts"] = labelled(n.number for n in earlier if self._shares_subject(n))
        return choices

    def _shares_subject(self, other: Note) -> bool:
        if other.place or self.note.place:
            return other.place == self.note.place
        return bool(self.subjects & Checker(self.rules, other, self.packet).subjects)

    def check_kind(self, kind: type[Amendment]) -> None:
        if not self.marked.says(kind.cue):
            raise DoubtError(f"nothing in it speaks of a {kind.kind}")
        if any(mention.value is None for mention in self.marked.mentions):
            raise DoubtError("a date or figure in it could mean two things")
        text = re.sub(_INNOCENT_DENIAL, " ", self.marked.text, flags=re.I)
        doubts = [_UNDECIDED, _HEDGED] if kind.negative else [_UNDECIDED, _HEDGED, _NEGATED]
        for doubt in doubts:
            if found := re.search(doubt, text, re.I):
                raise DoubtError(f"it says {found[0]!r}, so it may not state a fact")
        kind.check_scope(self.marked, self.packet)
        for name in kind.fields():
            if kind.model_fields[name].is_required() and not self.choices.get(name):
                raise DoubtError(f"it gives no {name}")

    def check_aside(self, aside: str) -> None:
        """Setting a note aside can lose a hold, so the note itself must bear the reason out."""
        marked, rules = self.marked, self.rules
        if marked.says(Retraction.cue):
            borne_out = aside == "housekeeping" and not self.objection
        elif aside == "housekeeping":
            borne_out = not rules.screen.bearing(marked)
        elif aside == "not-a-fact":
            borne_out = marked.says(_UNDECIDED)
        elif aside == "elsewhere":
            borne_out = rules.elsewhere(marked, self.packet)
        else:
            ordered = marked.says(rf"(?:^|[.:] )(?:please )?(?:{rules.instruction})")
            borne_out = ordered and not any(self.allows(k.kind) for k in rules.amendments)
        if not borne_out:
            raise DoubtError(f"it was set aside as {aside}, which its words do not bear out")

    def allows(self, says: str) -> bool:
        try:
            if says in self.rules.kinds:
                self.check_kind(self.rules.kinds[says])
            else:
                self.check_aside(says)
        except DoubtError:
            return False
        return True

    def amendment(self, kind: type[Amendment], picked: dict[str, Any]) -> Amendment:
        self.check_kind(kind)
        fields = {}
        for name in kind.fields():
            allowed = list(self.choices.get(name, {}).values())
            if name in picked and picked[name] not in allowed:
                raise DoubtError(f"its {name} is not {picked[name]}")
            if name not in picked and len(allowed) > 1:
                raise DoubtError(f"its {name} is unclear")
            if allowed:
                fields[name] = picked.get(name, allowed[0])
        amendment = kind(note=self.note.number, **fields)
        if kind is not Retraction:
            if left_over := self.subjects - amendment.subjects(self.packet):
                raise DoubtError(f"it also names {', '.join(sorted(left_over))}")
            amendment.check(self.marked, self.packet)
        return amendment

    def reading(self, says: str, picked: dict[str, Any]) -> Reading:
        """What a reader's answer comes to once it is checked."""
        try:
            if says in self.rules.kinds:
                return Reading([self.amendment(self.rules.kinds[says], picked)])
            self.check_aside(says)
            return Reading(aside=says)
        except DoubtError as doubt:
            return Reading(unread=str(doubt))
