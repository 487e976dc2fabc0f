"""The text layout of a declared packet."""

import csv
from collections.abc import Mapping

from ...core.errors import InputError, explain
from ...core.slots import Slot, slots_of
from ..document import Document, numbered
from ..printing import print_notes
from .packet import READERS, Declared, body, linked

NOTES = "Notes"


def render(title: str, packet: Declared) -> str:
    return "\n".join([*body(packet, title), "", *print_notes(NOTES, packet.notes), ""])


def _typed(slots: Mapping[str, Slot], texts: Mapping[str, str]) -> dict[str, object]:
    if unknown := texts.keys() - slots.keys():
        raise ValueError(f"{min(unknown)!r} is none of: {', '.join(slots)}")
    return {n: READERS.get(slots[n].type, str)(text) for n, text in texts.items() if text}


def parse(kind: type[Declared], title: str, text: str) -> Declared:
    declaration = kind.declaration
    document = Document(text, [title, *map(str.capitalize, declaration.tables), NOTES])
    number, fields = 1, dict[str, object]()
    try:
        for name, row in declaration.tables.items():
            (_, heading), *lines = document.section(name.capitalize()) or [(0, "")]
            rows = fields[name] = []
            for number, line in lines:
                texts = dict(zip(_split(heading), _split(line), strict=True))
                rows.append(
                    row.model_validate(_typed(slots_of(row), texts) | {"at": (number, number)})
                )
        number, pairs = 1, (line.partition(":") for _, line in document.section(title))
        details = {name.strip().lower(): value.strip() for name, _, value in pairs}
        fields |= {"id": details.pop("id", None), **_typed(declaration.details, details)}
        notes = numbered(document.bullets(document.section(NOTES)))
        return linked(kind.model_validate(fields | {"text": text, "notes": notes}))
    except ValueError as error:
        cause = "its cells do not fit the heading" if "zip()" in str(error) else explain(error)
        raise InputError(cause, number) from None


def _split(line: str) -> list[str]:
    inner = line.removeprefix("|").removesuffix("|")
    return [cell.strip() for cell in next(csv.reader([inner], delimiter="|"))]
