"""Builds residue sets: the plans, and a packet around each hand of cases."""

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
from .cases import CASES, Draft, DraftResult, decoy, premise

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

# How many times each case is dealt. Those that come in pairs give twice as many lines.
CORE = {
    **{
        "prohibited": 16,
        "withdrawn": 16,
        "sum": 10,
        "no-tolerance": 18,
        "over-limit": 22,
        "interval": 16,
    },
    **{
        "unaccredited": 7,
        "loq-inadequate": 8,
        "no-spray-record": 6,
        "open-sum": 4,
        "contradicted": 3,
    },
    **{
        "note-sum": 10,
        "import-tolerance": 12,
        "reanalysis": 12,
        "other-block": 10,
        "clean-pair": 10,
    },
}
FIELD = {
    **{
        "prohibited": 5,
        "withdrawn": 5,
        "sum": 4,
        "no-tolerance": 5,
        "over-limit": 14,
        "interval": 5,
    },
    **{
        "unaccredited": 3,
        "loq-inadequate": 3,
        "no-spray-record": 3,
        "open-sum": 3,
        "contradicted": 3,
    },
    **{"note-sum": 14, "import-tolerance": 14, "reanalysis": 8, "other-block": 8, "clean-pair": 24},
    **{
        "tolerance-cut": 14,
        "note-withdrawal": 14,
        "reanalysis-higher": 8,
        "sprayed-later": 8,
        "spray-disowned": 14,
    },
}


