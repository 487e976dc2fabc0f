"""The residue tables, under the headings that laboratories and regulators give them."""

import re
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Annotated

from pydantic import Field, NonNegativeInt

from recon_pytest import (
    BundleContext,
    BundleSettings,
    Column,
    Form,
    Listed,
    Packet,
    Row,
    Share,
    Shared,
)

from . import cells
from .cells import Finding, LimitCell, Quantity
from .units import UNIT, UNITS, scale

LOT = (
    "lot id, lot no, lot number, batch, batch id, batch no, batch number, sample id, sample no, "
    "sample"
)
ANALYTE = (
    "pesticide, pesticide name, substance, compound, active ingredient, active substance, "
    "parameter, analyte name, analytes, determinand, target analyte, compound name, chemical"
)
# The EU writes (F), (+) and (sum) in pesticides' names, where (F) means soluble in fat. These count
# as part of the name. Another letter in brackets could be a laboratory's flag on the result.
_MARKS = r"\((?:F|\++|[Ss]um)\)"
_ANALYTE = Column(ANALYTE, required=True, part_of_name=_MARKS, about="the pesticide's name")
_LIMIT = Column(
    "mrl, tolerance, maximum residue level, maximum residue limit, action level, action limit, "
    "limits, max allowed, maximum allowed, max limit, state limit, regulatory limit, "
    "regulatory threshold, threshold, allowable limit, permitted level",
    read=cells.limit,
    about="the highest residue that is allowed (the MRL or tolerance)",
    unit=UNIT,
)
_EXAMPLE_LIMITS = ("2", "0.5", "not approved")
_COMMODITY = Column(
    "crop, product, product name, matrix, produce, sample description", scope=True, about="the crop"
)
_MARKETS = "destination, country, destination market, destination country, ship to"
# A further name in a cell that lists several, such as ", Japan" in "EU, Japan".
_NEXT_NAME = r"[;,] ?[A-Z][\w.]*(?: [A-Z][\w.]*)*"
_MARKET = Column(_MARKETS, scope=True, part_of_name=_NEXT_NAME, about="the destination market")
_BUYER = Column("customer, retailer", part_of_name=_NEXT_NAME, about="who buys the lot")
# A unit is read as a number: how many mg/kg one of that unit is.
_UNIT = Column(
    "units, uom",
    read=lambda cell: scale(cell.text),
    premise=False,
    lasting=True,
    about="the unit, such as mg/kg",
)
_RESULT = Column(
    "results, concentration, conc, findings, amount, amt, amount found, level found, mass, "
    "content, residue, test result, sample result",
    read=cells.finding,
    about="the residue that the laboratory measured",
    required=True,
    unit=UNIT,
    examples=("1", "3", "<0.01"),
)
_LOQ = Column(
    "rl, lor, lloq, reporting limit, quantitation limit, quantification limit, "
    "limit of quantitation, limit of quantification",
    read=cells.loq,
    about="the limit of quantitation: the least that the method can measure",
    lasting=True,
    unit=UNIT,
)
_STARTS = "application date, effective, effective date, valid from, start date, applies from"
_ENDS = "expiry, expires, expiry date, expiration date, valid until, valid to, end date"
_BLOCK = Column(
    "orchard block, block id, plot, paddock", part_of_name=_NEXT_NAME, about="the block or field"
)
_RESULTS = Form(
    wide=lambda name: {"column": "result", "analyte": name},
    names="lab results, residue results, certificate, coa",
    words="cert analytical pesticide residue multi screen packhouse",
    legends={
        r"(?:ND|N\.D\.) ?[=:-] ?not detected\.?": "",
        r"LOQ ?[=:-] ?limit of quanti(?:fic|t)ation\.?": "",
    },
    panel=r"pesticid|multi.?residue|chemical residue|agricultural agent|crop protection",
    panel_name="pesticides",
    other_panels=r"quality control|\b(?:L?QC|LCS|RPD)\b|recover|spike|surrogate|\bblank\b",
)
_LIMITS = Form(
    has_ids=False,
    names="mrls, mrl, tolerances",
    words="maximum residue level pesticide",
    legends={  # of the EU database's export for one product
        "Pesticide residues and their maximum levels": "market=EU",
        r"Selected Product: (?P<code>\d+) - (?P<commodity>.+)": "",
        r"\* (?:Indicates )?(?:the )?Lower limit of analytical determination": "",
    },
)
_SPRAYS = Form(
    names="spray diary, spray records, treatments",
    words="application treatment pesticide",
    foreign="product, product name",
    covers_others=True,
    joined_by="block",
)
# A PDF must give a lot's commodity, or its dates, only if the bundle has one of these columns.
_COLUMNS_NEEDING_A_CROP = ("limits.commodity", "limits.code", "groups.commodity")
_COLUMNS_NEEDING_DATES = (
    *("limits.from", "limits.enacted", "limits.until", "limits.withdrawn"),
    *("sprays.applied", "details.harvested", "details.shipped"),
)
_PHI = "phi, phi days, pre-harvest interval"
_DAYS_TO_WAIT = "the days that must pass between spraying and harvest"
_QUALIFIER = Column(
    read=cells.qualifier,
    # These are the answers that `recon map` offers for a code that it does not know.
    spellings=dict.fromkeys(["=", "<", ">", "ND", "<LOQ"], ""),
    premise=False,
    about="a sign or code for the result, such as < or ND",
)
_LOD = Column(
    "mdl", read=cells.loq, premise=False, about="the limit of detection (not used in any check)"
)
# With `coded`, the user is asked about a cell that holds words in place of a sample's number.
_SAMPLE = Column(
    "sample id, sample no", carried=True, coded={}, tracing=True, about="the sample's number"
)
_WITHDRAWN = Column(empty="it is not withdrawn", about="the day when the limit was withdrawn")
Interval = Annotated[
    NonNegativeInt | None, Column(_PHI, empty="each spray gives its own", about=_DAYS_TO_WAIT)
]


