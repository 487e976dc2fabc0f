"""Records digests of a project's files, to tell when a function's stored answers are stale."""

import json
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from ...core import files
from ...core.errors import ReconError
from ...core.models import Json

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

RECORD = "project.json"
_OUTPUTS = f"{files.CACHE}/outputs"
"""The file that lists the reports which this tool has written inside the project."""
_NEVER_COUNTED = (
    *(".git", "__pycache__/", ".hypothesis/", ".pytest_cache/", ".env"),
    *("/corpora/", "/golds/", "/snapshots/runs/", "/snapshots/accepted/"),
    *(".recon/", ".recon_cache/", "/.recon-init.json", "rulings.csv", "probation.jsonl"),
)
Ignored = list[tuple[Path, "GitIgnoreSpec"]]
"""The patterns of each .gitignore above a folder, with the folder that they are relative to."""


def record_own_reports(root: Path, paths: Sequence[Path]) -> None:
    """Records that this tool wrote these reports, so that they never make a run stale."""
    resolved = [path.resolve() for path in paths]
    inside = [path for path in resolved if path.is_relative_to(root.resolve())]
    names = {path.relative_to(root.resolve()).as_posix() for path in inside}
    recorded = _outputs(root)
    has_new_names = bool(names - recorded)
    if has_new_names:
        files.write_to_cache(root / _OUTPUTS, "\n".join(sorted(names | recorded)))


def _outputs(root: Path) -> set[str]:
    path = root / _OUTPUTS
    return set(files.read_text(path).splitlines()) if path.exists() else set()


def _unignored(folder: Path, ignored: Ignored) -> Iterator[Path]:
    """Yields each file under the folder that is neither ignored nor in a virtual environment."""
    from pathspec import GitIgnoreSpec

    if (folder / ".gitignore").is_file():
        patterns = files.read_any_encoding(folder / ".gitignore").splitlines()
        ignored = [*ignored, (folder, GitIgnoreSpec.from_lines(patterns))]
    for path in folder.iterdir():
        if _is_ignored(path, ignored):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not (path / "pyvenv.cfg").exists():
            is_a_loop = path.is_symlink() and folder.resolve().is_relative_to(path.resolve())
            if not is_a_loop:
                yield from _unignored(path, ignored)


def _is_ignored(path: Path, ignored: Ignored) -> bool:
    ending = "/" if path.is_dir() else ""
    # The nearest .gitignore with a pattern that matches decides. `include` is None if none does.
    for folder, patterns in reversed(ignored):
        is_ignored = patterns.check_file(path.relative_to(folder).as_posix() + ending).include
        if is_ignored is not None:
            return is_ignored
    return False


def _matching(root: Path, pattern: str) -> Iterator[Path]:
    for path in root.glob(pattern):
        candidates = [path]
        if path.is_dir():
            candidates += path.rglob("*")
        for inner in candidates:
            if inner.is_file() and "__pycache__" not in inner.parts:
                yield inner


def _digest(path: Path) -> str:
    # A checkout may have turned line ends into CRLF.
    content = path.read_bytes().replace(b"\r\n", b"\n")
    # Gates are left out of the digest, since editing a gate cannot change a function's answers.
    if path.name == "pyproject.toml":
        with suppress(ValueError):
            settings = tomllib.loads(content.decode("utf-8-sig"))
            tools = settings.setdefault("tool", {})
            tools.setdefault("recon", {}).pop("gates", None)
            content = json.dumps(settings, default=str, sort_keys=True).encode()
    return sha256(content).hexdigest()[:16]


def _digests(root: Path, depends: Sequence[str], outputs: set[str]) -> dict[str, str]:
    """Gives a digest of each file that `depends` matches or, with no patterns, of every file."""
    from pathspec import GitIgnoreSpec

    paths: list[Path] = []
    for pattern in depends:
        paths += _matching(root, pattern)
    if not depends:
        paths += _unignored(root, [(root, GitIgnoreSpec.from_lines(_NEVER_COUNTED))])
    digests = {}
    for path in paths:
        name = path.relative_to(root).as_posix()
        if name not in outputs:
            with files.reading(path):
                digests[name] = _digest(path)
    return digests


def record_digests(root: Path, depends: Sequence[str], record_file: Path) -> None:
    """Records the files as they are before a function is first called."""
    outputs = _outputs(root)
    record = {
        "format": files.FORMAT,
        "depends": list(depends),
        "outputs": sorted(outputs),
        "written": [],
        "files": _digests(root, depends, outputs),
    }
    _write(record_file, record)


def check_patterns(root: Path, depends: Sequence[str]) -> None:
    for pattern in depends:
        if Path(pattern).is_absolute() or not any(_matching(root, pattern)):
            raise ReconError(f"`depends` has {pattern!r}, which matches no file under {root}")


def record_files_the_function_wrote(root: Path, record_file: Path) -> None:
    """Adds to the record the files that the function itself wrote, such as a log.

    A file counts as written by the function if it appeared while this run, or another run on the
    set, was being bought. Without this step, such a file would make the run stale at once.
    """
    record = _read(record_file)
    now = _digests(root, record["depends"], _outputs(root))
    written = now.keys() - record["files"].keys()
    runs_folder = record_file.parent.parent
    for other_record in runs_folder.glob(f"*/{RECORD}"):
        written |= now.keys() & _read(other_record)["written"]
    record["written"] = sorted(written)
    record["files"] |= {name: now[name] for name in written}
    _write(record_file, record)


def _read(record_file: Path) -> Json:
    with files.reading(record_file):
        return files.versioned(files.read_text(record_file))


def _write(record_file: Path, record: Json) -> None:
    files.write_text(record_file, json.dumps(record, indent=1, sort_keys=True) + "\n")


def changes_since(root: Path, record_file: Path) -> list[str]:
    """Names each file that was edited, added or removed since the record was made."""
    if not record_file.exists():
        return ["it has no record of the project's files"]
    record = _read(record_file)
    outputs = _outputs(root) | set(record["outputs"])
    now = _digests(root, record["depends"], outputs)
    then = record["files"]
    changes = []
    for name in sorted((now.keys() | then.keys()) - outputs):
        if name not in then:
            changes.append(f"{name} is new")
        elif name not in now:
            changes.append(f"{name} is gone")
        elif now[name] != then[name]:
            changes.append(f"{name} changed")
    return changes
