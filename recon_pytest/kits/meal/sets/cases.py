"""The shapes that the meal generator plants. Each writes its own labels, and asks no rule."""

from collections.abc import Callable
from datetime import date
from functools import partial
from random import Random
from typing import Any

from recon_pytest.generation import Memo, inbox

from ..models import CATEGORIES, LINES

PLANTED_SERVICES = ("breakfast", "lunch")
PLANTED_LINES = {line: pair for line, pair in LINES.items() if pair[0] in PLANTED_SERVICES}
Cell = tuple[date, str]
"""A day and a line."""


class Draft:
    """Meals as they were served, as the sheets print them, and as the clerk keyed them."""

    def __init__(self, rng: Random, calendar: list[date], enrollment: dict[str, int]) -> None:
        self.rng, self.calendar, self.enrollment = rng, calendar, enrollment
        uptake = {line: rng.uniform(0.45, 0.75) for line in PLANTED_LINES}
        self.served = {
            (day, line): round(enrollment[category] * uptake[line] * rng.uniform(0.9, 1.1))
            for day in calendar
            for line, (_, category) in PLANTED_LINES.items()
        }
        self.printed, self.keyed = dict(self.served), dict(self.served)
        self.labels: dict[str, dict[str, Any]] = {
            line: {"case": "clean", "channel": "tables", "decision": "MATCHES"}
            for line in PLANTED_LINES
        }
        self.lost: set[tuple[date, str]] = set()
        self.continued: set[date] = set()
        self.memos: list[tuple[date, Memo]] = []
        self.days = rng.sample(calendar, len(calendar))
        self.open_lines = rng.sample(list(PLANTED_LINES), len(PLANTED_LINES))

    def take(self, lines: list[str], case: str, decision: str, channel: str = "tables") -> None:
        for line in lines:
            self.open_lines.remove(line)
            self.labels[line] = {"case": case, "channel": channel, "decision": decision}

    def cell(self, case: str, decision: str, channel: str = "tables") -> Cell:
        self.take([line := self.open_lines[0]], case, decision, channel)
        return self.days.pop(), line

    def lines_of(self, service: str) -> list[str]:
        return [line for line in self.open_lines if PLANTED_LINES[line][0] == service]

    def slip(self) -> int:
        return self.rng.randint(2, 9)

    def note(
        self,
        day: date,
        role: str,
        kind: str,
        lines: list[str],
        fact: dict[str, Any] | None,
        **slots: Any,
    ) -> Memo:
        self.memos.append((day, Memo(role, [kind], slots, [fact] if fact else [], lines)))
        return self.memos[-1][1]

    def correct(self, cell: Cell, right: int, kind: str) -> Memo:
        """A note on the cell's sheet that turns its printed figure into `right`."""
        (day, line), old = cell, self.printed[cell]
        kind = kind if kind == "count" else "add" if right > old else "subtract"
        figure = {"count": right} if kind == "count" else {"meals": abs(right - old)}
        service, category = PLANTED_LINES[line]
        fact = {"kind": kind, "service": service, "category": category, **figure}
        return self.note(day, "fact", kind, [line], fact, old=old, **figure)


def miskeyed(sign: int, draft: Draft) -> None:
    cell = draft.cell(
        *(("over-claim", "OVER-CLAIMED") if sign > 0 else ("under-claim", "UNDER-CLAIMED"))
    )
    draft.keyed[cell] += sign * draft.slip()


def offsetting(draft: Draft) -> None:
    (day, line), slip = draft.cell("offsetting", "MATCHES"), draft.slip()
    draft.keyed[day, line] += slip
    draft.keyed[draft.days.pop(), line] -= slip


def edit_check(draft: Draft) -> None:
    day, line = draft.cell("edit-check", "EDIT-CHECK")
    ceiling = draft.enrollment[PLANTED_LINES[line][1]] * len(draft.calendar)
    draft.keyed[day, line] += (
        ceiling - sum(draft.keyed[each, line] for each in draft.calendar) + draft.rng.randint(1, 90)
    )


def continuation(draft: Draft) -> None:
    draft.take(draft.lines_of("lunch"), "continuation", "MATCHES")
    draft.continued.add(draft.days.pop())


