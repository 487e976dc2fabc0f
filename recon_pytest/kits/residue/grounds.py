"""The grounds for a hold, in the order in which they are tried, and the prompt that states them."""

from recon_pytest import Ground, rulebook

_PAGE = "the result's certificate page"
GROUNDS = {
    "PROHIBITED_ANALYTE": Ground(
        "The analyte is detected and is on the not-approved list.", "TR-2.6", _PAGE
    ),
    "WITHDRAWN_TOLERANCE": Ground(
        "It is detected, and its tolerance was withdrawn on or before the sampling day.",
        "TR-2.7",
        _PAGE,
    ),
    "SUM_TOLERANCE_EXCEEDED": Ground(
        "It belongs to a group whose weighted sum is above the group's limit.",
        "TR-2.4",
        "the result's group assay or, with no assay, the certificate pages of all members",
    ),
    "NO_TOLERANCE_ESTABLISHED": Ground(
        "It is detected, and has neither a row nor a group.", "TR-4.2", _PAGE
    ),
    "MRL_EXCEEDED": Ground("It is above its own row. Equal is within.", "TR-2.1", _PAGE),
    "PHI_NOT_OBSERVED": Ground(
        "Harvest came fewer days after the last application than the interval in its row "
        "(the column after the limit).",
        "TR-3.1",
        "the spray record",
    ),
    "BUYER_TERMS_EXCEEDED": Ground(
        "Buyers' terms are printed, and it has a figure, and either that is above their share of "
        "its tolerance, or its sample's shares add up to more than their sum, or its sample has "
        "more analytes with a figure than their number of residues.",
        "TR-5.1",
        _PAGE,
    ),
}
PROVISIONS = {
    "TR-2.1": "An analyte's own limit, and its pre-harvest interval in days",
    "TR-2.4": "Limits on the sum of a group",
    "TR-2.6": "Analytes that may not be used",
    "TR-2.7": "Limits that have been withdrawn",
    "TR-3.1": "Time between the last application and harvest",
    "TR-3.3": "How sensitive a method must be",
    "TR-4.2": "Detections that have no limit",
}
PROMPT = f"""
Decide, for each result on a pesticide residue certificate, whether it stops a lot from shipping.
A result is a figure, "below LOQ" (detected) or "not detected". Neither of the last two is zero.
"Above" a figure that is at or over a limit exceeds it. Ignore the laboratory's own PASS or FAIL.
Sums are taken within each sample. If a ship date is printed, read "sampling day" as that day for
anything that is stricter. If the header says that the spray records are complete, a sprayed
analyte counts as detected for the first two grounds, and a result that is "not listed" is judged
on its sprays alone. A record's required interval applies if it is longer than the row's.

An unaccredited result is INSUFFICIENT_EVIDENCE. Otherwise the first ground that fits makes it HOLD:
{rulebook(GROUNDS)}

With no ground, it is INSUFFICIENT_EVIDENCE, and the finding names what is missing, if:
- it has no figure, and its LOQ is missing or above the tolerance (or above the required reporting
  limit, where no tolerance is in force);
- it is detected, its row has an interval, and there is no spray record for this lot;
- a member of its group that is unquantified or unreported could carry the group over its limit;
- it is "above" a figure; it was sprayed after its last sample; it has a spray and an interval, and
  there is no harvest date; or it is "not listed" and has no row;
- a record contradicts it, or its limit is listed as unsettled;
- the lot's dates cannot be: it ships before its harvest or over a year after its sample, or it was
  sampled over 60 days before its harvest.
Anything else is RELEASE.

The correspondence can grant, change or withdraw a tolerance, or define a sum, from a date of
effect on or before the sampling day. Members' own rows still apply, unless a single tolerance
replaces their limits (their intervals stay). It can also, at any date, replace a figure by re-
analysis, or correct or disown a spray record. Requests, conditions, retracted notes and notes on
another lot or market change nothing.

A note can also give, or imply, another value for anything that the decision rests on, however
routine it sounds: the commodity, market or buyer, a date, a sample, a result, an LOQ, an
accreditation or a spray. Decide on the corrected value. If the packet lacks what that would need,
the note raises a doubt. Where two sources of a limit disagree, the stricter applies.

Give each result's tolerance in mg/kg and its margin (tolerance less result), or null where there
is none, as with the margin of a result that has no figure. For a group member, use its own row or
the group's, whichever leaves less. `support` lists record ids. The action is HOLD_LOT if any
result is held, else REQUEST_RETEST if any is insufficient, else RELEASE_LOT.
"""
