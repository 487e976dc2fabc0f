"""A set that is generated in memory, for property tests."""

import json
from collections.abc import Iterator
from random import Random

from ...core.arms.answering import Question
from ...core.arms.registry import NOTE_PATTERNS
from ...core.errors import ReconError
from ...core.kit import Kit
from ...core.layout.packets import parse
from ...core.models import Json
from ...core.notes.apply import review_with_notes
from ...core.notes.checks import Checker, built
from ...core.notes.readings import Reading
from ...core.packets import Packet
from ..audit import defects, properties
from ..grading.outcomes import Outcome, judge
from .generated import key_row, register_text
from .packet_set import key_of


class FreshSet:
    """A set that is generated in memory, to test that a kit's generator, gate and rules agree.

    Example:
        assert FreshSet(kit, "core", seed=7, size=20).violations() == []
    """

    DEFECTS = tuple(defects.DEFECTS)

    def __init__(self, kit: Kit, plan: str, seed: int, size: int) -> None:
        if not (kit.generator and kit.auditor):
            raise ReconError(f"{kit.name} needs a generator and an auditor")
        planted = list(kit.generator().packets(plan, seed, size))
        self.kit, self.auditor = kit, kit.auditor()
        self.audited = properties.KeyUnderAudit(
            texts={each.id: each.text for each in planted},
            rows=[json.loads(key_row(kit, each)) for each in planted],
            plan=plan,
            register=register_text((each.id, each.filing) for each in planted)
            if kit.register
            else None,
        )

    def violations(self) -> list[properties.Violation]:
        return properties.violations(self.auditor, self.audited)

    def convicts(self, defect: str, seed: int) -> bool | None:
        """Whether the gate finds a defect that is planted in a copy. None if it has no place."""
        seeded = defects.seed_defect(self.auditor, self.audited, defect, Random(seed))
        if not seeded:
            return None
        found = properties.violations(self.auditor, seeded.audited)
        planted = (seeded.packet, seeded.line, seeded.property)
        return planted in [(each.packet, each.line, each.property) for each in found]

    def packets(self) -> Iterator[Packet]:
        return (parse(self.kit, text, name) for name, text in self.audited.texts.items())

    def outcomes(self, *, told_the_facts: bool) -> Iterator[Outcome]:
        """Of the rules, with the templates' readings or with what the generator planted."""
        kit = self.kit
        for packet, row in zip(self.packets(), self.audited.rows, strict=True):
            if told_the_facts:
                readings = [self._told(packet, *each) for each in enumerate(row["notes"], 1)]
                review = review_with_notes(kit, "the key", packet, readings, None)
            else:
                review = Question(kit, NOTE_PATTERNS, packet).review()
            key = key_of(kit, row)
            yield from (judge(kit, packet, review, key, line, kit.graders) for line in key.lines)

    def _told(self, packet: Packet, number: int, keyed: Json) -> Reading:
        """Claims go through the checks. Facts that were planted with no quotes cannot."""
        note = packet.notes[number - 1]
        if "claims" in keyed:
            return Checker(self.kit, packet, note).reading(keyed["claims"], "model")
        facts = [
            built(self.kit, self.kit.kinds[fact.pop("kind")], fact, note, packet)
            for fact in map(dict, keyed["facts"])
        ]
        return Reading(facts, "person")
