"""Tables that a kit declares as classes. One declaration gives both a reader and a text layout."""

from typing import Annotated, TypeVar

from pydantic import ConfigDict, Field

from .models import NOWHERE, Model, Span

T = TypeVar("T")

Key = Annotated[T, "key"]
"""The column that identifies a row, as in `id: Key[str]`. In the first table, it is a line's id."""

Shared = Annotated[list[T], "shared"]
"""A table whose rows serve every packet, as in `prices: Shared[Price]`."""


class Row(Model):
    """One row of a table. Its fields are the columns, and a field with a default is optional.

    A field may be `str`, `int`, `Figure`, `date`, `bool`, a `Literal`, or a `Ref` to a row of
    another table. A field's `alias` is another heading that it is known by.

    Example:
        class Billed(Row):
            id: Key[str]
            item: Ref[Ordered]
            price: Figure

        class Invoice(Packet):
            billed: list[Billed]
            ordered: list[Ordered]
    """

    model_config = ConfigDict(extra="forbid")

    at: Span = Field(default=NOWHERE, exclude=True, repr=False)
    source: object = Field(default=None, exclude=True, repr=False)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.model_dump() == other.model_dump()

    __hash__ = None  # type: ignore[assignment]
