"""The rules that real work needs, beyond those of the generated sets."""

import shutil
from itertools import combinations

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from packets import actions, decisions

RESULTS = "lot,commodity,sampled,harvested,analyte,result,loq"
LOT = "A,Pears,2026-09-14,2026-09-12"
LIMITS = "analyte,commodity,limit,interval\nCaptan,Pears,3,\nFolpet,Pears,1,7\n"
CAPTAN = f"{RESULTS}\n{LOT},Captan,1.5,0.01\n"
FALLING = "analyte,commodity,limit,from\nCaptan,Pears,10,2020-01-01\nCaptan,Pears,0.03,2026-09-20\n"
BY_MARKET = "analyte,commodity,market,limit\nCaptan,Pears,EU,3\nCaptan,Pears,US,1\n"
SUM = "group,commodity,analyte,limit\nBoth,Pome fruit,Captan,1\n"


def with_column(name, value):
    return f"{RESULTS},{name}\n{LOT},Captan,1.5,0.01,{value}\n"


def sprayed(analyte, day):
    return {"sprays.csv": f"lot,analyte,applied\nA,{analyte},{day}\n"}


RESIDUE = {
    "clean-screen": ({"results.csv": f"{RESULTS}\n{LOT},Multi-residue,ND,0.01\n"}, "RELEASE_LOT"),
    "blunt-screen": ({"results.csv": f"{RESULTS}\n{LOT},Multi-residue,ND,0.5\n"}, "REQUEST_RETEST"),
    "near-miss": ({"results.csv": f"{RESULTS}\n{LOT},Captann,ND,0.01\n"}, "REQUEST_RETEST"),
    "stricter-market": ({"results.csv": with_column("limit", 10).replace("1.5", "4")}, "HOLD_LOT"),
    "stricter-laboratory": ({"results.csv": with_column("limit", 1)}, "HOLD_LOT"),
    "spray-in-time": (sprayed("Folpet", "2026-09-01"), "RELEASE_LOT"),
    "spray-too-late": (sprayed("Folpet", "2026-09-11"), "HOLD_LOT"),
    "spray-after-sampling": (sprayed("Captan", "2026-09-15"), "REQUEST_RETEST"),
    "spray-not-approved": (
        {**sprayed("Ethion", "2026-01-01"), "limits.csv": LIMITS + "Ethion,Pears,not approved,\n"},
        "HOLD_LOT",
    ),
    "parts-of-a-sum": (
        {"results.csv": f"{CAPTAN}{LOT},THPI,2,0.01\n", "recon.toml": 'analytes.THPI = "Captan"'},
        "HOLD_LOT",
    ),
    "unknown-crop-group": ({"groups.csv": SUM}, "REQUEST_RETEST"),
    "known-crop-group": (
        {"groups.csv": SUM, "recon.toml": '[crop_groups]\n"Pome fruit" = ["Pears"]'},
        "HOLD_LOT",
    ),
    "two-samples": (
        {"results.csv": with_column("sample", 1) + f"{LOT},Captan,3.5,0.01,2\n"},
        "HOLD_LOT",
    ),
    "two-markets": (
        {"results.csv": with_column("market", "EU; US"), "limits.csv": BY_MARKET},
        "RELEASE_LOT HOLD_LOT",
    ),
    "limit-falls-before-shipping": (
        {"results.csv": with_column("shipped", "2026-09-21"), "limits.csv": FALLING},
        "HOLD_LOT",
    ),
    "buyers-share": ({"buyers.csv": "buyer,share\nShop,33%\n"}, "HOLD_LOT"),
    "buyers-sum": ({"buyers.csv": "buyer,sum of shares\nShop,40%\n"}, "HOLD_LOT"),
    "buyers-terms-met": ({"buyers.csv": "buyer,share,residues\nShop,50%,1\n"}, "RELEASE_LOT"),
}

TAKEN = "packet,course,units,basis,grade,term,requirement\n"
NEEDS = "requirement,target,units,grade\nCALC,MTH 1,3,C\nMULTI,MTH 2,3,C\n"
TABLE = "course,target\nMATH 1A,MTH 1\nMATH 1A,MTH 2\nMATH 9,MTH 1\n"
MATH = "S1,MATH 1A,5,quarter,B,Fall 2025,CALC\n"
POST, GAP, FACULTY = "POST_AS_PROPOSED", "NOTIFY_STUDENT_OF_GAP", "REFER_FOR_FACULTY_REVIEW"


