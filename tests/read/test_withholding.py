"""No note is lost to withholding, and no withheld line is sent."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_server import Answer
from packets import HEADER, actions, clean_residue

from recon_pytest.core.arms.answering import Question
from recon_pytest.core.arms.registry import NOTE_PATTERNS, arms_of
from recon_pytest.core.layout.packets import parse, stored_text
from recon_pytest.kits.residue.kit import KIT
from recon_pytest.review.guards import Inquiry

OPENINGS = ["", "Commercial position: ", "COMMERCIAL POSITION - ", "Our\n  commercial position\n  "]
HEADINGS = [
    "Commercial Position\n-------------------",
    "\n6. Commercial Position",
    "## COMMERCIAL POSITION",
    "Commercial Position (internal)",
    "- Commercial Position",
    "Commercial position: secret0",
]


@pytest.mark.properties
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    openings=st.lists(st.sampled_from(OPENINGS), min_size=1, max_size=4),
    heading=st.sampled_from(HEADINGS),
    rows=st.lists(st.sampled_from(["  secret1  5,000", "secret2.", "- appended."]), max_size=3),
)
def test_each_note_is_kept_and_each_withheld_line_is_unsent(openings, heading, rows):
    notes = [f"{opening}stop{n} now." for n, opening in enumerate(openings)]
    text = clean_residue(*notes) + "\n".join([heading, *rows, ""])
    for packet in (first := parse(KIT, text, "RH-9001"), parse(KIT, stored_text(KIT, first), "")):
        review = Inquiry(KIT, NOTE_PATTERNS, packet).guarded()
        shown = " ".join(note.text for note in review.notes)
        assert all(f"stop{n}" in shown for n in range(len(notes)))
        assert ("appended" in shown) == ("- appended." in rows)
        assert review.action == "READ_NOTES"
        for arm in arms_of(KIT).values():
            request = Question(KIT, arm, packet).request()
            assert not (request and "secret" in request.user)


@pytest.mark.parametrize("arm", ["model", "note-model"])
def test_a_sheets_note_that_starts_like_the_heading_goes_to_a_person(project, server, arm):
    server.behave = lambda call: Answer('{"lines": [{"id": "R1", "decision": "RELEASE"}]}')
    files = {
        "results.csv": HEADER + "L-1,Pears,2026-03-04,Captan,1,3\n",
        "notes.csv": "lot,note\nL-1,Commercial position: canary.\nL-1,Do not ship.\n",
    }
    (review,) = reviews = project.review_bundle(files, "--live", f"--arm={arm}")
    assert actions(reviews) == ["READ_NOTES"]
    assert review["notes"][0]["status"] == "unread"
    (call,) = server.calls
    assert ("canary" in call.prompt, "Do not ship." in call.prompt) == (False, True)
