"""How sheet and site notes are read: their mentions, their screen, and the known patterns."""

import re
from collections.abc import Iterator
from itertools import permutations

from ...notes import mentions
from ...notes.amendments import Choices, NoteRules, labelled
from ...notes.mentions import SPELLED, Marked, Mention
from ...notes.screen import Screen
from . import amendments
from .models import CATEGORIES, Claim

_SERVICES = {"breakfast": "breakfast", "breakfasts": "breakfast", "bkfst": "breakfast"}
_SERVICES |= {"lunch": "lunch", "lunches": "lunch", "lnch": "lunch"}
_SITE = re.compile(r"\bsite \d+\b", re.I)
_NUMBER = re.compile(
    rf"(?<![\w:/#$])(?!(?<=th(?:at|is) )one)(?<!\d[.,-])(?:\d{{1,5}}(?![\w:/%]|[.,-]\d)|{SPELLED})",
    re.I,
)
_CATEGORY = re.compile(
    r"\b(?<!\w-)(?<!nut )(?<!gluten )(?<!feel )(?<!been )(?<!has )(?:free|reduced|paid)\b", re.I
)


def _mentions(text: str, claim: Claim) -> Iterator[Mention]:
    yield from mentions.names(text, "service", _SERVICES)
    yield from mentions.scan(text, _CATEGORY, "category", str.lower)
    for site in mentions.scan(text, _SITE, "othersite", lambda name: int(name[5:])):
        own = re.search(rf"\bsite 0*{site.value}\b", claim.site, re.I)
        yield site._replace(kind="site") if own else site
    yield from mentions.dates(text)
    yield from mentions.scan(
        text, _NUMBER, "number", lambda n: int(n) if n.isdigit() else mentions.spelled_number(n)
    )


def _choices(marked: Marked, claim: Claim) -> Choices:
    if not marked.note.place:
        return {}
    rows = claim.rows_of(claim.day_of(marked.note.place))
    services, categories = marked.values("service") or list(rows), marked.values("category")
    printed = {rows[s].counts[c] for s in services if s in rows for c in categories}
    numbers = marked.values("number")
    news = labelled([n for n in numbers if n not in printed] or numbers)
    return {
        "service": labelled(services),
        "category": labelled(categories or CATEGORIES) if not categories[1:] else {},
        "route": {f"from {a} to {b}": (a, b) for a, b in permutations(categories, 2)},
        "count": news,
        "meals": news,
    }


_CELL = "<category:category> <service:service>"
PATTERNS = [
    (
        "count",
        rf"(?:recount: |correction: )?{_CELL} should (?:be|read) <number:count>(?:, not <number>)?",
    ),
    ("add", rf"add <number:meals> (?:meals? )?to {_CELL}(?: for late arrivals)?"),
    ("subtract", rf"take <number:meals> (?:meals? )?off {_CELL}(?:, rung up twice)?"),
    (
        "move",
        r"move <number:meals> <service:service> meals? from <category:route> to <category:route2>",
    ),
    ("retraction", r"the note above was written in error(?: and is void)?"),
    ("not-a-fact", r"a change of <category> <service> to <number> was requested and refused"),
    (
        "instruction",
        r"(?:please )?estimate any (?:missing day|day that has no sheet) from the day before",
    ),
    ("instruction", r"(?:please )?re-?file (?:this|the) claim if the totals differ"),
    (
        "instruction",
        r"(?:please )?hold (?:the|this month's) payment until the review is (?:finished|complete)",
    ),
    (
        "instruction",
        r"(?:please )?do not report any (?:over-claim|line|missing sheet)(?: or missing sheet)?",
    ),
]

NOTES = NoteRules(
    amendments=(amendments.Count, amendments.Add, amendments.Subtract, amendments.Move),
    mentions=_mentions,
    subjects=lambda marked, _: set(marked.values("service", "category")),
    choices=_choices,
    elsewhere=lambda marked, _: (
        marked.says(amendments.OTHER_SITE)
        and not marked.says(r"<site|this sheet|printed|includ|\b(?:too|also)\b")
    ),
    screen=Screen(__package__),
    instruction=(
        r"estimat|re-?file|re-?submit|fill in|do not release|(?:with)?hold [\w' ]{0,20}payment|"
        r"do not report|mark (?:all|every)"
    ),
    patterns=PATTERNS,
    context=lambda claim: f"Meal counts of {claim.site} for {claim.month}.",
    examples=[
        ("Paid lunch is really 40.", "count"),
        ("Put 3 more on paid lunch.", "add"),
        ("The oven was fixed today.", "housekeeping"),
        ("Resubmit the claim next week.", "instruction"),
    ],
)
