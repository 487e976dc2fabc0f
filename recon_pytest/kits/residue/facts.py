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
    """What the members of one group add up to, in one sample."""

    group: Group
    least: Decimal
    """The sum of what was measured. Members with no number could add to it."""
    doubt: str | None
    """Why the group could be over its limit although `least` is not."""


class Facts:
    """What the rules decide on. The lot itself is never changed."""

    def __init__(self, lot: Lot, amendments: Sequence[Amendment], allowance: Decimal) -> None:
        self.lot = lot
        self.allowance = allowance
        self.limits = dict(lot.limits)
        self.unsettled = dict(lot.unsettled)
        self.groups = list(lot.groups.values())
        self._totals: dict[tuple[int, object], Total] = {}

        self.withdrawn: dict[str, date] = {}
        """By analyte, the day on which its limit was withdrawn."""
        for code, row in lot.withdrawn.items():
            if row.withdrawn and row.withdrawn <= lot.last_day:
                self.withdrawn[code] = row.withdrawn

        self.residues: dict[str, Concentration] = {}
        """By line, the concentration that now stands."""
        self.by_code: defaultdict[str, list[Result]] = defaultdict(list)
        for result in lot.results:
            self.residues[result.id] = result.concentration
            self.by_code[result.code].append(result)

        # By line: its certificate pages, its spray records, its assays and its last spray's day.
        self.pages: dict[str, list[Record]] = {}
        self.sprays: dict[str, list[Record]] = {}
        self._assays: dict[str, list[Record]] = {}
        self.sprayed_on: dict[str, date] = {}
        self._sort_records()

        for amendment in sorted(amendments, key=lambda amendment: amendment.since() or date.max):
            self._amend(amendment)

    def _sort_records(self) -> None:
        by_type = {CERTIFICATE: self.pages, SPRAY: self.sprays, ASSAY: self._assays}
        for record in self.lot.records:
            line = record.reference
            by_type[record.type].setdefault(line, []).append(record)
            if record.applied:
                self.sprayed_on[line] = max(self.sprayed_on.get(line, date.min), record.applied)

    def _amend(self, amendment: Amendment) -> None:
        match amendment:
            case Tolerance():
                self._set_tolerance(amendment)
            case Withdrawal(analyte=code, effective=effective):
                self.withdrawn[code] = effective or self.lot.sampled or date.min
            case Sum():
                self._set_sum(amendment)
            case Reanalysis(result=line, value=value):
                self.residues[line] = Concentration(value)
            case SprayDate(result=line, applied=applied):
                self.sprayed_on[line] = applied
            case SprayDisowned(result=line):
                self.sprayed_on.pop(line, None)

    def _may_loosen(self, rule: Amendment) -> bool:
        """Whether a rule took effect by the sampling day, and so may loosen the lot's limits.

        A rule that takes effect between sampling and shipping applies only if it is stricter.
        """
        return (rule.since() or date.min) <= (self.lot.sampled or date.min)

    def _set_tolerance(self, rule: Tolerance) -> None:
        code = rule.analyte
        row = self.limits.get(code)
        may_loosen = self._may_loosen(rule)
        is_stricter = row is not None and (row.limit is None or rule.limit < row.limit)
        if may_loosen or is_stricter:
            interval = row.interval if row else None
            self.limits[code] = Limit(id=code, name=code, limit=rule.limit, interval=interval)
        if not may_loosen:
            return
        self.unsettled.pop(code, None)
        is_granted_again = self.withdrawn.get(code, date.max) < (rule.effective or date.min)
        if is_granted_again:
            del self.withdrawn[code]

    def _set_sum(self, rule: Sum) -> None:
        members = set(rule.members)
        earlier = [group for group in self.groups if group.weights.keys() == members]
        weights = earlier[0].weights if earlier else dict.fromkeys(rule.members, Decimal(1))
        if self._may_loosen(rule):
            self.groups = [group for group in self.groups if group not in earlier]
            if rule.single:
                for code in members.intersection(self.limits):
                    self.limits[code] = replace(self.limits[code], limit=None, mark="")
        names = self.lot.analytes()
        name = " + ".join(names[code] for code in rule.members)
        self.groups.append(Group(id=name, name=name, weights=weights, limit=rule.limit))

    def members(self, group: Group) -> list[Result]:
        members = []
        for code in group.weights:
            members += self.by_code[code]
        return members

    def assays(self, group: Group) -> list[Record]:
        """Returns the assays of this very group, unless a re-analysis has outdated them."""
        assays: list[Record] = []
        for result in self.members(group):
            if self.residues[result.id] != result.concentration:
                return []
            printed = self.lot.groups.get(result.group)
            if printed is None or printed.weights.keys() == group.weights.keys():
                assays += self._assays.get(result.id, ())
        return assays

    def totals(self, result: Result) -> list[Total]:
        """Returns the sums that a result is part of, within its own sample."""
        totals = []
        for index, group in enumerate(self.groups):
            if result.code not in group.weights:
                continue
            key = (index, result.sample_key)
            if key not in self._totals:
                self._totals[key] = self._total(group, result.sample_key)
            totals.append(self._totals[key])
        return totals

    def _total(self, group: Group, sample: object) -> Total:
        least = ZERO
        unseen = ZERO  # the most that the members with no number could add
        unknown = None  # says why the sum could be higher than `least`
        unsound = None  # names a member whose number cannot be relied on
        for code, weight in group.weights.items():
            results = self._in_sample(code, sample)
            values = [self.residues[result.id].value for result in results]
            numbers = [value for value in values if value is not None]
            if numbers:
                least += weight * max(numbers)
            elif results and all(result.loq is not None for result in results):
                unseen += weight * max(result.loq or ZERO for result in results)
            else:
                name = self._name_of(code, results)
                unknown = f"{name} has no figure or LOQ, and could carry its sum over the limit"
            if any(map(self._is_unsound, results)):
                name = self._name_of(code, results)
                unsound = f"the figure for {name}, which is part of its sum, is not sound"

        assayed = [record.combined or ZERO for record in self.assays(group)]
        # An assay of the whole group settles what its members leave open.
        if assayed and (unknown or unseen) and min(assayed) >= least:
            return Total(group, max(assayed), unsound)
        if any(abs(combined - least) > ASSAY_ROUNDING for combined in assayed):
            doubt = f"the assay of {group.name} is not the sum of its members"
            return Total(group, max(least, *assayed), doubt)
        if least + unseen > group.limit + self.allowance:
            unknown = f"an unquantified member could carry {group.name} over its limit"
        return Total(group, least, unknown or unsound)

    def _in_sample(self, code: str, sample: object) -> list[Result]:
        """Returns an analyte's results in one sample, or in all samples if that one has none."""
        results = self.by_code[code]
        return [result for result in results if result.sample_key == sample] or results

    def _name_of(self, code: str, results: list[Result]) -> str:
        if results:
            return results[0].name
        return self.lot.analytes().get(code, code[len("AN-") :].title())

    def _is_unsound(self, result: Result) -> bool:
        exceeded = self.residues[result.id].exceeded
        return result.accredited is False or exceeded or bool(self.contradiction(result))

    def contradiction(self, result: Result) -> str | None:
        """Says how the records or the tables disagree with a result, if they do."""
        for page in self.pages.get(result.id, ()):
            if page.reported != result.concentration:
                return f"{page} reports {show(page.reported)}, not {show(result.concentration)}"
        harvested = self.lot.harvested
        for spray in self.sprays.get(result.id, ()):
            if spray.applied and harvested and spray.applied == self.sprayed_on.get(result.id):
                days = (harvested - spray.applied).days
                if spray.interval not in (None, days):
                    return f"{spray} states {spray.interval} days, but its dates give {days}"
        if result.group not in ("-", ""):
            group = self.lot.groups.get(result.group)
            if not group or result.code not in group.weights:
                return f"the tables do not put it in {result.group}"
        return None
