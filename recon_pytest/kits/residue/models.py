"""A residue packet and its answers. Every concentration is in mg/kg."""

from collections import Counter
from collections.abc import Iterator, Sequence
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
CERTIFICATE, SPRAY, ASSAY = "certificate page", "spray record", "group assay"


class Concentration(NamedTuple):
    """An unquantified result has no value, which is not the same as zero."""

    value: Decimal | None
    detected: bool = True
    exceeded: bool = False
    """Whether all that is known is that the residue is above the value."""
    reported: bool = True
    """False for an analyte that was sprayed, and that the certificate does not list."""

    def __str__(self) -> str:
        if self.value is not None:
            return "above " * self.exceeded + values.plain(self.value)
        return "below LOQ" if self.detected else "not detected" if self.reported else "not listed"


@dataclass(kw_only=True)
class Limit(Printed):
    id: str
    name: str
    limit: Decimal | None
    interval: int | None = None
    mark: str = ""
    """`*`, `default` or `exempt`, if any."""


@dataclass(kw_only=True)
class Group(Printed):
    id: str
    name: str
    weights: dict[str, Decimal]
    limit: Decimal


@dataclass(kw_only=True)
class Listing(Printed):
    """An analyte that is not approved, withdrawn, or whose limit could not be settled."""

    id: str
    name: str
    withdrawn: date | None = None
    reason: str = ""


@dataclass(kw_only=True)
class Result(Printed):
    id: str
    analyte: tuple[str, str]
    """Name and code."""
    group: str = "-"
    concentration: Concentration
    lod: Decimal | None = None
    loq: Decimal | None = None
    method: str | None = None
    accredited: bool | None = None
    assessment: str | None = None
    sampled: date | None = None
    sample: str | None = None
    """This and `sampled` are given only if the lot has several samples."""

    @property
    def name(self) -> str:
        return self.analyte[0]

    @property
    def code(self) -> str:
        return self.analyte[1]


@dataclass(kw_only=True)
class Record(Filed):
    reported: Concentration | None = None
    combined: Decimal | None = None
    applied: date | None = None
    interval: int | None = None
    required_interval: int | None = None
    signed: str | None = None


@dataclass(kw_only=True)
class BuyerTerms(Printed):
    buyer: str
    share: Decimal | None = None
    """Of each limit."""
    sum_of_shares: Decimal | None = None
    residues: int | None = None


def _written(found: Concentration) -> Decimal | str:
    if found.value is None:
        return str(found)
    return f">{found.value:f}" if found.exceeded else found.value


def _percent(share: Decimal | None) -> str | None:
    return None if share is None else f"{values.plain(share * 100)}%"


