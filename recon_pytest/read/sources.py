"""Finds the packets in the paths that a user names: text files, folders of them, and bundles."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from ..core import files
from ..core.errors import InputError
from ..core.kit import Kit
from ..core.layout.packets import parse_file
from ..core.packets import Packet
from ..core.settings import BundleSettings
from .attachments import attached, is_attachment
from .bundles import leftovers
from .bundles.bundle import Bundle
from .bundles.contents import Contents, FileOpener, Fit, holds_tables
from .bundles.headers import Vocabulary, matches
from .bundles.ids import Ids
from .bundles.marks import NAME, Marks
from .bundles.own_files import users_files
from .bundles.settings_files import read_settings, settings_file
from .bundles.strays import stray_file
from .bundles.tables import tables_of
from .containers import letters
from .documents import is_of_documents, read_documents

TITLE_WITHIN = 4000
"""How many characters at the start of a text are searched for a kit's title."""
LEAST_FIT = Fit(has_packets=False, known_headings=2)
"""The worst fit at which a kit is still chosen for a bundle automatically.

Fits compare as tuples. So a kit must either find packets, or know at least two headings.
"""


class KnownKits(Protocol):
    """A project's kits, each of which is loaded only when it is asked for."""

    kit_names: list[str]

    def kit(self, name: str) -> Kit: ...
    def kits(self) -> list[Kit]: ...


