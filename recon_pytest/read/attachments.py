"""Makes a packet of a PDF or an image, which is then sent to a model unchanged."""

import hashlib
from pathlib import Path

from ..core import files
from ..core.calls import Attachment
from ..core.errors import InputError
from ..core.kit import Kit
from ..core.packets import Unparsed
from ..core.text import counted

# Both providers take a file within these limits, even once it is encoded.
MAX_PAGES = 100
MAX_PDF_BYTES = 20_000_000
MAX_IMAGE_BYTES = 3_750_000
LONGEST_SIDE = 8000


def is_attachment(path: Path) -> bool:
    return path.suffix.lower() in files.ATTACHMENTS


def attached(kit: Kit, path: Path, name: str) -> Unparsed:
    """Make a packet of a PDF or an image.

    The packet's text has the file's digest, so a stored reply or a key fits only this content.
    """
    with files.reading(path):
        if kit.withheld:
            raise InputError(
                f"{kit.name} withholds {kit.withheld[0]}, and text cannot be withheld from a "
                "picture, so it sends no PDF or image"
            )
        if kit.knows_its_lines:  # Such a kit reads packets with code, which needs text.
            raise InputError("a PDF or an image is a packet only for a kit with no parser")
        attachment = _pdf(path) if path.suffix.lower() == ".pdf" else _image(path)
    digest = hashlib.sha256(attachment.content).hexdigest()[:16]
    text = f"The packet is the attached file, of {counted(attachment.pages, 'page')} [{digest}]."
    return Unparsed(id=name, text=text, checks=kit.checks, attachment=attachment)


def _content(path: Path, limit: int) -> bytes:
    if path.stat().st_size > limit:
        raise InputError(f"it is larger than the limit of {limit / 1e6:g} MB")
    return path.read_bytes()


def _pdf(path: Path) -> Attachment:
    from .containers.pdfs import opened

    content = _content(path, MAX_PDF_BYTES)
    with opened(path) as document:
        if len(document) > MAX_PAGES:
            raise InputError(f"the PDF has more than the limit of {MAX_PAGES} pages")
        characters = sum(page.get_textpage().count_chars() for page in document)
        return Attachment("application/pdf", content, len(document), characters)


def _image(path: Path) -> Attachment:
    from PIL import Image, UnidentifiedImageError

    content = _content(path, MAX_IMAGE_BYTES)
    try:
        with Image.open(path, formats=["PNG", "JPEG", "WEBP", "GIF"]) as image:
            kind = str(image.format).lower()
            longest = max(image.size)
            # An MPO is a camera's JPEG with extra frames, and is sent as a JPEG.
            is_animated = kind != "mpo" and getattr(image, "is_animated", False)
    except (UnidentifiedImageError, Image.DecompressionBombError):
        raise InputError("the image is damaged, or is no PNG, JPEG, WebP or GIF") from None
    if longest > LONGEST_SIDE:
        raise InputError(f"the image is more than the limit of {LONGEST_SIDE:,} pixels across")
    if is_animated:
        raise InputError("the image is animated, and a model takes only a still: save one as PNG")
    return Attachment("image/jpeg" if kind == "mpo" else f"image/{kind}", content)
