"""How the values of an extracted field are read and compared: one value, a record, or a list."""

from collections.abc import Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, PydanticUserError, TypeAdapter
from pydantic_core import to_jsonable_python

from .errors import explain
from .models import Json
from .pairing import best_pairs
from .text import excerpt

RIGHT, WRONG, MISSED, INVENTED = "right", "wrong", "missed", "invented"
RESULTS = (RIGHT, WRONG, MISSED, INVENTED)
Counted = list[tuple[str, str]]
"""The path and the result of each value that was compared."""
Tolerances = Mapping[str, Decimal]

MOST_ITEMS = 1000
_NUMBERS = (int, float, Decimal)
_LISTS = (list, set, frozenset, Sequence, AbstractSet)
_AS_GIVEN = ConfigDict(coerce_numbers_to_str=True, validate_by_name=True)


def is_absent(value: object) -> bool:
    """Null, an empty text, an empty list and an empty object all say that there is no value."""
    return value is None or (isinstance(value, str | list | dict) and not value)


@dataclass(frozen=True)
class Unreadable:
    """Something that was given, and that is not of its field's type. It is never right."""

    given: object


class Shape:
    """The type of a field, as far as comparing its values goes."""

    is_a_number = False
    is_one_value = False

    def __init__(self, may_be_null: bool) -> None:
        self.may_be_null = may_be_null
        self.fields: dict[str, Shape] = {}

    def read(self, given: object) -> Any:
        """The value in the form that `compare` takes. It is None if there is none."""
        raise NotImplementedError

    def compare(self, got: Any, key: Any, path: str, tolerances: Tolerances) -> Counted:
        raise NotImplementedError

    def check(self, stated: object, path: str) -> None:
        """Raises ValueError unless a key may state this."""
        if stated is None and not self.may_be_null:
            raise ValueError(f"{path} is null, which its type does not allow: add `| None` to it")

    def _not_of_its_form(self, key: Any, path: str, tolerances: Tolerances) -> Counted:
        """A text in place of a record or a list is wrong for each value that the key has in it."""
        lost = [] if key is None else self.compare(None, key, path, tolerances)
        return [(inner, WRONG) for inner, _ in lost] or [(path, INVENTED)]


def _result(got: object, key: object, agrees: bool) -> str:
    if key is None:
        return RIGHT if got is None else INVENTED
    if got is None:
        return MISSED
    return RIGHT if agrees else WRONG


class Value(Shape):
    """One value, such as a text, a number or a date."""

    is_one_value = True

    def __init__(self, annotation: Any, may_be_null: bool, is_a_number: bool) -> None:
        super().__init__(may_be_null)
        self.is_a_number = is_a_number
        self._adapter: TypeAdapter[Any]
        try:
            self._adapter = TypeAdapter(annotation, config=_AS_GIVEN)
        except PydanticUserError:  # a dataclass or a TypedDict has its own settings
            self._adapter = TypeAdapter(annotation)

    def _validated(self, given: object) -> Any:
        value = self._adapter.validate_python(given, strict=False)
        if isinstance(value, _NUMBERS) and not isinstance(value, bool):
            if isinstance(given, bool):
                raise ValueError("true and false are not numbers")
            number = Decimal(str(value))
            if not number.is_finite():
                raise ValueError("it is not a finite number")
            return number
        return value

    def read(self, given: object) -> Any:
        if is_absent(given):
            return None
        try:
            value = self._validated(given)
        except ValueError:
            return Unreadable(given)
        return None if is_absent(value) else value

    def compare(self, got: Any, key: Any, path: str, tolerances: Tolerances) -> Counted:
        if path in tolerances and isinstance(got, Decimal) and isinstance(key, Decimal):
            agrees = abs(got - key) <= tolerances[path]
        else:
            agrees = got == key and isinstance(got, bool) == isinstance(key, bool)
        return [(path, _result(got, key, agrees))]

    def check(self, stated: object, path: str) -> None:
        super().check(stated, path)
        try:
            if not is_absent(stated):
                self._validated(stated)
        except ValueError as error:
            raise ValueError(f"{path} is {excerpt(repr(stated), 60)}: {explain(error)}") from None


class Record(Shape):
    """A model, whose fields are compared one by one."""

    def __init__(
        self, model: type[BaseModel], known: dict[object, Json], may_be_null: bool = False
    ):
        """`known` has the fields of each model that has been met, so that one can hold itself."""
        super().__init__(may_be_null)
        self.model = model
        self.defaults: Json = {}
        self._names: dict[str, str] = {}
        is_new = model not in known
        self.fields = known.setdefault(model, {})
        for name, field in model.model_fields.items():
            self._names[name.lower()] = name
            if field.alias:
                self._names.setdefault(field.alias.lower(), name)
            if not field.is_required() and not field.default_factory_takes_validated_data:
                default = field.get_default(call_default_factory=True)
                self.defaults[name] = to_jsonable_python(default, by_alias=False)
            if is_new:
                self.fields[name] = shape_of(field.annotation, field.metadata, known)

    def by_field(self, stated: Json) -> tuple[Json, list[str]]:
        """What is stated for each field, and the names that are no field. Letter case is free."""
        given: Json = {}
        unknown = []
        for written, value in stated.items():
            name = written if written in self.fields else self._names.get(written.strip().lower())
            if name is None or name in given:
                unknown.append(written)
            else:
                given[name] = value
        return given, unknown

    def read(self, given: object) -> Any:
        if is_absent(given):
            return None
        if not isinstance(given, dict):
            return Unreadable(given)
        stated = self.defaults | self.by_field(given)[0]
        return {name: shape.read(stated.get(name)) for name, shape in self.fields.items()}

    def compare(self, got: Any, key: Any, path: str, tolerances: Tolerances) -> Counted:
        if got is None and key is None:
            return [(path, RIGHT)]
        if isinstance(got, Unreadable):
            return self._not_of_its_form(key, path, tolerances)
        counted: Counted = []
        for name, shape in self.fields.items():
            ours = got[name] if got else None
            theirs = key[name] if key else None
            # A record that only one side has earns nothing for the fields that it leaves empty.
            if (got and key) or ours is not None or theirs is not None:
                counted += shape.compare(ours, theirs, f"{path}.{name}", tolerances)
        return counted

    def check(self, stated: object, path: str) -> None:
        super().check(stated, path)
        if stated is None:
            return
        if not isinstance(stated, dict):
            raise ValueError(f"{path} must be an object")
        prefix = f"{path}." if path else ""
        given, unknown = self.by_field(stated)
        if unknown:
            near = get_close_matches(unknown[0], self.fields, n=1)
            advice = f"is that {near[0]!r}?" if near else "add it there, or take it out"
            raise ValueError(
                f"{self.model.__name__} has no field {unknown[0]!r}, so "
                f"{prefix}{unknown[0]} would not be graded: {advice}"
            )
        for name, shape in self.fields.items():
            if name in given:
                shape.check(given[name], prefix + name)
            elif name not in self.defaults:
                raise ValueError(f"it does not state {prefix}{name}: write null if there is none")


