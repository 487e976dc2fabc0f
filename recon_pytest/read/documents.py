"""A packet of several named documents, such as an invoice and its order."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..core import files
from ..core.errors import InputError
from ..core.kit import Kit
from ..core.layout.packets import parse_file
from ..core.packets import Document, Packet, Unparsed, attachments_of
from .attachments import attached, is_attachment


def is_of_documents(path: Path) -> bool:
    return path.suffix.lower() == files.DOCUMENTS and path.is_dir()


def joined(kit: Kit, name: str, parts: Mapping[str, Packet]) -> Unparsed:
    """Join several documents into one packet, in the order of their names.

    Text that is withheld from a document is withheld from the packet too.
    """
    packet = Unparsed(id=name, checks=kit.checks)
    sections = []
    withheld = []
    for title in sorted(parts):
        part = parts[title]
        attachment = next(iter(attachments_of(part)), None)  # One document has at most one.
        text = part.text
        if attachment:
            attachment = replace(attachment, name=title)
            # `attached` gives such a part the text "The packet is the attached file, ...".
            text = text.replace("The packet", f"The document {title}", 1)
        packet.documents[title] = Document(text, attachment)
        sections.append(f'<document name="{title}">\n{text.strip()}\n</document>')

        withheld.append(part.withheld)
        packet.withheld_headings += part.withheld_headings
        for note in part.notes:
            packet.notes.append(note.model_copy(update={"number": len(packet.notes) + 1}))
    packet.text = "\n\n".join(sections)
    packet.withheld = "\n".join(filter(None, withheld))
    return packet


def read_documents(kit: Kit, folder: Path) -> Unparsed:
    """Read a folder that has a text, PDF or image file for each document."""
    if kit.knows_its_lines:
        cause = "several documents are a packet only for a kit with no parser"
        raise InputError(cause, None, folder)
    readable = files.packet_files(folder)
    parts: dict[str, Packet] = {}
    for path in sorted(folder.glob("[!.]*")):
        title = files.packet_name(path)
        if path not in readable:
            raise InputError("a document must be a .txt file, a PDF or an image", None, path)
        if title in parts:
            raise InputError("another document of the packet has this name", None, path)
        if is_attachment(path):
            parts[title] = attached(kit, path, title)
        else:
            parts[title] = parse_file(
                kit, files.read_any_encoding(path, files.MAX_PACKET_BYTES), path
            )
    if not parts:
        raise InputError("the packet has no documents", None, folder)
    return joined(kit, files.packet_name(folder), parts)
