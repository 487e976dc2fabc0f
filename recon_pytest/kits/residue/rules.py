"""The residue rules, in exact decimals."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from ...core.amendments import Amendment
from .amendments import Reanalysis, SprayDate, SprayDisowned, Sum, Tolerance, Withdrawal
from .grounds import GROUNDS
from .models import (
    ASSAY,
    CERTIFICATE,
    SPRAY,
    Concentration,
    Group,
    Limit,
    Lot,
    Record,
    ResidueAnswer,
    Result,
)
from .units import show

ZERO = Decimal(0)
ASSAY_ROUNDING = Decimal("0.0001")


class Total(NamedTuple):
    group: Group
    least: Decimal
    doubt: str | None
    """Why the group could be over its limit although `least` is not."""


class Facts:
    """A lot's tables and results once the amendments are applied."""

    def __init__(self, lot: Lot, amendments: Sequence[Amendment], allowance: Decimal) -> None:
        self.lot, self.allowance = lot, allowance
        self.limits, self.unsettled = dict(lot.limits), dict(lot.unsettled)
        self.groups = list(lot.groups.values())
        self.withdrawn = {
            code: row.withdrawn
            for code, row in lot.withdrawn.items()
            if row.withdrawn and row.withdrawn <= lot.sampled
        }
        self.found = {result.id: result.concentration for result in lot.results}
        self.records: defaultdict[tuple[str, str], list[Record]] = defaultdict(list)
        self.by_code: defaultdict[str, list[Result]] = defaultdict(list)
        self.applied: dict[str, date] = {}
        for result in lot.results:
            self.by_code[result.code].append(result)
        for record in lot.records:
            self.records[record.reference, record.type].append(record)
            if record.applied:
                last = self.applied.get(record.reference, date.min)
                self.applied[record.reference] = max(last, record.applied)
        for amendment in sorted(amendments, key=lambda each: each.since() or date.max):
            self._amend(amendment)
        self.totals: defaultdict[str, list[Total]] = defaultdict(list)
        for group in self.groups:
            total = self._total(group)
            for code in group.weights:
                self.totals[code].append(total)

    def _amend(self, amendment: Amendment) -> None:
        match amendment:
            case Tolerance(analyte=code, limit=limit, effective=effective):
                row = self.limits.get(code)
                self.limits[code] = Limit(
                    id=code, name=code, limit=limit, interval=row.interval if row else None
                )
                self.unsettled.pop(code, None)
                if self.withdrawn.get(code, date.max) < (effective or date.min):
                    del self.withdrawn[code]
            case Withdrawal(analyte=code, effective=effective):
                self.withdrawn[code] = effective or self.lot.sampled
            case Sum(members=members, limit=limit, single=single):
                old = [group for group in self.groups if group.weights.keys() == set(members)]
                weights = old[0].weights if old else dict.fromkeys(members, Decimal(1))
                name = " + ".join(members)
                self.groups = [group for group in self.groups if group not in old]
                self.groups.append(Group(id=name, name=name, weights=weights, limit=limit))
                for code in self.limits.keys() & set(members) if single else ():
                    self.limits[code] = replace(self.limits[code], limit=None, mark="")
            case Reanalysis(result=line, value=value):
                self.found[line] = Concentration(value)
            case SprayDate(result=line, applied=applied):
                self.applied[line] = applied
            case SprayDisowned(result=line):
                self.applied.pop(line, None)

    def cite(self, results: Sequence[Result], kind: str) -> list[str]:
        return [record.id for result in results for record in self.records[result.id, kind]]

    def members(self, group: Group) -> list[Result]:
        return [result for code in group.weights for result in self.by_code[code]]

    def assays(self, group: Group) -> list[Record]:
        """Assays of this very group, unless a re-analysis has outdated them."""
        members = self.members(group)
        if any(self.found[result.id] != result.concentration for result in members):
            return []
        return [
            record
            for result in members
            for record in self.records[result.id, ASSAY]
            if (printed := self.lot.groups.get(result.group)) is None
            or printed.weights.keys() == group.weights.keys()
        ]

    def _total(self, group: Group) -> Total:
        least = unseen = ZERO
        unknown = unsound = None
        for code, weight in group.weights.items():
            results = self.by_code[code]
            figures = [v for r in results if (v := self.found[r.id].value) is not None]
            if figures:
                least += weight * max(figures)
            elif results and all(result.loq is not None for result in results):
                unseen += weight * max(result.loq or ZERO for result in results)
            else:
                unknown = f"{code} has no figure or LOQ, and could carry {group.id} over its limit"
            if any(r.accredited is False or self.contradiction(r) for r in results):
                unsound = f"the figure for {code}, which {group.id} includes, is not sound"
        assayed = [record.combined or ZERO for record in self.assays(group)]
        if assayed and (unknown or unseen) and min(assayed) >= least:
            return Total(group, max(assayed), unsound)
        if any(abs(figure - least) > ASSAY_ROUNDING for figure in assayed):
            return Total(
                group,
                max(least, *assayed),
                f"the assay of {group.id} is not the sum of its members",
            )
        if least + unseen > group.limit + self.allowance:
            unknown = f"an unquantified member could carry {group.id} over its limit"
        return Total(group, least, unknown or unsound)

    def contradiction(self, result: Result) -> str | None:
        for page in self.records[result.id, CERTIFICATE]:
            if page.reported != result.concentration:
                return f"{page.id} reports {show(page.reported)}, not {show(result.concentration)}"
        for spray in self.records[result.id, SPRAY]:
            if (
                spray.applied
                and self.lot.harvested
                and spray.applied == self.applied.get(result.id)
            ):
                days = (self.lot.harvested - spray.applied).days
                if spray.interval not in (None, days):
                    return f"{spray.id} states {spray.interval} days, but its dates give {days}"
        if result.group not in ("-", ""):
            group = self.lot.groups.get(result.group)
            if not group or result.code not in group.weights:
                return f"the tables do not put it in {result.group}"
        return None


