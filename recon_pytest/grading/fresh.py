"""A set that is generated in memory, for property tests."""

import json
from collections.abc import Iterator
from typing import Any

from ..arms import answering
from ..audit import defects, properties
from ..core.kit import Kit
from ..core.models import Packet
from ..formats.files import parse
from ..notes.amendments import Reading
from ..store.generated import key_row, register_text
from ..store.sets import key_of
from .outcomes import Outcome, judge


class FreshSet:
    def __init__(self, kit: Kit, plan: str, seed: int, size: int) -> None:
        planted = list(kit.part("generator").packets(plan, seed, size))
        self.kit, self.auditor = kit, kit.part("auditor")
        self.exhibit = properties.Exhibit(
            texts={each.id: each.text for each in planted},
            rows=[json.loads(key_row(kit, each)) for each in planted],
            plan=plan,
            register=register_text((each.id, each.filing) for each in planted)
            if kit.register
            else None,
        )

    def violations(self, seeded: defects.Seeded | None = None) -> list[properties.Violation]:
        return properties.violations(self.auditor, seeded.exhibit if seeded else self.exhibit)

    def packets(self) -> Iterator[Packet]:
        return (parse(self.kit, text, name) for name, text in self.exhibit.texts.items())

    def outcomes(self, *, told_the_facts: bool) -> Iterator[Outcome]:
        """Of note-patterns, either reading the notes or told what the generator planted in them."""
        for packet, row in zip(self.packets(), self.exhibit.rows, strict=True):
            told = (
                {n: self._reading(n, note) for n, note in enumerate(row["notes"], 1)}
                if told_the_facts
                else None
            )
            review, key = (
                answering.review(self.kit, "note-patterns", packet, rulings=told),
                key_of(self.kit, row),
            )
            yield from (
                judge(self.kit, packet, review, key, line, self.kit.graders) for line in key.lines
            )

    def _reading(self, number: int, note: dict[str, Any]) -> Reading:
        kinds = self.kit.note_rules.kinds
        facts = [
            kinds[fact["kind"]](note=number, **{k: v for k, v in fact.items() if k != "kind"})
            for fact in note["facts"]
        ]
        return Reading(facts, aside=None if facts else "dismissed", ruled_by="the key")
