"""Writes a lot as a packet's text, for the generator and for bundles."""

from recon_pytest import values
from recon_pytest.formats import RULE, print_block, print_notes, print_table

from .grounds import PROVISIONS
from .models import BuyerTerms, Group, Limit, Lot, Record, Result
from .parser import NOTES, RECORDS, RESULTS, TABLES, TITLE, WITHHELD
from .units import show


def _limit(row: Limit) -> str:
    limit = "exempt" if row.limit is None else show(row.limit) + row.mark.replace("d", " d", 1)
    interval = "-" if row.interval is None else row.interval
    return f"{row.id:<10} {row.name:<28} {limit:>16} {interval:>5}  TR-2.1"


def _group(row: Group) -> str:
    terms = (
        code if weight == 1 else f"{values.plain(weight)} x {code}"
        for code, weight in row.weights.items()
    )
    return f"{row.id:<10} {row.name}    {' + '.join(terms)}    {show(row.limit)}  TR-2.4"


def _terms(row: BuyerTerms) -> str:
    share, total = (
        "-" if each is None else f"{values.plain(each * 100)}%"
        for each in (row.share, row.sum_of_shares)
    )
    residues = "-" if row.residues is None else row.residues
    return f"{row.buyer}    share {share}    sum of shares {total}    residues {residues}  TR-5.1"


def _result(result: Result) -> list[str]:
    fields = {
        "Analyte": f"{result.name} ({result.code})",
        "Group": result.group,
        "Sample": result.sample,
        "Sampled": result.sampled,
        "Concentration": show(result.concentration),
        "Limit of detection": show(result.lod),
        "Limit of quantitation": show(result.loq),
        "Method": result.method,
        "Accredited": {True: "yes", False: "no", None: "not stated"}[result.accredited],
        "Lab assessment": result.assessment,
    }
    return print_block(f"Result {result.id}", fields, 24)


def _record(record: Record) -> list[str]:
    fields = {
        "Type": record.type.capitalize(),
        "Reference": record.reference,
        "Date": record.dated,
        "Content": record.content,
        "Reported": record.reported and show(record.reported),
        "Combined result": None if record.combined is None else show(record.combined),
        "Applied": record.applied,
        "Interval days": record.interval,
        "Required interval": record.required_interval,
        "Signed by": record.signed,
    }
    return print_block(f"Record {record.id}", fields, 22)


def render(lot: Lot) -> str:
    header = {
        "Lot": lot.lot,
        "Commodity": lot.commodity,
        "Destination market": lot.market,
        "Buyer": lot.buyer or None,
        "Harvested": lot.harvested or "not stated",
        "Sampled": lot.sampled or "not stated",
        "Shipped": lot.shipped,
        "Spray records": "complete" if lot.all_sprays else None,
        **lot.about,
        "Not checked": " | ".join(lot.caveats) or None,
    }
    unsettled = [f"{r.id:<10} {r.name}    unsettled: {r.reason}" for r in lot.unsettled.values()]
    remarks = [f"{r.id:<10} {r.name}    remark: {r.reason}" for r in lot.remarks.values()]
    lines = [
        *(TITLE, RULE, *print_block(f"{'Pack':<22}{lot.id}", header, 20)),
        *(TABLES, RULE),
        *print_table(
            f"Maximum residue levels, {lot.commodity}, {lot.market}",
            map(_limit, lot.limits.values()),
        ),
        *print_table("Residue definition groups", map(_group, lot.groups.values())),
        *print_table(
            "Analytes not approved on this commodity in this market",
            (
                f"{r.id:<10} {r.name:<28} not approved on this commodity    TR-2.6"
                for r in lot.prohibited.values()
            ),
        ),
        *print_table(
            "Tolerances withdrawn and no longer in force",
            (
                f"{r.id:<10} {r.name:<28} withdrawn {r.withdrawn}    TR-2.7"
                for r in lot.withdrawn.values()
            ),
        ),
        *(print_table("Limits that could not be settled", unsettled) if unsettled else []),
        *(print_table("Remarks on limits", remarks) if remarks else []),
        *(print_table("Buyers' terms", map(_terms, lot.terms)) if lot.terms else []),
        *print_table(
            "Method sensitivity",
            [
                "Required reporting limit where no tolerance is established   "
                f"{show(lot.reporting_limit)}  TR-3.3"
            ],
        ),
        *print_table(
            "Provision index", (f"{rule:<10} {subject}" for rule, subject in PROVISIONS.items())
        ),
        *(RESULTS, RULE, *(row for result in lot.results for row in _result(result))),
        *(RECORDS, RULE, *(row for record in lot.records for row in _record(record))),
        *print_notes(NOTES, lot.notes),
        *(["", WITHHELD, RULE, lot.withheld] if lot.withheld else []),
    ]
    return "\n".join([*lines, ""])
