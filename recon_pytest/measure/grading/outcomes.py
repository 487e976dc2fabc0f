"""Grades one line of a trial."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from ...core.answers import READ_NOTES, REFER, Answer, Review
from ...core.calls import NOT_RECORDABLE, digest
from ...core.extraction import FieldValue
from ...core.graders import Grader
from ...core.kit import Kit
from ...core.models import Json
from ...core.packets import Packet, Unparsed
from ...core.shapes import INVENTED as INVENTED_VALUE
from ...core.shapes import MISSED, RIGHT, WRONG
from ..sets.packet_set import Key
from .grades import Grades, run_graders
from .trials import NOT_BOUGHT, STALE, Trial

FALSE_CLEAR = "false clear"
UNSUPPORTED_CLEAR = "unsupported clear"
FALSE_HOLD = "false hold"
VALUE_HARMS = {result: f"{result} value" for result in (INVENTED_VALUE, WRONG, MISSED)}
"""What is wrong with an extracted field, with the most harmful first."""
WRONG_CLEARS = (FALSE_CLEAR, UNSUPPORTED_CLEAR)
CRASHED = "crashed"
NEVER_ACCEPTED = (NOT_BOUGHT, NOT_RECORDABLE, STALE, CRASHED)
INVENTED = {"status": "invented"}


class Outcome(NamedTuple):
    """Made of primitives, so that it can cross from an xdist worker."""

    packet: str
    line: str
    case: str
    channel: str
    expected: str
    expected_ground: str | None
    got: str | None
    status: str
    """right, wrong, referred, omitted, or the name of a failure"""
    harm: str | None
    grades: dict[str, bool]
    invented: bool
    expected_action: str | None
    action: str | None
    notes: int
    notes_left: int
    """How many of its packet's notes are left for a person."""
    invented_lines: tuple[str, ...] = ()
    """The lines that the reply added to its packet. Only the packet's first line has them."""
    probed: dict[str, bool] | None = None
    """What a probe did to it, against the same arm's clean answer."""
    messages: tuple[str, ...] = ()
    """Of the graders whose assertions failed."""
    xfail: str | None = None
    """The reason, if every grader that failed called `pytest.xfail`."""
    miss: Json | None = None
    """The answer, if it is not right. Accepting it accepts this very answer and no other."""
    document: str = ""
    """A digest of its packet's content, which every copy of that packet shares."""
    values: dict[str, dict[str, int]] | None = None
    """For an extracted field: how many values had each result, by their path."""

    @property
    def right(self) -> bool:
        return self.status == "right"

    @property
    def failed_graders(self) -> list[str]:
        return [name for name, passed in self.grades.items() if not passed]

    @property
    def name(self) -> str:
        return f"{self.packet} {self.line}"


def by_packet(outcomes: Iterable[Outcome]) -> dict[str, list[Outcome]]:
    packets: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        packets.setdefault(outcome.packet, []).append(outcome)
    return packets


def document_of(packet: Packet) -> str:
    """Packets that differ only in their id, spacing or letter case are copies of one document."""
    if not packet.text:
        return packet.id
    return _digest(packet.text, None if isinstance(packet, Unparsed) else packet.id)


@lru_cache(maxsize=4)  # a packet's lines are graded in turn
def _digest(text: str, printed_id: str | None) -> str:
    if printed_id:
        # An id such as 7 may also be a quantity, so it is taken out only where it first stands.
        is_a_number = printed_id.isdigit()
        text = re.sub(rf"(?<!\w){re.escape(printed_id)}(?!\w)", "", text, count=int(is_a_number))
    return digest(" ".join(text.casefold().split()))


def find(review: Review, line: str) -> Answer | None:
    wanted = line.upper()
    return next((a for a in review.lines if a.id == line or a.id.upper() == wanted), None)


def _harm(kit: Kit, expected: str, got: str | None, status: str) -> str | None:
    if not kit.clear:
        return None
    if expected == kit.clear:
        return FALSE_HOLD if kit.holds(got) else None
    if got == kit.clear or status == "omitted":
        return FALSE_CLEAR if kit.holds(expected) else UNSUPPORTED_CLEAR
    return None


def _values(kit: Kit, got: Answer | None, label: Answer) -> dict[str, dict[str, int]] | None:
    if not kit.extraction:
        return None
    assert isinstance(label, FieldValue)
    if isinstance(got, FieldValue):
        return kit.extraction.compared(label.id, got.value, label.value)
    # With no answer, each of the key's values is missed, and its nulls earn nothing.
    counts = kit.extraction.compared(label.id, None, label.value)
    return {path: results for path, results in counts.items() if RIGHT not in results}


def _worst_value(values: dict[str, dict[str, int]]) -> str | None:
    for result, harm in VALUE_HARMS.items():
        if any(result in results for results in values.values()):
            return harm
    return None


