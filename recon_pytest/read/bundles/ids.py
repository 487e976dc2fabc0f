"""Packet ids as people write them: which could be the same, and which a text names.

Ids are compared by their forms. A form is an id without its case, spacing and punctuation, with or
without its leading zeros. The forms of `L-012` are `l012` and `l12`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate

from .places import names_in

_LIST_SEPARATOR = re.compile(r"[;,+&/]| (?:and|to) ")
"""Matches what stands between the ids of a list, as in `L-1 & 2`."""
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
MOST_TOKENS = 8
"""The most words and numbers in an id that is looked for in a text."""


def _forms(tokens: list[str]) -> set[str]:
    """Spells an id without case, spacing or punctuation: with its leading zeros, and without."""
    without_zeros = [token.lstrip("0") or "0" for token in tokens]
    return {"".join(tokens), "".join(without_zeros)}


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.casefold())


def _is_distinctive(form: str) -> bool:
    """Return whether an id has a digit, and is too unusual to be in a text by chance.

    `L12` and `4711` are distinctive. `12`, `2026` and `A` are not.
    """
    has_digit = any(map(str.isdigit, form))
    is_year = len(form) == 4 and form.startswith("20")
    return has_digit and not is_year and (len(form) > 3 or not form.isdigit())


def _is_a_name(form: str) -> bool:
    return form.isalpha() and len(form) > 3


def is_telling(name: str) -> bool:
    """Whether a text that holds this id is likely to be speaking of its packet."""
    return any(_is_distinctive(form) or _is_a_name(form) for form in _forms(_tokens(name)))


def spelled_out(text: str) -> str:
    """Gives a text's words and numbers, without case, punctuation or leading zeros."""
    return " ".join(token.lstrip("0") or "0" for token in _tokens(text))


def shape_of_id(name: str) -> str:
    """Gives `a-0` for `L-12`, and for any other id of letters, a dash and digits."""
    return re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "0", name))


class Ids:
    """The ids of a bundle's packets, which are compared by their forms."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)

    @cached_property
    def _by_form(self) -> dict[str, set[str]]:
        by_form = defaultdict(set)
        for name in self.names:
            for form in _forms(_tokens(name)):
                by_form[form].add(name)
        return by_form

    def _with_forms(self, forms: Iterable[str]) -> set[str]:
        names: set[str] = set()
        for form in forms:
            names.update(self._by_form.get(form, ()))
        return names

    @cached_property
    def shapes(self) -> set[str]:
        """The shapes of the ids, by which the id of a packet that is not here can be recognised."""
        return {shape_of_id(name) for name in self.names}

    def like(self, text: str) -> set[str]:
        """Returns the ids that differ from a text only in case, spacing, punctuation or zeros."""
        return self._with_forms(_forms(_tokens(text)))

    @cached_property
    def similar(self) -> dict[str, set[str]]:
        """For each id, the other ids that may mean the same packet.

        Those are the ids that are `like` it, and those that hold it, as `L-1 retest` and `L-1/L-2`
        hold `L-1`.
        """
        similar: dict[str, set[str]] = defaultdict(set)
        for names in self._by_form.values():
            if len(names) > 1:
                for name in names:
                    similar[name] |= names - {name}
        if len(self.shapes) < 2:  # An id that holds another has another shape.
            return similar
        for name in self.names:
            forms = set(filter(_is_distinctive, self._forms_in(name)))
            if _LIST_SEPARATOR.search(name):
                forms.update("".join(words) for words in names_in(name))
            for held in self._with_forms(forms) - {name}:
                similar[held].add(name)
        return similar

    def named_in(self, text: str) -> set[str]:
        """Return all the ids that a text holds, provided that one of them is distinctive.

        Otherwise the text could be about any packet, and the result is empty. Unlike in
        `mentioned_in`, even an id as common as `1` is returned, so that no packet is left out.
        """
        forms = self._forms_in(text)
        if not any(map(_is_distinctive, forms)):
            return set()
        return self._with_forms(forms)

    def mentioned_in(self, text: str) -> set[str]:
        """Returns the ids that a text holds, except for those as common as `1` or `A`."""
        forms = self._forms_in(text)
        return self._with_forms(form for form in forms if _is_distinctive(form) or _is_a_name(form))

    @cached_property
    def _starts(self) -> set[str]:
        """Every prefix of every form of an id, such as `l`, `l1` and `l12`."""
        starts: set[str] = set()
        for form in self._by_form:
            starts.update(accumulate(form))
        return starts

    def _forms_in(self, text: str) -> set[str]:
        """Return the forms of the ids that a text holds."""
        tokens = _tokens(text)
        candidates = set()
        for start, token in enumerate(tokens):
            # Most words start no id. A token with a leading zero may, once that zero is dropped.
            if token not in self._starts and token[0] != "0":
                continue
            for end in range(start + 1, min(len(tokens), start + MOST_TOKENS) + 1):
                forms = _forms(tokens[start:end]) & self._starts
                if not forms:
                    break
                candidates |= forms
        return candidates & self._by_form.keys()
