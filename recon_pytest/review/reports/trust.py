"""What the log of probation shows about the models that read a project's notes."""

from collections.abc import Iterator

from ...core.text import counted, excerpt
from ..desk import Desk
from ..probation import Miss, Probation

MINUTES_A_PACKET = 3


def trust_lines(desk: Desk, kit: str) -> Iterator[str]:
    desk.rulings()  # this records the answers that have been typed since the last review
    plan = desk.probation.plan
    yield (
        f"A qualified model clears packets after {plan.run} agreements in a row, and "
        f"{plan.share:.0%} are then still checked. Packets wait for the checks before them, so at "
        f"most {plan.bound():.1%} of those that only it would clear go out wrong in the long run."
    )
    has_a_model = False
    for tag, probation in sorted(desk.probation.models.items()):
        if any(history.case.kit == kit for history in probation.histories.values()):
            has_a_model = True
            yield from _of_model(tag, probation)
    if not has_a_model:
        yield f"No one has yet checked a model's reading of a note of {kit}."


def _of_model(tag: str, probation: Probation) -> Iterator[str]:
    histories = probation.histories.values()
    state = "is spot-checked" if probation.is_over else "is on probation"
    checked = sum(1 for history in histories if history.result)
    yield (
        f"{tag} {state}: {counted(probation.run, 'agreement')} in a row. "
        f"{checked} checked, {len(probation.misses)} missed."
    )
    waiting = [history.case.packet for history in histories if history.is_open]
    if waiting:
        yield f"  Drawn, and waiting for a person: {', '.join(waiting)}"
    for miss in probation.misses:
        yield from _of_miss(miss)
    unchecked = sum(1 for history in histories if history.has_cleared and not history.result)
    if unchecked:
        hours = unchecked * MINUTES_A_PACKET / 60
        yield (
            f"  It has cleared {counted(unchecked, 'packet')} unchecked: an estimate of "
            f"{hours:.1f} hours saved, at {MINUTES_A_PACKET} minutes each."
        )


def _of_miss(miss: Miss) -> Iterator[str]:
    case = miss.history.case
    notes = "; ".join(f'"{excerpt(note.text)}"' for note in case.notes)
    yield f"  Missed {case.packet}, as {miss.by} found: {notes}"
    yield f"    Cleared unchecked since the last good check: {', '.join(miss.unchecked) or 'none'}"
