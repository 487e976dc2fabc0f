"""The meal kit, assembled."""

import tomllib
from importlib import import_module
from pathlib import Path

from recon_pytest import Actions, Kit, Words

from . import register
from .amendments import AMENDMENTS
from .build import build_claim
from .floors import FLOORS
from .graders import GRADERS
from .grounds import PROMPT
from .models import MealAnswer
from .parser import TITLE, parse
from .probes import PROBES, plant
from .render import render
from .rules import days_without_sheet, decide, recheck
from .tables import ClaimTables

KIT = Kit(
    name="meal",
    title=TITLE,
    words=Words(
        job="School meal claims",
        packet="school",
        line="claim line",
        files="The month's claim, and each school's daily meal counts and enrollment.",
        cases={
            "concern": "a note raises a worry that a person must read",
            "corrected": "a note corrects a detail, which stops the line",
            "correction": "a note corrects a count, and the claim follows it",
            "missed-correction": "a note corrects a count, and the claim ignores it",
            "move": "a note moves meals to another category, and the claim follows it",
            "missed-move": "a note moves meals to another category, and the claim ignores it",
        },
        labels={
            "REVIEW_CLAIM": "Review the claim",
            "NO_FINDINGS": "No findings",
            "EDIT-CHECK": "More meals than students",
            "UNSUPPORTED": "Counts are missing",
        },
    ),
    answer=MealAnswer,
    clear="MATCHES",
    actions=Actions(held="REVIEW_CLAIM", clear="NO_FINDINGS"),
    prompt=PROMPT,
    parser=parse,
    register=(register.FILE, register.load),
    rules=decide,
    recheck=recheck,
    summary=days_without_sheet,
    floors=FLOORS,
    graders=GRADERS,
    ungraded=("difference", "cites", "missing", "over_attendance", "irregular", "confidence"),
    plant=plant,
    probes=PROBES,
    amendments=AMENDMENTS,
    templates=tomllib.loads(Path(__file__).with_name("templates.toml").read_text("utf-8")),
    packet=ClaimTables,
    build=build_claim,
    render=render,
    # These are imported only on demand, so that no arm imports what makes or checks a key.
    generator=lambda: import_module(".sets.generator", __package__).GENERATOR,
    auditor=lambda: import_module(".sets.audit", __package__).AUDITOR,
)
