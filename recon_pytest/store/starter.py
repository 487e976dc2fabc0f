"""What `recon init` copies. starter.txt lists it, for this module and for the wheel's build."""

import shutil
from pathlib import Path

from ..core.errors import ReconError
from ..formats import files

PACKAGE = Path(__file__).parent.parent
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
snapshots/**/.*lock
snapshots/**/*.tmp
rulings.csv
"""


def copy_to(folder: Path) -> None:
    if folder.exists() and any(path.name not in (".git", ".venv") for path in folder.iterdir()):
        raise ReconError(f"{folder} is not empty: name a new folder")
    # A wheel carries the project's files inside the package, and a checkout has them beside it.
    source = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parent
    for pattern in files.read_text(PACKAGE / "store/starter.txt").split():
        for path in (path for path in source.glob(pattern) if path.is_file()):
            copy = folder / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    files.write_text(folder / "pyproject.toml", PYPROJECT)
    files.write_text(folder / ".gitignore", GITIGNORE)
