"""Looks an analyte up in an imported table of limits. A failure to match is never "no limit"."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from difflib import get_close_matches
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

from recon_pytest import source_of, values

from .amounts import Stated, no_row, stated_limit
from .tables import LimitRow

_MARKS = re.compile(r" ?\((?:[a-z]|\++)\)|[*.]+$")
_SUM = re.compile(r" \(sum(?:\)| of .*)$")
_DEFINITION = re.compile(r"sum\)|sum of |any ratio of |.*\bexpressed as ")
LOOK_AHEAD = timedelta(days=60)
"""How far after a lot's last date a change of limit is still taken into account."""


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Returns a name in lower case, without marks such as (F) and (R), or a product's (b)."""
    return " ".join(_MARKS.sub("", name.casefold()).split())


@lru_cache(maxsize=4096)
def _twin_key(name: str) -> tuple[str, ...]:
    """Returns a key that "Table grapes" and "Grape, table" share: sorted words without endings."""
    words = re.findall(r"[^\W_]+", name)
    return tuple(sorted(re.sub(r"(?<=\w\w)(?:ies|y|e?s|e)$", "", word) for word in words))


def _is_definition(name: str) -> bool:
    """Whether a name has no brackets, or only brackets that say what makes up the residue."""
    short, _, bracketed = name.partition(" (")
    return not bracketed or bool(_DEFINITION.match(bracketed)) or bracketed.startswith(short)


def nearest(name: str, known: Iterable[str], cutoff: float = 0.7) -> list[str]:
    """Returns up to three known names that hold this one, are part of it, or are spelled alike."""
    known = list(known)
    overlapping = []
    for other in known:
        if name and other and (name in other or f" {other} " in f" {name} "):
            overlapping.append(other)
    return overlapping[:3] or get_close_matches(name, known, cutoff=cutoff)


def _hint(near: Sequence[str]) -> str:
    if not near:
        return ""
    return f" (near: {'; '.join(name[:60] for name in near)})"


class Lookup(NamedTuple):
    """What the table says of one analyte, for one lot."""

    in_force: Sequence[Stated] = ()
    """A limit for each day and each source that the lot must meet."""
    rows: Sequence[LimitRow] = ()
    """Every row that was weighed."""
    coming: Sequence[tuple[date, Stated]] = ()
    """The limits that will apply within `LOOK_AHEAD`, each with its first day."""
    unsettled: str | None = None
    """Why the table does not settle the limit, if it does not."""
    name: str = ""
    """The analyte as the table knows it. It is empty if no name is even near."""
    setting: Sequence[str] = ()
    """Where recon.toml could say what a name that matches nothing stands for."""
    near: Sequence[str] = ()
    """The table's names that are like a name that matches nothing."""


