"""What the tests in cases/ are parametrised with."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

import pytest

from ..core import files
from ..core.answers import Answer, Label
from ..core.arms.asking import NotAnsweredError
from ..core.errors import ReconError
from ..core.graders import Grader
from ..core.models import Json
from ..core.packets import Packet, evidence, printed_rows
from ..core.text import for_terminal
from ..measure.grading import outcomes
from ..measure.grading.gated_runs import Gated
from ..measure.grading.outcomes import NEVER_ACCEPTED, Outcome
from ..measure.grading.selection import Selection
from ..measure.grading.trials import NOT_BOUGHT, STALE, Trial
from .graders import Graders

if TYPE_CHECKING:
    from syrupy.assertion import SnapshotAssertion

_ADVICE = {
    NOT_BOUGHT: "The run lacks a reply for it: repeat its --live command to buy that.",
    STALE: "The packet has changed since the reply was bought, so the reply is not scored.",
}
_NOT_STORED = "--snapshot-update cannot accept this: -k or -m leaves out test_accepted_misses."
BEING_ACCEPTED = "a miss that is being accepted"
MOST_ROWS, FIRST_ROWS = 60, 12


def fail(message: str) -> NoReturn:
    __tracebackhide__ = True
    pytest.fail(for_terminal(message), pytrace=False)


def _plain(diff: list[str]) -> list[str]:
    """syrupy colours its diff, and `fail` would show the codes."""
    return [re.sub(r"\x1b\[[\d;]*m", "", row) for row in diff]


def _grading_with(graders: Mapping[str, Grader]) -> Callable[[Trial], list[Outcome]]:
    """A test may pass graders of its own in place of the fixture's."""

    def outcomes_of(trial: Trial) -> list[Outcome]:
        if isinstance(graders, Graders):
            return graders.outcomes(trial)
        lines = ((name, line) for name in trial.scope() for line in trial.packets.keys[name].lines)
        return [outcomes.grade(trial, name, line, graders) for name, line in lines]

    return outcomes_of


@dataclass(eq=False)
class GateCase:
    """An arm or run, as the gates in pyproject.toml judge it."""

    gated: Gated
    selection: Selection

    def __repr__(self) -> str:
        elsewhere = self.trial.packets.name != self.selection.set
        return f"{self.trial!r}-on-{self.trial.packets.name}" if elsewhere else repr(self.trial)

    @property
    def trial(self) -> Trial:
        return self.gated.trial

    def check_gates(self, graders: Mapping[str, Grader]) -> None:
        """Fails unless a current, complete run meets every gate."""
        if breaches := self.gated.breaches(self.selection, _grading_with(graders)):
            fail("\n".join([f"{self} fails its gate:", *breaches]))


@dataclass(eq=False)
class AcceptedMisses:
    """An arm or run, whose wrong answers must be those that were accepted."""

    trial: Trial
    updating: bool
    is_gated: bool
    is_selected: bool = False
    """Whether its own test runs. Only that can store what is accepted."""

    def __repr__(self) -> str:
        return repr(self.trial)

    def check_misses(self, graders: Mapping[str, Grader], snapshot: "SnapshotAssertion") -> None:
        """Fails when a miss is new, changes, or becomes right."""
        from .misses import stored_at

        __tracebackhide__ = True
        trial = self.trial
        try:
            misses, accepted = outcomes.misses(trial, _grading_with(graders)(trial)), trial.accepted
        except ReconError as error:
            fail(str(error))
        for name, answer in misses.items():
            if (status := answer.get("status")) in _ADVICE:
                fail(f"{name} is {status}, which cannot be accepted. {_ADVICE[status]}")
        if trial.holds_labels and not self.updating and misses.items() <= accepted.items():
            return  # its referrals, which were once misses, are now expected
        if misses and not (accepted or self.updating):
            fail(f"None of its {len(misses)} misses is accepted (--snapshot-update accepts them).")
        if misses or accepted:
            stored = snapshot.use_extension(stored_at(trial.misses_file))
            if {"format": files.FORMAT, "misses": misses} != stored:
                changed = [
                    name for name in misses | accepted if misses.get(name) != accepted.get(name)
                ]
                head = f"{len(changed)} misses differ from the accepted ones"
                fail(
                    "\n".join(
                        [
                            f"{head} (--snapshot-update accepts them):",
                            *_plain(stored.get_assert_diff()[:MOST_ROWS]),
                        ]
                    )
                )

    def excuse(self, name: str, answer: Json) -> str | None:
        """Why a wrong answer is expected, if it is."""
        if self.is_gated:
            return "its gate judges the whole set"
        if self.trial.accepted.get(name) == answer:
            return "an accepted miss"
        return BEING_ACCEPTED if self.updating and self.is_selected else None


