"""Faults planted in a sound key, to show that the gate catches each of them."""

import random
import re
from collections import ChainMap
from collections.abc import Callable, MutableMapping
from dataclasses import replace
from typing import NamedTuple, cast

from recon_pytest.measure.audit.auditor import Auditor, Json
from recon_pytest.measure.audit.properties import KeyUnderAudit


class Seeded(NamedTuple):
    """A spoiled key, and the violation that it must yield."""

    audited: KeyUnderAudit
    packet: str
    line: str
    property: str


class _Place(NamedTuple):
    auditor: Auditor
    audited: KeyUnderAudit
    row: Json
    label: Json
    rng: random.Random

    @property
    def text(self) -> str:
        return self.audited.texts[self.row["packet"]]

    def with_labels(self, *labels: Json) -> KeyUnderAudit:
        at = self.row["lines"].index(self.label)
        lines = [*self.row["lines"][:at], *labels, *self.row["lines"][at + 1 :]]
        rows = [row | {"lines": lines} if row is self.row else row for row in self.audited.rows]
        return replace(self.audited, rows=rows)

    def with_text(self, text: str) -> KeyUnderAudit:
        # A chain leaves lazy texts unread, and writes only to its first map.
        others = cast(MutableMapping[str, str], self.audited.texts)
        return replace(self.audited, texts=ChainMap({self.row["packet"]: text}, others))


def _flip_decision(at: _Place) -> KeyUnderAudit:
    flipped = at.auditor.hold if at.label["decision"] == at.auditor.clear else at.auditor.clear
    return at.with_labels(at.label | {"decision": flipped})


def _swap_ground(at: _Place) -> KeyUnderAudit | None:
    name = "ground" if "ground" in at.label else "decision"
    if at.label[name] not in at.auditor.grounds:
        return None
    others = [ground for ground in at.auditor.grounds if ground != at.label[name]]
    return at.with_labels(at.label | {name: at.rng.choice(others)})


def _invent_citation(at: _Place) -> KeyUnderAudit:
    if "cites" in at.label:
        invented = {"date": "2026-01-01", "quote": "a row that no packet has"}
        return at.with_labels(at.label | {"cites": [*at.label["cites"], invented]})
    return at.with_labels(at.label | {"support": [*at.label["support"], "NO-SUCH-RECORD"]})


def _move_figure(at: _Place) -> KeyUnderAudit | None:
    # Where a note decides the line, the printed figure may not count.
    if at.label["decision"] != at.auditor.clear or at.label["channel"] != "tables":
        return None
    moved = at.auditor.read(at.text).moved_over_limit(at.label)
    return at.with_text(moved) if moved else None


def _delete_note(at: _Place) -> KeyUnderAudit | None:
    notes = at.row["notes"]
    about = [note for note in notes if note["facts"] and at.label["id"] in note["lines"]]
    # Among several notes on a line, or the same words twice, the deciding one is not certain.
    if at.label["channel"] != "notes" or len(about) != 1:
        return None
    text, deleted = re.subn(rf"\n *(?:-|Note:) {re.escape(about[0]['text'])}(?=\n)", "", at.text)
    return at.with_text(text) if deleted == 1 else None


_DEFECTS: dict[str, tuple[Callable[[_Place], KeyUnderAudit | None], str]] = {
    "flipped-decision": (_flip_decision, "decisions"),
    "wrong-ground": (_swap_ground, "decisions"),
    "invented-citation": (_invent_citation, "citations"),
    "dropped-line": (lambda at: at.with_labels(), "coverage"),
    "doubled-line": (lambda at: at.with_labels(at.label, at.label), "coverage"),
    "moved-figure": (_move_figure, "decisions"),
    "deleted-note": (_delete_note, "note-facts"),
}
DEFECTS = tuple(_DEFECTS)


def seed_defect(
    auditor: Auditor, audited: KeyUnderAudit, name: str, rng: random.Random
) -> Seeded | None:
    """A copy of the key with the defect at a random line, or None if no line can take it."""
    spoil, convicted_by = _DEFECTS[name]
    unplanned = replace(audited, plan=None)
    places = [(row, label) for row in audited.rows for label in row["lines"]]
    rng.shuffle(places)
    for row, label in places:
        if spoiled := spoil(_Place(auditor, unplanned, row, label, rng)):
            return Seeded(spoiled, row["packet"], label["id"], convicted_by)
    return None
