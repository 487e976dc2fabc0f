"""Finds the sets, runs and examples that come with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
_IN_A_WHEEL = _PACKAGE / "shipped"

HOME = _IN_A_WHEEL if _IN_A_WHEEL.is_dir() else _PACKAGE.parent
"""The folder of shipped files, laid out as a project is. In a checkout, it is the repository."""
KITS = ("meal", "residue", "transfer")
SETS = ("core", "field", "inbox")
HOW_TO_ASK = 'For a shipped set, put `shipped = ["KIT"]` under [tool.recon] in pyproject.toml'
