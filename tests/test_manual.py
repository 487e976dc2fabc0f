"""Follows each page of the manual in a new project, against the test server."""

import csv
import io
import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir

import pytest
from claims import reply
from model_server import Answer, Call, right_reply
from packets import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.S | re.M)
FILE = re.compile(r"([Ss]ave|[Aa]dd) this\s+(?:as|to)\s+`([^`]+)`:\s*$")
ELSEWHERE = ("python3 -m venv", "recon init", "micromamba", "python -m execnet")
"""Blocks that install something or serve for ever. test_installed and test_workers have those."""
FOLLOWS = {"pipelines.md": "measuring.md"}
NEED_ONE_KIT = {"getting-started.md", "measuring.md", "pipelines.md", "scorecards.md"}
"""These pages would take three times as long in a project that grades every shipped kit."""
DECISIONS = {
    "charged twice": "billing",
    "export button": "bug",
    "dark theme": "idea",
    "12 pallets at 12.00": "QUERY",
    "10 pallets at 12.00": "PAY",
}


def receipts():
    page = (ROOT / "docs/extracting.md").read_text(encoding="utf-8")
    return dict(BLOCK.findall(page))["json"].splitlines()


def behave(call):
    """The right reply, for the examples that are in no shipped set."""
    is_low = "71.0%" in call.prompt
    decision = "FAILS" if is_low else "CONFORMS"
    if call.prompt.startswith("Answer CONFORMS or FAILS."):
        return Answer(decision)
    fields = call.schema["properties"]
    for record in map(json.loads, receipts() if "shop" in fields else ()):
        if record["text"] in call.prompt:
            return Answer(json.dumps(record["label"]))
    for words, label in DECISIONS.items():
        if words in call.prompt:
            return Answer(json.dumps({"lines": [{"id": "verdict", "decision": label}]}))
    if "sure" in fields:
        return Answer(json.dumps({"decision": decision, "sure": not is_low}))
    if "is_a_reason" in fields:
        return Answer('{"is_a_reason": true}')
    if agreed := re.search(r"([\d.]+) (?:a roll|each)", call.prompt):
        item = "Strapping" if "28.50" in call.prompt else "Gloves"
        price = {"quote": agreed[1], "value": agreed[1]}
        return Answer(json.dumps(reply([{"kind": "price-agreed", "item": item, "price": price}])))
    if "Assay" in call.prompt:
        return Answer(json.dumps({"lines": [{"id": "verdict", "decision": decision}]}))
    return None


