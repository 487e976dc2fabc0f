import ast
import json
import subprocess
import sys

import pytest
from packets import ROOT

KITS = ["meal", "residue", "transfer"]


def test_the_shipped_keys_pass(project):
    for kit in KITS:
        project.with_set(kit)
    result = project.pytest("-m", "labels")
    assert result.ret == 0
    assert (
        "0 violations over 147 packets and 882 lines; convicted 63 of 63 seeded defects"
        in result.text
    )


@pytest.mark.parametrize("arguments", [("-m", "labels"), (), ("-k", "RH-0002")])
def test_an_edited_label_is_named_even_after_a_remembered_pass(project, arguments):
    assert project.with_set("residue").pytest("-k", "RH-0002").ret == 0
    project.edit(
        "golds/residue/core.jsonl",
        '"id": "R3", "decision": "RELEASE"',
        '"id": "R3", "decision": "HOLD"',
    )
    result = project.pytest(*arguments)
    assert result.ret != 0
    assert "RH-0001 R3 [decisions]" in result.text


def test_an_edited_figure_is_named(project):
    project.with_set("meal")
    project.edit("corpora/meal/core/MCR-0002.txt", "Free 65 ", "Free 60 ")
    result = project.pytest("-m", "labels")
    assert result.ret != 0
    assert "MCR-0002 BREAKFAST-FREE" in result.text


def test_a_gate_with_nothing_to_check_fails(project):
    assert project.pytest("-m", "labels").ret == pytest.ExitCode.NO_TESTS_COLLECTED


def loaded_by(code):
    script = f"import json, sys\n{code}\nprint(json.dumps(list(sys.modules)))"
    return json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT))


@pytest.mark.parametrize("kit", KITS)
def test_the_gate_shares_no_code_with_its_kit(kit):
    loaded = loaded_by(f"import recon_pytest.kits.{kit}.sets.audit")
    assert sorted(name for name in loaded if f".kits.{kit}." in name) == [
        f"recon_pytest.kits.{kit}.sets",
        f"recon_pytest.kits.{kit}.sets.audit",
    ]
    for path in (
        ROOT / f"recon_pytest/kits/{kit}/sets/audit.py",
        *(ROOT / "recon_pytest/measure/audit").glob("*.py"),
    ):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and (
                node.level or node.module.startswith("recon_pytest")
            ):
                assert "audit" in node.module or (node.level, path.parent.name) == (1, "audit")


def test_no_arm_loads_a_generator_and_no_kit_loads_pytest():
    review = "; ".join(
        [
            "from pathlib import Path",
            "from recon_pytest.core.arms.answering import Question",
            "from recon_pytest.core.arms.registry import NOTE_MODEL, free_arms",
            "from recon_pytest.measure.workspace import Workspace",
            "w = Workspace(Path.cwd())",
            "pairs = [(k, s.packet(min(s.paths))) for k in w.kits() "
            "for s in [w.packet_set(k, 'field')]]",
            "[Question(k, arm, p).review() for k, p in pairs for arm in free_arms(k)]",
            "[Question(k, NOTE_MODEL, p).request() for k, p in pairs]",
        ]
    )
    loaded = loaded_by(review)
    assert "recon_pytest.kits.meal.amendments" in loaded
    assert not [
        name for name in loaded if name.endswith((".generator", ".generation", ".cases", ".audit"))
    ]
    assert not {"pytest", "httpx"} & set(loaded)
