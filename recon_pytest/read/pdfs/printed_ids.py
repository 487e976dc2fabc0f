"""Tells whether a packet's id is printed on a PDF's pages.

A PDF often prints several ids, such as a lot's and a sample's. People may call its packet by any of
them, and not only by the id that was read.
"""

from typing import TYPE_CHECKING

from ...core.note import Leftover, Pages
from ..bundles.ids import is_telling, spelled_out

if TYPE_CHECKING:
    from .documents import Document


def is_only_about(document: "Document", name: str) -> bool:
    """Return whether all of a PDF's rows belong to the packet `name`.

    A PDF that prints no labelled id belongs to the packet that has its stand-in id.
    """
    names: set[str] = set()
    for segment in document.segments:
        names |= segment.values(document.vocabulary.tables.key)
    return names == {name} or name == document.stand_in_id


def own_pages(document: "Document", name: str) -> Pages | None:
    """Return a PDF's words if the PDF is about the packet `name` alone, and otherwise None."""
    if not is_only_about(document, name):
        return None
    # The file's name is included, because it serves as the id until a person says which label does.
    words = spelled_out(" ".join([document.path.stem, *document.former_ids, document.text]))
    return Pages(words=words, is_id_assumed=name == document.stand_in_id)


def prints(leftover: Leftover, name: str) -> bool:
    """Return whether the id `name` is printed on the PDF that a leftover stands for.

    Almost any page prints `1`, so such a common id counts only if the PDF has no labelled id.
    """
    pages = leftover.pages
    if not pages:
        return False
    has_a_labelled_id = not pages.is_id_assumed
    if has_a_labelled_id and not is_telling(name):
        return False
    return f" {spelled_out(name)} " in f" {pages.words} "
