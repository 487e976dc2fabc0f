"""A comparison, in words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from textwrap import wrap

from ...core.errors import ReconError
from ...core.text import columns, counted, dollars
from ..grading.cascades import both_to_clear, one_then_the_other
from ..grading.comparison import Comparison, Stakes, repeats_of, scorecards, steadiness
from ..grading.outcomes import Outcome
from ..grading.scorecard import Scorecard
from ..grading.selection import Selection
from ..runs.spending import drift
from .purchases import overrides_caveat
from .terminal import side_by_side, spending, steadiness_line
from .verdicts import can_judge

MOST_LISTED = 12
COMPARED = (
    *("false clears", "unsupported clears", "misses", "cleared with no person"),
    *("notes left for a person", "referred"),
)
_CORE_IS_EASY = (
    "note-patterns knows core's wordings, so a buying verdict needs inbox or your own set."
)


def _listed(title: str, outcomes: Sequence[Outcome], everything: bool) -> list[str]:
    names = [f"{o.packet}:{o.line}" for o in outcomes[: None if everything else MOST_LISTED]]
    more = (
        f" and {len(outcomes) - len(names)} more (--all lists them)"
        if outcomes[len(names) :]
        else ""
    )
    text = f"{title}: {', '.join(names)}{more}"
    return (
        wrap(text, 100, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
        if names
        else []
    )


def _changes(comparison: Comparison, everything: bool) -> Iterator[str]:
    base, other = comparison.base, comparison.other
    yield (
        f"{other.trial.label} against {base.trial.label}: {len(comparison.fixed)} fixed and "
        f"{len(comparison.broken)} broken"
    )
    fixed, broken = (
        Counter((o.channel, o.case) for o in each) for each in (comparison.fixed, comparison.broken)
    )
    rows = [(*case, fixed[case], broken[case]) for case in sorted(fixed.keys() | broken.keys())]
    yield from columns([("channel", "case", "fixed", "broken"), *rows], "  ") if rows else ()
    yield from _listed("fixed", comparison.fixed, everything) + _listed(
        "broken", comparison.broken, everything
    )
    yield (
        f"  packets: {comparison.better} better, {comparison.worse} worse; exact sign test p = "
        f"{comparison.p:.3g}"
    )
    for name in COMPARED:
        if name in base.headline:
            before, after = base.headline[name], other.headline[name]
            yield f"  {name}: {before} -> {after} ({after.hits - before.hits:+})"
    if comparison.extra_lines > 0:
        yield f"  {comparison.extra_lines} extra right lines, {comparison.price()}"
    if base.trial.run and other.trial.run:
        yield f"  changed: {'; '.join(comparison.changed()) or 'nothing'}"
    if moved := other.trial.run and drift(other.trial.packets, other.trial.run):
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


def _verdict(cards: Sequence[Scorecard]) -> str:
    """About the safest of the challengers, and the most accurate of those."""
    best = min(cards[1:], key=lambda card: (card.harmful, -card.right.hits))
    part = f"{counted(len(best.by_packet), 'packet')} of " if best.partial else ""
    return f"On {part}{cards[0].trial.packets}, {Comparison(cards[0], best).verdict()}."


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
    workspace, kit = selection.workspace, packets.kit
    yield from side_by_side(cards)
    yield from _runs(cards)
    for pair in (Comparison(cards[0], card) for card in cards[1:]):
        yield from ("", *_changes(pair, everything))
        yield from _break_even(pair, stakes) if stakes else ()
    shared = list(cards[0].by_packet)
    groups = (repeats_of(card.trial, shared, selection) for card in cards)
    for trials in {str(group): group for group in groups if group[1:]}.values():
        yield from ("", *_repeats(Scorecard.of(trials, shared), everything))
    on_core = not can_judge(packets)
    yield from filter(None, [overrides_caveat(workspace)])
    yield from ("", _CORE_IS_EASY) if on_core else ("",)
    yield _verdict(cards)
    if on_core and on_field:
        with suppress(ReconError):  # they may have no run on field
            harder = scorecards(selection, workspace.existing_set(kit, "field"), on_field)
            if _same_models(cards, harder):
                yield from (*_runs(harder), _verdict(harder))


def cascades(first: Scorecard, second: Scorecard, stakes: Stakes | None) -> Iterator[str]:
    then, both = one_then_the_other(first, second), both_to_clear(first, second)
    cards = [first, second, then, both]
    heading = ["false clears", "unsupported", "misses", "right", "for a person", "1,000 packets"]
    rows: list[list[object]] = [
        [first.trial.packets, *heading, *(["a month, with errors"] if stakes else [])]
    ]
    for card in cards:
        cost = card.cost
        row: list[object] = [
            f"  {card.trial.label}",
            card.false_clears,
            card.unsupported_clears,
            card.misses,
        ]
        row += [
            card.right,
            card.for_a_person,
            cost._replace(a_packet=cost.a_packet * 1000) if cost else "unknown",
        ]
        if stakes:
            row.append(dollars(cost and (cost.a_packet + stakes.errors_cost(card)) * stakes.volume))
        rows.append(row)
    yield from columns(rows)
    asked = f"{second.trial.label} is asked about"
    yield f'"then": {asked} the {len(then.passed_on)} packets that the first does not settle.'
    yield f'"both": {asked} the {len(both.passed_on)} packets in which the first clears anything.'
    priced_on = (card.cost.estimated_on for card in cards if card.cost)
    if models := " and ".join(dict.fromkeys(filter(None, priced_on))):
        yield f'"about" is an estimate at the price of {models} (--on), and leaves out reasoning.'
