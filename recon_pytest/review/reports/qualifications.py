"""A qualification, in words."""

from ...core.text import excerpt
from ...measure.grading.stats import LEAST_EVIDENCE
from ..guards import Trust
from ..qualifying import Assessment


def report(assessment: Assessment, standings: list[Trust]) -> list[str]:
    """Says whether a model has qualified, and then what its run showed."""
    manifest = assessment.run.manifest
    lines = []
    for standing in standings:
        if standing.qualified:
            lines.append(f"Qualified by {standing.why}.")
        else:
            lines.append(f"Not qualified: {standing.why}.")
    lines.append(f"{manifest.arm} with {manifest.model}, {assessment}:")
    lines += [f"  {sentence}" for sentence in _findings(assessment)]
    for miss in assessment.misses:
        lines.append(f"  Missed: {miss.packet} would have cleared")
        lines += [f'      "{excerpt(note)}"' for note in miss.notes]
    if not manifest.server and manifest.version is None:
        lines.append("The run names no server, so `recon review --live` does not rely on it.")
    return lines


def _findings(assessment: Assessment) -> list[str]:
    words = assessment.packets.kit.words
    stopping = sum(assessment.stopping(model) for model in assessment.models)
    sentences = [
        f"It missed {len(assessment.misses)} of {words.count_packets(stopping)} that a note must "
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
