"""What a perfect reader would claim about the notes of a generated set, from its key."""

import json
import re
from datetime import date
from decimal import Decimal
from functools import cache

from packets import ROOT

from recon_pytest.kits.residue.sets.draft import concentration_spellings
from recon_pytest.measure.generation import wording

UNITS = {"ppm": "ppm", "ug": "µg/kg", "ppb": "ppb"}


def spellings(name, value):
    """Each way in which the generator may have written a figure or a date."""
    if name in ("count", "meals"):
        return [{"quote": text, "value": value} for text in (str(value), wording.in_words(value))]
    if name in ("limit", "value"):
        return [
            {
                "quote": text,
                "value": float(figure * (1000 if way in ("ug", "ppb") else 1)),
                "unit": unit,
            }
            for figure in [Decimal(str(value))]
            for way, text in concentration_spellings(figure).items()
            for unit in [UNITS.get(way, "mg/kg")]
        ]
    if value[0].isdigit():
        texts = [value, *wording.date_spellings(date.fromisoformat(value)).values()]
    else:
        texts = [value, value.replace("Autumn", "Fall").replace(" 20", " '")]
    return [{"quote": text, "value": value} for text in texts]


def quoted(fact, text):
    claim = dict(fact)
    for name in fact.keys() & {"count", "meals", "limit", "value", "effective", "applied"}:
        written = (
            each
            for each in spellings(name, fact[name])
            if re.search(rf"(?<![^\Wx]|\.){re.escape(each['quote'])}(?!\.?\d)", text, re.I)
        )
        claim[name] = max(written, key=lambda each: len(each["quote"]))
    return claim


def claims_of(note):
    aside = {"kind": "not-a-fact" if note["role"] == "decoy" else note["role"]}
    return note.get("claims") or [quoted(fact, note["text"]) for fact in note["facts"]] or [aside]


SHIPPED_KEYS = sorted(ROOT.glob("golds/*/*.jsonl"))


@cache
def rows_of_key(path, modified):
    return [json.loads(row) for row in path.read_text(encoding="utf-8").splitlines()]


def keyed_rows(root, pattern="*.jsonl"):
    """Yields each row of the project's keys, and then of the shipped ones."""
    for path in [*root.glob(f"golds/*/{pattern}"), *SHIPPED_KEYS]:
        if path.match(pattern):
            yield from rows_of_key(path, path.stat().st_mtime_ns)


def right_claims(root, prompt):
    """The reply to a request of `note-model`, found by the notes that it holds."""
    asked = {
        int(n): json.loads(text) for n, text in re.findall(r'^Note (\d+).*?: (".*)', prompt, re.M)
    }
    for row in keyed_rows(root):
        notes = row.get("notes", [])
        if all(n <= len(notes) and notes[n - 1]["text"] == text for n, text in asked.items()):
            return {"notes": [{"note": n, "claims": claims_of(notes[n - 1])} for n in asked]}
    return reply(*([{"kind": "housekeeping"}] for _ in range(max(asked))))


def reply(*claims_by_note):
    return {"notes": [{"note": n, "claims": each} for n, each in enumerate(claims_by_note, 1)]}


def rerun(quote, value, unit="mg/kg", result="R1"):
    figure = {"quote": quote, "value": value, "unit": unit}
    return {"kind": "reanalysis", "result": result, "value": figure}
