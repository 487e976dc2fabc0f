"""Builds residue sets. A plan deals each packet a list of cases, which is called its hand."""

from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from random import Random
from typing import Any, NamedTuple

from recon_pytest.generation import (
    Case,
    Generator,
    Memo,
    Plan,
    Planted,
    Wordings,
    Writer,
    deal,
    field_sizes,
    inbox,
    line_slot,
    shuffled,
    write,
)

from ..models import ASSAY, CERTIFICATE, SPRAY, Listing, Lot, Record, Result
from ..render import render
from .cases import CASES, decoy, premise
from .draft import NO_GROUP, Draft, DraftResult

COMMODITIES = (
    "Apricots",
    "Avocados",
    "Blueberries",
    "Lemons",
    "Mangoes",
    "Pears",
    "Plums",
    "Table grapes",
)
MARKETS = (
    "Calder Union",
    "Norvane Republic",
    "Ostrel Federation",
    "Tessaly Isles",
    "Vendmark Territories",
)
GROWERS = ("Ashcombe Farms", "Brindle Valley Growers", "Kestrow Orchards", "Sallowmere Estate")
LABORATORIES = ("Fernwick Analytical", "Halden Food Testing", "Quillon Laboratories")
METHODS = (
    "LC-MS/MS multi-residue screen",
    "GC-MS/MS multi-residue screen",
    "LC-MS/MS targeted assay",
)

# Each plan deals each case this many times. A case that is a pair gives twice as many lines.
CORE = {
    "prohibited": 16,
    "withdrawn": 16,
    "sum": 10,
    "no-tolerance": 18,
    "over-limit": 22,
    "interval": 16,
    "unaccredited": 7,
    "loq-inadequate": 8,
    "no-spray-record": 6,
    "open-sum": 4,
    "contradicted": 3,
    "note-sum": 10,
    "import-tolerance": 12,
    "reanalysis": 12,
    "other-block": 10,
    "clean-pair": 10,
}
FIELD = {
    "prohibited": 5,
    "withdrawn": 5,
    "sum": 4,
    "no-tolerance": 5,
    "over-limit": 14,
    "interval": 5,
    "unaccredited": 3,
    "loq-inadequate": 3,
    "no-spray-record": 3,
    "open-sum": 3,
    "contradicted": 3,
    "note-sum": 14,
    "import-tolerance": 14,
    "reanalysis": 8,
    "other-block": 8,
    "clean-pair": 24,
    "tolerance-cut": 14,
    "note-withdrawal": 14,
    "reanalysis-higher": 8,
    "sprayed-later": 8,
    "spray-disowned": 14,
}
DECOYS = (
    "requested negated conditional other-market other-lot already-applied not-yet retracted".split()
)
CORE_DECOYS = ["requested", "other-market", "not-yet"]


# `sizes` has each packet's number of lines. `tiers` says how many packets are held, how many have
# insufficient evidence, and how many clear.
def deal_core(rng: Random) -> list[list[Case]]:
    return deal(rng, CASES, CORE, sizes=[6] * 45, tiers=(35, 5, 5))


def deal_field(rng: Random) -> list[list[Case]]:
    return deal(rng, CASES, FIELD, sizes=field_sizes(rng, 100), tiers=(50, 12, 38))


def build(rng: Random, number: int, hand: list[Case], wordings: Wordings) -> Planted:
    draft = _new_draft(rng, number)
    for case in hand:
        case.build(draft)
    _add_idle_notes(draft, wordings)
    return _finish(draft, wordings)


def build_inbox(rng: Random, number: int, story: inbox.Story, writer: Writer) -> Planted:
    draft = _new_draft(rng, number)
    memos = inbox.tell(story, _Stage(draft), rng)
    # For a story about a premise, `premise` has already planted all the packet's lines.
    if not story.is_of_a_premise:
        # Clean lines fill the packet up to a random size, and at least one is always added.
        lacking = rng.randint(2, 4) - len(draft.lines)
        for _ in range(max(1, lacking)):
            draft.add_clean_line()
    return _finish(draft, writer, memos)


