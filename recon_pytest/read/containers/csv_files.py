"""Opens every CSV file: a bundle's tables, a dataset, a sheet of answers or of rulings."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...core import files
from ...core.errors import InputError
from ...core.text import tidy
from .sheets import MAX_CELLS, MAX_FILE_BYTES, MOST_TITLE_ROWS, Cell, Sheet, SheetLine

SEPARATORS = ",;\t|"
SAMPLE_CHARACTERS = 200_000


class CsvFile(NamedTuple):
    text: str
    separator: str

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's cells as they were typed, with the line on which the row starts."""
        csv.field_size_limit(files.MAX_PACKET_BYTES)  # a dataset's cell holds a whole document
        file = io.StringIO(self.text)
        reader = csv.reader(file, delimiter=self.separator, strict=True, skipinitialspace=True)
        while True:
            line_number = reader.line_num + 1
            start = file.tell()
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                row = self.text[start : file.tell()]
                # A quote that closes within its own line, as in `"Class I" label`, is text.
                is_one_line = reader.line_num == line_number
                has_paired_quotes = '"' in row and row.count('"') % 2 == 0
                are_quotes_text = is_one_line and has_paired_quotes
                is_too_long = len(row) > files.MAX_PACKET_BYTES
                if is_too_long or not are_quotes_text:
                    cause = f"a quote is unbalanced, or a cell is too long ({error})"
                    raise InputError(cause, line_number) from None
                cells = next(csv.reader([row], delimiter=self.separator, skipinitialspace=True))
            yield line_number, cells


def open_csv(
    path: Path, is_heading: Callable[[str], bool], max_bytes: int = MAX_FILE_BYTES
) -> CsvFile:
    """Read a CSV file's text, and choose its separator.

    The best separator reveals the most known headings. In a tie, it gives the most even columns.
    """
    text = files.read_any_encoding(path, max_bytes)
    sample = text[:SAMPLE_CHARACTERS]
    separator = max(SEPARATORS, key=lambda tried: _fit(CsvFile(sample, tried), is_heading))
    return CsvFile(text, separator)


class _Fit(NamedTuple):
    """How well a separator suits a file. Greater is better, and the second field breaks a tie."""

    known_headings: int
    """The most known headings in any one row."""
    even_separators: int
    """The most separators that rows of equal width have in all. Even columns make this large."""


def _fit(sample: CsvFile, is_heading: Callable[[str], bool]) -> _Fit:
    """Score a separator on the first rows of a file."""
    most_headings = 0
    rows_by_width = Counter[int]()
    with suppress(InputError):  # the sample may end inside a quoted cell
        for _, cells in islice(sample.rows(), MOST_TITLE_ROWS):
            rows_by_width[len(cells)] += 1
            if len(cells) > 1:
                headings = sum(is_heading(tidy(cell)) for cell in cells)
                most_headings = max(most_headings, headings)
    separators = [(width - 1) * rows for width, rows in rows_by_width.items()]
    return _Fit(known_headings=most_headings, even_separators=max(separators, default=0))


def read_csv(path: Path, is_heading: Callable[[str], bool]) -> Sheet:
    """Read the file as a sheet, whose cells are tidied as a workbook's are."""
    file = open_csv(path, is_heading)
    tidied: Callable[[str], Cell] = cache(tidy)  # equal cells then share one string
    lines: list[SheetLine] = []
    with files.reading(path):
        if file.text.count(file.separator) + file.text.count("\n") > MAX_CELLS:
            raise InputError(f"it has more than the limit of {MAX_CELLS:,} cells")
        for number, cells in file.rows():
            lines.append((number, list(map(tidied, cells))))
    return Sheet(path, "", lines, cut_short=not file.text.endswith("\n"))
