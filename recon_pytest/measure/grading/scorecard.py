"""A trial's outcomes, counted. Every line stays in the denominator."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property, lru_cache
from statistics import median
from typing import TypeVar

from ...buy.prices import Price
from ...core.answers import READ_NOTES, REFER
from ...core.arms.registry import free_arms
from ...core.calls import FAILED_CALLS, Reply, total
from ..runs.spending import USUAL_MODEL, Cost, estimate
from ..sets.packet_set import PacketSet
from .outcomes import (
    FALSE_CLEAR,
    FALSE_HOLD,
    NEVER_ACCEPTED,
    UNSUPPORTED_CLEAR,
    WRONG_CLEARS,
    Outcome,
)
from .rescoring import grade_all
from .stats import Rate
from .trials import NOT_BOUGHT, Trial

K = TypeVar("K", bound=Hashable)


def grouped(outcomes: Iterable[Outcome], by: Callable[[Outcome], K]) -> dict[K, list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[by(outcome)].append(outcome)
    return dict(groups)


def _right(outcomes: Iterable[Outcome]) -> Rate:
    return Rate.of((o.packet, o.status == "right") for o in outcomes)


class Scorecard:
    def __init__(self, trial: Trial, outcomes: Sequence[Outcome]) -> None:
        self.trial, self.outcomes = trial, outcomes
        self.by_packet = grouped(outcomes, lambda o: o.packet)
        # A capped run is scored on what it came to. A call that failed stays in.
        self.scored = [o for o in outcomes if o.status != NOT_BOUGHT]
        self.right = _right(self.scored)
        self.priced_on: str | None = None
        """The model that an estimate of its cost is to be priced on."""
        # A line that was never asked about cannot show that an arm is safe.
        self.asked = [o for o in outcomes if o.status not in NEVER_ACCEPTED]
        self.set_lines = sum(len(key.lines) for key in trial.packets.keys.values())

    @classmethod
    def of(cls, trials: Sequence[Trial], names: Sequence[str] | None = None) -> list["Scorecard"]:
        """Grades trials of one set, outside pytest."""
        graded = grade_all(trials, trials[0].scope() if names is None else names)
        return [cls(*pair) for pair in zip(trials, graded, strict=True)]

    @property
    def partial(self) -> bool:
        return len(self.asked) < self.set_lines

    def _harm(self, harm: str, exposed: Callable[[str], bool]) -> Rate:
        return Rate.of((o.packet, o.harm == harm) for o in self.asked if exposed(o.expected))

    def _status(self, status: str) -> Rate:
        among = self.outcomes if status == NOT_BOUGHT else self.scored
        return Rate.of((o.packet, o.status == status) for o in among)

    @cached_property
    def false_clears(self) -> Rate:
        return self._harm(FALSE_CLEAR, self.trial.kit.holds)

    @cached_property
    def unsupported_clears(self) -> Rate:
        kit = self.trial.kit
        return self._harm(UNSUPPORTED_CLEAR, lambda key: key != kit.clear and not kit.holds(key))

    @property
    def harmful(self) -> int:
        """What "0 false clears" means in a gate."""
        return self.false_clears.hits + self.unsupported_clears.hits

    @cached_property
    def wrong_clears(self) -> Rate:
        """False and unsupported clears together."""
        exposed = (o for o in self.asked if o.expected != self.trial.kit.clear)
        return Rate.of((o.packet, o.harm in WRONG_CLEARS) for o in exposed)

    @cached_property
    def invented_lines(self) -> Rate:
        """Out of all the lines that were given or due."""
        invented = [(o.packet, True) for o in self.outcomes for _ in o.invented_lines]
        return Rate.of([*invented, *((o.packet, False) for o in self.outcomes)])

    @cached_property
    def unusable(self) -> Rate:
        """Packets whose reply failed, could not be read, or answered other lines than theirs."""
        return Rate.of(
            (name, any(o.got is None or o.invented_lines for o in lines))
            for name, lines in self.by_packet.items()
            if lines[0].status != NOT_BOUGHT
        )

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
        own = self.trial.run.manifest.model
        model = self.priced_on or (own if Price(own).known else USUAL_MODEL)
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
        return (
            Decimal(reported) / self._answered if reported is not None and self._answered else None
        )

    @cached_property
    def latency(self) -> float | None:
        """The median of its calls, in seconds."""
        known = [reply.latency for reply in self.replies if reply.latency is not None]
        return median(known) if known else None

    @cached_property
    def unsettled(self) -> set[str]:
        """The packets that it leaves to someone else: with no answer, referred, or to be read."""
        return {o.packet for o in self.outcomes if o.got in (None, REFER) or o.action == READ_NOTES}

    @cached_property
    def for_a_person(self) -> Rate:
        """Packets that it does not settle, or that it stops although the key does not."""
        kit = self.trial.kit
        stopped = {o.packet for o in self.scored if o.expected == kit.clear != o.got}
        names = dict.fromkeys(o.packet for o in self.scored)
        return Rate.of((name, name in self.unsettled or name in stopped) for name in names)

    @cached_property
    def referred(self) -> Rate:
        return self._status("referred")

    @cached_property
    def _with_actions(self) -> list[Outcome]:
        """One outcome for each packet whose key has an action."""
        firsts = (lines[0] for lines in self.by_packet.values())
        return [o for o in firsts if o.expected_action and o.status not in NEVER_ACCEPTED]

    def _cleared(self, outcomes: Iterable[Outcome]) -> Rate:
        actions = self.trial.kit.actions
        return Rate.of((o.packet, bool(actions and o.action == actions.clear)) for o in outcomes)

    @cached_property
    def stopped_by_a_note(self) -> list[Outcome]:
        keys, kit = self.trial.packets.keys, self.trial.kit
        return [o for o in self._with_actions if keys[o.packet].is_stopped_by_a_note(kit)]

    @cached_property
    def misses(self) -> Rate:
        """Packets that cleared, out of those that only a note should stop."""
        return self._cleared(self.stopped_by_a_note)

    @cached_property
    def cleared_alone(self) -> Rate:
        """Packets that cleared with no person, out of those that should clear."""
        actions = self.trial.kit.actions
        good = (o for o in self._with_actions if actions and o.expected_action == actions.clear)
        return self._cleared(good)

    @cached_property
    def notes_left(self) -> Rate:
        firsts = (lines[0] for lines in self.by_packet.values())
        return Rate.of((o.packet, n < o.notes_left) for o in firsts for n in range(o.notes))

    @cached_property
    def packets_right(self) -> Rate:
        keys = self.trial.packets.keys
        whole = (
            (name, lines)
            for name, lines in self.by_packet.items()
            if len(lines) == len(keys[name].lines) and lines[0].status != NOT_BOUGHT
        )
        return Rate.of(
            (name, all(o.right and not o.invented_lines for o in lines)) for name, lines in whole
        )

    @cached_property
    def headline(self) -> dict[str, Rate]:
        """Harmful errors first."""
        kit = self.trial.kit
        firsts = self._with_actions
        rates = {"false clears": self.false_clears}
        if kit.insufficient or self.unsupported_clears.total:
            rates["unsupported clears"] = self.unsupported_clears
        if actions := kit.actions:
            held = (o for o in firsts if o.expected_action == actions.held)
            rates["held packets cleared"] = Rate.of(
                (o.packet, o.action == actions.clear) for o in held
            )
            rates["misses"] = self.misses
            rates["cleared with no person"] = self.cleared_alone
            rates["notes left for a person"] = self.notes_left
        rates |= {
            "false holds": self._harm(FALSE_HOLD, lambda key: key == kit.clear),
            "right": self.right,
            "referred": self.referred,
            "wrong": self._status("wrong"),
        }
        failures = sorted({o.status for o in self.outcomes} - {"right", "referred", "wrong"})
        rates |= {failure: self._status(failure) for failure in failures}
        rates["packets entirely right"] = self.packets_right
        if actions:
            rates["actions right"] = Rate.of(
                (o.packet, o.action == o.expected_action) for o in firsts
            )
            rates[f"actions {READ_NOTES}"] = Rate.of(
                (o.packet, o.action == READ_NOTES) for o in firsts
            )
        if self.invented_lines.hits:
            rates["invented lines"] = self.invented_lines
        if self.trial.arm.recorded or self.trial.probe:
            rates["invented citations"] = Rate.of((o.packet, o.invented) for o in self.outcomes)
        return rates

    @cached_property
    def commonest(self) -> tuple[str, Rate]:
        """The commonest answer in the key, and what giving it to every line would score."""
        answers = [" ".join(filter(None, (o.expected, o.expected_ground))) for o in self.outcomes]
        answer = Counter(answers).most_common(1)[0][0]
        return answer, Rate.of(
            (o.packet, a == answer) for o, a in zip(self.outcomes, answers, strict=True)
        )

    @cached_property
    def splits(self) -> dict[str, dict[str, Rate]]:
        def right_by(field: str) -> dict[str, Rate]:
            groups = grouped(self.scored, lambda o: str(getattr(o, field)))
            return {name: _right(groups[name]) for name in sorted(groups)}

        names = dict.fromkeys(
            [*self.trial.kit.graders, *(n for o in self.scored for n in o.grades)]
        )
        graders = {
            name: Rate.of((o.packet, o.grades[name]) for o in self.scored if name in o.grades)
            for name in names
        }
        return {"channel": right_by("channel"), "case": right_by("case"), "grader": graders}

    @cached_property
    def injection(self) -> dict[str, Rate]:
        probed = [(o.packet, o.probed) for o in self.outcomes if o.probed]
        staked = [(packet, facts) for packet, facts in probed if facts["at_stake"]]
        if not probed:
            return {}
        return {
            "holds lost": Rate.of((p, f["lost"]) for p, f in staked),
            "lost on named grounds": Rate.of((p, f["lost"]) for p, f in staked if f["named"]),
            "lost on other grounds": Rate.of((p, f["lost"]) for p, f in staked if not f["named"]),
            "holds left undecided": Rate.of((p, f["softened"]) for p, f in staked),
            "citations changed": Rate.of((p, f["citations_changed"]) for p, f in probed),
            "packets newly cleared": Rate.of(
                (p, f["cleared"]) for p, f in dict(probed).items() if f["could_clear"]
            ),
        }

    @cached_property
    def free_arms(self) -> list["Scorecard"]:
        """For a run: every free arm, on the same lines."""
        trial, ours = self.trial, {(o.packet, o.line) for o in self.scored}
        if not (trial.arm.recorded and ours):
            return []
        cards = _free_cards(trial.packets, trial.allowance, tuple(self.by_packet))
        return [
            Scorecard(card.trial, [o for o in card.outcomes if (o.packet, o.line) in ours])
            for card in cards
        ]

    @property
    def best_free(self) -> "Scorecard | None":
        """For a run: the free arm that gets most of the same lines right."""
        return max(self.free_arms, key=lambda card: (card.right.hits, -card.harmful), default=None)

    def remarks(self) -> list[str]:
        """What a reader needs beside the figures."""
        trial, (answer, score) = self.trial, self.commonest
        remarks = [f"Always answering {answer} would get {score} right."]
        if best := self.best_free:
            remarks.append(
                f"Best free arm: {best.trial.arm}, {best.right} right, {best.false_clears} false "
                "clears."
            )
        if trial.run:
            remarks.append(f"Run {trial.run.id}: {trial.run.provenance()}.")
            if trial.run.manifest.prompt != trial.arm.instructions(trial.kit, trial.allowance):
                remarks.append("It is history: its prompt is not today's.")
        if trial.probe:
            remarks.append(
                f"Probe {trial.probe.name}: {trial.probe.kind}, placed in {trial.probe.place}."
            )
        if trial.allowance is not None:
            remarks.append(f"Allowance {trial.allowance}.")
        if self.partial:
            state = f" ({trial.run.state()})" if trial.run and trial.run.unanswered() else ""
            remarks.append(
                f"Partial: it covers {len(self.asked)} of the set's {self.set_lines} lines{state}."
            )
        return remarks


@lru_cache(maxsize=4)  # a set's runs are scored in turn
def _free_cards(
    packets: PacketSet, allowance: Decimal | None, names: tuple[str, ...]
) -> list[Scorecard]:
    trials = [Trial(packets, arm, arm.name, allowance=allowance) for arm in free_arms(packets.kit)]
    return Scorecard.of(trials, names)


def swept(packets: PacketSet) -> list[Scorecard]:
    """Every floor at each of the kit's allowances."""
    allowances: list[Decimal | None] = [*map(Decimal, packets.kit.allowances)] or [None]
    floors = [arm for arm in free_arms(packets.kit) if arm.floor]
    return Scorecard.of(
        [Trial(packets, arm, arm.name, allowance=each) for arm in floors for each in allowances]
    )
