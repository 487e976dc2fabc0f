"""A set: a folder of packets, with their answer key."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, cast

from ...core import files
from ...core.answers import READ_NOTES, Label
from ...core.calls import digest
from ...core.errors import InputError, ReconError, explain
from ...core.kit import Kit, Severity
from ...core.layout.packets import parse_file
from ...core.models import Json
from ...core.packets import Packet
from ...core.slots import refuse_bools_as_numbers
from ...read.attachments import attached, is_attachment
from ...read.documents import read_documents
from .. import shipped
from .origins import Origins

MOST_CACHED_CHARACTERS = 5_000_000
"""How many characters of parsed packets are kept, so that each arm need not parse them again."""
EVIDENCE_PLAN = "inbox"
"""The only plan whose generated sets can qualify a model."""
_PLANS = {
    "core": "Invented documents that test each rule, with notes in wordings that free code knows.",
    "field": "Invented documents in a realistic mix: mostly clean, with notes in many wordings.",
    "inbox": "Invented documents, each with a note written only for it. The hardest set.",
}
CONCERN = "concern"
"""The case of a line that is clear by the rules, in a packet that a person must read."""


class Key(NamedTuple):
    """The right answers for one packet."""

    packet: str
    action: str | None
    lines: dict[str, Label]
    """The label of each line, by the line's id."""
    content: str | None = None
    """The digest of the packet as it was when these answers were signed."""

    def is_stopped_by_a_note(self, kit: Kit) -> bool:
        """Return whether the packet must not clear, although its tables would let it."""
        if not kit.actions or self.action in (None, kit.actions.clear):
            return False
        for line in self.lines.values():
            rests_on_the_tables = line.channel != "notes"
            if rests_on_the_tables and kit.severity([line]) is not Severity.CLEAR:
                return False
        return True


