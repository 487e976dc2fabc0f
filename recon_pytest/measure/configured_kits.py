"""Builds the kits that pyproject.toml declares, which choose decisions or extract fields."""

import pkgutil
import sys
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal, Self, cast

from pydantic import ConfigDict, Field, create_model, model_validator

from ..core import files
from ..core.answers import Answer
from ..core.errors import ReconError, explain
from ..core.kit import Kit
from ..core.models import Json, Model


class _Declared(Model):
    """One `[tool.recon.kits.NAME]` table."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    prompt: Path
    about: str | None = None
    decisions: list[str] | Path | None = None
    """The decisions, or a file that has one on each line."""
    clear: str | None = None
    checks: list[str] = Field(default=["verdict"], min_length=1)
    extracts: str | None = None
    """A pydantic model, as in `package.module:Class`."""
    tolerances: Json = {}

    @model_validator(mode="after")
    def _is_one_job(self) -> Self:
        if (self.decisions is None) == (self.extracts is None):
            raise ValueError("it needs either `decisions` or `extracts`")
        if self.extracts and self.model_fields_set & {"clear", "checks"}:
            raise ValueError("its lines are the fields that it extracts: remove clear and checks")
        if self.tolerances and not self.extracts:
            raise ValueError("`tolerances` are for a kit that `extracts`")
        return self


def _decisions(root: Path, stated: list[str] | Path) -> list[str]:
    if isinstance(stated, Path):
        lines = files.read_any_encoding(root / stated).split("\n")
        stated = [line.strip() for line in lines if line.strip()]
    decisions = list(dict.fromkeys(stated))
    if len(decisions) < 2:
        raise ValueError("decisions: there must be at least 2")
    return decisions


def _imported(root: Path, name: str) -> Any:
    """Imports `module:Class` from the project's folder, its `src`, or an installed package."""
    for folder in (root / "src", root):
        if folder.is_dir() and str(folder) not in sys.path:
            sys.path.insert(0, str(folder))
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:  # Importing runs the user's code, which may raise anything
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"extracts: {name} cannot be imported as module:Class ({cause})") from None


def _by_path(tolerances: Json, prefix: str = "") -> dict[str, Decimal]:
    """Flattens the tolerances into one entry for each dotted path, such as `items.price`.

    TOML reads `items.price = 0.01` as a table within a table.
    """
    by_path: dict[str, Decimal] = {}
    for name, size in tolerances.items():
        if isinstance(size, dict):
            by_path |= _by_path(size, f"{prefix}{name}.")
        elif isinstance(size, int | float) and not isinstance(size, bool):
            by_path[prefix + name] = Decimal(str(size))
        else:
            raise ValueError(f"the tolerance of {prefix}{name} must be a number")
    return by_path


def _kit(root: Path, name: str, declared: _Declared) -> Kit:
    prompt = files.read_any_encoding(root / declared.prompt)
    if declared.extracts:
        return Kit(
            name=name,
            prompt=prompt,
            about=declared.about,
            extracts=_imported(root, declared.extracts),
            tolerances=_by_path(declared.tolerances),
        )

    # This builds the type Literal["A", "B", ...] at run time, which mypy allows only with a cast.
    decision = cast(Any, Literal)[tuple(_decisions(root, declared.decisions or []))]
    return Kit(
        name=name,
        prompt=prompt,
        about=declared.about,
        answer=create_model("Verdict", __base__=Answer, decision=(decision, ...)),
        clear=declared.clear,
        checks=declared.checks,
    )


def configured_kit(root: Path, name: str, stated: object) -> Kit:
    try:
        return _kit(root, name, _Declared.model_validate(stated))
    except ValueError as error:
        raise ReconError(f"[tool.recon.kits.{name}]: {explain(error)}") from None
