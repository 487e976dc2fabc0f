"""Any type of a user's gives a schema that strict mode takes, and its replies come back whole."""

import json
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel, ConfigDict, Field

from recon_pytest.core.arms.replies import strict_schema
from recon_pytest.core.arms.schemas import schema_for, validated


class Cat(BaseModel):
    kind: Literal["cat"]
    toys: list[str]


class Dog(BaseModel):
    kind: Literal["dog"]
    toys: dict[str, int]


class Tree(BaseModel):
    children: list["Tree"] = Field(description="Its branches.")


class Colour(Enum):
    RED = "red"


class Strict(BaseModel):
    """A painted part."""

    model_config = ConfigDict(strict=True)
    colour: Colour
    day: date
    coats: int = Field(ge=1, le=3, description="How many.")


Pet = Annotated[Cat | Dog, Field(discriminator="kind")]
REPLIES = [
    (Pet, {"value": {"kind": "dog", "toys": []}}, Dog(kind="dog", toys={})),
    (Pet, {"value": {"kind": "cat", "toys": []}}, Cat(kind="cat", toys=[])),
    (dict[str, Any], {"value": [{"key": "a", "value": "[1]"}]}, {"a": [1]}),
    (dict[int, str] | None, {"value": [{"key": "1", "value": "2"}]}, {1: "2"}),
    (tuple[int, str], {"value": [1, "a"]}, (1, "a")),
    (list[Decimal], {"value": [0.1]}, [Decimal("0.1")]),
    (Tree, {"children": [{"children": []}]}, Tree(children=[Tree(children=[])])),
    (
        Strict,
        {"Colour": "red", "day": "2026-01-02", "coats": 2},
        Strict(colour=Colour.RED, day=date(2026, 1, 2), coats=2),
    ),
]


def assert_strict(node, root):
    if "$ref" in node:
        assert list(node) == ["$ref"]
        assert node["$ref"].removeprefix("#/$defs/") in root["$defs"]
        return
    assert "type" in node or "anyOf" in node
    inner = [*node.get("anyOf", []), *node.get("$defs", {}).values()]
    if node.get("type") == "object":
        assert node["additionalProperties"] is False
        assert node["required"] == list(node["properties"])
        inner += node["properties"].values()
    if node.get("type") == "array":
        inner.append(node["items"])
    for part in inner:
        assert_strict(part, root)


@pytest.mark.parametrize(("annotation", "reply", "value"), REPLIES)
def test_a_type_goes_out_strict_and_comes_back(annotation, reply, value):
    schema = schema_for(annotation)
    assert schema["type"] == "object"
    assert_strict(schema, schema)
    assert validated(annotation, json.dumps(reply)) == value
    assert validated(annotation, f"Here it is:\n```json\n{json.dumps(reply)}\n```") == value


def test_what_cannot_be_enforced_is_told_and_still_checked():
    schema = schema_for(Strict)
    assert schema["description"] == "A painted part."
    assert schema["properties"]["coats"]["description"] == "How many. (minimum: 1, maximum: 3)"
    assert schema["properties"]["day"]["description"] == "(format: date)"
    with pytest.raises(ValueError, match="less than or equal to 3"):
        validated(Strict, '{"colour": "red", "day": "2026-01-02", "coats": 4}')


def test_a_plain_model_keeps_the_schema_that_its_stored_calls_have():
    class Plain(BaseModel):
        pets: list[Cat] = Field(description="All of them.")
        price: Decimal | None = None

    assert json.dumps(schema_for(Plain)) == json.dumps(strict_schema(Plain))
