"""Applies what a table's titles, and the names of its file and sheet, say about its rows.

A scope is a column, such as the market, that says which packets a shared row serves. The title `EU
limits` gives that column a value. A title that is not wholly understood stays loose.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import chain

from ...core.cells import as_cell, read_cell
from ...core.columns import CellText
from ...core.settings import BundleSettings
from ...core.values import squashed
from .headers import IGNORE, Header
from .marks import NAME, OUTDATED_TITLE, LooseText, Marks
from .periods import Periods
from .rows import Segment
from .tables import NOTE, Table, Tables
from .titles import Known, Title, key_of, read_title
from .wording import COPY_MARK


def known_values(tables: Tables, segments: Sequence[Segment], settings: BundleSettings) -> Known:
    """Return the values that a title may name.

    Those are the choices of required columns (`Lunch`), the scopes' values (`EU`), and the ids.
    """
    known = _choices_of_required_columns(tables)
    for column in scopes_of(tables):
        texts = {as_cell(getattr(settings, column, ""))}
        for segment in segments:
            texts |= segment.values(column)
        names = {part.strip() for part in _with_their_parts(texts)}
        for name in sorted(names - {""}):
            known[key_of(name)] = (column, name)
    for segment in segments:
        if not segment.table.form.covers_others:
            for name in segment.values(tables.key):
                known[key_of(name)] = (tables.key, name)
    return known


def _choices_of_required_columns(tables: Tables) -> dict[str, tuple[str, str]]:
    """Return each choice of a required column, with that column, by each of its spellings."""
    known = {}
    for slot in chain.from_iterable(table.slots for table in tables.tables):
        if not (slot.required or slot.column.required):
            continue
        for choice in slot.choices:
            others = slot.column.spellings.get(choice, "").split(",")
            for spelling in filter(None, [choice, *others]):
                known[key_of(spelling.strip())] = (slot.heading, choice)
    return known


def _with_their_parts(texts: Iterable[str]) -> Iterator[str]:
    """Yield each text and then its parts, since `EU, UK` may be one name or two."""
    for text in texts:
        yield text
        yield from re.split("[;,+/&]", text)


def scopes_of(tables: Tables) -> list[str]:
    """Return the details, such as the market, that say which shared rows serve a packet.

    A scope with its own function to read cells, such as a month, is left out. `Scopes._months`
    reads such a scope from a title.
    """
    scopes = []
    for slot in tables.main.details:
        if slot.column.scope and not slot.column.read:
            scopes.append(slot.heading)
    return scopes


def stated_in(mark: str | None) -> dict[str, str]:
    """Returns the values that an answer such as `market=EU` gives."""
    stated = {}
    for pair in shlex.split(mark or ""):
        column, sign, value = pair.partition("=")
        if sign:
            stated[column.lower()] = value
    return stated


class Scopes:
    """Reads titles in the light of the values that a bundle is known to have."""

    def __init__(
        self,
        tables: Tables,
        marks: Marks,
        known: Known,
        of_packets: Mapping[str, set[str]],
        segments: Sequence[Segment] = (),
    ) -> None:
        """`of_packets` has the values that the packets give for each scope."""
        self.tables = tables
        self.marks = marks
        self.known = known
        self.of_packets = of_packets
        self.periods = Periods(segments)
        self._title = cache(lambda text: read_title(text, tables, known))

    @cached_property
    def _ids(self) -> set[str]:
        """The ids of the bundle's packets."""
        return {value for column, value in self.known.values() if column == self.tables.key}

    def reading(self, loose: LooseText) -> Title:
        """Read a text as a title, even if some of its words are not understood."""
        text = COPY_MARK.sub("", loose.text) if loose.label == NAME else loose.text
        return self._title(text)

    def title(self, loose: LooseText) -> Title | None:
        """Return the same as `reading` if every word of the text is understood, or else None."""
        if loose.is_unread:
            return None
        title = self.reading(loose)
        return None if title.says_more else title

    def supply(
        self, table: Table, lacking: Sequence[str], texts: Sequence[LooseText]
    ) -> dict[str, str]:
        """Returns a value for each lacking column of which the titles name exactly one."""
        values = defaultdict(set)
        for loose in texts:
            named = list(stated_in(self.marks.of_text(loose)).items())
            if title := self.title(loose):
                named += title.named
            # A name that says nothing else may give the main table its packet's id.
            may_give_an_id = table is self.tables.main and not named
            if may_give_an_id and (name := self._as_an_id(loose)):
                named = [(self.tables.key, name)]
            for column, value in named:
                values[column].add(value)
        return {column: values[column].pop() for column in lacking if len(values[column]) == 1}

    def _as_an_id(self, loose: LooseText) -> str | None:
        """Return the packet's id in a sheet's or file's name, such as `P-41` in `results P-41`."""
        words = re.split("[ _]", loose.text)
        others = [word for word in words if word.lower() not in self.tables.words]
        if loose.label != NAME or len(others) != 1:
            return None
        (word,) = others
        is_a_code = re.fullmatch(r"[A-Z]{1,5}[-/]?\d[\w/-]*", word)
        is_a_period_or_serial = re.match(r"(?i)(?:wk?|q|fy|v|sheet)\d", word)  # as `Q3` or `V2` is
        return word if is_a_code and not is_a_period_or_serial else None

    def settle(self, segment: Segment) -> list[LooseText]:
        """Give a segment the values and units in its titles. Return the titles that stay loose."""
        unsettled = []
        for loose in segment.titles:
            is_in_doubt = self.periods.is_in_doubt(segment.table, loose.text)
            if is_in_doubt and self.marks.of_text(loose) and not self.marks.exact_key(loose):
                # An answer about `Limits 2026` does not cover `Limits 2019`.
                loose = loose._replace(label=OUTDATED_TITLE)
            if not self._apply_with_answer(segment, loose, self.marks.of_text(loose)):
                unsettled.append(loose)
        return unsettled

    def carry_down(self, above: Segment, segment: Segment) -> list[LooseText]:
        """Give a segment the units and titles' values that it lacks, from the segment above it.

        `EU limits` still holds below a repeated header. In a shared table it even holds below a
        title such as `Apples`, since those rows would otherwise serve every market. Return the
        titles that do not fit the segment's rows.
        """
        titles_above = {title.text for title in above.titles}
        has_a_new_title = any(title.text not in titles_above for title in segment.titles)
        if has_a_new_title and not segment.table.is_shared:
            return []
        _carry_units_down(above.header, segment.header)
        unsettled = []
        for column, (loose, values) in above.given_by_titles.items():
            if column in segment.given_by_titles:
                continue
            segment.given_by_titles[column] = (loose, values)
            if segment.has_blanks(column) and not self._apply_values(segment, column, values):
                unsettled.append(loose)
        return unsettled

    def _apply_with_answer(self, segment: Segment, loose: LooseText, answer: str | None) -> bool:
        """Apply one title. Return True if all of it was applied, and False if it stays loose.

        `answer` is what recon.toml says about the title, if anything. If that is `note` or
        `ignore`, the title stays loose, so that it later becomes a note or is listed as ignored.
        """
        if answer == NOTE:
            return False
        reading = self.reading(loose)
        if answer == IGNORE:
            # Its other words are passed over, but `Acme limits in ppb` still gives its unit.
            if reading.says_more:
                for unit in reading.units:
                    _apply_unit(segment, unit, loose.text)
            return False
        if stated := stated_in(answer):
            return self._apply(segment, loose, Title(list(stated.items()), units=reading.units))
        title = self._title_of_table(segment, loose)
        return title is not None and self._apply(segment, loose, title)

    def is_unscoped(self, segment: Segment) -> bool:
        """Return whether some shared row lacks a scope, such as the market, that packets state."""
        table = segment.table
        scopes = {column for column in self.of_packets if column in table.columns}
        return table.is_shared and any(map(segment.has_blanks, scopes))

    def _title_of_table(self, segment: Segment, loose: LooseText) -> Title | None:
        """Read a text as `title` does, but in the light of the table that it stands over.

        Return None if a word is not understood, or if the title may be for another period.
        """
        if loose.is_unread or self.periods.is_in_doubt(segment.table, loose.text):
            return None
        if title := self.title(loose):
            return title
        # A title may shorten the one name that its table gives, as a sheet's name often must.
        for column in (self.tables.key, *self.of_packets):
            names = segment.values(column)
            if len(names) != 1:
                continue
            for text in _with_name_in_full(loose.text, names.pop()):
                title = self._title(text)
                if not title.says_more:
                    return title
        return None

    def _apply(self, segment: Segment, loose: LooseText, title: Title) -> bool:
        """Gives a table what its title says. Returns False if some of that cannot be given."""
        try:
            months = self._months(segment, title)
        except ValueError:
            # A month that cannot be read keeps a title loose only over the main table.
            if segment.table is self.tables.main:
                return False
            months = {}
        if title.has_span and segment.table.is_shared:
            return False  # The title may say that the shared rows hold only for a time.
        named = defaultdict(set)
        for column, value in title.named:
            named[column].add(value)
        for column, values in (named | months).items():
            if not self._apply_values(segment, column, values):
                return False
            segment.given_by_titles[column] = (loose, values)
        return all(_apply_unit(segment, unit, loose.text) for unit in title.units)

    def _months(self, segment: Segment, title: Title) -> dict[str, set[str]]:
        """Read a title's months for each column that needs one. Raise ValueError for a bad month.

        Where no column needs a month, the month says only when the table was made.
        """
        months: dict[str, set[str]] = {}
        if not title.months:
            return months
        for slot in self.tables.main.details:
            column = slot.heading
            takes_a_month = slot.column.scope and slot.column.read
            if not (takes_a_month and column in segment.table.columns):
                continue
            has_blank_shared_rows = segment.table.is_shared and segment.has_blanks(column)
            if column in segment.header.given and not has_blank_shared_rows:
                continue
            # A file's name has underscores where a cell would have dashes.
            cells = [CellText(text.replace("_", "-")) for text in title.months]
            months[column] = {as_cell(read_cell(slot, cell)) for cell in cells}
        return months

    def _apply_values(self, segment: Segment, column: str, in_title: set[str]) -> bool:
        """Give a table the values that its title names for a column. Return whether they fit."""
        header = segment.header
        table = segment.table
        if column not in table.columns:
            # With no such column, a shared table would serve every packet. That is right only if
            # the packets state no value other than those that the title names.
            in_packets = self.of_packets.get(column, set())
            if column == self.tables.key:
                in_packets = self._ids
            return not table.is_shared or in_packets <= in_title
        in_rows = set(map(key_of, _with_their_parts(segment.values(column))))
        if in_rows:
            return _apply_beside_rows(segment, column, in_title, in_rows)
        # The column is absent, or all its cells are blank.
        if len(in_title) > 1:
            # No row can take several values, so a shared table must have them in its own column.
            return not table.is_shared and column not in header.given
        (value,) = in_title
        header.constants[column] = value
        header.assumed[column] = "from a title or name"
        return True


