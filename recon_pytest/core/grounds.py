"""A kit's table of grounds, which both its rules and its prompt are built from."""

from collections.abc import Mapping
from typing import NamedTuple


class Ground(NamedTuple):
    when: str
    rule: str
    record: str


def rulebook(grounds: Mapping[str, Ground]) -> str:
    return "\n".join(
        f"{order}. {name}: {ground.when} Rule: {ground.rule}. Cite: {ground.record}."
        for order, (name, ground) in enumerate(grounds.items(), 1)
    )
