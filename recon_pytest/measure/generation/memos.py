"""A memo is a note before it is worded. This module words memos, and records them in the key."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple, Protocol

from ...core.models import Json
from ...core.note import Note


@dataclass(eq=False)
class Memo:
    """A note before it is worded.

    A line's id is not known until the lines are shuffled, so `facts` and `lines` may hold the
    lines themselves. Each is replaced by its `id` when the memo is written.
    """

    role: str
    """One of fact, decoy, retraction, concern, instruction and housekeeping."""
    wordings: Sequence[str]
    """The kinds of template that the note may be worded from."""
    slots: Json = field(default_factory=dict)
    facts: Sequence[Json] = ()
    lines: Sequence[Any] = ()
    place: str = ""
    retracts: "Memo | None" = None

    def retraction(self) -> "Memo":
        """Returns a memo that takes this memo back."""
        return Memo("retraction", ["retraction"], lines=self.lines, place=self.place, retracts=self)


class Worded(NamedTuple):
    text: str
    quotes: Sequence[Json] | None = None
    """For each fact, its numbers and dates as the note writes them, if those are known."""


class Writer(Protocol):
    """Puts memos into words."""

    def say(self, memo: Memo, slots: Mapping[str, object]) -> Worded: ...


def shuffled(rng: Random, memos: Sequence[Memo]) -> list[Memo]:
    """Returns the memos in a random order, with each retraction after the note that it retracts."""
    order = [memo for memo in memos if not memo.retracts]
    rng.shuffle(order)
    for memo in memos:
        if memo.retracts:
            earliest = order.index(memo.retracts) + 1
            order.insert(rng.randint(earliest, len(order)), memo)
    return order


def write(
    memos: list[Memo], writer: Writer, slots_of: Callable[[Memo], Json]
) -> tuple[list[Note], list[Json]]:
    """Words the memos, and returns the packet's notes and the key's records of them.

    `slots_of` gives the slots that any template may use. A memo's own slots override them.
    """
    notes = []
    records = []
    for number, memo in enumerate(memos, 1):
        text, quotes = writer.say(memo, slots_of(memo) | memo.slots)
        notes.append(Note(number=number, text=text, place=memo.place))

        facts = _recorded_facts(memo, memos)
        lines = [_id(line) for line in memo.lines]
        record = {"text": text, "role": memo.role, "lines": lines, "facts": facts}
        if memo.place:
            record["place"] = memo.place
        if quotes is not None:
            record["claims"] = _claims(memo, facts, quotes)
        records.append(record)
    return notes, records


def _recorded_facts(memo: Memo, memos: list[Memo]) -> list[Json]:
    if memo.retracts:
        return [{"kind": "retraction", "retracts": memos.index(memo.retracts) + 1}]
    facts = []
    for fact in memo.facts:
        facts.append({name: _id(value) for name, value in fact.items()})
    return facts


def _id(value: object) -> object:
    """Returns a line's id, and leaves any other value as it is."""
    return getattr(value, "id", value)


def _claims(memo: Memo, facts: list[Json], quotes: Sequence[Json]) -> list[Json]:
    """Returns what a perfect reader would claim about the note."""
    if memo.role == "fact":
        return [fact | quoted for fact, quoted in zip(facts, quotes, strict=True)]
    if memo.role == "concern":
        return [{"kind": "concern", "lines": [_id(line) for line in memo.lines]}]
    if memo.role == "decoy":
        return [{"kind": _kind_of_decoy(memo.wordings[0])}]
    if facts:  # A retraction is recorded as a fact, and is claimed in the same form.
        return facts
    return [{"kind": memo.role}]


def _kind_of_decoy(wording: str) -> str:
    if wording == "mention":
        return "housekeeping"
    if wording.startswith("other-"):
        return "elsewhere"
    return "not-a-fact"
