"""How the values of an extracted field are read and compared: one value, a record, or a list."""

from collections.abc import Iterable, Mapping, Sequence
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

RIGHT = "right"
WRONG = "wrong"
MISSED = "missed"
INVENTED = "invented"
RESULTS = (RIGHT, WRONG, MISSED, INVENTED)
Counted = list[tuple[str, str]]
"""The path and the result of each value that was compared."""
Tolerances = Mapping[str, Decimal]

MOST_ITEMS = 1000
_NUMBERS = (int, float, Decimal)
_LISTS = (list, set, frozenset, Sequence, AbstractSet)
_AS_GIVEN = ConfigDict(coerce_numbers_to_str=True, validate_by_name=True)


def is_absent(value: object) -> bool:
    """Whether a value is null, or an empty text, list or object. All these mean "no value"."""
    return value is None or (isinstance(value, str | list | dict) and not value)


@dataclass(frozen=True)
class Unreadable:
    """Something that was given, and that is not of its field's type. It is never right."""

    given: object


class Shape:
    """The type of a field, as far as comparing its values goes."""

    is_a_number = False
    is_one_value = False
    """Whether it is a single value, and not a record or a list."""

    def __init__(self, may_be_null: bool) -> None:
        self.may_be_null = may_be_null
        self.fields: dict[str, Shape] = {}

    def read(self, given: object) -> Any:
        """Return a value in the form that `compare` takes, or None if no value is given."""
        raise NotImplementedError

    def compare(self, got: Any, key: Any, path: str, tolerances: Tolerances) -> Counted:
        """Compare an answer's value with the key's. Both have been through `read`."""
        raise NotImplementedError

    def check(self, stated: object, path: str) -> None:
        """Raise ValueError unless a key may state this value."""
        if stated is None and not self.may_be_null:
            raise ValueError(f"{path} is null, which its type does not allow: add `| None` to it")

    def _compare_unreadable(self, key: Any, path: str, tolerances: Tolerances) -> Counted:
        """Count an answer that should be a record or a list, and is something else.

        Each value in the key counts as wrong. If the key has none, the answer counts as invented.
        """
        counted: Counted = []
        if key is not None:
            for inner_path, _ in self.compare(None, key, path, tolerances):
                counted.append((inner_path, WRONG))
        if not counted:
            return [(path, INVENTED)]
        return counted


