"""Continuous sampling (Dodge's CSP-1) of the packets that only a model's reading would clear.

Such a packet is called a case here, as it is in the stored log. This module has the events that
happen to cases, and the rules. Where a model stands follows from its events alone.

The bound of CSP-1 assumes that each check is made before the next packet goes out. People make
checks late, or never, so a packet also waits for the checks that were drawn before it.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import ConfigDict, Field, NonNegativeInt, ValidationError

from ..core.calls import Configuration, digest
from ..core.errors import ReconError, explain
from ..core.models import Model
from ..measure.workspace import Workspace

Step = Literal["on-probation", "spot-check", "deferred", "cleared"]
"""What was done with a packet. The first two draw it for a check."""
Result = Literal["agreed", "missed"]
DRAWN = ("on-probation", "spot-check")


class SamplingPlan(Model):
    """How much of a model's work people check, as [tool.recon.probation] sets it."""

    model_config = ConfigDict(extra="forbid")

    run: NonNegativeInt = 60
    """How many times in a row people must agree with a model before its packets clear.

    This is a "run" of agreements, which has nothing to do with a stored run of an arm.
    """
    share: float = Field(default=0.1, ge=0, le=1)
    """The share of packets that still get a spot check after that."""

    @classmethod
    def of(cls, workspace: Workspace) -> "SamplingPlan":
        try:
            return cls.model_validate(workspace.config.get("probation", {}))
        except ValidationError as error:
            raise ReconError(f"[tool.recon.probation]: {explain(error)}") from None

    def bound(self) -> float:
        """Gives the largest share that goes out wrong in the long run, at any steady miss rate."""
        if not self.share:
            return 1
        worst = 0.0
        for step in range(2001):  # try every miss rate from 0 to 1, in steps of 0.05%
            miss_rate = step / 2000
            # This is Dodge's formula for the share of all cases that go out unchecked.
            chance_of_a_whole_run = (1 - miss_rate) ** self.run
            weight_of_unchecked = (1 - self.share) * chance_of_a_whole_run
            total_weight = self.share + weight_of_unchecked
            worst = max(worst, miss_rate * weight_of_unchecked / total_weight)
        return worst


def tag_of(kit: str, configuration: Configuration, model: str | None) -> str:
    """Gives the tag that a probation is kept under: one kit, prompt, model, server and settings."""
    return f"{kit} {model or configuration.model} m{digest(configuration.model_dump_json())[:10]}"


def model_in(tag: str) -> str:
    """Gives the model's own name, from a tag that `tag_of` made."""
    return " ".join(tag.split(" ")[1:-1])


class ReadNote(Model):
    """A note, and what the model read in it."""

    text: str
    place: str = ""
    read_as: str


class Case(Model):
    """A packet that only a model's reading would clear."""

    kit: str
    model: str
    """The model's tag."""
    packet: str
    notes: list[ReadNote]
    earlier: list[str] = []
    """The names of the rulings and holds that the packet had before it became a case.

    They were not made as a check of the model, so they count neither for it nor against it.
    """


class Event(Model):
    """One line of the log."""

    format: Literal[1] = 1
    time: str
    event: Literal["started", Step, Result]
    id: str = ""
    """The id of the case that the event is about."""
    case: Case | None = None
    by: str | None = None
    ruling: str | None = None
    """The ruling or hold that showed a miss."""
    secret: str | None = None
    """The secret key of the draws, so that a note's writer cannot tell whether it will be drawn."""


@dataclass
class History:
    """What has happened to one case."""

    id: str
    case: Case
    step: Step
    result: Result | None = None
    added_an_agreement: bool = False
    """Whether it added to the model's agreements. It does not if it only repeats agreed notes."""
    has_cleared: bool = False

    @property
    def is_open(self) -> bool:
        return self.step in DRAWN and not self.result


@dataclass
class Miss:
    """A case in which a person found that the model had misread a note."""

    history: History
    by: str
    ruling: str
    unchecked: list[str]
    """The packets that cleared unchecked, counting from the last agreed check before this case."""


class CaseState(NamedTuple):
    """All that a packet's review can learn from the log about one of its cases."""

    id: str
    step: Step
    result: Result | None
    notes: tuple[str, ...]
    awaited: str | None
    """The packet whose open check the case waits for, if it was deferred."""
    agreements: int
    """The model's agreements in a row, counted only up to the end of its probation."""
    misses: int


