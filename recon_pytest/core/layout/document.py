"""Cuts a packet's text into sections, blocks and notes. No row is dropped: what fits nowhere
refuses the packet.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, Generic, TypeVar

from ..errors import InputError, explain
from ..models import Span
from ..note import Note

T = TypeVar("T")
TextRow = tuple[int, str]
"""A line's number, and its text with the spacing collapsed."""

MAX_NOTES = 200
MAX_NOTE_CHARS = 10_000
BULLET = re.compile(r"(?:[-*•–]|\d{1,3}[.)]) ")
_NONE = re.compile(
    r"\((?:none|no notes)(?: on file| for this commodity in this market)?\)\.?", re.I
)


def is_none(text: str) -> bool:
    """Whether a row only says that its table is empty."""
    return text[0] == "(" and _NONE.fullmatch(text) is not None


def ends_sentence(text: str) -> bool:
    return text.rstrip("\"'”’)").endswith((".", "!", "?"))


def heading_of(text: str) -> str:
    return text.strip("#*: ").lower()


class Document:
    """A packet's sections by heading. Rows before any heading belong to the first."""

    def __init__(self, text: str, headings: Sequence[str], *, underlined: bool = True) -> None:
        self.text, self.lines = text, text.split("\n")
        self.sections: dict[str, list[TextRow]] = {}
        known = {heading.lower(): heading for heading in headings}
        rows = self.sections[headings[0]] = []
        last_heading = 0
        previous: TextRow = (0, "")
        collapsed = map(" ".join, map(str.split, self.lines))
        for row in filter(itemgetter(1), enumerate(collapsed, 1)):
            number, line = row
            if line[0] in "-=_" and len(line) > 2 and not line.strip("-=_"):
                if underlined and previous[0] == number - 1 != last_heading:
                    self._check_underlined(previous)
            elif heading := known.get(heading_of(line)):
                last_heading = number
                if heading not in self.sections:
                    rows = self.sections[heading] = []
                elif len(self.sections) > 1 or rows:
                    raise InputError(f"section {heading!r} appears twice", number)
            else:
                rows.append(row)
            previous = row
        self.last_row = previous

    @staticmethod
    def _check_underlined(row: TextRow) -> None:
        if not (BULLET.match(row[1]) or ends_sentence(row[1])):
            raise InputError(f"unknown section {row[1][:60]!r}", row[0])

    def section(self, heading: str) -> list[TextRow]:
        if heading not in self.sections:
            raise InputError(
                f"section {heading!r} is missing: is the file cut off? It must come before any "
                "withheld section. If it is empty, keep its heading",
                self.last_row[0] or 1,
            )
        return self.sections[heading]

    def require(self, *headings: str) -> None:
        """Asked first, so that a file that is cut off is called so whatever else that broke."""
        for heading in headings:
            self.section(heading)

    def indent(self, number: int) -> int:
        line = self.lines[number - 1].expandtabs()
        return len(line) - len(line.lstrip())

    def bullets(self, rows: list[TextRow]) -> list[tuple[Span, str]]:
        """Bulleted notes, with wrapped lines joined."""
        found: list[tuple[int, int, list[str]]] = []
        for number, text in rows:
            if found and self._continues(number, text, *found[-1]):
                found[-1] = (found[-1][0], number, [*found[-1][2], text])
            elif bullet := BULLET.match(text):
                found.append((number, number, [text[bullet.end() :]]))
            elif not is_none(text):
                raise InputError(
                    f"{text[:40]!r} is neither a note nor a known section. "
                    "Start a note with '- ', and indent its further lines",
                    number,
                )
            if found and number - found[-1][0] > 500:
                raise InputError("a note runs over more than 500 lines", number)
        ends_here = self.lines[-1].strip()  # with no final line end
        if ends_here and not (rows and (ends_sentence(rows[-1][1]) or is_none(rows[-1][1]))):
            raise InputError("the file stops inside its notes: is it cut off?", len(self.lines))
        return [((first, last), join_wrapped(parts)) for first, last, parts in found]

    def _continues(self, number: int, text: str, first: int, last: int, parts: list[str]) -> bool:
        indented = self.indent(number) > self.indent(first)
        if BULLET.match(text):
            return indented and text[0].isdigit()
        open_ended, adjacent = not ends_sentence(parts[-1]), number == last + 1
        if indented:
            return adjacent or open_ended
        # Flush left, only a long, unfinished line shows a wrap: anything else may be a heading.
        return adjacent and open_ended and len(parts[-1]) > 30

    def blocks(self, rows: list[TextRow], layout: "Layout[T]") -> list[T]:
        """Blocks such as `Result R1`, each with its labelled fields."""
        opener = layout.opener.lower() + " "
        starts = [
            index
            for index, (_, text) in enumerate(rows)
            if text[: len(opener)].lower() == opener and text.count(" ") == 1
        ]
        for row in rows[: starts[0] if starts else None]:
            if not is_none(row[1]):
                raise unreadable(row, f"expected '{layout.opener} ID'")
        built: dict[str, T] = {}
        for start, end in zip(starts, [*starts[1:], len(rows)], strict=False):
            number, text = rows[start]
            name = text[len(opener) :].rstrip(":").upper()
            if name in built:
                raise InputError(f"duplicate id {name}", number)
            fields = self.fields(rows[start + 1 : end], layout, f"{layout.opener} {name}", number)
            built[name] = layout.build(id=name, at=(number, rows[end - 1][0]), **fields)
        return list(built.values())

    def fields(
        self, rows: list[TextRow], layout: "Layout[T]", owner: str, at: int
    ) -> dict[str, Any]:
        found: dict[str, Any] = {}
        match, readers = layout.pattern.match, layout.readers
        name, above = "", 0
        for number, text in rows:
            labelled = match(text)
            if not labelled:
                if name != "content" or self.indent(number) <= self.indent(above):
                    raise unreadable((number, text), f"{owner} has no such field")
                found[name] += f" {text}"
                continue
            name, read = readers[labelled[1].lower()]
            if name in found:
                raise InputError(f"{owner} gives {labelled[1]!r} twice", number)
            try:
                found[name] = read(labelled[2])
            except ValueError as error:
                raise InputError(f"{owner}, {labelled[1]}: {explain(error)}", number) from None
            above = number
        for label in layout.required:
            if readers[label.lower()][0] not in found:
                raise InputError(f"{owner} has no {label!r} row", at)
        return found


