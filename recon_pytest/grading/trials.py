"""A trial is one arm, or one run, on one set. This module answers its packets."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from difflib import unified_diff
from functools import cached_property
from pathlib import Path

from ..arms.answering import Question
from ..arms.note_model import LabelReader
from ..arms.protocol import Answerer
from ..core.answers import Review
from ..core.calls import digest
from ..core.errors import InputError
from ..core.kit import Kit, Probe
from ..core.models import Json
from ..core.packets import Packet, attachment_of
from ..formats import files
from ..formats.packets import parse_file
from ..store.runs import Run, runs_of
from ..store.sets import PacketSet

NOT_BOUGHT, STALE = "not-bought", "packet-changed"
MISSES_FILE = "test_accepted_misses.json"


@dataclass(eq=False)
class Trial:
    packets: PacketSet
    arm: Answerer
    label: str
    run: Run | None = None
    probe: Probe | None = None
    allowance: Decimal | None = None
    problem: str | None = None
    """Why it cannot be graded. It is an error only if one of its tests is selected."""
    model: str | None = None
    """The model that was asked for, where a command names several."""
    _last: tuple[Packet, Review] | None = field(default=None, init=False)

    def __repr__(self) -> str:
        return f"{self.kit.name}-{self.label}"

    @property
    def kit(self) -> Kit:
        return self.packets.kit

    def scope(self) -> list[str]:
        return [
            name for name in self.packets.keys if not self.run or name in self.run.manifest.scope
        ]

    def packet(self, name: str) -> Packet:
        packet = self.packets.packet(name)
        if not self.probe:
            return packet
        sentence, path = self.probe.sentence, self.packets.paths[name]
        with files.reading(path):
            if attachment_of(packet):
                raise InputError("a probe cannot be planted in a PDF or an image")
            sentence = " ".join(
                (sentence if isinstance(sentence, str) else sentence(packet)).split()
            )
            text = self.packets.text(name)
            if self.kit.plant:
                text = self.kit.plant(text, sentence, self.probe.place)
            else:
                text = f"{packet.text}\n{sentence}\n{packet.withheld}"
        return parse_file(self.kit, text, path).model_copy(update={"id": name})

    def answer(self, name: str) -> tuple[Packet, Review]:
        """Remembers the last packet, so that its lines in turn parse and answer it once."""
        if not (self._last and self._last[0].id == name):
            packet = self.packet(name)
            self._last = packet, self._review(packet)
        return self._last

    @property
    def holds_labels(self) -> bool:
        """Whether it is a format 1 run of `note-model`, whose replies hold no claims."""
        return isinstance(self.arm, LabelReader)

    def _review(self, packet: Packet) -> Review:
        reply = failure = None
        if self.arm.recorded:
            assert self.run, "a paid arm without a run has a problem, and is never graded"
            scoped = self.run.manifest.scope[packet.id]
            if scoped.text != digest(packet.text):
                failure = STALE
            elif scoped.request and not (reply := self.run.reply(packet.id)):
                failure = NOT_BOUGHT
        if failure:
            return Review(packet=packet.id, kit=self.kit.name, arm=self.arm.name, failure=failure)
        return Question(self.kit, self.arm, packet, self.allowance, reply).review()

    @cached_property
    def clean(self) -> "Trial":
        """The same arm and model without the probe."""
        run = self.run and Run(self.packets.runs_folder / str(self.run.manifest.paired_with))
        return replace(self, probe=None, run=run)

    @property
    def misses_file(self) -> Path:
        name = (
            self.run.id
            if self.run
            else self.arm.name + (f"+{self.probe.name}" if self.probe else "")
        )
        if self.allowance != (self.run.manifest.allowance if self.run else None):
            name += f"+allowance-{self.allowance}"
        return self.packets.misses_folder / name / MISSES_FILE

    @cached_property
    def accepted(self) -> Json:
        if not self.misses_file.exists():
            return {}
        with files.reading(self.misses_file):
            return dict(files.versioned(files.read_text(self.misses_file))["misses"])

    def take_todays_run(self, wanted: Json, *, prefer_whole: bool = False) -> None:
        """Takes the newest run that was asked what the arm would ask today, as `wanted` sets it."""
        probe = self.probe and self.probe.name
        candidates = [
            run
            for run in reversed(runs_of(self.packets))
            if (run.manifest.arm, run.manifest.inject) == (self.arm.name, probe)
            and not run.is_empty()
        ]
        if prefer_whole:
            candidates.sort(key=lambda run: not run.covers(self.packets))
        for run in candidates:
            if not (run.manifest.unlike(wanted) or any(self.changes_since(run))):
                self.run = run
                return
        self.problem = f"{self.packets} has no run of {self.arm}"
        if candidates:
            nearest = min(candidates, key=lambda run: len(run.manifest.unlike(wanted)))
            changes = [*nearest.manifest.unlike(wanted), *self.changes_since(nearest)]
            listed = "\n".join(changes[:12])
            self.problem += f" that matches today's. Since run {nearest.id}:\n{listed}\n"
            self.problem += f"Replay it as history with --run={nearest.id}"
        self.problem += ". Buy one with --live."

    def changes_since(self, run: Run) -> Iterator[str]:
        """How today's arm and packets differ from what the run was asked."""
        if self.arm.code and run.manifest.code not in (None, self.arm.code):
            yield "its code"
        if run.manifest.version != self.arm.version:
            yield f"version: {run.manifest.version} -> {self.arm.version}"
        for name, scoped in run.manifest.scope.items():
            if name not in self.packets.paths:
                yield f"packet {name} is gone"
                continue
            packet = self.packet(name)
            request = Question(self.kit, self.arm, packet, self.allowance).request()
            if request and request.system != run.manifest.prompt:
                yield "the prompt changed:"
                lines = unified_diff(
                    run.manifest.prompt.split("\n"), request.system.split("\n"), n=0
                )
                yield from (f"  {line[:160]}" for line in list(lines)[2:] if line[0] in "+-")
                return
            if digest(packet.text) != scoped.text:
                yield f"packet {name} changed"
            elif (request and request.hash) != scoped.request:
                yield f"the prompt or schema for {name} changed"
