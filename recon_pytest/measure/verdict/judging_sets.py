"""Which of a kit's sets can best judge a purchase."""

from collections.abc import Sequence

from ...core.errors import ReconError
from ...core.kit import Kit
from ..runs.run import runs_of
from ..sets.packet_set import EVIDENCE_PLAN, PacketSet
from ..workspace import Workspace


def plan_of(packets: PacketSet) -> str | None:
    """None for a set of a user's own."""
    return (packets.recipe or {}).get("plan")


def can_judge(packets: PacketSet) -> bool:
    """A free arm has a template for every wording of a generated `core`."""
    return not (plan_of(packets) == "core" and packets.kit.amendments)


def _rank(packets: PacketSet) -> tuple[int, ...]:
    """Of those that can judge, one with a run comes first. Then a user's own, then `inbox`."""
    try:
        runs = [run for run in runs_of(packets) if not run.manifest.inject]
        has_a_run = any(run.manifest.scope.keys() >= packets.paths.keys() for run in runs)
        plan = plan_of(packets)
    except ReconError:  # what is damaged is reported if it is opened
        return ()
    return can_judge(packets), has_a_run, plan is None, plan == EVIDENCE_PLAN, len(packets.paths)


def best_judges_first(sets: Sequence[PacketSet]) -> list[PacketSet]:
    return sorted(sets, key=_rank, reverse=True) if len(sets) > 1 else list(sets)


def judging_set(workspace: Workspace, kit: Kit) -> PacketSet | None:
    keyed = [packets for packets in workspace.sets(kit.name) if packets.key_file.exists()]
    return next(iter(best_judges_first(keyed)), None)


def deciding_set(workspace: Workspace, packets: PacketSet) -> PacketSet:
    """A set that cannot judge a purchase gives way to the kit's best set that can."""
    best = None if can_judge(packets) else judging_set(workspace, packets.kit)
    return best if best and can_judge(best) else packets
