"""The residue rules, in exact decimals."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from recon_pytest import Amendment, values

from .facts import ZERO, Facts
from .grounds import GROUNDS
from .models import CERTIFICATE, PENDING, SPRAY, Lot, ResidueAnswer, Result
from .units import show

INSUFFICIENT = "INSUFFICIENT_EVIDENCE"
EARLIEST_SAMPLE, LONGEST_STORAGE = 60, 365
"""In days: before the harvest, and from the sample to shipping."""


class Hold(NamedTuple):
    ground: str
    finding: str
    support: Sequence[str]


class Sample(NamedTuple):
    """What buyers' terms ask of one sample as a whole."""

    residues: int
    sum_of_shares: Decimal


class ResultCheck:
    """One result, with the questions that the rules ask of it."""

    def __init__(self, facts: Facts, result: Result) -> None:
        self.facts, self.result = facts, result
        self.found, code = facts.found[result.id], result.code
        self.prohibited, self.withdrawn = code in facts.lot.prohibited, facts.withdrawn.get(code)
        banned = self.prohibited or self.withdrawn
        self.row = facts.limits.get(code)
        self.totals = facts.totals(result) if facts.groups else []
        self.limit = self.row.limit if self.row and not banned else None
        self.exempt = bool(self.row and self.row.mark == "exempt" and not banned)
        self.applied = facts.applied.get(result.id)
        self.interval = self.row.interval if self.row else None
        for spray in facts.records.get((result.id, SPRAY), ()):
            if spray.required_interval is not None:
                self.interval = max(self.interval or 0, spray.required_interval)
        self.tolerance, self.margin = (None, None) if banned else self._tightest()
        self.sample = Sample(0, ZERO)

    def _tightest(self) -> tuple[Decimal | None, Decimal | None]:
        value = self.found.value
        if value is None:
            limits = [total.group.limit for total in self.totals]
            return min(limits if self.limit is None else [self.limit, *limits], default=None), None
        pairs = [] if self.limit is None else [(self.limit, self.limit - value)]
        pairs += [(total.group.limit, total.group.limit - total.least) for total in self.totals]
        return min(pairs, key=lambda pair: pair[1]) if pairs else (None, None)

    def _page(self) -> list[str]:
        return self.facts.cite([self.result], CERTIFICATE)

    def hold(self) -> Hold | None:
        """The first ground that fits."""
        return self._banned() or self._over_a_limit() or self._too_soon() or self._over_terms()

    def _banned(self) -> Hold | None:
        sprayed = self.facts.lot.all_sprays and self.applied
        if not ((self.prohibited or self.withdrawn) and (self.found.detected or sprayed)):
            return None
        how = "detected" if self.found.detected else f"sprayed on {self.applied}"
        support = self._page() if self.found.detected else self.facts.cite([self.result], SPRAY)
        if self.prohibited:
            return Hold("PROHIBITED_ANALYTE", f"{how}, and not approved on this commodity", support)
        finding = f"{how}, and its tolerance ends on {self.withdrawn}"
        return Hold("WITHDRAWN_TOLERANCE", finding, support)

    def _over_a_limit(self) -> Hold | None:
        facts, result, found = self.facts, self.result, self.found
        for group, least, _ in self.totals if found.reported else ():
            if least > group.limit + facts.allowance:
                assays = facts.assays(group)
                own = [record for record in assays if record.reference == result.id]
                cited = [record.id for record in own or assays]
                finding = f"{group.name} sums to {show(least)}, above {show(group.limit)}"
                support = cited or facts.cite(facts.members(group), CERTIFICATE)
                return Hold("SUM_TOLERANCE_EXCEEDED", finding, support)
        if found.detected and not (self.row or self.totals or result.code in facts.unsettled):
            finding = "detected, and the market sets no tolerance"
            return Hold("NO_TOLERANCE_ESTABLISHED", finding, self._page())
        if found.value is not None and self.limit is not None:
            excess = found.value - self.limit - facts.allowance
            if excess > 0 or (found.exceeded and excess == 0):
                verb = "exceeds" if found.exceeded else "is above"
                return Hold(
                    "MRL_EXCEEDED", f"{show(found)} {verb} {show(self.limit)}", self._page()
                )
        return None

    def _too_soon(self) -> Hold | None:
        harvested = self.facts.lot.harvested
        if self.interval is None or not (self.applied and harvested):
            return None
        days = (harvested - self.applied).days
        if days >= self.interval or self.interval == 0:  # 0 allows a treatment after harvest
            return None
        finding = f"harvested {days} of the required {self.interval} days after spraying"
        return Hold("PHI_NOT_OBSERVED", finding, self.facts.cite([self.result], SPRAY))

    def _over_terms(self) -> Hold | None:
        for terms in self.facts.lot.terms if self.found.value and not self.exempt else ():
            residues, total = self.sample
            used = self._used((self.tolerance or ZERO) - (self.margin or ZERO))  # a sum's, if any
            if terms.share is not None and used > terms.share:
                breach = f"it is {_percent(used)} of its limit, and may be {_percent(terms.share)}"
            elif terms.sum_of_shares is not None and total > terms.sum_of_shares:
                most = _percent(terms.sum_of_shares)
                breach = f"the shares of the limits add up to {_percent(total)}, and may be {most}"
            elif terms.residues is not None and residues > terms.residues:
                breach = f"the sample has {residues} residues, and may have {terms.residues}"
            else:
                continue
            return Hold("BUYER_TERMS_EXCEEDED", f"for {terms.buyer}, {breach}", self._page())
        return None

    def _used(self, figure: Decimal | None) -> Decimal:
        return figure / self.tolerance if figure and self.tolerance else ZERO

    @property
    def share(self) -> Decimal:
        """Of its tolerance."""
        return self._used(self.found.value)

    def missing(self) -> str | None:
        """What stands between a line with no ground and its release."""
        facts, result = self.facts, self.result
        if result.assessment == PENDING and not self.found.reported:
            return "its result is pending"
        if unsettled := facts.unsettled.get(result.code):
            return unsettled.reason
        if self.found.exceeded:
            return f"{show(self.found)} does not say how high it is"
        if not (self.found.reported or self.row):
            return "it was sprayed, and no limit shows that it may be used on this commodity"
        doubts = (total.doubt for total in self.totals if total.doubt)
        lacking = _impossible_dates(facts.lot, result) or self._unseen() or self._spray_doubt()
        return lacking or facts.contradiction(result) or next(doubts, None)

    def _unseen(self) -> str | None:
        if self.found.value is not None or self.exempt or not self.found.reported:
            return None
        lot, loq = self.facts.lot, self.result.loq
        shares = (terms.share for terms in lot.terms if terms.share is not None)
        needed = lot.reporting_limit
        if self.tolerance is not None:
            # No method sees below the reporting limit, whatever a buyer asks.
            needed = min(self.tolerance, max(needed, self.tolerance * min(shares, default=1)))
        if loq is None:
            return "no figure, and no LOQ to show that the method could see the limit"
        whose = "the reporting limit of " if self.tolerance is None else ""
        return (
            f"no figure, and the LOQ of {show(loq)} is above {whose}{show(needed)}"
            if loq > needed
            else None
        )

    def _spray_doubt(self) -> str | None:
        lot = self.facts.lot
        if self.applied:
            results = self.facts.by_code[self.result.code]
            days = [result.sampled or lot.sampled for result in results]
            sampled = max(filter(None, days), default=None)
            if sampled is None:
                return f"it was sprayed on {self.applied}, and its sample has no date"
            if self.applied > sampled:
                return f"it was sprayed on {self.applied}, after the sample of {sampled} was taken"
        sprays = self.facts.records.get((self.result.id, SPRAY), ()) if self.applied else ()
        is_listed = self.row is not None and self.row.interval is not None
        if lot.all_sprays and not is_listed and any(s.required_interval is None for s in sprays):
            return "it was sprayed, and no row gives its interval"
        if self.interval is None:
            return None
        loq = self.result.loq
        is_unreported = self.found.value is None and loq is not None and loq <= lot.reporting_limit
        if self.found.detected and not (self.applied or (is_unreported and lot.all_sprays)):
            return f"no spray record for this lot shows the {self.interval}-day interval"
        if self.applied and not lot.harvested:
            return f"no harvest date shows the {self.interval}-day interval"
        return None

    def answer(self, *, cautious: bool = True) -> ResidueAnswer:
        """Without `cautious`, it never says that evidence is insufficient."""
        if cautious and self.result.accredited is False:
            return self._answer(INSUFFICIENT, "the result is not accredited")
        if hold := self.hold():
            return self._answer("HOLD", hold.finding, hold)
        if cautious and (missing := self.missing()):
            return self._answer(INSUFFICIENT, missing)
        if not self.found.reported:
            return self._answer("RELEASE", f"sprayed on {self.applied}, and not on the certificate")
        limit = "no tolerance" if self.tolerance is None else show(self.tolerance)
        return self._answer(
            "RELEASE", f"{show(self.found)} against {'exempt' if self.exempt else limit}"
        )

    def _answer(self, decision: str, finding: str, hold: Hold | None = None) -> ResidueAnswer:
        remark = self.facts.lot.remarks.get(self.result.code)
        return ResidueAnswer(
            id=self.result.id,
            decision=decision,
            ground=hold.ground if hold else None,
            rule=GROUNDS[hold.ground].rule if hold else None,
            support=hold.support if hold else [],
            tolerance=self.tolerance,
            margin=self.margin,
            finding=f"{self.result.name}: {finding}." + (f" {remark.reason}" if remark else ""),
        )


