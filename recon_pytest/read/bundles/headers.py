"""Works out which of a table's columns each of a user's headings is."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from itertools import product, zip_longest
from typing import NamedTuple

from ...core.cells import NOT_STATED, can_read
from ...core.columns import Meaning
from ...core.settings import BundleSettings
from ...core.values import heading_key
from ..containers.sheets import Cell, Sheet, SheetLine, letters, shown
from .tables import NOTE, Table, Tables

IGNORE = "ignore"
UNDECIDED = "?"
_LONGEST_HEADING = 200
Fixed = frozenset[tuple[str, str]]
"""The columns and values that a wide table's heading gives, as `Lunch free` gives the meal."""


def matches(pattern: str, name: str) -> bool:
    """Whether a name fits a pattern of recon.toml, whatever its case. `*` is a wildcard."""
    # `fnmatch` would take `[` and `?` for wildcards too, unless they are put in brackets.
    escaped = re.sub(r"([\[?])", r"[\1]", pattern.casefold())
    if fnmatchcase(name.casefold(), escaped):
        return True
    # A pattern with no wildcard also overlooks spacing and punctuation.
    key = heading_key(name)
    return "*" not in pattern and bool(key) and heading_key(pattern) == key


def meaning_of(text: str) -> Meaning:
    """Reads what recon.toml says that a heading is, such as `claimed meal=lunch`."""
    column, *pairs = shlex.split(text) or [UNDECIDED]
    meaning = {"column": column.lower()}
    for pair in pairs:
        name, _, value = pair.partition("=")
        meaning[name] = value
    return meaning


class Assigned(NamedTuple):
    """The kit's column that a heading is read as."""

    name: str
    fixed: Fixed = frozenset()
    """In a wide table, the values that its heading stands for."""


class Vocabulary:
    """The headings that one table is known by, in one bundle."""

    def __init__(self, tables: Tables, table: Table, settings: BundleSettings) -> None:
        self.tables = tables
        self.table = table
        self.settings = settings
        self._name_and_unit = re.compile(rf"(.*?)[ _,(\[]+(?:in )?({tables.unit})[)\]]?", re.I)
        """Matches a heading that ends in a unit, as `Result (ppb)` and `Result in ppb` do."""
        self.knows = cache(self._knows)
        self.stated: dict[str, Meaning] = {}
        """What recon.toml says that each heading is."""
        for column in table.columns:
            for heading in settings.columns.get(column, ()):
                self.stated[heading_key(heading)] = {"column": column}
        for heading, text in settings.headings.get(table.name, {}).items():
            if text.strip() != UNDECIDED:
                self.stated[heading_key(heading) or heading] = meaning_of(text)

    def split_unit(self, heading: str) -> tuple[str, str | None]:
        """Parts `Result (ppb)` into `Result` and `ppb`."""
        match = self._name_and_unit.fullmatch(heading[:_LONGEST_HEADING])
        if not match:
            return heading, None
        return match[1], match[2]

    def key_of(self, heading: str) -> str:
        """Returns a heading without its unit, case and punctuation."""
        name, _ = self.split_unit(heading)
        return heading_key(name)

    def is_a_unit(self, heading: str) -> bool:
        return bool(re.fullmatch(self.tables.unit, heading, re.I))

    def unit_of(self, heading: str) -> str | None:
        return heading if self.is_a_unit(heading) else self.split_unit(heading)[1]

    def mapped(self, heading: str) -> Meaning | None:
        """Returns what recon.toml says that a heading is, with its unit or without."""
        whole = heading_key(heading) or heading
        return self.stated.get(whole) or self.stated.get(self.key_of(heading))

    def usual(self, heading: str) -> list[str]:
        """Returns the columns that the kit knows by this heading, the likeliest first."""
        return self.table.usual.get(self.key_of(heading), [])

    def _knows(self, heading: str) -> bool:
        return len(heading) < _LONGEST_HEADING and bool(self.mapped(heading) or self.usual(heading))

    def column_for(self, label: str) -> str | None:
        """The column that a label above the table gives a value to."""
        meaning = self.mapped(label)
        return meaning["column"] if meaning else next(iter(self.usual(label)), None)

    def ignores(self, heading: str) -> bool:
        return any(matches(pattern, heading) for pattern in self.settings.ignore)

    def is_needed(self, heading: str) -> bool:
        """Return whether the table cannot do without a heading, which names a required column.

        A table that may be wide needs no such heading, since other headings can fill the column.
        """
        is_required = heading_key(heading) in map(heading_key, self.table.required)
        return is_required and not self.table.form.wide


