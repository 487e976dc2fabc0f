"""What must be true of an answer key, given its packets."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from recon_pytest.measure.audit import claims
from recon_pytest.measure.audit.auditor import Answer, Auditor, Json, Note, Packet, Plan
from recon_pytest.measure.audit.text import mentioned


@dataclass(frozen=True)
class KeyUnderAudit:
    """A set under audit. With no ``plan``, its counts go unchecked."""

    texts: Mapping[str, str]
    rows: Sequence[Json]
    plan: str | None
    register: str | None = None


class Violation(NamedTuple):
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

_Fault = tuple[str, str, str]  # a violation without its packet

# What malformed text or JSON makes a reader raise.
_UNREADABLE = (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError)
_CHECKED_BY = {
    "decision": "decisions",
    "ground": "decisions",
    "rule": "decisions",
    "support": "citations",
    "cites": "citations",
}
_IDLE_ROLES = ("housekeeping", "instruction", "decoy", "concern")
# These run over lower-cased text. Each opens with a literal, which `re` finds many times faster
# than a class; so the patterns for shapes see every digit as 0.
_PERSONAL_SHAPES = {
    "an e-mail address": r"@[\w-]+\.\w",
    "a phone number": r"000\)?[ .-]000[ .-]0000",
    "an international phone number": r"\+0(?:[ ()-]{0,2}0){7}",
    "a national id": r"000(?:-00-0000|000[a-d]\b)",
    "a student number": r"0000000",
}
_BIRTH_WORDS = ("birth", "born", "dob", "d.o.b")
_LONG_AGO = re.compile(r"-(?<=\b(?:19\d|20[01])\d-)\d\d-\d\d\b")
_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)


def violations(auditor: Auditor, audited: KeyUnderAudit) -> list[Violation]:
    """Everything wrong with the key. Each packet is read once, and none is kept."""
    found: list[Violation] = []

    def check(packet: str, faults: Iterable[_Fault]) -> None:
        try:
            for fault in faults:
                found.append(Violation(packet, *fault))
        except _UNREADABLE as error:
            found.append(Violation(packet, "", "readable", f"{type(error).__name__}: {error}"))

    corpus = set(audited.texts)
    keyed = [str(row.get("packet")) if isinstance(row, dict) else "" for row in audited.rows]
    if not corpus and not keyed:
        found.append(Violation("", "", "coverage", "there are no packets"))
    found += [Violation(name, "", "coverage", how) for name, how in _uncovered(keyed, corpus)]

    register = _entries(audited.register)
    if auditor.against_register:
        for name in sorted(register.keys() ^ corpus):
            lacking = "register" if name in corpus else "corpus"
            found.append(Violation(name, "", "register", f"not found in the {lacking}"))

    for name, row in zip(keyed, audited.rows, strict=True):
        if name in corpus:
            check(name, _packet_faults(auditor, audited, row, register.get(name)))
    if audited.plan is not None:
        check("", _plan_faults(auditor, audited.plan, audited.rows))
    return found


def _exact(value: object) -> object:
    """A JSON value with its floats as the decimals that were written."""
    return Decimal(str(value)) if isinstance(value, float) else value


def _uncovered(keyed: Iterable[str], present: Iterable[str]) -> Iterator[tuple[str, str]]:
    in_key, in_corpus = Counter(keyed), Counter(present)
    for name in sorted(in_key | in_corpus):
        if in_key[name] != in_corpus[name]:
            yield name, f"{in_key[name]} in the key, {in_corpus[name]} in the corpus"


def _entries(register: str | None) -> Json:
    try:
        return dict(json.loads(register or "")["packets"])
    except _UNREADABLE:
        return {}  # every packet is then reported as missing from it


def _packet_faults(
    auditor: Auditor, audited: KeyUnderAudit, row: Json, entry: Json | None
) -> Iterator[_Fault]:
    text = audited.texts[row["packet"]]
    yield from _personal_data(text, auditor.withheld)
    packet = auditor.read(text)
    if packet.id != row["packet"]:
        yield "", "coverage", f"the packet calls itself {packet.id}"
    if auditor.against_register and entry is not None:
        yield from (
            (line, "register", how) for line, how in auditor.against_register(packet, entry)
        )
    action = auditor.action(row["lines"])
    if any(note["role"] == "concern" for note in row["notes"]):
        action = "READ_NOTES" if action == auditor.action([]) else action
    if row["action"] != action:
        yield "", "actions", f"the key has {row['action']}, its lines give {action}"

    notes = [
        note | {"facts": [{k: _exact(v) for k, v in fact.items()} for fact in note["facts"]]}
        for note in row["notes"]
    ]
    yield from _misquoted_notes(packet, notes)
    for number, note in enumerate(notes, 1):
        for name, how in _note_faults(packet, note, notes[: number - 1], audited.plan):
            yield from ((line, name, f"note {number} {how}") for line in note["lines"] or [""])
        if "claims" in note or audited.plan == "inbox":
            for how in claims.faults(note, auditor.units):
                yield "", "note-facts", f"note {number} {how}"

    facts = _standing_facts(packet, notes)
    by_tables = packet.answers([])
    answers = packet.answers(facts) if facts else by_tables
    for line, how in _uncovered((label["id"] for label in row["lines"]), list(answers)):
        yield line, "coverage", how
    for line in sorted({line for note in notes for line in note["lines"]} - answers.keys()):
        yield line, "note-facts", "a note is about a line that the packet does not have"
    for label in row["lines"]:
        if (line := label["id"]) in answers:
            kinds = {fact["kind"] for fact in facts if line in packet.lines_under(fact)}
            yield from _label_faults(label, answers[line])
            yield from _case_faults(auditor, label, answers[line], kinds)
            yield from _channel_faults(auditor, label, answers[line], by_tables[line])


def _personal_data(text: str, withheld: str | None) -> Iterator[_Fault]:
    sent = (text.partition(f"\n{withheld}\n")[0] if withheld else text).lower()
    shapes = sent.encode().translate(_ZEROED).decode()
    for name, shape in _PERSONAL_SHAPES.items():
        if re.search(shape, shapes):
            yield "", "personal-data", f"something looks like {name}"
    if _LONG_AGO.search(sent) or mentioned(_BIRTH_WORDS, sent):
        yield "", "personal-data", "something looks like a date of birth"


def _as_printed(note: Json) -> Note:
    return Note(note["text"], note.get("place"))


def _misquoted_notes(packet: Packet, notes: Sequence[Json]) -> Iterator[_Fault]:
    quoted = [_as_printed(note) for note in notes]
    if quoted == packet.notes:
        return
    absent = [note for note in notes if _as_printed(note) not in packet.notes]
    for note in absent:
        for line in note["lines"] or [""]:
            yield line, "note-facts", f"the packet has no such note in that place: {note['text']!r}"
    if not absent:
        yield "", "note-facts", "the key omits, repeats or reorders the packet's notes"


def _note_faults(
    packet: Packet, note: Json, earlier: Sequence[Json], plan: str | None
) -> Iterator[tuple[str, str]]:
    text, role, facts = note["text"], note["role"], note["facts"]
    if role in _IDLE_ROLES:
        if facts:
            yield "housekeeping", f"has the role {role}, yet carries facts"
    elif role not in ("fact", "retraction") or not facts:
        yield "note-facts", f"has the role {role}, with {len(facts)} facts"
    if role == "housekeeping" and (subjects := packet.subjects_in(text) or note["lines"]):
        yield "housekeeping", f"names {', '.join(subjects)}"

    read = packet.read_facts(text)
    if (read or plan == "core") and read != facts:
        yield "note-facts", f"reads as {read}, the key has {facts}"
    for fact in facts:
        if fact["kind"] == "retraction":
            target = dict(enumerate(earlier, 1)).get(fact["retracts"], {})
            if not target.get("facts") or set(target["lines"]) != set(note["lines"]):
                yield "note-facts", "retracts no earlier fact about its lines"
        elif "claims" not in note and not packet.states(text, fact):
            yield "note-facts", f"does not state {fact}"
    about = {line for fact in facts if role == "fact" for line in packet.lines_under(fact)}
    if role == "fact" and about != set(note["lines"]):
        yield "note-facts", f"is about {sorted(about)}"


def _standing_facts(packet: Packet, notes: Sequence[Json]) -> list[Json]:
    """The facts of the notes that the packet really has, less those taken back."""
    recorded = [
        (number, fact | {"place": note.get("place")})
        for number, note in enumerate(notes, 1)
        if _as_printed(note) in packet.notes
        for fact in note["facts"]
    ]
    retracted = set()
    for number, fact in reversed(recorded):
        if fact["kind"] == "retraction" and number not in retracted:
            retracted.add(fact["retracts"])
    return [fact for n, fact in recorded if n not in retracted and fact["kind"] != "retraction"]


def _label_faults(label: Json, answer: Answer) -> Iterator[_Fault]:
    for name in sorted((label.keys() | answer.label.keys()) - {"id", "case", "channel"}):
        keyed, derived = _exact(label.get(name, "nothing")), answer.label.get(name, "nothing")
        if keyed != derived:
            detail = f"{name}: the key has {keyed}, the packet gives {derived}"
            yield label["id"], _CHECKED_BY.get(name, "figures"), detail


def _case_faults(
    auditor: Auditor, label: Json, answer: Answer, fact_kinds: set[str]
) -> Iterator[_Fault]:
    line, name = label["id"], label["case"]
    case = auditor.cases.get(name)
    if case is None or answer.finding not in case.findings:
        yield line, "plan", f"its case is {name}, but it comes to {answer.finding}"
    elif label["channel"] != ("notes" if case.facts else "tables"):
        yield line, "plan", f"{name} does not belong to the channel {label['channel']}"
    elif case.facts and fact_kinds.isdisjoint(case.facts):
        yield line, "plan", f"{name} needs a standing fact of kind {' or '.join(case.facts)}"


def _channel_faults(
    auditor: Auditor, label: Json, answer: Answer, by_tables: Answer
) -> Iterator[_Fault]:
    apparent = by_tables.label["decision"]
    if label["channel"] != "notes":
        fits = by_tables.label == answer.label
    elif label["decision"] == auditor.clear:
        fits = by_tables.label.get("ground", apparent) in auditor.grounds
    else:
        fits = apparent == auditor.clear
    if not fits:
        detail = f"its channel is {label['channel']}, and the tables alone give {by_tables.label}"
        yield label["id"], "note-channel", detail


def _plan_faults(auditor: Auditor, name: str, rows: Sequence[Json]) -> Iterator[_Fault]:
    if name == "inbox":
        yield from (("", "plan", how) for how in _inbox_faults(auditor, rows))
        return
    if name not in auditor.plans:
        yield "", "plan", f"there is no plan called {name}"
        return
    plan = auditor.plans[name]
    for start in range(0, len(rows), plan.packets):
        for how in _miscounts(plan, rows[start : start + plan.packets]):
            yield "", "plan", f"the round from {rows[start]['packet']} has {how}"


def _inbox_faults(auditor: Auditor, rows: Sequence[Json]) -> Iterator[str]:
    """Only a note may stop a packet of inbox, and most of them must be stopped."""
    stopped = [row for row in rows if row["action"] != auditor.action([])]
    for row in stopped:
        held = (label for label in row["lines"] if label["decision"] != auditor.clear)
        stopping = [note for note in row["notes"] if note["role"] in ("fact", "concern")]
        if len(stopping) != 1 or any(label["channel"] != "notes" for label in held):
            yield f"{row['packet']} is not stopped by exactly one note"
    if len(rows) >= 250 and len(stopped) < 150:
        yield f"only {len(stopped)} packets are stopped by a note"


def _miscounts(plan: Plan, rows: Sequence[Json]) -> Iterator[str]:
    whole = len(rows) == plan.packets
    cases: Counter[str] = Counter()
    for row in rows:
        planted = [label["case"] for label in row["lines"]]
        if plan.lines_per_packet not in (None, len(planted)):
            yield f"{len(planted)} lines in {row['packet']}, not {plan.lines_per_packet}"
        if plan.one_case_per_packet:
            planted = ["+".join(sorted(set(planted) - {"clean"})) or "clean"]
        cases.update(planted)
    if "clean" not in plan.cases and cases.pop("clean", 0) <= cases.total() and whole:
        yield "no majority of clean lines"

    counted = cases + Counter(row["action"] for row in rows if row["action"] in plan.actions)
    planned = Counter({**plan.cases, **plan.actions})
    for name in sorted(counted | planned):
        if counted[name] > planned[name] or (whole and counted[name] < planned[name]):
            yield f"{counted[name]} of {name}, where a round has {planned[name]}"
