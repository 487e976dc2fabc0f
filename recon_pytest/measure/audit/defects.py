"""Plants defects in a sound key, to show that the gate catches each of them."""

import random
import re
from collections import ChainMap
from collections.abc import Callable, MutableMapping
from dataclasses import replace
from typing import NamedTuple, cast

from recon_pytest.measure.audit.auditor import Auditor, Json
from recon_pytest.measure.audit.properties import KeyUnderAudit


class Seeded(NamedTuple):
    """A key with a planted defect, and the violation that the gate must find in it."""

    audited: KeyUnderAudit
    packet: str
    line: str
    property: str


class _Target(NamedTuple):
    """One line of a key, at which a defect is to be planted."""

    auditor: Auditor
    audited: KeyUnderAudit
    row: Json
    """The key's row for the packet that has the line."""
    label: Json
    """The right answer for the line, which is one item of `row["lines"]`."""
    rng: random.Random

    @property
    def text(self) -> str:
        return self.audited.texts[self.row["packet"]]

    @property
    def is_clear(self) -> bool:
        return bool(self.label["decision"] == self.auditor.clear)

    def with_labels(self, *labels: Json) -> KeyUnderAudit:
        """Returns a copy of the key, with these labels in place of the line's label."""
        lines = list(self.row["lines"])
        position = lines.index(self.label)
        lines[position : position + 1] = labels
        rows = []
        for row in self.audited.rows:
            if row is self.row:
                row = row | {"lines": lines}
            rows.append(row)
        return replace(self.audited, rows=rows)

    def with_text(self, text: str) -> KeyUnderAudit:
        """Returns a copy of the key, with another text for the line's packet."""
        # A ChainMap leaves the other texts unread, and never writes to them.
        others = cast(MutableMapping[str, str], self.audited.texts)
        return replace(self.audited, texts=ChainMap({self.row["packet"]: text}, others))


def _flip_decision(target: _Target) -> KeyUnderAudit:
    flipped = target.auditor.hold if target.is_clear else target.auditor.clear
    return target.with_labels(target.label | {"decision": flipped})


def _swap_ground(target: _Target) -> KeyUnderAudit | None:
    label = target.label
    # In a kit whose lines have no ground, each way to hold a line is a decision of its own.
    field = "ground" if "ground" in label else "decision"
    if label[field] not in target.auditor.grounds:
        return None
    others = [ground for ground in target.auditor.grounds if ground != label[field]]
    return target.with_labels(label | {field: target.rng.choice(others)})


def _invent_citation(target: _Target) -> KeyUnderAudit:
    label = target.label
    if "cites" in label:
        invented = {"date": "2026-01-01", "quote": "a row that no packet has"}
        return target.with_labels(label | {"cites": [*label["cites"], invented]})
    return target.with_labels(label | {"support": [*label["support"], "NO-SUCH-RECORD"]})


def _drop_line(target: _Target) -> KeyUnderAudit:
    return target.with_labels()


def _double_line(target: _Target) -> KeyUnderAudit:
    return target.with_labels(target.label, target.label)


def _move_figure(target: _Target) -> KeyUnderAudit | None:
    # Where a note decides the line, the printed number may not count.
    if not target.is_clear or target.label["channel"] != "tables":
        return None
    text = target.auditor.read(target.text).moved_over_limit(target.label)
    if not text:
        return None
    return target.with_text(text)


def _delete_note(target: _Target) -> KeyUnderAudit | None:
    if target.label["channel"] != "notes":
        return None
    deciding = []
    for note in target.row["notes"]:
        if note["facts"] and target.label["id"] in note["lines"]:
            deciding.append(note["text"])
    # The defect is certain to change the line only if a single note states facts about the line,
    # and the packet prints that note once.
    if len(deciding) != 1:
        return None
    printed_note = rf"\n *(?:-|Note:) {re.escape(deciding[0])}(?=\n)"
    text, deleted = re.subn(printed_note, "", target.text)
    if deleted != 1:
        return None
    return target.with_text(text)


# Each defect has a function that plants it, and the property that must then fail.
_DEFECTS: dict[str, tuple[Callable[[_Target], KeyUnderAudit | None], str]] = {
    "flipped-decision": (_flip_decision, "decisions"),
    "wrong-ground": (_swap_ground, "decisions"),
    "invented-citation": (_invent_citation, "citations"),
    "dropped-line": (_drop_line, "coverage"),
    "doubled-line": (_double_line, "coverage"),
    "moved-figure": (_move_figure, "decisions"),
    "deleted-note": (_delete_note, "note-facts"),
}
DEFECTS = tuple(_DEFECTS)


def seed_defect(
    auditor: Auditor, audited: KeyUnderAudit, name: str, rng: random.Random
) -> Seeded | None:
    """Plants the defect at a random line of a copy of the key.

    Returns None if the defect cannot be planted in any line.
    """
    plant, broken_property = _DEFECTS[name]
    # With no plan, the audit of the copy skips the plan's counts, which are not being tested here.
    unplanned = replace(audited, plan=None)
    places = []
    for row in audited.rows:
        for label in row["lines"]:
            places.append((row, label))
    rng.shuffle(places)

    for row, label in places:
        spoiled = plant(_Target(auditor, unplanned, row, label, rng))
        if spoiled:
            return Seeded(spoiled, row["packet"], label["id"], broken_property)
    return None
