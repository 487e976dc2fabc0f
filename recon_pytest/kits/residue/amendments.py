"""The closed list of facts that a note can state about a lot."""

import re
from datetime import date
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from ...notes.amendments import Amendment, DoubtError, Joined
from ...notes.mentions import Marked
from .models import Lot

Amount = Annotated[Decimal, Field(ge=0)]
_LIMIT_WORDS = r"toler|limit|\bmrls?\b|maximum|\bmax\b|ceiling"
_SUM_WORDS = r"\bsum|combin|together|total|aggregate|single|share|\bplus\b|\+|joint|added"
_SPRAY_WORDS = r"spray|\bappli(?:ed|cation)|\bappl?n\b|treat|\bphi\b"
_RETEST_WORDS = (
    r"\bre-?(?:analy|test|run|ran|determin|assay|check|extract)|confirmat|repeat|second "
    r"(?:analysis|lab|test)"
)


def own_market(marked: Marked) -> bool:
    return marked.says(r"<market|\bdestination\b|\b(?:this|our|the) market")


def strangers(marked: Marked, after: str = "") -> list[str]:
    """Proper names that the packet does not know: after a given word, or of two words or more."""
    name = r"[A-Z][A-Za-z]{2,}"
    pattern = (
        rf"\b(?i:{after}) (?:the )?([A-Z][a-z]+(?: {name})*)" if after else rf"{name}(?: {name})+"
    )
    return re.findall(pattern, marked.text)


def printed_figures(lot: Lot) -> set[Decimal | None]:
    results = {result.concentration.value for result in lot.results}
    limits = {row.limit for row in lot.limits.values()}
    return results | limits | {group.limit for group in lot.groups.values()}


class _OnLot(Amendment):
    @classmethod
    def check_scope(cls, marked: Marked, packet: Lot) -> None:
        other = marked.says(
            r"<otherlot|\b(?:another|other|different|last) (?:lot|consignment|shipment)"
        )
        if other and not cls.negative:
            raise DoubtError("it speaks of another lot")

    def check(self, marked: Marked, packet: Lot) -> None:
        if set(marked.values("figure")) - printed_figures(packet) - set(vars(self).values()):
            raise DoubtError("it holds a figure that is not accounted for")


class _OnLimits(_OnLot):
    """A change to the market's rules, which binds samples taken from its date of effect."""

    effective: date | None = None

    @classmethod
    def check_scope(cls, marked: Marked, packet: Lot) -> None:
        super().check_scope(marked, packet)
        other = marked.says(r"\b(?:another|other|different) (?:market|crop|commodit)|domestic")
        if (
            other
            or strangers(marked, "in|on|for")
            or (strangers(marked) and not own_market(marked))
        ):
            raise DoubtError("it is not plainly about this market and commodity")

    def check(self, marked: Marked, packet: Lot) -> None:
        super().check(marked, packet)
        sides = {day <= packet.sampled for day in marked.values("date")}
        if len(sides) > 1 and marked.after(r"from|effective|eff\.?|since", "date") != [
            self.effective
        ]:
            raise DoubtError("its dates fall on both sides of the sampling day")
        if not sides and marked.says(r"\b(?:will|next|from|effective|20\d\d)\b"):
            raise DoubtError("its date of effect is unclear")

    def in_force(self, packet: Lot) -> bool:
        return self.effective is None or self.effective <= packet.sampled


def _known(codes: set[str], lot: Lot) -> set[str]:
    if unknown := codes - lot.analytes().keys():
        raise DoubtError(f"the packet has no analyte {', '.join(sorted(unknown))}")
    return codes


class _OnAnalyte(_OnLimits):
    amends = "limit"
    analyte: str

    def subjects(self, packet: Lot) -> set[str]:
        return _known({self.analyte}, packet)


class Tolerance(_OnAnalyte):
    kind = "tolerance"
    means = "the market granted, raised or lowered the limit for one analyte"
    cue = _LIMIT_WORDS

    limit: Amount


class Withdrawal(_OnAnalyte):
    kind = "withdrawal"
    means = "the market withdrew the limit for one analyte"
    cue = (
        r"withdr|revok|delet|remov|cancel|rescind|laps|pulled|no longer|abolish|repeal|struck|"
        r"pulling|cease|w/drawn"
    )


class Sum(_OnLimits):
    kind = "sum"
    means = "the market now adds analytes together against one limit (single: their own limits end)"
    cue = _SUM_WORDS

    members: Annotated[tuple[str, ...], Joined]
    limit: Amount
    single: bool = False
    """Whether the limit replaces the members' own rows."""

    def subjects(self, packet: Lot) -> set[str]:
        return _known(set(self.members), packet)


class _OnResult(_OnLot):
    """A correction, which applies whenever it is dated."""

    result: str

    def subjects(self, packet: Lot) -> set[str]:
        if self.result not in packet.line_ids():
            raise DoubtError(f"the packet has no result {self.result}")
        return {packet.result(self.result).code}


class Reanalysis(_OnResult):
    kind = "reanalysis"
    means = "this lot's sample was tested again and gave a new figure"
    cue = _RETEST_WORDS

    value: Amount


class Spray(_OnResult):
    kind = "spray-date"
    means = "the spray record is wrong, and the note gives this lot's true application date"
    cue = _SPRAY_WORDS
    amends = "spray"

    applied: date

    def check(self, marked: Marked, packet: Lot) -> None:
        super().check(marked, packet)
        if set(marked.values("date")) - packet_dates(packet) - {self.applied}:
            raise DoubtError("it holds a date that is not accounted for")


class Disowned(_OnResult):
    kind = "spray-disowned"
    means = "the spray record is not this lot's, and no true date is given"
    cue = _SPRAY_WORDS
    amends = "spray"
    negative = True

    @classmethod
    def check_scope(cls, marked: Marked, packet: Lot) -> None:
        if set(marked.values("date")) - packet_dates(packet):
            raise DoubtError("it gives a new date")


def packet_dates(lot: Lot) -> set[date | None]:
    return {lot.harvested, *(record.applied for record in lot.records)}
