"""Reads a CSV file, whatever its separator."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from ...core import files
from ...core.errors import InputError
from ...core.text import tidy
from .sheets import MAX_CELLS, MAX_FILE_BYTES, MOST_TITLE_ROWS, Cell, Sheet, SheetLine

SEPARATORS = ",;\t|"


def _lines(text: str, separator: str) -> Iterator[SheetLine]:
    tidied: Callable[[str], Cell] = cache(tidy)  # equal cells then share one string
    file = io.StringIO(text)
    reader = csv.reader(file, delimiter=separator, strict=True, skipinitialspace=True)
    first, start = 1, 0
    while True:
        try:
            for cells in reader:
                yield first, list(map(tidied, cells))
                first, start = reader.line_num + 1, file.tell()
            return
        except csv.Error as error:
            # A quote that closes in the middle of its own line, as in `"Class I" label`, is text.
            line = text[start : file.tell()]
            if reader.line_num != first or line.count('"') % 2 or "expected" not in str(error):
                cause = f"a quote is unbalanced, or a cell is too long ({error})"
                raise InputError(cause, first) from None
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            yield first, list(map(tidied, cells))
            first, start = first + 1, file.tell()


def read_csv(path: Path, is_heading: Callable[[str], bool]) -> Sheet:
    """Takes the separator that finds the most headings, or else the most even columns."""
    text = files.read_typed(path, MAX_FILE_BYTES)

    def fit(separator: str) -> tuple[int, int]:
        headings, widths = 0, Counter[int]()
        with suppress(InputError):
            for _, cells in islice(_lines(text[:200_000], separator), MOST_TITLE_ROWS):
                known = sum(is_heading(str(cell)) for cell in cells)
                headings = max(headings, known if cells[1:] else 0)
                widths[len(cells)] += 1
        return headings, max(((width - 1) * n for width, n in widths.items()), default=0)

    separator = max(SEPARATORS, key=fit)
    with files.reading(path):
        if text.count(separator) + text.count("\n") > MAX_CELLS:
            raise InputError(f"it has more than the limit of {MAX_CELLS:,} cells")
        return Sheet(path, "", list(_lines(text, separator)), cut_short=not text.endswith("\n"))
