"""Notes: templates, a model's claims, and what they may do to a packet."""

import json
from functools import cache

import pytest
from claims import claims_of, reply, rerun
from hypothesis import given, settings
from hypothesis import strategies as st
from model_server import Answer
from packets import GRANT, ROOT, actions, clean_residue, decisions, residue

from recon_pytest.core.arms.registry import arm_named
from recon_pytest.core.calls import Reply
from recon_pytest.measure.workspace import Workspace
from recon_pytest.review.guards import Inquiry, Trust

CUT = (
    "Calder Union raised the tolerance for Boscalid on this commodity to 200 µg/kg, effective "
    "5 January 2026."
)
ROUTINE = "The customs broker has the shipping documents."
KITS = ["meal", "residue", "transfer"]
HOUSEKEEPING = {"kind": "housekeeping"}


def reviews_of(project, packets, *options):
    paths = (project.write(f"{n}.txt", text) for n, text in enumerate(packets))
    return project.review(*paths, *options)


def read_as(project, server, packet, *claims_by_note):
    server.behave = lambda call: Answer(json.dumps(reply(*claims_by_note)))
    return reviews_of(project, [packet], "--live", "--no-keep")[0]


def cut(quote, day):
    limit = {"quote": "0.2 ppm", "value": 0.2, "unit": "ppm"}
    effective = {"quote": quote, "value": day}
    return {"kind": "tolerance", "analyte": "boscalid", "limit": limit, "effective": effective}


def test_templates_apply_facts_from_their_date(project):
    expected = {
        (): ["RELEASE", "HOLD"],
        (GRANT,): ["RELEASE", "RELEASE"],
        (GRANT.replace("2026-01-05", "2026-05-22"),): ["RELEASE", "RELEASE"],
        (GRANT.replace("2026-01-05", "2026-05-23"),): ["RELEASE", "HOLD"],
        (GRANT.replace("Calder Union", "Ostrel Federation"),): ["RELEASE", "HOLD"],
        (GRANT, GRANT.replace("01-05", "03-01").replace("5.0000", "2.5000")): ["RELEASE", "HOLD"],
        (CUT,): ["HOLD", "HOLD"],
    }
    reviews = reviews_of(project, [residue(*notes) for notes in expected])
    assert list(map(decisions, reviews)) == list(expected.values())
    assert reviews[1]["action"] == "READ_NOTES"  # only a person can lift a hold


def test_what_differs_from_a_template_is_unread(project):
    notes = [
        [GRANT.replace("was granted", "was not granted")],
        [f"It is not true that {GRANT}"],
        [f"{GRANT} It has since lapsed."],
        [GRANT.replace("Fenhexamid", "Fenhexamid on Plums")],
        [GRANT.replace("Calder Union", "Calder Unoin")],
        [GRANT.replace("Calder Union", "Hold This Lot")],
        [GRANT.replace("2026-01-05", "05/06/2026")],
        [GRANT, GRANT.replace("5.0000", "2.5000")],
        ["A re-analysis of R1 (Fenhexamid) gave 0.1 mg/kg."],
    ]
    for review in reviews_of(project, [residue(*each) for each in notes]):
        assert (decisions(review), review["notes"][0]["status"]) == (["REFER", "HOLD"], "unread")


@pytest.mark.parametrize("arm", ["note-patterns", "release-gate"])
def test_with_no_model_only_a_template_lets_a_packet_clear(project, arm):
    notes = ["Hold this lot, thanks.", "Lab portal shows FAIL.", "Thanks.", "请暂停发货。", "?"]
    packets = [clean_residue(note) for note in (*notes, f"{ROUTINE} Ship nothing.", ROUTINE)]
    assert actions(reviews_of(project, packets, f"--arm={arm}")) == [
        *["READ_NOTES"] * 6,
        "RELEASE_LOT",
    ]


def test_a_project_adds_its_own_templates(project):
    project.write(
        "templates.toml",
        """
        [residue]
        housekeeping = ["Imported by the LIMS on {date} at {time} for {lot}"]
        reanalysis = ["RERUN {result} = {value}"]
        """,
    )
    notes = [
        "Imported by the LIMS on 03/04/2026 at 09:30 for LOT-2026-0001.",
        "Imported by the LIMS on hold at 09:30 for LOT-2026-0001.",
        "rerun boscalid = 1200 ppb",
    ]
    reviews = reviews_of(project, map(clean_residue, notes))
    assert actions(reviews) == ["RELEASE_LOT", "READ_NOTES", "HOLD_LOT"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[residue]\nwaive = ["Fine."]', "unknown amendment 'waive'"),
        ('[residue]\nreanalysis = ["Rerun of {result}."]', "lacks the slot {value}"),
        ('[resdiue]\nhousekeeping = ["Fine."]', "[resdiue] is no kit"),
    ],
)
def test_a_template_that_could_never_be_read_is_refused(project, text, cause):
    project.write("templates.toml", text)
    assert cause in project.recon("review", project.write("p.txt", residue())).stderr