class Header:
    """A line of headings, with the column of one table that each heading stands for.

    A long table has one row in each line. A wide table has several, because its headings hold
    values: the cells under `Lunch free` and `Lunch paid` belong to two rows.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        cells: Sequence[Cell],
        labelled: Mapping[str, Cell],
        may_be_absent: Collection[str] = (),
        sheet: Sheet | None = None,
        below: Sequence[SheetLine] = (),
    ) -> None:
        """Read `cells` as headings.

        `labelled` has the values that text above the header gives to columns, as `Lot: L-1` does.
        `may_be_absent` are the required columns that this table need not have, as when another
        table gives them. `below` are the table's first lines.
        """
        self.may_be_absent = may_be_absent
        self.vocabulary = vocabulary
        self.table = vocabulary.table
        self.headings = [shown(cell) or f"column {letters(n)}" for n, cell in enumerate(cells)]
        self._blank = {n for n, cell in enumerate(cells) if cell == ""}
        self.constants: dict[str, Cell] = {}
        """The values that hold for every row, by column. They come from labels or from settings."""
        self.assumed: dict[str, str] = {}
        """The constants that the table itself does not state, each with where it is from."""
        self.proposed: set[str] = set()
        """The constants that may have been true of an earlier file only, such as a crop."""
        self._assume_from_settings(sheet)
        for column, value in labelled.items():
            if self.constants.get(column) != value:
                self.assumed.pop(column, None)
                self.proposed.discard(column)
            self.constants[column] = value
        self.columns: dict[int, Assigned] = {}
        """The column that each heading is read as, by the heading's position."""
        self.ignored: set[int] = set()
        self.parts: dict[int, int] = {}
        """Where a value is split over columns, this maps each later position to the first."""
        self._assign()
        self._fill_lacking_from_other_columns()
        self._take_bare_unit()
        self.recognised = len(self.columns)
        """How many headings were read as columns before any was tried as a wide table's."""
        self.ignored.update(n for n in self.unknown if vocabulary.ignores(self.headings[n]))
        if self.table.form.wide and self.lacking:
            self._try_as_wide_table(below)
        self.units = {n: vocabulary.unit_of(self.headings[n]) for n in self.columns}

    def _assume_from_settings(self, sheet: Sheet | None) -> None:
        """Take the constants that recon.toml gives. An answer about this file overrides others."""
        settings = self.vocabulary.settings
        for column, value in settings.constants.get(self.table.name, {}).items():
            if self.table.is_lasting(column):
                self._assume({column: value}, "as answered for every file")
            else:
                self._assume({column: value}, "which no one has confirmed for this file")
                self.proposed.add(column)
        self._assume(settings.every_file.get(self.table.name, {}), "as answered for every file")
        if sheet and settings.one_file:
            self._assume(settings.one_file.get(sheet.identity, {}), "as answered for this file")

    def _assume(self, answers: Mapping[str, str], origin: str) -> None:
        for column, value in answers.items():
            if column in self.table.columns:
                self.constants[column] = value
                self.assumed[column] = origin
                self.proposed.discard(column)

    @property
    def unknown(self) -> list[int]:
        """The positions of the headings that are neither read nor ignored."""
        accounted_for = {*self.columns, *self.ignored, *self.parts}
        return [position for position in range(len(self.headings)) if position not in accounted_for]

    @property
    def given(self) -> set[str]:
        """The columns that have values: in cells, in a wide table's headings, or as constants."""
        given = set(self.constants)
        for column in self.columns.values():
            given.add(column.name)
            given.update(name for name, _ in column.fixed)
        return given

    @property
    def lacking(self) -> list[str]:
        """The columns that the table must have, and that neither it nor another table gives."""
        given = self.given
        needed = list(self.table.required)
        alternatives = self.table.form.needs_one_of
        if alternatives and given.isdisjoint(alternatives):
            needed.append(alternatives[0])
        return [name for name in needed if name not in given and name not in self.may_be_absent]

    def _take(self, position: int, meaning: Meaning) -> None:
        """Assign a heading to a column.

        If the column takes only one heading and has it already, this heading stays unknown.
        """
        fixed = frozenset((name, value) for name, value in meaning.items() if name != "column")
        column = Assigned(meaning["column"], fixed)
        if column.name == IGNORE:
            self.ignored.add(position)
            return
        may_repeat = column.name in (NOTE, *self.table.having(lambda slot: slot.many))
        if may_repeat or column not in self.columns.values():
            self.columns.setdefault(position, column)

    def _take_part(self, position: int, meaning: Meaning) -> None:
        """If a person has mapped two headings to one column of text, record the later as a part."""
        slot = self.table.slot_of.get(meaning["column"])
        is_text = slot is not None and slot.type is str
        is_a_wide_heading = meaning.keys() != {"column"}
        if position in self.columns or is_a_wide_heading or not is_text:
            return
        for first, column in self.columns.items():
            if column == Assigned(meaning["column"]):
                self.parts[position] = first
                return

    def _assign(self) -> None:
        """Assign each known heading to a column.

        Headings that a person has mapped come first, then the kit's own names, and then its
        aliases. A known heading is ignored only if recon.toml lists it exactly, with no wildcard.
        """
        vocabulary = self.vocabulary
        usual = []
        for position, heading in enumerate(self.headings):
            if meaning := vocabulary.mapped(heading):
                self._take(position, meaning)
                self._take_part(position, meaning)
            elif heading in vocabulary.settings.ignore and not vocabulary.is_needed(heading):
                self.ignored.add(position)
            elif columns := vocabulary.usual(heading):
                is_alias = heading_key(columns[0]) != vocabulary.key_of(heading)
                rank = (is_alias, len(columns))  # A heading with fewer meanings chooses earlier.
                usual.append((rank, position, columns))
        for _, position, columns in sorted(usual):
            for column in columns:
                self._take(position, {"column": column})
                if position in self.columns:  # The heading has got its likeliest free column.
                    break

    def _fill_lacking_from_other_columns(self) -> None:
        """Read a column as a lacking column, if its name is also a heading of the lacking one.

        For example, a table that has a `sample` column and no `lot` has the lots' ids in `sample`.
        """
        for name, other in product(self.lacking, self.table.columns):
            other_meanings = self.vocabulary.usual(other)[1:]
            if name not in other_meanings:
                continue
            if other in self.constants:
                self.constants[name] = self.constants[other]
            for position, column in self.columns.items():
                if column.name == other:
                    self.columns[position] = Assigned(name)

    def _take_bare_unit(self) -> None:
        """Read a heading that is only a unit, such as `ppm`, as the measurement that is lacking."""
        positions = [n for n in self.unknown if self.vocabulary.is_a_unit(self.headings[n])]
        measured = self.table.having(lambda slot: slot.column.unit)
        lacking = [column for column in self.lacking if column in measured]
        if len(positions) == len(lacking) == 1:
            self.columns[positions[0]] = Assigned(lacking[0])

    def _wide_meanings(self, below: Sequence[SheetLine]) -> dict[int, Meaning]:
        """Returns what each unknown heading would stand for in a wide table."""
        assert self.table.form.wide
        meanings = {}
        has_names = False
        for position in self.unknown:
            if position in self._blank:
                continue
            heading, _ = self.vocabulary.split_unit(self.headings[position])
            meaning = self.table.form.wide(heading)
            if not meaning:
                continue
            if self._holds_names(meaning["column"], position, below):
                has_names = True
            else:
                meanings[position] = meaning
        if has_names and len(meanings) == 1:
            # One column of names beside one of numbers suggests a long table with unknown headings.
            return {}
        return meanings

    def _holds_names(self, column: str, position: int, below: Sequence[SheetLine]) -> bool:
        """Whether the cells at a position are all words that cannot be read as values of `column`.

        For example, the names under `Grower` show that `Grower` is not a pesticide with results.
        """
        slot = self.table.slot_of[column]
        cells = {line[position] for _, line in below if position < len(line)}
        cells.difference_update(NOT_STATED)
        if not (cells and slot.column.read):
            return False
        for cell in cells:
            if not isinstance(cell, str):
                return False
            has_letters = re.search(r"[^\W\d]", cell)
            if not has_letters or can_read(slot, cell):
                return False
        return True

    def _try_as_wide_table(self, below: Sequence[SheetLine]) -> None:
        """Read the unknown headings as a wide table's. Undo that if a column is still lacking."""
        columns_before = dict(self.columns)
        meanings = self._wide_meanings(below)
        self._switch_to_second_meanings({meaning["column"] for meaning in meanings.values()})
        under_plain_headings = {column.name for column in self.columns.values()}
        for position, meaning in meanings.items():
            # A wide heading fills one column with its cells, and others with its own words.
            would_fill = {meaning["column"], *meaning.keys()}
            if under_plain_headings.isdisjoint(would_fill):
                self._take(position, meaning)
        if self.lacking:
            self.columns = columns_before

    def _switch_to_second_meanings(self, wide_columns: set[str]) -> None:
        """Give a plain heading its second meaning, if wide headings will fill its column.

        For example, beside `Free eligible`, a plain `Enrollment` is the school's enrollment, and
        not a count of eligible students.
        """
        for position, column in list(self.columns.items()):
            others = self.vocabulary.usual(self.headings[position])[1:]
            if column.name in wide_columns and others and others[0] not in self.given:
                self.columns[position] = Assigned(others[0])

    def combinations(self) -> list[Fixed]:
        """Return one entry for each row that a line makes: the values that its headings give it.

        `Lunch free` and `Lunch paid` give two entries. A long table has one, which is empty.
        """
        every = list(dict.fromkeys(column.fixed for column in self.columns.values()))
        longest = max(map(len, every), default=0)
        combinations = []
        for fixed in every:
            # `Lunch days` makes no row of its own. It serves `Lunch free` and `Lunch paid`.
            serves_others = len(fixed) < longest and any(fixed < other for other in every)
            if not serves_others:
                combinations.append(fixed)
        return combinations or [frozenset()]


def stacked(upper: Sequence[Cell], lower: Sequence[Cell], vocabulary: Vocabulary) -> list[Cell]:
    """Joins two header rows. A heading of the upper row spans the blank cells to its right."""
    wide = vocabulary.table.form.wide
    headings: list[Cell] = []
    spanning = ""
    for top, bottom in zip_longest(map(shown, upper), map(shown, lower), fillvalue=""):
        spanning = top or spanning
        if top == bottom or not bottom:
            headings.append(top)
            continue
        joined = f"{spanning} {bottom}".strip()
        meaning = wide(bottom) if wide else None
        # An upper heading such as `Result (mg/kg)`, over the analytes' names, adds only its unit.
        upper_names_the_column = meaning and meaning.get("column") in vocabulary.usual(spanning)
        if upper_names_the_column:
            _, unit = vocabulary.split_unit(spanning)
            headings.append(f"{bottom} ({unit})" if unit else bottom)
        elif top:
            headings.append(joined)
        elif vocabulary.knows(joined) or (wide and wide(joined)):
            # An upper heading further left is added only if that makes a known heading.
            headings.append(joined)
        else:
            headings.append(bottom)
    return headings
