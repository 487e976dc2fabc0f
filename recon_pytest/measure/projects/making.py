"""Makes a demo project in a new folder, or adds the plugin to a repository that exists."""

import ast
import io
from collections.abc import Iterator
from contextlib import redirect_stderr
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...core import files
from ...core.errors import ReconError
from .. import shipped
from ..conftests import PLUGIN
from .receipts import RECEIPT, Part, digest_of, read_part, read_receipt, write_part, write_receipt

if TYPE_CHECKING:
    import pytest

DEMO_SETTINGS = """\
[tool.pytest.ini_options]
testpaths = ["cases"]

[tool.recon]
shipped = ["residue", "transfer", "meal"]  # delete this line to grade only your own sets

# On wording that it does not know, this arm refers. It may never clear a line wrongly.
[[tool.recon.gates]]
arm = "note-patterns"
set = "field"
max_false_clears = 0

[[tool.recon.gates]]
arm = "note-patterns"
set = "inbox"
max_false_clears = 0
"""
# Generated sets are checked byte for byte, so a Windows checkout must not change line ends.
GIT_ATTRIBUTES = "* text=auto eol=lf\n*.pdf binary\n"
PRIVATE_FILES = (".env", "rulings.csv", "probation.jsonl")
LOCKS = "snapshots/**/.*lock"
SCRATCH_FILES = ("__pycache__/", ".hypothesis/", ".*_cache/")
REPOSITORY_TESTS = ("lines", "labels")


def is_new_folder(folder: Path) -> bool:
    """Whether a folder is missing or empty, apart from git's files and a virtual environment."""
    return all(path.name in (".git", ".venv") for path in folder.glob("*"))


def demo_parts() -> dict[str, Part]:
    """Gives each test file and each example of a demo project, by its name."""
    parts = {}
    for place, content in read_part(shipped.HOME, "cases/test_*.py").items():
        parts[place] = {place: content}
    for folder in sorted((shipped.HOME / "examples").iterdir()):
        name = f"examples/{folder.name}"
        parts[name] = read_part(shipped.HOME, f"{name}/**/*")
    return parts


def make_demo(folder: Path) -> None:
    parts = demo_parts()
    for part in parts.values():
        write_part(folder, part)
    write_receipt(folder, {name: digest_of(part) for name, part in parts.items()})
    files.write_text(folder / "conftest.py", f'pytest_plugins = ["{PLUGIN}"]\n')
    files.write_text(folder / "pyproject.toml", DEMO_SETTINGS)
    files.write_text(folder / ".gitattributes", GIT_ATTRIBUTES)
    files.write_text(folder / ".gitignore", "\n".join([*SCRATCH_FILES, LOCKS, *PRIVATE_FILES, ""]))


def add_to_repository(root: Path) -> Iterator[str]:
    """Adds the plugin's tests where pytest already collects, and yields a message for each step."""
    collection = _ask_pytest(root)
    tests = {}
    for name in REPOSITORY_TESTS:
        place = collection.place_for(root, f"recon_{name}")
        tests[place] = (shipped.HOME / f"cases/test_{name}.py").read_bytes()
    # This may raise, so it comes before anything is written.
    plugin_line = _plugin_line(root / "conftest.py")

    if plugin_line:
        yield _append(root, "conftest.py", plugin_line, "turns the plugin on")
    digests = read_receipt(root / RECEIPT) if (root / RECEIPT).exists() else {}
    for place, content in tests.items():
        if not (root / place).exists():
            write_part(root, {place: content})
            digests[place] = digest_of({place: content})
            yield f"Added {place}"
    if not (root / RECEIPT).exists():
        yield f"Added {RECEIPT}, which lets `recon init --update` renew those tests"
    write_receipt(root, digests)

    ignore_file = root / ".gitignore"
    ignored = files.read_any_encoding(ignore_file).split() if ignore_file.exists() else []
    to_ignore = [name for name in (*PRIVATE_FILES, LOCKS) if name not in ignored]
    if to_ignore:
        why = f"ignores {', '.join(to_ignore)}"
        yield _append(root, ".gitignore", "\n".join([*to_ignore, ""]), why)


