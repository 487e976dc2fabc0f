"""Makes a run from a sheet of answers that something else gave."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ...core import files
from ...core.answers import REFER
from ...core.arms.answering import Question
from ...core.arms.whole_packet import FunctionArm
from ...core.calls import Configuration, Reply, digest
from ...core.errors import InputError, ReconError
from ...core.files import stored
from ...core.kit import Kit
from ...core.models import Json
from ...core.rows import Row
from ...core.slots import slots_of
from ...read.bundles.building import detail
from ...read.bundles.rows import TableRow
from ..sets.key_sheets import answer_of, answer_rows
from ..sets.packet_set import PacketSet
from ..workspace import check_name
from .run import Asked, Manifest, Run

ARM = "imported"
_COLUMNS = ("cost_usd", "latency", "model", "error")


class _Call(Row):
    action: str | None = None
    model: str | None = None
    cost_usd: Annotated[Decimal | None, Field(ge=0)] = None
    latency: Annotated[Decimal | None, Field(ge=0)] = None
    error: str | None = None


def _rows_by_packet(
    path: Path, sets: Sequence[PacketSet]
) -> tuple[PacketSet, dict[str, list[TableRow]]]:
    """The set is the one that has the sheet's first packet."""
    if not sets:
        raise ReconError("there is no such set: check --kit and --set")
    rows = answer_rows(sets[0].kit, path, _COLUMNS)
    if not rows:
        raise InputError("it holds no answers", None, path)
    first = rows[0].text("packet").casefold()
    packets = next((each for each in sets if first in map(str.casefold, each.paths)), sets[0])
    names = {name.casefold(): name for name in packets.paths}
    found = defaultdict(list)
    for row in answer_rows(packets.kit, path, _COLUMNS):
        if row.text("packet").casefold() not in names:
            raise row.error("packet", f"{packets} has no packet {row.text('packet')!r}")
        found[names[row.text("packet").casefold()]].append(row)
    return packets, found


def _line(kit: Kit, row: TableRow, schema: Json) -> Json:
    if row.text("decision").upper() == REFER:
        stated: Json = {"id": row.read("line", str), "decision": REFER}
    else:
        stated = answer_of(kit, row, schema).model_dump(mode="json", exclude_unset=True)
    return stated | {"finding": row.text("finding")}


def _reply(kit: Kit, rows: list[TableRow], schema: Json) -> Reply:
    """A packet's cost and latency stand on one of its rows, or are the same on all."""
    action, model, cost, latency, error = (detail(slot, rows) for slot in slots_of(_Call).values())
    lines = [] if error else [_line(kit, row, schema) for row in rows]
    return Reply(
        stop="vendor-failed" if error else "complete",
        error=error,
        text=json.dumps({"lines": lines, "action": action}, ensure_ascii=False),
        model=model,
        cost_usd=cost,
        latency=latency,
    )


def import_run(path: Path, sets: Sequence[PacketSet], name: str | None, origin: str) -> Run:
    """Reads every row before it writes one, so that a bad file changes nothing."""
    packets, rows = _rows_by_packet(path, sets)
    kit, name = packets.kit, name or re.sub(r"[^A-Za-z0-9.-]+", "-", path.stem).strip("-.")
    run = Run(packets.runs_folder / check_name(name, "run"))
    if run.folder.exists():
        raise ReconError(f"run {name} exists: choose another name with --run")
    schema = kit.answer.model_json_schema(by_alias=False)["properties"]
    replies, scope = [], {}
    for packet in map(packets.packet, rows):
        request = Question(kit, FunctionArm(ARM), packet).request()
        assert request
        reply = _reply(kit, rows[packet.id], schema)
        reply.packet, reply.request_hash = packet.id, request.hash
        replies.append(reply)
        scope[packet.id] = Asked(text=digest(packet.text), request=request.hash)
    manifest = Manifest(
        **dict(Configuration.of_answers(ARM, "a file of answers", name)) | {"model": origin},
        id=name,
        created=datetime.now(UTC).isoformat(timespec="microseconds"),
        kit=kit.name,
        set=packets.name,
        scope=scope,
    )
    for reply in replies:
        run.save(reply)
    files.write_once(run.manifest_file, stored(manifest))
    return run