def _apply_beside_rows(
    segment: Segment, column: str, in_title: set[str], in_rows: set[str]
) -> bool:
    """Fill a column's blanks from a title. Return whether the title fits the column's cells.

    `in_rows` has the `key_of` each value that the column holds.
    """
    has_blanks = segment.has_blanks(column)
    # A blank in a shared table would serve every packet, including those that the title leaves out.
    must_fill_blanks = has_blanks and segment.table.is_shared
    slot = segment.table.slot_of.get(column)
    if slot and slot.choices and not must_fill_blanks:
        return True  # The rows' own choices stand, whichever the title names.
    title_keys = set(map(key_of, in_title))
    if not title_keys <= in_rows:
        return False  # The title names a value that no row has.
    if len(in_title) > 1:
        return not must_fill_blanks  # No row can take several values.
    if has_blanks and in_rows != title_keys:
        return False  # The title is untrue of some rows, so it cannot say what a blank means.
    (value,) = in_title
    segment.header.constants.setdefault(column, value)
    return True


def _carry_units_down(above: Header, header: Header) -> None:
    """Give each column that has no unit the unit of the same heading in the header above."""
    units_by_heading = {above.headings[n]: above.units.get(n) for n in above.columns}
    for position in header.columns:
        if header.units.get(position) is None:
            header.units[position] = units_by_heading.get(header.headings[position])


