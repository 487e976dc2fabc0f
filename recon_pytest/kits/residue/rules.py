"""The residue rules, in exact decimals."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from recon_pytest import Amendment, values

from .facts import ZERO, Facts
from .grounds import GROUNDS
from .models import PENDING, BuyerTerms, Group, Lot, ResidueAnswer, Result
from .units import show

INSUFFICIENT = "INSUFFICIENT_EVIDENCE"
MAX_DAYS_BEFORE_HARVEST = 60
"""The most days by which a sample may come before the harvest."""
MAX_DAYS_BEFORE_SHIPPING = 365
"""The most days by which a sample may come before shipping."""


class Hold(NamedTuple):
    ground: str
    finding: str
    support: Sequence[str]


class Sample(NamedTuple):
    """The totals of one sample that buyers' terms may limit."""

    residues: int
    """How many analytes that are not exempt have a result above zero."""
    sum_of_shares: Decimal


_EMPTY_SAMPLE = Sample(0, ZERO)
"""The totals that a check starts with. `_add_up_samples` sets real ones if buyers have terms."""


class ResultCheck:
    """One result, with the questions that the rules ask of it."""

    def __init__(self, facts: Facts, result: Result) -> None:
        code = result.code
        self.facts = facts
        self.lot = facts.lot
        self.result = result
        self.residue = facts.residues[result.id]
        self.limit_row = facts.limits.get(code)
        """The analyte's row in the table of limits."""
        self.totals = facts.totals(result)
        """The total of each sum of analytes that this result is part of."""
        self.is_prohibited = code in facts.lot.prohibited
        self.withdrawn_on = facts.withdrawn.get(code)
        self.is_banned = self.is_prohibited or self.withdrawn_on is not None
        self.sprays = facts.sprays.get(result.id, ())
        self.sprayed_on = facts.sprayed_on.get(result.id)
        self.interval = self._longest_interval()
        self.sample = _EMPTY_SAMPLE

        self.is_exempt = False
        self.limit: Decimal | None = None
        """The analyte's own limit."""
        self.tolerance: Decimal | None = None
        """Its own limit or that of a sum, whichever leaves the smaller margin."""
        self.margin: Decimal | None = None
        if self.is_banned:
            return
        if self.limit_row:
            self.limit = self.limit_row.limit
            self.is_exempt = self.limit_row.mark == "exempt"
        self.tolerance, self.margin = self._tightest_limit()

    def _longest_interval(self) -> int | None:
        """Returns the days that must pass before harvest, by the limits or by any spray record."""
        interval = self.limit_row.interval if self.limit_row else None
        for spray in self.sprays:
            if spray.required_interval is not None:
                interval = max(interval or 0, spray.required_interval)
        return interval

    def _tightest_limit(self) -> tuple[Decimal | None, Decimal | None]:
        """Returns the limit that leaves the least margin, and that margin."""
        value = self.residue.value
        if value is None:
            limits = [total.group.limit for total in self.totals]
            if self.limit is not None:
                limits.insert(0, self.limit)
            return min(limits, default=None), None
        tolerance = self.limit
        margin = None if tolerance is None else tolerance - value
        for total in self.totals:
            margin_of_sum = total.group.limit - total.least
            if margin is None or margin_of_sum < margin:
                tolerance = total.group.limit
                margin = margin_of_sum
        return tolerance, margin

    def _page_ids(self) -> list[str]:
        return [page.id for page in self.facts.pages.get(self.result.id, ())]

    def _spray_ids(self) -> list[str]:
        return [spray.id for spray in self.sprays]

    def hold(self) -> Hold | None:
        """Returns the first ground on which the lot must be held, if there is any."""
        return (
            self._banned()
            or self._over_a_sum()
            or self._without_a_tolerance()
            or self._over_its_limit()
            or self._too_soon()
            or self._over_terms()
        )

    def _banned(self) -> Hold | None:
        if not self.is_banned:
            return None
        if self.residue.detected:
            how = "detected"
            support = self._page_ids()
        elif self.lot.all_sprays and self.sprayed_on:
            how = f"sprayed on {self.sprayed_on}"
            support = self._spray_ids()
        else:
            return None
        if self.is_prohibited:
            return Hold("PROHIBITED_ANALYTE", f"{how}, and not approved on this commodity", support)
        finding = f"{how}, and its tolerance ends on {self.withdrawn_on}"
        return Hold("WITHDRAWN_TOLERANCE", finding, support)

    def _over_a_sum(self) -> Hold | None:
        if not self.residue.reported:
            return None
        for group, least, _ in self.totals:
            if least > group.limit + self.facts.allowance:
                finding = f"{group.name} sums to {show(least)}, above {show(group.limit)}"
                return Hold("SUM_TOLERANCE_EXCEEDED", finding, self._records_to_cite_for_sum(group))
        return None

    def _records_to_cite_for_sum(self, group: Group) -> list[str]:
        """Cites this result's assay of the sum, or else any assay, or else the members' pages."""
        assays = self.facts.assays(group)
        records = [assay for assay in assays if assay.reference == self.result.id] or assays
        if not records:
            for member in self.facts.members(group):
                records += self.facts.pages.get(member.id, ())
        return [record.id for record in records]

    def _without_a_tolerance(self) -> Hold | None:
        has_a_limit = self.limit_row or self.totals
        if has_a_limit or not self.residue.detected:
            return None
        if self.result.code in self.facts.unsettled:
            return None  # It may have a limit. `missing` reports that the limit is not settled.
        finding = "detected, and the market sets no tolerance"
        return Hold("NO_TOLERANCE_ESTABLISHED", finding, self._page_ids())

    def _over_its_limit(self) -> Hold | None:
        residue = self.residue
        if residue.value is None or self.limit is None:
            return None
        highest_allowed = self.limit + self.facts.allowance
        # A result of ">2" is over a limit of 2.
        if residue.exceeded and residue.value >= highest_allowed:
            verb = "exceeds"
        elif residue.value > highest_allowed:
            verb = "is above"
        else:
            return None
        return Hold("MRL_EXCEEDED", f"{show(residue)} {verb} {show(self.limit)}", self._page_ids())

    def _too_soon(self) -> Hold | None:
        # An interval of 0 allows a treatment after the harvest.
        if not (self.interval and self.sprayed_on and self.lot.harvested):
            return None
        days = (self.lot.harvested - self.sprayed_on).days
        if days >= self.interval:
            return None
        finding = f"harvested {days} of the required {self.interval} days after spraying"
        return Hold("PHI_NOT_OBSERVED", finding, self._spray_ids())

    def _over_terms(self) -> Hold | None:
        if self.is_exempt or not self.residue.value:
            return None
        for terms in self.lot.terms:
            if breach := self._breach_of(terms):
                finding = f"for {terms.buyer}, {breach}"
                return Hold("BUYER_TERMS_EXCEEDED", finding, self._page_ids())
        return None

    def _breach_of(self, terms: BuyerTerms) -> str | None:
        """Says which of a buyer's terms the result or its sample breaks, if any."""
        # The amount to compare is the result, or the whole sum if the tolerance is on a sum. Either
        # way, it is the tolerance less the margin.
        amount = (self.tolerance or ZERO) - (self.margin or ZERO)
        share = self._share_of_tolerance(amount)
        if terms.share is not None and share > terms.share:
            return f"it is {_percent(share)} of its limit, and may be {_percent(terms.share)}"
        residues, total = self.sample
        if terms.sum_of_shares is not None and total > terms.sum_of_shares:
            most = _percent(terms.sum_of_shares)
            return f"the shares of the limits add up to {_percent(total)}, and may be {most}"
        if terms.residues is not None and residues > terms.residues:
            return f"the sample has {residues} residues, and may have {terms.residues}"
        return None

    def _share_of_tolerance(self, amount: Decimal | None) -> Decimal:
        if not (amount and self.tolerance):
            return ZERO
        return amount / self.tolerance

    @property
    def share(self) -> Decimal:
        """The part of its tolerance that the result takes up."""
        return self._share_of_tolerance(self.residue.value)

    def missing(self) -> str | None:
        """Says what evidence is lacking to release a line that has no ground for a hold."""
        result = self.result
        if result.assessment == PENDING and not self.residue.reported:
            return "its result is pending"
        if unsettled := self.facts.unsettled.get(result.code):
            return unsettled.reason
        if self.residue.exceeded:
            return f"{show(self.residue)} does not say how high it is"
        is_known_only_from_a_spray = not self.residue.reported
        if is_known_only_from_a_spray and not self.limit_row:
            return "it was sprayed, and no limit shows that it may be used on this commodity"
        return (
            _impossible_dates(self.lot, result)
            or self._insensitive_method()
            or self._unsampled_spray()
            or self._unproven_interval()
            or self.facts.contradiction(result)
            or self._doubt_about_a_sum()
        )

    def _insensitive_method(self) -> str | None:
        """Says why a result with no number proves nothing: its LOQ is missing or too high."""
        is_reported_with_no_number = self.residue.value is None and self.residue.reported
        if self.is_exempt or not is_reported_with_no_number:
            return None
        loq = self.result.loq
        if loq is None:
            return f"{self.residue}, but no LOQ shows that the test could measure down to the limit"
        if self.tolerance is None:
            needed = self.lot.reporting_limit
            whose = "the reporting limit of "
        else:
            shares = [terms.share for terms in self.lot.terms if terms.share is not None]
            asked_by_buyers = self.tolerance * min(shares, default=1)
            # A buyer's share lowers the LOQ that is needed, but never below the reporting limit.
            needed = min(self.tolerance, max(self.lot.reporting_limit, asked_by_buyers))
            whose = "the limit of " if needed == self.tolerance else "what a buyer's terms need, "
        if loq <= needed:
            return None
        reach = f"the test measures only down to {show(loq)} (its LOQ)"
        return f"{self.residue}, but {reach}, which is above {whose}{show(needed)}"

    def _unsampled_spray(self) -> str | None:
        """Says that a spray came after the last sample, or may have, so no result shows it."""
        if not self.sprayed_on:
            return None
        results = self.facts.by_code[self.result.code]
        days = [result.sampled or self.lot.sampled for result in results]
        sampled = max(filter(None, days), default=None)
        if sampled is None:
            return f"it was sprayed on {self.sprayed_on}, and its sample has no date"
        if self.sprayed_on > sampled:
            return f"it was sprayed on {self.sprayed_on}, after the sample of {sampled} was taken"
        return None

    def _unproven_interval(self) -> str | None:
        """Says what is missing to prove the interval: its length, or a spray or harvest date."""
        lot = self.lot
        if self.sprayed_on and lot.all_sprays:
            is_in_the_limits = self.limit_row is not None and self.limit_row.interval is not None
            is_in_every_record = all(spray.required_interval is not None for spray in self.sprays)
            if not (is_in_the_limits or is_in_every_record):
                return "it was sprayed, and no row gives its interval"
        if self.interval is None:
            return None
        if self.sprayed_on:
            if lot.harvested:
                return None
            return f"no harvest date shows the {self.interval}-day interval"
        # Where the whole spray log is known, a trace below the reporting limit needs no record.
        loq = self.result.loq
        is_a_trace = self.residue.value is None and loq is not None and loq <= lot.reporting_limit
        if self.residue.detected and not (is_a_trace and lot.all_sprays):
            return f"no spray record for this lot shows the {self.interval}-day interval"
        return None

    def _doubt_about_a_sum(self) -> str | None:
        for total in self.totals:
            if total.doubt:
                return total.doubt
        return None

    def answer(self, *, cautious: bool = True) -> ResidueAnswer:
        """Decides the line. Without `cautious`, it never says that evidence is insufficient."""
        if cautious and self.result.accredited is False:
            return self._answer(INSUFFICIENT, "the result is not accredited")
        if hold := self.hold():
            return self._answer("HOLD", hold.finding, hold)
        if cautious and (missing := self.missing()):
            return self._answer(INSUFFICIENT, missing)
        return self._answer("RELEASE", self._why_released())

    def _why_released(self) -> str:
        if not self.residue.reported:
            return f"sprayed on {self.sprayed_on}, and not on the certificate"
        if self.is_exempt:
            limit = "exempt"
        elif self.tolerance is None:
            limit = "no tolerance"
        else:
            limit = show(self.tolerance)
        return f"{show(self.residue)} against {limit}"

    def _answer(self, decision: str, finding: str, hold: Hold | None = None) -> ResidueAnswer:
        name, code = self.result.analyte
        finding = f"{name}: {finding}."
        if remark := self.lot.remarks.get(code):
            finding += f" {remark.reason}"
        ground = rule = None
        support: Sequence[str] = []
        if hold:
            ground = hold.ground
            rule = GROUNDS[ground].rule
            support = hold.support
        return ResidueAnswer(
            id=self.result.id,
            decision=decision,
            ground=ground,
            rule=rule,
            support=support,
            tolerance=self.tolerance,
            margin=self.margin,
            finding=finding,
        )


