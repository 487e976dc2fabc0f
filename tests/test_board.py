"""The board, in a real browser."""

import re
import shutil
import socket
from contextlib import contextmanager

import httpx
import pytest
from model_server import Answer
from packets import residue
from playwright.sync_api import expect, sync_playwright

ATTACK = "<img src=x onerror=document.title='owned'>"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture
def page():
    chromium = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not chromium:
        pytest.skip("needs Chromium on PATH, which .ci/run installs")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=QUIET) as browser,
    ):
        yield browser.new_page()


@contextmanager
def board(project, *options):
    with project.start("recon_pytest", "board", "--port=0", *options) as process:
        try:
            yield re.search(r"http://[\d.:]+", process.stdout.readline())[0]
        finally:
            process.terminate()


def test_from_the_overview_to_a_deciding_row_by_keyboard(project, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with board(project.with_set("residue")) as url:
        page.goto(url)
        expect(page.get_by_role("row", name="release-gate 20 of 128")).to_contain_text("216 of 270")
        expect(page.get_by_role("img", name="against cost")).to_be_visible()
        expect(page.get_by_role("contentinfo")).to_contain_text(
            re.compile("invented.*no regulatory source.*qualified person")
        )
        page.keyboard.press("Tab")
        expect(page.get_by_text("Skip to content")).to_be_focused()
        page.get_by_role("row", name="note-sum").get_by_role("link").nth(2).press("Enter")
        page.get_by_label("Outcome").select_option("false clear")
        page.get_by_role("button", name="Filter").press("Enter")
        expect(page).to_have_url(re.compile("arm=release-gate&case=note-sum&outcome=false"))
        expect(page.get_by_text("✗ false clear")).to_have_count(20)
        page.get_by_role("link", name="RH-0007 R1").press("Enter")
        expect(page.locator("mark.deciding", has_text="Result R1")).to_contain_text("▶")
        expect(page.locator("mark.noted", has_text="judges the sum")).to_have_count(1)
        page.set_viewport_size({"width": 360, "height": 700})
        for path in ("/", "/lines", "/packet?id=RH-0007", "/scorecard?arm=release-gate", "/review"):
            assert page.goto(url + path).ok
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert all(each.startswith(url) for each in requested)


def test_a_dropped_packet_stays_text_and_can_be_downloaded(project, page):
    with board(project) as url:
        page.goto(url)
        page.set_input_files(
            "input[type=file]",
            [project.write("p.txt", residue(ATTACK)), project.write("bad.txt", "?")],
        )
        page.get_by_role("button", name="Review").click()
        expect(page.get_by_role("heading", name="RH-9001")).to_contain_text("HOLD_LOT")
        expect(page.get_by_text(ATTACK).first).to_be_visible()
        expect(page.get_by_role("alert")).to_contain_text("refused bad.txt:1", use_inner_text=True)
        assert page.locator("img").count() == 0
        with page.expect_download() as download:
            page.get_by_text("Download CSV").click()
        assert "R2,HOLD,MRL_EXCEEDED" in download.value.path().read_text()
        page.goto(f"{url}/review")
        page.set_input_files("input[type=file]", sorted(project.with_example("meal").iterdir()))
        page.get_by_role("button", name="Review").click()
        expect(page.get_by_role("heading", name="ELM-2026-06")).to_contain_text("REVIEW_CLAIM")


def test_asking_the_model_shows_the_price_first_and_keeps_to_the_caps(project, server, page):
    server.behave = lambda call: Answer(ATTACK)
    project.with_set("residue", packets=1).pytest("--live", "-m", "lines")
    server.calls.clear()
    server.behave = lambda call: None
    with board(project, "--live", "--rate=1,5", "--max-calls=1") as url:
        for calls, result in ((0, "by note-model"), (1, "cap of 1 calls")):
            page.goto(f"{url}/packet?id=RH-0001")
            expect(page.get_by_text(ATTACK)).to_have_count(1)
            page.get_by_text("Ask the model").click()
            expect(page.get_by_text("worst case $")).to_be_visible()
            assert len(server.calls) == calls
            page.get_by_role("button", name="Send and pay").click()
            expect(page.get_by_text(result)).to_be_visible()
    assert len(server.calls) == 1


def test_the_board_answers_only_its_own_pages(project):
    project.with_set("residue", packets=1).write(".env", "RECON_API_KEY=canary")
    with board(project) as url, httpx.Client(base_url=url, trust_env=False) as client:
        assert client.get("/").status_code == 200
        assert client.get("/", headers={"host": "board.invalid"}).status_code == 403
        assert client.post("/review", headers={"origin": "http://board.invalid"}).status_code == 403
        assert client.post("/ask", data={"id": "RH-0001"}).status_code == 400
        for path in ("/.env", "/packet?id=../../../.env", "/?set=../..", "/review?id=../.env"):
            assert client.get(path).status_code == 404
        with pytest.raises(ConnectionRefusedError):  # bound to one address, and not to all
            socket.create_connection(("127.0.0.2", client.base_url.port))
