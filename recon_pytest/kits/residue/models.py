"""A residue packet and its answers. Every concentration is in mg/kg."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, NamedTuple, NewType, Self

from pydantic import Field

from recon_pytest import Figure, GroundedAnswer, Note, Packet, Subject, values
from recon_pytest.formats import Filed, Printed

Analyte = NewType("Analyte", str)
"""An analyte's code."""

UNNAMED_MARKET = "the destination market"
PENDING = "pending"
"""The assessment of a result that the laboratory has yet to give."""
FROM_A_ROW = "The row of results"
"""The text of a placeholder certificate page.

A lot that is built from a user's tables has rows of results and no real pages. Each such row gets a
placeholder page, so that an answer has a page to cite.
"""
CERTIFICATE = "certificate page"
SPRAY = "spray record"
ASSAY = "group assay"


class Concentration(NamedTuple):
    """How much residue was found. A result such as "below LOQ" has no value, which is not zero."""

    value: Decimal | None
    detected: bool = True
    exceeded: bool = False
    """Whether all that is known is that the residue is above the value."""
    reported: bool = True
    """False for an analyte that was sprayed, and that the certificate does not list."""

    def __str__(self) -> str:
        if self.value is not None:
            number = values.plain(self.value)
            return f"above {number}" if self.exceeded else number
        if self.detected:
            return "below LOQ"
        return "not detected" if self.reported else "not listed"


@dataclass(kw_only=True)
class Limit(Printed):
    """One analyte's row in the table of limits. Its id is the analyte's code."""

    id: str
    name: str
    limit: Decimal | None
    """This is None if the analyte is exempt, or if a limit on a sum has replaced its own."""
    interval: int | None = None
    """The days that must pass between spraying and harvest."""
    mark: str = ""
    """`*`, `default` or `exempt`, if any."""


@dataclass(kw_only=True)
class Group(Printed):
    """A limit on the sum of several analytes."""

    id: str
    name: str
    weights: dict[str, Decimal]
    """By each member's code, the factor that its result is multiplied by in the sum."""
    limit: Decimal


@dataclass(kw_only=True)
class Listing(Printed):
    """An analyte's row in a lot's `prohibited`, `withdrawn`, `unsettled` or `remarks`."""

    id: str
    name: str
    withdrawn: date | None = None
    reason: str = ""
    """Why the limit is unsettled, or the text of the remark."""


@dataclass(kw_only=True)
class Result(Printed):
    id: str
    analyte: tuple[str, str]
    """The analyte's name and its code."""
    group: str = "-"
    """The id of the group that the certificate puts the analyte in, or `-` if there is none."""
    concentration: Concentration
    lod: Decimal | None = None
    loq: Decimal | None = None
    method: str | None = None
    accredited: bool | None = None
    assessment: str | None = None
    sampled: date | None = None
    """The day on which the sample was taken. It is given only if the lot has several samples."""
    sample: str | None = None
    """The sample's name. It is given only if the lot has several samples."""

    @property
    def name(self) -> str:
        return self.analyte[0]

    @property
    def code(self) -> str:
        return self.analyte[1]

    @property
    def sample_key(self) -> tuple[str | None, date | None]:
        """What the results of one sample have in common."""
        return self.sample, self.sampled


@dataclass(kw_only=True)
class Record(Filed):
    """A certificate page, spray record or group assay. Its `reference` is the id of a result."""

    reported: Concentration | None = None
    """The result, as a certificate page gives it."""
    combined: Decimal | None = None
    """The sum of a whole group, as an assay measured it."""
    applied: date | None = None
    interval: int | None = None
    """The days that did pass between spraying and harvest, as a spray record states them."""
    required_interval: int | None = None
    """The days that must pass between spraying and harvest, as a spray record states them."""
    signed: str | None = None


@dataclass(kw_only=True)
class BuyerTerms(Printed):
    buyer: str
    share: Decimal | None = None
    """The part of each limit that a residue may take up."""
    sum_of_shares: Decimal | None = None
    """The most that the shares of one sample's residues may add up to."""
    residues: int | None = None
    """The most analytes that may have a residue in one sample."""


def _as_cell(residue: Concentration) -> Decimal | str:
    if residue.value is None:
        return str(residue)
    if residue.exceeded:
        return f">{residue.value:f}"
    return residue.value


def percent(share: Decimal | None) -> str | None:
    return None if share is None else f"{values.plain(share * 100)}%"


def _buyer_row(terms: BuyerTerms) -> dict[str, object]:
    shares = {"share": percent(terms.share), "sum_of_shares": percent(terms.sum_of_shares)}
    return vars(terms) | shares


