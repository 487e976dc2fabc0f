"""The public names for a kit's auditor, which derives its keys again from the packets."""

from recon_pytest.measure.audit import text
from recon_pytest.measure.audit.auditor import (
    Answer,
    Auditor,
    Case,
    Json,
    Note,
    Plan,
    first_that_fits,
)

__all__ = ["Answer", "Auditor", "Case", "Json", "Note", "Plan", "first_that_fits", "text"]
