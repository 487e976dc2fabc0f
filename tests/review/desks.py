"""What the tests of holds and probation share: exports, a board in this process, and a model."""

import html
import json
import re
from dataclasses import replace

from claims import reply
from starlette.testclient import TestClient

from recon_pytest.board.server import application
from recon_pytest.core.calls import Configuration, Reply
from recon_pytest.measure.runs.replies import KeptReplies
from recon_pytest.measure.workspace import Workspace
from recon_pytest.read import sources
from recon_pytest.review.guards import Trust
from recon_pytest.review.reviewer import Reviewer

RELEASE, HOLD, READ = "RELEASE_LOT", "HOLD_LOT", "READ_NOTES"
ACTIONS = {
    "Release": RELEASE,
    "Hold": HOLD,
    "Needs a person": READ,
    "Retest": "REQUEST_RETEST",
    "Not checked": "REFUSED",
}
ROUTINE = [{"kind": "housekeeping"}]
SIGNED = {"by": "QA", "reason": "Asked"}


def lot(name, *notes, markets=("EU",), result=1):
    """The rows of a lot that is within its limit."""
    rows = []
    for market in markets:
        for analyte, note in zip(("Captan", "Boscalid"), [*notes, "", ""], strict=False):
            rows.append(f"{name},Pears,2026-03-04,{analyte},{result},3,{market},{note}\n")
    return "".join(rows)


def export(*lots):
    return "lot,commodity,sampled,analyte,result,limit,market,note\n" + "".join(lots)


def use_plan(project, run, share):
    settings = project.read("pyproject.toml").partition("[tool.recon.probation]")[0]
    plan = f"[tool.recon.probation]\nrun = {run}\nshare = {share}\n"
    project.write("pyproject.toml", settings + plan)


def use_a_model_that_calls_every_note_routine(monkeypatch):
    """It has qualified and has answered already, which makes long runs of reviews quick."""
    settings = Configuration(
        arm="note-model", origin="test", provider="test", model="test", max_tokens=1, prompt=""
    )

    def with_reply(reviewer, inquiry):
        text = json.dumps(reply(*[ROUTINE] * len(inquiry.packet.notes)))
        answer = Reply(stop="complete", text=text, configuration=settings)
        return replace(inquiry, reply=answer, trust=Trust(True, "a test"))

    monkeypatch.setattr(Reviewer, "with_reply", with_reply)


def reviewed_by_the_model(folder):
    """Gives a reviewer, and what it makes of a folder."""
    workspace = Workspace.here()
    reviewer = Reviewer(workspace, "note-model", replies=KeptReplies(workspace.root, on_disk=False))
    return reviewer, list(reviewer.reviews(sources.find(workspace, [folder], "residue")))


class Board:
    def __init__(self):
        self.client = TestClient(application(Workspace.here(), None), "http://127.0.0.1")

    def upload(self, results, **others):
        files = [("files", ("results.csv", results))]
        files += [("files", (f"{name}.csv", text)) for name, text in others.items()]
        return self.client.post("/review", files=files, data={"kit": "residue"}).url.params["id"]

    def page(self, review, path="", **query):
        return self.client.get(f"/review{path}", params={"id": review, **query}).text

    def post(self, path, form, **changes):
        return self.client.post(f"/review/{path}", data=form | changes)

    def actions(self, review):
        pattern = r'">([^<]*)</a><small>[^<]*</small></th>\s*<td[^>]*><span [^>]*>([^<]+)'
        rows = re.findall(pattern, self.page(review))
        return {packet: ACTIONS[words] for packet, words in rows}

    def sign(self, review):
        (form,) = forms(self.page(review, "/sign"), "sign")
        self.post("sign", form, by="QA").raise_for_status()


def forms(page, path):
    """The hidden fields of each form on a page that posts to this path."""
    bodies = re.findall(rf'action="/review/{path}[#"](.*?)</form>', page, re.S)
    pattern = r'type="hidden" name="(\w+)" value="(.*?)"'
    return [
        {name: html.unescape(value) for name, value in re.findall(pattern, body)} for body in bodies
    ]
