"""Builds a lot from a bundle's rows."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from difflib import SequenceMatcher, get_close_matches
from functools import cached_property, lru_cache

from recon_pytest import (
    Builder,
    InputError,
    Packet,
    PacketRows,
    SharedRows,
    TableRow,
    one_value,
    values,
)

from . import cells, units
from .cells import Stated
from .limits import LimitTable, Lookup, name_key, nearest
from .models import (
    CERTIFICATE,
    SPRAY,
    BuyerTerms,
    Concentration,
    Group,
    Limit,
    Listing,
    Lot,
    Record,
    Result,
)
from .settings import Settings

UNNAMED_MARKET = "the destination market"
ANY_ANALYTE = "Any analyte"
_ALREADY_A_SUM = re.compile(r"\b(?:sum|total)\b")


@lru_cache(maxsize=4096)
def code_of(name: str) -> str:
    return "AN-" + (re.sub(r"[\W_]+", "-", name).strip("-").upper() or "UNNAMED")


class LotBuilder(Builder):
    """What all the lots of one bundle have in common."""

    def __init__(self, shared: SharedRows) -> None:
        super().__init__(shared)
        assert isinstance(shared.settings, Settings)
        self.settings = settings = shared.settings
        if not (shared.has("results", "limit") or shared.has("limits")):
            raise InputError("it needs a 'limit' column in its results, or a table 'limits'")
        self.limits = (
            LimitTable(shared["limits"], settings.default_limit) if shared.has("limits") else None
        )
        self.key_of = lru_cache(maxsize=4096)(lambda name: name_key(self.spelled(name)))
        self.spellings = {name_key(own): theirs for own, theirs in settings.analytes.items()}
        self.products = {name_key(own): theirs for own, theirs in settings.commodities.items()}
        self.unlisted = set(map(name_key, settings.unlisted))

    def spelled(self, name: str) -> str:
        """As the limits spell it."""
        return self.spellings.get(name_key(name), name)

    def commodities(self, commodity: str) -> tuple[str, ...]:
        """A commodity as the limits spell it, and then the crop groups that it belongs to."""
        spelled = self.products.get(name_key(commodity), commodity)
        groups = self.settings.crop_groups.items()
        names = {name_key(commodity), name_key(spelled)}
        return spelled, *(group for group, members in groups if names & set(map(name_key, members)))

    @cached_property
    def known_commodities(self) -> set[str]:
        """The names that are plainly no crop group of another commodity."""
        rows = self.shared.all_rows("results")
        listed = self.limits.commodities if self.limits else ()
        groups = self.settings.crop_groups
        members = (member for each in groups.values() for member in each)
        return set(
            map(name_key, {*(str(r.cell("commodity")) for r in rows), *listed, *groups, *members})
        )

    @cached_property
    def known_analytes(self) -> set[str]:
        """The names that some row gives a limit for."""
        rows = self.shared.all_rows("results")
        return {name_key(str(row.cell("analyte"))) for row in rows if row.cell("limit") != ""} - {
            ""
        }

    def markets_of(self, row: TableRow) -> list[str]:
        text = row.text("market")
        known = self.limits.markets if self.limits else set()
        if not text:
            return []
        listed = [part.strip() for part in re.split(r"[;,+/&]| and ", text) if part.strip()]
        is_one_name = text.casefold() in known or not (
            ";" in text or known or row.text("limit") == ""
        )
        return [text] if is_one_name else listed

    def markets(self, rows: PacketRows) -> list[str]:
        distinct = {row.text("market"): row for row in rows["results"]}.values()
        named = {market.casefold(): market for row in distinct for market in self.markets_of(row)}
        return list(named.values()) or self.settings.market

    def parts(self, rows: PacketRows) -> dict[str, str]:
        markets = self.markets(rows)
        return {market: f"{rows.id} to {market}" for market in markets} if markets[1:] else {}

    def build(self, rows: PacketRows) -> Lot:
        return LotDraft(self, rows).finish()

    def agree(self, one: Packet, other: Packet) -> bool:
        """Remarks only explain a limit."""
        return {**dict(one), "remarks": None} == {**dict(other), "remarks": None}


class LotDraft:
    """One lot, for one market, while its rows are read."""

    def __init__(self, builder: LotBuilder, rows: PacketRows) -> None:
        self.builder, self.rows, self.settings = builder, rows, builder.settings
        results = rows["results"]
        commodity = one_value(results, "commodity", lambda row: row.text("commodity"))
        sampled = self._days("sampled")
        if not (commodity and sampled):
            raise results[0].error("sampled" if commodity else "commodity", "it is empty")
        shipped = self._days("shipped")
        self.market = rows.part or next(iter(builder.markets(rows)), "")
        self.commodities = builder.commodities(commodity)
        self.days = tuple(sorted({*sampled, *shipped}))
        self.several_samples = (
            len({(row.text("sample"), row.text("sampled")) for row in results}) > 1
        )
        self.lot = Lot(
            id=f"{rows.id} to {rows.part}" if rows.part else rows.id,
            lot=rows.id,
            commodity=commodity,
            market=self.market or UNNAMED_MARKET,
            harvested=min(self._days("harvested"), default=None),  # the earliest is the stricter
            sampled=max(sampled),
            shipped=max(shipped, default=None),
            all_sprays=bool(rows["sprays"]),
            reporting_limit=self.settings.reporting_limit,
        )
        self.by_code: defaultdict[str, list[Result]] = defaultdict(list)
        self.own_limits: defaultdict[str, list[Stated]] = defaultdict(list)
        self.parts = self._parts_of_sums()

    def _days(self, column: str) -> list[date]:
        rows = (row for row in self.rows["results"] if row.has(column))
        distinct = {(row.layout, row.cell(column)): row for row in rows}
        return [day for row in distinct.values() if (day := row.day(column))]

    def finish(self) -> Lot:
        for row in self._result_rows():
            self._add_result(row)
        for row in self.rows["sprays"]:
            self._add_spray(row)
        for results in self.by_code.values():
            self._add_limit(results)
        self._add_parts()
        self._add_groups([*self.builder.shared["groups"], *self.rows["groups"]])
        self._add_terms()
        self.lot.caveats += _not_checked(self.lot, self.builder.shared.has("groups"))
        return self.lot

    # Results

    def _is_for_this_market(self, row: TableRow) -> bool:
        markets = self.builder.markets_of(row) if self.rows.part else []
        return not markets or self.market.casefold() in map(str.casefold, markets)

    def _result_rows(self) -> list[TableRow]:
        """A residue is on the fruit whichever market its row names, but it is listed once."""
        rows = self.rows["results"]
        if not self.rows.part:
            return rows

        def measured(row: TableRow) -> tuple[str, ...]:
            return tuple(map(row.text, ("analyte", "result", "qualifier", "sample", "sampled")))

        ours = {measured(row) for row in rows if self._is_for_this_market(row)}
        return [row for row in rows if self._is_for_this_market(row) or measured(row) not in ours]

    def _key(self, name: str) -> str:
        return self.builder.key_of(name)

    def _parts_of_sums(self) -> dict[str, str]:
        """Names that differ from each other and match one limit, each with a code of its own."""
        names: defaultdict[str, set[str]] = defaultdict(set)
        for name in {row.text("analyte").casefold() for row in self.rows["results"]}:
            if not _ALREADY_A_SUM.search(name):
                names[self._key(name)].add(name)
        return {name: code_of(name) for parts in names.values() if len(parts) > 1 for name in parts}

    def _code(self, name: str) -> str:
        return self.parts.get(name.casefold()) or code_of(self._key(name))

    def _add_line(self, name: str, row: TableRow, found: Concentration) -> Result:
        code = self._code(name)
        earlier = self.by_code[code]
        analyte = (earlier[0].name if earlier else name, code)
        line = f"R{len(self.lot.results) + 1}"
        result = Result(id=line, analyte=analyte, concentration=found, accredited=None, source=row)
        earlier.append(result)
        self.lot.results.append(result)
        return result

    def _add_result(self, row: TableRow) -> None:
        measured = cells.measured(row)
        found = measured.found
        name = row.read("analyte", str) if found.detected else row.text("analyte") or ANY_ANALYTE
        result = self._add_line(name, row, found)
        result.loq, result.accredited = measured.loq, row.flag("accredited")
        if self.several_samples:
            result.sample, result.sampled = row.text("sample") or None, row.day("sampled")
        reported = cells.finding(row, "certificate")[0] if row.text("certificate") else found
        page = Record(id=f"ROW-{result.id}", type=CERTIFICATE, reference=result.id, source=row)
        page.content, page.reported = "The row of results", reported
        self.lot.records.append(page)
        if self._is_for_this_market(row):
            stated = cells.stated_limit(row, self.settings.default_limit, measured)
            self.own_limits[result.code].append(stated)

    def _results_for(self, row: TableRow) -> list[Result]:
        """A near miss is refused, since it may be a misspelling that hides a hold."""
        key = self._key(row.read("analyte", str))
        keys = {self._key(results[0].name): code for code, results in self.by_code.items()}
        if key not in keys and (near := get_close_matches(key, keys, cutoff=0.9)):
            raise row.error(
                "analyte", f"it is nearly {near[0]}: correct it, or map it under [analytes]"
            )
        same = (results for results in self.by_code.values() if self._key(results[0].name) == key)
        return [result for results in same for result in results]

    def _add_spray(self, row: TableRow) -> None:
        applied, name = row.read("applied", row.days("applied")), row.text("analyte")
        results = self._results_for(row)
        for result in results or [self._add_line(name, row, units.NOT_LISTED)]:
            number = len(self.lot.records) + 1
            spray = Record(id=f"SPRAY-{number}", type=SPRAY, reference=result.id, source=row)
            spray.applied, spray.required_interval = applied, row.maybe("interval", values.count)
            self.lot.records.append(spray)

    # Limits

    def _lookup(self, name: str) -> Lookup | None:
        limits = self.builder.limits
        if limits is None or self._key(name) in self.builder.unlisted:
            return None
        found = limits.find(self.builder.spelled(name), self.commodities, self.market, self.days)
        self.rows.use(found.rows)
        return found

    def _add_limit(self, results: list[Result]) -> None:
        """Where two sources disagree, the stricter applies."""
        lot, (name, code) = self.lot, results[0].analyte
        own, found = self.own_limits[code], self._lookup(name)
        if not (found or own[1:]) and own and own[0].kind == "figure" and not own[0].withdrawn:
            self._enter(name, code, own, own[0].interval, None)  # one source, so nothing to weigh
            return
        listed = list(found.in_force) if found else []
        if self._key(name) in self.builder.unlisted and all(each.kind == "empty" for each in own):
            listed = [cells.no_row(None, self.settings.default_limit)]
        every = [*listed, *own]
        given = [stated for stated in every if stated.kind != "empty"]
        unsettled = found.unsettled if found else None
        if not unsettled and (not given or any(each.kind == "empty" for each in listed)):
            unsettled = (
                "its limit is empty" if every else f"no row gives its limit for {lot.market}"
            )
        if unsettled and not self._is_clean_screen(results, found):
            source = next((each.row for each in listed if each.row), None)
            lot.unsettled[code] = Listing(id=code, name=name, reason=unsettled, source=source)
        if ends := [stated for stated in every if stated.withdrawn]:
            first = min(ends, key=lambda stated: stated.withdrawn or date.max)
            lot.withdrawn[code] = Listing(
                id=code, name=name, withdrawn=first.withdrawn, source=first.row
            )
        if given:
            intervals = [stated.interval for stated in every if stated.interval is not None]
            self._enter(name, code, given, max(intervals, default=None), found)

    def _is_clean_screen(self, results: list[Result], found: Lookup | None) -> bool:
        """Nothing was found under a name that is no analyte's, so no limit is needed."""
        if any(result.concentration != units.NOT_DETECTED for result in results):
            return False
        if found:
            return not found.name
        key, known = self._key(results[0].name), self.builder.known_analytes
        return results[0].name == ANY_ANALYTE or key in known or not nearest(key, known, cutoff=0.8)

    def _enter(
        self, name: str, code: str, given: list[Stated], interval: int | None, found: Lookup | None
    ) -> None:
        lot = self.lot
        strictest = min(given, key=lambda stated: stated.strictness) if given[1:] else given[0]
        if strictest.kind == "banned":
            lot.prohibited[code] = Listing(id=code, name=name, source=strictest.row)
        elif strictest.kind != "none":
            row = lot.limits[code] = Limit(
                id=code, name=name, limit=strictest.limit, mark=strictest.mark
            )
            row.interval, row.source = interval, strictest.row
        remarks = []
        rivals = (each for each in given if each is not strictest)
        if looser := [each for each in rivals if each.strictness != strictest.strictness]:
            others = " and ".join(dict.fromkeys(map(_described, looser)))
            remarks.append(f"The stricter limit applies: {_described(strictest)}, not {others}.")
        for start, stated in found.coming if found and not lot.shipped else ():
            if stated.strictness < strictest.strictness:
                remarks.append(
                    f"From {start} its limit is {stated}: give a ship date to check that."
                )
        if found and "sum of" in found.name and name.casefold() not in self.parts:
            lot.caveats.append(
                f"The limit for {name} is on a sum, which its result is taken to be."
            )
        if remarks:
            lot.remarks[code] = Listing(id=code, name=name, reason=" ".join(remarks))

    # Sums

    def _add_group(
        self, name: str, weights: dict[str, Decimal], limit: Decimal, source: object
    ) -> None:
        group_id = code_of(name).replace("AN-", "GR-", 1)
        while group_id in self.lot.groups:
            group_id += "-2"
        self.lot.groups[group_id] = Group(
            id=group_id, name=name, weights=weights, limit=limit, source=source
        )

    def _add_parts(self) -> None:
        """Results that match one limit are added together."""
        sums: defaultdict[str, set[str]] = defaultdict(set)
        for name, code in self.parts.items():
            sums[self._key(name)].add(code)
        for key, codes in sorted(sums.items()):
            rows = [
                row
                for code in codes
                if (row := self.lot.limits.get(code)) and row.limit is not None
            ]
            if rows:
                tightest = min(rows, key=lambda row: row.limit or 0)
                weights = dict.fromkeys(sorted(codes), Decimal(1))
                self._add_group(
                    key.capitalize(), weights, tightest.limit or Decimal(0), tightest.source
                )

    def _add_groups(self, rows: list[TableRow]) -> None:
        groups: defaultdict[tuple[str, str], list[TableRow]] = defaultdict(list)
        for row in rows:
            if not self.market or row.scope("market").casefold() in ("", self.market.casefold()):
                groups[row.read("group", str.casefold), name_key(row.scope("commodity"))].append(
                    row
                )
        ours = {"", name_key(self.lot.commodity), *map(name_key, self.commodities)}
        applying: defaultdict[str, list[TableRow]] = defaultdict(list)
        for (name, commodity), members in groups.items():
            if commodity in ours:
                applying[name] += members
            else:
                self._weigh_other_crop(members)
        for members in applying.values():
            if any([self._results_for(row) for row in members]):  # noqa: C419, as each row is checked
                self._add_listed_group(members)

    def _add_listed_group(self, members: list[TableRow]) -> None:
        self.rows.use(members)
        limit = one_value(members, "limit", _group_limit)
        if limit is None:
            raise members[0].error("limit", "it is empty")
        weights: dict[str, Decimal] = {}
        for row in members:
            factor = row.maybe("factor", row.numbers("factor")) or Decimal(1)
            codes = [result.code for result in self._results_for(row)] or [
                self._code(row.text("analyte"))
            ]
            if any(weights.setdefault(code, factor) != factor for code in codes):
                raise row.error("factor", "an earlier row of its group gives another factor")
        self._add_group(members[0].text("group"), weights, limit, members[0])

    def _weigh_other_crop(self, members: list[TableRow]) -> None:
        """A sum for an unknown name may be for a crop group that the lot belongs to."""
        written = members[0].text("commodity")
        results = [result for row in members for result in self._results_for(row)]
        if results and _alike(written, self.lot.commodity):
            cause = f"it is nearly {self.lot.commodity}: correct it, or map it under [commodities]"
            raise members[0].error("commodity", cause)
        if results and name_key(written) not in self.builder.known_commodities:
            self.rows.use(members)
            reason = (
                f"a sum is set for {written}, which may include {self.lot.commodity}: list its "
                "commodities under [crop_groups] in recon.toml"
            )
            for result in results:
                listing = Listing(
                    id=result.code, name=result.name, reason=reason, source=members[0]
                )
                self.lot.unsettled.setdefault(result.code, listing)

    def _add_terms(self) -> None:
        """A lot that names no buyer must meet the terms of all."""
        rows = [*self.builder.shared["buyers"], *self.rows["buyers"]]
        known = {row.text("buyer").casefold() for row in rows}
        named = set()
        for row in self.rows["results"] if rows else ():
            for buyer in filter(None, map(str.strip, row.text("buyer").casefold().split(";"))):
                if buyer not in known:
                    raise row.error(
                        "buyer", f"{buyer!r} is not in buyers: give it a row, even an empty one"
                    )
                named.add(buyer)
        rows = [row for row in rows if not named or row.text("buyer").casefold() in named]
        self.rows.use(rows)
        self.lot.terms = [
            BuyerTerms(
                buyer=row.text("buyer"),
                share=row.share("share"),
                sum_of_shares=row.share("sum_of_shares"),
                residues=row.maybe("residues", values.count),
                source=row,
            )
            for row in rows
        ]


