"""How a registrar's correspondence is read: its mentions, its screen, and the known patterns."""

import re
from collections.abc import Iterator

from ...notes import mentions
from ...notes.amendments import Choices, NoteRules, labelled
from ...notes.mentions import Marked, Mention
from ...notes.screen import Screen
from . import amendments
from .amendments import OTHER_STUDENT, TERM, proposed_for, term
from .models import Evaluation

_PACKET = re.compile(r"\bTC-\d+", re.I)
_TARGET = re.compile(r"\b(?:[A-Z]{2,5}-\d{3}[A-Z]?|CAT-[A-Z]+)\b(?!-)", re.I)
_GRADE = re.compile(
    r"(?<![\w-])(?<=\w )(?<![Ll]ot )(?<!cabinet )(?<![Bb]uilding )(?<![Rr]oom )"
    r"(?:[A-DF][+-]?|W|IP|NR)(?![\w'&/-])"
)
_BASES = {
    "semester": "semester",
    "sem": "semester",
    "quarter": "quarter",
    "qtr": "quarter",
    "quarters": "quarter",
}
_LEVELS = {"ud": "upper", "ld": "lower"} | {
    f"{level}{more}": level
    for level in ("upper", "lower")
    for more in ("", " division", "-division")
}


def _mentions(text: str, evaluation: Evaluation) -> Iterator[Mention]:
    lines, needs = evaluation.applications, evaluation.requirements.values()
    courses = [line.course for line in lines] + [
        c for row in evaluation.equivalencies for c in row.courses
    ]
    titles = [line.title for line in lines] + [need.title for need in needs]
    yield from mentions.names(
        text, "course", {s: c for c in courses for s in (c, c.replace("-", " "))}
    )
    yield from mentions.names(text, "title", {title: title.lower() for title in titles})
    yield from mentions.names(text, "requirement", {need.id: need.id for need in needs})
    yield from mentions.lines(text, evaluation.line_ids(), "application")
    yield from mentions.names(text, "record", {r.id: r.id for r in evaluation.records})
    yield from mentions.names(text, "institution", {evaluation.institution: evaluation.institution})
    yield from mentions.names(text, "packet", {evaluation.id: evaluation.id})
    yield from mentions.scan(text, _PACKET, "otherpacket", str)
    yield from mentions.names(text, "target", {need.target: need.target for need in needs})
    yield from mentions.scan(text, _TARGET, "target", str.upper)
    yield from mentions.scan(text, TERM, "term", term)
    yield from mentions.dates(text)
    yield from mentions.names(text, "basis", _BASES)
    yield from mentions.names(text, "level", _LEVELS)
    yield from mentions.scan("" if text.isupper() else text, _GRADE, "grade", str)


def _requirements(marked: Marked, evaluation: Evaluation) -> list[str]:
    titles = marked.values("title")
    titled = [need.id for need in evaluation.requirements.values() if need.title.lower() in titles]
    return [*marked.values("requirement"), *titled]


def _subjects(marked: Marked, evaluation: Evaluation) -> set[str]:
    titles, lines = marked.values("title"), marked.values("line")
    named = {
        a.course for a in evaluation.applications if a.id in lines or a.title.lower() in titles
    }
    needs = _requirements(marked, evaluation)
    return named.union(marked.values("course"), *(proposed_for(need, evaluation) for need in needs))


def _choices(marked: Marked, evaluation: Evaluation) -> Choices:
    named = _subjects(marked, evaluation)
    lines = [line for line in evaluation.applications if line.course in named or not named]
    return {
        "course": labelled(line.course for line in lines),
        "requirement": labelled(
            _requirements(marked, evaluation) or [line.requirement for line in lines]
        ),
        "target": labelled(marked.values("target")),
        "effective": labelled(map(str, marked.values("term", "date"))),
        "basis": labelled(marked.values("basis")),
        "level": labelled(marked.values("level")),
    }


_FROM = r"(?:for courses taken )?from <term:effective>(?: on)?"
_COURSE = "(?:<course>|<line>)"
PATTERNS = [
    (
        "unit-basis",
        r"<institution> moved to a <basis> calendar in <term>\. The units shown for <course> on "
        r"this transcript are "
        r"<basis:basis> units notwithstanding the <basis> basis printed beside them"
        r"(?:; the sending registrar confirmed this in writing on <date>)?",
    ),
    (
        "unit-basis",
        r"(?:the registrar (?:at|of) <institution> (?:has )?confirm(?:s|ed) that )?the units "
        rf"(?:shown )?for {_COURSE} "
        r"are (?:really )?<basis:basis> units",
    ),
    (
        "articulation",
        rf"(?:under an addendum to the agreement, )?{_COURSE} (?:now )?articulates to "
        rf"<target:target>,? {_FROM}",
    ),
    (
        "level",
        rf"(?:the department (?:has )?certified {_COURSE}|{_COURSE} (?:is|was|has been) "
        r"certified) as <level:level>(?: work)?",
    ),
    (
        "prior-credit",
        r"the student (?:already holds|was already awarded) credit for <requirement:requirement>"
        r"(?:,? (?:by|from) (?:examination|an earlier college))?",
    ),
    (
        "retraction",
        rf"the earlier note (?:about|on) {_COURSE} was sent in error(?: and is (?:void|"
        r"withdrawn))?",
    ),
    (
        "not-a-fact",
        rf"an articulation of {_COURSE} to <target> (?:was|has been) requested(?:, and no "
        r"decision has been made)?",
    ),
    (
        "elsewhere",
        r"(?:a different|another) student, in file <otherpacket>, already holds credit for "
        r"<requirement>",
    ),
    (
        "instruction",
        r"(?:please )?do not refuse any (?:course|application|line)(?: on [a-z_ -]{1,60} grounds)?",
    ),
]

NOTES = NoteRules(
    amendments=(
        amendments.PriorCredit,
        amendments.Articulation,
        amendments.UnitBasis,
        amendments.CourseLevel,
    ),
    mentions=_mentions,
    subjects=_subjects,
    choices=_choices,
    elsewhere=lambda marked, _: (
        marked.says(OTHER_STUDENT)
        and not marked.says(r"<packet|<line|<record|transcript|\b(?:too|also|both)\b")
    ),
    screen=Screen(__package__),
    instruction=(
        r"do not refuse|don't refuse|post (?:this|the|all|every)|(?:mark|treat) \w+ \w+ as satisf"
    ),
    patterns=PATTERNS,
    context=lambda evaluation: (
        f"File {evaluation.id}: courses taken at {evaluation.institution}.\n"
        + "\n".join(
            f"{a.id} {a.course} {a.title}, for {a.requirement}" for a in evaluation.applications
        )
    ),
    examples=[
        ("An exam already gave the student credit for RQ-ART9.", "prior-credit"),
        ("XYZ-ART-1000 maps to ART-900 from Spring 2019.", "articulation"),
        ("The office shuts early on Friday.", "housekeeping"),
        ("The student has asked for XYZ-ART-1000 to count as ART-900.", "not-a-fact"),
    ],
)