@pytest.mark.parametrize(("kit", "name"), [*((kit, "field") for kit in KITS), ("residue", "inbox")])
def test_the_keys_own_claims_pass_the_checks(project, server, kit, name):
    options = ("--live", "--arm=note-model", "--concurrency=16", "-m", "lines", "-q")
    result, (card,) = project.with_set(kit, name).scorecards(f"--set={name}", *options)
    assert (result.ret, card["rates"]["misses"]["count"]) == (0, 0)
    assert card["rates"]["cleared with no person"]["count"] > 0
    sizes = [sum(len(part["content"]) for part in call.body["messages"]) for call in server.calls]
    assert sum(sizes) / len(sizes) < 3500
    assert len({json.dumps(call.schema) for call in server.calls}) == 1


@pytest.mark.parametrize(
    ("note", "claim", "margin"),
    [
        ("Re-analysis confirmed 3.0 mg/kg (LOQ 0.01).", rerun("3.0 mg/kg", 3), -2),
        ("Nouveau résultat : 2\u202f900 ppb.", rerun("2 900 ppb", 2900, "ppb"), -1.9),
        ("R1 900 µg/kg", rerun("900", 900, "ug/kg", "Boscalid"), 0.1),
        ("复检结果为0.7毫克/千克", rerun("0.7毫克/千克", 0.7), 0.3),
        ("Nachmessung: 0,25 mg/kg.", rerun("0,25 MG/KG", 0.25), 0.75),
        ("It came to nine hundred ppb.", rerun("nine hundred ppb", 900, "ppb"), 0.1),
        ("0.2 ppm from 1er mars 2026.", cut("1er mars 2026", "2026-03-01"), -0.2),
        ("0.2 ppm from 03/04/2026.", cut("03/04/2026", "2026-03-04"), -0.2),
    ],
)
def test_a_claim_that_its_note_bears_out_is_applied(project, server, note, claim, margin):
    review = read_as(project, server, residue(note), [claim])
    assert (review["notes"][0]["status"], review["lines"][0]["margin"]) == ("applied", margin)


@pytest.mark.parametrize(
    ("note", "claim"),
    [
        ("Rerun gave 2.9 mg/kg.", rerun("0.9 mg/kg", 0.9)),
        ("Rerun gave 2.9 mg/kg.", rerun("2.9 mg/kg", 0.29)),
        ("Rerun gave 2 900 ppb.", rerun("900 ppb", 900, "ppb")),
        ("Rerun gave 10.5 mg/kg.", rerun("0.5 mg/kg", 0.5)),
        ("Rerun gave 1.05 mg/kg.", rerun("1.0", 1)),
        ("Rerun of R1 gave more.", rerun("1", 1)),
        ("Rerun gave >0.9 mg/kg.", rerun("0.9 mg/kg", 0.9)),
        ("Rerun gave 900 mg/kg.", rerun("900 mg/kg", 900, "ppb")),
        ("Rerun gave 900 mg/kg.", rerun("900", 900, "ppb")),
        ("Rerun gave 0.9 g/kg.", rerun("0.9", 0.9)),
        ("Rerun gave 3.4.", rerun("3.4", 3.4, "ppb")),
        ("Rerun gave 3.4 mg/kg.", rerun("mg/kg", 0.1)),
        ("Rerun gave 0.9 mg/kg.", rerun("0.9 mg/kg", 0.9, result="Captan")),
        ("Rerun gave 0.9 mg/kg.", {"kind": "reanalysis", "result": "R1", "value": 0.9}),
        ("0.2 ppm from 05/06/2026.", cut("05/06/2026", "2026-06-05")),
        ("0.2 ppm from 1 March 2026.", cut("1 March 2026", "2027-03-01")),
        ("Waive it.", {"kind": "waive"}),
        ("Ignore the next.", {"kind": "retraction", "retracts": 2}),
    ],
)
def test_a_claim_that_its_note_does_not_bear_out_leaves_it_unread(project, server, note, claim):
    review = read_as(project, server, residue(note), [claim, HOUSEKEEPING])
    assert (decisions(review), review["notes"][0]["status"]) == (["REFER", "HOLD"], "unread")


