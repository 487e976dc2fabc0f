"""What a bundle holds that a person has still to account for, with proposals."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from ...core.text import excerpt
from ...core.values import squashed
from .contents import Contents
from .headers import IGNORE, UNDECIDED, Header
from .ids import Ids
from .leftovers import blocking_titles
from .sheets import Sheet, SheetLine, shown
from .tables import Table

SAMPLES = 3
LEAST_LIKENESS = 0.6


class ColumnSurvey(NamedTuple):
    heading: str
    samples: list[str]
    meaning: str
    """As it is read now, or UNDECIDED."""
    proposal: str | None = None
    is_guess: bool = False
    """Whether it is read as a column of a wide table only because nothing else fitted."""

    @property
    def is_decided(self) -> bool:
        return self.meaning != UNDECIDED


class TableSurvey(NamedTuple):
    table: Table
    sheet: Sheet
    columns: list[ColumnSurvey]
    lacking: list[str]
    is_named: bool = True
    """False if nothing but its being the likeliest sheet makes it this table."""


class LooseSurvey(NamedTuple):
    key: str
    """How recon.toml names it."""
    description: str


def tables(contents: Contents) -> list[TableSurvey]:
    found = []
    for segment in contents.segments:
        columns = list(_columns(segment.header, segment.lines))
        labels = (remark for remark in segment.remarks if remark[0].startswith("column "))
        columns += (ColumnSurvey(label[7:], [text], UNDECIDED) for label, text, _ in labels)
        found.append(TableSurvey(segment.table, segment.sheet, columns, []))
    main, headless = contents.tables.main, list(contents.headless)
    unread = contents.unread_sheets()
    if unread and all(
        each is not main for each in (*(s.table for s in found), *(t for _, t in headless))
    ):
        headless.append(
            (max(unread, key=lambda s: contents.best_header(s, main)[1].recognised), main)
        )
    for sheet, table in headless:
        number, header = contents.best_header(sheet, table)
        columns = list(_columns(header, [line for line in sheet.lines if line[0] > number]))
        is_named = (sheet, table) in contents.headless
        found.append(TableSurvey(table, sheet, columns, header.lacking, is_named))
    return found


def _columns(header: Header, lines: Sequence[SheetLine]) -> Iterator[ColumnSurvey]:
    proposals = _proposals(header)
    for position, heading in enumerate(header.headings):
        cells = (shown(cells[position]) for _, cells in lines if position < len(cells))
        samples = [excerpt(text, 30) for text in list(dict.fromkeys(filter(None, cells)))[:SAMPLES]]
        if column := header.columns.get(position):
            meaning = " ".join(
                [column.name, *(f"{n}={value}" for n, value in sorted(column.fixed))]
            )
            is_guess = bool(column.fixed) and not header.vocabulary.mapped(heading)
            yield ColumnSurvey(heading, samples, meaning, is_guess=is_guess)
        elif position in header.ignored:
            yield ColumnSurvey(heading, samples, IGNORE)
        elif samples:
            yield ColumnSurvey(heading, samples, UNDECIDED, proposals.get(position))


def _likeness(heading: str, name: str) -> float:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())
    has_word = any(
        len(word) > 2 and name.startswith(word) and len(word) * 3 > len(name) for word in words
    )
    return max(SequenceMatcher(None, squashed(heading), name).ratio(), 0.7 * has_word)


def _proposals(header: Header) -> dict[int, str]:
    """For each column that the table lacks, the unknown heading that is most like it."""
    scored = [
        (
            _likeness(header.headings[position], name) + 0.05 * (column in header.lacking),
            position,
            column,
        )
        for position in header.unknown
        for name, columns in header.table.usual.items()
        for column in columns
        if column not in header.given
    ]
    proposals: dict[int, str] = {}
    for likeness, position, column in sorted(scored, reverse=True):
        if (
            likeness > LEAST_LIKENESS + 0.1 * (column not in header.lacking)
            and column not in proposals.values()
        ):
            proposals.setdefault(position, column)
    return proposals


def loose(contents: Contents, surveyed: Sequence[TableSurvey]) -> list[LooseSurvey]:
    """The files, sheets and texts that are in no table, and that recon.toml does not settle."""
    sheets = {survey.sheet for survey in surveyed}
    found = {
        stray.name: f"{stray.label}: {excerpt(stray.text, 70)}"
        for stray in contents.strays
        if stray.sheet not in sheets and not contents.mark_of(stray.name)
    }
    for segment in contents.segments:
        found |= {place: text for label, text, place in segment.remarks if label == "sheet"}
    key, main = contents.tables.key, contents.tables.main
    rows = (row for segment in contents.segments if segment.table is main for row in segment.rows())
    titles = blocking_titles(contents, Ids({shown(row.cell(key)) for row in rows}))
    for each in (*contents.loose, *titles):
        if not contents.mark_of(each.text):
            found.setdefault(each.text, f"{each.label}, at {each.place}")
    return [LooseSurvey(*pair) for pair in found.items()]
