"""Finds the packets in the paths that a user names: text files, folders of them, and bundles."""

from collections.abc import Callable, Iterator, Sequence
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
from .bundles.contents import Contents, Shelf, holds_tables
from .bundles.headers import matches
from .bundles.ids import Ids
from .bundles.marks import Marks
from .bundles.own_files import users_files
from .bundles.settings_files import read_settings, settings_file
from .bundles.strays import stray_file
from .bundles.tables import tables_of
from .containers import letters
from .documents import is_of_documents, read_documents

TITLE_WITHIN = 4000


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
    settings: BundleSettings | None = None
    contents: Contents | None = None
    """All that it holds, if it is a bundle."""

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


@dataclass
class Finder:
    workspace: KnownKits
    kit: Kit | None = None
    settings: Path | None = None
    how_to_choose: str = "with --kit"

    def find(self, paths: Sequence[Path]) -> list[Found]:
        """What cannot be opened is a source that refuses to load, and stops nothing else."""
        found: list[Found] = []
        for path in paths:
            origin = Origin(path, [path] if path.is_file() else [])
            try:
                with files.reading(path):
                    found += list(self._within(origin))
            except InputError as error:
                found.append(self._refused(error, path.name or str(path), origin))
        return found

    def _refused(self, error: InputError, name: str, origin: Origin) -> Found:
        def load() -> Packet:
            raise error

        return Found(self.kit, name, origin, load)

    def _no_kit(self, why: str, path: Path, line: int | None = None) -> InputError:
        known = ", ".join(self.workspace.kit_names)
        cause = f"{why}: say which job it is for, {self.how_to_choose} ({known})"
        return InputError(cause, line, path)

    def _within(self, origin: Origin) -> Iterator[Found]:
        path = origin.path
        if not path.exists():
            raise InputError("no such file or folder")
        is_a_packet = is_attachment(path) and self._is_packet(path)
        if holds_tables(path) and not is_a_packet:
            yield from self._of_bundle(origin, self.contents(path))
            return
        if not path.is_dir() or is_of_documents(path):
            yield self._of_text(path, origin)
            return
        origin.files = users_files(path)
        texts = [file for file in origin.files if self._is_packet(file)]
        has_tables = any(map(holds_tables, origin.files))
        if has_tables and not texts:
            yield from self._of_bundle(origin, self.contents(path))
            return
        # A packet whose title is spoiled is refused, and not taken for a note about the others.
        texts = sorted({*texts, *filter(_is_text, origin.files)})
        if not texts:
            raise InputError("it holds no .txt packets, CSV tables or workbooks")
        if any(map(self._is_main_table, origin.files)):
            raise InputError("it holds both packets and a bundle: give each a folder of its own")
        yield from self._of_folder(origin, texts)

    def _is_main_table(self, path: Path) -> bool:
        names = (tables_of(kit).main.name for kit in self.workspace.kits() if kit.packet)
        return holds_tables(path) and path.stem.lower() in names

    # Text packets

    def _is_packet(self, path: Path) -> bool:
        if self.kit and not self.kit.knows_its_lines:
            is_a_document = path.suffix.lower() in (".txt", ".eml", *files.ATTACHMENTS)
            return (is_a_document and path.is_file()) or is_of_documents(path)
        with suppress(InputError):
            return _is_text(path) and self._kit_by_title(path) is not None
        return False

    def _kit_by_title(self, path: Path) -> Kit | None:
        start = " ".join(files.read_typed(path)[:TITLE_WITHIN].lower().split())
        if not start:
            raise InputError("it is empty", 1, path)
        kits = [self.kit] if self.kit else self.workspace.kits()
        found = [(start.find(kit.title.lower()), n) for n, kit in enumerate(kits) if kit.title]
        return next((kits[n] for at, n in sorted(found) if at >= 0), None)

    def _of_text(self, path: Path, origin: Origin) -> Found:
        try:
            is_letter = path.suffix.lower() == ".eml" or is_attachment(path)
            if is_letter and not (self.kit and not self.kit.knows_its_lines):
                raise InputError(
                    f"a {path.suffix} file is a packet only for a kit with no parser. Put it in "
                    "the folder of a bundle, where it can be a note",
                    None,
                    path,
                )
            readable = (*letters.SUFFIXES, *files.ATTACHMENTS, files.DOCUMENTS, "")
            if path.suffix.lower() not in readable:
                raise InputError(f"a {path.suffix} file cannot be read", None, path)
            if not (kit := self.kit or self._kit_by_title(path)):
                raise self._no_kit("its title is not known", path, 1)
        except InputError as error:
            return self._refused(error, files.packet_name(path), origin)
        return Found(kit, files.packet_name(path), origin, partial(load_file, kit, path))

    def _of_folder(self, origin: Origin, texts: list[Path]) -> Iterator[Found]:
        """The other files of a folder of packets are leftovers, as they are in a bundle."""
        sources = [self._of_text(text, origin) for text in texts]
        registers = {s.kit.register[0] for s in sources if s.kit and s.kit.register}
        others = sorted(set(origin.files) - set(texts))
        unplaced = leftovers.Unplaced(Ids(source.name for source in sources))
        tables = next((tables_of(s.kit) for s in sources if s.kit and s.kit.packet), None)
        file = settings_file(origin.path, self.settings)
        settings = read_settings(tables, file) if tables and others else BundleSettings()
        for path in (path for path in others if path.name not in registers):
            if any(matches(pattern, path.name) for pattern in settings.ignore):
                origin.ignored.append(path.name)
            else:
                unplaced.add_stray(stray_file(path), Marks(settings))
        unplaced.close(with_notes=False)
        origin.ignored += unplaced.ignored
        for source in sources:
            yield source._replace(load=partial(_load_with, source, unplaced))

    # Bundles

    def contents(self, path: Path) -> tuple[Kit, Contents]:
        """The bundle as its kit reads it. Without a kit, it is the one whose tables fit best."""
        kits = [self.kit] if self.kit else [kit for kit in self.workspace.kits() if kit.packet]
        stems = {each.stem.lower() for each in (path.iterdir() if path.is_dir() else [path])}
        kits = [kit for kit in kits if kit.declared.lines in stems] or kits
        shelf, file = Shelf(), settings_file(path, self.settings)
        unread, fits, errors = {}, {}, []
        for kit in kits:
            try:
                settings = read_settings(tables_of(kit), file, required=bool(self.settings))
            except InputError as error:
                errors.append(error.within(path))
                continue
            unread[kit] = partial(Contents, tables_of(kit), path, settings)
            shelf.vocabularies += unread[kit]().vocabularies.values()
        for kit, make in unread.items():
            try:
                fits[kit] = make().read(shelf, only_starts=True).fit() if kits[1:] else (True, 0)
            except InputError as error:
                errors.append(error)
        if not fits:
            raise errors[0]
        best, *others = sorted(fits, key=fits.__getitem__, reverse=True)
        if kits[1:] and (fits[best] < (False, 2) or fits[best] in map(fits.get, others)):
            damaged = (
                stray.error
                for stray in unread[best]().read(shelf).strays
                if holds_tables(Path(stray.name))
            )
            raise next(
                filter(None, [*errors, *damaged]),
                self._no_kit("it has no table whose headings are known", path),
            )
        return best, unread[best]().read(shelf)

    def _of_bundle(self, origin: Origin, opened: tuple[Kit, Contents]) -> Iterator[Found]:
        kit, contents = opened
        origin.contents = contents
        origin.files, origin.settings = contents.files, contents.settings
        if (file := settings_file(origin.path, self.settings)).exists():
            origin.files = [*contents.files, file]
        bundle = Bundle(kit, contents)
        origin.titles = [f"{t.text} ({t.place})" for t in contents.titles if t.label != "name"]
        origin.ignored = bundle.ignored
        for name in bundle.packets:
            for part_id, part in bundle.parts(name).items():
                yield Found(kit, part_id, origin, partial(bundle.packet, name, part_id, part))


