"""Counts people's earlier rulings towards a model's probation.

The model reads the same notes blind, which means without seeing the rulings. Each function takes a
reviewer, `informed`, which does see them.
"""

from collections.abc import Sequence

from ..read.sources import Found
from . import sampling
from .probation import Result
from .reviewer import Reviewer
from .ruling_sheet import as_cell
from .rulings import read_as_of


def ruled_on(informed: Reviewer, sources: Sequence[Found]) -> list[Found]:
    """Gives the packets that have a ruling on some note, and no note that still needs a ruling."""
    ruled = []
    for source, _, review in informed.reviews(sources):
        is_open = any(note.needs_ruling and not note.ruled_by for note in review.notes)
        if any(note.ruled_by for note in review.notes) and not is_open:
            ruled.append(source)
    return ruled


def record_blind_readings(informed: Reviewer, blind: Reviewer, sources: Sequence[Found]) -> None:
    """Logs an agreement or a miss for each packet that the model would have cleared."""
    for source in sources:
        inquiry = blind.review(source).inquiry
        if not inquiry:
            continue
        case = sampling.case_of(inquiry)
        if not case:  # the model's reading is not what would clear this packet
            continue
        review = informed.review(source).review
        by_people = {as_cell(note.text): as_cell(read_as_of(note)) for note in review.notes}
        differs = any(by_people.get(note.text) != note.read_as for note in case.notes)
        result: Result = "missed" if differs or review.held_because else "agreed"
        case.earlier = sampling.rulings_so_far(inquiry, source, informed.desk)
        by = ", ".join(review.ruled_by)
        informed.desk.probation.add_blind(inquiry.kit, inquiry.packet, case, result, by)
