"""Shows how one prompt differs from another, word by word."""

import re
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

CONTEXT = 80
"""How many unchanged characters are shown on each side of a change."""


class Piece(NamedTuple):
    change: Literal["same", "removed", "added"]
    text: str


def changes_between(before: str, after: str) -> list[Piece]:
    """Gives the unchanged, removed and added pieces, or nothing if the prompts are the same."""
    if before == after:
        return []
    pieces = []
    old_lines = before.splitlines(keepends=True)
    new_lines = after.splitlines(keepends=True)
    # Lines are matched first, since matching every word of two long prompts is slow.
    for tag, old, new in _blocks(old_lines, new_lines):
        if tag == "replace":
            for word_block in _blocks(_words(old), _words(new)):
                pieces += _pieces(*word_block)
        else:
            pieces += _pieces(tag, old, new)
    return pieces


def _words(text: str) -> list[str]:
    return re.findall(r"\S+\s*|\s+", text)


def _blocks(old: list[str], new: list[str]) -> list[tuple[str, str, str]]:
    blocks: list[tuple[str, str, str]] = []
    matcher = SequenceMatcher(None, old, new)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        blocks.append((tag, "".join(old[old_start:old_end]), "".join(new[new_start:new_end])))
    return blocks


def _pieces(tag: str, old: str, new: str) -> list[Piece]:
    if tag != "equal":
        return [piece for piece in (Piece("removed", old), Piece("added", new)) if piece.text]
    if len(old) > 3 * CONTEXT:
        old = f"{old[:CONTEXT]} …\n\n… {old[-CONTEXT:]}"
    return [Piece("same", old)]
