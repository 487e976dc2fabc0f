"""Makes sheets of a PDF's tables, and keeps all that it says besides."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..bundles.headers import Vocabulary
from ..bundles.marks import Marks
from ..bundles.tables import NOTE
from ..containers.pdfs import Page, Word
from ..containers.sheets import Cell, Mark, Sheet
from .details import Detail, details_for, known_as, labelled
from .grids import Grid
from .lines import lines_of, text_of
from .panels import UNIT, Panels

_TWO_FIGURES = re.compile(r"([\d.,]+) ?/ ?([\d.,]+)")


@dataclass
class Document:
    path: Path
    sheets: list[Sheet] = field(default_factory=list)
    rest: list[tuple[int, str]] = field(default_factory=list)
    """Each line that is in no table, with its page."""
    labels: list[Detail] = field(default_factory=list)
    panels: dict[str, tuple[str, Grid]] = field(default_factory=dict)
    """Each table that was found, by its key, with what it is read as."""


def place_on(page: int, middle: float) -> str:
    return f"page {page} at {middle:.0f} pt"


def _split(table: list[list[str]], vocabulary: Vocabulary) -> list[list[str]]:
    """`LOD/LOQ`, over cells such as `0.02/0.06`, is two columns."""
    columns = []
    for heading, *cells in zip(*table, strict=True):
        bare, unit = vocabulary.split_unit(heading)
        names, pairs = bare.split("/"), list(map(_TWO_FIGURES.fullmatch, cells))
        if len(names) == 2 and any(pairs):
            for n, name in enumerate(names, 1):
                halves = (
                    pair[n] if pair else cell for pair, cell in zip(pairs, cells, strict=True)
                )
                columns.append([f"{name.strip()} ({unit})" if unit else name.strip(), *halves])
        else:
            columns.append([heading, *cells])
    return [list(row) for row in zip(*columns, strict=True)]


def _sheet(path: Path, grid: Grid, details: Sequence[Detail], vocabulary: Vocabulary) -> Sheet:
    table = _split([grid.header, *(row.texts() for row in grid.rows)], vocabulary)
    rows: list[list[Cell]] = [
        [f"{known_as(each.label, vocabulary)}:", each.value] for each in details
    ]
    rows += (list(row) for row in table)
    places = [place_on(each.page, each.words[0].middle) for each in details]
    places += (place_on(grid.page, y) for y in (grid.top, *(row.middle for row in grid.rows)))
    sheet = Sheet(path, "", list(enumerate(rows, 1)), holds=vocabulary.table.name)
    sheet.places = dict(enumerate(places, 1))
    for number, misfit in enumerate(grid.misfits, len(rows) + 1):
        sheet.places[number] = place_on(grid.page, misfit.middle)
        sheet.mark(number, Mark("text in a table", misfit.text))
    return sheet


def read_document(
    path: Path, pages: Sequence[Page], vocabularies: Sequence[Vocabulary], marks: Marks
) -> Document:
    """It holds the first of the tables whose header it has."""
    document = Document(path)
    lines = {page.number: lines_of(w for w in page.words if w.is_upright) for page in pages}
    document.labels = [each for number, own in lines.items() for each in labelled(number, own)]
    used: dict[int, set[Word]] = {page.number: set() for page in pages}
    for vocabulary in vocabularies:
        panels = Panels(pages, lines, vocabulary)
        chosen = panels.chosen(marks)
        for grid in panels.offered() if chosen else ():
            is_read = any(each.headings is grid.headings for each in chosen)
            read_as = vocabulary.table.name if is_read else NOTE
            document.panels.setdefault(panels.key(grid), (read_as, grid))
        for grid in chosen:
            details = details_for(grid.page, grid.top, document.labels, vocabulary)
            if unit := panels.unit(grid):
                details.append(Detail(UNIT, unit, grid.page, grid.headings[-1].words))
            document.sheets.append(_sheet(path, grid, details, vocabulary))
            used[grid.page].update(grid.words)
            said = {(each.label, each.value) for each in details}
            for each in (each for each in document.labels if (each.label, each.value) in said):
                used[each.page].update(each.words)
        if document.sheets:
            break
    document.rest = [each for page in pages for each in _rest(page, used[page.number])]
    for mark in (mark for page in pages if document.sheets for mark in page.marks):
        document.sheets[0].mark(0, mark)
    return document


def _rest(page: Page, used: set[Word]) -> Iterator[tuple[int, str]]:
    left = [word for word in page.words if word not in used]
    yield from ((page.number, text_of(line)) for line in lines_of(w for w in left if w.is_upright))
    if turned := [word.text for word in left if not word.is_upright]:
        yield page.number, " ".join(turned)
