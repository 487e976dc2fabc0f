"""Everything that the board shows about one set. It is graded once, until the project changes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import NamedTuple

from ..buy.transcripts import ShownCall
from ..core import files
from ..core.answers import READ_NOTES, Answer, Label
from ..core.arms.answering import Question
from ..core.arms.protocol import Answerer
from ..core.arms.registry import arms_of, free_arms
from ..core.calls import Request
from ..core.errors import ReconError
from ..core.models import Json
from ..core.note import Note
from ..core.packets import Packet
from ..measure.grading.comparison import Comparison
from ..measure.grading.gated_runs import with_gates
from ..measure.grading.gates import gates_of
from ..measure.grading.outcomes import FALSE_HOLD, VALUE_HARMS, WRONG_CLEARS, Outcome, find
from ..measure.grading.rescoring import grade_all
from ..measure.grading.scorecard import UNLABELLED, Scorecard
from ..measure.grading.selection import Selection
from ..measure.grading.stats import Rate
from ..measure.grading.trials import Trial
from ..measure.reports.measures import deciding
from ..measure.reports.pages import drift_lines
from ..measure.reports.tables import remarks
from ..measure.runs.run import open_run
from ..measure.runs.standing import standing_of
from ..measure.runs.transcripts import judges_calls, transcript
from ..measure.sets import keygate
from ..measure.sets.packet_set import PacketSet
from ..measure.workspace import Workspace
from .pages import NotFoundError
from .stress import Stress


class ArmsAnswer(NamedTuple):
    """One arm's answer to one line, and how that answer was graded."""

    card: Scorecard
    outcome: Outcome
    given: Answer | None


class LineView(NamedTuple):
    """One line of a packet, with the key's answer and every arm's."""

    key: Label
    notes: list[Note]
    """The notes that decide the line."""
    answers: list[ArmsAnswer]

    @property
    def disagreements(self) -> int:
        return sum(not answer.outcome.right for answer in self.answers)


class ActionView(NamedTuple):
    """What one arm would do with a whole packet, and how that compares with the key."""

    card: Scorecard
    action: str | None
    tone: str
    finding: str


class Split(NamedTuple):
    """Groups of lines, such as their cases or their fields."""

    attribute: str
    """The attribute of an outcome that names its group."""
    heading: str
    noun: str
    groups: dict[str, str]
    """Each group's name, with any detail about it."""


def _worst_first(outcome: Outcome) -> int:
    """Gives a sort key: wrong clears first, then other lines that are not right, then the rest."""
    if outcome.harm in WRONG_CLEARS:
        return 0
    return 2 if outcome.right else 1


