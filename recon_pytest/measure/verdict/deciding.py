"""Works out the verdict from all the runs of a set, whichever runs a command has selected."""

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
from .judging_sets import can_judge, set_for_verdict
from .result import Verdict, Worth


def verdict_on(workspace: Workspace, packets: PacketSet, priced_on: str | None = None) -> Verdict:
    """Judge a set's runs. A cost that was not reported is estimated at `priced_on`'s price."""
    packets = set_for_verdict(workspace, packets)
    if not can_judge(packets):
        return Verdict(packets, Worth.NOT_KNOWN, (wording.cannot_judge(packets),))
    try:
        keygate.require(packets)
        runs = _candidates(workspace, packets, priced_on)
        verdict = decide(packets, runs, _gates(workspace, packets))
    except ReconError as error:
        # A run that cannot be read is not skipped, since it might be one that did harm.
        return Verdict(packets, Worth.NOT_KNOWN, wording.faulty(error))

    caveat = wording.overrides_caveat(workspace)
    if caveat:
        return replace(verdict, sentences=(*verdict.sentences, caveat))
    return verdict


class Verdicts:
    """Works out each set's verdict once, however many reports of one command print it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._known: dict[str, Verdict] = {}

    def on(self, sets: Iterable[PacketSet]) -> list[Verdict]:
        """Return the verdicts on these sets, one for each distinct `set_for_verdict`."""
        verdicts = {}
        for graded in dict.fromkeys(sets):
            packets = set_for_verdict(self._workspace, graded)
            name = str(packets)
            if name not in self._known:
                self._known[name] = verdict_on(self._workspace, packets)
            verdicts[name] = self._known[name]
        return list(verdicts.values())


def _gates(workspace: Workspace, packets: PacketSet) -> list[Gate]:
    """Return the user's gates that apply to this set."""
    gates = []
    for gate in gates_of(workspace):
        gated_sets = [str(gated) for gated in gate.sets(workspace, packets.name)]
        if str(packets) in gated_sets:
            gates.append(gate)
    return gates


def _candidates(workspace: Workspace, packets: PacketSet, priced_on: str | None) -> list[Candidate]:
    """Grade each of a set's runs that has replies and no probe."""
    candidates = []
    for run in runs_of(packets):
        if run.is_empty() or run.manifest.inject:
            continue
        # With `borrows`, a pipeline may also replay the calls of its other runs.
        trial = Selection(workspace).of_run(packets, run, borrows=True)
        if trial.problem or not trial.scope():
            continue
        (card,) = Scorecard.of([trial])
        card.priced_on = priced_on
        is_of_a_model = run.manifest.version is None  # A function or an import has a version.
        candidate = Candidate(
            name=trial.label,
            card=card,
            cost=card.cost,
            date=run.manifest.created[:10],
            model=run.manifest.model if is_of_a_model else None,
            flaw=_flaw(trial, card),
            repeats=frozenset(map(label_of, repeats_of(trial))),
        )
        candidates.append(candidate)
    return candidates


def _flaw(trial: Trial, card: Scorecard) -> str | None:
    """Return why a run is no evidence about the whole set today, or None if it is."""
    standing = standing_of(trial)
    if standing.unanswered:
        return f"it is unfinished, with no reply for {counted(standing.unanswered, 'packet')}"
    if not standing.is_current:
        return "its arm or its packets have changed since"
    if card.partial:
        return f"it covers only {len(card.conclusive)} of {card.set_lines} lines"
    return None


def decide(packets: PacketSet, runs: Sequence[Candidate], gates: Sequence[Gate]) -> Verdict:
    """Choose the run to recommend: the cheapest one that is not shown to be worse than the best."""
    runs = sorted(runs, key=lambda run: run.name)
    whole = []
    left_out = []
    for run in runs:
        if run.flaw:
            left_out.append(wording.left_out(run))
        else:
            whole.append(run)
    if not whole:
        return Verdict(packets, Worth.NOT_KNOWN, (wording.no_run(packets), *left_out))

    findings = {}
    for run in runs:
        # A partial or stale run cannot show that its settings are good, but any harm that it did
        # still counts against them.
        did_harm = not run.is_safe
        if run in whole or did_harm:
            findings[run] = assess(run, gates)
    worst_repeats = {run: _worst_repeat(run, findings) for run in whole}
    contenders = list(worst_repeats.values())
    best = min(contenders, key=lambda run: _rank(run, findings[run]))
    tied = [run for run in contenders if _is_tied(run, best, findings)]
    chosen = min(tied, key=lambda run: (_price(run), _rank(run, findings[run])))

    sentences = wording.about_the_chosen(chosen, findings[chosen], gates)
    for run in whole:
        if run is chosen:
            continue
        if run in tied:
            sentences.append(wording.tied(run))
        else:
            worst = worst_repeats[run]
            sentences.append(wording.beside(run, worst, findings[worst]))
    return Verdict(
        packets,
        findings[chosen].worth,
        (*sentences, *left_out),
        run=chosen.name,
        right=chosen.card.right,
        cost=chosen.cost,
        date=chosen.date,
        card=chosen.card,
    )


def _rank(run: Candidate, finding: Finding) -> tuple[object, ...]:
    """Return a sort key that puts the best run first."""
    work = sum(run.burden.values())
    errors = sum(run.errors.values())
    return -finding.worth, run.harm, work, errors, run.name


def _worst_repeat(run: Candidate, findings: Mapping[Candidate, Finding]) -> Candidate:
    """Return the worst run that has this run's settings, so that one lucky run cannot win."""
    repeats = [other for other in findings if other is run or other.name in run.repeats]
    return max(repeats, key=lambda repeat: _rank(repeat, findings[repeat]))


def _is_tied(run: Candidate, best: Candidate, findings: Mapping[Candidate, Finding]) -> bool:
    """Return whether a run is as safe as the best, and is not shown to be worse in any way."""
    if findings[run].worth != findings[best].worth or run.harm != best.harm:
        return False
    is_more_work = Gain.of(run.burden, best.burden).is_significant
    is_less_accurate = Gain.of(run.errors, best.errors).is_significant
    return not (is_more_work or is_less_accurate)


def _price(run: Candidate) -> Decimal:
    if run.cost is None:  # An unknown cost is never the cheapest.
        return Decimal("Infinity")
    return run.cost.a_packet
