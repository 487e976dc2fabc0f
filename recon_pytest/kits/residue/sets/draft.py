"""A residue packet while its cases are being planted, and the steps that the cases share."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from random import Random
from typing import Any, NamedTuple

from recon_pytest import values
from recon_pytest.generation import Memo, in_words

from ..models import CERTIFICATE, Concentration, Group, Limit, Listing, Lot

SINGLES = """
    ABA Abamectin, ACE Acetamiprid, AZO Azoxystrobin, BIF Bifenthrin, BOS Boscalid, BUP Buprofezin,
    CYP Cypermethrin, CYD Cyprodinil, DEL Deltamethrin, DIF Difenoconazole, DIT Dithianon,
    ETO Etoxazole, FEN Fenhexamid, FLD Fludioxonil, FLP Fluopyram, HEX Hexythiazox, IMZ Imazalil,
    IMI Imidacloprid, IND Indoxacarb, IPR Iprodione, MET Metalaxyl, MYC Myclobutanil,
    PEN Penconazole, PIR Pirimicarb, PRO Propamocarb, PYC Pyraclostrobin, PYM Pyrimethanil,
    SPI Spirotetramat, TEB Tebuconazole, TBZ Thiabendazole, TRF Trifloxystrobin, ZOX Zoxamide"""
# These go in pairs: the first analyte with the second, the third with the fourth, and so on. The
# two of a pair are related, and may be judged by their sum.
PAIRS = """
    THP Thiophanate-methyl, CAR Carbendazim, THI Thiamethoxam, CLO Clothianidin, DIM Dimethoate,
    OME Omethoate, MAL Malathion, MAO Malaoxon, TRN Triadimefon, TRL Triadimenol, THD Thiodicarb,
    MTM Methomyl, ACP Acephate, MTD Methamidophos, CBS Carbosulfan, CBF Carbofuran, NAL Naled,
    DCV Dichlorvos, ALD Aldrin, DLD Dieldrin"""
LIMITS = [Decimal(text) for text in "0.1 0.15 0.2 0.3 0.5 0.8 1 1.5 2 3 5".split()]
SMALL_EXCESSES = [Decimal(text) for text in "0.0001 0.0002 0.0004 0.001 0.002 0.008".split()]
FOUR_PLACES = Decimal("0.0001")
NO_GROUP = "-"
"""What a packet prints as the group of a result that is in none."""
RULES = {
    "PROHIBITED_ANALYTE": "TR-2.6",
    "WITHDRAWN_TOLERANCE": "TR-2.7",
    "SUM_TOLERANCE_EXCEEDED": "TR-2.4",
    "NO_TOLERANCE_ESTABLISHED": "TR-4.2",
    "MRL_EXCEEDED": "TR-2.1",
    "PHI_NOT_OBSERVED": "TR-3.1",
}


class Analyte(NamedTuple):
    code: str
    name: str


def _analytes(text: str) -> list[Analyte]:
    analytes = []
    for entry in text.split(","):
        letters, name = entry.split()
        analytes.append(Analyte(f"AN-{letters}", name))
    return analytes


@dataclass(eq=False)
class DraftResult:
    """One line of the packet, with the label that the key will give it."""

    code: str
    name: str
    concentration: Concentration
    loq: Decimal | None
    id: str = ""
    group: str = NO_GROUP
    accredited: bool = True
    on_page: Concentration | None = None
    """What the certificate page reports, if that differs from `concentration`."""
    days_since_spray: int | None = None
    """The days from the spray to the harvest, or None if there is no spray record."""
    assay: Decimal | None = None
    """The sum that an assay of the line's group reports, or None if there is no assay."""
    label: dict[str, Any] = field(default_factory=dict)
    cites: list[tuple["DraftResult", str]] = field(default_factory=list)
    """The records that the label cites, each as a line and a type of record."""

    @property
    def value(self) -> Decimal:
        assert self.concentration.value is not None
        return self.concentration.value

    def make_unquantified(self, *, detected: bool) -> None:
        self.concentration = Concentration(None, detected=detected)
        self.label["margin"] = None

    def label_margin(self, value: Decimal, limit: Decimal) -> None:
        self.label["tolerance"] = limit
        self.label["margin"] = limit - value

    def label_no_tolerance(self) -> None:
        self.label["tolerance"] = None
        self.label["margin"] = None

    def label_clear(self, case: str, channel: str = "tables") -> None:
        self.label.update(case=case, channel=channel, decision="RELEASE")

    def label_insufficient(self, case: str, channel: str = "tables") -> None:
        self.label.update(case=case, channel=channel, decision="INSUFFICIENT_EVIDENCE")

    def label_held(
        self, case: str, ground: str, channel: str = "tables", record: str = CERTIFICATE
    ) -> None:
        self.label.update(case=case, channel=channel, decision="HOLD")
        self.label.update(ground=ground, rule=RULES[ground])
        self.cites = [(self, record)]


