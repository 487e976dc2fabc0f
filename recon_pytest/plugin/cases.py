"""What the tests in cases/ are parametrised with."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import pytest

from ..core.graders import Grader
from ..core.models import Answer, Packet
from ..core.text import for_terminal
from ..formats import files
from ..grading import outcomes
from ..grading.gates import Gate
from ..grading.outcomes import NEVER_ACCEPTED, Outcome
from ..grading.scorecard import Scorecard
from ..grading.trials import NOT_BOUGHT, STALE, Trial

if TYPE_CHECKING:
    from syrupy.assertion import SnapshotAssertion

_ADVICE = {
    NOT_BOUGHT: "The run is unfinished: repeat its --live command to resume it.",
    STALE: "The packet has changed since the reply was bought, so the reply is not scored.",
}
_NOT_STORED = "--snapshot-update cannot accept this: -k or -m leaves out test_accepted_misses."
MOST_ROWS = 60


def fail(message: str) -> NoReturn:
    __tracebackhide__ = True
    pytest.fail(for_terminal(message), pytrace=False)


@dataclass(eq=False)
class Contender:
    """A trial as a whole, with the gates that judge it."""

    trial: Trial
    all_gates: Sequence[Gate]
    updating: bool
    stores_misses: bool = False
    """Whether a selected test takes it as a whole. Only that can store what is accepted."""

    def __repr__(self) -> str:
        return repr(self.trial)

    @property
    def gates(self) -> list[Gate]:
        return [gate for gate in self.all_gates if gate.covers(self.trial)]

    def check_gates(self, graders: Mapping[str, Grader]) -> None:
        card = Scorecard(
            self.trial, outcomes.grade_all([self.trial], self.trial.scope(), graders)[0]
        )
        if breaches := [breach for gate in self.gates for breach in gate.breaches(card)]:
            fail("\n".join([f"{self} fails its gate:", *dict.fromkeys(breaches)]))

    def check_misses(self, graders: Mapping[str, Grader], snapshot: "SnapshotAssertion") -> None:
        """Fails when a miss is new, changes, or becomes right."""
        from .misses import stored_at

        found = list(outcomes.misses(self.trial, graders))
        for outcome, _ in found:
            if outcome.status in NEVER_ACCEPTED:
                fail(
                    f"{outcome.packet} is {outcome.status}, which cannot be accepted. "
                    f"{_ADVICE[outcome.status]}"
                )
        misses, accepted = {outcome.name: answer for outcome, answer in found}, self.trial.accepted
        if self.updating and (misses or accepted):
            assert {"format": files.FORMAT, "misses": misses} == snapshot.use_extension(
                stored_at(self.trial.misses_file)
            )
        elif changed := sorted(
            n for n in misses.keys() | accepted.keys() if misses.get(n) != accepted.get(n)
        ):
            rows = (
                f"  {n}: accepted {accepted.get(n, 'nothing')}, now {misses.get(n, 'right')}"
                for n in changed[:10]
            )
            fail(
                "\n".join(
                    [
                        f"{len(changed)} misses differ from the accepted ones (--snapshot-update "
                        "accepts them):",
                        *rows,
                    ]
                )
            )


class Line:
    """One line of one packet, as one arm answered it."""

    __slots__ = ("contender", "graders", "id", "newly_accepted", "outcome", "packet_id", "xfail")

    def __init__(self, contender: Contender, packet_id: str, line_id: str) -> None:
        self.contender, self.packet_id, self.id = contender, packet_id, line_id
        self.forget()

    def forget(self) -> None:
        """Lets go of what one test left, since pytest keeps every parameter to the end."""
        self.graders: Callable[[], Mapping[str, Grader]] = dict
        self.outcome: Outcome | None = None
        self.xfail: str | None = None
        self.newly_accepted = False

    def __repr__(self) -> str:
        return f"{self.contender}-{self.packet_id}-{self.id}"

    @property
    def trial(self) -> Trial:
        return self.contender.trial

    @property
    def packet(self) -> Packet:
        return self.trial.answer(self.packet_id)[0]

    @property
    def answer(self) -> Answer | None:
        return outcomes.find(self.trial.answer(self.packet_id)[1], self.id)

    @property
    def key(self) -> Any:
        return self.trial.packets.keys[self.packet_id].lines[self.id]

    def check(self) -> None:
        """Runs every grader fixture, and then passes, xfails or fails."""
        __tracebackhide__ = True
        trial = self.trial
        try:
            outcome = self.outcome = outcomes.grade(trial, self.packet_id, self.id, self.graders())
        except BaseException:
            self.outcome = outcomes.crashed(trial, self.packet_id, self.id)
            raise
        if not outcome.right:
            # The report hook turns this into an xfail, which spares pytest a traceback.
            self.xfail = outcomes.known_reason(trial, outcome) or self._excuse(outcome)
            if not self.xfail:
                fail(self._explanation(outcome))

    def _excuse(self, outcome: Outcome) -> str | None:
        if outcome.status in NEVER_ACCEPTED:
            return None
        if self.contender.gates:
            return "its gate judges the whole set"
        if self.trial.accepted.get(outcome.name) == outcomes.wrong_answer(self.trial, outcome):
            return "an accepted miss"
        self.newly_accepted = self.contender.updating and self.contender.stores_misses
        return "a miss that is being accepted" if self.newly_accepted else None

    def _explanation(self, outcome: Outcome) -> str:
        packet, got = self.packet, self.answer if outcome.got else None
        head = f"{outcome.name}: {outcome.harm or outcome.status}"
        if outcome.status in _ADVICE:
            return f"{head}. {_ADVICE[outcome.status]}"
        reply = self.trial.run and self.trial.run.reply(self.packet_id)
        failed = ", ".join(name for name, passed in outcome.grades.items() if not passed)
        rows = packet.rows([*packet.evidence(self.id), *(note.at for note in packet.notes)])
        return "\n".join(
            [
                f"{head} (case {outcome.case}, shown by the {outcome.channel})",
                f"expected  {json.dumps(self.key.gist())}",
                f"got       {json.dumps(got.gist()) if got else outcome.status}",
                *([f"graders   {failed}", f"finding   {got.finding[:500]}"] if got else []),
                *([f"error     {reply.error}"] if reply and reply.error else []),
                *([_NOT_STORED] if self.contender.updating else []),
                f"deciding rows of {self.trial.packets.paths[self.packet_id].name}:",
                *(f"{number:>5}  {row}" for number, row in rows[:MOST_ROWS]),
            ]
        )
