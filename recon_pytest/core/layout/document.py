"""Cuts a packet's text into sections, blocks and notes.

No row is ever dropped. If a row fits nowhere, the packet is refused.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ..errors import InputError, explain
from ..models import Span
from ..note import Note

T = TypeVar("T")
TextRow = tuple[int, str]
"""A line's number, and its text with the spacing collapsed."""

_BEFORE_THE_FIRST_ROW: TextRow = (0, "")

_WRAPPING_FIELD = "content"
"""The only field of a block whose value may go on over several rows: a filed document's text."""

MAX_NOTES = 200
MAX_NOTE_CHARS = 10_000
MAX_NOTE_LINES = 500
MAX_ROW_CHARS = 1000
BULLET = re.compile(r"(?:[-*•–]|\d{1,3}[.)]) ")
_NONE = re.compile(
    r"\((?:none|no notes)(?: on file| for this commodity in this market)?\)\.?", re.I
)


def is_none(text: str) -> bool:
    """Return whether a row only says that its table is empty."""
    return text[0] == "(" and _NONE.fullmatch(text) is not None


def ends_sentence(text: str) -> bool:
    return text.rstrip("\"'”’)").endswith((".", "!", "?"))


def heading_of(text: str) -> str:
    """Return a line without the marks and the letter case that a heading may be written with."""
    return text.strip("#*: ").lower()


@dataclass
class _Bullet:
    """A note, with the numbers of its first and last lines and the text of each line."""

    first: int
    last: int
    parts: list[str]


