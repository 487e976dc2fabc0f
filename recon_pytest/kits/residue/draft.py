"""A lot while it is made from its tables: its details, its results and its sprays."""

import re
from collections import defaultdict
from collections.abc import Hashable
from datetime import date
from difflib import get_close_matches

from recon_pytest import BundleContext, Source, source_of

from . import units
from .amounts import Stated, concentration, is_trace, measured, stated_limit
from .limits import Lookup
from .models import (
    CERTIFICATE,
    FROM_A_ROW,
    PENDING,
    SPRAY,
    UNNAMED_MARKET,
    Concentration,
    Lot,
    Record,
    Result,
)
from .names import Names, code_of
from .tables import GroupRow, LotTables, ResultRow, SprayRow, markets_in

ANY_ANALYTE = "Any analyte"
UNNAMED_COMMODITY = "not stated"
YEARS_OF_A_DIARY = 5
"""How many years before a lot's sample a block's spray diary may go back."""
_ALREADY_A_SUM = re.compile(r"\b(?:sum|total)\b")
# A screen is a test for many pesticides at once. A row for it has such words for its analyte.
_A_SCREEN = re.compile(
    r"(?:multi.?residue|pesticides?|residue) screen|all (?:other )?(?:pesticides|analytes)"
    r"|none|nil",
    re.I,
)
_LOQ_QUESTION = (
    "Some results have no number, such as ND. What is the laboratory's limit of quantitation? "
    "Give it with its unit, as in 0.01 mg/kg."
)


