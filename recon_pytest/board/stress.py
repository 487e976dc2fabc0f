"""Tries the free arms with planted sentences and with allowances, in the background."""

import random
from contextlib import suppress
from decimal import Decimal

from ..buy.threads import in_a_thread
from ..core.arms.registry import free_arms
from ..core.errors import ReconError
from ..measure.grading.scorecard import Scorecard
from ..measure.grading.trials import Trial
from ..measure.sets.packet_set import PacketSet
from ..measure.workspace import Workspace

MOST_PACKETS = 200
"""The most packets that are tried. A larger set is sampled, as each is answered many times."""


class Stress:
    """The stress results of one set. The lists grow as the work goes on, for a page to show."""

    def __init__(self, workspace: Workspace, packets: PacketSet) -> None:
        self._packets = packets
        self._probes = list(workspace.probes(packets.kit).values())
        self.names = list(packets.keys)
        """The ids of the packets that are tried."""
        if len(self.names) > MOST_PACKETS:
            self.names = sorted(random.Random(0).sample(self.names, MOST_PACKETS))
        self.probed: list[Scorecard] = []
        """A card for each probe."""
        self.sweeps: list[list[Scorecard]] = []
        """A list for each baseline arm, best arm first. Each list has a card for each allowance."""
        self.work = in_a_thread(self._run)

    def _run(self) -> None:
        packets = self._packets
        arms = free_arms(packets.kit)
        if not arms:
            return
        last_arm = arms[-1]  # the baseline arms are listed first, before any that reads notes
        for probe in self._probes:
            with suppress(ReconError):  # a user's packets may have no place to plant the probe
                trial = Trial(packets, last_arm, last_arm.name, probe=probe)
                self.probed += Scorecard.of([trial], self.names)
        allowances = list(map(Decimal, packets.kit.allowances))
        for arm in reversed(arms):
            if arm.floor and allowances:
                trials = [Trial(packets, arm, arm.name, allowance=size) for size in allowances]
                self.sweeps.append(Scorecard.of(trials, self.names))
