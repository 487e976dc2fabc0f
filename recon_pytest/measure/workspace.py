"""A project's folder: its kits, its sets, and where everything is kept."""

import pkgutil
import re
import sys
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType

from pydantic import TypeAdapter

from ..core import files
from ..core.arms.registry import arms_of
from ..core.errors import ReconError
from ..core.kit import Kit, Probe
from ..core.models import Json
from ..core.notes import templates
from .configured_kits import configured_kit
from .kit_checks import checked
from .runs.run import Run, runs_of
from .sets.packet_set import PacketSet

PLUGIN = "recon_pytest.plugin"
SHIPPED = "recon_pytest.kits"
TEMPLATES_FILE = "templates.toml"
_TEMPLATES = TypeAdapter(dict[str, dict[str, list[str]]])


def check_name(name: str, what: str) -> str:
    """Names become folders and parts of test ids."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,79}", name, re.A):
        raise ReconError(f"{what} {name!r} must be letters, digits, '.', '_' or '-'")
    return name


def _may_be_a_project(folder: Path) -> bool:
    """Another project's conftest.py is not run merely to find out."""
    conftest = folder / "conftest.py"
    is_laid_out = (folder / "golds").is_dir() or (folder / "cases/test_lines.py").exists()
    return conftest.is_file() and (is_laid_out or b"recon_pytest" in conftest.read_bytes())


def _run_conftests(folder: Path) -> list[Json]:
    """Those that pytest would load, with the modules that they import from the project."""
    sys.path.insert(0, str(folder))
    modules = []
    for number, path in enumerate((folder / "cases/conftest.py", folder / "conftest.py")):
        if path.is_file():
            # It is registered, since a class is traced to its source through its module.
            module = sys.modules[f"_recon_project_{number}"] = ModuleType(
                f"_recon_project_{number}"
            )
            module.__file__ = str(path)
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
            modules.append(vars(module))
    return modules


