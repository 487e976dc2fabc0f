"""The residue tables, under the headings that laboratories and regulators give them."""

from collections.abc import Iterator, Mapping
from decimal import Decimal

from recon_pytest import Table, Tables

from . import units
from .builder import LotBuilder
from .models import Concentration, Lot
from .settings import Settings

_USUAL = {
    "lot": "lot id, lot no, lot number, batch, batch no, batch number, "
    "sample id, sample no, sample",
    "commodity": "crop, product, product name, matrix, produce",
    "market": "destination, country, destination market, destination country",
    "analyte": "pesticide, pesticide name, substance, compound, "
    "active ingredient, active substance, parameter",
    "limit": "mrl, tolerance",
    "unit": "units, uom",
    "interval": "phi, phi days, pre-harvest interval",
}
RESULTS = Table(
    "results",
    ["lot", "commodity", "sampled", "analyte", "result"],
    [
        *("unit", "qualifier", "loq", "limit", "limit_unit", "interval", "withdrawn", "accredited"),
        *("certificate", "sample", "market", "harvested", "shipped", "buyer"),
    ],
    aliases=_USUAL
    | {
        "sampled": "date sampled, sample date, sampling date, date of sampling",
        "sample": "sample id, sample no",
        "result": "results, concentration",
        "loq": "rl, lor, reporting limit",
        "harvested": "harvest date, date harvested",
        "shipped": "ship date, shipping date, date shipped",
    },
    describing=["commodity", "sampled", "sample", "market", "harvested", "shipped", "buyer"],
    wide=lambda heading: {"column": "result", "analyte": heading},
)
LIMITS = Table(
    "limits",
    ["analyte", "limit"],
    [
        "commodity",
        "code",
        "market",
        "unit",
        "from",
        "enacted",
        "until",
        "interval",
        "withdrawn",
        "directive",
    ],
    aliases=_USUAL
    | {
        "analyte": f"name, {_USUAL['analyte']}",
        "code": "product code",
        "from": "application date, effective, effective date, valid from, start date",
        "enacted": "entry force, entry into force",
        "until": "expiry, expires, expiry date, expiration date, valid until, end date",
        "directive": "regulation",
    },
    scoping=["commodity", "market"],
)
GROUPS = Table(
    "groups",
    ["group", "analyte", "limit"],
    ["factor", "unit", "commodity", "market", "lot"],
    aliases=_USUAL,
    scoping=["commodity", "market"],
)
SPRAYS = Table(
    "sprays",
    ["lot", "analyte", "applied"],
    ["interval"],
    aliases=_USUAL | {"applied": "date, date applied, application date, spray date"},
)
BUYERS = Table("buyers", ["buyer"], ["share", "sum_of_shares", "residues", "lot"])
NOTES = Table("notes", ["lot", "note"], aliases={"lot": _USUAL["lot"], "note": "text"})


def _written(found: Concentration) -> Decimal | str:
    if found.value is None:
        return str(found)
    return f">{found.value:f}" if found.exceeded else found.value


def _limit_cell(lot: Lot, code: str) -> Decimal | str:
    if code in lot.prohibited:
        return "not approved"
    if code in lot.unsettled:
        return ""
    row = lot.limits.get(code)
    return "No MRL" if not row else "exempt" if row.limit is None else row.limit


def rows_of(lot: Lot) -> Iterator[tuple[str, Mapping[str, object]]]:
    for result in (result for result in lot.results if result.concentration.reported):
        row, withdrawn = lot.limits.get(result.code), lot.withdrawn.get(result.code)
        pages = [r.reported for r in lot.records if r.reference == result.id and r.reported]
        cells = {
            **{"commodity": lot.commodity, "market": lot.market, "harvested": lot.harvested},
            **{
                "sampled": result.sampled or lot.sampled,
                "sample": result.sample,
                "shipped": lot.shipped,
            },
            **{"analyte": result.name, "result": _written(result.concentration), "loq": result.loq},
            "limit": _limit_cell(lot, result.code),
            "interval": row and row.interval,
            "withdrawn": withdrawn and withdrawn.withdrawn,
            "accredited": {True: "yes", False: "no", None: ""}[result.accredited],
            "certificate": _written(pages[0]) if pages else None,
            "buyer": "; ".join(terms.buyer for terms in lot.terms),
        }
        yield "results", cells
    names = lot.analytes()
    for group in lot.groups.values():
        for code, factor in group.weights.items():
            analyte = names.get(code, code[3:])
            yield (
                "groups",
                {"group": group.name, "analyte": analyte, "factor": factor, "limit": group.limit},
            )
    for record in (record for record in lot.records if record.applied):
        result = lot.result(record.reference)
        banned = result.code in lot.prohibited or result.code in lot.withdrawn
        # A bundle's sprays are checked by themselves, and this record is one that no rule read.
        if lot.all_sprays or result.concentration.detected or not banned:
            cells = {"analyte": result.name, "applied": record.applied}
            yield "sprays", cells | {"interval": record.required_interval}
    for terms in lot.terms:
        shares = {"share": terms.share, "sum_of_shares": terms.sum_of_shares}
        percents = {name: share and f"{share * 100:f}%" for name, share in shares.items()}
        yield "buyers", {"buyer": terms.buyer, **percents, "residues": terms.residues}
    yield from (("notes", {"note": note.text}) for note in lot.notes)


TABLES = Tables(
    key="lot",
    tables=[RESULTS, LIMITS, GROUPS, SPRAYS, BUYERS, NOTES],
    builder=LotBuilder,
    settings=Settings,
    unit=units.UNIT,
    rows_of=rows_of,
)
