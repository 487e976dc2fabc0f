"""Makes a run from a file of answers that something else gave."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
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
_CALL_COLUMNS = ("cost_usd", "latency", "model", "error")
"""The optional columns that describe the call which gave an answer."""
_ANSWER_FIELDS = ("answer", "decision")


class _Call(Row):
    """What a file may say about the call that answered a packet."""

    action: str | None = None
    model: str | None = None
    cost_usd: Annotated[Decimal | None, Field(ge=0)] = None
    latency: Annotated[Decimal | None, Field(ge=0)] = None
    error: str | None = None


def _reply(call: _Call, text: str) -> Reply:
    return Reply(
        stop="vendor-failed" if call.error else "complete",
        error=call.error,
        text=text,
        model=call.model,
        cost_usd=call.cost_usd,
        latency=call.latency,
    )


def _set_of(packet: str, sets: Sequence[PacketSet]) -> PacketSet:
    """Return the set that has this packet. If none has, the first set will refuse the packet."""
    holding = []
    for packets in sets:
        if packet.casefold() in map(str.casefold, packets.paths):
            holding.append(packets)
    if not holding:
        return sets[0]
    if len(holding) > 1:
        kits = " and ".join(packets.kit.name for packets in holding)
        raise ReconError(f"{kits} each have a packet {packet}: name the kit with --kit")
    return holding[0]


# A sheet that has a row for each line


def _from_sheet(path: Path, sets: Sequence[PacketSet]) -> tuple[PacketSet, dict[str, Reply]]:
    packets, rows_by_packet = _rows_by_packet(path, sets)
    kit = packets.kit
    if kit.extracts:
        raise InputError("for a kit that extracts, give one record for each packet", None, path)
    schema = kit.answer.model_json_schema(by_alias=False)["properties"]
    replies = {name: _reply_of_rows(kit, rows, schema) for name, rows in rows_by_packet.items()}
    return packets, replies


def _rows_by_packet(
    path: Path, sets: Sequence[PacketSet]
) -> tuple[PacketSet, dict[str, list[TableRow]]]:
    """Return the set that has the sheet's first packet, and the rows of each packet."""
    rows = answer_rows(sets[0].kit, path, _CALL_COLUMNS)
    if not rows:
        raise InputError("it holds no answers", None, path)
    packets = _set_of(rows[0].text("packet"), sets)

    # The sheet is read again, now that its kit, and so its columns, are known.
    names = {name.casefold(): name for name in packets.paths}
    by_packet = defaultdict(list)
    for row in answer_rows(packets.kit, path, _CALL_COLUMNS):
        written = row.text("packet")
        name = names.get(written.casefold())
        if name is None:
            raise row.error("packet", f"{packets} has no packet {written!r}")
        by_packet[name].append(row)
    return packets, by_packet


def _reply_of_rows(kit: Kit, rows: list[TableRow], schema: Json) -> Reply:
    # A packet's cost and latency stand on one of its rows, or are the same on all.
    details: Json = {name: detail(slot, rows) for name, slot in slots_of(_Call).items()}
    call = _Call.model_construct(**details)
    lines = []
    if not call.error:
        lines = [_line_of_row(kit, row, schema) for row in rows]
    return _reply(call, json.dumps({"lines": lines, "action": call.action}, ensure_ascii=False))


def _line_of_row(kit: Kit, row: TableRow, schema: Json) -> Json:
    if row.text("decision").upper() == REFER:
        line: Json = {"id": row.read("line", str), "decision": REFER}
    else:
        line = answer_of(kit, row, schema).model_dump(mode="json", exclude_unset=True)
    line["finding"] = row.text("finding")
    return line


# A file that has a record for each packet


def _id_field(record: Record) -> str:
    """Return the name of the field that gives a record's packet."""
    if record.spelling("id") and not record.spelling("packet"):
        return "id"
    return "packet"


