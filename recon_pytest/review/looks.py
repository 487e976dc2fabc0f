"""Finds the PDFs that nobody has looked at, and makes the rows that record a person's look.

A packet that was read from a PDF cannot clear until a person has looked at the marked pages.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from ..core.answers import Signature
from ..core.errors import InputError, ReconError
from ..read.sources import Found
from .reviewer import Reviewer
from .ruling_sheet import LOOKED, Cells
from .rulings import LookRulings

ATTESTED = "The marked rows are whole, and nothing else on the pages stops it"


def open_looks(reviewer: Reviewer, sources: Iterable[Found]) -> Iterator[LookRulings]:
    """Gives each PDF that a packet waits on, once for each such packet."""
    for source in sources:
        with suppress(InputError):  # The review of a refused packet says why.
            for rulings in reviewer.note_rulings(source, reviewer.inquiry(source)):
                if isinstance(rulings, LookRulings) and not rulings.has_been_looked_at:
                    yield rulings


def look_rows(looks: Iterable[LookRulings], by: str) -> list[Cells]:
    """Gives the rows of the rulings sheet that record a person's look."""
    if not by.strip():
        raise ReconError("give your name")
    signature = Signature(by=by.strip(), reason=ATTESTED)
    return [look.ruling(LOOKED, "", signature) for look in looks]
