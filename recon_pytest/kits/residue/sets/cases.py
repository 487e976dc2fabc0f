"""The cases that the residue generator plants. Each writes its own label, and asks no rule."""

from datetime import timedelta
from decimal import Decimal

from recon_pytest import values
from recon_pytest.generation import CLEAR, HELD, INSUFFICIENT, Case, Memo, inbox

from ..models import ASSAY, CERTIFICATE, SPRAY, Concentration
from .draft import Draft, DraftResult, spelled, total_of

BUYERS = ("Brightmart", "Harrowgate Foods", "Pellam Stores")
CLEAN_SHAPES = {
    "plain": 55,
    "at-limit": 14,
    "trace": 9,
    "absent": 9,
    "banned-but-absent": 8,
    "withdrawn-later": 5,
}
"""The ways in which a line can be clean, each with its chance in a hundred."""


# Cases that the tables clear


def clean(draft: Draft) -> None:
    (shape,) = draft.rng.choices(list(CLEAN_SHAPES), weights=list(CLEAN_SHAPES.values()))
    if shape == "banned-but-absent":
        line = draft.add_unlisted_line()
        line.make_unquantified(detected=False)
        withdrawal_day = draft.past_day()
        is_prohibited = draft.rng.choice([True, False])
        if is_prohibited:
            draft.prohibit(line)
        else:
            draft.withdraw(line, withdrawal_day)
        return

    line = draft.add_clean_line()
    if shape == "at-limit":
        draft.set_value(line, draft.limit_of(line))
    elif shape == "withdrawn-later":
        draft.withdraw(line, draft.future_day())
    elif shape == "trace":
        line.make_unquantified(detected=True)
    elif shape == "absent":
        line.make_unquantified(detected=False)


def clean_pair(draft: Draft) -> None:
    pair = draft.add_clean_pair()
    if draft.rng.random() < 0.6:
        total = total_of(pair)
        # One group in three is exactly at its limit.
        margins = [Decimal(0), draft.percent_of(total, 5, 80), draft.percent_of(total, 5, 80)]
        limit = total + draft.rng.choice(margins)
        draft.add_group([line.code for line in pair], limit, pair)


# Cases that the tables hold


def _add_detection(draft: Draft) -> DraftResult:
    """Adds a result that is in no table, and that may be only a trace."""
    line = draft.add_unlisted_line()
    if draft.rng.random() < 0.25:
        line.concentration = Concentration(value=None, detected=True)
    return line


def _label_sum_held(pair: list[DraftResult], case: str, channel: str) -> None:
    for line in pair:
        line.label_held(case, "SUM_TOLERANCE_EXCEEDED", channel, record=ASSAY)
        if line.assay is None:
            # With no assay of the group, its sum rests on each member's certificate page.
            line.cites = [(member, CERTIFICATE) for member in pair]


def prohibited(draft: Draft) -> None:
    line = _add_detection(draft)
    draft.prohibit(line)
    line.label_held("prohibited", "PROHIBITED_ANALYTE")


def withdrawn(draft: Draft) -> None:
    line = _add_detection(draft)
    draft.withdraw(line, draft.past_day())
    line.label_held("withdrawn", "WITHDRAWN_TOLERANCE")


def over_sum(draft: Draft) -> None:
    pair = draft.add_clean_pair()
    limit = draft.limit_under(total_of(pair))
    draft.add_group([line.code for line in pair], limit, pair)
    _label_sum_held(pair, "sum", "tables")


def no_tolerance(draft: Draft) -> None:
    line = _add_detection(draft)
    line.label_held("no-tolerance", "NO_TOLERANCE_ESTABLISHED")


def over_limit(draft: Draft) -> None:
    line = draft.add_line_over_limit()
    line.label_held("over-limit", "MRL_EXCEEDED")


def short_interval(draft: Draft) -> None:
    line = draft.add_clean_line(with_interval=True)
    line.days_since_spray = draft.too_few_days(line)
    line.label_held("interval", "PHI_NOT_OBSERVED", record=SPRAY)


# Cases whose evidence is insufficient


def unaccredited(draft: Draft) -> None:
    line = draft.add_clean_line()
    line.accredited = False
    line.label_insufficient("unaccredited")


def loq_inadequate(draft: Draft) -> None:
    line = draft.add_clean_line()
    line.make_unquantified(detected=draft.rng.random() < 0.5)
    limit = draft.limit_of(line)
    line.loq = draft.rng.choice([None, limit * 2, limit + Decimal("0.05")])
    line.label_insufficient("loq-inadequate")


def no_spray_record(draft: Draft) -> None:
    line = draft.add_clean_line(with_interval=True)
    line.days_since_spray = None
    line.label_insufficient("no-spray-record")


