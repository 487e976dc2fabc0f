"""Turns a generator's packets into a set's files, and writes or checks them."""

import json
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from ...core import files
from ...core.answers import Answer
from ...core.errors import ReconError
from ...core.kit import Kit
from ...core.models import Json
from ..generation.plans import DEFAULT_SEED, Planted
from .packet_set import PacketSet


def recipe_for(packets: PacketSet, plan: str | None, seed: int | None, count: int | None) -> Json:
    """Fills in what was not asked for from the set's stored recipe, or else with a default."""
    if not packets.kit.generator:
        raise ReconError(f"{packets.kit.name} has no generator")
    plans = packets.kit.generator().plans
    stored = packets.recipe or {}

    default_plan = packets.name if packets.name in plans else "core"
    plan = plan or stored.get("plan") or default_plan
    if plan not in plans:
        raise ReconError(f"unknown plan {plan!r}; known: {', '.join(plans)}")
    if seed is None:
        seed = stored.get("seed", DEFAULT_SEED)
    count = count or stored.get("packets") or plans[plan].packets
    return {"format": files.FORMAT, "plan": plan, "seed": seed, "packets": count}


def write(packets: PacketSet, recipe: Json) -> None:
    """Writes the set, and deletes the packets of an earlier recipe that it no longer has."""
    has_key = packets.key_file.exists()
    if not packets.recipe and (packets.paths or has_key):
        raise ReconError(f"{packets} was not generated, and would be lost: choose another --set")
    keyed = set()
    if has_key:
        keyed = {row["packet"] for row in packets.rows()}
    if packets.recipe and len(keyed) > packets.recipe["packets"]:
        raise ReconError(f"{packets} has packets that were added by hand: choose another --set")

    old_paths = {path for name, path in packets.paths.items() if name in keyed}
    texts = dict(contents(packets, recipe))
    files.write_all(texts, durable=False)
    for path in old_paths - texts.keys():
        path.unlink()


def differences(packets: PacketSet, recipe: Json) -> Iterator[str]:
    """Compares the set's files with what the recipe gives, byte for byte but for line ends."""
    extra = set(packets.paths.values())
    for path, text in contents(packets, recipe):
        extra.discard(path)
        if not path.exists():
            yield f"{path} is missing"
            continue
        # A checkout may have turned line ends into CRLF.
        stored = path.read_bytes().replace(b"\r\n", b"\n")
        if stored != text.encode():
            yield f"{path} differs"
    for path in sorted(extra):
        yield f"{path} is not part of the set"


def contents(packets: PacketSet, recipe: Json) -> Iterator[tuple[Path, str]]:
    """Yields the path and the text of each file that the recipe gives."""
    kit = packets.kit
    assert kit.generator
    yield packets.recipe_file, json.dumps(recipe) + "\n"

    rows = []
    filings = {}
    for planted in kit.generator().packets(recipe["plan"], recipe["seed"], recipe["packets"]):
        yield packets.folder / f"{planted.id}.txt", planted.text
        rows.append(key_row(kit, planted) + "\n")
        filings[planted.id] = planted.filing
    yield packets.key_file, "".join(rows)
    if kit.register:
        register_name, _ = kit.register
        yield packets.folder / register_name, register_text(filings)


def key_row(kit: Kit, planted: Planted) -> str:
    """Returns the packet's row of the key, as JSON."""
    labels = [kit.label.model_validate(line) for line in planted.lines]
    has_concern = any(note["role"] == "concern" for note in planted.notes)
    row = {
        "format": files.FORMAT,
        "packet": planted.id,
        "action": kit.action(labels, notes_to_read=has_concern),
        "lines": [_stored(label) for label in labels],
        "notes": planted.notes,
    }
    return json.dumps(row, default=_jsonable, ensure_ascii=False)


def _stored(label: Answer) -> Json:
    """Returns a label's fields, with the answer first, and its case and channel last."""
    fields = label.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    for name in list(fields):
        if name in ("case", "channel"):
            # Putting a field back moves it to the end of the dict.
            fields[name] = fields.pop(name)
    return fields


def _jsonable(value: object) -> float | str:
    if isinstance(value, Decimal):
        return float(value)
    return str(value)


def register_text(filings: Mapping[str, Any]) -> str:
    """Returns the register as JSON, with each packet's filing on a line of its own."""
    entries = ",\n".join(
        f'"{name}": {filing.model_dump_json()}' for name, filing in filings.items()
    )
    return f'{{"format": {files.FORMAT}, "packets": {{\n{entries}\n}}}}\n'
