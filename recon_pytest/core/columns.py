"""Describes how people write a kit's fields and tables in their spreadsheets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from . import values

Meaning = Mapping[str, str]
"""What a heading stands for in a wide table, which is a table with values among its headings.

For example, the heading "Boscalid" means `{"column": "result", "analyte": "Boscalid"}`. The cells
under that heading belong to the column `result`, and each is for the analyte Boscalid.
"""


class CellText(NamedTuple):
    """A filled cell, with functions that read numbers and dates as its column writes them.

    Example:
        Column(read=lambda cell: cell.number(cell.text.removeprefix("$")))
    """

    text: str
    number: Callable[[str], Decimal] = values.number
    day: Callable[[str], date] = values.day


@dataclass(frozen=True, eq=False)
class Column:
    """How a field is written in a table.

    Example:
        applied: Annotated[date, Column("date, spray date")]
    """

    headings: str = ""
    """Other headings that people give the column, separated by commas."""
    _: KW_ONLY
    name: str | None = None
    """The column's main heading, if that is not the field's name."""
    read: Callable[[CellText], object] | None = None
    """Reads a cell where the field's type is not enough. It raises ValueError for a bad cell."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    """For each choice of a Literal, its other spellings, separated by commas."""
    unit: str | None = None
    """A regex for the units that the column's heading, or a row of units, may give."""
    required: bool = False
    """Whether a table must have the column, although the field has a default."""
    carried: bool = False
    """Whether a continuation row may leave the cell blank, to mean "as above"."""
    summed: bool = False
    """Whether the cells are added up, so that a merged cell could count twice."""
    scope: bool = False
    """Whether the column says which packets a shared row is for. An empty cell there means any."""
    premise: bool = True
    """False if no decision rests on the column, which only tells how another cell is written."""
    empty: str | None = None
    """What an empty cell means, such as "it is not withdrawn".

    Without this, `pytest -m properties` checks that emptying the cell never makes a packet clear.
    """
    dated: bool = False
    """Whether the cells are not dates but name a period, such as the term "Fall 2026"."""
    void: str | None = None
    """A regex for words that leave a cell empty, as "Holiday" does in a column of counts."""
    prefix: str = ""
    """Headings of another column that holds the value's first part, such as a course's subject."""
    about: str = ""
    """What the column holds, in words for a person who is asked to pick it from their own."""
    tracing: bool = False
    """Whether the cells help to trace a packet, as a sample's number does, and so are shown."""
    lasting: bool = False
    """Whether a value that a person gives for a whole table also holds for later files."""
    days_ahead: int = 366
    """How many days after today a packet's own date may be. A later date is refused as a typo."""
    part_of_name: str | None = None
    """A regex for text in a cell that looks like a remark, but is part of the value."""
    coded: Mapping[str, str] | None = None
    """Set this, even to `{}`, if the cells should be codes or numbers, such as a sample's number.

    The user is then asked about any cell that holds words instead. Each entry is a further answer
    to that question: a value that the cell may stand for, mapped to an explanation of that value.
    """
    needed_by: Sequence[str] = ()
    """The columns of other tables that make this detail necessary, such as `limits.commodity`.

    If the bundle has none of these columns, a PDF may leave the detail out.
    """
    examples: Sequence[str] = ()
    """Sample cells for the made-up tables on which `pytest -m properties` tests a kit.

    They are needed if such cells cannot be worked out from the field's type.
    """


@dataclass(frozen=True, kw_only=True, eq=False)
class Form:
    """How people name and lay out a table, and how its rows belong to packets.

    Example:
        results: Annotated[list[Result], Form(wide=lambda h: {"column": "result", "analyte": h})]
    """

    name: str | None = None
    """The name of the table's file or sheet, if that is not the field's name."""
    wide: Callable[[str], Meaning | None] | None = None
    """Gives the `Meaning` of a heading that holds values, such as "Lunch free", or else None.

    It is tried on the unknown headings of a table that lacks a column which it needs.
    """
    needs_one_of: Sequence[str] = ()
    """Optional columns of which the table must have at least one."""
    opens_packets: bool = False
    """Whether a row makes a packet even if the first table has no row with that packet's id."""
    has_ids: bool = True
    """False for a shared table in which no row may belong to a single packet."""
    listed: bool = True
    """False if the table is too long to show to a reader of notes, row by row."""
    names: str = ""
    """Other usual names for the table's file or sheet, separated by commas."""
    words: str = ""
    """Words with which a title may say what the table is."""
    legends: Mapping[str, str] = field(default_factory=dict)
    """Maps a regex for a whole title or footnote to the value that it sets, such as `market=EU`.

    The value may be empty. A named group in the regex sets the column of the same name.
    """
    panel: str | None = None
    """A regex for the heading that tells this table from others in a PDF with the same columns."""
    panel_name: str = ""
    """What `panel` looks for, in a word for messages, such as "pesticides"."""
    other_panels: str | None = None
    """A regex for a heading, over a table or in it, which shows that it is not this table."""
    foreign: str = ""
    """Headings, separated by commas, that do not have their usual meaning in this table. For
    example, `Product` usually names a lot's crop, but in a spray diary it names a pesticide."""
    covers_others: bool = False
    """Whether the table may have rows for packets that are not under review, as a diary does."""
    joined_by: str | None = None
    """A detail that links a row to its packets if the row gives no packet's id.

    For example, a row of a spray diary names a block, and belongs to every lot from that block.
    """

    @property
    def misleading_headings(self) -> list[str]:
        """The headings in `foreign`, which do not have their usual meaning in this table."""
        return self.foreign.split(",")
