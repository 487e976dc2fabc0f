"""The public names for a kit's auditor, which derives its keys again from the packets."""

from recon_pytest.measure.audit import text
from recon_pytest.measure.audit.auditor import (
    Answer,
    Auditor,
    Case,
    ExpectedCounts,
    Json,
    Note,
    first_that_fits,
)

Plan = ExpectedCounts
"""An auditor knows a plan only by the counts that it expects of it."""

__all__ = [
    "Answer",
    "Auditor",
    "Case",
    "ExpectedCounts",
    "Json",
    "Note",
    "Plan",
    "first_that_fits",
    "text",
]
