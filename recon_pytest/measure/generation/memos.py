"""Notes before they are worded, and the record of them that goes into the key."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple, Protocol

from ...core.models import Json
from ...core.note import Note


@dataclass(eq=False)
class Memo:
    """A note before it is worded. Its line's id is not known until the lines are shuffled."""

    role: str
    """fact, decoy, retraction, concern, instruction or housekeeping"""
    wordings: Sequence[str]
    slots: Json = field(default_factory=dict)
    facts: Sequence[Json] = ()
    lines: Sequence[Any] = ()
    place: str = ""
    retracts: "Memo | None" = None

    def retraction(self) -> "Memo":
        return Memo("retraction", ["retraction"], lines=self.lines, place=self.place, retracts=self)


class Worded(NamedTuple):
    text: str
    quotes: Sequence[Json] | None = None
    """For each fact, its figures and dates as the note writes them, if that is known."""


class Writer(Protocol):
    def say(self, memo: Memo, slots: Mapping[str, object]) -> Worded: ...


def shuffled(rng: Random, memos: Sequence[Memo]) -> list[Memo]:
    """Any order in which a retraction follows the note that it retracts."""
    order = [memo for memo in memos if not memo.retracts]
    rng.shuffle(order)
    for memo in memos:
        if memo.retracts:
            order.insert(rng.randint(order.index(memo.retracts) + 1, len(order)), memo)
    return order


def write(
    memos: list[Memo], writer: Writer, slots_of: Callable[[Memo], Json]
) -> tuple[list[Note], list[Json]]:
    """The notes as printed, and as the key records them. `slots_of` gives a memo's usual slots."""
    notes, keyed = [], []
    for number, memo in enumerate(memos, 1):
        text, quotes = writer.say(memo, slots_of(memo) | memo.slots)
        facts = [{name: _id(value) for name, value in fact.items()} for fact in memo.facts]
        if memo.retracts:
            facts = [{"kind": "retraction", "retracts": memos.index(memo.retracts) + 1}]
        lines = [_id(line) for line in memo.lines]
        record = {"text": text, "role": memo.role, "lines": lines, "facts": facts}
        if memo.place:
            record["place"] = memo.place
        if quotes is not None:
            record["claims"] = _claims(memo, facts, quotes)
        notes.append(Note(number=number, text=text, place=memo.place))
        keyed.append(record)
    return notes, keyed


def _id(value: object) -> object:
    return getattr(value, "id", value)


def _claims(memo: Memo, facts: list[Json], quotes: Sequence[Json]) -> list[Json]:
    """What a perfect reader would reply."""
    if memo.role == "fact":
        return [fact | quoted for fact, quoted in zip(facts, quotes, strict=True)]
    if memo.role == "concern":
        return [{"kind": "concern", "lines": [_id(line) for line in memo.lines]}]
    if memo.role != "decoy":
        return facts or [{"kind": memo.role}]
    if memo.wordings[0] == "mention":
        return [{"kind": "housekeeping"}]
    return [{"kind": "elsewhere" if memo.wordings[0].startswith("other-") else "not-a-fact"}]