class Draft:
    """A lot, with the lines and notes that have been planted in it so far."""

    def __init__(self, rng: Random, lot: Lot, harvested: date) -> None:
        assert lot.sampled
        self.rng = rng
        self.lot = lot
        self.harvested = harvested
        self.sampled = lot.sampled
        self.lines: list[DraftResult] = []
        self.memos: list[Memo] = []

        singles = _analytes(SINGLES)
        self.unused_singles = rng.sample(singles, len(singles))
        related = _analytes(PAIRS)
        pairs = list(zip(related[::2], related[1::2], strict=True))
        self.unused_pairs = rng.sample(pairs, len(pairs))

    def limit_of(self, line: DraftResult) -> Decimal:
        limit = self.lot.limits[line.code].limit
        assert limit is not None
        return limit

    # Random amounts and days

    def percent_of(self, amount: Decimal, least: int, most: int) -> Decimal:
        """Draws between `least` and `most` percent of the amount."""
        thousandths = self.rng.randint(least * 10, most * 10)
        return (amount * thousandths / 1000).quantize(FOUR_PLACES)

    def excess(self, limit: Decimal) -> Decimal:
        """Draws an amount by which to exceed a limit. It is often tiny."""
        if self.rng.random() < 0.35:
            return self.rng.choice(SMALL_EXCESSES)
        return self.percent_of(limit, 5, 150)

    def limit_under(self, total: Decimal) -> Decimal:
        """Draws a limit that the total exceeds."""
        return total - min(self.excess(total), self.percent_of(total, 10, 30))

    def past_day(self) -> date:
        """Draws the day of sampling, or a day before it."""
        return self.sampled - timedelta(self.rng.choice([0, *range(10, 300, 9)]))

    def future_day(self) -> date:
        return self.sampled + timedelta(self.rng.choice([1, *range(20, 200, 9)]))

    def too_few_days(self, line: DraftResult) -> int:
        """Draws a number of days that is shorter than the line's pre-harvest interval."""
        interval = self.lot.limits[line.code].interval
        assert interval is not None
        return self.rng.randint(1, interval - 1)

    # Rows of the tables

    def add_limit(self, analyte: Analyte, with_interval: bool = False) -> Limit:
        interval = None
        if with_interval or self.rng.random() < 0.45:
            interval = self.rng.choice([3, 7, 10, 14, 21])
        limit = self.rng.choice(LIMITS)
        row = Limit(id=analyte.code, name=analyte.name, limit=limit, interval=interval)
        self.lot.limits[row.id] = row
        return row

    def prohibit(self, line: DraftResult) -> None:
        """Lists the line's analyte as prohibited."""
        self.lot.prohibited[line.code] = Listing(id=line.code, name=line.name, withdrawn=None)

    def withdraw(self, line: DraftResult, day: date) -> None:
        """Lists the tolerance of the line's analyte as withdrawn on this day."""
        self.lot.withdrawn[line.code] = Listing(id=line.code, name=line.name, withdrawn=day)

    def add_group(self, codes: list[str], limit: Decimal, lines: list[DraftResult]) -> None:
        """Puts a limit on the sum of these analytes. `lines` are the results that report them."""
        names = [self.lot.limits[code].name for code in codes]
        group = Group(
            id=codes[0].replace("AN-", "GR-"),
            name=" and ".join(names),
            weights=dict.fromkeys(codes, Decimal(1)),
            limit=limit,
        )
        self.lot.groups[group.id] = group
        total = total_of(lines)
        for line in lines:
            line.group = group.id
            # A label gives whichever tolerance leaves the smaller margin.
            if limit - total < line.label["margin"]:
                line.label_margin(total, limit)

    # Lines

    def add_unlisted_line(self, analyte: Analyte | None = None) -> DraftResult:
        """Adds a quantified result whose analyte is in no table yet."""
        value = self.percent_of(self.rng.choice(LIMITS), 20, 90)
        code, name = analyte or self.unused_singles.pop()
        loq = self.rng.choice([Decimal("0.005"), Decimal("0.01")])
        line = DraftResult(code, name, Concentration(value), loq)
        if self.rng.random() < 0.4:
            line.days_since_spray = self.rng.randint(3, 40)
        line.label_clear("clean")
        self.lines.append(line)
        return line

    def add_clean_line(
        self, analyte: Analyte | None = None, with_interval: bool = False
    ) -> DraftResult:
        """Adds a result, and a row of the table that the result meets in every way."""
        line = self.add_unlisted_line(analyte)
        row = self.add_limit(Analyte(line.code, line.name), with_interval)
        if row.interval:
            line.days_since_spray = row.interval + self.rng.choice([0, 0, *range(1, 20)])
        self.set_value(line, self.percent_of(self.limit_of(line), 20, 95))
        return line

    def add_line_over_limit(self) -> DraftResult:
        line = self.add_clean_line()
        limit = self.limit_of(line)
        self.set_value(line, limit + self.excess(limit))
        return line

    def add_clean_pair(self) -> list[DraftResult]:
        """Adds clean results for two related analytes, most often with an assay of their sum."""
        pair = [self.add_clean_line(analyte) for analyte in self.unused_pairs.pop()]
        if self.rng.random() < 0.7:
            for line in pair:
                line.assay = total_of(pair)
        return pair

    def set_value(self, line: DraftResult, value: Decimal) -> None:
        line.concentration = Concentration(value)
        line.label_margin(value, self.limit_of(line))

    # Notes

    def note(
        self, wordings: list[str], lines: list[DraftResult], fact: dict[str, Any], **slots: Any
    ) -> Memo:
        memo = Memo("fact", wordings, slots=spelled(slots), facts=[fact], lines=lines)
        self.memos.append(memo)
        return memo

    def note_new_limit(self, line: DraftResult, limit: Decimal, effective: date) -> Memo:
        old = self.limit_of(line)
        direction = "tolerance-raised" if limit > old else "tolerance-cut"
        wordings = ["tolerance", direction]
        fact = {"kind": "tolerance", "analyte": line.code, "limit": limit, "effective": effective}
        return self.note(wordings, [line], fact, limit=limit, date=effective, old=old)

    def note_reanalysis(self, line: DraftResult, value: Decimal) -> None:
        fact = {"kind": "reanalysis", "result": line, "value": value}
        self.note(["reanalysis"], [line], fact, value=value, old=line.value)

    def note_spray_date(self, line: DraftResult, days_before_harvest: int) -> None:
        applied = self.harvested - timedelta(days_before_harvest)
        fact = {"kind": "spray-date", "result": line, "applied": applied}
        self.note(["spray-corrected"], [line], fact, date=applied)


def total_of(lines: list[DraftResult]) -> Decimal:
    return sum((line.value for line in lines), Decimal(0))


def spelled(slots: dict[str, object]) -> dict[str, object]:
    """Replaces each concentration among a note's slots with all its spellings."""
    with_spellings = dict(slots)
    for name, value in slots.items():
        if isinstance(value, Decimal):
            with_spellings[name] = concentration_spellings(value)
    return with_spellings


def concentration_spellings(value: Decimal) -> dict[str, str]:
    """Returns the ways in which a note may write a concentration.

    A wording picks a spelling with `{limit:ppm}`. Plain `{limit}` picks the key "".
    """
    whole, _, fraction = values.plain(value).partition(".")
    words = [in_words(int(whole))]
    if fraction:
        words.append("point")
        for digit in fraction:
            words.append(in_words(int(digit)))
    return {
        "": f"{values.plain(value, 4)} mg/kg",
        "short": f"{values.plain(value)} mg/kg",
        "ppm": f"{values.plain(value)} ppm",
        "ug": f"{values.plain(value * 1000)} µg/kg",
        "ppb": f"{values.plain(value * 1000)} ppb",
        "bare": values.plain(value),
        "words": f"{' '.join(words)} milligrams per kilogram",
    }