def table(columns, cells):
    return {"equivalencies.csv": f"course,target,{columns}\nMATH 1A,MTH 1,{cells}\n"}


TRANSFER = {
    "in-its-terms": (table("first term,end term", "Fall 2020,Fall 2025"), POST),
    "expired": (table("end term", "Spring 2025"), FACULTY),
    "own-minimum-grade": (table("min grade", "A"), GAP),
    "retake": (
        {"applications.csv": TAKEN + MATH + "S1,MATH 1A,5,quarter,F,Fall 2024,CALC\n"},
        POST,
    ),
    "failed-retake": (
        {"applications.csv": TAKEN + MATH + "S1,MATH 1A,5,quarter,F,Fall 2026,CALC\n"},
        GAP,
    ),
    "units-short": ({"applications.csv": TAKEN + MATH.replace(",5,", ",4,")}, GAP),
    "articulation-stands": (
        {
            "applications.csv": TAKEN + MATH.replace(",5,", ",4,"),
            "recon.toml": "articulations_stand = true",
        },
        POST,
    ),
    "columns-of-alternatives": (
        {
            "equivalencies.csv": "Receiving,Group 1,Group 2\nMTH 1,MATH 1AH,MATH 1A\n",
            "recon.toml": '[columns]\ncourse = "Group 1"\nor_course = "Group 2"',
        },
        POST,
    ),
    "columns-needed-together": (
        {
            "equivalencies.csv": "Receiving,Group 1,Group 2\nMTH 1,MATH 1B,MATH 1A\n",
            "recon.toml": '[columns]\ncourse = "Group 1"\nand_course = "Group 2"',
        },
        GAP,
    ),
    "remark-on-another-row": (
        {
            "equivalencies.csv": "course,target,Comments\nMATH 1A,MTH 1,\nART 1,ART 9,Portfolio\n",
            "recon.toml": '[columns]\nnote = "Comments"',
        },
        POST,
    ),
    "remark-on-its-row": (table("note", "Lab needed"), "READ_NOTES"),
    "two-colleges": (
        {
            "applications.csv": "packet,college,course,units,basis,grade,requirement\n"
            "S1,North,M 1,3,semester,A,CALC\nS1,South,M 1,3,semester,A,MULTI\n",
            "equivalencies.csv": "college,course,target\nNorth,M 1,MTH 1\nSouth,M 1,MTH 2\n",
        },
        POST,
    ),
}

CLAIMS = "packet,meal,category,claimed,days,enrollment\n"
COUNTS = "packet,date,meal,free,reduced,paid\n"
CLAIM = CLAIMS + "A,lunch,free,156,2,100\n"
DAYS = COUNTS + "A,2026-09-01,lunch,96,0,0\nA,2026-09-02,lunch,60,0,0\n"
TOTALS = {
    "claims.csv": CLAIMS + "A,lunch,free,160,2,120\nA,lunch,paid,40,2,120\n",
    "counts.csv": "packet,date,meal,total\nA,2026-09-01,lunch,100\nA,2026-09-02,lunch,100\n",
}
FINE, FINDING = "NO_FINDINGS", "REVIEW_CLAIM"
MEAL_PACKET = "corpora/meal/core/MCR-0001.txt"
MEAL = {
    "plain": ({"recon.toml": "attendance_factor = 1"}, FINE),
    "above-the-national-factor": ({}, FINDING),
    "snacks": (
        {
            "recon.toml": "attendance_factor = 1",
            "claims.csv": CLAIM.replace("lunch", "snack"),
            "counts.csv": DAYS.replace("lunch", "Snacks"),
        },
        FINE,
    ),
    "above-eligible": ({"counts.csv": DAYS.replace("96", "130").replace("60", "26")}, FINDING),
    "factor-as-a-percentage": ({"recon.toml": "attendance_factor = 93.8"}, FINDING),
    "factor-rounded-up": ({"recon.toml": 'attendance_factor = "95.5%"'}, FINE),
    "counted-and-not-claimed": ({"counts.csv": DAYS + "A,2026-09-01,supper,5,0,0\n"}, FINDING),
    "outside-the-month": ({"counts.csv": DAYS.replace("09-02", "10-02")}, FINDING),
    "more-days-than-claimed": (
        {"counts.csv": DAYS.replace("60", "30") + "A,2026-09-03,lunch,30,0,0\n"},
        FINDING,
    ),
    "counts-and-no-claim": (
        {"recon.toml": "attendance_factor = 1", "counts.csv": DAYS + "B,2026-09-01,lunch,5,0,0\n"},
        f"{FINE} {FINDING}",
    ),
    "claiming-percentage": ({**TOTALS, "recon.toml": "claiming_percentage = 80"}, FINE),
    "identified-percentage": ({**TOTALS, "recon.toml": "identified_percentage = 50"}, FINE),
    "too-many-free": ({**TOTALS, "recon.toml": "claiming_percentage = 79"}, FINDING),
}

