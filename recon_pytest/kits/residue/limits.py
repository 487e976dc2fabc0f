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
"""A footnote's mark in a name, such as `(f)`, `(++)` or a final `*`."""
_SUM = re.compile(r" \(sum(?:\)| of .*)$")
"""The end of a name such as `captan (sum)` or `captan (sum of captan and thpi)`."""
_DEFINITION = re.compile(r"sum\)|sum of |any ratio of |.*\bexpressed as ")
"""The text after an opening bracket, if it says which substances make up the residue."""
_ANY_COMMODITY = ""
"""The commodity of a row that names none, and so applies to every crop."""
LOOK_AHEAD = timedelta(days=60)
"""How far after a lot's last date a change of limit is still taken into account."""


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Returns a name in lower case, without marks such as (F) and (R), or a product's (b)."""
    return " ".join(_MARKS.sub("", name.casefold()).split())


@lru_cache(maxsize=4096)
def _commodity_key(name: str) -> tuple[str, ...]:
    """Returns a key that "Table grapes" and "Grape, table" share: sorted words without endings."""
    words = re.findall(r"[^\W_]+", name)
    return tuple(sorted(re.sub(r"(?<=\w\w)(?:ies|y|e?s|e)$", "", word) for word in words))


def _has_a_remark(name: str) -> bool:
    """Whether a name has brackets that do something other than say what makes up the residue."""
    short_name, _, bracketed = name.partition(" (")
    if not bracketed:
        return False
    repeats_the_name = bracketed.startswith(short_name)  # as in "dicamba (dicamba and its salts)"
    defines_the_residue = repeats_the_name or _DEFINITION.match(bracketed)
    return not defines_the_residue


def nearest(name: str, known: Iterable[str], cutoff: float = 0.7) -> list[str]:
    """Returns up to three known names that contain `name`, are words in it, or look like it."""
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
    """The analyte's name in the table, or the name as given if that may be a misspelling."""
    setting: Sequence[str] = ()
    """If a name matched no row, the setting that could map it, as in `("analytes", "Boscalit")`."""
    near: Sequence[str] = ()
    """If a name matched no row, the names in the table that resemble it."""

    @property
    def is_unknown_name(self) -> bool:
        """Whether the table has neither the analyte nor a name that it could be misspelt from."""
        return not self.name


