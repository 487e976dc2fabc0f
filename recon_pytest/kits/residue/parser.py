"""Reads a residue packet's text."""

import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any, TypeVar

from recon_pytest import InputError, values
from recon_pytest.formats import Document, Layout, Span, TextRow, by_id, numbered, subtables, table

from .models import (
    ASSAY,
    CERTIFICATE,
    SPRAY,
    BuyerTerms,
    Group,
    Limit,
    Listing,
    Lot,
    Record,
    Result,
)
from .units import UNIT, amount, concentration

T = TypeVar("T")

TITLE = "Residue Release Decision"
TABLES = "Tolerance Tables"
RESULTS = "Certificate Results"
RECORDS = "Records On File"
NOTES = "Lot Correspondence"
WITHHELD = "Commercial Position"
ABOUT = (
    "Grower",
    "Packhouse",
    "Laboratory",
    "Certificate",
    "Reported",
    "Decision basis",
    "Tolerance tables",
)

_SUBTABLES = {
    "limits": "Maximum residue levels(?:,.*)?",
    "groups": "Residue definition groups",
    "prohibited": "Analytes not approved(?: on this commodity in this market)?",
    "withdrawn": "Tolerances withdrawn(?: and no longer in force)?",
    "unsettled": "Limits that could not be settled",
    "remarks": "Remarks on limits",
    "terms": "Buyers' terms",
    "sensitivity": "Method sensitivity",
    "index": "Provision index",
}
_AMOUNT = rf"[\d.,]+ ?(?:{UNIT})"
_RULE = r" TR-[\d.]+"
_CODE = r"([A-Z]+-\S+)"
_MEMBER = r"(?:[\d.]+ x )?AN-[^\s+]+"

# Each table has a pattern for its rows. An example stands above those that are hard to read.
# AN-BOS Boscalid 2.0000 mg/kg* 7 TR-2.1
_LIMIT = re.compile(rf"{_CODE} (.+?) (?:({_AMOUNT})(\*| default)?|exempt) (\d+|-){_RULE}", re.I)
# GR-CAP Captan (sum) AN-CAP + 2 x AN-THP 10.0000 mg/kg TR-2.4
_GROUP = re.compile(rf"{_CODE} (.+?) ({_MEMBER}(?: ?\+ ?{_MEMBER})*) ({_AMOUNT}){_RULE}", re.I)
_PROHIBITED = re.compile(rf"{_CODE} (.+?) not approved(?: on this commodity)?{_RULE}", re.I)
_WITHDRAWN = re.compile(rf"{_CODE} (.+?) withdrawn (.+){_RULE}", re.I)
_UNSETTLED = re.compile(rf"{_CODE} (.+?) unsettled: (.+)", re.I)
_REMARK = re.compile(rf"{_CODE} (.+?) remark: (.+)", re.I)
# Northway share 50% sum of shares 80% residues 4 TR-5.1
_TERMS = re.compile(rf"(.+) share (\S+) sum of shares (\S+) residues (\S+){_RULE}", re.I)
_SENSITIVITY = re.compile(rf"Required reporting limit .*? ({_AMOUNT}){_RULE}", re.I)
_PROVISION = re.compile(r"TR-[\d.]+ .+", re.I)

_REQUIRED_FIELD = {
    CERTIFICATE: ("reported", "Reported"),
    SPRAY: ("applied", "Applied"),
    ASSAY: ("combined", "Combined result"),
}
"""For each type of record, the field that it must have and that field's label."""


def _unless_blank(read: Callable[[str], T]) -> Callable[[str], T | None]:
    """Makes a reader that gives None for words such as "not stated", and else calls `read`."""
    blank = ("", "-", "not stated", "not reported", "not given", "n/a", "none")
    return lambda text: None if text.lower() in blank else read(text)


def _analyte(text: str) -> tuple[str, str]:
    name, bracket, code = text.rpartition("(")
    if not (bracket and code.endswith(")")):
        raise ValueError(f"{text!r} is not a name with its code, such as 'Boscalid (AN-BOS)'")
    return name.strip(), code[:-1].strip().upper()


def _accredited(text: str) -> bool | None:
    return None if text.lower() == "not stated" else values.yes_or_no(text)


def _day_of_sampling(text: str) -> date | None:
    return None if text.lower() == "not stated" else values.day(text)


def _is_complete(text: str) -> bool:
    if text.lower() != "complete":
        raise ValueError("it can only say 'complete'")
    return True


def _record(**fields: Any) -> Record:
    record = Record(**fields)
    if record.type not in _REQUIRED_FIELD:
        types = ", ".join(_REQUIRED_FIELD)
        raise InputError(f"record {record.id} has a type that is none of: {types}", record.at[0])
    field, label = _REQUIRED_FIELD[record.type]
    if field not in fields:
        raise InputError(f"record {record.id} has no {label!r} row", record.at[0])
    return record


