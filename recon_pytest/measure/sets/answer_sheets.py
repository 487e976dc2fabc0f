"""Reads a CSV sheet that has an answer for each line, such as a corrected review."""

import json
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from ...core import values
from ...core.answers import REFER, REFUSED, Answer
from ...core.arms.replies import answer_from
from ...core.errors import InputError
from ...core.kit import Kit
from ...core.models import Json
from ...core.settings import BundleSettings
from ...core.slots import slots_of
from ...read.bundles.headers import Vocabulary
from ...read.bundles.marks import Marks
from ...read.bundles.rows import TableRow
from ...read.bundles.scanning import Scan
from ...read.bundles.scopes import Scopes
from ...read.bundles.tables import Table, Tables
from ...read.containers.csv_files import CsvFile, open_csv, read_csv

_REVIEW_COLUMNS = (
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


def answer_rows(kit: Kit, path: Path, more_columns: Sequence[str]) -> list[TableRow]:
    """Reads the sheet's rows. It may have `more_columns` besides those of a review."""
    # The sheet is read by the scanner of bundles, as if it were a bundle of one table.
    optional = (*kit.stated_fields, *_REVIEW_COLUMNS, *more_columns)
    table = Table("key", ("packet", "line", "decision"), optional, aliases={"line": "id"})
    tables = Tables("packet", [table])
    vocabulary = Vocabulary(tables, table, BundleSettings())
    scopes = Scopes(tables, Marks(BundleSettings()), {}, {})
    scan = Scan(read_csv(path, vocabulary.knows), [vocabulary], scopes).run()

    if not scan.segments:
        raise InputError("no header row has 'packet', 'line' and 'decision'", None, path)
    for loose in scan.loose_texts:
        # Text that is in no row of the table is an error, unless it reports a refused packet.
        if REFUSED not in loose.text:
            cause = f"{loose.place} is no row of the table: {loose.text[:80]!r}"
            raise InputError(cause, None, path)
    _refuse_misspelt_headings(scan, table, path)

    rows: list[TableRow] = []
    for segment in scan.segments:
        rows += segment.rows()
    _restore_texts(kit, rows, open_csv(path, vocabulary.knows))
    return rows


def _refuse_misspelt_headings(scan: Scan, table: Table, path: Path) -> None:
    for segment in scan.segments:
        for position in segment.unknown:
            heading = segment.header.headings[position]
            similar = get_close_matches(heading.lower(), table.columns, cutoff=0.8)
            if similar:
                cause = f"the column {heading!r} is nearly {similar[0]!r}: rename it"
                raise InputError(cause, segment.number, path)


def _restore_texts(kit: Kit, rows: Sequence[TableRow], file: CsvFile) -> None:
    """Undoes the tidying of text cells, because a value is compared as given: m² is not m2."""
    slots = slots_of(kit.answer)
    text_fields = [name for name in kit.stated_fields if name in slots and slots[name].type is str]
    if not text_fields:
        return
    as_typed = dict(file.rows())
    for row in rows:
        for name in text_fields:
            position = row.layout.positions.get(name)
            if position is None or not row.cells[position]:
                continue
            cell = as_typed[row.number][position].strip()
            # A leading apostrophe may be there only to keep a spreadsheet from reading the cell as
            # a formula. If tidying the cell removed it, it is removed here too.
            if not row.text(name).startswith("'"):
                cell = cell.removeprefix("'")
            row.cells[position] = cell


def answer_of(kit: Kit, row: TableRow, schema: Json) -> Answer:
    """Reads one row as an answer. `schema` has the JSON schema of each field of an answer."""
    if row.number in row.layout.segment.overlong:
        raise row.error(None, "it has more cells than the header: is a comma in it unquoted?")
    if row.read("decision", str).upper() == REFER:
        raise row.error("decision", "REFER is no answer: write the decision that a person reached")

    stated: Json = {"id": row.read("line", str), "decision": row.text("decision")}
    is_corrected = row.text("proposed").upper() not in ("", row.text("decision").upper())
    for name in kit.stated_fields:
        # If a person changed the decision, the row's other fields still describe the proposed
        # decision, so only its ground is kept.
        if is_corrected and name != "ground":
            continue
        if name in schema and row.text(name):
            stated[name] = _value(row, name, schema[name])

    # Going through `row.read` makes any error name the row and its decision.
    answer = row.read("decision", lambda _: answer_from(kit.answer, stated))
    if kit.holds(answer.decision):
        return answer
    # Only a hold has a ground, so any other answer is made again without the row's ground.
    stated.pop("ground", None)
    return answer_from(kit.answer, stated)


def _value(row: TableRow, name: str, schema: Json) -> object:
    """Reads a cell as the type that its field has in the schema."""
    text = row.text(name)
    is_a_json_list_of_objects = text.startswith("[{")
    if is_a_json_list_of_objects:
        return row.read(name, json.loads)
    if schema.get("type") == "array":
        return [part.strip() for part in text.split(";")]
    # The type may be nested in the schema, as it is for a number that is optional.
    takes_a_number = "'number'" in str(schema) or "'integer'" in str(schema)
    if takes_a_number:
        return row.read(name, values.signed(row.numbers(name)))
    return text
