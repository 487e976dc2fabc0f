"""The text of an e-mail, a PDF or a plain text file, and the parts of it that have none."""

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


class Letter(NamedTuple):
    text: str
    unread: list[Mark]
    """The parts that it has besides, such as attachments and pictures."""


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
    def __init__(self) -> None:
        super().__init__()
        self.texts: list[str] = []
        self.pictures: list[str] = []

    def handle_data(self, data: str) -> None:
        if not self.cdata_elem:
            self.texts.append(data)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        self.texts.append(given.get("alt") or ("" if tag in _INLINE else " "))
        if tag == "img" and not (address := given.get("src") or "").startswith("cid:"):
            self.pictures.append(address)

    def handle_endtag(self, tag: str) -> None:
        self.texts.append("" if tag in _INLINE else " ")


_INLINE = ("a", "b", "i", "u", "em", "strong", "span", "font")


def _email(path: Path) -> Letter:
    """Every body counts, since one that is an alternative may yet say more than the other."""
    texts: list[str] = []
    others: list[Mark] = []
    for part in message_from_bytes(path.read_bytes(), policy=policy.default).walk():
        texts.append(str(part.get("subject", "")))
        if part.is_multipart():
            continue
        if part.get_content_type() not in ("text/plain", "text/html"):
            content = part.get_payload(decode=True)
            name = part.get_filename() or part.get_content_type()
            others.append(
                unread(f"attachment {name}", content if isinstance(content, bytes) else b"")
            )
            continue
        text = _body(part, others)
        if squashed(text) not in squashed("".join(texts)):
            texts.append(text)
    return Letter("\n".join(filter(None, texts)), others)


def _body(part: EmailMessage, others: list[Mark]) -> str:
    try:
        text = str(part.get_content())
    except LookupError as error:
        raise InputError(f"the e-mail cannot be read ({error})") from None
    if part.get_content_subtype() != "html":
        return text
    (page := _Html()).feed(text)
    page.close()
    others += (unread("picture", address.encode()) for address in page.pictures)
    return "".join(page.texts)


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