class ResultRow(Row):
    analyte: Annotated[str, _ANALYTE] = ""
    result: Annotated[Finding | None, _RESULT, UNITS] = None
    unit: Annotated[Decimal | None, _UNIT] = None
    qualifier: Annotated[Finding | None, _QUALIFIER] = None
    loq: Annotated[Quantity | None, _LOQ, UNITS] = None
    lod: Annotated[Quantity | None, _LOD] = None
    """It decides nothing, since only the LOQ shows that a limit was met."""
    limit: Annotated[LimitCell, _LIMIT, UNITS] = LimitCell()
    limit_unit: Annotated[
        Decimal | None, replace(_UNIT, headings="", about="the unit of the limit")
    ] = None
    interval: Interval = None
    withdrawn: Annotated[date | None, _WITHDRAWN] = None
    accredited: Annotated[
        bool | None, Column(lasting=True, about="whether the method is accredited: yes or no")
    ] = None
    certificate: Annotated[
        Finding | None,
        Column(
            read=cells.finding,
            empty="there is no second figure",
            about="the result on the certificate, to check against",
        ),
        UNITS,
    ] = None
    sample: Annotated[str, _SAMPLE] = ""
    sampled: date | None = None
    market: str = ""


class LimitRow(Row):
    analyte: Annotated[
        str,
        Column(
            f"name, pesticide residue, {ANALYTE}",
            part_of_name=r"\(.*|\*",
            about="the pesticide's name",
        ),
    ]
    """The name keeps any brackets, since limits.py works out what those mean."""
    pesticide_id: Annotated[
        str, Column(premise=False, about="an id for the pesticide (not used in any check)")
    ] = ""
    limit: Annotated[LimitCell, replace(_LIMIT, required=True, examples=_EXAMPLE_LIMITS)] = (
        LimitCell()
    )
    commodity: Annotated[str, _COMMODITY] = ""
    code: Annotated[str, Column("product code", about="the crop's code")] = ""
    market: Annotated[str, _MARKET] = ""
    unit: Annotated[Decimal | None, _UNIT] = None
    start: Annotated[
        date | None,
        Column(
            _STARTS,
            name="from",
            empty="since always",
            about="the first day on which the limit applies",
        ),
    ] = None
    enacted: Annotated[
        date | None,
        Column(
            "entry force, entry into force",
            empty="since always",
            about="the day when its regulation came into force",
        ),
    ] = None
    until: Annotated[
        date | None,
        Column(_ENDS, empty="it has no end", about="the last day on which the limit applies"),
    ] = None
    interval: Interval = None
    withdrawn: Annotated[date | None, _WITHDRAWN] = None
    directive: Annotated[
        str | None,
        Column("regulation, cfr", read=cells.citation, about="the regulation that sets the limit"),
    ] = None


class GroupRow(Row):
    """One member of a sum."""

    group: str
    analyte: Annotated[str, _ANALYTE]
    limit: Annotated[LimitCell, replace(_LIMIT, required=True)] = LimitCell()
    factor: Annotated[Decimal | None, Field(ge=0)] = None
    unit: Annotated[Decimal | None, _UNIT] = None
    commodity: Annotated[str, _COMMODITY] = ""
    market: Annotated[str, _MARKET] = ""


class SprayRow(Row):
    analyte: Annotated[str, _ANALYTE]
    applied: Annotated[
        date,
        Column(
            "date, date applied, application date, spray date",
            examples=("2026-09-08", "2026-08-01"),
            days_ahead=60,
            about="the day of spraying",
        ),
    ]
    interval: Annotated[
        NonNegativeInt | None, Column(_PHI, examples=("7", "0"), about=_DAYS_TO_WAIT)
    ] = None
    block: Annotated[str, _BLOCK] = ""


