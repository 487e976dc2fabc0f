"""Makes a lot from its tables: its results and sprays, then their limits, sums and buyers."""

from recon_pytest import BundleContext, InputError, source_of

from .draft import LotDraft
from .lot_limits import AnalyteLimit
from .lot_sums import add_groups, add_parts
from .models import SPRAY, BuyerTerms, Lot
from .tables import LotTables, SprayRow

NO_GROUPS = "Sums of analytes were not checked: no table of groups."
ONLY_THEIR_LIMITS = "Only the laboratory's limits were used: you gave no table of limits."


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
    for results in draft.by_code.values():
        AnalyteLimit(draft, results).add()
    add_parts(draft)
    add_groups(draft)
    _add_terms(draft)

    lot = draft.lot
    lot.caveats += _assumed(tables, draft.market)
    lot.caveats += _not_checked(lot, bundle.has("groups"))
    if not bundle.has("limits") and any(source_of(row).is_in_a_pdf for row in tables.results):
        lot.caveats.insert(0, ONLY_THEIR_LIMITS)
    return lot


def _is_after_picking(spray: SprayRow, tables: LotTables) -> bool:
    """Whether a spray in a block's diary came after the harvest, and so is not on this lot."""
    is_by_block = spray.block and not source_of(spray).has("lot")
    return bool(is_by_block and tables.harvested and spray.applied > max(tables.harvested))


def _add_terms(draft: LotDraft) -> None:
    """Adds the terms of the lot's buyers. A lot that names no buyer must meet every buyer's."""
    rows = draft.tables.buyers
    named = {name.strip() for name in draft.lot.buyer.casefold().split(";")} - {""}
    unknown = named - {row.buyer.casefold() for row in rows}
    if rows and unknown:
        cause = f"{min(unknown)!r} is not in buyers: give it a row, even an empty one"
        raise source_of(draft.tables.results[0]).error("buyer", cause)
    if named:
        rows = [row for row in rows if row.buyer.casefold() in named]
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


def _assumed(tables: LotTables, market: str) -> list[str]:
    """Returns a caveat for a market or a unit that the lot's rows do not state."""
    assumed = []
    if market and market in tables.settings.market:
        assumed.append(f"Assumed: it goes to {market}, as answered for every file.")
    for row in tables.results:
        quantity = row.result.quantity if row.result else None
        if quantity and not (quantity.unit or row.unit or source_of(row).unit("result")):
            assumed.append("Assumed: results that have no unit are in mg/kg.")
            break
    return assumed


def _not_checked(lot: Lot, has_groups: bool) -> list[str]:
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
