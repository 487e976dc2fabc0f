"""Everything that the board shows about one set, graded once and kept until its files change."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import NamedTuple

from ..buy.transcripts import ShownCall
from ..core.answers import Answer, Label
from ..core.arms.answering import Question
from ..core.arms.registry import arms_of, free_arms
from ..core.calls import Request
from ..core.errors import ReconError
from ..core.note import Note
from ..core.packets import Packet
from ..measure.grading.gated_runs import with_gates
from ..measure.grading.gates import gates_of
from ..measure.grading.outcomes import FALSE_HOLD, VALUE_HARMS, WRONG_CLEARS, Outcome, find
from ..measure.grading.rescoring import grade_all
from ..measure.grading.scorecard import UNLABELLED, Scorecard, swept
from ..measure.grading.selection import Selection
from ..measure.grading.stats import Rate
from ..measure.grading.trials import Trial
from ..measure.runs.run import Run
from ..measure.runs.transcripts import judges_calls, transcript
from ..measure.sets import keygate
from ..measure.sets.packet_set import PacketSet
from ..measure.verdict.deciding import verdict_on
from ..measure.verdict.result import Verdict
from ..measure.workspace import Workspace
from .pages import NotFoundError
from .stamps import Stamp, stamp


class LineView(NamedTuple):
    key: Label
    notes: list[Note]
    """Those that decide it."""
    answers: list[tuple[Trial, Outcome, Answer | None]]

    @property
    def disagreements(self) -> int:
        return sum(not outcome.right for _, outcome, _ in self.answers)


class Split(NamedTuple):
    """Groups of lines, such as their cases or their fields."""

    attribute: str
    """Of an outcome."""
    heading: str
    noun: str
    groups: dict[str, str]
    """Each group's name, with any detail about it."""


def stamp_of(packets: PacketSet) -> Stamp:
    own = (*packets.key_file.parent.glob("*"), *packets.folder.rglob("*"))
    return stamp([*own, *packets.runs_folder.rglob("*.json*")])


