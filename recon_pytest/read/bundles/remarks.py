"""Finds what a row says besides its values: remarks attached to names, colours and gaps.

A remark is a text such as `(revoked)` in `Apples (revoked)`. There is no list of warning words:
the user is asked once about anything that has the form of a remark.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate

from ...core.cells import NOT_STATED
from ...core.columns import Column
from ...core.values import squashed
from ..containers.sheets import Cell, Sheet, shown
from .headers import IGNORE
from .marks import LooseText, Marks
from .rows import Segment
from .tables import NOTE, Tables
from .wording import bare

_LETTER = r"[^\W\d_]"
_WORD_START = r"(?<![^\W_])"
_WORD_END = r"(?![^\W_])"
_COMMA_BEFORE_A_WORD = rf",(?= |{_LETTER}{{3}})"
_REMARK_START = re.compile(rf"[(\[{{;:–—]|{_COMMA_BEFORE_A_WORD}| -|- |--| / ")
"""Matches a sign that sets a remark apart from a name. The signs in `2,4-D` or `L-1/2` do not."""
_WORD = re.compile(rf"{_WORD_START}{_LETTER}+{_WORD_END}")
"""Matches a word, or a letter that stands alone, since `(P)` may be short for `pending`."""
_SIGN = re.compile(r"[?!*†‡]+|[(\[]\d[)\]]")
"""Matches a question mark, an exclamation mark, or the mark of a footnote."""
_LONG_WORD = rf"[\W_]*{_LETTER}{{3}}"
_TWO_LETTER_WORD = rf" {_LETTER}{{2}}{_WORD_END}"
_AFTER_AN_ID = re.compile(rf"(?<=\d)[A-Za-z]{{0,2}}({_LONG_WORD}.*|{_TWO_LETTER_WORD}.*)")
"""Captures words after an id's digits, as in `L-12 retest`. The `B` of `L-12B` is not captured."""
_BEFORE_AN_ID = re.compile(rf"({_LETTER}{{2}}\D*) [A-Z]{{1,5}}[-_/]?\d")
"""Captures words before an id, as in `HOLD L-12`."""
_BEFORE_A_NUMBER = re.compile(rf"(\D*?{_LETTER}{{3}}\D*?)[\W_]*\d")
"""Captures words before a number, as in `HOLD 1234` or `LCS-1`. One or two letters are no word."""
_CODE_PREFIX = re.compile(r"\b[A-Z]{1,3}(?=[-_/]?\d)")
"""Matches the capitals that start a code, such as the `S` of `S-4`."""


def remark_in(text: str, column: Column, *, is_id: bool = False) -> str:
    """The words that are attached to a name or an id, or else an empty text."""
    if column.part_of_name:
        text = re.sub(column.part_of_name, "", text)
    attached = _REMARK_START.search(text)
    rest = text[attached.start() :] if attached else ""
    if is_id or column.dated:  # Here, extra words are a remark even with no sign before them.
        name = text.removesuffix(rest)
        if words := _BEFORE_AN_ID.match(name) or _AFTER_AN_ID.search(name):
            return words[1].strip() + rest
    if _WORD.search(rest):
        return rest.strip()
    sign = _SIGN.search(text)
    return sign[0] if sign else ""


def remark(column: str, text: str, gist: str, caption: str = "") -> LooseText:
    return LooseText(f"remark in {column}", text, "", column=column, gist=gist, caption=caption)


def _has_unexpected_words(text: str, column: Column, headings: str) -> bool:
    """Whether a cell that should hold a code has words that its column's headings do not explain.

    `S-4` is a plain code, and `Register 2` only repeats the heading `register`.
    """
    if column.part_of_name:
        text = re.sub(column.part_of_name, "", text)
    words = re.findall(r"[^\W\d_]{2,}", _CODE_PREFIX.sub("", text))
    is_a_code = re.search(r"\d", text) and all(len(word) < 3 for word in words)
    if is_a_code:
        return False
    expected_words = re.findall(r"[a-z]+", headings)
    return any(word.lower() not in expected_words for word in words)


