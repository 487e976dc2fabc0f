"""Matches the places in a table with those that the packets state. A cell may name several.

For example, a spray diary's row for `North 3-5` concerns a lot that was picked in `North 4`.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, product, starmap

Name = tuple[str, ...]
_EVERY = re.compile(r"(?:all|any|every|whole|entire)\b.*", re.I)
_REPEATED_STEM = re.compile(r"^(\D+)(\d+) (?:-|–|to) \1")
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
    stem: Name = ()
    for written in re.split(r"[;,+&/]| and ", text):
        part = _REPEATED_STEM.sub(r"\1\2-", written.strip())
        name = _words(part)
        if not name:
            continue
        if name[0].isdigit():  # A bare number goes on from the name before it.
            name = (*stem, *name)
        stem = name[:-1]
        yield name
        if span := _RANGE.search(part):
            for number in range(int(span[1]), int(span[2]) + 1):
                yield (*name[:-2], str(number))


def _shape(name: Name) -> tuple[bool, ...]:
    """Tells whether a name has words, numbers or both, and which come first."""
    return tuple(dict.fromkeys(word.isdigit() for word in name))


def _covers(one: Name, other: Name) -> bool:
    """Whether either name holds the other: `North` covers `North 3`, and `Block 3` covers `3`."""
    return set(one) <= set(other) or set(other) <= set(one)


class Places:
    """Compares the places that the packets state with those that a table has written."""

    def __init__(self, stated: Iterable[str], written: Iterable[str]) -> None:
        self._stated = {text: set(names_in(text)) for text in set(stated)}
        self._written = {text: set(names_in(text)) for text in written}
        self._covering = {text: self._written_for(names) for text, names in self._stated.items()}

    def _written_for(self, stated: set[Name]) -> set[str]:
        covering = set()
        for text, names in self._written.items():
            if _EVERY.fullmatch(text) or any(starmap(_covers, product(names, stated))):
                covering.add(text)
        return covering

    def of(self, stated: Iterable[str]) -> list[str]:
        """Returns the written places that concern a packet which states these."""
        written = set()
        for text in stated:
            written |= self._covering[text]
        return sorted(written)

    def unclear(self) -> list[str]:
        """Returns the written places that concern no packet, and look like no packet's place."""
        usual_shapes = set(map(_shape, chain(*self._stated.values())))
        if not usual_shapes:
            return []
        unclear = []
        for text in self._written.keys() - set(self.of(self._stated)):
            if not usual_shapes.issuperset(map(_shape, self._written[text])):
                unclear.append(text)
        return sorted(unclear)
