"""A meal claim while its cases are being planted, and the steps that the cases share."""

from datetime import date
from random import Random
from typing import Any

from recon_pytest.generation import Memo

from ..models import LINES

PLANTED_SERVICES = ("breakfast", "lunch")
PLANTED_LINES = {
    line: (service, category)
    for line, (service, category) in LINES.items()
    if service in PLANTED_SERVICES
}
"""The service and the category of each line that a generated claim has."""
Cell = tuple[date, str]
"""A cell holds the count of one line on one day."""


def service_of(line: str) -> str:
    service, _ = PLANTED_LINES[line]
    return service


def category_of(line: str) -> str:
    _, category = PLANTED_LINES[line]
    return category


class Draft:
    """A month's meals as they were served, as the sheets print them, and as the clerk keyed them.

    The three agree until a case is planted. No two cases share a line or a day.
    """

    def __init__(self, rng: Random, calendar: list[date], enrollment: dict[str, int]) -> None:
        self.rng = rng
        self.calendar = calendar
        self.enrollment = enrollment

        uptake = {line: rng.uniform(0.45, 0.75) for line in PLANTED_LINES}
        self.served: dict[Cell, int] = {}
        for day in calendar:
            for line, (_, category) in PLANTED_LINES.items():
                usual = enrollment[category] * uptake[line]
                self.served[day, line] = round(usual * rng.uniform(0.9, 1.1))
        self.printed = dict(self.served)
        self.keyed = dict(self.served)

        self.labels: dict[str, dict[str, Any]] = {}
        for line in PLANTED_LINES:
            self.labels[line] = {"case": "clean", "channel": "tables", "decision": "MATCHES"}
        self.lost: set[tuple[date, str]] = set()
        """Each day and service whose row is on no sheet."""
        self.continued: set[date] = set()
        """The days whose counts run on to a second sheet."""
        self.memos: list[tuple[date, Memo]] = []
        """Each note, with the day of the sheet that it is written on."""
        self.unused_days = rng.sample(calendar, len(calendar))
        self.unused_lines = rng.sample(list(PLANTED_LINES), len(PLANTED_LINES))

    def claimed(self, line: str) -> int:
        return sum(self.keyed[day, line] for day in self.calendar)

    def unused_lines_of(self, service: str) -> list[str]:
        return [line for line in self.unused_lines if service_of(line) == service]

    def service_with_room(self, line_count: int) -> str:
        """Draws a service that has at least this many unused lines."""
        services = []
        for service in PLANTED_SERVICES:
            if len(self.unused_lines_of(service)) >= line_count:
                services.append(service)
        return self.rng.choice(services)

    def slip(self) -> int:
        """Draws the number of meals by which a count is wrong."""
        return self.rng.randint(2, 9)

    def take_lines(
        self, lines: list[str], case: str, decision: str, channel: str = "tables"
    ) -> None:
        """Labels the lines, and marks them as used so that no other case takes them."""
        for line in lines:
            self.unused_lines.remove(line)
            self.labels[line] = {"case": case, "channel": channel, "decision": decision}

    def take_cell(self, case: str, decision: str, channel: str = "tables") -> Cell:
        """Labels an unused line, and returns its cell on an unused day."""
        line = self.unused_lines[0]
        self.take_lines([line], case, decision, channel)
        return self.unused_days.pop(), line

    def note(self, day: date, memo: Memo) -> None:
        self.memos.append((day, memo))

    def note_correction(self, cell: Cell, right_count: int, form: str) -> Memo:
        """Notes the right count on the cell's sheet, in the form of a "count" or a "difference"."""
        day, line = cell
        printed = self.printed[cell]
        if form == "count":
            kind = "count"
            number = {"count": right_count}
        else:
            kind = "add" if right_count > printed else "subtract"
            number = {"meals": abs(right_count - printed)}
        service, category = PLANTED_LINES[line]
        fact = {"kind": kind, "service": service, "category": category, **number}
        slots = {"old": printed, **number}
        memo = Memo("fact", wordings=[kind], slots=slots, facts=[fact], lines=[line])
        self.note(day, memo)
        return memo