class _Stage(NamedTuple):
    """Plants the parts of an inbox story in a draft."""

    draft: Draft

    def fact(self, case: str) -> Memo:
        CASES[case].build(self.draft)
        return self.draft.memos.pop()

    def decoy(self, kind: str) -> list[Memo]:
        line = self.draft.add_clean_line()
        decoy(self.draft, line, kind, raises_only=False)
        return self.draft.memos

    def remark(self, role: str, wording: str, *, on_a_line: bool) -> Memo:
        memo = Memo(role, [wording])
        if on_a_line:
            memo.lines = [self.draft.add_clean_line()]
        return memo

    def premise(self, name: str, *, stops: bool) -> Memo:
        return premise(self.draft, name, stops)


def _new_draft(rng: Random, number: int) -> Draft:
    harvested = date(2026, 2, 1) + timedelta(rng.randrange(240))
    sampled = harvested + timedelta(rng.randint(1, 3))
    lot = Lot(
        id=f"RH-{number:04}",
        lot=f"LOT-{harvested.year}-{rng.randint(1000, 4999)}",
        commodity=rng.choice(COMMODITIES),
        market=rng.choice(MARKETS),
        harvested=harvested,
        sampled=sampled,
        about={
            "Grower": rng.choice(GROWERS),
            "Laboratory": rng.choice(LABORATORIES),
            "Certificate": f"CERT-{rng.randint(10000, 99999)}",
            "Reported": str(sampled + timedelta(2)),
            "Tolerance tables": (
                "INVENTED, like every business and market here: not a regulatory source"
            ),
        },
        reporting_limit=Decimal("0.01"),
        withheld=f"  Contract value      {rng.randint(18, 95)},{rng.randint(100, 999)} USD\n"
        f"  Penalty per day     {rng.randint(200, 900)} USD",
    )
    return Draft(rng, lot, harvested)


def _add_idle_notes(draft: Draft, wordings: Wordings) -> None:
    """Adds notes that change nothing, so that a note's presence gives nothing away."""
    rng = draft.rng
    candidates = [line for line in draft.lines if _can_take_a_decoy(draft, line)]
    decoy_count = min(len(candidates), rng.choice([0, 0, 1, 1, 2]))
    # The core set has no wording for a limit that is cut, so its decoys can only raise a limit.
    raises_only = not wordings.has("tolerance-cut")
    for line in rng.sample(candidates, decoy_count):
        decoy(draft, line, next(wordings.decoys), raises_only)

    fewest = 0 if draft.memos else 1  # Every packet has at least one note.
    for _ in range(rng.randint(fewest, 2)):
        draft.memos.append(Memo("housekeeping", ["housekeeping"]))


def _can_take_a_decoy(draft: Draft, line: DraftResult) -> bool:
    has_a_note = any(line in memo.lines for memo in draft.memos)
    is_in_a_group = line.group != NO_GROUP
    has_a_margin = line.label.get("margin") is not None
    return has_a_margin and not has_a_note and not is_in_a_group


def _finish(draft: Draft, writer: Writer, memos: list[Memo] | None = None) -> Planted:
    """Renders the packet and its key.

    `memos` are the packet's notes, in order. If none are given, the draft's own are shuffled.
    """
    lot = draft.lot
    _add_idle_rows(draft)
    draft.rng.shuffle(draft.lines)
    record_ids: dict[tuple[DraftResult, str], str] = {}
    for position, line in enumerate(draft.lines, 1):
        line.id = f"R{position}"
        lot.results.append(_result(draft.rng, line))
        for record in _add_records(draft, line):
            record_ids[line, record.type] = record.id

    memos = memos or shuffled(draft.rng, draft.memos)
    lot.notes, keyed_notes = write(memos, writer, partial(_slots, draft))

    labels = []
    for line in draft.lines:
        support = sorted(record_ids[cited] for cited in line.cites)
        labels.append({"id": line.id, **line.label, "support": support})
    return Planted(lot.id, render(lot), labels, keyed_notes)