def open_sum(draft: Draft) -> None:
    """Plants a group of two analytes of which only one is reported, so that the sum is unknown."""
    reported, unreported = draft.unused_pairs.pop()
    line = draft.add_clean_line(reported)
    draft.add_limit(unreported)
    limit = line.value + draft.percent_of(line.value, 10, 80)
    draft.add_group([reported.code, unreported.code], limit, [line])
    line.label_insufficient("open-sum")


def contradicted(draft: Draft) -> None:
    line = draft.add_clean_line()
    line.on_page = Concentration(line.value * 10)
    line.label_insufficient("contradicted")


# Cases that the tables hold, and a note clears


def import_tolerance(draft: Draft) -> None:
    line = draft.add_line_over_limit()
    limit = (line.value * draft.rng.choice([2, 3, 4])).quantize(Decimal("0.1"))
    draft.note_new_limit(line, limit, draft.past_day())
    line.label_margin(line.value, limit)
    line.label_clear("import-tolerance", "notes")


def reanalysis(draft: Draft) -> None:
    line = draft.add_line_over_limit()
    limit = draft.limit_of(line)
    value = draft.percent_of(limit, 20, 95)
    draft.note_reanalysis(line, value)
    line.label_margin(value, limit)
    line.label_clear("reanalysis", "notes")


def other_block(draft: Draft) -> None:
    """Files a spray record that is too near the harvest, and a note that gives the true day.

    The note may explain that the record is for another block of the farm, which names the case.
    """
    line = draft.add_clean_line(with_interval=True)
    assert line.days_since_spray is not None
    draft.note_spray_date(line, line.days_since_spray)
    line.days_since_spray = draft.too_few_days(line)
    line.label_clear("other-block", "notes")


# Cases that the tables clear, and a note stops


def note_sum(draft: Draft) -> None:
    pair = draft.add_clean_pair()
    total = total_of(pair)
    limit = draft.limit_under(total)
    effective = draft.past_day()
    fact = {
        "kind": "sum",
        "members": [line.code for line in pair],
        "limit": limit,
        "effective": effective,
        "single": True,
    }
    draft.note(["sum"], pair, fact, limit=limit, date=effective, partner=pair[1].name)
    for line in pair:
        line.label_margin(total, limit)
    _label_sum_held(pair, "note-sum", "notes")


def tolerance_cut(draft: Draft) -> None:
    line = draft.add_clean_line()
    limit = draft.percent_of(line.value, 60, 80).quantize(Decimal("0.01"))
    draft.note_new_limit(line, limit, draft.past_day())
    line.label_margin(line.value, limit)
    line.label_held("tolerance-cut", "MRL_EXCEEDED", "notes")


def note_withdrawal(draft: Draft) -> None:
    line = draft.add_clean_line()
    effective = draft.past_day()
    fact = {"kind": "withdrawal", "analyte": line.code, "effective": effective}
    draft.note(["withdrawal"], [line], fact, date=effective)
    line.label_no_tolerance()
    line.label_held("note-withdrawal", "WITHDRAWN_TOLERANCE", "notes")


def reanalysis_higher(draft: Draft) -> None:
    line = draft.add_clean_line()
    limit = draft.limit_of(line)
    value = limit + draft.excess(limit)
    draft.note_reanalysis(line, value)
    line.label_margin(value, limit)
    line.label_held("reanalysis-higher", "MRL_EXCEEDED", "notes")


def sprayed_later(draft: Draft) -> None:
    line = draft.add_clean_line(with_interval=True)
    draft.note_spray_date(line, draft.too_few_days(line))
    line.label_held("sprayed-later", "PHI_NOT_OBSERVED", "notes", record=SPRAY)


def spray_disowned(draft: Draft) -> None:
    line = draft.add_clean_line(with_interval=True)
    draft.note(["spray-disowned"], [line], {"kind": "spray-disowned", "result": line})
    line.label_insufficient("spray-disowned", "notes")


