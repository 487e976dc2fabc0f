"""Reviews a packet that has no key. Whatever the arm, nothing clears that was not accounted for."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import NamedTuple

from ..core.amendments import Housekeeping
from ..core.arm import MODEL, NOTE_MODEL, Arm, Method
from ..core.calls import Reply
from ..core.kit import Kit
from ..core.models import READ_NOTES, REFER, Answer, Leftover, Note, NoteOutcome, Packet, Review
from ..core.text import excerpt
from ..notes import templates
from ..notes.apply import review_with_notes, tables_alone
from ..notes.readings import Reading, Ruled
from . import answering

RECOMMENDATION = "A review is a recommendation for a qualified person, who decides."
UNACCOUNTED = "nothing accounts for it: map it, ignore it or rule on it"
NO_PARSER = (
    "Only the lines that the model listed are shown. This kit has no parser to tell whether it "
    "left any out, so check them against the packet."
)


class Standing(NamedTuple):
    """Whether a model's reading may clear a packet."""

    qualified: bool
    why: str
    """The evidence, or else what is lacking and the command that supplies it."""


def default_arm(kit: Kit, live: bool) -> Arm:
    if live:
        return NOTE_MODEL if kit.amendments else MODEL
    return kit.free_arms[-1] if kit.free_arms else MODEL


@dataclass(frozen=True)
class Case:
    """A packet, and all that is known about it besides the key."""

    kit: Kit
    arm: Arm
    packet: Packet
    allowance: Decimal | None = None
    ruled: Ruled = field(default_factory=Ruled)
    reply: Reply | None = None
    standing: Standing = Standing(False, "it has not qualified")  # noqa: RUF009

    def review(self) -> Review:
        found = self._by_rules() if self.arm.applies_notes else self._guarded()
        found.failure = answering.opened(self.reply)[1] or found.failure
        if found.failure:
            cause = f": {self.reply.error}" if self.reply and self.reply.error else ""
            found.caveats.append(f"{self.arm} gave no usable reply ({found.failure}{cause}).")
        if self.standing.qualified and any(note.read_by == "model" for note in found.notes):
            found.qualified_by = self.standing.why
        if self.kit.advice:
            found.caveats.append(self.kit.advice)
        return found

    def _by_rules(self) -> Review:
        notes = self.packet.notes
        by_model: list[Reading | None] = [None] * len(notes)
        if self.arm.method is Method.NOTE_MODEL:
            by_model = [*answering.model_readings(self.kit, self.packet, self.reply)]
        readings = [*map(self._reading, notes, by_model), *map(self._unread, self.packet.leftovers)]
        return review_with_notes(self.kit, self.arm.name, self.packet, readings, self.allowance)

    def _reading(self, note: Note, by_model: Reading | None) -> Reading:
        if note.number in self.ruled.readings:
            return self.ruled.readings[note.number]
        reading = self._by_machine(note, by_model)
        if note.number in self.ruled.waiting:
            return replace(reading, doubt=self.ruled.waiting[note.number])
        return reading

    def _unread(self, leftover: Leftover) -> Reading:
        """Only a person can account for a leftover."""
        why = self.ruled.waiting.get(leftover.number, UNACCOUNTED)
        reading = Reading(unread=why) if leftover.refers else Reading(doubt=why)
        return self.ruled.readings.get(leftover.number, reading)

    def _by_machine(self, note: Note, by_model: Reading | None) -> Reading:
        by_template = templates.read(self.kit, self.packet, note)
        if by_model is None:
            if not (by_template.unread and self._reads_whole_packet) or note.withheld:
                return by_template
            # Its lines are the arm's own, so all that is asked here is whether it may be believed.
            by_model = Reading([Housekeeping()], "model")
        if by_model.unread:
            return by_model
        if by_template.unread:
            doubt = f"only {self.arm} has read it, and {self.standing.why}"
            return by_model if self.standing.qualified else replace(by_model, doubt=doubt)
        if not by_template.agrees_with(by_model):
            return Reading(unread="the model and a template read it differently")
        return by_template

    @property
    def _reads_whole_packet(self) -> bool:
        return self.arm.method in (Method.MODEL, Method.FUNCTION)

    def _guarded(self) -> Review:
        """An arm that decides lines itself is shown as it answers, but its action is earned."""
        kit, packet = self.kit, self.packet
        found = answering.review(kit, self.arm, packet, reply=self.reply, allowance=self.allowance)
        answered = {line.id: line for line in found.lines}
        found.lines = [
            answered.get(line)
            or kit.answer.model_construct(id=line, decision=REFER, finding="It has no answer.")
            for line in packet.line_ids() or [*answered, *found.unparseable]
        ]
        unanswered = not found.lines or any(line.decision == REFER for line in found.lines)
        objects = kit.actions and found.action not in (None, kit.action(found.lines))
        to_read = unanswered or found.action == READ_NOTES
        to_read |= bool(objects) and kit.severity(found.lines) == 0
        if found.invented:
            to_read = True
            lines = excerpt(", ".join(found.invented))
            found.caveats.append(f"{self.arm} also answered lines that are not there: {lines}.")
        if not packet.line_ids():
            to_read = True
            found.caveats.append(NO_PARSER)
        tables = kit.rules(packet, [], self.allowance) if kit.rules else []
        if kit.rules:
            to_read |= self._rules_object(found, tables)
        elif packet.leftovers:
            to_read = True
            found.caveats += [
                f'Not read, in {each.source}: "{each.text}"' for each in packet.leftovers
            ]
        elif packet.notes and not self.standing.qualified:
            to_read = True
            found.caveats.append(f"Only {self.arm} has read its notes, and {self.standing.why}.")
        found.action = kit.action(found.lines, notes_to_read=to_read)
        if kit.actions and self._is_held_by(tables):
            found.action = kit.actions.held
        return found

    def _is_held_by(self, tables: Sequence[Answer]) -> bool:
        """Whether the tables hold a packet in which no note could say otherwise."""
        if self.packet.matters or self.arm.method is Method.FLOOR:
            return False
        return self.kit.severity(tables) == 2

    def _rules_object(self, found: Review, tables: Sequence[Answer]) -> bool:
        """Adds the notes to a review, and says whether they or the tables call for a person."""
        kit, by_rules = self.kit, self._by_rules()
        found.tables_alone = tables_alone(tables, found.lines)
        found.notes = [self._unapplied(note) for note in by_rules.notes]
        found.leftovers = [self._unapplied(each) for each in by_rules.leftovers]
        stricter = kit.severity(by_rules.lines) > kit.severity(found.lines)
        return stricter or by_rules.action == READ_NOTES

    def _unapplied(self, note: NoteOutcome) -> NoteOutcome:
        reason = note.reason
        if note.read_by == "model":
            _, separator, doubt = reason.partition("; ")
            reason = f"it was read with the whole packet{separator}{doubt}"
        return note.model_copy(update={"lines": [], "reason": reason})
