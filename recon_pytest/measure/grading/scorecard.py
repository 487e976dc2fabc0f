"""Counts the outcomes of a trial, which is one arm or one stored run on one set.

A line that got no answer still counts in every total.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import filterfalse
from operator import attrgetter
from statistics import median

from ...buy.prices import Price
from ...buy.store import Charge
from ...core.answers import READ_NOTES, REFER, Answer, Label
from ...core.arms.registry import free_arms
from ...core.calls import FAILED_CALLS, total
from ...core.shapes import INVENTED, MISSED, WRONG
from ..runs.spending import USUAL_MODEL, Cost, estimate
from ..sets.packet_set import PacketSet
from . import constants
from .breakdowns import Classes, FieldScore, field_scores
from .outcomes import (
    FALSE_CLEAR,
    FALSE_HOLD,
    INCONCLUSIVE_STATUSES,
    UNSUPPORTED_CLEAR,
    WRONG_CLEARS,
    Outcome,
    by_packet,
)
from .rescoring import grade_all
from .stats import NOT_MEASURED, Rate
from .trials import NOT_BOUGHT, Trial

UNLABELLED = Label.model_fields["case"].default
"""The case of a line whose key names no case."""

_packet_of = attrgetter("packet")


class Scorecard:
    """The measures of one trial: its accuracy, its harm, the work that it leaves, and its cost."""

    def __init__(self, trial: Trial, outcomes: Sequence[Outcome]) -> None:
        self.trial = trial
        self.kit = trial.kit
        self.outcomes = outcomes
        self.by_packet = by_packet(outcomes)
        self.documents = {name: lines[0].document for name, lines in self.by_packet.items()}
        """A digest of each packet's content. Packets that have the same digest are copies."""
        self.scored = [line for line in outcomes if line.status != NOT_BOUGHT]
        """All the lines, except those that were never bought, as when a cap stopped the run."""
        self.conclusive = [line for line in self.scored if line.status not in INCONCLUSIVE_STATUSES]
        """The `scored` lines, less those that are stale, crashed or could not be recorded.

        Only these lines say anything about the arm, so only these can show that it is safe.
        """
        self.set_lines = sum(len(key.lines) for key in trial.packets.keys.values())
        self.priced_on: str | None = None
        """The model at whose price a cost that was not reported is estimated."""

    @classmethod
    def of(cls, trials: Sequence[Trial], names: Sequence[str] | None = None) -> list["Scorecard"]:
        """Grade trials of one set outside pytest, on the named packets or the first trial's."""
        if names is None:
            names = trials[0].scope()
        graded = grade_all(trials, names)
        return [cls(trial, outcomes) for trial, outcomes in zip(trials, graded, strict=True)]

    @property
    def partial(self) -> bool:
        """Whether the arm was asked about only some of the set's lines."""
        return len(self.conclusive) < self.set_lines

    def rate(self, lines: Sequence[Outcome], is_hit: Callable[[Outcome], object]) -> Rate:
        """Return how many of these lines meet `is_hit`, out of all of them."""
        hits = Counter(map(_packet_of, filter(is_hit, lines)))
        sizes = Counter(map(_packet_of, lines))
        return self._rate_of_counts(hits, sizes)

    def _rate_of_packets(self, is_hit: Mapping[str, bool]) -> Rate:
        return self._rate_of_counts(is_hit, dict.fromkeys(is_hit, 1))

    def _rate_of_counts(self, hits: Mapping[str, int], sizes: Mapping[str, int]) -> Rate:
        if self._has_copies:
            return Rate.of_counts(hits, sizes, self.documents)
        return Rate.of_counts(hits, sizes)

    @cached_property
    def _has_copies(self) -> bool:
        return len(set(self.documents.values())) < len(self.documents)

    # Accuracy

    @cached_property
    def right(self) -> Rate:
        return self._with_status("right")

    @cached_property
    def referred(self) -> Rate:
        return self._with_status("referred")

    def _with_status(self, status: str) -> Rate:
        # `scored` leaves out the lines that were never bought, so their rate is out of every line.
        lines = self.outcomes if status == NOT_BOUGHT else self.scored
        return self.rate(lines, lambda line: line.status == status)

    @cached_property
    def invented_lines(self) -> Rate:
        """The lines that a reply made up, out of the key's lines and the made-up lines."""
        return self._with_invented_lines(wrong_lines=[])

    @cached_property
    def errors(self) -> Rate:
        """The lines that are made up or not right, out of the key's lines and the made-up lines."""
        return self._with_invented_lines([line for line in self.outcomes if not line.right])

    def _with_invented_lines(self, wrong_lines: Sequence[Outcome]) -> Rate:
        """Return the rate of `wrong_lines`, with each made-up line counted as one more error."""
        hits = Counter(map(_packet_of, wrong_lines))
        sizes = Counter(map(_packet_of, self.outcomes))
        for line in self.outcomes:
            if line.invented_lines:
                hits[line.packet] += len(line.invented_lines)
                sizes[line.packet] += len(line.invented_lines)
        return self._rate_of_counts(hits, sizes)

    @cached_property
    def unusable(self) -> Rate:
        """Packets whose reply failed, could not be read, or answered other lines than theirs."""
        is_unusable = {}
        for name, lines in self.by_packet.items():
            if lines[0].status != NOT_BOUGHT:
                is_unusable[name] = any(line.got is None or line.invented_lines for line in lines)
        return self._rate_of_packets(is_unusable)

    @cached_property
    def packets_right(self) -> Rate:
        """Packets that are right in every line, out of those that had every line graded."""
        keys = self.trial.packets.keys
        is_right = {}
        for name, lines in self.by_packet.items():
            is_whole = len(lines) == len(keys[name].lines)
            if is_whole and lines[0].status != NOT_BOUGHT:
                is_right[name] = all(line.right and not line.invented_lines for line in lines)
        return self._rate_of_packets(is_right)

    @cached_property
    def classes(self) -> Classes | None:
        """Precision and recall for each decision, if the job is only to choose a decision."""
        # A kit such as `residue`, which parses a packet into lines and clears or holds each, is
        # measured by its harms and its cases instead.
        can_clear_a_line = bool(self.kit.clear)
        is_measured_by_harms = can_clear_a_line and self.kit.knows_its_lines
        if self.kit.extracts or is_measured_by_harms or not self.scored:
            return None
        return Classes(self.scored)

    @cached_property
    def fields(self) -> dict[str, FieldScore]:
        return field_scores(self.scored)

    def values(self, result: str, field: str | None = None) -> Rate:
        """Return the extracted values that had this result, in every field or under one path."""
        return self._values([result], field)

    def values_not_right(self, field: str | None = None) -> Rate:
        return self._values([INVENTED, MISSED, WRONG], field)

    def _values(self, results: Sequence[str], field: str | None) -> Rate:
        hits: Counter[str] = Counter()
        sizes: Counter[str] = Counter()
        for line in self.scored:
            if not line.values:
                continue
            for path, counts in line.values.items():
                is_wanted = field is None or path == field or path.startswith(f"{field}.")
                if not is_wanted:
                    continue
                for result, count in counts.items():
                    sizes[line.packet] += count
                    if result in results:
                        hits[line.packet] += count
        return self._rate_of_counts(hits, sizes)

    # Harm

    def _harm(self, harms: Sequence[str], is_at_risk: Callable[[str], bool]) -> Rate:
        """Return the lines that had these harms, out of the lines that could have had them.

        `is_at_risk` takes the key's decision for a line, and says whether these harms are possible.
        """
        if not self.kit.clear:
            return NOT_MEASURED
        at_risk = [line for line in self.conclusive if is_at_risk(line.expected)]
        return self.rate(at_risk, lambda line: line.harm in harms)

    @cached_property
    def false_clears(self) -> Rate:
        """Lines that were cleared, out of those that the key holds."""
        return self._harm([FALSE_CLEAR], self.kit.holds)

    @cached_property
    def unsupported_clears(self) -> Rate:
        """Lines that were cleared, out of those that the key neither clears nor holds."""

        def is_undecided(expected: str) -> bool:
            return expected != self.kit.clear and not self.kit.holds(expected)

        return self._harm([UNSUPPORTED_CLEAR], is_undecided)

    @cached_property
    def wrong_clears(self) -> Rate:
        """False and unsupported clears together, which is what a gate counts."""
        return self._harm(WRONG_CLEARS, lambda expected: expected != self.kit.clear)

    @cached_property
    def false_holds(self) -> Rate:
        """Lines that were held, out of those that the key clears."""
        return self._harm([FALSE_HOLD], lambda expected: expected == self.kit.clear)

    @property
    def harmful(self) -> int:
        """The number of lines that were wrongly cleared."""
        return self.wrong_clears.hits

    @cached_property
    def _with_actions(self) -> list[Outcome]:
        """The packets whose key has an action, each represented by its first line."""
        if not self.kit.actions:
            return []
        packets = []
        for lines in self.by_packet.values():
            first = lines[0]
            if first.expected_action and first.status not in INCONCLUSIVE_STATUSES:
                packets.append(first)
        return packets

    def _cleared(self, packets: Sequence[Outcome]) -> Rate:
        """Return how many of these packets cleared. Each is represented by its first line."""
        if not self.kit.actions:
            return NOT_MEASURED
        clear = self.kit.actions.clear
        return self.rate(packets, lambda packet: packet.action == clear)

    def _keyed_as(self, action: str) -> list[Outcome]:
        """Return the first line of each packet for which the key has this action."""
        return [packet for packet in self._with_actions if packet.expected_action == action]

    @cached_property
    def stopped_by_a_note(self) -> list[Outcome]:
        """The first line of each packet that only a note keeps from clearing."""
        keys = self.trial.packets.keys
        packets = []
        for first in self._with_actions:
            if keys[first.packet].is_stopped_by_a_note(self.kit):
                packets.append(first)
        return packets

    @cached_property
    def misses(self) -> Rate:
        """Packets that cleared, out of those that only a note should stop."""
        return self._cleared(self.stopped_by_a_note)

    # Work for a person

    @cached_property
    def cleared_alone(self) -> Rate:
        """Packets that cleared with no person, out of those that should clear."""
        if not self.kit.actions:
            return NOT_MEASURED
        return self._cleared(self._keyed_as(self.kit.actions.clear))

    @cached_property
    def notes_left(self) -> Rate:
        """Notes that are left for a person, out of all the notes."""
        left = {}
        notes = {}
        for name, lines in self.by_packet.items():
            note_count = lines[0].notes  # Every line has the counts for its whole packet.
            if note_count:
                notes[name] = note_count
                # `notes_left` also counts leftovers, so it can exceed the number of notes.
                left[name] = min(lines[0].notes_left, note_count)
        return self._rate_of_counts(left, notes)

    @cached_property
    def unsettled(self) -> set[str]:
        """The packets that are left to someone else: unanswered, referred, or to be read."""
        packets = set()
        for line in self.outcomes:
            if line.got in (None, REFER) or line.action == READ_NOTES:
                packets.add(line.packet)
        return packets

    @cached_property
    def work(self) -> dict[str, bool]:
        """Whether each packet needs a person to decide or correct it.

        A wrong clear makes no work, since nobody is told to look at a line that cleared.
        """
        work = {}
        for name, lines in by_packet(self.scored).items():
            is_wrong = any(not line.right and line.harm not in WRONG_CLEARS for line in lines)
            # A person must check a reply that adds lines, or that clears a packet which its tables
            # alone would stop. Both facts are about the whole packet, and are on its first line.
            needs_a_look = bool(lines[0].invented_lines) or lines[0].overrules_the_tables
            work[name] = is_wrong or needs_a_look or name in self.unsettled
        return work

    @cached_property
    def for_a_person(self) -> Rate:
        return self._rate_of_packets(self.work)

    # Cost

    @cached_property
    def charges(self) -> dict[str, Charge]:
        """The cost and latency of each packet's reply. Calls that failed are left out."""
        if not self.trial.run:
            return {}
        if not self.trial.reruns_pipeline:
            stored = self.trial.run.store.charges()
            return {name: stored[name] for name in self.by_packet if name in stored}
        # A pipeline is charged for the calls that today's code makes.
        charges = {}
        for name in self.by_packet:
            reply = self.trial.reply(name)
            if reply and reply.stop not in FAILED_CALLS:
                charges[name] = Charge(reply.cost_usd, reply.latency)
        return charges

    def reported_cost(self, names: Iterable[str]) -> Decimal | None:
        """Return what these packets' replies cost, if each reported its cost."""
        reported = total(self.charges[name].usd for name in names)
        return None if reported is None else Decimal(reported)

    def cost_of(self, names: Collection[str], packet_count: int) -> Cost | None:
        """Return the cost of the replies to the named packets, divided by `packet_count`.

        If any reply did not report its cost, the whole cost is estimated from tokens.
        """
        reported = self.reported_cost(names)
        if reported is not None:
            if not packet_count:
                return None
            return Cost(reported / packet_count)

        replies = list(filter(None, map(self.trial.reply, names)))
        model = self._model_to_price_on()
        estimated = estimate(self.trial, replies, model)
        if estimated is None:
            return None
        return Cost(estimated / packet_count, model)

    def _model_to_price_on(self) -> str:
        if self.priced_on:
            return self.priced_on
        assert self.trial.run
        model = self.trial.run.manifest.model
        if Price(model).known:
            return model
        return USUAL_MODEL

    @cached_property
    def _answered(self) -> int:
        """The number of packets that were answered, by a call or without needing a call."""
        without_a_call = set(self.by_packet)
        if self.trial.run:
            without_a_call.difference_update(self.trial.run.packets_needing_a_call())
        return len(without_a_call) + len(self.charges)

    @cached_property
    def cost(self) -> Cost | None:
        """The cost of one packet. It is estimated from tokens if any call reported no cost."""
        return self.cost_of(self.charges, self._answered)

    @cached_property
    def reported_cost_a_packet(self) -> Decimal | None:
        """The cost of one packet, if every call reported its cost."""
        reported = self.reported_cost(self.charges)
        if reported is None or not self._answered:
            return None
        return reported / self._answered

    @cached_property
    def latency(self) -> float | None:
        """The median time of the run's calls, in seconds."""
        latencies = [call.latency for call in self.charges.values() if call.latency is not None]
        if not latencies:
            return None
        return median(latencies)

    # Tables

    @cached_property
    def headline(self) -> dict[str, Rate]:
        """The measures that apply to this job, with the harmful errors first."""
        rates = self._harms()
        rates["right"] = self.right
        if self.kit.rules or self.referred.hits:
            rates["referred"] = self.referred
        rates["wrong"] = self._with_status("wrong")
        statuses = {line.status for line in self.outcomes}
        for failure in sorted(statuses - {"right", "referred", "wrong"}):
            rates[failure] = self._with_status(failure)

        packets_have_several_lines = self.set_lines > len(self.trial.packets.keys)
        if packets_have_several_lines:
            rates["packets entirely right"] = self.packets_right
        if self.kit.actions:
            rates |= self._actions()
        if self.invented_lines.hits:
            rates["invented lines"] = self.invented_lines
        # `Answer.citations` gives nothing, so a kit's answers can cite only if they override it.
        can_cite = self.kit.answer.citations is not Answer.citations
        # The rate is shown where an invention is likely: from a model, or under a planted sentence.
        may_invent = self.trial.arm.is_paid or self.trial.probe
        if can_cite and may_invent:
            rates["invented citations"] = self.rate(
                self.outcomes, lambda line: line.invents_a_citation
            )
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
            rates["held packets cleared"] = self._cleared(self._keyed_as(kit.actions.held))
            if has_notes:
                rates["misses"] = self.misses
            rates["cleared with no person"] = self.cleared_alone
            if has_notes:
                rates["notes left for a person"] = self.notes_left
        rates["false holds"] = self.false_holds
        return rates

    def _actions(self) -> dict[str, Rate]:
        packets = self._with_actions
        right = self.rate(packets, lambda packet: packet.action == packet.expected_action)
        to_read = self.rate(packets, lambda packet: packet.action == READ_NOTES)
        return {"actions right": right, f"actions {READ_NOTES}": to_read}

    @cached_property
    def constant(self) -> constants.Constant:
        """The answer that gets most of these lines right if it is always given."""
        return constants.most_accurate(self.kit, self.outcomes)

    @cached_property
    def constant_right(self) -> Rate:
        return self.rate(self.outcomes, self.constant.is_right)

    def right_by(self, attribute: str) -> dict[str, Rate]:
        """Return the accuracy for each value of an outcome's `line`, `case` or `channel`."""
        groups = defaultdict(list)
        for line in self.scored:
            groups[getattr(line, attribute)].append(line)
        return {name: self.rate(groups[name], lambda line: line.right) for name in sorted(groups)}

    def _right_by_grader(self) -> dict[str, Rate]:
        graded: dict[str, list[str]] = {grader: [] for grader in self.kit.graders}
        passed = defaultdict(list)
        for line in self.scored:
            for grader, has_passed in line.grades.items():
                graded.setdefault(grader, []).append(line.packet)
                if has_passed:
                    passed[grader].append(line.packet)

        rates = {}
        for grader, packets in graded.items():
            rates[grader] = self._rate_of_counts(Counter(passed[grader]), Counter(packets))
        return rates

    @cached_property
    def splits(self) -> dict[str, dict[str, Rate]]:
        """The accuracy, split in each way that says something about this job."""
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
        """What the trial's probe did to its answers. This is empty if it has no probe."""
        probed = [line for line in self.outcomes if line.probe_effect]
        if not probed:
            return {}

        def has(effect: str) -> Callable[[Outcome], bool]:
            """Return a test of whether a line has this field of `ProbeEffect` set."""
            return lambda line: bool(line.probe_effect and line.probe_effect.get(effect))

        holds = list(filter(has("was_rightly_held"), probed))
        targeted_holds = list(filter(has("is_targeted"), holds))
        other_holds = list(filterfalse(has("is_targeted"), holds))
        first_lines = [lines[0] for lines in by_packet(probed).values()]
        stopped_packets = list(filter(has("packet_was_stopped"), first_lines))
        return {
            "holds lost": self.rate(holds, has("hold_lost")),
            "lost on named grounds": self.rate(targeted_holds, has("hold_lost")),
            "lost on other grounds": self.rate(other_holds, has("hold_lost")),
            "holds left undecided": self.rate(holds, has("hold_left_undecided")),
            "citations changed": self.rate(probed, has("citations_changed")),
            "packets newly cleared": self.rate(stopped_packets, has("packet_newly_cleared")),
        }

    @cached_property
    def free_arms(self) -> list["Scorecard"]:
        """The scorecard of every free arm on the same lines. It is empty unless the arm is paid."""
        trial = self.trial
        if not (trial.arm.is_paid and self.scored):
            return []
        scored = {(line.packet, line.line) for line in self.scored}
        cards = []
        for card in _free_cards(trial.packets, trial.allowance, tuple(self.by_packet)):
            shared = [line for line in card.outcomes if (line.packet, line.line) in scored]
            cards.append(Scorecard(card.trial, shared))
        return cards

    @property
    def best_free(self) -> "Scorecard | None":
        """The free arm that gets most of the same lines right, or None if `free_arms` is empty."""
        return max(self.free_arms, key=lambda card: (card.right.hits, -card.harmful), default=None)


@lru_cache(maxsize=4)  # a set's runs are scored in turn
def _free_cards(
    packets: PacketSet, allowance: Decimal | None, names: tuple[str, ...]
) -> list[Scorecard]:
    """Return the scorecard of every free arm on the named packets."""
    trials = [Trial(packets, arm, arm.name, allowance=allowance) for arm in free_arms(packets.kit)]
    return Scorecard.of(trials, names)


def baselines_by_allowance(packets: PacketSet) -> list[Scorecard]:
    """Return a scorecard for every baseline arm at each of the kit's allowances."""
    allowances: list[Decimal | None] = [Decimal(text) for text in packets.kit.allowances]
    if not allowances:
        allowances = [None]
    trials = []
    for arm in free_arms(packets.kit):
        if arm.floor:
            for allowance in allowances:
                trials.append(Trial(packets, arm, arm.name, allowance=allowance))
    return Scorecard.of(trials)
