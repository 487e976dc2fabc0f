"""The rows that `recon notes` offers for a person to fill in, and that `recon confirm` signs."""

from ..core.answers import NoteOutcome
from ..core.errors import InputError
from ..core.notes import syntax
from .ruling_sheet import DISMISS, RESTATE, Cells, Change
from .rulings import NoteRulings, read_as_of


class Offers:
    """Gathers what a review leaves for a person, by the command that settles it."""

    def __init__(self) -> None:
        self.unknown_columns: set[str] = set()
        self.unseen_pdfs: set[str] = set()
        self.has_notes = False
        """Whether any note waits for a ruling, in a new row or in one that was offered before."""
        self._changes: dict[tuple[str, ...], Change] = {}

    @property
    def changes(self) -> list[Change]:
        return list(self._changes.values())

    def add(self, rulings: NoteRulings, outcome: NoteOutcome) -> None:
        if outcome.needs_look:
            self.unseen_pdfs.add(outcome.source)
            return
        if outcome.is_column:
            self.unknown_columns.add(outcome.label)
            return
        if not outcome.ruled_by:
            self.has_notes = True
        change = offer(rulings, outcome)
        if change:
            # A packet that is named twice is asked about once.
            subject = rulings.rows_fingerprint, outcome.label, outcome.place, outcome.text
            self._changes[subject] = change


def offer(rulings: NoteRulings, outcome: NoteOutcome) -> Change | None:
    """Gives the row to add for a note that needs a person, or a change to its open row."""
    if outcome.ruled_by:
        return None
    read_as = read_as_of(outcome)
    open_rows = []
    for entry in rulings.entries:
        # An unsigned row can be used again only if no ruling has been made since it was offered.
        # Its `replaces` cell names the rulings that stood then, and `seen` names those that stand
        # now. A row with no id does not record which rulings it came after.
        knows_every_ruling = entry.get("replaces") == rulings.seen or not entry.get("id")
        if not entry.get("by") and knows_every_ruling and rulings.is_current(entry):
            open_rows.append(entry)
    if not open_rows:
        cells = rulings.blank_row() | {"read_as": read_as} | _earlier_answer(rulings)
        return Change.new_row(cells)
    open_row = open_rows[-1]
    if read_as and not open_row.get("ruling") and not open_row.get("read_as"):
        return Change(open_row, {"read_as": read_as})
    return None


def _earlier_answer(rulings: NoteRulings) -> Cells:
    """Gives the cells of a new row that say which earlier rulings the row replaces.

    If those rulings have lapsed, agree with each other and still fit the packet, the latest one's
    answer is filled in too, so that a person need only sign the row.
    """
    cells = {"replaces": rulings.seen}
    if not rulings.standing:
        return cells
    earlier = rulings.standing[-1]
    cells["was"] = rulings.signatures or earlier.get("was") or "unsigned"
    some_have_not_lapsed = bool(rulings.counting)
    if rulings.is_contested or some_have_not_lapsed:
        return cells
    try:
        claims = rulings.claims(earlier)
    except InputError:
        return cells
    cells["ruling"] = RESTATE if claims else DISMISS
    cells["amendment"] = "; ".join(syntax.written(claim, rulings.packet) for claim in claims)
    cells["reason"] = earlier.get("reason")
    cells["override"] = earlier.get("override")
    return cells


def confirmation(rulings: NoteRulings, by: str, reason: str) -> Change | None:
    """Gives the change that signs a waiting ruling, if there is one that still fits the packet."""
    waiting = rulings.unconfirmed
    answer = _earlier_answer(rulings)
    earlier_answer_fits = "ruling" in answer  # that cell is filled in only if the answer still fits
    if not (waiting and earlier_answer_fits):
        return None
    cells = rulings.blank_row() | answer | {"by": by, "reason": reason or answer["reason"]}
    if rulings.is_current(waiting):  # the row was offered, and only lacks a signature
        return Change(waiting, cells)
    return Change.new_row(cells)
