"""Residue tables as laboratories and regulators publish them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from difflib import SequenceMatcher, get_close_matches
from typing import Any

from pydantic import Field

from ...core import values
from ...core.errors import InputError
from ...formats.bundles.reader import Bundle, BundleSpec, Rows, notes_in, notes_table
from ...formats.bundles.tables import BundleSettings, Row, TableSpec, one_value
from . import units
from .limits import LimitTable, UnsettledError, name_key
from .models import CERTIFICATE, SPRAY, Concentration, Group, Limit, Listing, Lot, Record, Result
from .render import render

UNNAMED_MARKET = "the destination market"


class Settings(BundleSettings):
    analytes: dict[str, str] = Field(default_factory=dict)
    """The user's spelling -> the one in the limits."""
    commodities: dict[str, str] = Field(default_factory=dict)
    market: str = ""
    default_limit: Decimal | None = Field(default=None, ge=0)
    unlisted: list[str] = Field(default_factory=list)
    """Analytes that the user has confirmed have no row."""
    reporting_limit: Decimal = Field(default=Decimal("0.01"), ge=0)


def _amount(row: Row, column: str, text: str, unit_column: str = "unit") -> Decimal:
    """A figure's own unit comes first, then its heading's, then its row's, and then mg/kg."""
    figure, unit = units.split_unit(text)
    stated = row.maybe(unit_column, units.scale)
    scale = units.scale(unit) if (unit := unit or row.table.units.get(column)) else stated or 1
    if column == "result" and stated not in (None, scale):
        raise ValueError(f"it is in {unit}, but its row says {row.text(unit_column)}")
    return row.numbers(column)(figure.strip()) * scale


def _finding(row: Row, column: str) -> tuple[Concentration, Decimal | None]:
    """A result, and the LOQ if it is written as <0.01."""

    def read(text: str) -> tuple[Concentration, Decimal | None]:
        if found := units.unquantified(text):
            return found, None
        if text.startswith("<"):
            return Concentration(None), _amount(row, column, text[1:].strip())
        # Uncertainty is no reason for an exporter to release.
        return Concentration(
            _amount(row, column, re.sub(r" ?(?:±|\+/?-) ?[\d.,]+%?", "", text))
        ), None

    return row.read(column, read)


def _code(name: str) -> str:
    return "AN-" + (re.sub(r"[\W_]+", "-", name_key(name)).strip("-").upper() or "UNNAMED")


def _alike(one: str, other: str) -> bool:
    """Whether two names could be one commodity, as "Pear" and "Pears (dessert)" could."""
    one, other = (name_key(name).partition(" (")[0] for name in (one, other))
    return SequenceMatcher(None, one, other).ratio() > 0.8


