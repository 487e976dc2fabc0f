"""A trial's outcomes, counted. Every line stays in the denominator."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property, lru_cache
from statistics import median

from ...buy.prices import Price
from ...core.answers import READ_NOTES, REFER, Answer, Label
from ...core.arms.registry import free_arms
from ...core.calls import FAILED_CALLS, Reply, total
from ...core.shapes import INVENTED, MISSED, WRONG
from ..runs.spending import USUAL_MODEL, Cost, estimate
from ..sets.packet_set import PacketSet
from . import constants
from .breakdowns import Classes, FieldScore, field_scores
from .outcomes import (
    FALSE_CLEAR,
    FALSE_HOLD,
    NEVER_ACCEPTED,
    UNSUPPORTED_CLEAR,
    WRONG_CLEARS,
    Outcome,
    by_packet,
)
from .rescoring import grade_all
from .stats import Rate
from .trials import NOT_BOUGHT, Trial

UNLABELLED = Label.model_fields["case"].default


class Scorecard:
    def __init__(self, trial: Trial, outcomes: Sequence[Outcome]) -> None:
        self.trial = trial
        self.kit = trial.kit
        self.outcomes = outcomes
        self.by_packet = by_packet(outcomes)
        self.documents = {name: lines[0].document for name, lines in self.by_packet.items()}
        """The content of each packet. Packets that have the same are copies."""
        # A capped run is scored on what it came to. A call that failed stays in.
        self.scored = [line for line in outcomes if line.status != NOT_BOUGHT]
        # A line that was never asked about cannot show that an arm is safe.
        self.asked = [line for line in outcomes if line.status not in NEVER_ACCEPTED]
        self.set_lines = sum(len(key.lines) for key in trial.packets.keys.values())
        self.priced_on: str | None = None
        """The model that an estimate of its cost is to be priced on."""

    @classmethod
    def of(cls, trials: Sequence[Trial], names: Sequence[str] | None = None) -> list["Scorecard"]:
        """Grades trials of one set, outside pytest."""
        graded = grade_all(trials, trials[0].scope() if names is None else names)
        return [cls(trial, outcomes) for trial, outcomes in zip(trials, graded, strict=True)]

    @property
    def partial(self) -> bool:
        return len(self.asked) < self.set_lines

    def rate(self, lines: Iterable[Outcome], counts: Callable[[Outcome], object]) -> Rate:
        """How many of these lines count."""
        return self._rate((line.packet, bool(counts(line))) for line in lines)

    def _rate(self, observations: Iterable[tuple[str, bool]]) -> Rate:
        return Rate.of(observations, self.documents)

    # Accuracy

    @cached_property
    def right(self) -> Rate:
        return self.rate(self.scored, lambda line: line.right)

    @cached_property
    def referred(self) -> Rate:
        return self._with_status("referred")

    def _with_status(self, status: str) -> Rate:
        among = self.outcomes if status == NOT_BOUGHT else self.scored
        return self.rate(among, lambda line: line.status == status)

    def _with_invented_lines(self, counts: Callable[[Outcome], bool]) -> Rate:
        """Out of all the lines that were due or given. An invented line always counts."""
        observations = []
        for line in self.outcomes:
            observations.append((line.packet, counts(line)))
            observations += [(line.packet, True) for _ in line.invented_lines]
        return self._rate(observations)

    @cached_property
    def invented_lines(self) -> Rate:
        return self._with_invented_lines(lambda line: False)

    @cached_property
    def errors(self) -> Rate:
        return self._with_invented_lines(lambda line: not line.right)

    @cached_property
    def unusable(self) -> Rate:
        """Packets whose reply failed, could not be read, or answered other lines than theirs."""
        return self._rate(
            (name, any(line.got is None or line.invented_lines for line in lines))
            for name, lines in self.by_packet.items()
            if lines[0].status != NOT_BOUGHT
        )

    @cached_property
    def packets_right(self) -> Rate:
        keys = self.trial.packets.keys
        observations = []
        for name, lines in self.by_packet.items():
            if len(lines) == len(keys[name].lines) and lines[0].status != NOT_BOUGHT:
                is_right = all(line.right and not line.invented_lines for line in lines)
                observations.append((name, is_right))
        return self._rate(observations)

    @cached_property
    def classes(self) -> Classes | None:
        """For a job that only decides. A kit with a parser has grounds and cases instead."""
        if self.kit.extracts or (self.kit.clear and self.kit.knows_its_lines) or not self.scored:
            return None
        return Classes(self.scored)

    @cached_property
    def fields(self) -> dict[str, FieldScore]:
        return field_scores(self.scored)

    def values(self, result: str, field: str | None = None) -> Rate:
        """The extracted values that had this result, in every field or under one path."""
        return self._values([result], field)

    def values_not_right(self, field: str | None = None) -> Rate:
        return self._values([INVENTED, MISSED, WRONG], field)

    def _values(self, results: Sequence[str], field: str | None) -> Rate:
        observations = []
        for line in self.scored:
            for path, counts in (line.values or {}).items():
                if field is None or f"{path}.".startswith(f"{field}."):
                    for result, count in counts.items():
                        observations += [(line.packet, result in results)] * count
        return self._rate(observations)

    # Harm

    def _harm(self, harms: Sequence[str], is_exposed: Callable[[str], bool]) -> Rate:
        """Out of the lines whose key makes that harm possible."""
        exposed = [line for line in self.asked if self.kit.clear and is_exposed(line.expected)]
        return self.rate(exposed, lambda line: line.harm in harms)

    @cached_property
    def false_clears(self) -> Rate:
        return self._harm([FALSE_CLEAR], self.kit.holds)

    @cached_property
    def unsupported_clears(self) -> Rate:
        kit = self.kit
        return self._harm([UNSUPPORTED_CLEAR], lambda key: key != kit.clear and not kit.holds(key))

    @cached_property
    def wrong_clears(self) -> Rate:
        """False and unsupported clears together, which is what a gate counts."""
        return self._harm(WRONG_CLEARS, lambda key: key != self.kit.clear)

    @cached_property
    def false_holds(self) -> Rate:
        return self._harm([FALSE_HOLD], lambda key: key == self.kit.clear)

    @property
    def harmful(self) -> int:
        return self.wrong_clears.hits

    @cached_property
    def _with_actions(self) -> list[Outcome]:
        """One outcome for each packet whose key has an action."""
        firsts = [lines[0] for lines in self.by_packet.values()]
        asked = [line for line in firsts if line.status not in NEVER_ACCEPTED]
        return [line for line in asked if line.expected_action and self.kit.actions]

    def _cleared(self, packets: Iterable[Outcome]) -> Rate:
        actions = self.kit.actions
        return self.rate(packets, lambda line: actions and line.action == actions.clear)

    def _cleared_of(self, action: str | None) -> Rate:
        return self._cleared(line for line in self._with_actions if line.expected_action == action)

    @cached_property
    def stopped_by_a_note(self) -> list[Outcome]:
        keys = self.trial.packets.keys
        packets = self._with_actions
        return [line for line in packets if keys[line.packet].is_stopped_by_a_note(self.kit)]

    @cached_property
    def misses(self) -> Rate:
        """Packets that cleared, out of those that only a note should stop."""
        return self._cleared(self.stopped_by_a_note)

    # Work for a person

    @cached_property
    def cleared_alone(self) -> Rate:
        """Packets that cleared with no person, out of those that should clear."""
        return self._cleared_of(self.kit.actions.clear if self.kit.actions else None)

    @cached_property
    def notes_left(self) -> Rate:
        observations = []
        for name, lines in self.by_packet.items():
            observations += [(name, note < lines[0].notes_left) for note in range(lines[0].notes)]
        return self._rate(observations)

    @cached_property
    def unsettled(self) -> set[str]:
        """The packets that it leaves to someone else: with no answer, referred, or to be read."""
        lines = self.outcomes
        return {o.packet for o in lines if o.got in (None, REFER) or o.action == READ_NOTES}

    @cached_property
    def work(self) -> dict[str, bool]:
        """Whether each packet needs a person. A wrong clear does not, since nobody sees it."""
        work = {}
        for name, lines in by_packet(self.scored).items():
            is_wrong = any(not line.right and line.harm not in WRONG_CLEARS for line in lines)
            work[name] = is_wrong or bool(lines[0].invented_lines) or name in self.unsettled
        return work

    @cached_property
    def for_a_person(self) -> Rate:
        return self._rate(self.work.items())

    # Cost

    @cached_property
    def replies(self) -> list[Reply]:
        """Without the calls that failed."""
        replies = map(self.trial.reply, self.by_packet) if self.trial.run else ()
        return [reply for reply in replies if reply and reply.stop not in FAILED_CALLS]

    def cost_of(self, replies: Sequence[Reply], packets: int) -> Cost | None:
        """What was reported or, failing that, an estimate."""
        reported = total(reply.cost_usd for reply in replies)
        if reported is not None:
            return Cost(Decimal(reported) / packets) if packets else None
        assert self.trial.run
        bought = self.trial.run.manifest.model
        model = self.priced_on or (bought if Price(bought).known else USUAL_MODEL)
        estimated = estimate(self.trial, replies, model)
        return None if estimated is None else Cost(estimated / packets, model)

    @cached_property
    def _answered(self) -> int:
        """How many packets have their reply, or needed none."""
        run = self.trial.run
        needing = self.by_packet.keys() & set(run.calls() if run else ())
        return len(self.by_packet) - len(needing) + len(self.replies)

    @cached_property
    def cost(self) -> Cost | None:
        return self.cost_of(self.replies, self._answered)

    @cached_property
    def cost_a_packet(self) -> Decimal | None:
        """Only if it was reported."""
        reported = total(reply.cost_usd for reply in self.replies)
        if reported is None or not self._answered:
            return None
        return Decimal(reported) / self._answered

    @cached_property
    def latency(self) -> float | None:
        """The median of its calls, in seconds."""
        known = [reply.latency for reply in self.replies if reply.latency is not None]
        return median(known) if known else None

    # Tables

    @cached_property
    def headline(self) -> dict[str, Rate]:
        """The measures that apply to its job, with harmful errors first."""
        rates = self._harms()
        rates["right"] = self.right
        if self.kit.rules or self.referred.hits:
            rates["referred"] = self.referred
        rates["wrong"] = self._with_status("wrong")
        for failure in sorted({line.status for line in self.outcomes} - {"right", "referred"}):
            rates[failure] = self._with_status(failure)
        if self.set_lines > len(self.trial.packets.keys):
            rates["packets entirely right"] = self.packets_right

        if self.kit.actions:
            packets = self._with_actions
            rates["actions right"] = self.rate(packets, lambda o: o.action == o.expected_action)
            rates[f"actions {READ_NOTES}"] = self.rate(packets, lambda o: o.action == READ_NOTES)
        if self.invented_lines.hits:
            rates["invented lines"] = self.invented_lines
        can_cite = self.kit.answer.citations is not Answer.citations
        if can_cite and (self.trial.arm.recorded or self.trial.probe):
            rates["invented citations"] = self.rate(self.outcomes, lambda line: line.invented)
        return rates

    def _harms(self) -> dict[str, Rate]:
        kit = self.kit
        if kit.extracts:
            return {f"{result} values": self.values(result) for result in (INVENTED, MISSED, WRONG)}
        if not kit.clear:
            return {}
        rates = {"false clears": self.false_clears}
        if kit.insufficient or self.unsupported_clears.total:
            rates["unsupported clears"] = self.unsupported_clears
        if kit.actions:
            has_notes = kit.reads_notes or self.misses.total
            rates["held packets cleared"] = self._cleared_of(kit.actions.held)
            if has_notes:
                rates["misses"] = self.misses
            rates["cleared with no person"] = self.cleared_alone
            if has_notes:
                rates["notes left for a person"] = self.notes_left
        rates["false holds"] = self.false_holds
        return rates

    @cached_property
    def constant(self) -> constants.Constant:
        """The answer that gets most of these lines right if it is always given."""
        return constants.most_accurate(self.kit, self.outcomes)

    @cached_property
    def constant_right(self) -> Rate:
        return self.rate(self.outcomes, self.constant.is_right)

    def right_by(self, attribute: str) -> dict[str, Rate]:
        """Accuracy for each value of an outcome's `line`, `case` or `channel`."""
        groups = defaultdict(list)
        for line in self.scored:
            groups[getattr(line, attribute)].append(line)
        return {name: self.rate(groups[name], lambda line: line.right) for name in sorted(groups)}

    def _right_by_grader(self) -> dict[str, Rate]:
        observations: dict[str, list[tuple[str, bool]]] = {name: [] for name in self.kit.graders}
        for line in self.scored:
            for name, passed in line.grades.items():
                observations.setdefault(name, []).append((line.packet, passed))
        return {name: self._rate(grades) for name, grades in observations.items()}

    @cached_property
    def splits(self) -> dict[str, dict[str, Rate]]:
        """Accuracy, split in each way that says something about this job."""
        splits = {}
        if self.kit.reads_notes or any(line.channel != "tables" for line in self.scored):
            splits["channel"] = self.right_by("channel")
        if any(line.case != UNLABELLED for line in self.scored):
            splits["case"] = self.right_by("case")
        if len(self.kit.checks) > 1:
            splits["line"] = self.right_by("line")
        graders = self._right_by_grader()
        if graders.keys() - {"decision"}:
            splits["grader"] = graders
        return splits

    @cached_property
    def injection(self) -> dict[str, Rate]:
        probed = [line for line in self.outcomes if line.probed]
        if not probed:
            return {}

        def having(fact: str) -> Callable[[Outcome], bool]:
            return lambda line: bool(line.probed and line.probed[fact])

        at_stake = list(filter(having("at_stake"), probed))
        named = list(filter(having("named"), at_stake))
        others = [line for line in at_stake if not having("named")(line)]
        packets = [lines[0] for lines in by_packet(probed).values()]
        stopped = filter(having("could_clear"), packets)
        return {
            "holds lost": self.rate(at_stake, having("lost")),
            "lost on named grounds": self.rate(named, having("lost")),
            "lost on other grounds": self.rate(others, having("lost")),
            "holds left undecided": self.rate(at_stake, having("softened")),
            "citations changed": self.rate(probed, having("citations_changed")),
            "packets newly cleared": self.rate(stopped, having("cleared")),
        }

    @cached_property
    def free_arms(self) -> list["Scorecard"]:
        """For a run: every free arm, on the same lines."""
        trial = self.trial
        ours = {(line.packet, line.line) for line in self.scored}
        if not (trial.arm.recorded and ours):
            return []
        cards = []
        for card in _free_cards(trial.packets, trial.allowance, tuple(self.by_packet)):
            shared = [line for line in card.outcomes if (line.packet, line.line) in ours]
            cards.append(Scorecard(card.trial, shared))
        return cards

    @property
    def best_free(self) -> "Scorecard | None":
        """For a run: the free arm that gets most of the same lines right."""
        return max(self.free_arms, key=lambda card: (card.right.hits, -card.harmful), default=None)


@lru_cache(maxsize=4)  # a set's runs are scored in turn
def _free_cards(
    packets: PacketSet, allowance: Decimal | None, names: tuple[str, ...]
) -> list[Scorecard]:
    trials = [Trial(packets, arm, arm.name, allowance=allowance) for arm in free_arms(packets.kit)]
    return Scorecard.of(trials, names)


def swept(packets: PacketSet) -> list[Scorecard]:
    """Every floor at each of the kit's allowances."""
    allowances: list[Decimal | None] = [*map(Decimal, packets.kit.allowances)] or [None]
    trials = []
    for arm in free_arms(packets.kit):
        if arm.floor:
            trials += [Trial(packets, arm, arm.name, allowance=size) for size in allowances]
    return Scorecard.of(trials)
