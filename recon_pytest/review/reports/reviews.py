"""Reviews as JSON and CSV, and the words for a note that all reports share."""

import json
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from pydantic import BaseModel
from pydantic_core import to_json

from ...core.answers import NoteOutcome, Review
from ...core.kit import Kit
from ...core.models import Json
from ...core.text import csv_text, excerpt
from ...core.values import plain
from ...measure.sets.key_sheets import as_reviewed
from ...read.sources import Origin
from ..reviewer import Reviewed
from .causes import blockers, reasons

# A report lists this many notes, places or names, and counts or leaves out the rest.
MOST_FOR_A_LINE = 3
MOST_FOR_A_PACKET = 20
_FIRST_COLUMNS = ("packet", "kit", "arm", "action", "line", "decision")
_LAST_COLUMNS = (
    "finding",
    "notes",
    "caveats",
    "proposed",
    "signed_by",
    "concern",
    "source",
    "blocked_by",
    "content",
)


def notes_by_line(review: Review) -> defaultdict[str, list[NoteOutcome]]:
    """Gives the notes that changed or referred each line."""
    notes = defaultdict(list)
    for note in review.notes:
        for line in note.lines:
            notes[line].append(note)
    return notes


def name_of_note(outcome: NoteOutcome) -> str:
    """Names a note or a leftover by its place, as in "Note 1 (notes.csv row 2)"."""
    if outcome.needs_look:
        return f"The pages of {outcome.source}"
    if outcome.label != "note":
        name = f"The {outcome.caption or outcome.label}"
    elif outcome.place:
        name = f"Note {outcome.number} on sheet {outcome.place}"
    else:
        name = f"Note {outcome.number}"
    if outcome.source:
        name += f" ({outcome.source})"
    return name


def who_ruled(outcome: NoteOutcome) -> str:
    """Says who ruled on a note, when and why. It is empty if nobody has."""
    if not outcome.ruled_by:
        return ""
    words = f"ruled on by {outcome.ruled_by}"
    if outcome.ruled_on:
        words += f" on {outcome.ruled_on}"
    if outcome.ruled_because:
        words += f" ({outcome.ruled_because})"
    return words


def field_as_text(value: object) -> str:
    """Gives a field of an answer as the text of a cell."""
    if value is None:
        return ""
    if isinstance(value, list):
        return "; ".join(map(str, value))
    if isinstance(value, Decimal):
        return plain(value)
    return str(value)


def first_few(texts: Sequence[str], most: int) -> list[str]:
    """Gives the first few texts, and counts the rest."""
    if len(texts) <= most:
        return list(texts)
    return [*texts[:most], f"and {len(texts) - most} more"]


def as_json(reviewed: Reviewed) -> dict[str, object]:
    """Gives one packet's review as `--format json` prints it."""
    review = reviewed.review
    kit = reviewed.source.kit
    head = {"packet": review.packet, "kit": review.kit, "arm": review.arm, "action": review.action}
    summary = kit.summary(review.lines) if kit and kit.summary else {}
    rest = review.model_dump(
        mode="json", exclude={*head, "tables_alone", "unparseable", "invented", "lines"}
    )
    return {**head, "lines": _lines_as_json(reviewed), **summary, **rest}


def _lines_as_json(reviewed: Reviewed) -> list[Json]:
    review = reviewed.review
    packet = reviewed.packet
    kit = reviewed.source.kit
    has_rules = bool(kit and kit.rules)
    note_numbers = {}
    for line_id, notes in notes_by_line(review).items():
        note_numbers[line_id] = [note.number for note in notes]
    lines = []
    for line in review.lines:
        # This is what `model_dump` calls, and it takes half as long without that wrapper.
        fields = line.__pydantic_serializer__.to_python(line, mode="json", warnings=False)
        line_id = line.id
        fields["tables_alone"] = None
        if has_rules:
            fields["tables_alone"] = review.tables_alone.get(line_id, line.decision)
        fields["notes"] = note_numbers.get(line_id, [])
        fields["source"] = packet.sources(line_id) if packet else []
        lines.append(fields)
    return lines


class Writer:
    """Turns reviews into text, each as soon as it is made."""

    def __init__(self, kits: Sequence[Kit], width: int, options: list[str] | None = None) -> None:
        self.kits = kits
        self.width = width
        self.options = options
        """The options that a suggested command repeats. It is None outside a terminal."""
        self._last_origin: Origin | None = None

    def start(self) -> str:
        return ""

    def review(self, reviewed: Reviewed) -> str:
        raise NotImplementedError

    def end(self) -> str:
        return ""

    def _starts_a_new_origin(self, origin: Origin) -> bool:
        """Says whether this origin differs from the previous packet's, and then remembers it."""
        is_new = origin is not self._last_origin
        self._last_origin = origin
        return is_new


