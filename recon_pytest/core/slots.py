"""The types that a kit declares its fields with, and `Slot`, which describes a declared field."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from types import NoneType
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from .columns import Column, Form
from .models import Sourced

T = TypeVar("T")
_TYPING_MODULES = ("types", "typing")
"""The modules of classes such as `UnionType`, which an annotation holds but no value has."""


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
        """Gives the size of each unit, under every spelling of its name."""
        scales = {name: Decimal(size) for name, size in self.sizes.items()}
        for spelling, unit in (self.spellings or {}).items():
            scales[spelling] = Decimal(self.sizes[unit])
        return scales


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
    """What is known about one declared field: its type, and the markers in its annotation."""

    name: str
    type: object
    """The type of the field's value, or of each value if it has many."""
    required: bool
    many: bool
    """Whether the field is a list or a tuple."""
    length: int | None
    """How many values it has, if it is a tuple of a fixed length."""
    quoted: bool
    """Whether the field is declared as `Quoted[...]`."""
    is_key: bool
    """Whether the field is declared as `Key[...]`, and so identifies its row."""
    shared: bool
    """Whether the field is declared as `Shared[...]`, a table that serves every packet."""
    refers_to: object | None
    """The `X` of `Ref[X]`, if the field is a reference."""
    choices: tuple[str, ...]
    units: Units | None
    description: str | None
    is_share: bool
    """Whether the field is declared as `Share`, a fraction that may be written as a percentage."""
    column: Column
    form: Form
    info: FieldInfo

    @property
    def heading(self) -> str:
        return self.column.name or self.name

    def empty(self) -> object:
        """Gives the value that an empty cell stands for."""
        return self.info.get_default(call_default_factory=True)


def _parts(annotation: object) -> Iterator[object]:
    """Gives an annotation, and all that is nested in it."""
    yield get_origin(annotation) or annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _length(annotation: object) -> int | None:
    """Gives the length of the tuple in an annotation, if that length is fixed."""
    arguments = get_args(annotation)
    if get_origin(annotation) is tuple:
        return None if ... in arguments else len(arguments)
    return next(filter(None, map(_length, arguments)), None)


def _choices(annotation: object) -> tuple[str, ...]:
    """Gives the values of every Literal in an annotation."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    choices: list[str] = []
    for argument in get_args(annotation):
        choices += _choices(argument)
    return tuple(dict.fromkeys(choices))


def _first(parts: list[object], kind: type[T]) -> T | None:
    for part in parts:
        if isinstance(part, kind):
            return part
    return None


def slots_of(model: type[BaseModel]) -> dict[str, Slot]:
    """Gives a slot for each field that a user or a model states, with the required ones first."""
    # A cached function loses the types of its parameters, so this wrapper keeps them for mypy.
    return _slots_of(model)


@cache
def _slots_of(model: type[BaseModel]) -> dict[str, Slot]:
    fields = model.model_fields
    slots = {}
    for name in sorted(fields, key=lambda name: not fields[name].is_required()):
        # An excluded field, such as an amendment's `note`, is filled in by code. But in a row or a
        # packet, every field counts.
        is_filled_in = fields[name].exclude and not issubclass(model, Sourced)
        if not is_filled_in:
            slots[name] = _slot(name, fields[name])
    return slots


def _classes_in(parts: list[object]) -> list[type]:
    """Gives the classes that a value can have, such as `list` and `str` for `list[str]`."""
    return [
        part for part in parts if isinstance(part, type) and part.__module__ not in _TYPING_MODULES
    ]


def _slot(name: str, field: FieldInfo) -> Slot:
    parts: list[object] = [*_parts(field.annotation), *field.metadata]
    classes = _classes_in(parts)
    value_types = [kind for kind in classes if kind not in (tuple, list, NoneType)]
    reference = _first(parts, _Refers)
    return Slot(
        name=name,
        type=value_types[0] if value_types else str,
        required=field.is_required(),
        many=tuple in classes or list in classes,
        length=_length(field.annotation),
        quoted="quoted" in parts,
        is_key="key" in parts,
        shared="shared" in parts,
        refers_to=reference.target if reference else None,
        choices=_choices(field.annotation),
        units=_first(parts, Units),
        description=field.description,
        is_share="share" in parts,
        column=_first(parts, Column) or Column(),
        form=_first(parts, Form) or Form(),
        info=field,
    )


def refuse_bools_as_numbers(model: type[BaseModel], stated: Mapping[str, object]) -> None:
    """Raises ValueError if a number's field is given true or false, which pydantic would take."""
    for name, value in stated.items():
        if isinstance(value, bool) and name in slots_of(model):
            kind = slots_of(model)[name].type
            if kind in (int, float, Decimal):
                raise ValueError(f"its {name} is {value}, which is no number")
