"""Tests a kit against the laws of reading, such as "no text in a bundle is dropped".

Each law takes a reviewed bundle, changes it, reviews it again, and compares the two results.
"""

import csv
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

from hypothesis import HealthCheck, Phase, given, note, settings
from hypothesis import strategies as st

from ...core.answers import REFUSED, Review
from ...core.cells import NOT_STATED
from ...core.kit import Kit, Severity
from ...core.packets import Packet
from ...core.slots import Slot
from ...measure.workspace import Workspace
from ...read.bundles.own_files import SETTINGS_FILE
from ...read.bundles.scopes import scopes_of
from ...read.bundles.tables import NOTE, tables_of
from ...read.bundles.writer import settings_for, written
from ...read.questions.survey import survey
from ...read.sources import Finder
from ..fingerprints import fingerprint
from ..reviewer import Reviewer
from .drawing import Rows, Tables, bundles

T = TypeVar("T")

EXAMPLES = 10
PACKETS_A_SET = 12
MOST_REMARKS = 8
MOST_ROWS_TRIED_ALONE = 4
WORKBOOK = "workbook"
"""A bundle's form is either this, or the separator of its CSV files."""
PHASES = [Phase.generate, Phase.shrink]
Grid = list[list[str]]
# Nonsense words, which no kit could take for a heading or a value.
_WORDS = st.from_regex(r"[qxz][aeiou][qxz]{2}( [a-z]{4,7}){0,2}", fullmatch=True)
_REMARKS = ("{} ({})", "{} [{}]", "{} - {}", "{}, {}", "{}; {}")
"""Ways to write a remark after a cell's value."""
_SPOILS = ("{}¹", "{}-12-", "{} x9", "1 to {}", "{}?", "{}/")
"""Ways to damage a cell's value, so that a careless reader would read only a part of it."""


class Place(NamedTuple):
    """Where a cell is."""

    table: str
    row: int
    slot: Slot


class Seen(NamedTuple):
    """The results of reviewing a bundle, which a law compares before and after its change."""

    actions: tuple[str | None, ...]
    is_clear: bool
    fingerprints: tuple[str, ...]
    """The fingerprint of each packet."""
    free_text: str
    """The label and text of every note and leftover, joined together."""
    sources: frozenset[str]
    """The rows that the decisions rest on."""
    line_ids: frozenset[str]

    @property
    def is_refused(self) -> bool:
        return REFUSED in self.actions


def _grid(rows: Rows) -> Grid:
    columns = list(dict.fromkeys(chain(*rows)))
    grid = [columns]
    for row in rows:
        grid.append([row.get(column, "") for column in columns])
    return grid


def _grids(tables: Tables) -> dict[str, Grid]:
    return {name: _grid(rows) for name, rows in tables.items()}


def _with_cell(tables: Tables, table: str, index: int, column: str, text: str) -> dict[str, Grid]:
    rows = list(tables[table])
    rows[index] = rows[index] | {column: text}
    return _grids(tables | {table: rows})