def _with_name_in_full(title: str, name: str) -> Iterator[str]:
    """Yield the title with a shortened name written out, trying the longest match first.

    For the name `Oak Hill School`, the title `Oak Hill counts` gives `Oak Hill School counts`.
    """
    words = name.split()
    for end in reversed(range(1, len(words))):
        start = re.escape(" ".join(words[:end]))
        in_full = re.sub(rf"(?i)(?<![^\W_]){start}(?![^\W_])", name.replace("\\", ""), title)
        if in_full != title:
            yield in_full


def _apply_unit(segment: Segment, unit: str, title: str) -> bool:
    """Gives a unit to the columns that the title speaks of, or else to all that take a unit.

    Returns False if there is no such column, or if a heading states another unit.
    """
    header = segment.header
    words = {key_of(word) for word in re.findall(r"\w+", title)}
    spoken_of = set()
    for heading, columns in segment.table.usual.items():
        if key_of(heading) in words:
            spoken_of.update(columns)
    measured = set(segment.table.having(lambda slot: slot.column.unit))
    chosen = spoken_of & measured
    if not chosen:
        chosen = measured
    positions = [position for position, column in header.columns.items() if column.name in chosen]
    for position in positions:
        stated = header.units.get(position)
        if stated and squashed(stated) != squashed(unit):
            return False
    header.units |= dict.fromkeys(positions, unit)
    return bool(positions)
