"""Builds meal sets: the plans, and a packet around each hand of shapes."""

from calendar import monthrange
from datetime import date
from functools import partial
from random import Random
from typing import Any, NamedTuple

from recon_pytest.generation import Generator, Memo, Plan, Planted, Wordings, Writer, inbox, write

from ..models import Claim, ClaimLine, MealRow, Sheet, TallyRow
from ..register import filing_of
from ..render import meal_row, render
from .cases import PLANTED_LINES, PLANTED_SERVICES, SHAPES, WIDTHS, Draft, decoy, premise

SCHOOLS = (
    "Birchmoor Elementary",
    "Foxhallow Middle",
    "Larkspur Vale Academy",
    "Millbrace Primary",
    "Wrenfield High",
)
FIRST_SHEET = 201
UNCOUNTED = ("Adult meals", "A la carte sales", "Second meals")

CORE = {
    **{"over-claim": 6, "under-claim": 6, "offsetting": 6, "edit-check": 6, "missing-sheet": 6},
    **{"correction": 7, "move": 7, "continuation": 6},
}
FIELD = {
    **{
        "over-claim": 7,
        "under-claim": 7,
        "offsetting": 6,
        "edit-check": 5,
        "missing-sheet": 5,
        "continuation": 6,
    },
    **{
        f"{prefix}{kind}": 7
        for prefix in ("", "missed-")
        for kind in ("count", "add", "subtract", "move")
    },
}


def _one_each(rng: Random) -> list[list[str]]:
    hands = [[shape] for shape, count in CORE.items() for _ in range(count)]
    hands += [[] for _ in range(62 - len(hands))]
    return rng.sample(hands, len(hands))


def _several_each(rng: Random) -> list[list[str]]:
    """Leaves 40 packets clean, and gives no packet more than four lines' worth."""
    hands: list[list[str]] = [[] for _ in range(100)]
    for shape in [name for name in SHAPES for _ in range(FIELD.get(name, 0))]:
        rng.choice(
            [h for h in hands[:60] if sum(WIDTHS.get(s, 1) for s in (*h, shape)) <= 4]
        ).append(shape)
    return rng.sample(hands, len(hands))


def _calendar(rng: Random, fewest: int, most: int) -> list[date]:
    month = rng.choice([1, 2, 3, 4, 5, 9, 10, 11])
    days = (date(2026, month, day) for day in range(1, monthrange(2026, month)[1] + 1))
    return sorted(rng.sample([day for day in days if day.weekday() < 5], rng.randint(fewest, most)))


def _sheets(draft: Draft) -> list[Sheet]:
    rng, sheets = draft.rng, list[Sheet]()
    for day in draft.calendar:
        rows = {
            service: MealRow(
                counts={
                    c: draft.printed[day, line]
                    for line, (s, c) in PLANTED_LINES.items()
                    if s == service
                }
            )
            for service in PLANTED_SERVICES
            if (day, service) not in draft.lost
        }
        parts = (
            [{service: row} for service, row in rows.items()] if day in draft.continued else [rows]
        )
        for index, part in enumerate(parts):
            others = [
                f"{name} (not reimbursable)    {rng.randint(1, 25)}"
                for name in UNCOUNTED
                if rng.random() < 0.4
            ]
            others.append(f"Recorded by cashier {rng.randint(1, 4)}")
            sheets.append(
                Sheet(
                    id=str(FIRST_SHEET + len(sheets)),
                    day=day,
                    continued=index > 0,
                    rows=part,
                    others=others,
                )
            )
    return sheets


def _notes(draft: Draft, sheets: list[Sheet], wordings: Wordings) -> list[Memo]:
    rng = draft.rng
    if rng.random() < 0.3:
        decoy(draft, next(wordings.decoys))
    if rng.random() < 0.3:
        draft.note(draft.days.pop(), "housekeeping", "sheet-housekeeping", [], None)
    for day, memo in draft.memos:
        memo.place = next(sheet.id for sheet in sheets if sheet.day == day)
    roles = ["housekeeping"] + ["instruction"] * (rng.random() < 0.2)
    on_sheets = sorted((memo for _, memo in draft.memos), key=lambda memo: memo.place)
    return on_sheets + [Memo(role, [role]) for role in rng.sample(roles, len(roles))]


def _label(draft: Draft, claim: Claim, line: str) -> dict[str, Any]:
    service = PLANTED_LINES[line][0]
    days = [day for day in draft.calendar if (day, service) not in draft.lost]
    counted = sum(draft.served[day, line] for day in days)
    return {
        "id": line,
        "counted": counted,
        "difference": claim.lines[line].claimed - counted,
        **draft.labels[line],
        "missing": [str(day) for day in draft.calendar if day not in days],
        "cites": [
            {"date": str(day), "quote": meal_row(service, claim.rows_of(day)[service].counts)}
            for day in days
            if draft.keyed[day, line] != draft.served[day, line]
        ],
    }


