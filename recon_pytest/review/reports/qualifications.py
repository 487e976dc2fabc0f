"""A qualification, in words."""

from collections.abc import Iterator

from ...core.text import counted, excerpt
from ...measure.grading.stats import LEAST_EVIDENCE
from ..guards import Trust
from ..qualifying import Assessment


def report(assessment: Assessment, standings: list[Trust]) -> Iterator[str]:
    manifest = assessment.run.manifest
    yield f"{manifest.arm} with {manifest.model}, {assessment}:"
    for miss in assessment.misses:
        yield f"  miss: {miss.packet} would have cleared"
        yield from (f'      "{excerpt(note)}"' for note in miss.notes)
    stopping = sum(map(assessment.stopping, assessment.models))
    yield (
        f"  It missed {len(assessment.misses)} of {counted(stopping, 'packet')} that a note must "
        f"stop. To qualify it must miss none of at least {LEAST_EVIDENCE}."
    )
    if assessment.unusable:
        yield f"  {assessment.unusable} more had no usable reply, which is no evidence."
    if not assessment.is_evidence:
        yield f"  The notes of {assessment.packets} come from templates, and cannot qualify it."
    cleared = assessment.cleared
    yield f"  It would clear {cleared} good packets with no person. {cleared.percent()}".rstrip()
    for standing in standings:
        yield (
            f"Qualified by {standing.why}."
            if standing.qualified
            else f"Not qualified: {standing.why}."
        )
    if not manifest.server and manifest.version is None:
        yield "The run names no server, so `recon review --live` does not rely on it."
