"""Holds a note's recorded claims against its text, and against the facts that the key uses."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal

from recon_pytest.measure.audit.auditor import Json

_KINDS_BY_ROLE = {
    "housekeeping": {"housekeeping"},
    "instruction": {"instruction"},
    "concern": {"concern"},
    "decoy": {"housekeeping", "not-a-fact", "elsewhere"},
}


def faults(note: Json, units: Mapping[str, str]) -> Iterator[str]:
    claims = note["claims"]
    if note["role"] in _KINDS_BY_ROLE:
        if len(claims) != 1 or claims[0]["kind"] not in _KINDS_BY_ROLE[note["role"]]:
            yield f"has the role {note['role']}, yet claims {claims}"
        return
    for stated in (value for claim in claims for value in claim.values()):
        if isinstance(stated, dict) and not _is_written(stated, note["text"]):
            yield f"does not state {stated}"
    derived = [{name: _value(stated, units) for name, stated in claim.items()} for claim in claims]
    if derived != note["facts"]:
        yield f"claims {derived}, and the key has {note['facts']}"


def _value(stated: object, units: Mapping[str, str]) -> object:
    if not isinstance(stated, dict):
        return stated
    if "unit" not in stated:
        return stated["value"]
    return Decimal(str(stated["value"])) * Decimal(units[stated["unit"]])


def _is_written(stated: Json, text: str) -> bool:
    """Whether the quote is in the note, and its digits, if it has any, are those of the value."""
    quote, value = stated["quote"], stated["value"]
    if quote not in text:
        return False
    if isinstance(value, str):
        parts = {int(part) for part in re.findall(r"\d+", value)}
        return {int(part) for part in re.findall(r"\d+", quote)} <= parts | {n % 100 for n in parts}
    written, claimed = (re.sub(r"\D", "", each).strip("0") for each in (quote, str(value)))
    return written in ("", claimed)
