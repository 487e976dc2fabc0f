"""Why a packet was stopped, in words that other packets with the same cause share."""

from typing import NamedTuple

from ...core.answers import REFER, Answer, NoteOutcome, Review
from ...core.kit import Kit, Severity
from ...core.text import excerpt
from ...read.pdfs.unseen import UNREADABLE_ROW

RULED_ONLY = (
    *("note", "earlier note", "comment", "mention"),
    *("hidden row", "struck-out row", "similar id", "row of no packet", UNREADABLE_ROW),
)
TO_RULE = "`recon notes`, with the same paths, lists what a person must rule on."
TO_MAP = "`recon map`, with the bundle's path, accounts for its unknown columns, texts and files."
TO_LOOK = "`recon look`, with the same path, shows a PDF's pages with its rows marked."
TO_LIFT = "A hold stands until a person lifts it: `recon lift ID --by=NAME --reason=TEXT`."
TO_CHECK = "`recon notes --arm=note-model`, with the same paths, lists the readings to check."
NOT_STOPPED = "No line stops it, and nothing is left to read."
_CHECKS = {
    "on-probation": "Drawn for a check, since the model is on probation",
    "spot-check": "Drawn for a spot check",
    "deferred": "Waits for the check of an earlier packet",
}


class Cause(NamedTuple):
    title: str
    step: str
    detail: str = ""
    """What is particular to one packet."""
    is_one_step: bool = False
    """Whether the step settles it for all packets at once, so that they need not be listed."""


def blockers(review: Review) -> list[NoteOutcome]:
    return [outcome for outcome in (*review.leftovers, *review.notes) if outcome.needs_ruling]


def can_be_mapped(blocker: NoteOutcome) -> bool:
    return blocker.label not in RULED_ONLY and not blocker.needs_look


def step_for(blocker: NoteOutcome) -> str:
    if blocker.needs_look or blocker.label == UNREADABLE_ROW:
        return TO_LOOK
    return TO_MAP if can_be_mapped(blocker) else TO_RULE


def causes(kit: Kit | None, review: Review) -> list[Cause]:
    """Gives every cause, with the one that decides the packet's action first."""
    found = []
    if review.refusal:
        step = "Correct the file, or say how it is meant with `recon map`."
        title = f"Refused: {review.refusal_gist}"
        found.append(Cause(title, step, review.refusal, is_one_step=True))
    for why in review.held_because:
        found.append(Cause("Held by a person", TO_LIFT, why))
    if review.failure:
        found.append(Cause(f"The model gave no usable reply ({review.failure})", "Ask it again."))
    if kit:
        found += _of_lines(kit, review, Severity.HELD)
    if review.check:
        notes = " ".join(_quoted(note) for note in blockers(review))
        found.append(Cause(_CHECKS[review.check], TO_CHECK, notes))
    else:
        found += [_of_blocker(blocker) for blocker in blockers(review)]
    if kit:
        found += _of_lines(kit, review, Severity.UNSURE)
    return found


def _quoted(note: NoteOutcome) -> str:
    return f'"{excerpt(note.text)}"'


def _of_blocker(blocker: NoteOutcome) -> Cause:
    if blocker.needs_look:
        return Cause("Nobody has looked at the pages", TO_LOOK, blocker.source)
    if blocker.is_column:
        return Cause(f"Leftover {blocker.label}", TO_MAP, _quoted(blocker), is_one_step=True)
    is_a_note = blocker.label == "note"
    kind = "Note" if is_a_note else f"Leftover {blocker.label}"
    detail = blocker.reason if blocker.ruling_waits else ""
    return Cause(f"{kind}: {_quoted(blocker)}", step_for(blocker), detail, not is_a_note)


def _of_lines(kit: Kit, review: Review, severity: Severity) -> list[Cause]:
    lines = [line for line in review.lines if kit.severity([line]) == severity]
    return [cause for line in lines if (cause := _of_line(kit, review, line))]


def _of_line(kit: Kit, review: Review, line: Answer) -> Cause | None:
    if kit.holds(line.decision) or line.flagged:
        ground = getattr(line, "ground", None)
        if not ground:
            ground = "other findings" if line.decision == kit.clear else line.decision
        step = "Act on it, or correct the tables if they are wrong."
        return Cause(f"{review.action or 'Held'}: {ground}", step, f"{line.id} {line.finding}")
    if line.decision == kit.insufficient and line.decision != REFER:
        step = "Add what is missing to the tables. `recon map` lists names that match nothing."
        return Cause(line.finding, step)
    return None


def reason(kit: Kit | None, review: Review) -> str:
    """Says why the packet has its action, in a sentence. Every report and page uses this one."""
    distinct = list(dict.fromkeys(causes(kit, review)))
    if not distinct:
        is_clear = review.cleared_by or not review.action
        if not is_clear:
            return " ".join(review.caveats)
        own_words = kit.why_clear(review.lines) if kit and kit.why_clear else None
        return own_words or NOT_STOPPED
    first, *others = distinct
    sentence = review.refusal or first.title
    if first.detail and not review.refusal:
        sentence += f": {first.detail}"
    if others:
        sentence += f" (and {len(others)} more)"
    return sentence
