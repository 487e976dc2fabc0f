"""A comparison, in words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from textwrap import wrap

from ...core.errors import ReconError
from ...core.text import columns, counted, dollars
from ..grading.cascades import both_to_clear, one_then_the_other
from ..grading.comparison import Comparison, Stakes, scorecards, steadiness, with_its_repeats
from ..grading.outcomes import Outcome
from ..grading.scorecard import Scorecard
from ..grading.selection import Selection
from ..runs.spending import drift
from ..verdict.judging_sets import can_judge
from ..verdict.wording import overrides_caveat
from .tables import key_measures
from .terminal import measure_cells, side_by_side, spending, steadiness_line

MOST_LISTED = 12
_NOT_COMPARED = ("right", "packets entirely right")
_CORE_IS_EASY = (
    "note-patterns knows core's wordings, so a buying verdict needs inbox or your own set."
)


def _listed(title: str, outcomes: Sequence[Outcome], everything: bool) -> list[str]:
    if not outcomes:
        return []
    shown = outcomes if everything else outcomes[:MOST_LISTED]
    text = f"{title}: {', '.join(f'{line.packet}:{line.line}' for line in shown)}"
    if len(shown) < len(outcomes):
        text += f" and {len(outcomes) - len(shown)} more (--all lists them)"
    return wrap(text, 100, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)


def _where_it_changed(comparison: Comparison) -> list[str]:
    """Counts the fixed and broken lines by their case, or else by their field or class."""
    splits = comparison.base.splits
    by: list[str] = [name for name in ("channel", "case") if name in splits]
    by = by or ["line" if "line" in splits or comparison.base.kit.extracts else "expected"]

    def place(line: Outcome) -> tuple[str, ...]:
        return tuple(getattr(line, name) for name in by)

    fixed = Counter(map(place, comparison.fixed))
    broken = Counter(map(place, comparison.broken))
    rows = [(*where, fixed[where], broken[where]) for where in sorted(fixed | broken)]
    return columns([(*by, "fixed", "broken"), *rows], "  ") if rows else []


def _changes(comparison: Comparison, everything: bool) -> Iterator[str]:
    base = comparison.base
    other = comparison.other
    counts = f"{len(comparison.fixed)} fixed and {len(comparison.broken)} broken"
    yield f"{other.trial.label} against {base.trial.label}: {counts}"
    yield from _where_it_changed(comparison)
    yield from _listed("fixed", comparison.fixed, everything)
    yield from _listed("broken", comparison.broken, everything)
    packets = f"{comparison.better} better, {comparison.worse} worse"
    yield f"  packets: {packets}; exact sign test p = {comparison.p:.3g}"

    for name in key_measures([base]):
        if name in other.headline and name not in _NOT_COMPARED:
            before = base.headline[name]
            after = other.headline[name]
            yield f"  {name}: {before} -> {after} ({after.hits - before.hits:+})"
    if base.classes and other.classes:
        yield f"  macro F1: {base.classes.macro_f1:.3f} -> {other.classes.macro_f1:.3f}"
    if comparison.extra_lines > 0:
        yield f"  {counted(comparison.extra_lines, 'extra right line')}, {comparison.price()}"
    if base.trial.run and other.trial.run:
        yield f"  changed: {'; '.join(comparison.changed()) or 'nothing'}"
    moved = other.trial.run and drift(other.trial.packets, other.trial.run)
    if moved:
        yield from (f"  {line}" for line in moved.lines())


def _break_even(comparison: Comparison, stakes: Stakes) -> Iterator[str]:
    base, other = comparison.base, comparison.other
    saved, packets = stakes.errors_cost(base) - stakes.errors_cost(other), len(base.by_packet)
    month = f"  at {stakes.volume:,} packets a month, if they are like these:"
    yield (
        f"{month} errors and people cost {dollars(abs(saved) * stakes.volume)} "
        f"{'less' if saved >= 0 else 'more'}"
    )
    yield (
        f"    break-even: {dollars(saved)} a packet in extra model cost"
        if saved > 0
        else "    break-even: none, at any price"
    )
    if comparison.extra_cost is not None:
        extra = comparison.extra_cost / packets
        net = (saved - extra) * stakes.volume
        cost = f"{dollars(abs(extra))} a packet {'more' if extra >= 0 else 'less'}"
        if comparison.estimated_on:
            cost += f" (an estimate, on {comparison.estimated_on})"
        yield (
            f"    {other.trial.label} costs {cost}, so it {'saves' if net >= 0 else 'loses'} "
            f"{dollars(abs(net))} a month"
        )


def _repeats(cards: Sequence[Scorecard], everything: bool) -> Iterator[str]:
    lines = steadiness(cards)
    yield steadiness_line(cards)
    yield from side_by_side(cards)[: len(cards) + 1]
    for name in ("flip", "always wrong", *(["always right"] if everything else [])):
        yield from _listed(name, lines[name], everything)


def _finding(cards: Sequence[Scorecard]) -> str:
    """About the safest of the challengers, and the most accurate of those."""
    best = min(cards[1:], key=lambda card: (card.harmful, -card.right.hits))
    part = f"{counted(len(best.by_packet), 'packet')} of " if best.partial else ""
    return f"On {part}{cards[0].trial.packets}, {Comparison(cards[0], best).finding()}."


def _runs(cards: Sequence[Scorecard]) -> Iterator[str]:
    for card in cards:
        if run := card.trial.run:
            about = f"is run {run.id} of {run.provenance()}, {run.state()}. {spending(card) or ''}"
            yield f"  {card.trial.label} on {card.trial.packets} {about}".rstrip()


def _same_models(ours: Sequence[Scorecard], theirs: Sequence[Scorecard]) -> bool:
    runs = [(a.trial.run, b.trial.run) for a, b in zip(ours, theirs, strict=True)]
    return not any(b.unanswered() or a.manifest.differences(b.manifest) for a, b in runs if a and b)


def report(
    selection: Selection,
    cards: Sequence[Scorecard],
    stakes: Stakes | None,
    everything: bool,
    on_field: Sequence[str] = (),
) -> Iterator[str]:
    """`on_field` names the arms again, if their verdict on `field` may follow that on `core`."""
    packets = cards[0].trial.packets
    workspace = selection.workspace
    yield from side_by_side(cards)
    yield from _runs(cards)
    for card in cards[1:]:
        pair = Comparison(cards[0], card)
        yield ""
        yield from _changes(pair, everything)
        if stakes:
            yield from _break_even(pair, stakes)

    shared = list(cards[0].by_packet)
    groups = [with_its_repeats(card.trial, shared, selection) for card in cards]
    for trials in {str(group): group for group in groups if len(group) > 1}.values():
        yield ""
        yield from _repeats(Scorecard.of(trials, shared), everything)

    caveat = overrides_caveat(workspace)
    if caveat:
        yield caveat
    yield ""
    if not can_judge(packets):
        yield _CORE_IS_EASY
    yield _finding(cards)
    if on_field and not can_judge(packets):
        with suppress(ReconError):  # they may have no run on field
            harder = scorecards(selection, workspace.existing_set(packets.kit, "field"), on_field)
            if _same_models(cards, harder):
                yield from _runs(harder)
                yield _finding(harder)


def _cascade_cells(card: Scorecard, stakes: Stakes | None) -> dict[str, object]:
    measures = key_measures([card])
    cells = measure_cells(card, measures[: measures.index("right") + 1])
    del cells[""]  # the interval
    cost = card.cost
    cells["for a person"] = card.for_a_person
    cells["1,000 packets"] = cost._replace(a_packet=cost.a_packet * 1000) if cost else "unknown"
    if stakes:
        month = cost and (cost.a_packet + stakes.errors_cost(card)) * stakes.volume
        cells["a month, with errors"] = dollars(month)
    return cells


def cascades(first: Scorecard, second: Scorecard, stakes: Stakes | None) -> Iterator[str]:
    then = one_then_the_other(first, second)
    both = both_to_clear(first, second)
    cards = [first, second, then, both] if first.kit.clear else [first, second, then]
    rows: list[Sequence[object]] = [[first.trial.packets, *_cascade_cells(first, stakes)]]
    for card in cards:
        rows.append([f"  {card.trial.label}", *_cascade_cells(card, stakes).values()])
    yield from columns(rows)

    asked = f"{second.trial.label} is asked about"
    unsettled = counted(len(then.passed_on), "packet")
    yield f'"then": {asked} the {unsettled} that the first does not settle.'
    if both in cards:
        clearing = counted(len(both.passed_on), "packet")
        yield f'"both": {asked} the {clearing} in which the first clears anything.'
    priced_on = (card.cost.estimated_on for card in cards if card.cost)
    if models := " and ".join(dict.fromkeys(filter(None, priced_on))):
        yield f'"about" is an estimate at the price of {models} (--on), and leaves out reasoning.'
