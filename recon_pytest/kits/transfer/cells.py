"""Reads courses, requirements and grades as people write them in a table's cells."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from decimal import Decimal
from fractions import Fraction

from recon_pytest import CellText, Row, source_of

from .models import Grade, course_code
from .terms import Term

# These map each level, and each basis of units, to its other spellings, separated by commas.
LEVELS = {"lower": "lower division, LD", "upper": "upper division, UD"}
BASES = {
    "semester": "sem, S, semester hours, semester units, semester credits",
    "quarter": "qtr, Q, quarter hours, quarter units, quarter credits",
}
_AND = re.compile(r" ?[;+] ?| (?:and|&) ", re.I)
_OR = re.compile(r" or ", re.I)
_LIST_WITH_COMMAS = re.compile(
    r"(?P<head>[^;+()]+,[^;+()]+?),? (?P<word>and|or|&) (?P<last>[^,;+()]+)", re.I
)
"""A list such as `1A, 1B and 1C`, in which `head` is `1A, 1B` and `last` is `1C`."""
_NO_CREDIT = re.compile(r"NO[TN]?-\D+|NONE")
"""A target such as `NO-CREDIT` or `NOT-TRANSFERABLE`, as `course_code` spells it."""
_MARK = re.compile(r"[^\w\s&.,;+()\[\]/:-]")
"""Any sign that a plain list of courses does not use, such as `*` or `†`."""
_FACTOR = re.compile(r"0?\.\d{1,6}|1(\.0+)?|\d{1,7}/[1-9]\d{0,6}")
"""A number such as `0.667`, `1` or `2/3`."""
_UNITS = re.compile(r" ?[(\[]\d{1,2}(?:\.\d{1,2})?(?: (?:units?|credits?|cr))?[)\]]", re.I)
"""The units that a catalog prints after a course, as in `MATH 1A (5)`."""
_USUAL_POINTS = {
    "A+": "4",
    "A": "4",
    "A-": "3.7",
    "B+": "3.3",
    "B": "3",
    "B-": "2.7",
    "C+": "2.3",
    "C": "2",
    "C-": "1.7",
    "D+": "1.3",
    "D": "1",
    "D-": "0.7",
    "F": "0",
    "NP": "0",
    "NC": "0",
}
USUAL_SCALE = {name: Grade(id=name, points=Decimal(text)) for name, text in _USUAL_POINTS.items()}
USUAL_SCALE["P"] = Grade(id="P", points="pass")
USUAL_SCALE["CR"] = Grade(id="CR", points="pass")


# Courses


def one_code(text: str) -> str:
    """Reads a cell that must name exactly one course."""
    text = _UNITS.sub("", text)
    if _AND.search(text) or _OR.search(text) or "," in text:
        raise ValueError(f"{text!r} names more than one course: give each a row")
    _require_unmarked(text)
    return course_code(text)


def alternatives(text: str) -> list[list[str]]:
    """Reads a cell such as `(A + B) or C`. Each alternative lists the courses that it needs."""
    without_units = _UNITS.sub("", text)
    options = _OR.split(_spell_out_commas(without_units))
    for option in options:
        if _is_ambiguous(option, has_others=len(options) > 1):
            raise ValueError(f"{text!r} can be read two ways: write it as (A + B) or C")

    reader = _CodeReader()
    courses_by_option = []
    for option in options:
        courses = filter(None, _AND.split(option))
        courses_by_option.append(reader.codes(courses))
    return courses_by_option


def _is_ambiguous(option: str, *, has_others: bool) -> bool:
    """Whether one alternative of a cell could be read in two ways."""
    if "," in option:
        return True  # a comma may mean "and" or "or"
    if option.count("(") != option.count(")"):
        return True  # an "or" stood inside the brackets
    is_bracketed = option.startswith("(") and option.endswith(")")
    needs_brackets = has_others and bool(_AND.search(option))  # as in "A and B or C"
    return needs_brackets and not is_bracketed


def _spell_out_commas(text: str) -> str:
    """Turns `1A, 1B and 1C` into `1A and 1B and 1C`, and does the same for "or".

    A list with more than one "and" or "or" is left as it is, since its commas could mean either.
    """
    match = _LIST_WITH_COMMAS.fullmatch(text)
    if not match:
        return text
    head, word, last = match.group("head", "word", "last")
    has_another_word = re.search(r" (?:and|or|&) ", f"{head} {last}", re.I)
    if has_another_word:
        return text
    courses = [course.strip() for course in head.split(",")]
    return f" {word} ".join([*courses, last])


class _CodeReader:
    """Reads the courses of one cell in order, since `MATH 1A and 1B` gives its subject once."""

    def __init__(self) -> None:
        self._last_subject: list[str] = []

    def codes(self, courses: Iterable[str]) -> list[str]:
        return [self._code(course) for course in courses]

    def _code(self, course: str) -> str:
        code = course_code(course)
        if code[0].isdigit():
            return "-".join([*self._last_subject, code])
        self._last_subject = _subject_words(code)
        return code


def _subject_words(code: str) -> list[str]:
    """Gives the parts of a code that come before its number, such as `POL` and `SCI`."""
    words = []
    for part in code.split("-"):
        if part[0].isdigit():
            break
        words.append(part)
    return words


def targets(text: str) -> str:
    """Reads the courses that meet a requirement, in the form of `Requirement.target`."""
    _require_unmarked(text)
    options = alternatives(text)
    if len(options) == 1:
        return "+".join(options[0])
    if any(len(courses) > 1 for courses in options):
        raise ValueError(f"{text!r} mixes 'and' with 'or': make a requirement of each part")
    return "|".join(courses[0] for courses in options)


def courses_named(text: str) -> set[str]:
    """Gives every course that a cell may be about, however badly the cell is written."""
    parts = re.split(r"[;+,]| (?:and|or|&) ", _UNITS.sub("", text), flags=re.I)
    courses = [part for part in parts if re.search(r"[^\W_]", part)]
    return set(_CodeReader().codes(courses))


def mark_in(text: str) -> str | None:
    """Gives the first sign in a text, such as `*` or `†`, that may point to a condition."""
    match = _MARK.search(text)
    if not match:
        return None
    return match[0]


def _require_unmarked(text: str) -> None:
    mark = mark_in(text)
    if mark:
        raise ValueError(f"the {mark} in {text!r} may be a condition: remove it, or make it a note")


def gives_no_credit(target: str) -> bool:
    """Whether an equivalency's target is words such as "No credit" or "Not transferable"."""
    return bool(_NO_CREDIT.fullmatch(target))


