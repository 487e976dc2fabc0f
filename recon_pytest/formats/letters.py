"""The text of an e-mail, a PDF or a plain text file."""

import logging
from email import message_from_bytes, policy
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple

from ..core.errors import InputError
from . import files

SUFFIXES = (".txt", ".md", ".eml", ".pdf")
MAX_BYTES = 50_000_000
MAX_PAGES = 200


class Letter(NamedTuple):
    text: str
    unread: list[str]
    """The parts that it has besides, such as attachments and scanned pages."""


def read_letter(path: Path) -> Letter:
    """Raises InputError, naming the format, if it holds no text that can be read."""
    suffix = path.suffix.lower()
    with files.reading(path):
        if suffix not in SUFFIXES:
            raise InputError(f"a {suffix or 'nameless'} file cannot be read")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_BYTES / 1e6:g} MB")
        if suffix == ".eml":
            return _email(path)
        return _pdf(path) if suffix == ".pdf" else Letter(files.read_typed(path, MAX_BYTES), [])


class _Html(HTMLParser):
    text = ""

    def handle_data(self, data: str) -> None:
        if not self.cdata_elem:
            self.text += f"{data} "


def _email(path: Path) -> Letter:
    message = message_from_bytes(path.read_bytes(), policy=policy.default)
    body = message.get_body(("plain", "html"))
    try:
        text = str(body.get_content()) if body else ""
    except LookupError as error:
        raise InputError(f"the e-mail cannot be read ({error})") from None
    if body and body.get_content_subtype() == "html":
        (page := _Html()).feed(text)
        text = page.text
    others = (part for part in message.walk() if part is not body and not part.is_multipart())
    unread = [
        f"the attachment {part.get_filename() or part.get_content_type()}"
        for part in others
        if part.get_filename() or part.get_content_type() != "text/html"
    ]
    return Letter(f"{message.get('subject', '')}\n{text}".strip(), unread)


def _pdf(path: Path) -> Letter:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    try:
        pages = PdfReader(path).pages
        if len(pages) > MAX_PAGES:
            raise InputError(f"it has more than the limit of {MAX_PAGES} pages")
        texts = [page.extract_text() for page in pages]
        remarks = (each.get_object() for page in pages for each in page.annotations or ())
        comments = [str(each["/Contents"]) for each in remarks if "/Contents" in each]
    except InputError:
        raise
    except Exception as error:  # pypdf raises errors of many kinds for a damaged file
        raise InputError(f"it is not a readable PDF ({error})") from None
    if not any(text.strip() for text in texts):
        raise InputError("the PDF has no text layer, so it may be a scan")
    scanned = [
        f"page {n}, which has no text" for n, text in enumerate(texts, 1) if not text.strip()
    ]
    return Letter("\n".join([*texts, *comments]), scanned)
