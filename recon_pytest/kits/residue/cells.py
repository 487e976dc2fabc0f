"""Results and limits as they are written in a table's cells."""

import re
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Literal, NamedTuple

from recon_pytest import TableRow, values

from . import units
from .models import Concentration

_UNCERTAINTY = re.compile(r" ?\(?(?:±|\+/?-) ?[\d.,]+ ?%?\)?")
_WITH_LOQ = re.compile(r"(.+?) ?\((?:(?:LOQ|LOD|RL|LOR) ?[=:]? ?|[<≤] ?)?([^()]+)\)", re.I)
_BELOW, _ABOVE = ("<=", "<", "≤"), (">=", ">", "≥")
STRICTNESS = ("banned", "none", "figure", "exempt", "empty")


class Written(NamedTuple):
    """A result's cell, taken apart. Its figure is not yet read."""

    words: Concentration | None
    sign: str
    figure: str


@lru_cache(maxsize=4096)
def _taken_apart(text: str) -> Written:
    if text.replace(".", "").isdigit():
        return Written(None, "", text)
    if words := units.unquantified(text):
        return Written(words, "", "")
    bracketed = _WITH_LOQ.fullmatch(text)
    if bracketed and (words := units.unquantified(bracketed[1])):
        return Written(words, "<", bracketed[2])
    text = _UNCERTAINTY.sub("", text)  # it is no reason for an exporter to release
    sign = next((sign for sign in (*_BELOW, *_ABOVE) if text.startswith(sign)), "")
    return Written(None, sign, text.removeprefix(sign).strip())


def row_scale(row: TableRow, column: str) -> Decimal | None:
    """The unit that plainly covers a column: its heading's, or else that of the row's results."""
    if unit := row.unit(column):
        return units.scale(unit)
    if not (row.has_any("unit", "limit_unit") or row.unit("result")):
        return None
    if column == "limit" and (scale := row.maybe("limit_unit", units.scale)):
        return scale
    by_heading = row.unit("result")
    return row.maybe("unit", units.scale) or (units.scale(by_heading) if by_heading else None)


def amount(row: TableRow, column: str, text: str) -> Decimal:
    """A figure's own unit comes first, then one that covers its column, and then mg/kg."""
    figure, unit = units.split_unit(text)
    scale = units.scale(unit) if unit else row_scale(row, column) or 1
    if column == "result" and row.maybe("unit", units.scale) not in (None, scale):
        raise ValueError(f"its row says {row.text('unit')}, and it is in another unit")
    return row.numbers(column)(figure.strip()) * scale


def finding(row: TableRow, column: str) -> tuple[Concentration, Decimal | None]:
    """A result, and the LOQ if its cell gives one, as <0.01 does."""
    qualifier = row.maybe("qualifier", _qualifier) if column == "result" else None
    if isinstance(qualifier, Concentration):
        if not row.text(column) or units.unquantified(row.text(column)):
            return qualifier, None
        return qualifier, row.read(column, lambda text: amount(row, column, text.lstrip("<≤ ")))

    def read(text: str) -> tuple[Concentration, Decimal | None]:
        words, sign, figure = _taken_apart(text)
        if qualifier and (words or sign) and (qualifier in _BELOW) != (sign not in _ABOVE):
            raise ValueError(f"its qualifier {qualifier} contradicts it")
        value, sign = (
            amount(row, column, figure) if figure or not words else None,
            sign or qualifier or "",
        )
        if words or sign in _BELOW:
            return words or units.BELOW_LOQ, value
        return Concentration(value, exceeded=sign in _ABOVE), None

    return row.read(column, read)


class Measured(NamedTuple):
    found: Concentration
    loq: Decimal | None
    unit: str | None
    """The one that is written in the result's own cell."""


def _measured(row: TableRow) -> Measured:
    found, loq = finding(row, "result")
    own = row.maybe("loq", lambda text: amount(row, "loq", text.lstrip("<≤ ")))
    loq = own if loq is None else max(loq, own or loq)
    return Measured(found, loq, units.split_unit(_taken_apart(row.text("result")).figure)[1])


def measured(row: TableRow) -> Measured:
    return row.once(_measured, "result", "qualifier", "loq", "unit")


def _qualifier(text: str) -> Concentration | str:
    if words := units.unquantified(text):
        return words
    if text not in ("=", *_BELOW, *_ABOVE):
        raise ValueError(
            f"{text!r} is not =, <, >, ND or <LOQ: translate it under [values.qualifier]"
        )
    return "" if text == "=" else text


class Stated(NamedTuple):
    """What one row says of an analyte's limit."""

    kind: Literal["banned", "none", "figure", "exempt", "empty"]
    row: TableRow | None
    limit: Decimal | None = None
    mark: str = ""
    interval: int | None = None
    withdrawn: date | None = None

    @property
    def strictness(self) -> tuple[int, Decimal]:
        return STRICTNESS.index(self.kind), self.limit or Decimal(0)

    def __str__(self) -> str:
        words = {"banned": "not approved", "none": "no tolerance", "exempt": "exempt"}
        return words.get(self.kind) or units.show(self.limit)


def no_row(row: TableRow | None, default: Decimal | None) -> Stated:
    return Stated("none", row) if default is None else Stated("figure", row, default, "default")


def stated_limit(row: TableRow, default: Decimal | None, result: Measured | None = None) -> Stated:
    """`result` is the one in the same row, if there is one."""
    said = row.once(_said, "limit", "unit", "limit_unit", "interval", "withdrawn")
    kind, limit, mark = said.kind, said.limit, said.mark
    if kind == "none" and default is not None:
        kind, limit, mark = "figure", default, "default"
    elif kind == "figure" and result and result.unit:
        limit = row.read("limit", lambda text: _beside(row, text.replace("*", "").strip(), result))
    return Stated(kind, row, limit, mark, said.interval, said.withdrawn)


def _said(row: TableRow) -> Stated:
    said = row.text("limit").lower()
    if said in ("not approved", "prohibited", "banned"):
        stated = Stated("banned", None)
    elif said in ("no mrl required", "exempt"):
        stated = Stated("exempt", None, mark="exempt")
    elif said in ("no mrl", "none", ""):
        stated = Stated("none" if said else "empty", None)
    else:
        limit = row.read("limit", lambda text: amount(row, "limit", text.replace("*", "").strip()))
        stated = Stated("figure", None, limit, "*" * ("*" in said))
    interval, withdrawn = row.maybe("interval", values.count), row.day("withdrawn")
    return stated._replace(interval=interval, withdrawn=withdrawn)


def _beside(row: TableRow, text: str, result: Measured) -> Decimal:
    """Beside "420 ppb", a bare 10 may be in either unit. It is refused if that matters."""
    limit = amount(row, "limit", text)
    found, unit = result.found.value, result.unit
    if not unit or units.split_unit(text)[1] or row_scale(row, "limit"):
        return limit
    smaller = limit * units.scale(unit)
    if found is not None and smaller < found <= limit:
        raise ValueError(
            f"{text} could be in mg/kg, or in {unit} as its result is. Give its unit in the cell, "
            'the heading or recon.toml, with limit_unit = "mg/kg" under [constants.results]'
        )
    return limit if found is not None and found > limit else smaller