class Reader:
    """Does what a page says, and what it leaves to a person."""

    def __init__(self, project, monkeypatch):
        self.project, self.monkeypatch, self.output = project, monkeypatch, ""

    def follow(self, page):
        text, start = page.read_text(encoding="utf-8"), 0
        for block in BLOCK.finditer(text):
            (language, body), before = block.groups(), text[start : block.start()]
            file, start = FILE.search(before), block.end()
            if file:
                is_new = file[1].lower() == "save"
                (self.project.write if is_new else self.project.append)(file[2], body)
                assert self.project.recon("runs").returncode == 0, body
            elif language == "sh" and not any(each in body for each in ELSEWHERE):
                self.run_block(body)
            elif language == "text" and not before.strip():  # the output of a command
                shown = " ".join(self.output.split())
                assert [
                    row for row in body.splitlines() if " ".join(row.split()) not in shown
                ] == []
            elif language == "python" and "recon_kits" not in body:
                subprocess.run([sys.executable, "-c", body], check=True, capture_output=True)

    def run_block(self, body):
        self.output = ""
        if body.startswith("RECON_"):  # settings, which a plan checks and sends nothing with
            self.project.write(".env", body)
            with self.monkeypatch.context() as patch:
                patch.delenv("RECON_BASE_URL")
                assert (
                    "calls to"
                    in self.project.recon("qualify", "meal", "--set=core", "--plan").stdout
                )
            return
        for line in body.replace("\\\n", " ").splitlines():
            for start, step in self.STEPS.items():
                if line.startswith(start):
                    step(self)
            for command in line.split(" && "):
                self.run(shlex.split(command, comments=True), command)

    def run(self, words, command):
        if not words or words[0] == "export":
            return
        if words[:2] == ["recon", "board"]:
            with self.project.start("recon_pytest", *words[1:], "--port=0") as board:
                assert "The board is at" in board.stdout.readline()
                board.kill()
            return
        if words[0] == "recon" and ">" not in words:  # in this process, which is quicker
            done = self.project.recon(*words[1:])
            self.output += done.stdout
            assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr}"
            return
        module = {"recon": "recon_pytest", "pytest": "pytest"}.get(words[0])
        line = f"{sys.executable} -m {module} {command.partition(' ')[2]}" if module else command
        done = subprocess.run(line, shell=True, capture_output=True, text=True)
        self.output += done.stdout
        assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr}"

    def correct_the_sheet(self, a1=None):
        rows = list(csv.DictReader(io.StringIO(self.project.read("sheet.csv").lstrip("\ufeff"))))
        for row in rows:
            if row["decision"] == "REFER":
                row["decision"] = row["tables_alone"]
            if a1 and (row["packet"], row["line"]) == ("F-1002", "A1"):
                row["decision"] = a1
        writer = csv.DictWriter(out := io.StringIO(), rows[0])
        writer.writeheader()
        writer.writerows(rows)
        self.project.write("sheet.csv", out.getvalue())

    def overrule_a_line(self):
        self.correct_the_sheet("SATISFIES")
        self.project.recon(
            "pack", "examples/transfer", "--set=mine", "--gold=sheet.csv", "--signed-by=Us"
        )

    def rule_on_a_note(self):
        self.project.write(
            "lots/recon.toml", '[columns]\nlot = "Batch ref"\nnote = ["Remarks", "Lab status"]\n'
        )
        self.project.recon("notes", "lots")
        self.project.rule(ruling="dismiss", by="Us")

    def submit_the_batch(self):
        rows = []
        for row in map(json.loads, self.project.read("requests.jsonl").splitlines()):
            text = json.dumps(right_reply(self.project.path, Call("", {}, row["body"])))
            body = {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}
            rows.append(json.dumps({"custom_id": row["custom_id"], "response": {"body": body}}))
        self.project.write("results.jsonl", "\n".join(rows))

    def buy_two_runs(self):
        for name in ("first", "second"):
            self.project.pytest("--live", "-k", "RH-0001", f"--run={name}")

    STEPS = {
        "# Correct `decision`": correct_the_sheet,
        "# Submit the file": submit_the_batch,
        "recon settle transfer": overrule_a_line,
        "recon pack lots --set history": rule_on_a_note,
        "recon compare --kit residue first second": buy_two_runs,
    }


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("starter")):
        subprocess.run([sys.executable, "-m", "recon_pytest", "init", "."], check=True)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_a_page_can_be_followed(project, server, starter, monkeypatch, page):
    if page.name == "repository.md":
        shutil.rmtree(project.path / "cases")
        project.write("conftest.py", "")
        project.write("pyproject.toml", "")
        project.write("tests/test_own.py", "def test_own():\n    assert 1 + 1 == 2\n")
    else:
        shutil.copytree(starter, project.path, dirs_exist_ok=True)
    if page.name in NEED_ONE_KIT:
        project.edit("pyproject.toml", '"residue", "transfer", "meal"', '"residue"')
    server.behave = behave
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "for-the-test-server")
    reader = Reader(project, monkeypatch)
    if page.name in FOLLOWS:
        reader.follow(page.with_name(FOLLOWS[page.name]))
    reader.follow(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_resolve(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        text = (page.parent / target if target else page).read_text("utf-8", errors="replace")
        headings = re.findall(r"^#+ (.+)", text.lower(), re.M)
        assert anchor in [
            "",
            *(re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings),
        ]
