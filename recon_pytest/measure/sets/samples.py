"""Draws a seeded sample of a set's packets, across its cases."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, zip_longest

from ...core.calls import digest
from ...core.extraction import NO_VALUE
from .packet_set import PacketSet

Case = tuple[str, str]
"""A line's case and decision or, for an extracted field, its name and whether it has no value."""


def sample(packets: PacketSet, names: Iterable[str], size: int) -> list[str]:
    """Choose `size` of the named packets, by taking one of each case in turn.

    The order is fixed, so a larger sample contains every smaller sample.
    """
    groups = _by_rarest_case(packets, names)
    # Sorting by a digest shuffles in the same way on every machine.
    cases = sorted(groups, key=lambda case: digest(str(case)))
    order = []
    for one_of_each in zip_longest(*(groups[case] for case in cases)):
        order += [name for name in one_of_each if name]
    return order[:size]


def _by_rarest_case(packets: PacketSet, names: Iterable[str]) -> dict[Case, list[str]]:
    """Group the packets, in a shuffled order, by the rarest case among their lines."""
    cases = {name: _cases(packets, name) for name in names}
    counts = Counter(chain.from_iterable(cases.values()))
    groups = defaultdict(list)
    for name in sorted(cases, key=digest):
        rarest = min(cases[name], key=lambda case: (counts[case], case))
        groups[rarest].append(name)
    return groups


def _cases(packets: PacketSet, name: str) -> list[Case]:
    """Return the case of each of a packet's lines."""
    labels = packets.keys[name].lines.values()
    if packets.kit.extracts:
        # An extracted field's case is only whether it has a value.
        return [(label.id, str(label.decision == NO_VALUE)) for label in labels]
    return [(label.case, label.decision) for label in labels]