class Probation:
    """Where one model stands, after the events that have been applied."""

    def __init__(self, plan: SamplingPlan) -> None:
        self.plan = plan
        self.histories: dict[str, History] = {}
        """Each case's history by its id, in the order in which the packets came."""
        self.misses: list[Miss] = []
        self.agreements = 0
        """How many times in a row people have agreed with the model, since its last miss."""
        self._texts_agreed: set[str] = set()
        self._queue: _Queue | None = None
        """Which cases wait for which checks. It is None when it must be worked out again."""

    @property
    def is_over(self) -> bool:
        return self.agreements >= self.plan.run

    def apply(self, event: Event) -> None:
        """Takes in one event. A merge of two logs may repeat one, which then changes nothing."""
        kind = event.event
        if kind == "agreed" or kind == "missed":
            if history := self.histories.get(event.id):
                self._answer(history, event)
        elif event.case and kind != "started":
            self._take_step(event.id, event.case, kind)

    def _take_step(self, case_id: str, case: Case, step: Step) -> None:
        history = self.histories.get(case_id)
        if history:
            self._move(history, step, case)
        else:
            history = History(case_id, case, step)
            self.histories[case_id] = history
            if self._queue:
                self._queue.add(history)
        if step == "cleared":
            history.has_cleared = True

    def _move(self, history: History, step: Step, case: Case) -> None:
        added = [note for note in case.notes if note not in history.case.notes]
        history.case.notes += added
        if history.step not in DRAWN:  # a draw is never taken back
            history.step = step
            if step in DRAWN:
                self._queue = None

    def _answer(self, history: History, event: Event) -> None:
        if event.event == "missed" and history.result != "missed":
            unchecked = self._unchecked_around(history)
            self.misses.append(Miss(history, event.by or "", event.ruling or "", unchecked))
            history.result = "missed"
            history.added_an_agreement = False
            self.agreements = 0
        elif event.event == "agreed" and not history.result:
            texts = {note.text for note in history.case.notes}
            history.result = "agreed"
            history.added_an_agreement = bool(texts - self._texts_agreed)
            self._texts_agreed |= texts
            if history.added_an_agreement:
                self.agreements += 1
        self._queue = None

    def _unchecked_around(self, missed: History) -> list[str]:
        """Gives the packets that cleared unchecked, from the last agreed check before this miss."""
        packets: list[str] = []
        is_past_the_miss = False
        for history in self.histories.values():
            if history is missed:
                is_past_the_miss = True
            if history.result == "agreed" and history.step in DRAWN and not is_past_the_miss:
                packets = []
            elif history.has_cleared and not history.result:
                packets.append(history.case.packet)
        return list(dict.fromkeys(packets))

    def next_step(self, case_id: str, *, is_picked: bool) -> Step:
        """Says what to do with a case now. `is_picked` says that it was drawn for a spot check."""
        history = self.histories.get(case_id)
        if history and history.step in DRAWN:
            return history.step
        if not self.is_over or (history and history.result == "missed"):
            return "on-probation"
        if is_picked:
            return "spot-check"
        if history and history.step == "cleared":
            return "cleared"
        return "deferred" if self.awaited_by(case_id) else "cleared"

    def state_of(self, history: History) -> CaseState:
        awaited = self.awaited_by(history.id) if history.step == "deferred" else None
        return CaseState(
            history.id,
            history.step,
            history.result,
            notes=tuple(note.text for note in history.case.notes),
            awaited=awaited.case.packet if awaited else None,
            agreements=min(self.agreements, self.plan.run),
            misses=len(self.misses),
        )

    def awaited_by(self, case_id: str) -> History | None:
        """Gives the open check that a case must wait for, if there is one."""
        if not self._queue:
            self._queue = _Queue(self.plan.run)
            for history in self.histories.values():
                self._queue.add(history)
        if case_id in self._queue.awaited:
            return self._queue.awaited[case_id]
        return self._queue.open_check  # the case is new, so it would join the end of the queue


class _Queue:
    """Goes through the cases in the order in which they came, to find which must wait.

    A check that has not been made could be a miss. So it stops the packets behind it for as long
    as a miss would: until it is made, or until a whole run of those behind it has been agreed.
    """

    def __init__(self, run: int) -> None:
        self._run = run
        self._agreements_needed = 0
        """How many more cases must be agreed before the last open check stops no more packets."""
        self._last_open: History | None = None
        self.awaited: dict[str, History | None] = {}
        """The open check that each case must wait for, if any, by the case's id."""

    @property
    def open_check(self) -> History | None:
        """The check that a case at the end of the queue would wait for."""
        return self._last_open if self._agreements_needed else None

    def add(self, history: History) -> None:
        """Puts a case at the end of the queue."""
        check_ahead = self.open_check
        self.awaited[history.id] = check_ahead
        if history.is_open:
            self._last_open = history
            self._agreements_needed = self._run
        elif check_ahead and history.step == "deferred" and not history.result:
            # Nobody has checked this waiting case, so it breaks the run of agreements.
            self._agreements_needed = self._run
        elif history.added_an_agreement and self._agreements_needed:
            self._agreements_needed -= 1