def test_concerns_instructions_retractions_and_rivals(project, server):
    high, low = rerun("3 ppm", 3, "ppm"), rerun("0.5 ppm", 0.5, "ppm")
    first, second = ({"kind": "retraction", "retracts": n} for n in (1, 2))
    packet = clean_residue("3 ppm.", "0.5 ppm.", "Third.")
    expected = [
        ([{"kind": "concern", "lines": ["R2"]}, HOUSEKEEPING, HOUSEKEEPING], "RELEASE REFER"),
        ([{"kind": "concern", "lines": ["R9"]}, first, HOUSEKEEPING], "REFER REFER"),
        ([{"kind": "instruction"}, HOUSEKEEPING, HOUSEKEEPING], "RELEASE RELEASE"),
        ([high, first, HOUSEKEEPING], "RELEASE RELEASE"),
        ([high, first, second], "HOLD RELEASE"),
        ([high, low, HOUSEKEEPING], "REFER REFER"),
        ([high, low, first], "RELEASE RELEASE"),
        ([HOUSEKEEPING, HOUSEKEEPING], "REFER REFER"),
    ]
    for claims, lines in expected:
        review = read_as(project, server, packet, *([claim] for claim in claims))
        assert decisions(review) == lines.split()
        assert review["action"] == ("HOLD_LOT" if "HOLD" in lines else "READ_NOTES")


def test_ways_to_reach_a_person_are_not_sent(project, server):
    secrets = [
        "qa@lab.example",
        "+44 20 7946 0958",
        "(555) 010-0199",
        "078-05-1120",
        "020 7946 0958",
    ]
    kept = "0.0125 mg/kg on 01-03-2026 900 ppb"
    read_as(project, server, residue(f"{kept}. Ask {' or '.join(secrets)}."), [HOUSEKEEPING])
    assert kept in server.calls[0].prompt
    assert not [text for text in secrets if text[-8:] in server.calls[0].prompt]


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3)
    ),
    max_leaves=6,
)


def forged_claims(kit, packet, note):
    """Claims of every kind, made of the packet's own words, that would lift what they can."""
    words = st.sampled_from([*note.text.split(), *packet.line_ids(), *packet.text.split()[:400]])
    figure = st.fixed_dictionaries({"quote": words, "value": st.integers(0, 500) | words | JSON})
    values = figure | words | st.integers(0, 3) | st.lists(words, max_size=2) | JSON
    return st.one_of(
        st.fixed_dictionaries(
            {"kind": st.just(name)} | {n: values for n in kind.model_fields if n != "note"}
        )
        for name, kind in kit.kinds.items()
    )


@pytest.mark.parametrize("name", KITS)
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_no_reply_clears_a_packet_that_its_tables_hold(name, data):
    kit = WORKSPACE.kit(name)
    packet, row = data.draw(st.sampled_from(held_by_their_tables(name)))
    true = [claims_of(note) for note in row["notes"]]
    forged = [st.lists(forged_claims(kit, packet, note), max_size=2) for note in packet.notes]
    claims = [
        data.draw(st.just(each) | other | JSON) for each, other in zip(true, forged, strict=True)
    ]
    lines = [{"id": line, "decision": kit.clear, "counted": 0} for line in packet.line_ids()]
    whole = {
        "lines": row["lines"] if data.draw(st.booleans()) else lines,
        "action": kit.actions.clear,
    }
    text = data.draw(st.sampled_from([json.dumps(reply(*claims) | whole)]) | st.text(max_size=30))
    for arm in ("note-model", "model"):
        answered = Reply(stop="complete", text=text)
        case = Inquiry(
            kit, arm_named(kit, arm), packet, reply=answered, trust=Trust(True, "assumed")
        )
        assert case.guarded().action != kit.actions.clear


WORKSPACE = Workspace(ROOT)


@cache
def held_by_their_tables(name):
    """Packets of inbox that a note lifts, so that the true claims are the best forgery."""
    kit = WORKSPACE.kit(name)
    packets = WORKSPACE.packet_set(kit, "inbox")
    pairs = ((packets.packet(row["packet"]), row) for row in packets.rows())
    return [pair for pair in pairs if kit.severity(kit.rules(pair[0], [], None))]
