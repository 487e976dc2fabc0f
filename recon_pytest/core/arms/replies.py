"""What is asked of a model, and tolerant reading of what it answers."""

import json
import re
from decimal import Decimal
from functools import cache

from pydantic import BaseModel

from ..answers import REFER, Answer
from ..calls import lowered, object_schema
from ..models import Json
from ..slots import refuse_bools_as_numbers, slots_of

MOST_OPENINGS = 1000
"""The limit on the JSON objects, whole or broken, in a reply. A reply that reaches it is unread."""
_OPENING = re.compile(r'\{\s*"|\[\s*\{')
"""The start of a JSON object, or of a list of objects."""


def strict_schema(model: type[BaseModel]) -> Json:
    """Gives the schema of a kit's answer. Stored runs hash it, so any change makes them stale.

    For any other type, use `schemas.schema_for`.
    """
    root = model.model_json_schema(by_alias=False)

    def strict(node: Json) -> Json:
        if "$ref" in node:
            name = node["$ref"].rpartition("/")[2]
            return strict(root["$defs"][name])
        if "properties" in node:
            properties = node["properties"].items()
            return object_schema({name: described(field) for name, field in properties})
        if "anyOf" in node:
            return {"anyOf": [strict(option) for option in node["anyOf"]]}
        schema: Json = {key: node[key] for key in ("type", "enum", "const") if key in node}
        if "items" in node:
            schema["items"] = strict(node["items"])
        return schema

    def described(field: Json) -> Json:
        schema = strict(field)
        if "description" in field:
            schema["description"] = field["description"]
        return schema

    return strict(root)


def last_json(text: str) -> Json | list[Json] | None:
    """Gives a reply's last object or list of objects, whatever thoughts or prose surround it."""
    # Drop the model's thoughts. If they never end, the reply has no answer.
    text = re.split(r"</think(?:ing)?>", text, flags=re.I)[-1]
    if re.match(r"\s*<think", text, re.I):
        return None
    decoder = json.JSONDecoder(parse_float=Decimal, strict=False)
    last: Json | list[Json] | None = None
    end = 0
    for _ in range(MOST_OPENINGS):
        opening = _OPENING.search(text, end)
        if not opening:
            return last
        try:
            last, end = decoder.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            # The answer comes last, so if it is broken, an earlier draft must not stand in for it.
            # Nor must an object inside it, so the search goes on from the error.
            last = None
            end = max(error.pos, opening.end())
        except (ValueError, RecursionError, ArithmeticError):
            return None
    return None  # The reply has reached the limit.


def json_in(text: str) -> Json | None:
    """Gives a reply's last JSON object, with its keys in lower case.

    If the reply ends with a bare list of objects, the list is put under the key "lines".
    """
    last = last_json(text)
    if isinstance(last, list):
        return {"lines": last}
    if last is None:
        return None
    return lowered(last)


def _spelling(text: str) -> str:
    return re.sub(r"[\s_-]+", "_", text.strip()).upper()


@cache
def _choices_by_spelling(model: type[Answer]) -> dict[str, str]:
    """Gives each choice of an answer's Literal fields, by a spelling without case or spaces."""
    words = {}
    for slot in slots_of(model).values():
        for choice in slot.choices:
            if isinstance(choice, str):
                words[_spelling(choice)] = choice
    return words


def _as_choice(model: type[Answer], field: str, text: str) -> str | None:
    """Gives the choice that a text spells, or else the text itself. "" and "null" give None."""
    slot = slots_of(model).get(field)
    if slot and text in slot.choices:
        return text
    if text.lower() in ("", "null"):
        return None
    return _choices_by_spelling(model).get(_spelling(text), text)


def _field_value(model: type[Answer], field: str, value: object) -> object:
    """Gives a reply's value as the answer's field takes it, or None if it means "not stated"."""
    if value is None or field == "finding":
        return value
    if field == "id":
        return str(value)
    if field == "decision" and isinstance(value, int):
        value = str(value)  # A model may write the decision "3" as the number 3.
    if isinstance(value, str):
        return _as_choice(model, field, value)
    return value


def answer_from(model: type[Answer], stated: Json) -> Answer:
    """Validates a line. It takes choices in any letter case, and null for "not stated"."""
    names = {name.lower(): name for name in model.model_fields}
    fields: Json = {}
    for written, value in lowered(stated).items():
        name = names.get(written, written)
        value = _field_value(model, name, value)
        if value is not None:
            fields[name] = value
    refuse_bools_as_numbers(model, fields)
    return model.model_validate(fields)


def _answer(model: type[Answer], line: Json, may_refer: bool) -> Answer:
    """Validates a line. With `may_refer`, REFER is allowed even if the kit has no such decision."""
    refer_is_a_choice = REFER in _choices_by_spelling(model)
    is_referred = str(line.get("decision")).upper() == REFER
    if may_refer and is_referred and not refer_is_a_choice:
        # Validation would reject the decision, so the answer is built without validation.
        finding = str(line.get("finding") or "")
        return model.model_construct(id=str(line.get("id")), decision=REFER, finding=finding)
    return answer_from(model, line)


def _lines_in(reply: Json) -> object:
    """Gives the reply's `lines`, or else its first list of objects under any other name."""
    if "lines" in reply:
        return reply["lines"]
    for value in reply.values():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return value
    return None


def answers_in(
    model: type[Answer], reply: Json, *, may_refer: bool
) -> tuple[list[Answer], list[str]] | None:
    """Gives the reply's valid lines and the ids of its invalid ones.

    Gives None if the reply has no list of lines, or if every line in that list fails validation.
    """
    lines = _lines_in(reply)
    if not isinstance(lines, list):
        return None
    answers: dict[str, Answer] = {}
    invalid = []
    for line in lines:
        if not isinstance(line, dict):
            continue
        try:
            answer = _answer(model, line, may_refer)
        except ValueError:
            invalid.append(str(lowered(line).get("id", "")).strip().upper())
            continue
        name = answer.id.strip().upper()
        if name not in answers:
            answers[name] = answer
        elif answers[name].gist() != answer.gist():  # the line has two different answers
            invalid.append(name)
    if invalid and not answers:
        return None
    valid = [answer for name, answer in answers.items() if name not in invalid]
    return valid, invalid
