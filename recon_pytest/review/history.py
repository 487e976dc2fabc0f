"""Notes that were ruled on earlier count towards probation, if the model reads them blind."""

from collections.abc import Iterator, Sequence

from ..read.sources import Found
from .reviewer import Reviewer
from .ruling_log import AGREED, MISSED
from .rulings import Change


def ruled_on(people: Reviewer, sources: Sequence[Found]) -> list[Found]:
    """The packets in which a person has ruled on a note, and none is left to rule on."""
    reviews = ((source, people.review(source).review) for source in sources)
    return [
        source
        for source, review in reviews
        if any(note.ruled_by for note in review.notes)
        and all(note.ruled_by or not note.needs_ruling for note in review.notes)
    ]


def checks(people: Reviewer, blind: Reviewer, sources: Sequence[Found]) -> Iterator[Change]:
    """A row for each note of a packet that the model would have cleared, unless it has one."""
    for source in sources:
        inquiry, review = blind.review(source).inquiry, people.review(source).review
        if not (inquiry and inquiry.kit.actions and (tag := inquiry.trust.checks)):
            continue
        on_notes = people.note_rulings(source, inquiry.packet, tag)
        if any(
            entry.get("checks") == tag and entry.get("by")
            for each in on_notes
            for entry in each.entries
        ):
            continue
        result = AGREED if review.action == inquiry.kit.actions.clear else MISSED
        for on_file, note in zip(on_notes, review.notes, strict=False):
            if note.ruled_by:
                yield None, on_file.blank_row() | {"ruling": result, "by": note.ruled_by}
