"""Finishing a review on the board, in a real browser."""

import hashlib
import io
import json
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import openpyxl
from browser import ATTACK, address_of, board, drop, is_cut, upload
from claims import reply, rerun
from model_server import Answer
from packets import CLEAN, HEADER, ROOT, actions, clean_residue
from PIL import Image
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
    click(page, "Save and stay")


def downloaded(page, name):
    page.get_by_text("Downloads").click()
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
        expect(page.locator("tbody th").filter(visible=True).nth(2)).to_contain_text("L-7")
        expect(page.get_by_role("navigation", name="Actions")).to_contain_text("237 Release")
        expect(page.get_by_role("row", name="L-999")).to_contain_text("results 2.csv:2: row 2")
        by_command = project.review_bundle({})
        by_board = [
            json.loads(row) for row in downloaded(page, "The decisions as data").splitlines()
        ]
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
        page.get_by_label("It corrects or adds to the data").check()
        page.get_by_role("checkbox", name="Reanalysis").check()
        page.locator('[name="reanalysis.result"]').select_option(label="Captan")
        page.locator('[name="reanalysis.value"]').fill("0.42")
        assert not is_cut(page)
        sign(page)
        expect(page.get_by_role("alert")).to_contain_text("but the note says 4.2")
        page.locator('[name="reanalysis.value"]').fill("4.2")
        click(page, "Save and stay")
        expect(page.get_by_role("heading", level=1)).to_contain_text("Hold")
        expect(page.get_by_text(re.compile("QA lead decided on "))).to_be_visible()

        click(page, "Continue the review", "link")
        expect(page.locator("blockquote")).to_have_text(ATTACK)
        expect(page.get_by_label("Your name")).to_have_value("QA lead")
        page.get_by_label("It changes nothing").check()
        sign(page, reason=f"=1+1 {ATTACK}")
        expect(page.get_by_role("heading", level=1)).to_contain_text("Release")
        assert actions(project.review("bundle")) == ["HOLD_LOT", "RELEASE_LOT"]

        click(page, "All lots", "link")
        page.set_content(downloaded(page, "The record"))
        for text in (
            hashlib.sha256(CLEAN.encode()).hexdigest(),
            f"=1+1 {ATTACK}",
            "results.csv row 2",
            "Reanalysis: result Captan, value 4.2 mg/kg.",
        ):
            expect(page.get_by_text(text).first).to_be_visible()
        assert "result=" not in page.content()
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
        expect(page.get_by_role("row", name="L-1")).to_contain_text("Needs a person")
        click(page, "L-1", "link")
        expect(page.get_by_text("rulings disagree").last).to_contain_text("Night shift")
        page.get_by_label("It changes nothing").check()
        sign(page)
        expect(page.get_by_role("heading", level=1)).to_contain_text("Release")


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
        click(page, "ask the model to read the notes", "link")
        expect(page.get_by_role("heading", name="About $")).to_be_visible()
        assert server.calls == []
        form = {"id": page.url.partition("=")[2]}
        page.request.post(f"{url}/review/ask", form=form)  # the first click of two
        click(page, "Send and pay")
        status = page.get_by_role("status")
        expect(status).to_contain_text("It stopped early: the cap of 2 calls")
        expect(status).to_contain_text("$0.0060 spent, and $0.9940 left")
    with board(project) as url:
        page.goto(f"{url}/review/progress?id={form['id']}")
        expect(page.get_by_role("status")).to_contain_text("2 answered 0 failed 1 still to ask")
        page.goto(f"{url}/review/packet?id={form['id']}&n=1")
        expect(page.get_by_text("The model's reading")).to_be_visible()
        expect(page.get_by_text("Reanalysis: result Boscalid, value 4 mg/kg.")).to_be_visible()
        page.get_by_label("That reading is right").check()
        sign(page)
        expect(page.get_by_text(re.compile("QA lead decided"))).to_be_visible()
    assert len(server.calls) == 2


def test_a_hold_names_what_it_rests_on_and_is_signed_with_its_names(project, server, page):
    results = HEADER + "L-1,Pears,2026-03-04,Boscalid,1,3\nL-2,Pears,2026-03-04,Captan,4,3\n"
    notes = "lot,note\nL-1,Second run gave 4 mg/kg.\nL-2,The driver rang.\n"
    server.behave = lambda call: Answer(json.dumps(reply([rerun("4 mg/kg", 4)])))
    with board(project, "--live") as url:
        drop(page, url, bundle(project, results=results, notes=notes))
        click(page, "L-2", "link")
        page.get_by_label("It changes nothing").check()
        sign(page)
        action = page.get_by_role("region", name="The action")
        expect(page.get_by_text(re.compile("QA lead decided"))).to_be_visible()
        expect(action).to_contain_text("Decided by: The rules")

        click(page, "All lots", "link")
        click(page, "ask the model to read the notes", "link")
        click(page, "Send and pay")
        expect(page.get_by_role("status")).to_contain_text("1 answered")
        click(page, "Back to the lots", "link")
        expect(page.get_by_role("row", name="L-1")).to_contain_text("A model, unchecked")
        click(page, "L-1", "link")
        page.get_by_label("That reading is right").check()
        sign(page)
        expect(action).to_contain_text("Decided by: QA lead")

        click(page, "All lots", "link")
        click(page, "Sign", "link")
        click(page, "Sign")
        expect(page.get_by_role("row", name="L-2")).to_contain_text("The rules")
        click(page, "L-1", "link")
        expect(page.get_by_text("This page shows what was signed")).to_be_visible()
        expect(action).to_contain_text("Decided by: QA lead")
        expect(page.get_by_role("rowheader", name="Boscalid")).to_be_visible()


