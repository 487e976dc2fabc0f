"""The verdict on each kit of a project, from the set that can best judge a purchase."""

from collections.abc import Sequence
from contextlib import suppress
from textwrap import TextWrapper

from ...core.errors import ReconError
from ...core.kit import Kit
from ...core.text import counted
from ..grading.scorecard import Scorecard
from ..grading.selection import Selection
from ..runs.run import runs_of
from ..sets import keygate
from ..sets.packet_set import EVIDENCE_PLAN, PacketSet
from ..workspace import Workspace
from .verdicts import can_judge, verdict

WIDTH = 100


def _rank(packets: PacketSet) -> tuple[bool, bool, bool, bool, int]:
    """Of those that can judge, one with a run comes first. Then a user's own, then `inbox`."""
    with suppress(ReconError):  # what is damaged is reported if it is opened
        runs = (run for run in runs_of(packets) if not run.manifest.inject)
        has_a_run = any(run.manifest.scope.keys() >= packets.paths.keys() for run in runs)
        plan = (packets.recipe or {}).get("plan")
        is_own, size = plan is None, len(packets.paths)
        return can_judge(packets), has_a_run, is_own, plan == EVIDENCE_PLAN, size
    return False, False, False, False, 0


def best_judges_first(sets: Sequence[PacketSet]) -> list[PacketSet]:
    return sorted(sets, key=_rank, reverse=True) if sets[1:] else list(sets)


def judging_set(workspace: Workspace, kit: Kit) -> PacketSet | None:
    keyed = [packets for packets in workspace.sets(kit.name) if packets.key_file.exists()]
    return next(iter(best_judges_first(keyed)), None)


def cards_of_runs(selection: Selection, packets: PacketSet) -> list[Scorecard]:
    keygate.require(packets)
    runs = (run for run in runs_of(packets) if not (run.is_empty() or run.manifest.inject))
    trials = (selection.of_run(packets, run) for run in runs)
    return [Scorecard.of([trial])[0] for trial in trials if not trial.problem and trial.scope()]


def verdict_lines(packets: PacketSet, cards: Sequence[Scorecard]) -> list[str]:
    heading = (
        f"{packets.kit.name}, on the {counted(len(packets.keys), 'packet')} of {packets.name}:"
    )
    wrapper = TextWrapper(WIDTH, "  ", "    ", break_on_hyphens=False)
    return [heading, *(row for each in verdict(packets, cards) for row in wrapper.wrap(each))]


def overrides_caveat(workspace: Workspace) -> str | None:
    if not (names := workspace.overridden_graders):
        return None
    return (
        f"Only pytest applies your {', '.join(names)}. These figures use each kit's own graders, "
        "so its count of right lines may differ."
    )
