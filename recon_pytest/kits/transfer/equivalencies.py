"""Finds the equivalencies for a student's courses, and adds them to the student's evaluation.

A course whose equivalencies are in doubt is unsettled, which leaves it for a person to decide.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from recon_pytest import InputError, source_of, values

from . import cells
from .draft import EvaluationDraft
from .models import CATEGORY_PREFIX, UNGRADED, Equivalency
from .tables import ApplicationRow, EquivalencyRow, RequirementRow
from .terms import Term, term_or_day

# These match a cell that starts or ends in the middle of a list, such as "and 1B" or "MATH 1A and".
_STARTS_MIDWAY = re.compile(r"(?:and|or|&|\+) ", re.I)
_ENDS_MIDWAY = re.compile(r" (?:and|or|&|\+)$", re.I)


# The table's entries


@dataclass
class Entry:
    """One entry of the table of equivalencies. Its list of courses may go on over several rows."""

    rows: list[EquivalencyRow]

    @property
    def first(self) -> EquivalencyRow:
        return self.rows[0]

    @property
    def courses_text(self) -> str:
        """The courses of all its rows, as one cell would give them."""
        text = self.first.course
        for row in self.rows[1:]:
            if _are_joined(text, row.course):
                text += f" {row.course}"
            else:
                text += f"; {row.course}"
        return text

    def doubt(self) -> str | None:
        """Says why the entry cannot be applied as it stands, or gives None if it can."""
        first = self.first
        texts = [self.courses_text, *first.target, *first.and_course, *first.or_course]
        mark = cells.mark_in(" ".join(texts))
        if mark:
            return f"its equivalency is marked {mark}, which is a condition"
        if not first.target or _STARTS_MIDWAY.match(self.courses_text):
            return "its equivalency has no target, or is the end of another"
        for above, row in pairwise(self.rows):
            if not _are_joined(above.course, row.course):
                return f"{source_of(row)} has no target, so it may go with the row above"
            if row.target and row.target != first.target:
                return f"{source_of(row)} goes on from the row above, with another target"
        return None

    def alternatives(self) -> list[list[str]]:
        """Gives each set of sending courses that is enough, from all the columns that name any."""
        row = self.first
        with source_of(row).blaming("course"):
            also_needed = [cells.one_code(text) for text in row.and_course]
            substitutes = []
            for text in row.or_course:
                substitutes += cells.alternatives(text)
            in_course_column = cells.alternatives(self.courses_text)
        completed = [courses + also_needed for courses in in_course_column]
        return completed + substitutes

    def targets(self) -> list[str]:
        """Gives every receiving course or category that the entry names."""
        targets = []
        with source_of(self.first).blaming("target"):
            for text in self.first.target:
                for courses in cells.alternatives(text):
                    targets += courses
        return targets


def _are_joined(above: str, below: str) -> bool:
    """Whether a word such as "and" carries one cell's courses on into the cell below."""
    return bool(_ENDS_MIDWAY.search(above) or _STARTS_MIDWAY.match(below))


def _continues(above: EquivalencyRow, row: EquivalencyRow) -> bool:
    """Whether a row is part of the same entry as the row above it."""
    names_another_college = row.institution and row.institution != above.institution
    if names_another_college:
        return False
    return _are_joined(above.course, row.course) or not row.target


def _entries_by_course(rows: list[EquivalencyRow]) -> dict[str, list[Entry]]:
    """Groups the table's rows into entries, and lists each under every course that it names."""
    entries: list[Entry] = []
    for row in rows:
        if entries and _continues(entries[-1].rows[-1], row):
            entries[-1].rows.append(row)
        else:
            entries.append(Entry([row]))

    by_course = defaultdict(list)
    for entry in entries:
        text = ";".join([entry.courses_text, *entry.first.and_course, *entry.first.or_course])
        for course in cells.courses_named(text):
            by_course[course].append(entry)
    return by_course


# The entries that apply to one student


def add_equivalencies(draft: EvaluationDraft) -> None:
    """Adds the equivalencies that were in force when each of the student's courses was taken."""
    catalog = draft.bundle.once(_entries_by_course, draft.tables.equivalencies)
    by_id: dict[str, Equivalency] = {}
    for (college, code), attempts in draft.attempts.items():
        listed = catalog.get(code, ())
        entries = [entry for entry in listed if _serves(draft, entry, college, attempts[0])]
        for entry in entries:
            draft.bundle.use(entry.rows)
        course = draft.course_name(college, code)
        for entry in _usable(draft, entries, course, attempts):
            for equivalency in _equivalencies(draft, entry, college, code):
                _add_once(by_id, equivalency)
    draft.evaluation.equivalencies = list(by_id.values())
    _unsettle_contradictions(draft)


def _add_once(by_id: dict[str, Equivalency], equivalency: Equivalency) -> None:
    first = by_id.setdefault(equivalency.id, equivalency)
    if first.level != equivalency.level or first.grade != equivalency.grade:
        cause = f"{first.source} gives {equivalency.id} another level or grade"
        raise equivalency.source.error(None, cause)


