"""Notices that a table says "page 1 of 2", when its other page is not there."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ...core.calls import digest
from ..containers.sheets import Sheet
from .marks import LooseText

_PAGE_WORD = r"\b(?:page|pg|sheet|part)[\s.:|_]*"
_BEFORE_N_OF = r"(?<![\w.])(?=\d+ of )"
_PAGE = re.compile(rf"(?:{_PAGE_WORD}|{_BEFORE_N_OF})(\d{{1,3}}) ?(?:of|/) ?(\d{{1,3}})\b", re.I)
"""Matches `page 1/2`, `sheet 1 of 2` or a bare `1 of 2`, and captures the two numbers."""


def missing_pages(texts: Iterable[LooseText], sheets: Iterable[Sheet]) -> Iterator[LooseText]:
    """Yield a loose text for each report, such as one with `page 1 of 2`, that lacks a page.

    The text ends in a digest of the files, so that an answer about it covers no later files.
    """
    # For each total number of pages, this counts how often each page's number was seen.
    pages: defaultdict[int, Counter[int]] = defaultdict(Counter)
    places: dict[int, str] = {}
    for loose in dict.fromkeys(texts):
        for number, total in _PAGE.findall(loose.text):
            pages[int(total)][int(number)] += 1
            places.setdefault(int(total), loose.place)
    for total, seen in pages.items():
        # Two reports of two pages each have two first pages, and two second ones.
        missing = [number for number in range(1, total + 1) if seen[number] < max(seen.values())]
        if missing:
            files = digest(repr(sorted({sheet.identity for sheet in sheets})))
            text = f"page {missing[0]} of {total} is not here [{files}]"
            yield LooseText("missing page", text, places[total])
