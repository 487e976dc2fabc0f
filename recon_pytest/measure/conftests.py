"""Runs a project's conftest.py files outside pytest, to find its kits, arms and probes."""

import sys
import tomllib
from pathlib import Path
from types import ModuleType

from ..core.errors import ReconError
from ..core.models import Json

PLUGIN = "recon_pytest.plugin"
DEMO_TEST = "cases/test_lines.py"
"""A file that every demo project has, and that `recon init` never adds to a user's repository."""
_VARIABLES = (b"recon_kits", b"recon_arms", b"recon_probes", b"grade_")
"""A test folder's conftest.py is run only if its source has one of these."""


def tool_settings(root: Path) -> Json:
    """Gives the `[tool]` table of pyproject.toml."""
    path = root / "pyproject.toml"
    if not path.exists():
        return {}
    try:
        return dict(tomllib.loads(path.read_text(encoding="utf-8-sig")).get("tool", {}))
    except ValueError as error:
        raise ReconError(f"{path}: {error}") from None


def turns_the_plugin_on(conftest: Json) -> bool:
    return PLUGIN in conftest.get("pytest_plugins", ())


def may_be_a_project(folder: Path) -> bool:
    """Whether a folder looks like a project of this plugin, judged without running any code.

    This keeps the conftest.py of an unrelated project from being run.
    """
    conftest = folder / "conftest.py"
    if not conftest.is_file():
        return False
    is_laid_out = (folder / "golds").is_dir() or (folder / DEMO_TEST).exists()
    return is_laid_out or b"recon_pytest" in conftest.read_bytes()


def run_conftests(root: Path) -> list[Json]:
    """Runs the conftest.py of the project and of its test folders, and gives their globals."""
    # pytest's settings are under either [tool.pytest.ini_options] or [tool.pytest].
    pytest_table = tool_settings(root).get("pytest", {})
    pytest_settings = pytest_table.get("ini_options", pytest_table)
    import_paths = pytest_settings.get("pythonpath", [])
    if isinstance(import_paths, str):
        import_paths = import_paths.split()
    sys.path[:0] = [str(root), *(str(root / path) for path in import_paths)]

    paths = [path for path in sorted(root.glob("*/conftest.py")) if _adds_to_the_project(path)]
    paths.append(root / "conftest.py")
    return [_run(path, f"_recon_project_{number}") for number, path in enumerate(paths)]


def _adds_to_the_project(conftest: Path) -> bool:
    source = conftest.read_bytes()
    is_another_project = PLUGIN.encode() in source
    return not is_another_project and any(name in source for name in _VARIABLES)


def _run(path: Path, module_name: str) -> Json:
    module = ModuleType(module_name)
    module.__file__ = str(path)
    # `inspect` finds the source of a class through its module, so the module must be registered.
    sys.modules[module_name] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return vars(module)
