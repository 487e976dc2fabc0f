"""Checks everything that must be true of an answer key, given its packets."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from recon_pytest.measure.audit.auditor import Answer, Auditor, Fault, Json, Packet, exact
from recon_pytest.measure.audit.counts import miscounts
from recon_pytest.measure.audit.notes import note_faults, standing_facts, with_exact_numbers
from recon_pytest.measure.audit.text import mentioned


@dataclass(frozen=True)
class KeyUnderAudit:
    """A key's rows, with the texts of its packets. With no ``plan``, its counts go unchecked."""

    texts: Mapping[str, str]
    rows: Sequence[Json]
    plan: str | None
    register: str | None = None


class Violation(NamedTuple):
    """A `Fault` with its packet's id. That id is empty if the fault is in the key as a whole."""

    packet: str
    line: str
    property: str
    detail: str


PROPERTIES = {
    "readable": "Every packet and every row of the key can be read",
    "coverage": "The key and the corpus hold the same packets and lines, once each",
    "decisions": "Every decision, ground and rule follows from the packet",
    "citations": "Every line cites the records or rows that it needs, and no others",
    "figures": "Every figure and missing day can be worked out from the packet",
    "actions": "Every packet's action follows from its lines",
    "plan": "The plan's counts hold, and every line is the case that it is said to be",
    "note-channel": "The tables alone mislead on exactly the lines that are said to need a note",
    "note-facts": "The key's notes are the packet's, and each states the facts recorded for it",
    "housekeeping": "Idle notes carry no facts, and housekeeping names no subject of the packet",
    "personal-data": "Nothing looks like personal data outside the withheld section",
    "register": "The register, where the kit has one, agrees with the packets",
}

# Malformed text or JSON makes a reader raise one of these.
_UNREADABLE = (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError)
# A wrong value in any other field of a label breaks the property "figures".
_PROPERTY_OF_FIELD = {
    "decision": "decisions",
    "ground": "decisions",
    "rule": "decisions",
    "support": "citations",
    "cites": "citations",
}
# These patterns run over lower-cased text in which every digit has become 0. That lets each one
# open with a literal, which `re` finds many times faster than a class of characters.
_PERSONAL_SHAPES = {
    "an e-mail address": r"@[\w-]+\.\w",
    "a phone number": r"000\)?[ .-]000[ .-]0000",
    "an international phone number": r"\+0(?:[ ()-]{0,2}0){7}",
    "a national id": r"000(?:-00-0000|000[a-d]\b)",
    "a student number": r"0000000",
}
_BIRTH_WORDS = ("birth", "born", "dob", "d.o.b")
# This finds an ISO date from 1900 to 2019, which may be a date of birth. For speed it starts at the
# hyphen after the year, and looks back at the year.
_LONG_AGO = re.compile(r"-(?<=\b(?:19\d|20[01])\d-)\d\d-\d\d\b")
_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)


def violations(auditor: Auditor, audited: KeyUnderAudit) -> list[Violation]:
    """Lists everything that is wrong with the key. Each packet is read once, and is not kept."""
    corpus = set(audited.texts)
    keyed = [_packet_of(row) for row in audited.rows]
    register = _register_entries(audited.register)

    listed: list[Violation] = []
    if not corpus and not keyed:
        listed.append(Violation("", "", "coverage", "there are no packets"))
    for name, detail in _uncovered(keyed, corpus):
        listed.append(Violation(name, "", "coverage", detail))
    if auditor.against_register:
        for name in sorted(register.keys() ^ corpus):
            lacking = "register" if name in corpus else "corpus"
            listed.append(Violation(name, "", "register", f"not found in the {lacking}"))

    for name, row in zip(keyed, audited.rows, strict=True):
        if name in corpus:
            faults = _packet_faults(auditor, audited, row, register.get(name))
            listed += _as_violations(name, faults)
    listed += _as_violations("", _plan_faults(auditor, audited))
    return listed


def _as_violations(packet: str, faults: Iterator[Fault]) -> Iterator[Violation]:
    """Runs a check to its end. If it meets something unreadable, that is its last violation."""
    try:
        for fault in faults:
            yield Violation(packet, *fault)
    except _UNREADABLE as error:
        yield Violation(packet, "", "readable", f"{type(error).__name__}: {error}")


def _packet_of(row: object) -> str:
    if isinstance(row, dict):
        return str(row.get("packet"))
    return ""


def _register_entries(register: str | None) -> Json:
    try:
        return dict(json.loads(register or "")["packets"])
    except _UNREADABLE:
        return {}  # Every packet is then reported as missing from the register.


