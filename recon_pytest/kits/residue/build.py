"""Makes a lot from its tables: it finds each result's limit, sprays and sums."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from difflib import SequenceMatcher, get_close_matches

from recon_pytest import BundleContext, InputError, Source, source_of

from . import units
from .amounts import Stated, amount, concentration, is_trace, measured, no_row, stated_limit
from .limits import LOOK_AHEAD, Lookup, name_key, nearest
from .models import (
    CERTIFICATE,
    FROM_A_ROW,
    PENDING,
    SPRAY,
    UNNAMED_MARKET,
    BuyerTerms,
    Concentration,
    Group,
    Limit,
    Listing,
    Lot,
    Record,
    Result,
)
from .names import UNLISTED, Names, code_of
from .tables import GroupRow, LotTables, ResultRow, SprayRow, markets_in

ANY_ANALYTE = "Any analyte"
UNNAMED_COMMODITY = "not stated"
ONLY_THEIR_LIMITS = "Only the laboratory's limits were used: you gave no table of limits."
_WHOSE_LIMIT = re.compile(
    r"[\w .]+[ _](?:mrl|tolerance|limit)|(?:mrl|tolerance|limit)\W+(?-i:[A-Z])", re.I
)
_OF_ANY_MARKET = re.compile(
    rf"{units.UNIT}|mrls?|tolerance|limit|legal|max(?:imum)?|action|residue|regulatory|applicable"
    r"|market|destination|lab|spec|value|[\W_]"
)
_A_SCREEN = re.compile(
    r"(?:multi.?residue|pesticides?|residue) screen|all (?:other )?(?:pesticides|analytes)", re.I
)
_WHAT_LOQ = (
    "Some results have no number, such as ND. What is the laboratory's limit of quantitation? "
    "Give it with its unit, as in 0.01 mg/kg."
)
_ALREADY_A_SUM = re.compile(r"\b(?:sum|total)\b")


def build_lot(tables: LotTables, bundle: BundleContext) -> Lot:
    if not (bundle.has("results", "limit") or bundle.has("limits")):
        raise InputError(
            "it needs a 'limit' column in its results, or a table 'limits', such as limits.csv"
        )
    draft = LotDraft(tables, bundle)
    draft.add_results()
    for spray in tables.sprays:
        if not _is_after_picking(spray, tables):
            draft.add_spray(spray)
    for results in draft.by_code.values():
        draft.add_limit(results)
    draft.add_parts()
    draft.add_groups()
    draft.add_terms()
    draft.lot.caveats += _assumed(tables, draft.market)
    draft.lot.caveats += _not_checked(draft.lot, bundle.has("groups"))
    if not bundle.has("limits") and any(source_of(row).is_in_a_pdf for row in tables.results):
        draft.lot.caveats.insert(0, ONLY_THEIR_LIMITS)
    return draft.lot


def _names_a_screen(analyte: str) -> bool:
    """Whether a row stands for a whole screen, as "None detected" does, and not for one analyte."""
    says_nothing_found = units.unquantified(analyte) == units.NOT_DETECTED
    return not analyte or says_nothing_found or bool(_A_SCREEN.fullmatch(analyte))


def _is_after_picking(spray: SprayRow, tables: LotTables) -> bool:
    """What a block is sprayed with once a lot has left it is not on that lot."""
    is_by_block = spray.block and not source_of(spray).has("lot")
    return bool(is_by_block and tables.harvested and spray.applied > max(tables.harvested))


class LotDraft:
    """One lot, for one market, while its rows are read."""

    def __init__(self, tables: LotTables, bundle: BundleContext) -> None:
        self.tables, self.bundle, self.settings = tables, bundle, tables.settings
        self.names = bundle.once(Names, tables.settings, tables.limits, bundle)
        self.market = next(iter(tables.markets(bundle)), "")
        self.commodities = self.names.commodities(tables.commodity)
        self.days = tuple(sorted({*tables.sampled, *tables.shipped})) or (date.max,)
        self.lot = Lot(
            id=tables.id,
            lot=tables.id,
            commodity=tables.commodity or UNNAMED_COMMODITY,
            market=self.market or UNNAMED_MARKET,
            buyer="; ".join(tables.buyer),
            harvested=min(tables.harvested, default=None),  # the earliest is the stricter
            sampled=max(tables.sampled, default=None),
            shipped=max(tables.shipped, default=None),
            all_sprays=bool(tables.sprays),
            reporting_limit=self.settings.reporting_limit,
        )
        self.by_code: defaultdict[str, list[Result]] = defaultdict(list)
        self.own_limits: defaultdict[str, list[Stated]] = defaultdict(list)
        self.parts = self._parts_of_sums()

    def _parts_of_sums(self) -> dict[str, str]:
        """Names that differ from each other and match one limit, each with a code of its own."""
        names: defaultdict[str, set[str]] = defaultdict(set)
        for name in {row.analyte.casefold() for row in self.tables.results}:
            if not _ALREADY_A_SUM.search(name):
                names[self.names.key_of(name)].add(name)
        return {name: code_of(name) for parts in names.values() if len(parts) > 1 for name in parts}

    def _code(self, name: str) -> str:
        return self.parts.get(name.casefold()) or code_of(self.names.key_of(name))

    # Results

    def add_results(self) -> None:
        """A residue is on the fruit whichever market its row names, but it is listed once."""
        rows = self.tables.results
        ours = {text for text in {row.market for row in rows} if self._names_this_market(text)}
        has_others = any(row.market not in ours for row in rows)
        listed = {_measurement(row) for row in rows if has_others and row.market in ours}
        has_several = len({(row.sample, row.sampled) for row in rows if row.sampled}) > 1
        for row in rows:
            if row.market in ours or _measurement(row) not in listed:
                result = self._add_result(row)
                if has_several:
                    result.sample, result.sampled = row.sample or None, row.sampled
                if row.market in ours:
                    stated = stated_limit(row, self.settings.default_limit)
                    self.own_limits[result.code].append(stated)

    def _names_this_market(self, text: str) -> bool:
        markets = markets_in(text, self.bundle)
        return not markets or self.market.casefold() in map(str.casefold, markets)

    def _add_line(self, name: str, source: Source, found: Concentration) -> Result:
        code = self._code(name)
        earlier = self.by_code[code]
        analyte = (earlier[0].name if earlier else name, code)
        line = f"R{len(self.lot.results) + 1}"
        result = Result(id=line, analyte=analyte, concentration=found, source=source)
        earlier.append(result)
        self.lot.results.append(result)
        return result

    def _add_result(self, row: ResultRow) -> Result:
        source, (found, loq) = source_of(row), measured(row)
        if found.detected and not row.analyte:
            raise source.error("analyte", "it is empty")
        is_unreported = loq is not None and loq <= self.settings.reporting_limit
        is_clean = found == units.BELOW_LOQ and is_unreported and self._needs_no_row(row)
        found = units.NOT_DETECTED if is_clean else found
        result = self._add_line(row.analyte or ANY_ANALYTE, source, found)
        result.loq, result.accredited = loq, row.accredited
        if row.result and row.result.is_pending:
            result.assessment = PENDING
        elif found.value is None and loq is None and not source.has("loq"):
            self.bundle.ask(("constants", "results", "loq"), question=_WHAT_LOQ)
        page = Record(id=f"ROW-{result.id}", type=CERTIFICATE, reference=result.id, source=source)
        page.content, page.reported = FROM_A_ROW, found
        if row.certificate:
            reported = concentration(row, "certificate", row.certificate)[0]
            page.reported = found if is_clean and reported == units.BELOW_LOQ else reported
        self.lot.records.append(page)
        return result

    def _needs_no_row(self, row: ResultRow) -> bool:
        """Whether a result is no trace, and is of an analyte that the limits do not list."""
        if is_trace(row) or row.limit.kind != "empty":
            return False
        found = self._lookup(row.analyte)
        if not found:
            return _names_a_screen(row.analyte)
        return not found.name or not (found.unsettled or found.rows)

    def _results_for(self, row: SprayRow | GroupRow) -> list[Result]:
        """A near miss is refused, since it may be a misspelling that hides a hold."""
        key_of = self.names.key_of
        key, keys = key_of(row.analyte), {key_of(each[0].name) for each in self.by_code.values()}
        if key not in keys and (near := get_close_matches(key, keys, cutoff=0.9)):
            cause = f"it is nearly {near[0]}: correct it, or map it under [analytes]"
            raise source_of(row).error("analyte", cause)
        return [result for result in self.lot.results if key_of(result.name) == key]

    def add_spray(self, row: SprayRow) -> None:
        source, results = source_of(row), self._results_for(row)
        for result in results or [self._add_line(row.analyte, source, units.NOT_LISTED)]:
            number = len(self.lot.records) + 1
            spray = Record(id=f"SPRAY-{number}", type=SPRAY, reference=result.id, source=source)
            spray.applied, spray.required_interval = row.applied, row.interval
            self.lot.records.append(spray)

    # Limits

    def _lookup(self, name: str) -> Lookup | None:
        limits = self.names.limits
        if limits is None or self.names.key_of(name) in self.names.unlisted:
            return None
        found = limits.find(self.names.spelled(name), self.commodities, self.market, self.days)
        self.bundle.use(found.rows)
        return found

    def add_limit(self, results: list[Result]) -> None:
        """Where two sources disagree, the stricter applies."""
        lot, (name, code) = self.lot, results[0].analyte
        own, found = self.own_limits[code], self._lookup(name)
        listed = list(found.in_force) if found else []
        given = [stated for stated in (*listed, *own) if stated.kind != "empty"]
        if not given and self.names.key_of(name) in self.names.unlisted:
            listed = given = [no_row(self.settings.default_limit)]
        every, unsettled = [*listed, *own], found.unsettled if found else None
        if not unsettled and (not given or any(each.kind == "empty" for each in listed)):
            unsettled = (
                "its limit is empty" if every else f"no row gives its limit for {lot.market}"
            )
        unsettled = unsettled or (None if listed else self._for_another_market(own))
        if unsettled and not self._is_clean_screen(results, found):
            source = next((each.source for each in listed if each.row), None)
            lot.unsettled[code] = Listing(id=code, name=name, reason=unsettled, source=source)
            if found and found.setting:
                self._ask_for_spelling(found)
        elif not lot.shipped:
            self._look_ahead(results, every, found.coming if found else ())
        if ends := [stated for stated in every if stated.withdrawn]:
            first = min(ends, key=lambda stated: stated.withdrawn or date.max)
            lot.withdrawn[code] = Listing(
                id=code, name=name, withdrawn=first.withdrawn, source=first.source
            )
        if given:
            intervals = [stated.interval for stated in every if stated.interval is not None]
            strictest = min(given, key=lambda stated: stated.strictness)
            self._enter(name, code, strictest, max(intervals, default=None))
            self._remark_on(name, code, strictest, given, found)

    def _ask_for_spelling(self, found: Lookup) -> None:
        kind, name = found.setting
        options = {UNLISTED: "the limits have no row for it"} if kind == "analytes" else {}
        question = f'What do the limits call "{name}"?'
        self.bundle.ask(found.setting, found.near, question=question, options=options)

    def _for_another_market(self, own: list[Stated]) -> str | None:
        """A column of limits may say whose they are, as `EU MRL` does."""
        for heading in {
            each.source.heading("limit") for each in own if each.source and self.market
        }:
            whose = set(_OF_ANY_MARKET.sub(" ", heading.casefold()).split())
            if (
                whose
                and _WHOSE_LIMIT.match(heading)
                and whose.isdisjoint(self.market.casefold().split())
            ):
                return f"its limit is headed {heading!r}, and the lot goes to {self.market}"
        return None

    def _look_ahead(
        self, results: list[Result], now: list[Stated], coming: Sequence[tuple[date, Stated]]
    ) -> None:
        """With no ship date, a lot must also meet what will apply soon after its sample."""
        lot, (name, code) = self.lot, results[0].analyte
        if lot.sampled is None:
            return
        bans = [(each.withdrawn, each._replace(kind="banned")) for each in now if each.withdrawn]
        for day, stated in (*coming, *bans):
            is_soon = timedelta(0) < day - lot.sampled <= LOOK_AHEAD
            if is_soon and any(self._would_fail(result, stated) for result in results):
                reason = f"from {day} its limit is {stated}, which it would fail: give a ship date"
                listing = Listing(id=code, name=name, reason=reason, source=stated.source)
                lot.unsettled.setdefault(code, listing)

    def _would_fail(self, result: Result, stated: Stated) -> bool:
        found = result.concentration
        if stated.kind != "figure" or stated.limit is None:
            return found.detected and stated.kind != "exempt"
        highest = result.loq if found.value is None else found.value
        return highest is not None and highest > stated.limit

    def _is_clean_screen(self, results: list[Result], found: Lookup | None) -> bool:
        """Nothing was found under a name that is no analyte's, so no limit is needed."""
        if any(result.concentration != units.NOT_DETECTED for result in results):
            return False
        if found:
            return not found.name
        key, known = self.names.key_of(results[0].name), self.names.known_analytes
        return results[0].name == ANY_ANALYTE or key in known or not nearest(key, known, cutoff=0.8)

    def _enter(self, name: str, code: str, stated: Stated, interval: int | None) -> None:
        if stated.kind == "banned":
            self.lot.prohibited[code] = Listing(id=code, name=name, source=stated.source)
        elif stated.kind != "none":
            row = Limit(id=code, name=name, limit=stated.limit, mark=stated.mark)
            row.interval, row.source = interval, stated.source
            self.lot.limits[code] = row

    def _remark_on(
        self, name: str, code: str, strictest: Stated, given: list[Stated], found: Lookup | None
    ) -> None:
        lot, remarks = self.lot, []
        if looser := [each for each in given if each.strictness != strictest.strictness]:
            others = " and ".join(dict.fromkeys(each.with_its_origin() for each in looser))
            remarks.append(
                f"The stricter limit applies: {strictest.with_its_origin()}, not {others}."
            )
        is_undated = not lot.shipped and code not in lot.unsettled
        for start, stated in found.coming if found and is_undated else ():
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

    def add_parts(self) -> None:
        """Results that match one limit are added together."""
        sums: defaultdict[str, set[str]] = defaultdict(set)
        for name, code in self.parts.items():
            sums[self.names.key_of(name)].add(code)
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

    def add_groups(self) -> None:
        groups: defaultdict[tuple[str, str], list[GroupRow]] = defaultdict(list)
        for row in self.tables.groups:
            if not self.market or row.market.casefold() in ("", self.market.casefold()):
                groups[row.group.casefold(), name_key(row.commodity)].append(row)
        ours = {"", name_key(self.lot.commodity), *map(name_key, self.commodities)}
        applying: defaultdict[str, list[GroupRow]] = defaultdict(list)
        for (name, commodity), members in groups.items():
            results = [result for row in members for result in self._results_for(row)]
            if commodity in ours:
                applying[name] += members
            elif results:
                self._weigh_other_crop(members, results)
        for members in applying.values():
            if any(map(self._results_for, members)):
                self._add_listed_group(members)

    def _add_listed_group(self, members: list[GroupRow]) -> None:
        self.bundle.use(members)
        limits = {amount(row, "limit", row.limit.quantity) for row in members if row.limit.quantity}
        if len(limits) != 1 or any(row.limit.kind not in ("figure", "empty") for row in members):
            raise source_of(members[-1]).error("limit", "its group needs one figure as its limit")
        weights: dict[str, Decimal] = {}
        for row in members:
            factor = row.factor or Decimal(1)
            codes = [result.code for result in self._results_for(row)] or [self._code(row.analyte)]
            if any(weights.setdefault(code, factor) != factor for code in codes):
                cause = "an earlier row of its group gives another factor"
                raise source_of(row).error("factor", cause)
        self._add_group(members[0].group, weights, limits.pop(), source_of(members[0]))

    def _weigh_other_crop(self, members: list[GroupRow], results: list[Result]) -> None:
        """A sum for an unknown name may be for a crop group that the lot belongs to."""
        written, source = members[0].commodity, source_of(members[0])
        if _alike(written, self.lot.commodity):
            cause = f"it is nearly {self.lot.commodity}: correct it, or map it under [commodities]"
            raise source.error("commodity", cause)
        if name_key(written) not in self.names.known_commodities:
            self.bundle.use(members)
            reason = (
                f"a sum is set for {written}, which may include {self.lot.commodity}: list its "
                "commodities under [crop_groups] in recon.toml"
            )
            for result in results:
                listing = Listing(id=result.code, name=result.name, reason=reason, source=source)
                self.lot.unsettled.setdefault(result.code, listing)

    def add_terms(self) -> None:
        """A lot that names no buyer must meet the terms of all."""
        rows = self.tables.buyers
        named = set(filter(None, map(str.strip, self.lot.buyer.casefold().split(";"))))
        if rows and (unknown := named - {row.buyer.casefold() for row in rows}):
            cause = f"{min(unknown)!r} is not in buyers: give it a row, even an empty one"
            raise source_of(self.tables.results[0]).error("buyer", cause)
        rows = [row for row in rows if not named or row.buyer.casefold() in named]
        self.bundle.use(rows)
        for row in rows:
            terms = BuyerTerms(buyer=row.buyer, residues=row.residues, source=source_of(row))
            terms.share, terms.sum_of_shares = row.share, row.sum_of_shares
            self.lot.terms.append(terms)