class Lot(Packet):
    lot: str
    commodity: str
    market: str
    buyer: str = ""
    harvested: date | None
    sampled: date | None
    """The day of the last sample. Only a certificate may lack it."""
    shipped: date | None = None
    all_sprays: bool = False
    """Whether its spray records are the whole log, so that each is checked by itself."""
    about: dict[str, str] = Field(default_factory=dict)
    """Header rows that no rule reads."""
    limits: dict[str, Limit] = Field(default_factory=dict)
    groups: dict[str, Group] = Field(default_factory=dict)
    prohibited: dict[str, Listing] = Field(default_factory=dict)
    withdrawn: dict[str, Listing] = Field(default_factory=dict)
    unsettled: dict[str, Listing] = Field(default_factory=dict)
    remarks: dict[str, Listing] = Field(default_factory=dict)
    """On limits, such as which source was the stricter."""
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
        found: dict[str, list[Record]] = {}
        for record in self.records:
            found.setdefault(record.reference, []).append(record)
        return found

    def analytes(self) -> dict[str, str]:
        """The name of every analyte that the packet prints, by code."""
        tables = (self.limits, self.prohibited, self.withdrawn, self.unsettled)
        listed = {row.id: row.name for table in tables for row in table.values()}
        return listed | {result.code: result.name for result in self.results}

    def subjects(self, kind: object) -> list[Subject]:
        if kind is Analyte:
            lines: dict[str, list[str]] = {}
            for result in self.results:
                lines.setdefault(result.code, []).extend([result.id, result.id + result.name])
            return [
                Subject(code, name, [name + code, *lines.get(code, ())])
                for code, name in self.analytes().items()
            ]
        repeats = Counter(result.code for result in self.results)
        return [
            Subject(
                result.id,
                result.name
                if repeats[result.code] == 1
                else f"{result.name} {result.concentration}",
                [result.name, result.code, result.id + result.name, result.name + result.id],
            )
            for result in self.results
        ]

    def words(self) -> dict[str, list[str]]:
        figures = (result.concentration.value for result in self.results)
        return super().words() | {
            "lot": [self.lot],
            "commodity": [self.commodity],
            "market": [self.market],
            "printed": [values.plain(figure, 4) for figure in figures if figure is not None],
        }

    def __eq__(self, other: object) -> bool:
        """Remarks only explain a limit."""
        same = (name for name in Lot.model_fields if name != "remarks")
        return all(getattr(self, name) == getattr(other, name, None) for name in same)

    def context(self, notes: Sequence[Note]) -> str:
        return f"It is lot {self.lot}. Figures are in mg/kg."

    def corrected(self, field: str, line: str | None, value: Any) -> Self | None:
        """Limits that were looked up in a table hold only for the days that were sought."""
        if field == "harvested":
            sprays = [replace(record, interval=None) for record in self.records]
            return self.changed(harvested=value, records=sprays)
        was_looked_up = any(record.content == FROM_A_ROW for record in self.records)
        if field in ("sampled", "shipped") and not was_looked_up:
            return self.changed(**{field: value})
        if field in ("accredited", "loq"):
            change = {field: value.figure if field == "loq" else value}
            results = [replace(r, **change) if line in (None, r.id) else r for r in self.results]
            return self.changed(results=results)
        return None

    def tabulated(self) -> dict[str, Any]:
        names = self.analytes()
        details = ("commodity", "buyer", "harvested", "sampled", "shipped")
        return {name: getattr(self, name) for name in details} | {
            "market": "" if self.market == UNNAMED_MARKET else self.market,
            "results": [self._row_of(each) for each in self.results if each.concentration.reported],
            "groups": [
                {
                    "group": g.name,
                    "analyte": names.get(code, code[3:]),
                    "factor": n,
                    "limit": g.limit,
                }
                for g in self.groups.values()
                for code, n in g.weights.items()
            ],
            "sprays": list(self._sprays()),
            "buyers": [
                vars(terms)
                | {name: _percent(vars(terms)[name]) for name in ("share", "sum_of_shares")}
                for terms in self.terms
            ],
        }

    def _row_of(self, result: Result) -> dict[str, object]:
        row, withdrawn = self.limits.get(result.code), self.withdrawn.get(result.code)
        limit = "No MRL" if not row else "exempt" if row.limit is None else row.limit
        if result.code in self.prohibited or result.code in self.unsettled:
            limit = "not approved" if result.code in self.prohibited else ""
        pages = (record.reported for record in self._records.get(result.id, ()))
        unlike = (_written(each) for each in pages if each and each != result.concentration)
        return vars(result) | {
            "line": result.id,
            "analyte": result.name,
            "result": _written(result.concentration),
            "limit": limit,
            "interval": row and row.interval,
            "withdrawn": withdrawn and withdrawn.withdrawn,
            "certificate": next(unlike, None),
        }

    def _sprays(self) -> Iterator[dict[str, object]]:
        for record in (record for record in self.records if record.applied):
            result = self.result(record.reference)
            banned = result.code in self.prohibited or result.code in self.withdrawn
            # A table's sprays are checked by themselves, and this record is one that no rule read.
            if self.all_sprays or result.concentration.detected or not banned:
                interval, row = record.required_interval, self.limits.get(result.code)
                if not self.all_sprays and not (row and row.interval):
                    interval = interval or 0  # a text packet prints each interval that applies
                yield {"analyte": result.name, "applied": record.applied, "interval": interval}

    def deciding(self, line: str) -> list[Printed]:
        result = self.result(line)
        tables = (self.limits, self.prohibited, self.withdrawn, self.unsettled)
        return [
            result,
            *(table[result.code] for table in tables if result.code in table),
            *(group for group in self.groups.values() if result.code in group.weights),
            *self._records.get(line, ()),
            *self.terms,
        ]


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