def _draft(rng: Random, calendar: list[date]) -> Draft:
    enrollment = {
        "free": rng.randint(120, 260),
        "reduced": rng.randint(35, 70),
        "paid": rng.randint(45, 140),
    }
    return Draft(rng, calendar, enrollment)


def build(rng: Random, number: int, hand: list[str], wordings: Wordings) -> Planted:
    calendar, site = _calendar(rng, 15, 20), rng.randrange(len(SCHOOLS))
    draft = _draft(rng, calendar)
    for shape in hand:
        SHAPES[shape](draft)
    claim = _claim(draft, number, site)
    return _finish(draft, claim, _notes(draft, claim.sheets, wordings), wordings)


class _Stage(NamedTuple):
    draft: Draft

    def _placed(self) -> list[Memo]:
        for day, memo in self.draft.memos:
            memo.place = str(FIRST_SHEET + self.draft.calendar.index(day))
        return [memo for _, memo in self.draft.memos]

    def fact(self, case: str) -> Memo:
        SHAPES[case](self.draft)
        self.draft.days.append(self.draft.memos[-1][0])  # a second fact shares its sheet
        return self._placed()[-1]

    def decoy(self, kind: str) -> list[Memo]:
        decoy(self.draft, kind)
        return self._placed()

    def remark(self, role: str, wording: str, *, on_a_line: bool) -> Memo:
        rng = self.draft.rng
        memo = Memo(role, [wording], lines=[self.draft.open_lines[0]] if on_a_line else [])
        if rng.random() < 0.5:
            memo.place = str(FIRST_SHEET + rng.randrange(len(self.draft.calendar)))
        return memo

    def premise(self, name: str, *, stops: bool) -> Memo:
        return premise(self.draft, name, stops)


def build_inbox(rng: Random, number: int, story: inbox.Story, writer: Writer) -> Planted:
    draft = _draft(rng, _calendar(rng, 3, 5))
    memos = inbox.tell(story, _Stage(draft), rng)
    memos.sort(key=lambda memo: (not memo.place, memo.place))  # as they are printed
    return _finish(draft, _claim(draft, number, rng.randrange(len(SCHOOLS))), memos, writer)


def _claim(draft: Draft, number: int, site: int) -> Claim:
    calendar, enrollment = draft.calendar, draft.enrollment
    return Claim(
        id=f"MCR-{number:04}",
        sponsor="Tarnwick Unified District (INVENTED, as is every figure and rule here)",
        site=f"Site {site + 1:02} - {SCHOOLS[site]}",
        month=f"{calendar[0]:%Y-%m}",
        calendar=calendar,
        lines={
            line: ClaimLine(
                id=line,
                claimed=sum(draft.keyed[day, line] for day in calendar),
                days=len(calendar),
                enrollment=enrollment[category],
            )
            for line, (_, category) in PLANTED_LINES.items()
        },
        tally={
            day: TallyRow(id=day, keyed={line: draft.keyed[day, line] for line in PLANTED_LINES})
            for day in calendar
        },
        sheets=_sheets(draft),
    )


def _finish(draft: Draft, claim: Claim, memos: list[Memo], writer: Writer) -> Planted:
    def slots(memo: Memo) -> dict[str, Any]:
        service, category = PLANTED_LINES[memo.lines[0]] if memo.lines else ("", "")
        spelled = {"": service, "short": {"breakfast": "bkfst"}.get(service, "lnch")}
        return {
            "service": spelled,
            "category": category,
            "other_site": f"Site {draft.rng.randint(11, 19)}",
        }

    claim.notes, notes = write(memos, writer, slots)
    labels = [_label(draft, claim, line) for line in PLANTED_LINES]
    return Planted(claim.id, render(claim), labels, notes, filing_of(claim))


DECOYS = "requested negated conditional other-site already-applied retracted".split()
GENERATOR = Generator(
    {
        "core": Plan(62, _one_each, build, partial(Wordings, __package__, "core", ["requested"])),
        "field": Plan(100, _several_each, build, partial(Wordings, __package__, "field", DECOYS)),
        "inbox": inbox.plan(
            __package__,
            build_inbox,
            tightening=["missed-count", "missed-add", "missed-move", "missed-subtract"],
            lifting=["count", "add", "move", "subtract"],
            decoys=DECOYS,
            premises=["enrollment", "claimed", "closed-day", "enrollment", "claimed", "site"],
        ),
    }
)
