"""A lot's limits, results and sums, once its amendments are applied."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from recon_pytest import Amendment

from .amendments import Reanalysis, SprayDate, SprayDisowned, Sum, Tolerance, Withdrawal
from .models import ASSAY, CERTIFICATE, SPRAY, Concentration, Group, Limit, Lot, Record, Result
from .units import show

ZERO = Decimal(0)
ASSAY_ROUNDING = Decimal("0.0001")


class Total(NamedTuple):
    group: Group
    least: Decimal
    doubt: str | None
    """Why the group could be over its limit although `least` is not."""


class Facts:
    def __init__(self, lot: Lot, amendments: Sequence[Amendment], allowance: Decimal) -> None:
        self.lot, self.allowance = lot, allowance
        self.limits, self.unsettled = dict(lot.limits), dict(lot.unsettled)
        self.groups = list(lot.groups.values())
        self.withdrawn = {
            code: row.withdrawn
            for code, row in lot.withdrawn.items()
            if row.withdrawn and row.withdrawn <= lot.last_day
        }
        self.found = {result.id: result.concentration for result in lot.results}
        self.records: defaultdict[tuple[str, str], list[Record]] = defaultdict(list)
        self.by_code: defaultdict[str, list[Result]] = defaultdict(list)
        self.applied: dict[str, date] = {}
        self._totals: dict[tuple[int, object], Total] = {}
        for result in lot.results:
            self.by_code[result.code].append(result)
        for record in lot.records:
            self.records[record.reference, record.type].append(record)
            if record.applied:
                last = self.applied.get(record.reference, date.min)
                self.applied[record.reference] = max(last, record.applied)
        for amendment in sorted(amendments, key=lambda each: each.since() or date.max):
            self._amend(amendment)

    def _amend(self, amendment: Amendment) -> None:
        # A rule that begins between sampling and shipping can bind the lot, but cannot free it.
        may_loosen = (amendment.since() or date.min) <= (self.lot.sampled or date.min)
        match amendment:
            case Tolerance(analyte=code, limit=limit, effective=effective):
                row = self.limits.get(code)
                if may_loosen or (row and (row.limit is None or limit < row.limit)):
                    interval = row.interval if row else None
                    self.limits[code] = Limit(id=code, name=code, limit=limit, interval=interval)
                if may_loosen:
                    self.unsettled.pop(code, None)
                if may_loosen and self.withdrawn.get(code, date.max) < (effective or date.min):
                    del self.withdrawn[code]
            case Withdrawal(analyte=code, effective=effective):
                self.withdrawn[code] = effective or self.lot.sampled or date.min
            case Sum(members=members, limit=limit, single=single):
                old = [group for group in self.groups if group.weights.keys() == set(members)]
                weights = old[0].weights if old else dict.fromkeys(members, Decimal(1))
                name = " + ".join(self.lot.analytes()[code] for code in members)
                self.groups = [group for group in self.groups if not (may_loosen and group in old)]
                self.groups.append(Group(id=name, name=name, weights=weights, limit=limit))
                for code in self.limits.keys() & set(members) if single and may_loosen else ():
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

    def totals(self, result: Result) -> list[Total]:
        """The sums that a result is part of, within its own sample."""
        sample, totals = (result.sample, result.sampled), []
        for index, group in enumerate(self.groups):
            if result.code in group.weights:
                if (index, sample) not in self._totals:
                    self._totals[index, sample] = self._total(group, sample)
                totals.append(self._totals[index, sample])
        return totals

    def _total(self, group: Group, sample: object) -> Total:
        least = unseen = ZERO
        unknown = unsound = None
        for code, weight in group.weights.items():
            every = self.by_code[code]
            results = [each for each in every if (each.sample, each.sampled) == sample] or every
            name = results[0].name if results else self.lot.analytes().get(code, code[3:].title())
            figures = [v for each in results if (v := self.found[each.id].value) is not None]
            if figures:
                least += weight * max(figures)
            elif results and all(result.loq is not None for result in results):
                unseen += weight * max(result.loq or ZERO for result in results)
            else:
                unknown = f"{name} has no figure or LOQ, and could carry its sum over the limit"
            if any(self._is_unsound(result) for result in results):
                unsound = f"the figure for {name}, which is part of its sum, is not sound"
        assayed = [record.combined or ZERO for record in self.assays(group)]
        if assayed and (unknown or unseen) and min(assayed) >= least:
            return Total(group, max(assayed), unsound)
        if any(abs(figure - least) > ASSAY_ROUNDING for figure in assayed):
            doubt = f"the assay of {group.name} is not the sum of its members"
            return Total(group, max(least, *assayed), doubt)
        if least + unseen > group.limit + self.allowance:
            unknown = f"an unquantified member could carry {group.name} over its limit"
        return Total(group, least, unknown or unsound)

    def _is_unsound(self, result: Result) -> bool:
        exceeded = self.found[result.id].exceeded
        return result.accredited is False or exceeded or bool(self.contradiction(result))

    def contradiction(self, result: Result) -> str | None:
        for page in self.records[result.id, CERTIFICATE]:
            if page.reported != result.concentration:
                return f"{page} reports {show(page.reported)}, not {show(result.concentration)}"
        harvested = self.lot.harvested
        for spray in self.records[result.id, SPRAY]:
            if spray.applied and harvested and spray.applied == self.applied.get(result.id):
                days = (harvested - spray.applied).days
                if spray.interval not in (None, days):
                    return f"{spray} states {spray.interval} days, but its dates give {days}"
        if result.group not in ("-", ""):
            group = self.lot.groups.get(result.group)
            if not group or result.code not in group.weights:
                return f"the tables do not put it in {result.group}"
        return None