def requirement_id(text: str) -> str:
    return text.upper().replace(" ", "-")


# Grades and units


def grade(text: str) -> str:
    """Gives a grade in one spelling. A dash alone is no grade, and gives an empty text."""
    with_plain_dashes = text.replace("−", "-").replace("–", "-")
    return with_plain_dashes.upper().replace(" ", "").lstrip("-")


def least_grade(text: str) -> str:
    """Reads a minimum grade, such as `C` or `C or better`."""
    return grade(re.sub(r"(?i) or (?:better|higher|above)$", "", text))


def points(cell: CellText) -> Decimal | str:
    """Reads what a grade is worth: a number, `pass` or `n/a`."""
    word = cell.text.lower()
    if word in ("pass", "n/a"):
        return word
    return cell.number(cell.text)


def factor(text: str) -> Fraction:
    """Reads what a quarter unit is worth in semester units."""
    is_a_factor = _FACTOR.fullmatch(text) and 0 < Fraction(text) <= 1
    if not is_a_factor:
        raise ValueError(f"{text!r} is not a factor between 0 and 1, such as 2/3 or 0.667")
    return Fraction(text)


def basis_in_heading(row: Row) -> str:
    """Gives the basis that a heading such as "Units (quarter)" states, or else an empty text."""
    source = source_of(row)
    heading = source.unit("units") or source.heading("units")
    match = re.search("quarter|semester", heading.lower())
    if not match:
        return ""
    return match[0]


# Terms


def term(cell: CellText) -> str:
    """Reads when a course was taken. A term is kept as it was written."""
    # A day becomes YYYY-MM-DD now, since only its column shows whether day or month comes first.
    is_day = cell.text.count("/") == 2 or cell.text.count(".") == 2
    if is_day:
        return str(cell.day(cell.text))
    return cell.text


def bound(cell: CellText) -> Term | date | None:
    """Reads the term or the day on which an equivalency starts or ends. "Present" gives None."""
    if cell.text.lower() in ("present", "current"):
        return None
    with suppress(ValueError):
        return Term.of(cell.text)
    return cell.day(cell.text)
