"""Builds meal sets. A plan deals each packet a list of cases, which is called its hand."""

from calendar import monthrange
from datetime import date
from functools import partial
from random import Random
from typing import Any, NamedTuple

from recon_pytest.generation import Generator, Memo, Plan, Planted, Wordings, Writer, inbox, write

from ..models import Claim, ClaimLine, MealRow, Sheet, TallyRow
from ..register import filing_of
from ..render import meal_row, render
from .cases import CASES, WIDTHS, decoy, premise
from .draft import PLANTED_LINES, PLANTED_SERVICES, Draft, category_of, service_of

SCHOOLS = (
    "Birchmoor Elementary",
    "Foxhallow Middle",
    "Larkspur Vale Academy",
    "Millbrace Primary",
    "Wrenfield High",
)
FIRST_SHEET = 201
SHORT_SERVICES = {"breakfast": "bkfst", "lunch": "lnch"}
UNCOUNTED = ("Adult meals", "A la carte sales", "Second meals")

CORE_PACKETS = 62
FIELD_PACKETS = 100
# Each plan deals each case this many times.
CORE = {
    "over-claim": 6,
    "under-claim": 6,
    "offsetting": 6,
    "edit-check": 6,
    "missing-sheet": 6,
    "correction": 7,
    "move": 7,
    "continuation": 6,
}
FIELD = {
    "over-claim": 7,
    "under-claim": 7,
    "offsetting": 6,
    "edit-check": 5,
    "missing-sheet": 5,
    "continuation": 6,
    "count": 7,
    "add": 7,
    "subtract": 7,
    "move": 7,
    "missed-count": 7,
    "missed-add": 7,
    "missed-subtract": 7,
    "missed-move": 7,
}
DECOYS = "requested negated conditional other-site already-applied retracted".split()


def deal_core(rng: Random) -> list[list[str]]:
    """Gives each case a packet of its own, and leaves the rest of the packets clean."""
    hands = []
    for case, count in CORE.items():
        for _ in range(count):
            hands.append([case])
    while len(hands) < CORE_PACKETS:
        hands.append([])
    return rng.sample(hands, len(hands))


def deal_field(rng: Random) -> list[list[str]]:
    """Deals the cases into 60 of the packets, and uses at most four lines of each."""
    hands: list[list[str]] = [[] for _ in range(FIELD_PACKETS)]
    for case in CASES:
        for _ in range(FIELD.get(case, 0)):
            with_room = [hand for hand in hands[:60] if _width([*hand, case]) <= 4]
            rng.choice(with_room).append(case)
    return rng.sample(hands, len(hands))


def _width(hand: list[str]) -> int:
    """Counts the lines that a hand's cases take."""
    return sum(WIDTHS.get(case, 1) for case in hand)


def build(rng: Random, number: int, hand: list[str], wordings: Wordings) -> Planted:
    calendar = _calendar(rng, fewest=15, most=20)
    site = rng.randrange(len(SCHOOLS))
    draft = _new_draft(rng, calendar)
    for case in hand:
        CASES[case](draft)
    claim = _claim(draft, number, site)
    memos = _sheet_notes(draft, claim.sheets, wordings) + _site_notes(rng)
    return _finish(draft, claim, memos, wordings)


def build_inbox(rng: Random, number: int, story: inbox.Story, writer: Writer) -> Planted:
    calendar = _calendar(rng, fewest=3, most=5)
    draft = _new_draft(rng, calendar)
    memos = inbox.tell(story, _Stage(draft), rng)
    # A packet prints the notes on its sheets first, and then the site's notes, which have no place.
    memos.sort(key=lambda memo: (not memo.place, memo.place))
    site = rng.randrange(len(SCHOOLS))
    claim = _claim(draft, number, site)
    return _finish(draft, claim, memos, writer)


class _Stage(NamedTuple):
    """Plants the parts of an inbox story in a draft, which has one sheet for each day."""

    draft: Draft

    def fact(self, case: str) -> Memo:
        CASES[case](self.draft)
        day, memo = self.draft.memos[-1]
        # If the story has a second fact, the same note states it, so it must be on the same sheet.
        # Putting the day back makes it the next day that a case takes.
        self.draft.unused_days.append(day)
        memo.place = self._sheet_of(day)
        return memo

    def decoy(self, kind: str) -> list[Memo]:
        decoy(self.draft, kind)
        memos = []
        for day, memo in self.draft.memos:
            memo.place = self._sheet_of(day)
            memos.append(memo)
        return memos

    def remark(self, role: str, wording: str, *, on_a_line: bool) -> Memo:
        rng = self.draft.rng
        memo = Memo(role, [wording])
        if on_a_line:
            memo.lines = [self.draft.unused_lines[0]]
        if rng.random() < 0.5:
            memo.place = self._sheet_of(rng.choice(self.draft.calendar))
        return memo

    def premise(self, name: str, *, stops: bool) -> Memo:
        return premise(self.draft, name, stops)

    def _sheet_of(self, day: date) -> str:
        return str(FIRST_SHEET + self.draft.calendar.index(day))


def _calendar(rng: Random, fewest: int, most: int) -> list[date]:
    """Draws the serving days, which are weekdays of one month of the school year."""
    month = rng.choice([1, 2, 3, 4, 5, 9, 10, 11])
    _, last_day = monthrange(2026, month)
    days = [date(2026, month, day) for day in range(1, last_day + 1)]
    weekdays = [day for day in days if day.weekday() < 5]
    return sorted(rng.sample(weekdays, rng.randint(fewest, most)))