class Results:
    def __init__(self, workspace: Workspace, packets: PacketSet) -> None:
        self.workspace, self.packets, self.stamp = workspace, packets, stamp_of(packets)
        self.selection = Selection(workspace, packets.name, kit=packets.kit.name)
        self.problems: list[str] = []
        keygate.require(packets)
        free = [Trial(packets, arm, arm.name) for arm in free_arms(packets.kit)]
        with suppress(ReconError):  # it is shown for the arm that meets it
            grade_all(free, list(packets.keys))
        self.all_cards = [*self._cards(free), *self._run_cards()]
        self.cards = [card for card in self.all_cards if not card.trial.probe]

    @contextmanager
    def _alone(self, name: str) -> Iterator[None]:
        """What goes wrong here is shown, and takes nothing else down."""
        try:
            yield
        except ReconError as error:
            self.problems.append(f"{name} cannot be shown: {error}")

    def _cards(self, trials: Iterable[Trial]) -> Iterator[Scorecard]:
        for trial in trials:
            with self._alone(trial.label):
                if trial.problem:
                    raise ReconError(trial.problem)
                if trial.scope():
                    yield Scorecard.of([trial])[0]

    def _run_cards(self) -> Iterator[Scorecard]:
        trials = {}
        for run in map(Run, self.packets.run_folders().values()):
            with self._alone(f"Run {run.id}"):
                if not run.is_empty():
                    run.replies()
                    trials[run.manifest.created, run.id] = self.selection.of_run(self.packets, run)
        return self._cards(trials[order] for order in sorted(trials))

    @cached_property
    def failed_gates(self) -> list[str]:
        try:
            _, gated = with_gates(self.selection, gates := gates_of(self.workspace))
            found = ((each.trial.label, each.breaches(self.selection)) for each in gated if gates)
            return [f"{label} fails its gate: {' '.join(lines)}" for label, lines in found if lines]
        except ReconError as error:
            return [f"The gates cannot be checked: {error}"]

    def card(self, label: str) -> Scorecard:
        for card in self.all_cards:
            if card.trial.label == label:
                return card
        raise NotFoundError(f"{self.packets} has no arm or run {label!r}")

    @cached_property
    def verdict(self) -> Verdict:
        return verdict_on(self.workspace, self.packets)

    @cached_property
    def split(self) -> Split:
        """The most telling way to group this job's lines."""
        kit = self.packets.kit
        labels = [label for key in self.packets.keys.values() for label in key.lines.values()]
        if any(label.case != UNLABELLED for label in labels):
            cases = sorted({(label.channel, label.case) for label in labels})
            return Split("case", "Case", "cases", {case: channel for channel, case in cases})
        if kit.extracts:
            return Split("line", "Field", "fields", dict.fromkeys(kit.checks, ""))
        if len(kit.checks) > 1:
            return Split("line", "Check", "checks", dict.fromkeys(kit.checks, ""))
        decisions = sorted({label.decision for label in labels})
        return Split("expected", "Key", "the key's answers", dict.fromkeys(decisions, ""))

    @cached_property
    def rates_by_split(self) -> list[dict[str, Rate]]:
        return [card.right_by(self.split.attribute) for card in self.cards]

    @property
    def outcome_names(self) -> list[str]:
        """What the lines can be filtered by."""
        kit = self.packets.kit
        names = [*WRONG_CLEARS, FALSE_HOLD] if kit.clear else []
        if kit.extracts:
            names += VALUE_HARMS.values()
        names += ["not right", "wrong"]
        if any("referred" in card.headline for card in self.cards):
            names.append("referred")
        return [*names, "right"]

    @property
    def can_be_stressed(self) -> bool:
        kit = self.packets.kit
        return bool(kit.allowances or self.workspace.probes(kit))

    @cached_property
    def sweeps(self) -> dict[str, list[Scorecard]]:
        found: dict[str, list[Scorecard]] = {}
        for card in swept(self.packets) if self.packets.kit.allowances else ():
            found.setdefault(card.trial.label, []).append(card)
        return found

    @cached_property
    def probed(self) -> list[Scorecard]:
        """Each probe on the best free arm, and every run that was bought with one."""
        kit, cards = self.packets.kit, []
        for probe in self.workspace.probes(kit).values() if free_arms(kit) else ():
            arm = free_arms(kit)[-1]
            with suppress(ReconError):  # a user's packets may have no place for it
                cards += Scorecard.of([Trial(self.packets, arm, arm.name, probe=probe)])
        return cards + [card for card in self.all_cards if card.trial.probe]

    def _deciding_notes(self, packet: Packet, label: Label) -> list[Note]:
        """A signed key does not say which note it rests on, so it may be any."""
        if label.channel != "notes":
            return []
        (row,) = (row for row in self.packets.rows() if row["packet"] == packet.id)
        keyed = zip(packet.notes, row.get("notes", ()), strict=False)
        named = [n for n, key in keyed if label.id in key["lines"] or key["role"] == "concern"]
        return named or packet.notes

    def lines_of(self, packet: Packet) -> list[LineView]:
        """Disagreements first, among lines and within each."""
        views = {
            line: LineView(label, self._deciding_notes(packet, label), [])
            for line, label in self.packets.keys[packet.id].lines.items()
        }
        for card in self.cards:
            for outcome in (each for each in card.asked if each.packet == packet.id):
                answer = find(card.trial.answer(packet.id)[1], outcome.line)
                views[outcome.line].answers.append((card.trial, outcome, answer))
        for view in views.values():
            view.answers.sort(key=lambda answer: answer[1].right)
        return sorted(views.values(), key=lambda view: -view.disagreements)

    def transcripts(self, name: str) -> Iterator[tuple[str, str, list[ShownCall]]]:
        """Gives every call about a packet, under the name and the origin of whoever made it."""
        for card in self.all_cards:
            trial = card.trial
            if name in card.by_packet and (calls := transcript(trial, name)):
                yield trial.label, trial.run.provenance() if trial.run else "", calls
        if calls := judges_calls(self.packets, name):
            yield "Judges", "", calls

    def requests(self, packet: Packet) -> dict[str, Request]:
        """What each arm that asks a model would send today."""
        kit = self.packets.kit
        arms = (arm for arm in arms_of(kit).values() if arm.asks_a_model)
        asked = {arm.name: Question(kit, arm, packet, None).request() for arm in arms}
        return {name: request for name, request in asked.items() if request}
