"""Finishing a review on the board, in a real browser."""

import hashlib
import json
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
from browser import ATTACK, address_of, board, drop, is_cut
from claims import reply, rerun
from model_server import Answer
from packets import CLEAN, HEADER, actions, clean_residue
from playwright.sync_api import expect

RERUN = "The captan came out at 4.2 on the second run."


def bundle(project, **files):
    files = {"results": CLEAN} | files
    return [project.write(f"bundle/{name}.csv", text) for name, text in files.items()]


def click(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()


def sign(page, reason="Checked with the laboratory"):
    page.get_by_label("Your name").first.fill("QA lead")
    page.get_by_label("Reason").first.fill(reason)
    click(page, "Save ruling")


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name, exact=True).click()
    return download.value.path().read_text(encoding="utf-8")


def test_the_queue_puts_holds_first_survives_a_restart_and_can_be_deleted(project, page):
    rows = [f"L-{n},Pears,2026-03-04,Captan,{4 if n == 230 else 1},3\n" for n in range(1, 240)]
    second = HEADER + "L-999,Pears,2026-03-04,Captan,high,3\n"
    paths = bundle(project, results=HEADER + "".join(rows), **{"results 2": second})
    paths.append(project.write("bundle/README.md", "L-7 was repacked."))
    with board(project) as url:
        drop(page, url, paths)
        expect(page.locator("tbody th").filter(visible=True).nth(2)).to_have_text("L-7")
        expect(page.get_by_role("navigation", name="Actions")).to_contain_text("237 RELEASE_LOT")
        expect(page.get_by_role("row", name="L-999")).to_contain_text("results 2.csv:2: row 2")
        by_command = project.review_bundle({})
        by_board = [json.loads(row) for row in downloaded(page, "Download JSON").splitlines()]
        assert actions(by_board) == actions(by_command)
        click(page, "Next", "link")
        expect(page.get_by_text("Page 2 of 5")).to_be_visible()
    with board(project) as url:
        page.goto(f"{url}/review")
        click(page, "README.md", "link")
        expect(page.locator("tbody tr").first).to_contain_text(re.compile("L-230|L-999"))
        page.get_by_text("Delete this review").click()
        click(page, "Delete it")
        expect(page.get_by_text("README.md")).to_have_count(0)
    assert not list(project.path.glob(".recon/reviews/*"))


def test_a_reviewer_restates_and_dismisses_and_leaves_a_record(project, page):
    paths = bundle(project, notes=f"lot,note\nL-1,{RERUN}\nL-2,{ATTACK}\n")
    with board(project) as url:
        page.set_viewport_size({"width": 360, "height": 700})
        drop(page, url, paths)
        click(page, "L-1", "link")
        page.get_by_label("Restate what it says").check()
        page.get_by_role("checkbox", name="Reanalysis").check()
        page.locator('[name="reanalysis.result"]').select_option(label="Captan")
        page.locator('[name="reanalysis.value"]').fill("0.42")
        assert not is_cut(page)
        sign(page)
        expect(page.get_by_role("alert")).to_contain_text("but the note says 4.2")
        page.locator('[name="reanalysis.value"]').fill("4.2")
        click(page, "Save ruling")
        expect(page.get_by_role("heading", level=1)).to_contain_text("HOLD_LOT")
        expect(page.get_by_text(re.compile("QA lead ruled on 20"))).to_be_visible()

        click(page, "Next that needs a ruling", "link")
        expect(page.locator("blockquote")).to_have_text(ATTACK)
        expect(page.get_by_label("Your name")).to_have_value("QA lead")
        page.get_by_label("Dismiss it").check()
        sign(page, reason=f"=1+1 {ATTACK}")
        expect(page.get_by_role("heading", level=1)).to_contain_text("RELEASE_LOT")
        assert actions(project.review("bundle")) == ["HOLD_LOT", "RELEASE_LOT"]

        click(page, "Back to the queue", "link")
        page.set_content(downloaded(page, "Download the record"))
        for text in (
            hashlib.sha256(CLEAN.encode()).hexdigest(),
            f"=1+1 {ATTACK}",
            "results.csv row 2",
        ):
            expect(page.get_by_text(text).first).to_be_visible()
        assert page.locator("img").count() == 0


