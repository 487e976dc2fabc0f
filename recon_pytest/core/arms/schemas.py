"""The schema that a model is sent for any type of a user's, and the way back from its reply.

Providers enforce only a part of JSON Schema. What they cannot enforce is told to the model in a
description, and what they cannot express is sent in another form and restored afterwards.
"""

import json
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import DecimalSchema

from ..calls import object_schema
from ..models import Json
from .replies import last_json

T = TypeVar("T")

WRAPPER = "value"
"""A schema's root must be an object, so any other type is sent as this one field of an object."""
_ENFORCED = ("type", "enum", "const")
"""The keywords that are sent as they are, since providers enforce them."""
# The keywords that providers may not enforce, and that go into the description instead.
_TOLD = (
    "format",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
)


class _Generator(GenerateJsonSchema):
    def decimal_schema(self, schema: DecimalSchema) -> Json:
        """Leaves out pydantic's long pattern for a decimal, which tells a model nothing."""
        generated = super().decimal_schema(schema)
        for option in generated.get("anyOf", [generated]):
            option.pop("pattern", None)
        return generated


def _options(node: Json) -> list[Json]:
    return list(node.get("anyOf") or node.get("oneOf") or [])


def _is_a_mapping(node: Json) -> bool:
    """Whether a node is a dict with any keys. It is sent as a list of keys and values."""
    return node.get("type") == "object" and "properties" not in node


def _is_anything(node: Json) -> bool:
    """Whether a node allows any value. It is sent as a string that holds JSON."""
    return node.keys().isdisjoint((*_ENFORCED, "$ref", "anyOf", "oneOf"))


def _values_of(mapping: Json) -> Json:
    """Gives the schema of a mapping's values, which is empty if they may be anything."""
    values = mapping.get("additionalProperties")
    by_pattern = mapping.get("patternProperties")  # pydantic uses this if the keys have a pattern
    if by_pattern:
        values = next(iter(by_pattern.values()))
    return values if isinstance(values, dict) else {}


def _described(schema: Json, *sentences: str | None) -> Json:
    description = " ".join(filter(None, [*sentences, schema.get("description")]))
    if not description:
        return schema
    return {**schema, "description": description}


def _tuple_as_list(item_schemas: list[Json]) -> Json:
    """Gives the schema of a list that stands for a tuple, with the order in its description."""
    distinct = []
    for schema in item_schemas:
        if schema not in distinct:
            distinct.append(schema)
    any_item = distinct[0] if len(distinct) == 1 else {"anyOf": distinct}
    order = ", ".join(schema.get("type", "any") for schema in item_schemas)
    return {"type": "array", "items": any_item, "description": f"In this order: {order}."}


