"""The checks that stand between any reader, pattern or model, and the rules."""

import re
from functools import cached_property
from typing import Any

from ..core.models import Note
from .amendments import Amendment, Choices, DoubtError, NoteRules, Reading, Retraction, labelled

# Words that bar a note from being read as a fact, whatever a reader says.
_UNDECIDED = (
    r"\b(?:request(?:s|ed|ing)?|applied for|propos(?:al|es|ed(?! for))|pending|awaiting|would|"
    r"if(?! taken)|unless|provided that|subject to|refused|denied|declined|rejected|rumou?r\w*|"
    r"undecided|unconfirmed|might|maybe|perhaps|wants?|hop(?:e|es|ing)|pretend|untrue|false)\b"
    r"|(?:\b(?:not|never|no)|n't)(?: \w+){0,2} (?:grant|approv|agree|decid|adopt|chang|amend|rais|"
    r"lower|withdr|certif|confirm|re-?analy|re-?test|articul|award|hold|true|the case)"
)
# Words that let a reader find that a note states no new fact.
_HEDGED = (
    r"\?|\b(?:not|never|no|nor|neither|nobody\w*|could|ask\w*|consider\w*|suggest\w*|wait\w*|"
    r"petition\w*|draft|wouldve|dont|isnt|all?ready|as (?:shown|printed)|same as|is right|"
    r"current)\b"
    r"|n't\b|includes? that|table\b.{0,20} shows|\bnet of|in agreement"
)
_CONTRAST = r", not <"  # "98, not 93" denies nothing


class Checker:
    """One note of one packet, and the readings of it that code will accept."""

    def __init__(self, rules: NoteRules, note: Note, packet: Any) -> None:
        self.rules, self.note, self.packet = rules, note, packet
        self.marked = rules.mark(note, packet)

    @cached_property
    def objection(self) -> str | None:
        return self.rules.screen.objection(self.marked)

    @cached_property
    def doubt(self) -> str | None:
        """Why a person must read it before its packet clears, whatever it does to the lines."""
        return self.objection or self.rules.screen.strangeness(self.marked)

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

    @cached_property
    def _cued(self) -> bool:
        """Whether it has the words, and the figures, of some kind of amendment."""
        kinds = self.rules.amendments
        return any(self.marked.says(kind.cue) and not self._lacking(kind) for kind in kinds)

    def _lacking(self, kind: type[Amendment]) -> list[str]:
        return [n for n, required in kind.fields().items() if required and not self.choices.get(n)]

    def _shares_subject(self, other: Note) -> bool:
        if other.place or self.note.place:
            return other.place == self.note.place
        return bool(self.subjects & Checker(self.rules, other, self.packet).subjects)

    def check_kind(self, kind: type[Amendment]) -> None:
        marked = self.marked
        if not self.objection:
            raise DoubtError("it passes the screen, so it can state no fact")
        # Any wording may state a fact, but not one that plainly speaks of another kind.
        if not marked.says(kind.cue) and (self._cued or not self.subjects):
            raise DoubtError(f"nothing in it suggests {kind.kind}")
        if any(mention.value is None for mention in marked.mentions):
            raise DoubtError("a date or figure in it could mean two things")
        if not kind.negative and (found := re.search(_UNDECIDED, marked.lowered)):
            raise DoubtError(f"it says {found[0]!r}, so it may not state a fact")
        kind.check_scope(self.marked, self.packet)
        if lacking := self._lacking(kind):
            raise DoubtError(f"it gives no {lacking[0]}")

    def check_aside(self, aside: str) -> None:
        """Setting a note aside can lose a hold, so the note itself must bear the reason out."""
        marked, rules = self.marked, self.rules
        if self.objection and self.allows(Retraction.kind):
            borne_out = False
        elif aside == "housekeeping":
            borne_out = rules.screen.could_be_harmless(marked)
        elif aside == "not-a-fact":
            # "Already holds credit" states a fact, so a fact's own words are no sign of a hedge.
            stated = [kind.cue for kind in rules.amendments if self.allows(kind.kind)]
            text = re.sub("|".join([_CONTRAST, *stated]), " ", marked.lowered)
            borne_out = bool(re.search(f"{_UNDECIDED}|{_HEDGED}", text))
        elif aside == "elsewhere":
            borne_out = rules.elsewhere(marked, self.packet)
        else:
            ordered = marked.says(rf"\b(?:{rules.instruction})")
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
