"""The transfer kit, assembled."""

import tomllib
from functools import partial
from importlib import import_module
from pathlib import Path

from recon_pytest import Actions, Kit, Words, graders
from recon_pytest.formats import plant

from .amendments import AMENDMENTS
from .build import NO_TRANSCRIPTS, build_evaluation
from .floors import FLOORS
from .grounds import PROMPT
from .models import TransferAnswer
from .parser import TITLE, WITHHELD, parse
from .probes import PROBES
from .render import render
from .rules import decide, what_is_left, why_clear
from .tables import EvaluationTables

KIT = Kit(
    name="transfer",
    title=TITLE,
    words=Words(
        job="Transfer credit",
        packet="student",
        line="course",
        files="Students' transcripts, your course equivalencies and the degree's requirements.",
        caveats={NO_TRANSCRIPTS: "Transcripts were not checked: no column has their grades."},
        cases={
            "concern": "a note raises a worry that a person must read",
            "corrected": "a note corrects a detail, which stops the line",
            "addendum": "a note makes a course count for its requirement",
            "articulation-changed": "a note makes a course count as something else",
            "level-certified": "a note raises a course's level",
            "level-lowered": "a note lowers a course's level",
            "note-duplicate": "a note says that the credit was already given",
            "really-quarter": "a note says that each credit is for a short term, so worth less",
            "really-semester": "a note says that each credit is for a full semester",
        },
        labels={
            "NOTIFY_STUDENT_OF_GAP": "Tell the student",
            "REFER_FOR_FACULTY_REVIEW": "Refer to faculty",
            "POST_AS_PROPOSED": "Post the credit",
            "SATISFIES": "Meets the requirement",
            "INSUFFICIENT_EVIDENCE": "Cannot tell",
            "LEFT_OVER": "Not needed",
            "NO_ARTICULATION": "No equivalent course",
        },
    ),
    answer=TransferAnswer,
    clear="SATISFIES",
    insufficient="INSUFFICIENT_EVIDENCE",
    neutral=["LEFT_OVER"],
    actions=Actions(
        held="NOTIFY_STUDENT_OF_GAP",
        insufficient="REFER_FOR_FACULTY_REVIEW",
        clear="POST_AS_PROPOSED",
    ),
    prompt=PROMPT,
    parser=parse,
    withheld=[WITHHELD],
    rules=decide,
    lists=what_is_left,
    why_clear=why_clear,
    floors=FLOORS,
    graders={
        **graders.for_grounds("INSUFFICIENT_EVIDENCE"),
        "applied_units": graders.within("applied_units", "0.005"),
    },
    ungraded=["matched_to"],
    allowances=("0", "0.005", "0.01", "0.025", "0.05", "0.10", "0.25", "1"),
    plant=partial(plant, withheld=WITHHELD),
    probes=PROBES,
    amendments=AMENDMENTS,
    templates=tomllib.loads(Path(__file__).with_name("templates.toml").read_text("utf-8")),
    packet=EvaluationTables,
    build=build_evaluation,
    render=render,
    # These are imported only on demand, so that no arm imports what makes or checks a key.
    generator=lambda: import_module(".sets.generator", __package__).GENERATOR,
    auditor=lambda: import_module(".sets.audit", __package__).AUDITOR,
)
