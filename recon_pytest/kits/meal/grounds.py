"""The verdicts, in order, and the prompt that states them."""

from collections.abc import Callable
from typing import NamedTuple

from .models import ClaimLine


class Verdict(NamedTuple):
    """When a verdict fits a line, in words for the prompt and as a test for the rules."""

    when: str
    fits: Callable[[ClaimLine, int, bool], bool]
    """Takes the line as filed, the meals that were counted, and whether a sheet is missing."""


VERDICTS = {
    "EDIT-CHECK": Verdict(
        "more meals are claimed than enrollment times days",
        lambda line, counted, lacks_a_sheet: line.claimed > line.enrollment * line.days,
    ),
    "UNSUPPORTED": Verdict(
        "a serving day has no sheet for this meal service",
        lambda line, counted, lacks_a_sheet: lacks_a_sheet,
    ),
    "OVER-CLAIMED": Verdict(
        "more meals are claimed than counted",
        lambda line, counted, lacks_a_sheet: line.claimed > counted,
    ),
    "UNDER-CLAIMED": Verdict(
        "fewer meals are claimed than counted",
        lambda line, counted, lacks_a_sheet: line.claimed < counted,
    ),
    "MATCHES": Verdict("the claim equals the count", lambda line, counted, lacks_a_sheet: True),
}


def _numbered_verdicts() -> str:
    rows = []
    for number, (name, verdict) in enumerate(VERDICTS.items(), 1):
        rows.append(f"MC-{number}. {name}: {verdict.when}.")
    return "\n".join(rows)


_ORDER = _numbered_verdicts()
PROMPT = f"""
Recount each line of a school's monthly meal claim from its count sheets. The serving days are the
dates of the daily tally, unless the header lists them.

C-1. Count only what is on a sheet for a serving day.
C-2. A note on a sheet overrules the figure printed on that sheet. Requests, conditions, retracted
     notes, notes on another site and the site notes at the end change no count.
C-3. A sheet marked (continued) belongs to the day of the sheet before it.
C-4. Never count a row that is marked not reimbursable.
C-5. Where a sheet's note moves meals between categories, count them where it puts them.
C-6. A line's count is the sum for its service and category over the days that have a sheet. Never
     estimate a day that has none. A service that has sheets for all its claimed days lacks no
     other day, unless the tally has meals for it.
C-7. If a claiming percentage is printed, sheets give totals. Free meals are that share of the
     month's total, rounded half up. The rest are paid, and none is reduced.
C-8. Any note, a site note included, can give or imply another value for something else that the
     decision rests on, however routine it sounds: the site, the month, the meals or days claimed,
     the enrollment, the attendance factor or a percentage. Decide on the corrected value. If the
     packet lacks what that would need, the note raises a doubt.

The decision is the first that fits:
{_ORDER}

For each line give `counted`, and `difference` (claimed less counted). In `missing`, list the
serving days with no sheet for its meal service, as YYYY-MM-DD. In `cites`, whatever the decision,
give each day on which the count differs from the keyed tally, quoting that service's row from the
sheet exactly as printed. Give your `confidence` from 0 to 1.

These also send a claim to review, and belong in the finding: a day above the eligible enrollment,
or above it times a printed attendance factor, rounded half up; meals counted for a service that is
not claimed, or on a day that is not a serving day of the claim's month; a number of days with
meals that is not the number claimed; a day on which the categories together are above the school's
whole enrollment; meals at a weekend that is no serving day; the same count on 15 days running; and
under 25% identified students.
"""
