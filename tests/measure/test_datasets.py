"""From a file of documents and labels to a scorecard, with no Python."""

import json
import shutil
from base64 import b64encode

import pytest
from browser import board
from certificates import draw
from model_server import Answer
from PIL import Image
from playwright.sync_api import expect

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
    "saved.csv": "Batch list\n\nDoc ID;Body;Verdict\n1;Assay 99%;conforms\n;;\n2;Assay 71%;FAILS\n",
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


@pytest.fixture
def by_path(project):
    draw(project.path / "good.pdf")
    Image.new("RGB", (60, 40)).save(project.path / "fails.jpg", "PNG")
    project.write("plain.txt", "Assay 99%")
    return "doc_id,body,verdict\n1,good.pdf,CONFORMS\n2,fails.jpg,FAILS\n3,plain.txt,CONFORMS\n"


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_pdfs_and_images_are_sent_as_they_are(project, server, by_path, provider):
    assert pack(project, "coa.csv", by_path).returncode == 0
    server.behave = lambda call: Answer('{"lines": [{"id": "verdict", "decision": "CONFORMS"}]}')
    result = project.pytest("--live", "--set=public", f"--provider={provider}", "--concurrency=1")
    assert "2 verdict: false clear" in result.text
    pdf, image, text = (call.body["messages"][-1]["content"] for call in server.calls)
    sent = [
        b64encode((project.path / name).read_bytes()).decode() for name in ("good.pdf", "fails.jpg")
    ]
    if provider == "openai":
        assert pdf[0]["file"]["file_data"] == f"data:application/pdf;base64,{sent[0]}"
        assert image[0]["image_url"]["url"] == f"data:image/png;base64,{sent[1]}"
    else:
        assert (pdf[0]["type"], pdf[0]["source"]["data"]) == ("document", sent[0])
        assert image[0]["source"] == {"type": "base64", "media_type": "image/png", "data": sent[1]}
    assert text.startswith("Assay 99%")
    assert "fails" not in json.dumps(image)

    draw(project.path / "corpora/coa/public/1.pdf", lot="P-2")
    assert "packet 1 changed" in project.pytest("--set=public", "--arm=model").text


@pytest.mark.parametrize(
    ("packet", "shown", "width"), [(1, "1.pdf page 1", 1082), (2, "2.png", 60)]
)
def test_the_board_shows_a_packet_as_it_is(project, page, by_path, packet, shown, width):
    pack(project, "coa.csv", by_path)
    with board(project) as url:
        page.goto(f"{url}/packet?kit=coa&set=public&id={packet}")
        expect(page.get_by_alt_text(shown)).to_have_js_property("naturalWidth", width)
        expect(page.get_by_role("region", name="The packet's text")).to_have_count(0)


def test_a_cap_reserves_for_every_page(project, server, by_path):
    pack(project, "coa.csv", by_path)
    capped = ("--rate=1000,0", "--max-usd=6", "--concurrency=1")
    result = project.pytest("--live", "--set=public", *capped)
    assert (server.calls, "would pass the cap" in result.text) == ([], True)


def test_a_kit_that_withholds_sends_no_picture(project, server, by_path):
    kit = "Kit(name='coa', answer=Answer, clear='CONFORMS', prompt='Well?', checks=['verdict'], "
    kit += "withheld=['Price'])"
    project.append("conftest.py", f"from recon_pytest import Answer, Kit\nrecon_kits = [{kit}]\n")
    assert "cannot be withheld from a picture" in pack(project, "coa.csv", by_path).stderr


@pytest.mark.parametrize("slip", ["gone.pdf", "good.pfd"])
def test_a_path_to_nothing_is_not_sent_as_text(project, by_path, slip):
    done = pack(project, "coa.csv", by_path.replace("good.pdf", slip))
    assert (done.returncode, f"{slip} is no" in done.stderr) == (2, True)


def test_a_dataset_that_is_edited_must_be_packed_again(project):
    pack(project, "coa.csv", FILES["coa.csv"])
    project.edit("coa.csv", "conforms", "FAILS")
    assert "coa.csv has changed or gone since it was packed" in project.pytest("--set=public").text


def test_an_animated_image_is_refused(project, server):
    from PIL import Image

    first, second = (Image.new("RGB", (9, 9), colour) for colour in ("red", "blue"))
    first.save(project.path / "scan.gif", save_all=True, append_images=[second])
    assert (
        "is animated" in pack(project, "coa.csv", "doc_id,body,verdict\n1,scan.gif,FAILS\n").stderr
    )


def test_a_server_that_rejects_a_pdf_gets_advice(project, server, by_path):
    pack(project, "coa.csv", by_path)
    server.behave = lambda call: Answer(status=400)
    assert "may not take PDFs" in project.pytest("--live", "--set=public", "-k", "1-verdict").text


def test_a_dataset_that_has_gone_counts_only_where_it_was_packed(project):
    pack(project, "coa.csv", FILES["coa.csv"])
    (project.path / "coa.csv").rename(project.path / "coa-2027.csv")
    assert "coa.csv has changed or gone" in project.pytest("-m", "labels").text
    shutil.rmtree(project.path / ".recon_cache")  # as in a fresh clone
    assert project.pytest("-m", "labels").ret == 0
