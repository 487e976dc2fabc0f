"""What the kits' seeded generators share. No arm imports anything from here."""

from . import inbox
from .memos import Memo, Writer, shuffled, write
from .plans import CLEAR, HELD, INSUFFICIENT, Case, Generator, Plan, Planted, deal, field_sizes
from .wording import Wordings, in_words, line_slot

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
