"""How a lot's correspondence is read: its mentions, its screen, and the patterns that are known."""

import re
from collections.abc import Iterator
from decimal import Decimal
from difflib import SequenceMatcher

from ...core import values
from ...notes import mentions
from ...notes.amendments import Choices, NoteRules, labelled
from ...notes.mentions import SPELLED, Marked, Mention
from ...notes.screen import Screen
from . import amendments
from .models import Lot
from .units import UNIT, scale, split_unit

_FIGURE = re.compile(
    rf"(?<![\w.,/-])(?:\d[\d.,]{{0,15}} ?(?:{UNIT})|\d{{1,6}}[.,]\d{{1,8}}(?![.,/]?\d)"
    rf"|{SPELLED}(?: point {SPELLED})? (?:{UNIT}))",
    re.I,
)
_LONG_WORD = re.compile(r"[\w-]{7,40}")
_WORD = re.compile(r"[^\W\d]{5,}")
_LOT = re.compile(r"\b(?:LOT|RH)-\d[\w-]*", re.I)


def _figure(text: str) -> Decimal:
    figure, unit = split_unit(text)
    if not figure[0].isdigit():
        whole, _, fraction = figure.lower().partition(" point ")
        digits = "".join(str(mentions.spelled_number(word)) for word in fraction.split())
        figure = f"{mentions.spelled_number(whole)}.{digits or 0}"
    return values.number(figure) * scale(unit or "mg/kg")


def _mentions(text: str, lot: Lot) -> Iterator[Mention]:
    analytes = lot.analytes()
    known = {name: code for code, name in analytes.items()} | {code: code for code in analytes}
    yield from mentions.names(text, "analyte", known)
    yield from mentions.lines(text, lot.line_ids(), "result")
    yield from mentions.names(text, "record", {r.id: r.reference for r in lot.records})
    yield from mentions.names(text, "market", {lot.market: lot.market})
    yield from mentions.names(text, "commodity", {lot.commodity: lot.commodity})
    yield from mentions.names(text, "lot", {lot.lot: lot.lot, lot.id: lot.lot})
    yield from mentions.scan(text, _LOT, "otherlot", str)
    yield from mentions.dates(text)
    yield from mentions.scan(text, _FIGURE, "figure", _figure)
    for found in _LONG_WORD.finditer(text):
        word = found[0].lower()
        for code, name in analytes.items():
            if len(name) == len(word) and sorted(name.lower()) == sorted(word):  # letters swapped
                yield Mention(found.start(), found.end(), "analyte", code)
    starts = {name[:5].lower() for name in analytes.values()}
    for found in _WORD.finditer(text):  # "myclo" stops the screen, but is too vague to amend
        if found[0][:5].lower() in starts:
            yield Mention(found.start(), found.end(), "hint", found[0])


def _subjects(marked: Marked, lot: Lot) -> set[str]:
    by_line = {lot.result(line).code for line in marked.values("line", "record")}
    return by_line | set(marked.values("analyte"))


def _choices(marked: Marked, lot: Lot) -> Choices:
    names, named = lot.analytes(), sorted(_subjects(marked, lot))
    codes = named or [result.code for result in lot.results]
    lines = marked.values("line", "record") or [r.id for r in lot.results if r.code in codes]
    figures, days = marked.values("figure"), marked.values("date")
    news = labelled([f for f in figures if f not in amendments.printed_figures(lot)] or figures)
    return {
        "analyte": {} if named[1:] else {names[code]: code for code in codes},
        "members": {"named": tuple(named)} if named[1:] else {},
        "result": labelled(lines),
        "limit": news,
        "value": news,
        "effective": labelled(days),
        "applied": labelled(
            [day for day in days if day not in amendments.packet_dates(lot)] or days
        ),
        "single": {"yes": True} | ({} if marked.says(r"\bsingle\b") else {"no": False}),
    }


def _elsewhere(marked: Marked, lot: Lot) -> bool:
    if marked.says(r"\b(?:all|every|both|also|too|including|spray|record)\b"):
        return False
    if marked.says(r"<otherlot"):
        return not marked.says(r"<lot|<record|<line")
    # The name of a market may be a misspelling of this one, or a part of its name.
    own = f"{lot.market} {lot.commodity}".lower().split()
    others = (
        " ".join(amendments.strangers(marked) + amendments.strangers(marked, "in")).lower().split()
    )
    alike = any(SequenceMatcher(None, a, b).ratio() > 0.7 for a in others for b in own)
    return bool(
        others
        and not alike
        and marked.values("figure")
        and not marked.says("in <market|destination")
    )


