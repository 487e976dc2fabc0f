"""Each law of reading fails when a fault of its kind is put back."""

import re
from pathlib import Path

import pytest
from hypothesis import Phase

from conftest import ROOT
from recon_pytest.core.notes import apply, weighing
from recon_pytest.kits.residue import rules
from recon_pytest.measure.workspace import Workspace
from recon_pytest.read.bundles import contents, remarks, rows, scopes
from recon_pytest.read.questions import survey
from recon_pytest.review.laws import laws


def titles_change_nothing(monkeypatch):
    monkeypatch.setattr(scopes.Scopes, "settle", lambda self, segment: [])


def a_date_is_read_in_part(monkeypatch):
    day = rows.values.day
    monkeypatch.setattr(
        rows.values, "day", lambda text, order: day(re.search(r"\d{4}-\d\d-\d\d", text)[0], order)
    )


def a_blank_interval_is_no_interval(monkeypatch):
    monkeypatch.setattr(rules.ResultCheck, "_unproven_interval", lambda self: None)


def workbooks_lose_their_last_row(monkeypatch):
    opened = contents.FileOpener._open

    def without_it(self, file):
        sheets = opened(self, file)
        for sheet in (sheet for sheet in sheets if sheet.name):
            sheet.lines.pop()
        return sheets

    monkeypatch.setattr(contents.FileOpener, "_open", without_it)


def any_note_is_an_approval(monkeypatch):
    def approved(kit, lines, table_lines, notes):
        return [line.model_copy(update={"decision": kit.clear}) for line in lines]

    monkeypatch.setattr(apply, "_annotated", approved)
    monkeypatch.setattr(weighing.WeighedNote, "stops", False)


def remarks_are_part_of_the_name(monkeypatch):
    monkeypatch.setattr(remarks, "remark_in", lambda text, column, is_id: "")


def map_forgets_refusals(monkeypatch):
    monkeypatch.setattr(survey.Round, "is_settled", property(lambda self: not self.open))


@pytest.mark.parametrize(
    ("law", "fault"),
    [
        ("nothing_is_dropped", titles_change_nothing),
        ("a_table_serves_only_its_own", titles_change_nothing),
        ("a_value_is_read_whole", a_date_is_read_in_part),
        ("less_never_clears_more", a_blank_interval_is_no_interval),
        ("form_changes_nothing", workbooks_lose_their_last_row),
        ("added_text_never_clears", any_note_is_an_approval),
        ("a_remark_never_clears", remarks_are_part_of_the_name),
        ("map_agrees_with_review", map_forgets_refusals),
    ],
)
def test_a_law_finds_its_fault(project, monkeypatch, law, fault):
    if law == "a_remark_never_clears":  # its lines give bundles that are clear
        project.with_set("residue")
    workspace = Workspace(Path(project.path))
    monkeypatch.setattr(laws, "PHASES", [Phase.generate])  # shrinking takes far longer than finding
    fault(monkeypatch)
    with pytest.raises(AssertionError):
        laws.Laws(workspace, workspace.kit("residue")).check(law, examples=100)


def test_a_users_kit_gets_the_laws(project):
    project.write("conftest.py", (ROOT / "examples/invoice/conftest.py").read_text())
    project.write("cases/test_properties.py", (ROOT / "cases/test_properties.py").read_text())
    result = project.pytest("cases/test_properties.py", "-k", "test_law and invoice")
    result.assert_outcomes(passed=7, skipped=1)  # it has no shared table to misuse
