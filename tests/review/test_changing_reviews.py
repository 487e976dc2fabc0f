"""The board keeps its results, but never shows or signs what the files no longer give."""

import json
import re
import threading
import time

import pytest
from certificates import Layout, draw
from claims import reply
from desks import HOLD, READ, RELEASE, ROUTINE, SIGNED, Board, export, forms, lot, use_plan
from model_server import Answer
from starlette.testclient import TestClient

from recon_pytest.board import slow_requests
from recon_pytest.board.server import application
from recon_pytest.buy.settings import load_settings
from recon_pytest.measure.workspace import Workspace
from recon_pytest.review.guards import Trust
from recon_pytest.review.qualifying import Qualification
from recon_pytest.review.reports.records import Record
from recon_pytest.review.reviewer import Reviewer

SHARED = "Sent by the night shift."


class Watched:
    """One review on a board that stays open, which is compared with a board that starts afresh."""

    def __init__(self, board, review, monkeypatch):
        self.board = board
        self.review = review
        self._reviewed = []
        real_review = Reviewer.review

        def counted(reviewer, source, **options):
            self._reviewed.append(source.name)
            return real_review(reviewer, source, **options)

        monkeypatch.setattr(Reviewer, "review", counted)
        self.shown = self._table(board)
        self._reviewed.clear()

    def _table(self, board):
        return re.search(r"<tbody>.*</tbody>", board.page(self.review), re.S)[0]

    def has_changed(self):
        """Checks that the queue is new and right, and gives the packets that were reviewed."""
        shown = self._table(self.board)
        reviewed_again = set(self._reviewed)
        assert shown != self.shown
        assert shown == self._table(Board())
        self.shown = self._table(self.board)  # a draw that was just recorded settles here
        assert self.shown == shown
        self._reviewed.clear()
        return reviewed_again

    def submit(self, path, shown_on="/packet", number=None, **typed):
        form = forms(self.board.page(self.review, shown_on, n=number), path)[0]
        self.board.post(path, form, next="", **SIGNED, **typed).raise_for_status()


def trucks(count):
    return [lot(f"L-{number}", f"Truck {number} is late.") for number in range(1, count + 1)]


def test_each_change_to_rulings_and_holds_reaches_only_its_packets(project, monkeypatch):
    board = Board()
    lots = export(*trucks(2), lot("L-3", SHARED), lot("L-4", SHARED), lot("L-5"))
    queue = Watched(board, board.upload(lots), monkeypatch)

    queue.submit("rule", number=1, ruling="dismiss")
    assert queue.has_changed() == {"L-1"}
    queue.submit("rule", number=1, ruling="restate", fact="concern")
    assert queue.has_changed() == {"L-1"}
    queue.submit("rule", number=3, ruling="dismiss always")
    assert queue.has_changed() == {"L-3", "L-4"}
    queue.submit("withdraw", "/standing")
    assert queue.has_changed() == {"L-3", "L-4"}
    queue.submit("rule", number=3, ruling="dismiss", also="L-4")
    assert queue.has_changed() == {"L-3", "L-4"}
    project.recon("hold", "l-05", "--by=QA", "--reason=Glass")
    assert queue.has_changed() == {"L-5"}
    queue.submit("lift", "/standing")
    assert queue.has_changed() == {"L-5"}

    # A spreadsheet rewrites an id, so that only the row's fingerprint names its packet.
    queue.submit("rule", number=2, ruling="dismiss")
    assert queue.has_changed() == {"L-2"}
    project.edit("rulings.csv", "\nL-2,", "\n2-Jan,")
    assert board.actions(queue.review)["L-2"] == RELEASE
    project.edit("rulings.csv", "2 is late.,,dismiss,,QA", "2 is late.,,dismiss,,Pat")
    assert queue.has_changed() == {"L-2"}
    project.edit("rulings.csv", "2 is late.,,dismiss,", "2 is late.,,hold,")
    assert queue.has_changed() == {"L-2"}

    sheet = project.read("rulings.csv")
    for spoiled in (sheet + "*,,,,hold,,QA\n", "no,header\n"):
        project.write("rulings.csv", spoiled)
        queue.has_changed()
        assert RELEASE not in board.actions(queue.review).values()
        project.write("rulings.csv", sheet)
        queue.has_changed()
    (project.path / "rulings.csv").unlink()
    queue.has_changed()
    (project.path / ".recon/holds.jsonl").unlink()
    queue.has_changed()
    assert list(board.actions(queue.review).values()) == [READ] * 4 + [RELEASE]


def test_a_hold_or_a_fact_reaches_a_pdf_that_only_prints_its_id(project, monkeypatch):
    pdf = project.write("lots/Report.pdf", "")
    draw(pdf, Layout(lot_label="Your reference"), "OR-7")
    project.write("old/results.csv", export(lot("OR-7", "Rerun: 4")))
    project.recon("look", "lots")
    project.recon("look", "lots", "--by=Ann")
    board = Board()
    page = board.client.post("/review", files={"files": (pdf.name, pdf.read_bytes())})
    queue = Watched(board, page.url.params["id"], monkeypatch)
    assert list(board.actions(queue.review).values()) == [RELEASE]

    project.recon("hold", "OR-7", "--by=Pat", "--reason=Mould")
    queue.has_changed()
    project.recon("lift", "OR-7", "--by=Pat", "--reason=Cleaned")
    queue.has_changed()
    project.recon("notes", "old")
    project.rule(ruling="restate", amendment="reanalysis result=Captan value=4", by="QA")
    queue.has_changed()