# Each layout maps a printed label to a field and its reader, and then lists the required labels.
_HEADER: Layout[dict[str, Any]] = Layout(
    opener="",  # The header has no title line, as a block such as `Result R1` has.
    build=dict,
    labels={
        "Pack": ("id", str),
        "Lot": ("lot", str),
        "Commodity": ("commodity", str),
        "Destination market": ("market", str),
        "Buyer": ("buyer", str),
        "Harvested": ("harvested", _unless_blank(values.day)),
        "Sampled": ("sampled", _day_of_sampling),
        "Shipped": ("shipped", values.day),
        "Spray records": ("all_sprays", _is_complete),
        "Not checked": ("caveats", lambda text: text.split(" | ")),
        **{label: (label, str) for label in ABOUT},
    },
    required=["Pack", "Lot", "Commodity", "Destination market", "Harvested", "Sampled"],
)
_RESULT = Layout(
    "Result",
    Result,
    {
        "Analyte": ("analyte", _analyte),
        "Group": ("group", str.upper),
        "Sample": ("sample", str),
        "Sampled": ("sampled", values.day),
        "Concentration": ("concentration", concentration),
        "Limit of detection": ("lod", _unless_blank(amount)),
        "Limit of quantitation": ("loq", _unless_blank(amount)),
        "Method": ("method", str),
        "Accredited": ("accredited", _accredited),
        "Lab assessment": ("assessment", str),
    },
    ["Analyte", "Concentration", "Accredited"],
)
_RECORD = Layout(
    "Record",
    _record,
    {
        "Type": ("type", str.lower),
        "Reference": ("reference", str.upper),
        "Date": ("dated", values.day),
        "Content": ("content", str),
        "Reported": ("reported", concentration),
        "Combined result": ("combined", amount),
        "Applied": ("applied", values.day),
        "Interval days": ("interval", int),
        "Required interval": ("required_interval", int),
        "Signed by": ("signed", str),
    },
    ["Type", "Reference"],
)


def _limit(at: Span, code: str, name: str, limit: str | None, mark: str | None, days: str) -> Limit:
    """Builds a row of the table of limits. The row of an exempt analyte has no `limit`."""
    printed_mark = (mark or "").strip().lower()
    return Limit(
        at=at,
        id=code.upper(),
        name=name,
        limit=amount(limit) if limit else None,
        interval=None if days == "-" else int(days),
        mark=printed_mark if limit else "exempt",
    )


def _group(at: Span, code: str, name: str, members: str, limit: str) -> Group:
    weights = {}
    for term in members.upper().split("+"):
        factor, _, member = term.rpartition(" X ")
        weights[member.strip()] = values.number(factor.strip() or "1")
    return Group(at=at, id=code.upper(), name=name, weights=weights, limit=amount(limit))


def _listing(at: Span, code: str, name: str, **more: Any) -> Listing:
    return Listing(at=at, id=code.upper(), name=name, **more)


def _withdrawn(at: Span, code: str, name: str, day: str) -> Listing:
    return _listing(at, code, name, withdrawn=values.day(day))


def _listing_with_reason(at: Span, code: str, name: str, reason: str) -> Listing:
    return _listing(at, code, name, reason=reason)


def _terms(at: Span, buyer: str, share: str, total: str, residues: str) -> BuyerTerms:
    read_share = _unless_blank(values.share)
    read_count = _unless_blank(values.count)
    return BuyerTerms(
        at=at,
        buyer=buyer,
        residues=read_count(residues),
        share=read_share(share),
        sum_of_shares=read_share(total),
    )


def _reporting_limit(document: Document, rows: list[TextRow]) -> Decimal:
    """Reads the one row of the table "Method sensitivity"."""
    limits: list[Decimal] = list(table(rows, _SENSITIVITY, lambda at, limit: amount(limit)))
    if len(limits) != 1:
        first_line_number, _ = document.section(TABLES)[0]
        raise InputError("'Method sensitivity' needs one reporting limit", first_line_number)
    return limits[0]


def parse(text: str) -> Lot:
    document = Document(text, [TITLE, TABLES, RESULTS, RECORDS, NOTES])
    document.require(TABLES, RESULTS, RECORDS, NOTES)
    header = document.fields(document.section(TITLE), _HEADER, owner="the header", at=1)
    tables = subtables(
        document.section(TABLES), _SUBTABLES, optional=("unsettled", "remarks", "terms")
    )
    reporting_limit = _reporting_limit(document, tables["sensitivity"])
    # Nothing is kept from the index. It is read so that a stray row in it refuses the packet.
    list(table(tables["index"], _PROVISION, lambda at: None))
    about = {label: header.pop(label) for label in ABOUT if label in header}
    lot = Lot(
        about=about,
        **header,
        text=document.text,
        limits=by_id(table(tables["limits"], _LIMIT, _limit)),
        groups=by_id(table(tables["groups"], _GROUP, _group)),
        prohibited=by_id(table(tables["prohibited"], _PROHIBITED, _listing)),
        withdrawn=by_id(table(tables["withdrawn"], _WITHDRAWN, _withdrawn)),
        unsettled=by_id(table(tables["unsettled"], _UNSETTLED, _listing_with_reason)),
        remarks=by_id(table(tables["remarks"], _REMARK, _listing_with_reason)),
        terms=list(table(tables["terms"], _TERMS, _terms)),
        reporting_limit=reporting_limit,
        results=document.blocks(document.section(RESULTS), _RESULT),
        records=document.blocks(document.section(RECORDS), _RECORD),
        notes=numbered(document.bullets(document.section(NOTES))),
    )
    _check_references(lot)
    return lot


def _check_references(lot: Lot) -> None:
    lines = set(lot.line_ids())
    for record in lot.records:
        if record.reference not in lines:
            raise InputError(
                f"record {record.id} refers to {record.reference}, which is not a result",
                record.at[0],
            )
    for result in lot.results:
        row = lot.limits.get(result.code)
        if row and row.name.lower() != result.name.lower():
            raise InputError(
                f"{result.code} is {result.name} here, but {row.name} in the table", result.at[0]
            )