class LimitTable:
    """A bundle's table of limits, indexed by analyte and commodity."""

    def __init__(self, rows: Iterable[LimitRow], default: Decimal | None) -> None:
        self.default = default
        self.commodities_of: defaultdict[str, set[str]] = defaultdict(set)
        """By analyte, the commodities that it has a row for. An empty name means any."""
        self.by_short_name: defaultdict[str, set[str]] = defaultdict(set)
        """The analytes' whole names, by what stands before their brackets."""
        self._twins: defaultdict[object, list[LimitRow]] = defaultdict(list)
        """The rows of one analyte and one commodity, however each is spelled."""
        self.remarked: set[str] = set()
        """The names with a remark in brackets, which may limit where their row applies.

        Brackets that define the residue are no remark, nor are any in a row with a product code.
        """
        self.commodities: dict[str, str] = {}
        """Each commodity, by its name and by its code."""
        self.markets: set[str] = set()
        for row in rows:
            self._add(row)
        self.markets.discard("")
        self.find = cache(self._find)
        self._match = cache(self._match_rows)
        self._name = cache(self._name_of)

    def _add(self, row: LimitRow) -> None:
        name = name_key(row.analyte)
        code = row.code.lstrip("0")
        commodity = name_key(row.commodity) or code  # A code alone does not mean any commodity.
        self.commodities_of[name].add(commodity)
        self._twins[values.squashed(name), _twin_key(commodity)].append(row)
        self.by_short_name[name.partition(" (")[0]].add(name)
        if not (code or _is_definition(name)):
            self.remarked.add(name)
        self.commodities[commodity] = commodity
        if code:
            self.commodities[code] = commodity
        self.markets.add(row.market.casefold())

    def _name_of(self, analyte: str) -> Lookup:
        """Finds what the table calls an analyte. The lookup is unsettled if that is not plain."""
        key = name_key(analyte)
        if key in self.commodities_of:
            return Lookup(name=key)
        names = self.by_short_name.get(_SUM.sub("", key), set())
        if len(names) == 1 and names.isdisjoint(self.remarked):
            return Lookup(name=next(iter(names)))

        near = sorted(names) or nearest(key, self.by_short_name)
        why = f"its name matches no single row of the limits{_hint(near)}"
        lookup = Lookup(unsettled=why, near=near)
        is_near_miss = names or nearest(key, self.by_short_name, cutoff=0.8)
        if is_near_miss:  # A name shows that this may be a listed analyte that is misspelled.
            lookup = lookup._replace(name=key)
        is_a_mix = re.search(r" (?:\+|&|and) ", analyte)
        if is_a_mix:  # No one name can stand for it, so there is nothing to ask.
            return lookup
        return lookup._replace(setting=("analytes", analyte))

    def _find(
        self, analyte: str, commodities: tuple[str, ...], market: str, days: tuple[date, ...]
    ) -> Lookup:
        """Looks up an analyte's limits for one market, on each of these days.

        `commodities` has the lot's own commodity, and then the crop groups that it belongs to.
        """
        match = self._match(analyte, commodities, market)
        if isinstance(match, Schedule):
            return match.lookup(days)
        return match

    def _match_rows(
        self, analyte: str, commodities: tuple[str, ...], market: str
    ) -> "Schedule | Lookup":
        """Returns the schedule of the rows that match or, if none does, the lookup for any day."""
        lookup = self._name(analyte)
        if lookup.unsettled:
            return lookup
        products = self._products(commodities)
        if not products and "" not in self.commodities_of[lookup.name]:
            commodity = commodities[0]
            near = nearest(name_key(commodity), set(self.commodities.values()) - {""})
            why = f"the limits have no commodity {commodity}{_hint(near)}"
            return lookup._replace(unsettled=why, setting=("commodities", commodity), near=near)
        if not self._covers(market):
            why = f"the limits are by market, and have none for {market or 'a lot that names none'}"
            return lookup._replace(unsettled=why)
        levels = self._levels(lookup.name, products, market)
        if not levels:
            return lookup._replace(in_force=[no_row(self.default)])
        return Schedule(lookup.name, levels, self.default)

    def _products(self, commodities: tuple[str, ...]) -> list[str]:
        """Returns those of the commodities that the table has, as it names them."""
        products = []
        for commodity in commodities:
            if product := self.commodities.get(name_key(commodity).lstrip("0")):
                products.append(product)
        return products

    def _covers(self, market: str) -> bool:
        """Whether the table's limits can be used for a lot that goes to this market."""
        if not market:  # Such a lot can only be meant for the table's one market.
            return len(self.markets) < 2
        return not self.markets or market.casefold() in self.markets

    def _levels(self, name: str, products: list[str], market: str) -> list[list[LimitRow]]:
        """Returns the rows for the commodity, for each of its groups, and then for any crop."""
        levels = []
        for product in (*products, ""):
            twins = self._twins.get((values.squashed(name), _twin_key(product)), ())
            if rows := [row for row in twins if _serves(row, market)]:
                levels.append(rows)
        return levels


class Schedule:
    """The limits over time of one analyte, for one commodity and market."""

    def __init__(self, name: str, levels: list[list[LimitRow]], default: Decimal | None) -> None:
        """`levels` has the rows for the commodity, for each of its groups, and for any crop."""
        self.name = name
        self.levels = levels
        self.default = default
        self.rows = list(chain(*levels))
        changes = set()
        for row in self.rows:
            changes.add(_start(row))
            if row.until and row.until < date.max:
                changes.add(row.until + timedelta(1))
        self.changes = sorted(changes)
        """The days on which a row starts or stops applying. They divide time into periods."""
        self._by_period: dict[int, list[Stated]] = {}

    def lookup(self, days: tuple[date, ...]) -> Lookup:
        """Returns the limits on these days, and those that start soon after the last day."""
        in_force = []
        unsettled = None
        for day in days:
            on_that_day = self._on(day)
            if not on_that_day:
                unsettled = _none_in_force(day, self.levels[0])
            in_force += on_that_day
        coming = []
        for day in self.changes:
            if timedelta(0) < day - days[-1] <= LOOK_AHEAD:
                for stated in self._on(day) or [no_row(self.default)]:
                    coming.append((day, stated))
        return Lookup(in_force, self.rows, coming, unsettled, self.name)

    def _on(self, day: date) -> list[Stated]:
        """Returns the limits that apply on a day. They are worked out once for each period."""
        period = bisect_right(self.changes, day)
        if period not in self._by_period:
            self._by_period[period] = self._applying(day)
        return self._by_period[period]

    def _applying(self, day: date) -> list[Stated]:
        """Works out which limits apply on a day.

        The row of the most specific level applies. A row of a wider level applies as well if it is
        newer, or if it is a ban or a withdrawal that is not known to be older.
        """
        specific, *wider = (_in_force(rows, day) for rows in self.levels)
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


def _none_in_force(day: date, rows: list[LimitRow]) -> str:
    later_starts = [_start(row) for row in rows if _start(row) > day]
    if later_starts:
        return f"no limit is in force on {day}: the next begins on {min(later_starts)}"
    return f"no limit is in force on {day}"


def _in_force(rows: list[LimitRow], day: date) -> LimitRow | None:
    """Returns the row that began last. Rows that began on the same day must agree with it."""
    current = [row for row in rows if _start(row) <= day <= (row.until or date.max)]
    if not current:
        return None
    latest = max(current, key=_start)
    for row in current:
        if _start(row) != _start(latest):
            continue
        if stated_limit(row, None)._replace(row=latest) != stated_limit(latest, None):
            cause = f"{source_of(latest)} gives another limit from the same day"
            raise source_of(row).error("limit", cause)
    return latest
