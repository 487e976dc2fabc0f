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
_KINDS_STRICTEST_FIRST = get_args(LimitKind)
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
    # A row's `unit` was read as a scale too: how many mg/kg one of that unit is.
    differs_from_the_row = row.unit is not None and row.unit != scale
    if differs_from_the_row:
        # That is a contradiction only for the column that the row's unit describes: the result in
        # a table of results, and elsewhere a limit whose cell has no unit.
        is_a_bare_limit = not isinstance(row, ResultRow) and not quantity.unit
        if column == "result" or is_a_bare_limit:
            raise source_of(row).error(column, "it is in another unit than its row says")
    if scale == 1:
        # Multiplying would make a new Decimal for every row, and hashing a new Decimal is slow.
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
    # A result of 0 is read as "not detected", since no method can prove that there is none at all.
    if number == 0 and not cell.sign:
        return units.NOT_DETECTED, None
    return Concentration(number, exceeded=cell.sign in ABOVE), None


def _with_qualifier(row: ResultRow) -> Finding:
    """Returns the result's cell, with what the column of qualifiers adds to it."""
    cell = row.result
    qualifier = row.qualifier
    if qualifier and qualifier.words:
        # Words such as `ND` replace the result. Any number in the result's cell is then its LOQ.
        if cell is None:
            return qualifier
        return replace(cell, words=qualifier.words, is_trace=qualifier.is_trace)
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
    residue, loq_in_cell = concentration(row, "result", _with_qualifier(row))
    if row.loq is None:
        return residue, loq_in_cell
    return residue, max(amount(row, "loq", row.loq), loq_in_cell or Decimal(0))


def is_trace(row: ResultRow) -> bool:
    return _with_qualifier(row).is_trace


class Stated(NamedTuple):
    """What one row says of an analyte's limit."""

    kind: LimitKind
    row: ResultRow | LimitRow | None
    """This is None if the table of limits has no row for the analyte."""
    limit: Decimal | None = None
    mark: str = ""
    """The mark that is printed after the limit, as in `Limit.mark`."""
    interval: int | None = None
    """The days that must pass between spraying and harvest."""
    withdrawn: date | None = None

    @property
    def strictness(self) -> tuple[int, Decimal]:
        """A key that sorts the strictest limit first: by its kind, and then by its number."""
        return _KINDS_STRICTEST_FIRST.index(self.kind), self.limit or Decimal(0)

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
    """Returns the limit of an analyte that has no row: the default limit, or else no tolerance."""
    if default is None:
        return Stated("none", row=None)
    return Stated("figure", row=None, limit=default, mark="default")


def stated_limit(row: ResultRow | LimitRow, default: Decimal | None) -> Stated:
    """Returns the limit that a row states. `default` is used if the cell says "No MRL"."""
    cell = row.limit
    if cell.kind == "none" and default is not None:
        mark = "default"
        return Stated("figure", row, default, mark, row.interval, row.withdrawn)
    limit = None
    if cell.quantity:
        limit = amount(row, "limit", cell.quantity)
        if isinstance(row, ResultRow) and not cell.quantity.unit:
            limit = _settle_unit_of_limit(row, limit)
    mark = ""
    if cell.kind == "exempt":
        mark = "exempt"
    elif cell.is_starred:
        mark = "*"
    return Stated(cell.kind, row, limit, mark, row.interval, row.withdrawn)


def _settle_unit_of_limit(row: ResultRow, limit: Decimal) -> Decimal:
    """Returns the limit to use for a bare number beside a result that has its own unit.

    Beside "420 ppb", a limit of 10 may be in mg/kg or in ppb. If the result passes in one unit and
    fails in the other, this raises InputError.
    """
    quantity = row.result.quantity if row.result else None
    if quantity is None or not quantity.unit:
        return limit  # The result has no unit of its own.
    if _scale_of_column(row, "limit"):
        return limit  # The row or a heading gives the limit's unit.
    residue, _ = measured(row)
    # No unit is larger than mg/kg, so this is the stricter of the two meanings.
    limit_if_in_results_unit = limit * units.scale(quantity.unit)
    if residue.value is not None and residue.value > limit:
        return limit  # The result is over the limit in either unit.
    if residue.value is None or residue.value <= limit_if_in_results_unit:
        return limit_if_in_results_unit
    raise source_of(row).error(
        "limit",
        f"{limit} could be in mg/kg, or in {quantity.unit} as its result is. Give its unit in the "
        'cell, the heading or the settings, with limit_unit = "mg/kg" under [constants.results]',
    )
