"""Keeps each set's results and verdict for as long as no file of the project changes."""

import gc
from concurrent.futures import Future
from functools import cached_property
from threading import Lock

from ..buy.threads import in_a_thread
from ..core.errors import ReconError
from ..measure.sets.packet_set import PacketSet
from ..measure.verdict.deciding import verdict_on
from ..measure.verdict.judging_sets import best_judges_first, set_for_verdict
from ..measure.verdict.result import Verdict, Worth
from ..measure.verdict.wording import faulty
from ..measure.workspace import Workspace
from .pages import Site
from .results import Results

LARGE_SET = 1000
"""A set of more packets takes long enough to grade that a page says so, and does not hang."""


class Measurements:
    """Holds the results and verdicts of one Workspace. Each is worked out when first wanted."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._results: dict[PacketSet, Future[Results]] = {}
        self._verdicts: dict[PacketSet, Future[Verdict]] = {}
        self._set_locks: dict[PacketSet, Lock] = {}
        self._lock = Lock()

    @cached_property
    def sets(self) -> list[PacketSet]:
        """The sets that have a key, with those best suited to deciding a verdict first."""
        keyed = [packets for packets in self.workspace.sets() if packets.key_file.exists()]
        return best_judges_first(keyed)

    @cached_property
    def best_sets(self) -> dict[str, PacketSet]:
        """The set that gives the best evidence for each kit, by the kit's name."""
        best_sets: dict[str, PacketSet] = {}
        for packets in self.sets:
            best_sets.setdefault(packets.kit.name, packets)
        return best_sets

    def results(self, packets: PacketSet) -> Future[Results]:
        """Starts to grade a set, so that a page may choose not to wait."""
        with self._lock:
            if packets not in self._results:
                self._results[packets] = in_a_thread(lambda: self._grade(packets))
            return self._results[packets]

    def _grade(self, packets: PacketSet) -> Results:
        """Does all the slow work at once, so that every page about the set is then quick."""
        with self._set_locks.setdefault(packets, Lock()):
            results = Results(self.workspace, packets)
            results.prepare()
        self.verdict(packets).result()  # this waits for the verdict, which the pages also need
        if len(packets.paths) > LARGE_SET:
            # Python would otherwise pause a page for a second, to search all this for garbage.
            gc.freeze()
        return results

    def verdict(self, packets: PacketSet) -> Future[Verdict]:
        """Starts to work out a set's verdict, so that a page may choose not to wait."""
        with self._lock:
            if packets not in self._verdicts:
                # One set's verdict may be decided on another set. The two then share the work.
                deciding = set_for_verdict(self.workspace, packets)
                if deciding not in self._verdicts:
                    self._verdicts[deciding] = in_a_thread(lambda: self._work_out(deciding))
                self._verdicts[packets] = self._verdicts[deciding]
            return self._verdicts[packets]

    def _work_out(self, packets: PacketSet) -> Verdict:
        with self._set_locks.setdefault(packets, Lock()):
            try:
                return verdict_on(self.workspace, packets)
            except ReconError as error:
                return Verdict(packets, Worth.NOT_KNOWN, faulty(error))


class CurrentMeasurements:
    """Gives the project's Measurements, and starts new ones whenever the project is reopened."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self._kept = Measurements(site.workspace)
        self._lock = Lock()

    def get(self) -> Measurements:
        with self._lock:
            if self._kept.workspace is not self.site.workspace:
                self._kept = Measurements(self.site.workspace)
                gc.unfreeze()  # the old results may have been frozen by `Measurements._grade`
            return self._kept
