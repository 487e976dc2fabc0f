"""Packet ids as people write them: which could be the same, and which a text names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from .places import names_in

_A_LIST = re.compile(r"[;,+&/]| (?:and|to) ")
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
MOST_TOKENS = 8


def _forms(tokens: list[str]) -> set[str]:
    """An id without its case, spacing and punctuation: with its leading zeros, and without."""
    return {"".join(tokens), "".join(token.lstrip("0") or "0" for token in tokens)}


def _is_distinctive(form: str) -> bool:
    """A text that holds `1` or `A` need not be speaking of that packet."""
    has_digit = any(map(str.isdigit, form))
    is_year = len(form) == 4 and form.startswith("20")
    return has_digit and not is_year and (len(form) > 3 or not form.isdigit())


def _is_a_name(form: str) -> bool:
    return form.isalpha() and len(form) > 3


def shape_of_id(name: str) -> str:
    return re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "0", name))


class Ids:
    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)

    @cached_property
    def _by_form(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for name in self.names:
            for form in _forms(_TOKEN.findall(name.casefold())):
                found[form].add(name)
        return found

    @cached_property
    def shapes(self) -> set[str]:
        """What another packet's id would look like."""
        return {shape_of_id(name) for name in self.names}

    def like(self, text: str) -> set[str]:
        """The ids that differ from this one at most in case, spacing, punctuation or zeros."""
        forms = _forms(_TOKEN.findall(text.casefold()))
        return {name for form in forms for name in self._by_form.get(form, ())}

    @cached_property
    def within_others(self) -> dict[str, set[str]]:
        """The ids that another id holds, as `L-1 retest` and `L-1/L-2` hold L-1, with those."""
        holders = defaultdict(set)
        for name in self.names if len(self.shapes) > 1 else ():
            forms = set(filter(_is_distinctive, self._forms_in(name)))
            if _A_LIST.search(name):
                forms.update("".join(words) for words in names_in(name))
            for form in forms:
                for held in self._by_form.get(form, set()) - {name}:
                    holders[held].add(name)
        return holders

    def named_in(self, text: str) -> set[str]:
        """Empty unless the text plainly names a packet. Then it has all that it may name."""
        found = self._forms_in(text)
        is_plain = any(map(_is_distinctive, found))
        return {name for form in found for name in self._by_form[form]} if is_plain else set()

    def mentioned_in(self, text: str) -> set[str]:
        """The ids that a text holds, but for those as common as `1` or `A`."""
        found = self._forms_in(text)
        telling = (form for form in found if _is_distinctive(form) or _is_a_name(form))
        return {name for form in telling for name in self._by_form[form]}

    @cached_property
    def _starts(self) -> set[str]:
        return {form[:end] for form in self._by_form for end in range(1, len(form) + 1)}

    def _forms_in(self, text: str) -> set[str]:
        """Most words start no id, so a long text costs little."""
        tokens, starts, found = _TOKEN.findall(text.casefold()), self._starts, set()
        for start in (n for n, token in enumerate(tokens) if token in starts or token[0] == "0"):
            for end in range(start + 1, min(len(tokens), start + MOST_TOKENS) + 1):
                if not (forms := _forms(tokens[start:end]) & starts):
                    break
                found |= forms
        return found & self._by_form.keys()
