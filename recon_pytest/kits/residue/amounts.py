"""What a row's result and limit come to in mg/kg, once its units and qualifier are weighed."""

from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import NamedTuple, get_args

from recon_pytest import Source, source_of

from . import units
from .cells import ABOVE, BELOW, Finding, LimitKind, Quantity
from .models import Concentration
from .tables import GroupRow, LimitRow, ResultRow

RowWithLimit = ResultRow | LimitRow | GroupRow
_STRICTNESS = get_args(LimitKind)


def _covering_scale(row: RowWithLimit, column: str) -> Decimal | None:
    """The unit that plainly covers a column: its heading's, or else that of the row's results."""
    source = source_of(row)
    if unit := source.unit(column):
        return units.scale(unit)
    if column == "limit" and isinstance(row, ResultRow) and row.limit_unit:
        return row.limit_unit
    of_results = source.unit("result")
    return row.unit or (units.scale(of_results) if of_results else None)


def amount(row: RowWithLimit, column: str, quantity: Quantity) -> Decimal:
    """A figure's own unit comes first, then one that covers its column, and then mg/kg."""
    scale = units.scale(quantity.unit) if quantity.unit else _covering_scale(row, column) or 1
    is_the_rows = column == "result" or (not isinstance(row, ResultRow) and not quantity.unit)
    if is_the_rows and row.unit not in (None, scale):
        raise source_of(row).error(column, "it is in another unit than its row says")
    return quantity.figure * scale


def concentration(
    row: ResultRow, column: str, cell: Finding
) -> tuple[Concentration, Decimal | None]:
    """A result, and the LOQ if its cell gives one, as <0.01 does."""
    figure = amount(row, column, cell.quantity) if cell.quantity else None
    if cell.words or cell.sign in BELOW:
        return cell.words or units.BELOW_LOQ, figure
    if figure == 0 and not cell.sign:  # no method can show that there is none at all
        return units.NOT_DETECTED, None
    return Concentration(figure, exceeded=cell.sign in ABOVE), None


def _qualified(row: ResultRow) -> Finding:
    cell, qualifier = row.result, row.qualifier
    if qualifier and qualifier.words:
        return replace(cell or qualifier, words=qualifier.words, is_trace=qualifier.is_trace)
    if cell is None:
        raise source_of(row).error("result", "it is empty")
    if not (qualifier and qualifier.sign):
        return cell
    if (cell.words or cell.sign) and (qualifier.sign in ABOVE) != (cell.sign in ABOVE):
        raise source_of(row).error("result", f"its qualifier {qualifier.sign} contradicts it")
    return replace(cell, sign=qualifier.sign)


def measured(row: ResultRow) -> tuple[Concentration, Decimal | None]:
    """A row's result, and the higher of the LOQs that it gives."""
    found, in_cell = concentration(row, "result", _qualified(row))
    if row.loq is None:
        return found, in_cell
    return found, max(amount(row, "loq", row.loq), in_cell or Decimal(0))


def is_trace(row: ResultRow) -> bool:
    return _qualified(row).is_trace


class Stated(NamedTuple):
    """What one row says of an analyte's limit."""

    kind: LimitKind
    row: ResultRow | LimitRow | None
    limit: Decimal | None = None
    mark: str = ""
    interval: int | None = None
    withdrawn: date | None = None

    @property
    def strictness(self) -> tuple[int, Decimal]:
        return _STRICTNESS.index(self.kind), self.limit or Decimal(0)

    @property
    def source(self) -> Source | None:
        return source_of(self.row) if self.row else None

    def __str__(self) -> str:
        words = {"banned": "not approved", "none": "no tolerance", "exempt": "exempt"}
        return words.get(self.kind) or units.show(self.limit)

    def with_its_origin(self) -> str:
        if not isinstance(self.row, LimitRow):
            return f"{self} ({'in the results' if self.row else 'the limits have no row'})"
        start = f", from {self.row.start}" if self.row.start else ""
        return f"{self} (in the limits{start})"


def no_row(default: Decimal | None) -> Stated:
    return Stated("none", None) if default is None else Stated("figure", None, default, "default")


def stated_limit(row: ResultRow | LimitRow, default: Decimal | None) -> Stated:
    cell, limit = row.limit, None
    if cell.kind == "none" and default is not None:
        return Stated("figure", row, default, "default", row.interval, row.withdrawn)
    if cell.quantity:
        limit = amount(row, "limit", cell.quantity)
        if isinstance(row, ResultRow) and not cell.quantity.unit:
            limit = _beside_its_result(row, limit)
    mark = "exempt" if cell.kind == "exempt" else "*" if cell.is_starred else ""
    return Stated(cell.kind, row, limit, mark, row.interval, row.withdrawn)


def _beside_its_result(row: ResultRow, limit: Decimal) -> Decimal:
    """Beside "420 ppb", a bare 10 may be in either unit. It is refused if that matters."""
    unit = row.result.quantity.unit if row.result and row.result.quantity else None
    if not unit or _covering_scale(row, "limit"):
        return limit
    found, smaller = measured(row)[0].value, limit * units.scale(unit)
    if found is not None and smaller < found <= limit:
        raise source_of(row).error(
            "limit",
            f"{limit} could be in mg/kg, or in {unit} as its result is. Give its unit in the cell, "
            'the heading or recon.toml, with limit_unit = "mg/kg" under [constants.results]',
        )
    return limit if found is not None and found > limit else smaller
