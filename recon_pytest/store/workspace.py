"""A project's folder: its kits, its sets, and where everything is kept."""

import pkgutil
import re
import runpy
import sys
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from pathlib import Path

from pydantic import TypeAdapter

from ..core.errors import ReconError
from ..core.kit import Kit, Probe
from ..core.models import Json
from ..formats import files
from ..formats.declared import completed
from ..notes import templates
from . import own_kits
from .runs import Run, runs_of
from .sets import PacketSet

SHIPPED = "recon_pytest.kits"
TEMPLATES_FILE = "templates.toml"
_TEMPLATES = TypeAdapter(dict[str, dict[str, list[str]]])


def check_name(name: str, what: str) -> str:
    """Names become folders and parts of test ids."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,79}", name, re.A):
        raise ReconError(f"{what} {name!r} must be letters, digits, '.', '_' or '-'")
    return name


class Workspace:
    def __init__(self, root: Path, conftests: Iterable[Json] = ()) -> None:
        """Each of `conftests` may define `recon_kits`, `recon_arms` and `recon_probes`."""
        self.root, self._conftests = root, list(conftests)
        self._own = {
            kit.name: kit for names in self._conftests for kit in names.get("recon_kits", ())
        }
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
            conftest = folder / "conftest.py"
            if folder.stat().st_uid != Path.cwd().stat().st_uid:
                break  # a shared parent, such as /tmp, is not trusted to hold code
            if conftest.is_file() and b"recon_pytest.plugin" in (source := conftest.read_bytes()):
                if not re.search(rb"recon_(?:kits|arms|probes)", source):
                    return cls(folder)
                sys.path.insert(0, str(folder))  # as pytest does, for its own imports
                return cls(folder, [runpy.run_path(str(conftest))])
        return cls(Path.cwd())

    def kit(self, name: str) -> Kit:
        if name not in self.kit_names:
            raise ReconError(f"unknown kit {name!r}; known: {', '.join(self.kit_names)}")
        if name not in self._kits:
            if name in self._own:
                kit = own_kits.checked(completed(self._own[name]))
            else:
                kit = import_module(f"{SHIPPED}.{name}.kit").KIT
            self._kits[name] = self._with_arms(self._with_templates(kit))
        return self._kits[name]

    def _with_arms(self, kit: Kit) -> Kit:
        own = [
            arm
            for names in self._conftests
            for arm in names.get("recon_arms", {}).get(kit.name, ())
        ]
        taken = list(kit.arms)
        for arm in own:
            if check_name(arm.name, "arm") in taken:
                raise ReconError(f"{kit.name} already has an arm {arm.name}")
            if arm.like and arm.like not in kit.arms:
                raise ReconError(f"{kit.name} has no arm {arm.like} for {arm.name} to be like")
            taken.append(arm.name)
        return replace(kit, own_arms=[*kit.own_arms, *own]) if own else kit

    def _with_templates(self, kit: Kit) -> Kit:
        """The kit, with the templates that the project adds to its own."""
        path = self.root / TEMPLATES_FILE
        if not path.exists():
            return kit
        with files.reading(path):
            stated = tomllib.loads(files.read_text(path))
            if stated.pop("format", files.FORMAT) != files.FORMAT:
                raise ValueError("its format is newer than this release reads")
            by_kit = _TEMPLATES.validate_python(stated)
            if unknown := by_kit.keys() - set(self.kit_names):
                raise ValueError(f"[{min(unknown)}] is no kit; known: {', '.join(self.kit_names)}")
            kit = replace(kit, templates=templates.merged(kit.templates, by_kit.get(kit.name, {})))
            templates.templates_of(kit)
        return kit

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
            self._sets[kit.name, name] = PacketSet(self.root, kit, check_name(name, "set"))
        return self._sets[kit.name, name]

    def reopen(self, packets: PacketSet) -> PacketSet:
        """The set as it is on disk now."""
        del self._sets[packets.kit.name, packets.name]
        return self.set(packets.kit, packets.name)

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
