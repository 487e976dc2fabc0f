"""The verdict on one set, as a typed result."""

from dataclasses import dataclass, field
from enum import IntEnum

from ...core.kit import Kit
from ...core.text import counted
from ..grading.scorecard import Scorecard
from ..grading.stats import Rate
from ..runs.spending import Cost
from ..sets.packet_set import PacketSet

MOST_DECISIONS_NAMED = 5


class Worth(IntEnum):
    """What the runs show. A higher member is a better verdict on a run."""

    NOT_KNOWN = -1
    """No run is evidence, so there is nothing to judge."""
    NO = 0
    TOO_FEW_PACKETS = 1
    NO_THRESHOLD = 2
    """The job has no `clear`, and the user has not said how accurate is enough."""
    YES = 3


@dataclass(frozen=True)
class Verdict:
    """Whether a model is worth paying for on one set, and why."""

    packets: PacketSet
    worth: Worth
    sentences: tuple[str, ...]
    """The verdict in words. The first sentence is the answer, and the others give its reasons."""
    run: str | None = None
    """The name of the recommended run or, if no run is worth paying for, of the nearest."""
    right: Rate | None = None
    cost: Cost | None = None
    date: str | None = None
    """The day on which that run was bought."""
    card: Scorecard | None = field(default=None, compare=False)
    """That run's scorecard, from which every number of the verdict comes."""

    @property
    def heading(self) -> str:
        packets = self.packets
        size = counted(len(packets.paths), "packet")
        bought = f", from a run of {self.date}" if self.date else ""
        return f"{packets.kit.name}, on the {size} of {packets.name}{bought}"

    @property
    def job(self) -> str:
        return job_of(self.packets.kit)


def job_of(kit: Kit) -> str:
    """Say what a kit's job is, for a reader who has never seen it."""
    if kit.about:
        return kit.about
    if kit.extracts:
        return f"The job is to extract {', '.join(kit.checks)} from each packet."

    job = "The job"
    if kit.title:
        job += f" ({kit.title.lower()})"
    has_one_line_a_packet = len(kit.checks) == 1
    unit = "packet" if has_one_line_a_packet else "line of a packet"
    sentence = f"{job} is to choose {_choice(kit.decisions)} for each {unit}."
    if kit.clear:
        sentence += f" A wrong {kit.clear} does harm."
    return sentence


def _choice(decisions: tuple[str, ...]) -> str:
    if not decisions:
        return "a decision"
    if 1 < len(decisions) <= MOST_DECISIONS_NAMED:
        return f"{', '.join(decisions[:-1])} or {decisions[-1]}"
    return f"one of {len(decisions)} decisions"