def _impossible_dates(lot: Lot, result: Result) -> str | None:
    sampled = result.sampled or lot.sampled
    if lot.harvested and lot.shipped and lot.shipped < lot.harvested:
        return f"the lot ships on {lot.shipped}, before its harvest of {lot.harvested}"
    if sampled is None:
        return None
    if lot.harvested and (lot.harvested - sampled).days > EARLIEST_SAMPLE:
        return f"a sample of {sampled} cannot speak for a harvest of {lot.harvested}"
    if lot.shipped and (lot.shipped - sampled).days > LONGEST_STORAGE:
        return f"a sample of {sampled} cannot speak for a shipment of {lot.shipped}"
    return None


def _percent(share: Decimal) -> str:
    return f"{values.plain(round(share * 100, 2))}%"


def _weigh_samples(checks: list[ResultCheck]) -> None:
    samples: dict[object, list[ResultCheck]] = {}
    for check in checks:
        samples.setdefault((check.result.sample, check.result.sampled), []).append(check)
    for members in samples.values():
        shares: dict[str, Decimal] = {}
        for check in (check for check in members if check.found.value and not check.exempt):
            shares[check.result.code] = max(check.share, shares.get(check.result.code, ZERO))
        for check in members:
            check.sample = Sample(len(shares), sum(shares.values(), ZERO))


def decide(
    lot: Lot, amendments: Sequence[Amendment], allowance: Decimal | None, *, cautious: bool = True
) -> list[ResidueAnswer]:
    facts = Facts(lot, amendments, allowance or ZERO)
    checks = [ResultCheck(facts, result) for result in lot.results]
    if lot.terms:
        _weigh_samples(checks)
    return [check.answer(cautious=cautious) for check in checks]
