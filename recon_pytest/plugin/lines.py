"""A line is a test, and a grader is a fixture.

1. `pytest_generate_tests` makes a test of each line of each packet, for each selected arm.
2. The `recon_line` fixture has pytest resolve every `grade_NAME` fixture that applies.
3. `LineCase.check` runs them on the arm's answer, and then passes, xfails or fails.
4. The line's outcome is attached to its report, from which summary.py makes the scorecards.
"""

import json
import shlex
from collections.abc import Generator, Iterator
from dataclasses import dataclass

import pytest

from ..buy.recording import NotAnsweredError
from ..core.answers import Answer, Label
from ..core.errors import ReconError
from ..core.models import Json
from ..core.packets import Packet, evidence, printed_rows
from ..measure.grading import outcomes
from ..measure.grading.outcomes import INCONCLUSIVE_STATUSES, Outcome
from ..measure.grading.rescoring import remembered
from ..measure.grading.trials import Trial
from ..measure.runs.transcripts import what_is_new
from .graders import PREFIX, Graders, grader_names
from .session import SESSION, ReconSession, TrialCase, case_of, fail, parametrize
from .whole_runs import ADVICE_IF_UNANSWERED, UngatedCase

BEING_ACCEPTED = "a wrong answer that is being accepted"
MOST_ROWS = 60
"""The most rows of a packet that a failure prints."""
FIRST_ROWS = 12
"""How many rows from the top of a packet are printed, if no deciding row is known."""


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    recon = metafunc.config.stash[SESSION]
    parametrize(metafunc, "recon_line", lambda: _every_line(recon), indirect=True)


def _every_line(recon: ReconSession) -> Iterator["LineCase"]:
    for trial in recon.trials:
        try:
            packet_ids = trial.scope()
        except ReconError:  # the key gate reports this error when the first line is set up
            packet_ids = []
        for packet_id in packet_ids:
            for line_id in trial.packets.keys[packet_id].lines:
                yield LineCase(recon, trial, packet_id, line_id)
        if not packet_ids:  # a trial that checks nothing must not pass
            trial.problem = f"{recon.name_of(trial)} has no lines to grade"
            # This placeholder's test id ends in "no-lines", and its setup fails with the problem.
            yield LineCase(recon, trial, packet_id="no", id="lines")


@pytest.fixture
def recon_line(request: pytest.FixtureRequest) -> "LineCase":
    """One line of one packet, as one arm answered it. It has `answer`, `key` and `packet`."""
    case: LineCase = request.param
    case.graders = _resolve_graders(request, case.trial)
    return case


def _resolve_graders(request: pytest.FixtureRequest, trial: Trial) -> Graders:
    fixtures = {}
    for name in grader_names(request.node, trial.packets):
        fixtures[name] = request.getfixturevalue(PREFIX + name)
    return Graders(request.node, trial.kit, fixtures)


@pytest.fixture
def recon_graders(request: pytest.FixtureRequest) -> Graders:
    """The graders of the test's kit, by name. Each comes from a fixture named `grade_NAME`."""
    case = case_of(request.node, TrialCase)
    if case is None:
        fail("`graders` needs a test that also takes `line`, `gated` or `ungated`")
    return _resolve_graders(request, case.trial)


@pytest.fixture
def graders(recon_graders: Graders) -> Graders:
    """A short name for `recon_graders`."""
    return recon_graders


@pytest.fixture
def line(recon_line: "LineCase") -> "LineCase":
    """A short name for `recon_line`."""
    return recon_line


