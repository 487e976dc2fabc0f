"""Makes a run from a file of answers that something else gave."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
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
from ...core.errors import InputError, ReconError, explain
from ...core.files import stored
from ...core.kit import Kit
from ...core.models import Json
from ...core.rows import Row
from ...core.slots import slots_of
from ...read.bundles.building import detail
from ...read.bundles.rows import TableRow
from ..sets.answer_sheets import answer_of, answer_rows
from ..sets.packet_set import PacketSet
from ..sets.records import Record, by_check, decision_reader, read_records, stated_in
from ..workspace import check_name
from .run import Asked, Manifest, Run

ARM = "imported"
_COLUMNS = ("cost_usd", "latency", "model", "error")
_ANSWER_FIELDS = ("answer", "decision")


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
    rows = answer_rows(sets[0].kit, path, _COLUMNS)
    if not rows:
        raise InputError("it holds no answers", None, path)
    packets = _set_of(rows[0].text("packet"), sets)
    names = {name.casefold(): name for name in packets.paths}
    by_packet = defaultdict(list)
    for row in answer_rows(packets.kit, path, _COLUMNS):
        if row.text("packet").casefold() not in names:
            raise row.error("packet", f"{packets} has no packet {row.text('packet')!r}")
        by_packet[names[row.text("packet").casefold()]].append(row)
    return packets, by_packet


def _set_of(packet: str, sets: Sequence[PacketSet]) -> PacketSet:
    holding = [packets for packets in sets if packet.casefold() in map(str.casefold, packets.paths)]
    if len(holding) > 1:
        kits = " and ".join(packets.kit.name for packets in holding)
        raise ReconError(f"{kits} each have a packet {packet}: name the kit with --kit")
    return holding[0] if holding else sets[0]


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


def _from_sheet(path: Path, sets: Sequence[PacketSet]) -> tuple[PacketSet, dict[str, Reply]]:
    """Reads a sheet that has a row for each line."""
    packets, rows = _rows_by_packet(path, sets)
    kit = packets.kit
    if kit.extracts:
        raise InputError("for a kit that extracts, give one record for each packet", None, path)
    schema = kit.answer.model_json_schema(by_alias=False)["properties"]
    return packets, {name: _reply(kit, rows[name], schema) for name in rows}


def _id_field(record: Record) -> str:
    return "id" if record.spelling("id") and not record.spelling("packet") else "packet"


def _decided(check: str, stated: object, decision: Callable[[object], str]) -> Json:
    try:
        return {"id": check, "decision": decision(stated)}
    except ValueError:  # it is graded as an answer that cannot be used
        return {"id": check, "decision": stated}


def _reply_of_record(kit: Kit, record: Record, decision: Callable[[object], str]) -> Reply:
    # A field of the user's own model may be called `model` or `error` too.
    has_answer_field = any(map(record.spelling, _ANSWER_FIELDS))
    about_the_call = [name for name in _COLUMNS if has_answer_field or name not in kit.checks]
    stated = {name: record.get(name) for name in about_the_call}
    call = _Call.model_validate({name: value for name, value in stated.items() if value != ""})

    answer = None
    if not call.error:
        field = next(filter(record.spelling, _ANSWER_FIELDS), _ANSWER_FIELDS[0])
        answer = stated_in(kit, record, field, [_id_field(record), *about_the_call])
    if not (kit.extracts or call.error):
        checks = by_check(kit, answer).items()
        answer = {"lines": [_decided(check, given, decision) for check, given in checks]}
    return Reply(
        stop="vendor-failed" if call.error else "complete",
        error=call.error,
        text=answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False),
        model=call.model,
        cost_usd=call.cost_usd,
        latency=call.latency,
    )


def _from_records(
    records: Sequence[Record], sets: Sequence[PacketSet]
) -> tuple[PacketSet, dict[str, Reply]]:
    """Reads a file that has a record for each packet, with its id and its answer."""
    if not records:
        raise InputError("it holds no answers")
    packets = _set_of(str(records[0].get(_id_field(records[0]))).strip(), sets)
    kit = packets.kit
    if not kit.checks:
        raise InputError(f"{kit.name} needs a CSV file with 'packet', 'line' and 'decision'")
    names = {name.casefold(): name for name in packets.paths}
    decision = decision_reader(kit)

    replies = {}
    for number, record in enumerate(records, 1):
        try:
            stated = str(record.required(_id_field(record), "id")).strip()
            name = names.get(stated.casefold())
            if name is None:
                raise ValueError(f"{packets} has no packet {stated!r}")
            if name in replies:
                raise ValueError(f"packet {name} is answered twice")
            replies[name] = _reply_of_record(kit, record, decision)
        except ValueError as error:
            raise InputError(f"record {number}: {explain(error)}") from None
    return packets, replies


def _read_answers(path: Path, sets: Sequence[PacketSet]) -> tuple[PacketSet, dict[str, Reply]]:
    if not sets:
        raise ReconError("there is no such set: check --kit and --set")
    is_csv = path.suffix.lower() not in (".json", ".jsonl")
    if is_csv and not any(packets.kit.checks for packets in sets):
        return _from_sheet(path, sets)
    with files.reading(path):
        records = list(read_records(path, ("packet", "id")))
        first = records[0] if records else Record({})
        names_its_line = first.spelling("line") or (
            first.spelling("packet") and first.spelling("id")
        )
        if not (is_csv and names_its_line and first.spelling("decision")):
            return _from_records(records, sets)
    return _from_sheet(path, sets)


def import_run(path: Path, sets: Sequence[PacketSet], name: str | None, origin: str) -> Run:
    """Reads every answer before it writes one, so that a bad file changes nothing."""
    packets, replies = _read_answers(path, sets)
    kit = packets.kit
    name = name or re.sub(r"[^A-Za-z0-9.-]+", "-", path.stem).strip("-.")
    run = Run(packets.runs_folder / check_name(name, "run"))
    if run.folder.exists():
        raise ReconError(f"run {name} exists: choose another name with --run")

    scope = {}
    for packet in map(packets.packet, replies):
        request = Question(kit, FunctionArm(ARM), packet).request()
        assert request
        replies[packet.id].packet = packet.id
        replies[packet.id].request_hash = request.hash
        scope[packet.id] = Asked(text=digest(packet.text), request=request.hash)
    manifest = Manifest(
        **dict(Configuration.of_answers(ARM, "a file of answers", name)) | {"model": origin},
        id=name,
        created=datetime.now(UTC).isoformat(timespec="microseconds"),
        kit=kit.name,
        set=packets.name,
        scope=scope,
    )
    for reply in replies.values():
        run.save(reply)
    files.write_once(run.manifest_file, stored(manifest))
    return run
