"""The base of every model, and the types that their fields share."""

from decimal import Decimal
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, WithJsonSchema

Json = dict[str, Any]


# A Figure is a Decimal that is written to JSON as a float. A float keeps any number of up to 15
# digits exactly as it was written, which is the reason for the limits.
Figure = Annotated[
    Decimal,
    Field(gt=-(10**15), lt=10**15),
    PlainSerializer(float, when_used="json"),
    WithJsonSchema({"type": "number"}),
]
Share = Annotated[Figure, "share"]
"""A fraction, which people write as 33%, 33 or 0.33."""

Span = tuple[int, int]
"""The first and last line of the packet's text that something is printed on."""
NOWHERE: Span = (0, -1)


def _listed(value: object) -> object:
    if value is None or value == "":
        return []
    if isinstance(value, str | dict):
        return [value]
    return value


Listed = BeforeValidator(_listed)
"""Reads a bare item as a list of one, as models often write it."""


class Model(BaseModel):
    # Schemas are built on first use, so a run pays only for the kit that it grades.
    model_config = ConfigDict(defer_build=True, validate_by_name=True)


class Sourced(Model):
    """A model that knows where it came from.

    The source is kept in the slot `_source`, so that it takes no name that a kit's field might
    need. A row's source is its place in a file. The source of a packet from a bundle is a function
    that builds the packet again.
    """

    __slots__ = ("_source",)

    def __copy__(self) -> Self:
        return with_source(super().__copy__(), getattr(self, "_source", None))

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return with_source(super().__deepcopy__(memo), getattr(self, "_source", None))


S = TypeVar("S", bound=Sourced)


def with_source(model: S, source: object) -> S:
    """Records on a model where it came from, and gives the model back."""
    object.__setattr__(model, "_source", source)
    return model