def _is_text(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and path.is_file()


def load_file(kit: Kit, path: Path) -> Packet:
    """A kit that withholds anything takes a PDF's text, from which that can be cut."""
    suffix = path.suffix.lower()
    if is_of_documents(path):
        return read_documents(kit, path)
    if is_attachment(path) and not (kit.withheld and suffix == ".pdf"):
        return attached(kit, path, files.packet_name(path))
    if suffix in (".eml", ".pdf"):
        text, unread = letters.read_letter(path)
        if unread or len(text) > files.MAX_PACKET_BYTES:
            cause = f"its {unread[0].label} cannot be read" if unread else "it is too long"
            raise InputError(cause, None, path)
    else:
        text = files.read_typed(path, files.MAX_PACKET_BYTES)
    packet = parse_file(kit, text, path)
    packet.is_text_of_a_pdf = suffix == ".pdf"
    return packet


def _load_with(source: Found, unplaced: leftovers.Unplaced) -> Packet:
    packet = source.load()
    if found := unplaced.leftovers(source.name):
        packet.leftovers = leftovers.capped([*packet.leftovers, *found], len(packet.notes) + 1)
    return packet


def find(
    workspace: KnownKits, paths: Sequence[Path], kit: str | None, settings: Path | None = None
) -> list[Found]:
    return Finder(workspace, workspace.kit(kit) if kit else None, settings).find(paths)
