"""Runs a project's conftest.py files outside pytest, to find its kits, arms and probes."""

import sys
import tomllib
from pathlib import Path
from types import ModuleType

from ..core.errors import ReconError
from ..core.models import Json

PLUGIN = "recon_pytest.plugin"
_VARIABLES = (b"recon_kits", b"recon_arms", b"recon_probes", b"grade_")


def tool_settings(root: Path) -> Json:
    """Gives the `[tool]` table of pyproject.toml."""
    path = root / "pyproject.toml"
    if not path.exists():
        return {}
    try:
        return dict(tomllib.loads(path.read_text(encoding="utf-8-sig")).get("tool", {}))
    except ValueError as error:
        raise ReconError(f"{path}: {error}") from None


def turns_the_plugin_on(names: Json) -> bool:
    return PLUGIN in names.get("pytest_plugins", ())


def may_be_a_project(folder: Path) -> bool:
    """Another project's conftest.py is not run merely to find out."""
    conftest = folder / "conftest.py"
    if not conftest.is_file():
        return False
    is_laid_out = (folder / "golds").is_dir() or (folder / "cases/test_lines.py").exists()
    return is_laid_out or b"recon_pytest" in conftest.read_bytes()


def run_conftests(root: Path) -> list[Json]:
    """Gives the names that the project's conftest.py, and that of a test folder, define."""
    pytest_settings = tool_settings(root).get("pytest", {})
    import_paths = pytest_settings.get("ini_options", pytest_settings).get("pythonpath", [])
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
    sys.modules[module_name] = module  # a class is traced to its source through its module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return vars(module)