def _uncovered(keyed: Iterable[str], present: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yields each packet or line that the key and the corpus do not have equally often."""
    in_key = Counter(keyed)
    in_corpus = Counter(present)
    for name in sorted(in_key | in_corpus):
        if in_key[name] != in_corpus[name]:
            yield name, f"{in_key[name]} in the key, {in_corpus[name]} in the corpus"


def _plan_faults(auditor: Auditor, audited: KeyUnderAudit) -> Iterator[Fault]:
    if audited.plan is not None:
        for detail in miscounts(auditor, audited.plan, audited.rows):
            yield Fault("", "plan", detail)


def _packet_faults(
    auditor: Auditor, audited: KeyUnderAudit, row: Json, register_entry: Json | None
) -> Iterator[Fault]:
    text = audited.texts[row["packet"]]
    yield from _personal_data(text, auditor.withheld)

    packet = auditor.read(text)
    if packet.id != row["packet"]:
        yield Fault("", "coverage", f"the packet calls itself {packet.id}")
    if auditor.against_register and register_entry is not None:
        for line, detail in auditor.against_register(packet, register_entry):
            yield Fault(line, "register", detail)

    action = _expected_action(auditor, row)
    if row["action"] != action:
        yield Fault("", "actions", f"the key has {row['action']}, its lines give {action}")

    notes = [with_exact_numbers(note) for note in row["notes"]]
    yield from note_faults(packet, notes, audited.plan, auditor.units)
    yield from _line_faults(auditor, packet, row["lines"], notes)


def _personal_data(text: str, withheld_heading: str | None) -> Iterator[Fault]:
    """Yields a fault for each kind of personal data that comes before the withheld section."""
    if withheld_heading:
        text, _, _ = text.partition(f"\n{withheld_heading}\n")
    text = text.lower()
    zeroed = text.encode().translate(_ZEROED).decode()
    for name, shape in _PERSONAL_SHAPES.items():
        if re.search(shape, zeroed):
            yield Fault("", "personal-data", f"something looks like {name}")
    if _LONG_AGO.search(text) or mentioned(_BIRTH_WORDS, text):
        yield Fault("", "personal-data", "something looks like a date of birth")


def _expected_action(auditor: Auditor, row: Json) -> str:
    action = auditor.action(row["lines"])
    has_concern = any(note["role"] == "concern" for note in row["notes"])
    # A concern stops a packet that its lines would have cleared.
    if has_concern and action == auditor.clear_action:
        return "READ_NOTES"
    return action


def _line_faults(
    auditor: Auditor, packet: Packet, labels: Sequence[Json], notes: Sequence[Json]
) -> Iterator[Fault]:
    facts = standing_facts(packet, notes)
    by_tables = packet.answers([])
    answers = packet.answers(facts) if facts else by_tables

    labelled = [label["id"] for label in labels]
    for line, detail in _uncovered(labelled, list(answers)):
        yield Fault(line, "coverage", detail)
    lines_with_notes = set()
    for note in notes:
        lines_with_notes.update(note["lines"])
    for line in sorted(lines_with_notes - answers.keys()):
        yield Fault(line, "note-facts", "a note is about a line that the packet does not have")

    for label in labels:
        line = label["id"]
        if line not in answers:
            continue
        fact_kinds = {fact["kind"] for fact in facts if line in packet.lines_under(fact)}
        yield from _label_faults(label, answers[line])
        yield from _case_faults(auditor, label, answers[line], fact_kinds)
        yield from _channel_faults(auditor, label, answers[line], by_tables[line])


def _label_faults(label: Json, answer: Answer) -> Iterator[Fault]:
    fields = (label.keys() | answer.label.keys()) - {"id", "case", "channel"}
    for name in sorted(fields):
        in_key = exact(label.get(name, "nothing"))
        derived = answer.label.get(name, "nothing")
        if in_key != derived:
            detail = f"{name}: the key has {in_key}, the packet gives {derived}"
            yield Fault(label["id"], _PROPERTY_OF_FIELD.get(name, "figures"), detail)


def _case_faults(
    auditor: Auditor, label: Json, answer: Answer, fact_kinds: set[str]
) -> Iterator[Fault]:
    line = label["id"]
    name = label["case"]
    case = auditor.cases.get(name)
    if case is None or answer.finding not in case.findings:
        yield Fault(line, "plan", f"its case is {name}, but it comes to {answer.finding}")
        return
    channel = "notes" if case.facts else "tables"
    if label["channel"] != channel:
        yield Fault(line, "plan", f"{name} does not belong to the channel {label['channel']}")
    elif case.facts and fact_kinds.isdisjoint(case.facts):
        kinds = " or ".join(case.facts)
        yield Fault(line, "plan", f"{name} needs a standing fact of kind {kinds}")


def _channel_faults(
    auditor: Auditor, label: Json, answer: Answer, by_tables: Answer
) -> Iterator[Fault]:
    """Checks that a line is in the `notes` channel exactly when the tables alone would mislead."""
    tables_decision = by_tables.label["decision"]
    if label["channel"] != "notes":
        # No note decides the line, so the tables alone must give the whole answer.
        fits = by_tables.label == answer.label
    elif label["decision"] == auditor.clear:
        # A note clears the line, so the tables alone must hold it. In a kit whose lines have no
        # ground, the decision serves as the ground.
        fits = by_tables.label.get("ground", tables_decision) in auditor.grounds
    else:
        # A note stops the line, so the tables alone must clear it.
        fits = tables_decision == auditor.clear
    if not fits:
        detail = f"its channel is {label['channel']}, and the tables alone give {by_tables.label}"
        yield Fault(label["id"], "note-channel", detail)
