"""Reading and writing packet text, tables and files.

The names here are public, for a kit that has a text layout of its own.
"""

from .core.layout.document import (
    BULLET,
    Document,
    Layout,
    TextRow,
    by_id,
    ends_sentence,
    is_none,
    join_wrapped,
    numbered,
    subtables,
    table,
    unreadable,
)
from .core.layout.printing import RULE, plant, print_block, print_notes, print_table
from .core.models import Span
from .core.note import Leftover
from .core.rows import Filed, Printed

__all__ = [
    "BULLET",
    "RULE",
    "Document",
    "Filed",
    "Layout",
    "Leftover",
    "Printed",
    "Span",
    "TextRow",
    "by_id",
    "ends_sentence",
    "is_none",
    "join_wrapped",
    "numbered",
    "plant",
    "print_block",
    "print_notes",
    "print_table",
    "subtables",
    "table",
    "unreadable",
]
