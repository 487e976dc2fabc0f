import json
from collections import defaultdict

import pytest
from packets import ROOT


@pytest.mark.parametrize("name", ["core", "field"])
@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_the_shipped_sets_are_reproduced_byte_for_byte(project, monkeypatch, name, hash_seed):
    monkeypatch.setenv("PYTHONHASHSEED", hash_seed)
    assert project.recon("generate", f"--set={name}").returncode == 0
    made = [
        path for folder in ("corpora", "golds") for path in (project.path / folder).rglob("*.*")
    ]
    assert len(made) > 147
    for path in made:
        assert path.read_bytes() == (ROOT / path.relative_to(project.path)).read_bytes()


def test_check_survives_a_windows_checkout_and_finds_an_edit(project):
    project.with_set("meal", packets=5)
    for path in [*project.path.glob("corpora/*/*/*"), *project.path.glob("golds/*/*")]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert project.recon("generate", "meal", "--check").returncode == 0
    assert project.pytest("--arm=rules", "-k", "not convicts").ret == 0
    project.edit("corpora/meal/core/MCR-0003.txt", "cashier", "clerk")
    checked = project.recon("generate", "meal", "--check")
    assert checked.returncode == 1
    assert "MCR-0003.txt differs" in checked.stdout


def test_a_smaller_set_replaces_a_larger_one(project):
    project.with_set("residue", packets=50).with_set("residue", packets=3)
    assert len(list(project.path.glob("corpora/residue/core/*"))) == 3


def test_a_users_own_set_is_never_overwritten(project):
    project.write("corpora/residue/mine/RH-0001.txt", "mine")
    assert project.recon("generate", "residue", "--set=mine").returncode == 2
    assert project.read("corpora/residue/mine/RH-0001.txt") == "mine"


@pytest.mark.parametrize("kit", ["meal", "residue", "transfer"])
def test_the_field_set_words_each_amendment_in_twelve_ways(kit):
    wordings = defaultdict(set)
    rows = [
        json.loads(row)
        for row in (ROOT / f"golds/{kit}/field.jsonl").read_text(encoding="utf-8").splitlines()
    ]
    for note in (note for row in rows for note in row["notes"] if note["role"] == "fact"):
        wordings[note["facts"][0]["kind"]].add(note["text"])
    assert len(rows) == 100
    assert min(map(len, wordings.values())) >= 12
