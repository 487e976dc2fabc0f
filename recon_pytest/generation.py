"""The public names for a kit's generator, which makes seeded sets."""

from .measure.generation import inbox
from .measure.generation.memos import Memo, Writer, shuffled, write
from .measure.generation.plans import (
    CLEAR,
    HELD,
    INSUFFICIENT,
    Case,
    Generator,
    Plan,
    Planted,
    deal,
    field_sizes,
)
from .measure.generation.wording import Wordings, in_words, line_slot

__all__ = [
    "CLEAR",
    "HELD",
    "INSUFFICIENT",
    "Case",
    "Generator",
    "Memo",
    "Plan",
    "Planted",
    "Wordings",
    "Writer",
    "deal",
    "field_sizes",
    "in_words",
    "inbox",
    "line_slot",
    "shuffled",
    "write",
]
