"""Free baselines for transfer. None of them reads a note."""

import re
from decimal import Decimal

from recon_pytest import Floor

from .models import Evaluation, TransferAnswer
from .rules import decide

INSUFFICIENT_CASES = ("unlisted", "no-grade", "contradicted")
_STOP_WORDS = frozenset("a an and for in introduction introductory of principles the to".split())


def _words(title: str) -> set[str]:
    return set(re.findall(r"\w+", title.lower())) - _STOP_WORDS


def title_match(evaluation: Evaluation, allowance: Decimal | None) -> list[TransferAnswer]:
    """Accepts a course whose title shares half its words with the requirement's."""
    answers = []
    for line in evaluation.applications:
        need = evaluation.requirements.get(line.requirement)
        ours, theirs = _words(need.title if need else ""), _words(line.title)
        if ours and 2 * len(ours & theirs) >= len(ours | theirs):
            answers.append(TransferAnswer(id=line.id, decision="SATISFIES"))
        else:
            rule = need.rule if need else None
            answers.append(
                TransferAnswer(
                    id=line.id, decision="CREDIT_ONLY", ground="NO_ARTICULATION", rule=rule
                )
            )
    return answers


FLOORS = {
    # A title can mislead in either direction, so no case is safe from this floor.
    "title-match": Floor(
        title_match,
        blind_to=(
            *INSUFFICIENT_CASES,
            *(
                "clean",
                "rounding",
                "residency",
                "duplicate",
                "no-articulation",
                "level",
                "grade",
                "units",
            ),
        ),
        ungraded=("applied_units",),
        about="Matches courses by their titles alone.",
    ),
    "table-sweep": Floor(
        lambda evaluation, allowance: decide(evaluation, [], allowance, cautious=False),
        blind_to=INSUFFICIENT_CASES,
        about="Applies every rule to the tables, but never refers to faculty.",
    ),
    "catalog-gate": Floor(
        lambda evaluation, allowance: decide(evaluation, [], allowance),
        about="Applies every rule to the tables, and reads no notes.",
    ),
}
