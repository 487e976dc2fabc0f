"""How far a model may be trusted, in words: its qualification, and then its probation."""

from collections import Counter

from ...core.text import counted, excerpt
from ...core.words import Words
from ...measure.grading.stats import LEAST_EVIDENCE
from ..desk import Desk
from ..guards import Trust
from ..probation import Miss, Probation, model_in
from ..qualifying import Assessment

MINUTES_A_PACKET = 3


def qualification_lines(assessment: Assessment, trusts: list[Trust]) -> list[str]:
    """Says whether a model has qualified, and then what its run showed.

    `trusts` has an item for each name under which the server reported the model in this run.
    """
    manifest = assessment.run.manifest
    lines = []
    for trust in trusts:
        if trust.qualified:
            lines.append(f"Qualified by {trust.why}.")
        else:
            lines.append(f"Not qualified: {trust.why}.")
    lines.append(f"{manifest.arm} with {manifest.model}, {assessment}:")
    lines += [f"  {sentence}" for sentence in _findings(assessment)]
    for miss in assessment.misses:
        lines.append(f"  Missed: {miss.packet} would have cleared")
        lines += [f'      "{excerpt(note)}"' for note in miss.notes]
    is_a_users_function = manifest.version is not None  # such an arm needs no server
    if not manifest.server and not is_a_users_function:
        lines.append("The run names no server, so `recon review --live` does not rely on it.")
    return lines


def _findings(assessment: Assessment) -> list[str]:
    words = assessment.packets.kit.words
    to_stop = sum(assessment.count_to_stop(model) for model in assessment.models)
    sentences = [
        f"It missed {len(assessment.misses)} of {words.count_packets(to_stop)} that a note must "
        f"stop. To qualify it must miss none of at least {LEAST_EVIDENCE}."
    ]
    if assessment.unusable:
        sentences.append(f"{assessment.unusable} more had no usable reply, which is no evidence.")
    if not assessment.is_evidence:
        sentences.append(
            f"The notes of {assessment.packets} come from templates, and cannot qualify it."
        )
    cleared = assessment.cleared
    if cleared.total:
        sentences.append(
            f"Of {words.count_packets(cleared.total)} that should clear, it would clear "
            f"{cleared.hits} with no person. {cleared.percent()}".rstrip()
        )
    else:
        sentences.append(
            f"The run has no {words.packet} that should clear, so it shows no work saved."
        )
    return sentences


def trust_lines(desk: Desk, kit: str) -> list[str]:
    """Says where each model stands on the notes of one kit, and then how trust is earned."""
    desk.rulings()  # this records the answers that have been typed since the last review
    words = desk.workspace.kit(kit).words
    lines = []
    setups: Counter[str] = Counter()
    for tag, probation in desk.probation.models.items():
        if not any(history.case.kit == kit for history in probation.histories.values()):
            continue
        # Another prompt, server or setting starts a probation of its own.
        name = model_in(tag)
        setups[name] += 1
        if setups[name] > 1:
            name += f" (later setup {setups[name] - 1})"
        lines += _of_model(name, probation, words)
    if not lines:
        lines.append(f"No one has yet checked a model's reading of a note about {words.packets}.")

    plan = desk.probation.plan
    lines.append(
        f"A qualified model clears {words.packets} once people have agreed with it "
        f"{counted(plan.run, 'time')} in a row, and {plan.share:.0%} are then still checked. "
        f"Each {words.packet} waits for the checks before it, so at most {plan.bound():.1%} of "
        "those that only the model would clear go out wrong in the long run."
    )
    return lines


def _of_model(name: str, probation: Probation, words: Words) -> list[str]:
    histories = probation.histories.values()
    state = "is spot-checked" if probation.is_over else "is on probation"
    checked = sum(1 for history in histories if history.result)
    lines = [
        f"{name} {state}: {counted(probation.agreements, 'agreement')} in a row. "
        f"{checked} checked, {len(probation.misses)} missed."
    ]
    waiting = [history.case.packet for history in histories if history.is_open]
    if waiting:
        lines.append(f"  Drawn, and waiting for a person: {', '.join(waiting)}")
    for miss in probation.misses:
        lines += _of_miss(miss)
    unchecked = sum(1 for history in histories if history.has_cleared and not history.result)
    if unchecked:
        hours = unchecked * MINUTES_A_PACKET / 60
        lines.append(
            f"  It has cleared {words.count_packets(unchecked)} unchecked: an estimate of "
            f"{hours:.1f} hours saved, at {MINUTES_A_PACKET} minutes each."
        )
    return lines


def _of_miss(miss: Miss) -> list[str]:
    case = miss.history.case
    notes = "; ".join(f'"{excerpt(note.text)}"' for note in case.notes)
    unchecked = ", ".join(miss.unchecked) or "none"
    return [
        f"  Missed {case.packet}, as {miss.by} found: {notes}",
        f"    Cleared unchecked since the last good check: {unchecked}",
    ]
