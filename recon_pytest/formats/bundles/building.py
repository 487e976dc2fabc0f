"""What a kit's builder is given, and what it must do."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ...core.errors import InputError
from ...core.models import Packet
from ...core.tables import BundleSettings
from .rows import TableRow


class PacketRows:
    """One packet's own rows, by table. It also records which shared rows the packet rests on.

    Example:
        for row in rows["sprays"]: ...
    """

    def __init__(self, packet_id: str, own: Mapping[str, list[TableRow]], part: str = "") -> None:
        self.id, self.own, self.part = packet_id, own, part
        self.used: dict[TableRow, None] = {}

    def __getitem__(self, table: str) -> list[TableRow]:
        return self.own.get(table, [])

    def use(self, shared: Iterable[TableRow]) -> None:
        """Makes the notes and leftovers of these shared rows this packet's too."""
        self.used.update(dict.fromkeys(shared))


class SharedRows:
    """The rows that serve every packet, and what else is known of the whole bundle.

    Example:
        limits = index(shared["limits"]) if shared.has("limits") else None
    """

    def __init__(
        self,
        settings: BundleSettings,
        rows: Mapping[str, list[TableRow]],
        every_row: Mapping[str, list[TableRow]],
        columns: Mapping[str, set[str]],
    ) -> None:
        self.settings, self._rows, self._columns = settings, defaultdict(list, rows), columns
        self._every_row = every_row
        self._indexes: dict[tuple[str, str], dict[str, list[TableRow]]] = {}

    def __getitem__(self, table: str) -> list[TableRow]:
        return self._rows[table]

    def by(self, table: str, column: str) -> Mapping[str, list[TableRow]]:
        """A table's shared rows, by a column's text in lower case."""
        if (table, column) not in self._indexes:
            index = self._indexes[table, column] = defaultdict(list)
            for row in self[table]:
                index[row.text(column).casefold()].append(row)
        return self._indexes[table, column]

    def all_rows(self, table: str) -> Sequence[TableRow]:
        """With those of every packet."""
        return self._every_row.get(table, ())

    def has(self, table: str, column: str | None = None) -> bool:
        return table in self._columns and (column is None or column in self._columns[table])

    def require(self, *tables: str) -> None:
        for table in tables:
            if not self.has(table):
                raise InputError(f"it needs a table {table!r}")


class Builder:
    """Makes a kit's packets from rows. The harness adds their notes and leftovers.

    Example:
        class InvoiceBuilder(Builder):
            def build(self, rows):
                return Invoice(id=rows.id, items=[row.text("item") for row in rows["billed"]])
    """

    def __init__(self, shared: SharedRows) -> None:
        self.shared = shared

    def parts(self, rows: PacketRows) -> Mapping[str, str]:
        """If these rows need several reviews, the id of each, by the `part` to build it with."""
        return {}

    def build(self, rows: PacketRows) -> Packet:
        """Raises InputError, as `row.error` gives it, to refuse the packet."""
        raise NotImplementedError

    def agree(self, one: Packet, other: Packet) -> bool:
        """Whether two readings of the same rows would be decided alike."""
        return one == other

    def place_of(self, row: TableRow, packet: Packet) -> str:
        """The sheet that a note in this row is written on, if the kit has sheets."""
        return ""
