"""What `recon init` copies."""

import shutil
from pathlib import Path

from . import files
from .errors import ReconError

PACKAGE = Path(__file__).parent
PYPROJECT = """\
[tool.pytest.ini_options]
testpaths = ["cases"]

# On unseen wording this arm refers many lines. What it may never do is clear a wrong one.
[[tool.recon.gates]]
arm = "note-patterns"
set = "field"
max_false_clears = 0
"""
GITIGNORE = """\
__pycache__/
.env
.hypothesis/
.*_cache/
snapshots/**/.lock
snapshots/**/*.tmp
rulings.csv
"""


def _unwanted(folder: str, names: list[str]) -> list[str]:
    """Caches, and what `recon pack` has marked as a user's own."""
    ignore = Path(folder, ".gitignore")
    private = files.read_text(ignore).replace("/", "").split() if ignore.exists() else []
    return [
        n for n in names if "*" in private or n in (*private, "__pycache__", ".lock", ".gitignore")
    ]


def copy_to(folder: Path) -> None:
    if folder.exists() and any(path.name not in (".git", ".venv") for path in folder.iterdir()):
        raise ReconError(f"{folder} is not empty: name a new folder")
    # A wheel carries the project's files inside the package, and a checkout has them beside it.
    source = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parent
    for name in ("cases", "corpora", "golds", "snapshots", "examples"):
        shutil.copytree(
            source / name, folder / name, ignore=_unwanted, copy_function=shutil.copyfile
        )
    for name in ("conftest.py", ".gitattributes"):
        shutil.copyfile(source / name, folder / name)
    files.write_text(folder / "pyproject.toml", PYPROJECT)
    files.write_text(folder / ".gitignore", GITIGNORE)
