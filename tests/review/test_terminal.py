"""What a person reads in a terminal: a review's text, and the help."""

import json
import re

import pytest
import typer
from model_server import Answer

from recon_pytest import cli

FOR_PROGRAMS = re.compile(r"packet|leftover|[A-Z]+_[A-Z]+|\[[0-9a-f]{16}\]| at \d+ pt|\.py\b", re.I)
EXTRACTOR = """
from pydantic import BaseModel
from recon_pytest import Kit

class Receipt(BaseModel):
    shop: str
    total: float
    card: str | None = None

recon_kits = [Kit(name="receipt", prompt="Read it.", extracts=Receipt)]
"""


def test_a_review_leads_with_its_action_and_reason_and_folds_the_rest(project):
    project.with_example("certificate")
    brief = project.recon("review", "bundle").stdout
    heading, reason, *_ = brief.splitlines()
    assert heading == "Lot P-4101: Hold"
    assert "Over the limit" in reason
    assert "Boscalid" in reason
    assert "Not shown: 7 results (Passes)." in brief
    assert "Captan" not in brief
    assert "recon look bundle" in brief
    assert not FOR_PROGRAMS.search(brief)

    everything = project.recon("review", "bundle", "--all").stdout
    assert "Captan" in everything
    assert not FOR_PROGRAMS.search(everything)
    assert not FOR_PROGRAMS.search(project.recon("read", "bundle").stdout)


@pytest.mark.parametrize("options", [[], ["--all"]])
def test_a_caveat_is_printed_once_for_the_whole_review(project, options):
    project.with_example("residue")
    project.write("bundle/logo.png", "not a picture")
    shown = project.recon("review", "bundle", *options).stdout
    assert shown.count("Pre-harvest intervals were not checked") == 1
    assert "logo.png" in shown
    assert not FOR_PROGRAMS.search(shown)


def test_a_review_of_an_extractor_is_its_fields(project, server):
    project.append("conftest.py", EXTRACTOR)
    project.write("r.txt", "Corner Shop, 4.20")
    server.behave = lambda call: Answer(json.dumps({"shop": "Corner Shop", "total": 4.2}))
    shown = project.recon("review", "r.txt", "--kit=receipt", "--live").stdout
    assert [row.split(None, 1) for row in shown.splitlines()[:5]] == [
        ["Document", "r"],
        ["shop", "Corner Shop"],
        ["total", "4.2"],
        ["card", "(not stated)"],
        [],
    ]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("ignore = 3", "ignore: it must be"), ('dates = "sideways"', "dates: it must be")],
)
def test_a_wrong_setting_is_explained_in_plain_words(project, setting, cause):
    project.with_example("residue")
    project.write("bundle/recon.toml", setting)
    assert cause in project.recon("review", "bundle", "--kit=residue").stderr


def test_the_help_lists_every_command_once_with_a_newcomers_first(project):
    listed = re.findall(r"^  ([a-z]+)  ", project.recon("--help").stdout, re.M)
    assert listed[:2] == ["init", "review"]
    assert sorted(listed) == sorted(typer.main.get_command(cli.app).commands)


def test_a_reason_hides_no_text_behind_a_harmless_one(project):
    verdicts = {"Captan": "Pass", "Boscalid": "Pass", "Phosmet": "Retest requested"}
    rows = ["lot,commodity,sampled,analyte,result,limit,unit,Verdict"]
    rows += [f"L-1,Pears,2026-09-14,{name},1,3,mg/kg,{text}" for name, text in verdicts.items()]
    project.write("bundle/results DRAFT.csv", "\n".join(rows))
    shown = project.recon("review", "bundle", "--format=actions").stdout
    assert '""Pass"". ""Retest requested""' in shown
    assert "DRAFT" in shown
    assert "more)" not in shown
