"""Sorts the rows of a bundle's tables by the packet that each row belongs to."""

from collections import defaultdict
from itertools import chain
from typing import NamedTuple

from ..containers.sheets import shown
from .contents import Contents
from .marks import LooseText
from .places import Places
from .rows import TableRow
from .tables import DETAILS, Table

ByTable = dict[str, list[TableRow]]
"""Rows, by the name of their table."""


class Gap(NamedTuple):
    """A report that a table may lack rows for a packet."""

    warning: LooseText
    packets: list[str]
    """The ids of the packets that it concerns. If there are none, it concerns every packet."""


class SortedRows:
    """Every row of a bundle, each given to a packet, to a shared table or to the orphans."""

    def __init__(self, contents: Contents) -> None:
        self.tables = contents.tables
        self.packets: dict[str, ByTable] = {}
        """Each packet's own rows, by the packet's id."""
        self.remark_rows: defaultdict[str, list[TableRow]] = defaultdict(list)
        """The rows that hold only a note or an unknown cell, by their packet's id."""
        self.shared: defaultdict[str, list[TableRow]] = defaultdict(list)
        """The rows that serve every packet, such as limits, by table."""
        self.orphans: list[TableRow] = []
        """The rows that belong to no packet and are not shared."""
        self.every_row: defaultdict[str, list[TableRow]] = defaultdict(list)
        """All of these rows together, by table."""
        self.columns: defaultdict[str, set[str]] = defaultdict(set)
        """The columns that the bundle gives, by table."""
        self.gaps: list[Gap] = []
        self._ids_by_lower_case: defaultdict[str, list[str]] = defaultdict(list)

        self._sort(contents)
        for table in self.tables.tables:
            if table.form.joined_by:
                self._join(table, table.form.joined_by)
        self._report_missing_details()

    @property
    def is_empty(self) -> bool:
        return not self.packets and not self.every_row[self.tables.main.name]

    def _sort(self, contents: Contents) -> None:
        main = self.tables.main
        # The main table comes first, since it says which packets there are.
        main_first = sorted(contents.segments, key=lambda segment: segment.table is not main)
        for segment in main_first:
            table = segment.table
            rows = list(segment.rows())
            self.columns[table.name] |= segment.header.given
            self.every_row[table.name] += rows
            has_ids = self.tables.key in segment.header.given
            if table.is_shared and not has_ids:
                self.shared[table.name] += rows
                continue
            for row in rows:
                self._sort_row(row, table)

    def _sort_row(self, row: TableRow, table: Table) -> None:
        id_cell = row.cell(self.tables.key)
        id_text = shown(id_cell)
        name = id_text if id_text in self.packets else self._packet_for(id_text, table)

        if name is None:
            if table.is_shared and id_cell == "":
                self.shared[table.name].append(row)
            else:
                self.orphans.append(row)
        elif row.number in row.layout.segment.remark_lines:
            self.remark_rows[name].append(row)
        else:
            self.packets[name][table.name].append(row)

    def _packet_for(self, name: str, table: Table) -> str | None:
        """Find or start the packet for an id that no packet has exactly, and return its id.

        Return None if a row of this table with this id belongs to no packet.
        """
        is_main = table is self.tables.main
        spellings = self._ids_by_lower_case[name.casefold()]
        if spellings and not is_main:  # Another table may write an id in another letter case.
            return spellings[0] if len(spellings) == 1 else None
        may_start_a_packet = is_main or table.form.opens_packets
        if not name or not may_start_a_packet:
            return None
        self.packets[name] = defaultdict(list)
        spellings.append(name)
        return name

    def _join(self, table: Table, column: str) -> None:
        """Give a table's rows that have no id to the packets that name the same place.

        For example, a spray diary names the part of an orchard that was sprayed, and not a lot.
        Each row of the diary goes to every lot that names that part in `column`.
        """
        rows_by_place = self._take_orphans_by_place(table, column)
        if not rows_by_place:
            return

        places_by_packet = {name: texts_in(rows, column) for name, rows in self.packets.items()}
        places = Places(chain(*places_by_packet.values()), rows_by_place)
        for name, packet_places in places_by_packet.items():
            table_rows = self.packets[name][table.name]
            for place in places.of(packet_places):
                table_rows += rows_by_place[place]
            if not table_rows:
                self._add_gap(table.name, f"{table.name} has no row for its {column}", [name])
        for place in places.unclear():
            text = f"{table.name} has a {column} that is written like no other: {place}"
            self._add_gap(table.name, text, packets=[])

    def _take_orphans_by_place(self, table: Table, column: str) -> dict[str, list[TableRow]]:
        """Remove and return a table's orphans that have a place in `column` and no id."""
        rows_by_place: defaultdict[str, list[TableRow]] = defaultdict(list)
        remaining = []
        for row in self.orphans:
            place = ""
            if row.layout.segment.table is table and row.cell(self.tables.key) == "":
                place = shown(row.cell(column))
            if place:
                rows_by_place[place].append(row)
            else:
                remaining.append(row)
        self.orphans = remaining
        return rows_by_place

    def _report_missing_details(self) -> None:
        """Add a gap for each packet that is not in the bundle's table of details, if it has one.

        That table may list the packet under another id, so its details would go unread.
        """
        if not self.every_row.get(DETAILS):
            return
        for name, rows in self.packets.items():
            if DETAILS not in rows:
                self._add_gap(DETAILS, "it is not in the list of details", [name])

    def _add_gap(self, table_name: str, text: str, packets: list[str]) -> None:
        sheet = self.every_row[table_name][0].layout.segment.sheet
        self.gaps.append(Gap(LooseText("gap", text, sheet.label), packets))


def texts_in(rows: ByTable, column: str) -> set[str]:
    """Return every text that a packet's rows have in one column, in any of its tables."""
    return {shown(row.cell(column)) for row in chain(*rows.values())} - {""}
