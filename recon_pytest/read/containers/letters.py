"""Reads the text of an e-mail, a PDF or a text file, and lists its pictures and attachments."""

from email import message_from_bytes, policy
from email.message import EmailMessage
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple

from ...core import files
from ...core.errors import InputError
from ...core.values import squashed
from .sheets import Mark, unread

SUFFIXES = (".txt", ".md", ".eml", ".pdf")
MAX_BYTES = 50_000_000
_INLINE_TAGS = ("a", "b", "i", "u", "em", "strong", "span", "font")


class Letter(NamedTuple):
    text: str
    unread: list[Mark]
    """The parts that have no text to read, such as attachments and pictures."""


def read_letter(path: Path) -> Letter:
    """Read a file's text. Raise InputError if the file has no text that can be read."""
    suffix = path.suffix.lower()
    with files.reading(path):
        if suffix not in SUFFIXES:
            raise InputError(f"a {suffix or 'nameless'} file cannot be read")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_BYTES / 1e6:g} MB")
        if suffix == ".eml":
            return _email(path)
        if suffix == ".pdf":
            return _pdf(path)
        return Letter(files.read_any_encoding(path, MAX_BYTES), [])


class _Html(HTMLParser):
    """Collects the text of an HTML body, and the addresses of the pictures that it links to."""

    def __init__(self) -> None:
        super().__init__()
        self.texts: list[str] = []
        self.pictures: list[str] = []

    def handle_data(self, data: str) -> None:
        is_script_or_style = self.cdata_elem
        if not is_script_or_style:
            self.texts.append(data)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        description = attributes.get("alt")
        if description:
            self.texts.append(description)
        elif tag not in _INLINE_TAGS:
            self.texts.append(" ")

        if tag == "img":
            address = attributes.get("src") or ""
            # A picture with a `cid:` address is an attachment, and is reported as one.
            if not address.startswith("cid:"):
                self.pictures.append(address)

    def handle_endtag(self, tag: str) -> None:
        if tag not in _INLINE_TAGS:
            self.texts.append(" ")


def _email(path: Path) -> Letter:
    """Read the subject and the body of an e-mail, and of any e-mail that is attached to it.

    A body often comes both as plain text and as HTML. Both are read, since they may differ.
    """
    message = message_from_bytes(path.read_bytes(), policy=policy.default)
    texts: list[str] = []
    unread_parts: list[Mark] = []
    for part in message.walk():
        texts.append(str(part.get("subject", "")))
        if part.is_multipart():
            continue
        if part.get_content_type() not in ("text/plain", "text/html"):
            unread_parts.append(_attachment(part))
            continue
        body = _body(part)
        unread_parts += body.unread
        is_new = squashed(body.text) not in squashed("".join(texts))
        if is_new:
            texts.append(body.text)
    return Letter("\n".join(filter(None, texts)), unread_parts)


def _attachment(part: EmailMessage) -> Mark:
    name = part.get_filename() or part.get_content_type()
    content = part.get_payload(decode=True)
    if not isinstance(content, bytes):
        content = b""
    return unread(f"attachment {name}", content)


def _body(part: EmailMessage) -> Letter:
    try:
        text = str(part.get_content())
    except LookupError as error:  # It names an encoding that Python does not know.
        raise InputError(f"the e-mail cannot be read ({error})") from None
    if part.get_content_subtype() != "html":
        return Letter(text, [])

    page = _Html()
    page.feed(text)
    page.close()
    pictures = [unread("picture", address.encode()) for address in page.pictures]
    return Letter("".join(page.texts), pictures)


def _pdf(path: Path) -> Letter:
    from .pdfs import read_pages

    pages = read_pages(path)
    if not any(page.words for page in pages):
        raise InputError("the PDF has no text layer, so it may be a scan")
    texts = [page.text for page in pages]
    unread_parts = []
    for page in pages:
        for mark in (*page.extras, *page.pictures):
            if mark.is_unread:
                unread_parts.append(mark)
            else:
                texts.append(mark.text)
    return Letter("\n".join(texts), unread_parts)