def _append(root: Path, name: str, text: str, why: str) -> str:
    """Appends text to a file, with the file's own line ends, and gives a message that says so."""
    path = root / name
    before = path.read_bytes() if path.exists() else b""
    added = f"\n{text}" if before else text
    if b"\r\n" in before:
        added = added.replace("\n", "\r\n")
    files.write_all({path: before + added.encode()})
    return f"Added to {name}, which now {why}" if before else f"Added {name}, which {why}"


def _plugin_line(conftest: Path) -> str | None:
    """Gives the line that turns the plugin on, or None if conftest.py already names the plugin."""
    source = conftest.read_bytes() if conftest.exists() else b""
    if PLUGIN.encode() in source:
        return None
    try:
        statements = ast.parse(source).body
    except SyntaxError as error:
        raise ReconError(f"{conftest} is not valid Python: {error}") from None
    earlier_plugins = ""
    for statement in statements:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id="pytest_plugins")], value=value)
                | ast.AnnAssign(target=ast.Name(id="pytest_plugins"), value=value)
            ):
                # The file already sets `pytest_plugins`, to a list or to one string with commas.
                # The new line must keep those plugins.
                if isinstance(value, ast.Constant):
                    earlier_plugins = '*pytest_plugins.split(","), '
                else:
                    earlier_plugins = "*pytest_plugins, "
    return f'pytest_plugins = [{earlier_plugins}"{PLUGIN}"]\n'


class Collection(NamedTuple):
    """Where plain `pytest` looks for tests."""

    test_paths: list[str]
    file_patterns: list[str]

    def place_for(self, root: Path, stem: str) -> str:
        """Gives the path, relative to `root`, for a new test file that pytest will collect."""
        path = self._folder(root) / self._file_name(stem)
        return path.relative_to(root).as_posix()

    def _folder(self, root: Path) -> Path:
        folders: list[Path] = []
        for pattern in self.test_paths or ["tests", "test"]:
            names_the_root = Path(pattern) == Path()  # such as ".", which `glob` does not take
            matches = [root] if names_the_root else sorted(root.glob(pattern))
            folders += [path for path in matches if path.is_dir()]
        if self.test_paths and not folders:
            raise ReconError("pytest's `testpaths` names no folder: add one for these tests")
        # Folders with "test" in their names come first, since `testpaths` may also list source
        # folders, for their doctests.
        folders.sort(key=lambda folder: "test" not in folder.name)
        return folders[0] if folders else root / "tests"

    def _file_name(self, stem: str) -> str:
        usual_name = f"test_{stem}.py"
        if any(fnmatch(usual_name, pattern) for pattern in self.file_patterns):
            return usual_name
        patterns = [pattern for pattern in self.file_patterns if "*" in pattern]
        if not patterns:
            raise ReconError("pytest's `python_files` allows no new file: add test_recon_*.py")
        # The stem takes the place of the first star, so `*_check.py` gives `STEM_check.py`.
        pattern = Path(patterns[0]).name
        return pattern.replace("*", stem, 1).replace("*", "")


def _ask_pytest(root: Path) -> Collection:
    """Starts pytest only to learn where it collects tests, and stops it before any conftest.py."""
    import pytest

    answers = []

    class Listener:
        @pytest.hookimpl(tryfirst=True)
        def pytest_load_initial_conftests(self, early_config: "pytest.Config") -> None:
            # pytest may have found the settings of a parent folder, whose `testpaths` do not apply.
            has_own_settings = early_config.rootpath.resolve() == root.resolve()
            test_paths = early_config.getini("testpaths") if has_own_settings else []
            answers.append(Collection(test_paths, early_config.getini("python_files")))
            # This error only stops pytest, and is never shown.
            raise pytest.UsageError("that is all")

    # No plugin is loaded, so the settings that may need one are emptied.
    arguments = [str(root), "-o", "addopts=", "-o", "required_plugins=", "-o", "filterwarnings="]
    with redirect_stderr(io.StringIO()) as errors:
        pytest.main([*arguments, "--disable-plugin-autoload"], plugins=[Listener()])
    if not answers:
        raise ReconError(f"pytest cannot read its settings: {errors.getvalue().strip()}")
    return answers[0]