class Results:
    """The scorecards of every free arm and every run on one set."""

    def __init__(self, workspace: Workspace, packets: PacketSet) -> None:
        self.workspace = workspace
        self.packets = packets
        self.selection = Selection(workspace, packets.name, kit=packets.kit.name)
        self.problems: list[str] = []
        self._comparisons: dict[tuple[Scorecard, Scorecard], Comparison | None] = {}
        self.drift: dict[Scorecard, list[str]] = {}
        self.remarks: dict[Scorecard, list[str]] = {}
        keygate.require(packets)
        free = [Trial(packets, arm, arm.name) for arm in free_arms(packets.kit)]
        with suppress(ReconError):  # `_cards` meets the error again, and records it for that arm
            grade_all(free, list(packets.keys))
        self.all_cards = [*self._cards(free), *self._cards(self._bought_trials())]
        self.cards = [card for card in self.all_cards if not card.trial.probe]
        """The scorecards without those of runs that had a probe planted in their packets."""

    def prepare(self) -> None:
        """Works out now what takes long on a large set, and keeps it for the pages."""
        # Reading a cached property computes and keeps its value.
        _ = self.failed_gates, self.outdated, self.rates_by_split, self.every_line
        for card in self.all_cards:
            deciding(card)
            self.drift[card] = drift_lines(card)
            _ = card.headline, card.splits, card.cost, card.constant_right
            with self._noting_problems(f"The free arms beside {card.trial.label}"):
                self.remarks[card] = remarks(card, with_origin=False)

    @contextmanager
    def _noting_problems(self, name: str) -> Iterator[None]:
        """Records a ReconError as a problem to show, so that the other results still appear."""
        try:
            yield
        except ReconError as error:
            self.problems.append(f"{name} cannot be shown: {error}")

    def _cards(self, trials: Iterable[Trial]) -> Iterator[Scorecard]:
        for trial in trials:
            with self._noting_problems(trial.label):
                if trial.problem:
                    raise ReconError(trial.problem)
                if trial.scope():
                    yield Scorecard.of([trial])[0]

    def _bought_trials(self) -> list[Trial]:
        """Gives a trial for each run, oldest first."""
        trials = {}
        for run_id, folder in self.packets.run_folders().items():
            with self._noting_problems(f"Run {run_id}"):
                with files.reading(folder):  # the run may have just been deleted
                    run = open_run(folder)
                if not run.is_empty():
                    run.replies()  # this raises if any is damaged
                    trial = self.selection.of_run(self.packets, run, borrows=True)
                    trials[run.manifest.created, run.id] = trial
        return [trials[order] for order in sorted(trials)]

    @cached_property
    def failed_gates(self) -> list[tuple[str | None, str]]:
        """Gives each breach, with the label of the arm or run that it is about."""
        try:
            gates = gates_of(self.workspace)
            _, all_gated = with_gates(self.selection, gates) if gates else ([], [])
            failed: list[tuple[str | None, str]] = []
            for gated in all_gated:
                label = gated.trial.label
                if breaches := gated.breaches(self.selection):
                    failed.append((label, f"{label} fails its gate: {' '.join(breaches)}"))
        except ReconError as error:
            return [(None, f"The gates cannot be checked: {error}")]
        return failed

    @cached_property
    def outdated(self) -> set[Scorecard]:
        """The runs whose prompt, code or packets have changed since they were bought."""
        outdated = set()
        for card in self.cards:
            with self._noting_problems(f"Whether {card.trial.label} is current"):
                if not standing_of(card.trial).is_current:
                    outdated.add(card)
        return outdated

    def card(self, name: str) -> Scorecard:
        for card in self.all_cards:
            run = card.trial.run
            if name == card.trial.label or (run and name == run.id):
                return card
        raise NotFoundError(f"the set {self.packets} has no arm or run {name!r}")

    def newest_first(self, chosen: str | None) -> list[Scorecard]:
        """Gives the cards in the order of a table: the chosen run, later runs, and free arms."""
        cards = self.cards[::-1]
        cards.sort(key=lambda card: card.trial.label != chosen)
        return cards

    def comparison(self, base: Scorecard, other: Scorecard) -> Comparison | None:
        if (base, other) not in self._comparisons:
            self._comparisons[base, other] = Comparison.since(base.trial, other)
        return self._comparisons[base, other]

    @cached_property
    def split(self) -> Split:
        """The most telling way to group this job's lines."""
        kit = self.packets.kit
        labels = [label for key in self.packets.keys.values() for label in key.lines.values()]
        if any(label.case != UNLABELLED for label in labels):
            cases = sorted({(label.channel, label.case) for label in labels})
            groups = {}
            for channel, case in cases:
                groups[case] = kit.words.cases.get(case, f"decided by the {channel}")
            return Split("case", "Case", "case", groups)
        if kit.extracts:
            return Split("line", "Field", "field", dict.fromkeys(kit.checks, ""))
        if len(kit.checks) > 1:
            return Split("line", "Check", "check", dict.fromkeys(kit.checks, ""))
        decisions = sorted({label.decision for label in labels})
        return Split("expected", "Key", "right answer", dict.fromkeys(decisions, ""))

    @cached_property
    def rates_by_split(self) -> dict[Scorecard, dict[str, Rate]]:
        return {card: card.right_by(self.split.attribute) for card in self.cards}

    @property
    def outcome_names(self) -> list[str]:
        """What the lines can be filtered by."""
        kit = self.packets.kit
        names = []
        if any(card.misses.total for card in self.cards):
            names.append("miss")
        if kit.clear:
            names += ["wrong clear", *WRONG_CLEARS, FALSE_HOLD]
        if kit.extracts:
            names += VALUE_HARMS.values()
        names += ["not right", "wrong"]
        if any(card.referred.hits for card in self.cards):
            names.append("referred")
        return [*names, "right"]

    @cached_property
    def every_line(self) -> list[tuple[Scorecard, Outcome]]:
        """Every arm's answer to every line, with the most harmful first, then the newest run."""
        lines = [(card, outcome) for card in reversed(self.all_cards) for outcome in card.outcomes]
        return sorted(lines, key=lambda line: _worst_first(line[1]))

    def missed_lines(self, card: Scorecard) -> list[Outcome]:
        """Gives a line for each packet that cleared, although a note should have stopped it."""
        actions = self.packets.kit.actions
        missed = []
        for first_line in card.stopped_by_a_note:
            if actions and first_line.action == actions.clear:
                lines = card.by_packet[first_line.packet]
                # Prefer a line that is not right, and then a line that the notes decide.
                missed.append(min(lines, key=lambda line: (line.right, line.channel != "notes")))
        return missed

    @property
    def can_be_stressed(self) -> bool:
        kit = self.packets.kit
        return bool(kit.allowances or self.workspace.probes(kit))

    @cached_property
    def stress(self) -> Stress:
        return Stress(self.workspace, self.packets)

    # One packet

    @cached_property
    def _keyed_notes(self) -> dict[str, list[Json]]:
        return {row["packet"]: row.get("notes", []) for row in self.packets.rows()}

    def _deciding_notes(self, packet: Packet, label: Label) -> list[Note]:
        """Gives the notes that decide a line, or every note if the key does not say which."""
        if label.channel != "notes":
            return []
        deciding_notes = []
        for note, in_key in zip(packet.notes, self._keyed_notes[packet.id], strict=False):
            if label.id in in_key["lines"] or in_key["role"] == "concern":
                deciding_notes.append(note)
        return deciding_notes or packet.notes

    def lines_of(self, packet: Packet) -> list[LineView]:
        """Gives a packet's lines with each arm's answers. Those that are wrong come first."""
        views = {}
        for line, label in self.packets.keys[packet.id].lines.items():
            views[line] = LineView(label, self._deciding_notes(packet, label), [])
        for card in self.cards:
            for outcome in card.by_packet.get(packet.id, ()):
                _, review = card.trial.answer(packet.id)
                answer = find(review, outcome.line)
                views[outcome.line].answers.append(ArmsAnswer(card, outcome, answer))
        for view in views.values():
            view.answers.sort(key=lambda answer: answer.outcome.right)
        return sorted(views.values(), key=lambda view: -view.disagreements)

    def actions_on(self, name: str) -> list[ActionView]:
        """Gives each arm's action on a packet, if the key has one to compare it with."""
        key = self.packets.keys[name]
        actions = self.packets.kit.actions
        if not (actions and key.action):
            return []
        views = []
        for card in self.cards:
            if name not in card.by_packet:
                continue
            action = card.by_packet[name][0].action
            if action == key.action:
                tone, finding = "good", "same as the key"
            elif action == actions.clear and key.is_stopped_by_a_note(self.packets.kit):
                tone, finding = "bad", "a miss"
            elif action == actions.clear:
                tone, finding = "bad", "wrongly cleared"
            elif action in (READ_NOTES, None):
                tone, finding = "warn", "left for a person"
            else:
                tone, finding = "warn", "not the key's action"
            views.append(ActionView(card, action, tone, finding))
        return views

    def transcripts(self, name: str) -> Iterator[tuple[str, str, list[ShownCall]]]:
        """Gives each run's label and provenance, with its calls about the packet `name`."""
        for card in self.all_cards:
            trial = card.trial
            if name in card.by_packet and (calls := transcript(trial, name)):
                yield trial.label, trial.run.provenance() if trial.run else "", calls
        if calls := judges_calls(self.packets, name):
            yield "Judges", "", calls

    def requests(self, packet: Packet) -> list[tuple[Answerer, Request]]:
        """Gives what each arm that asks a model would send today."""
        kit = self.packets.kit
        requests = []
        for arm in arms_of(kit).values():
            request = Question(kit, arm, packet, None).request() if arm.asks_a_model else None
            if request:
                requests.append((arm, request))
        return requests
