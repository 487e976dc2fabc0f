"""Turns a generator's packets into a set's files, and writes or checks them."""

import json
from collections.abc import Iterable, Iterator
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


def _jsonable(value: object) -> float | str:
    return float(value) if isinstance(value, Decimal) else str(value)


def _stored(label: Answer) -> Json:
    """The answer first, and then what was planted."""
    stated = label.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    return dict(sorted(stated.items(), key=lambda pair: pair[0] in ("case", "channel")))


def key_row(kit: Kit, planted: Planted) -> str:
    labels = [kit.label.model_validate(line) for line in planted.lines]
    concerned = any(note["role"] == "concern" for note in planted.notes)
    row = {
        "format": files.FORMAT,
        "packet": planted.id,
        "action": kit.action(labels, notes_to_read=concerned),
        "lines": list(map(_stored, labels)),
        "notes": planted.notes,
    }
    return json.dumps(row, default=_jsonable, ensure_ascii=False)


def recipe_for(packets: PacketSet, plan: str | None, seed: int | None, count: int | None) -> Json:
    """What was asked for, then what the set was built with, then the defaults."""
    if not packets.kit.generator:
        raise ReconError(f"{packets.kit.name} has no generator")
    generator = packets.kit.generator()
    stored = packets.recipe or {}
    plan = (
        plan or stored.get("plan") or (packets.name if packets.name in generator.plans else "core")
    )
    if plan not in generator.plans:
        raise ReconError(f"unknown plan {plan!r}; known: {', '.join(generator.plans)}")
    return {
        "format": files.FORMAT,
        "plan": plan,
        "seed": stored.get("seed", DEFAULT_SEED) if seed is None else seed,
        "packets": count or stored.get("packets") or generator.plans[plan].packets,
    }


def register_text(planted: Iterable[tuple[str, Any]]) -> str:
    entries = ",\n".join(f'"{name}": {filing.model_dump_json()}' for name, filing in planted)
    return f'{{"format": {files.FORMAT}, "packets": {{\n{entries}\n}}}}\n'


def contents(packets: PacketSet, recipe: Json) -> Iterator[tuple[Path, str]]:
    kit, rows, filings = packets.kit, [], []
    yield packets.recipe_file, json.dumps(recipe) + "\n"
    assert kit.generator
    for planted in kit.generator().packets(recipe["plan"], recipe["seed"], recipe["packets"]):
        yield packets.folder / f"{planted.id}.txt", planted.text
        rows.append(key_row(kit, planted) + "\n")
        filings.append((planted.id, planted.filing))
    yield packets.key_file, "".join(rows)
    if kit.register:
        yield packets.folder / kit.register[0], register_text(filings)


def write(packets: PacketSet, recipe: Json) -> None:
    if not packets.recipe and (packets.paths or packets.key_file.exists()):
        raise ReconError(f"{packets} was not generated, and would be lost: choose another --set")
    old = packets.recipe or {"packets": 0}
    generated = {row["packet"] for row in packets.rows()} if packets.key_file.exists() else set()
    stale = {path for name, path in packets.paths.items() if name in generated}
    if old["packets"] < len(generated):
        raise ReconError(f"{packets} has packets that were added by hand: choose another --set")
    written = dict(contents(packets, recipe))
    files.write_all(written, durable=False)
    for path in stale - written.keys():
        path.unlink()


def differences(packets: PacketSet, recipe: Json) -> Iterator[str]:
    """Byte for byte, except that a checkout may have turned line ends into CRLF."""
    extra = set(packets.paths.values())
    for path, text in contents(packets, recipe):
        extra.discard(path)
        if not path.exists():
            yield f"{path} is missing"
        elif path.read_bytes().replace(b"\r\n", b"\n") != text.encode():
            yield f"{path} differs"
    yield from (f"{path} is not part of the set" for path in sorted(extra))
