"""Gathers outcomes from reports, on the controller, and ends the run with scorecards."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import pytest

from ..core import files
from ..core.errors import ReconError
from ..core.text import counted, for_terminal
from ..measure.grading.outcomes import WRONG_CLEARS, Outcome
from ..measure.grading.scorecard import Scorecard
from ..measure.reports import scorecards, terminal
from ..measure.runs.project_files import note_outputs
from ..measure.verdict.deciding import Verdicts
from ..measure.verdict.judging_sets import can_judge
from .keys import Tally
from .options import asks_for_everything, is_about_the_plugin, option
from .session import ReconSession

LINES_SHOWN_SINGLY = 24
"""How many lines at the start each get a progress mark of their own."""
LINES_PER_DOT = 100


class Summary:
    def __init__(self, recon: ReconSession) -> None:
        self.recon = recon
        self.config = recon.config
        self.verdicts = Verdicts(recon.workspace)
        self.outcomes: defaultdict[str, dict[tuple[str, str], Outcome]] = defaultdict(dict)
        """Each line's outcome, by the trial's name and then by the packet's and line's ids."""
        self.lines_seen = 0
        self.last_line_nodeid: str | None = None
        self.tallies: list[Tally] = []
        self.newly_accepted: list[str] = []
        self.written: list[str] = []
        self.gate_tests: dict[str, str] = {}
        """By trial name, the failure text of each gate's test that ran, or "" if it passed."""
        self.untested_gate_failures: list[str] = []

        folder = self.config.invocation_params.dir
        self.paths = {name: folder / name for name in option(self.config, "scorecard")}
        for path in self.paths.values():
            scorecards.check_path(path)
        junit = self.config.getoption("xmlpath", None)
        reports = [*self.paths.values(), *([folder / junit] if junit else [])]
        if reports and recon.kits:
            note_outputs(recon.workspace.root, reports)
        for path in self.paths.values():  # an old scorecard must not pass for this run's
            with files.reading(path):
                path.unlink(missing_ok=True)

    @pytest.hookimpl(tryfirst=True)  # ahead of the terminal, which then asks for the status
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if tagged := vars(report).pop("recon_line", None):
            trial_name, fields, is_newly_accepted = tagged
            outcome = Outcome(*fields)
            self.outcomes[trial_name][outcome.packet, outcome.line] = outcome
            self.lines_seen += 1
            self.last_line_nodeid = report.nodeid
            if is_newly_accepted and outcome.harm in WRONG_CLEARS:
                self.newly_accepted.append(
                    f"Newly accepted {outcome.harm}: {trial_name} {outcome.name}, where the key "
                    f"says {outcome.expected}"
                )
        elif gate := getattr(report, "recon_gate", None):
            trial_name, failure = gate
            self.gate_tests[trial_name] = failure
        elif tally := getattr(report, "recon_key", None):
            self.tallies.append(Tally(*tally))

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        """Hides most lines' progress marks, so that after the first few a dot stands for 100.

        A failure is always shown. Returning None leaves the mark to pytest.
        """
        if report.when != "call" or report.failed or report.nodeid != self.last_line_nodeid:
            return None
        if self.lines_seen <= LINES_SHOWN_SINGLY or self.lines_seen % LINES_PER_DOT == 0:
            return None
        if hasattr(report, "wasxfail"):
            return ("xfailed", "", "XFAIL") if report.skipped else None
        return ("passed", "", "PASSED") if report.passed else None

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
                breaches = gated.judge(card, recon.workspace) + gated.of_repeats(recon.selection)
                if breaches:
                    failures.append("\n".join([f"{name} fails its gate:", *breaches]))
        if recon.gates and asks_for_everything(self.config):
            failures += self._missing_gates(judged)
        return failures

    def _missing_gates(self, judged: set[str]) -> list[str]:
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

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        only_lists = any(
            self.config.getoption(name, False)
            for name in ("collectonly", "setupplan", "setuponly", "showfixtures", "cacheshow")
        )
        only_lists |= self.config.getoption("show_fixtures_per_test") or option(self.config, "plan")
        was_stopped = session.shouldfail or session.shouldstop
        ended_normally = session.exitstatus in (
            pytest.ExitCode.OK,
            pytest.ExitCode.TESTS_FAILED,
            pytest.ExitCode.NO_TESTS_COLLECTED,
        )
        if ended_normally and not (only_lists or was_stopped):
            self.untested_gate_failures = self._judge_untested_gates()
        failed_gates = sorted(
            [*filter(None, self.gate_tests.values()), *self.untested_gate_failures]
        )
        if failed_gates and ended_normally:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

        for name, path in self.paths.items():
            try:
                if not self.cards:
                    raise ReconError("no line was graded")
                verdicts = self.verdicts.on(card.trial.packets for card in self.cards)
                scorecards.write(path, scorecards.Report(self.cards, verdicts, failed_gates))
                self.written.append(f"Wrote {name}")
            except ReconError as error:
                self.written.append(f"The scorecard {name} was not written: {error}")
                if not only_lists:
                    session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def _asks_for_scorecards(self) -> bool:
        """Whether the command asks for every scorecard.

        A bare `pytest` does not, and shows only those of sets that can judge a model.
        """
        pytest_options = self.config.option
        if pytest_options.keyword or pytest_options.markexpr or pytest_options.verbose > 0:
            return True
        return bool(is_about_the_plugin(self.config) or option(self.config, "model"))

    def _unchecked(self) -> Iterator[str]:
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
            return
        graded = {(trial.packets, trial.arm.name) for trial in self.recon.trials}
        for packets in selection.sets():
            for arm in packets.kit.own_arms:
                if (packets, arm.name) not in graded:
                    yield f"{arm.name} has no run on {packets}, so it was not checked."

    def _key_gate(self) -> Iterator[str]:
        """Gives a row for each set's name, which totals what the tests of its keys found."""
        for name in sorted({tally.set for tally in self.tallies}):
            tallies = [tally for tally in self.tallies if tally.set == name]
            # Every passing test of a key reports the same packets and lines, so count them once.
            one_for_each_kit = {tally.kit: tally for tally in tallies if tally.packets}.values()
            packets = sum(tally.packets for tally in one_for_each_kit)
            lines = sum(tally.lines for tally in one_for_each_kit)
            violations = sum(tally.violations for tally in tallies)
            text = f"{name}: {violations} violations over {packets} packets and {lines} lines"
            if seeded := sum(tally.seeded for tally in tallies):
                convicted = sum(tally.convicted for tally in tallies)
                text += f"; convicted {convicted} of {seeded} seeded defects"
            yield text

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        shown = []
        others = []
        for card in self.cards:
            if self._asks_for_scorecards() or can_judge(card.trial.packets):
                shown.append(card)
            else:
                others.append(card)
        tables = (
            terminal.summary(shown, self.verdicts, self.config.option.verbose > 0) if shown else []
        )
        sections = {
            "key gate": list(self._key_gate()),
            "scorecard": [*tables, *self._unchecked(), *sorted(self.newly_accepted), *self.written],
            "what was checked": terminal.rules_test_summary(others, self.gate_tests)
            if others
            else [],
            "failed gates": self.untested_gate_failures,
        }
        for title, lines in sections.items():
            if lines:
                terminalreporter.section(title)
                terminalreporter.line(for_terminal("\n".join(lines)))
