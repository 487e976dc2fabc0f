"""Works out the verdict from all the runs of a set. Nothing that a command selects reaches it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from ...core.errors import ReconError
from ...core.text import counted
from ..grading.gates import Gate, gates_of
from ..grading.scorecard import Scorecard
from ..grading.selection import Selection
from ..grading.stats import Gain
from ..grading.trials import Trial, label_of
from ..runs.run import runs_of
from ..runs.standing import repeats_of, standing_of
from ..sets import keygate
from ..sets.packet_set import PacketSet
from ..workspace import Workspace
from . import wording
from .assessing import Candidate, Finding, assess
from .judging_sets import can_judge, deciding_set
from .result import Verdict, Worth


def verdict_on(workspace: Workspace, packets: PacketSet, priced_on: str | None = None) -> Verdict:
    """`priced_on` is the model at whose price a cost that was not reported is estimated."""
    packets = deciding_set(workspace, packets)
    if not can_judge(packets):
        return Verdict(packets, Worth.NOT_KNOWN, (wording.cannot_judge(packets),))
    try:
        keygate.require(packets)
        verdict = decide(packets, _runs(workspace, packets, priced_on), _gates(workspace, packets))
    except ReconError as error:  # what cannot be read may be the run that did harm
        return Verdict(packets, Worth.NOT_KNOWN, (f"Not known, since {error}",))

    caveat = wording.overrides_caveat(workspace)
    return replace(verdict, sentences=(*verdict.sentences, caveat)) if caveat else verdict


class Verdicts:
    """Works out each set's verdict once, however many reports of one command print it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._known: dict[str, Verdict] = {}

    def on(self, sets: Iterable[PacketSet]) -> list[Verdict]:
        verdicts = {}
        for graded in dict.fromkeys(sets):
            packets = deciding_set(self._workspace, graded)
            if str(packets) not in self._known:
                self._known[str(packets)] = verdict_on(self._workspace, packets)
            verdicts[str(packets)] = self._known[str(packets)]
        return list(verdicts.values())


def _gates(workspace: Workspace, packets: PacketSet) -> list[Gate]:
    gates = []
    for gate in gates_of(workspace):
        if str(packets) in map(str, gate.sets(workspace, packets.name)):
            gates.append(gate)
    return gates


def _runs(workspace: Workspace, packets: PacketSet, priced_on: str | None) -> list[Candidate]:
    candidates = []
    for run in runs_of(packets):
        if run.is_empty() or run.manifest.inject:
            continue
        trial = Selection(workspace).of_run(packets, run, borrows=True)
        if trial.problem or not trial.scope():
            continue
        (card,) = Scorecard.of([trial])
        card.priced_on = priced_on
        candidate = Candidate(
            name=trial.label,
            card=card,
            cost=card.cost,
            date=run.manifest.created[:10],
            model=run.manifest.model if run.manifest.version is None else None,
            flaw=_flaw(trial, card),
            repeats=frozenset(map(label_of, repeats_of(trial))),
        )
        candidates.append(candidate)
    return candidates


def _flaw(trial: Trial, card: Scorecard) -> str | None:
    standing = standing_of(trial)
    if standing.unanswered:
        return f"it is unfinished, with no reply for {counted(standing.unanswered, 'packet')}"
    if not standing.is_current:
        return "its arm or its packets have changed since"
    if card.partial:
        return f"it covers only {len(card.asked)} of {card.set_lines} lines"
    return None


def decide(packets: PacketSet, runs: Sequence[Candidate], gates: Sequence[Gate]) -> Verdict:
    """Recommends the cheapest of the runs that cannot be told apart from the best."""
    runs = sorted(runs, key=lambda run: run.name)
    left_out = [wording.left_out(run) for run in runs if run.flaw]
    whole = [run for run in runs if not run.flaw]
    if not whole:
        return Verdict(packets, Worth.NOT_KNOWN, (wording.no_run(packets), *left_out))

    # A part of a run cannot vouch for its settings, but it can show that they do harm.
    findings = {run: assess(run, gates) for run in runs if not (run.flaw and run.is_safe)}
    speaking = list(dict.fromkeys(_worst_repeat(run, findings) for run in whole))
    best = min(speaking, key=lambda run: _rank(run, findings[run]))
    tied = [run for run in speaking if _is_tied(run, best, findings)]
    chosen = min(tied, key=lambda run: (_price(run), _rank(run, findings[run])))

    sentences = wording.about_the_chosen(chosen, findings[chosen], gates)
    for run in whole:
        if run is chosen:
            continue
        if run in tied:
            sentences.append(wording.tied(run))
        else:
            sentences.append(wording.beside(run, _worst_repeat(run, findings)))
    return Verdict(
        packets,
        findings[chosen].worth,
        (*sentences, *left_out),
        run=chosen.name,
        right=chosen.card.right,
        cost=chosen.cost,
        date=chosen.date,
    )


def _rank(run: Candidate, finding: Finding) -> tuple[object, ...]:
    """The best run has the lowest rank."""
    return -finding.worth, run.harm, sum(run.burden.values()), sum(run.errors.values()), run.name


def _worst_repeat(run: Candidate, findings: Mapping[Candidate, Finding]) -> Candidate:
    """A lucky repeat does not speak for its settings."""
    repeats = [other for other in findings if other is run or other.name in run.repeats]
    return max(repeats, key=lambda repeat: _rank(repeat, findings[repeat]))


def _is_tied(run: Candidate, best: Candidate, findings: Mapping[Candidate, Finding]) -> bool:
    if findings[run].worth != findings[best].worth or run.harm != best.harm:
        return False
    is_more_work = Gain.of(run.burden, best.burden).is_shown
    is_less_accurate = Gain.of(run.errors, best.errors).is_shown
    return not (is_more_work or is_less_accurate)


def _price(run: Candidate) -> Decimal:
    return run.cost.a_packet if run.cost else Decimal("Infinity")
