"""Courses, requirements and grades as they are written in a table's cells."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from itertools import takewhile

from recon_pytest import CellText

from . import parser
from .models import Grade, course_code
from .terms import Term

LEVELS = {"lower": "lower division, LD", "upper": "upper division, UD"}
BASES = {
    "semester": "sem, S, semester hours, semester units, semester credits",
    "quarter": "qtr, Q, quarter hours, quarter units, quarter credits",
}
_TOGETHER, _EITHER = re.compile(r" ?[;+] ?| (?:and|&) ", re.I), re.compile(r" or ", re.I)
_NO_CREDIT = re.compile(r"NO[TN]?-\D+|NONE")
_MARK = re.compile(r"[^\w\s&.,;+()\[\]/:-]")
_UNITS = re.compile(r" ?[(\[]\d{1,2}(?:\.\d{1,2})?(?: (?:units?|credits?|cr))?[)\]]", re.I)
_POINTS = """A+ 4, A 4, A- 3.7, B+ 3.3, B 3, B- 2.7, C+ 2.3, C 2, C- 1.7, D+ 1.3, D 1, D- 0.7, F 0,
    NP 0, NC 0"""
USUAL_SCALE = {
    **{
        name: Grade(id=name, points=Decimal(points))
        for name, points in map(str.split, _POINTS.split(","))
    },
    **{name: Grade(id=name, points="pass") for name in ("P", "CR")},
}


def one_code(text: str) -> str:
    text = _UNITS.sub("", text)
    if _TOGETHER.search(text) or _EITHER.search(text) or "," in text:
        raise ValueError(f"{text!r} names more than one course: give each a row")
    _require_unmarked(text)
    return course_code(text)


def mark_in(text: str) -> str | None:
    """A sign such as `*` or `†`, which points to a condition."""
    found = _MARK.search(text)
    return found[0] if found else None


def _require_unmarked(text: str) -> None:
    if mark := mark_in(text):
        raise ValueError(f"the {mark} in {text!r} may be a condition: remove it, or make it a note")


def gives_no_credit(target: str) -> bool:
    return bool(_NO_CREDIT.fullmatch(target))


def _with_subjects(courses: Iterable[str], subject: list[str]) -> Iterator[str]:
    """`MATH 1A and 1B` gives its subject once. `subject` holds the last that was written."""
    for code in map(course_code, courses):
        if code[0].isdigit():
            yield "-".join([*subject, code])
        else:
            subject[:] = takewhile(lambda part: not part[0].isdigit(), code.split("-"))
            yield code


def _without_commas(text: str) -> str:
    """In `1A, 1B and 1C`, the one word at the end says what each comma means."""
    found = re.fullmatch(r"([^;+()]+,[^;+()]+?),? (and|or|&) ([^,;+()]+)", text, re.I)
    if not found or re.search(r" (?:and|or|&) ", f"{found[1]} {found[3]}", re.I):
        return text
    return f" {found[2]} ".join([*map(str.strip, found[1].split(",")), found[3]])


def alternatives(text: str) -> list[list[str]]:
    """Each alternative is the courses that are needed together."""
    options = _EITHER.split(_without_commas(_UNITS.sub("", text)))
    for option in options:
        bracketed = option.startswith("(") and option.endswith(")")
        is_mixed = options[1:] and _TOGETHER.search(option) and not bracketed
        if "," in option or option.count("(") != option.count(")") or is_mixed:
            raise ValueError(f"{text!r} can be read two ways: write it as (A + B) or C")
    subject: list[str] = []
    return [list(_with_subjects(filter(None, _TOGETHER.split(each)), subject)) for each in options]


def least_grade(text: str) -> str:
    return parser.grade(re.sub(r"(?i) or (?:better|higher|above)$", "", text))


def requirement_id(text: str) -> str:
    return text.upper().replace(" ", "-")


def targets(text: str) -> str:
    """A requirement's targets, as `Requirement.target` holds them."""
    _require_unmarked(text)
    first, *others = options = alternatives(text)
    if others and any(option[1:] for option in options):
        raise ValueError(f"{text!r} mixes 'and' with 'or': make a requirement of each part")
    return "|".join(option[0] for option in options) if others else "+".join(first)


def courses_named(text: str) -> set[str]:
    """Every course that a cell may be about, however badly it is written."""
    parts = re.split(r"[;+,]| (?:and|or|&) ", _UNITS.sub("", text), flags=re.I)
    return set(_with_subjects((part for part in parts if re.search(r"[^\W_]", part)), []))


def term(cell: CellText) -> str:
    """A day is written out, since only its own column shows which way round it is."""
    is_day = cell.text.count("/") == 2 or cell.text.count(".") == 2
    return str(cell.day(cell.text)) if is_day else cell.text


def bound(cell: CellText) -> Term | date | None:
    if cell.text.lower() in ("present", "current"):
        return None
    with suppress(ValueError):
        return Term.of(cell.text)
    return cell.day(cell.text)


def points(cell: CellText) -> Decimal | str:
    return cell.text.lower() if cell.text.lower() in ("pass", "n/a") else cell.number(cell.text)
