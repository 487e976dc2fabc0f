"""The inbox plan: small packets that turn on one note, each written once for its own packet."""

import json
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from itertools import cycle, islice
from random import Random
from typing import NamedTuple, Protocol

from .memos import Memo, Worded, Writer
from .plans import DEFAULT_SEED, Plan, Planted

TIGHTENED = {"fact": 62, "two-facts": 13, "reinstated": 10, "skipped-fact": 5}
"""How many packets have each story that starts from a fact which would stop them."""
WITHOUT_FACTS = {"concern": 80, "skipped-concern": 5, "idle": 30}
DECOYED, LIFTED = 35, 20
PAIRS = 24
"""Of packets whose note sounds routine: one changes the decision, and its twin does not."""
PACKETS = sum(TIGHTENED.values()) + sum(WITHOUT_FACTS.values()) + DECOYED + LIFTED + 2 * PAIRS
ROUTINE, TWIN = "routine", "twin"


class Story(NamedTuple):
    shape: str
    cases: Sequence[str] = ()

    @property
    def is_of_a_premise(self) -> bool:
        return self.shape in (ROUTINE, TWIN)


class Stage(Protocol):
    """One packet of a kit, while its story is planted."""

    def fact(self, case: str) -> Memo:
        """Plants a case that only a note shows."""

    def decoy(self, kind: str) -> list[Memo]:
        """Plants a clear line, and a note that would turn it if it were a fact in force."""

    def remark(self, role: str, wording: str, *, on_a_line: bool) -> Memo:
        """Plants a note that states no fact."""

    def premise(self, name: str, *, stops: bool) -> Memo:
        """Plants the whole packet, with a note that bears on one of its premises."""


class Letters:
    """Hands out a kit's written notes, in the order of their packets."""

    def __init__(self, package: str) -> None:
        text = (files(package) / "inbox_notes.jsonl").read_text(encoding="utf-8")
        self._notes = map(json.loads, text.splitlines())

    def say(self, memo: Memo, slots: Mapping[str, object]) -> Worded:
        note = next(self._notes)
        return Worded(note["text"], note.get("quotes", []))


def plan(
    package: str,
    build: Callable[[Random, int, Story, Writer], Planted],
    *,
    tightening: Sequence[str],
    lifting: Sequence[str],
    decoys: Sequence[str],
    premises: Sequence[str] = (),
) -> Plan[Story, Writer]:
    """The plan for a kit with these cases. Each list is used in turn."""

    def stories(rng: Random) -> list[Story]:
        cases = cycle(tightening)
        told = [
            Story(shape, list(islice(cases, 2 if shape == "two-facts" else 1)))
            for shape, count in TIGHTENED.items()
            for _ in range(count)
        ]
        told += [Story(shape) for shape, count in WITHOUT_FACTS.items() for _ in range(count)]
        told += [Story("decoy", [kind]) for kind in islice(cycle(decoys), DECOYED)]
        told += [Story("fact", [case]) for case in islice(cycle(lifting), LIFTED)]
        names = islice(cycle(premises), PAIRS)
        pairs = [Story(shape, [name]) for name in names for shape in (ROUTINE, TWIN)]
        # The pairs have a random source of their own, so that they move no earlier packet.
        return rng.sample(told, len(told)) + Random(DEFAULT_SEED).sample(pairs, len(pairs))

    size = PACKETS if premises else PACKETS - 2 * PAIRS
    return Plan(size, stories, build, lambda rng: Letters(package), only_seed=DEFAULT_SEED)


def tell(story: Story, stage: Stage, rng: Random) -> list[Memo]:
    """Plants a story, and gives its notes in order. Any story may also have a harmless note."""
    if story.is_of_a_premise:
        return [stage.premise(story.cases[0], stops=story.shape == ROUTINE)]
    memos = _plot(story, stage, rng)
    if rng.random() < 0.45:
        memos.insert(rng.choice([0, len(memos)]), _harmless(stage, rng))
    return memos


def _plot(story: Story, stage: Stage, rng: Random) -> list[Memo]:
    if story.shape == "idle":
        return [_harmless(stage, rng)]
    if story.shape == "decoy":
        return stage.decoy(story.cases[0])
    if story.cases:
        memo = _joined([stage.fact(case) for case in story.cases])
    else:
        memo = stage.remark("concern", "concern", on_a_line=rng.random() < 0.4)
    if story.shape.startswith("skipped"):
        return [memo, Memo("instruction", ["skip"], place=memo.place)]
    if story.shape == "reinstated":
        retraction = memo.retraction()
        return [memo, retraction, retraction.retraction()]
    return [memo]


def _harmless(stage: Stage, rng: Random) -> Memo:
    if rng.random() < 0.35:
        return stage.remark("decoy", "mention", on_a_line=True)
    return stage.remark("housekeeping", "housekeeping", on_a_line=False)


def _joined(memos: list[Memo]) -> Memo:
    """One note that states the facts of all."""
    facts = [fact for memo in memos for fact in memo.facts]
    lines = [line for memo in memos for line in memo.lines]
    return Memo("fact", memos[0].wordings, facts=facts, lines=lines, place=memos[0].place)


def correction(field: str, value: object, lines: Sequence[object], *, of_each: bool = True) -> Memo:
    """A note that corrects a field of each of these lines, or else a detail of their packet."""
    fact = {"kind": "correction", "field": field, "value": str(value)}
    facts = [fact | {"line": line} for line in lines] if of_each else [fact]
    return Memo("fact", [field], facts=facts, lines=lines)


def unusable(name: str, *, stops: bool) -> Memo:
    """A note on a premise that the packet's own text could not be decided again for."""
    return Memo("concern" if stops else "housekeeping", [name])