class Remarks:
    """Gives each row of a bundle the remarks that no one has accepted."""

    def __init__(self, tables: Tables, segments: Sequence[Segment], marks: Marks) -> None:
        self.tables = tables
        self.segments = segments
        self.marks = marks
        self.of_packets: dict[str, LooseText] = {}
        """The remarks in the packets' own rows, by their keys, whether or not they are answered."""
        self.of_shared_rows: dict[tuple[str, str], LooseText] = {}
        """The remarks in shared rows, by label and text. Most concern no packet."""
        self.on_names: defaultdict[str, defaultdict[str, list[LooseText]]] = defaultdict(
            lambda: defaultdict(list)
        )
        """By column and name, the unaccepted remarks that shared tables attach to that name."""
        self._shared_names_by_column: dict[str, set[str]] = {}
        for segment in segments:
            if not segment.sheet.is_from_a_pdf:  # A person looks at a PDF, and sees its remarks.
                self._add_names(segment)
                self._add_colours(segment)
                self._add_colouring_rules(segment)
                self._add_gaps(segment)

    def _add(self, segment: Segment, number: int | None, loose: LooseText) -> None:
        """Record a remark, and put it on its line unless recon.toml says to ignore it.

        `number` is the remark's line, or None if the remark concerns every row.
        """
        if segment.table.is_shared:
            self.of_shared_rows.setdefault((loose.label, loose.text), loose)
        else:
            self.of_packets.setdefault(loose.key, loose)
        if self.marks.of_text(loose) == IGNORE:
            return
        if number is None:
            segment.remarks.append(loose)
        else:
            segment.row_remarks[number].append(loose)

    # Names

    def _add_names(self, segment: Segment) -> None:
        """Add the remarks that are attached to the names and ids in a table."""
        for heading, column in self._columns_of_names(segment).items():
            caption = f"remark in {segment.table.about(heading)}"
            remarks_by_text = {}
            for text in segment.values(heading):
                if text in NOT_STATED:
                    continue
                should_be_a_code = column.coded is not None
                if should_be_a_code and _has_unexpected_words(
                    text, column, f"{heading}, {column.headings}"
                ):
                    remarks_by_text[text] = remark(heading, text, gist=text, caption=caption)
                elif gist := self._attached_words(segment, heading, column, text):
                    loose = remark(heading, text, gist, caption)
                    if segment.table.is_shared and column.scope:
                        self._add_on_scope(segment, loose)
                    else:
                        remarks_by_text[text] = loose
            if remarks_by_text:
                self._add_where_written(segment, heading, remarks_by_text)

    def _add_where_written(
        self, segment: Segment, heading: str, remarks_by_text: Mapping[str, LooseText]
    ) -> None:
        """Add each remark wherever one column has its text.

        The text may be in a wide table's heading, in a cell, or in a value given for every row.
        """
        header = segment.header
        sheet = segment.sheet
        for position, assigned in header.columns.items():
            in_wide_heading = dict(assigned.fixed).get(heading, "")
            if loose := remarks_by_text.get(in_wide_heading):
                self._add_name(segment, None, loose, sheet.place(segment.number, position))
            if assigned.name != heading:
                continue
            for number, cells in segment.lines:
                if loose := remarks_by_text.get(shown(cells[position])):
                    self._add_name(segment, number, loose, sheet.place(number, position))
        for_every_row = shown(header.constants.get(heading, ""))
        if loose := remarks_by_text.get(for_every_row):
            self._add_name(segment, None, loose, sheet.label)

    def _add_name(self, segment: Segment, number: int | None, loose: LooseText, place: str) -> None:
        loose = loose._replace(place=place)
        self._add(segment, number, loose)
        if segment.table.is_shared:
            self._attach_to_plain_name(loose)

    def _add_on_scope(self, segment: Segment, loose: LooseText) -> None:
        """Record a remark in a column that says which packets a shared row serves.

        `Beans (with pods)` is probably a crop's whole name. So the remark does not go on its row,
        but only to the packets whose crop is plain `Beans`.
        """
        loose = loose._replace(place=segment.sheet.label)
        self.of_shared_rows.setdefault((loose.label, loose.text), loose)
        self._attach_to_plain_name(loose)

    def _attach_to_plain_name(self, loose: LooseText) -> None:
        """File the remark of `Apples (revoked)` under `Apples`, unless it is to be ignored."""
        if self.marks.of_text(loose) != IGNORE:
            plain_name = _REMARK_START.split(loose.text)[0]
            self.on_names[loose.column][squashed(plain_name)].append(loose)

    def _columns_of_names(self, segment: Segment) -> Mapping[str, Column]:
        """Return the columns that take any text, which are those where a remark could hide.

        In a column of numbers or dates, a remark makes the cell unreadable and refuses the packet.
        """
        columns = {self.tables.key: Column()}
        for name, slot in segment.table.slot_of.items():
            if slot.type is str and not slot.choices and name != NOTE:
                columns[name] = slot.column
        given = segment.header.given
        return {name: column for name, column in columns.items() if name in given}

    def _attached_words(self, segment: Segment, heading: str, column: Column, text: str) -> str:
        """Return the words in a cell that a person must accept, or an empty text."""
        is_id = heading == self.tables.key
        words = remark_in(text, column, is_id=is_id)
        if is_id and not words:
            words = self._words_before_a_number(text)
        # If a shared table has the very same text, those words are part of the name.
        if words and not segment.table.is_shared and bare(text) in self._shared_names(heading):
            return ""
        return words

    def _words_before_a_number(self, text: str) -> str:
        """Return `HOLD` for the id `HOLD-1234`, or an empty text if the bundle explains the word.

        `Batch 1234` only repeats a heading of the ids, and `PEAR-101` repeats a crop.
        """
        match = _BEFORE_A_NUMBER.match(text)
        if not match:
            return ""
        words = match[1].strip()
        if not _has_unexpected_words(words, Column(), self._headings_of_ids):
            return ""
        is_a_prefix = " " not in match[0]  # as in `PEAR-101`, but not in `Pear 101`
        if is_a_prefix and squashed(words) in self._explained_prefixes:
            return ""
        return words

    @property
    def _headings_of_ids(self) -> str:
        return f"{self.tables.key}, {self.tables.main.aliases[self.tables.key]}"

    @cached_property
    def _explained_prefixes(self) -> set[str]:
        """The letters that may start an id, and be no remark.

        They are the start of a word in a heading of the ids (`INV` for `invoice`), or in a detail
        such as a crop. If every id starts with the same letters, those are only how the packets are
        numbered.
        """
        ids: set[str] = set()
        texts = {self._headings_of_ids}
        for segment in self.segments:
            if segment.table is self.tables.main:
                ids |= segment.values(self.tables.key)
                for slot in segment.table.details:
                    texts |= segment.values(slot.heading)
        prefixes: set[str] = set()
        for word in _WORD.findall(" ".join(texts)):
            prefixes.update(accumulate(squashed(word)))
        starts = {squashed(re.split(r"\d", name)[0]) for name in ids}
        if len(starts) == 1:
            prefixes |= starts
        return prefixes

    def _shared_names(self, column: str) -> set[str]:
        """The names that the shared tables have in a column."""
        if column not in self._shared_names_by_column:
            names = self._shared_names_by_column[column] = set()
            for segment in self.segments:
                if segment.table.is_shared and column != self.tables.key:
                    names.update(map(bare, segment.values(column)))
        return self._shared_names_by_column[column]

    # Colours

    def _add_colours(self, segment: Segment) -> None:
        colours = segment.sheet.colours
        if not colours:
            return
        usual = set(_usual_colours(segment))
        for number, _ in segment.lines:
            unusual = colours.get(number, set()) - usual
            for colour in sorted({colour for _, colour in unusual}):
                place = segment.sheet.place(number)
                self._add(segment, number, LooseText("coloured row", colour, place, gist=colour))

    def _add_colouring_rules(self, segment: Segment) -> None:
        """Give every row a remark for each rule, since any row may be one that it colours."""
        for rule, cells in segment.sheet.colouring_rules.items():
            place = f"{segment.sheet.label} {cells}".strip()
            self._add(segment, None, LooseText("colouring rule", rule, place, gist=rule))

    # Gaps

    def _add_gaps(self, segment: Segment) -> None:
        """Add a remark for each empty cell in a required column of a wide table.

        Such a cell gives no row at all, so nothing else would show that a value is missing.
        """
        table = segment.table
        header = segment.header
        rows_in_a_line = len(header.combinations())
        if rows_in_a_line == 1:
            return
        needed = table.having(lambda slot: slot.column.required)
        for position, assigned in header.columns.items():
            if not (assigned.fixed and assigned.name in needed):
                continue
            text = f"{header.headings[position]} has no {assigned.name}"
            for number, cells in segment.lines:
                if cells[position] == "" and number not in segment.remark_lines:
                    place = segment.sheet.place(number, position)
                    self._add(
                        segment, number, LooseText("empty cell", text, place, gist=assigned.name)
                    )


def _usual_colours(segment: Segment) -> Iterator[tuple[int, str]]:
    """Yield each position and colour that is only a column's styling, and marks no row.

    That is so if most of the column's filled cells have the colour, and none of them is uncoloured.
    """
    coloured: Counter[tuple[int, str]] = Counter()
    for number, _ in segment.lines:
        coloured.update(segment.sheet.colours.get(number, ()))
    for (position, colour), count in coloured.items():
        numbers = [number for number, cells in segment.lines if _is_filled(cells, position)]
        is_on_most_cells = count > 1 and count > len(numbers) / 2
        if not is_on_most_cells:
            continue
        if all(_is_coloured(segment.sheet, number, position) for number in numbers):
            yield position, colour


def _is_coloured(sheet: Sheet, number: int, position: int) -> bool:
    for coloured_position, _ in sheet.colours.get(number, ()):
        if coloured_position == position:
            return True
    return False


def _is_filled(cells: list[Cell], position: int) -> bool:
    return position < len(cells) and cells[position] != ""