@dataclass(eq=False, repr=False, slots=True)
class LineCase(TrialCase):
    """One line of one packet, as one arm answered it."""

    packet_id: str
    id: str
    graders: Graders | None = None
    outcome: Outcome | None = None
    excuse: str | None = None
    """Why the wrong answer xfails, if it does."""

    def __repr__(self) -> str:
        return f"{self.recon.name_of(self.trial)}-{self.packet_id}-{self.id}"

    @property
    def packet(self) -> Packet:
        packet, _ = self.trial.answer(self.packet_id)
        return packet

    @property
    def answer(self) -> Answer | None:
        _, review = self.trial.answer(self.packet_id)
        return outcomes.find(review, self.id)

    @property
    def key(self) -> Label:
        return self.trial.packets.keys[self.packet_id].lines[self.id]

    def check(self) -> None:
        """Passes if every grader agrees with the key, and xfails if it is wrong in a known way."""
        __tracebackhide__ = True
        outcome = self._grade()
        # A reply may answer lines that its packet does not have. Each is a wrong answer too.
        for line_id in outcome.invented_lines:
            if not self._why_it_is_accepted(f"{self.packet_id} {line_id}", outcomes.INVENTED_LINE):
                fail(f"{self.packet_id}: the reply answers {line_id[:60]}, which is no line of it")
        if outcome.right:
            return
        self.excuse = outcomes.known_reason(self.trial, outcome)
        if not self.excuse and outcome.status not in INCONCLUSIVE_STATUSES:
            self.excuse = self._why_it_is_accepted(outcome.name, outcome.wrong_answer or {})
        if self.excuse:
            pytest.xfail(self.excuse)
        if outcome.status in ADVICE_IF_UNANSWERED:
            fail(_explain_lack_of_answer(self, outcome))
        fail(_explain_wrong_answer(self, outcome))

    def _grade(self) -> Outcome:
        __tracebackhide__ = True
        assert self.graders is not None
        try:
            self.outcome = self.graders.outcome(self.trial, self.packet_id, self.id)
            return self.outcome
        except BaseException as error:
            # A line whose grading crashed still counts in the score.
            self.outcome = outcomes.crashed(self.trial, self.packet_id, self.id)
            if not isinstance(error, NotAnsweredError):
                raise
            cause = str(error)
        # This is outside the handler, so that the failure does not show the error twice.
        fail(f"{self.packet_id} {self.id} is not graded: {cause}")

    def _why_it_is_accepted(self, name: str, wrong_answer: Json) -> str | None:
        """Gives the reason why this wrong answer does not fail its test, or None if it must."""
        if self.trial in self.recon.gated:
            return "its gate judges the whole set"
        if self.trial.accepted.get(name) == wrong_answer:
            return "an accepted wrong answer"
        if self.trial in self.recon.accepting:
            return BEING_ACCEPTED
        return None


def _heading(outcome: Outcome) -> str:
    return f"{outcome.name}: {outcome.harm or outcome.status}"


def _explain_lack_of_answer(case: LineCase, outcome: Outcome) -> str:
    """Says why a line has no answer to grade, and what to do about it."""
    rows = [f"{_heading(outcome)}. {ADVICE_IF_UNANSWERED[outcome.status]}"]
    reply = case.trial.reply(case.packet_id)
    if reply and reply.error:
        rows.append(f"error     {reply.error}")
    elif case.trial.reruns_pipeline:
        # The pipeline was run again on its stored calls, so show what it now asks that is new.
        rows += what_is_new(case.trial, case.packet_id)
        rows.append(_transcript_row(case))
    return "\n".join(rows)


def _explain_wrong_answer(case: LineCase, outcome: Outcome) -> str:
    """Says what was expected, what was given, and which rows of the packet decide it."""
    reply = case.trial.reply(case.packet_id)
    heading = _heading(outcome)
    key_names_a_case = outcome.case != Label.model_fields["case"].default
    if key_names_a_case:
        heading += f" (case {outcome.case}, shown by the {outcome.channel})"

    rows = [heading, f"expected  {json.dumps(case.key.gist())}"]
    gave_a_decision = bool(outcome.got)
    answer = case.answer if gave_a_decision else None
    if answer:
        rows.append(f"got       {json.dumps(answer.gist())}")
        rows.append(f"graders   {', '.join(outcome.failed_graders)}")
        rows.append(f"finding   {answer.finding[:500]}")
    else:
        rows.append(f"got       {outcome.status}")
    rows += outcome.messages
    if reply and reply.error:
        rows.append(f"error     {reply.error}")
    # A transcript shows a paid arm's calls, and any calls that the user's graders made to a judge.
    if case.trial.arm.is_paid or case.recon.workspace.overridden_graders:
        rows.append(_transcript_row(case))
    if case.recon.is_updating:
        rows.append(
            "--snapshot-update cannot accept this: -k or -m leaves out test_accepted_misses."
        )

    rows.append(f"deciding rows of {case.trial.packets.paths[case.packet_id].name}:")
    for number, row in _deciding_rows(case.packet, case.id):
        rows.append(f"{number:>5}  {row}")
    return "\n".join(rows)