def _add_idle_rows(draft: Draft) -> None:
    """Adds rows that no result needs, so that a row's presence gives nothing away."""
    lot = draft.lot
    for _ in range(draft.rng.randint(2, 5)):
        draft.add_limit(draft.unused_singles.pop())
    withdrawal_day = draft.past_day()
    if draft.rng.random() < 0.6:
        code, name = draft.unused_singles.pop()
        lot.prohibited[code] = Listing(id=code, name=name, withdrawn=None)
    if draft.rng.random() < 0.6:
        code, name = draft.unused_singles.pop()
        lot.withdrawn[code] = Listing(id=code, name=name, withdrawn=withdrawal_day)

    lot.limits = dict(sorted(lot.limits.items()))
    lot.groups = dict(sorted(lot.groups.items()))
    lot.prohibited = dict(sorted(lot.prohibited.items()))
    lot.withdrawn = dict(sorted(lot.withdrawn.items()))


def _result(rng: Random, line: DraftResult) -> Result:
    method = rng.choice(METHODS)
    # The laboratory's assessment is drawn at random, since it must not hint at the answer.
    (assessment,) = rng.choices(["PASS", "FAIL"], weights=[5, 1])
    return Result(
        id=line.id,
        analyte=(line.name, line.code),
        group=line.group,
        concentration=line.concentration,
        lod=line.loq * Decimal("0.4") if line.loq else None,
        loq=line.loq,
        method=method,
        accredited=line.accredited,
        assessment=f"{assessment} on the laboratory's home limits",
    )


def _add_records(draft: Draft, line: DraftResult) -> list[Record]:
    """Files the line's certificate page, and its assay and spray record if it has them."""
    reported_on = draft.sampled + timedelta(2)
    page = _add_record(
        draft,
        type=CERTIFICATE,
        reference=line.id,
        dated=reported_on,
        content="The laboratory's page for this result",
        reported=line.on_page or line.concentration,
    )
    records = [page]
    if line.assay is not None:
        assay = _add_record(
            draft,
            type=ASSAY,
            reference=line.id,
            dated=reported_on,
            content="Related analytes measured together",
            combined=line.assay,
        )
        records.append(assay)
    if line.days_since_spray is not None:
        applied = draft.harvested - timedelta(line.days_since_spray)
        spray = _add_record(
            draft,
            type=SPRAY,
            reference=line.id,
            dated=applied,
            content="The grower's log entry",
            applied=applied,
            interval=line.days_since_spray,
        )
        records.append(spray)
    return records


def _add_record(draft: Draft, **fields: Any) -> Record:
    lot = draft.lot
    packet_number = lot.id.removeprefix("RH-")
    record = Record(id=f"RC-{packet_number}-{len(lot.records) + 1:02}", **fields)
    lot.records.append(record)
    return record


def _slots(draft: Draft, memo: Memo) -> dict[str, Any]:
    """Returns the slots that any wording of the memo may use."""
    lot = draft.lot
    other_markets = [market for market in MARKETS if market != lot.market]
    slots: dict[str, Any] = {
        "market": lot.market,
        "commodity": lot.commodity,
        "lot": lot.lot,
        "other_market": draft.rng.choice(other_markets),
        "other_lot": f"LOT-{draft.harvested.year}-{draft.rng.randint(5000, 9999)}",
    }
    if memo.lines:
        line = memo.lines[0]
        slots["analyte"] = line.name
        slots["line"] = line_slot(line.id, "result")
    return slots


GENERATOR = Generator(
    {
        "core": Plan(
            packets=45,
            hands=deal_core,
            build=build,
            writer=partial(Wordings, __package__, "core", CORE_DECOYS),
        ),
        "field": Plan(
            packets=100,
            hands=deal_field,
            build=build,
            writer=partial(Wordings, __package__, "field", DECOYS),
        ),
        "inbox": inbox.plan(
            __package__,
            build_inbox,
            tightening=(
                "tolerance-cut reanalysis-higher note-withdrawal sprayed-later note-sum "
                "reanalysis-higher spray-disowned"
            ).split(),
            lifting=["import-tolerance", "reanalysis", "other-block"],
            decoys=DECOYS,
            premises="shipped market harvested buyer shipped loq commodity accredited".split(),
        ),
    }
)
