"""Reads what a table's titles and names say that it is for. What is not read is loose."""

import re
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from ...core.cells import as_cell, read_cell
from ...core.columns import CellText
from ...core.settings import BundleSettings
from ...core.slots import Slot
from ...core.values import squashed
from .headers import IGNORE
from .marks import NAME, OUTDATED_TITLE, Loose, Marks
from .periods import Periods
from .rows import Segment
from .tables import NOTE, Table, Tables
from .titles import Known, Title, key_of, read_title
from .wording import COPY_MARK


def known_values(tables: Tables, segments: Sequence[Segment], settings: BundleSettings) -> Known:
    """The packets' ids, what the packets and the shared rows are for, and each needed choice."""
    known: dict[str, tuple[str, str]] = {}
    for slot in (slot for table in tables.tables for slot in table.slots if _is_a_choice(slot)):
        for choice in slot.choices:
            spellings = filter(None, [choice, *slot.column.spellings.get(choice, "").split(",")])
            known |= {key_of(each.strip()): (slot.heading, choice) for each in spellings}
    for column in scopes_of(tables):
        found = {as_cell(getattr(settings, column, ""))}
        for segment in segments:
            found |= segment.values(column)
        parts = {part.strip() for text in found for part in (text, *re.split("[;,+/&]", text))}
        known |= {key_of(part): (column, part) for part in sorted(parts) if part}
    for segment in (segment for segment in segments if not segment.table.form.covers_others):
        known |= {key_of(name): (tables.key, name) for name in segment.values(tables.key)}
    return known


def _is_a_choice(slot: Slot) -> bool:
    return bool(slot.choices) and (slot.required or slot.column.required)


def scopes_of(tables: Tables) -> list[str]:
    """The details that say which rows of a shared table serve a packet."""
    return [
        slot.heading for slot in tables.main.details if slot.column.scope and not slot.column.read
    ]


def stated_in(mark: str | None) -> dict[str, str]:
    """What a mark such as `market=EU` gives."""
    pairs = (pair.partition("=") for pair in shlex.split(mark or ""))
    return {column.lower(): value for column, sign, value in pairs if sign}