class LotDraft:
    """One lot, for one market, while its rows are read."""

    def __init__(self, tables: LotTables, bundle: BundleContext) -> None:
        self.tables = tables
        self.bundle = bundle
        self.settings = tables.settings
        self.names = bundle.once(Names, tables.settings, tables.limits, bundle)
        markets = tables.markets(bundle)  # `LotTables.parts` has split a lot that had several.
        self.market = markets[0] if markets else ""
        """The lot's market. It is empty if neither the rows nor the settings name one."""
        self.commodities = self.names.commodities(tables.commodity)
        # The lot must meet the limits of each of these days. With no date, it meets the newest.
        self.days = tuple(sorted({*tables.sampled, *tables.shipped})) or (date.max,)
        self.lot = Lot(
            id=tables.id,
            lot=tables.id,
            commodity=tables.commodity or UNNAMED_COMMODITY,
            market=self.market or UNNAMED_MARKET,
            buyer="; ".join(tables.buyer),
            # The first day of harvest is the strictest, since it is the soonest after a spray.
            harvested=min(tables.harvested, default=None),
            sampled=max(tables.sampled, default=None),
            shipped=max(tables.shipped, default=None),
            all_sprays=bool(tables.sprays),
            reporting_limit=self.settings.reporting_limit,
        )
        self.results_by_code: defaultdict[str, list[Result]] = defaultdict(list)
        """The lot's results so far, by their analyte's code."""
        self.limits_beside_results: defaultdict[str, list[Stated]] = defaultdict(list)
        """By an analyte's code, the limits that stand beside its results."""
        self.part_codes = self._parts_of_sums()
        """By name, the code of each analyte that shares one limit with others in the results."""

    def _parts_of_sums(self) -> dict[str, str]:
        """Finds the analytes that share one limit, and returns a code for each by its name.

        If several different names in the results match the same limit, they are parts of a sum, so
        each needs its own code. A name with "sum" or "total" in it is not a part.
        """
        analytes = {row.analyte.casefold() for row in self.tables.results}
        limit_keys = set(map(self.names.key_of, analytes))
        if len(limit_keys) == len(analytes):
            return {}
        by_limit: defaultdict[str, set[str]] = defaultdict(set)
        for name in analytes:
            by_limit[self.names.key_of(name)].add(name)
        parts = {}
        for names in by_limit.values():
            addends = [name for name in names if not _ALREADY_A_SUM.search(name)]
            if len(addends) > 1:
                parts.update({name: code_of(name) for name in addends})
        return parts

    def code(self, name: str) -> str:
        """Returns the code of the analyte that has this name."""
        return self.part_codes.get(name.casefold()) or self.names.code_of(name)

    def lookup(self, name: str) -> Lookup | None:
        """Looks an analyte up in the table of limits, and records that the lot uses those rows.

        Returns None if there is no such table, or if the settings say that it lacks the analyte.
        """
        limits = self.names.limits
        if limits is None or self.names.key_of(name) in self.names.unlisted:
            return None
        lookup = limits.find(self.names.spelled(name), self.commodities, self.market, self.days)
        self.bundle.use(lookup.rows)
        return lookup

    def results_for(self, row: SprayRow | GroupRow) -> list[Result]:
        """Returns the lot's results for the analyte that a spray or a group's row names.

        A name that nearly matches a result is refused, since it may be a misspelling that hides a
        hold.
        """
        key_of = self.names.key_of
        key = key_of(row.analyte)
        keys = {key_of(results[0].name) for results in self.results_by_code.values()}
        if key not in keys and (near := get_close_matches(key, keys, cutoff=0.9)):
            cause = f"it is nearly {near[0]}: correct it, or map it under [analytes]"
            raise source_of(row).error("analyte", cause)
        return [result for result in self.lot.results if key_of(result.name) == key]

    def add_results(self) -> None:
        """Adds a line for each result, and keeps the limits that its row gives for this market.

        A row for another market gets a line too, since the residue is on the fruit all the same.
        Such a row is skipped only if a row for this market has the same measurement.
        """
        rows = self.tables.results
        markets = {row.market for row in rows}
        our_markets = set(filter(self._covers_this_market, markets))
        our_measurements = set()
        has_other_markets = our_markets != markets
        if has_other_markets:
            our_measurements = {_measurement(row) for row in rows if row.market in our_markets}
        dated_samples = {(row.sample, row.sampled) for row in rows if row.sampled}
        has_several_samples = len(dated_samples) > 1
        for row in rows:
            if row.market not in our_markets and _measurement(row) in our_measurements:
                continue
            result = self._add_result(row)
            if has_several_samples:
                result.sample = row.sample or None
                result.sampled = row.sampled
            if row.market in our_markets:
                limit = stated_limit(row, self.settings.default_limit)
                self.limits_beside_results[result.code].append(limit)

    def _covers_this_market(self, text: str) -> bool:
        """Whether a row's market cell names the lot's market, or names none and so means any."""
        markets = markets_in(text, self.bundle)
        return not markets or self.market.casefold() in map(str.casefold, markets)

    def _add_line(self, name: str, source: Source, residue: Concentration) -> Result:
        code = self.code(name)
        same_analyte = self.results_by_code[code]
        if same_analyte:
            name = same_analyte[0].name  # All of an analyte's lines use its first spelling.
        result = Result(
            id=f"R{len(self.lot.results) + 1}",
            analyte=(name, code),
            concentration=residue,
            source=source,
        )
        same_analyte.append(result)
        self.lot.results.append(result)
        return result

    def _add_result(self, row: ResultRow) -> Result:
        source = source_of(row)
        residue, loq = measured(row)
        if residue.detected and not row.analyte:
            raise source.error("analyte", "it is empty")
        # "<LOQ" usually counts as a detection, which would hold a lot if the analyte has no limit.
        # For such an analyte it counts as not detected, if the LOQ is within the reporting limit.
        is_loq_low_enough = loq is not None and loq <= self.settings.reporting_limit
        counts_as_undetected = (
            is_loq_low_enough and residue == units.BELOW_LOQ and self._is_unlisted_and_unseen(row)
        )
        if counts_as_undetected:
            residue = units.NOT_DETECTED
        result = self._add_line(row.analyte or ANY_ANALYTE, source, residue)
        result.loq = loq
        result.accredited = row.accredited
        if row.result and row.result.is_pending:
            result.assessment = PENDING
        elif residue.value is None and loq is None and not source.has("loq"):
            self.bundle.ask(("constants", "results", "loq"), question=_LOQ_QUESTION)

        # The rules cite and check a certificate page for each result, so make a page from the row.
        page = Record(id=f"ROW-{result.id}", type=CERTIFICATE, reference=result.id, source=source)
        page.content = FROM_A_ROW
        page.reported = residue
        if row.certificate:
            reported, _ = concentration(row, "certificate", row.certificate)
            # A certificate's "<LOQ" must not seem to contradict the "<LOQ" that was changed above.
            agrees_with_the_row = counts_as_undetected and reported == units.BELOW_LOQ
            if not agrees_with_the_row:
                page.reported = reported
        self.lot.records.append(page)
        return result

    def _is_unlisted_and_unseen(self, row: ResultRow) -> bool:
        """Whether the analyte is known to have no limit, and the laboratory reports no trace."""
        has_a_limit_beside_it = row.limit.kind != "empty"
        if is_trace(row) or has_a_limit_beside_it:
            return False
        lookup = self.lookup(row.analyte)
        if lookup is None:
            # No table of limits was searched, so only a row for a whole screen is sure to have no
            # limit. A named analyte may have a default limit, or a limit in another row.
            return _names_a_screen(row.analyte)
        if lookup.is_unknown_name:
            return True
        may_have_a_limit = lookup.unsettled or lookup.rows
        return not may_have_a_limit

    def add_spray(self, row: SprayRow) -> None:
        """Adds a spray record to each line of the analyte that was sprayed.

        If the certificate does not list that analyte, a line is added for it.
        """
        source = source_of(row)
        self._require_plausible_day(row)
        results = self.results_for(row)
        if not results:
            results = [self._add_line(row.analyte, source, units.NOT_LISTED)]
        for result in results:
            name = f"SPRAY-{len(self.lot.records) + 1}"
            spray = Record(id=name, type=SPRAY, reference=result.id, source=source)
            spray.applied = row.applied
            spray.required_interval = row.interval
            self.lot.records.append(spray)

    def _require_plausible_day(self, row: SprayRow) -> None:
        """Raises InputError for a spray that is so old that its year is probably mistyped.

        Such a spray would pass any interval. A block's diary may go back further than a lot's own
        records.
        """
        source = source_of(row)
        years = 1 if source.has("lot") else YEARS_OF_A_DIARY
        if self.lot.sampled and (self.lot.sampled - row.applied).days > 366 * years:
            cause = f"{row.applied} is long before the sample of {self.lot.sampled}"
            raise source.error("applied", f"{cause}: correct its year, or delete the row")


def _measurement(row: ResultRow) -> Hashable:
    """Returns the cells that are equal in two rows which report the same measurement."""
    return row.analyte, row.result, row.unit, row.qualifier, row.sample, row.sampled


def _names_a_screen(analyte: str) -> bool:
    """Whether a row stands for a whole screen, as "None detected" does, and not for one analyte."""
    says_nothing_found = units.unquantified(analyte) == units.NOT_DETECTED
    return not analyte or says_nothing_found or bool(_A_SCREEN.fullmatch(analyte))
