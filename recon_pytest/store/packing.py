"""Turns a user's packets into a set, and a signed review sheet into its key."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..arms.replies import answer_from
from ..core.errors import InputError, ReconError
from ..core.kit import Kit
from ..core.models import REFER, Answer, Packet
from ..formats import files
from ..formats.bundles.tables import BundleSettings, Row, Table, TableSpec
from .sets import PacketSet
from .sources import Source


def _cell(row: Row, name: str, is_figure: bool) -> Any:
    text = row.text(name)
    if text.startswith("[{"):
        return row.read(name, json.loads)
    if is_figure:
        return row.read(
            name, lambda text: row.numbers(name)(text.lstrip("-−")) * (-1 if text[0] in "-−" else 1)
        )
    return text


def _label(kit: Kit, row: Row) -> Answer:
    row.check_width()
    if row.read("decision", str).upper() == REFER:
        raise row.error("decision", "REFER is no answer: write the decision that a person reached")
    stated: dict[str, Any] = {"id": row.read("line", str), "decision": row.text("decision")}
    # A corrected row's figures and records belong to the answer that was struck out.
    corrected = row.text("proposed").upper() not in ("", row.text("decision").upper())
    schema = kit.answer.model_json_schema(by_alias=False)["properties"]
    for name in kit.stated_fields:
        if name in schema and row.text(name) and (name == "ground" or not corrected):
            listed = schema[name].get("type") == "array"
            value = _cell(
                row,
                name,
                any(word in str(schema[name]) for word in ("'number'", "'integer'")) and not listed,
            )
            stated[name] = (
                [part.strip() for part in value.split(";")]
                if listed and isinstance(value, str)
                else value
            )
    label = row.read("decision", lambda _: answer_from(kit.answer, stated))
    if not kit.holds(label.decision):
        stated.pop("ground", None)
    return answer_from(kit.answer, stated)


def key_rows(
    kit: Kit, sheet: Path, packets: Mapping[str, Packet], refused: bool, signer: str | None
) -> Iterator[str]:
    spec = TableSpec(
        "key",
        ("packet", "line", "decision"),
        (*kit.stated_fields, "proposed", "signed_by"),
        {"id": "line"},
    )
    signed: dict[str, dict[str, tuple[Answer, str]]] = {name.casefold(): {} for name in packets}
    for row in Table.of_csv(spec, BundleSettings(), sheet).rows:
        if (lines := signed.get(row.text("packet").casefold())) is None:
            if refused:
                continue
            raise row.error("packet", f"{row.text('packet')!r} is not among the packets")
        if not (by := row.text("signed_by") or signer):
            raise row.error(
                "signed_by", "nobody has signed this row: fill it in, or give --signed-by"
            )
        label = _label(kit, row)
        if lines.setdefault(label.id.upper(), (label, by))[0] is not label:
            raise row.error("line", f"{label.id} is answered twice")
    for name, packet in packets.items():
        lines = signed[name.casefold()]
        ids = packet.line_ids() or [label.id for label, _ in lines.values()]
        if odd := {line.upper() for line in ids} ^ lines.keys() or (
            {"any line"} if not lines else None
        ):
            raise InputError(
                f"the sheet and packet {name} disagree on whether there is {min(odd)}", None, sheet
            )
        yield _key_row(kit, packet, [(line, *lines[line.upper()]) for line in ids])


def _key_row(kit: Kit, packet: Packet, signed: list[tuple[str, Answer, str]]) -> str:
    tables = (
        {answer.id: answer.gist() for answer in kit.rules(packet, [], None)} if kit.rules else {}
    )
    lines = []
    for line, label, by in signed:
        stated = label.model_dump(mode="json", exclude_unset=True, exclude={"id"})
        by_tables = not packet.notes or all(
            tables.get(line, stated).get(name) == value for name, value in stated.items()
        )
        case = (stated.get("ground") or label.decision).lower().replace("_", "-")
        lines.append(
            {
                "id": line,
                **stated,
                "case": case,
                "channel": "tables" if by_tables else "notes",
                "signed_by": by,
            }
        )
    action = kit.action([label for _, label, _ in signed])
    return (
        json.dumps(
            {"format": files.FORMAT, "packet": packet.id, "action": action, "lines": lines},
            ensure_ascii=False,
        )
        + "\n"
    )


def stored_text(packet: Packet) -> str:
    return f"{packet.text}\n{packet.withheld}" if packet.withheld else packet.text


def check_room(packets: PacketSet, texts: Mapping[str, str], replace: bool) -> None:
    if packets.recipe_file.exists():
        raise ReconError(f"{packets} is a generated set: choose another --set")
    changed = [name for name in packets.paths if texts.get(name) != packets.text(name)]
    if changed and not replace:
        raise ReconError(
            f"{packets} exists, and its packet {changed[0]} would be lost: choose another --set, "
            "or give --replace"
        )


def write_set(packets: PacketSet, texts: Mapping[str, str], key: str | None) -> None:
    for name, text in texts.items():
        files.write_text(packets.folder / f"{files.file_name(name)}.txt", text)
    for name in packets.paths.keys() - texts.keys():
        packets.paths[name].unlink()
    if key:
        files.write_text(packets.key_file, key)


def registers(kit: Kit, found: Sequence[Source]) -> set[Path]:
    """The register beside the packets, which has to move with them."""
    folders = {source.path.parent for source in found if source.path.suffix.lower() == ".txt"}
    paths = {
        path for folder in folders if kit.register and (path := folder / kit.register[0]).exists()
    }
    if len(paths) > 1:
        raise ReconError(
            f"the packets have {len(paths)} registers: gather them in one folder, with one"
        )
    return paths


def set_tracking(packets: PacketSet, track: bool) -> None:
    """Keeps the set, its key and its runs out of git, or lets them in."""
    own = {f"/{packets.key_file.name}", f"/{packets.settled_file.name}"}
    folders = {
        packets.folder: {"*"},
        packets.runs_folder: {"*"},
        packets.misses_folder: {"*"},
        packets.key_file.parent: own,
    }
    for folder, patterns in folders.items():
        ignore = folder / ".gitignore"
        others = (
            [p for p in files.read_text(ignore).splitlines() if p not in patterns]
            if ignore.exists()
            else []
        )
        if listed := others if track else [*others, *sorted(patterns)]:
            files.write_text(ignore, "".join(f"{pattern}\n" for pattern in listed))
        else:
            ignore.unlink(missing_ok=True)