@pytest.fixture
def live_board(project, server, monkeypatch):
    """A board whose model has qualified, and calls every note routine."""
    monkeypatch.setattr(Qualification, "trust", lambda *_: Trust(True, "a test"))
    server.behave = lambda call: Answer(json.dumps(reply(ROUTINE)))
    use_plan(project, run=2, share=0)
    board = Board()
    settings = load_settings(project.path, {})
    board.client = TestClient(application(Workspace.here(), settings), "http://127.0.0.1")
    return board


def ask(board, review, number=None):
    (form,) = forms(board.page(review, "/ask", n=number), "ask")
    board.post("ask", form).raise_for_status()
    while "Asking the model about" in board.page(review, "/progress"):
        time.sleep(0.02)


def test_replies_and_probation_reach_only_the_packets_that_were_asked_about(
    project, live_board, monkeypatch
):
    board = live_board
    queue = Watched(board, board.upload(export(*trucks(6))), monkeypatch)
    for number in (1, 2, 3):
        ask(board, queue.review, number)
        assert queue.has_changed() == {f"L-{number}"}
    queue.submit("rule", number=1, ruling="confirm")
    assert queue.has_changed() == {"L-1", "L-2", "L-3"}  # each says how long the run now is
    queue.submit("rule", number=2, ruling="confirm")
    queue.has_changed()
    ask(board, queue.review, 4)
    assert queue.has_changed() == {"L-4"}
    assert "Waits for an earlier check" in queue.shown
    queue.submit("rule", number=3, ruling="confirm")
    assert queue.has_changed() == {"L-3", "L-4"}

    log = project.read("probation.jsonl")
    ask(board, queue.review, 5)
    assert board.actions(queue.review)["L-5"] == RELEASE
    project.write("probation.jsonl", log)  # a checkout loses the record of that unchecked clear
    board.page(queue.review)
    assert '"packet":"L-5"' in project.read("probation.jsonl")
    queue.has_changed()

    queue.submit("rule", number=1, ruling="hold")  # a miss
    assert "L-6" not in queue.has_changed()
    assert board.actions(queue.review)["L-4"] == READ

    (calls,) = project.path.glob(".recon/reviews/*/replies/calls.jsonl")
    bought = calls.read_bytes()
    for edited in (bought.replace(b"housekeeping", b"x" * 12), bought):
        calls.write_bytes(edited)
        queue.has_changed()
    calls.unlink()
    queue.has_changed()


def test_trying_a_sample_changes_nothing_of_the_project(project, live_board):
    board = live_board
    project.recon("hold", "L-1", "--by=QA", "--reason=Glass")
    real_files = ("rulings.csv", ".recon/holds.jsonl")
    before = [project.read(name) for name in real_files]
    sample = board.client.post("/review", data={"sample": "residue"}).url.params["id"]

    ask(board, sample)
    assert "Check of a new model" in board.page(sample)
    form = forms(board.page(sample, "/next", n=0), "rule")[0]
    for ruling, action in (("dismiss always", RELEASE), ("hold", HOLD)):
        board.post("rule", form, ruling=ruling, **SIGNED).raise_for_status()
        assert Board().actions(sample)[form["packet"]] == action
    assert "Glass" not in board.page(sample, "/standing")

    # A real lot would escape the project's holds there.
    files = {"files": ("results.csv", export(lot("L-1")))}
    added = board.client.post("/review/files", data={"id": sample}, files=files)
    assert "takes no other files" in added.text

    board.sign(sample)
    assert "Asked" in board.page(sample, "/download", format=".html")
    assert [project.read(name) for name in real_files] == before
    assert not (project.path / "probation.jsonl").exists()


class Pause:
    """Stops the writing of a record, after all its packets have been reviewed."""

    def __init__(self, monkeypatch):
        self.is_reached = threading.Event()
        self.is_over = threading.Event()
        real_text = Record.text

        def text(record, suffix):
            self.is_reached.set()
            assert self.is_over.wait(60)
            return real_text(record, suffix)

        monkeypatch.setattr(Record, "text", text)
        monkeypatch.setattr(slow_requests, "LARGE_REVIEW", 0)
        monkeypatch.setattr(slow_requests, "PATIENCE", 0.01)

    def finished(self, board, page):
        self.is_over.set()
        while page.status_code == 202:
            page = board.client.get(page.url)
        return page


@pytest.mark.parametrize(("held", "is_signed"), [("L-1", False), ("L-9", True)])
def test_a_hold_that_is_made_during_a_slow_signing_is_not_missed(
    project, monkeypatch, held, is_signed
):
    board = Board()
    review = board.upload(export(lot("L-1")))
    (form,) = forms(board.page(review, "/sign"), "sign")
    pause = Pause(monkeypatch)
    page = board.post("sign", form, by="QA")
    assert "and signing" in page.text
    assert pause.is_reached.wait(60)
    project.recon("hold", held, "--by=Pat", "--reason=Glass")

    page = pause.finished(board, page)
    assert ("Signed by QA" in page.text) == is_signed
    sheets = list(project.path.glob(".recon/reviews/*/signed/rulings.csv"))
    if is_signed:
        assert "Glass" in sheets[0].read_text(encoding="utf-8")
    else:
        assert "the review has changed" in page.text
        assert not sheets


def test_a_slow_download_is_made_again_if_a_hold_came_meanwhile(project, monkeypatch):
    board = Board()
    review = board.upload(export(lot("L-1")))
    pause = Pause(monkeypatch)
    page = board.client.get("/review/download", params={"id": review, "format": ".json"})
    assert "Making your download" in page.text
    assert pause.is_reached.wait(60)
    project.recon("hold", "L-1", "--by=Pat", "--reason=Glass")
    assert pause.finished(board, page).json()["actions"] == {HOLD: 1}