@dataclass(eq=False)
class Origin:
    """A path that the user named, and what is known of it as a whole."""

    path: Path
    files: list[Path] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    contents: Contents | None = None
    """The tables and texts that were read from the path. Only a bundle has contents."""
    asked: Mapping[tuple[str, ...], object] = field(default_factory=dict)
    """The settings that the kit has asked for, which `recon map` puts to the user as questions.

    More are added as the packets are built.
    """

    @property
    def is_a_bundle(self) -> bool:
        """Whether the path was read as a bundle, and not as packets in files of their own."""
        return self.contents is not None

    @property
    def folder(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent


class Found(NamedTuple):
    """A packet that has not been built yet, so that many of them take little memory."""

    kit: Kit | None
    name: str
    origin: Origin
    load: Callable[[], Packet]
    """Raises InputError if the packet is refused."""
    own_files: Sequence[Path] = ()
    """The files that are about this packet alone, and whose names may have given it its id."""


@dataclass
class Finder:
    """Finds the packets that paths hold."""

    workspace: KnownKits
    kit: Kit | None = None
    """The kit that the user chose. If this is None, each path's content tells its kit."""
    settings: Path | None = None
    """A settings file to read in place of the recon.toml beside the packets."""
    no_kit: str | None = None
    """The message for files that fit no kit. It replaces the usual advice to pass --kit."""

    def find(self, paths: Sequence[Path]) -> list[Found]:
        """Finds every packet. A path that cannot be opened is refused, and stops nothing else."""
        sources: list[Found] = []
        for path in paths:
            origin = Origin(path, [path] if path.is_file() else [])
            try:
                with files.reading(path):
                    sources += self._of_path(origin)
            except InputError as error:
                sources.append(self._refused(error, path.name or str(path), origin))
        return sources

    def _refused(self, error: InputError, name: str, origin: Origin) -> Found:
        def load() -> Packet:
            raise error

        return Found(self.kit, name, origin, load)

    def _no_kit(self, why: str, path: Path, line: int | None = None) -> InputError:
        if self.no_kit:
            return InputError(self.no_kit)
        known = ", ".join(self.workspace.kit_names)
        cause = f"{why}: say which job it is for, with --kit ({known})"
        return InputError(cause, line, path)

    def _unknown_headings(self, path: Path) -> InputError:
        if self.no_kit:
            return InputError(self.no_kit)
        command = shlex.join(["recon", "map", str(path), "--kit=JOB"])
        cause = (
            "its headings are not known, so they do not tell which job it is for. Say what they "
            f"mean with `{command}`, where JOB is one of: {', '.join(self.workspace.kit_names)}"
        )
        return InputError(cause, None, path)

    def _of_path(self, origin: Origin) -> list[Found]:
        """Find the packets in one path, which may be a bundle, a single packet or a folder."""
        path = origin.path
        if not path.exists():
            raise InputError("no such file or folder")
        # A PDF is normally a bundle, but a kit that takes any document takes it as one packet.
        is_an_attached_packet = is_attachment(path) and self._kit_of(path)
        if holds_tables(path) and not is_an_attached_packet:
            return self._of_bundle(origin)
        is_one_packet = not path.is_dir() or is_of_documents(path)
        if is_one_packet:
            return [self._of_text(path, origin, self.kit)]
        return self._of_folder(origin)

    def _of_folder(self, origin: Origin) -> list[Found]:
        """Find a folder's packets. It is a bundle if it has tables, and no file is a packet."""
        origin.files = users_files(origin.path)
        packets: dict[Path, Kit | None] = {}  # Each packet's file, with its kit if that is known.
        for file in origin.files:
            kit = self._kit_of(file)
            # A .txt file with no known title may be a damaged packet. It counts as a packet, so
            # that it is not taken for a note about the others.
            if kit or _is_text(file):
                packets[file] = kit
        has_a_recognised_packet = any(packets.values())
        if not has_a_recognised_packet and any(map(holds_tables, origin.files)):
            return self._of_bundle(origin)
        if not packets:
            raise InputError("it holds no .txt packets, CSV tables or workbooks")
        others = [file for file in origin.files if file not in packets]
        if any(map(self._is_main_table, origin.files)):
            raise InputError("it holds both packets and a bundle: give each a folder of its own")
        sources = [self._of_text(file, origin, kit or self.kit) for file, kit in packets.items()]
        return self._with_leftovers(sources, origin, others)

    def _is_main_table(self, path: Path) -> bool:
        if not holds_tables(path):
            return False
        names = [tables_of(kit).main.name for kit in _reading_tables(self.workspace.kits())]
        return path.stem.lower() in names

    # Text packets

    @property
    def _takes_any_document(self) -> bool:
        """Whether a letter or a picture is a packet too.

        That is so if the chosen kit has no parser and no tables, and leaves all reading to a model.
        """
        return self.kit is not None and not self.kit.knows_its_lines

    def _kit_of(self, path: Path) -> Kit | None:
        """Returns the kit whose packet a file is, or None if the file is no packet."""
        if self._takes_any_document:
            is_a_document = path.suffix.lower() in (".txt", ".eml", *files.ATTACHMENTS)
            if (is_a_document and path.is_file()) or is_of_documents(path):
                return self.kit
        elif _is_text(path):
            with suppress(InputError):
                return self._kit_by_title(path)
        return None

    def _kit_by_title(self, path: Path) -> Kit | None:
        """Returns the kit whose title comes first in the start of a text."""
        start = " ".join(files.read_any_encoding(path)[:TITLE_WITHIN].lower().split())
        if not start:
            raise InputError("it is empty", 1, path)
        places = {}
        for kit in self._kits():
            if kit.title and kit.title.lower() in start:
                places[kit] = start.index(kit.title.lower())
        return min(places, key=lambda kit: places[kit], default=None)

    def _kits(self) -> list[Kit]:
        return [self.kit] if self.kit else self.workspace.kits()

    def _of_text(self, path: Path, origin: Origin, kit: Kit | None) -> Found:
        """Return a single packet's file as a `Found`. With no `kit`, its title tells the kit."""
        name = files.packet_name(path)
        try:
            self._require_readable(path)
            kit = kit or self._kit_by_title(path)
            if not kit:
                raise self._no_kit("its title is not known", path, 1)
        except InputError as error:
            return self._refused(error, name, origin)
        # A parser reads the id from the text. With no parser, only the file's name gives an id.
        own_files = [path] if path.is_file() and not kit.knows_its_lines else []
        return Found(kit, name, origin, partial(load_file, kit, path), own_files)

    def _require_readable(self, path: Path) -> None:
        suffix = path.suffix.lower()
        is_a_letter = suffix == ".eml" or is_attachment(path)
        if is_a_letter and not self._takes_any_document:
            cause = (
                f"a {path.suffix} file is a packet only for a kit with no parser. Put it in "
                "the folder of a bundle, where it can be a note"
            )
            raise InputError(cause, None, path)
        if suffix not in (*letters.SUFFIXES, *files.ATTACHMENTS, files.DOCUMENTS, ""):
            raise InputError(f"a {path.suffix} file cannot be read", None, path)

    def _with_leftovers(
        self, sources: list[Found], origin: Origin, others: list[Path]
    ) -> list[Found]:
        """Return a folder's packets, changed so that its other files become their leftovers."""
        if not others:
            return sources
        kits = list(dict.fromkeys(source.kit for source in sources if source.kit))
        register_files = set()
        for kit in kits:
            if kit.register:
                file_name, _ = kit.register
                register_files.add(file_name)
        settings = BundleSettings()
        if kits_with_tables := _reading_tables(kits):
            file = settings_file(origin.path, self.settings)
            settings = read_settings(tables_of(kits_with_tables[0]), file)

        unplaced = leftovers.Unplaced(Ids(source.name for source in sources))
        for path in others:
            if path.name in register_files:
                continue
            if any(matches(pattern, path.name) for pattern in settings.ignore):
                origin.ignored.append(path.name)
            else:
                unplaced.add_stray(stray_file(path), Marks(settings))
        # No note can be added to a packet that is read from text. So the text of a stray file
        # reaches such a packet as a leftover, even if recon.toml calls that file a note.
        unplaced.finish_adding(with_notes=False)
        origin.ignored += unplaced.ignored
        return [source._replace(load=partial(_load_with, source, unplaced)) for source in sources]

    # Bundles

    def contents(self, path: Path) -> tuple[Kit, Contents]:
        """Read a bundle with the chosen kit, or else with the kit whose tables fit it best.

        An error rules out only the kit that met it. If no kit is found, the first error is raised.
        """
        kits = self._likely_kits(path)
        settings_by_kit, errors = self._settings_by_kit(kits, path)
        opener = _opener_for(settings_by_kit)

        def read_with(kit: Kit, *, only_starts: bool = False) -> Contents:
            contents = Contents(tables_of(kit), path, settings_by_kit[kit])
            return contents.read(opener, only_starts=only_starts)

        # A kit is missing from `settings_by_kit` if its settings could not be loaded.
        if len(kits) == 1 and kits[0] in settings_by_kit:
            return kits[0], read_with(kits[0])

        fits = {}
        for kit in settings_by_kit:
            try:
                fits[kit] = read_with(kit, only_starts=True).fit()
            except InputError as error:
                errors.append(error)
        if not fits:
            raise errors[0]
        best = max(fits, key=lambda kit: fits[kit])
        contents = read_with(best)
        is_tied = list(fits.values()).count(fits[best]) > 1
        if is_tied or fits[best] < LEAST_FIT:
            # A wrong setting or a damaged file is the likelier cause, if there is one.
            errors += contents.damaged_tables()
            errors.append(self._unknown_headings(path))
            raise errors[0]
        return best, contents

    def _settings_by_kit(
        self, kits: list[Kit], path: Path
    ) -> tuple[dict[Kit, BundleSettings], list[InputError]]:
        """Read a bundle's settings for each kit. Also return the errors of the kits that cannot."""
        file = settings_file(path, self.settings)
        is_required = self.settings is not None
        settings_by_kit = {}
        errors = []
        for kit in kits:
            try:
                settings_by_kit[kit] = read_settings(tables_of(kit), file, required=is_required)
            except InputError as error:
                errors.append(error.within(path))
        return settings_by_kit, errors

    def _likely_kits(self, path: Path) -> list[Kit]:
        """Returns the kits whose main table a file is named for, or else all that read tables."""
        if self.kit:
            return [self.kit]
        kits = _reading_tables(self.workspace.kits())
        paths = list(path.iterdir()) if path.is_dir() else [path]
        stems = {file.stem.lower() for file in paths}
        kits_with_a_file = []
        for kit in kits:
            main_table_name = kit.declared.lines
            if main_table_name in stems:
                kits_with_a_file.append(kit)
        return kits_with_a_file or kits

    def _of_bundle(self, origin: Origin) -> list[Found]:
        kit, contents = self.contents(origin.path)
        origin.contents = contents
        origin.files = list(contents.files)
        if (file := settings_file(origin.path, self.settings)).exists():
            origin.files.append(file)
        bundle = Bundle(kit, contents)
        for title in contents.titles:
            is_a_file_or_sheet_name = title.label == NAME
            if not is_a_file_or_sheet_name:
                origin.titles.append(f"{title.text} ({title.place})")
        origin.ignored = bundle.ignored
        origin.asked = bundle.asked
        sources = []
        for name in bundle.packets:
            for part_id, part in bundle.parts(name).items():
                load = partial(bundle.packet, name, part_id, part)
                sources.append(Found(kit, part_id, origin, load, bundle.own_pdfs(name)))
        return sources


def _reading_tables(kits: Sequence[Kit]) -> list[Kit]:
    """Return the kits that can read a bundle. Their `packet` class declares their tables."""
    return [kit for kit in kits if kit.packet]


def _opener_for(settings_by_kit: Mapping[Kit, BundleSettings]) -> FileOpener:
    """Return an opener of files that knows the headings of all these kits."""
    vocabularies = []
    for kit, settings in settings_by_kit.items():
        tables = tables_of(kit)
        vocabularies += [Vocabulary(tables, table, settings) for table in tables.tables]
    return FileOpener(vocabularies)


def _is_text(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and path.is_file()


def load_file(kit: Kit, path: Path) -> Packet:
    """Read one packet from a text file, an e-mail, a PDF, an image or a folder of documents.

    A PDF is normally attached whole. But a kit may withhold some sections, which no model may see.
    For such a kit only the PDF's text is taken, so that those sections can be cut out.
    """
    suffix = path.suffix.lower()
    if is_of_documents(path):
        return read_documents(kit, path)
    must_be_read_as_text = suffix == ".pdf" and bool(kit.withheld)
    if is_attachment(path) and not must_be_read_as_text:
        return attached(kit, path, files.packet_name(path))
    if suffix in (".eml", ".pdf"):
        text, unread = letters.read_letter(path)
        if unread or len(text) > files.MAX_PACKET_BYTES:
            cause = f"its {unread[0].label} cannot be read" if unread else "it is too long"
            raise InputError(cause, None, path)
    else:
        text = files.read_any_encoding(path, files.MAX_PACKET_BYTES)
    packet = parse_file(kit, text, path)
    packet.is_text_of_a_pdf = suffix == ".pdf"
    return packet


def _load_with(source: Found, unplaced: leftovers.Unplaced) -> Packet:
    """Load a packet, and add the leftovers that its folder's other files give it."""
    packet = source.load()
    if from_the_folder := unplaced.leftovers(source.name):
        every = [*packet.leftovers, *from_the_folder]
        packet.leftovers = leftovers.capped(every, len(packet.notes) + 1)
    return packet


def find(
    workspace: KnownKits, paths: Sequence[Path], kit: str | None, settings: Path | None = None
) -> list[Found]:
    return Finder(workspace, workspace.kit(kit) if kit else None, settings).find(paths)
