"""Tells who gave each answer that recon.toml now has."""

from collections.abc import Iterator

from ...core.cells import as_cell
from ...core.models import Json
from ...core.settings import Answered, BundleSettings
from ...core.text import without_digest
from .question import Keys


def stated(settings: BundleSettings) -> Iterator[tuple[Keys, str]]:
    """Yield every answer, with the keys that lead to it."""
    document = settings.model_dump(exclude_unset=True, exclude={"format", "typed", "answered"})
    yield from _leaves((), document)


def _leaves(keys: Keys, value: object) -> Iterator[tuple[Keys, str]]:
    if not isinstance(value, dict):
        yield keys, as_cell(value)
        return
    for key, inner in value.items():
        yield from _leaves((*keys, key), inner)


def signatures(settings: BundleSettings) -> Iterator[tuple[Keys, str, Answered | None]]:
    """Yield every answer with its signature, which is None if the answer is unsigned or edited."""
    latest = {tuple(entry.keys): entry for entry in settings.answered}
    for keys, answer in stated(settings):
        entry = latest.get(keys)
        if entry and entry.answer != answer:
            entry = None
        yield keys, answer, entry


def unconfirmed(settings: BundleSettings) -> list[Keys]:
    """Return the keys of the proposals that no person has signed or changed."""
    return [keys for keys, _, entry in signatures(settings) if entry and entry.proposed]


def answers_in(settings: BundleSettings) -> list[Json]:
    """List each answer, with who gave it and when, for the record of a review."""
    answers: list[Json] = []
    for keys, answer, signature in signatures(settings):
        answers.append(
            {
                "about": " / ".join(map(without_digest, keys)),
                "answer": answer,
                "by": signature.by if signature else "",
                "on": signature.on if signature else "",
                "proposed": bool(signature and signature.proposed),
            }
        )
    return answers
