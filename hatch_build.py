"""Puts the files that `recon init` copies into the wheel, and leaves out a user's own sets."""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StarterHook(BuildHookInterface):
    def initialize(self, version, build_data):
        root = Path(self.root)
        patterns = (root / "recon_pytest/store/starter.txt").read_text(encoding="utf-8").split()
        for pattern in patterns if version != "editable" else ():
            for path in root.glob(pattern):
                inside = f"recon_pytest/project/{path.relative_to(root).as_posix()}"
                build_data["force_include"][str(path)] = inside