class Line:
    """One result, with the questions that the rules ask of it."""

    def __init__(self, facts: Facts, result: Result) -> None:
        self.facts, self.result = facts, result
        self.found, code = facts.found[result.id], result.code
        self.prohibited, self.withdrawn = code in facts.lot.prohibited, facts.withdrawn.get(code)
        banned = self.prohibited or self.withdrawn
        self.row = facts.limits.get(code)
        self.totals = facts.totals[code]
        self.limit = self.row.limit if self.row and not banned else None
        self.exempt = bool(self.row and self.row.mark == "exempt" and not banned)
        self.interval = self.row.interval if self.row else None
        self.tolerance, self.margin = (None, None) if banned else self._tightest()

    def _tightest(self) -> tuple[Decimal | None, Decimal | None]:
        value = self.found.value
        if value is None:
            limits = [total.group.limit for total in self.totals]
            return min(limits if self.limit is None else [self.limit, *limits], default=None), None
        pairs = [] if self.limit is None else [(self.limit, self.limit - value)]
        pairs += [(total.group.limit, total.group.limit - total.least) for total in self.totals]
        return min(pairs, key=lambda pair: pair[1]) if pairs else (None, None)

    def ground(self) -> tuple[str, str, list[str]] | None:
        """The first ground that fits, its finding, and its records."""
        facts, result, found = self.facts, self.result, self.found
        page = facts.cite([result], CERTIFICATE)
        if found.detected and self.prohibited:
            return "PROHIBITED_ANALYTE", "detected, and not approved on this commodity", page
        if found.detected and self.withdrawn:
            return (
                "WITHDRAWN_TOLERANCE",
                f"detected, and its tolerance ended on {self.withdrawn}",
                page,
            )
        for group, least, _ in self.totals:
            if least > group.limit + facts.allowance:
                assays = facts.assays(group)
                own = [record for record in assays if record.reference == result.id]
                cited = [r.id for r in own or assays] or facts.cite(
                    facts.members(group), CERTIFICATE
                )
                return (
                    "SUM_TOLERANCE_EXCEEDED",
                    f"{group.id} sums to {show(least)}, above {show(group.limit)}",
                    cited,
                )
        if found.detected and not (self.row or self.totals or result.code in facts.unsettled):
            return "NO_TOLERANCE_ESTABLISHED", "detected, and the market sets no tolerance", page
        if (
            found.value is not None
            and self.limit is not None
            and found.value > self.limit + facts.allowance
        ):
            return "MRL_EXCEEDED", f"{show(found)} is above {show(self.limit)}", page
        applied, harvested = facts.applied.get(result.id), facts.lot.harvested
        if (
            self.interval is not None
            and applied
            and harvested
            and (days := (harvested - applied).days) < self.interval
        ):
            finding = f"harvested {days} days after spraying, where {self.interval} are required"
            return "PHI_NOT_OBSERVED", finding, facts.cite([result], SPRAY)
        return None

    def missing(self) -> str | None:
        """What stands between a line with no ground and its release."""
        facts, result = self.facts, self.result
        if unsettled := facts.unsettled.get(result.code):
            return unsettled.reason
        if self.found.value is None and not self.exempt:
            needed = facts.lot.reporting_limit if self.tolerance is None else self.tolerance
            if result.loq is None:
                return "no figure, and no LOQ to show that the method could see the limit"
            if result.loq > needed:
                return f"no figure, and the LOQ of {show(result.loq)} is above {show(needed)}"
        if self.found.detected and self.interval is not None:
            if result.id not in facts.applied:
                return f"no spray record for this lot shows the {self.interval}-day interval"
            if not facts.lot.harvested:
                return f"no harvest date shows the {self.interval}-day interval"
        doubts = (total.doubt for total in self.totals if total.doubt)
        return facts.contradiction(result) or next(doubts, None)

    def answer(self, *, cautious: bool = True) -> ResidueAnswer:
        """Without `cautious`, it never says that evidence is insufficient."""
        if cautious and self.result.accredited is False:
            return self._answer("INSUFFICIENT_EVIDENCE", "the result is not accredited")
        if held := self.ground():
            return self._answer("HOLD", held[1], held[0], held[2])
        if cautious and (missing := self.missing()):
            return self._answer("INSUFFICIENT_EVIDENCE", missing)
        limit = (
            "exempt"
            if self.exempt
            else show(self.tolerance)
            if self.tolerance is not None
            else "no tolerance"
        )
        return self._answer("RELEASE", f"{show(self.found)} against {limit}")

    def _answer(
        self, decision: str, finding: str, ground: str | None = None, support: Sequence[str] = ()
    ) -> ResidueAnswer:
        return ResidueAnswer(
            id=self.result.id,
            decision=decision,
            ground=ground,
            rule=GROUNDS[ground].rule if ground else None,
            support=support,
            tolerance=self.tolerance,
            margin=self.margin,
            finding=f"{self.result.name}: {finding}.",
        )


def decide(
    lot: Lot, amendments: Sequence[Amendment], allowance: Decimal | None, *, cautious: bool = True
) -> list[ResidueAnswer]:
    facts = Facts(lot, amendments, allowance or ZERO)
    return [Line(facts, result).answer(cautious=cautious) for result in lot.results]
