"""The inbox plan has small packets, each with notes that were written only for that packet.

What happens in a packet is its story. A story's shape is one of these:

- `fact` and `two-facts`: a note states one fact or two, which change how lines are decided.
- `reinstated`: a fact is retracted, and then the retraction is retracted.
- `concern`: a note states no fact, but a careful reviewer would want to read it.
- `skipped-fact` and `skipped-concern`: a second note tells the reader to skip the first.
- `decoy`: a note looks like a fact, but is not in force.
- `idle`: a note is harmless.
- `routine`: a note sounds routine, but corrects a premise and so stops the packet.
- `twin`: a note sounds the same as a `routine` note, and changes no decision.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from itertools import cycle, islice
from random import Random
from typing import NamedTuple, Protocol

from ...core.models import Json
from .memos import Memo, Worded, Writer
from .plans import DEFAULT_SEED, Plan, Planted

STOPPED_BY_FACTS = {"fact": 62, "two-facts": 13, "reinstated": 10, "skipped-fact": 5}
"""The shapes of story in which a fact stops the packet, each with its number of packets."""
WITHOUT_FACTS = {"concern": 80, "skipped-concern": 5, "idle": 30}
"""The shapes of story in which no note states a fact, each with its number of packets."""
DECOYED = 35
"""How many packets have a `decoy` story."""
LIFTED = 20
"""How many packets have a fact that clears a line which the tables would hold."""
PAIRS = 24
"""How many `routine` stories there are. Each has a `twin`."""
PACKETS = sum([*STOPPED_BY_FACTS.values(), *WITHOUT_FACTS.values(), DECOYED, LIFTED, 2 * PAIRS])
ROUTINE = "routine"
TWIN = "twin"


class Story(NamedTuple):
    shape: str
    cases: Sequence[str] = ()
    """What to plant: a case for each of its facts, or else a kind of decoy, or else a premise."""

    @property
    def is_of_a_premise(self) -> bool:
        return self.shape in (ROUTINE, TWIN)


class Stage(Protocol):
    """A kit's draft of one packet, in which a story is planted."""

    def fact(self, case: str) -> Memo:
        """Plants a case that only a note shows."""

    def decoy(self, kind: str) -> list[Memo]:
        """Plants a clear line, and a note that would stop the line if it were a fact in force."""

    def remark(self, role: str, wording: str, *, on_a_line: bool) -> Memo:
        """Plants a note that states no fact, with this role and this kind of wording.

        With `on_a_line`, the note is about one clean line, and not about the whole packet.
        """

    def premise(self, name: str, *, stops: bool) -> Memo:
        """Plants the whole packet, with a note about the premise that has this name.

        With `stops`, the note stops the packet. Otherwise it changes no decision.
        """


class Letters:
    """Hands out a kit's written notes, in the order of their packets."""

    def __init__(self, package: str) -> None:
        text = (files(package) / "inbox_notes.jsonl").read_text(encoding="utf-8")
        self._notes = map(json.loads, text.splitlines())

    def say(self, memo: Memo, slots: Mapping[str, object]) -> Worded:
        """Returns the next written note. It was written for this memo, so it needs no slots."""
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
    """Returns the inbox plan for a kit. The names in each list are used in turn.

    `tightening` names the cases in which a note stops a line, and `lifting` those in which a note
    clears a line.
    """

    def stories(rng: Random) -> list[Story]:
        singles = _single_stories(tightening, lifting, decoys)
        pairs = _paired_stories(premises)
        # The pairs are shuffled by a random source of their own. Drawing from `rng` would change
        # the other packets, whose notes are already written.
        return rng.sample(singles, len(singles)) + Random(DEFAULT_SEED).sample(pairs, len(pairs))

    packets = PACKETS
    if not premises:
        packets -= 2 * PAIRS
    return Plan(packets, stories, build, lambda rng: Letters(package), only_seed=DEFAULT_SEED)


def _single_stories(
    tightening: Sequence[str], lifting: Sequence[str], decoys: Sequence[str]
) -> list[Story]:
    stories = []
    tightening_cases = cycle(tightening)
    for shape, count in STOPPED_BY_FACTS.items():
        facts = 2 if shape == "two-facts" else 1
        for _ in range(count):
            cases = list(islice(tightening_cases, facts))
            stories.append(Story(shape, cases))
    for shape, count in WITHOUT_FACTS.items():
        stories += [Story(shape)] * count
    for kind in islice(cycle(decoys), DECOYED):
        stories.append(Story("decoy", [kind]))
    for case in islice(cycle(lifting), LIFTED):
        stories.append(Story("fact", [case]))
    return stories


def _paired_stories(premises: Sequence[str]) -> list[Story]:
    stories = []
    for name in islice(cycle(premises), PAIRS):
        stories.append(Story(ROUTINE, [name]))
        stories.append(Story(TWIN, [name]))
    return stories


def tell(story: Story, stage: Stage, rng: Random) -> list[Memo]:
    """Plants a story, and returns its notes in order. A harmless note may come first or last."""
    if story.is_of_a_premise:
        return [stage.premise(story.cases[0], stops=story.shape == ROUTINE)]
    memos = _plot(story, stage, rng)
    if rng.random() < 0.45:
        position = rng.choice([0, len(memos)])
        memos.insert(position, _harmless(stage, rng))
    return memos


def _plot(story: Story, stage: Stage, rng: Random) -> list[Memo]:
    """Plants the notes that make up the story itself."""
    if story.shape == "idle":
        return [_harmless(stage, rng)]
    if story.shape == "decoy":
        return stage.decoy(story.cases[0])
    states_facts = bool(story.cases)
    if states_facts:
        memo = _joined([stage.fact(case) for case in story.cases])
    else:
        memo = stage.remark(role="concern", wording="concern", on_a_line=rng.random() < 0.4)
    if story.shape.startswith("skipped"):
        return [memo, Memo("instruction", ["skip"], place=memo.place)]
    if story.shape == "reinstated":
        retraction = memo.retraction()
        return [memo, retraction, retraction.retraction()]
    return [memo]


def _harmless(stage: Stage, rng: Random) -> Memo:
    if rng.random() < 0.35:
        return stage.remark(role="decoy", wording="mention", on_a_line=True)
    return stage.remark(role="housekeeping", wording="housekeeping", on_a_line=False)


def _joined(memos: list[Memo]) -> Memo:
    """Returns one note that states the facts of all these notes."""
    facts: list[Json] = []
    lines: list[object] = []
    for memo in memos:
        facts += memo.facts
        lines += memo.lines
    first = memos[0]
    return Memo("fact", first.wordings, facts=facts, lines=lines, place=first.place)


def correction(field: str, value: object, lines: Sequence[object], *, of_each: bool = True) -> Memo:
    """Returns a note that corrects a field of each of these lines.

    If `of_each` is false, the note instead corrects one detail of the packet, which affects them.
    """
    fact = {"kind": "correction", "field": field, "value": str(value)}
    if not of_each:
        return Memo("fact", [field], facts=[fact], lines=lines)
    facts = [fact | {"line": line} for line in lines]
    return Memo("fact", [field], facts=facts, lines=lines)


def unusable(name: str, *, stops: bool) -> Memo:
    """Returns a note about a premise that the rules cannot correct, such as the market.

    Another value would need tables that the packet lacks, so such a note can only be a concern.
    """
    role = "concern" if stops else "housekeeping"
    return Memo(role, [name])