def _reply_of_record(kit: Kit, record: Record, decision: Callable[[object], str]) -> Reply:
    answer_fields = [name for name in _ANSWER_FIELDS if record.spelling(name)]
    call_fields = list(_CALL_COLUMNS)
    if not answer_fields:
        # Each line has a field of its own, which may be called `model` or `error` too.
        call_fields = [name for name in _CALL_COLUMNS if name not in kit.checks]
    call = _call_of_record(record, call_fields)
    if call.error:
        return _reply(call, json.dumps(None))

    # If the record has no `answer` or `decision`, `stated_in` looks for a field for each line.
    field = answer_fields[0] if answer_fields else "answer"
    answer = stated_in(kit, record, field, [_id_field(record), *call_fields])
    if not kit.extracts:
        answer = {"lines": _decided_lines(by_check(kit, answer), decision)}
    if isinstance(answer, str):
        return _reply(call, answer)
    return _reply(call, json.dumps(answer, ensure_ascii=False))


def _call_of_record(record: Record, fields: Sequence[str]) -> _Call:
    stated = {}
    for name in fields:
        value = record.get(name)
        if value != "":
            stated[name] = value
    return _Call.model_validate(stated)


def _decided_lines(stated: Json, decision: Callable[[object], str]) -> list[Json]:
    lines = []
    for check, given in stated.items():
        # A value that is none of the kit's decisions is kept as given, and is graded as unusable.
        with suppress(ValueError):
            given = decision(given)
        lines.append({"id": check, "decision": given})
    return lines


def _from_records(
    records: Sequence[Record], sets: Sequence[PacketSet]
) -> tuple[PacketSet, dict[str, Reply]]:
    if not records:
        raise InputError("it holds no answers")
    first_id = records[0].get(_id_field(records[0]))
    packets = _set_of(str(first_id).strip(), sets)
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


# Importing


def import_run(path: Path, sets: Sequence[PacketSet], name: str | None, origin: str) -> Run:
    """Store a file of answers as a run. `origin` says who made the answers.

    The whole file is read before anything is stored, so that a bad file changes nothing.
    """
    packets, replies = _read_answers(path, sets)
    if not name:
        name = re.sub(r"[^A-Za-z0-9.-]+", "-", path.stem).strip("-.")
    run = Run(packets.runs_folder / check_name(name, "run"))
    if run.folder.exists():
        raise ReconError(f"run {name} exists: choose another name with --run")

    # Each reply is tied to its packet's text, so that a later edit makes the reply stale.
    scope = {}
    for packet_name, reply in replies.items():
        packet = packets.packet(packet_name)
        request = Question(packets.kit, FunctionArm(ARM), packet).request()
        assert request
        reply.packet = packet.id
        reply.request_hash = request.hash
        scope[packet.id] = Asked(text=digest(packet.text), request=request.hash)

    settings = dict(Configuration.of_answers(ARM, "a file of answers", name))
    settings["model"] = origin  # Whoever made the answers is shown in place of a model.
    manifest = Manifest(
        **settings,
        id=name,
        created=datetime.now(UTC).isoformat(timespec="microseconds"),
        kit=packets.kit.name,
        set=packets.name,
        scope=scope,
    )
    for reply in replies.values():
        run.save(reply)
    files.write_once(run.manifest_file, stored(manifest))
    return run


def _read_answers(path: Path, sets: Sequence[PacketSet]) -> tuple[PacketSet, dict[str, Reply]]:
    """Return the set that a file answers, and its reply to each packet."""
    if not sets:
        raise ReconError("there is no such set: check --kit and --set")
    is_csv = path.suffix.lower() not in (".json", ".jsonl")
    # Only a kit with fixed checks can have all of a packet's answers in one record.
    if is_csv and not any(packets.kit.checks for packets in sets):
        return _from_sheet(path, sets)

    with files.reading(path):
        records = list(read_records(path, ("packet", "id")))
        has_a_row_for_each_line = is_csv and records and _is_about_one_line(records[0])
        if not has_a_row_for_each_line:
            return _from_records(records, sets)
    return _from_sheet(path, sets)


def _is_about_one_line(record: Record) -> bool:
    """Return whether a record answers one line of a packet, and not the whole packet."""
    if not record.spelling("decision"):
        return False
    # Beside a column `packet`, a column `id` can only be the line's.
    has_two_ids = record.spelling("packet") and record.spelling("id")
    return bool(record.spelling("line") or has_two_ids)
