"""Draws a seeded sample of a set's packets, across its cases."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import zip_longest

from ...core.calls import digest
from .packet_set import PacketSet


def sample(packets: PacketSet, names: Iterable[str], size: int) -> list[str]:
    """Takes one of each case in turn, so that a larger sample holds every smaller one."""
    labels = {name: list(packets.keys[name].lines.values()) for name in names}
    cases = {name: [(each.case, each.decision) for each in own] for name, own in labels.items()}
    counts = Counter(case for own in cases.values() for case in own)
    by_case = defaultdict(list)
    for name in sorted(cases, key=digest):
        by_case[min(cases[name], key=lambda case: (counts[case], case))].append(name)
    rounds = zip_longest(
        *(by_case[case] for case in sorted(by_case, key=lambda case: digest(str(case))))
    )
    return [name for names in rounds for name in names if name][:size]