def _impossible_dates(lot: Lot, result: Result) -> str | None:
    sampled = result.sampled or lot.sampled
    if lot.harvested and lot.shipped and lot.shipped < lot.harvested:
        return f"the lot ships on {lot.shipped}, before its harvest of {lot.harvested}"
    if sampled is None:
        return None
    if lot.harvested and (lot.harvested - sampled).days > MAX_DAYS_BEFORE_HARVEST:
        return f"a sample of {sampled} cannot speak for a harvest of {lot.harvested}"
    if lot.shipped and (lot.shipped - sampled).days > MAX_DAYS_BEFORE_SHIPPING:
        return f"a sample of {sampled} cannot speak for a shipment of {lot.shipped}"
    return None


def _percent(share: Decimal) -> str:
    return f"{values.plain(round(share * 100, 2))}%"


def _add_up_samples(checks: list[ResultCheck]) -> None:
    """Tells each check how many residues its sample has, and what their shares add up to."""
    by_sample: dict[object, list[ResultCheck]] = {}
    for check in checks:
        by_sample.setdefault(check.result.sample_key, []).append(check)
    for sample_checks in by_sample.values():
        shares: dict[str, Decimal] = {}  # the highest share of each analyte, by its code
        for check in sample_checks:
            if check.residue.value and not check.is_exempt:
                code = check.result.code
                shares[code] = max(check.share, shares.get(code, ZERO))
        sample = Sample(len(shares), sum(shares.values(), ZERO))
        for check in sample_checks:
            check.sample = sample


def decide(
    lot: Lot, amendments: Sequence[Amendment], allowance: Decimal | None, *, cautious: bool = True
) -> list[ResidueAnswer]:
    facts = Facts(lot, amendments, allowance or ZERO)
    checks = [ResultCheck(facts, result) for result in lot.results]
    if lot.terms:
        _add_up_samples(checks)
    return [check.answer(cautious=cautious) for check in checks]
