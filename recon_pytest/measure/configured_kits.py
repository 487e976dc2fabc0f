"""Kits that pyproject.toml declares, with no Python."""

from pathlib import Path
from typing import Any, Literal, cast

from pydantic import ConfigDict, Field, ValidationError, create_model

from ..core import files
from ..core.answers import Answer
from ..core.errors import ReconError, explain
from ..core.kit import Kit
from ..core.models import Model


class _Declared(Model):
    model_config = ConfigDict(extra="forbid")

    prompt: Path
    decisions: list[str] = Field(min_length=2)
    clear: str
    checks: list[str] = Field(default=["verdict"], min_length=1)


def configured_kit(root: Path, name: str, stated: object) -> Kit:
    try:
        declared = _Declared.model_validate(stated)
    except ValidationError as error:
        raise ReconError(f"[tool.recon.kits.{name}]: {explain(error)}") from None
    decision = cast(Any, Literal)[tuple(declared.decisions)]
    return Kit(
        name=name,
        answer=create_model("Verdict", __base__=Answer, decision=(decision, ...)),
        clear=declared.clear,
        prompt=files.read_typed(root / declared.prompt),
        checks=declared.checks,
    )
