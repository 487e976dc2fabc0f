"""Chooses the set of a kit that best shows whether a model is worth paying for."""

from collections.abc import Sequence

from ...core.errors import ReconError
from ...core.kit import Kit
from ..runs.run import runs_of
from ..sets.packet_set import EVIDENCE_PLAN, PacketSet
from ..workspace import Workspace


def plan_of(packets: PacketSet) -> str | None:
    """Return the plan that a set was generated from, or None for a user's own set."""
    if not packets.recipe:
        return None
    return packets.recipe.get("plan")


def can_judge(packets: PacketSet) -> bool:
    """Return whether a set is hard enough to show that a model is worth paying for."""
    # The free arm `note-patterns` has a template for every note of a generated `core` set.
    is_solved_by_templates = plan_of(packets) == "core" and packets.kit.amendments
    return not is_solved_by_templates


def _rank(packets: PacketSet) -> tuple[int, ...]:
    """Return a sort key that is highest for the set that gives the best evidence."""
    try:
        has_a_run = _has_a_whole_run(packets)
        plan = plan_of(packets)
    except ReconError:  # A damaged set ranks last, and is reported when it is opened.
        return ()
    is_users_own = plan is None
    return can_judge(packets), has_a_run, is_users_own, plan == EVIDENCE_PLAN, len(packets.paths)


def _has_a_whole_run(packets: PacketSet) -> bool:
    """Return whether some run with no probe was bought for every packet of a set."""
    manifests = [run.manifest for run in runs_of(packets)]
    for manifest in manifests:
        if not manifest.inject and manifest.scope.keys() >= packets.paths.keys():
            return True
    return False


def best_judges_first(sets: Sequence[PacketSet]) -> list[PacketSet]:
    """Sort sets so that those that give the best evidence about a model come first."""
    if len(sets) < 2:  # Ranking a set reads all of its manifests.
        return list(sets)
    return sorted(sets, key=_rank, reverse=True)


def best_set_of_kit(workspace: Workspace, kit: Kit) -> PacketSet | None:
    """Return the set that gives the best evidence, among a kit's sets that have a key."""
    keyed = [packets for packets in workspace.sets(kit.name) if packets.key_file.exists()]
    if not keyed:
        return None
    return best_judges_first(keyed)[0]


def set_for_verdict(workspace: Workspace, packets: PacketSet) -> PacketSet:
    """Return the set on which to give the verdict, when the user has asked about `packets`.

    That is `packets` itself, unless it is too easy and the kit has a set that is not.
    """
    if can_judge(packets):
        return packets
    best = best_set_of_kit(workspace, packets.kit)
    if best and can_judge(best):
        return best
    return packets
