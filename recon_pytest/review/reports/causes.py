"""Why a packet needs a person, in words that other packets with the same cause share."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...core.answers import REFER, Answer, NoteOutcome, Review
from ...core.kit import Kit
from ...core.text import excerpt

RULED_ONLY = (
    *("note", "comment", "mention"),
    *("hidden row", "struck-out row", "similar id", "row of no packet"),
)
TO_RULE = "`recon notes`, with the same paths, lists what a person must rule on."
TO_MAP = "`recon map`, with the bundle's path, accounts for its unknown columns, texts and files."
_ROW = re.compile(r"(?::\d+)?: row \d+| \(cell \w+\)")


class Cause(NamedTuple):
    title: str
    step: str
    detail: str = ""
    """What is particular to one packet."""


def blockers(review: Review) -> list[NoteOutcome]:
    return [each for each in (*review.leftovers, *review.notes) if each.needs_ruling]


def step_for(blocker: NoteOutcome) -> str:
    return TO_RULE if blocker.label in RULED_ONLY else TO_MAP


def causes(kit: Kit | None, review: Review) -> Iterator[Cause]:
    if review.refusal:
        step = "Correct the file, or say how it is meant with `recon map`."
        yield Cause(f"Refused: {_ROW.sub('', review.refusal)}", step, review.refusal)
    for why in review.held_because:
        yield Cause("Held by a person", "Nothing is left to do.", why)
    if review.failure:
        yield Cause(f"The model gave no usable reply ({review.failure})", "Ask it again.")
    if kit:
        worst_first = sorted(review.lines, key=lambda line: -kit.severity([line]))
        yield from filter(None, (_of_line(kit, review, line) for line in worst_first))
    for each in blockers(review):
        text = f'"{excerpt(each.text, 200)}"'
        if each.label.startswith("column "):
            yield Cause(f"Leftover {each.label}", TO_MAP, text)
        else:
            kind = "Note" if each.label == "note" else f"Leftover {each.label}"
            is_ruled = "ruling" in each.reason
            yield Cause(f"{kind}: {text}", step_for(each), each.reason if is_ruled else "")


def _of_line(kit: Kit, review: Review, line: Answer) -> Cause | None:
    if kit.holds(line.decision) or line.flagged:
        ground = getattr(line, "ground", None) or (
            "" if line.decision == kit.clear else line.decision
        )
        step = "Act on it, or correct the tables if they are wrong."
        return Cause(
            f"{review.action or 'Held'}: {ground or 'other findings'}",
            step,
            f"{line.id} {line.finding}",
        )
    if line.decision == kit.insufficient and line.decision != REFER:
        step = "Add what is missing to the tables. `recon map` lists names that match nothing."
        return Cause(line.finding, step)
    return None


def reason(kit: Kit | None, review: Review) -> str:
    """Why the packet has its action, in a sentence."""
    found = list(dict.fromkeys(causes(kit, review)))
    if not found:
        return "No line stops it, and nothing is left to read."
    title, _, detail = found[0]
    first = review.refusal or (f"{title}: {detail}" if detail else title)
    return first + (f" (and {len(found) - 1} more)" if found[1:] else "")
