"""A reader of notes sees all that a decision rests on, and any of it can be corrected."""

import json
import shutil

import pytest
from claims import reply
from model_server import Answer
from packets import ROOT, actions, decisions

LIMITS = (
    "analyte,market,limit,from\n"
    "Captan,EU,3,2020-01-01\nCaptan,EU,0.5,2026-10-01\nCaptan,Japan,0.1,\nDodine,EU,1,\n"
)
FALLS = "tolerance analyte=Captan limit=0.2 effective=2026-09-25"
SAILS = "Vessel rolled. The container now sails on {}."


def lot(note):
    header = "lot,commodity,market,sampled,shipped,analyte,result,note\n"
    row = f"L-1,Pears,EU,2026-09-14,2026-09-20,Captan,0.9,{note}\n"
    return {"results.csv": header + row, "limits.csv": LIMITS}


def correction(field, quote=None, value=None, line=None):
    quoted = quote and {"quote": quote, "value": value or quote}
    return {"kind": "correction", "field": field, "line": line, "value": quoted}


def read_as(server, *claims):
    server.behave = lambda call: Answer(json.dumps(reply(list(claims))))


def test_the_request_has_the_job_and_every_premise(project, server):
    project.review_bundle(lot("Pallets restacked."), "--live")
    system, asked = (message["content"] for message in server.calls[0].body["messages"])
    assert "whether it stops a lot from shipping" in system
    assert (
        "market EU; buyer not given; block not given; harvested not given; sampled 2026-09-14"
        in asked
    )
    assert "R1|Captan|0.9|3" in asked


@pytest.mark.parametrize(
    ("note", "claim", "decision", "status"),
    [
        (SAILS.format("12 October"), ("shipped", "12 October", "2026-10-12"), "HOLD", "applied"),
        (SAILS.format("24 Sept"), ("shipped", "24 Sept", "2026-09-24"), "RELEASE", "applied"),
        (SAILS.format("12 October"), ("shipped", "12 October", "2026-09-22"), "REFER", "concern"),
        ("It now sails three weeks later.", ("shipped",), "REFER", "concern"),
        ("Rebooked for Japan.", ("market", "Japan"), "HOLD", "applied"),
        ("Rebooked for Japan.", ("colour", "Japan"), "REFER", "concern"),
        ("The limit is now 500 ppb.", ("limit", "500 ppb", None, "R1"), "HOLD", "applied"),
        ("The limit is now 500 ppb.", ("limit", "500 ppb", "500", "R1"), "REFER", "concern"),
        ("It goes to Store 5.", ("buyer", "Store 5"), "RELEASE", "applied"),
        ("It goes to Store 5.", ("buyer", "Store 5", "Store 15"), "REFER", "concern"),
        ("That was sample S-77.", ("sample", "S-77", None, "R1"), "REFER", "concern"),
    ],
)
def test_a_models_correction_is_checked_and_applied(project, server, note, claim, decision, status):
    read_as(server, correction(*claim))
    (review,) = project.review_bundle(lot(note), "--live")
    assert (decisions(review), review["notes"][0]["status"]) == ([decision], status)


def test_tables_that_name_no_market_are_not_taken_for_a_new_one(project, server):
    read_as(server, correction("market", "Japan"))
    files = lot("Rebooked for Japan.") | {"limits.csv": "analyte,limit\nCaptan,3\n"}
    assert project.review_bundle(files, "--live")[0]["notes"][0]["status"] == "concern"


def test_a_new_ship_date_brings_another_notes_fact_into_force(project):
    files = lot(SAILS.format("28 September"))
    files["notes.csv"] = "lot,note\nL-1,Captan falls to 0.2 mg/kg from 2026-09-25.\n"
    project.review_bundle(files)
    project.recon("notes", "bundle")
    project.rule(ruling="restate", amendment="correction field=shipped value=2026-09-28", by="QA")
    rows = project.read("rulings.csv").splitlines()
    rows[2] = rows[2].replace("correction field=shipped value=2026-09-28", FALLS)
    project.write("rulings.csv", "\n".join(rows))
    assert actions(project.review("bundle")) == ["HOLD_LOT"]


@pytest.mark.parametrize(
    ("amendment", "expected"),
    [
        ("correction field=shipped value=2026-10-12", ["HOLD"]),
        ("correction field=shipped value=2026-09-24", ["RELEASE"]),
        ("correction field=accredited line=Captan value=no", ["INSUFFICIENT_EVIDENCE"]),
        ("correction field=shipped", ["REFER"]),
        ("row analyte=Dodine result=4", ["RELEASE", "HOLD"]),
    ],
)
def test_a_person_can_correct_a_premise_or_add_a_row(project, amendment, expected):
    project.review_bundle(lot("See the forwarder's mail."))
    project.recon("notes", "bundle")
    project.rule(ruling="restate", amendment=amendment, by="QA")
    assert decisions(project.review("bundle")[0]) == expected


def test_a_template_can_correct_a_premise(project):
    template = SAILS.format("{value}")
    project.write("templates.toml", f'[residue]\n"correction field=shipped" = ["{template}"]\n')
    for day, action in (("2026-10-12", "HOLD_LOT"), ("2026-09-24", "RELEASE_LOT")):
        assert actions(project.review_bundle(lot(SAILS.format(day)))) == [action]


@pytest.mark.parametrize("name", ["text", "source", "at", "currency"])
def test_a_new_premise_is_one_line_of_a_users_kit(project, server, name):
    shutil.copy(ROOT / "examples/invoice/conftest.py", project.path)
    project.edit("conftest.py", "    units: int\n", f"    units: int\n    {name}: str = ''\n")
    rule = f'"DISPUTE" if line.{name} == "USD" or excess'
    project.edit("conftest.py", '"DISPUTE" if excess', rule)
    billed = f"invoice,id,item,units,price,{name},note\nINV-1,L1,Gloves,1,2,EUR,Now in USD.\n"
    files = {"billed.csv": billed, "ordered.csv": "invoice,item,price,received\nINV-1,Gloves,2,1\n"}

    read_as(server, correction(name, "USD", line="L1"))
    assert actions(project.review_bundle(files, "--live")) == ["HOLD"]
    assert "L1|Gloves|1|EUR|2" in server.calls[0].prompt

    project.recon("notes", "bundle")
    project.rule(ruling="dismiss", by="AP")
    assert actions(project.review("bundle")) == ["PAY"]
    project.edit("bundle/billed.csv", "EUR", "GBP")
    assert actions(project.review("bundle")) == ["READ_NOTES"]


def test_a_detail_of_a_users_kit_is_a_premise_unless_it_is_withheld(project, server):
    shutil.copy(ROOT / "examples/invoice/conftest.py", project.path)
    details = "    supplier: str\n    bank_details: str = ''\n"
    project.edit("conftest.py", "    billed: list", f"{details}    billed: list")
    billed = "invoice,supplier,bank details,id,item,units,price,note\n"
    billed += "INV-1,Acme,canary,L1,Gloves,1,2,Hello.\n"
    files = {"billed.csv": billed, "ordered.csv": "invoice,item,price,received\nINV-1,Gloves,2,1\n"}
    server.behave = lambda call: Answer("{}")
    for arm in ("note-model", "model"):
        project.review_bundle(files, "--live", f"--arm={arm}")
        assert "Acme" in server.calls[-1].prompt
        assert "canary" not in server.calls[-1].prompt
