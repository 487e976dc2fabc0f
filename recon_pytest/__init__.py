"""Measure whether a language model is worth paying for on a document-reconciliation job.

These names are the public API, with those of `recon_pytest.formats`, `recon_pytest.generation`
and `recon_pytest.audit`. See docs/writing-a-kit.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .core import graders, values
from .core.amendments import Amendment
from .core.arm import Arm, Floor
from .core.errors import InputError, ReconError
from .core.grounds import Ground, rulebook
from .core.kit import Actions, Kit, Probe
from .core.models import Answer, Figure, GroundedAnswer, Listed, Note, Packet, Review, Subject
from .core.rows import Key, Row, Shared
from .core.slots import Quoted, Ref, Units
from .core.tables import BundleSettings, Table, Tables
from .formats.bundles.building import Builder, PacketRows, SharedRows
from .formats.bundles.rows import TableRow, one_value

if TYPE_CHECKING:
    from .grading.fresh import FreshSet
    from .live.api import review

__all__ = [
    "Actions",
    "Amendment",
    "Answer",
    "Arm",
    "Builder",
    "BundleSettings",
    "Figure",
    "Floor",
    "FreshSet",
    "Ground",
    "GroundedAnswer",
    "InputError",
    "Key",
    "Kit",
    "Listed",
    "Note",
    "Packet",
    "PacketRows",
    "Probe",
    "Quoted",
    "ReconError",
    "Ref",
    "Review",
    "Row",
    "Shared",
    "SharedRows",
    "Subject",
    "Table",
    "TableRow",
    "Tables",
    "Units",
    "graders",
    "one_value",
    "review",
    "rulebook",
    "values",
]


_HEAVY = {"FreshSet": ".grading.fresh", "review": ".live.api"}


def __getattr__(name: str) -> object:
    """These need most of the package, so they are imported only when they are asked for."""
    if name in _HEAVY:
        return getattr(import_module(_HEAVY[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
