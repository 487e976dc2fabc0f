"""Makes sheets of a PDF's tables, and keeps all that it says besides."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..bundles.headers import IGNORE, Vocabulary
from ..bundles.marks import Marks
from ..bundles.rows import Segment
from ..bundles.tables import NOTE
from ..containers.pdfs import Page
from ..containers.sheets import Cell, Sheet
from .details import Detail, details_for, known_as, labelled
from .grids import Grid
from .lines import lines_of
from .panels import UNIT, Panels

_TWO_FIGURES = re.compile(r"([\d.,]+) ?/ ?([\d.,]+)")


@dataclass(eq=False)
class Document:
    """A PDF that holds one of a kit's tables."""

    path: Path
    vocabulary: Vocabulary
    """The headings of the table that it holds."""
    text: str
    labels: list[Detail]
    sheets: list[Sheet] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    """The rows of its sheets, once their columns are known."""
    panels: dict[str, tuple[str, Grid]] = field(default_factory=dict)
    """Each table that was found, by its key, with what it is read as."""
    caveats: list[str] = field(default_factory=list)

    @property
    def holds(self) -> str:
        return self.vocabulary.table.name

    @cached_property
    def content_digest(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest()[:16]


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


def _without_notes(table: list[list[str]], vocabulary: Vocabulary) -> list[list[str]]:
    """A PDF's column is a note, and so may reach a model, only if a person has mapped it."""
    kept = []
    for position, heading in enumerate(table[0]):
        if vocabulary.mapped(heading) or NOTE not in vocabulary.usual(heading):
            kept.append(position)
    return [[row[position] for position in kept] for row in table]


def _sheet(path: Path, grid: Grid, details: Sequence[Detail], vocabulary: Vocabulary) -> Sheet:
    table = _split([grid.header, *(row.texts() for row in grid.rows)], vocabulary)
    table = _without_notes(table, vocabulary)
    rows: list[list[Cell]] = [
        [f"{known_as(each.label, vocabulary)}:", each.value] for each in details
    ]
    rows += (list(row) for row in table)
    places = [place_on(each.page, each.words[0].middle) for each in details]
    places += (place_on(grid.page, y) for y in (grid.top, *(row.middle for row in grid.rows)))
    sheet = Sheet(path, "", list(enumerate(rows, 1)), holds=vocabulary.table.name)
    sheet.places = dict(enumerate(places, 1))
    return sheet


def _lacks_an_id(grid: Grid, details: Sequence[Detail], vocabulary: Vocabulary) -> bool:
    key = vocabulary.tables.key
    table = vocabulary.table
    if key not in table.required or key in vocabulary.settings.constants.get(table.name, ()):
        return False
    names = [*grid.header, *(known_as(detail.label, vocabulary) for detail in details)]
    return all(vocabulary.column_for(name) != key for name in names)


def read_document(
    path: Path, pages: Sequence[Page], vocabularies: Sequence[Vocabulary], marks: Marks
) -> Document | None:
    """A PDF holds the first of the tables whose header it has, if it has any."""
    lines = {page.number: lines_of(w for w in page.words if w.is_upright) for page in pages}
    labels = [each for number, own in lines.items() for each in labelled(number, own)]
    for vocabulary in vocabularies:
        panels = Panels(pages, lines, vocabulary)
        chosen = panels.chosen(marks)
        if not chosen:
            continue
        document = Document(path, vocabulary, " ".join(page.text for page in pages), labels)
        for grid in panels.offered():
            is_read = any(each.headings is grid.headings for each in chosen)
            read_as = vocabulary.table.name if is_read else IGNORE
            document.panels.setdefault(panels.key(grid), (read_as, grid))
        for grid in chosen:
            details = details_for(grid.page, grid.top, labels, vocabulary)
            header_words = grid.headings[-1].words
            if _lacks_an_id(grid, details, vocabulary):
                details.append(Detail(vocabulary.tables.key, path.stem, grid.page, header_words))
            if unit := panels.unit(grid):
                details.append(Detail(UNIT, unit, grid.page, header_words))
            document.sheets.append(_sheet(path, grid, details, vocabulary))
        return document
    return None