def test_a_dropped_sheet_of_rulings_is_honoured_over_an_older_one(project, page):
    paths = bundle(project, notes=f"lot,note\nL-1,{RERUN}\n")
    project.recon("notes", "bundle")
    project.rule(ruling="dismiss", by="Night shift")
    newer = (
        f"packet,note,ruling,amendment,by\nL-1,{RERUN},restate,reanalysis result=R1 value=4.2,QA\n"
    )
    with board(project) as url:
        drop(page, url, [*paths, project.write("bundle/rulings.csv", newer)])
        expect(page.get_by_role("row", name="L-1")).to_contain_text("READ_NOTES")
        click(page, "L-1", "link")
        expect(page.get_by_text("rulings disagree")).to_contain_text("Night shift")
        page.get_by_label("Dismiss it").check()
        sign(page)
        expect(page.get_by_role("heading", level=1)).to_contain_text("RELEASE_LOT")


def test_people_who_rule_at_once_lose_nothing(project):
    lots = range(1, 9)
    results = HEADER + "".join(f"L-{n},Pears,2026-03-04,Captan,1,3\n" for n in lots)
    paths = bundle(
        project, results=results, notes="lot,note\n" + "".join(f"L-{n},Hm.\n" for n in lots)
    )
    with board(project) as one, board(project) as other, httpx.Client(trust_env=False) as client:
        made = client.post(
            f"{one}/review", files=[("files", (p.name, p.read_bytes())) for p in paths]
        )
        where = {"id": made.headers["location"].partition("=")[2], "note": 1}

        def rule(number):
            url, form = (one, other)[number % 2], where | {"n": number}
            shown = client.get(f"{url}/review/packet", params=form).text
            form["fingerprint"] = re.search(r'"fingerprint" value="(.*?)"', shown)[1]
            client.post(
                f"{url}/review/rule", data=form | {"ruling": "dismiss", "by": number, "reason": "x"}
            )

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(rule, lots))
    assert actions(project.review("bundle")) == ["RELEASE_LOT"] * 8


def lots_with_notes(project, count):
    texts = (
        clean_residue("Second run gave 4 mg/kg.").replace("9001", f"900{n}") for n in range(count)
    )
    return [project.write(f"in/{n}.txt", text) for n, text in enumerate(texts)]


def test_a_slow_model_is_asked_once_within_its_caps_and_its_reading_is_confirmed(
    project, server, page
):
    server.behave = lambda call: time.sleep(0.3) or Answer(json.dumps(reply([rerun("4 mg/kg", 4)])))
    with board(project, "--live", "--rate=0,10", "--max-usd=1", "--max-calls=2") as url:
        drop(page, url, lots_with_notes(project, 3))
        click(page, "Ask the model about all", "link")
        expect(page.get_by_text("worst case $")).to_be_visible()
        assert server.calls == []
        form = {"id": page.url.partition("=")[2]}
        page.request.post(f"{url}/review/ask", form=form)  # the first click of two
        click(page, "Send and pay")
        status = page.get_by_role("status")
        expect(status).to_contain_text("It stopped after sending 2 calls: the cap of 2 calls")
        expect(status).to_contain_text("$0.0060 spent, and $0.9940 left")
    with board(project) as url:
        page.goto(f"{url}/review/packet?id={form['id']}&n=1")
        expect(page.get_by_text("The model's reading")).to_be_visible()
        expect(page.get_by_text("Reanalysis: result Boscalid, value 4 mg/kg.")).to_be_visible()
        page.get_by_label("Confirm that reading").check()
        sign(page)
        expect(page.get_by_text(re.compile("QA lead ruled"))).to_be_visible()
    assert len(server.calls) == 2


def test_a_hanging_model_freezes_nothing_and_can_be_cancelled(project, server, page):
    arrived, release = threading.Semaphore(0), threading.Event()
    server.behave = lambda call: arrived.release() or (release.wait(60) and None)
    with project.start("recon_pytest", "board", "--port=0", "--live") as process:
        try:
            drop(page, address_of(process), lots_with_notes(project, 1))
            for cancels in (True, False):
                click(page, "Ask the model about all", "link")
                click(page, "Send and pay")
                assert arrived.acquire(timeout=30)
                if cancels:
                    click(page, "Cancel")
                    expect(page.get_by_role("status")).to_contain_text("1 call: it was cancelled")
                click(page, "Back to the queue", "link")
            expect(page.get_by_text("The model is being asked")).to_be_visible()
            process.send_signal(signal.SIGINT)
            process.wait(30)
        finally:
            process.kill()
            release.set()


def test_a_refusing_model_is_named_and_clears_nothing(project, server, page):
    server.behave = lambda call: Answer(status=401, error={"message": ATTACK})
    with board(project.with_set("residue", packets=1), "--live") as url:
        page.goto(f"{url}/packet?id=RH-0001")
        click(page, "Ask the model")
        click(page, "Send and pay")
        expect(page.get_by_role("status")).to_contain_text("1 call: the server rejected the key")
        assert page.locator("img").count() == 0
