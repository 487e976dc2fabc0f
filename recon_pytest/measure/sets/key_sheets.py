"""Makes a key from a review sheet that a person has corrected and signed."""

import json
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...core import files, values
from ...core.answers import REFUSED, Answer
from ...core.calls import digest
from ...core.cells import choice
from ...core.errors import InputError
from ...core.kit import Kit
from ...core.layout.packets import parse, stored_text
from ...core.models import Json
from ...core.packets import Packet
from ...read.bundles.rows import TableRow
from ...read.containers.sheets import shown
from .answer_sheets import answer_of, answer_rows
from .packet_set import content_of

_KEY_COLUMNS = ("signed_by", "case", "channel", "concern")
_CHANNELS = {"tables": "", "notes": ""}
"""Maps each value of the `channel` column to its other accepted spellings. Neither has any."""


class SignedLine(NamedTuple):
    answer: Answer
    signed_by: str
    other_columns: Mapping[str, object] = {}
    """The line's case and channel, if the sheet gives them, and any unknown columns as `extra`."""


def as_reviewed(kit: Kit, packet: Packet) -> str:
    """Returns the digest in a review sheet's `content` column, which shows if a packet changed."""
    text = stored_text(kit, packet.changed(leftovers=[], ignored=[]))
    return "c" + digest(text)  # The letter keeps a spreadsheet from taking it for a number.


def key_rows(
    kit: Kit, sheet: Path, packets: Mapping[str, Packet], has_refusals: bool, signer: str | None
) -> Iterator[str]:
    """Yields each packet's row of the key, as a line of JSON.

    With `has_refusals`, some packets could not be read, so rows for unknown packets are skipped.
    `signer` signs the rows that name nobody.
    """
    if kit.extracts:
        cause = "a kit that extracts takes its key from a dataset: use --text"
        raise InputError(cause, None, sheet)
    schema = kit.answer.model_json_schema(by_alias=False)["properties"]
    signed: dict[str, dict[str, SignedLine]] = {}
    contents = {}
    for name, packet in packets.items():
        signed[name.casefold()] = {}
        contents[name.casefold()] = as_reviewed(kit, packet)

    concerned = set()
    for row in answer_rows(kit, sheet, _KEY_COLUMNS):
        name = row.text("packet").casefold()
        if name not in signed:
            if has_refusals or row.text("action") == REFUSED:
                continue
            raise row.error("packet", f"{row.text('packet')!r} is not among the packets")
        signed_by = _signer(row, signer)
        _require_same_content(row, contents[name])
        answer = answer_of(kit, row, schema)
        signed_line = SignedLine(answer, signed_by, _other_columns(row))
        line_id = answer.id.upper()
        if line_id in signed[name]:
            raise row.error("line", f"{answer.id} is answered twice")
        signed[name][line_id] = signed_line
        if row.maybe("concern", values.yes_or_no):
            concerned.add(name)

    for name, packet in packets.items():
        signed_lines = _in_packet_order(name, packet, signed[name.casefold()], sheet)
        yield key_row(kit, packet, signed_lines, concerned=name.casefold() in concerned)


def _signer(row: TableRow, default: str | None) -> str:
    signer = row.text("signed_by") or default
    if not signer:
        raise row.error("signed_by", "nobody has signed this row: fill it in, or give --signed-by")
    return signer


def _require_same_content(row: TableRow, content: str) -> None:
    if row.text("content").lower() not in ("", content):
        cause = "the packet has changed since this sheet was made: review it and sign it again"
        raise row.error("content", cause)


def _other_columns(row: TableRow) -> Json:
    stated: Json = {}
    if row.text("case"):
        stated["case"] = row.text("case")
    if row.text("channel"):
        stated["channel"] = row.read("channel", partial(choice, choices=_CHANNELS))

    segment = row.layout.segment
    unknown = {}
    for position in segment.unknown:
        unknown[segment.header.headings[position]] = shown(row.cells[position])
    extra = {heading: text for heading, text in unknown.items() if text}
    if extra:
        stated["extra"] = extra
    return stated


def _in_packet_order(
    name: str, packet: Packet, signed_lines: Mapping[str, SignedLine], sheet: Path
) -> dict[str, SignedLine]:
    """Takes signed lines by their ids in upper case, and returns them by the packet's own ids."""
    disagreement = f"the sheet and packet {name} disagree on whether there is"
    if not signed_lines:
        raise InputError(f"{disagreement} any line", None, sheet)
    line_ids = packet.line_ids() or [signed.answer.id for signed in signed_lines.values()]
    in_the_packet = {line_id.upper() for line_id in line_ids}
    unmatched_ids = in_the_packet.symmetric_difference(signed_lines)
    if unmatched_ids:
        raise InputError(f"{disagreement} {min(unmatched_ids)}", None, sheet)
    return {line_id: signed_lines[line_id.upper()] for line_id in line_ids}


def key_row(kit: Kit, packet: Packet, labels: Mapping[str, SignedLine], *, concerned: bool) -> str:
    """Returns one packet's row of the key, as a line of JSON.

    `concerned` says that a person must read the packet, whatever its lines say.
    """
    by_tables = {}
    if kit.rules:
        for answer in kit.rules(packet, [], None):
            by_tables[answer.id] = answer.gist()

    lines = []
    for line, label in labels.items():
        answer = label.answer
        fields = answer.model_dump(mode="json", exclude_unset=True, exclude={"id", "finding"})
        case = (fields.get("ground") or answer.decision).lower().replace("_", "-")
        # Where a person has answered otherwise than the tables do, a note must be the reason.
        channel = "tables"
        if packet.notes and line in by_tables and _differs(fields, by_tables[line]):
            channel = "notes"
        defaults = {"case": case, "channel": channel, "signed_by": label.signed_by}
        lines.append({"id": line, **fields, **defaults, **label.other_columns})

    answers = [label.answer for label in labels.values()]
    row = {
        "format": files.FORMAT,
        "packet": packet.id,
        "action": kit.action(answers, notes_to_read=concerned),
        "lines": lines,
        # This digest ties the key to the packet as the set will load it, so the packet is written
        # out and parsed again first. It is not the digest in a review sheet's `content` column.
        "content": content_of(parse(kit, stored_text(kit, packet), packet.id)),
    }
    return json.dumps(row, ensure_ascii=False) + "\n"


def _differs(signed: Json, by_tables: Json) -> bool:
    """Whether a signed answer differs from the tables' answer, in a field that is filled in."""
    for name, value in signed.items():
        is_filled_in = value not in (None, [])
        if is_filled_in and by_tables.get(name) != value:
            return True
    return False
