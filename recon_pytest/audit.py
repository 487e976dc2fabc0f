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
"""Another name for `ExpectedCounts`, which is an auditor's counterpart of a generator's `Plan`."""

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
