"""Gathers the outcomes from the tests' reports, and ends the session with scorecards."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import pytest

from ..core import files
from ..core.errors import ReconError
from ..core.text import counted, for_terminal
from ..measure.grading.outcomes import WRONG_CLEARS, Outcome
from ..measure.grading.scorecard import Scorecard
from ..measure.reports import scorecards, terminal
from ..measure.runs.project_files import record_own_reports
from ..measure.verdict.deciding import Verdicts
from ..measure.verdict.judging_sets import can_judge
from .keys import Tally
from .options import asks_for_everything, is_about_the_plugin, option
from .session import ReconSession

LINES_SHOWN_SINGLY = 24
"""How many lines at the start each get a progress mark of their own."""
LINES_PER_DOT = 100
# With any of these options, pytest prints a list and runs no test.
_LISTING_OPTIONS = (
    "collectonly",
    "setupplan",
    "setuponly",
    "showfixtures",
    "show_fixtures_per_test",
    "cacheshow",
)


class Summary:
    """The hooks that report results. Under xdist, only the controller has them."""

    def __init__(self, recon: ReconSession) -> None:
        self.recon = recon
        self.config = recon.config
        self.verdicts = Verdicts(recon.workspace)
        self.outcomes: defaultdict[str, dict[tuple[str, str], Outcome]] = defaultdict(dict)
        """Each line's outcome, by the trial's name and then by the packet's and line's ids."""
        self.lines_seen = 0
        self.last_line_nodeid: str | None = None
        """The id of the latest test whose report had a line's outcome."""
        self.tallies: list[Tally] = []
        self.newly_accepted: list[str] = []
        """A message for each wrong clear that --snapshot-update has just accepted."""
        self.file_messages: list[str] = []
        """For each --scorecard file, a message that it was written, or why it was not."""
        self.gate_tests: dict[str, str] = {}
        """By trial name, the failure text of each gate's test that ran, or "" if it passed."""
        self.untested_gate_failures: list[str] = []
        """The failures of the gates whose own tests did not run."""
        folder = self.config.invocation_params.dir
        self.scorecard_paths = {name: folder / name for name in option(self.config, "scorecard")}

    def prepare_report_files(self) -> None:
        """Checks the --scorecard paths, and deletes old files that could pass for this run's."""
        for path in self.scorecard_paths.values():
            scorecards.check_path(path)

        # A change to a file of the project can make a run stale. Record which files are only
        # reports, so that writing them makes no run stale.
        reports = list(self.scorecard_paths.values())
        if junit := self.config.getoption("xmlpath", None):
            reports.append(self.config.invocation_params.dir / junit)
        if reports and self.recon.kits:
            record_own_reports(self.recon.workspace.root, reports)

        for path in self.scorecard_paths.values():
            with files.reading(path):
                path.unlink(missing_ok=True)

    @pytest.hookimpl(tryfirst=True)  # ahead of the terminal, which then asks for the status
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Takes what lines.py, whole_runs.py or keys.py has attached to the report."""
        if line := vars(report).pop("recon_line", None):
            trial_name = line["trial_name"]
            outcome = Outcome(*line["outcome"])
            self.outcomes[trial_name][outcome.packet, outcome.line] = outcome
            self.lines_seen += 1
            self.last_line_nodeid = report.nodeid
            if line["is_newly_accepted"] and outcome.harm in WRONG_CLEARS:
                self.newly_accepted.append(
                    f"Newly accepted {outcome.harm}: {trial_name} {outcome.name}, where the key "
                    f"says {outcome.expected}"
                )
        elif gate := getattr(report, "recon_gate", None):
            self.gate_tests[gate["trial_name"]] = gate["failure"]
        elif tally := getattr(report, "recon_key", None):
            self.tallies.append(Tally(*tally))

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(
        self, report: pytest.TestReport
    ) -> pytest.TestShortLogReport | None:
        """Hides most lines' progress marks, so that after the first few a dot stands for 100.

        A failure is always shown. Returning None leaves the mark to pytest.
        """
        is_of_a_line = report.when == "call" and report.nodeid == self.last_line_nodeid
        if not is_of_a_line or report.failed:
            return None
        if self.lines_seen <= LINES_SHOWN_SINGLY or self.lines_seen % LINES_PER_DOT == 0:
            return None
        is_marked_xfail = hasattr(report, "wasxfail")
        if is_marked_xfail and report.skipped:  # pytest reports an xfail as a kind of skip
            return pytest.TestShortLogReport(category="xfailed", letter="", word="XFAIL")
        if not is_marked_xfail and report.passed:
            return pytest.TestShortLogReport(category="passed", letter="", word="PASSED")
        return None

    @cached_property
    def cards(self) -> list[Scorecard]:
        """The scorecard of each trial that had a line graded.

        Its lines are in the key's order, however the tests were spread over workers.
        """
        if not self.outcomes:
            return []
        cards = []
        for trial in self.recon.trials:
            reported = self.outcomes.get(self.recon.name_of(trial))
            if not reported:
                continue
            in_order = []
            for packet_id, key in trial.packets.keys.items():
                for line_id in key.lines:
                    if (packet_id, line_id) in reported:
                        in_order.append(reported[packet_id, line_id])
            cards.append(Scorecard(trial, in_order))
        return cards

    def _judge_untested_gates(self) -> list[str]:
        """Judges the gates whose own tests did not run, and gives their failures.

        A gated arm's wrong lines xfail, so nothing else would make the command fail. A gate is
        judged if all its trial's lines were graded. If the command selects no tests in particular,
        a gate that is still unjudged is a failure too.
        """
        recon = self.recon
        failures = []
        judged = set(self.gate_tests)
        for card in self.cards:
            trial = card.trial
            name = recon.name_of(trial)
            lines = sum(len(trial.packets.keys[packet].lines) for packet in trial.scope())
            is_fully_graded = len(card.outcomes) >= lines
            if trial in recon.gated and name not in judged and is_fully_graded:
                judged.add(name)
                gated = recon.gated[trial]
                breaches_of_run = gated.judge(card, recon.workspace)
                breaches_of_repeats = gated.of_repeats(recon.selection)
                breaches = breaches_of_run + breaches_of_repeats
                if breaches:
                    failures.append("\n".join([f"{name} fails its gate:", *breaches]))
        if recon.gates and asks_for_everything(self.config):
            failures += self._missing_gates(judged)
        return failures

    def _missing_gates(self, judged: set[str]) -> list[str]:
        """Gives a failure that names each gated trial that is not in `judged`, if there is any."""
        try:
            names = [self.recon.name_of(trial) for trial in self.recon.gated]
        except ReconError as error:
            return [str(error)]
        missing = [name for name in names if name not in judged]
        if not missing:
            return []
        return [
            f"{counted(len(missing), 'gate')} of pyproject.toml went unjudged: "
            f"{', '.join(missing)}.\n"
            "No test_gate ran for them. Check that `testpaths` and `addopts` let pytest run it, "
            "or add it with `recon init`."
        ]

    def _only_lists(self) -> bool:
        """Whether the command prints a list or a plan, in place of running tests."""
        if option(self.config, "plan"):
            return True
        return any(self.config.getoption(name, False) for name in _LISTING_OPTIONS)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Fails the session if a gate has failed, and writes the --scorecard files."""
        was_stopped = session.shouldfail or session.shouldstop
        ended_normally = session.exitstatus in (
            pytest.ExitCode.OK,
            pytest.ExitCode.TESTS_FAILED,
            pytest.ExitCode.NO_TESTS_COLLECTED,
        )
        if ended_normally and not was_stopped and not self._only_lists():
            self.untested_gate_failures = self._judge_untested_gates()
        tested_gate_failures = [failure for failure in self.gate_tests.values() if failure]
        gate_failures = sorted(tested_gate_failures + self.untested_gate_failures)
        if gate_failures and ended_normally:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

        for name, path in self.scorecard_paths.items():
            try:
                self._write_scorecard(path, gate_failures)
            except ReconError as error:
                self.file_messages.append(f"The scorecard {name} was not written: {error}")
                if session.exitstatus == pytest.ExitCode.OK and not self._only_lists():
                    session.exitstatus = pytest.ExitCode.USAGE_ERROR
            else:
                self.file_messages.append(f"Wrote {name}")

    def _write_scorecard(self, path: Path, gate_failures: list[str]) -> None:
        if not self.cards:
            raise ReconError("no line was graded")
        verdicts = self.verdicts.on(card.trial.packets for card in self.cards)
        scorecards.write(path, scorecards.Report(self.cards, verdicts, gate_failures))

    def _asks_for_scorecards(self) -> bool:
        """Whether the command asks for every scorecard.

        A bare `pytest` does not. It shows a scorecard only for a set that is hard enough to tell
        whether a model is worth paying for, which is what `can_judge` tests.
        """
        pytest_options = self.config.option
        if pytest_options.keyword or pytest_options.markexpr or pytest_options.verbose > 0:
            return True
        return bool(is_about_the_plugin(self.config) or option(self.config, "model"))

    def _unchecked_rows(self) -> Iterator[str]:
        """Names each grader that applied to no line, and each arm that has no run."""
        if not self.cards:
            return
        applied: set[str] = set()
        for card in self.cards:
            for outcome in card.outcomes:
                applied.update(outcome.grades)
        for fixture in self.recon.workspace.overridden_graders:
            if fixture.removeprefix("grade_") not in applied:
                yield f"{fixture} applied to no line, so it checked nothing."

        selection = self.recon.selection
        if selection.arms or selection.runs or selection.buying:
            return  # such a command is about particular arms, and is not meant to check the others
        graded = {(trial.packets, trial.arm.name) for trial in self.recon.trials}
        for packets in selection.sets():
            for arm in packets.kit.own_arms:
                if (packets, arm.name) not in graded:
                    yield f"{arm.name} has no run on {packets}, so it was not checked."

    def _key_gate_rows(self) -> Iterator[str]:
        """Gives a row for each set's name, which totals what the tests of its keys found."""
        for name in sorted({tally.set for tally in self.tallies}):
            tallies = [tally for tally in self.tallies if tally.set == name]
            # Every passing test of a key reports the same packets and lines, so count them once.
            by_kit = {}
            for tally in tallies:
                if tally.packets:
                    by_kit[tally.kit] = tally
            packets = sum(tally.packets for tally in by_kit.values())
            lines = sum(tally.lines for tally in by_kit.values())
            violations = sum(tally.violations for tally in tallies)
            checked = f"{counted(packets, 'packet')} and {counted(lines, 'line')}"
            text = f"{name}: {counted(violations, 'violation')} over {checked}"
            if seeded := sum(tally.seeded for tally in tallies):
                convicted = sum(tally.convicted for tally in tallies)
                text += f"; convicted {convicted} of {seeded} seeded defects"
            yield text

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        shown_in_full = []
        shown_briefly = []
        for card in self.cards:
            if self._asks_for_scorecards() or can_judge(card.trial.packets):
                shown_in_full.append(card)
            else:
                shown_briefly.append(card)

        scorecard_rows = []
        if shown_in_full:
            is_verbose = self.config.option.verbose > 0
            scorecard_rows += terminal.summary(shown_in_full, self.verdicts, is_verbose)
        scorecard_rows += self._unchecked_rows()
        scorecard_rows += sorted(self.newly_accepted)
        scorecard_rows += self.file_messages
        brief_rows = []
        if shown_briefly:
            brief_rows = terminal.rules_test_summary(shown_briefly, self.gate_tests)

        sections = {
            "key gate": list(self._key_gate_rows()),
            "scorecard": scorecard_rows,
            "what was checked": brief_rows,
            "failed gates": self.untested_gate_failures,
        }
        for title, rows in sections.items():
            if rows:
                terminalreporter.section(title)
                terminalreporter.line(for_terminal("\n".join(rows)))