class Scopes:
    def __init__(
        self,
        tables: Tables,
        marks: Marks,
        known: Known,
        stated: Mapping[str, set[str]],
        segments: Sequence[Segment] = (),
    ) -> None:
        """`stated` has the values that the packets give for each scope."""
        self.tables, self.marks, self.known, self.stated = tables, marks, known, stated
        self.periods = Periods(segments)
        self._title = cache(lambda text: read_title(text, tables, known))

    def reading(self, loose: Loose) -> Title:
        """What a text says as a title, even if it says more besides."""
        text = COPY_MARK.sub("", loose.text) if loose.label == NAME else loose.text
        return self._title(text)

    def title(self, loose: Loose) -> Title | None:
        """None unless every word of the text is accounted for."""
        if loose.is_unread or (title := self.reading(loose)).says_more:
            return None
        return title

    def supply(
        self, table: Table, lacking: Sequence[str], texts: Sequence[Loose]
    ) -> dict[str, str]:
        """Values, from a table's titles and names, for the columns that it must have."""
        found = defaultdict(set)
        for loose in texts:
            title = self.title(loose)
            named = [*stated_in(self.marks.of_text(loose)).items(), *(title.named if title else ())]
            if table is self.tables.main and not named and (name := self._as_an_id(loose)):
                named = [(self.tables.key, name)]
            for column, value in named:
                found[column].add(value)
        return {column: found[column].pop() for column in lacking if len(found[column]) == 1}

    def _as_an_id(self, loose: Loose) -> str | None:
        """A sheet that is called `P-41`, or a file `results P-41`, is that packet's."""
        words = [
            word for word in re.split("[ _]", loose.text) if word.lower() not in self.tables.words
        ]
        is_a_code = len(words) == 1 and re.fullmatch(r"[A-Z]{1,5}[-/]?\d[\w/-]*", words[0])
        is_a_time = re.match(r"(?i)(?:wk?|q|fy|v|sheet)\d", "".join(words))
        return words[0] if loose.label == NAME and is_a_code and not is_a_time else None

    def settle(self, segment: Segment) -> list[Loose]:
        """Gives the segment what its titles say. Gives back those that are not accounted for."""
        unsettled = []
        for loose in segment.titles:
            is_in_doubt = self.periods.is_in_doubt(segment.table, loose.text)
            if is_in_doubt and self.marks.of_text(loose) and not self.marks.exact_key(loose):
                # An answer about `Limits 2026` does not cover `Limits 2019`.
                loose = loose._replace(label=OUTDATED_TITLE)
            if not self._settles(segment, loose, self.marks.of_text(loose)):
                unsettled.append(loose)
        return unsettled

    def _settles(self, segment: Segment, loose: Loose, answer: str | None) -> bool:
        if answer == NOTE:
            return False
        reading = self.reading(loose)
        if answer == IGNORE:
            # Its other words are passed over, but `Acme limits in ppb` still gives its unit.
            for unit in reading.units if reading.says_more else ():
                _give_unit(segment, unit, loose.text)
            return False
        if stated := stated_in(answer):
            return self._take(segment, loose, Title(list(stated.items()), units=reading.units))
        title = self._in(segment, loose)
        return title is not None and self._take(segment, loose, title)

    def is_unscoped(self, segment: Segment) -> bool:
        """Whether a shared table fails to say for which market, say, when the packets name one."""
        table = segment.table
        scopes = {column for column in self.stated if column in table.columns}
        return table.is_shared and not scopes <= segment.header.given

    def _in(self, segment: Segment, loose: Loose) -> Title | None:
        """A title may shorten a name that its own table gives in full, as a sheet's name must."""
        if self.periods.is_in_doubt(segment.table, loose.text):
            return None
        if (title := self.title(loose)) or loose.is_unread:
            return title
        for column in (self.tables.key, *self.stated):
            names = segment.values(column)
            for name in names if len(names) == 1 else ():
                words = name.split()
                for start in (" ".join(words[:end]) for end in range(len(words) - 1, 0, -1)):
                    whole = re.sub(
                        rf"(?i)(?<![^\W_]){re.escape(start)}(?![^\W_])",
                        name.replace("\\", ""),
                        loose.text,
                    )
                    if whole != loose.text and not self._title(whole).says_more:
                        return self._title(whole)
        return None

    def _take(self, segment: Segment, loose: Loose, title: Title) -> bool:
        named = defaultdict(set)
        for column, value in title.named:
            named[column].add(value)
        months = self._months(segment, title)
        if months is None or (title.has_span and segment.table.is_shared):
            return False
        gives = all(self._give(segment, *each) for each in (named | months).items())
        return gives and all(_give_unit(segment, unit, loose.text) for unit in title.units)

    def _months(self, segment: Segment, title: Title) -> dict[str, set[str]] | None:
        """A month says when a table was made, unless its rows need one. None if unreadable."""
        slots = (
            slot for slot in self.tables.main.details if slot.column.scope and slot.column.read
        )
        found = {}
        for slot in slots if title.months else ():
            if slot.heading in segment.table.columns and slot.heading not in segment.header.given:
                try:
                    found[slot.heading] = {
                        as_cell(read_cell(slot, CellText(m))) for m in title.months
                    }
                except ValueError:
                    return None if segment.table is self.tables.main else {}
        return found

    def _give(self, segment: Segment, column: str, named: set[str]) -> bool:
        header, table = segment.header, segment.table
        if column not in table.columns:
            return not table.is_shared or self.stated.get(column, named) <= named
        if column in header.given:
            slot = table.slot_of.get(column)
            written = {
                key_of(part)
                for each in segment.values(column)
                for part in (each, *re.split("[;,+/&]", each))
            }
            if (slot and slot.choices) or not written:
                return len(named) == 1 or bool(written)
            if not set(map(key_of, named)) <= written:
                return False
        if len(named) == 1:
            if column not in header.given:
                header.assumed[column] = "from a title or name"
            header.constants.setdefault(column, min(named))
        return len(named) == 1 or column in header.given or not table.is_shared


def _give_unit(segment: Segment, unit: str, title: str) -> bool:
    """To the columns that the title speaks of, or else to all that have a unit."""
    header, words = segment.header, {key_of(word) for word in re.findall(r"\w+", title)}
    measured = segment.table.having(lambda slot: slot.column.unit)
    spoken_of = {
        c for heading, cs in segment.table.usual.items() if key_of(heading) in words for c in cs
    }
    chosen = spoken_of.intersection(measured) or set(measured)
    positions = [n for n, column in header.columns.items() if column.name in chosen]
    if any(squashed(header.units.get(n) or unit) != squashed(unit) for n in positions):
        return False
    header.units |= dict.fromkeys(positions, unit)
    return bool(positions)
