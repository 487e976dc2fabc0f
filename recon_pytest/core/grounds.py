"""A kit's table of grounds, which both its rules and its prompt are built from."""

from collections.abc import Mapping
from typing import NamedTuple


class Ground(NamedTuple):
    """One reason to hold a line: when it fits, the rule behind it, and the record to cite.

    Example:
        Ground("It is above its limit.", rule="TR-2.1", record="the certificate page")
    """

    when: str
    rule: str
    record: str


def rulebook(grounds: Mapping[str, Ground]) -> str:
    """Writes a table of grounds as numbered lines for a prompt.

    Example:
        PROMPT = f"The first ground that fits decides:\\n{rulebook(GROUNDS)}"
    """
    lines = []
    for order, (name, ground) in enumerate(grounds.items(), 1):
        lines.append(f"{order}. {name}: {ground.when} Rule: {ground.rule}. Cite: {ground.record}.")
    return "\n".join(lines)