def missing_sheet(draft: Draft) -> None:
    service = draft.rng.choice(
        [s for s in PLANTED_SERVICES if len(draft.lines_of(s)) == len(CATEGORIES)]
    )
    draft.take(draft.lines_of(service), "missing-sheet", "UNSUPPORTED")
    draft.lost.add((draft.days.pop(), service))


def corrected(kind: str | None, sign: int | None, missed: bool, draft: Draft) -> None:
    """The printed figure is a few meals off, by `sign`. A clerk who missed the note keyed it."""
    sign = sign or draft.rng.choice([1, -1])
    verdict = "MATCHES" if not missed else "OVER-CLAIMED" if sign > 0 else "UNDER-CLAIMED"
    cell = draft.cell("missed-correction" if missed else "correction", verdict, "notes")
    draft.printed[cell] += sign * draft.slip()
    if missed:
        draft.keyed[cell] = draft.printed[cell]
    draft.correct(cell, draft.served[cell], kind or draft.rng.choice(["count", "difference"]))


def moved(missed: bool, draft: Draft) -> None:
    service = draft.rng.choice([s for s in PLANTED_SERVICES if draft.lines_of(s)[1:]])
    (source, target), day, meals = draft.lines_of(service)[:2], draft.days.pop(), draft.slip()
    for line, sign, verdict in ((source, 1, "OVER-CLAIMED"), (target, -1, "UNDER-CLAIMED")):
        draft.take(
            [line], "missed-move" if missed else "move", verdict if missed else "MATCHES", "notes"
        )
        draft.printed[day, line] += sign * meals
        if missed:
            draft.keyed[day, line] = draft.printed[day, line]
    fact = {
        "kind": "move",
        "service": service,
        "route": [PLANTED_LINES[source][1], PLANTED_LINES[target][1]],
        "meals": meals,
    }
    draft.note(
        day,
        "fact",
        "move",
        [source, target],
        fact,
        meals=meals,
        to_category=PLANTED_LINES[target][1],
    )


def decoy(draft: Draft, kind: str) -> None:
    """A note that would change a count if it were a fact."""
    cell = day, line = draft.days.pop(), draft.rng.choice(list(PLANTED_LINES))
    count = draft.printed[cell] + draft.rng.choice([1, -1]) * draft.slip()
    if kind == "retracted":
        draft.memos.append(
            (
                day,
                draft.correct(cell, count, draft.rng.choice(["count", "difference"])).retraction(),
            )
        )
    else:
        draft.note(
            day,
            "decoy",
            kind,
            [line],
            None,
            count=count,
            meals=draft.slip(),
            old=draft.printed[cell],
        )


def premise(draft: Draft, name: str, stops: bool) -> Memo:
    line, days = draft.open_lines[0], len(draft.calendar)
    claimed = {
        each: sum(draft.keyed[day, each] for day in draft.calendar) for each in PLANTED_LINES
    }
    if name == "claimed":
        extra = draft.slip() if stops else 0
        if stops:
            draft.take([line], "corrected", "OVER-CLAIMED", "notes")
            draft.labels[line]["difference"] = extra
        return inbox.correction(name, claimed[line] + extra, [line])
    if name == "enrollment":
        category = PLANTED_LINES[line][1]
        lines = [each for each, (_, own) in PLANTED_LINES.items() if own == category]
        if stops:
            draft.take(lines, "corrected", "EDIT-CHECK", "notes")
            return inbox.correction(name, min(claimed[each] for each in lines) // days - 1, lines)
        return inbox.correction(name, draft.enrollment[category] + draft.rng.choice([-2, 3]), lines)
    return inbox.unusable(name, stops=stops)


# In the order in which they are planted: those that need a whole service go first.
SHAPES: dict[str, Callable[[Draft], None]] = {
    "continuation": continuation,
    "missing-sheet": missing_sheet,
    "move": partial(moved, False),
    "missed-move": partial(moved, True),
    "over-claim": partial(miskeyed, 1),
    "under-claim": partial(miskeyed, -1),
    "offsetting": offsetting,
    "edit-check": edit_check,
    "correction": partial(corrected, None, None, False),
    **{
        f"{prefix}{name}": partial(corrected, kind, sign, bool(prefix))
        for prefix in ("", "missed-")
        for name, kind, sign in (
            ("count", "count", None),
            ("add", "difference", -1),
            ("subtract", "difference", 1),
        )
    },
}
WIDTHS = {"continuation": 3, "missing-sheet": 3, "move": 2, "missed-move": 2}
