"""Makes a key from a review sheet that a person has corrected and signed."""

import json
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...core import files, values
from ...core.answers import REFER, REFUSED, Answer
from ...core.arms.replies import answer_from
from ...core.calls import digest
from ...core.cells import choice
from ...core.errors import InputError
from ...core.kit import Kit
from ...core.layout.packets import parse, stored_text
from ...core.models import Json
from ...core.packets import Packet
from ...core.settings import BundleSettings
from ...core.slots import slots_of
from ...read.bundles.headers import Vocabulary
from ...read.bundles.marks import Marks
from ...read.bundles.rows import TableRow
from ...read.bundles.scanning import Scan
from ...read.bundles.scopes import Scopes
from ...read.bundles.tables import Table, Tables
from ...read.containers.csv_files import CsvFile, open_csv, read_csv
from ...read.containers.sheets import shown
from .packet_set import content_of

_CHANNELS = {"tables": "", "notes": ""}
_OF_A_REVIEW = (
    "content",
    "kit",
    "arm",
    "action",
    "finding",
    "caveats",
    "source",
    "blocked_by",
    "proposed",
)


class SignedLine(NamedTuple):
    answer: Answer
    signed_by: str
    stated: Mapping[str, object] = {}
    """Its case, its channel, and the sheet's other columns."""


def answer_rows(kit: Kit, path: Path, own: Sequence[str]) -> list[TableRow]:
    """The rows of a sheet that has one for each line. `own` are its further columns."""
    optional = (*kit.stated_fields, *_OF_A_REVIEW, *own)
    table = Table("key", ("packet", "line", "decision"), optional, aliases={"line": "id"})
    tables = Tables("packet", [table])
    vocabulary = Vocabulary(tables, table, BundleSettings())
    scan = Scan(
        read_csv(path, vocabulary.knows),
        [vocabulary],
        Scopes(tables, Marks(BundleSettings()), {}, {}),
    ).run()
    if not scan.segments:
        raise InputError("no header row has 'packet', 'line' and 'decision'", None, path)
    for loose in scan.loose:
        if REFUSED not in loose.text:
            cause = f"{loose.place} is no row of the table: {loose.text[:80]!r}"
            raise InputError(cause, None, path)
    for segment in scan.segments:
        for heading in (segment.header.headings[n] for n in segment.unknown):
            if near := get_close_matches(heading.lower(), table.columns, cutoff=0.8):
                cause = f"the column {heading!r} is nearly {near[0]!r}: rename it"
                raise InputError(cause, segment.number, path)
    rows = [row for segment in scan.segments for row in segment.rows()]
    _restore_texts(kit, rows, open_csv(path, vocabulary.knows))
    return rows


def _restore_texts(kit: Kit, rows: Sequence[TableRow], file: CsvFile) -> None:
    """A table's cells are tidied, but a value is compared as it was given: m² is not m2."""
    slots = slots_of(kit.answer)
    texts = [name for name in kit.stated_fields if name in slots and slots[name].type is str]
    typed = dict(file.rows()) if texts else {}
    for row in rows:
        for name in texts:
            position = row.layout.positions.get(name)
            if position is not None and row.cells[position]:
                cell = typed[row.number][position].strip()
                # An apostrophe that only keeps a spreadsheet from running the cell is not its text.
                is_escaped = cell.startswith("'") and not row.text(name).startswith("'")
                row.cells[position] = cell[1:] if is_escaped else cell


def _cell(row: TableRow, name: str, schema: Json) -> object:
    text = row.text(name)
    if text.startswith("[{"):
        return row.read(name, json.loads)
    if schema.get("type") == "array":
        return [part.strip() for part in text.split(";")]
    is_figure = any(word in str(schema) for word in ("'number'", "'integer'"))
    return row.read(name, values.signed(row.numbers(name))) if is_figure else text


def answer_of(kit: Kit, row: TableRow, schema: Json) -> Answer:
    if row.number in row.layout.segment.overlong:
        raise row.error(None, "it has more cells than the header: is a comma in it unquoted?")
    if row.read("decision", str).upper() == REFER:
        raise row.error("decision", "REFER is no answer: write the decision that a person reached")
    stated: Json = {"id": row.read("line", str), "decision": row.text("decision")}
    # A corrected row's figures and records belong to the answer that was struck out.
    corrected = row.text("proposed").upper() not in ("", row.text("decision").upper())
    for name in kit.stated_fields:
        if name in schema and row.text(name) and (name == "ground" or not corrected):
            stated[name] = _cell(row, name, schema[name])
    if not kit.holds(row.read("decision", lambda _: answer_from(kit.answer, stated)).decision):
        stated.pop("ground", None)
    return answer_from(kit.answer, stated)


