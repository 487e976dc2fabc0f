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
"""How far an assay of a whole group may differ from the sum of its members, in mg/kg."""
NO_GROUP = ("-", "")
"""The values of `Result.group` for a result that the certificate puts in no group."""


class Total(NamedTuple):
    """What the members of one group add up to, in one sample."""

    group: Group
    least: Decimal
    """The sum of what was measured. Members with no number could add to it."""
    doubt: str | None
    """Why the group could be over its limit although `least` is not."""


class Facts:
    """A lot's values after its amendments, which the rules decide on. The lot is never changed."""

    def __init__(self, lot: Lot, amendments: Sequence[Amendment], allowance: Decimal) -> None:
        self.lot = lot
        self.allowance = allowance
        self.limits = dict(lot.limits)
        self.unsettled = dict(lot.unsettled)
        self.groups = list(lot.groups.values())
        self._totals: dict[tuple[int, object], Total] = {}
        """The totals worked out so far, by a group's index in `groups` and a `sample_key`."""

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

        # A later amendment overrides an earlier one. Those with no date of effect are applied last.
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
                day_if_undated = self.lot.sampled or date.min
                self.withdrawn[code] = effective or day_if_undated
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
        effective = rule.since()
        if effective is None:
            return True
        return effective <= (self.lot.sampled or date.min)

    def _set_tolerance(self, rule: Tolerance) -> None:
        """Gives an analyte a new limit, unless that is looser and began after the sampling day."""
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
        withdrawn_on = self.withdrawn.get(code)
        is_granted_again = withdrawn_on and rule.effective and withdrawn_on < rule.effective
        if is_granted_again:
            del self.withdrawn[code]

    def _set_sum(self, rule: Sum) -> None:
        """Adds a limit on a sum. If the rule may loosen limits, it also replaces the old ones."""
        members = set(rule.members)
        same_sums = [group for group in self.groups if group.weights.keys() == members]
        weights = same_sums[0].weights if same_sums else dict.fromkeys(rule.members, Decimal(1))
        if self._may_loosen(rule):
            self.groups = [group for group in self.groups if group not in same_sums]
            if rule.single:
                # Each member loses its own limit, but keeps its row, which has its interval.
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
        """Returns the assays that measured a group, or none if a member was re-analysed since."""
        assays: list[Record] = []
        for result in self.members(group):
            was_reanalysed = self.residues[result.id] != result.concentration
            if was_reanalysed:
                return []
            # An assay measured the group that the certificate names, which may have other members.
            assayed_group = self.lot.groups.get(result.group)
            if assayed_group is None or assayed_group.weights.keys() == group.weights.keys():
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
        """Adds up a group's members in one sample, and weighs any assay of the whole group."""
        least = ZERO
        sum_of_loqs = ZERO  # the most that the members with no number could add
        why_maybe_over = None
        why_unreliable = None
        for code, weight in group.weights.items():
            results = self._in_sample(code, sample)
            values = [self.residues[result.id].value for result in results]
            numbers = [value for value in values if value is not None]
            if numbers:
                least += weight * max(numbers)
            elif results and all(result.loq is not None for result in results):
                sum_of_loqs += weight * max(result.loq or ZERO for result in results)
            else:
                name = self._name_of(code, results)
                why_maybe_over = (
                    f"{name} has no number or LOQ, and could carry its sum over the limit"
                )
            if any(map(self._is_unsound, results)):
                name = self._name_of(code, results)
                why_unreliable = f"the figure for {name}, which is part of its sum, is not sound"

        assayed = [record.combined or ZERO for record in self.assays(group)]
        # If a member has no number, an assay of the whole group gives the sum. But an assay that is
        # below what the other members add up to cannot be right.
        lacks_a_number = why_maybe_over or sum_of_loqs
        if assayed and lacks_a_number and min(assayed) >= least:
            return Total(group, max(assayed), why_unreliable)
        if any(abs(combined - least) > ASSAY_ROUNDING for combined in assayed):
            doubt = f"the assay of {group.name} is not the sum of its members"
            return Total(group, max(least, *assayed), doubt)
        if least + sum_of_loqs > group.limit + self.allowance:
            why_maybe_over = f"an unquantified member could carry {group.name} over its limit"
        return Total(group, least, why_maybe_over or why_unreliable)

    def _in_sample(self, code: str, sample: object) -> list[Result]:
        """Returns an analyte's results in one sample, or in all samples if that one has none."""
        results = self.by_code[code]
        return [result for result in results if result.sample_key == sample] or results

    def _name_of(self, code: str, results: list[Result]) -> str:
        """Returns an analyte's name from its results, or the lot's tables, or else its code."""
        if results:
            return results[0].name
        name_from_code = code[len("AN-") :].title()
        return self.lot.analytes().get(code, name_from_code)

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
            is_last_spray = spray.applied == self.sprayed_on.get(result.id)
            if is_last_spray and spray.applied and harvested:
                days = (harvested - spray.applied).days
                if spray.interval not in (None, days):
                    return f"{spray} states {spray.interval} days, but its dates give {days}"
        if result.group not in NO_GROUP:
            group = self.lot.groups.get(result.group)
            if not group or result.code not in group.weights:
                return f"the tables do not put it in {result.group}"
        return None