def _serves(draft: EvaluationDraft, entry: Entry, college: str, attempt: ApplicationRow) -> bool:
    """Whether an entry is for the student's campus, and for this college or for any."""
    row = entry.first
    if not draft.in_scope([row]):
        return False
    if row.institution and not college:
        cause = f"the course's college is not known, and {source_of(row)} is for one college only"
        raise source_of(attempt).error("institution", cause)
    return values.squashed(row.institution) in ("", college)


def _usable(
    draft: EvaluationDraft, entries: list[Entry], course: str, attempts: list[ApplicationRow]
) -> list[Entry]:
    """Gives the entries that were in force when the course was last taken, and raise no doubt.

    The course is unsettled if an entry raises a doubt, or if none of its entries can be used.
    """
    usable = []
    for entry in entries:
        try:
            if not _covers(entry.first, attempts):
                continue
            doubt = entry.doubt()
        except ValueError as error:
            doubt = f"its equivalency may not cover its term: {error}"
        college_is_unclear = draft.has_several_colleges and not entry.first.institution
        if college_is_unclear and not doubt:
            doubt = "its equivalency names no college, and the student has several"
        if doubt:
            draft.unsettle(course, doubt, source_of(entry.first))
        else:
            usable.append(entry)

    if _targets_change(usable):
        reason = "a later equivalency gives another target, and the earlier one has no end"
        draft.unsettle(course, reason, source_of(usable[-1].first))
    if entries and not usable:
        reason = "no equivalency was in force in the term when it was taken"
        draft.unsettle(course, reason, source_of(entries[0].first))
    return usable


def _targets_change(entries: list[Entry]) -> bool:
    """Whether entries that start in different terms name different receiving courses."""
    courses_by_start: defaultdict[object, set[str]] = defaultdict(set)
    for entry in entries:
        if not entry.first.start:
            continue
        for target in entry.targets():
            if not target.startswith(CATEGORY_PREFIX):
                courses_by_start[entry.first.start].add(target)
    distinct = {frozenset(courses) for courses in courses_by_start.values()}
    return len(distinct) > 1


def _equivalencies(
    draft: EvaluationDraft, entry: Entry, college: str, code: str
) -> Iterator[Equivalency]:
    """Makes an equivalency from each of an entry's alternatives that has this course's code.

    If the entry has several targets, each target gets an equivalency of its own.
    """
    row = entry.first
    for codes in entry.alternatives():
        if code not in codes:
            continue
        if not _covers_all_that_were_taken(draft, row, college, codes):
            continue
        courses = tuple(draft.course_name(college, member) for member in codes)
        for target in entry.targets():
            yield Equivalency(
                courses=courses,
                title=row.title or "-",
                target=target,
                level=row.level,
                grade=row.grade,
                source=source_of(row),
            )


def _covers(row: EquivalencyRow, attempts: list[ApplicationRow]) -> bool:
    """Whether a row was in force at the latest attempt. Raises ValueError if that is unknown."""
    if not row.start and not row.until:
        return True
    term = _latest_term(attempts)
    if row.start is not None and not term.is_from(row.start):
        return False
    return row.until is None or term.is_until(row.until)


def _covers_all_that_were_taken(
    draft: EvaluationDraft, row: EquivalencyRow, college: str, codes: list[str]
) -> bool:
    """Whether a row was certainly in force for each of these courses that the student took."""
    for code in codes:
        attempts = draft.attempts.get((college, code))
        try:
            if attempts and not _covers(row, attempts):
                return False
        except ValueError:
            return False
    return True


def _latest_term(attempts: list[ApplicationRow]) -> Term:
    """Gives the term of the latest attempt. A withdrawal counts only if there is nothing else."""
    graded = [attempt for attempt in attempts if attempt.grade not in UNGRADED]
    attempts_that_count = graded or attempts
    texts = [attempt.term or "" for attempt in attempts_that_count]
    if not all(texts):
        raise ValueError("the application gives no term")
    terms = []
    for text in texts:
        taken = term_or_day(text)
        if not isinstance(taken, Term):
            taken = Term.on(taken)
        terms.append(taken)
    return max(terms)


def _unsettle_contradictions(draft: EvaluationDraft) -> None:
    """Unsettles courses with two targets, of which one is only words like "Not Transferable"."""
    equivalencies = draft.evaluation.equivalencies
    for equivalency in equivalencies:
        if not _is_only_words(draft, equivalency.target):
            continue
        for other in equivalencies:
            if other is not equivalency and other.courses == equivalency.courses:
                reason = f"the table says both {other.target} and {equivalency.target}"
                for course in equivalency.courses:
                    draft.unsettle(course, reason, equivalency.source)
                break


def _is_only_words(draft: EvaluationDraft, target: str) -> bool:
    """Whether a target names no course, no category, and nothing that a requirement asks for."""
    has_a_number = any(map(str.isdigit, target))
    if has_a_number or target.startswith(CATEGORY_PREFIX):
        return False
    return target not in draft.bundle.once(_required_targets, draft.tables.requirements)


def _required_targets(rows: list[RequirementRow]) -> set[str]:
    targets: set[str] = set()
    for row in rows:
        with suppress(InputError):  # a bad row refuses only the packets that need it
            targets.update(re.split("[|+]", row.target))
    return targets