class JsonWriter(Writer):
    """Writes a line of JSON for each packet."""

    def review(self, reviewed: Reviewed) -> str:
        row = as_json(reviewed)
        origin = reviewed.source.origin
        is_first_of_origin = self._starts_a_new_origin(origin)
        if is_first_of_origin and (origin.titles or origin.ignored):
            row["titles"] = origin.titles
            row["ignored"] = origin.ignored
        return json.dumps(row, check_circular=False) + "\n"


class ActionsWriter(Writer):
    """Writes a CSV row for each packet, with its action and the reason."""

    def start(self) -> str:
        return csv_text([("packet", "kit", "arm", "action", "reason", "ruled_by", "cleared_by")])

    def review(self, reviewed: Reviewed) -> str:
        review = reviewed.review
        head = (review.packet, review.kit, review.arm, review.action)
        why = " ".join(reasons(reviewed.source.kit, review))
        return csv_text([(*head, why, "; ".join(review.ruled_by), review.cleared_by or "")])


class CsvWriter(Writer):
    """Writes a row for each line. A person corrects `decision` and signs, to make it a key."""

    def __init__(self, kits: Sequence[Kit], width: int, options: list[str] | None = None) -> None:
        super().__init__(kits, width, options)
        fields = []
        for kit in kits:
            fields += kit.stated_fields
        self.fields = list(dict.fromkeys(fields))

    def start(self) -> str:
        return csv_text([(*_FIRST_COLUMNS, *self.fields, *_LAST_COLUMNS)])

    def review(self, reviewed: Reviewed) -> str:
        packet = reviewed.packet
        review = reviewed.review
        if not (packet and reviewed.inquiry and review.lines):
            return csv_text([self._row_without_lines(review)])
        head = (review.packet, review.kit, review.arm, review.action)
        # When the sheet comes back as a key, this digest shows whether the packet has changed.
        digest_of_packet = as_reviewed(reviewed.inquiry.kit, reviewed.inquiry.packet)
        caveats = _caveats(review)
        blocked_by = _blocked_by(review)
        notes = notes_by_line(review)
        rows = []
        for line in review.lines:
            quotes = [excerpt(note.text, 500) for note in notes.get(line.id, ())]
            sources = "; ".join(first_few(packet.sources(line.id), MOST_FOR_A_PACKET))
            row: list[object] = [*head, line.id, line.decision]
            row += [_cell(getattr(line, name, None)) for name in self.fields]
            row += [line.finding, " | ".join(first_few(quotes, MOST_FOR_A_LINE)), caveats]
            row += [line.decision, "", ""]  # what was proposed, and two cells for whoever signs
            row += [sources, blocked_by, digest_of_packet]
            rows.append(row)
            blocked_by = ""  # it is about the whole packet, so only the first row has it
        return csv_text(rows)

    def _row_without_lines(self, review: Review) -> list[object]:
        """Gives the one row of a packet that was refused or not answered."""
        row: list[object] = [review.packet, review.kit, review.arm, review.action]
        row += ["", review.action]  # there is no line, and the action stands for its decision
        row += [""] * len(self.fields)
        row.append(review.refusal or " ".join(review.caveats))
        row += [""] * (len(_LAST_COLUMNS) - 1)
        return row


def _caveats(review: Review) -> str:
    """Gives the cell that is repeated in each row of a packet, and so must stay short."""
    last_caveats = review.caveats[-MOST_FOR_A_PACKET:]  # any doubts or failure come near the end
    caveats = [*review.held_because, *last_caveats]
    if len(last_caveats) < len(review.caveats):
        caveats.append(f"These are the last {len(last_caveats)} of {len(review.caveats)} caveats.")
    for name, items in review.lists.items():
        if items:
            caveats.append(f"{name.capitalize()}: {', '.join(items)}.")
    return excerpt(" ".join(caveats), 2000)


def _blocked_by(review: Review) -> str:
    notes = [f'{name_of_note(note)}: "{excerpt(note.text)}"' for note in blockers(review)]
    return " | ".join(first_few(notes, MOST_FOR_A_PACKET))


def _cell(value: object) -> object:
    if not isinstance(value, list):
        return value
    if value and isinstance(value[0], BaseModel):
        return to_json(value).decode()
    return field_as_text(value)
