"""Looks an analyte up in an imported table of limits. A failure to match is never "no limit"."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import NamedTuple

from recon_pytest import source_of, values

from .amounts import Stated, no_row, stated_limit
from .tables import LimitRow

_MARKS = re.compile(r" ?\((?:[a-z]|\++)\)|[*.]+$")
_SUM = re.compile(r" \(sum(?:\)| of .*)$")
_DEFINITION = re.compile(r"sum\)|sum of |any ratio of |.*\bexpressed as ")
LOOK_AHEAD = timedelta(60)


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Without marks such as (F) and (R), or a product's (b)."""
    return " ".join(_MARKS.sub("", name.casefold()).split())


@lru_cache(maxsize=4096)
def _twin_key(name: str) -> tuple[str, ...]:
    """What "Table grapes" and "Grape, table" share: the words, in the singular and sorted."""
    words = re.findall(r"[^\W_]+", name)
    return tuple(sorted(re.sub(r"(?<=\w\w)(?:ies|y|e?s|e)$", "", word) for word in words))


def _is_definition(name: str) -> bool:
    """Whether its brackets, if it has any, say which substances make up the residue."""
    short, _, bracketed = name.partition(" (")
    return not bracketed or bool(_DEFINITION.match(bracketed)) or bracketed.startswith(short)


def nearest(name: str, known: Iterable[str], cutoff: float = 0.7) -> list[str]:
    known = list(known)
    within = [
        each for each in known if name and each and (name in each or f" {each} " in f" {name} ")
    ]
    return within[:3] or get_close_matches(name, known, cutoff=cutoff)


def _hint(near: Sequence[str]) -> str:
    return f" (near: {'; '.join(each[:60] for each in near)})" if near else ""


class Lookup(NamedTuple):
    """What the table says of one analyte, for one lot."""

    in_force: Sequence[Stated] = ()
    """One for each day and each source that the lot must meet."""
    rows: Sequence[LimitRow] = ()
    """All that were weighed."""
    coming: Sequence[tuple[date, Stated]] = ()
    unsettled: str | None = None
    name: str = ""
    """The analyte as the table knows it. It is empty if no name is even near."""
    setting: Sequence[str] = ()
    """Where recon.toml could say what a name that matches nothing stands for."""
    near: Sequence[str] = ()


