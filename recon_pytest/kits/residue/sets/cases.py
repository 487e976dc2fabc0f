"""The cases that the residue generator plants. Each writes its own label, and asks no rule."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from random import Random
from typing import Any

from recon_pytest import values
from recon_pytest.generation import CLEAR, HELD, INSUFFICIENT, Case, Memo, in_words, inbox

from ..models import ASSAY, CERTIFICATE, SPRAY, Concentration, Group, Limit, Listing, Lot

SINGLES = """
    ABA Abamectin, ACE Acetamiprid, AZO Azoxystrobin, BIF Bifenthrin, BOS Boscalid, BUP Buprofezin,
    CYP Cypermethrin, CYD Cyprodinil, DEL Deltamethrin, DIF Difenoconazole, DIT Dithianon,
    ETO Etoxazole, FEN Fenhexamid, FLD Fludioxonil, FLP Fluopyram, HEX Hexythiazox, IMZ Imazalil,
    IMI Imidacloprid, IND Indoxacarb, IPR Iprodione, MET Metalaxyl, MYC Myclobutanil,
    PEN Penconazole, PIR Pirimicarb, PRO Propamocarb, PYC Pyraclostrobin, PYM Pyrimethanil,
    SPI Spirotetramat, TEB Tebuconazole, TBZ Thiabendazole, TRF Trifloxystrobin, ZOX Zoxamide"""
PAIRS = """
    THP Thiophanate-methyl, CAR Carbendazim, THI Thiamethoxam, CLO Clothianidin, DIM Dimethoate,
    OME Omethoate, MAL Malathion, MAO Malaoxon, TRN Triadimefon, TRL Triadimenol, THD Thiodicarb,
    MTM Methomyl, ACP Acephate, MTD Methamidophos, CBS Carbosulfan, CBF Carbofuran, NAL Naled,
    DCV Dichlorvos, ALD Aldrin, DLD Dieldrin"""
LIMITS = [Decimal(text) for text in "0.1 0.15 0.2 0.3 0.5 0.8 1 1.5 2 3 5".split()]
SMALL_EXCESSES = [Decimal(text) for text in "0.0001 0.0002 0.0004 0.001 0.002 0.008".split()]
BUYERS = ("Brightmart", "Harrowgate Foods", "Pellam Stores")
STEP = Decimal("0.0001")
RULES = {
    "PROHIBITED_ANALYTE": "TR-2.6",
    "WITHDRAWN_TOLERANCE": "TR-2.7",
    "SUM_TOLERANCE_EXCEEDED": "TR-2.4",
    "NO_TOLERANCE_ESTABLISHED": "TR-4.2",
    "MRL_EXCEEDED": "TR-2.1",
    "PHI_NOT_OBSERVED": "TR-3.1",
}


def _analytes(text: str) -> list[tuple[str, str]]:
    return [(f"AN-{entry.split()[0]}", entry.split()[1]) for entry in text.split(",")]


@dataclass(eq=False)
class DraftResult:
    code: str
    name: str
    found: Concentration
    loq: Decimal | None
    id: str = ""
    group: str = "-"
    accredited: bool = True
    page: Concentration | None = None
    """What the certificate page reports, if not `found`."""
    sprayed: int | None = None
    assay: Decimal | None = None
    label: dict[str, Any] = field(default_factory=dict)
    cites: list[tuple["DraftResult", str]] = field(default_factory=list)

    @property
    def value(self) -> Decimal:
        assert self.found.value is not None
        return self.found.value

    def measures(self, value: Decimal, limit: Decimal) -> None:
        self.label |= {"tolerance": limit, "margin": limit - value}

    def is_case(self, case: str, decision: str = "RELEASE", channel: str = "tables") -> None:
        self.label |= {"case": case, "channel": channel, "decision": decision}

    def held(
        self, case: str, ground: str, channel: str = "tables", record: str = CERTIFICATE
    ) -> None:
        self.is_case(case, "HOLD", channel)
        self.label |= {"ground": ground, "rule": RULES[ground]}
        self.cites = [(self, record)]

    def insufficient(self, case: str, channel: str = "tables") -> None:
        self.is_case(case, "INSUFFICIENT_EVIDENCE", channel)


class Draft:
    def __init__(self, rng: Random, lot: Lot, harvested: date) -> None:
        self.rng, self.lot, self.harvested = rng, lot, harvested
        assert lot.sampled
        self.sampled = lot.sampled
        self.lines: list[DraftResult] = []
        self.memos: list[Memo] = []
        singles, paired = _analytes(SINGLES), _analytes(PAIRS)
        self.singles = rng.sample(singles, len(singles))
        self.pairs = rng.sample(list(zip(paired[::2], paired[1::2], strict=True)), len(paired) // 2)

    def share(self, of: Decimal, least: int, most: int) -> Decimal:
        return (of * self.rng.randint(least * 10, most * 10) / 1000).quantize(STEP)

    def excess(self, over: Decimal) -> Decimal:
        return (
            self.rng.choice(SMALL_EXCESSES)
            if self.rng.random() < 0.35
            else self.share(over, 5, 150)
        )

    def past(self) -> date:
        return self.sampled - timedelta(self.rng.choice([0, *range(10, 300, 9)]))

    def future(self) -> date:
        return self.sampled + timedelta(self.rng.choice([1, *range(20, 200, 9)]))

    def row(self, analyte: tuple[str, str], timed: bool = False) -> Limit:
        interval = (
            self.rng.choice([3, 7, 10, 14, 21]) if timed or self.rng.random() < 0.45 else None
        )
        row = Limit(
            id=analyte[0], name=analyte[1], limit=self.rng.choice(LIMITS), interval=interval
        )
        self.lot.limits[row.id] = row
        return row

    def unlisted(self, analyte: tuple[str, str] | None = None) -> DraftResult:
        """A quantified result that no table speaks of yet."""
        found = Concentration(self.share(self.rng.choice(LIMITS), 20, 90))
        line = DraftResult(
            *(analyte or self.singles.pop()),
            found,
            self.rng.choice([Decimal("0.005"), Decimal("0.01")]),
        )
        line.sprayed = self.rng.randint(3, 40) if self.rng.random() < 0.4 else None
        line.is_case("clean")
        self.lines.append(line)
        return line

    def within(self, analyte: tuple[str, str] | None = None, timed: bool = False) -> DraftResult:
        """A result that is within its own row in every way."""
        line = self.unlisted(analyte)
        row = self.row((line.code, line.name), timed)
        if row.interval:
            line.sprayed = row.interval + self.rng.choice([0, 0, *range(1, 20)])
        self.find(line, self.share(self.limit(line), 20, 95))
        return line

    def limit(self, line: DraftResult) -> Decimal:
        return self.lot.limits[line.code].limit or STEP

    def find(self, line: DraftResult, value: Decimal) -> None:
        line.found = Concentration(value)
        line.measures(value, self.limit(line))

    def above(self) -> DraftResult:
        line = self.within()
        self.find(line, self.limit(line) + self.excess(self.limit(line)))
        return line

    def too_soon(self, line: DraftResult) -> int:
        return self.rng.randint(1, (self.lot.limits[line.code].interval or 2) - 1)

    def note(
        self, wordings: list[str], lines: list[DraftResult], fact: dict[str, Any], **slots: Any
    ) -> Memo:
        self.memos.append(Memo("fact", wordings, spelled(slots), [fact], lines))
        return self.memos[-1]

    def new_limit(self, line: DraftResult, limit: Decimal, effective: date) -> Memo:
        direction = "tolerance-raised" if limit > self.limit(line) else "tolerance-cut"
        fact = {"kind": "tolerance", "analyte": line.code, "limit": limit, "effective": effective}
        return self.note(
            ["tolerance", direction],
            [line],
            fact,
            limit=limit,
            date=effective,
            old=self.limit(line),
        )

    def retest(self, line: DraftResult, value: Decimal) -> Memo:
        fact = {"kind": "reanalysis", "result": line, "value": value}
        return self.note(["reanalysis"], [line], fact, value=value, old=line.value)

    def respray(self, line: DraftResult, days: int) -> None:
        applied = self.harvested - timedelta(days)
        self.note(
            ["spray-corrected"],
            [line],
            {"kind": "spray-date", "result": line, "applied": applied},
            date=applied,
        )

    def ban(self, line: DraftResult, withdrawn: date | None = None) -> None:
        table = self.lot.withdrawn if withdrawn else self.lot.prohibited
        table[line.code] = Listing(id=line.code, name=line.name, withdrawn=withdrawn)

    def pair(self) -> tuple[list[DraftResult], Decimal]:
        pair = [self.within(analyte) for analyte in self.pairs.pop()]
        total = pair[0].value + pair[1].value
        if self.rng.random() < 0.7:
            pair[0].assay = pair[1].assay = total
        return pair, total

    def group(
        self, codes: list[str], limit: Decimal, total: Decimal, lines: list[DraftResult]
    ) -> None:
        name = " and ".join(self.lot.limits[code].name for code in codes)
        group = Group(
            id=f"GR-{codes[0][3:]}",
            name=name,
            weights=dict.fromkeys(codes, Decimal(1)),
            limit=limit,
        )
        self.lot.groups[group.id] = group
        for line in lines:
            line.group = group.id
            if limit - total < line.label["margin"]:
                line.measures(total, limit)

    def under(self, total: Decimal) -> Decimal:
        return total - min(self.excess(total), self.share(total, 10, 30))


def _hold_sum(pair: list[DraftResult], case: str, channel: str) -> None:
    for line in pair:
        line.held(case, "SUM_TOLERANCE_EXCEEDED", channel, ASSAY)
        if line.assay is None:
            line.cites = [(member, CERTIFICATE) for member in pair]


def clean(draft: Draft) -> None:
    shape = draft.rng.choices(
        ["plain", "at-limit", "trace", "absent", "banned", "ending"], [55, 14, 9, 9, 8, 5]
    )[0]
    line = draft.unlisted() if shape == "banned" else draft.within()
    if shape == "at-limit":
        draft.find(line, draft.limit(line))
    elif shape == "ending":
        draft.ban(line, draft.future())
    elif shape != "plain":
        line.found = Concentration(None, detected=shape == "trace")
        line.label["margin"] = None
    if shape == "banned":
        draft.ban(line, draft.rng.choice([None, draft.past()]))


def clean_pair(draft: Draft) -> None:
    pair, total = draft.pair()
    if draft.rng.random() < 0.6:
        room = draft.rng.choice([Decimal(0), draft.share(total, 5, 80), draft.share(total, 5, 80)])
        draft.group([line.code for line in pair], total + room, total, pair)


def _detection(draft: Draft) -> DraftResult:
    line = draft.unlisted()
    if draft.rng.random() < 0.25:
        line.found = Concentration(None)
    return line


def prohibited(draft: Draft) -> None:
    draft.ban(line := _detection(draft))
    line.held("prohibited", "PROHIBITED_ANALYTE")


def withdrawn(draft: Draft) -> None:
    draft.ban(line := _detection(draft), draft.past())
    line.held("withdrawn", "WITHDRAWN_TOLERANCE")


def over_sum(draft: Draft) -> None:
    pair, total = draft.pair()
    draft.group([line.code for line in pair], draft.under(total), total, pair)
    _hold_sum(pair, "sum", "tables")


def interval(draft: Draft) -> None:
    line = draft.within(timed=True)
    line.sprayed = draft.too_soon(line)
    line.held("interval", "PHI_NOT_OBSERVED", record=SPRAY)


def unaccredited(draft: Draft) -> None:
    line = draft.within()
    line.accredited = False
    line.insufficient("unaccredited")


def loq_inadequate(draft: Draft) -> None:
    line = draft.within()
    line.found, line.label["margin"] = Concentration(None, draft.rng.random() < 0.5), None
    line.loq = draft.rng.choice([None, draft.limit(line) * 2, draft.limit(line) + Decimal("0.05")])
    line.insufficient("loq-inadequate")


def no_spray_record(draft: Draft) -> None:
    line = draft.within(timed=True)
    line.sprayed = None
    line.insufficient("no-spray-record")


def open_sum(draft: Draft) -> None:
    reported, unreported = draft.pairs.pop()
    line = draft.within(reported)
    draft.group(
        [line.code, draft.row(unreported).id],
        line.value + draft.share(line.value, 10, 80),
        line.value,
        [line],
    )
    line.insufficient("open-sum")


def contradicted(draft: Draft) -> None:
    line = draft.within()
    line.page = Concentration(line.value * 10)
    line.insufficient("contradicted")


def note_sum(draft: Draft) -> None:
    pair, total = draft.pair()
    limit, effective = draft.under(total), draft.past()
    fact = {
        "kind": "sum",
        "members": [line.code for line in pair],
        "limit": limit,
        "effective": effective,
        "single": True,
    }
    draft.note(["sum"], pair, fact, limit=limit, date=effective, partner=pair[1].name)
    for line in pair:
        line.measures(total, limit)
    _hold_sum(pair, "note-sum", "notes")


def import_tolerance(draft: Draft) -> None:
    line = draft.above()
    limit = (line.value * draft.rng.choice([2, 3, 4])).quantize(Decimal("0.1"))
    draft.new_limit(line, limit, draft.past())
    line.measures(line.value, limit)
    line.is_case("import-tolerance", channel="notes")


def reanalysis(draft: Draft) -> None:
    line = draft.above()
    draft.retest(line, value := draft.share(draft.limit(line), 20, 95))
    line.measures(value, draft.limit(line))
    line.is_case("reanalysis", channel="notes")


def other_block(draft: Draft) -> None:
    line = draft.within(timed=True)
    draft.respray(line, line.sprayed or 0)
    line.sprayed = draft.too_soon(line)
    line.is_case("other-block", channel="notes")


def tolerance_cut(draft: Draft) -> None:
    line = draft.within()
    limit = draft.share(line.value, 60, 80).quantize(Decimal("0.01"))
    draft.new_limit(line, limit, draft.past())
    line.measures(line.value, limit)
    line.held("tolerance-cut", "MRL_EXCEEDED", "notes")


def note_withdrawal(draft: Draft) -> None:
    line, effective = draft.within(), draft.past()
    draft.note(
        ["withdrawal"],
        [line],
        {"kind": "withdrawal", "analyte": line.code, "effective": effective},
        date=effective,
    )
    line.label |= {"tolerance": None, "margin": None}
    line.held("note-withdrawal", "WITHDRAWN_TOLERANCE", "notes")


def reanalysis_higher(draft: Draft) -> None:
    line = draft.within()
    draft.retest(line, value := draft.limit(line) + draft.excess(draft.limit(line)))
    line.measures(value, draft.limit(line))
    line.held("reanalysis-higher", "MRL_EXCEEDED", "notes")


def sprayed_later(draft: Draft) -> None:
    line = draft.within(timed=True)
    draft.respray(line, draft.too_soon(line))
    line.held("sprayed-later", "PHI_NOT_OBSERVED", "notes", SPRAY)


def spray_disowned(draft: Draft) -> None:
    line = draft.within(timed=True)
    draft.note(["spray-disowned"], [line], {"kind": "spray-disowned", "result": line})
    line.insufficient("spray-disowned", "notes")


def decoy(draft: Draft, line: DraftResult, kind: str, raises_only: bool) -> None:
    """A note that would turn the line if it were a fact in force."""
    printed = draft.limit(line)
    lifts = raises_only or line.value > printed
    limit = (max(line.value, printed) * 2 if lifts else line.value * Decimal("0.7")).quantize(
        Decimal("0.01")
    )
    if kind == "not-yet":
        draft.new_limit(line, limit, draft.future())
    elif kind == "retracted":
        draft.memos.append(draft.new_limit(line, limit, draft.past()).retraction())
    else:
        value = draft.share(printed, 20, 90) if lifts else printed * 2
        slots = {
            "limit": printed if kind == "already-applied" else limit,
            "value": value,
            "date": draft.past(),
        }
        draft.memos.append(Memo("decoy", [kind], spelled(slots | {"old": printed}), lines=[line]))


def premise(draft: Draft, name: str, stops: bool) -> Memo:
    lot, rng = draft.lot, draft.rng
    lot.buyer, lot.shipped = rng.choice(BUYERS), draft.sampled + timedelta(rng.randint(4, 9))
    line, *others = (draft.within(timed=n == 0) for n in range(rng.randint(2, 4)))
    if name == "shipped":
        draft.ban(line, end := lot.shipped + timedelta(rng.randint(8, 20)))
        day = end + timedelta(rng.randint(1, 7) * (1 if stops else -1))
        memo = inbox.correction(name, day, draft.lines, of_each=False)
        if stops:
            line.label |= {"tolerance": None, "margin": None}
            line.held("corrected", "WITHDRAWN_TOLERANCE", "notes")
    elif name == "harvested":
        for each in (line, *others):
            interval = lot.limits[each.code].interval or 0
            each.sprayed = interval + (0 if stops and each is line else rng.randint(3, 12))
        memo = inbox.correction(name, draft.harvested - timedelta(2), draft.lines, of_each=False)
        if stops:
            line.held("corrected", "PHI_NOT_OBSERVED", "notes", SPRAY)
    elif name in ("loq", "accredited"):
        line.found, line.label["margin"] = Concentration(None, detected=False), None
        loq = f"{values.plain(draft.limit(line) * 2 if stops else Decimal('0.02'))} mg/kg"
        memo = inbox.correction(name, loq if name == "loq" else "no" if stops else "yes", [line])
        if stops:
            line.insufficient("corrected", "notes")
    else:
        memo = inbox.unusable(name, stops=stops)
    return memo


CASES = {
    "clean": Case(clean, CLEAR),
    "clean-pair": Case(clean_pair, CLEAR, 2),
    "prohibited": Case(prohibited, HELD),
    "withdrawn": Case(withdrawn, HELD),
    "sum": Case(over_sum, HELD, 2),
    "no-tolerance": Case(
        lambda d: _detection(d).held("no-tolerance", "NO_TOLERANCE_ESTABLISHED"), HELD
    ),
    "over-limit": Case(lambda d: d.above().held("over-limit", "MRL_EXCEEDED"), HELD),
    "interval": Case(interval, HELD),
    "unaccredited": Case(unaccredited, INSUFFICIENT),
    "loq-inadequate": Case(loq_inadequate, INSUFFICIENT),
    "no-spray-record": Case(no_spray_record, INSUFFICIENT),
    "open-sum": Case(open_sum, INSUFFICIENT),
    "contradicted": Case(contradicted, INSUFFICIENT),
    "note-sum": Case(note_sum, HELD, 2),
    "import-tolerance": Case(import_tolerance, CLEAR),
    "reanalysis": Case(reanalysis, CLEAR),
    "other-block": Case(other_block, CLEAR),
    "tolerance-cut": Case(tolerance_cut, HELD),
    "note-withdrawal": Case(note_withdrawal, HELD),
    "reanalysis-higher": Case(reanalysis_higher, HELD),
    "sprayed-later": Case(sprayed_later, HELD),
    "spray-disowned": Case(spray_disowned, INSUFFICIENT),
}


def concentration_spellings(value: Decimal) -> dict[str, str]:
    whole, _, fraction = values.plain(value).partition(".")
    digits = "".join(f" {in_words(int(digit))}" for digit in fraction)
    return {
        "": f"{values.plain(value, 4)} mg/kg",
        "short": f"{values.plain(value)} mg/kg",
        "ppm": f"{values.plain(value)} ppm",
        "ug": f"{values.plain(value * 1000)} µg/kg",
        "ppb": f"{values.plain(value * 1000)} ppb",
        "bare": values.plain(value),
        "words": f"{in_words(int(whole))}{' point' * bool(digits)}{digits} milligrams per kilogram",
    }


def spelled(slots: dict[str, object]) -> dict[str, object]:
    return {
        n: concentration_spellings(v) if isinstance(v, Decimal) else v for n, v in slots.items()
    }
