"""The record of a review: one file that an auditor can read with nothing else to hand."""

import hashlib
import json
from collections import Counter
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from ...core import files
from ...core.errors import ReconError
from ...core.html import Templates
from ...core.kit import Kit
from ...core.models import Json
from ...core.notes.templates import TEMPLATES_FILE
from ...core.settings import BundleSettings
from ...read.bundles.own_files import RECORD_MARK
from ...read.questions.signatures import answers_in
from ...read.sources import Origin
from ..holds import HoldEvent
from ..reviewer import Reviewed, Reviewer
from ..ruling_sheet import DISMISS_ALWAYS, HOLD, LIFT, Entry
from ..stored_reviews import QueueRow
from . import outlines
from .reviews import as_json
from .worded_answers import WordedAnswer, worded_answers

SUFFIXES = (".html", ".json")
_RULING_COLUMNS = (
    "id",
    "packet",
    "place",
    "note",
    "ruling",
    "read_as",
    "amendment",
    "by",
    "date",
    "reason",
    "time",
    "replaces",
    "override",
    "batch",
)


def check_path(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise ReconError(f"--record={path} must end in {' or '.join(SUFFIXES)}")
    if not path.resolve().parent.is_dir():
        raise ReconError(f"--record={path} is in a folder that does not exist")


def _described(entry: Entry, *, stands: bool) -> Json:
    cells = {column: entry.get(column) for column in _RULING_COLUMNS}
    return cells | {"stands": stands, "for_every_packet": entry.choice == DISMISS_ALWAYS}


def _described_hold(event: HoldEvent, ruling: str, *, stands: bool) -> Json:
    """Describes a hold or a lift with the same fields as a ruling.

    It comes from the project's journal, since its row may have gone from the sheet.
    """
    cells = dict.fromkeys(_RULING_COLUMNS, "") | event.model_dump(include=set(_RULING_COLUMNS))
    cells["ruling"] = ruling
    if ruling == HOLD:
        cells["id"] = event.hold
    else:  # a lift names the hold that it ends
        cells["replaces"] = event.hold
    return cells | {"stands": stands, "for_every_packet": False}


class Outline(NamedTuple):
    """One packet, with what the HTML record needs to show it in its job's words."""

    row: QueueRow
    kit: Kit | None
    packet: Json
    names: dict[str, str]
    """What a person calls each line."""


class Record:
    """Gathers reviewed packets, with their files, rulings and models, and writes the record."""

    def __init__(self, reviewer: Reviewer, relative_to: Path | None = None) -> None:
        self.reviewer = reviewer
        self._base = relative_to
        self.title: str | None = None
        self.outlines: list[Outline] = []
        self.packets: list[Json] = []
        self.signed: str | None = None
        self.rulings: dict[Entry | str, Json] = {}
        """The rulings, holds and lifts. A key, which is a row or a name, only prevents repeats."""
        self._origins: dict[Origin, None] = {}
        self._inputs: dict[Path, Json] = {}
        self._models: dict[str, Json] = {}
        self._add_inputs([reviewer.desk.sheet, reviewer.workspace.root / TEMPLATES_FILE])

    def _name(self, path: Path) -> str:
        base = self._base or Path.cwd()
        whole = path.resolve()
        if whole.is_relative_to(base.resolve()):
            return str(whole.relative_to(base.resolve()))
        return path.name

    def _add_inputs(self, paths: list[Path]) -> None:
        for path in paths:
            if path.resolve() in self._inputs or not path.is_file():
                continue
            with files.reading(path), path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            entry = {"file": self._name(path), "sha256": digest, "bytes": path.stat().st_size}
            self._inputs[path.resolve()] = entry

    def add(self, reviewed: Reviewed) -> None:
        origin = reviewed.source.origin
        kit = reviewed.source.kit
        if origin not in self._origins:
            self._origins[origin] = None
            paths = list(origin.files)
            if kit and kit.register:  # the kit also reads a file of facts from beside the packets
                file_name, _ = kit.register
                paths.append(origin.folder / file_name)
            paths += self.reviewer.desk.sheets_for(origin)
            self._add_inputs(paths)
        packet = as_json(reviewed)
        self.packets.append(packet)
        row = outlines.row_of(len(self.packets), reviewed)
        self.outlines.append(Outline(row, kit, packet, outlines.names_of_lines(reviewed.packet)))
        self._add_rulings(reviewed)
        inquiry = reviewed.inquiry
        reply = inquiry.reply if inquiry else None
        if inquiry and reply and reply.configuration:
            model = reply.configuration.model_dump(mode="json", exclude_none=True)
            model |= {
                "answered_by": reply.model,
                "qualified": inquiry.trust.qualified,
                "evidence": inquiry.trust.why,
            }
            self._models[json.dumps(model)] = model

    def _add_rulings(self, reviewed: Reviewed) -> None:
        """Adds every ruling on a packet, even one that was replaced, and every hold and lift."""
        source, inquiry, _ = reviewed
        if not inquiry:
            return
        desk = self.reviewer.desk
        log = desk.rulings(source.origin)
        entries = log.of_packet(inquiry.kit, inquiry.packet)
        if log.entries:  # with no rulings at all, looking at each note would only cost time
            for on_note in self.reviewer.note_rulings(source, inquiry):
                entries += on_note.dismissed_always
        for entry in entries:
            if entry.is_signed and entry.choice not in (HOLD, LIFT):
                self.rulings[entry] = _described(entry, stands=log.stands(entry))
        holds = desk.holds.ever_on(inquiry.kit, inquiry.packet.id)
        for hold in [
            *holds,
            *desk.holds.on_its_files(source),
            *desk.holds.on(source, inquiry.packet),
        ]:
            lift = desk.holds.lifts.get(hold.hold)
            self.rulings[hold.hold] = _described_hold(hold, HOLD, stands=not lift)
            if lift:
                self.rulings[f"{LIFT} {hold.hold}"] = _described_hold(lift, LIFT, stands=False)

    def _bundle(self, origin: Origin) -> Json:
        """Describes how a bundle was read, and who answered the questions about it."""
        settings = origin.contents.settings if origin.contents else BundleSettings()
        return {
            "path": self._name(origin.path),
            "settings": settings.model_dump(
                mode="json", exclude_defaults=True, exclude={"answered"}
            ),
            "answers": answers_in(settings),
            "titles": origin.titles,
            "ignored": origin.ignored,
        }

    def content(self) -> Json:
        reviewer = self.reviewer
        bundles = []
        for origin in self._origins:
            # A path that is no bundle is listed too if something in it was ignored.
            if origin.is_a_bundle or origin.ignored:
                bundles.append(self._bundle(origin))
        return {
            "kind": RECORD_MARK,
            "format": files.FORMAT,
            "title": self.title,
            "version": version("recon-pytest"),
            "made": datetime.now(UTC).isoformat(timespec="seconds"),
            "arms": sorted({str(packet["arm"]) for packet in self.packets} - {""}),
            "allowance": None if reviewer.allowance is None else str(reviewer.allowance),
            "actions": dict(Counter(packet["action"] or "reviewed" for packet in self.packets)),
            "inputs": list(self._inputs.values()),
            "bundles": bundles,
            "models": list(self._models.values()),
            "signed": self.signed,
            "rulings": list(self.rulings.values()),
            "packets": self.packets,
        }

    def _partly_read_pdfs(self) -> list[str]:
        """Names the PDFs from which only the rows for the job were read."""
        names = set()
        for packet in self.packets:
            for note in packet["notes"] + packet["leftovers"]:
                if note.get("needs_look"):
                    names.add(note["source"])
        return sorted(names)

    def _answers_in_words(self) -> dict[str, list[WordedAnswer]]:
        """Gives each bundle's answers, in the order in which `content` lists them."""
        by_bundle = {}
        for origin in self._origins:
            if origin.contents:
                by_bundle[self._name(origin.path)] = worded_answers(origin.contents)
        return by_bundle

    def text(self, suffix: str) -> str:
        if suffix.lower() == ".json":
            return json.dumps(self.content(), indent=1, ensure_ascii=False) + "\n"
        rows = outlines.worst_first([outline.row for outline in self.outlines])
        templates = Templates([__package__], {"RECORD_MARK": RECORD_MARK, "outlines": outlines})
        kits = list(dict.fromkeys(outline.kit for outline in self.outlines))
        return templates.render(
            "record",
            record=self.content(),
            rows=rows,
            partly_read_pdfs=self._partly_read_pdfs(),
            answers_in_words=self._answers_in_words(),
            by_number={outline.row.number: outline for outline in self.outlines},
            kits=kits,
            words=outlines.words_of(kits),
        )

    def write(self, path: Path) -> None:
        with files.reading(path):
            files.write_text(path, self.text(path.suffix))
