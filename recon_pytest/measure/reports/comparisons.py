"""Puts a comparison of arms or runs into words, for the terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from textwrap import wrap

from ...core.errors import ReconError
from ...core.text import columns, counted, dollars
from ..grading.cascades import both_to_clear, one_then_the_other, priced_on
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
_TOLD_ELSEWHERE = ("right", "packets entirely right")
"""The measures whose change is already given as fixed and broken lines, and as packets."""
_CORE_IS_EASY = (
    "note-patterns knows core's wordings, so a buying verdict needs inbox or your own set."
)


def report(
    selection: Selection,
    cards: Sequence[Scorecard],
    stakes: Stakes | None,
    everything: bool,
    on_field: Sequence[str] = (),
) -> Iterator[str]:
    """Yield the lines of a report that compares the first scorecard with each of the others.

    If the set is too easy to judge a purchase, the arms named in `on_field` are also compared on
    the harder set `field`.
    """
    base = cards[0]
    yield from side_by_side(cards)
    yield from _runs(cards)
    for card in cards[1:]:
        comparison = Comparison(base, card)
        yield ""
        yield from _changes(comparison, everything)
        if stakes:
            yield from _break_even(comparison, stakes)

    for repeats in _groups_of_repeats(selection, cards):
        yield ""
        yield from _repeats(repeats, everything)

    caveat = overrides_caveat(selection.workspace)
    if caveat:
        yield caveat
    yield ""
    is_too_easy = not can_judge(base.trial.packets)
    if is_too_easy:
        yield _CORE_IS_EASY
    yield _finding(cards)
    if is_too_easy and on_field:
        yield from _finding_on_field(selection, cards, on_field)


def _runs(cards: Sequence[Scorecard]) -> Iterator[str]:
    """Say which run each scorecard is of."""
    for card in cards:
        run = card.trial.run
        if not run:
            continue
        about = f"is run {run.id} of {run.provenance()}, {run.state()}. {spending(card) or ''}"
        yield f"  {card.trial.label} on {card.trial.packets} {about}".rstrip()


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

    yield from _measures(base, other)
    if comparison.extra_lines > 0:
        yield f"  {counted(comparison.extra_lines, 'extra right line')}, {comparison.price()}"

    if not other.trial.run:
        return
    if base.trial.run:
        changed = "; ".join(comparison.setup_changes()) or "nothing"
        yield f"  changed: {changed}"
    usage_drift = drift(other.trial.packets, other.trial.run)
    if usage_drift:
        for line in usage_drift.lines():
            yield f"  {line}"


def _measures(base: Scorecard, other: Scorecard) -> Iterator[str]:
    for name in key_measures([base]):
        if name in other.headline and name not in _TOLD_ELSEWHERE:
            before = base.headline[name]
            after = other.headline[name]
            yield f"  {name}: {before} -> {after} ({after.hits - before.hits:+})"
    if base.classes and other.classes:
        yield f"  macro F1: {base.classes.macro_f1:.3f} -> {other.classes.macro_f1:.3f}"


def _where_it_changed(comparison: Comparison) -> list[str]:
    """Tabulate the fixed and broken lines by their case, or else by their field or class."""
    attributes = _attributes_to_group_by(comparison.base)

    def group_of(line: Outcome) -> tuple[str, ...]:
        return tuple(getattr(line, attribute) for attribute in attributes)

    fixed = Counter(map(group_of, comparison.fixed))
    broken = Counter(map(group_of, comparison.broken))
    if not fixed and not broken:
        return []
    rows: list[Sequence[object]] = [(*attributes, "fixed", "broken")]
    for group in sorted(fixed | broken):
        rows.append((*group, fixed[group], broken[group]))
    return columns(rows, "  ")


def _attributes_to_group_by(card: Scorecard) -> list[str]:
    attributes: list[str] = [name for name in ("channel", "case") if name in card.splits]
    if attributes:
        return attributes
    if "line" in card.splits or card.kit.extracts:
        return ["line"]
    return ["expected"]


def _listed(title: str, outcomes: Sequence[Outcome], everything: bool) -> list[str]:
    """Name the first few of these lines, or all of them if `everything` is set."""
    if not outcomes:
        return []
    shown = outcomes if everything else outcomes[:MOST_LISTED]
    names = ", ".join(f"{line.packet}:{line.line}" for line in shown)
    text = f"{title}: {names}"
    if len(shown) < len(outcomes):
        text += f" and {len(outcomes) - len(shown)} more (--all lists them)"
    return wrap(text, 100, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)


def _break_even(comparison: Comparison, stakes: Stakes) -> Iterator[str]:
    """Say what the other arm saves in a month, and the extra price at which it saves nothing."""
    saved_a_packet = stakes.errors_cost(comparison.base) - stakes.errors_cost(comparison.other)
    less_or_more = "less" if saved_a_packet >= 0 else "more"
    yield (
        f"  at {stakes.volume:,} packets a month, if they are like these: "
        f"errors and people cost {dollars(abs(saved_a_packet) * stakes.volume)} {less_or_more}"
    )
    if saved_a_packet > 0:
        yield f"    break-even: {dollars(saved_a_packet)} a packet in extra model cost"
    else:
        yield "    break-even: none, at any price"
    if comparison.extra_cost is None:
        return

    extra = comparison.extra_cost / len(comparison.base.by_packet)
    more_or_less = "more" if extra >= 0 else "less"
    cost = f"{dollars(abs(extra))} a packet {more_or_less}"
    if comparison.estimated_on:
        cost += f" (an estimate, on {comparison.estimated_on})"
    net = (saved_a_packet - extra) * stakes.volume
    saves_or_loses = "saves" if net >= 0 else "loses"
    label = comparison.other.trial.label
    yield f"    {label} costs {cost}, so it {saves_or_loses} {dollars(abs(net))} a month"


def _groups_of_repeats(
    selection: Selection, cards: Sequence[Scorecard]
) -> Iterator[list[Scorecard]]:
    """Yield the scorecards of each run that has repeats, together with those repeats."""
    packets = list(cards[0].by_packet)
    groups = {}
    for card in cards:
        trials = with_its_repeats(card.trial, packets, selection)
        if len(trials) > 1:
            # Two runs that repeat each other give the same group, which is reported once.
            groups[str(trials)] = trials
    for trials in groups.values():
        yield Scorecard.of(trials, packets)


def _repeats(cards: Sequence[Scorecard], everything: bool) -> Iterator[str]:
    yield steadiness_line(cards)
    yield from side_by_side(cards)[: len(cards) + 1]  # The heading, and a row for each run.
    lines = steadiness(cards)
    yield from _listed("flip", lines["flip"], everything)
    yield from _listed("always wrong", lines["always wrong"], everything)
    if everything:
        yield from _listed("always right", lines["always right"], everything)


def _finding(cards: Sequence[Scorecard]) -> str:
    """Compare the first scorecard with the safest of the others. Accuracy breaks a tie."""
    base = cards[0]
    best = min(cards[1:], key=lambda card: (card.harmful, -card.right.hits))
    scope = str(base.trial.packets)
    if best.partial:
        scope = f"{counted(len(best.by_packet), 'packet')} of {scope}"
    return f"On {scope}, {Comparison(base, best).finding()}."


def _finding_on_field(
    selection: Selection, cards: Sequence[Scorecard], names: Sequence[str]
) -> list[str]:
    """Compare the same arms on the harder set `field`, if they have the same runs there."""
    try:
        field = selection.workspace.existing_set(cards[0].kit, "field")
        field_cards = scorecards(selection, field, names)
        if not _have_the_same_settings(cards, field_cards):
            return []
        return [*_runs(field_cards), _finding(field_cards)]
    except ReconError:  # The arms may have no run on that set.
        return []


def _have_the_same_settings(cards: Sequence[Scorecard], others: Sequence[Scorecard]) -> bool:
    """Return whether each of the other runs is finished, and was bought like its counterpart."""
    for card, other in zip(cards, others, strict=True):
        run = card.trial.run
        other_run = other.trial.run
        if not (run and other_run):
            continue
        if other_run.unanswered() or run.manifest.differences(other_run.manifest):
            return False
    return True


def cascades(first: Scorecard, second: Scorecard, stakes: Stakes | None) -> Iterator[str]:
    """Yield the lines of a report on two arms, alone and with the second behind the first."""
    second_if_unsettled = one_then_the_other(first, second)
    cards = [first, second, second_if_unsettled]
    both_must_clear = None
    if first.kit.clear:
        both_must_clear = both_to_clear(first, second)
        cards.append(both_must_clear)

    rows: list[Sequence[object]] = [[first.trial.packets, *_cascade_cells(first, stakes)]]
    for card in cards:
        rows.append([f"  {card.trial.label}", *_cascade_cells(card, stakes).values()])
    yield from columns(rows)

    asked = f"{second.trial.label} is asked about"
    unsettled = counted(len(second_if_unsettled.passed_on), "packet")
    yield f'"then": {asked} the {unsettled} that the first does not settle.'
    if both_must_clear:
        clearing = counted(len(both_must_clear.passed_on), "packet")
        yield f'"both": {asked} the {clearing} in which the first clears anything.'
    models = priced_on(card.cost for card in cards)
    if models:
        yield f'"about" is an estimate at the price of {models} (--on), and leaves out reasoning.'


def _cascade_cells(card: Scorecard, stakes: Stakes | None) -> dict[str, object]:
    """Return one row of the table of cascades, by the heading of each column."""
    measures = key_measures([card])
    up_to_right = measures[: measures.index("right") + 1]
    cells = measure_cells(card, up_to_right)
    del cells[""]  # The column with no heading holds the interval of "right".
    cells["for a person"] = card.for_a_person

    cost = card.cost
    if cost:
        cells["1,000 packets"] = cost._replace(a_packet=cost.a_packet * 1000)
    else:
        cells["1,000 packets"] = "unknown"
    if stakes:
        month = None
        if cost:
            month = (cost.a_packet + stakes.errors_cost(card)) * stakes.volume
        cells["a month, with errors"] = dollars(month)
    return cells