class PacketSet:
    """One of a kit's sets: where its files are, and what its packets and its key say."""

    def __init__(
        self,
        root: Path,
        kit: Kit,
        name: str,
        *,
        has_shipped_kit: bool = False,
        is_shipped: bool = False,
        kit_digest: str | None = None,
    ) -> None:
        """Names the set's files, without reading any.

        A shipped set is read from the package, but runs that are bought on it go under `root`.
        """
        self.root = root
        self.kit = kit
        self.name = name
        self.has_shipped_kit = has_shipped_kit
        self.is_shipped = is_shipped
        self.kit_digest = kit_digest
        """A text that changes with the kit's definition, or None if the kit has a user's code."""
        self.is_cachable = kit_digest is not None
        """Whether results may be cached on disk, which needs a way to tell that the kit changed."""
        self.home = shipped.HOME if is_shipped else root
        """The folder under which the set's packets and key are kept."""
        self.folder = self.home / "corpora" / kit.name / name
        self.key_file = self.home / "golds" / kit.name / f"{name}.jsonl"
        self.recipe_file = self.key_file.with_name(f"{name}.recipe.json")
        self.settled_file = self.key_file.with_name(f"{name}.settled.txt")
        self.origins = Origins(root, self.key_file.with_name(f"{name}.sources.json"))
        self.runs_folder = root / "snapshots" / "runs" / kit.name / name
        self.judges_folder = self.runs_folder / "_judges"  # no run can have this name
        self.accepted_folder = root / "snapshots" / "accepted" / kit.name / name
        self.passed_fingerprint: str | None = None
        """The set's fingerprint when its key passed the key gate, or None until then."""
        self.trial_caches: dict[object, Any] = {}
        """The cache behind `Trial.cache`, which trials with the same answers share."""
        self._parsed: dict[str, Packet] = {}
        self._parsed_characters = 0
        self._last_parsed: Packet | None = None

    def __str__(self) -> str:
        return f"{self.kit.name}/{self.name}"

    @property
    def about(self) -> str:
        """One line that says what is in the set."""
        if not self.recipe:
            return "Your own documents, with the answers that you gave as right."
        plan = self.recipe.get("plan", "")
        return _PLANS.get(plan, "Invented documents, made by the kit's generator.")

    def at_home(self, path: Path) -> Path:
        """Return where a project's path lies in the package, if the set is shipped.

        For the project's own set, this is the path itself.
        """
        return self.home / path.relative_to(self.root)

    def run_folders(self) -> dict[str, Path]:
        """Return each run's folder by its id. A project's run hides a shipped one of its name."""
        folders = {}
        for parent in (self.at_home(self.runs_folder), self.runs_folder):
            for manifest in parent.glob("*/manifest.json"):
                folders[manifest.parent.name] = manifest.parent
        return folders

    @cached_property
    def paths(self) -> dict[str, Path]:
        """The file of each packet, by the packet's id."""
        paths: dict[str, Path] = {}
        for path in files.packet_files(self.folder):
            name = files.packet_name(path)
            if name in paths:
                raise InputError("another file of the set has this packet's id", None, path)
            paths[name] = path
        return paths

    @cached_property
    def recipe(self) -> Json | None:
        """The plan, seed and size, if the set was generated."""
        if not self.recipe_file.exists():
            return None
        with files.reading(self.recipe_file):
            return files.versioned(files.read_text(self.recipe_file))

    def rows(self) -> list[Json]:
        """Return the key's rows as they are stored."""
        return list(self._each_row())

    def _each_row(self) -> Iterator[Json]:
        if not self.key_file.exists():
            raise ReconError(
                f"{self} has no key: {self.key_file} is missing. Make one with "
                "`recon pack --gold`, or use `recon review`, which needs none"
            )
        for number, line in enumerate(files.read_text(self.key_file).split("\n"), 1):
            if not line.strip():
                continue
            try:
                row = files.versioned(line)
            except ValueError as error:
                raise InputError(explain(error), number, self.key_file) from None
            if not (isinstance(row.get("packet"), str) and isinstance(row.get("lines"), list)):
                cause = "a row of the key needs `packet` and `lines`"
                raise InputError(cause, number, self.key_file)
            yield row

    @cached_property
    def keys(self) -> dict[str, Key]:
        """The key of each packet, by the packet's id."""
        keys = {row["packet"]: key_of(self.kit, row, self.key_file) for row in self._each_row()}
        if not self.paths or not any(key.lines for key in keys.values()):
            raise ReconError(f"{self} is empty: it needs packets in {self.folder}, and their key")
        return keys

    def text(self, name: str) -> str:
        if name not in self.paths:
            raise ReconError(f"{self} has no packet {name}")
        if self.paths[name].suffix.lower() != ".txt":
            return self.packet(name).text
        return files.read_text(self.paths[name], files.MAX_PACKET_BYTES)

    def content(self, name: str) -> str:
        return content_of(self.packet(name))

    def settlements(self) -> dict[str, str]:
        """Return each `packet:line` that `recon settle` accepted, with its packet's digest then.

        The digest is empty if it was not recorded.
        """
        if not self.settled_file.exists():
            return {}
        settlements = {}
        for row in files.read_text(self.settled_file).split("\n"):
            item, _, content = row.strip().partition("\t")
            if item:
                settlements[item] = content
        return settlements

    def packet(self, name: str) -> Packet:
        """Return the packet that has this id, and read it if it is not kept."""
        last = self._last_parsed
        if last and last.id == name:
            return last
        if name in self._parsed:
            return self._parsed[name]
        if name not in self.paths:
            raise ReconError(f"{self} has no packet {name}")

        path = self.paths[name]
        if path.suffix == files.DOCUMENTS:
            return read_documents(self.kit, path)
        if is_attachment(path):
            return attached(self.kit, path, name)
        packet = self._parse(name, path)
        self._keep(packet)
        return packet

    def _parse(self, name: str, path: Path) -> Packet:
        text = files.read_text(path, files.MAX_PACKET_BYTES)
        packet = parse_file(self.kit, text, path)
        if packet.id.upper() != name.upper():
            raise InputError(f"it holds packet {packet.id}, not {name}", 1, path)
        packet.id = name
        return packet

    def _keep(self, packet: Packet) -> None:
        """Cache a parsed packet, if there is room."""
        # Each arm reads the set from start to end. A cache that dropped its oldest packet would
        # never be hit, so the first packets stay.
        if self._parsed_characters < MOST_CACHED_CHARACTERS:
            self._parsed[packet.id] = packet
            self._parsed_characters += len(packet.text)
        self._last_parsed = packet


def content_of(packet: Packet) -> str:
    """Return the digest by which a signed key knows its packet. Spacing does not change it."""
    words = packet.text.split()
    # A withheld note is not in the packet's text, but it can still change the right answer.
    for note in packet.notes:
        if note.withheld:
            words += note.text.split()
    return digest(" ".join(words))


def label_of(kit: Kit, packet: str, line: object, file: object) -> Label:
    """Read one stored line of a key. An error names the packet, the line and the file."""
    name = line
    try:
        if isinstance(line, dict):
            name = line.get("id")
            refuse_bools_as_numbers(kit.label, line)
            _refuse_misspellings(kit, line)
        return cast(Label, kit.label.model_validate(line))
    except ValueError as error:
        raise InputError(f"{packet} {name}: {explain(error)}", None, file) from None


def _refuse_misspellings(kit: Kit, line: Json) -> None:
    """Refuse a misspelt field, since a field that the key seems to leave out is not graded."""
    for name in line.keys() - kit.label.model_fields.keys():
        absent = [field for field in kit.stated_fields if field not in line]
        near = get_close_matches(name.lower(), absent, n=1, cutoff=0.75)
        if near:
            raise ValueError(f"it has no field {name!r}: is that {near[0]!r}?")


def key_of(kit: Kit, row: Json, file: object = "the key") -> Key:
    """Read one stored row of a key."""
    packet = row["packet"]
    action = row.get("action")
    labels = {}
    for line in row["lines"]:
        label = label_of(kit, packet, line, file)
        if action == READ_NOTES and label.decision == kit.clear:
            # The line would clear, but a concern in a note stops its whole packet.
            label.case = CONCERN
            label.channel = "notes"
        labels[label.id] = label
    return Key(packet, action, labels, row.get("content"))