def _described(stated: Stated) -> str:
    row = stated.row
    if row is None:
        return f"{stated} (the limits have no row)"
    if row.has("result"):
        return f"{stated} (in the results)"
    start = row.day("from")
    return f"{stated} (in the limits, from {start})" if start else f"{stated} (in the limits)"


def _group_limit(row: TableRow) -> Decimal | None:
    return row.maybe("limit", lambda text: cells.amount(row, "limit", text.rstrip("*")))


def _alike(one: str, other: str) -> bool:
    """Whether two names could be one commodity, as "Pear" and "Pears (dessert)" could."""
    one, other = (name_key(name).partition(" (")[0] for name in (one, other))
    return SequenceMatcher(None, one, other).ratio() > 0.8


def _not_checked(lot: Lot, has_groups: bool) -> Sequence[str]:
    sprays = [record for record in lot.records if record.type == SPRAY]
    timed = any(row.interval is not None for row in lot.limits.values())
    timed = timed or any(spray.required_interval is not None for spray in sprays)
    reported = (result for result in lot.results if result.concentration.reported)
    lacks = {
        "Pre-harvest intervals were not checked: no spray records for this lot.": not sprays,
        "Pre-harvest intervals were not checked: the limits give none.": sprays and not timed,
        "Accreditation was not checked: it is not stated.": any(
            r.accredited is None for r in reported
        ),
        "Sums of analytes were not checked: no table of groups.": not has_groups,
    }
    return [caveat for caveat, lacking in lacks.items() if lacking]
