"""The rows of a kit's tables, and where each came from."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar

from pydantic import ConfigDict, Field

from .errors import InputError, explain
from .models import NOWHERE, Sourced, Span
from .slots import Slot, slots_of
from .values import AmbiguousError

T = TypeVar("T")

Key = Annotated[T, "key"]
"""The column that identifies a row, as in `id: Key[str]`. In the first table, it is a line's id."""

Shared = Annotated[list[T], "shared"]
"""A table whose rows serve every packet, as in `prices: Shared[Price]`."""


class Source:
    """Where a row was read from. As text, it names the place for a person.

    Example:
        raise source_of(row).error("price", "it is above the contract's")
    """

    __slots__ = ()
    at: Span = NOWHERE

    def __str__(self) -> str:
        if self.at == NOWHERE:
            return ""
        return f"line {self.at[0]}"

    def __deepcopy__(self, memo: object) -> Self:
        """Gives the source itself, so that copying a row does not copy the table behind it."""
        return self

    def error(self, column: str | None, cause: str) -> InputError:
        """Gives the error to raise in order to refuse the row's packet."""
        if column:
            cause = f"{column}: {cause}"
        return InputError(cause, self.at[0])

    @contextmanager
    def blaming(self, column: str) -> Iterator[None]:
        """Turns a ValueError into a refusal that names the cell."""
        try:
            yield
        except ValueError as error:
            raise self.refusal(column, error) from None

    def refusal(self, column: str, error: ValueError) -> InputError:
        """Gives the error to raise for a cell that could not be read."""
        refusal = self.error(column, explain(error))
        if isinstance(error, AmbiguousError):
            # Record what is ambiguous (`doubt`) and which setting would settle it (`setting`), so
            # that `recon map` can ask for that setting.
            refusal.setting = (error.setting,)
            refusal.doubt = f"{self.heading(column)}: {error.doubt}"
        return refusal

    @property
    def is_in_a_pdf(self) -> bool:
        """Whether the row was read from a page of a PDF."""
        return False

    def has(self, column: str) -> bool:
        """Whether the row's table has the column at all."""
        return False

    def heading(self, column: str) -> str:
        """Gives the heading that the row's table has for the column."""
        return column

    def unit(self, column: str) -> str | None:
        """Gives the unit that the column's heading, or a row of units, states."""
        return None

    def value(self, slot: Slot) -> object:
        """Reads the row's cell for a field. A source with no cells gives the field's default."""
        return slot.empty()


class TextSource(Source):
    """The lines of a packet's text that a row was read from."""

    def __init__(self, at: Span) -> None:
        self.at = at


class Row(Sourced):
    """One row of a table. Its fields are the columns, and a field with a default is optional.

    Example:
        class Billed(Row):
            id: Key[str]
            item: Ref[Ordered]
            price: Figure
    """

    model_config = ConfigDict(extra="forbid")

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            """Reads a cell when it is first asked for, since a shared table may be huge."""
            slot = None
            if not name.startswith("_"):
                slot = slots_of(type(self)).get(name)
            if slot is None:
                return super().__getattr__(name)
            value = source_of(self).value(slot)
            self.__dict__[name] = value
            return value

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.model_dump() == other.model_dump()

    __hash__ = None  # type: ignore[assignment]


@dataclass(kw_only=True)
class Printed:
    """The base class of an item that is printed in a packet's text, such as one lab result.

    A `Row` declares the columns of a user's table. A `Printed` is made by the kit's own code, and
    records where it came from.

    If the kit's parser read the item from a packet's text, `at` is the lines on which it stands. If
    the kit's `build` made the item from a row of a user's table, `source` is that row's `Source`.
    """

    at: Span = NOWHERE
    source: Annotated[Any, Field(exclude=True)] = field(default=None, compare=False)


@dataclass(kw_only=True)
class Filed(Printed):
    """A record on file, which an answer may cite."""

    id: str
    type: str
    reference: str
    dated: date | None = None
    content: str | None = None

    def __str__(self) -> str:
        """Names the record for a person.

        A record that was built from a user's table is named by its place in that table, because the
        kit made up its id, and the user has never seen it.
        """
        return str(self.source or self.id)


def source_of(row: Row | Printed) -> Source:
    """Gives the place that a row was read from. A row that was made in code has an empty place.

    Example:
        finding = f"{source_of(row)} gives another price"
    """
    if isinstance(row, Printed):
        source: Source = row.source or TextSource(row.at)
        return source
    return getattr(row, "_source", None) or Source()