def test_a_hanging_model_freezes_nothing_and_can_be_cancelled(project, server, page):
    arrived, release = threading.Semaphore(0), threading.Event()
    server.behave = lambda call: arrived.release() or (release.wait(60) and None)
    with project.start("recon_pytest", "board", "--port=0", "--live") as process:
        try:
            drop(page, address_of(process), lots_with_notes(project, 1))
            for cancels in (True, False):
                click(page, "ask the model to read the notes", "link")
                click(page, "Send and pay")
                assert arrived.acquire(timeout=30)
                if cancels:
                    click(page, "Cancel")
                    expect(page.get_by_role("status")).to_contain_text(
                        "It stopped early: it was cancelled"
                    )
                click(page, "Back to the lots", "link")
            expect(page.get_by_text("The model is being asked")).to_be_visible()
            process.send_signal(signal.SIGINT)
            process.wait(30)
        finally:
            process.kill()
            release.set()


def test_a_call_that_is_cut_off_by_a_cancel_has_not_failed(project, server, page):
    arrived, release = threading.Event(), threading.Event()
    server.behave = lambda call: arrived.set() or (release.wait(60) and Answer("Too late."))
    with board(project, "--live") as url:
        drop(page, url, lots_with_notes(project, 1))
        click(page, "ask the model to read the notes", "link")
        click(page, "Send and pay")
        assert arrived.wait(30)
        click(page, "Cancel")
        expect(page.get_by_role("status")).to_contain_text("it was cancelled")
        release.set()  # the reply wakes the abandoned call, whose connection is now closed
        time.sleep(0.5)
        page.reload()
        expect(page.get_by_role("status")).to_contain_text("0 answered 0 failed 1 still to ask")


def test_a_refusing_model_is_named_and_clears_nothing(project, server, page):
    server.behave = lambda call: Answer(status=401, error={"message": ATTACK})
    with board(project.with_set("residue", packets=1), "--live") as url:
        page.goto(f"{url}/packet?id=RH-0001")
        click(page, "Ask the model")
        click(page, "Send and pay")
        expect(page.get_by_role("status")).to_contain_text(
            "It stopped early: the server rejected the key"
        )
        assert page.locator("img").count() == 0


def test_a_failed_call_is_counted_and_then_retried(project, server, page):
    good = Answer(json.dumps(reply([rerun("4 mg/kg", 4)])))
    answers = [good, Answer(status=400, error={"message": "overloaded"}), Answer("No."), good]
    server.behave = lambda call: answers[len(server.calls) - 1]
    project.write(".env", "RECON_CONCURRENCY=1\n")
    with board(project, "--live", "--rate=0,10") as url:
        drop(page, url, lots_with_notes(project, 3))
        click(page, "ask the model to read the notes", "link")
        click(page, "Send and pay")
        status = page.get_by_role("status")
        expect(status).to_contain_text("1 answered 2 failed 0 still to ask")
        expect(status).to_contain_text(re.compile("overloaded.*could not be understood", re.S))
        click(page, "Try the rest again", "link")
        click(page, "Send and pay")
        expect(status).to_contain_text("2 answered 1 failed 0 still to ask")
        expect(status).not_to_contain_text("overloaded")
    assert len(server.calls) == 4


def drag_onto_the_box(page, path):
    """Drops a file as a person does, well away from the button that chooses one."""
    box = page.locator(".drop").bounding_box()
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    browser = page.context.new_cdp_session(page)
    for event in ("dragEnter", "dragOver", "drop"):
        place = {"x": box["x"] + 30, "y": box["y"] + 30}
        browser.send("Input.dispatchDragEvent", {"type": event, "data": data, **place})


def test_dropped_files_make_one_review_and_can_be_replaced(project, page):
    (results,) = bundle(project)
    with board(project) as url:
        page.goto(url)
        click(page, "Start a review", "link")
        drag_onto_the_box(page, results)
        page.get_by_label("A name for this review").fill("Week 38")
        # This is the first click of two.
        page.request.post(
            f"{url}/review",
            multipart={
                "once": page.locator("[name=once]").first.input_value(),
                "files": {"name": results.name, "mimeType": "text/csv", "buffer": CLEAN.encode()},
                "title": "Week 38",
                "kit": "",
            },
        )
        click(page, "Review these files")
        expect(page.get_by_role("row", name="L-1")).to_contain_text("Release")
        assert len(list(project.path.glob(".recon/reviews/*"))) == 1

        click(page, "Add files", "link")
        results.write_text(HEADER + "L-1,Pears,2026-03-04,Captan,9,3\n")
        drag_onto_the_box(page, results)
        click(page, "Add these files")
        expect(page.get_by_role("row", name="L-1")).to_contain_text("Over the limit")
        click(page, "Go on to sign", "link")
        page.get_by_label("Your name").fill("Ada")
        click(page, "Sign it")
        with page.expect_download() as download:
            click(page, "Download the record", "link")
        assert download.value.suggested_filename.endswith("-Week-38-record.html")


