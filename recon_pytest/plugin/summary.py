"""Gathers outcomes from reports, on the controller, and ends the run with scorecards."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import pytest

from ..core import files
from ..core.errors import ReconError
from ..core.text import for_terminal
from ..measure.grading.outcomes import FALSE_CLEAR, UNSUPPORTED_CLEAR, Outcome
from ..measure.grading.scorecard import Scorecard
from ..measure.grading.trials import Trial
from ..measure.reports import scorecards, terminal
from ..measure.reports.verdicts import can_judge
from .labels import Tally

FIRST_ROW, LINES_A_DOT = 24, 100


class Summary:
    def __init__(
        self,
        config: pytest.Config,
        trials: Callable[[], list[Trial]],
        breaches: Callable[[Scorecard], list[str]],
        graders: Sequence[str],
    ) -> None:
        """`graders` are the user's own fixtures."""
        self.graders = graders
        self.config, self.trials, self.breaches = config, trials, breaches
        self.outcomes: defaultdict[str, dict[tuple[str, str], Outcome]] = defaultdict(dict)
        self.tallies: list[Tally] = []
        self.accepted: list[str] = []
        self.written: list[str] = []
        self.gate_tests: dict[str, str] = {}
        """The failure of each gate's test that ran, which is empty if it passed."""
        self.paths = [config.invocation_params.dir / path for path in config.option.scorecard]
        for path in self.paths:
            scorecards.check_path(path)
        for path in self.paths:  # an old scorecard must not pass for this run's
            with files.reading(path):
                path.unlink(missing_ok=True)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        """Past the first row, a dot stands for a hundred lines. A failure always shows."""
        if report.when != "call" or report.failed or "lines" not in report.keywords:
            return None
        lines = sum(map(len, self.outcomes.values()))
        if lines < FIRST_ROW or not lines % LINES_A_DOT:
            return None
        if hasattr(report, "wasxfail"):
            return ("xfailed", "", "XFAIL") if report.skipped else None
        return ("passed", "", "PASSED") if report.passed else None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if tagged := vars(report).pop("recon_line", None):
            trial, outcome = tagged[0], Outcome(*tagged[1])
            self.outcomes[trial][outcome.packet, outcome.line] = outcome
            if tagged[2] and outcome.harm in (FALSE_CLEAR, UNSUPPORTED_CLEAR):
                self.accepted.append(
                    f"Newly accepted {outcome.harm}: {trial} {outcome.name}, where the key says "
                    f"{outcome.expected}"
                )
        elif gate := getattr(report, "recon_gate", None):
            self.gate_tests[gate[0]] = gate[1]
        elif tally := getattr(report, "recon_key", None):
            self.tallies.append(Tally(*tally))

    @cached_property
    def cards(self) -> list[Scorecard]:
        """In the key's order, however the tests were spread over workers."""
        cards = []
        for trial in self.trials() if self.outcomes else ():
            if found := self.outcomes.get(repr(trial)):
                order = (
                    (name, line) for name, key in trial.packets.keys.items() for line in key.lines
                )
                cards.append(Scorecard(trial, [found[each] for each in order if each in found]))
        return cards

    @cached_property
    def untested_breaches(self) -> list[str]:
        """A gated arm's wrong lines xfail, so its gate counts even if its test is left out."""
        found = []
        for card in self.cards:
            trial = card.trial
            lines = sum(len(trial.packets.keys[name].lines) for name in trial.scope())
            is_due = len(card.outcomes) >= lines and repr(trial) not in self.gate_tests
            if is_due and (breaches := self.breaches(card)):
                found.append("\n".join([f"{trial!r} fails its gate:", *breaches]))
        return found

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        option = self.config.option
        failed_gates = sorted([*filter(None, self.gate_tests.values()), *self.untested_breaches])
        if failed_gates:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
        for name, path in zip(option.scorecard, self.paths, strict=True):
            try:
                if not self.cards:
                    raise ReconError("no line was graded")
                scorecards.write(path, scorecards.Report(self.cards, failed_gates))
                self.written.append(f"Wrote {name}")
            except ReconError as error:
                self.written.append(f"The scorecard {name} was not written: {error}")
                if not (option.collectonly or option.plan):
                    session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def _is_plain(self) -> bool:
        """Whether the command is a bare `pytest`, and asks for no scorecard in particular."""
        option = self.config.option
        chosen = (option.set, option.arm, option.run, option.inject, option.model, option.live)
        return not (any(chosen) or option.keyword or option.markexpr or option.verbose > 0)

    def _unchecked(self) -> Iterator[str]:
        applied = {name for card in self.cards for each in card.outcomes for name in each.grades}
        for fixture in self.graders if self.cards else ():
            if fixture.removeprefix("grade_") not in applied:
                yield f"{fixture} applied to no line, so it checked nothing."
        if not (self.config.option.arm or self.config.option.run):
            for packets in dict.fromkeys(card.trial.packets for card in self.cards):
                graded = {t.arm.name for t in self.trials() if t.packets is packets}
                for arm in (arm for arm in packets.kit.own_arms if arm.name not in graded):
                    yield f"{arm.name} has no run on {packets}, so it was not checked."

    def _key_gate(self) -> Iterator[str]:
        for name in sorted({tally.set for tally in self.tallies}):
            tallies = [tally for tally in self.tallies if tally.set == name]
            sizes = {t.kit: (t.packets, t.lines) for t in tallies if t.packets}.values()
            packets, lines = sum(size[0] for size in sizes), sum(size[1] for size in sizes)
            violations, seeded, convicted = (
                sum(getattr(t, f) for t in tallies) for f in ("violations", "seeded", "convicted")
            )
            defects = f"; convicted {convicted} of {seeded} seeded defects" if seeded else ""
            yield (
                f"{name}: {violations} violations over {packets} packets and {lines} lines{defects}"
            )

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        shown = [
            card for card in self.cards if not self._is_plain() or can_judge(card.trial.packets)
        ]
        cards = terminal.summary(shown, self.config.option.verbose > 0) if shown else []
        others = [card for card in self.cards if card not in shown]
        sections = {
            "key gate": list(self._key_gate()),
            "scorecard": [*cards, *self._unchecked(), *sorted(self.accepted), *self.written],
            "what was checked": terminal.checked(others, self.gate_tests) if others else [],
            "failed gates": self.untested_breaches,
        }
        for title, lines in sections.items():
            if lines:
                terminalreporter.section(title)
                terminalreporter.line(for_terminal("\n".join(lines)))
