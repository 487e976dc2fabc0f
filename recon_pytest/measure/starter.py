"""What `recon init` copies, and brings up to date. starter.txt lists it, for the wheel too."""

import hashlib
import json
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from importlib.resources.abc import Traversable
from pathlib import Path, PurePosixPath

from ..core import files
from ..core.errors import ReconError

PACKAGE = Path(__file__).parent.parent
RECEIPT = ".recon-init.json"
"""The digest of each part as it was copied, which tells later whether the user has edited it."""

UNFINISHED = "unfinished"
"""In place of a digest, while a part is being copied."""
PYPROJECT = """\
[tool.pytest.ini_options]
testpaths = ["cases"]
"""
GATE = """
# On wording that it does not know, this arm refers. It may never clear a line wrongly.
[[tool.recon.gates]]
arm = "note-patterns"
set = "{}"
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
probation.jsonl
"""
Part = dict[str, Traversable]
"""Files that belong together, by their place in a project."""


def _part_name(path: PurePosixPath) -> str:
    """A set with its key, a run with its accepted misses, an example, or else a single file."""
    top, *rest = path.parts
    if top in ("corpora", "golds") and rest[1:]:
        return f"set {rest[0]}/{rest[1].partition('.')[0]}"
    if top == "snapshots" and rest[3:]:
        return f"run {'/'.join(rest[1:4])}"
    return f"{top}/{rest[0]}" if top == "examples" else str(path)


def _parts(paths: Mapping[str, Traversable]) -> dict[str, Part]:
    parts: defaultdict[str, Part] = defaultdict(dict)
    for place, path in paths.items():
        if "__pycache__" not in place and not place.endswith("lock"):
            parts[_part_name(PurePosixPath(place))][place] = path
    return dict(parts)


def parts_of(root: Path, patterns: Iterable[str]) -> dict[str, Part]:
    paths = (path for pattern in patterns for path in root.glob(pattern) if path.is_file())
    return _parts({path.relative_to(root).as_posix(): path for path in paths})


def digest_of(part: Part) -> str:
    """A checkout may have turned line ends into CRLF, which is no edit."""
    content = hashlib.sha256()
    for place, path in sorted(part.items()):
        content.update(place.encode() + path.read_bytes().replace(b"\r\n", b"\n"))
    return content.hexdigest()[:16]


def _shipped() -> dict[str, Part]:
    """A wheel carries the project's files as an archive, and a checkout has them beside it."""
    if not (PACKAGE / "project.zip").exists():
        return parts_of(PACKAGE.parent, files.read_text(PACKAGE / "measure/starter.txt").split())
    archive = zipfile.Path(PACKAGE / "project.zip")
    places = (entry.filename for entry in archive.root.infolist())
    return _parts({place: archive / place for place in places})


def _copy(part: Part, folder: Path) -> None:
    files.write_all(
        {folder / place: path.read_bytes() for place, path in part.items()}, durable=False
    )


def _write_receipt(folder: Path, digests: dict[str, str]) -> None:
    receipt = {"format": files.FORMAT, "parts": digests}
    files.write_text(folder / RECEIPT, json.dumps(receipt, indent=1, sort_keys=True) + "\n")


def copy_to(folder: Path) -> None:
    if folder.exists() and any(path.name not in (".git", ".venv") for path in folder.iterdir()):
        raise ReconError(f"{folder} is not empty: name a new folder, or give --update")
    shipped = _shipped()
    for part in shipped.values():
        _copy(part, folder)
    _write_receipt(folder, {name: digest_of(part) for name, part in shipped.items()})
    files.write_text(
        folder / "pyproject.toml", PYPROJECT + GATE.format("field") + GATE.format("inbox")
    )
    files.write_text(folder / ".gitignore", GITIGNORE)


def update(folder: Path) -> Iterator[str]:
    """Adds what is new, and replaces what was copied and never edited. Says what it did."""
    if not (folder / "conftest.py").exists():
        raise ReconError(f"{folder} is no project: it has no conftest.py")
    # A project of format 1 has no receipt, and the package carries the one that it would have.
    receipt = folder / RECEIPT if (folder / RECEIPT).exists() else PACKAGE / "measure/format1.json"
    with files.reading(receipt):
        copied: dict[str, str] = files.versioned(files.read_text(receipt))["parts"]
    patterns = (f"{top}/**/*" for top in ("cases", "corpora", "golds", "snapshots", "examples"))
    present, shipped = parts_of(folder, ["*", *patterns]), _shipped()
    for name in sorted(shipped, key=lambda name: name.startswith("run ")):
        new, old = digest_of(shipped[name]), present.get(name)
        is_new = name not in copied and not old and _fits(name, folder, shipped)
        if copied.get(name) == new or (old and digest_of(old) == new):
            copied[name] = new
        elif (
            is_new
            or copied.get(name) == UNFINISHED
            or _may_replace(name, old, shipped[name], copied, folder)
        ):
            _write_receipt(folder, copied | {name: UNFINISHED})
            _copy(shipped[name], folder)
            for place in (old or {}).keys() - shipped[name].keys():
                (folder / place).unlink()
            copied[name] = new
            yield f"{'Added' if is_new else 'Updated'} {name}"
        elif old:
            yield f"Kept {name}, which is your own or has your changes or runs"
    _write_receipt(folder, copied)


def _fits(name: str, folder: Path, shipped: dict[str, Part]) -> bool:
    """A run is added only beside the very set that it was bought on."""
    if not name.startswith("run "):
        return True
    kit, packets, _ = name.removeprefix("run ").split("/")
    own = parts_of(folder, [f"corpora/{kit}/{packets}/*", f"golds/{kit}/{packets}.*"])
    key = f"set {kit}/{packets}"
    return key in own and digest_of(own[key]) == digest_of(shipped[key])


def _may_replace(
    name: str, old: Part | None, new: Part, copied: dict[str, str], folder: Path
) -> bool:
    """No edit is ever replaced, no reply, and no packet that replies were bought on."""
    if not old:
        return False
    changed = [p for p in old if p not in new or digest_of({p: old[p]}) != digest_of({p: new[p]})]
    if not changed:
        return name not in copied  # an earlier release was interrupted while it added this
    if digest_of(old) != copied.get(name) or name.startswith("run "):
        return False
    has_runs = any((folder / "snapshots/runs" / name.removeprefix("set ")).glob("*/manifest.json"))
    return not (has_runs and any(place.endswith(".txt") for place in changed))