def _result(got: object, key: object, agrees: bool) -> str:
    if key is None and got is None:
        return RIGHT
    if key is None:
        return INVENTED
    if got is None:
        return MISSED
    if agrees:
        return RIGHT
    return WRONG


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
            # In Python, True equals 1.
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
        """Work out the shape of each of the model's fields.

        `known` maps each model that has been met so far to the shapes of its fields. A model that
        is met again reuses that dict, which ends the recursion for a model that contains itself.
        """
        super().__init__(may_be_null)
        self.model = model
        self.defaults: Json = {}
        self._names: dict[str, str] = {}
        """The name of each field, by that name or its alias in lower case."""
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
        """Return the value stated for each field, in any letter case, and the unknown names."""
        given: Json = {}
        unknown = []
        for written, value in stated.items():
            name: str | None = written
            if name not in self.fields:
                name = self._names.get(written.strip().lower())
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
        stated, _ = self.by_field(given)
        stated = self.defaults | stated
        return {name: shape.read(stated.get(name)) for name, shape in self.fields.items()}

    def compare(self, got: Any, key: Any, path: str, tolerances: Tolerances) -> Counted:
        if got is None and key is None:
            return [(path, RIGHT)]
        if isinstance(got, Unreadable):
            return self._compare_unreadable(key, path, tolerances)
        both_have_the_record = bool(got and key)
        counted: Counted = []
        for name, shape in self.fields.items():
            got_value = got[name] if got else None
            key_value = key[name] if key else None
            # A record that only one side has earns nothing for the fields that it leaves empty.
            is_empty = got_value is None and key_value is None
            if is_empty and not both_have_the_record:
                continue
            counted += shape.compare(got_value, key_value, f"{path}.{name}", tolerances)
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
        if not items:
            return None
        # Sorting makes a tie between two pairings come out the same in any order of the list.
        return sorted(items, key=repr)

    def compare(self, got: Any, key: Any, path: str, tolerances: Tolerances) -> Counted:
        if got is None and key is None:
            return [(path, RIGHT)]
        if isinstance(got, Unreadable):
            return self._compare_unreadable(key, path, tolerances)
        got = got or []
        key = key or []
        pairs = self._pairs(got, key, path, tolerances)

        counted: Counted = []
        for place, item in enumerate(got):
            partner = key[pairs[place]] if place in pairs else None
            counted += self.item.compare(item, partner, path, tolerances)
        for place in _unpaired(key, pairs.values()):
            counted += self.item.compare(None, key[place], path, tolerances)
        return counted

    def _pairs(self, got: Any, key: Any, path: str, tolerances: Tolerances) -> dict[int, int]:
        """Pair the answer's items with the key's, by index, so that the most values are right.

        Two items that share no value are never a pair.
        """
        # Pairing equal items first saves time, but may not be best with a tolerance: an item could
        # be the only partner that is near enough for another.
        has_tolerance = any(_is_at_or_under(number_path, path) for number_path in tolerances)
        equal_pairs_are_best = not has_tolerance or got == key
        pairs = {}
        if equal_pairs_are_best:
            pairs = _equal_pairs(got, key)
        got_places = _unpaired(got, pairs.keys())
        key_places = _unpaired(key, pairs.values())

        def values_lost(item: object, key_place: int) -> int:
            counted = self.item.compare(item, key[key_place], path, tolerances)
            return sum(result in (WRONG, MISSED) for _, result in counted)

        # A missing item loses all its values, so this counts the values in each item of the key.
        sizes = {place: values_lost(None, place) for place in key_places}
        values_shared = []
        for got_place in got_places:
            item = got[got_place]
            values_shared.append([sizes[place] - values_lost(item, place) for place in key_places])
        for row, column in best_pairs(values_shared).items():
            pairs[got_places[row]] = key_places[column]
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


def _is_at_or_under(path: str, parent: str) -> bool:
    """Return whether a path is `parent`, or is inside it as `items.price` is inside `items`."""
    return path == parent or path.startswith(f"{parent}.")


def _unpaired(items: Sequence[object], paired: Iterable[int]) -> list[int]:
    """Return the indexes of the items that are not yet in a pair."""
    return sorted(set(range(len(items))).difference(paired))


def _equal_pairs(got: Sequence[object], key: Sequence[object]) -> dict[int, int]:
    """Pair the items that are equal, which spares the search for most of a long list."""
    pairs = {}
    unpaired = dict(enumerate(key))
    for got_place, got_item in enumerate(got):
        for key_place, key_item in unpaired.items():
            if key_item == got_item:
                pairs[got_place] = key_place
                del unpaired[key_place]
                break
    return pairs


def shape_of(annotation: Any, metadata: Sequence[object], known: dict[object, Json]) -> Shape:
    """Return the shape of a type. `metadata` is what `Annotated` adds, such as a validator."""
    options = _options(annotation)
    may_be_null = NoneType in options or Any in options
    options = [option for option in options if option is not NoneType]

    if len(options) == 1:
        origin = get_origin(options[0]) or options[0]
        arguments = get_args(options[0])
        is_open_tuple = origin is tuple and arguments[1:] == (...,)
        if origin in _LISTS or is_open_tuple:
            item_type = arguments[0] if arguments else Any
            return Items(shape_of(item_type, (), known))
        if isinstance(origin, type) and issubclass(origin, BaseModel):
            if origin.__pydantic_root_model__:
                root = origin.model_fields["root"]
                return shape_of(root.annotation, root.metadata, known)
            return Record(origin, known, may_be_null)

    if metadata:
        annotation = Annotated[annotation, *metadata]
    is_a_number = any(option in _NUMBERS for option in options)
    return Value(annotation, may_be_null, is_a_number)


def _options(annotation: Any) -> list[Any]:
    """Return the types that a union allows, without their annotations."""
    origin = get_origin(annotation)
    if origin is Annotated:
        return _options(get_args(annotation)[0])
    if origin not in (Union, UnionType):
        return [annotation]
    options = []
    for member in get_args(annotation):
        options += _options(member)
    return options
