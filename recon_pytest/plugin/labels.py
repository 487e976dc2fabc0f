"""The key gate's results as tests."""

from dataclasses import dataclass
from functools import cache
from random import Random
from typing import NamedTuple

from ..measure.sets import keygate
from ..measure.sets.packet_set import PacketSet
from .cases import fail

DEFECTS_OF_EACH_KIND = 3
_violations = cache(keygate.remembered_violations)


class Tally(NamedTuple):
    """What a gate test checked, for the summary."""

    set: str
    kit: str
    packets: int = 0
    lines: int = 0
    violations: int = 0
    seeded: int = 0
    convicted: int = 0


@dataclass(eq=False)
class KeyProperty:
    packets: PacketSet
    name: str
    tally: Tally | None = None

    def __repr__(self) -> str:
        return f"{self.packets.kit.name}-{self.packets.name}-{self.name}"

    def check(self) -> None:
        packets, every = self.packets, _violations(self.packets)
        # A key that cannot be read has shown no property at all.
        found = [v for v in every if v.property == self.name] or [
            v for v in every if not v.packet and v.property == "coverage"
        ]
        self.tally = Tally(
            packets.name, packets.kit.name, violations=sum(v.property == self.name for v in found)
        )
        if found:
            fail(keygate.describe(packets, found))
        self.tally = self.tally._replace(
            packets=len(packets.keys), lines=sum(len(k.lines) for k in packets.keys.values())
        )


class SeededDefect(KeyProperty):
    def check(self) -> None:
        """A gate that cannot convict a planted defect proves nothing by acquitting the key."""
        from ..measure.audit import defects, properties

        assert self.packets.kit.auditor
        packets, auditor = self.packets, self.packets.kit.auditor()
        if _violations(packets):
            fail(f"no defect was seeded, since the key of {packets} fails its gate as it is")
        audited, rng, escaped, seeded = keygate.under_audit(packets), Random(self.name), [], 0
        for _ in range(DEFECTS_OF_EACH_KIND):
            if defect := defects.seed_defect(auditor, audited, self.name, rng):
                seeded += 1
                verdict = {
                    (each.packet, each.line, each.property)
                    for each in properties.violations(auditor, defect.audited)
                }
                if (defect.packet, defect.line, defect.property) not in verdict:
                    escaped.append(
                        f"{defect.packet} {defect.line} was not convicted by {defect.property}"
                    )
        self.tally = Tally(
            packets.name, packets.kit.name, seeded=seeded, convicted=seeded - len(escaped)
        )
        if escaped or not seeded:
            fail("\n".join(escaped) or f"{packets} has no place for this defect")