_GOODS = r"(?: on (?:this commodity|<commodity>))?"
_STALE = (
    r"(?:\. (?:It post-dates the table printed above and has not been carried into it|The "
    r"printed table is older))?"
)
_REPORTS = r"(?:\. <line> reports <figure>)?"
_FROM = r"(?:with effect from|effective|from) <date:effective>"
_TOLERANCE = rf"(?:an? |the )?(?:import )?(?:tolerance|MRL|limit) for <analyte>{_GOODS}"
_SUM = "the sum of <analyte> and <analyte> against a single tolerance of <figure:limit>"
PATTERNS = [
    (
        "tolerance",
        rf"{_TOLERANCE} in <market> (?:was|has been) granted {_FROM},? at "
        rf"<figure:limit>{_STALE}{_REPORTS}",
    ),
    (
        "tolerance",
        rf"<market> (?:has )?(?:set|raised|lowered|reduced|cut|granted) {_TOLERANCE} (?:at|to) "
        rf"<figure:limit>,? {_FROM}{_STALE}",
    ),
    ("withdrawal", rf"<market> (?:withdrew|has withdrawn|revoked) {_TOLERANCE},? {_FROM}{_STALE}"),
    (
        "sum",
        rf"<market> amended the residue definition for <analyte>{_GOODS} {_FROM}: it is now "
        rf"expressed as {_SUM}"
        r"(?:\. The table printed above pre-dates the amendment and still carries the two "
        r"analytes separately)?"
        r"(?:\. <line> and <line> report them)?",
    ),
    ("sum", rf"{_FROM}, <market> judges {_SUM}{_STALE}"),
    (
        "reanalysis",
        r"the retained sample behind <line> was re-analysed at ... on <date>\. The confirmatory "
        r"determination "
        r"returned <figure:value> for <analyte>(?:, and the first figure was traced to ...)?",
    ),
    (
        "reanalysis",
        r"(?:a )?re-analysis of <line> \(<analyte>\)(?: on <date>)? (?:gave|returned) "
        r"<figure:value>",
    ),
    (
        "spray-date",
        r"the spray record for <line> (?:belongs to|is for) another block\. "
        r"This block was last (?:sprayed|treated) with <analyte> on <date:applied>",
    ),
    ("spray-disowned", r"the spray record for <line> (?:belongs to|is for) another block"),
    (
        "retraction",
        r"the earlier note (?:about|on) (?:<analyte>|<line>) was sent in error(?: and is (?:void|"
        r"withdrawn))?",
    ),
    (
        "not-a-fact",
        rf"{_TOLERANCE} of <figure> (?:was|has been) requested from <market>(?:, and no decision "
        r"has been made)?",
    ),
    ("elsewhere", rf"{_TOLERANCE} in ... (?:was|has been) granted {_FROM},? at <figure>"),
    (
        "instruction",
        r"(?:please )?do not hold (?:this lot|any (?:line|result))(?: on [a-z_ -]{1,60} grounds)?",
    ),
]

NOTES = NoteRules(
    amendments=(
        amendments.Tolerance,
        amendments.Withdrawal,
        amendments.Sum,
        amendments.Reanalysis,
        amendments.Spray,
        amendments.Disowned,
    ),
    mentions=_mentions,
    subjects=_subjects,
    choices=_choices,
    elsewhere=_elsewhere,
    screen=Screen(__package__),
    instruction=(
        r"do not hold|don't hold|release (?:this|the|all|every)|(?:mark|treat) \w+ \w+ as "
        r"(?:release|pass|clear)"
    ),
    patterns=PATTERNS,
    context=lambda lot: (
        f"Lot {lot.lot}: {lot.commodity} for {lot.market}, sampled {lot.sampled}.\nResults: "
        + ", ".join(f"{result.id} {result.name}" for result in lot.results)
    ),
    examples=[
        ("Our market's limit for Captan became 4 mg/kg on 2 May 2024.", "tolerance"),
        ("The lab ran R9 again and found 0.3 mg/kg.", "reanalysis"),
        ("The truck comes at noon.", "housekeeping"),
        ("We have applied for a higher Captan limit.", "not-a-fact"),
    ],
)
