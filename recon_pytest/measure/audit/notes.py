"""Checks the key's record of a packet's notes: their text, roles, facts and claims."""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from recon_pytest.measure.audit.auditor import Fault, Json, Note, Packet, exact

# The roles of notes that state no fact, each with the kinds of claim that such a note may make.
_IDLE_CLAIMS = {
    "housekeeping": {"housekeeping"},
    "instruction": {"instruction"},
    "concern": {"concern"},
    "decoy": {"housekeeping", "not-a-fact", "elsewhere"},
}
_IDLE_ROLES = tuple(_IDLE_CLAIMS)


def with_exact_numbers(note: Json) -> Json:
    facts = []
    for fact in note["facts"]:
        facts.append({name: exact(value) for name, value in fact.items()})
    return note | {"facts": facts}


def standing_facts(packet: Packet, notes: Sequence[Json]) -> list[Json]:
    """Returns the facts of the notes that the packet really has, less those that are retracted."""
    recorded = []
    for number, note in enumerate(notes, 1):
        if _as_printed(note) in packet.notes:
            for fact in note["facts"]:
                recorded.append((number, fact | {"place": note.get("place")}))

    # Going backwards means that a retraction which is itself retracted does nothing.
    retracted = set()
    for number, fact in reversed(recorded):
        if fact["kind"] == "retraction" and number not in retracted:
            retracted.add(fact["retracts"])

    standing = []
    for number, fact in recorded:
        if fact["kind"] != "retraction" and number not in retracted:
            standing.append(fact)
    return standing


def note_faults(
    packet: Packet, notes: Sequence[Json], plan: str | None, units: Mapping[str, str]
) -> Iterator[Fault]:
    yield from _misquoted(packet, notes)
    for number, note in enumerate(notes, 1):
        earlier = notes[: number - 1]
        for broken, detail in _role_and_fact_faults(packet, note, earlier, plan):
            for line in _lines_at_fault(note):
                yield Fault(line, broken, f"note {number} {detail}")
        if "claims" in note or plan == "inbox":
            for detail in _claim_faults(note, units):
                yield Fault("", "note-facts", f"note {number} {detail}")


def _lines_at_fault(note: Json) -> list[str]:
    """Returns a note's lines or, if it has none, the empty id that stands for the whole packet."""
    return list(note["lines"]) or [""]


def _as_printed(note: Json) -> Note:
    return Note(note["text"], note.get("place"))


def _misquoted(packet: Packet, notes: Sequence[Json]) -> Iterator[Fault]:
    """Yields a fault unless the key's notes are the packet's notes, in the same order."""
    if [_as_printed(note) for note in notes] == packet.notes:
        return
    absent = [note for note in notes if _as_printed(note) not in packet.notes]
    if not absent:
        yield Fault("", "note-facts", "the key omits, repeats or reorders the packet's notes")
    for note in absent:
        detail = f"the packet has no such note in that place: {note['text']!r}"
        for line in _lines_at_fault(note):
            yield Fault(line, "note-facts", detail)


def _role_and_fact_faults(
    packet: Packet, note: Json, earlier: Sequence[Json], plan: str | None
) -> Iterator[tuple[str, str]]:
    """Yields each property that one note breaks, and how."""
    yield from _role_faults(packet, note)
    for detail in _fact_faults(packet, note, earlier, plan):
        yield "note-facts", detail


def _role_faults(packet: Packet, note: Json) -> Iterator[tuple[str, str]]:
    role = note["role"]
    facts = note["facts"]
    if role in _IDLE_ROLES:
        if facts:
            yield "housekeeping", f"has the role {role}, yet carries facts"
    elif role not in ("fact", "retraction") or not facts:
        yield "note-facts", f"has the role {role}, with {len(facts)} facts"

    if role == "housekeeping":
        subjects = packet.subjects_in(note["text"]) or note["lines"]
        if subjects:
            yield "housekeeping", f"names {', '.join(subjects)}"


def _fact_faults(
    packet: Packet, note: Json, earlier: Sequence[Json], plan: str | None
) -> Iterator[str]:
    facts = note["facts"]
    facts_in_text = packet.read_facts(note["text"])
    # The auditor knows every wording of the core plan, and only some wordings of the others.
    knows_the_wording = facts_in_text or plan == "core"
    if knows_the_wording and facts_in_text != facts:
        yield f"reads as {facts_in_text}, the key has {facts}"

    is_checked_by_its_claims = "claims" in note  # See `_claim_faults`.
    for fact in facts:
        if fact["kind"] == "retraction":
            earlier_by_number = dict(enumerate(earlier, 1))
            target = earlier_by_number.get(fact["retracts"], {})
            is_sound = target.get("facts") and set(target["lines"]) == set(note["lines"])
            if not is_sound:
                yield "retracts no earlier fact about its lines"
        elif not is_checked_by_its_claims and not packet.states(note["text"], fact):
            yield f"does not state {fact}"

    if note["role"] == "fact":
        lines: set[str] = set()
        for fact in facts:
            lines.update(packet.lines_under(fact))
        if lines != set(note["lines"]):
            yield f"is about {sorted(lines)}"


def _claim_faults(note: Json, units: Mapping[str, str]) -> Iterator[str]:
    """Checks a note's recorded claims against its text, and against the facts in the key."""
    claims = note["claims"]
    role = note["role"]
    if role in _IDLE_CLAIMS:
        if len(claims) != 1 or claims[0]["kind"] not in _IDLE_CLAIMS[role]:
            yield f"has the role {role}, yet claims {claims}"
        return

    for claim in claims:
        for stated in claim.values():
            if isinstance(stated, dict) and not _is_written(stated, note["text"]):
                yield f"does not state {stated}"

    claimed_facts = []
    for claim in claims:
        claimed_facts.append({name: _value(stated, units) for name, stated in claim.items()})
    if claimed_facts != note["facts"]:
        yield f"claims {claimed_facts}, and the key has {note['facts']}"


def _value(stated: object, units: Mapping[str, str]) -> object:
    """Returns the value of a claim's field, converted to the standard unit if it has a unit."""
    if not isinstance(stated, dict):
        return stated
    if "unit" not in stated:
        return stated["value"]
    return Decimal(str(stated["value"])) * Decimal(units[stated["unit"]])


def _is_written(stated: Json, text: str) -> bool:
    """Whether the quote is in the note, and its digits, if it has any, are those of the value."""
    quote = stated["quote"]
    value = stated["value"]
    if quote not in text:
        return False
    if isinstance(value, str):
        # The value may be a date, and the quote may leave out its century.
        in_full = _integers(value)
        shortened = {number % 100 for number in in_full}
        return _integers(quote) <= in_full | shortened
    return _significant_digits(quote) in ("", _significant_digits(str(value)))


def _integers(text: str) -> set[int]:
    return set(map(int, re.findall(r"\d+", text)))


def _significant_digits(text: str) -> str:
    return re.sub(r"\D", "", text).strip("0")
