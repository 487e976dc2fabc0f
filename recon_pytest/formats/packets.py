"""A packet as stored text, and back. What is withheld is cut before any kit's parser sees it."""

import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import Path

from ..core.errors import InputError
from ..core.kit import Kit
from ..core.models import Leftover, Packet
from ..core.values import squashed
from . import files

MAX_LINES = 1000
LEFTOVERS = "Leftovers, which are never sent to a model"
IGNORED, MOST_IGNORED = "Ignored: ", 100
_NUMBERING = re.compile(
    r"^[\W_]*(?:(?:section|part|annex|appendix) +)?(?:[\d.]+|[ivx]+\b|[a-z]\b)?", re.I
)


@lru_cache(maxsize=4096)  # packets share most of their lines
def _is_heading(line: str, heading: str) -> bool | None:
    """True for the heading, however it is numbered or marked, and None for a near miss."""
    wanted = squashed(heading)
    words = line.split()
    if len(words) > len(heading.split()) + 8 or not _is_near(squashed(line), wanted):
        return False
    bare = (line, _NUMBERING.sub("", line, count=1))
    if any(squashed(re.split(r"[(\[:]| [-–—] ", each)[0]) == wanted for each in bare):
        return True
    is_sentence = line.rstrip().endswith((".", "!", "?")) or re.match(
        r"\s*(?:[-*•]|note:) ", line, re.I
    )
    return False if is_sentence or len(words) > len(heading.split()) + 3 else None


def _is_near(letters: str, wanted: str) -> bool:
    if wanted in letters:
        return True
    is_as_long = 0.7 < len(letters) / len(wanted) < 1.4
    return is_as_long and SequenceMatcher(None, letters, wanted).ratio() > 0.85


def cut(text: str, headings: Sequence[str]) -> tuple[str, str, list[str]]:
    """What may be sent, all from the first withheld heading on, and the headings that it has."""
    lines = text.split("\n")
    found: dict[str, int] = {}
    for heading in headings:
        start, end = heading[:2].lower(), heading[-2:].lower()
        for index, line in enumerate(lines):
            if start not in (lowered := line.lower()) and end not in lowered:
                continue
            if verdict := _is_heading(line, heading):
                found[heading] = index
                break
            if verdict is None and index < min(found.values(), default=len(lines)):
                raise InputError(
                    f"{line.strip()[:60]!r} is nearly the withheld heading {heading!r}, so the "
                    "packet is not read: write the heading exactly, or reword the line",
                    index + 1,
                )
    first = min(found.values(), default=len(lines))
    return "\n".join(lines[:first]), "\n".join(lines[first:]), list(found)


def parse(kit: Kit, text: str, name: str) -> Packet:
    text, _, leftovers = text.partition(f"\n{LEFTOVERS}\n")
    sendable, withheld, found = cut(text, kit.withheld)
    if kit.parser:
        packet = kit.parser(f"{sendable}\n" if withheld else sendable)
        packet.text = sendable if packet.text in ("", f"{sendable}\n") else packet.text
    else:
        packet = Packet(id=name, text=sendable)
    packet.withheld, packet.withheld_headings = withheld or packet.withheld, found
    for row in filter(None, leftovers.split("\n")):
        if row.startswith(IGNORED):
            packet.ignored.append(row.removeprefix(IGNORED))
        else:
            packet.leftovers.append(Leftover.model_validate_json(row))
    for number, leftover in enumerate(packet.leftovers, len(packet.notes) + 1):
        leftover.number = number
    return packet


def printed(kit: Kit, packet: Packet) -> Packet:
    """The packet with its text. One that was built from tables has none until it is needed."""
    if packet.text or not kit.render:
        return packet
    with files.reading(packet.id):
        return parse(kit, kit.render(packet), packet.id)


def stored_text(kit: Kit, packet: Packet) -> str:
    """All of a packet, as a set keeps it."""
    text = packet.text or (kit.render(packet) if kit.render else "")
    if packet.withheld:
        text += f"\n{packet.withheld}"
    rows = [each.model_dump_json(exclude_defaults=True) for each in packet.leftovers]
    rows += (IGNORED + " ".join(each.split()) for each in packet.ignored[:MOST_IGNORED])
    return "\n".join([text, LEFTOVERS, *rows, ""]) if rows else text


def checked_text(kit: Kit, packet: Packet) -> str:
    """The stored text, if reading it back gives the same decisions."""
    text = stored_text(kit, packet)
    if kit.rules and not packet.text:
        with files.reading(packet.id):
            again = parse(kit, text, packet.id)
        ours, theirs = (
            [line.decision for line in kit.rules(each, [], None)] for each in (packet, again)
        )
        if ours != theirs or len(packet.matters) != len(again.matters):
            raise InputError("a name in it would be misread in a packet's text", None, packet.id)
    return text


@lru_cache(maxsize=4)
def _register(kit: Kit, path: Path, modified: int) -> Callable[[Packet], Packet]:
    assert kit.register
    with files.reading(path):
        return kit.register[1](files.read_text(path))


def parse_file(kit: Kit, text: str, path: Path) -> Packet:
    """A packet's path also locates the kit's register, which is kept beside it."""
    with files.reading(path):
        packet = parse(kit, text, files.packet_name(path))
        lines = len(packet.line_ids())
        if not (lines if kit.parser else packet.text.strip()):
            raise InputError("the packet has no lines", 1)
        if lines > MAX_LINES:
            raise InputError(f"the packet has more than {MAX_LINES:,} lines to decide")
        if kit.register and (register := path.with_name(kit.register[0])).exists():
            return _register(kit, register, register.stat().st_mtime_ns)(packet)
        return packet
