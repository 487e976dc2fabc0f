"""Matches the places in a table with those that the packets state. A cell may name several.

For example, a spray diary's row for `North 3-5` concerns a lot that was picked in `North 4`.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, product, starmap

Name = tuple[str, ...]
_EVERY = re.compile(r"(?:all|any|every|whole|entire)\b.*", re.I)
_REPEATED_PREFIX = re.compile(r"^(\D+)(\d+) (?:-|–|to) \1")
"""Matches the start of a range that repeats its words, as `North 3 to North 5` does."""
_RANGE = re.compile(r"(\d{1,3}) ?(?:-|–|to) ?(\d{1,3})$")


def _words(text: str) -> Name:
    """Parts a text into its words and numbers, without case or leading zeros."""
    words = re.findall(r"[^\W\d_]+|\d+", text.lower())
    return tuple(word.lstrip("0") or "0" for word in words)


def names_in(text: str) -> Iterator[Name]:
    """Yield each place that a text may name, as its words.

    `North 3 & 4` gives North 3 and North 4. `North 3-5` gives itself, and North 3, 4 and 5.
    """
    previous_prefix: Name = ()  # After `North 3`, this is `North`.
    for written in re.split(r"[;,+&/]| and ", text):
        part = _REPEATED_PREFIX.sub(r"\1\2-", written.strip())
        name = _words(part)
        if not name:
            continue
        if name[0].isdigit():  # A bare number goes on from the name before it.
            name = (*previous_prefix, *name)
        previous_prefix = name[:-1]
        yield name
        if span := _RANGE.search(part):
            for number in range(int(span[1]), int(span[2]) + 1):
                yield (*name[:-2], str(number))


def _shape(name: Name) -> tuple[str, ...]:
    """Return the kinds of word in a name, in order: `Far North 3` gives ("word", "number")."""
    kinds = ["number" if word.isdigit() else "word" for word in name]
    return tuple(dict.fromkeys(kinds))


def _covers(one: Name, other: Name) -> bool:
    """Whether either name holds the other: `North` covers `North 3`, and `Block 3` covers `3`."""
    return set(one) <= set(other) or set(other) <= set(one)


class Places:
    """Compares the packets' places with the places in the rows of a table, such as a diary."""

    def __init__(self, of_packets: Iterable[str], in_table: Iterable[str]) -> None:
        self._of_packets = {text: set(names_in(text)) for text in set(of_packets)}
        self._in_table = {text: set(names_in(text)) for text in in_table}
        self._covering = {text: self._matching(names) for text, names in self._of_packets.items()}
        """For each place of a packet, the table's places that concern it."""

    def _matching(self, packet_names: set[Name]) -> set[str]:
        covering = set()
        for text, names in self._in_table.items():
            if _EVERY.fullmatch(text) or any(starmap(_covers, product(names, packet_names))):
                covering.add(text)
        return covering

    def of(self, packet_places: Iterable[str]) -> list[str]:
        """Return the table's places that concern a packet with these places."""
        table_places = set()
        for text in packet_places:
            table_places |= self._covering[text]
        return sorted(table_places)

    def unclear(self) -> list[str]:
        """Return the table's places that concern no packet, and look like no packet's place."""
        usual_shapes = set(map(_shape, chain(*self._of_packets.values())))
        if not usual_shapes:
            return []
        unmatched = self._in_table.keys() - set(self.of(self._of_packets))
        unclear = []
        for text in unmatched:
            if not usual_shapes.issuperset(map(_shape, self._in_table[text])):
                unclear.append(text)
        return sorted(unclear)
