"""Graders for meal claims.

A key that a person signed may state only the verdict. A grader then gives None, which means that
it does not apply.
"""

from recon_pytest import graders

from .models import Claim, MealAnswer


def _days(answer: MealAnswer, field: str) -> set[str]:
    """Gives the days in an answer's `cites` or in its `missing`."""
    if field == "cites":
        return {cite.date for cite in answer.cites}
    return set(answer.missing)


def _states_only_the_verdict(key: MealAnswer) -> bool:
    return key.counted is None


def days_found(field: str) -> graders.Grader:
    """Makes a grader that passes if the answer has every day that the key has in this field."""

    def grade(got: MealAnswer, key: MealAnswer, claim: Claim) -> bool | None:
        expected = _days(key, field)
        if not expected:
            return None
        return expected <= _days(got, field)

    return grade


def no_days_invented(field: str) -> graders.Grader:
    """Makes a grader that passes if the answer has no day that the key lacks in this field."""

    def grade(got: MealAnswer, key: MealAnswer, claim: Claim) -> bool | None:
        if _states_only_the_verdict(key):
            return None
        return _days(got, field) <= _days(key, field)

    return grade


def cited_days(got: MealAnswer, key: MealAnswer, claim: Claim) -> bool | None:
    """Passes if the answer cites exactly the days that the key cites."""
    if _states_only_the_verdict(key):
        return None
    return _days(got, "cites") == _days(key, "cites")


def quotes(cover: float = 0.6, share: float = 0.3) -> graders.Grader:
    """Makes a grader that passes if the answer quotes the right row for each day that is cited.

    `cover` is the least fraction of the row that a quote must include, so that a few characters
    do not pass. `share` is the least fraction of the quote that must come from the row, so that a
    whole page does not pass.
    """

    def grade(got: MealAnswer, key: MealAnswer, claim: Claim) -> bool | None:
        if not key.cites:
            return None
        quote_by_day = {cite.date: cite.collapsed for cite in got.cites}
        for cite in key.cites:
            row = cite.collapsed
            quote = quote_by_day.get(cite.date)
            if not quote:
                return False
            least_overlap = max(cover * len(row), share * len(quote), 1)
            if _overlap(claim.collapsed, quote, row) < least_overlap:
                return False
        return True

    return grade


def _overlap(text: str, quote: str, row: str) -> int:
    """Gives the most characters that the quote shares with the row, wherever each occurs."""
    row_starts = _occurrences(text, row)
    most = 0
    for quote_start in _occurrences(text, quote):
        for row_start in row_starts:
            start = max(quote_start, row_start)
            end = min(quote_start + len(quote), row_start + len(row))
            most = max(most, end - start)
    return most


def _occurrences(text: str, part: str) -> list[int]:
    """Gives each index at which `part` starts in the text."""
    if not part:
        return []
    starts = []
    start = text.find(part)
    while start >= 0:
        starts.append(start)
        start = text.find(part, start + len(part))
    return starts


GRADERS = {
    "decision": graders.decision,
    "count": graders.within("counted", "0"),
    "cited_days": cited_days,
    "quotes": quotes(),
    "cites_found": days_found("cites"),
    "no_cites_invented": no_days_invented("cites"),
    "missing_found": days_found("missing"),
    "no_missing_invented": no_days_invented("missing"),
}
