"""Gives a lot the sums of analytes that have a limit together."""

from collections import defaultdict
from decimal import Decimal
from difflib import SequenceMatcher

from recon_pytest import source_of

from .amounts import amount
from .draft import LotDraft
from .limits import name_key
from .models import Group, Listing, Lot, Result
from .names import code_of
from .tables import GroupRow


def add_sums_of_parts(draft: LotDraft) -> None:
    """Adds a sum for each set of differently named results that match the same limit."""
    codes_by_limit: defaultdict[str, set[str]] = defaultdict(set)
    for name, code in draft.part_codes.items():
        codes_by_limit[draft.names.key_of(name)].add(code)
    for name, codes in sorted(codes_by_limit.items()):
        rows = [draft.lot.limits[code] for code in codes if code in draft.lot.limits]
        limit = min((row.limit for row in rows if row.limit is not None), default=None)
        if limit is None:
            continue
        source = next(row.source for row in rows if row.limit == limit)
        weights = dict.fromkeys(sorted(codes), Decimal(1))
        _add_group(draft.lot, name.capitalize(), weights, limit, source)


def add_groups(draft: LotDraft) -> None:
    """Adds the sums in the table of groups that are for the lot's market and commodity."""
    our_commodities = {name_key(draft.lot.commodity), *map(name_key, draft.commodities)}
    applying: defaultdict[str, list[GroupRow]] = defaultdict(list)
    for (name, commodity), members in _groups_for_market(draft).items():
        results = []
        for row in members:
            results += draft.results_for(row)
        is_for_any_commodity = not commodity
        if is_for_any_commodity or commodity in our_commodities:
            applying[name] += members
        elif results:
            _handle_sum_for_other_crop(draft, members, results)
    for members in applying.values():
        if any(map(draft.results_for, members)):
            _add_listed_group(draft, members)


def _groups_for_market(draft: LotDraft) -> dict[tuple[str, str], list[GroupRow]]:
    """Returns the rows of the sums for the lot's market, by each sum's name and commodity."""
    groups: defaultdict[tuple[str, str], list[GroupRow]] = defaultdict(list)
    for row in draft.tables.groups:
        both_name_a_market = draft.market and row.market
        if both_name_a_market and row.market.casefold() != draft.market.casefold():
            continue
        groups[row.group.casefold(), name_key(row.commodity)].append(row)
    return groups


def _add_group(
    lot: Lot, name: str, weights: dict[str, Decimal], limit: Decimal, source: object
) -> None:
    group_id = code_of(name).replace("AN-", "GR-", 1)
    while group_id in lot.groups:
        group_id += "-2"
    lot.groups[group_id] = Group(
        id=group_id, name=name, weights=weights, limit=limit, source=source
    )


def _add_listed_group(draft: LotDraft, members: list[GroupRow]) -> None:
    """Adds one sum from its rows in the table of groups, which has a row for each member."""
    draft.bundle.use(members)
    limits = {amount(row, "limit", row.limit.quantity) for row in members if row.limit.quantity}
    has_a_limit_in_words = any(row.limit.kind not in ("figure", "empty") for row in members)
    if len(limits) != 1 or has_a_limit_in_words:
        raise source_of(members[-1]).error("limit", "its group needs one figure as its limit")
    weights: dict[str, Decimal] = {}
    for row in members:
        factor = row.factor or Decimal(1)
        codes = [result.code for result in draft.results_for(row)]
        if not codes:  # A member with no result stays in the sum, which it could put in doubt.
            codes = [draft.code(row.analyte)]
        for code in codes:
            if weights.setdefault(code, factor) != factor:
                cause = "an earlier row of its group gives another factor"
                raise source_of(row).error("factor", cause)
    _add_group(draft.lot, members[0].group, weights, limits.pop(), source_of(members[0]))


def _handle_sum_for_other_crop(
    draft: LotDraft, members: list[GroupRow], results: list[Result]
) -> None:
    """Deals with a sum that covers some of the lot's analytes, but names another commodity.

    A name that is nearly the lot's own is refused, and a known commodity is ignored. An unknown
    name may be a crop group that the lot belongs to, so those analytes' limits are unsettled.
    """
    lot = draft.lot
    written = members[0].commodity
    source = source_of(members[0])
    if _are_alike(written, lot.commodity):
        cause = f"it is nearly {lot.commodity}: correct it, or map it under [commodities]"
        raise source.error("commodity", cause)
    if name_key(written) in draft.names.known_commodities:
        return
    draft.bundle.use(members)
    reason = (
        f"a sum is set for {written}, which may include {lot.commodity}: list its "
        "commodities under [crop_groups] in the settings"
    )
    for result in results:
        listing = Listing(id=result.code, name=result.name, reason=reason, source=source)
        lot.unsettled.setdefault(result.code, listing)


def _are_alike(one: str, other: str) -> bool:
    """Whether two names could be one commodity, as "Pear" and "Pears (dessert)" could."""
    one, _, _ = name_key(one).partition(" (")
    other, _, _ = name_key(other).partition(" (")
    return SequenceMatcher(None, one, other).ratio() > 0.8