class LimitTable:
    def __init__(self, rows: Iterable[LimitRow], default: Decimal | None) -> None:
        self.default = default
        self.by_name: defaultdict[str, defaultdict[str, list[LimitRow]]] = defaultdict(
            lambda: defaultdict(list)
        )
        self.by_short_name: defaultdict[str, set[str]] = defaultdict(set)
        self._twins: defaultdict[object, list[LimitRow]] = defaultdict(list)
        """The rows of one analyte and one commodity, however each is spelled."""
        self.remarked: set[str] = set()
        """Names whose brackets may say that the row does not apply. An export by code has none."""
        self.commodities: dict[str, str] = {}
        self.markets: set[str] = set()
        for row in rows:
            name, commodity = name_key(row.analyte), name_key(row.commodity)
            code = row.code.lstrip("0")
            commodity = commodity or code  # a row with a code alone is not for any commodity
            self.by_name[name][commodity].append(row)
            self._twins[values.squashed(name), _twin_key(commodity)].append(row)
            self.by_short_name[name.partition(" (")[0]].add(name)
            if not (code or _is_definition(name)):
                self.remarked.add(name)
            self.commodities |= {commodity: commodity, code or commodity: commodity}
            self.markets.add(row.market.casefold())
        self.markets.discard("")
        self.find, self._name = cache(self._find), cache(self._name_of)

    def _name_of(self, analyte: str) -> Lookup:
        key = name_key(analyte)
        if key in self.by_name:
            return Lookup(name=key)
        names = self.by_short_name.get(_SUM.sub("", key), set())
        if len(names) == 1 and names.isdisjoint(self.remarked):
            return Lookup(name=next(iter(names)))
        near = sorted(names) or nearest(key, self.by_short_name)
        is_near_miss = names or nearest(key, self.by_short_name, cutoff=0.8)
        why = f"its name matches no single row of the limits{_hint(near)}"
        name = key if is_near_miss else ""
        is_a_mix = re.search(r" (?:\+|&|and) ", analyte)  # no one name can stand for it
        return Lookup(
            unsettled=why, name=name, setting=() if is_a_mix else ("analytes", analyte), near=near
        )

    def _find(
        self, analyte: str, commodities: tuple[str, ...], market: str, days: tuple[date, ...]
    ) -> Lookup:
        """`commodities` are the lot's own, and then the crop groups that it belongs to."""
        found = self._name(analyte)
        if found.unsettled:
            return found
        by_commodity = self.by_name[found.name]
        products = [self.commodities.get(name_key(each).lstrip("0")) for each in commodities]
        if not any(products) and "" not in by_commodity:
            near = nearest(name_key(commodities[0]), set(self.commodities.values()) - {""})
            why = f"the limits have no commodity {commodities[0]}{_hint(near)}"
            return found._replace(unsettled=why, setting=("commodities", commodities[0]), near=near)
        if market.casefold() not in self.markets and len(self.markets) > (not market):
            lacking = market or "a lot that names none"
            return found._replace(
                unsettled=f"the limits are by market, and have none for {lacking}"
            )
        levels = []
        for product in (*filter(None, products), ""):
            twins = self._twins.get((values.squashed(found.name), _twin_key(product)), ())
            if rows := [row for row in twins if _serves(row, market)]:
                levels.append(rows)
        found = found._replace(rows=[row for rows in levels for row in rows])
        if not levels:
            return found._replace(in_force=[no_row(self.default)])
        in_force = [self._on(day, levels) for day in days]
        for day in (day for day, stated in zip(days, in_force, strict=True) if not stated):
            later = [start for start in map(_start, levels[0]) if start > day]
            then = f": the next begins on {min(later)}" if later else ""
            found = found._replace(unsettled=f"no limit is in force on {day}{then}")
        return found._replace(
            in_force=[stated for each in in_force for stated in each],
            coming=list(self._coming(days[-1], levels)),
        )

    def _coming(self, today: date, levels: list[list[LimitRow]]) -> Iterator[tuple[date, Stated]]:
        """What applies from each day, in the near future, on which a row starts or has ended."""
        rows = [row for level in levels for row in level]
        ends = (row.until + timedelta(1) for row in rows if row.until and row.until < date.max)
        for day in sorted({*map(_start, rows), *ends}):
            if timedelta(0) < day - today <= LOOK_AHEAD:
                for stated in self._on(day, levels) or [no_row(self.default)]:
                    yield day, stated

    def _on(self, day: date, levels: list[list[LimitRow]]) -> list[Stated]:
        """The most specific row in force, and any wider one that is a ban or is newer."""
        specific, *wider = (_in_force(rows, day) for rows in levels)
        applying = [specific] if specific else []
        for row in filter(None, wider):
            stated = stated_limit(row, self.default)
            is_ban = stated.kind == "banned" or stated.withdrawn
            is_newer = specific is not None and _start(row) > _start(specific)
            is_older = specific is not None and date.min < _start(row) < _start(specific)
            if is_newer or (is_ban and not is_older):
                applying.append(row)
        return [stated_limit(row, self.default) for row in applying]


def _serves(row: LimitRow, market: str) -> bool:
    return not market or values.squashed(row.market) in ("", values.squashed(market))


def _start(row: LimitRow) -> date:
    return max(row.start or date.min, row.enacted or date.min)


def _in_force(rows: list[LimitRow], day: date) -> LimitRow | None:
    current = [row for row in rows if _start(row) <= day <= (row.until or date.max)]
    if not current:
        return None
    latest = max(current, key=_start)
    for row in (row for row in current if _start(row) == _start(latest)):
        if stated_limit(row, None)._replace(row=latest) != stated_limit(latest, None):
            cause = f"{source_of(latest)} gives another limit from the same day: see `recon map`"
            raise source_of(row).error("limit", cause)
    return latest
