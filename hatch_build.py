"""Puts the shipped sets, runs and examples into the wheel, and leaves out a user's own."""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PATTERNS = (
    "cases/*.py",
    "corpora/*/{set}/*",
    "golds/*/{set}.*",
    "snapshots/*/*/{set}/*/*.json*",
    "examples/**/*.*",
)


class ShippedFiles(BuildHookInterface):
    def initialize(self, version, build_data):
        if version == "editable":
            return
        root = Path(self.root)
        for pattern in PATTERNS:
            for name in ("core", "field", "inbox"):
                for path in root.glob(pattern.format(set=name)):
                    place = path.relative_to(root)
                    if not any(part.startswith((".", "__")) for part in place.parts):
                        target = f"recon_pytest/shipped/{place.as_posix()}"
                        build_data["force_include"][str(path)] = target