class Layout(Generic[T]):
    """The labels of a block, each with the field that it fills and how its value is read."""

    def __init__(
        self,
        opener: str,
        build: Callable[..., T],
        labels: Mapping[str, tuple[str, Callable[[str], object]]],
        required: Sequence[str],
    ) -> None:
        self.opener, self.build, self.required = opener, build, required
        self.readers = {label.lower(): reader for label, reader in labels.items()}
        longest_first = "|".join(sorted(labels, key=len, reverse=True))
        self.pattern = re.compile(rf"({longest_first})(?::? |:?$)(.*)", re.I | re.A)


def join_wrapped(parts: list[str]) -> str:
    """Joins wrapped lines, mending ids and dates that were broken at a hyphen."""
    return re.sub(r"(?<=\w-)\n", "", "\n".join(parts)).replace("\n", " ")


def unreadable(row: TextRow, why: str) -> InputError:
    return InputError(f"cannot read {row[1][:80]!r}: {why}", row[0])


def subtables(
    rows: list[TextRow], headings: Mapping[str, str], optional: Collection[str] = ()
) -> dict[str, list[TextRow]]:
    """Splits a section at its subheadings, given as {name: regex}."""
    pattern = re.compile("|".join(f"(?P<{n}>{h}):?$" for n, h in headings.items()), re.I)
    found: dict[str, list[TextRow]] = {}
    table = None
    for row in rows:
        if heading := pattern.match(row[1]):
            if heading.lastgroup in found:
                raise InputError(f"table {row[1]!r} appears twice", row[0])
            table = found[str(heading.lastgroup)] = []
        elif table is None:
            raise unreadable(row, "it is under no table's heading")
        elif not is_none(row[1]):
            table.append(row)
    for name, words in headings.items():
        if name not in found and name not in optional:
            title = words.split("(")[0]
            raise InputError(f"table {title!r} is missing", rows[0][0] if rows else None)
    return {name: found.get(name, []) for name in headings}


def table(
    rows: Iterable[TextRow], pattern: re.Pattern[str], build: Callable[..., T]
) -> Iterator[T]:
    """Each row, built from the pattern's groups."""
    for row in rows:
        if not (found := pattern.fullmatch(row[1][:1000])) or len(row[1]) > 1000:
            raise unreadable(row, "it does not fit its table's columns")
        try:
            yield build((row[0], row[0]), *found.groups())
        except ValueError as error:
            raise unreadable(row, explain(error)) from None


def by_id(items: Iterable[Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for item in items:
        if found.setdefault(item.id, item) is not item:
            raise InputError(f"duplicate id {item.id}", item.at[0])
    return found


def numbered(notes: Sequence[tuple[Span, str]], places: Sequence[str] = ()) -> list[Note]:
    """Numbers notes from 1. The first few may be written on `places`."""
    if len(notes) > MAX_NOTES:
        raise InputError(f"more than {MAX_NOTES} notes", notes[MAX_NOTES][0][0])
    for at, text in notes:
        if len(text) > MAX_NOTE_CHARS:
            raise InputError(f"a note is longer than {MAX_NOTE_CHARS:,} characters", at[0])
    return [
        Note(number=n + 1, text=text, at=at, place=places[n] if n < len(places) else "")
        for n, (at, text) in enumerate(notes)
    ]
