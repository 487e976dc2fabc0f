"""The cases that the meal generator plants. Each writes its own labels, and asks no rule."""

from collections.abc import Callable
from functools import partial

from recon_pytest.generation import Memo, inbox

from ..models import CATEGORIES
from .draft import PLANTED_LINES, Draft, category_of

# A wrong count is a few meals too high or too low.
TOO_HIGH = 1
TOO_LOW = -1
MISCLAIMED = {TOO_HIGH: "OVER-CLAIMED", TOO_LOW: "UNDER-CLAIMED"}
FORMS_OF_CORRECTION = ["count", "difference"]


def over_claim(draft: Draft) -> None:
    cell = draft.take_cell("over-claim", "OVER-CLAIMED")
    draft.keyed[cell] += draft.slip()


def under_claim(draft: Draft) -> None:
    cell = draft.take_cell("under-claim", "UNDER-CLAIMED")
    draft.keyed[cell] -= draft.slip()


def offsetting(draft: Draft) -> None:
    """Keys too many meals on one day and as many too few on another, so that the total is right."""
    day, line = draft.take_cell("offsetting", "MATCHES")
    other_day = draft.unused_days.pop()
    slip = draft.slip()
    draft.keyed[day, line] += slip
    draft.keyed[other_day, line] -= slip


def edit_check(draft: Draft) -> None:
    """Claims more meals than the enrolled students could have eaten."""
    day, line = draft.take_cell("edit-check", "EDIT-CHECK")
    ceiling = draft.enrollment[category_of(line)] * len(draft.calendar)
    room = ceiling - draft.claimed(line)
    draft.keyed[day, line] += room + draft.rng.randint(1, 90)


def continuation(draft: Draft) -> None:
    draft.take_lines(draft.unused_lines_of("lunch"), "continuation", "MATCHES")
    draft.continued.add(draft.unused_days.pop())


def missing_sheet(draft: Draft) -> None:
    service = draft.service_with_room(len(CATEGORIES))
    draft.take_lines(draft.unused_lines_of(service), "missing-sheet", "UNSUPPORTED")
    draft.lost.add((draft.unused_days.pop(), service))


def correction(
    draft: Draft, form: str | None = None, sign: int | None = None, missed: bool = False
) -> None:
    """Prints a wrong count, and a note that corrects it.

    `sign` is TOO_HIGH or TOO_LOW. `form` says whether the note gives the right "count" or the
    "difference". Either is drawn at random if it is not given. If `missed`, the clerk overlooked
    the note and keyed the printed count.
    """
    sign = sign or draft.rng.choice([TOO_HIGH, TOO_LOW])
    if missed:
        cell = draft.take_cell("missed-correction", MISCLAIMED[sign], "notes")
    else:
        cell = draft.take_cell("correction", "MATCHES", "notes")
    draft.printed[cell] += sign * draft.slip()
    if missed:
        draft.keyed[cell] = draft.printed[cell]
    form = form or draft.rng.choice(FORMS_OF_CORRECTION)
    draft.note_correction(cell, draft.served[cell], form)


def moved(draft: Draft, missed: bool = False) -> None:
    """Prints a few meals under the wrong category, and a note that moves them.

    If `missed`, the clerk overlooked the note and keyed the printed counts.
    """
    service = draft.service_with_room(2)
    source, target = draft.unused_lines_of(service)[:2]
    day = draft.unused_days.pop()
    meals = draft.slip()
    for line, sign in ((source, TOO_HIGH), (target, TOO_LOW)):
        draft.printed[day, line] += sign * meals
        if missed:
            draft.keyed[day, line] = draft.printed[day, line]
            draft.take_lines([line], "missed-move", MISCLAIMED[sign], "notes")
        else:
            draft.take_lines([line], "move", "MATCHES", "notes")

    route = [category_of(source), category_of(target)]
    fact = {"kind": "move", "service": service, "route": route, "meals": meals}
    slots = {"meals": meals, "to_category": category_of(target)}
    memo = Memo("fact", wordings=["move"], slots=slots, facts=[fact], lines=[source, target])
    draft.note(day, memo)


# The cases are planted in this order, so that those which need a whole service go first.
CASES: dict[str, Callable[[Draft], None]] = {
    "continuation": continuation,
    "missing-sheet": missing_sheet,
    "move": moved,
    "missed-move": partial(moved, missed=True),
    "over-claim": over_claim,
    "under-claim": under_claim,
    "offsetting": offsetting,
    "edit-check": edit_check,
    "correction": correction,
    "count": partial(correction, form="count"),
    "add": partial(correction, form="difference", sign=TOO_LOW),
    "subtract": partial(correction, form="difference", sign=TOO_HIGH),
    "missed-count": partial(correction, form="count", missed=True),
    "missed-add": partial(correction, form="difference", sign=TOO_LOW, missed=True),
    "missed-subtract": partial(correction, form="difference", sign=TOO_HIGH, missed=True),
}
WIDTHS = {"continuation": 3, "missing-sheet": 3, "move": 2, "missed-move": 2}
"""How many lines each case takes. Any other case takes one."""


def decoy(draft: Draft, kind: str) -> None:
    """Adds a note that would change a count, if it were a fact."""
    day = draft.unused_days.pop()
    line = draft.rng.choice(list(PLANTED_LINES))
    printed = draft.printed[day, line]
    sign = draft.rng.choice([TOO_HIGH, TOO_LOW])
    count = printed + sign * draft.slip()
    if kind == "retracted":
        form = draft.rng.choice(FORMS_OF_CORRECTION)
        memo = draft.note_correction((day, line), count, form)
        draft.note(day, memo.retraction())
    else:
        slots = {"count": count, "meals": draft.slip(), "old": printed}
        draft.note(day, Memo("decoy", wordings=[kind], slots=slots, lines=[line]))


def premise(draft: Draft, name: str, stops: bool) -> Memo:
    """Returns a note on a premise of a clean claim. If `stops`, the note stops the claim."""
    line = draft.unused_lines[0]
    if name == "claimed":
        return _correct_claimed(draft, line, stops)
    if name == "enrollment":
        return _correct_enrollment(draft, category_of(line), stops)
    return inbox.unusable(name, stops=stops)


def _correct_claimed(draft: Draft, line: str, stops: bool) -> Memo:
    claimed = draft.claimed(line)
    if stops:
        extra = draft.slip()
        claimed += extra
        draft.take_lines([line], "corrected", "OVER-CLAIMED", "notes")
        # The key's difference comes from the corrected claim, and not from the printed claim.
        draft.labels[line]["difference"] = extra
    return inbox.correction("claimed", claimed, [line])


def _correct_enrollment(draft: Draft, category: str, stops: bool) -> Memo:
    lines = [line for line in PLANTED_LINES if category_of(line) == category]
    if stops:
        # So few students could not have eaten the meals that any of these lines claims.
        smallest_claim = min(map(draft.claimed, lines))
        enrollment = smallest_claim // len(draft.calendar) - 1
        draft.take_lines(lines, "corrected", "EDIT-CHECK", "notes")
    else:
        enrollment = draft.enrollment[category] + draft.rng.choice([-2, 3])
    return inbox.correction("enrollment", enrollment, lines)
