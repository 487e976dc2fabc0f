"""Puts the files that `recon init` copies into the wheel, and leaves out a user's own sets."""

import tempfile
import zipfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StarterHook(BuildHookInterface):
    def initialize(self, version, build_data):
        """They go into one archive, since thousands of small files take 25 MB on disk."""
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        root, archive = Path(self.root), Path(self.scratch.name, "project.zip")
        patterns = (root / "recon_pytest/measure/starter.txt").read_text(encoding="utf-8").split()
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as files:
            for path in sorted({path for pattern in patterns for path in root.glob(pattern)}):
                files.write(path, path.relative_to(root).as_posix())
        build_data["force_include"][str(archive)] = "recon_pytest/project.zip"

    def finalize(self, version, build_data, artifact_path):
        self.scratch.cleanup()