class _Schema:
    """One type's schema: as pydantic states it, and as it is sent."""

    def __init__(self, annotation: Any) -> None:
        self.adapter: TypeAdapter[Any] = TypeAdapter(annotation)
        stated = self.adapter.json_schema(by_alias=False, schema_generator=_Generator)
        self._definitions: Json = stated.pop("$defs", {})
        self._recursive: list[str] = []
        """The definitions that contain themselves, and so are sent in `$defs` and not inlined."""
        self._root = stated
        self.is_wrapped = "properties" not in self._resolved(stated)

        self.sent = self._strict(stated, ())
        if self.is_wrapped:
            self.sent = object_schema({WRAPPER: self.sent})
        # Converting one definition may add others to the list, and this loop then reaches them.
        for name in self._recursive:
            definition = self._strict(self._definitions[name], (name,))
            self.sent.setdefault("$defs", {})[name] = definition

    def _resolved(self, node: Json) -> Json:
        if "$ref" not in node:
            return node
        return self._resolved(self._definitions[node["$ref"].rpartition("/")[2]])

    def _strict(self, node: Json, within: tuple[str, ...]) -> Json:
        """Converts one node. `within` names the definitions that it is a part of."""
        if "$ref" in node:
            name = node["$ref"].rpartition("/")[2]
            if name not in within:
                inlined = self._strict(self._definitions[name], (*within, name))
                return _described(inlined, node.get("description"))
            if name not in self._recursive:
                self._recursive.append(name)
            return {"$ref": node["$ref"]}  # a reference may have nothing beside it

        limits = [f"{key}: {node[key]}" for key in _TOLD if key in node]
        told = f"({', '.join(limits)})" if limits else None
        return _described(self._structure(node, within), node.get("description"), told)

    def _structure(self, node: Json, within: tuple[str, ...]) -> Json:
        if "properties" in node:
            fields = node["properties"].items()
            return object_schema({name: self._strict(field, within) for name, field in fields})
        if _options(node):
            return {"anyOf": [self._strict(option, within) for option in _options(node)]}
        if _is_anything(node):
            return {"type": "string", "description": "Any value, written as JSON in this string."}
        if _is_a_mapping(node):
            key = self._strict({"type": "string", **node.get("propertyNames", {})}, within)
            entry = object_schema({"key": key, "value": self._strict(_values_of(node), within)})
            return {"type": "array", "items": entry}
        if "prefixItems" in node:
            return _tuple_as_list([self._strict(item, within) for item in node["prefixItems"]])

        schema = {key: node[key] for key in _ENFORCED if key in node}
        if node.get("type") == "array":
            schema["items"] = self._strict(node.get("items", {}), within)
        return schema

    def restored(self, reply: object) -> Any:
        if self.is_wrapped and isinstance(reply, dict) and reply.keys() == {WRAPPER}:
            reply = reply[WRAPPER]
        return self._restored(self._root, reply)

    def _restored(self, node: Json, value: Any) -> Any:
        """Turns a value from the form in which it was sent into the form that its node states.

        A value that does not fit is left as it is, so that validation names the fault.
        """
        node = self._resolved(node)
        if _options(node):
            for option in _options(node):
                if self._fits(self._resolved(option), value):
                    return self._restored(option, value)
            return value
        if _is_anything(node) and isinstance(value, str):
            try:
                return json.loads(value)
            except ValueError:
                return value
        if _is_a_mapping(node) and _are_entries(value):
            values = _values_of(node)
            return {str(entry["key"]): self._restored(values, entry["value"]) for entry in value}
        if "properties" in node and isinstance(value, dict):
            return self._restored_fields(node["properties"], value)
        if node.get("type") == "array" and isinstance(value, list):
            return self._restored_items(node, value)
        return value

    def _restored_items(self, node: Json, items: list[Any]) -> list[Any]:
        """Restores each item of a list, or of a tuple, which has a schema for each position."""
        positions = node.get("prefixItems", [])
        restored = []
        for index, item in enumerate(items):
            schema = positions[index] if index < len(positions) else node.get("items", {})
            restored.append(self._restored(schema, item))
        return restored

    def _restored_fields(self, fields: Json, stated: Json) -> Json:
        """Restores each field of an object. A field's name may be in any letter case."""
        names = {name.lower(): name for name in fields}
        restored = {}
        for written, value in stated.items():
            name = written
            if name not in fields:
                name = names.get(written.strip().lower(), written)
            if name in fields:
                value = self._restored(fields[name], value)
            restored[name] = value
        return restored

    def _fits(self, option: Json, value: object) -> bool:
        """Whether a value has the form in which this option of a union is sent."""
        if _options(option):
            return any(self._fits(self._resolved(inner), value) for inner in _options(option))
        if _is_a_mapping(option):
            return _are_entries(value)
        if "properties" in option and isinstance(value, dict):
            fields = option["properties"]
            # A tag is a field with one fixed value, which tells a union's models apart.
            tags = {name: field["const"] for name, field in fields.items() if "const" in field}
            has_its_tags = all(value.get(name) == tag for name, tag in tags.items())
            return has_its_tags and value.keys() <= fields.keys()
        if option.get("type") == "array":
            return isinstance(value, list)
        return _is_anything(option)


def _are_entries(value: Any) -> bool:
    if not isinstance(value, list):
        return False
    return all(isinstance(entry, dict) and entry.keys() == {"key", "value"} for entry in value)


@cache
def _schema(annotation: Any) -> _Schema:
    return _Schema(annotation)


def schema_for(annotation: Any) -> Json:
    """Gives the schema to send for any type that pydantic can validate."""
    return _schema(annotation).sent


def restored(annotation: Any, reply: object) -> Any:
    """Turns a reply to `schema_for(annotation)` into the JSON that the type itself expects."""
    return _schema(annotation).restored(reply)


def validated(annotation: type[T], text: str) -> T:
    """Reads a reply to `schema_for(annotation)`. Raises ValueError if it does not fit."""
    try:
        reply = json.loads(text)
    except (ValueError, RecursionError):
        reply = last_json(text)
        if reply is None:
            raise ValueError("it holds no JSON") from None

    # A strict model takes a date or an enum from a string only when it is validating JSON.
    as_json = json.dumps(restored(annotation, reply), default=float)
    adapter: TypeAdapter[T] = _schema(cast(Any, annotation)).adapter
    return adapter.validate_json(as_json, by_name=True)