class LineCase:
    """One line of one packet, as one arm answered it."""

    __slots__ = ("excuse", "graders", "id", "misses", "outcome", "packet_id")

    def __init__(self, misses: AcceptedMisses, packet_id: str, line_id: str) -> None:
        self.misses, self.packet_id, self.id = misses, packet_id, line_id
        self.forget()

    def forget(self) -> None:
        """Lets go of what one test left, since pytest keeps every parameter to the end."""
        self.graders: Graders | None = None
        self.outcome: Outcome | None = None
        self.excuse: str | None = None

    def __repr__(self) -> str:
        return f"{self.trial!r}-{self.packet_id}-{self.id}"

    @property
    def trial(self) -> Trial:
        return self.misses.trial

    @property
    def packet(self) -> Packet:
        return self.trial.answer(self.packet_id)[0]

    @property
    def answer(self) -> Answer | None:
        return outcomes.find(self.trial.answer(self.packet_id)[1], self.id)

    @property
    def key(self) -> Label:
        return self.trial.packets.keys[self.packet_id].lines[self.id]

    def check(self) -> None:
        """Runs every grader fixture, and then passes, xfails or fails."""
        __tracebackhide__ = True
        trial = self.trial
        assert self.graders is not None
        try:
            outcome = self.outcome = self.graders.outcome(self)
        except BaseException as error:
            self.outcome = outcomes.crashed(trial, self.packet_id, self.id)
            if isinstance(error, NotAnsweredError):
                fail(f"{self.packet_id} {self.id} is not graded: {error}")
            raise
        for invented in outcome.invented_lines:
            if not self.misses.excuse(f"{self.packet_id} {invented}", outcomes.INVENTED):
                fail(f"{self.packet_id}: the reply answers {invented[:60]}, which is no line of it")
        if outcome.right:
            return
        self.excuse = outcomes.known_reason(trial, outcome)
        if not (self.excuse or outcome.status in NEVER_ACCEPTED):
            self.excuse = self.misses.excuse(outcome.name, outcome.miss or {})
        if self.excuse:
            pytest.xfail(self.excuse)
        fail(self._explanation(outcome))

    def _explanation(self, outcome: Outcome) -> str:
        packet, got = self.packet, self.answer if outcome.got else None
        head = f"{outcome.name}: {outcome.harm or outcome.status}"
        if outcome.status in _ADVICE:
            return f"{head}. {_ADVICE[outcome.status]}"
        reply = self.trial.reply(self.packet_id)
        failed = ", ".join(outcome.failed_graders)
        rows = printed_rows(
            packet, [*evidence(packet, self.id), *(note.at for note in packet.notes)]
        )
        rows = rows or list(enumerate(packet.text.split("\n")[:FIRST_ROWS], 1))
        if outcome.case != Label.model_fields["case"].default:
            head += f" (case {outcome.case}, shown by the {outcome.channel})"
        return "\n".join(
            [
                head,
                f"expected  {json.dumps(self.key.gist())}",
                f"got       {json.dumps(got.gist()) if got else outcome.status}",
                *([f"graders   {failed}", f"finding   {got.finding[:500]}"] if got else []),
                *outcome.messages,
                *([f"error     {reply.error}"] if reply and reply.error else []),
                *([_NOT_STORED] if self.misses.updating else []),
                f"deciding rows of {self.trial.packets.paths[self.packet_id].name}:",
                *(f"{number:>5}  {row}" for number, row in rows[:MOST_ROWS]),
            ]
        )
