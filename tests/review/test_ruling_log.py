"""No packet clears while a ruling that stops it has not been replaced by someone who saw it."""

from concurrent.futures import ThreadPoolExecutor

import httpx
from browser import board, drop
from packets import actions
from playwright.sync_api import expect

from recon_pytest.core.answers import Signature
from recon_pytest.review.job import ReviewJob
from recon_pytest.review.ruling_sheet import add_rows

WARNING = "Do not ship."
FAILING = "reanalysis result=Captan value=9"


def results(*lots, figure=1, note=WARNING):
    rows = (f"{lot},Pears,2026-03-04,Captan,{figure},3,{note}\n" for lot in lots)
    return "lot,commodity,sampled,analyte,result,limit,note\n" + "".join(rows)


def page_of(project, lot=0):
    """What a person who opens the packet sees, and may rule on later."""
    job = ReviewJob([project.path / "bundle"], kit="residue")
    return job.reviewer.note_rulings(job.sources[lot], job.reviewer.inquiry(job.sources[lot]))[0]


def save(project, seen, choice, amendment="", by="QA"):
    row = seen.ruling(choice, amendment, Signature(by=by, reason="Asked"), seen.seen)
    add_rows(project.path / "rulings.csv", [row])


def decided(project):
    return actions(project.review("bundle", "--kit=residue"))


def test_a_standing_dismissal_gives_way_in_one_packet_and_ends_when_it_is_withdrawn(project):
    project.write("bundle/results.csv", results("L-1", "L-2"))
    save(project, page_of(project), "dismiss always")
    assert decided(project) == ["RELEASE_LOT"] * 2
    listed = project.recon("rulings", "bundle").stdout
    assert "dismisses it in L-1, L-2" in listed
    save(project, page_of(project), "restate", FAILING)
    assert decided(project) == ["HOLD_LOT", "RELEASE_LOT"]
    project.recon("withdraw", listed.split()[0], "--by=QA")
    assert decided(project) == ["HOLD_LOT", "READ_NOTES"]


def test_a_dismissal_of_one_scan_covers_no_other(project):
    project.review_bundle({"results.csv": results("L-1", note=""), "scan.png": "one"})
    project.recon("notes", "bundle")
    project.rule(ruling="dismiss always", by="QA")
    assert decided(project) == ["RELEASE_LOT"]
    assert actions(project.review_bundle({"scan.png": "another"})) == ["READ_NOTES"]


def test_a_stale_page_does_not_override_a_newer_fact(project):
    project.write("bundle/results.csv", results("L-1"))
    save(project, page_of(project), "dismiss")
    stale = page_of(project)
    save(project, page_of(project), "restate", FAILING)
    save(project, stale, "dismiss", by="Night shift")
    assert decided(project) != ["RELEASE_LOT"]


def test_confirm_signs_neither_of_two_rulings_that_disagree(project):
    project.write("bundle/results.csv", results("L-1"))
    seen = page_of(project)
    save(project, seen, "restate", FAILING)
    save(project, seen, "dismiss", by="Night shift")
    project.write("bundle/results.csv", results("L-1", figure=2))
    listed = project.recon("confirm", "bundle", "--by=QA").stdout
    assert all(each in listed for each in ("(restate ", "(dismiss)", "confirmed 0"))
    assert decided(project) == ["READ_NOTES"]


def test_a_merge_keeps_the_other_branchs_fact(project):
    project.write("bundle/results.csv", results("L-1"))
    save(project, page_of(project), "restate", FAILING)
    base = project.read("rulings.csv")
    save(project, page_of(project), "restate", FAILING, by="Manager")
    theirs = project.read("rulings.csv").removeprefix(base)
    project.write("rulings.csv", base)
    save(project, page_of(project), "dismiss")
    assert decided(project) == ["RELEASE_LOT"]
    project.append("rulings.csv", theirs)
    assert decided(project) != ["RELEASE_LOT"]


def test_a_hold_survives_a_spreadsheet(project):
    project.write("bundle/results.csv", results("00123", "00456"))
    seen = page_of(project, 1)
    save(project, page_of(project), "hold")
    save(project, seen, "dismiss always")
    resaved = project.read("rulings.csv").lstrip("\ufeff").replace("00123", "123")
    (project.path / "rulings.csv").write_text(resaved, encoding="utf-16")
    assert decided(project) == ["HOLD_LOT", "RELEASE_LOT"]


