"""Writes a PDF's marked pages as one HTML file, for a person who works in a terminal."""

import base64
from pathlib import Path

from ...core import files
from ...core.calls import digest
from ...core.html import Templates
from ...core.words import Words
from ...read.pdfs.marking import MarkedPdf

FOLDER = Path(".recon", "looks")


def pages_file(root: Path, pdf: MarkedPdf) -> Path:
    """Gives the path of the HTML file for a PDF.

    The name has a digest of the PDF and of the rows that were read from it. So if either changes,
    an old file is not taken for the current one.
    """
    stem = files.file_name(pdf.document.path.stem[:60])
    return root / FOLDER / f"{stem}-{digest(pdf.text)}.html"


def write_pages(root: Path, pdf: MarkedPdf, words: Words) -> None:
    def address_of(page: int) -> str:
        return f"data:image/png;base64,{base64.b64encode(pdf.picture(page)).decode()}"

    html = Templates([__package__], {}).render(
        "marked_pages", pdf=pdf, words=words, address_of=address_of
    )
    files.write_all({pages_file(root, pdf): html, root / FOLDER / ".gitignore": "*\n"})
