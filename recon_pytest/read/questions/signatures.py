"""Tells who gave each answer that recon.toml now has."""

from collections.abc import Iterator

from ...core.cells import as_cell
from ...core.models import Json
from ...core.settings import Answered, BundleSettings
from .question import Keys, without_digest


def stated(settings: BundleSettings) -> Iterator[tuple[Keys, str]]:
    """Every answer, with the keys that lead to it."""
    yield from _leaves(
        (), settings.model_dump(exclude_unset=True, exclude={"format", "typed", "answered"})
    )


def _leaves(keys: Keys, value: object) -> Iterator[tuple[Keys, str]]:
    if not isinstance(value, dict):
        yield keys, as_cell(value)
        return
    for key, inner in value.items():
        yield from _leaves((*keys, key), inner)


def signatures(settings: BundleSettings) -> Iterator[tuple[Keys, str, Answered | None]]:
    """Every answer, with its signature. One that was edited since it was signed has none."""
    latest = {tuple(entry.keys): entry for entry in settings.answered}
    for keys, answer in stated(settings):
        entry = latest.get(keys)
        yield keys, answer, entry if entry and entry.answer == answer else None


def answers_in(settings: BundleSettings) -> list[Json]:
    """The answers, as a record lists them."""
    return [
        {
            "about": " / ".join(map(without_digest, keys)),
            "answer": answer,
            "by": entry.by if entry else "",
            "on": entry.on if entry else "",
        }
        for keys, answer, entry in signatures(settings)
    ]
