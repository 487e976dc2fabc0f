"""Small packets whose answers can be worked out by eye."""

import json
from pathlib import Path

ROOT = Path(__file__).parent.parent
HEADER = "lot,commodity,sampled,analyte,result,limit\n"
RESULTS = (
    HEADER
    + "0287/21,Pears,2026-03-04,Boscalid,0.078,0.05\n"
    + "0287/21,Pears,2026-03-04,Captan,2.6,3\n"
    + "B,Plums,2026-03-25,Captan,0.01,0.01*\n"
)
CLEAN = HEADER + "L-1,Pears,2026-03-04,Captan,1,3\nL-2,Pears,2026-03-04,Captan,1,3\n"
GRANT = (
    "An import tolerance for Fenhexamid in Calder Union was granted with effect from 2026-01-05, "
    "at 5.0000 mg/kg."
)


def residue(*notes, boscalid="0.4000 mg/kg"):
    """R1 is within its row, and R2 above its own."""
    bullets = "".join(f"- {note}\n" for note in notes) or "(none)\n"
    return f"""\
Residue Release Decision
------------------------
Pack  RH-9001
  Lot  LOT-2026-0001
  Commodity  Pears
  Destination market  Calder Union
  Harvested  2026-05-20
  Sampled  2026-05-22

Tolerance Tables
----------------
Maximum residue levels, Pears, Calder Union
  AN-BOS  Boscalid  1.0000 mg/kg  7  TR-2.1
  AN-FEN  Fenhexamid  2.0000 mg/kg  -  TR-2.1
Residue definition groups
  (none for this commodity in this market)
Analytes not approved on this commodity in this market
  (none)
Tolerances withdrawn and no longer in force
  (none)
Method sensitivity
  Required reporting limit where no tolerance is established  0.0100 mg/kg  TR-3.3
Provision index

Certificate Results
-------------------
Result R1
  Analyte  Boscalid (AN-BOS)
  Concentration  {boscalid}
  Limit of quantitation  0.0100 mg/kg
  Accredited  yes

Result R2
  Analyte  Fenhexamid (AN-FEN)
  Concentration  3.0000 mg/kg
  Accredited  yes

Records On File
---------------
Record RC-1
  Type  Spray record
  Reference  R1
  Applied  2026-05-10

Record RC-2
  Type  Certificate page
  Reference  R2
  Reported  3.0000 mg/kg

Lot Correspondence
------------------
{bullets}"""


def clean_residue(*notes):
    return residue(*notes).replace("3.0000", "1.5000")


def actions(reviews):
    return [review["action"] for review in reviews]


def decisions(review):
    return [line["decision"] for line in review["lines"]]


def gist(review):
    lines = [
        {name: value for name, value in line.items() if name not in ("finding", "cites", "source")}
        for line in review["lines"]
    ]
    return json.dumps(
        [review["action"], lines, [note["status"] for note in review["notes"]]]
    ).lower()