class Items(Shape):
    """A list, whose order means nothing."""

    def __init__(self, item: Shape) -> None:
        super().__init__(may_be_null=True)
        self.item = item
        self.fields = item.fields
        self.is_a_number = item.is_a_number

    def read(self, given: object) -> Any:
        if is_absent(given):
            return None
        if not isinstance(given, list):
            return Unreadable(given)
        items = [item for item in map(self.item.read, given) if item is not None]
        return sorted(items, key=repr) or None  # so that a tie is settled alike in any order

    def compare(self, got: Any, key: Any, path: str, tolerances: Tolerances) -> Counted:
        if got is None and key is None:
            return [(path, RIGHT)]
        if isinstance(got, Unreadable):
            return self._not_of_its_form(key, path, tolerances)
        got = got or []
        key = key or []
        pairs = self._pairs(got, key, path, tolerances)

        counted: Counted = []
        for place, item in enumerate(got):
            partner = key[pairs[place]] if place in pairs else None
            counted += self.item.compare(item, partner, path, tolerances)
        for place in sorted(set(range(len(key))) - set(pairs.values())):
            counted += self.item.compare(None, key[place], path, tolerances)
        return counted

    def _pairs(self, got: Any, key: Any, path: str, tolerances: Tolerances) -> dict[int, int]:
        """Pairs items so that most values are right. Two that share no value are not a pair."""
        # With a tolerance, an item's very twin may be the only partner that another item has.
        is_exact = not any(f"{tolerant}.".startswith(f"{path}.") for tolerant in tolerances)
        pairs = _twins(got, key) if is_exact or got == key else {}
        ours = [place for place in range(len(got)) if place not in pairs]
        theirs = sorted(set(range(len(key))) - set(pairs.values()))

        def lost(item: object, place: int) -> int:
            counted = self.item.compare(item, key[place], path, tolerances)
            return sum(result in (WRONG, MISSED) for _, result in counted)

        sizes = {place: lost(None, place) for place in theirs}
        shared = [[sizes[place] - lost(got[row], place) for place in theirs] for row in ours]
        for row, column in best_pairs(shared).items():
            pairs[ours[row]] = theirs[column]
        return pairs

    def check(self, stated: object, path: str) -> None:
        if is_absent(stated):
            return
        if not isinstance(stated, list):
            raise ValueError(f"{path} must be a list")
        if len(stated) > MOST_ITEMS:
            raise ValueError(f"{path} has more than the limit of {MOST_ITEMS:,} items")
        for item in stated:
            self.item.check(item, path)


def _twins(got: Sequence[object], key: Sequence[object]) -> dict[int, int]:
    """Pairs the items that are equal, which spares the search for most of a long list."""
    pairs = {}
    unpaired = dict(enumerate(key))
    for place, item in enumerate(got):
        twin = next((other for other, keyed in unpaired.items() if keyed == item), None)
        if twin is not None:
            pairs[place] = twin
            del unpaired[twin]
    return pairs


def shape_of(annotation: Any, metadata: Sequence[object], known: dict[object, Json]) -> Shape:
    """`metadata` is what `Annotated` adds to the type, such as a bound or a validator."""
    whole = Annotated[annotation, *metadata] if metadata else annotation
    options = _options(annotation)
    may_be_null = NoneType in options or Any in options
    options = [option for option in options if option is not NoneType]

    if len(options) == 1:
        (only,) = options
        origin = get_origin(only) or only
        arguments = get_args(only)
        if origin in _LISTS or (origin is tuple and arguments[1:] == (...,)):
            return Items(shape_of(arguments[0] if arguments else Any, (), known))
        if isinstance(origin, type) and issubclass(origin, BaseModel):
            if origin.__pydantic_root_model__:
                root = origin.model_fields["root"]
                return shape_of(root.annotation, root.metadata, known)
            return Record(origin, known, may_be_null)
    return Value(whole, may_be_null, any(option in _NUMBERS for option in options))


def _options(annotation: Any) -> list[Any]:
    """The types that a union allows, without their annotations."""
    if get_origin(annotation) is Annotated:
        return _options(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [option for part in get_args(annotation) for option in _options(part)]
    return [annotation]