class Document:
    """A packet's text, cut into sections. Rows before any heading belong to the first section."""

    def __init__(self, text: str, headings: Sequence[str], *, underlined: bool = True) -> None:
        """Cut the text at the headings. The first heading may be left out of the text.

        With `underlined`, a line that is underlined like a heading must be a known heading.
        """
        self.text = text
        self.lines = text.split("\n")
        self.sections: dict[str, list[TextRow]] = {headings[0]: []}

        known_headings = {heading.lower(): heading for heading in headings}
        rows = self.sections[headings[0]]
        last_heading_number = 0
        previous = _BEFORE_THE_FIRST_ROW
        for number, written in enumerate(self.lines, 1):
            line = " ".join(written.split())
            if not line:
                continue
            row = (number, line)
            is_a_line_of_dashes = line[0] in "-=_" and len(line) > 2 and not line.strip("-=_")
            if is_a_line_of_dashes:
                previous_number, _ = previous
                is_directly_under_text = previous_number == number - 1
                is_under_a_heading = previous_number == last_heading_number
                if underlined and is_directly_under_text and not is_under_a_heading:
                    self._refuse_unknown_heading(previous)
            elif heading := known_headings.get(heading_of(line)):
                last_heading_number = number
                rows = self._start_section(heading, number)
            else:
                rows.append(row)
            previous = row
        self.last_row = previous
        """The last line that is not blank."""

    def _start_section(self, heading: str, number: int) -> list[TextRow]:
        """Return the list for a section's rows, or refuse a heading that was met before."""
        if heading in self.sections:
            # The first section exists from the start, since its heading is optional. So that
            # heading is no repeat if nothing has been read yet.
            is_top_of_text = len(self.sections) == 1 and not self.sections[heading]
            if not is_top_of_text:
                raise InputError(f"section {heading!r} appears twice", number)
        return self.sections.setdefault(heading, [])

    @staticmethod
    def _refuse_unknown_heading(underlined_row: TextRow) -> None:
        number, text = underlined_row
        # Dashes under a note only separate the note from what follows.
        is_a_note = BULLET.match(text) or ends_sentence(text)
        if not is_a_note:
            raise InputError(f"unknown section {text[:60]!r}", number)

    def section(self, heading: str) -> list[TextRow]:
        """Return the rows under a heading, or refuse the packet if it lacks the heading."""
        if heading not in self.sections:
            last_number, _ = self.last_row
            # There are two likely causes, and the message names both. The file may be incomplete.
            # Or the heading may follow a withheld section, where the text that is parsed ends.
            raise InputError(
                f"section {heading!r} is missing: is the file cut off? It must come before any "
                "withheld section. If it is empty, keep its heading",
                last_number or 1,
            )
        return self.sections[heading]

    def require(self, *headings: str) -> None:
        """Refuse the packet if it lacks any of these headings.

        A parser calls this first, so that a file that is cut off is reported as cut off, and
        not for whatever else the cut has broken.
        """
        for heading in headings:
            self.section(heading)

    def indent(self, number: int) -> int:
        """Return how far the line with this number is indented."""
        line = self.lines[number - 1].expandtabs()
        return len(line) - len(line.lstrip())

    def bullets(self, rows: list[TextRow]) -> list[tuple[Span, str]]:
        """Return the place and the text of each bulleted note, with its wrapped lines joined."""
        notes: list[_Bullet] = []
        for number, text in rows:
            if notes and self._continues(notes[-1], number, text):
                notes[-1].last = number
                notes[-1].parts.append(text)
            elif bullet := BULLET.match(text):
                notes.append(_Bullet(first=number, last=number, parts=[text[bullet.end() :]]))
            elif not is_none(text):
                raise InputError(
                    f"{text[:40]!r} is neither a note nor a known section. "
                    "Start a note with '- ', and indent its further lines",
                    number,
                )
            if notes and number - notes[-1].first > MAX_NOTE_LINES:
                raise InputError(f"a note runs over more than {MAX_NOTE_LINES} lines", number)

        if self._seems_cut_off_in_notes(rows):
            raise InputError("the file stops inside its notes: is it cut off?", len(self.lines))
        return [((note.first, note.last), join_wrapped(note.parts)) for note in notes]

    def _seems_cut_off_in_notes(self, rows: list[TextRow]) -> bool:
        """Return whether the file seems to have been cut off in these rows of notes."""
        has_final_line_end = not self.lines[-1].strip()
        if has_final_line_end:
            return False
        if not rows:
            return True  # There is neither a note nor a word such as "None" under the heading.
        _, last_text = rows[-1]
        return not (ends_sentence(last_text) or is_none(last_text))

    def _continues(self, note: _Bullet, number: int, text: str) -> bool:
        """Return whether a row is a wrapped line of the note above it."""
        is_indented = self.indent(number) > self.indent(note.first)
        if BULLET.match(text):
            # A wrapped line may start with a number, such as "12. ", and so look like a bullet.
            return is_indented and text[0].isdigit()

        line_above = note.parts[-1]
        is_unfinished = not ends_sentence(line_above)
        is_adjacent = number == note.last + 1
        if is_indented:
            return is_adjacent or is_unfinished
        # A row that is not indented may be a heading. It counts as a wrapped line only directly
        # under a line that is long and has not ended its sentence.
        return is_adjacent and is_unfinished and len(line_above) > 30

    def blocks(self, rows: list[TextRow], layout: "Layout[T]") -> list[T]:
        """Build an item from each block, such as `Result R1`, and its labelled fields."""
        opener = layout.opener.lower() + " "
        blocks: list[list[TextRow]] = []
        for row in rows:
            _, text = row
            # A block's title has just two words: the opener and an id.
            is_a_title = text[: len(opener)].lower() == opener and text.count(" ") == 1
            if is_a_title:
                blocks.append([row])
            elif blocks:
                blocks[-1].append(row)
            elif not is_none(text):
                raise unreadable(row, f"expected '{layout.opener} ID'")

        items: dict[str, T] = {}
        for block in blocks:
            first, title = block[0]
            last, _ = block[-1]
            item_id = title[len(opener) :].rstrip(":").upper()
            if item_id in items:
                raise InputError(f"duplicate id {item_id}", first)
            fields = self.fields(block[1:], layout, f"{layout.opener} {item_id}", first)
            items[item_id] = layout.build(id=item_id, at=(first, last), **fields)
        return list(items.values())

    def fields(
        self, rows: list[TextRow], layout: "Layout[T]", owner: str, at: int
    ) -> dict[str, Any]:
        """Read labelled rows into fields. Errors name the block as `owner`, on the line `at`."""
        fields: dict[str, Any] = {}
        # These two describe the last labelled row, which a row with no label may continue.
        name = ""
        label_number = 0
        for number, text in rows:
            labelled = layout.pattern.match(text)
            if not labelled:
                may_wrap = name == _WRAPPING_FIELD
                is_wrapped = may_wrap and self.indent(number) > self.indent(label_number)
                if not is_wrapped:
                    raise unreadable((number, text), f"{owner} has no such field")
                fields[name] += f" {text}"
                continue

            label = labelled[1]
            name, read = layout.readers[label.lower()]
            if name in fields:
                raise InputError(f"{owner} gives {label!r} twice", number)
            try:
                fields[name] = read(labelled[2])
            except ValueError as error:
                raise InputError(f"{owner}, {label}: {explain(error)}", number) from None
            label_number = number

        for label in layout.required:
            name, _ = layout.readers[label.lower()]
            if name not in fields:
                raise InputError(f"{owner} has no {label!r} row", at)
        return fields


