"""All that is known of how earlier releases stored rulings, probation and signed reviews.

Format 1 sheets have no `id` column. Format 2 sheets have fingerprints that start with `p`.
Before probation had a log of its own, it was kept in the sheet: a `checks` column named the model,
and the secret of the draws was in `.recon/draws`. A signed queue was then stored as bare lists.
No sheet is ever rewritten, since people share and edit them.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..core import files
from ..core.calls import digest
from ..core.kit import Kit
from ..core.models import Json
from ..core.packets import Packet
from ..core.values import squashed
from ..measure.runs.replies import PRIVATE_FOLDER
from .fingerprints import COMMON_FIELDS, POSITIONS, digest_of_rows, fingerprint, packet_key
from .probation import Case, Event, ReadNote
from .ruling_sheet import CONFIRM, DISMISS_ALWAYS, FILE, HOLD, RESTATE, SET_ASIDE, Entry

_NOT_IN_FORMAT_2_FINGERPRINTS = {
    "residue": {"buyer"},
    "transfer": {"campus", "program"},
    "meal": {"default_factor", "findings"},
}
"""For each kit, the details of a packet that a fingerprint starting with `p` does not cover."""
_AGREED = "modelagreed"
_MISSED = "modelmissed"

# Rulings


def is_fingerprint_of(stored: str, kit: Kit, packet: Packet) -> bool:
    """Whether a fingerprint of any version stands for the packet's rows as they are now."""
    if not stored.startswith("p"):
        return stored == fingerprint(packet)
    newer_details = _NOT_IN_FORMAT_2_FINGERPRINTS.get(kit.name, ())
    emptied = dict.fromkeys(newer_details, None)
    older = packet.changed(**emptied)
    # These fingerprints also left out any field of a row that is named like a common field.
    return stored[1:] == digest_of_rows(older, COMMON_FIELDS | POSITIONS)


def names_a_column(place: str) -> bool:
    """Whether a stored `place` is a column's heading. No format so far has a field for that."""
    return place.startswith("column ")


def marks_replaced_by_signature(entries: Sequence[Entry]) -> set[str]:
    """Gives the `Entry.versioned_id` of each ruling that a later format 1 row has replaced.

    Format 1 rows have no id, so a row refers to the ruling that it replaces by its signature.
    """
    replaced: set[str] = set()
    earlier: defaultdict[tuple[str, ...], list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.get("id") or not entry.get("ruling"):
            continue
        subject = packet_key(entry.get("packet")), entry.get("place").casefold(), entry.get("note")
        if entry.get("by") and entry.get("fingerprint"):
            replaced.update(old.versioned_id for old in earlier[subject] if _replaces(entry, old))
        earlier[subject].append(entry)
    return replaced


def _replaces(entry: Entry, old: Entry) -> bool:
    """Whether a format 1 row replaces an older row about the same note.

    It does if its `was` cell has the older row's signature, or if the older row had lapsed.
    """
    if old.versioned_id == entry.versioned_id:
        return False
    if old.get("by") and old.signature in entry.get("was"):
        return True
    has_lapsed = old.get("fingerprint") not in ("", entry.get("fingerprint"))
    return has_lapsed and old.choice != DISMISS_ALWAYS


def is_a_ruling(entry: Entry) -> bool:
    """Whether a row is a person's ruling, and not the stored result of a model's blind reading."""
    return squashed(entry.get("ruling")) not in (_AGREED, _MISSED)


# Probation


def secret_of_draws(root: Path) -> str | None:
    """Gives the secret that an earlier release drew spot checks with, if the project has one.

    The same secret is used from then on, so that a packet which was drawn before is drawn again.
    """
    path = root / PRIVATE_FOLDER / "draws"
    return files.read_text(path) if path.exists() else None


def keep_out_of_git(log: Path) -> None:
    """Adds the probation log to a .gitignore that names only the sheet of rulings.

    The log quotes users' notes, as the sheet does.
    """
    path = log.with_name(".gitignore")
    patterns = files.read_text(path).splitlines() if path.exists() else []
    if FILE in patterns and log.name not in patterns:
        with files.reading(path):
            files.write_text(path, "\n".join([*patterns, log.name, ""]))


def probation_events(rows: Sequence[Entry]) -> list[Event]:
    """Gives the checks that a sheet's `checks` column records, as events of the log."""
    # The rows of one check have the same model in `checks`, and the same packet's fingerprint.
    by_check: defaultdict[tuple[str, str], list[Entry]] = defaultdict(list)
    by_packet: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in rows:
        by_packet[entry.get("packet")].append(entry)
        if entry.get("checks") and entry.get("note"):
            by_check[entry.get("checks"), entry.rows_fingerprint].append(entry)
    events = []
    for model_and_fingerprint, entries in by_check.items():
        first = entries[0]
        of_the_packet = by_packet[first.get("packet")]
        earlier = [row for row in of_the_packet if row.get("time") < first.get("time")]
        case_id = "old" + digest(repr(model_and_fingerprint))
        events += _events_of_check(case_id, entries, earlier)
    return events


def _events_of_check(case_id: str, entries: list[Entry], earlier: list[Entry]) -> list[Event]:
    """Gives the events of one check. `earlier` has the rows that its packet had before then."""
    notes: dict[str, ReadNote] = {}
    for entry in entries:
        read_as = entry.get("read_as") or SET_ASIDE
        note = ReadNote(text=entry.get("note"), place=entry.get("place"), read_as=read_as)
        notes.setdefault(note.text, note)
    tag = entries[0].get("checks")
    signed = [entry for entry in entries if entry.is_signed]
    case = Case(
        kit=tag.partition(" ")[0],
        model=tag,
        packet=entries[0].get("packet"),
        notes=list(notes.values()),
        earlier=[entry.versioned_id for entry in earlier if entry.is_signed],
    )
    misses = [entry for entry in signed if _overrules(entry)]
    is_every_note_answered = {entry.get("note") for entry in signed} == notes.keys()
    if not misses and not is_every_note_answered:
        # The check is unfinished, so its packet stays stopped. An empty time sorts the check
        # before all others, so that the agreements which the model has earned still count.
        return [Event(time="", event="on-probation", id=case_id, case=case)]
    time = max(entry.get("time") for entry in signed)
    if misses:
        answer = Event(time=time, event="missed", id=case_id, by=misses[0].get("by"))
    else:
        answer = Event(time=time, event="agreed", id=case_id, by=signed[-1].get("by"))
    case.earlier += [entry.versioned_id for entry in signed]
    return [Event(time=time, event="on-probation", id=case_id, case=case), answer]


def _overrules(entry: Entry) -> bool:
    """Whether a row of a check shows that the person disagreed with the model's reading."""
    if entry.choice == HOLD or squashed(entry.get("ruling")) == _MISSED:
        return True
    if entry.choice == CONFIRM or not entry.choice:
        return False
    read_as = entry.get("read_as") or SET_ASIDE
    if entry.choice == RESTATE:
        return read_as != entry.facts
    return read_as != SET_ASIDE


# Signed reviews


def signed_queue(text: str) -> Json:
    """Gives a signed review's queue in today's format."""
    stored = json.loads(text)
    if not isinstance(stored, list):
        return files.versioned(text, newest=2)
    names = ("number", "packet", "action", "tone", "why", "open_notes")
    return {"format": 2, "rows": [dict(zip(names, row, strict=True)) for row in stored]}
