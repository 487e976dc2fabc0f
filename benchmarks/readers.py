"""What `note-model` would score with no model, and with a perfect one, and how the screen does.

Code narrows the choices that a model is given, so a run's score means little without these bounds.
"""

import json
from collections import Counter
from itertools import product
from pathlib import Path

from recon_pytest.arms import answering
from recon_pytest.core.calls import Reply
from recon_pytest.grading.outcomes import judge
from recon_pytest.notes import model
from recon_pytest.notes.checks import Checker
from recon_pytest.store.workspace import Workspace


def offered(checker):
    questions = model.options(checker)
    return [dict(zip(questions, picked, strict=True)) for picked in product(*questions.values())]


def is_true(checker, entry, keyed):
    reading = model.read(checker, {str(checker.note.number): entry})
    if not keyed["facts"]:
        return bool(reading.aside)
    fact = {name: sorted(v) if name == "members" else v for name, v in keyed["facts"][0].items()}
    planted = checker.rules.kinds[fact.pop("kind")](note=checker.note.number, **fact)
    return list(reading.amendments) == [planted]


def measure(packets):
    kit, counts = packets.kit, Counter()
    for row in packets.rows():
        packet, key = packets.packet(row["packet"]), packets.keys[row["packet"]]
        replies = {"first choice": {}, "best choice": {}}
        for note, keyed in zip(packet.notes, row["notes"], strict=True):
            checker = Checker(kit.note_rules, note, packet)
            entries = offered(checker)
            true = (entry for entry in entries if is_true(checker, entry, keyed))
            replies["first choice"][note.number] = entries[0]
            replies["best choice"][note.number] = next(true, entries[-1])
            role = "housekeeping" if keyed["role"] == "housekeeping" else "other notes"
            counts.update({role: 1, f"{role} passing": not checker.objection})
            counts[f"{role} clearing"] += not checker.doubt
        for name, reply in replies.items():
            reply = Reply(stop="complete", text=json.dumps(reply))
            review = answering.review(kit, "note-model", packet, reply=reply)
            for line in key.lines:
                outcome = judge(kit, packet, review, key, line, kit.graders)
                counts[f"{name} right"] += outcome.right
                counts[f"{name} wrongly clear"] += "clear" in (outcome.harm or "")
    return counts


if __name__ == "__main__":
    workspace = Workspace(Path(__file__).parent.parent)
    for kit, name in product(workspace.kits(), ("core", "field")):
        counts = sorted(measure(workspace.set(kit, name)).items())
        print(f"{kit.name}/{name}:", ", ".join(f"{what} {int(n)}" for what, n in counts))
