"""Draws a seeded sample of a set's packets, across its cases."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, zip_longest

from ...core.calls import digest
from ...core.extraction import NO_VALUE
from .packet_set import PacketSet


def _cases(packets: PacketSet, name: str) -> list[tuple[str, str]]:
    """An extracted field's case is only whether it has a value."""
    labels = packets.keys[name].lines.values()
    if packets.kit.extracts:
        return [(label.id, str(label.decision == NO_VALUE)) for label in labels]
    return [(label.case, label.decision) for label in labels]


def sample(packets: PacketSet, names: Iterable[str], size: int) -> list[str]:
    """Takes one of each case in turn, so that a larger sample holds every smaller one."""
    cases = {name: _cases(packets, name) for name in names}
    counts = Counter(chain.from_iterable(cases.values()))
    by_rarest_case = defaultdict(list)
    for name in sorted(cases, key=digest):
        rarest = min(cases[name], key=lambda case: (counts[case], case))
        by_rarest_case[rarest].append(name)

    order = sorted(by_rarest_case, key=lambda case: digest(str(case)))
    rounds = zip_longest(*(by_rarest_case[case] for case in order))
    return [name for name in chain.from_iterable(rounds) if name][:size]
