"""Works out which of a table's columns each of a user's headings is."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from ...core.cells import NOT_STATED, can_read
from ...core.columns import Meaning
from ...core.settings import BundleSettings
from ...core.values import heading_key
from ..containers.sheets import Cell, Sheet, SheetLine, letters, shown
from .tables import NOTE, Table, Tables

IGNORE, UNDECIDED = "ignore", "?"
Fixed = frozenset[tuple[str, str]]


def matches(pattern: str, name: str) -> bool:
    """Whatever the case and spacing, and with the wildcard `*`."""
    wildcard = re.sub(r"([\[?])", r"[\1]", pattern.casefold())
    is_plain = "*" not in pattern and bool(heading_key(name))
    return fnmatchcase(name.casefold(), wildcard) or (
        is_plain and heading_key(pattern) == heading_key(name)
    )


def meaning_of(text: str) -> Meaning:
    """Reads `claimed meal=lunch`."""
    column, *pairs = shlex.split(text) or [UNDECIDED]
    return {"column": column.lower()} | dict(pair.partition("=")[::2] for pair in pairs)


class Assigned(NamedTuple):
    name: str
    fixed: Fixed = frozenset()
    """In a wide table, the values that its heading stands for."""


class Vocabulary:
    """The headings that one table is known by, in one bundle."""

    def __init__(self, tables: Tables, table: Table, settings: BundleSettings) -> None:
        self.tables, self.table, self.settings = tables, table, settings
        self._unit = re.compile(rf"(.*?)[ _,(\[]+(?:in )?({tables.unit})[)\]]?", re.I)
        self.knows = cache(self._knows)
        self.stated: dict[str, Meaning] = {
            heading_key(heading): {"column": column}
            for column in table.columns
            for heading in settings.columns.get(column, ())
        }
        for heading, text in settings.headings.get(table.name, {}).items():
            if text.strip() != UNDECIDED:
                self.stated[heading_key(heading) or heading] = meaning_of(text)

    def split_unit(self, heading: str) -> tuple[str, str | None]:
        found = self._unit.fullmatch(heading[:200])
        return (found[1], found[2]) if found else (heading, None)

    def is_a_unit(self, heading: str) -> bool:
        return bool(re.fullmatch(self.tables.unit, heading, re.I))

    def unit_of(self, heading: str) -> str | None:
        return heading if self.is_a_unit(heading) else self.split_unit(heading)[1]

    def mapped(self, heading: str) -> Meaning | None:
        """What recon.toml says that it is."""
        bare = heading_key(self.split_unit(heading)[0])
        return self.stated.get(heading_key(heading) or heading) or self.stated.get(bare)

    def usual(self, heading: str) -> list[str]:
        return self.table.usual.get(heading_key(self.split_unit(heading)[0]), [])

    def _knows(self, heading: str) -> bool:
        return len(heading) < 200 and bool(self.mapped(heading) or self.usual(heading))

    def column_for(self, label: str) -> str | None:
        """The column that a label above the table gives a value to."""
        meaning = self.mapped(label)
        return meaning["column"] if meaning else next(iter(self.usual(label)), None)

    def ignores(self, heading: str) -> bool:
        return any(matches(pattern, heading) for pattern in self.settings.ignore)

    def is_needed(self, heading: str) -> bool:
        """Whether it is the very name of a column that the table, if it is not wide, must have."""
        is_required = heading_key(heading) in map(heading_key, self.table.required)
        return is_required and not self.table.form.wide


class Header:
    """One reading of a row, or of two, as a table's header."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        cells: Sequence[Cell],
        block: Mapping[str, Cell],
        joined: Collection[str] = (),
        sheet: Sheet | None = None,
        below: Sequence[SheetLine] = (),
    ) -> None:
        """`joined` are the columns that other tables give. `below` are the table's first lines."""
        self.joined = joined
        self.vocabulary, self.table = vocabulary, vocabulary.table
        self.headings = [shown(cell) or f"column {letters(n)}" for n, cell in enumerate(cells)]
        self._blank = {n for n, cell in enumerate(cells) if cell == ""}
        self.constants: dict[str, Cell] = {}
        self.assumed: dict[str, str] = {}
        """The constants that the table itself does not state, each with where it is from."""
        self.proposed: set[str] = set()
        """The constants that may have been true of an earlier file only, such as a crop."""
        self._assume_from_settings(sheet)
        for column, value in block.items():
            if self.constants.get(column) != value:
                self.assumed.pop(column, None)
                self.proposed.discard(column)
            self.constants[column] = value
        self.columns: dict[int, Assigned] = {}
        self.ignored: set[int] = set()
        self.parts: dict[int, int] = {}
        """The position of each later part of a column, with that of its first."""
        self._assign()
        self._stand_in()
        self._take_bare_unit()
        self.recognised = len(self.columns)
        self.ignored.update(n for n in self.unknown if vocabulary.ignores(self.headings[n]))
        if self.table.form.wide and self.lacking:
            self._spread(below)
        self.units = {n: vocabulary.unit_of(self.headings[n]) for n in self.columns}

    def _assume_from_settings(self, sheet: Sheet | None) -> None:
        """Takes the values that recon.toml gives. An answer about this very file comes first."""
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
        return [
            n
            for n in range(len(self.headings))
            if n not in {*self.columns, *self.ignored, *self.parts}
        ]

    @property
    def given(self) -> set[str]:
        fixed = (name for column in self.columns.values() for name, _ in column.fixed)
        return {*self.constants, *fixed, *(column.name for column in self.columns.values())}

    @property
    def lacking(self) -> list[str]:
        given = self.given
        either = self.table.form.needs_one_of
        needed = [*self.table.required, *(either[:1] if given.isdisjoint(either) else ())]
        return [name for name in needed if name not in given and name not in self.joined]

    def _take(self, position: int, meaning: Meaning) -> None:
        """A second heading for one column stays unknown, and so becomes a leftover."""
        fixed = frozenset(pair for pair in meaning.items() if pair[0] != "column")
        column = Assigned(meaning["column"], fixed)
        repeats = column.name in (NOTE, *self.table.having(lambda slot: slot.many))
        if column.name == IGNORE:
            self.ignored.add(position)
        elif position not in self.columns and (repeats or column not in self.columns.values()):
            self.columns[position] = column

    def _take_part(self, position: int, meaning: Meaning) -> None:
        """Several headings that a person maps to one column of text are its parts."""
        slot, same = self.table.slot_of.get(meaning["column"]), Assigned(meaning["column"])
        if position not in self.columns and len(meaning) == 1 and slot and slot.type is str:
            self.parts[position] = next(n for n, column in self.columns.items() if column == same)

    def _assign(self) -> None:
        """What a person has mapped comes first, then the kit's own names, and then its aliases."""
        vocabulary, usual = self.vocabulary, []
        for position, heading in enumerate(self.headings):
            if meaning := vocabulary.mapped(heading):
                self._take(position, meaning)
                self._take_part(position, meaning)
            elif heading in vocabulary.settings.ignore and not vocabulary.is_needed(heading):
                self.ignored.add(position)
            elif columns := vocabulary.usual(heading):
                is_alias = heading_key(columns[0]) != heading_key(vocabulary.split_unit(heading)[0])
                usual.append((is_alias, len(columns), position, columns))
        for *_, position, columns in sorted(usual):
            for column in columns:
                self._take(position, {"column": column})

    def _stand_in(self) -> None:
        """A column that is also another name for a required one gives that one, if it lacks."""
        for name in self.lacking:
            for other in (c for c in self.table.columns if name in self.vocabulary.usual(c)[1:]):
                if other in self.constants:
                    self.constants[name] = self.constants[other]
                for position in (n for n, column in self.columns.items() if column.name == other):
                    self.columns[position] = Assigned(name)

    def _take_bare_unit(self) -> None:
        """A heading that is only a unit, such as `ppm`, is the measurement that the table lacks."""
        positions = [n for n in self.unknown if self.vocabulary.is_a_unit(self.headings[n])]
        measured = self.table.having(lambda slot: slot.column.unit)
        lacking = [column for column in self.lacking if column in measured]
        if len(positions) == len(lacking) == 1:
            self.columns[positions[0]] = Assigned(lacking[0])

    def _wide_meanings(self, below: Sequence[SheetLine]) -> dict[int, Meaning]:
        """What each unknown heading would stand for in a wide table."""
        assert self.table.form.wide
        meanings = {}
        has_names = False
        for position in self.unknown:
            heading, _ = self.vocabulary.split_unit(self.headings[position])
            meaning = None if position in self._blank else self.table.form.wide(heading)
            if meaning and self._holds_names(meaning["column"], position, below):
                has_names = True
            elif meaning:
                meanings[position] = meaning
        # One column of names beside one of numbers is a long table with unknown headings.
        return {} if has_names and len(meanings) == 1 else meanings

    def _holds_names(self, column: str, position: int, below: Sequence[SheetLine]) -> bool:
        """Whether a column has only words that its field could not read, as `Grower` has."""
        slot = self.table.slot_of[column]
        cells = {cells[position] for _, cells in below if position < len(cells)} - {*NOT_STATED}
        if not (cells and slot.column.read):
            return False
        texts = [cell for cell in cells if isinstance(cell, str) and re.search(r"[^\W\d]", cell)]
        return len(texts) == len(cells) and not any(can_read(slot, text) for text in texts)

    def _spread(self, below: Sequence[SheetLine]) -> None:
        """Reads unknown headings as those of a wide table, if that gives what it lacks."""
        plain = dict(self.columns)
        meanings = self._wide_meanings(below)
        self._make_way({meaning["column"] for meaning in meanings.values()})
        given = {column.name for column in self.columns.values()}
        for position, meaning in meanings.items():
            if given.isdisjoint({*meaning, meaning["column"]}):
                self._take(position, meaning)
        if self.lacking:
            self.columns = plain

    def _make_way(self, spread: set[str]) -> None:
        """Beside `Free eligible`, a plain `Enrollment` takes its other meaning: the school's."""
        for position, column in list(self.columns.items()):
            others = self.vocabulary.usual(self.headings[position])[1:]
            if column.name in spread and others and others[0] not in self.given:
                self.columns[position] = Assigned(others[0])

    def combinations(self) -> list[Fixed]:
        """The rows that one line stands for. There is just one, unless the table is wide."""
        fixed = list(dict.fromkeys(column.fixed for column in self.columns.values()))
        longest = max(map(len, fixed), default=0)
        whole = [each for each in fixed if len(each) == longest or not any(each < f for f in fixed)]
        return whole or [frozenset()]


def stacked(upper: Sequence[Cell], lower: Sequence[Cell], vocabulary: Vocabulary) -> list[Cell]:
    """Two header rows as one. A heading of the upper row spans the blank cells to its right."""
    headings: list[Cell] = []
    spanning = ""
    for position in range(max(len(upper), len(lower))):
        top, bottom = (
            shown(row[position]) if position < len(row) else "" for row in (upper, lower)
        )
        spanning = top or spanning
        joined = f"{spanning} {bottom}".strip()
        wide = vocabulary.table.form.wide
        if top == bottom or not bottom:
            headings.append(top)
        elif wide and (wide(bottom) or {}).get("column") in vocabulary.usual(spanning):
            unit = vocabulary.split_unit(spanning)[1]  # a band such as "Result (mg/kg)"
            headings.append(f"{bottom} ({unit})" if unit else bottom)
        elif top or vocabulary.knows(joined) or (wide and wide(joined)):
            headings.append(joined)
        else:
            headings.append(bottom)
    return headings
