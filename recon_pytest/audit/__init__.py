"""The key gate: every label is derived again from the rendered packets.

This package and each kit's ``audit`` module share no code with the parsers, rules and generators
that they check, so a mistake has to be made twice to get through. Keep it so: import only the
standard library and this package.
"""

from recon_pytest.audit import text
from recon_pytest.audit.auditor import Answer, Auditor, Case, Json, Note, Plan, first_that_fits

__all__ = ["Answer", "Auditor", "Case", "Json", "Note", "Plan", "first_that_fits", "text"]
