"""Free baselines for transfer. None of them reads a note."""

import re
from decimal import Decimal

from recon_pytest import Floor

from .models import Evaluation, TransferAnswer
from .rules import decide

INSUFFICIENT_CASES = ("unlisted", "no-grade", "contradicted")
_OTHER_CASES = (
    "clean",
    "rounding",
    "residency",
    "duplicate",
    "no-articulation",
    "level",
    "grade",
    "units",
)
_STOP_WORDS = frozenset("a an and for in introduction introductory of principles the to".split())


def _words(title: str) -> set[str]:
    return set(re.findall(r"\w+", title.lower())) - _STOP_WORDS


def _titles_match(required_title: str, course_title: str) -> bool:
    required_words = _words(required_title)
    course_words = _words(course_title)
    if not required_words:
        return False
    shared_words = required_words & course_words
    all_words = required_words | course_words
    return 2 * len(shared_words) >= len(all_words)


def title_match(evaluation: Evaluation, allowance: Decimal | None) -> list[TransferAnswer]:
    """Accepts a course whose title shares half its words with the requirement's."""
    answers = []
    for line in evaluation.applications:
        requirement = evaluation.requirements.get(line.requirement)
        if requirement and _titles_match(requirement.title, line.title):
            answers.append(TransferAnswer(id=line.id, decision="SATISFIES"))
            continue
        rule = requirement.rule if requirement else None
        answers.append(
            TransferAnswer(id=line.id, decision="CREDIT_ONLY", ground="NO_ARTICULATION", rule=rule)
        )
    return answers


def table_sweep(evaluation: Evaluation, allowance: Decimal | None) -> list[TransferAnswer]:
    return decide(evaluation, [], allowance, cautious=False)


def catalog_gate(evaluation: Evaluation, allowance: Decimal | None) -> list[TransferAnswer]:
    return decide(evaluation, [], allowance)


FLOORS = {
    # Titles can wrongly accept or wrongly refuse a course, so this baseline may get any case wrong.
    "title-match": Floor(
        title_match,
        blind_to=INSUFFICIENT_CASES + _OTHER_CASES,
        ungraded=("applied_units",),
        about="Matches courses by their titles alone.",
    ),
    "table-sweep": Floor(
        table_sweep,
        blind_to=INSUFFICIENT_CASES,
        about="Applies every rule to the tables, but never refers to faculty.",
    ),
    "catalog-gate": Floor(
        catalog_gate, about="Applies every rule to the tables, and reads no notes."
    ),
}