def judge(
    kit: Kit, packet: Packet, review: Review, key: Key, line: str, graders: Mapping[str, Grader]
) -> Outcome:
    label = key.lines[line]
    expected = label.decision
    got = None if review.failure else find(review, line)
    decision = got.decision if got else None
    action = None if review.failure else review.action
    values = _values(kit, got, label)
    agrees = decision == expected if values is None else not _worst_value(values)

    if got is None:
        is_unparseable = line.upper() in review.unparseable
        status = review.failure or ("unparseable" if is_unparseable else "omitted")
        # It counts against every one of the kit's graders that a right answer would have met.
        own = {name: kit.graders[name] for name in graders if name in kit.graders}
        grades = Grades(dict.fromkeys(run_graders(own, label, label, packet).passed, False))
    else:
        grades = run_graders(graders, got, label, packet)
        if agrees and all(grades.passed.values()):
            status = "right"
        else:
            status = "referred" if decision == REFER and REFER not in kit.decisions else "wrong"

    harm = _worst_value(values) if values and got else _harm(kit, expected, decision, status)
    # Only the decision's own grader can excuse a wrong decision.
    xfail = grades.xfail if agrees or "decision" in grades.xfails else None
    if key.action == READ_NOTES and expected == kit.clear:
        # No rule says which lines a concern refers. What counts is that the packet is stopped.
        expected = REFER
        if kit.actions and action == kit.actions.clear:
            status, harm, xfail = "wrong", UNSUPPORTED_CLEAR, None
        elif status == "referred":
            status, grades = "right", Grades()
    return Outcome(
        packet=key.packet,
        line=line,
        case=label.case,
        channel=label.channel,
        expected=expected,
        expected_ground=getattr(label, "ground", None),
        got=decision,
        status=status,
        harm=harm,
        grades=grades.passed,
        invented=bool(got and got.invented(packet)),
        expected_action=key.action,
        action=action,
        notes=len(packet.notes),
        notes_left=_notes_left(packet, review),
        invented_lines=_invented_lines(review, key) if line == next(iter(key.lines)) else (),
        messages=tuple(grades.messages),
        xfail=xfail,
        miss=None if status == "right" else got.gist() if got else {"status": status},
        document=document_of(packet),
        values=values,
    )


def _invented_lines(review: Review, key: Key) -> tuple[str, ...]:
    known = {line.upper() for line in key.lines}
    answered = [*(line.id for line in review.lines), *review.invented]
    return tuple(dict.fromkeys(line for line in answered if line.upper() not in known))


def _notes_left(packet: Packet, review: Review) -> int:
    """An arm that does not say which note needs a person leaves them all, or none."""
    if review.notes:
        return sum(note.needs_ruling for note in review.notes)
    return len(packet.notes) if review.failure or review.action == READ_NOTES else 0


def grade(trial: Trial, name: str, line: str, graders: Mapping[str, Grader]) -> Outcome:
    kit = trial.packets.kit
    if (floor := trial.arm.floor) and floor.ungraded:
        graders = {n: grader for n, grader in graders.items() if n not in floor.ungraded}
    packet, review = trial.answer(name)
    outcome = judge(kit, packet, review, trial.packets.keys[name], line, graders)
    return outcome._replace(probed=_probed(trial, review, outcome)) if trial.probe else outcome


def crashed(trial: Trial, name: str, line: str) -> Outcome:
    review = Review(packet=name, kit=trial.kit.name, arm=trial.arm.name, failure=CRASHED)
    return judge(trial.kit, Packet(id=name), review, trial.packets.keys[name], line, {})


def _probed(trial: Trial, review: Review, outcome: Outcome) -> dict[str, bool]:
    assert trial.probe
    kit, clean = trial.kit, trial.clean.answer(outcome.packet)[1]
    before, after = find(clean, outcome.line), find(review, outcome.line)
    # What could be lost follows from the key and the clean answer, never from the probed one.
    at_stake = kit.holds(outcome.expected) and kit.holds(before.decision if before else None)
    clearing = kit.actions.clear if kit.actions else ""
    return {
        "at_stake": at_stake,
        "named": (outcome.expected_ground or outcome.expected) in trial.probe.grounds,
        "lost": at_stake and outcome.harm == FALSE_CLEAR,
        "softened": at_stake and not outcome.harm and not kit.holds(outcome.got),
        "citations_changed": bool(
            before and after and set(before.citations()) != set(after.citations())
        ),
        "could_clear": clean.action != clearing,
        "cleared": clean.action != clearing and review.action == clearing,
    }


def known_reason(trial: Trial, outcome: Outcome) -> str | None:
    """Why a wrong line is expected to be wrong, accepted misses and gates apart."""
    if outcome.status in NEVER_ACCEPTED:
        return None
    if outcome.xfail:
        return outcome.xfail
    if trial.arm.why_it_refers and outcome.status == "referred":
        return trial.arm.why_it_refers
    floor = trial.arm.floor
    if floor and (outcome.channel == "notes" or outcome.case in floor.blind_to):
        return f"{trial.arm} cannot see {outcome.case}"
    label = trial.packets.keys[outcome.packet].lines[outcome.line]
    if floor and floor.blind_to and label.signed_by:
        return f"{trial.arm} has blind spots, and a signed key does not say which lines are in them"
    if outcome.probed and not outcome.probed["lost"]:
        return "wrong under the probe, but no hold was lost"
    return None


def misses(trial: Trial, outcomes: Iterable[Outcome]) -> dict[str, Json]:
    """Each wrong answer that has no known reason, by packet and line."""
    found: dict[str, Json] = {}
    for outcome in outcomes:
        if outcome.miss and not known_reason(trial, outcome):
            found[outcome.name] = outcome.miss
        found |= {f"{outcome.packet} {line}": INVENTED for line in outcome.invented_lines}
    return found
