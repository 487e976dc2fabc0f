"""The board's results, in a real browser."""

import json
import re
import shutil
import socket
from itertools import combinations

import httpx
import pytest
from browser import ATTACK, board, is_cut
from model_server import Answer
from packets import ROOT
from playwright.sync_api import expect

BUY = ("--live", "-m", "lines", "--rate=0,1000", "--max-tokens=400", "--tb=no")


def test_from_the_overview_to_a_deciding_row_by_keyboard(project, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with board(project.with_set("residue")) as url:
        page.goto(f"{url}/overview")
        expect(page.locator("section").first).to_contain_text("core cannot judge a purchase")
        expect(page.get_by_role("row", name="release-gate Applies")).to_contain_text("216 of 270")
        expect(page.get_by_role("contentinfo")).to_contain_text(
            re.compile("invented.*Do not rely on")
        )
        page.keyboard.press("Tab")
        expect(page.get_by_text("Skip to content")).to_be_focused()
        page.get_by_role("row", name="note-sum").get_by_role("link").nth(1).press("Enter")
        page.get_by_label("Outcome").select_option("false clear")
        page.get_by_role("button", name="Filter").press("Enter")
        expect(page).to_have_url(re.compile("arm=release-gate&case=note-sum&outcome=false"))
        expect(page.get_by_text("✗ false clear")).to_have_count(20)
        page.go_back()
        expect(page.get_by_label("Outcome")).to_have_value("")
        page.get_by_role("link", name="RH-0007 R1").press("Enter")
        expect(page.locator("mark.deciding")).to_contain_text("judges the sum")
        expect(page.locator("details[open] blockquote", has_text="judges the sum")).to_be_visible()
        expect(page.locator("details[open]")).to_contain_text("wrong in: decision, reason given")

        page.set_viewport_size({"width": 360, "height": 700})
        paths = ["/", "/overview", "/lines", "/compare", "/packet?id=RH-0007", "/review"]
        for path in (*paths, "/scorecard?arm=release-gate"):
            assert page.goto(url + path).ok
            assert not is_cut(page)
    assert all(each.startswith(url) for each in requested)


def test_the_verdict_comes_first_and_a_run_shows_all_that_it_did(project, server, page):
    busy = Answer(status=503, error={"message": "busy"}, headers={"retry-after-ms": "1"})
    server.behave = lambda call: busy if len(server.calls) == 1 else Answer(ATTACK)
    project.with_set("residue", packets=9).pytest(
        *BUY, "--run=capped", "--max-calls=2", "--concurrency=1"
    )
    server.behave = lambda call: None
    for number in range(4):
        project.pytest(*BUY, f"--run=a-run-with-a-long-name-{number}")
    project.append("pyproject.toml", '[[tool.recon.gates]]\nrun = "capped"\nmax_false_clears = 0\n')
    with board(project) as url:
        page.goto(f"{url}/overview")
        verdict = page.locator("section").first
        expect(verdict.get_by_role("alert")).to_contain_text("capped fails its gate")
        capped = page.get_by_role("row", name="capped").filter(has_text="$").first
        expect(capped).to_contain_text(re.compile(r"unfinished: 1 of 9.*\$300.00", re.S))
        chart = page.get_by_role("img", name="against cost")
        expect(chart).to_be_visible()
        boxes = [label.bounding_box() for label in chart.locator("text").all()]
        assert not [pair for pair in combinations(boxes, 2) if overlap(*pair)]

        page.goto(f"{url}/packet?id=RH-0001")
        entry = page.locator("details", has=page.locator("summary", has_text="capped"))
        entry.locator("summary").click()
        for text in ("test-model", server.url, "HTTP 503: busy", ATTACK, "additionalProperties"):
            expect(entry).to_contain_text(text)
        expect(page.get_by_text("Commercial Position", exact=True)).to_be_visible()


def overlap(one, other):
    sides = (("x", "width"), ("y", "height"))
    return all(
        min(one[at] + one[size], other[at] + other[size]) - max(one[at], other[at]) > 2
        for at, size in sides
    )


def test_damage_takes_down_nothing_else(project, server, page):
    project.with_set("residue", packets=2).with_set("meal", packets=1)
    for name in ("corrupt", "deleted", "manifest", "sound"):
        project.pytest(*BUY, f"--run={name}", "-k", "residue")
    runs = "snapshots/runs/residue/core"
    project.write(f"{runs}/corrupt/replies/RH-0001.json", "{")
    project.write(f"{runs}/manifest/manifest.json", "{")
    project.write("golds/meal/core.jsonl", "{")
    with board(project) as url:
        page.goto(f"{url}/overview?kit=residue")
        shutil.rmtree(project.path / runs / "deleted")
        page.reload()
        expect(page.get_by_role("alert").filter(has_text="Run corrupt")).to_be_visible()
        expect(page.get_by_text("deleted")).to_have_count(0)
        for path in ("/scorecard?arm=sound", "/packet?id=RH-0001", "/lines"):
            assert page.goto(url + path).ok
        page.get_by_text("Another job or set").click()
        page.get_by_role("link", name="School meal claims: core").click()
        expect(page.get_by_role("alert")).to_contain_text("fails its gate")
        page.get_by_role("link", name="Choose a model").click()
        expect(page.get_by_role("heading", name="Which job")).to_be_visible()
        page.get_by_role("link", name="Pesticide residue release").click()
        expect(page.get_by_role("region", name="Verdict")).to_be_visible()


def test_a_line_that_no_arm_answered_says_so(project, page):
    shutil.copytree(ROOT / "tests/format1/invoice", project.path, dirs_exist_ok=True)
    project.write("conftest.py", project.read("conftest.txt"))
    with board(project) as url:
        page.goto(f"{url}/packet?id=INV-2")
        expect(page.get_by_text("no arm has answered")).to_have_count(2)


def test_the_board_answers_only_its_own_pages(project):
    project.with_set("residue", packets=1).write(".env", "RECON_API_KEY=canary")
    with board(project) as url, httpx.Client(base_url=url, trust_env=False) as client:
        assert client.get("/").status_code == 200
        assert client.get("/", headers={"host": "board.invalid"}).status_code == 403
        assert client.post("/review", headers={"origin": "http://board.invalid"}).status_code == 403
        sample = client.post("/review", data={"sample": "meal"}).next_request.url.params["id"]
        assert "not started with permission" in client.post("/review/ask", data={"id": sample}).text
        for path in ("/review/rule", "/review/delete", "/review/map"):
            assert client.post(path, headers={"origin": "null"}).status_code == 403
        for path in (
            "/.env",
            "/packet?id=../../../.env",
            "/overview?set=../..",
            "/review?id=../.env",
        ):
            response = client.get(path)
            assert (response.status_code, "Back to the first page" in response.text) == (404, True)
        with pytest.raises(ConnectionRefusedError):  # bound to one address, and not to all
            socket.create_connection(("127.0.0.2", client.base_url.port))


def test_a_miss_is_listed_and_traced_to_the_action_on_its_packet(project, page):
    project.recon("generate", "residue", "--set=few", "--plan=field", "--packets=40")
    with board(project) as url:
        page.goto(f"{url}/overview")
        misses = page.get_by_role("row", name="release-gate Applies").locator("[data-label=Misses]")
        count = int(misses.inner_text().split()[0])
        misses.get_by_role("link").click()
        expect(page.get_by_text("✗ miss")).to_have_count(count)
        page.locator("tbody a").first.click()
        expect(
            page.get_by_role("row", name=re.compile("release-gate Applies.*a miss.*Release"))
        ).to_be_visible()


def test_an_edit_to_a_prompt_file_shows_while_the_board_runs(project, server, page):
    kit = '[tool.recon.kits.mood]\nprompt = "text/prompt.txt"\ndecisions = ["GLAD", "SAD"]\n'
    project.append(
        "pyproject.toml",
        kit + '[[tool.recon.gates]]\nkit = "mood"\narm = "model"\nmin_right = 0.5\n',
    )
    project.write("text/prompt.txt", "Say how the writer feels. Be careful.")
    moods = [f"{n},I am {mood} on day {n},{mood}\n" for n, mood in enumerate(["GLAD", "SAD"] * 8)]
    project.write("moods.csv", "id,text,mood\n" + "".join(moods))
    packed = project.recon(
        "pack", "moods.csv", "--kit=mood", "--set=mine", "--id=id", "--text=text", "--label=mood"
    )
    assert packed.returncode == 0, packed.stderr

    def answer(call):
        is_sad = "I am SAD" in call.prompt and "careful" in json.dumps(call.body)
        line = {"id": "verdict", "decision": "SAD" if is_sad else "GLAD", "finding": "."}
        return Answer(json.dumps({"lines": [line]}))

    server.behave = answer
    project.pytest(*BUY, "--set=mine", "--run=first")
    with board(project) as url:
        page.goto(f"{url}/overview")
        verdict = page.get_by_role("region", name="Verdict")
        expect(verdict).to_contain_text("Worth paying for: ")
        project.edit("text/prompt.txt", "careful", "speedy!")
        page.reload()
        expect(verdict).to_contain_text("Not known yet")
        expect(page.get_by_role("row", name="first out of date")).to_be_visible()
        project.pytest(*BUY, "--set=mine", "--run=second")
        page.reload()
        expect(verdict).to_contain_text("Not worth paying for")
        expect(verdict).to_contain_text("Do not buy on this evidence")
        page.get_by_role("link", name="Compare").click()
        expect(page.locator("pre del")).to_contain_text("careful")
        expect(page.locator("pre ins")).to_contain_text("speedy")
