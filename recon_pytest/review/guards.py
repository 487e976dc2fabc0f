"""Reviews a packet that has no key. Whatever the arm, nothing clears that was not accounted for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..core.answers import READ_NOTES, REFER, Answer, NoteOutcome, Review
from ..core.arms.answering import Question
from ..core.kit import Severity
from ..core.note import Leftover, Note
from ..core.notes import templates
from ..core.notes.apply import tables_alone
from ..core.notes.readings import Reading, Ruled
from ..core.text import excerpt

UNACCOUNTED = "nothing accounts for it: map it, ignore it or rule on it"
HELD = "a person has held the packet"
NO_PARSER = (
    "Only the lines that the model listed are shown. This kit has no parser to tell whether it "
    "left any out, so check them against the packet."
)


class Trust(NamedTuple):
    """Whether a model's reading may clear a packet."""

    qualified: bool
    why: str
    """The evidence, or else what is lacking and the command that supplies it."""
    checks: str = ""
    """If only this reading would clear the packet: the model that a ruling on it tests."""


UNQUALIFIED = Trust(False, "it has not qualified")


@dataclass(frozen=True)
class Inquiry(Question):
    """A question, with what people have ruled and how far its arm may be believed."""

    ruled: Ruled = field(default_factory=Ruled)
    trust: Trust = UNQUALIFIED

    def guarded(self) -> Review:
        packet = self.packet
        readings = list(map(self._reading, packet.notes, self.answered.readings))
        readings += map(self._unread, packet.leftovers)
        found = self.review(readings)
        if self.answered.review:
            self._earn_action(found, readings)
        self._obey_holds(found, readings)
        if found.failure:
            cause = f": {self.reply.error}" if self.reply and self.reply.error else ""
            found.caveats.append(f"{self.arm} gave no usable reply ({found.failure}{cause}).")
        if self.trust.qualified and any(note.read_by == "model" for note in found.notes):
            found.qualified_by = self.trust.why
        if self.kit.advice:
            found.caveats.append(self.kit.advice)
        return found

    def _obey_holds(self, found: Review, readings: Sequence[Reading]) -> None:
        held = {n for n, reading in enumerate(readings, 1) if reading.holds}
        for outcome in (each for each in (*found.notes, *found.leftovers) if each.number in held):
            outcome.needs_ruling, outcome.reason = False, HELD
        if held or self.ruled.holds:
            found.action = self.kit.actions.held if self.kit.actions else READ_NOTES
            found.caveats = [*self.ruled.holds, *found.caveats]
            found.held_because = [
                *self.ruled.holds,
                *(_why_held(readings[n - 1]) for n in sorted(held)),
            ]

    def _reading(self, note: Note, by_arm: Reading | None) -> Reading:
        if note.number in self.ruled.readings:
            return self.ruled.readings[note.number]
        reading = self._by_machine(note, by_arm)
        if note.number in self.ruled.waiting:
            return replace(reading, doubt=self.ruled.waiting[note.number])
        return reading

    def _unread(self, leftover: Leftover) -> Reading:
        """Only a person can account for a leftover."""
        why = self.ruled.waiting.get(leftover.number, UNACCOUNTED)
        reading = Reading(unread=why) if leftover.refers else Reading(doubt=why)
        return self.ruled.readings.get(leftover.number, reading)

    def _by_machine(self, note: Note, by_arm: Reading | None) -> Reading:
        if by_arm and by_arm.reader != "model":
            return by_arm
        by_template = templates.read(self.kit, self.packet, note)
        if by_arm and by_template.unread:
            doubt = f"only {self.arm} has read it, and {self.trust.why}"
            return by_arm if self.trust.qualified else replace(by_arm, doubt=doubt)
        if by_arm and by_arm.claims and not by_template.agrees_with(by_arm):
            return Reading(unread="the model and a template read it differently")
        return by_template

    def _earn_action(self, found: Review, readings: Sequence[Reading]) -> None:
        """An arm that decides lines itself is shown as it answers, but its action is earned."""
        kit, answered = self.kit, {line.id: line for line in found.lines}
        found.lines = [
            answered.get(line)
            or kit.answer.model_construct(id=line, decision=REFER, finding="It has no answer.")
            for line in self.packet.line_ids() or [*answered, *found.unparseable]
        ]
        is_unanswered = not found.lines or any(line.decision == REFER for line in found.lines)
        all_clear = kit.severity(found.lines) == Severity.CLEAR
        objects = all_clear and found.action not in (None, kit.action(found.lines))
        doubts = list(self._doubts(found))
        found.caveats += doubts
        tables = kit.rules(self.packet, [], self.allowance) if kit.rules else []
        rules_object = bool(kit.rules) and self._rules_object(found, tables, readings)
        reasons = (is_unanswered, found.action == READ_NOTES, objects, doubts, rules_object)
        found.action = kit.action(found.lines, notes_to_read=any(reasons))
        no_note_could_lift = not (self.packet.notes_and_leftovers or self.arm.floor)
        if kit.actions and no_note_could_lift and kit.severity(tables) == Severity.HELD:
            found.action = kit.actions.held

    def _doubts(self, found: Review) -> Iterator[str]:
        packet = self.packet
        if found.invented:
            lines = excerpt(", ".join(found.invented))
            yield f"{self.arm} also answered lines that are not there: {lines}."
        if not packet.line_ids():
            yield NO_PARSER
        if not self.kit.rules:
            unread = [*(note for note in packet.notes if note.withheld), *packet.leftovers]
            yield from (
                f'Not read, in {each.source or packet.id}: "{each.text}"' for each in unread
            )
            if packet.notes and not self.trust.qualified:
                yield f"Only {self.arm} has read its notes, and {self.trust.why}."

    def _rules_object(
        self, found: Review, tables: Sequence[Answer], readings: Sequence[Reading]
    ) -> bool:
        """Adds the notes to a review, and says whether they or the tables call for a person."""
        by_rules = self.by_rules(readings)
        found.tables_alone = tables_alone(tables, found.lines)
        found.notes = list(map(_unapplied, by_rules.notes))
        found.leftovers = list(map(_unapplied, by_rules.leftovers))
        is_stricter = self.kit.severity(by_rules.lines) > self.kit.severity(found.lines)
        return is_stricter or by_rules.action == READ_NOTES


def _unapplied(note: NoteOutcome) -> NoteOutcome:
    reason = note.reason
    if note.read_by == "model":
        _, separator, doubt = reason.partition("; ")
        reason = f"it was read with the whole packet{separator}{doubt}"
    return note.model_copy(update={"lines": [], "reason": reason})


def _why_held(reading: Reading) -> str:
    assert reading.signature
    return f"{reading.signature.by} held it: {reading.signature.reason or 'no reason was given'}"
