"""Weighs a packet's notes against each other: which are retracted, and which are at odds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

from ..amendments import Amendment, Concern, Instruction, Retraction
from ..note import Note
from ..packets import Packet
from .corrections import Decider
from .readings import Reading


class WeighedNote:
    """A note with its reading, and what the packet's other notes have done to it."""

    def __init__(self, note: Note, reading: Reading, facts: list[Amendment]) -> None:
        self.note = note
        self.reading = reading
        self.facts = facts
        """The reading's facts that may be in force for this packet."""
        self.retracted_by: WeighedNote | None = None
        self.changed_lines: list[str] = []

    @property
    def is_ruled(self) -> bool:
        return self.reading.reader == "person"

    @property
    def is_void(self) -> bool:
        """Whether a person's ruling has retracted the note, so that it no longer counts at all."""
        return self.retracted_by is not None and self.retracted_by.is_ruled

    @property
    def stands(self) -> bool:
        """Whether the note was read, and has not been retracted."""
        return not self.retracted_by and not self.reading.unread

    @property
    def retracts(self) -> list[int]:
        """The numbers of the notes that this note takes back."""
        return [claim.retracts for claim in self.reading.claims if isinstance(claim, Retraction)]

    @property
    def concerns(self) -> list[Concern]:
        return [claim for claim in self.reading.claims if isinstance(claim, Concern)]

    @property
    def instructs(self) -> bool:
        return any(isinstance(claim, Instruction) for claim in self.reading.claims)

    @property
    def stops(self) -> bool:
        """Whether the note keeps its packet from clearing, whatever the lines say."""
        if self.is_void:
            return False
        return bool(self.reading.unread or self.reading.doubt or self.concerns or self.instructs)

    def refers(self, line: str) -> bool:
        """Whether a person must read the note before this line can clear."""
        if self.is_void:
            return False
        if self.reading.unread:
            return True
        # A concern that names no line is about the whole packet.
        return any(not concern.lines or line in concern.lines for concern in self.concerns)

    def leave_unread(self, reason: str) -> None:
        self.reading = replace(self.reading, unread=reason)


def weigh(decider: Decider, readings: Sequence[Reading]) -> list[WeighedNote]:
    """Pairs each note with its reading, and settles the retractions and clashes between notes."""
    if not readings:
        return []
    packet = decider.original
    versions = _versions_of_the_packet(decider, readings)
    notes = []
    # The zip is not strict, since a caller may give no readings for the leftovers.
    for note, reading in zip(packet.notes_and_leftovers, readings, strict=False):
        facts = [fact for fact in reading.facts if _may_be_in_force(fact, versions)]
        notes.append(WeighedNote(note, reading, facts))
    _apply_retractions(notes)
    _leave_clashes_unread(notes, packet)
    return notes


def _versions_of_the_packet(decider: Decider, readings: Sequence[Reading]) -> list[Packet]:
    """Returns the original packet, a copy with all corrections, and a copy for each correction.

    A correction, such as a later ship date, can bring another note's fact into force.
    """
    every_fact: list[Amendment] = []
    for reading in readings:
        every_fact += reading.facts

    versions = [decider.original]
    with suppress(ValueError):
        versions.append(decider.packet(every_fact))
    for fact in every_fact:
        with suppress(ValueError):
            versions.append(decider.packet([fact]))
    return versions


def _may_be_in_force(fact: Amendment, versions: Sequence[Packet]) -> bool:
    try:
        return any(fact.in_force(packet) for packet in versions)
    except ValueError:
        return True  # The packet cannot rule the fact out.


def _apply_retractions(notes: list[WeighedNote]) -> None:
    # Going backwards means that a retraction which is itself retracted does nothing.
    for note in reversed(notes):
        if not note.stands:
            continue
        targets = [notes[number - 1] for number in note.retracts]
        retracts_a_ruled_fact = any(target.is_ruled and target.facts for target in targets)
        if retracts_a_ruled_fact and not note.is_ruled:
            note.leave_unread("it would take back a fact that a person has ruled on")
            continue
        for target in targets:
            if target.retracted_by is None and _can_overrule(note, target):
                target.retracted_by = note


def _leave_clashes_unread(notes: list[WeighedNote], packet: Packet) -> None:
    """Marks notes whose facts conflict as unread, so that a person chooses between them.

    A note that a person has ruled on is marked only if the other was ruled on too.
    """
    standing = []
    for note in notes:
        if note.stands:
            for fact in note.facts:
                standing.append((note, fact))

    for (first, first_fact), (second, second_fact) in combinations(standing, 2):
        if not first_fact.clashes(second_fact, packet):
            continue
        if _can_overrule(second, first):
            first.leave_unread(f"it is at odds with note {second.note.number}")
        if _can_overrule(first, second):
            second.leave_unread(f"it is at odds with note {first.note.number}")


def _can_overrule(note: WeighedNote, other: WeighedNote) -> bool:
    """Whether `note` may retract `other`, or have it marked as unread.

    A note that a person has ruled on yields only to another such note.
    """
    return note.is_ruled or not other.is_ruled


def choices_of_facts(notes: list[WeighedNote]) -> list[list[Amendment]]:
    """Returns the sets of facts to try, in case a fact that no person has ruled on is false.

    The sets are the ruled facts alone, the ruled facts with each unruled fact, and all the facts.
    There are none if people have ruled on every fact.
    """
    ruled: list[Amendment] = []
    unruled: list[Amendment] = []
    for note in notes:
        if note.is_ruled:
            if note.stands:
                ruled += note.facts
        elif not note.is_void and not note.reading.unread:
            # A retracted note counts here unless a person ruled on the retraction, since the
            # retraction could be the forgery.
            unruled += note.facts
    if not unruled:
        return []

    choices = [ruled]
    for fact in unruled:
        choices.append([*ruled, fact])
    choices.append([*ruled, *unruled])
    return choices
