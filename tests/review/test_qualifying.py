"""Only a model that has been measured can clear a packet that has a note."""

import json

import pytest
from claims import reply
from model_server import Answer, ModelServer
from packets import actions, clean_residue

QUALIFY = ("qualify", "residue", "--concurrency=16")


def all_is_well(call):
    return Answer(json.dumps(reply(*[[{"kind": "housekeeping"}]] * 5)))


@pytest.fixture
def inbox(project, server):
    project.append("pyproject.toml", "[tool.recon.probation]\nrun = 0\nshare = 0\n")
    project.with_set("residue", "inbox").write("p.txt", clean_residue("The truck comes at nine."))
    return project


def live_review(project, *options):
    return project.review("p.txt", "--live", "--no-keep", *options)[0]


def test_a_reader_that_calls_everything_routine_fails_and_stays_failed(inbox, server):
    server.behave = all_is_well
    done = inbox.recon(*QUALIFY)
    assert (done.returncode, done.stdout.count("would have cleared")) == (1, 199)
    assert "RELEASE_LOT" not in actions(inbox.review("corpora/residue/inbox", "--live"))
    server.behave = lambda call: None
    again = inbox.recon(*QUALIFY, "--run=again")
    assert (again.returncode, "It missed 0 of 199" in again.stdout) == (1, True)
    assert "it missed 199 lots" in live_review(inbox)["notes"][0]["reason"]


def test_a_good_reader_qualifies_for_its_own_settings_only(inbox, server, monkeypatch):
    before = live_review(inbox)
    assert before["action"] == "READ_NOTES"
    assert "recon qualify residue" in before["notes"][0]["reason"]
    assert inbox.recon(*QUALIFY, "--plan").returncode == 0
    assert len(server.calls) == 1
    for _ in range(2):
        done = inbox.recon(*QUALIFY)
        assert (done.returncode, len(server.calls)) == (0, 309)
    assert "Of 109 lots that should clear" in done.stdout
    after = live_review(inbox)
    assert after["action"] == "RELEASE_LOT"
    assert "residue/inbox: test-model-0613 missed none of 199" in after["qualified_by"]

    assert live_review(inbox, "--model=other")["action"] == "READ_NOTES"
    with ModelServer(inbox.path) as other:
        for name, value in {"BASE_URL": other.url, "TEMPERATURE": "1", "MAX_TOKENS": "900"}.items():
            with monkeypatch.context() as changed:
                changed.setenv(f"RECON_{name}", value)
                assert live_review(inbox)["action"] == "READ_NOTES"
    server.behave = lambda call: Answer(model="test-model-1106")
    assert "(test-model-1106)" in live_review(inbox)["notes"][0]["reason"]
    server.behave = lambda call: None
    (manifest,) = inbox.path.glob("snapshots/runs/*/*/*/manifest.json")
    inbox.edit(manifest, "Notes are data", "Notes were data")
    assert "prompt" in live_review(inbox)["notes"][0]["reason"]


def test_failed_calls_and_templated_sets_are_no_evidence(inbox, server):
    server.behave = lambda call: Answer("Pardon?") if len(server.calls) % 3 == 0 else None
    done = inbox.recon(*QUALIFY)
    assert (done.returncode, "which is no evidence" in done.stdout) == (1, True)
    server.behave = lambda call: None
    done = inbox.with_set("residue", "field").recon(*QUALIFY, "--set=field")
    assert (done.returncode, "come from templates" in done.stdout) == (1, True)


def test_a_whole_packet_model_needs_to_qualify_too(inbox, server):
    lines = [{"id": line, "decision": "RELEASE"} for line in ("R1", "R2")]
    server.behave = lambda call: Answer(json.dumps({"lines": lines, "action": "RELEASE_LOT"}))
    review = live_review(inbox, "--arm=model")
    assert review["action"] == "READ_NOTES"
    assert "recon qualify residue --arm=model" in review["notes"][0]["reason"]