class Builder:
    def __init__(self, bundle: Bundle) -> None:
        assert isinstance(bundle.settings, Settings)
        self.bundle, self.settings = bundle, bundle.settings
        if "limit" not in bundle.tables["results"].columns and "limits" not in bundle.tables:
            raise InputError(
                "it needs a 'limit' column in its results, or a table 'limits'", None, bundle.path
            )
        self.limits = LimitTable(bundle.shared["limits"]) if "limits" in bundle.tables else None
        self.spellings = {name_key(own): theirs for own, theirs in self.settings.analytes.items()}
        self.products = {name_key(own): theirs for own, theirs in self.settings.commodities.items()}
        self.unlisted = set(map(name_key, self.settings.unlisted))

    def spelled(self, row: Row) -> str:
        return self.spellings.get(name_key(row.text("analyte")), row.text("analyte"))

    def __call__(self, name: str, rows: Rows) -> str:
        results = rows["results"]
        commodity = one_value(results, "commodity", lambda row: row.text("commodity"))
        sampled = one_value(results, "sampled", lambda row: row.day("sampled"))
        if not (commodity and sampled):
            raise results[0].error("sampled" if commodity else "commodity", "it is empty")
        lot = Lot(
            id=name,
            lot=name,
            commodity=commodity,
            market=one_value(results, "market", lambda row: row.text("market"))
            or self.settings.market
            or UNNAMED_MARKET,
            harvested=one_value(results, "harvested", lambda row: row.day("harvested")),
            sampled=sampled,
            reporting_limit=self.settings.reporting_limit,
            notes=notes_in(rows),
        )
        for row in results:
            self._add_result(lot, row)
        for row in rows["sprays"]:
            self._add_spray(lot, row)
        self._add_groups(lot, [*self.bundle.shared["groups"], *rows["groups"]])
        lot.caveats += _not_checked(lot, "groups" in self.bundle.tables)
        return render(lot)

    def _add_result(self, lot: Lot, row: Row) -> None:
        found, stated_loq = _finding(row, "result")
        name = row.read("analyte", str) if found.detected else row.text("analyte") or "Any analyte"
        code = _code(self.spelled(row))
        name = next((earlier.name for earlier in lot.results if earlier.code == code), name)
        result = Result(
            id=f"R{len(lot.results) + 1}",
            analyte=(name, code),
            concentration=found,
            loq=max(
                filter(
                    None, (stated_loq, row.maybe("loq", lambda text: _amount(row, "loq", text)))
                ),
                default=None,
            ),
            accredited=row.flag("accredited"),
        )
        reported = _finding(row, "certificate")[0] if row.text("certificate") else found
        lot.results.append(result)
        lot.records.append(
            Record(
                id=f"ROW-{result.id}",
                type=CERTIFICATE,
                reference=result.id,
                content="The row of results",
                reported=reported,
            )
        )
        try:
            source = (
                row
                if row.text("limit") or not self.limits
                else self._imported(lot, row, self.limits)
            )
            entry = self._limit(lot, result, source, row)
        except UnsettledError as error:
            entry = None
            lot.unsettled[result.code] = Listing(id=result.code, name=name, reason=str(error))
        if entry and lot.limits.setdefault(entry.id, entry) != entry:
            raise row.error("limit", f"an earlier row gives {name} another limit")

    def _imported(self, lot: Lot, row: Row, limits: LimitTable) -> Row | None:
        if name_key(self.spelled(row)) in self.unlisted:
            return None
        commodity = self.products.get(name_key(lot.commodity), lot.commodity)
        found = limits.find(
            self.spelled(row),
            commodity,
            "" if lot.market == UNNAMED_MARKET else lot.market,
            lot.sampled,
        )
        if found and "sum of" in found.text("analyte").lower():
            lot.caveats.append(
                f"The limit for {row.text('analyte')} is on a sum, which its result is taken to be."
            )
        return found

    def _limit(self, lot: Lot, result: Result, source: Row | None, own: Row) -> Limit | None:
        """The analyte's row, after entering any ban. `source` is None where no row is listed."""
        named: dict[str, Any] = {"id": result.code, "name": result.name}
        rows = [own, source] if source else [own]
        interval = max(
            (days for row in rows if (days := row.maybe("interval", values.count)) is not None),
            default=None,
        )
        if withdrawn := min(filter(None, (row.day("withdrawn") for row in rows)), default=None):
            lot.withdrawn[result.code] = Listing(**named, withdrawn=withdrawn)
        said = source.text("limit").lower() if source else "no mrl"
        if said in ("not approved", "prohibited"):
            lot.prohibited[result.code] = Listing(**named)
            return None
        if said in ("no mrl required", "exempt"):
            return Limit(**named, limit=None, mark="exempt", interval=interval)
        if not source or said in ("no mrl", "none"):
            default = self.settings.default_limit
            return (
                None
                if default is None
                else Limit(**named, limit=default, mark="default", interval=interval)
            )
        if not said:
            raise UnsettledError("its limit is empty")
        unit = "limit_unit" if source.text("limit_unit") else "unit"
        limit = source.read(
            "limit", lambda text: _amount(source, "limit", text.replace("*", "").strip(), unit)
        )
        return Limit(**named, limit=limit, mark="*" * ("*" in said), interval=interval)

    def _results_for(self, lot: Lot, row: Row) -> list[Result]:
        """A near miss is refused, since it may be a misspelling that hides a hold."""
        row.read("analyte", str)
        code = _code(self.spelled(row))
        found = [result for result in lot.results if result.code == code]
        if not found and (
            near := get_close_matches(code, [r.code for r in lot.results], cutoff=0.9)
        ):
            raise row.error(
                "analyte",
                f"it is nearly {near[0][3:].lower()}: correct it, or map it under [analytes]",
            )
        return found

    def _add_spray(self, lot: Lot, row: Row) -> None:
        if not (applied := row.day("applied")):
            raise row.error("applied", "it is empty")
        if not (results := self._results_for(lot, row)):
            lot.caveats.append(
                f"A spray of {row.text('analyte')} was not checked: it has no result."
            )
        for result in results:
            lot.records.append(
                Record(
                    id=f"SPRAY-{len(lot.records) + 1}",
                    type=SPRAY,
                    reference=result.id,
                    applied=applied,
                )
            )

    def _add_groups(self, lot: Lot, rows: list[Row]) -> None:
        groups = defaultdict(list)
        commodities = (
            "",
            name_key(lot.commodity),
            name_key(self.products.get(name_key(lot.commodity), "")),
        )
        for row in rows:
            if name_key(row.text("commodity")) in commodities:
                groups[row.read("group", str.casefold)].append(row)
            elif self._results_for(lot, row) and _alike(row.text("commodity"), lot.commodity):
                cause = f"it is nearly {lot.commodity}: correct it, or map it under [commodities]"
                raise row.error("commodity", cause)
        for members in groups.values():
            if any([self._results_for(lot, row) for row in members]):  # noqa: C419, as each row is checked
                limit = one_value(
                    members,
                    "limit",
                    lambda r: r.maybe("limit", lambda text: _amount(r, "limit", text.rstrip("*"))),
                )
                if limit is None:
                    raise members[0].error("limit", "it is empty")
                for row in members:
                    row.check_width()
                weights = {
                    _code(self.spelled(r)): r.number_in("factor")
                    if r.text("factor")
                    else Decimal(1)
                    for r in members
                }
                group = Group(
                    id=f"GR-{len(lot.groups) + 1}",
                    name=members[0].text("group"),
                    weights=weights,
                    limit=limit,
                )
                lot.groups[group.id] = group


