"""Gives each analyte of a lot its limit. Where two sources disagree, the stricter applies."""

import re
from datetime import date, timedelta

from . import units
from .amounts import Stated, no_row
from .draft import ANY_ANALYTE, LotDraft
from .limits import LOOK_AHEAD, nearest
from .models import Limit, Listing, Result
from .names import UNLISTED

# A heading in which a word before or after "MRL" may name a market, as in `EU MRL` or `MRL Japan`.
_MAY_NAME_A_MARKET = re.compile(
    r"[\w .]+[ _](?:mrl|tolerance|limit)"  # any words before
    r"|(?:mrl|tolerance|limit)\W+(?-i:[A-Z])",  # a word after, if it starts with a capital
    re.I,
)
# The words of such a heading that name no market.
_GENERAL_WORDS = re.compile(
    rf"{units.UNIT}|mrls?|tolerance|limit|legal|max(?:imum)?|action|residue|regulatory|applicable"
    r"|market|destination|lab|spec|value|[\W_]"
)


class AnalyteLimit:
    """All that the results and the table of limits say of one analyte."""

    def __init__(self, draft: LotDraft, results: list[Result]) -> None:
        """`results` are all the lot's results for one analyte."""
        self.draft = draft
        self.lot = draft.lot
        self.results = results
        self.name, self.code = results[0].analyte
        self.lookup = draft.lookup(self.name)
        self.beside_results = draft.limits_beside_results[self.code]
        """The limits in the results' own rows."""
        self.in_table = self.lookup.in_force if self.lookup else ()
        """The limits that the table of limits has in force."""
        self.all_limits = [*self.in_table, *self.beside_results]
        self.filled_limits = [stated for stated in self.all_limits if stated.kind != "empty"]
        """The limits from both sources whose cells are not empty."""
        # If the user has confirmed that the table has no row for the analyte, the default applies.
        if not self.filled_limits and draft.names.key_of(self.name) in draft.names.unlisted:
            default = no_row(draft.settings.default_limit)
            self.in_table = [default]
            self.filled_limits = [default]
            self.all_limits = [default, *self.beside_results]

    def add_to_lot(self) -> None:
        """Enters the analyte's limit in the lot, or the reason why it cannot be settled."""
        withdrawals = [stated for stated in self.all_limits if stated.withdrawn]
        # Only a table of limits or a withdrawal can give a day on which the limit changes.
        limit_may_change = self.lookup or withdrawals
        doubt = self._doubt()
        if doubt and not self._needs_no_limit():
            source = next((stated.source for stated in self.in_table if stated.row), None)
            listing = Listing(id=self.code, name=self.name, reason=doubt, source=source)
            self.lot.unsettled[self.code] = listing
            self._ask_for_spelling()
        elif limit_may_change and not self.lot.shipped:
            self._look_ahead()
        if withdrawals:
            self._add_withdrawal(withdrawals)
        if len(self.filled_limits) == 1 and not self.lookup:
            self._enter(self.filled_limits[0])  # There is no other limit to weigh it against.
        elif self.filled_limits:
            strictest = min(self.filled_limits, key=lambda stated: stated.strictness)
            self._enter(strictest)
            self._remark_on(strictest)

    def _doubt(self) -> str | None:
        """Says why the limit cannot be settled, if it cannot."""
        if self.lookup and self.lookup.unsettled:
            return self.lookup.unsettled
        if not self.all_limits:
            return f"no row gives its limit for {self.lot.market}"
        if not self.filled_limits:
            return "its limit is empty"
        for stated in self.in_table:
            if stated.kind == "empty":
                return "its limit is empty"
        # The limits beside the results may be for another market. That matters if the table of
        # limits gives none.
        if self.draft.market and not self.in_table:
            return self._for_another_market()
        return None

    def _for_another_market(self) -> str | None:
        """Returns a doubt if the heading of the limits, such as `EU MRL`, names another market."""
        market = self.draft.market
        headings = set()
        for stated in self.beside_results:
            if source := stated.source:
                headings.add(source.heading("limit"))
        for heading in headings:
            market_words = set(_GENERAL_WORDS.sub(" ", heading.casefold()).split())
            names_a_market = market_words and _MAY_NAME_A_MARKET.match(heading)
            if names_a_market and market_words.isdisjoint(market.casefold().split()):
                return f"its limit is headed {heading!r}, and the lot goes to {market}"
        return None

    def _needs_no_limit(self) -> bool:
        """Whether the analyte can do without a limit, because it was not detected.

        It cannot if its name may be a misspelling of an analyte that has a limit, since that limit
        could be lower than the laboratory's method can see.
        """
        if any(result.concentration != units.NOT_DETECTED for result in self.results):
            return False
        if self.lookup:
            return self.lookup.is_unknown_name
        key = self.draft.names.key_of(self.name)
        names_with_limits = self.draft.names.analytes_with_limits
        if self.name == ANY_ANALYTE or key in names_with_limits:
            return True
        may_be_misspelt = nearest(key, names_with_limits, cutoff=0.8)
        return not may_be_misspelt

    def _ask_for_spelling(self) -> None:
        """Has `recon map` ask what the limits call an analyte or commodity that matched no row."""
        if not (self.lookup and self.lookup.setting):
            return
        section, name = self.lookup.setting
        options = {UNLISTED: "the limits have no row for it"} if section == "analytes" else {}
        question = f'What do the limits call "{name}"?'
        self.draft.bundle.ask((section, name), self.lookup.near, question=question, options=options)

    def _look_ahead(self) -> None:
        """Unsettles the limit if a result would fail a limit that starts soon after the sample.

        This is for a lot with no ship date, which could ship after the change.
        """
        sampled = self.lot.sampled
        if sampled is None:
            return
        changes = list(self.lookup.coming) if self.lookup else []
        for stated in self.all_limits:
            if stated.withdrawn:
                changes.append((stated.withdrawn, stated._replace(kind="banned")))
        for day, stated in changes:
            is_soon = timedelta(0) < day - sampled <= LOOK_AHEAD
            if is_soon and any(_would_fail(result, stated) for result in self.results):
                reason = f"from {day} its limit is {stated}, which it would fail: give a ship date"
                listing = Listing(id=self.code, name=self.name, reason=reason, source=stated.source)
                self.lot.unsettled.setdefault(self.code, listing)

    def _add_withdrawal(self, withdrawals: list[Stated]) -> None:
        first = min(withdrawals, key=lambda stated: stated.withdrawn or date.max)
        self.lot.withdrawn[self.code] = Listing(
            id=self.code, name=self.name, withdrawn=first.withdrawn, source=first.source
        )

    def _enter(self, strictest: Stated) -> None:
        """Enters the strictest limit in the lot's table of limits, or among its banned analytes."""
        if strictest.kind == "banned":
            listing = Listing(id=self.code, name=self.name, source=strictest.source)
            self.lot.prohibited[self.code] = listing
        elif strictest.kind != "none":
            self.lot.limits[self.code] = Limit(
                id=self.code,
                name=self.name,
                limit=strictest.limit,
                mark=strictest.mark,
                interval=self._longest_interval(),
                source=strictest.source,
            )

    def _longest_interval(self) -> int | None:
        longest = None
        for stated in self.all_limits:
            if stated.interval is not None:
                longest = max(longest or 0, stated.interval)
        return longest

    def _remark_on(self, strictest: Stated) -> None:
        """Adds remarks on looser limits that were not used, coming limits and limits on a sum."""
        lot = self.lot
        lookup = self.lookup
        remarks = []
        looser = [
            stated for stated in self.filled_limits if stated.strictness != strictest.strictness
        ]
        if looser:
            others = " and ".join(dict.fromkeys(stated.with_its_origin() for stated in looser))
            remarks.append(
                f"The stricter limit applies: {strictest.with_its_origin()}, not {others}."
            )
        if lookup and not lot.shipped and self.code not in lot.unsettled:
            for start, stated in lookup.coming:
                if stated.strictness < strictest.strictness:
                    step = "give a ship date to check that"
                    remarks.append(f"From {start} its limit is {stated}: {step}.")
        is_limit_on_a_sum = lookup and "sum of" in lookup.name
        # If the results give the parts of the sum one by one, the rules add those up instead.
        if is_limit_on_a_sum and self.name.casefold() not in self.draft.part_codes:
            lot.caveats.append(
                f"The limit for {self.name} is on a sum, which its result is taken to be."
            )
        if remarks:
            lot.remarks[self.code] = Listing(id=self.code, name=self.name, reason=" ".join(remarks))


def _would_fail(result: Result, stated: Stated) -> bool:
    """Whether a result would fail under a limit. A result with no number is judged by its LOQ."""
    residue = result.concentration
    if stated.kind != "figure" or stated.limit is None:
        return residue.detected and stated.kind != "exempt"
    highest = result.loq if residue.value is None else residue.value
    return highest is not None and highest > stated.limit
