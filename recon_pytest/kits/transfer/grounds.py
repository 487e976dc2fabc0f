"""The grounds for a refusal, in order, and the prompt that states them."""

from recon_pytest import Ground, rulebook

OWN_RULE = "the one in the requirement's row"
"""Takes the place of a ground's rule, if the rule to cite is the one that the requirement names."""
_TRANSCRIPT = "the application's transcript"
GROUNDS = {
    "RESIDENCY_REQUIRED": Ground("The requirement is marked residency.", "AR-6.2", _TRANSCRIPT),
    "DUPLICATE_CREDIT": Ground(
        "A prior award or an earlier application already satisfies the requirement, or the course "
        "already satisfied another.",
        "AR-7.3",
        "the prior award, if it is on file",
    ),
    "NO_ARTICULATION": Ground(
        "The equivalency table maps the course to something else, or only together with a course "
        "that is not proposed for the same requirement.",
        OWN_RULE,
        _TRANSCRIPT,
    ),
    "LEVEL_TOO_LOW": Ground(
        "The requirement is upper and the equivalency table grants lower.", "AR-5.5", _TRANSCRIPT
    ),
    "GRADE_BELOW_MINIMUM": Ground(
        "The grade has fewer points than the minimum on the packet's scale, or is a pass where the "
        'requirement does not say "or pass".',
        "AR-5.2",
        _TRANSCRIPT,
    ),
    "UNITS_SHORT": Ground(
        "Applied units are below the minimum by more than the printed rounding allowance (0 if "
        "none).",
        "AR-4.5",
        _TRANSCRIPT,
    ),
}
POLICIES = {
    "AR-2.1": "A named requirement needs a course that articulates to the course it names",
    "AR-2.4": "A category requirement takes any course that articulates to the category",
    "AR-3.1": "Only the equivalency table says what a course articulates to",
    "AR-4.4": "A shortfall no larger than the rounding allowance is overlooked",
    "AR-4.5": "Each requirement has a minimum of units",
    "AR-5.2": "Each requirement has a minimum grade",
    "AR-5.5": "Lower-division work does not meet an upper-division requirement",
    "AR-6.2": "Some requirements must be taken in residence",
    "AR-7.3": "No requirement is met twice, and no course is used twice",
}
PROMPT = f"""
Decide, for each application in a transfer credit packet, whether the course satisfies the
requirement that it is proposed for. Course titles and the transcript's own level decide nothing. A
requirement's row reads: id, title, kind, target, minimum units, minimum grade, level, residency,
rule.

Applied units are semester units as they stand, or quarter units times the printed factor, rounded
half up to two places. If units earned are printed, they take the place of the units. Courses that
count only together pool their units, and so do courses for one category requirement until it is
met. Targets with | between them are alternatives. An equivalency's own minimum grade applies if it
is higher. A course may serve two requirements only as part of two different sequences. If published
articulations stand, a named requirement's units are not checked.

Where a course was taken in several terms, the latest attempt counts. An earlier one is LEFT_OVER if
it is to be matched, or if the latest is proposed for the same requirement, and otherwise it is a
duplicate. For applications that are "(to be matched)", choose the requirements so that as many as
possible are satisfied, and give each in `matched_to`. One that then meets nothing is LEFT_OVER.

The first ground that fits makes an application CREDIT_ONLY:
{rulebook(GROUNDS)}

It is INSUFFICIENT_EVIDENCE, and the finding names what is missing, if:
- the course is absent from the equivalency table, and neither of the first two grounds fits;
- it has no grade on the scale (IP, W, NR, blank), and none of the first four grounds fits;
- its equivalencies are listed as unsettled, or its attempts cannot be put in order;
- no ground fits, but a document contradicts it.
Anything else is SATISFIES. The finding for a failed course says that it earned no credit at all.

The correspondence can report prior credit, confirm a course's unit basis (whatever its term) or
level, or add or change an articulation for courses taken from a given term on. Requests,
conditions, retracted notes and notes on another student change nothing.

A note can also give, or imply, another value for anything that the decision rests on, however
routine it sounds: the college, campus or programme, or a course's code, term, units, grade or
requirement. Decide on the corrected value. If the packet lacks what that would need, the note
raises a doubt. A later withdrawal or audit does not undo a pass, and one target counts once.

`support` lists document ids. The action is NOTIFY_STUDENT_OF_GAP if any application is CREDIT_ONLY,
else REFER_FOR_FACULTY_REVIEW if any is insufficient, else POST_AS_PROPOSED.
"""
