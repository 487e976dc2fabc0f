"""Measure whether a language model is worth paying for on a document-reconciliation job.

These names are the public API, with those of `recon_pytest.formats`, `recon_pytest.generation`
and `recon_pytest.audit`. See docs/writing-a-kit.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .core import graders, values
from .core.amendments import Amendment
from .core.answers import Answer, GroundedAnswer, Review
from .core.arm import Arm, Floor
from .core.columns import CellText, Column, Form
from .core.errors import InputError, ReconError
from .core.grounds import Ground, rulebook
from .core.kit import Actions, Kit, Probe
from .core.models import Figure, Listed, Share
from .core.note import Note
from .core.packets import BundleContext, Packet, Subject
from .core.rows import Key, Row, Shared, Source, source_of
from .core.settings import BundleSettings
from .core.slots import Quoted, Ref, Units
from .core.words import Words

# The function `review` has the same name as its subpackage, and `recon_pytest.review` is the
# function. An import such as `from recon_pytest.review import api` still finds the subpackage.
from .review.api import review

if TYPE_CHECKING:
    from .buy.asking import Ask, UnusableReplyError
    from .measure.sets.fresh import FreshSet

__all__ = [
    "Actions",
    "Amendment",
    "Answer",
    "Arm",
    "Ask",
    "BundleContext",
    "BundleSettings",
    "CellText",
    "Column",
    "Figure",
    "Floor",
    "Form",
    "FreshSet",
    "Ground",
    "GroundedAnswer",
    "InputError",
    "Key",
    "Kit",
    "Listed",
    "Note",
    "Packet",
    "Probe",
    "Quoted",
    "ReconError",
    "Ref",
    "Review",
    "Row",
    "Share",
    "Shared",
    "Source",
    "Subject",
    "Units",
    "UnusableReplyError",
    "Words",
    "graders",
    "review",
    "rulebook",
    "source_of",
    "values",
]


_LAZY_IMPORTS = {
    "Ask": ".buy.asking",
    "UnusableReplyError": ".buy.asking",
    "FreshSet": ".measure.sets.fresh",
}


def __getattr__(name: str) -> object:
    """Imports a name of `_LAZY_IMPORTS` on first use, since each one loads most of the package."""
    if name in _LAZY_IMPORTS:
        return getattr(import_module(_LAZY_IMPORTS[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