class Workspace:
    def __init__(self, root: Path, conftests: Iterable[Json] = ()) -> None:
        """Each of `conftests` may define `recon_kits`, `recon_arms` and `recon_probes`."""
        self.root, self._conftests = root, list(conftests)
        self._own = {
            kit.name: kit for names in self._conftests for kit in names.get("recon_kits", ())
        }
        for name, stated in self.config.get("kits", {}).items():
            self._own.setdefault(name, configured_kit(root, name, stated))
        names = {
            module.name for module in pkgutil.iter_modules(import_module(SHIPPED).__path__)
        } | self._own.keys()
        self.kit_names = sorted(check_name(name, "kit") for name in names)
        for variable in ("recon_arms", "recon_probes"):
            named = {kit for names in self._conftests for kit in names.get(variable, {})}
            if unknown := named - set(self.kit_names):
                raise ReconError(f"{variable} names {min(unknown)!r}, which is no kit")
        self._kits: dict[str, Kit] = {}
        self._sets: dict[tuple[str, str], PacketSet] = {}

    @classmethod
    def here(cls) -> "Workspace":
        """The nearest folder whose conftest.py turns the plugin on, or else the current one."""
        for folder in (Path.cwd(), *Path.cwd().parents):
            if folder.stat().st_uid != Path.cwd().stat().st_uid:
                break  # a shared parent, such as /tmp, is not trusted to hold code
            if _may_be_a_project(folder):
                conftests = _run_conftests(folder)
                if any(PLUGIN in names.get("pytest_plugins", ()) for names in conftests):
                    return cls(folder, conftests)
        return cls(Path.cwd())

    def kit(self, name: str) -> Kit:
        if name not in self.kit_names:
            raise ReconError(f"unknown kit {name!r}; known: {', '.join(self.kit_names)}")
        if name not in self._kits:
            kit = self._own.get(name) or import_module(f"{SHIPPED}.{name}.kit").KIT
            own = (
                a for names in self._conftests for a in names.get("recon_arms", {}).get(name, ())
            )
            kit = checked(replace(self._with_templates(kit), own_arms=[*kit.own_arms, *own]))
            for arm in arms_of(kit):
                check_name(arm, "arm")
            self._kits.setdefault(name, kit)  # of two threads, the first stands
        return self._kits[name]

    def _with_templates(self, kit: Kit) -> Kit:
        """The kit, with the templates that the project adds to its own."""
        path = self.root / TEMPLATES_FILE
        if not path.exists():
            return kit
        with files.reading(path):
            stated = tomllib.loads(files.read_typed(path))
            if stated.pop("format", files.FORMAT) != files.FORMAT:
                raise ValueError("its format is newer than this release reads")
            by_kit = _TEMPLATES.validate_python(stated)
            if unknown := by_kit.keys() - set(self.kit_names):
                raise ValueError(f"[{min(unknown)}] is no kit; known: {', '.join(self.kit_names)}")
            kit = replace(kit, templates=templates.merged(kit.templates, by_kit.get(kit.name, {})))
            templates.templates_of(kit)
        return kit

    def is_as_shipped(self, kit: Kit) -> bool:
        return kit.name not in self._own and not (self.root / TEMPLATES_FILE).exists()

    @cached_property
    def overridden_graders(self) -> list[str]:
        """The `grade_NAME` fixtures of its own, which only pytest can apply."""
        names = {name for each in self._conftests for name in each if name.startswith("grade_")}
        for path in self.root.glob("cases/*.py"):
            names.update(re.findall(r"^def (grade_\w+)", files.read_text(path), re.M))
        return sorted(names)

    def kits(self, name: str | None = None) -> list[Kit]:
        return [self.kit(each) for each in ([name] if name else self.kit_names)]

    def probes(self, kit: Kit) -> dict[str, Probe]:
        own = (
            p for names in self._conftests for p in names.get("recon_probes", {}).get(kit.name, ())
        )
        return {check_name(probe.name, "probe"): probe for probe in (*kit.probes, *own)}

    def set_names(self, kit: str) -> list[str]:
        corpora = (path.name for path in (self.root / "corpora" / kit).glob("*") if path.is_dir())
        return sorted(
            {*corpora, *(path.stem for path in (self.root / "golds" / kit).glob("*.jsonl"))}
        )

    def set(self, kit: Kit, name: str) -> PacketSet:
        if (kit.name, name) not in self._sets:
            is_shipped = kit.name not in self._own
            packets = PacketSet(self.root, kit, check_name(name, "set"), has_shipped_kit=is_shipped)
            self._sets[kit.name, name] = packets
        return self._sets[kit.name, name]

    def reopen(self, packets: PacketSet) -> PacketSet:
        """The set as it is on disk now."""
        again = PacketSet(
            self.root, packets.kit, packets.name, has_shipped_kit=packets.has_shipped_kit
        )
        self._sets[packets.kit.name, packets.name] = again
        return again

    def existing_set(self, kit: Kit, name: str) -> PacketSet:
        if name not in (known := self.set_names(kit.name)):
            raise ReconError(
                f"{kit.name} has no set {name!r} under {self.root}; known: "
                f"{', '.join(known) or 'none'}"
            )
        return self.set(kit, name)

    def sets(self, kit: str | None = None) -> list[PacketSet]:
        return [self.set(k, name) for k in self.kits(kit) for name in self.set_names(k.name)]

    def home_of(self, run: str, kit: str | None = None) -> PacketSet | None:
        """The first set that has a run of this name."""
        return next((each for each in self.sets(kit) if (each.runs_folder / run).is_dir()), None)

    def runs(self, kit: str | None = None) -> list[tuple[PacketSet, Run]]:
        return [(packets, run) for packets in self.sets(kit) for run in runs_of(packets)]

    @cached_property
    def config(self) -> Json:
        """The `[tool.recon]` table of pyproject.toml."""
        path = self.root / "pyproject.toml"
        try:
            tools = (
                tomllib.loads(path.read_text(encoding="utf-8-sig")).get("tool", {})
                if path.exists()
                else {}
            )
        except ValueError as error:
            raise ReconError(f"{path}: {error}") from None
        return dict(tools.get("recon", {}))
