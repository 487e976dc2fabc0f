"""The lines above a header: labels that give a column for every row, and titles."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Self

from ..containers.sheets import Cell, SheetLine, shown
from .headers import IGNORE, Vocabulary
from .marks import TITLE, LooseText

LABELLED = re.compile(r"([^:\d][^:]{0,39}): ?(.*)")
_DECIMAL = re.compile(r"[<>≤]? ?\d{1,3}[.,]\d+")
"""Matches a number with decimals, such as `0.4` or `<0,01`."""
_WHOLE_OR_DECIMAL = re.compile(rf"\d{{1,3}}|{_DECIMAL.pattern}")


def _is_data(cells: Sequence[Cell], vocabulary: Vocabulary) -> bool:
    """Whether a line above a header has a number that no label explains, as a stray row does."""
    filled = [shown(cell) for cell in dict.fromkeys(cells) if cell != ""]
    # In a line of only two cells, such as `Page | 2`, a whole number is no sign of data.
    number_pattern = _WHOLE_OR_DECIMAL if len(filled) > 2 else _DECIMAL
    for before, text in pairwise(filled):
        if not number_pattern.fullmatch(text):
            continue
        follows_a_label = before.endswith(":") or vocabulary.knows(before)
        if not follows_a_label:
            return True
    return False


@dataclass
class Block:
    """The lines above a header. `Lot: L-1` gives a column, and other text may be a title."""

    constants: dict[str, Cell] = field(default_factory=dict)
    """The value that a label gives to each column, for every row."""
    texts: list[tuple[int, str]] = field(default_factory=list)
    """Every other text, with the number of its line."""
    labels: dict[str, str] = field(default_factory=dict)
    """For each text whose label is not known, that label."""
    rows_of_data: set[int] = field(default_factory=set)
    """The numbers of the lines that look like stray rows of data, and so are no titles."""

    @classmethod
    def of(cls, lines: Sequence[SheetLine], vocabulary: Vocabulary) -> Self:
        block = cls()
        for number, cells in lines:
            if _is_data(cells, vocabulary):
                block.rows_of_data.add(number)
            filled = [cell for cell, _ in groupby(cells) if cell != ""]  # A merged cell repeats.
            for label, value in cls._pairs(filled, vocabulary):
                block._add(number, label, value, vocabulary)
        return block

    def _add(self, number: int, label: str, value: Cell, vocabulary: Vocabulary) -> None:
        if not label:
            self.texts.append((number, shown(value)))
            return
        column = vocabulary.column_for(label)
        if column == IGNORE or (not column and vocabulary.ignores(label)):
            return
        text = f"{label}: {shown(value)}"
        if not column:
            self.labels[text] = label
            self.texts.append((number, text))
        elif column not in self.constants:
            self.constants[column] = value
        elif self.constants[column] != value:
            self.texts.append((number, text))

    def as_title(self, number: int, text: str, place: str) -> LooseText:
        """Return one of the block's texts as a title or, if labelled, as an unknown column."""
        if label := self.labels.get(text):
            return LooseText(f"column {label}", text, place, is_column=True, column=label)
        line = ", ".join(part for row, part in self.texts if row == number)
        return LooseText(TITLE, text, place, line=line)

    @classmethod
    def holds_only_values(cls, cells: list[Cell], vocabulary: Vocabulary) -> bool:
        """Whether a line is labels with their values, as `Lot | L-1 | Crop | Pears` is."""
        pairs = cls._pairs([cell for cell in cells if cell != ""], vocabulary)
        return all(label and not vocabulary.knows(shown(value)) for label, value in pairs)

    @staticmethod
    def _pairs(cells: list[Cell], vocabulary: Vocabulary) -> Iterator[tuple[str, Cell]]:
        """Yield each label and its value. A value with no label comes with "".

        A label is in the same cell as its value, as in `Lot: L-1`, or in the cell before.
        """
        while cells:
            cell = cells.pop(0)
            if not isinstance(cell, str):
                yield "", cell
                continue
            labelled = LABELLED.fullmatch(cell)
            if labelled and labelled[2]:
                yield labelled[1], labelled[2]
            elif cells and (labelled or vocabulary.knows(cell)):
                yield cell.rstrip(": "), cells.pop(0)
            else:
                yield "", cell