class LimitTable:
    """A bundle's table of limits, indexed by analyte and commodity."""

    def __init__(self, rows: Iterable[LimitRow], default: Decimal | None) -> None:
        self.default = default
        self.commodities_of: defaultdict[str, set[str]] = defaultdict(set)
        """By analyte, the commodities that it has a row for, which may include `_ANY_COMMODITY`."""
        self.by_short_name: defaultdict[str, set[str]] = defaultdict(set)
        """The analytes' whole names, by what stands before their brackets."""
        self._rows: defaultdict[object, list[LimitRow]] = defaultdict(list)
        """The rows, by keys of their analyte and commodity that ignore differences of spelling."""
        self.names_with_a_remark: set[str] = set()
        """The analytes' names that have a remark in brackets, such as "(except in greenhouses)".

        A remark may restrict the row, so such a name is never matched by its short name alone.
        Brackets are not a remark if they define the residue, or if the row has a product code.
        """
        self.commodities: dict[str, str] = {}
        """Each commodity, by its name and by its code."""
        self.markets: set[str] = set()
        for row in rows:
            self._add(row)
        self.markets.discard("")
        # Many lots ask the same questions, so each step of a lookup is cached.
        self.find = cache(self._find)
        self._cached_match = cache(self._match_rows)
        self._cached_name = cache(self._name_of)

    def _add(self, row: LimitRow) -> None:
        name = name_key(row.analyte)
        code = row.code.lstrip("0")
        # If a row gives only a product code, the code serves as the commodity's name. Otherwise the
        # row would apply to every crop.
        commodity = name_key(row.commodity) or code
        self.commodities_of[name].add(commodity)
        self._rows[values.squashed(name), _commodity_key(commodity)].append(row)
        self.by_short_name[name.partition(" (")[0]].add(name)
        if not code and _has_a_remark(name):
            self.names_with_a_remark.add(name)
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
        if len(names) == 1 and names.isdisjoint(self.names_with_a_remark):
            return Lookup(name=next(iter(names)))

        near = sorted(names) or nearest(key, self.by_short_name)
        why = f"its name matches no single row of the limits{_hint(near)}"
        lookup = Lookup(unsettled=why, near=near)
        is_near_miss = names or nearest(key, self.by_short_name, cutoff=0.8)
        if is_near_miss:  # It may be a listed analyte, so it must not count as `is_unknown_name`.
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
        match = self._cached_match(analyte, commodities, market)
        if isinstance(match, Schedule):
            return match.lookup(days)
        return match

    def _match_rows(
        self, analyte: str, commodities: tuple[str, ...], market: str
    ) -> "Schedule | Lookup":
        """Returns the schedule of the rows that match or, if none does, the lookup for any day."""
        lookup = self._cached_name(analyte)
        if lookup.unsettled:
            return lookup
        products = self._products(commodities)
        if not products and _ANY_COMMODITY not in self.commodities_of[lookup.name]:
            commodity = commodities[0]
            near = nearest(name_key(commodity), set(self.commodities.values()) - {_ANY_COMMODITY})
            why = f"the limits have no commodity {commodity}{_hint(near)}"
            return lookup._replace(unsettled=why, setting=("commodities", commodity), near=near)
        if not self._covers(market):
            why = f"the limits are by market, and have none for {market or 'a lot that names none'}"
            return lookup._replace(unsettled=why)
        row_lists = self._rows_by_breadth(lookup.name, products, market)
        if not row_lists:
            return lookup._replace(in_force=[no_row(self.default)])
        return Schedule(lookup.name, row_lists, self.default)

    def _products(self, commodities: tuple[str, ...]) -> list[str]:
        """Returns those of the commodities that the table has, as it names them."""
        products = []
        for commodity in commodities:
            if product := self.commodities.get(name_key(commodity).lstrip("0")):
                products.append(product)
        return products

    def _covers(self, market: str) -> bool:
        """Whether the table's limits can be used for a lot that goes to this market."""
        if not market:
            # The lot is taken to go to the table's market, which is safe if there is only one.
            return len(self.markets) < 2
        return not self.markets or market.casefold() in self.markets

    def _rows_by_breadth(self, name: str, products: list[str], market: str) -> list[list[LimitRow]]:
        """Returns lists of rows: for the commodity, for each of its groups, and for any crop.

        A list that would be empty is left out.
        """
        row_lists = []
        for product in (*products, _ANY_COMMODITY):
            candidates = self._rows.get((values.squashed(name), _commodity_key(product)), ())
            if rows := [row for row in candidates if _is_for_market(row, market)]:
                row_lists.append(rows)
        return row_lists


class Schedule:
    """The limits over time of one analyte, for one commodity and market."""

    def __init__(self, name: str, row_lists: list[list[LimitRow]], default: Decimal | None) -> None:
        """`row_lists` has the rows for the commodity, for each of its groups, and for any crop."""
        self.name = name
        self.row_lists = row_lists
        self.default = default
        self.rows = list(chain(*row_lists))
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
                unsettled = _none_in_force(day, self.row_lists[0])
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

        The row for the narrowest commodity applies. A row for a crop group or for any crop applies
        as well if it is newer, or if it is a ban or a withdrawal that is not known to be older.
        """
        specific, *wider = (_in_force(rows, day) for rows in self.row_lists)
        applying = [specific] if specific else []
        for row in filter(None, wider):
            stated = stated_limit(row, self.default)
            is_ban = stated.kind == "banned" or stated.withdrawn
            is_newer = specific is not None and _start(row) > _start(specific)
            has_a_start = _start(row) > date.min
            is_older = specific is not None and has_a_start and _start(row) < _start(specific)
            if is_newer or (is_ban and not is_older):
                applying.append(row)
        return [stated_limit(row, self.default) for row in applying]


def _is_for_market(row: LimitRow, market: str) -> bool:
    """Whether a row applies to a lot's market. It always does if the row or the lot names none."""
    if not market:
        return True
    return values.squashed(row.market) in ("", values.squashed(market))


def _start(row: LimitRow) -> date:
    """Returns the first day on which a row applies, or `date.min` if the row gives none."""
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
        if not _state_the_same_limit(row, latest):
            cause = f"{source_of(latest)} gives another limit from the same day"
            raise source_of(row).error("limit", cause)
    return latest


def _state_the_same_limit(row: LimitRow, other: LimitRow) -> bool:
    """Whether two rows state the same limit, with the same mark, interval and withdrawal."""
    # A `Stated` includes its row, so give both sides the same row before comparing them.
    return stated_limit(row, None)._replace(row=other) == stated_limit(other, None)
