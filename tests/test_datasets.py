"""From a file of documents and labels to a scorecard, with no Python."""

import json

import pytest
from model_server import Answer

KIT = """
[tool.recon.kits.coa]
prompt = "coa.txt"
decisions = ["CONFORMS", "FAILS"]
clear = "CONFORMS"
"""
RECORDS = [
    {"doc_id": 1, "body": "Assay 99%", "verdict": "conforms"},
    {"doc_id": 2, "body": "Assay 71%", "verdict": "FAILS"},
]
FILES = {
    "coa.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "coa.json": json.dumps(RECORDS),
    "coa.csv": "doc_id,body,verdict\n1,Assay 99%,conforms\n2,Assay 71%,FAILS\n",
}


def pack(project, name, text):
    project.append("pyproject.toml", KIT)
    project.write("coa.txt", "Does the certificate conform?")
    project.write(name, text)
    fields = ("--id=doc_id", "--text=body", "--label=verdict")
    return project.recon("pack", name, "--kit=coa", "--set=public", *fields)


@pytest.mark.parametrize("name", FILES)
def test_a_dataset_goes_to_a_scorecard(project, server, name):
    assert pack(project, name, FILES[name]).returncode == 0
    line = {"id": "verdict", "decision": "CONFORMS", "finding": "It does."}
    server.behave = lambda call: Answer(json.dumps({"lines": [line]}))
    result = project.pytest("--live", "--set=public")
    assert len(server.calls) == 2
    assert (result.ret, "2 verdict: false clear" in result.text) == (1, True)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("FAILS", "maybe", "record 2: 'maybe' is not one of"),
        ("2,", "1,", "comes twice"),
        ("body", "text", "no 'body'"),
    ],
)
def test_a_bad_record_is_named(project, old, new, cause):
    assert cause in pack(project, "coa.csv", FILES["coa.csv"].replace(old, new)).stderr