def test_a_first_export_is_asked_about_with_its_logo_and_in_no_jargon(project, page):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Lot", "Crop", "Sampled", "Analyte", "Result", "Limit", "Info"])
    workbook.active.append(["L-1", "Pears", "2026-03-04", "Captan", 1, 3, "cold"])
    Image.new("RGB", (70, 30), "teal").save(logo := io.BytesIO(), "png")
    workbook.active.add_image(openpyxl.drawing.image.Image(logo), "J1")
    workbook.save(project.path / "export.xlsx")
    jargon = re.compile(r"packet|bundle|leftover|\bkit\b|\barm\b|[0-9a-f]{16}|\.py\b|_[A-Z]")
    with board(project) as url:
        upload(page, url, [project.path / "export.xlsx"])
        expect(page.get_by_role("heading", level=1)).to_contain_text("how your files were read")
        expect(page.get_by_alt_text("The picture")).to_have_js_property("naturalWidth", 70)
        for link in ("Decide", "L-1", "All lots", "Sign"):
            assert not jargon.findall(page.inner_text("body"))
            page.get_by_role("link", name=link).first.click()


def test_long_names_and_many_questions_leave_the_pages_readable(project, page):
    lot = "ORCHARD_NORTH_BLOCK_7_CONFERENCE_PEARS_CLASS_1_" * 3
    headings = "".join(f",Extra {number}" for number in range(45))
    row = f"{lot},Pears,2026-03-04,Captan,4,3{',see the file' * 45}\n"
    with board(project) as url:
        drop(page, url, bundle(project, results=f"{HEADER.rstrip()}{headings}\n{row}"))
        expect(page.locator("tbody td").nth(1)).to_contain_text("Over the limit: Captan: 4 mg")
        assert not is_cut(page)
        click(page, lot, "link")
        expect(page.get_by_text(re.compile(r"\d\d more reasons"))).to_be_visible()
        expect(page.locator("form.ruling").filter(visible=True)).to_have_count(3)
        click(page, "say what it is for every lot", "link")
        expect(page.locator(".question")).to_have_count(40)
        click(page, "Next", "link")
        expect(page.get_by_text('column "Extra 44"')).to_be_visible()


def test_files_that_cannot_be_read_are_not_counted_as_a_lot(project, page):
    with board(project) as url:
        drop(page, url, bundle(project, results=""))
        expect(page.get_by_text("Nothing could be checked yet")).to_be_visible()
        expect(page.get_by_role("navigation", name="Actions")).to_have_count(0)
        record = page.request.get(page.url.replace("/review?", "/review/download?format=.html&"))
        assert "<dt>Reviewed</dt><dd>Nothing" in record.text()
        click(page, "Sign", "link")
        click(page, "Check the reading first", "link")
        expect(page.get_by_text("The file results.csv is empty")).to_be_visible()


def test_a_column_is_named_in_words_and_not_by_its_code(project, page):
    results = "lot,commodity,analyte,result,limit\nL-1,Pears,Captan (retest),1,3\n"
    settings = project.write("bundle/recon.toml", '[constants.results]\nsampled = "2026-03-04"\n')
    with board(project) as url:
        drop(page, url, [*bundle(project, results=results), settings])
        click(page, "L-1", "link")
        for words in ("assumed value (the day when the sample was taken)", "in the pesticide's"):
            expect(page.get_by_role("region", name="The action")).to_contain_text(words)
            expect(page.get_by_role("heading", name=words)).to_be_visible()


def test_a_hold_on_a_sample_claims_no_other_review(project, page):
    with board(project) as url:
        page.goto(f"{url}/review")
        click(page, "Try a sample of pesticide")
        page.goto(re.sub(r"/review[/a-z]*\?", "/review/next?n=0&", page.url))
        expect(page.locator("#hold")).to_contain_text("stays stopped in this sample")
        expect(page.locator("form.ruling").first).to_contain_text("stays stopped in this sample")
        expect(page.locator("main")).not_to_contain_text("every review")


def test_a_fact_has_a_box_for_each_of_its_ordered_values(project, page):
    with board(project) as url:
        paths = sorted(ROOT.glob("examples/meal/*"))
        note = project.write("letter.txt", "Somebody rang about the counts.")
        drop(page, url, [*paths, note])
        page.goto(page.url.replace("/review?", "/review/next?n=0&"))
        page.get_by_label("It corrects or adds").first.check()
        page.get_by_label("Meals printed under one category").first.check()
        expect(page.get_by_label(re.compile(r"Route.*\d of 2")).filter(visible=True)).to_have_count(
            2
        )