class BuyerRow(Row):
    buyer: Annotated[str, _BUYER]
    share: Share | None = None
    sum_of_shares: Share | None = None
    residues: NonNegativeInt | None = None


class Settings(BundleSettings):
    analytes: dict[str, str] = {}
    """Maps the user's spelling of an analyte to its spelling in the limits."""
    commodities: dict[str, str] = {}
    crop_groups: dict[str, list[str]] = {}
    """Maps the name of a crop group, as a limit or a sum gives it, to the commodities in it."""
    market: Annotated[list[str], Listed] = []
    default_limit: Decimal | None = Field(default=None, ge=0)
    unlisted: list[str] = []
    """Analytes that the user has confirmed have no row."""
    reporting_limit: Decimal = Field(default=Decimal("0.01"), ge=0)


class LotTables(Packet):
    """A lot as its tables state it. build.py makes a `Lot` of it."""

    id: Annotated[str, Column(LOT, name="lot", about="the lot's id")]
    commodity: Annotated[str, replace(_COMMODITY, needed_by=_COLUMNS_NEEDING_A_CROP)]
    market: Annotated[list[str], _MARKET] = []
    buyer: Annotated[list[str], _BUYER] = []
    block: Annotated[list[str], _BLOCK] = []
    harvested: Annotated[
        list[date],
        Column(
            "harvest date, date harvested",
            examples=("2026-09-10",),
            about="the day of harvest",
            needed_by=_COLUMNS_NEEDING_DATES,
        ),
    ] = []
    sampled: Annotated[
        list[date],
        Column(
            "date sampled, sample date, sampling date, date of sampling, date collected, collected",
            days_ahead=60,
            about="the day when the sample was taken",
            needed_by=_COLUMNS_NEEDING_DATES,
        ),
    ]
    shipped: Annotated[
        list[date],
        Column(
            "ship date, shipping date, date shipped, dispatch date",
            about="the day when the lot ships",
            needed_by=_COLUMNS_NEEDING_DATES,
        ),
    ] = []

    results: Annotated[list[ResultRow], _RESULTS]
    limits: Annotated[Shared[LimitRow], _LIMITS] = []
    groups: Shared[GroupRow] = []
    sprays: Annotated[list[SprayRow], _SPRAYS] = []
    buyers: Annotated[Shared[BuyerRow], Form(names="customers, specs", words="specification")] = []
    settings: Settings = Settings()

    _market_from_settings: str = ""
    """If the lot was split among the markets that the settings name, the market of this part."""

    def parts(self, bundle: BundleContext) -> dict[str, dict[str, object]]:
        """Splits a lot that goes to several markets into one part for each market."""
        markets = self.markets(bundle)
        if len(markets) < 2:
            return {}
        parts = {}
        for market in markets:
            part: dict[str, object] = {"market": [market]}
            if not self.stated_markets(bundle):
                part["_market_from_settings"] = market
            parts[f"{self.id} to {market}"] = part
        return parts

    @classmethod
    def whole_id(cls, part_id: str) -> str:
        return part_id.partition(" to ")[0]

    def markets(self, bundle: BundleContext) -> list[str]:
        """Returns each market that the lot's rows name, or else those that the settings name."""
        if stated := self.stated_markets(bundle):
            return stated
        if self._market_from_settings:
            return [self._market_from_settings]
        return self.settings.market

    def stated_markets(self, bundle: BundleContext) -> list[str]:
        """Returns each market that the lot's rows name, or that a note has put in their place."""
        if self.market == [self._market_from_settings]:
            return []  # `parts` filled this in, and no note has corrected it.
        markets = {}
        for text in self.market:
            for market in markets_in(text, bundle):
                markets[market.casefold()] = market
        return list(markets.values())


def _markets_of_limits(bundle: BundleContext) -> set[str]:
    return {market.casefold() for market in bundle.texts("limits", "market")}


def markets_in(text: str, bundle: BundleContext) -> list[str]:
    """Splits a cell into the markets that it names.

    A comma may separate two markets, or belong to one, as in "Korea, Republic of". So a cell is
    kept whole if the table of limits has that very market. It is also kept whole, unless it has a
    semicolon, if the results give their own limits and no table of limits names a market.
    """
    markets_of_limits = bundle.once(_markets_of_limits, bundle)
    if text.casefold() in markets_of_limits:
        return [text]
    uses_limits_in_results = bundle.has("results", "limit") and not markets_of_limits
    if uses_limits_in_results and text and ";" not in text:
        return [text]
    return [part.strip() for part in re.split(r"[;,+/&]| and ", text) if part.strip()]
