"""Reviews as a readable table, JSON and CSV. Each is written as it is made."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from textwrap import wrap
from typing import Any

from ..arms.reviewing import RECOMMENDATION
from ..core.kit import Kit
from ..core.models import Answer, NoteOutcome, Review
from ..core.text import columns, counted, csv_text, for_terminal
from ..core.values import plain


def deciding_notes(review: Review, line: Answer) -> list[NoteOutcome]:
    return [note for note in review.notes if line.id in note.lines]


def shown(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(getattr(item, "date", None) or str(item) for item in value)
    return plain(value) if isinstance(value, Decimal) else "" if value is None else str(value)


class Json:
    def __init__(self, kits: Sequence[Kit], width: int) -> None:
        self.kits, self.width = kits, width

    def start(self) -> str:
        return ""

    def review(self, kit: Kit | None, review: Review) -> str:
        stored = review.model_dump(mode="json", exclude={"tables_alone", "unparseable", "lines"})
        lines = [
            line.model_dump(mode="json", warnings=False)
            | {
                "tables_alone": review.tables_alone.get(line.id, line.decision)
                if kit and kit.rules
                else None,
                "notes": [note.number for note in deciding_notes(review, line)],
            }
            for line in review.lines
        ]
        head = {name: stored.pop(name) for name in ("packet", "kit", "arm", "action")}
        summary = kit.summary(review.lines) if kit and kit.summary else {}
        return json.dumps({**head, "lines": lines, **summary, **stored}) + "\n"

    def end(self) -> str:
        return ""


class Csv(Json):
    """A row a line. A person corrects `decision` and fills in `signed_by` to make it a key."""

    def _fields(self) -> list[str]:
        return list(dict.fromkeys(name for kit in self.kits for name in kit.stated_fields))

    def start(self) -> str:
        head = ("packet", "kit", "arm", "action", "line", "decision")
        return csv_text(
            [(*head, *self._fields(), "finding", "notes", "caveats", "proposed", "signed_by")]
        )

    def review(self, kit: Kit | None, review: Review) -> str:
        return csv_text(
            (
                *(review.packet, review.kit, review.arm, review.action, line.id, line.decision),
                *(_cell(getattr(line, name, None)) for name in self._fields()),
                line.finding,
                " | ".join(note.text for note in deciding_notes(review, line)),
                " ".join(review.caveats),
                *(line.decision, ""),
            )
            for line in review.lines
        )


def _cell(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return (
        "; ".join(value)
        if all(isinstance(item, str) for item in value)
        else json.dumps([item.model_dump() for item in value])
    )


class Table(Json):
    def __init__(self, kits: Sequence[Kit], width: int) -> None:
        super().__init__(kits, width)
        self.summary: list[tuple[str, str, str]] = []

    def _wrapped(self, texts: Iterable[str], indent: int) -> list[str]:
        margin = " " * indent
        return [
            row
            for text in texts
            for row in wrap(
                for_terminal(text),
                self.width,
                initial_indent=margin,
                subsequent_indent=margin + "  ",
                break_on_hyphens=False,
            )
        ]

    def _remarks(self, review: Review, line: Answer) -> list[str]:
        notes = deciding_notes(review, line)
        remarks = [
            line.finding,
            *(
                f'Note {n.number} ({n.status}): "{n.text}"'
                for n in notes
                if n.text not in line.finding
            ),
        ]
        remarks += [f'{cite.date}: "{cite.quote}"' for cite in getattr(line, "cites", ())]
        if (tables := review.tables_alone.get(line.id)) is not None:
            remarks.append(f"The tables alone say {tables}.")
        return remarks

    def review(self, kit: Kit | None, review: Review) -> str:
        cells = {
            name: [shown(getattr(line, name)) for line in review.lines]
            for name in (kit.stated_fields if kit else ())
        }
        cells = {name: column for name, column in cells.items() if any(column)}
        rows = zip(
            [line.id for line in review.lines],
            [line.decision for line in review.lines],
            *cells.values(),
            strict=True,
        )
        header, *table = columns([("line", "decision", *cells), *rows], "  ")
        out = [
            for_terminal(
                f"{review.packet}: {review.action or 'reviewed'}  ({review.kit}, {review.arm})"
            ),
            header,
        ]
        for line, row in zip(review.lines, table, strict=True):
            out += [row, *self._wrapped(self._remarks(review, line), 6)]
        for note in review.notes:
            ruled = f", ruled on by {note.ruled_by}" if note.ruled_by else ""
            place = f" on sheet {note.place}" if note.place else ""
            out += self._wrapped(
                [f"Note {note.number}{place}, {note.status}{ruled}: {note.reason}"], 2
            )
            out += self._wrapped([] if note.lines else [f'"{note.text}"'], 6)
        if review.qualified_by:
            out += self._wrapped([f"The model is qualified by {review.qualified_by}."], 2)
        out += self._wrapped(review.caveats, 2)
        decisions = Counter(line.decision for line in review.lines)
        self.summary.append(
            (
                review.packet,
                review.action or "",
                ", ".join(f"{n} {name}" for name, n in decisions.items()),
            )
        )
        return "\n".join([*out, "", ""])

    def end(self) -> str:
        if not self.summary:
            return ""
        actions = Counter(action for _, action, _ in self.summary if action)
        totals = ", ".join(f"{n} {action}" for action, n in actions.most_common())
        return "\n".join(
            [
                f"Summary by packet: {totals or counted(len(self.summary), 'packet')}",
                *columns(self.summary, "  "),
                RECOMMENDATION,
                "",
            ]
        )


FORMATS = {"table": Table, "json": Json, "csv": Csv}