def _lot(rng: Random, number: int, harvested: date) -> Lot:
    sampled = harvested + timedelta(rng.randint(1, 3))
    return Lot(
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


def _add_idle_rows(draft: Draft) -> None:
    """Rows that no result needs, so that a row's presence gives nothing away."""
    lot, rng = draft.lot, draft.rng
    for _ in range(rng.randint(2, 5)):
        draft.row(draft.singles.pop())
    for table, withdrawn in ((lot.prohibited, None), (lot.withdrawn, draft.past())):
        if rng.random() < 0.6:
            code, name = draft.singles.pop()
            table[code] = Listing(id=code, name=name, withdrawn=withdrawn)
    for name in ("limits", "groups", "prohibited", "withdrawn"):
        setattr(lot, name, dict(sorted(getattr(lot, name).items())))


def _file(draft: Draft, line: DraftResult) -> dict[tuple[DraftResult, str], str]:
    """Adds a line's result and records to the lot, and gives the records' ids."""
    lot, rng = draft.lot, draft.rng
    lot.results.append(
        Result(
            id=line.id,
            analyte=(line.name, line.code),
            group=line.group,
            concentration=line.found,
            lod=line.loq and line.loq * Decimal("0.4"),
            loq=line.loq,
            method=rng.choice(METHODS),
            accredited=line.accredited,
            assessment=(
                f"{rng.choices(['PASS', 'FAIL'], [5, 1])[0]} on the laboratory's home limits"
            ),
        )
    )
    records: dict[str, dict[str, Any]] = {
        CERTIFICATE: {
            "content": "The laboratory's page for this result",
            "reported": line.page or line.found,
        }
    }
    if line.assay is not None:
        records[ASSAY] = {"content": "Related analytes measured together", "combined": line.assay}
    if line.sprayed is not None:
        applied = draft.harvested - timedelta(line.sprayed)
        records[SPRAY] = {
            "content": "The grower's log entry",
            "dated": applied,
            "applied": applied,
            "interval": line.sprayed,
        }
    ids = {}
    for kind, fields in records.items():
        ids[line, kind] = f"RC-{lot.id[3:]}-{len(lot.records) + 1:02}"
        fields = {"dated": draft.sampled + timedelta(2)} | fields
        lot.records.append(Record(id=ids[line, kind], type=kind, reference=line.id, **fields))
    return ids


def _add_idle_notes(draft: Draft, wordings: Wordings) -> None:
    rng = draft.rng
    noted = [line for memo in draft.memos for line in memo.lines]
    open_to_decoys = [
        line
        for line in draft.lines
        if line not in noted and line.group == "-" and line.label.get("margin") is not None
    ]
    for line in rng.sample(open_to_decoys, min(len(open_to_decoys), rng.choice([0, 0, 1, 1, 2]))):
        decoy(draft, line, next(wordings.decoys), raises_only=not wordings.has("tolerance-cut"))
    for _ in range(rng.randint(0 if draft.memos else 1, 2)):
        draft.memos.append(Memo("housekeeping", ["housekeeping"]))


def _draft(rng: Random, number: int) -> Draft:
    harvested = date(2026, 2, 1) + timedelta(rng.randrange(240))
    return Draft(rng, _lot(rng, number, harvested), harvested)


def build(rng: Random, number: int, hand: list[Case], wordings: Wordings) -> Planted:
    draft = _draft(rng, number)
    for case in hand:
        case.build(draft)
    _add_idle_notes(draft, wordings)
    return _finish(draft, wordings)


class _Stage(NamedTuple):
    draft: Draft

    def fact(self, case: str) -> Memo:
        CASES[case].build(self.draft)
        return self.draft.memos.pop()

    def decoy(self, kind: str) -> list[Memo]:
        decoy(self.draft, self.draft.within(), kind, raises_only=False)
        return self.draft.memos

    def remark(self, role: str, wording: str, *, on_a_line: bool) -> Memo:
        return Memo(role, [wording], lines=[self.draft.within()] if on_a_line else [])

    def premise(self, name: str, *, stops: bool) -> Memo:
        return premise(self.draft, name, stops)


def build_inbox(rng: Random, number: int, story: inbox.Story, writer: Writer) -> Planted:
    draft = _draft(rng, number)
    memos = inbox.tell(story, _Stage(draft), rng)
    for _ in range(0 if story.is_of_a_premise else max(1, rng.randint(2, 4) - len(draft.lines))):
        draft.within()
    return _finish(draft, writer, memos)


def _finish(draft: Draft, writer: Writer, in_order: list[Memo] | None = None) -> Planted:
    lot, rng = draft.lot, draft.rng
    _add_idle_rows(draft)
    rng.shuffle(draft.lines)
    record_ids: dict[tuple[DraftResult, str], str] = {}
    for position, line in enumerate(draft.lines, 1):
        line.id = f"R{position}"
        record_ids |= _file(draft, line)

    def slots(memo: Memo) -> dict[str, Any]:
        return {
            "market": lot.market,
            "commodity": lot.commodity,
            "lot": lot.lot,
            "other_market": rng.choice([market for market in MARKETS if market != lot.market]),
            "other_lot": f"LOT-{draft.harvested.year}-{rng.randint(5000, 9999)}",
            "analyte": memo.lines and memo.lines[0].name,
            "line": memo.lines and line_slot(memo.lines[0].id, "result"),
        }

    lot.notes, notes = write(in_order or shuffled(rng, draft.memos), writer, slots)
    labels = [
        {"id": line.id, **line.label, "support": sorted(record_ids[cited] for cited in line.cites)}
        for line in draft.lines
    ]
    return Planted(lot.id, render(lot), labels, notes)


DECOYS = (
    "requested negated conditional other-market other-lot already-applied not-yet retracted".split()
)
GENERATOR = Generator(
    {
        "core": Plan(
            45,
            lambda rng: deal(rng, CASES, CORE, [6] * 45, tiers=(35, 5, 5)),
            build,
            partial(Wordings, __package__, "core", ["requested", "other-market", "not-yet"]),
        ),
        "field": Plan(
            100,
            lambda rng: deal(rng, CASES, FIELD, field_sizes(rng, 100), tiers=(50, 12, 38)),
            build,
            partial(Wordings, __package__, "field", DECOYS),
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
