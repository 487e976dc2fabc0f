"""Rulings as a log: nothing is deleted, and a ruling stands until another one names it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..core.values import squashed
from .ruling_sheet import Entry, RulingSheet

EVERY_PACKET = "*"
CONFIRM, DISMISS, RESTATE, HOLD = "confirm", "dismiss", "restate", "hold"
DISMISS_ALWAYS, WITHDRAW = "dismiss always", "withdraw"
AGREED, MISSED = "model agreed", "model missed"
"""What a model made of notes that were ruled on before it read them. These decide nothing."""
CHOICES = (CONFIRM, DISMISS, RESTATE, HOLD, DISMISS_ALWAYS)


def choice_of(entry: Entry) -> str:
    for choice in (*CHOICES, WITHDRAW):
        if squashed(choice) == squashed(entry.get("ruling")):
            for_all = entry.get("packet") == EVERY_PACKET and choice != WITHDRAW
            if for_all and not choice.startswith(DISMISS):
                raise entry.error("ruling", "only a dismissal can stand for every packet")
            return DISMISS_ALWAYS if for_all else choice
    raise entry.error("ruling", f"{entry.get('ruling')!r} is not one of: {', '.join(CHOICES)}")


def is_a(choice: str, entry: Entry) -> bool:
    return squashed(entry.get("ruling")) == squashed(choice)


def is_for_all(entry: Entry) -> bool:
    is_marked = entry.get("packet") == EVERY_PACKET and not is_a(WITHDRAW, entry)
    return bool(entry.get("ruling")) and (is_marked or is_a(DISMISS_ALWAYS, entry))


def signed(entry: Entry) -> str:
    return " ".join(filter(None, (entry.get("by"), entry.get("date"))))


def packet_key(name: str) -> str:
    """A spreadsheet turns `00123` into `123`."""
    return name.casefold().lstrip("0")


def _kind_of_place(place: str) -> str:
    """A standing dismissal covers any sheet, but "No" under one heading is not "No" under all."""
    return place.casefold() if place.lower().startswith("column ") else ""


class RulingLog:
    def __init__(self, sheets: Sequence[RulingSheet]) -> None:
        self.entries = [entry for sheet in sheets for entry in sheet.entries()]
        self.by_packet: defaultdict[str, list[Entry]] = defaultdict(list)
        self.by_fingerprint: defaultdict[str, list[Entry]] = defaultdict(list)
        self._replaced: set[str] = set()
        for entry in self.entries:
            self.by_packet[packet_key(entry.get("packet"))].append(entry)
            self.by_fingerprint[entry.get("fingerprint").lower().partition("-")[0]].append(entry)
            if entry.get("ruling") and entry.get("by"):
                self._replaced |= (
                    set(re.findall(r"[\w-]+", entry.get("replaces").lower())) - entry.names
                )
        for entries in self.by_packet.values():
            self._replaced.update(each.mark for each in _replaced_in_format_1(entries))
        self._ids_replaced = {name.partition("-")[0] for name in self._replaced}
        self._for_all: defaultdict[tuple[str, str], list[Entry]] = defaultdict(list)
        for entry in filter(self.stands, filter(is_for_all, self.entries)):
            self._for_all[_kind_of_place(entry.get("place")), entry.get("note")].append(entry)

    def stands(self, entry: Entry) -> bool:
        """An edit to a replaced row is a new ruling only if it could stop a packet."""
        if not entry.get("ruling") or any(is_a(each, entry) for each in (WITHDRAW, AGREED, MISSED)):
            return False
        could_stop = is_a(HOLD, entry) or is_a(RESTATE, entry)
        was_replaced = entry.get("id").lower() in self._ids_replaced
        return self._replaced.isdisjoint(entry.names) and (could_stop or not was_replaced)

    def withdrawal(self, entry: Entry, by: str, reason: str) -> dict[str, str]:
        """A standing dismissal goes with every other of the same text."""
        twins = self.for_all(entry.get("place"), entry.get("note")) if is_for_all(entry) else []
        marks = " ".join(dict.fromkeys(each.mark for each in (entry, *twins)))
        about = {column: entry.get(column) for column in ("packet", "place", "note")}
        return about | {"ruling": WITHDRAW, "by": by, "reason": reason, "replaces": marks}

    def for_all(self, place: str, text: str) -> list[Entry]:
        return self._for_all.get((_kind_of_place(place), text), [])

    def described(self, entry: Entry) -> dict[str, object]:
        """For a record."""
        columns = ("id", "packet", "place", "note", "ruling", "read_as", "amendment", "by", "date")
        said = {
            name: entry.get(name) for name in (*columns, "reason", "time", "replaces", "override")
        }
        return {**said, "stands": self.stands(entry), "for_every_packet": is_for_all(entry)}


def _replaced_in_format_1(entries: list[Entry]) -> Iterator[Entry]:
    """A row with no id names what it replaces by signature, or else follows one that lapsed."""
    earlier: defaultdict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in (each for each in entries if each.get("ruling") and not each.get("id")):
        before = earlier[entry.get("place").casefold(), entry.get("note")]
        for old in before if entry.get("by") and entry.get("fingerprint") else ():
            has_lapsed = old.get("fingerprint") not in ("", entry.get("fingerprint"))
            is_named = bool(old.get("by")) and signed(old) in entry.get("was")
            if old.mark != entry.mark and (is_named or (has_lapsed and not is_for_all(old))):
                yield old
        before.append(entry)
