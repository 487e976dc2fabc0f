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
from ...core.note import Note
from ...core.notes.apply import review_with_notes
from ...core.notes.checks import Checker, build_amendment
from ...core.notes.readings import Reading
from ...core.packets import Packet
from ..audit import defects, properties
from ..grading.outcomes import Outcome, grade_review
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
        register = None
        if kit.register:
            register = register_text({packet.id: packet.filing for packet in planted})
        self.kit = kit
        self.auditor = kit.auditor()
        self.audited = properties.KeyUnderAudit(
            texts={packet.id: packet.text for packet in planted},
            rows=[json.loads(key_row(kit, packet)) for packet in planted],
            plan=plan,
            register=register,
        )

    def violations(self) -> list[properties.Violation]:
        """Lists everything that the kit's auditor finds wrong with the key."""
        return properties.violations(self.auditor, self.audited)

    def convicts(self, defect: str, seed: int) -> bool | None:
        """Plants a defect in a copy of the key, and says whether the key gate finds it.

        Returns None if the defect cannot be planted in any line.
        """
        seeded = defects.seed_defect(self.auditor, self.audited, defect, Random(seed))
        if not seeded:
            return None
        expected = (seeded.packet, seeded.line, seeded.property)
        for violation in properties.violations(self.auditor, seeded.audited):
            if (violation.packet, violation.line, violation.property) == expected:
                return True
        return False

    def packets(self) -> Iterator[Packet]:
        for name, text in self.audited.texts.items():
            yield parse(self.kit, text, name)

    def outcomes(self, *, told_the_facts: bool) -> Iterator[Outcome]:
        """Grades the kit's rules on every line.

        If the rules are `told_the_facts`, they are given the facts that the generator planted.
        Otherwise the kit's templates read the notes.
        """
        kit = self.kit
        for packet, row in zip(self.packets(), self.audited.rows, strict=True):
            if told_the_facts:
                readings = []
                for position, record in enumerate(row["notes"]):
                    readings.append(self._planted_reading(packet, packet.notes[position], record))
                review = review_with_notes(kit, "the key", packet, readings, None)
            else:
                review = Question(kit, NOTE_PATTERNS, packet).review()
            key = key_of(kit, row)
            for line in key.lines:
                yield grade_review(kit, packet, review, key, line, kit.graders)

    def _planted_reading(self, packet: Packet, note: Note, record: Json) -> Reading:
        """Gives the reading that the generator meant a note to have, from the key's `record`."""
        # A record's `claims` quote the note, as a model's do, so they go through the same checks.
        if "claims" in record:
            return Checker(self.kit, packet, note).reading(record["claims"], "model")
        # Its `facts` have no quotes to check, so they count as a person's ruling.
        amendments = []
        for fact in record["facts"]:
            fields = dict(fact)
            kind = self.kit.kinds[fields.pop("kind")]
            amendments.append(build_amendment(self.kit, kind, fields, note, packet))
        return Reading(amendments, "person")
