"""Reviews as a readable table, JSON and CSV. Each is written as it is made."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from textwrap import TextWrapper

from pydantic import BaseModel
from pydantic_core import to_json

from ...core.answers import Answer, NoteOutcome, Review
from ...core.kit import Kit
from ...core.text import RECOMMENDATION, columns, counted, csv_text, excerpt, for_terminal
from ...core.values import plain
from ...measure.sets.key_sheets import as_reviewed
from ...read.sources import Origin
from ..reviewer import Reviewed
from .causes import TO_CHECK, TO_LIFT, blockers, step_for

MOST_FOR_A_LINE, MOST_FOR_A_PACKET = 3, 20


def notes_by_line(review: Review) -> defaultdict[str, list[NoteOutcome]]:
    """The notes that changed or referred each line."""
    found = defaultdict(list)
    for note in review.notes:
        for line in note.lines:
            found[line].append(note)
    return found


def named(outcome: NoteOutcome) -> str:
    if outcome.needs_look:
        return f"The pages of {outcome.source}"
    if outcome.label != "note":
        return f"Leftover {outcome.label}, at {outcome.source}"
    place = f" on sheet {outcome.place}" if outcome.place else ""
    return f"Note {outcome.number}{place}" + (f", at {outcome.source}" if outcome.source else "")


def ruled(outcome: NoteOutcome) -> str:
    when = f" on {outcome.ruled_on}" if outcome.ruled_on else ""
    why = f" ({outcome.ruled_because})" if outcome.ruled_because else ""
    return f"ruled on by {outcome.ruled_by}{when}{why}" if outcome.ruled_by else ""


def shown(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, list):
        return "; ".join(map(str, value))
    if isinstance(value, Decimal):
        return plain(value)
    return str(value)


def some(texts: Sequence[str], most: int) -> list[str]:
    """So that what is repeated for every line cannot grow with the packet."""
    return [*texts[:most], f"and {len(texts) - most} more"] if texts[most:] else list(texts)


def as_json(reviewed: Reviewed) -> dict[str, object]:
    source, packet, review = reviewed.source, reviewed.packet, reviewed.review
    kit, noted = source.kit, notes_by_line(review)
    by_rules = bool(kit and kit.rules)
    lines = [
        {
            **line.model_dump(mode="json", warnings=False),
            "tables_alone": review.tables_alone.get(line.id, line.decision) if by_rules else None,
            "notes": [note.number for note in noted.get(line.id, ())],
            "source": packet.sources(line.id) if packet else [],
        }
        for line in review.lines
    ]
    head = {"packet": review.packet, "kit": review.kit, "arm": review.arm, "action": review.action}
    summary = kit.summary(review.lines) if kit and kit.summary else {}
    rest = review.model_dump(
        mode="json", exclude={*head, "tables_alone", "unparseable", "invented", "lines"}
    )
    return {**head, "lines": lines, **summary, **rest}


class Writer:
    def __init__(self, kits: Sequence[Kit], width: int) -> None:
        self.kits, self.width = kits, width
        self._origin: Origin | None = None

    def start(self) -> str:
        return ""

    def review(self, reviewed: Reviewed) -> str:
        raise NotImplementedError

    def end(self) -> str:
        return ""

    def _new_origin(self, reviewed: Reviewed) -> Origin | None:
        """What is said of a whole bundle is said once, with its first packet."""
        is_new, self._origin = reviewed.source.origin is not self._origin, reviewed.source.origin
        return self._origin if is_new else None


class JsonWriter(Writer):
    def review(self, reviewed: Reviewed) -> str:
        row, origin = as_json(reviewed), self._new_origin(reviewed)
        if origin and (origin.titles or origin.ignored):
            row |= {"titles": origin.titles, "ignored": origin.ignored}
        return json.dumps(row) + "\n"


class CsvWriter(Writer):
    """A row a line. A person corrects `decision` and fills in `signed_by` to make it a key."""

    def __init__(self, kits: Sequence[Kit], width: int) -> None:
        super().__init__(kits, width)
        self.fields = list(dict.fromkeys(name for kit in kits for name in kit.stated_fields))

    def start(self) -> str:
        head = ("packet", "kit", "arm", "action", "line", "decision", *self.fields, "finding")
        tail = ("notes", "caveats", "proposed", "signed_by", "concern", "source", "blocked_by")
        return csv_text([(*head, *tail, "content")])

    def review(self, reviewed: Reviewed) -> str:
        packet = reviewed.packet
        review = reviewed.review
        head = (review.packet, review.kit, review.arm, review.action)
        if not (packet and reviewed.inquiry and review.lines):
            why = review.refusal or " ".join(review.caveats)
            return csv_text([(*head, "", review.action, *[""] * len(self.fields), why, *[""] * 8)])
        content = as_reviewed(reviewed.inquiry.kit, reviewed.inquiry.packet)
        caveats = [*review.held_because, *review.caveats[-MOST_FOR_A_PACKET:]]
        for name, items in review.lists.items():
            if items:
                caveats.append(f"{name.capitalize()}: {', '.join(items)}.")
        all_caveats = excerpt(" ".join(caveats), 2000)
        blocking = [f'{named(note)}: "{excerpt(note.text)}"' for note in blockers(review)]
        blocked_by = " | ".join(some(blocking, MOST_FOR_A_PACKET))
        noted = notes_by_line(review)
        rows = []
        for line in review.lines:
            notes = [excerpt(note.text, 500) for note in noted.get(line.id, ())]
            row: list[object] = [*head, line.id, line.decision]
            row += [_cell(getattr(line, name, None)) for name in self.fields]
            row += [line.finding, " | ".join(some(notes, MOST_FOR_A_LINE)), all_caveats]
            row += [line.decision, "", ""]  # what was proposed, and two cells for whoever signs
            row += [
                "; ".join(some(packet.sources(line.id), MOST_FOR_A_PACKET)),
                blocked_by,
                content,
            ]
            rows.append(row)
            blocked_by = ""  # it is about the whole packet, so only its first row has it
        return csv_text(rows)


def _cell(value: object) -> object:
    if isinstance(value, list) and value and isinstance(value[0], BaseModel):
        return to_json(value).decode()
    return shown(value) if isinstance(value, list) else value


class TableWriter(Writer):
    def __init__(self, kits: Sequence[Kit], width: int) -> None:
        super().__init__(kits, width)
        self.summary: list[tuple[str, str, str]] = []
        self.steps: dict[str, None] = {}

    def _wrapped(self, texts: Iterable[str], indent: int) -> list[str]:
        wrapper = TextWrapper(self.width, " " * indent, " " * (indent + 2), break_on_hyphens=False)
        return [row for text in texts for row in wrapper.wrap(for_terminal(text))]

    def review(self, reviewed: Reviewed) -> str:
        review = reviewed.review
        out = self._about_the_bundle(reviewed)
        by = f"  ({review.kit}, {review.arm})" if review.kit else ""
        out.append(for_terminal(f"{review.packet}: {review.action or 'reviewed'}{by}"))
        out += self._wrapped([review.refusal or "", *review.held_because], 2)
        for leftover in review.leftovers:
            out += self._note(leftover)
        if review.lines:
            out += self._lines(reviewed)
        for note in review.notes:
            out += self._note(note)
        remarks = []
        for name, items in review.lists.items():
            remarks.append(f"{name.capitalize()}: {', '.join(items) or 'none'}")
        if review.qualified_by:
            remarks.append(f"The model is qualified by {review.qualified_by}.")
        out += self._wrapped([*remarks, *review.caveats], 2)
        self._add_to_summary(review)
        return "\n".join([*out, "", ""])

    def _about_the_bundle(self, reviewed: Reviewed) -> list[str]:
        origin = self._new_origin(reviewed)
        if not origin:
            return []
        out = [for_terminal(f"Title {title}") for title in origin.titles]
        if origin.ignored:
            out += self._wrapped([f"Ignored: {'; '.join(origin.ignored)}"], 0)
        return [*out, ""] if out else []

    def _add_to_summary(self, review: Review) -> None:
        decisions = Counter(line.decision for line in review.lines)
        counts = [f"{count} {decision}" for decision, count in decisions.items()]
        if to_read := blockers(review):
            counts.append(f"{counted(len(to_read), 'thing')} to read")
        for blocker in to_read:
            self.steps[TO_CHECK if review.check else step_for(blocker)] = None
        if review.held_because:
            counts = ["held by a person"]
            self.steps[TO_LIFT] = None
        gist = ", ".join(counts) or excerpt(review.refusal or "", 70)
        self.summary.append((review.packet, review.action or "", gist))

    def _note(self, note: NoteOutcome) -> list[str]:
        state = ", ".join(filter(None, (note.status, ruled(note))))
        if note.needs_look and not note.held:
            said = (
                f"looked at by {note.ruled_by} on {note.ruled_on}" if note.ruled_by else note.reason
            )
            return self._wrapped([f"{named(note)}: {said}"], 2)
        return [
            *self._wrapped([f"{named(note)}, {state}: {note.reason}"], 2),
            *self._wrapped([f'"{note.text}"'], 6),
        ]

    def _lines(self, reviewed: Reviewed) -> list[str]:
        source, packet, review = reviewed.source, reviewed.packet, reviewed.review
        fields = source.kit.stated_fields if source.kit else []
        cells = {
            name: [shown(getattr(line, name, None)) for line in review.lines] for name in fields
        }
        if source.origin.settings:  # a bundle's records are its rows, which are named below
            cells.pop("support", None)
        cells = {name: each for name, each in cells.items() if 0 < max(map(len, each)) <= 40}
        ids, decisions = (
            [getattr(line, name) for line in review.lines] for name in ("id", "decision")
        )
        header, *rows = columns(
            [("line", "decision", *cells), *zip(ids, decisions, *cells.values(), strict=True)], "  "
        )
        out, noted = [header], notes_by_line(review)
        quotes = [f': "{excerpt(each.text)}"' for each in blockers(review)] if rows[1:] else []
        for line, row in zip(review.lines, rows, strict=True):
            remarks = _remarks(review, line, noted.get(line.id, []))
            for quote in quotes:  # it is printed once, by itself, and not under every line
                remarks[0] = remarks[0].replace(quote, ".")
            if packet and source.origin.settings and (places := packet.sources(line.id)):
                remarks.append(f"From {'; '.join(some(places, 6))}.")
            out += [row, *self._wrapped(remarks, 6)]
        return out

    def end(self) -> str:
        if not self.summary:
            return ""
        actions = Counter(action for _, action, _ in self.summary if action)
        totals = ", ".join(f"{n} {action}" for action, n in actions.most_common())
        heading = f"Summary by packet: {totals or counted(len(self.summary), 'packet')}"
        return "\n".join([heading, *columns(self.summary, "  "), *self.steps, RECOMMENDATION, ""])


def _remarks(review: Review, line: Answer, notes: list[NoteOutcome]) -> list[str]:
    applied = [
        f'Note {n.number} (applied): "{excerpt(n.text)}"' for n in notes if n.status == "applied"
    ]
    remarks = [line.finding, *some(applied, MOST_FOR_A_LINE), *line.quoted_rows()]
    if (tables := review.tables_alone.get(line.id)) is not None:
        remarks.append(f"The tables alone say {tables}.")
    return remarks
