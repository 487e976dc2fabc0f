"""Works out a row's result and limit in mg/kg, from its cells, units and qualifier."""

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
_MG_PER_KG = Decimal(1)


def _scale_of_column(row: RowWithLimit, column: str) -> Decimal | None:
    """Returns how many mg/kg one unit of a column is, or None if the row states no unit.

    The unit in the column's heading comes first, then a column of units, and then the unit in the
    heading of the results.
    """
    source = source_of(row)
    if unit := source.unit(column):
        return units.scale(unit)
    if column == "limit" and isinstance(row, ResultRow) and row.limit_unit:
        return row.limit_unit
    if row.unit:
        return row.unit
    if unit := source.unit("result"):
        return units.scale(unit)
    return None


def amount(row: RowWithLimit, column: str, quantity: Quantity) -> Decimal:
    """Converts a number to mg/kg, from its own unit or else from one that covers its column."""
    if quantity.unit:
        scale = units.scale(quantity.unit)
    else:
        scale = _scale_of_column(row, column) or _MG_PER_KG
    if row.unit is not None and row.unit != scale:
        # In a table of results, the row's unit is the result's. Elsewhere it is the limit's.
        is_a_bare_limit = not isinstance(row, ResultRow) and not quantity.unit
        if column == "result" or is_a_bare_limit:
            raise source_of(row).error(column, "it is in another unit than its row says")
    if scale == 1:  # Rows with the same cell then share one Decimal, which is hashed only once.
        return quantity.figure
    return quantity.figure * scale


def concentration(
    row: ResultRow, column: str, cell: Finding
) -> tuple[Concentration, Decimal | None]:
    """Returns a result, and the LOQ if its cell gives one, as `<0.01` does."""
    number = amount(row, column, cell.quantity) if cell.quantity else None
    if cell.words:
        return cell.words, number
    if cell.sign in BELOW:
        return units.BELOW_LOQ, number
    if number == 0 and not cell.sign:  # No method can show that there is none at all.
        return units.NOT_DETECTED, None
    return Concentration(number, exceeded=cell.sign in ABOVE), None


def _qualified(row: ResultRow) -> Finding:
    """Returns the result's cell, with what the column of qualifiers adds to it."""
    cell = row.result
    qualifier = row.qualifier
    if qualifier and qualifier.words:
        return replace(cell or qualifier, words=qualifier.words, is_trace=qualifier.is_trace)
    if cell is None:
        raise source_of(row).error("result", "it is empty")
    if not (qualifier and qualifier.sign):
        return cell
    has_a_direction = cell.words or cell.sign
    points_the_other_way = (qualifier.sign in ABOVE) != (cell.sign in ABOVE)
    if has_a_direction and points_the_other_way:
        raise source_of(row).error("result", f"its qualifier {qualifier.sign} contradicts it")
    return replace(cell, sign=qualifier.sign)


def measured(row: ResultRow) -> tuple[Concentration, Decimal | None]:
    """Returns a row's result, and the higher of the LOQs that the row gives."""
    residue, loq_in_cell = concentration(row, "result", _qualified(row))
    if row.loq is None:
        return residue, loq_in_cell
    return residue, max(amount(row, "loq", row.loq), loq_in_cell or Decimal(0))


def is_trace(row: ResultRow) -> bool:
    return _qualified(row).is_trace


class Stated(NamedTuple):
    """What one row says of an analyte's limit."""

    kind: LimitKind
    row: ResultRow | LimitRow | None
    """This is None if the table of limits has no row for the analyte."""
    limit: Decimal | None = None
    mark: str = ""
    """The mark that is printed after the limit, as in `Limit.mark`."""
    interval: int | None = None
    withdrawn: date | None = None

    @property
    def strictness(self) -> tuple[int, Decimal]:
        """A key that sorts the strictest limit first."""
        return _STRICTNESS.index(self.kind), self.limit or Decimal(0)

    @property
    def source(self) -> Source | None:
        return source_of(self.row) if self.row else None

    def __str__(self) -> str:
        words = {"banned": "not approved", "none": "no tolerance", "exempt": "exempt"}
        return words.get(self.kind) or units.show(self.limit)

    def with_its_origin(self) -> str:
        if self.row is None:
            return f"{self} (the limits have no row)"
        if isinstance(self.row, ResultRow):
            return f"{self} (in the results)"
        if self.row.start:
            return f"{self} (in the limits, from {self.row.start})"
        return f"{self} (in the limits)"


def no_row(default: Decimal | None) -> Stated:
    """Returns what holds for an analyte that has no row: the default limit, if there is one."""
    if default is None:
        return Stated("none", None)
    return Stated("figure", None, default, "default")


def stated_limit(row: ResultRow | LimitRow, default: Decimal | None) -> Stated:
    cell = row.limit
    if cell.kind == "none" and default is not None:
        return Stated("figure", row, default, "default", row.interval, row.withdrawn)
    limit = None
    if cell.quantity:
        limit = amount(row, "limit", cell.quantity)
        if isinstance(row, ResultRow) and not cell.quantity.unit:
            limit = _beside_its_result(row, limit)
    mark = ""
    if cell.kind == "exempt":
        mark = "exempt"
    elif cell.is_starred:
        mark = "*"
    return Stated(cell.kind, row, limit, mark, row.interval, row.withdrawn)


def _beside_its_result(row: ResultRow, limit: Decimal) -> Decimal:
    """Returns the limit to use for a bare number beside a result that has its own unit.

    Beside "420 ppb", a limit of 10 may be in mg/kg or in ppb. If the result passes in one unit and
    fails in the other, this raises InputError.
    """
    quantity = row.result.quantity if row.result else None
    if not (quantity and quantity.unit) or _scale_of_column(row, "limit"):
        return limit
    residue, _ = measured(row)
    stricter = limit * units.scale(quantity.unit)
    if residue.value is not None and residue.value > limit:
        return limit  # The result is over the limit in either unit.
    if residue.value is None or residue.value <= stricter:
        return stricter
    raise source_of(row).error(
        "limit",
        f"{limit} could be in mg/kg, or in {quantity.unit} as its result is. Give its unit in the "
        'cell, the heading or the settings, with limit_unit = "mg/kg" under [constants.results]',
    )
