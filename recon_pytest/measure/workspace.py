"""A project's folder: its kits, its sets, and where everything is kept."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from pathlib import Path

from pydantic import TypeAdapter

from ..buy import environment
from ..core import files
from ..core.arms.registry import arms_of
from ..core.calls import digest
from ..core.errors import ReconError
from ..core.kit import Kit, Probe
from ..core.models import Json
from ..core.notes import templates
from ..core.notes.templates import TEMPLATES_FILE
from . import shipped
from .configured_kits import configured_kit
from .conftests import may_be_a_project, run_conftests, tool_settings, turns_the_plugin_on
from .kit_checks import checked_kit
from .runs.run import Run, runs_of
from .sets.packet_set import PacketSet

_TEMPLATES = TypeAdapter(dict[str, dict[str, list[str]]])


def check_name(name: str, what: str) -> str:
    """Gives the name back if it is safe as a folder's name and in a test's id, or else raises."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,79}", name, re.A):
        raise ReconError(f"{what} {name!r} must be letters, digits, '.', '_' or '-'")
    return name


class Workspace:
    """One project, with the kits, sets and runs that it can use."""

    def __init__(self, root: Path, conftests: Iterable[Json] = ()) -> None:
        """Takes the project's folder, and the global variables of each of its conftest.py files.

        Each of those files may define `recon_kits`, `recon_arms` and `recon_probes`.
        """
        self.root = root
        self._conftests = list(conftests)
        self._own_kits: dict[str, Kit] = {}
        for conftest in self._conftests:
            self._own_kits |= {kit.name: kit for kit in conftest.get("recon_kits", ())}
        # A kit in a conftest.py takes the place of a kit of the same name in pyproject.toml.
        self._kits_in_pyproject = self.config.get("kits", {}).keys() - self._own_kits.keys()
        for name in self._kits_in_pyproject:
            self._own_kits[name] = configured_kit(root, name, self.config["kits"][name])
        self.kit_names = sorted(
            check_name(name, "kit") for name in {*shipped.KITS, *self._own_kits}
        )
        for variable in ("recon_arms", "recon_probes"):
            # Each of these variables is a dict whose keys are the names of kits.
            kits_named: set[str] = set()
            for conftest in self._conftests:
                kits_named.update(conftest.get(variable, {}))
            if unknown := kits_named - set(self.kit_names):
                raise ReconError(f"{variable} names {min(unknown)!r}, which is no kit")
        self._kits: dict[str, Kit] = {}
        self._sets: dict[tuple[str, str, bool], PacketSet] = {}

    @classmethod
    def here(cls, *, is_buying: bool = False) -> "Workspace":
        """Opens the nearest project whose conftest.py turns the plugin on, or else this folder."""
        for folder in (Path.cwd(), *Path.cwd().parents):
            if folder.stat().st_uid != Path.cwd().stat().st_uid:
                break  # a shared parent, such as /tmp, is not trusted to hold code
            if may_be_a_project(folder):
                # A conftest.py may make an SDK's client as it is imported, which fails with no API
                # key. A replay needs no real key, so the SDK's environment variables get
                # placeholders. A purchase must not have those, since it makes real calls.
                placeholders = {} if is_buying else environment.of_project(folder)
                with environment.filled_in(placeholders):
                    conftests = run_conftests(folder)
                if any(map(turns_the_plugin_on, conftests)):
                    return cls(folder, conftests)
        return cls(Path.cwd())

    def kit(self, name: str) -> Kit:
        if name not in self.kit_names:
            raise ReconError(f"unknown kit {name!r}; known: {', '.join(self.kit_names)}")
        if name not in self._kits:
            # If two threads load the kit at once, `setdefault` gives both the same object.
            self._kits.setdefault(name, self._load(name))
        return self._kits[name]

    def _load(self, name: str) -> Kit:
        kit = self._own_kits.get(name) or import_module(f"recon_pytest.kits.{name}.kit").KIT
        arms = list(kit.own_arms)
        for conftest in self._conftests:
            arms += conftest.get("recon_arms", {}).get(name, ())
        kit = checked_kit(replace(self._with_templates(kit), own_arms=arms))
        for arm in arms_of(kit):
            check_name(arm, "arm")
        return kit

    def _with_templates(self, kit: Kit) -> Kit:
        """Gives the kit with the templates that the project adds to its own."""
        path = self.root / TEMPLATES_FILE
        if not path.exists():
            return kit
        with files.reading(path):
            stated = tomllib.loads(files.read_any_encoding(path))
            if stated.pop("format", files.FORMAT) != files.FORMAT:
                raise ValueError("its format is newer than this release reads")
            by_kit = _TEMPLATES.validate_python(stated)
            if unknown := by_kit.keys() - set(self.kit_names):
                raise ValueError(f"[{min(unknown)}] is no kit; known: {', '.join(self.kit_names)}")
            merged = templates.merged(kit.templates, by_kit.get(kit.name, {}))
            kit = replace(kit, templates=merged)
            # Compiling the templates here makes the error for a bad one name this file.
            templates.templates_of(kit)
        return kit

    def is_as_shipped(self, kit: Kit) -> bool:
        return kit.name not in self._own_kits and not (self.root / TEMPLATES_FILE).exists()

    @cached_property
    def overridden_graders(self) -> list[str]:
        """The names of the project's own `grade_NAME` fixtures, which only pytest can apply."""
        graders = set()
        for conftest in self._conftests:
            graders |= {name for name in conftest if name.startswith("grade_")}
        for path in [*self.root.glob("cases/*.py"), *self.root.glob("*/test_recon_*.py")]:
            graders.update(re.findall(r"^def (grade_\w+)", files.read_text(path), re.M))
        return sorted(graders)

    def kits(self, name: str | None = None) -> list[Kit]:
        if name:
            return [self.kit(name)]
        return [self.kit(name) for name in self.kit_names]

    def probes(self, kit: Kit) -> dict[str, Probe]:
        probes = list(kit.probes)
        for conftest in self._conftests:
            probes += conftest.get("recon_probes", {}).get(kit.name, ())
        return {check_name(probe.name, "probe"): probe for probe in probes}

    @cached_property
    def kits_asked_for(self) -> list[str]:
        """The shipped kits whose sets the project asks to grade, in its pyproject.toml."""
        names = self.config.get("shipped", [])
        if not (isinstance(names, list) and all(name in shipped.KITS for name in names)):
            known = ", ".join(shipped.KITS)
            raise ReconError(f"[tool.recon] in pyproject.toml: shipped must be a list of: {known}")
        return names

    def _own_set_names(self, kit: str) -> list[str]:
        names = {path.name for path in (self.root / "corpora" / kit).glob("*") if path.is_dir()}
        names |= {path.stem for path in (self.root / "golds" / kit).glob("*.jsonl")}
        # In this package's own repository, the shipped sets lie where a project's own sets would.
        if kit in shipped.KITS and self.root.resolve() == shipped.HOME:
            names -= set(shipped.SETS)
        return sorted(names)

    def set_names(self, kit: str) -> list[str]:
        """Names a kit's sets: the project's own, and the shipped sets that the project uses.

        A project uses a shipped set if it lists the kit under `shipped`, or has runs on the set.
        """
        names = self._own_set_names(kit)
        if kit not in shipped.KITS:
            return names
        for name in shipped.SETS:
            has_runs = (self.root / "snapshots/runs" / kit / name).is_dir()
            if name not in names and (has_runs or kit in self.kits_asked_for):
                names.append(name)
        return sorted(names)

    def packet_set(self, kit: Kit, name: str, *, is_shipped: bool = False) -> PacketSet:
        """Gives the project's own set of this name or, with `is_shipped`, the shipped set.

        The set's files need not exist yet.
        """
        place = (kit.name, check_name(name, "set"), is_shipped)
        if place not in self._sets:
            self._sets[place] = PacketSet(
                self.root,
                kit,
                name,
                has_shipped_kit=kit.name not in self._own_kits,
                is_shipped=is_shipped,
                kit_digest=self._digest_of(kit),
            )
        return self._sets[place]

    def _digest_of(self, kit: Kit) -> str | None:
        """Gives a text that changes whenever the kit's definition does, for use in cache keys.

        Gives None for a kit that has any of the user's code, whose changes cannot be detected.
        """
        if kit.name not in self._own_kits:
            return "as shipped"
        # A kit in pyproject.toml is only settings, unless it extracts: its fields then come from a
        # pydantic model, which is the user's code.
        if kit.name in self._kits_in_pyproject and not kit.extracts:
            return digest(repr([self.config["kits"][kit.name], kit.prompt, list(kit.decisions)]))
        return None

    def reopen(self, packets: PacketSet) -> PacketSet:
        """Gives the set as it is on disk now."""
        self._sets.pop((packets.kit.name, packets.name, packets.is_shipped), None)
        return self.packet_set(packets.kit, packets.name, is_shipped=packets.is_shipped)

    def existing_set(self, kit: Kit, name: str) -> PacketSet:
        """Gives the project's own set of this name, or else the shipped one."""
        if name in self._own_set_names(kit.name):
            return self.packet_set(kit, name)
        if kit.name in shipped.KITS and name in shipped.SETS:
            return self.packet_set(kit, name, is_shipped=True)
        known = ", ".join(self.set_names(kit.name)) or "none"
        raise ReconError(f"{kit.name} has no set {name!r} under {self.root}; known: {known}")

    def sets(self, kit: str | None = None) -> list[PacketSet]:
        """Gives the sets of the named kit, or of every kit. A kit with no set is not loaded."""
        kit_names = self.kit_names
        if kit:
            kit_names = [self.kit(kit).name]  # This raises for an unknown kit.
        sets = []
        for kit_name in kit_names:
            for name in self.set_names(kit_name):
                sets.append(self.existing_set(self.kit(kit_name), name))
        return sets

    def set_with_run(self, run: str, kit: str | None = None) -> PacketSet | None:
        """Gives the first set that has a run of this name."""
        for packets in self.sets(kit):
            if run in packets.run_folders():
                return packets
        return None

    def runs(self, kit: str | None = None) -> list[tuple[PacketSet, Run]]:
        """Gives every run of the named kit, or of all kits, each with its set."""
        runs = []
        for packets in self.sets(kit):
            for run in runs_of(packets):
                runs.append((packets, run))
        return runs

    @cached_property
    def config(self) -> Json:
        """The `[tool.recon]` table of pyproject.toml."""
        return dict(tool_settings(self.root).get("recon", {}))