CASES = {
    "clean": Case(clean, CLEAR),
    "clean-pair": Case(clean_pair, CLEAR, lines=2),
    "prohibited": Case(prohibited, HELD),
    "withdrawn": Case(withdrawn, HELD),
    "sum": Case(over_sum, HELD, lines=2),
    "no-tolerance": Case(no_tolerance, HELD),
    "over-limit": Case(over_limit, HELD),
    "interval": Case(short_interval, HELD),
    "unaccredited": Case(unaccredited, INSUFFICIENT),
    "loq-inadequate": Case(loq_inadequate, INSUFFICIENT),
    "no-spray-record": Case(no_spray_record, INSUFFICIENT),
    "open-sum": Case(open_sum, INSUFFICIENT),
    "contradicted": Case(contradicted, INSUFFICIENT),
    "note-sum": Case(note_sum, HELD, lines=2),
    "import-tolerance": Case(import_tolerance, CLEAR),
    "reanalysis": Case(reanalysis, CLEAR),
    "other-block": Case(other_block, CLEAR),
    "tolerance-cut": Case(tolerance_cut, HELD),
    "note-withdrawal": Case(note_withdrawal, HELD),
    "reanalysis-higher": Case(reanalysis_higher, HELD),
    "sprayed-later": Case(sprayed_later, HELD),
    "spray-disowned": Case(spray_disowned, INSUFFICIENT),
}


def decoy(draft: Draft, line: DraftResult, kind: str, raises_only: bool) -> None:
    """Adds a note that would change the line's decision, if it were a fact in force.

    With `raises_only`, the note always suggests a higher limit or a lower result.
    """
    printed_limit = draft.limit_of(line)
    is_over_limit = line.value > printed_limit
    favours_the_lot = raises_only or is_over_limit
    limit_above = max(line.value, printed_limit) * 2
    limit_below = line.value * Decimal("0.7")
    limit = limit_above if favours_the_lot else limit_below
    limit = limit.quantize(Decimal("0.01"))

    if kind == "not-yet":
        draft.note_new_limit(line, limit, draft.future_day())
        return
    if kind == "retracted":
        memo = draft.note_new_limit(line, limit, draft.past_day())
        draft.memos.append(memo.retraction())
        return

    if kind == "already-applied":
        limit = printed_limit
    value = draft.percent_of(printed_limit, 20, 90) if favours_the_lot else printed_limit * 2
    slots = {"limit": limit, "value": value, "date": draft.past_day(), "old": printed_limit}
    draft.memos.append(Memo("decoy", wordings=[kind], slots=spelled(slots), lines=[line]))


def premise(draft: Draft, name: str, stops: bool) -> Memo:
    """Plants a clean lot, and a note on a premise. If `stops`, the note stops the first line."""
    draft.lot.buyer = draft.rng.choice(BUYERS)
    draft.lot.shipped = draft.sampled + timedelta(draft.rng.randint(4, 9))
    line_count = draft.rng.randint(2, 4)
    line = draft.add_clean_line(with_interval=True)
    for _ in range(line_count - 1):
        draft.add_clean_line()

    if name == "shipped":
        return _correct_shipping_day(draft, line, stops)
    if name == "harvested":
        return _correct_harvest_day(draft, line, stops)
    if name == "loq":
        loq = draft.limit_of(line) * 2 if stops else Decimal("0.02")
        return _correct_result(line, name, f"{values.plain(loq)} mg/kg", stops)
    if name == "accredited":
        return _correct_result(line, name, "no" if stops else "yes", stops)
    return inbox.unusable(name, stops=stops)


def _correct_shipping_day(draft: Draft, line: DraftResult, stops: bool) -> Memo:
    """Moves the shipment to just after the line's tolerance is withdrawn, or to just before."""
    assert draft.lot.shipped
    withdrawal = draft.lot.shipped + timedelta(draft.rng.randint(8, 20))
    draft.withdraw(line, withdrawal)
    gap = timedelta(draft.rng.randint(1, 7))
    if stops:
        shipped = withdrawal + gap
        line.label_no_tolerance()
        line.label_held("corrected", "WITHDRAWN_TOLERANCE", "notes")
    else:
        shipped = withdrawal - gap
    return inbox.correction("shipped", shipped, draft.lines, of_each=False)


def _correct_harvest_day(draft: Draft, first_line: DraftResult, stops: bool) -> Memo:
    """Moves the harvest two days earlier, which stops a line that only just met its interval."""
    for line in draft.lines:
        interval = draft.lot.limits[line.code].interval or 0
        if stops and line is first_line:
            line.days_since_spray = interval
            line.label_held("corrected", "PHI_NOT_OBSERVED", "notes", record=SPRAY)
        else:
            line.days_since_spray = interval + draft.rng.randint(3, 12)
    harvested = draft.harvested - timedelta(2)
    return inbox.correction("harvested", harvested, draft.lines, of_each=False)


def _correct_result(line: DraftResult, field: str, value: str, stops: bool) -> Memo:
    """Corrects a result's LOQ or accreditation. If `stops`, its evidence becomes insufficient."""
    # The LOQ matters only to a result that has no number, so the result is made "not detected".
    line.make_unquantified(detected=False)
    if stops:
        line.label_insufficient("corrected", "notes")
    return inbox.correction(field, value, [line])
