"""A trial is one arm, or one run, on one set. This module answers its packets."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from difflib import unified_diff
from functools import cached_property
from itertools import islice
from pathlib import Path

from ...buy.asks import Asks
from ...core import files
from ...core.answers import Review
from ...core.arms.answering import Question
from ...core.arms.asking import Ask, NotAnsweredError
from ...core.arms.functions import run_pipeline, with_its_calls
from ...core.arms.note_model import LabelReader
from ...core.arms.protocol import Answerer
from ...core.calls import Reply, digest
from ...core.errors import InputError
from ...core.kit import Kit, Probe
from ...core.layout.packets import own_copy, parse_file
from ...core.models import Json
from ...core.packets import Packet, attachments_of
from ..memos import Memo, digest_of_files, remembered_pass
from ..runs.run import Run, runs_of
from ..sets.packet_set import PacketSet

NOT_BOUGHT, STALE = "not-bought", "packet-changed"
MOST_CHANGES = 12
MISSES_FILE = "test_accepted_misses.json"


def label_of(run: Run) -> str:
    arm = run.manifest.arm
    return run.id if run.id.startswith(f"{arm}-") else f"{arm}:{run.id}"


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
    repeat: int = 0
    """Its number, where a command buys the same thing several times."""
    reruns: bool = False
    """Whether today's pipeline answers on the run's frozen calls, in place of its answers."""
    _rerun: dict[str, Reply | None] = field(default_factory=dict, init=False)
    _last: tuple[Packet, Review] | None = field(default=None, init=False)

    def __repr__(self) -> str:
        return f"{self.kit.name}-{self.label}"

    @property
    def title(self) -> str:
        """With the version, for a run of a user's own arm."""
        if self.run and self.run.manifest.version and self.arm.function:
            return f"{self.arm.name} version {self.run.manifest.version} ({self.run.id})"
        return self.label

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
            if attachments_of(packet):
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
        """Remembers the last packet, so that its lines in turn answer it once."""
        last = self._last  # the board's threads share a trial
        if not (last and last[0].id == name):
            packet = self.packet(name)
            last = self._last = packet, self._review(packet)
        return last

    @property
    def holds_labels(self) -> bool:
        """Whether it is a format 1 run of `note-model`, whose replies hold no claims."""
        return isinstance(self.arm, LabelReader)

    def reply(self, name: str) -> Reply | None:
        """None if it is not bought."""
        if not (self.run and self.reruns):
            return self.run.reply(name) if self.run else None
        if name not in self._rerun:
            self._rerun[name] = self.replayed(self.run, self.packet(name))
        return self._rerun[name]

    def replayed(self, run: Run, packet: Packet) -> Reply | None:
        """What today's pipeline makes of a run's frozen calls. None if it asks for another."""
        assert self.arm.function
        copy = own_copy(self.kit, packet)
        ask = Ask(Asks(run.asks_folder).frozen, run.manifest.model, copy)
        try:
            reply = run_pipeline(self.arm.function, copy, ask)
        except NotAnsweredError:
            return None
        reply.packet = packet.id
        return with_its_calls(reply, ask.replies)

    def _review(self, packet: Packet) -> Review:
        reply = failure = None
        if self.arm.recorded:
            assert self.run, "a paid arm without a run has a problem, and is never graded"
            scoped = self.run.manifest.scope[packet.id]
            if scoped.text != digest(packet.text):
                failure = STALE
            elif scoped.request and not (reply := self.reply(packet.id)):
                failure = NOT_BOUGHT
        if failure:
            return Review(packet=packet.id, kit=self.kit.name, arm=self.arm.name, failure=failure)
        return Question(self.kit, self.arm, packet, self.allowance, reply).review()

    def memo(self, of: str, run: Run | None) -> Memo:
        """Nothing is remembered that rests on a user's code, or on a key that has not passed."""
        arm, kit, probe = self.arm, self.kit, self.probe
        has_own_code = arm.function or (arm.floor and arm.floor not in kit.floors.values())
        has_own_probe = probe and (run or probe not in kit.probes)  # a run's has a twin too
        name = digest(repr((of, arm.name, run and run.id, probe and probe.name, self.allowance)))
        if has_own_code or has_own_probe or not self.packets.passed_as:
            return Memo(self.packets, name, None)
        stored = digest_of_files(run.folder.rglob("*.json")) if run else ""
        return Memo(
            self.packets,
            f".{name}",
            digest(f"{self.packets.passed_as} {arm.prompt} {type(arm).__name__} {stored}"),
        )

    @cached_property
    def clean(self) -> "Trial":
        """The same arm and model without the probe."""
        run = self.run and Run(self.run.folder.with_name(str(self.run.manifest.paired_with)))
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

    @property
    def accepted_file(self) -> Path:
        """The project's accepted misses or, if it has none, those that ship with the set."""
        if self.misses_file.exists():
            return self.misses_file
        return self.packets.at_home(self.misses_file)

    @cached_property
    def accepted(self) -> Json:
        path = self.accepted_file
        if not path.exists():
            return {}
        with files.reading(path):
            return dict(files.versioned(files.read_text(path))["misses"])

    def take_todays_run(self, wanted: Json, *, prefer_whole: bool = False) -> None:
        """Takes the newest run that was asked what the arm would ask today, as `wanted` sets it."""
        probe = self.probe and self.probe.name
        candidates = [
            run
            for run in reversed(runs_of(self.packets))
            if (run.manifest.arm, run.manifest.inject) == (self.arm.name, probe)
            and not run.is_empty()
        ]
        if candidates:
            self.packets.passed_as = self.packets.passed_as or remembered_pass(self.packets)
        if prefer_whole:
            candidates.sort(key=lambda run: not run.covers(self.packets))
        for run in candidates:
            if not (run.manifest.unlike(wanted) or any(self.changes_since(run))):
                self.run, self.reruns = run, self.arm.is_a_pipeline
                return
        self.problem = f"{self.packets} has no run of {self.arm}"
        if candidates:
            nearest = min(candidates, key=lambda run: len(run.manifest.unlike(wanted)))
            changes = [*nearest.manifest.unlike(wanted), *self.changes_since(nearest)]
            listed = "\n".join(changes[:12])
            self.problem += f" that matches today's. Since run {nearest.id}:\n{listed}\n"
            self.problem += f"Replay it as history with --run={nearest.id}"
        self.problem += ". Buy one with --live."

    def edits_since(self, run: Run) -> Iterator[str]:
        """To a user's function. A pipeline's are graded on the calls that it has bought."""
        can_rerun = self.arm.is_a_pipeline and run.manifest.server
        if self.arm.code and run.manifest.code not in (None, self.arm.code) and not can_rerun:
            yield "its code"
        yield from (f"{name} changed" for name in run.origins.changed())
        if run.manifest.version != self.arm.version:
            yield f"version: {run.manifest.version} -> {self.arm.version}"

    def changes_since(self, run: Run) -> Iterator[str]:
        """How today's arm and packets differ from what the run was asked."""
        yield from self.edits_since(run)
        memo = self.memo("changes", run)
        if (changes := memo.read()) is None:
            memo.write(changes := list(islice(self._asked_otherwise(run), MOST_CHANGES)))
        yield from changes

    def _asked_otherwise(self, run: Run) -> Iterator[str]:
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
