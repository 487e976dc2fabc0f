"""How people write a kit's fields and tables in their spreadsheets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from . import values

Meaning = Mapping[str, str]
"""What a heading of a wide table stands for: its `column`, and the values that it fixes."""


class CellText(NamedTuple):
    """A filled cell, with readers of figures and dates as its own column writes them.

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
    """Its other usual headings, separated by commas."""
    _: KW_ONLY
    name: str | None = None
    """Its own heading, if that is not the field's name."""
    read: Callable[[CellText], object] | None = None
    """Reads a cell that the field's type does not explain. It raises ValueError to refuse it."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    """For each choice of a Literal, its other spellings, separated by commas."""
    unit: str | None = None
    """A regex for the units that its heading, or a row of units, may give."""
    required: bool = False
    """Whether a table must have the column, although the field has a default."""
    carried: bool = False
    """Whether a continuation row may leave it blank, to mean "as above"."""
    summed: bool = False
    """Whether its cells are added up, so that a merged one could count twice."""
    scope: bool = False
    """Whether it says what a shared row is for. In such a row, an empty one means any."""
    premise: bool = True
    """False if it only tells how another cell is written."""
    empty: str | None = None
    """What an empty cell means, if emptying it may rightly let a packet clear."""
    dated: bool = False
    """Whether it says when, although it is no date, as a term does."""
    void: str | None = None
    """A regex for words that leave a cell empty, as "Holiday" does in a column of counts."""
    prefix: str = ""
    """The usual headings of a column that holds its first part, as a course's subject does."""
    about: str = ""
    """What it holds, in words for a person who is asked which of their columns it is."""
    lasting: bool = False
    """Whether a value that a person gives for a whole table also holds for later files."""
    days_ahead: int = 366
    """How far past today a packet's own date may be. A later date is a slip, and is refused."""
    part_of_name: str | None = None
    """A regex for what looks like a remark in its cells, and is part of the name."""
    coded: Mapping[str, str] | None = None
    """Set if its cells are codes or numbers, so that one in words is asked about.

    It gives the names that the kit knows and that such a cell may stand for, each explained.
    """
    needed_by: Sequence[str] = ()
    """Columns such as `limits.commodity`. A PDF may lack this detail unless the bundle has one."""
    examples: Sequence[str] = ()
    """Cells for the laws to draw, if its type does not suggest any."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Form:
    """How a table is laid out, if not as one row for each of its `Row`s.

    Example:
        results: Annotated[list[Result], Form(wide=lambda h: {"column": "result", "analyte": h})]
    """

    name: str | None = None
    """The name of its file or sheet, if that is not the field's name."""
    wide: Callable[[str], Meaning | None] | None = None
    """Reads a heading that holds values, as "Lunch free" does. It is tried if columns lack."""
    needs_one_of: Sequence[str] = ()
    """Optional columns of which it must have at least one."""
    opens_packets: bool = False
    """Whether a row makes a packet even if the first table has none of that id."""
    has_ids: bool = True
    """False for a shared table in which no row may be one packet's own."""
    listed: bool = True
    """False if it is too long to show to a reader of notes, row by row."""
    names: str = ""
    """Other usual names for its file or sheet, separated by commas."""
    words: str = ""
    """Words with which a title may say what the table is."""
    legends: Mapping[str, str] = field(default_factory=dict)
    """A regex for a whole title or footnote -> what it gives, as in `market=EU`, if anything.

    A named group gives the column of its name.
    """
    panel: str | None = None
    """A regex for the heading that tells it from other tables of a PDF with the same columns."""
    panel_name: str = ""
    """What `panel` looks for, in a word for messages, such as "pesticides"."""
    other_panels: str | None = None
    """A regex for a heading, over a table or in it, which shows that the table is another."""
    foreign: str = ""
    """Headings that are usual for a packet's detail, and mean something else in this table."""
    covers_others: bool = False
    """Whether it may have rows for packets that are not under review, as a diary does."""
    joined_by: str | None = None
    """A detail that may stand in place of a packet's id, as a lot's block does."""
