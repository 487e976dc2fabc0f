"""Measure whether a language model is worth paying for on a document-reconciliation job.

These names are the public API for writing a kit. See docs/writing-a-kit.md.
"""

from .core import graders
from .core.arm import Floor
from .core.errors import InputError, ReconError
from .core.kit import Actions, Kit, Probe
from .core.models import Answer, Figure, GroundedAnswer, Note, Packet

__all__ = [
    "Actions",
    "Answer",
    "Figure",
    "Floor",
    "GroundedAnswer",
    "InputError",
    "Kit",
    "Note",
    "Packet",
    "Probe",
    "ReconError",
    "graders",
]
