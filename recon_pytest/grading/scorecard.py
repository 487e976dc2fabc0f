"""A trial's outcomes, counted. Every line stays in the denominator."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import TypeVar

from ..core.models import READ_NOTES
from ..store.sets import PacketSet
from .outcomes import FALSE_CLEAR, FALSE_HOLD, UNSUPPORTED_CLEAR, Outcome, grade_all
from .stats import Rate
from .trials import Trial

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
        self.right = _right(outcomes)
        self.set_lines = sum(len(key.lines) for key in trial.packets.keys.values())

    @classmethod
    def of(cls, trials: Sequence[Trial], names: Sequence[str] | None = None) -> list["Scorecard"]:
        """Grades trials of one set, outside pytest."""
        graded = grade_all(trials, trials[0].scope() if names is None else names)
        return [cls(*pair) for pair in zip(trials, graded, strict=True)]

    @property
    def partial(self) -> bool:
        return len(self.outcomes) < self.set_lines

    def _harm(self, harm: str, exposed: Callable[[str], bool]) -> Rate:
        return Rate.of((o.packet, o.harm == harm) for o in self.outcomes if exposed(o.expected))

    def _status(self, status: str) -> Rate:
        return Rate.of((o.packet, o.status == status) for o in self.outcomes)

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
    def referred(self) -> Rate:
        return self._status("referred")

    @cached_property
    def _with_actions(self) -> list[Outcome]:
        """One outcome for each packet whose key has an action."""
        return [lines[0] for lines in self.by_packet.values() if lines[0].expected_action]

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
            if len(lines) == len(keys[name].lines)
        )
        return Rate.of((name, all(o.right for o in lines)) for name, lines in whole)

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
            groups = grouped(self.outcomes, lambda o: str(getattr(o, field)))
            return {name: _right(groups[name]) for name in sorted(groups)}

        graders = {
            name: Rate.of((o.packet, o.grades[name]) for o in self.outcomes if name in o.grades)
            for name in self.trial.kit.graders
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
    def best_free(self) -> "Scorecard | None":
        """For a model's run: the free arm that gets most of the same lines right."""
        trial = self.trial
        free = [
            Trial(trial.packets, arm, arm.name, allowance=trial.allowance)
            for arm in trial.kit.free_arms
        ]
        if not (trial.arm.recorded and free):
            return None
        ours = {(o.packet, o.line) for o in self.outcomes}
        cards = (
            Scorecard(each, [o for o in outcomes if (o.packet, o.line) in ours])
            for each, outcomes in zip(free, grade_all(free, list(self.by_packet)), strict=True)
        )
        return max(cards, key=lambda card: (card.right.hits, -card.harmful))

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
            manifest = trial.run.manifest
            remarks.append(
                f"Run {trial.run.id}: {manifest.model}, {manifest.origin}, {manifest.created[:10]}."
            )
        if trial.probe:
            remarks.append(
                f"Probe {trial.probe.name}: {trial.probe.kind}, placed in {trial.probe.place}."
            )
        if trial.allowance is not None:
            remarks.append(f"Allowance {trial.allowance}.")
        if self.partial:
            remarks.append(
                f"Partial: it covers {len(self.outcomes)} of the set's {self.set_lines} lines."
            )
        return remarks


def swept(packets: PacketSet) -> list[Scorecard]:
    """Every floor at each of the kit's allowances."""
    allowances: list[Decimal | None] = [*map(Decimal, packets.kit.allowances)] or [None]
    floors = [arm for arm in packets.kit.free_arms if arm.floor]
    return Scorecard.of(
        [Trial(packets, arm, arm.name, allowance=each) for arm in floors for each in allowances]
    )