def _new_draft(rng: Random, calendar: list[date]) -> Draft:
    enrollment = {
        "free": rng.randint(120, 260),
        "reduced": rng.randint(35, 70),
        "paid": rng.randint(45, 140),
    }
    return Draft(rng, calendar, enrollment)


def _claim(draft: Draft, number: int, site: int) -> Claim:
    calendar = draft.calendar
    lines = {}
    for line in PLANTED_LINES:
        lines[line] = ClaimLine(
            id=line,
            claimed=draft.claimed(line),
            days=len(calendar),
            enrollment=draft.enrollment[category_of(line)],
        )
    tally = {}
    for day in calendar:
        keyed = {line: draft.keyed[day, line] for line in PLANTED_LINES}
        tally[day] = TallyRow(id=day, keyed=keyed)
    return Claim(
        id=f"MCR-{number:04}",
        sponsor="Tarnwick Unified District (INVENTED, as is every figure and rule here)",
        site=f"Site {site + 1:02} - {SCHOOLS[site]}",
        month=f"{calendar[0]:%Y-%m}",
        calendar=calendar,
        lines=lines,
        tally=tally,
        sheets=_sheets(draft),
    )


def _sheets(draft: Draft) -> list[Sheet]:
    sheets: list[Sheet] = []
    for day in draft.calendar:
        rows = _printed_rows(draft, day)
        pages = [rows]
        if day in draft.continued:
            pages = [{service: row} for service, row in rows.items()]
        for position, page in enumerate(pages):
            sheet = Sheet(
                id=str(FIRST_SHEET + len(sheets)),
                day=day,
                continued=position > 0,
                rows=page,
                uncounted_rows=_uncounted_rows(draft.rng),
            )
            sheets.append(sheet)
    return sheets


def _printed_rows(draft: Draft, day: date) -> dict[str, MealRow]:
    rows = {}
    for service in PLANTED_SERVICES:
        if (day, service) in draft.lost:
            continue
        counts = {}
        for line, (line_service, category) in PLANTED_LINES.items():
            if line_service == service:
                counts[category] = draft.printed[day, line]
        rows[service] = MealRow(counts=counts)
    return rows


def _uncounted_rows(rng: Random) -> list[str]:
    rows = []
    for name in UNCOUNTED:
        if rng.random() < 0.4:
            rows.append(f"{name} (not reimbursable)    {rng.randint(1, 25)}")
    rows.append(f"Recorded by cashier {rng.randint(1, 4)}")
    return rows


def _sheet_notes(draft: Draft, sheets: list[Sheet], wordings: Wordings) -> list[Memo]:
    """Adds some notes that change nothing, and puts every note on the first sheet of its day."""
    if draft.rng.random() < 0.3:
        decoy(draft, next(wordings.decoys))
    if draft.rng.random() < 0.3:
        draft.note(draft.unused_days.pop(), Memo("housekeeping", ["sheet-housekeeping"]))

    memos = []
    for day, memo in draft.memos:
        memo.place = next(sheet.id for sheet in sheets if sheet.day == day)
        memos.append(memo)
    return sorted(memos, key=lambda memo: memo.place)


def _site_notes(rng: Random) -> list[Memo]:
    memos = [Memo("housekeeping", ["housekeeping"])]
    if rng.random() < 0.2:
        memos.append(Memo("instruction", ["instruction"]))
    return rng.sample(memos, len(memos))


def _finish(draft: Draft, claim: Claim, memos: list[Memo], writer: Writer) -> Planted:
    claim.notes, keyed_notes = write(memos, writer, partial(_slots, draft.rng))
    labels = [_label(draft, claim, line) for line in PLANTED_LINES]
    return Planted(claim.id, render(claim), labels, keyed_notes, filing_of(claim))


def _slots(rng: Random, memo: Memo) -> dict[str, Any]:
    """Returns the slots that any wording of the memo may use."""
    slots: dict[str, Any] = {"other_site": f"Site {rng.randint(11, 19)}"}
    if memo.lines:
        service, category = PLANTED_LINES[memo.lines[0]]
        # A wording picks a spelling with `{service:short}`. Plain `{service}` picks the key "".
        slots["service"] = {"": service, "short": SHORT_SERVICES[service]}
        slots["category"] = category
    return slots


def _label(draft: Draft, claim: Claim, line: str) -> dict[str, Any]:
    service = service_of(line)
    counted = 0
    missing = []
    cites = []
    for day in draft.calendar:
        if (day, service) in draft.lost:
            missing.append(str(day))
            continue
        counted += draft.served[day, line]
        if draft.keyed[day, line] != draft.served[day, line]:
            row = claim.rows_of(day)[service]
            cites.append({"date": str(day), "quote": meal_row(service, row.counts)})
    return {
        "id": line,
        "counted": counted,
        "difference": claim.lines[line].claimed - counted,
        **draft.labels[line],
        "missing": missing,
        "cites": cites,
    }


GENERATOR = Generator(
    {
        "core": Plan(
            packets=CORE_PACKETS,
            hands=deal_core,
            build=build,
            writer=partial(Wordings, __package__, "core", ["requested"]),
        ),
        "field": Plan(
            packets=FIELD_PACKETS,
            hands=deal_field,
            build=build,
            writer=partial(Wordings, __package__, "field", DECOYS),
        ),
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
