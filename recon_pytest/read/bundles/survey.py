"""Every choice about a bundle: those that a person has made, and those that wait for one."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice
from typing import TYPE_CHECKING

from ...core.cells import as_cell
from ...core.errors import InputError
from ...core.kit import Kit
from ...core.slots import slots_of
from ...core.text import counted, excerpt
from ..containers.sheets import Sheet, shown
from .building import Request
from .bundle import Bundle
from .contents import Contents
from .headers import IGNORE
from .leftovers import shortened
from .marks import Loose, shape_of
from .proposals import proposals
from .rows import Segment
from .scopes import scopes_of
from .tables import NOTE
from .understood import readings

if TYPE_CHECKING:
    from ..pdfs.documents import Document

SAMPLES = 3
PDF_TABLES = "Tables in PDFs"
_TYPED_BY_HAND = ("format", "ignore", "tables", "columns")
"""Settings that the choices of a heading or a sheet do the work of."""


@dataclass
class Choice:
    """One line of recon.toml."""

    place: tuple[str, ...]
    """Its keys in the file."""
    topic: str
    about: str = ""
    options: Sequence[str] = ()
    value: str = ""
    """What it is read as now, if anything."""
    is_needed: bool = False
    """Whether packets wait for it."""
    proposal: str | None = None
    is_sure: bool = False
    takes_text: bool = False
    packets: int = 0

    @property
    def name(self) -> str:
        return self.place[-1]


class Survey:
    def __init__(self, kit: Kit, contents: Contents) -> None:
        self.kit, self.contents, self.tables = kit, contents, contents.tables
        self.segments = readings(contents)
        self._unfinished = [segment for segment in self.segments if segment.header.lacking]
        self.waiting: Counter[str] = Counter()
        """How many packets wait for each setting, and each leftover by its label and text."""
        self.asked: Mapping[tuple[str, ...], Request] = {}
        self.gaps: set[str] = set()

    def choices(self) -> list[Choice]:
        """What most packets wait for comes first."""
        with suppress(InputError):  # it cannot be built until its columns are mapped
            self._count(Bundle(self.kit, self.contents))
        found: dict[tuple[str, ...], Choice] = {}
        of_tables = (choice for segment in self.segments for choice in self._of_table(segment))
        for choice in (
            *of_tables,
            *self._of_loose(),
            *self._of_pdfs(),
            *self._of_settings(),
            *self._made(),
        ):
            found.setdefault(choice.place, choice)
        return sorted(found.values(), key=lambda each: (not each.is_needed, -each.packets))

    def _count(self, bundle: Bundle) -> None:
        for name in bundle.packets:
            for part_id, part in bundle.parts(name).items():
                try:
                    left = bundle.packet(name, part_id, part).leftovers
                except InputError as error:
                    self.waiting.update(error.setting)
                else:
                    self.waiting.update({each for one in left for each in (one.label, one.text)})
                    self.gaps.update(each.text for each in left if each.label == "gap")
        self.asked = bundle.asked

    def _elsewhere(self, column: str) -> set[str]:
        return set().union(*(segment.values(column) for segment in self.contents.segments))

    def _of_table(self, segment: Segment) -> Iterator[Choice]:
        sheet, table, header = segment.sheet, segment.table, segment.header
        topic = f"{sheet.label} is the table {table.name}"
        is_found = segment in self.contents.segments or (sheet, table) in self.contents.headless
        yield self._of_sheet(sheet, topic, table.name, is_found=is_found)
        proposed = proposals(header, segment.lines, self._elsewhere)
        for position in range(len(header.headings)):
            choice = self._of_column(segment, position, topic)
            if choice.is_needed and position in proposed:
                choice.proposal, choice.is_sure = proposed[position]
            if choice.about or choice.value:
                yield choice
        offered = {each.column for each in proposed.values()}
        given = {column.name for column in header.columns.values()}
        for column in (
            each
            for each in table.columns
            if each not in given and each in {*table.slot_of, self.tables.key}
        ):
            slot, value = (
                table.slot_of.get(column),
                as_cell(header.vocabulary.settings.constants.get(table.name, {}).get(column)),
            )
            is_needed = column in header.lacking and column not in offered
            about = f"the {column} of every row, since no column gives it"
            options = slot.choices if slot else ()
            yield Choice(
                ("constants", table.name, column),
                topic,
                about,
                options,
                value,
                is_needed,
                takes_text=not options,
            )

    def _of_sheet(self, sheet: Sheet, topic: str, value: str, *, is_found: bool = True) -> Choice:
        shape = shape_of(sheet)
        key = (
            self.contents.marks.key_for(shape, sheet.label, sheet.name or sheet.path.name) or shape
        )
        options = [IGNORE, NOTE, *(table.name for table in self.tables.tables)]
        choice = Choice(("leftovers", key), topic, "what this sheet or file is", options, value)
        return (
            choice
            if is_found
            else replace(choice, value="", is_needed=True, proposal=value, is_sure=True)
        )

    def _of_column(self, segment: Segment, position: int, topic: str) -> Choice:
        header, table, heading = segment.header, segment.table, segment.header.headings[position]
        cells = dict.fromkeys(shown(line[position]) for _, line in segment.lines[:1000])
        samples = ", ".join(excerpt(text, 30) for text in islice(filter(None, cells), SAMPLES))
        options = [IGNORE, *table.columns]
        if wide := table.form.wide and table.form.wide(heading):
            options.append(
                _written(wide["column"], ((n, v) for n, v in wide.items() if n != "column"))
            )
        choice = Choice(
            ("headings", table.name, heading),
            topic,
            samples,
            options,
            takes_text=bool(table.form.wide),
        )
        if column := header.columns.get(header.parts.get(position, position)):
            choice.value = _written(column.name, column.fixed)
        elif position in header.ignored:
            choice.value = IGNORE
        else:
            is_filled = any(line[position] != "" for _, line in segment.lines)
            choice.is_needed = is_filled and position in segment.unknown
            choice.packets = self.waiting[f"column {heading.removeprefix('column ')}"]
        return choice

    def _of_loose(self) -> Iterator[Choice]:
        topic, marks = "In no table", self.contents.marks
        read = {segment.sheet for segment in self.segments}
        gaps = (Loose("gap", text, "the tables") for text in sorted(self.gaps))
        texts = [*self.contents.loose, *gaps]
        for stray in (stray for stray in self.contents.strays if stray.sheet not in read):
            key = marks.key_for(stray.key, stray.name) or stray.key
            choice = (
                self._of_sheet(stray.sheet, topic, "")
                if stray.sheet
                else Choice(("leftovers", key), topic, options=[IGNORE, NOTE])
            )
            choice.value = marks.of(choice.name) or ""
            if stray.parts:
                choice.about, choice.is_needed = excerpt(stray.parts[0].text, 70), not choice.value
                choice.packets = self.waiting[stray.parts[0].label]
                yield choice
            texts += (each for each in stray.parts if each.is_unread and choice.value == NOTE)
        for loose in texts:
            yield self._of_text(loose, topic)

    def _of_text(self, loose: Loose, topic: str) -> Choice:
        """A title may say what its table is for, and a label above a table may be a column."""
        marks = self.contents.marks
        table = next((each.table for each in self.segments if loose in each.titles), None)
        about, packets = f"{loose.label}, at {loose.place}", self.waiting[shortened(loose.text)]
        if table and loose.label.startswith("column ") and not marks.of_text(loose):
            heading = ("headings", table.name, loose.label.removeprefix("column "))
            return Choice(
                heading,
                topic,
                loose.text,
                [IGNORE, *table.columns],
                is_needed=True,
                packets=packets,
            )
        scopes = [
            each
            for each in (self.tables.key, *scopes_of(self.tables))
            if table and each in table.columns
        ]
        options = [IGNORE] if loose.is_unread else [IGNORE, NOTE]
        options += (
            f"{each}={shlex.quote(value)}"
            for each in scopes[1:] or scopes
            for value in sorted(self._elsewhere(each))[:20]
        )
        value = marks.of_text(loose) or ""
        keys = ("leftovers", marks.key_of_text(loose) or loose.key)
        return Choice(
            keys, topic, about, options, value, not value, takes_text=bool(table), packets=packets
        )

    def _of_pdfs(self) -> Iterator[Choice]:
        topic, main = "Labels in PDFs", self.tables.main
        for document in self.contents.documents:
            for key, (read_as, grid) in document.panels.items():
                first = grid.rows[0].texts()[grid.names]
                about = f"page {grid.page}: {counted(len(grid.rows), 'row')}, from {first}"
                yield Choice(("leftovers", key), PDF_TABLES, about, [main.name, IGNORE], read_as)
            yield from self._of_labels(document, topic)

    def _of_labels(self, document: "Document", topic: str) -> Iterator[Choice]:
        """What a PDF's labels may give, of the details that its tables lack."""
        from ..pdfs.details import earliest_date

        main, vocabulary = self.tables.main, self.contents.vocabularies[self.tables.main]
        own = [each for each in self._unfinished if each.sheet in document.sheets]
        lacking = {name for each in own for name in each.header.lacking}
        if not lacking:
            return
        options = [self.tables.key, *(slot.heading for slot in main.details), IGNORE]
        dates = [
            slot.heading for slot in main.details if slot.type is date and slot.heading in lacking
        ]
        earliest = earliest_date(document.labels) if dates else None
        for label in document.labels:
            choice = Choice(("headings", main.name, label.label), topic, label.value, options)
            # `Source batch ID` may be the lot, and `Batch size` is not.
            words = label.label.split()
            endings = (" ".join(words[start:]) for start in range(len(words)))
            likely = lacking.intersection(
                name for each in endings for name in vocabulary.usual(each)
            )
            choice.proposal = dates[0] if label is earliest else min(likely, default=None)
            choice.is_needed = bool(choice.proposal) and not vocabulary.mapped(label.label)
            yield choice

    def _of_settings(self) -> Iterator[Choice]:
        settings = self.contents.settings
        for keys, request in self.asked.items():
            near, packets = list(request.options), request.packets
            about = "it matches nothing: give the name that the other table has for it"
            choice = Choice(
                keys, "Names that match nothing", about, near, is_needed=True, takes_text=True
            )
            choice.proposal, choice.packets = next(iter(near), None), len(packets)
            yield choice
        for name, slot in slots_of(type(settings)).items():
            value = getattr(settings, name)
            if not isinstance(value, dict) and name not in _TYPED_BY_HAND:
                options = ("yes", "no") if slot.type is bool else slot.choices
                text = as_cell(value) if name in settings.model_fields_set else ""
                choice = Choice(
                    (name,),
                    "Settings",
                    slot.description or "",
                    options,
                    text,
                    takes_text=not options,
                )
                choice.packets = self.waiting[name]
                choice.is_needed = bool(choice.packets)
                yield choice

    def _made(self) -> Iterator[Choice]:
        """Whatever else recon.toml says, so that it can be undone."""
        stated = self.contents.settings.model_dump(exclude_unset=True, exclude={"format", "typed"})
        for keys, value in _leaves((), stated):
            yield Choice(
                keys, "Other choices", ".".join(keys[:-1]), value=as_cell(value), takes_text=True
            )


def _leaves(keys: tuple[str, ...], value: object) -> Iterator[tuple[tuple[str, ...], object]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _leaves((*keys, key), each)
    else:
        yield keys, value


def _written(column: str, fixed: Iterable[tuple[str, str]]) -> str:
    return " ".join([column, *(f"{name}={shlex.quote(value)}" for name, value in sorted(fixed))])
