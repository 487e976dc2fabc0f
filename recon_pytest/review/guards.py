"""Reviews a packet that has no key. Whatever the arm, nothing clears that was not accounted for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..core.amendments import Concern
from ..core.answers import READ_NOTES, REFER, Answer, NoteOutcome, Review, Signature
from ..core.arms.answering import Question
from ..core.kit import Severity
from ..core.note import Leftover, Note
from ..core.notes import templates
from ..core.notes.apply import overturned_table_decisions
from ..core.notes.readings import Reading, Ruled
from ..core.packets import attachments_of
from ..core.text import excerpt
from ..core.words import failure_in_words

UNSEEN = "nobody has looked at its marked pages"
UNACCOUNTED = "nobody has said what to make of it"
HELD = "a person has made a hold because of it"
NO_PARSER = (
    "Only the lines that the model listed are shown. Nothing can tell whether it "
    "left any out, so check them against the document."
)


class Trust(NamedTuple):
    """Whether a model's reading may clear a packet."""

    qualified: bool
    why: str
    """The evidence, or else what is lacking and the command that supplies it."""


UNQUALIFIED = Trust(False, "it has not qualified")


def why_held(hold: Signature) -> str:
    return f"{hold.by} held it: {hold.reason or 'no reason was given'}"


@dataclass(frozen=True)
class Inquiry(Question):
    """Everything that is needed to review one packet that has no key.

    The base class has the `kit`, the `packet`, the `arm` and what the arm `answered`. This class
    adds people's rulings on the packet, and whether the arm is trusted to clear a packet.
    """

    ruled: Ruled = field(default_factory=Ruled)
    trust: Trust = UNQUALIFIED
    drawn: Mapping[int, str] = field(default_factory=dict)
    """The notes that were picked for a person to check a model's reading of them.

    It maps each note's number to the reason that the review shows for the note.
    """

    @property
    def arm_decided_lines(self) -> bool:
        """Whether the arm decided the lines itself, instead of reading notes for the rules."""
        return self.answered.has_decided_lines

    def guarded(self) -> Review:
        """Reviews the packet, and lets it clear only on readings that may be believed."""
        notes = zip(self.packet.notes, self.answered.readings, strict=False)
        readings = [self._reading(note, by_arm) for note, by_arm in notes]
        readings += [self._reading_of_leftover(leftover) for leftover in self.packet.leftovers]
        review = self.review(readings)
        if self.arm_decided_lines:
            self._decide_action(review, readings)
        self._obey_holds(review)
        self._say_who_decided(review)
        rewordings = {**self.kit.words.caveats, **self.packet.plain_caveats}
        review.caveats = [rewordings.get(caveat, caveat) for caveat in review.caveats]
        if review.failure:
            why = failure_in_words(review.failure)
            if self.reply and self.reply.error:
                why += f" ({self.reply.error})"
            review.caveats.append(f"{self.arm} gave no usable reply: {why}.")
        if self.trust.qualified and any(note.read_by == "model" for note in review.notes):
            review.qualified_by = self.trust.why
        if self.kit.advice:
            review.caveats.append(self.kit.advice)
        return review

    def _obey_holds(self, review: Review) -> None:
        if not self.ruled.holds:
            return
        review.action = self.kit.actions.held if self.kit.actions else READ_NOTES
        review.held_because = [why_held(hold) for hold in self.ruled.holds]
        for outcome in (*review.notes, *review.leftovers):
            led_to_a_hold = outcome.number in self.ruled.hold_by_note
            if led_to_a_hold:
                outcome.held = True
                outcome.needs_ruling = False
                outcome.reason = HELD

    def _say_who_decided(self, review: Review) -> None:
        outcomes = [*review.notes, *review.leftovers]
        for outcome in outcomes:
            outcome.ruling_waits = outcome.number in self.ruled.waiting
        people = [hold.by for hold in self.ruled.holds]
        people += [outcome.ruled_by for outcome in outcomes if outcome.ruled_by]
        review.ruled_by = list(dict.fromkeys(people))
        if self.kit.actions and review.action == self.kit.actions.clear:
            self._say_who_cleared(review, outcomes)

    def _say_who_cleared(self, review: Review, outcomes: Sequence[NoteOutcome]) -> None:
        readers = {outcome.read_by for outcome in outcomes}
        # An arm whose replies are paid for counts as a model.
        if "model" in readers or (self.arm_decided_lines and self.arm.is_paid):
            review.cleared_by = "model"
        elif "person" in readers:
            review.cleared_by = "person"
        elif "template" in readers:
            review.cleared_by = "template"
        else:
            review.cleared_by = "rules"

    def _by_a_person(self, note: Note) -> Reading | None:
        if hold := self.ruled.hold_by_note.get(note.number):
            return Reading([Concern()], "person", signature=hold)
        return self.ruled.readings.get(note.number)

    def _why_it_waits(self, note: Note) -> str | None:
        return self.ruled.waiting.get(note.number) or self.drawn.get(note.number)

    def _reading(self, note: Note, by_arm: Reading | None) -> Reading:
        if ruled := self._by_a_person(note):
            return ruled
        reading = self._by_machine(note, by_arm)
        if why := self._why_it_waits(note):
            return replace(reading, doubt=why)
        return reading

    def _reading_of_leftover(self, leftover: Leftover) -> Reading:
        """Gives a person's ruling on a leftover, or else a reading that stops the packet."""
        if ruled := self._by_a_person(leftover):
            return ruled
        usual = UNSEEN if leftover.needs_look else UNACCOUNTED
        why = self._why_it_waits(leftover) or usual
        # Either reading keeps the packet from clearing. `unread` also refers the packet's clear
        # lines to a person, whereas `doubt` lets every line keep its decision.
        may_undo_a_clear_line = leftover.refers
        if may_undo_a_clear_line:
            return Reading(unread=why)
        return Reading(doubt=why)

    def _by_machine(self, note: Note, by_arm: Reading | None) -> Reading:
        """Chooses between the arm's reading of a note and a template's.

        A template's reading is used if there is one, unless a model claims something else. A
        reading that only a model made carries a doubt, unless that model has qualified.
        """
        if by_arm and by_arm.reader != "model":
            return by_arm
        by_template = templates.read(self.kit, self.packet, note)
        if by_arm and by_template.unread:  # no template could read the note
            if self.trust.qualified:
                return by_arm
            doubt = f"only {self.arm} has read it, and {self.trust.why}"
            return replace(by_arm, doubt=doubt)
        if by_arm and by_arm.claims and not by_template.agrees_with(by_arm):
            return Reading(unread="the model and a template read it differently")
        return by_template

    def _decide_action(self, review: Review, readings: Sequence[Reading]) -> None:
        """Works out the packet's action, for an arm that decided the lines itself.

        The arm's decisions on the lines are kept, but its action is not trusted. The packet goes to
        a person if a line is unanswered, if there is a doubt, or if the rules are stricter than the
        arm.
        """
        kit = self.kit
        review.lines = self._every_line(review)
        is_unanswered = not review.lines or any(line.decision == REFER for line in review.lines)
        is_all_clear = kit.severity(review.lines) == Severity.CLEAR
        # The arm contradicts itself if it clears every line, yet gives the packet another action.
        contradicts_itself = is_all_clear and review.action not in (None, kit.action(review.lines))
        needs_a_person = is_unanswered or contradicts_itself or review.action == READ_NOTES

        review.doubts = tuple(self._doubts(review))
        review.caveats += review.doubts
        if review.doubts:
            needs_a_person = True
        # The rules check the arm twice: on the tables alone, and with the notes applied.
        lines_without_notes: Sequence[Answer] = []
        if kit.rules:
            lines_without_notes = kit.rules(self.packet, [], self.allowance)
            rules_review = self.by_rules(readings)
            _add_rules_findings(review, lines_without_notes, rules_review)
            rules_are_stricter = kit.severity(rules_review.lines) > kit.severity(review.lines)
            if rules_are_stricter or rules_review.action == READ_NOTES:
                needs_a_person = True
        review.action = kit.action(review.lines, notes_to_read=needs_a_person)

        if self.packet.notes_and_leftovers:
            return  # A note could change what the tables say.
        if self.arm.floor:
            return  # A baseline arm is itself a way of deciding from the tables.
        # If the rules hold the packet on its tables, so does the review, whatever the arm said.
        if kit.actions and kit.severity(lines_without_notes) == Severity.HELD:
            review.action = kit.actions.held

    def _every_line(self, review: Review) -> list[Answer]:
        """Gives the arm's answers in the packet's order, and refers each line that it left out."""
        answered = {line.id: line for line in review.lines}
        lines = []
        line_ids = self.packet.line_ids()
        if not line_ids:  # the kit cannot find the lines itself, so only the arm has listed them
            line_ids = [*answered, *review.unparseable]
        for name in line_ids:
            if name in answered:
                lines.append(answered[name])
            else:
                finding = "It has no answer."
                lines.append(
                    self.kit.answer.model_construct(id=name, decision=REFER, finding=finding)
                )
        return lines

    def _doubts(self, review: Review) -> list[str]:
        """Gives the reasons not to clear a packet on lines that the arm decided itself."""
        packet = self.packet
        doubts = []
        if review.invented:
            lines = excerpt(", ".join(review.invented))
            doubts.append(f"{self.arm} also answered lines that are not there: {lines}.")
        if not packet.line_ids():
            doubts.append(NO_PARSER)
        is_a_pdf = packet.is_text_of_a_pdf or any(file.is_pdf for file in attachments_of(packet))
        if self.kit.actions and is_a_pdf:
            doubts.append(f"Only {self.arm} has read its PDF, so a person must look at the pages.")
        if not self.kit.rules:
            withheld = [note for note in packet.notes if note.withheld]
            for unread in (*withheld, *packet.leftovers):
                doubts.append(f'Not read, in {unread.source or packet.id}: "{unread.text}"')
            if packet.notes and not self.trust.qualified:
                doubts.append(f"Only {self.arm} has read its notes, and {self.trust.why}.")
        return doubts


def _add_rules_findings(review: Review, by_tables: Sequence[Answer], by_rules: Review) -> None:
    """Adds to an arm's review what the tables alone say, and the rules' notes and leftovers."""
    review.tables_alone = overturned_table_decisions(by_tables, review.lines)
    review.notes = [_unapplied(note) for note in by_rules.notes]
    review.leftovers = [_unapplied(leftover) for leftover in by_rules.leftovers]


def _unapplied(note: NoteOutcome) -> NoteOutcome:
    """Gives a note's outcome with no changed lines, for an arm that decided the lines itself."""
    reason = note.reason
    if note.read_by == "model":
        # The model read the whole packet at once, and gave no separate reading of this note.
        reason = "it was read with all the rest"
        if note.doubt:
            reason += f"; {note.doubt}"
    return note.model_copy(update={"lines": [], "reason": reason})
