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
        return "" if self.at == NOWHERE else f"line {self.at[0]}"

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def error(self, column: str | None, cause: str) -> InputError:
        """What to raise in order to refuse the row's packet."""
        return InputError(f"{column}: {cause}" if column else cause, self.at[0])

    @contextmanager
    def blaming(self, column: str) -> Iterator[None]:
        """Turns a ValueError into a refusal that names the cell."""
        try:
            yield
        except ValueError as error:
            refusal = self.error(column, explain(error))
            if isinstance(error, AmbiguousError):
                refusal.setting = (error.setting,)
                refusal.doubt = f"{self.heading(column)}: {error.doubt}"
            raise refusal from None

    @property
    def is_in_a_pdf(self) -> bool:
        """Whether the row was read from a page of a PDF."""
        return False

    def has(self, column: str) -> bool:
        """Whether the row's table has the column at all."""
        return False

    def heading(self, column: str) -> str:
        """What the row's table calls the column."""
        return column

    def unit(self, column: str) -> str | None:
        """The unit that the column's heading, or a row of units, gives."""
        return None

    def value(self, slot: Slot) -> object:
        return slot.empty()


class TextSource(Source):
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
            """A shared table may be huge, so its cells are read when they are first asked for."""
            slot = slots_of(type(self)).get(name) if name[0] != "_" else None
            if slot is None:
                return super().__getattr__(name)
            value = self.__dict__[name] = source_of(self).value(slot)
            return value

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.model_dump() == other.model_dump()

    __hash__ = None  # type: ignore[assignment]


@dataclass(kw_only=True)
class Printed:
    """A row that a kit's own code has made, from a packet's text or from a declared row."""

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
        """As its reader knows it. The id of a record that was made from a row means nothing."""
        return str(self.source or self.id)


def source_of(row: Row | Printed) -> Source:
    """Where a row came from.

    Example:
        finding = f"{source_of(row)} gives another price"
    """
    if isinstance(row, Printed):
        source: Source = row.source or TextSource(row.at)
        return source
    return getattr(row, "_source", None) or Source()
