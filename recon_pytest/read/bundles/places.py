"""Matches the blocks of a diary, say, with those of the packets. A cell may name several."""

import re
from collections.abc import Iterable, Iterator

Name = tuple[str, ...]
_EVERY = re.compile(r"(?:all|any|every|whole|entire)\b.*", re.I)
_REPEATED_STEM = re.compile(r"^(\D+)(\d+) (?:-|–|to) \1")
"""As in `North 3 to North 5`."""
_RANGE = re.compile(r"(\d{1,3}) ?(?:-|–|to) ?(\d{1,3})$")


def _words(text: str) -> Name:
    return tuple(word.lstrip("0") or "0" for word in re.findall(r"[^\W\d_]+|\d+", text.lower()))


def names_in(text: str) -> Iterator[Name]:
    """`North 3 & 4` is North 3 and North 4, and `North 3-5` may be three blocks."""
    stem: Name = ()
    for part in filter(_words, re.split(r"[;,+&/]| and ", text)):
        part = _REPEATED_STEM.sub(r"\1\2-", part.strip())
        name = _words(part)
        name = (*stem, *name) if name[0].isdigit() else name
        stem = name[:-1]
        yield name
        if span := _RANGE.search(part):
            yield from ((*name[:-2], str(n)) for n in range(int(span[1]), int(span[2]) + 1))


def _shape(name: Name) -> tuple[bool, ...]:
    return tuple(dict.fromkeys(word.isdigit() for word in name))


def _covers(written: Name, own: Name) -> bool:
    """`North` covers `North 3`, and `Block 3` covers `3`."""
    return set(written) <= set(own) or set(own) <= set(written)


class Places:
    def __init__(self, of_packets: Iterable[str], written: Iterable[str]) -> None:
        self._own = {text: set(names_in(text)) for text in of_packets}
        self._written = {text: set(names_in(text)) for text in written}
        self._covering = {text: self._covering_one(names) for text, names in self._own.items()}

    def _covering_one(self, own: set[Name]) -> set[str]:
        return {
            text
            for text, names in self._written.items()
            if _EVERY.fullmatch(text) or any(_covers(name, each) for name in names for each in own)
        }

    def of(self, texts: Iterable[str]) -> list[str]:
        """The written values that concern a packet which states these."""
        return sorted(set().union(*(self._covering[text] for text in texts)))

    def unclear(self) -> list[str]:
        """Those that concern no packet, and are not plainly another's."""
        shapes = {_shape(name) for names in self._own.values() for name in names}
        others = self._written.keys() - set(self.of(self._own))
        return sorted(
            text
            for text in others
            if shapes and not set(map(_shape, self._written[text])) <= shapes
        )