def _own_columns(row: TableRow) -> Json:
    segment = row.layout.segment
    others = {segment.header.headings[n]: shown(row.cells[n]) for n in segment.unknown}
    channel = row.text("channel") and row.read("channel", partial(choice, choices=_CHANNELS))
    extra = {heading: text for heading, text in others.items() if text}
    stated = {"case": row.text("case"), "channel": channel, "extra": extra}
    return {name: value for name, value in stated.items() if value}


def as_reviewed(kit: Kit, packet: Packet) -> str:
    """Binds a review sheet to its packet. A spreadsheet keeps it, since it starts with a letter."""
    return "c" + digest(stored_text(kit, packet.changed(leftovers=[], ignored=[])))


def key_rows(
    kit: Kit, sheet: Path, packets: Mapping[str, Packet], refused: bool, signer: str | None
) -> Iterator[str]:
    """If some packets were `refused`, the sheet may have rows for packets that are not here."""
    if kit.extracts:
        raise InputError(
            "a kit that extracts takes its key from a dataset: use --text", None, sheet
        )
    schema = kit.answer.model_json_schema(by_alias=False)["properties"]
    signed: dict[str, dict[str, SignedLine]] = {name.casefold(): {} for name in packets}
    contents = {name.casefold(): as_reviewed(kit, packet) for name, packet in packets.items()}
    concerned = set()
    for row in answer_rows(kit, sheet, ("signed_by", "case", "channel", "concern")):
        name = row.text("packet").casefold()
        if name not in signed and (refused or row.text("action") == REFUSED):
            continue
        if name not in signed:
            raise row.error("packet", f"{row.text('packet')!r} is not among the packets")
        if not (by := row.text("signed_by") or signer):
            raise row.error(
                "signed_by", "nobody has signed this row: fill it in, or give --signed-by"
            )
        if row.text("content").lower() not in ("", contents[name]):
            cause = "the packet has changed since this sheet was made: review it and sign it again"
            raise row.error("content", cause)
        label = SignedLine(answer_of(kit, row, schema), by, _own_columns(row))
        if signed[name].setdefault(label.answer.id.upper(), label) is not label:
            raise row.error("line", f"{label.answer.id} is answered twice")
        if row.maybe("concern", values.yes_or_no):
            concerned.add(name)
    for name, packet in packets.items():
        labels = signed[name.casefold()]
        ids = packet.line_ids() or [label.answer.id for label in labels.values()]
        odd = {line.upper() for line in ids} ^ labels.keys() if labels else {"any line"}
        if odd:
            cause = f"the sheet and packet {name} disagree on whether there is {min(odd)}"
            raise InputError(cause, None, sheet)
        ordered = {line: labels[line.upper()] for line in ids}
        yield key_row(kit, packet, ordered, concerned=name.casefold() in concerned)


def key_row(kit: Kit, packet: Packet, labels: Mapping[str, SignedLine], *, concerned: bool) -> str:
    """`concerned` says that a person must read the packet, whatever its lines say."""
    tables = (
        {answer.id: answer.gist() for answer in kit.rules(packet, [], None)} if kit.rules else {}
    )
    lines = []
    for line, (answer, by, own) in labels.items():
        stated = answer.model_dump(mode="json", exclude_unset=True, exclude={"id", "finding"})
        printed = tables.get(line, stated)
        by_tables = all(
            printed.get(name) == value for name, value in stated.items() if value not in (None, [])
        )
        case = (stated.get("ground") or answer.decision).lower().replace("_", "-")
        channel = "tables" if by_tables or not packet.notes else "notes"
        lines.append(
            {"id": line, **stated, "case": case, "channel": channel, "signed_by": by, **own}
        )
    action = kit.action([label.answer for label in labels.values()], notes_to_read=concerned)
    row = {"format": files.FORMAT, "packet": packet.id, "action": action, "lines": lines}
    row["content"] = content_of(parse(kit, stored_text(kit, packet), packet.id))
    return json.dumps(row, ensure_ascii=False) + "\n"
