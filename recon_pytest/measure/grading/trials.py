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
from ..memos import Memo
from ..runs.run import Run, open_run, runs_of
from ..sets.packet_set import PacketSet

if TYPE_CHECKING:
    from ...buy.functions import Answer
    from .rescoring import Remembered

__all__ = ["NOT_BOUGHT", "STALE", "Trial", "label_of"]

STALE = "packet-changed"
"""The status of a line whose packet has changed since its reply was bought."""
ACCEPTED_FILE_NAME = "test_accepted_misses.json"


def label_of(run: Run) -> str:
    """Gives the name by which a run is shown, which always starts with its arm."""
    arm = run.manifest.arm
    return run.id if run.id.startswith(f"{arm}-") else f"{arm}:{run.id}"


@dataclass
class TrialCache:
    """What has been worked out about one arm's answers on a set."""

    replies_today: dict[str, Reply] = field(default_factory=dict)
    """What a pipeline answers with today's code, by packet."""
    calls_used: set[tuple[str, str]] = field(default_factory=set)
    """The key of each stored call that those answers used, and the id of the run that bought it."""
    outcomes: "Remembered | None" = None
    changes: list[str] | None = None
    """Why the run is stale. It is None until that has been checked."""


@dataclass(eq=False)
class Trial:
    """One arm, or one stored run, on one set."""

    packets: PacketSet
    arm: Answerer
    label: str
    run: Run | None = None
    probe: Probe | None = None
    allowance: Decimal | None = None
    problem: str | None = None
    """Why the trial cannot be graded. This is an error only if one of its tests is selected."""
    model: str | None = None
    """The model that was asked for, where a command names several."""
    repeat: int = 0
    """Which repeat this is, from 1, if a command buys the same run several times. Otherwise 0."""
    reruns_pipeline: bool = False
    """Whether the pipeline's code is run again on the stored calls, to get today's answers.

    Otherwise the answers that were stored with the run are graded.
    """
    borrows: bool = False
    """Whether a pipeline that is run again may also use the calls of the arm's other runs.

    Those calls are needed again when, for example, an edit to a prompt is undone.
    """
    _last: tuple[Packet, Review] | None = field(default=None, init=False)

    def __repr__(self) -> str:
        return f"{self.kit.name}-{self.label}"

    @property
    def title(self) -> str:
        """The label or, for a function's stored answers, the arm with its version and its run."""
        grades_stored_answers = self.arm.function and not self.reruns_pipeline
        if grades_stored_answers and self.run and self.run.manifest.version:
            return f"{self.arm.name} version {self.run.manifest.version} ({self.run.id})"
        return self.label

    @property
    def kit(self) -> Kit:
        return self.packets.kit

    @cached_property
    def cache(self) -> TrialCache:
        """The cached results, which are shared by all trials that must have the same answers.

        So a test, a gate and the verdict grade one run only once between them.
        """
        stores = [self.run.store, *self._borrowed_stores] if self.run else []
        stamps = tuple((store.folder, store.stamp()) for store in stores)
        # A run fixes the model. Without a run, only a pipeline's answers may depend on the model.
        model = self.model if self.reruns_pipeline and not self.run else None
        probe_name = self.probe.name if self.probe else None
        cache_key = (self.arm, probe_name, self.allowance, self.reruns_pipeline, model, stamps)
        cache: TrialCache = self.packets.trial_caches.setdefault(cache_key, TrialCache())
        return cache

    def scope(self) -> list[str]:
        """Gives the ids of the packets that the trial is graded on."""
        if not self.run:
            return list(self.packets.keys)
        if self.reruns_pipeline and self.run.manifest.is_of_the_whole_set:
            # The pipeline is also run on any packet that was added to the set after the run.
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
                # The sentence goes before the withheld text, which a model is never sent.
                text = f"{packet.text}\n{sentence}\n{packet.withheld}"
        return parse_file(self.kit, text, path).model_copy(update={"id": name})

    def answer(self, name: str) -> tuple[Packet, Review]:
        """Gives the named packet, and the arm's review of it.

        The last result is kept, since each line of a packet asks for it in turn.
        """
        # `_last` is read only once, since another of the board's threads may replace it.
        last = self._last
        if last:
            last_packet, _ = last
            if last_packet.id == name:
                return last
        packet = self.packet(name)
        answer = (packet, self._review(packet))
        self._last = answer
        return answer

    def _review(self, packet: Packet) -> Review:
        reply = None
        failure = None
        if self.reruns_pipeline:
            reply = self.reply(packet.id)
            failure = None if reply else NOT_BOUGHT
        elif self.arm.is_paid:
            assert self.run, "a paid arm without a run has a problem, and is never graded"
            digests_when_bought = self.run.manifest.scope[packet.id]
            if digests_when_bought.text != digest(packet.text):
                failure = STALE
            elif digests_when_bought.request:  # A packet that needs no call has no request.
                reply = self.reply(packet.id)
                failure = None if reply else NOT_BOUGHT
        if failure:
            return Review(packet=packet.id, kit=self.kit.name, arm=self.arm.name, failure=failure)
        return Question(self.kit, self.arm, packet, self.allowance, reply).review()

    def reply(self, name: str) -> Reply | None:
        """Gives the reply to the named packet, or None if it needs a call that was not bought."""
        if not self.reruns_pipeline:
            return self.run.reply(name) if self.run else None
        if name not in self.cache.replies_today:
            self.cache.replies_today[name] = self.run_pipeline(name).reply
        reply = self.cache.replies_today[name]
        if reply.stop != NOT_BOUGHT:
            return reply
        when_bought = self.run.reply(name) if self.run else None
        has_failed = when_bought and when_bought.stop in FAILED_CALLS
        # A call that was tried and failed must count against the arm, and not as "not bought".
        return when_bought if has_failed else None

    def run_pipeline(self, name: str) -> "Answer":
        """Runs today's pipeline on one packet. Its calls are answered from the stored calls."""
        from ...buy import functions
        from ...buy.recording import Shelf

        store = self.run.store if self.run else Store(None)
        model = self.run.manifest.model if self.run else self.model or "your model"
        shelf = Shelf(store, self._borrowed_stores, model=model)
        answer = functions.answer(self.kit, self.arm, self.packet(name), shelf)
        for call in answer.calls:
            if call.key and self.run:
                self.cache.calls_used.add((call.key, call.reused_from or self.run.id))
        return answer

    @cached_property
    def _borrowed_stores(self) -> list[Store]:
        if not (self.run and self.borrows and self.reruns_pipeline):
            return []
        others = [run for run in reversed(runs_of(self.packets)) if run.id != self.run.id]
        return [run.store for run in others if run.is_like(self.run.manifest)]

    def calls_used(self) -> set[tuple[str, str]]:
        """Gives the key of each call that today's pipeline makes, with the run that bought it."""
        for name in self.scope():
            self.reply(name)
        return self.cache.calls_used

    def replay_what_was_bought(self) -> None:
        """Switches a trial to the replies that have just been stored.

        A pipeline is then replayed on its stored calls, as the next command will replay it, and is
        not graded on the answers that it gave while buying.
        """
        # The run's store has changed, so the cached results are dropped.
        vars(self).pop("cache", None)
        if not (self.arm.is_a_pipeline and self.run):
            return
        self.reruns_pipeline = True
        self._last = None
        # A packet that failed is not run again, since the pipeline may have hung on it.
        for name in self.run.unanswered():
            if failure := self.run.reply(name):
                self.cache.replies_today[name] = failure

    def memo(self, subject: str, run: Run | None) -> Memo:
        """Gives the cache file for one result about this trial, such as its "outcomes".

        The memo stores nothing if the result depends on a user's code, or if the set's key has not
        passed its gate.
        """
        arm = self.arm
        probe_name = self.probe.name if self.probe else None
        run_id = run.id if run else None
        suffix = "." + digest(repr((subject, arm.name, run_id, probe_name, self.allowance)))
        is_the_users_baseline = arm.floor and arm.floor not in self.kit.floors.values()
        runs_the_users_code = arm.function or is_the_users_baseline
        # A user's probe may be code. A run with any probe also depends on the run without the
        # probe, whose files are not in the digest below.
        has_uncachable_probe = self.probe and (run or self.probe not in self.kit.probes)
        fingerprint = self.packets.passed_fingerprint
        key_has_passed = fingerprint is not None
        set_is_cachable = key_has_passed and self.packets.is_cachable
        if runs_the_users_code or has_uncachable_probe or not set_is_cachable:
            return Memo(self.packets, suffix, rests_on=None)
        run_digest = run.digest() if run else ""
        rests_on = digest(f"{fingerprint} {arm.prompt} {type(arm).__name__} {run_digest}")
        return Memo(self.packets, suffix, rests_on)

    @cached_property
    def without_the_probe(self) -> "Trial":
        """The same arm and model without the probe."""
        run = None
        if self.run:
            run = open_run(self.run.folder.with_name(str(self.run.manifest.paired_with)))
        return replace(self, probe=None, run=run)

    @property
    def own_accepted_file(self) -> Path:
        """The project's own file of this trial's accepted wrong answers, which may not exist."""
        if self.run:
            name = self.run.id
            usual_allowance = self.run.manifest.allowance
        else:
            name = f"{self.arm.name}+{self.probe.name}" if self.probe else self.arm.name
            usual_allowance = None
        if self.allowance != usual_allowance:
            name += f"+allowance-{self.allowance}"
        return self.packets.accepted_folder / name / ACCEPTED_FILE_NAME

    @property
    def accepted_file(self) -> Path:
        """The project's file of accepted wrong answers or, if there is none, the shipped file."""
        if self.own_accepted_file.exists():
            return self.own_accepted_file
        return self.packets.at_home(self.own_accepted_file)

    @cached_property
    def accepted(self) -> Json:
        """The wrong answers that a user has accepted, by their packet and line."""
        path = self.accepted_file
        if not path.exists():
            return {}
        with files.reading(path):
            return dict(files.versioned(files.read_text(path))["misses"])
