"""Finds a packet's id on a PDF's pages, since people may use another id than the one read."""

from typing import TYPE_CHECKING

from ...core.note import Leftover, Pages
from ..bundles.ids import is_telling, spelled_out

if TYPE_CHECKING:
    from .documents import Document


def _is_id_assumed(document: "Document", name: str) -> bool:
    return document.is_named_by_file and name == document.path.stem.strip()


def is_only_about(document: "Document", name: str) -> bool:
    """Return whether all of a PDF's rows belong to the packet `name`."""
    names: set[str] = set()
    for segment in document.segments:
        names |= segment.values(document.vocabulary.tables.key)
    return names == {name} or _is_id_assumed(document, name)


def own_pages(document: "Document", name: str) -> Pages | None:
    """Return a PDF's words if the PDF is about the packet `name` alone, and otherwise None."""
    if not is_only_about(document, name):
        return None
    # The file's name counts too, as it was the packet's id until a label was mapped.
    words = spelled_out(f"{document.path.stem} {document.text}")
    return Pages(words=words, is_id_assumed=_is_id_assumed(document, name))


def prints(leftover: Leftover, name: str) -> bool:
    """Return whether the id `name` is printed on the PDF that a leftover stands for.

    Almost any page prints `1`, so an id as common as that counts only if the PDF has no labelled
    id.
    """
    pages = leftover.pages
    if not pages or not (pages.is_id_assumed or is_telling(name)):
        return False
    return f" {spelled_out(name)} " in f" {pages.words} "