class Lot(Packet):
    """A lot as the rules see it, whether it was read from text or built from tables."""

    lot: str
    commodity: str
    market: str
    buyer: str = ""
    harvested: date | None
    sampled: date | None
    """The day of the last sample. It is None if the lot's documents do not give it."""
    shipped: date | None = None
    all_sprays: bool = False
    """Whether the lot's spray records are its complete log.

    If so, a spray of a banned analyte holds the lot even if that analyte was not detected.
    """
    about: dict[str, str] = Field(default_factory=dict)
    """Header rows that no rule reads."""
    limits: dict[str, Limit] = Field(default_factory=dict)
    groups: dict[str, Group] = Field(default_factory=dict)
    prohibited: dict[str, Listing] = Field(default_factory=dict)
    withdrawn: dict[str, Listing] = Field(default_factory=dict)
    unsettled: dict[str, Listing] = Field(default_factory=dict)
    remarks: dict[str, Listing] = Field(default_factory=dict)
    """What is said about a limit, such as which source was the stricter."""
    terms: list[BuyerTerms] = Field(default_factory=list)
    reporting_limit: Decimal
    results: list[Result] = Field(default_factory=list)
    records: list[Record] = Field(default_factory=list)

    @property
    def last_day(self) -> date:
        """The last day whose limits the lot must meet. An undated lot must meet them all."""
        return max(filter(None, [self.sampled, self.shipped]), default=date.max)

    def line_ids(self) -> list[str]:
        return [result.id for result in self.results]

    def record_ids(self) -> set[str]:
        return {record.id for record in self.records}

    def result(self, line: str) -> Result:
        return self._results[line]

    @cached_property
    def _results(self) -> dict[str, Result]:
        return {result.id: result for result in self.results}

    @cached_property
    def _records(self) -> dict[str, list[Record]]:
        by_line: dict[str, list[Record]] = {}
        for record in self.records:
            by_line.setdefault(record.reference, []).append(record)
        return by_line

    @property
    def _tables_by_code(self) -> tuple[Mapping[str, Limit | Listing], ...]:
        return self.limits, self.prohibited, self.withdrawn, self.unsettled

    def analytes(self) -> dict[str, str]:
        """Returns the name of every analyte that the packet prints, by its code."""
        names = {}
        for table in self._tables_by_code:
            for row in table.values():
                names[row.id] = row.name
        for result in self.results:
            names[result.code] = result.name
        return names

    def subjects(self, kind: object) -> list[Subject]:
        if kind is Analyte:
            return self._analytes_as_subjects()
        return self._results_as_subjects()

    def _analytes_as_subjects(self) -> list[Subject]:
        """Returns the analytes that a note may name. The id of an analyte's line names it too."""
        lines: dict[str, list[str]] = {}
        for result in self.results:
            # Aliases are compared without spaces, so the id joined to the name matches a mention of
            # both, such as "R2 Boscalid".
            lines.setdefault(result.code, []).extend([result.id, result.id + result.name])
        subjects = []
        for code, name in self.analytes().items():
            subjects.append(Subject(code, name, [name + code, *lines.get(code, ())]))
        return subjects

    def _results_as_subjects(self) -> list[Subject]:
        """Returns the results that a note may name. Repeats are told apart by concentration."""
        repeats = Counter(result.code for result in self.results)
        subjects = []
        for result in self.results:
            name = result.name
            aliases = [name, result.code, result.id + name, name + result.id]
            if repeats[result.code] > 1:
                name += f" {result.concentration}"
            subjects.append(Subject(result.id, name, aliases))
        return subjects

    def words(self) -> dict[str, list[str]]:
        """Returns the texts that may fill each slot of a note's template, such as `{market}`.

        The slot `{printed}` takes any concentration that the lot's results show.
        """
        printed = []
        for result in self.results:
            if result.concentration.value is not None:
                printed.append(values.plain(result.concentration.value, 4))
        return super().words() | {
            "lot": [self.lot],
            "commodity": [self.commodity],
            "market": [self.market],
            "printed": printed,
        }

    def __eq__(self, other: object) -> bool:
        """Lots that differ only in their remarks are equal, as a remark only explains a limit."""
        for name in Lot.model_fields:
            if name != "remarks" and getattr(self, name) != getattr(other, name, None):
                return False
        return True

    def context(self, notes: Sequence[Note]) -> str:
        return f"It is lot {self.lot}. Figures are in mg/kg."

    def corrected(self, field: str, line: str | None, value: Any) -> Self | None:
        """Returns a copy with one premise corrected, or None if that correction cannot be made."""
        if field == "harvested":
            # The days that a spray record states were counted to the old harvest date.
            records = [replace(record, interval=None) for record in self.records]
            return self.changed(harvested=value, records=records)
        if field in ("sampled", "shipped"):
            if self._was_built_from_tables:
                # Its limits were chosen for the old dates, so a new date cannot simply be put in.
                return None
            return self.changed(**{field: value})
        if field == "accredited":
            return self._with_results_changed(line, accredited=value)
        if field == "loq":
            # Unlike the other values, an LOQ comes as a `Quantity`, which has a number and a unit.
            return self._with_results_changed(line, loq=value.figure)
        return None

    @property
    def _was_built_from_tables(self) -> bool:
        """Whether the lot came from a user's tables, even if it has since been stored as text."""
        return any(record.content == FROM_A_ROW for record in self.records)

    def _with_results_changed(self, line: str | None, **change: Any) -> Self:
        """Changes the result of one line, or every result if no line is given."""
        results = []
        for result in self.results:
            is_chosen = line in (None, result.id)
            results.append(replace(result, **change) if is_chosen else result)
        return self.changed(results=results)

    def tabulated(self) -> dict[str, Any]:
        reported = [result for result in self.results if result.concentration.reported]
        return {
            "commodity": self.commodity,
            "buyer": self.buyer,
            "harvested": self.harvested,
            "sampled": self.sampled,
            "shipped": self.shipped,
            "market": "" if self.market == UNNAMED_MARKET else self.market,
            "results": [self._result_row(result) for result in reported],
            "groups": self._group_rows(),
            "sprays": self._spray_rows(),
            "buyers": [_buyer_row(terms) for terms in self.terms],
        }

    def _result_row(self, result: Result) -> dict[str, object]:
        limit = self.limits.get(result.code)
        withdrawal = self.withdrawn.get(result.code)
        return vars(result) | {
            "line": result.id,
            "analyte": result.name,
            "result": _as_cell(result.concentration),
            "limit": self._limit_cell(result.code),
            "interval": limit.interval if limit else None,
            "withdrawn": withdrawal.withdrawn if withdrawal else None,
            "certificate": self._certificate_cell(result),
        }

    def _limit_cell(self, code: str) -> Decimal | str:
        if code in self.prohibited:
            return "not approved"
        if code in self.unsettled:
            return ""
        if code not in self.limits:
            return "No MRL"
        limit = self.limits[code].limit
        return "exempt" if limit is None else limit

    def _certificate_cell(self, result: Result) -> Decimal | str | None:
        """Returns what the certificate reports, if that differs from the result."""
        for record in self._records.get(result.id, ()):
            if record.reported and record.reported != result.concentration:
                return _as_cell(record.reported)
        return None

    def _group_rows(self) -> list[dict[str, object]]:
        names = self.analytes()
        rows: list[dict[str, object]] = []
        for group in self.groups.values():
            for code, factor in group.weights.items():
                name_from_code = code[len("AN-") :]  # Codes have the form AN-BOSCALID.
                name = names.get(code, name_from_code)
                rows.append(
                    {"group": group.name, "analyte": name, "factor": factor, "limit": group.limit}
                )
        return rows

    def _spray_rows(self) -> list[dict[str, object]]:
        """Returns the spray records as rows of a table.

        A table of sprays is always read as the complete log, to which stricter rules apply. If this
        lot's records are not the complete log (`all_sprays` is False), those rules could change its
        decisions. To prevent that, a spray of a banned analyte that was not detected is left out,
        and a spray with no known interval gets an interval of 0.
        """
        rows: list[dict[str, object]] = []
        for record in self.records:
            if not record.applied:
                continue
            result = self.result(record.reference)
            interval = record.required_interval
            if not self.all_sprays:
                is_banned = result.code in self.prohibited or result.code in self.withdrawn
                if is_banned and not result.concentration.detected:
                    continue  # In a complete log, a spray of a banned analyte would hold the lot.
                limit = self.limits.get(result.code)
                limits_give_an_interval = limit and limit.interval
                if interval is None and not limits_give_an_interval:
                    # In a complete log, a spray with no known interval could not clear. In this
                    # lot no interval applies to the spray, and a table says that with 0.
                    interval = 0
            rows.append({"analyte": result.name, "applied": record.applied, "interval": interval})
        return rows

    def deciding(self, line: str) -> list[Printed]:
        result = self.result(line)
        code = result.code
        rows: list[Printed] = [result]
        for table in self._tables_by_code:
            if code in table:
                rows.append(table[code])
        for group in self.groups.values():
            if code in group.weights:
                rows.append(group)
        rows += self._records.get(line, ())
        rows += self.terms
        return rows


class ResidueAnswer(GroundedAnswer):
    decision: Literal["HOLD", "RELEASE", "INSUFFICIENT_EVIDENCE"]
    ground: (
        Literal[
            "PROHIBITED_ANALYTE",
            "WITHDRAWN_TOLERANCE",
            "SUM_TOLERANCE_EXCEEDED",
            "NO_TOLERANCE_ESTABLISHED",
            "MRL_EXCEEDED",
            "PHI_NOT_OBSERVED",
            "BUYER_TERMS_EXCEEDED",
        ]
        | None
    ) = None
    tolerance: Figure | None = None
    margin: Figure | None = None
