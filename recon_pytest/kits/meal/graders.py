"""Meal graders. A key that a person signed may state only the verdict."""

from collections.abc import Iterator

from recon_pytest import graders

from .models import Claim, MealAnswer


def _days(answer: MealAnswer, field: str) -> set[str]:
    return {cite.date for cite in answer.cites} if field == "cites" else set(answer.missing)


def days_found(field: str) -> graders.Grader:
    return lambda got, key, claim: (
        _days(key, field) <= _days(got, field) if _days(key, field) else None
    )


def no_days_invented(field: str) -> graders.Grader:
    return lambda got, key, claim: (
        _days(got, field) <= _days(key, field) if key.counted is not None else None
    )


def cited_days(got: MealAnswer, key: MealAnswer, claim: Claim) -> bool | None:
    return _days(got, "cites") == _days(key, "cites") if key.counted is not None else None


def _spans(text: str, part: str) -> Iterator[tuple[int, int]]:
    end = 0
    while part and (start := text.find(part, end)) >= 0:
        yield start, (end := start + len(part))


def _overlap(text: str, quote: str, row: str) -> int:
    """The most characters that the quote shares with the row, wherever each occurs."""
    quotes, rows = _spans(text, quote), list(_spans(text, row))
    return max((min(q[1], r[1]) - max(q[0], r[0]) for q in quotes for r in rows), default=0)


def quotes(cover: float = 0.6, share: float = 0.3) -> graders.Grader:
    """Each quote must cover this much of its row, and this share of the quote must be that row."""

    def grade(got: MealAnswer, key: MealAnswer, claim: Claim) -> bool | None:
        quoted = dict(zip((cite.date for cite in got.cites), got.citations(), strict=True))
        for cite, row in zip(key.cites, key.citations(), strict=True):
            quote = quoted.get(cite.date)
            if not quote or _overlap(claim.collapsed, quote, row) < max(
                cover * len(row), share * len(quote), 1
            ):
                return False
        return True if key.cites else None

    return grade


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
