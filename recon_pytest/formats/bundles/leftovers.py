"""Gives each packet the notes and leftovers that could concern it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...core.calls import digest
from ...core.notes import Leftover
from ...core.text import excerpt
from .contents import Contents, Stray
from .headers import IGNORE
from .ids import Ids
from .rows import TableRow
from .scanning import Loose, joined
from .sheets import shown
from .tables import NOTE

MOST_SHOWN = 100
LONGEST_TEXT = 2000
# The only word list in the product. It is for titles alone, and it can only block.
_WARNING = re.compile(
    r"(?<![a-z])(?:draft|do not|don.?t|not (?:for|valid|final)|prelim|provisional|pending|hold|"
    r"void|superseded|obsolete|cancel|revoked|withdrawn|fail|reject|quarantin|proposed|unofficial)"
)


def shortened(text: str) -> str:
    """A long text ends in its digest, so that a ruling on it lapses if any of it changes."""
    return f"{excerpt(text, LONGEST_TEXT)} [{digest(text)}]" if len(text) > LONGEST_TEXT else text


def leftover(label: str, text: str, place: str, *, refers: bool = False) -> Leftover:
    return Leftover(number=0, label=label, text=shortened(text), source=place, refers=refers)


def in_row(row: TableRow) -> Iterator[Loose]:
    segment = row.layout.segment
    sheet = segment.sheet
    for position in segment.unknown:
        if (cell := row.cells[position]) != "":
            label = segment.header.headings[position].removeprefix("column ")
            yield Loose(f"column {label}", shown(cell), sheet.place(row.number, position))
    for mark in sheet.marks.get(row.number, ()):
        text = mark.text or joined(row.cells)
        yield Loose(mark.label, text, sheet.place(row.number, mark.position))
    yield from (Loose(*remark) for remark in segment.remarks)


def capped(found: Iterable[Leftover], first_number: int) -> list[Leftover]:
    """Each once, and numbered. If there are very many, one stands for the rest."""
    distinct: dict[tuple[str, str], Leftover] = {}
    for each in found:
        first = distinct.setdefault((each.label, each.text), each)
        if each.refers and not first.refers:
            distinct[each.label, each.text] = each
    kept, rest = list(distinct.values())[:MOST_SHOWN], list(distinct.values())[MOST_SHOWN:]
    if rest:
        text = f"{len(rest)} more [{digest(repr([each.text for each in rest]))}]"
        refers = any(each.refers for each in rest)
        kept.append(leftover("others", text, rest[0].source, refers=refers))
    return [each.model_copy(update={"number": n}) for n, each in enumerate(kept, first_number)]


class Unplaced:
    """What is in no packet's rows. It concerns the packets that it names, or else all of them."""

    def __init__(self, ids: Ids) -> None:
        self.ids = ids
        self._leftovers: defaultdict[str | None, list[Leftover]] = defaultdict(list)
        self._notes: defaultdict[str | None, list[Loose]] = defaultdict(list)

    def add(self, loose: Loose, named: Iterable[str], mark: str | None = None) -> None:
        names: list[str | None] = [*named]
        for name in names or [None]:
            if mark == NOTE:
                self._notes[name].append(loose)
            elif mark != IGNORE:
                self._leftovers[name].append(leftover(*loose))

    def add_stray(self, stray: Stray, mark: str | None = None) -> None:
        named = self.ids.named_in(f"{stray.name} {stray.text}")
        named |= stray.cells.intersection(self.ids.names)
        mark = mark if stray.readable else None
        self.add(Loose(f"{stray.label} {stray.name}", stray.text, stray.name), named, mark)

    def add_contents(self, contents: Contents) -> None:
        for stray in contents.strays:
            names = [stray.name, *([stray.sheet.name] if stray.sheet and stray.sheet.name else [])]
            self.add_stray(stray, contents.mark_of(*names))
        for loose in (*contents.loose, *blocking_titles(contents, self.ids)):
            mark = contents.mark_of(loose.text)
            self.add(loose, self.ids.named_in(loose.text), mark)
            if mark == IGNORE:
                contents.ignored.append(f"{excerpt(loose.text)} ({loose.place})")

    def close(self) -> None:
        """Keeps a packet's share of the work bounded, however much concerns them all."""
        self._leftovers[None] = capped(self._leftovers[None], 0)

    def leftovers(self, name: str) -> list[Leftover]:
        return [*self._leftovers.get(name, ()), *self._leftovers.get(None, ())]

    def notes(self, name: str) -> list[Loose]:
        return [*self._notes.get(name, ()), *self._notes.get(None, ())]


def mentions(rows: Iterable[TableRow], ids: Ids) -> dict[str, list[Leftover]]:
    """By packet, the notes and loose cells that name it, whichever row they are written in."""
    places: dict[str, str] = {}
    for row in rows:
        for note in row.texts(NOTE):
            places.setdefault(note, str(row))
        for loose in in_row(row):
            places.setdefault(loose.text, loose.place)
    found = defaultdict(list)
    for text, place in places.items():
        if names := ids.mentioned_in(text):
            mention = leftover("mention", text, place)
            for name in names:
                found[name].append(mention)
    return found


def blocking_titles(contents: Contents, ids: Ids) -> Iterator[Loose]:
    """A title changes nothing, unless it has a unit, a packet's id or a word of warning."""
    unit = re.compile(rf"(?<![a-z])(?:{contents.tables.unit})(?![a-z])", re.I)
    for title in contents.titles:
        names_a_packet = title.label == "title" and ids.named_in(title.text)
        if names_a_packet or unit.search(title.text) or _WARNING.search(title.text.lower()):
            yield title
