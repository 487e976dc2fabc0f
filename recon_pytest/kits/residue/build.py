"""Makes a lot from its tables: its results and sprays, then their limits, sums and buyers."""

from recon_pytest import BundleContext, InputError, source_of

from .draft import LotDraft
from .lot_limits import AnalyteLimit
from .lot_sums import add_groups, add_sums_of_parts
from .models import SPRAY, BuyerTerms, Lot
from .tables import LotTables, SprayRow

NO_GROUPS = "Sums of analytes were not checked: no table of groups."
ONLY_LAB_LIMITS = "Only the laboratory's limits were used: you gave no table of limits."


def build_lot(tables: LotTables, bundle: BundleContext) -> Lot:
    if not (bundle.has("results", "limit") or bundle.has("limits")):
        raise InputError(
            "it needs a 'limit' column in its results, or a table 'limits', such as limits.csv"
        )
    draft = LotDraft(tables, bundle)
    draft.add_results()
    for spray in tables.sprays:
        if not _is_after_picking(spray, tables):
            draft.add_spray(spray)
    for results in draft.results_by_code.values():
        AnalyteLimit(draft, results).add_to_lot()
    add_sums_of_parts(draft)
    add_groups(draft)
    _add_terms(draft)

    lot = draft.lot
    lot.caveats += _assumed(draft)
    lot.caveats += _not_checked(lot, bundle.has("groups"))
    if _has_only_the_labs_limits(tables, bundle):
        lot.caveats.insert(0, ONLY_LAB_LIMITS)
    return lot


def _has_only_the_labs_limits(tables: LotTables, bundle: BundleContext) -> bool:
    """Whether results come from a laboratory's PDF, and the user gave no table of limits."""
    if bundle.has("limits"):
        return False
    return any(source_of(row).is_in_a_pdf for row in tables.results)


def _is_after_picking(spray: SprayRow, tables: LotTables) -> bool:
    """Whether a spray in a block's diary came after the harvest, and so is not on this lot."""
    # A table with a column for the lot says that the spray is on this lot, whatever its date.
    is_from_a_diary = spray.block and not source_of(spray).has("lot")
    if not is_from_a_diary or not tables.harvested:
        return False
    return spray.applied > max(tables.harvested)


def _add_terms(draft: LotDraft) -> None:
    """Adds the terms of the lot's buyers. A lot that names no buyer must meet every buyer's."""
    rows = draft.tables.buyers
    lot_buyers = {name.strip().casefold() for name in draft.lot.buyer.split(";")}
    lot_buyers.discard("")
    buyers_with_no_row = lot_buyers - {row.buyer.casefold() for row in rows}
    if rows and buyers_with_no_row:
        cause = f"{min(buyers_with_no_row)!r} is not in buyers: give it a row, even an empty one"
        raise source_of(draft.tables.results[0]).error("buyer", cause)
    if lot_buyers:
        rows = [row for row in rows if row.buyer.casefold() in lot_buyers]
    draft.bundle.use(rows)
    for row in rows:
        terms = BuyerTerms(
            buyer=row.buyer,
            share=row.share,
            sum_of_shares=row.sum_of_shares,
            residues=row.residues,
            source=source_of(row),
        )
        draft.lot.terms.append(terms)


def _assumed(draft: LotDraft) -> list[str]:
    """Returns a caveat for a market or a unit that the lot's rows do not state."""
    assumed = []
    if draft.market and not draft.tables.stated_markets(draft.bundle):
        assumed.append(f"Assumed: it goes to {draft.market}, as answered for every file.")
    for row in draft.tables.results:
        quantity = row.result.quantity if row.result else None
        if quantity is None:
            continue
        has_a_unit = quantity.unit or row.unit or source_of(row).unit("result")
        if not has_a_unit:
            assumed.append("Assumed: results that have no unit are in mg/kg.")
            break
    return assumed


def _not_checked(lot: Lot, has_groups: bool) -> list[str]:
    """Returns a caveat for each check that the lot's tables give too little to make."""
    caveats = []
    if not any(record.type == SPRAY for record in lot.records):
        caveats.append("Pre-harvest intervals were not checked: no spray records for this lot.")
    if any(result.concentration.reported and result.accredited is None for result in lot.results):
        caveats.append("Accreditation was not checked: it is not stated.")
    if not has_groups:
        caveats.append(NO_GROUPS)
    if lot.sampled is None:
        caveats.append("The sample's age was not checked: it has no date.")
    return caveats