def _not_checked(lot: Lot, has_groups: bool) -> list[str]:
    lacks = {
        "Pre-harvest intervals were not checked: no spray records for its analytes.": all(
            r.type != SPRAY for r in lot.records
        ),
        "Pre-harvest intervals were not checked: the limits give none.": any(
            r.type == SPRAY for r in lot.records
        )
        and all(row.interval is None for row in lot.limits.values()),
        "Accreditation was not checked: it is not stated.": any(
            r.accredited is None for r in lot.results
        ),
        "Sums of analytes were not checked: no table of groups.": not has_groups,
    }
    return [caveat for caveat, lacking in lacks.items() if lacking]


def _written(found: Concentration | None) -> Decimal | str:
    return found.value if found and found.value is not None else units.show(found)


def rows_of(lot: Lot) -> Iterator[tuple[str, dict[str, Any]]]:
    for result in lot.results:
        row, withdrawn = lot.limits.get(result.code), lot.withdrawn.get(result.code)
        limit = "No MRL" if not row else "exempt" if row.limit is None else row.limit
        pages = [
            record.reported
            for record in lot.records
            if record.reference == result.id and record.reported
        ]
        yield (
            "results",
            {
                "commodity": lot.commodity,
                "market": lot.market,
                "harvested": lot.harvested,
                "sampled": lot.sampled,
                "analyte": result.name,
                "result": _written(result.concentration),
                "loq": result.loq,
                "limit": "not approved"
                if result.code in lot.prohibited
                else ""
                if result.code in lot.unsettled
                else limit,
                "interval": row and row.interval,
                "withdrawn": withdrawn and withdrawn.withdrawn,
                "accredited": {True: "yes", False: "no", None: ""}[result.accredited],
                "certificate": _written(pages[0]) if pages else None,
            },
        )
    names = lot.analytes()
    for group in lot.groups.values():
        for code, factor in group.weights.items():
            yield (
                "groups",
                {
                    "group": group.name,
                    "analyte": names.get(code, code),
                    "factor": factor,
                    "limit": group.limit,
                },
            )
    yield from (
        ("sprays", {"analyte": lot.result(r.reference).name, "applied": r.applied})
        for r in lot.records
        if r.applied
    )
    yield from (("notes", {"note": note.text}) for note in lot.notes)


_ALIASES = {"mrl": "limit", "units": "unit", "uom": "unit", "phi": "interval"}
BUNDLE = BundleSpec(
    key="lot",
    tables=[
        TableSpec(
            "results",
            ("lot", "commodity", "sampled", "analyte", "result"),
            (
                "unit",
                "loq",
                "limit",
                "limit_unit",
                "interval",
                "withdrawn",
                "market",
                "harvested",
                "accredited",
                "certificate",
                "note",
            ),
            _ALIASES | {"notes": "note"},
            units.UNIT,
        ),
        TableSpec(
            "limits",
            ("analyte", "limit"),
            ("commodity", "code", "market", "unit", "from", "until", "interval", "withdrawn"),
            _ALIASES
            | {
                "name": "analyte",
                "product": "commodity",
                "product name": "commodity",
                "product code": "code",
                "application date": "from",
                "effective": "from",
            },
            units.UNIT,
        ),
        TableSpec(
            "groups",
            ("group", "analyte", "limit"),
            ("factor", "unit", "commodity", "lot"),
            _ALIASES,
            units.UNIT,
        ),
        TableSpec(
            "sprays", ("lot", "analyte", "applied"), ("note",), {"date": "applied", "notes": "note"}
        ),
        notes_table("lot"),
    ],
    settings=Settings,
    builder=Builder,
    rows_of=rows_of,
)
