"""A person's rulings on notes, which are the way out of READ_NOTES."""

from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from ..core.kit import Kit
from ..core.models import Note, Packet, Review
from ..core.text import csv_text
from ..core.values import plain
from ..formats.bundles.grids import tidy
from ..formats.bundles.tables import BundleSettings, Row, Table, TableSpec, squashed
from ..notes.amendments import Amendment, DoubtError, Reading, Retraction
from ..notes.checks import Checker

DEFAULT_FILE = Path("rulings.csv")
COLUMNS = ("packet", "place", "note", "read_as", "ruling", "amendment", "by")
_SPEC = TableSpec("rulings", ("packet", "note", "ruling", "by"), ("place", "read_as", "amendment"))
SET_ASIDE = "set aside"


def _key(packet: str, place: str, text: str) -> tuple[str, str, str]:
    return packet.casefold(), place.casefold(), tidy(text)


class Rulings:
    """A ruling holds for as long as its note's text is unchanged."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.table = Table.of_csv(_SPEC, BundleSettings(), path) if path.exists() else None
        self.rows: dict[tuple[str, str, str], list[Row]] = {}
        for row in self.table.rows if self.table else ():
            self.rows.setdefault(
                _key(row.text("packet"), row.text("place"), row.text("note")), []
            ).append(row)

    def _rows_on(self, packet: Packet, note: Note) -> list[Row]:
        return self.rows.get(_key(packet.id, note.place, note.text), [])

    def on(self, kit: Kit, packet: Packet) -> dict[int, Reading]:
        readings = {}
        for note in packet.notes:
            if ruled := [row for row in self._rows_on(packet, note) if row.text("ruling")]:
                if ruled[1:]:
                    raise ruled[1].error("ruling", f"row {ruled[0].number} also rules on this note")
                readings[note.number] = _reading(ruled[0], Checker(kit.note_rules, note, packet))
        return readings

    def open_rows(self, kit: Kit, packet: Packet, review: Review) -> Iterator[dict[str, str]]:
        """Rows for the notes that keep a packet from clearing, and are not yet in the file."""
        for note, outcome in zip(packet.notes, review.notes, strict=True):
            blocks = outcome.status == "unread" or Checker(kit.note_rules, note, packet).doubt
            if blocks and _key(packet.id, note.place, note.text) not in self.rows:
                self.rows[_key(packet.id, note.place, note.text)] = []
                read_as = "; ".join(outcome.amendments) or (
                    SET_ASIDE if outcome.status == "set-aside" else ""
                )
                yield {
                    "packet": packet.id,
                    "place": note.place,
                    "note": note.text,
                    "read_as": read_as,
                }

    def append(self, rows: list[dict[str, str]]) -> None:
        """Keeps the file's own separator and columns, since a spreadsheet may have saved it."""
        table = self.table
        header = [squashed(cell) for cell in (table.header if table else COLUMNS)]
        cells = [
            [
                {squashed(name): value for name, value in row.items()}.get(column)
                for column in header
            ]
            for row in rows
        ]
        start = (
            ("" if self.path.read_bytes().endswith(b"\n") else "\n")
            if table
            else csv_text([COLUMNS])
        )
        with self.path.open("a", encoding="utf-8" if table else "utf-8-sig", newline="") as file:
            file.write(start + csv_text(cells, table.separator if table else ","))


def _reading(row: Row, checker: Checker) -> Reading:
    row.check_width()
    ruling, by = row.choice("ruling", "confirm", "dismiss", "restate"), row.read("by", str)
    if ruling == "dismiss" or (ruling == "confirm" and row.text("read_as") == SET_ASIDE):
        return Reading(aside="dismissed", ruled_by=by)
    if ruling == "confirm" and not row.text("read_as"):
        raise row.error(
            "ruling", "the note was not read, so there is nothing to confirm: restate or dismiss it"
        )
    column = "read_as" if ruling == "confirm" else "amendment"
    return Reading(
        row.read(column, lambda text: [_amendment(part, checker) for part in text.split(";")]),
        ruled_by=by,
    )


def _digits(figure: Decimal) -> tuple[int, ...]:
    """The same for two figures that differ only by a slipped point or unit."""
    return figure.normalize().as_tuple().digits


def _amendment(text: str, checker: Checker) -> Amendment:
    amendment = checker.rules.amendment(text, checker.choices)
    amendment.note = checker.note.number
    try:
        subjects = amendment.subjects(checker.packet)
        amendment.in_force(checker.packet)
    except DoubtError as doubt:
        raise ValueError(str(doubt)) from None
    for name, typed in amendment:
        written = checker.choices.get(name, {}).values()
        if isinstance(typed, Decimal) and typed not in written:
            for figure in (f for f in written if _digits(f) == _digits(typed)):
                raise ValueError(f"its {name} is {typed}, but the note says {plain(figure)}")
    if isinstance(amendment, Retraction):
        if not 0 < amendment.retracts < amendment.note:
            raise ValueError("a note can only retract an earlier one")
    elif checker.subjects and not subjects & checker.subjects:
        raise ValueError(f"it amends {', '.join(sorted(subjects))}, which the note does not name")
    return amendment
