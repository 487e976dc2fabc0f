"""Looks an analyte up in an imported table of limits. A failure to match is never "no limit"."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from difflib import get_close_matches
from functools import cache

from ...formats.bundles.tables import Row

_MARKS = re.compile(r" ?\((?:[a-z]|\++)\)|[*.]+$")


def name_key(name: str) -> str:
    """Without marks such as (F) and (R), or a product's (b)."""
    return " ".join(_MARKS.sub("", name.casefold()).split())


def _without_definition(key: str) -> str:
    return key.partition(" (")[0]


class UnsettledError(Exception):
    """No row can be chosen, so the line is insufficient."""


def _nearest(name: str, known: Iterable[str]) -> str:
    known = list(known)
    near = [k for k in known if name in k][:3] or get_close_matches(name, known, cutoff=0.7)
    return f" (near: {'; '.join(k[:60] for k in near)})" if near else ""


class LimitTable:
    def __init__(self, rows: Iterable[Row]) -> None:
        self.by_name: defaultdict[str, defaultdict[str, list[Row]]] = defaultdict(
            lambda: defaultdict(list)
        )
        self.by_short_name: defaultdict[str, set[str]] = defaultdict(set)
        self.commodities: dict[str, str] = {}
        self.markets: set[str] = set()
        for row in rows:
            name, commodity = name_key(row.text("analyte")), name_key(row.text("commodity"))
            self.by_name[name][commodity].append(row)
            self.by_short_name[_without_definition(name)].add(name)
            self.commodities |= {
                commodity: commodity,
                row.text("code").lstrip("0") or commodity: commodity,
            }
            self.markets.add(row.text("market").casefold())
        self._near_names = cache(lambda name: _nearest(name, self.by_short_name))

    def _name(self, analyte: str) -> str:
        key = name_key(analyte)
        if key in self.by_name:
            return key
        names = self.by_short_name.get(re.sub(r" \(sum\b.*", "", key), set())
        if len(names) != 1:
            near = _nearest(key, sorted(names)) if names else self._near_names(key)
            raise UnsettledError(f"its name matches no single row of the limits{near}")
        return next(iter(names))

    def find(self, analyte: str, commodity: str, market: str, sampled: date) -> Row | None:
        """The row in force, or None if the table knows both names and has no row for the pair."""
        by_commodity, product = (
            self.by_name[self._name(analyte)],
            self.commodities.get(name_key(commodity).lstrip("0")),
        )
        if product is None and "" not in by_commodity:
            near = _nearest(name_key(commodity), set(self.commodities.values()) - {""})
            raise UnsettledError(f"the limits have no commodity {commodity}{near}")
        markets = self.markets - {""}
        if market.casefold() not in markets and (len(markets) > 1 or (markets and market)):
            raise UnsettledError(
                f"the limits are by market, and have none for {market or 'a lot that names none'}"
            )
        for candidates in (by_commodity.get(product or "", []), by_commodity.get("", [])):
            if rows := [
                r
                for r in candidates
                if not market or r.text("market").casefold() in ("", market.casefold())
            ]:
                return _in_force(rows, sampled)
        return None


def _in_force(rows: list[Row], sampled: date) -> Row:
    starts = {}
    for row in rows:
        row.check_width()
        starts[row] = row.day("from") or date.min
    current = [row for row in rows if starts[row] <= sampled <= (row.day("until") or date.max)]
    if not current:
        later = [start for start in starts.values() if start > sampled]
        raise UnsettledError(
            f"no limit was in force on {sampled}"
            + (f": the next began on {min(later)}" if later else "")
        )
    latest = max(current, key=starts.__getitem__)
    for row in current:
        if starts[row] == starts[latest] and any(
            row.text(c) != latest.text(c) for c in ("limit", "unit", "interval", "withdrawn")
        ):
            raise row.error("limit", f"row {latest.number} gives another limit from the same day")
    return latest