class Layout(Generic[T]):
    """The labels of a block, each with the field that it fills and how its value is read."""

    def __init__(
        self,
        opener: str,
        build: Callable[..., T],
        labels: Mapping[str, tuple[str, Callable[[str], object]]],
        required: Sequence[str],
    ) -> None:
        """`opener` is the first word of a block's title, such as "Result".

        `build` makes an item from the block's fields, which it takes by keyword. `required` lists
        the labels that a block must have.
        """
        self.opener = opener
        self.build = build
        self.required = required
        self.readers = {label.lower(): reader for label, reader in labels.items()}
        longest_first = "|".join(sorted(labels, key=len, reverse=True))
        self.pattern = re.compile(rf"({longest_first})(?::? |:?$)(.*)", re.I | re.A)
        """Matches a row such as `Method: GC-MS`, colon or not, and gives its label and value."""


def join_wrapped(parts: list[str]) -> str:
    """Join wrapped lines, and mend the ids and dates that were broken at a hyphen."""
    return re.sub(r"(?<=\w-)\n", "", "\n".join(parts)).replace("\n", " ")


def unreadable(row: TextRow, why: str) -> InputError:
    """Return the error for a row that cannot be read."""
    number, text = row
    return InputError(f"cannot read {text[:80]!r}: {why}", number)


def subtables(
    rows: list[TextRow], headings: Mapping[str, str], optional: Collection[str] = ()
) -> dict[str, list[TextRow]]:
    """Split a section at its subheadings. `headings` has a pattern for each table's name."""
    groups = [f"(?P<{name}>{heading}):?$" for name, heading in headings.items()]
    pattern = re.compile("|".join(groups), re.I)

    tables: dict[str, list[TextRow]] = {}
    current = None
    for row in rows:
        number, text = row
        if match := pattern.match(text):
            name = str(match.lastgroup)
            if name in tables:
                raise InputError(f"table {text!r} appears twice", number)
            current = tables[name] = []
        elif current is None:
            raise unreadable(row, "it is under no table's heading")
        elif not is_none(text):
            current.append(row)

    for name, heading in headings.items():
        if name not in tables and name not in optional:
            # A heading is a regex. Its plain words, before any group, serve as the title.
            title = heading.split("(")[0]
            first_number = rows[0][0] if rows else None
            raise InputError(f"table {title!r} is missing", first_number)
    return {name: tables.get(name, []) for name in headings}


def table(
    rows: Iterable[TextRow], pattern: re.Pattern[str], build: Callable[..., T]
) -> Iterator[T]:
    """Build an item from each row. `build` takes the row's place and the pattern's groups."""
    for row in rows:
        number, text = row
        match = None
        if len(text) <= MAX_ROW_CHARS:  # A pattern may be very slow on a longer row.
            match = pattern.fullmatch(text)
        if not match:
            raise unreadable(row, "it does not fit its table's columns")
        try:
            yield build((number, number), *match.groups())
        except ValueError as error:
            raise unreadable(row, explain(error)) from None


def by_id(items: Iterable[Any]) -> dict[str, Any]:
    """Index items by their ids, and refuse two items that have the same id."""
    index: dict[str, Any] = {}
    for item in items:
        first = index.setdefault(item.id, item)
        if first is not item:
            raise InputError(f"duplicate id {item.id}", item.at[0])
    return index


def numbered(notes: Sequence[tuple[Span, str]], places: Sequence[str] = ()) -> list[Note]:
    """Number notes from 1.

    `places` gives, in the same order, the sheet that each note is written on. Any notes beyond the
    end of `places` are notes on the whole packet.
    """
    if len(notes) > MAX_NOTES:
        at, _ = notes[MAX_NOTES]
        raise InputError(f"more than {MAX_NOTES} notes", at[0])

    numbered_notes = []
    for index, (at, text) in enumerate(notes):
        if len(text) > MAX_NOTE_CHARS:
            raise InputError(f"a note is longer than {MAX_NOTE_CHARS:,} characters", at[0])
        place = places[index] if index < len(places) else ""
        numbered_notes.append(Note(number=index + 1, text=text, at=at, place=place))
    return numbered_notes
