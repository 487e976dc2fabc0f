"""Free text that comes with a packet."""

from pydantic import Field

from .models import NOWHERE, Model, Span


class Note(Model):
    """Free text that came with a packet. Notes are numbered from 1.

    Example:
        Note(number=1, text="The rerun gave 0.4 mg/kg.")
    """

    at: Span = NOWHERE
    number: int
    text: str
    place: str = ""
    """The sheet that the note is written on, if it is not a note on the whole packet."""
    source: str = ""
    """The file and cell that it was read from."""
    withheld: bool = False
    """Whether it may be part of a withheld section. No model is shown it."""


class Pages(Model):
    """The words of a PDF that is about one packet, kept to be searched for a packet's id."""

    words: str
    is_id_assumed: bool
    """Whether the file's name stands for the packet's id, because no label gives one."""


class Leftover(Note):
    """Something in a user's files that nothing has accounted for. It is never sent to a model."""

    label: str
    """What it is, such as "column Status" or "comment"."""
    caption: str = Field(default="", exclude=True)
    """Plainer words to show in place of the label, which rulings name and so cannot change."""
    is_column: bool = False
    """Whether it is a cell of an unknown column. One answer settles every cell of that column."""
    refers: bool = False
    """Whether the packet's clear lines are referred, because it may undo a row that they need."""
    needs_look: bool = False
    """Whether it is the request that a person look at the pages of the PDF in `source`."""
    pages: Pages | None = Field(default=None, exclude=True, repr=False)
    """The words of that PDF, if it is about this packet alone. They are never stored."""
