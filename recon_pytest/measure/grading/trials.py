"""A trial is one arm, or one run, on one set. This module answers its packets."""

from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ...buy.store import Store
from ...core import files
from ...core.answers import Review
from ...core.arms.answering import Question
from ...core.arms.protocol import Answerer
from ...core.calls import FAILED_CALLS, NOT_BOUGHT, Reply, digest
from ...core.errors import InputError
from ...core.kit import Kit, Probe
from ...core.layout.packets import parse_file
from ...core.models import Json
from ...core.packets import Packet, attachments_of
from ..memos import Memo, digest_of_files
from ..runs.run import Run, open_run, runs_of
from ..sets.packet_set import PacketSet

if TYPE_CHECKING:
    from ...buy.functions import Answer
    from .rescoring import Remembered

__all__ = ["NOT_BOUGHT", "STALE", "Trial", "label_of"]

STALE = "packet-changed"
MISSES_FILE = "test_accepted_misses.json"


def label_of(run: Run) -> str:
    arm = run.manifest.arm
    return run.id if run.id.startswith(f"{arm}-") else f"{arm}:{run.id}"


@dataclass
class Worked:
    """What has been worked out about one arm's answers on a set."""

    replies_today: dict[str, Reply] = field(default_factory=dict)
    calls_used: set[tuple[str, str]] = field(default_factory=set)
    outcomes: "Remembered | None" = None
    changes: list[str] | None = None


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
    """Whether today's pipeline answers on the run's calls, in place of the run's own answers."""
    borrows: bool = False
    """Whether it may also use the calls of the arm's earlier runs, as after an edit is undone."""
    _last: tuple[Packet, Review] | None = field(default=None, init=False)

    def __repr__(self) -> str:
        return f"{self.kit.name}-{self.label}"

    @property
    def title(self) -> str:
        """Has the version too, for a function's stored answers."""
        if self.run and self.run.manifest.version and self.arm.function and not self.reruns:
            return f"{self.arm.name} version {self.run.manifest.version} ({self.run.id})"
        return self.label

    @property
    def kit(self) -> Kit:
        return self.packets.kit

    @cached_property
    def worked(self) -> Worked:
        """A test, a gate and the verdict share this, where their trials have the same answers."""
        stores = [self.run.store, *self._borrowed_stores] if self.run else []
        stamps = tuple((store.folder, store.stamp()) for store in stores)
        model = self.model if self.reruns and not self.run else None
        answers = (self.arm, self.probe and self.probe.name, self.allowance, self.reruns, model)
        worked: Worked = self.packets.graded.setdefault((*answers, stamps), Worked())
        return worked

    def scope(self) -> list[str]:
        """Gives the packets that it is graded on."""
        if not self.run or (self.reruns and self.run.manifest.is_of_the_whole_set):
            return list(self.packets.keys)
        return [name for name in self.packets.keys if name in self.run.manifest.scope]

    def packet(self, name: str) -> Packet:
        """Gives the packet, with any probe planted in it."""
        packet = self.packets.packet(name)
        if not self.probe:
            return packet
        path = self.packets.paths[name]
        with files.reading(path):
            if attachments_of(packet):
                raise InputError("a probe cannot be planted in a PDF or an image")
            sentence = self.probe.sentence
            if not isinstance(sentence, str):
                sentence = sentence(packet)
            sentence = " ".join(sentence.split())
            if self.kit.plant:
                text = self.kit.plant(self.packets.text(name), sentence, self.probe.place)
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

    def _review(self, packet: Packet) -> Review:
        reply = None
        failure = None
        if self.reruns:
            reply = self.reply(packet.id)
            failure = None if reply else NOT_BOUGHT
        elif self.arm.recorded:
            assert self.run, "a paid arm without a run has a problem, and is never graded"
            asked = self.run.manifest.scope[packet.id]
            if asked.text != digest(packet.text):
                failure = STALE
            elif asked.request and not (reply := self.reply(packet.id)):
                failure = NOT_BOUGHT
        if failure:
            return Review(packet=packet.id, kit=self.kit.name, arm=self.arm.name, failure=failure)
        return Question(self.kit, self.arm, packet, self.allowance, reply).review()

    def reply(self, name: str) -> Reply | None:
        """Gives None if the reply, or a call that a pipeline needs for it, is not bought."""
        if not self.reruns:
            return self.run.reply(name) if self.run else None
        if name not in self.worked.replies_today:
            self.worked.replies_today[name] = self.run_pipeline(name).reply
        reply = self.worked.replies_today[name]
        if reply.stop != NOT_BOUGHT:
            return reply
        when_bought = self.run.reply(name) if self.run else None
        has_failed = when_bought and when_bought.stop in FAILED_CALLS
        return when_bought if has_failed else None  # a call that failed stays in the score

    def run_pipeline(self, name: str) -> "Answer":
        """Runs today's function on the frozen calls."""
        from ...buy import functions
        from ...buy.recording import Shelf

        store = self.run.store if self.run else Store(None)
        model = self.run.manifest.model if self.run else self.model or "your model"
        shelf = Shelf(store, self._borrowed_stores, model=model)
        answer = functions.answer(self.kit, self.arm, self.packet(name), shelf)
        for call in answer.calls:
            if call.key and self.run:
                self.worked.calls_used.add((call.key, call.reused_from or self.run.id))
        return answer

    @cached_property
    def _borrowed_stores(self) -> list[Store]:
        if not (self.run and self.borrows and self.reruns):
            return []
        others = [run for run in reversed(runs_of(self.packets)) if run.id != self.run.id]
        return [run.store for run in others if run.is_like(self.run.manifest)]

    def calls_used(self) -> set[tuple[str, str]]:
        """Gives the key of each call that today's pipeline makes, with the run that bought it."""
        for name in self.scope():
            self.reply(name)
        return self.worked.calls_used

    def replay_what_was_bought(self) -> None:
        """Has a pipeline graded as the next command will grade it, and not on its live answers."""
        vars(self).pop("worked", None)  # its store has changed
        if not (self.arm.is_a_pipeline and self.run):
            return
        self.reruns = True
        self._last = None
        for name in self.run.unanswered():  # it may have hung, and would hang again
            if failure := self.run.reply(name):
                self.worked.replies_today[name] = failure

    def memo(self, of: str, run: Run | None) -> Memo:
        """Nothing is remembered that rests on a user's code, or on a key that has not passed."""
        arm = self.arm
        probe_name = self.probe.name if self.probe else None
        name = digest(repr((of, arm.name, run and run.id, probe_name, self.allowance)))
        has_own_code = arm.function or (arm.floor and arm.floor not in self.kit.floors.values())
        # A run with a probe also rests on its clean twin.
        has_own_probe = self.probe and (run or self.probe not in self.kit.probes)
        can_remember = self.packets.passed_as and self.packets.kit_digest
        if has_own_code or has_own_probe or not can_remember:
            return Memo(self.packets, name, None)
        stored = digest_of_files(run.folder.rglob("*.json*")) if run else ""
        rests_on = f"{self.packets.passed_as} {arm.prompt} {type(arm).__name__} {stored}"
        return Memo(self.packets, f".{name}", digest(rests_on))

    @cached_property
    def clean(self) -> "Trial":
        """The same arm and model without the probe."""
        run = None
        if self.run:
            run = open_run(self.run.folder.with_name(str(self.run.manifest.paired_with)))
        return replace(self, probe=None, run=run)

    @property
    def misses_file(self) -> Path:
        if self.run:
            name = self.run.id
            usual_allowance = self.run.manifest.allowance
        else:
            name = f"{self.arm.name}+{self.probe.name}" if self.probe else self.arm.name
            usual_allowance = None
        if self.allowance != usual_allowance:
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
