"""Judges whether a column, table or file that no kit reads may still bear on a decision."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from ...core.errors import InputError
from ...core.text import tidy
from .. import files
from . import grids

_REMARKS = {"comment", "remark", "note", "memo", "observation"}
_ALARM = re.compile(
    r"(?<![a-z])(?:holds?|held|stop|wait|do not|don.?t|(?:re-?(?:test|analy|run|sampl|count)|revis|"
    r"amend|correct(?:ed|ion)|void|invalid|reject|fail|recall|quarantin|disput|withdraw|cancel|"
    r"revok|rescind|prelim|pending|provisional|unofficial|exceed|non-?complian|warning|alert|flag)"
    r"[a-z]*)(?![a-z])"
)
_ALL_WELL = ("-", "n/a", "none", "no", "n", "false", "0", "ok", "pass")
_OUR_SHEETS = ({"proposed", "signed_by"}, {"read_as", "ruling"})


def _words(name: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]+", name.lower())}


def is_named_for(name: str, columns: Collection[str] = ()) -> bool:
    """Whether a name speaks of remarks, or of one of these columns."""
    return not _words(name).isdisjoint({*_REMARKS, *columns})


def _is_alarming(text: str) -> bool:
    return _ALARM.search(text.lower()) is not None


def name_may_matter(name: str) -> bool:
    return is_named_for(name) or _is_alarming(name)


def cell_may_matter(heading: str, cell: str) -> bool:
    if _is_alarming(cell) or (_is_alarming(heading) and cell.lower() not in _ALL_WELL):
        return True
    words = cell.split()  # prose is a remark under any heading, where a name ends in a capital
    return len(words) > 5 or (len(words) > 2 and words[-1].islower())


def mentioned_in(cells: Iterable[object]) -> set[str]:
    """The packet ids that a table could hold. A saved review or sheet of rulings adds nothing."""
    found = {tidy(str(cell)).casefold() for cell in set(cells)}
    return set() if any(headings <= found for headings in _OUR_SHEETS) else found


def mentioned_in_file(path: Path) -> set[str] | None:
    """None if it cannot be read, and so could mention anything."""
    try:
        text = files.read_text(path, grids.MAX_FILE_BYTES)
    except InputError:
        return None
    return mentioned_in(re.split(f'[{grids.SEPARATORS}"\n]', text))