def test_two_commands_at_once_add_each_row_once(project):
    project.write("bundle/results.csv", results("L-1", "L-2"))
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(lambda _: project.start("recon_pytest", "notes", "bundle").communicate(), "ab")
        )
    assert project.read("rulings.csv").count(WARNING) == 2


def test_the_guard_against_a_slip_can_be_overridden(project):
    project.review_bundle({"results.csv": results("L-1", note="pallet 4 gave 40 ug per kilo")})
    project.recon("notes", "bundle")
    offered = project.read("rulings.csv")
    ruling = {"ruling": "restate", "amendment": "reanalysis result=R1 value=0.04", "by": "QA"}
    project.rule(**ruling)
    assert actions(project.review_bundle({})) == ["REFUSED"]
    project.write("rulings.csv", offered)
    project.rule(**ruling, override="It is in micrograms")
    assert decided(project) == ["RELEASE_LOT"]


def test_a_mistyped_figure_keeps_all_else_in_the_form(project, page):
    note = "A re-analysis of R1 (Captan) gave 4.2 mg/kg."
    with board(project) as url:
        drop(page, url, [project.write("results.csv", results("L-1", note=note))])
        page.get_by_role("link", name="L-1").click()
        page.get_by_label("It corrects or adds to the data").check()
        page.get_by_label("Keep the reading above").check()
        page.locator("input[name=fact][value=tolerance]").check()
        page.locator("input[name='tolerance.limit']").fill("high")
        page.get_by_label("Your name").fill("QA")
        page.get_by_label("Reason").fill("New limit")
        page.get_by_role("button", name="Save and stay").click()
        expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")
        expect(page.get_by_label("Keep the reading above")).to_be_checked()


def test_a_week_is_ruled_on_and_signed_and_then_does_not_change(project, page):
    noted = [f"L-{n}" for n in range(100, 124)]
    week = results(*noted, note="Repacked") + results("L-124").partition("\n")[2]
    week += results(*(f"L-{n}" for n in range(125, 160)), note="").partition("\n")[2]
    with board(project) as url:
        drop(page, url, [project.write("bundle/results.csv", week)])
        download = page.url.replace("/review?", "/review/download?format=actions&")
        page.get_by_role("link", name="Start with the first").click()
        page.get_by_text("other lots that have the same note").click()
        for box in page.locator("input[name=also]").all():
            box.check()
        for choice in ("It changes nothing", "Hold the lot"):
            page.get_by_label(choice).check()
            page.get_by_label("Your name").fill("QA")
            page.get_by_label("Reason").fill("Asked")
            page.get_by_role("button", name="Save, and go to the next").click()
        expect(page.get_by_role("navigation", name="Actions")).to_contain_text("59 Release")
        page.get_by_role("link", name="Go on to sign").click()
        page.get_by_role("button", name="Sign it").click()
        expect(page.get_by_text("Signed by QA")).to_be_visible()
        signed = httpx.get(download).text
        project.recon("lift", "L-124", "--by=QA", "--reason=Found safe")
        assert "HOLD_LOT" not in decided(project)
        assert httpx.get(download).text == signed
        assert signed.count("HOLD_LOT") == 1
        record = httpx.get(download.replace("actions", ".json")).json()
        assert (record["signed"][:2], len(record["rulings"])) == ("QA", 25)
        page.reload()
        expect(page.get_by_role("row", name="L-124")).to_contain_text("held it:")


def test_a_withdrawn_dismissal_stays_withdrawn_with_its_twins_whatever_is_edited(project):
    project.write("bundle/results.csv", results("L-1", "L-2"))
    seen = page_of(project)
    for _ in range(2):
        save(project, seen, "dismiss always")
    project.recon("withdraw", project.recon("rulings", "bundle").stdout.split()[0], "--by=QA")
    project.edit("rulings.csv", "Asked", "Asked the grower")
    project.edit("rulings.csv", "dismiss always", "dismiss")
    assert decided(project) == ["READ_NOTES"] * 2
