"""The types that a kit declares its fields with, and what the harness reads from them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from types import NoneType
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from .columns import Column, Form

T = TypeVar("T")
_TYPING = ("types", "typing")


@dataclass(frozen=True)
class _Refers:
    target: object


@dataclass(frozen=True, eq=False)
class Units:
    """The units that a figure may be written in, each with its size in the first of them.

    Example:
        Weight = Annotated[Figure, Units({"kg": "1", "g": "0.001"})]
    """

    sizes: Mapping[str, str]
    spellings: Mapping[str, str] | None = None
    """Other ways to write those units. They are understood, but not offered to a model."""

    def scales(self) -> dict[str, Decimal]:
        other = {name: self.sizes[unit] for name, unit in (self.spellings or {}).items()}
        return {name: Decimal(size) for name, size in {**self.sizes, **other}.items()}


Quoted = Annotated[T, "quoted"]
"""A figure or date that a model must quote from the note, as in `price: Quoted[Figure]`."""

if TYPE_CHECKING:
    from typing_extensions import TypeAliasType

    Ref = TypeAliasType("Ref", str, type_params=(T,))
else:

    class Ref:
        """The id of something in the packet. A reader may also give its printed name.

        Example:
            item: Ref[Ordered]
        """

        def __class_getitem__(cls, target):
            return Annotated[str, _Refers(target)]


@dataclass(frozen=True, eq=False)
class Slot:
    """One declared field, taken apart."""

    name: str
    type: object
    """Of its value, or of each value if it has many."""
    required: bool
    many: bool
    quoted: bool
    is_key: bool
    shared: bool
    refers_to: object | None
    choices: tuple[str, ...]
    units: Units | None
    description: str | None
    is_share: bool
    column: Column
    form: Form
    info: FieldInfo

    @property
    def heading(self) -> str:
        return self.column.name or self.name

    def empty(self) -> object:
        """What an empty cell means."""
        return self.info.get_default(call_default_factory=True)


def _parts(annotation: object) -> Iterator[object]:
    """An annotation, and all that is nested in it."""
    yield get_origin(annotation) or annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _choices(annotation: object) -> tuple[str, ...]:
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(dict.fromkeys(each for part in get_args(annotation) for each in _choices(part)))


def slots_of(model: type[BaseModel]) -> dict[str, Slot]:
    """The fields of a model, required ones first, without those that the harness fills in."""
    return _slots_of(model)


@cache
def _slots_of(model: type[BaseModel]) -> dict[str, Slot]:
    slots = {}
    for name, field in sorted(model.model_fields.items(), key=lambda f: not f[1].is_required()):
        if field.exclude and not hasattr(model, "_source"):
            continue
        parts = [*_parts(field.annotation), *field.metadata]
        types = [
            part for part in parts if isinstance(part, type) and part.__module__ not in _TYPING
        ]
        values = (each for each in types if each not in (tuple, list, NoneType))
        slots[name] = Slot(
            name=name,
            type=next(values, str),
            required=field.is_required(),
            many=tuple in types or list in types,
            quoted="quoted" in parts,
            is_key="key" in parts,
            shared="shared" in parts,
            refers_to=next((part.target for part in parts if isinstance(part, _Refers)), None),
            choices=_choices(field.annotation),
            units=next((part for part in parts if isinstance(part, Units)), None),
            description=field.description,
            is_share="share" in parts,
            column=next((part for part in parts if isinstance(part, Column)), Column()),
            form=next((part for part in parts if isinstance(part, Form)), Form()),
            info=field,
        )
    return slots


def refuse_flags_as_figures(model: type[BaseModel], stated: Mapping[str, object]) -> None:
    """Raises ValueError where pydantic would read `true` as 1."""
    for name, value in stated.items():
        if isinstance(value, bool) and name in slots_of(model):
            kind = slots_of(model)[name].type
            if kind in (int, float, Decimal):
                raise ValueError(f"its {name} is {value}, which is no number")
