"""Writes a lot as a packet's text, for the generator and for bundles."""

from recon_pytest import values
from recon_pytest.formats import RULE, print_block, print_notes, print_table

from .grounds import PROVISIONS
from .models import BuyerTerms, Group, Limit, Listing, Lot, Record, Result, percent
from .parser import NOTES, RECORDS, RESULTS, TABLES, TITLE, WITHHELD
from .units import show


def _limit_row(row: Limit) -> str:
    if row.limit is None:
        limit = "exempt"
    elif row.mark == "default":
        limit = f"{show(row.limit)} default"
    else:
        limit = show(row.limit) + row.mark
    interval = "-" if row.interval is None else row.interval
    return f"{row.id:<10} {row.name:<28} {limit:>16} {interval:>5}  TR-2.1"


def _group_row(row: Group) -> str:
    terms = []
    for code, weight in row.weights.items():
        terms.append(code if weight == 1 else f"{values.plain(weight)} x {code}")
    return f"{row.id:<10} {row.name}    {' + '.join(terms)}    {show(row.limit)}  TR-2.4"


def _prohibited_row(row: Listing) -> str:
    return f"{row.id:<10} {row.name:<28} not approved on this commodity    TR-2.6"


def _withdrawn_row(row: Listing) -> str:
    return f"{row.id:<10} {row.name:<28} withdrawn {row.withdrawn}    TR-2.7"


def _unsettled_row(row: Listing) -> str:
    return f"{row.id:<10} {row.name}    unsettled: {row.reason}"


def _remark_row(row: Listing) -> str:
    return f"{row.id:<10} {row.name}    remark: {row.reason}"


def _terms_row(row: BuyerTerms) -> str:
    share = percent(row.share) or "-"
    total = percent(row.sum_of_shares) or "-"
    residues = "-" if row.residues is None else row.residues
    return f"{row.buyer}    share {share}    sum of shares {total}    residues {residues}  TR-5.1"


def _result_block(result: Result) -> list[str]:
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


def _record_block(record: Record) -> list[str]:
    fields = {
        "Type": record.type.capitalize(),
        "Reference": record.reference,
        "Date": record.dated,
        "Content": record.content,
        "Reported": None if record.reported is None else show(record.reported),
        "Combined result": None if record.combined is None else show(record.combined),
        "Applied": record.applied,
        "Interval days": record.interval,
        "Required interval": record.required_interval,
        "Signed by": record.signed,
    }
    return print_block(f"Record {record.id}", fields, 22)


def _header_block(lot: Lot) -> list[str]:
    fields = {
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
    return print_block(f"{'Pack':<22}{lot.id}", fields, 20)


def _tables_section(lot: Lot) -> list[str]:
    title = f"Maximum residue levels, {lot.commodity}, {lot.market}"
    lines = print_table(title, map(_limit_row, lot.limits.values()))
    lines += print_table("Residue definition groups", map(_group_row, lot.groups.values()))
    title = "Analytes not approved on this commodity in this market"
    lines += print_table(title, map(_prohibited_row, lot.prohibited.values()))
    title = "Tolerances withdrawn and no longer in force"
    lines += print_table(title, map(_withdrawn_row, lot.withdrawn.values()))
    if lot.unsettled:
        title = "Limits that could not be settled"
        lines += print_table(title, map(_unsettled_row, lot.unsettled.values()))
    if lot.remarks:
        lines += print_table("Remarks on limits", map(_remark_row, lot.remarks.values()))
    if lot.terms:
        lines += print_table("Buyers' terms", map(_terms_row, lot.terms))
    sensitivity = (
        "Required reporting limit where no tolerance is established   "
        f"{show(lot.reporting_limit)}  TR-3.3"
    )
    lines += print_table("Method sensitivity", [sensitivity])
    provisions = [f"{rule:<10} {subject}" for rule, subject in PROVISIONS.items()]
    lines += print_table("Provision index", provisions)
    return lines


def render(lot: Lot) -> str:
    lines = [TITLE, RULE, *_header_block(lot)]
    lines += [TABLES, RULE, *_tables_section(lot)]
    lines += [RESULTS, RULE]
    for result in lot.results:
        lines += _result_block(result)
    lines += [RECORDS, RULE]
    for record in lot.records:
        lines += _record_block(record)
    lines += print_notes(NOTES, lot.notes)
    if lot.withheld:
        lines += ["", WITHHELD, RULE, lot.withheld]
    return "\n".join(lines) + "\n"
