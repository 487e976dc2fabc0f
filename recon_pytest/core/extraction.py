"""Extraction: each field of a user's model is a line, and its values are compared one by one."""

import json
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, model_validator
from pydantic_core import to_jsonable_python

from .answers import Answer
from .models import Json
from .shapes import Record, Shape, is_absent

NO_VALUE = json.dumps(None)


class FieldValue(Answer):
    """One field of an extracted object. Its id is the field's name."""

    decision: str = ""
    """The value as JSON text, which is how reports show it."""
    value: Any

    @model_validator(mode="after")
    def _show_the_value(self) -> Self:
        shown = None if is_absent(self.value) else self.value
        self.decision = json.dumps(shown, ensure_ascii=False, default=str)
        return self

    def gist(self) -> Json:
        return {"value": self.value}


class Extraction:
    """A user's pydantic model, as the lines of a packet."""

    def __init__(self, model: type[BaseModel], tolerances: Mapping[str, Decimal | float | str]):
        """Raises ValueError for a tolerance that names no number of the model."""
        is_a_model = isinstance(model, type) and issubclass(model, BaseModel)
        if not is_a_model or not model.model_fields:
            raise ValueError("what it extracts must be a pydantic model that has fields")
        self.model = model
        self._record = Record(model, known={})
        self._tolerances = {path: Decimal(str(size)) for path, size in tolerances.items()}
        for path, size in self._tolerances.items():
            if not self.shape_at(path).is_a_number:
                raise ValueError(f"{path} is not a number, so it takes no tolerance")
            if not size.is_finite() or size < 0:
                raise ValueError(f"the tolerance of {path} must be 0 or more")

    @property
    def fields(self) -> list[str]:
        return list(self._record.fields)

    def shape_at(self, path: str) -> Shape:
        """Return the shape at a path such as `items.price`. Raise ValueError if there is none."""
        shape: Shape = self._record
        for name in path.split("."):
            if name not in shape.fields:
                near = get_close_matches(name, shape.fields, n=1)
                hint = f": is that {near[0]!r}?" if near else ""
                raise ValueError(f"{self.model.__name__} has no field {path!r}{hint}")
            shape = shape.fields[name]
        return shape

    def answers(self, stated: Json) -> list[FieldValue] | None:
        """Return a reply's value for each field, or None if the reply names no field at all."""
        given, _ = self._record.by_field(stated)
        if not given:
            return None
        given = self._record.defaults | given
        return [FieldValue(id=name, value=as_json(given.get(name))) for name in self.fields]

    def labels(self, stated: object) -> list[Json]:
        """Turn a packet's right answers, which are one object, into a key's line for each field.

        Raise ValueError if a field is unknown, is missing, or has a value of the wrong type.
        """
        if not isinstance(stated, dict):
            raise ValueError(f"its label must be an object with {', '.join(self.fields)}")
        self._record.check(stated, path="")
        given, _ = self._record.by_field(stated)
        given = self._record.defaults | given
        return [{"id": name, "value": as_json(given[name])} for name in self.fields]

    def check(self, field: str, value: object) -> None:
        """Raises ValueError unless a key may give the field this value."""
        self.shape_at(field).check(value, field)

    def compared(self, field: str, given: object, key: object) -> dict[str, dict[str, int]]:
        """Count the right, wrong, missed and invented values under each path of a field."""
        shape = self._record.fields[field]
        counted = shape.compare(shape.read(given), shape.read(key), field, self._tolerances)
        counts: dict[str, dict[str, int]] = {}
        for (path, result), count in Counter(counted).items():
            counts.setdefault(path, {})[result] = count
        return counts


def as_json(value: object) -> Any:
    """Converts a value to JSON's types. A decimal becomes text if a float would change it."""
    if isinstance(value, dict):
        return {str(name): as_json(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(as_json, value))
    if isinstance(value, Decimal):
        as_float = float(value)
        if Decimal(str(as_float)) == value:
            return as_float
        return str(value)
    return to_jsonable_python(value, by_alias=False)