class Laws:
    """Checks the laws of reading on one kit."""

    def __init__(self, workspace: Workspace, kit: Kit, *, is_seeded: bool = False) -> None:
        self.workspace = workspace
        self.kit = kit
        self.tables = tables_of(kit)
        self.is_seeded = is_seeded
        """Whether the user gave Hypothesis a seed. If not, every run draws the same bundles."""
        self.settings = ""
        """The recon.toml of every bundle."""
        self.by_name = {table.name: table for table in self.tables.tables}

    def check(self, law: str, examples: int = EXAMPLES) -> int:
        """Returns how many bundles tested a law. Raises AssertionError for one that breaks it."""
        packets = []
        if sets := self.workspace.sets(self.kit.name):
            names = list(sets[0].paths)[:PACKETS_A_SET]
            packets = [sets[0].packet(name) for name in names]
        self.settings = settings_for(self.kit, packets)
        drawn = bundles(self.kit, packets)
        if law == "a_remark_never_clears":  # few drawn bundles are clear, so more are looked for
            drawn = self._clear_bundles(packets) | drawn
        test_law: Callable[[st.DataObject, Tables, Seen], bool] = getattr(self, law)
        bundles_tested = 0

        @settings(
            # Hypothesis's default is 100, so a profile with more examples scales these up too.
            max_examples=max(1, examples * settings().max_examples // 100),
            derandomize=not self.is_seeded,
            deadline=None,
            database=None,
            phases=PHASES,
            suppress_health_check=list(HealthCheck),
        )
        @given(tables=drawn, data=st.data())
        def run(tables: Tables, data: st.DataObject) -> None:
            nonlocal bundles_tested
            before = self._see(_grids(tables))
            if before.is_refused:
                return
            did_law_apply = test_law(data, tables, before)
            if did_law_apply:
                bundles_tested += 1

        run()
        return bundles_tested

    def _clear_bundles(self, packets: Sequence[Packet]) -> st.SearchStrategy[Tables]:
        """Draws bundles that clear: packets without their notes, or cut down to one line."""
        main = self.tables.main.name
        clear = []
        for packet in packets:
            whole = written(self.kit, [packet.changed(notes=[])])
            whole.pop("notes", None)
            shared = {name: rows for name, rows in whole.items() if self.by_name[name].is_shared}
            candidates = [whole]
            for row in whole[main][:MOST_ROWS_TRIED_ALONE]:
                candidates.append(shared | {main: [row]})
            for tables in candidates:
                if self._see(_grids(tables)).is_clear:
                    clear.append(tables)
                    break
        return st.sampled_from(clear) if clear else st.nothing()

    def _see(self, grids: Mapping[str, Grid], form: str = ",") -> Seen:
        """Saves the tables as files, reviews them, and returns the results."""
        with _saved(grids, self.settings, form) as folder:
            reviewer = Reviewer(self.workspace, rulings_file=folder / "rulings.csv")
            found = Finder(self.workspace, self.kit).find([folder])
            all_reviewed = [reviewer.review(source) for source in found]
        reviews = [reviewed.review for reviewed in all_reviewed]
        packets = [reviewed.packet for reviewed in all_reviewed if reviewed.packet]
        texts = []
        for review in reviews:
            texts += [f"{note.label} {note.text}" for note in (*review.notes, *review.leftovers)]
        sources = set()
        line_ids = set()
        for packet in packets:
            for line in packet.line_ids():
                line_ids.add(line)
                sources.update(packet.sources(line))
        return Seen(
            actions=tuple(review.action for review in reviews),
            is_clear=all(map(self._is_clear, reviews)),
            fingerprints=tuple(map(fingerprint, packets)),
            free_text=" ".join(texts),
            sources=frozenset(sources),
            line_ids=frozenset(line_ids),
        )

    def _is_clear(self, review: Review) -> bool:
        if not review.lines or self.kit.severity(review.lines) is not Severity.CLEAR:
            return False
        return not any(note.needs_ruling for note in (*review.notes, *review.leftovers))

    def _filled(self, tables: Tables) -> Iterator[Place]:
        """Yields the place of each cell that states a value."""
        for name, rows in tables.items():
            for index, row in enumerate(rows):
                for column, slot in self.by_name[name].slot_of.items():
                    if row.get(column, "") not in NOT_STATED:
                        yield Place(name, index, slot)

    def _with_text(
        self, data: st.DataObject, tables: Tables, text: str
    ) -> Iterator[dict[str, Grid]]:
        """Yields the bundle with a text in each kind of place."""
        grids = _grids(tables)
        name = data.draw(st.sampled_from(list(grids)), label="table")
        main = self.tables.main.name
        header, first, *rest = grids[main]
        yield grids | {name: [[text], *grids[name]]}  # as a title
        yield grids | {name: [*grids[name], [], [text]]}  # as a footnote
        yield grids | {"other": [[text]]}  # in a file of its own
        yield grids | {main: [[*header, "extra"], [*first, text], *rest]}  # in an unknown column
        yield grids | {main: [[*header, NOTE], [*first, text], *rest]}  # as a note
        yield _without(grids, name) | {f"{name} {text}": grids[name]}  # in a file's name

    # Each law asserts what must be true, and returns False if it does not apply to this bundle.
    # A row's number in its file is its index + 2, since the header is row 1.

    def nothing_is_dropped(self, data: st.DataObject, tables: Tables, before: Seen) -> bool:
        """Text that is added anywhere is kept as a note or a leftover, or causes a refusal."""
        text = data.draw(_WORDS, label="text")
        for grids in self._with_text(data, tables, text):
            after = self._see(grids)
            assert after.is_refused or text in after.free_text, f"{text!r} is lost in {grids}"
        return True

    def added_text_never_clears(self, data: st.DataObject, tables: Tables, before: Seen) -> bool:
        """Adding text never clears a packet that was stopped."""
        text = data.draw(_WORDS | st.sampled_from(["All clear", "Approved.", "OK"]), label="text")
        if before.is_clear:
            return False
        for grids in self._with_text(data, tables, text):
            assert not self._see(grids).is_clear, f"{text!r} clears {grids}"
        return True

    def a_remark_never_clears(self, data: st.DataObject, tables: Tables, before: Seen) -> bool:
        """A clear packet no longer clears once a remark is appended to a cell that it rests on."""
        if not before.is_clear:
            return False
        cells = []
        for name, rows in tables.items():
            for index, row in enumerate(rows):
                if self._matters_to_packet(name, index, before):
                    columns = [column for column in row if row[column] and column != NOTE]
                    cells += [(name, index, column) for column in columns]
        remark = data.draw(_WORDS, label="remark")
        for name, index, column in data.draw(st.permutations(cells), label="cells")[:MOST_REMARKS]:
            text = data.draw(st.sampled_from(_REMARKS)).format(tables[name][index][column], remark)
            after = self._see(_with_cell(tables, name, index, column, text))
            assert not after.is_clear, f"{text!r} clears, in {column} in row {index + 2} of {name}"
        return True

    def _matters_to_packet(self, table: str, index: int, seen: Seen) -> bool:
        """Whether a row matters to the packet. A shared row does only if a decision rests on it."""
        return not self.by_name[table].is_shared or f"{table}.csv row {index + 2}" in seen.sources

    def map_agrees_with_review(self, data: st.DataObject, tables: Tables, before: Seen) -> bool:
        """`recon map` never says that all is accounted for while a review refuses the packet."""
        changed = []
        for name, index, slot in _draw_cells(data, list(self._filled(tables)), most=2):
            spoiled = data.draw(st.sampled_from(["", "03/04/2026", "1,000", "qax"]), label="cell")
            changed.append(_with_cell(tables, name, index, slot.heading, spoiled))
        for grids in changed:
            with _saved(grids, self.settings) as folder:
                kit, contents = Finder(self.workspace, self.kit).contents(folder)
                questions = survey(kit, contents)
            is_refused = self._see(grids).is_refused
            assert not (questions.is_settled and is_refused), f"`recon map` is content with {grids}"
        return bool(changed)

    def a_value_is_read_whole(self, data: st.DataObject, tables: Tables, before: Seen) -> bool:
        """A value with something added to it, such as "3 x9", is never read as the value alone."""
        typed = []
        for cell in self._filled(tables):
            if not self.by_name[cell.table].is_shared and cell.slot.type is not str:
                typed.append(cell)
        for name, index, slot in _draw_cells(data, typed, most=4):
            text = data.draw(st.sampled_from(_SPOILS)).format(tables[name][index][slot.heading])
            after = self._see(_with_cell(tables, name, index, slot.heading, text))
            is_strict = slot.type in (date, Decimal, int, bool) and not slot.column.read
            # A column with a looser type may accept the damaged text, but as a different value.
            is_changed = not is_strict and after.fingerprints != before.fingerprints
            assert after.is_refused or is_changed, f"{text!r} is read in part, in {slot.heading}"
        return bool(typed)

    def less_never_clears_more(self, data: st.DataObject, tables: Tables, before: Seen) -> bool:
        """Emptying a cell never clears a packet, unless the kit says what an empty cell means."""
        if before.is_clear:
            return False
        cells = [cell for cell in self._filled(tables) if not _declares_empty(cell.slot)]
        for name, index, slot in _draw_cells(data, cells, most=8):
            after = self._see(_with_cell(tables, name, index, slot.heading, ""))
            assert not after.is_clear, (
                f"emptying {slot.heading} in row {index + 2} of {name} clears the packet. If that "
                "is right, say what an empty cell means, with Column(empty=...)"
            )
        return bool(cells)

    def a_table_serves_only_its_own(
        self, data: st.DataObject, tables: Tables, before: Seen
    ) -> bool:
        """A shared table that is titled for something else is never used without a mention."""
        shared = [name for name in tables if self.by_name[name].is_shared]
        other = data.draw(_WORDS, label="another's name").title()
        # Columns such as `market` say whom a row serves. Without them, only the title says so.
        scope_columns = scopes_of(self.tables)
        for name in shared:
            unscoped = _grid([_without(row, *scope_columns) for row in tables[name]])
            rest = _without(_grids(tables), name)
            in_its_name = {f"{other} {name}": unscoped}
            in_its_title = {name: [[other], *unscoped]}
            for titled in (in_its_name, in_its_title):
                after = self._see(rest | titled)
                assert after.is_refused or other in after.free_text, (
                    f"{name} for {other} serves all"
                )
        return bool(shared)

    def form_changes_nothing(self, data: st.DataObject, tables: Tables, before: Seen) -> bool:
        """The action does not depend on the order of rows, or on how they are saved in files."""
        main = self.tables.main.name
        shuffled = {name: data.draw(st.permutations(rows)) for name, rows in tables.items()}
        # A note that cites a line as "R6" means the sixth row, so then the order does matter.
        must_keep_order = any(line in before.free_text for line in before.line_ids)
        if must_keep_order:
            shuffled[main] = tables[main]
        grids = _grids(shuffled)
        may_be_split = len(tables[main]) > 1 and not must_keep_order
        if may_be_split and data.draw(st.booleans(), label="in two files"):
            header, first, *rest = grids[main]
            grids |= {main: [header, first], f"{main} 2": [header, *rest]}
        form = data.draw(st.sampled_from([",", ";", "\t", WORKBOOK]), label="form")
        note(f"changed to {grids}")
        after = self._see(grids, form)
        assert (after.actions, after.is_clear) == (before.actions, before.is_clear)
        return True


def _without(entries: Mapping[str, T], *keys: str) -> dict[str, T]:
    return {key: value for key, value in entries.items() if key not in keys}


def _draw_cells(data: st.DataObject, cells: Sequence[Place], most: int) -> list[Place]:
    """Draws at most `most` of these cells, and takes those of optional columns first.

    Emptying a required cell only gets the packet refused, which tests little.
    """
    start = data.draw(st.integers(0, len(cells)), label="first cell")
    rotated = [*cells[start:], *cells[:start]]
    return sorted(rotated, key=lambda cell: cell.slot.required)[:most]


def _declares_empty(slot: Slot) -> bool:
    """Whether the kit says what an empty cell means, as `discount: int = 0` does."""
    default = None if slot.required else slot.empty()
    has_a_default_value = isinstance(default, str | int | Decimal) and default != ""
    means_as_above = slot.column.carried
    return bool(slot.column.empty or means_as_above or has_a_default_value)


@contextmanager
def _saved(grids: Mapping[str, Grid], settings: str, form: str = ",") -> Iterator[Path]:
    """A folder that holds the tables: as CSV files, or as one workbook."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if settings:
            (folder / SETTINGS_FILE).write_text(settings, encoding="utf-8")
        if form == WORKBOOK:
            _write_workbook(folder / "bundle.xlsx", grids)
        else:
            for name, grid in grids.items():
                with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                    csv.writer(file, delimiter=form).writerows(grid)
        yield folder


def _write_workbook(path: Path, grids: Mapping[str, Grid]) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    for name, grid in grids.items():
        sheet = book.create_sheet(name)
        for row in grid:
            sheet.append([text or None for text in row])
    book.save(path)