def _transcript_row(case: LineCase) -> str:
    """Gives a row with the command that shows the calls behind this line's answer."""
    trial = case.trial
    # With `borrows`, a pipeline may replay calls from any run of its arm, so no one run is named.
    name = trial.run.id if trial.run and not trial.borrows else trial.arm.name
    command = ["recon", "transcript", trial.kit.name, trial.packets.name, case.packet_id, name]
    return f"calls     {shlex.join(command)}"


def _deciding_rows(packet: Packet, line_id: str) -> list[tuple[int, str]]:
    """Gives the numbered rows of the line's evidence and of the notes, or else the first rows."""
    places = [*evidence(packet, line_id), *(note.at for note in packet.notes)]
    if rows := printed_rows(packet, places):
        return rows[:MOST_ROWS]
    return list(enumerate(packet.text.split("\n")[:FIRST_ROWS], 1))


def selected_packets(items: list[pytest.Item]) -> dict[Trial, list[str]]:
    """Gives the trials of these tests, each with the packets whose lines are among them."""
    selected: dict[Trial, dict[str, None]] = {}
    for item in items:
        case = case_of(item, TrialCase)
        if not isinstance(case, LineCase | UngatedCase):
            continue
        packet_ids = selected.setdefault(case.trial, {})  # a dict, as an ordered set
        if isinstance(case, LineCase):
            packet_ids[case.packet_id] = None
    return {trial: list(packet_ids) for trial, packet_ids in selected.items()}


def pytest_runtest_setup(item: pytest.Item) -> None:
    """Keeps a test from grading if a key is unsound, or if its trial cannot be graded."""
    case = case_of(item, TrialCase)
    if not isinstance(case, LineCase | UngatedCase):
        return
    recon = case.recon
    if not recon.keys_are_sound:
        _require_sound_keys(item.session)
    # An arm that has no run to grade fails once, and leaves the other arms to be graded.
    if case.trial in recon.failed_to_start:
        pytest.skip(f"{recon.name_of(case.trial)} has failed already, and cannot be graded")
    if case.trial.problem:
        recon.failed_to_start.add(case.trial)
        fail(case.trial.problem)


def _require_sound_keys(session: pytest.Session) -> None:
    """Stops the session before its first line is graded, unless every selected key is sound."""
    recon = session.config.stash[SESSION]
    cause = None
    try:
        recon.require_sound_keys(selected_packets(session.items))
    except ReconError as error:
        cause = str(error)
    finally:
        # This stops the session even if the key gate crashed with some other error.
        if not recon.keys_are_sound:
            session.shouldfail = "nothing was graded"
    if cause is not None:
        fail(cause)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Attaches a line's outcome to its report, for summary.py."""
    report = yield
    case = case_of(item, LineCase) if call.when == "call" else None
    if case and case.outcome:
        # An attribute of a report crosses from an xdist worker, and stays out of JUnit files.
        vars(report)["recon_line"] = {
            "trial_name": case.recon.name_of(case.trial),
            "outcome": tuple(case.outcome),
            "is_newly_accepted": case.excuse == BEING_ACCEPTED,
        }
        case.recon.graded_here.add(case.trial)
        # pytest keeps every parameter until the session ends, so free the memory now.
        case.graders = case.outcome = None
    return report


def pytest_sessionfinish(session: pytest.Session) -> None:
    """Saves the outcomes of the kits' own graders, so that the next command can reuse them."""
    for trial in session.config.stash[SESSION].graded_here:
        remembered(trial).save()