BASES = [
    ({"results.csv": CAPTAN, "limits.csv": LIMITS}, RESIDUE),
    (
        {"applications.csv": TAKEN + MATH, "requirements.csv": NEEDS, "equivalencies.csv": TABLE},
        TRANSFER,
    ),
    ({"claims.csv": CLAIM, "counts.csv": DAYS}, MEAL),
]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        pytest.param(base | files, expected.split(), id=name)
        for base, cases in BASES
        for name, (files, expected) in cases.items()
    ],
)
def test_a_rule_decides_a_bundle_and_survives_packing(project, files, expected):
    reviews = project.review_bundle(files)
    assert actions(reviews) == expected
    assert project.recon("pack", "bundle", "--set=mine").returncode == 0
    packed = project.review(f"corpora/{reviews[0]['kit']}/mine")
    assert (actions(packed), list(map(decisions, packed))) == (
        expected,
        list(map(decisions, reviews)),
    )


def test_a_limit_that_is_about_to_fall_is_named(project):
    (review,) = project.review_bundle({"results.csv": CAPTAN, "limits.csv": FALLING})
    assert "from 2026-09-20 its limit is 0.03" in review["lines"][0]["finding"]
    assert review["action"] == "REQUEST_RETEST"


def test_a_claim_with_no_counts_says_what_was_not_checked(project):
    (review,) = project.review_bundle({"claims.csv": CLAIM})
    assert review["action"] == FINDING
    assert "nothing but the monthly edit check" in " ".join(review["caveats"])


def test_a_persons_explanation_closes_an_attendance_finding(project):
    counts = (
        COUNTS[:-1] + ",note\nA,2026-09-01,lunch,96,0,0,Pizza day\nA,2026-09-02,lunch,60,0,0,\n"
    )
    files = {"claims.csv": CLAIM, "counts.csv": counts, "recon.toml": "attendance_factor = 0.938"}
    assert actions(project.review_bundle(files)) == [FINDING]
    project.recon("notes", "bundle")
    project.rule(ruling="restate", amendment="explained service=lunch", by="Director")
    assert actions(project.review("bundle")) == [FINE]


def transcript(*courses):
    rows = (f"S1,{course},3,semester,{grade}\n" for course, grade in courses)
    return "packet,course,units,basis,grade\n" + "".join(rows)


def test_a_transcript_is_matched_and_what_is_left_is_listed(project):
    files = {
        "applications.csv": transcript(("MATH 1A", "A"), ("MATH 9", "B"), ("ART 1", "W")),
        "requirements.csv": NEEDS + "ARTS,ART 9,3,C\n",
        "equivalencies.csv": TABLE + "ART 1,ART 9\n",
    }
    (review,) = project.review_bundle(files)
    assert [line["matched_to"] for line in review["lines"]] == ["MULTI", "CALC", None]
    assert (review["action"], review["lines"][2]["applied_units"]) == (POST, 0)
    assert review["lists"]["requirements still open"] == ["ARTS"]


def most_requirements(rows):
    """Tries every set of rows. A course serves twice only in two different sequences."""

    def fit(one, other):
        may_share = len(one[0]) > 1 and len(other[0]) > 1 and one[0] != other[0]
        return one[1] != other[1] and (may_share or one[0].isdisjoint(other[0]))

    subsets = (each for size in range(len(rows) + 1) for each in combinations(rows, size))
    return max(len(each) for each in subsets if all(fit(*pair) for pair in combinations(each, 2)))


