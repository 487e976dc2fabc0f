"""The tests of a whole run: its gates or, if it has none, its accepted wrong answers."""

import re
from collections.abc import Generator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from ..core import files
from ..core.calls import NOT_RECORDABLE
from ..core.errors import ReconError
from ..core.graders import Grader
from ..core.models import Json
from ..measure.grading import outcomes
from ..measure.grading.trials import NOT_BOUGHT, STALE
from .graders import outcomes_of
from .session import SESSION, TrialCase, case_of, fail, parametrize

if TYPE_CHECKING:
    from syrupy.assertion import SnapshotAssertion
    from syrupy.extensions.json import JSONSnapshotExtension

# The statuses of a line that has no answer to grade, each with what to tell the user.
ADVICE_IF_UNANSWERED = {
    NOT_BOUGHT: "It needs a reply that no run has: --live buys only what is lacking.",
    NOT_RECORDABLE: "The pipeline did something that cannot be replayed.",
    STALE: "The packet has changed since the reply was bought, so the reply is not scored.",
}
MOST_DIFF_ROWS = 60
"""The most rows of a snapshot's diff that a failure prints."""


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    recon = metafunc.config.stash[SESSION]

    def gate_cases() -> list[GateCase]:
        return [GateCase(recon, trial) for trial in recon.gated]

    def ungated_cases() -> list[UngatedCase]:
        return [UngatedCase(recon, trial) for trial in recon.trials if trial not in recon.gated]

    parametrize(metafunc, "recon_gated", gate_cases)
    parametrize(metafunc, "recon_ungated", ungated_cases)


def pytest_collection_finish(session: pytest.Session) -> None:
    """Notes the trials whose wrong answers --snapshot-update is going to accept."""
    recon = session.config.stash[SESSION]
    if not recon.is_updating:
        return
    for item in session.items:
        if case := case_of(item, UngatedCase):
            recon.accepting.add(case.trial)


class GateCase(TrialCase):
    """An arm or run, as the gates in pyproject.toml judge it."""

    def check_gates(self, graders: Mapping[str, Grader]) -> None:
        """Fails unless a current, complete run meets every gate."""
        gated = self.recon.gated[self.trial]
        if breaches := gated.breaches(self.recon.selection, partial(outcomes_of, graders=graders)):
            fail("\n".join([f"{self} fails its gate:", *breaches]))


class UngatedCase(TrialCase):
    """An arm or run, whose wrong answers must be those that were accepted."""

    def check_misses(self, graders: Mapping[str, Grader], snapshot: "SnapshotAssertion") -> None:
        """Fails when a wrong answer is new, changes, or becomes right."""
        __tracebackhide__ = True
        trial = self.trial
        try:
            wrong_answers = outcomes.wrong_answers(trial, outcomes_of(trial, graders))
            accepted = trial.accepted
        except ReconError as error:
            fail(str(error))
        for name, answer in wrong_answers.items():
            status = answer.get("status")
            if status in ADVICE_IF_UNANSWERED:
                advice = ADVICE_IF_UNANSWERED[status]
                fail(f"{name} is {status}, which cannot be accepted. {advice}")
        if wrong_answers == accepted:
            return
        if not self.recon.is_updating:
            # Some arms refer lines by design. `wrong_answers` leaves those referrals out, but the
            # file of accepted answers may list them. So for such an arm, the file may list more.
            refers_by_design = bool(trial.arm.why_it_refers)
            all_are_accepted = wrong_answers.items() <= accepted.items()
            if refers_by_design and all_are_accepted:
                return
            if not accepted:
                advice = "--snapshot-update accepts them"
                fail(f"None of its {len(wrong_answers)} wrong answers is accepted ({advice}).")
        self._compare(wrong_answers, accepted, snapshot)

    def _compare(self, wrong_answers: Json, accepted: Json, snapshot: "SnapshotAssertion") -> None:
        """Has syrupy store the wrong answers under --snapshot-update, or show how they differ."""
        __tracebackhide__ = True
        # `accepted_file` may be a file that ships with the package, which must not be written to.
        path = self.trial.own_accepted_file if self.recon.is_updating else self.trial.accepted_file
        stored = snapshot.use_extension(_stored_at(path))
        # Under --snapshot-update, this comparison is what makes syrupy write the file.
        if {"format": files.FORMAT, "misses": wrong_answers} == stored:
            return
        names = wrong_answers.keys() | accepted.keys()
        changed = sum(wrong_answers.get(name) != accepted.get(name) for name in names)
        rows = [f"{changed} wrong answers differ from those accepted (see --snapshot-update):"]
        for row in stored.get_assert_diff()[:MOST_DIFF_ROWS]:
            rows.append(re.sub(r"\x1b\[[\d;]*m", "", row))  # `fail` would show the colours' codes
        fail("\n".join(rows))


def _stored_at(path: Path) -> "type[JSONSnapshotExtension]":
    """Makes a syrupy extension that keeps its snapshot at this path.

    A trial's wrong answers have a folder of their own, so that syrupy, which deletes the files that
    it does not know, never deletes a reply.
    """
    from syrupy.extensions.json import JSONSnapshotExtension

    class InItsOwnFolder(JSONSnapshotExtension):
        @classmethod
        def dirname(cls, **_: object) -> str:
            return str(path.parent)

        @classmethod
        def get_snapshot_name(cls, **_: object) -> str:
            return path.stem

        @classmethod
        def matches_test_location(cls, **_: object) -> bool:
            return True

    return InItsOwnFolder


@pytest.fixture
def gated(recon_gated: GateCase) -> GateCase:
    """An arm or run that a gate judges."""
    return recon_gated


@pytest.fixture
def ungated(recon_ungated: UngatedCase) -> UngatedCase:
    """An arm or run that no gate judges."""
    return recon_ungated


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Attaches the result of a gate's test to its report, for summary.py."""
    report = yield
    case = case_of(item, GateCase)
    if not case:
        return report
    # A failure counts in any phase, but a pass only in the call itself.
    if report.failed:
        vars(report)["recon_gate"] = {"trial_name": repr(case), "failure": report.longreprtext}
    elif report.passed and call.when == "call":
        vars(report)["recon_gate"] = {"trial_name": repr(case), "failure": ""}
    return report