def _measurement(row: ResultRow) -> Hashable:
    return row.analyte, row.result, row.unit, row.qualifier, row.sample, row.sampled


def _alike(one: str, other: str) -> bool:
    """Whether two names could be one commodity, as "Pear" and "Pears (dessert)" could."""
    one, other = (name_key(name).partition(" (")[0] for name in (one, other))
    return SequenceMatcher(None, one, other).ratio() > 0.8


def _assumed(tables: LotTables, market: str) -> list[str]:
    assumed = []
    if market and market in tables.settings.market:
        assumed.append(f"Assumed: it goes to {market}, as answered for every file.")
    for row in tables.results:
        quantity = row.result.quantity if row.result else None
        if quantity and not (quantity.unit or row.unit or source_of(row).unit("result")):
            assumed.append("Assumed: results that have no unit are in mg/kg.")
            break
    return assumed


def _not_checked(lot: Lot, has_groups: bool) -> Sequence[str]:
    sprays = [record for record in lot.records if record.type == SPRAY]
    reported = (result for result in lot.results if result.concentration.reported)
    lacks = {
        "Pre-harvest intervals were not checked: no spray records for this lot.": not sprays,
        "Accreditation was not checked: it is not stated.": any(
            r.accredited is None for r in reported
        ),
        "Sums of analytes were not checked: no table of groups.": not has_groups,
        "The sample's age was not checked: it has no date.": lot.sampled is None,
    }
    return [caveat for caveat, lacking in lacks.items() if lacking]