@settings(
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(
        st.tuples(st.frozensets(st.integers(1, 5), min_size=1, max_size=2), st.integers(1, 5)),
        min_size=3,
        max_size=9,
        unique=True,
    )
)
def test_the_matching_satisfies_as_many_requirements_as_brute_force(project, rows):
    shutil.rmtree(project.path / "bundle", ignore_errors=True)
    table = (
        " + ".join(f"C {n}" for n in sorted(courses)) + f",T {need}\n" for courses, need in rows
    )
    files = {
        "applications.csv": transcript(*((f"C {n}", "A") for n in range(1, 6))),
        "requirements.csv": "requirement,target,units,grade\n"
        + "".join(f"N{n},T {n},3,C\n" for n in range(1, 6)),
        "equivalencies.csv": "course,target\n" + "".join(table),
    }
    (review,) = project.review_bundle(files)
    assert 5 - len(review["lists"]["requirements still open"]) == most_requirements(rows)


def test_a_long_row_of_a_meal_header_is_read_whole(project):
    findings = [
        f"Register {number} repeats another register on every day." for number in range(200)
    ]
    project.with_set("meal", packets=1)
    project.edit(MEAL_PACKET, "Site: ", f"Findings: {' | '.join(findings)}\nSite: ")
    (review,) = project.review(MEAL_PACKET)
    assert review["lines"][0]["irregular"] == findings


def test_a_long_row_of_counts_above_a_tallys_headings_is_refused(project):
    row = f"2026-02-27 ({'late' * 60}) 120 30 70 110 30 80"
    project.with_set("meal", packets=1)
    project.edit(MEAL_PACKET, "  DATE ", f"  {row}\n  DATE ")
    done = project.recon("review", MEAL_PACKET)
    assert "it is above the tally's column names" in done.stdout + done.stderr


def test_a_remark_above_a_tallys_headings_is_left_for_a_person(project):
    project.with_set("meal", packets=1)
    project.edit(MEAL_PACKET, "  DATE ", "  The second week is\n  only an estimate.\n  DATE ")
    project.recon("pack", MEAL_PACKET, "--set=mine")
    for path in (MEAL_PACKET, "corpora/meal/mine"):
        (review,) = project.review(path)
        (remark,) = review["leftovers"]
        assert remark["text"] == "The second week is only an estimate."
        assert remark["needs_ruling"]


@pytest.mark.parametrize(
    ("markets", "assumed_for"), [('"EU"', ["A"]), ('["EU", "US"]', ["A to EU", "A to US"])]
)
def test_a_market_is_assumed_only_for_a_lot_that_names_none(project, markets, assumed_for):
    rows = [f"{lot},Pears,2026-09-14,2026-09-12,Captan,0.5,0.01\n" for lot in "ABC"]
    files = {
        "results.csv": f"{RESULTS}\n{''.join(rows)}",
        "details.csv": "lot,market\nA,\nB,EU\nC,EU; US\n",
        "limits.csv": BY_MARKET,
        "recon.toml": f"market = {markets}",
    }
    reviews = project.review_bundle(files)
    assert set(actions(reviews)) == {"RELEASE_LOT"}
    assumed = [review for review in reviews if "Assumed: it goes to" in str(review["caveats"])]
    assert [review["packet"] for review in assumed] == assumed_for


def test_a_setting_that_joins_two_markets_is_not_judged_by_the_first_alone(project):
    settings = 'market = ["EU/US", "EU"]'
    files = {"results.csv": CAPTAN, "limits.csv": BY_MARKET, "recon.toml": settings}
    assert actions(project.review_bundle(files)) == ["REQUEST_RETEST", "RELEASE_LOT"]


def test_a_college_and_a_requirement_may_have_and_in_their_names(project):
    college = "College of Arts and Sciences"
    files = {
        "applications.csv": "packet,college,course,units,basis,grade\n"
        f"S1,{college},MATH 9,3,semester,A\nS1,{college},ZOO 1,3,semester,A\n",
        "requirements.csv": "requirement,target,units,grade\n"
        "Arts and Sciences,MTH 1,3,C\nArts,ART 9,3,C\nSciences,SCI 1,3,C\n",
        "equivalencies.csv": TABLE,
    }
    (review,) = project.review_bundle(files)
    matched, unlisted = review["lines"]
    assert matched["matched_to"] == "ARTS-AND-SCIENCES"
    assert review["lists"]["requirements still open"] == ["ARTS", "SCIENCES"]
    assert unlisted["finding"].endswith(f"for {college}.")
