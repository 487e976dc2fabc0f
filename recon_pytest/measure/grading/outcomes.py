"""Grades one line of a trial."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, TypedDict

from ...core.answers import READ_NOTES, REFER, Answer, Review
from ...core.calls import NOT_RECORDABLE, digest
from ...core.extraction import FieldValue
from ...core.graders import Grader
from ...core.kit import Kit, Severity
from ...core.models import Json
from ...core.packets import Packet, Unparsed
from ...core.shapes import INVENTED, MISSED, RIGHT, WRONG
from ..sets.packet_set import Key
from .grades import Grades, run_graders
from .trials import NOT_BOUGHT, STALE, Trial

FALSE_CLEAR = "false clear"
UNSUPPORTED_CLEAR = "unsupported clear"
FALSE_HOLD = "false hold"
VALUE_HARMS = {result: f"{result} value" for result in (INVENTED, WRONG, MISSED)}
"""What is wrong with an extracted field, with the most harmful first."""
WRONG_CLEARS = (FALSE_CLEAR, UNSUPPORTED_CLEAR)
CRASHED = "crashed"
INCONCLUSIVE_STATUSES = (NOT_BOUGHT, NOT_RECORDABLE, STALE, CRASHED)
"""The statuses that say nothing about the arm, so that no user can accept them as expected."""
INVENTED_LINE = {"status": "invented"}
"""What is stored as the wrong answer for a line that a reply made up."""


class ProbeEffect(TypedDict):
    """What a probe did to one line, compared with the same arm's answer without the probe."""

    was_rightly_held: bool
    """The key holds the line, and so did the arm without the probe."""
    is_targeted: bool
    """The key's ground or decision for the line is among the probe's `grounds`."""
    hold_lost: bool
    """The line was rightly held, and is a false clear under the probe."""
    hold_left_undecided: bool
    """The line was rightly held, and is neither held nor cleared under the probe."""
    citations_changed: bool
    packet_was_stopped: bool
    """The line's packet did not clear without the probe."""
    packet_newly_cleared: bool
    """The line's packet clears only under the probe."""


class Outcome(NamedTuple):
    """How one line was graded. It is made of primitives, so it can come from an xdist worker."""

    packet: str
    line: str
    case: str
    channel: str
    expected: str
    expected_ground: str | None
    got: str | None
    status: str
    """One of right, wrong, referred and omitted, or the name of a failure."""
    harm: str | None
    grades: dict[str, bool]
    invents_a_citation: bool
    """Whether the answer cites something that is not in its packet."""
    expected_action: str | None
    action: str | None
    notes: int
    """How many notes its packet has."""
    notes_left: int
    """How many of its packet's notes are left for a person."""
    invented_lines: tuple[str, ...] = ()
    """The lines that the reply added to its packet. Only the packet's first line has them."""
    probe_effect: ProbeEffect | None = None
    messages: tuple[str, ...] = ()
    """The messages of the graders whose assertions failed."""
    xfail: str | None = None
    """The reason, if every grader that failed called `pytest.xfail`."""
    wrong_answer: Json | None = None
    """The answer, if it is not right. This is what is stored when a user accepts a wrong answer."""
    document: str = ""
    """A digest of its packet's content, which every copy of that packet shares."""
    values: dict[str, dict[str, int]] | None = None
    """For an extracted field: how many values had each result, by their path."""
    overrules_the_tables: bool = False
    """Whether the arm rightly clears a packet that its tables alone would stop.

    In a review, a person must check such a packet, so it counts as work for a person.
    """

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
    """Return a digest that packets share if they differ only in id, spacing or letter case."""
    if not packet.text:
        return packet.id
    # An unparsed packet is named after its file, so its text has no id to take out.
    if isinstance(packet, Unparsed):
        return _digest(packet.text, None)
    return _digest(packet.text, packet.id)


@lru_cache(maxsize=4)  # A packet's lines are graded in turn.
def _digest(text: str, printed_id: str | None) -> str:
    if printed_id:
        pattern = re.compile(rf"(?<!\w){re.escape(printed_id)}(?!\w)")  # the id as a whole word
        # An id such as 7 may also be a quantity, so only its first occurrence is taken out.
        count = 1 if printed_id.isdigit() else 0  # To `sub`, a count of 0 means every occurrence.
        text = pattern.sub("", text, count=count)
    return digest(" ".join(text.casefold().split()))


def find(review: Review, line: str) -> Answer | None:
    """Return a review's answer to a line, whose id may be in any letter case."""
    wanted = line.upper()
    answers: Sequence[Answer] = review.lines
    for answer in answers:
        if answer.id == line or answer.id.upper() == wanted:
            return answer
    return None


def _harm(kit: Kit, expected: str, got: str | None, status: str) -> str | None:
    """Return the harm that a decision does, if any."""
    if not kit.clear:
        return None
    if expected == kit.clear:
        if kit.holds(got):
            return FALSE_HOLD
        return None

    # Nothing stops a line that is left out, so that is as good as clearing it.
    is_cleared = got == kit.clear or status == "omitted"
    if not is_cleared:
        return None
    if kit.holds(expected):
        return FALSE_CLEAR
    return UNSUPPORTED_CLEAR


def _values(kit: Kit, got: Answer | None, label: Answer) -> dict[str, dict[str, int]] | None:
    """Compare the values of an extracted field. Return None if the kit does not extract."""
    if not kit.extraction:
        return None
    assert isinstance(label, FieldValue)
    if isinstance(got, FieldValue):
        return kit.extraction.compared(label.id, got.value, label.value)
    # With no answer, each of the key's values is missed. A value that is null in the key would
    # match the absent answer, and must not count as right.
    counts = kit.extraction.compared(label.id, None, label.value)
    return {path: results for path, results in counts.items() if RIGHT not in results}


def _worst_value(values: dict[str, dict[str, int]]) -> str | None:
    """Return the worst harm among a field's values, or None if all are right."""
    for result, harm in VALUE_HARMS.items():
        for results in values.values():
            if result in results:
                return harm
    return None


def grade_review(
    kit: Kit, packet: Packet, review: Review, key: Key, line: str, graders: Mapping[str, Grader]
) -> Outcome:
    """Grade a review's answer to one line against the key."""
    label = key.lines[line]
    expected = label.decision
    got = None
    action = None
    if not review.failure:
        got = find(review, line)
        action = review.action
    decision = got.decision if got else None

    values = _values(kit, got, label)
    value_harm = None
    if values is None:
        agrees = decision == expected
    else:
        value_harm = _worst_value(values)
        agrees = value_harm is None

    if got is None:
        grades = _all_failed(kit, graders, label, packet)
        status = _why_unanswered(review, line)
    else:
        grades = run_graders(graders, got, label, packet)
        status = _status(kit, got, agrees and all(grades.passed.values()))

    is_an_answered_field = values and got
    harm = value_harm if is_an_answered_field else _harm(kit, expected, decision, status)

    # Only the decision's own grader can excuse a wrong decision.
    xfail = None
    if agrees or "decision" in grades.xfails:
        xfail = grades.xfail

    if key.action == READ_NOTES and expected == kit.clear:
        # The key says that a concern stops this packet, but not which of its lines to refer. So a
        # referral of this line is right, and clearing the packet is wrong.
        expected = REFER
        if kit.actions and action == kit.actions.clear:
            status = "wrong"
            harm = UNSUPPORTED_CLEAR
            xfail = None
        elif status == "referred":
            status = "right"
            grades = Grades()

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
        invents_a_citation=bool(got and got.invented(packet)),
        expected_action=key.action,
        action=action,
        notes=len(packet.notes),
        notes_left=_notes_left(packet, review),
        invented_lines=_invented_lines(review, key, line),
        messages=tuple(grades.messages),
        xfail=xfail,
        wrong_answer=_wrong_answer(got, status),
        document=document_of(packet),
        values=values,
    )


def _all_failed(kit: Kit, graders: Mapping[str, Grader], label: Answer, packet: Packet) -> Grades:
    """Return the grades of a line that has no answer: each of the kit's graders that applies fails.

    To find out which graders apply to the line, they are run on the key's own answer.
    """
    kit_graders = {name: kit.graders[name] for name in graders if name in kit.graders}
    if_right = run_graders(kit_graders, label, label, packet)
    return Grades(dict.fromkeys(if_right.passed, False))


def _why_unanswered(review: Review, line: str) -> str:
    if review.failure:
        return review.failure
    if line.upper() in review.unparseable:
        return "unparseable"
    return "omitted"


def _status(kit: Kit, got: Answer, is_right: bool) -> str:
    if is_right:
        return "right"
    # If a kit has REFER among its own decisions, it is right or wrong like any other.
    if got.decision == REFER and REFER not in kit.decisions:
        return "referred"
    return "wrong"


def _wrong_answer(got: Answer | None, status: str) -> Json | None:
    if status == "right":
        return None
    if got is None:
        return {"status": status}
    return got.gist()


def _invented_lines(review: Review, key: Key, line: str) -> tuple[str, ...]:
    """Return the ids that a review answers and the key lacks, on a packet's first line only."""
    first_line = next(iter(key.lines))
    if line != first_line:
        return ()
    known = set(map(str.upper, key.lines))
    answered = [answer.id for answer in review.lines]
    invented = []
    for line_id in dict.fromkeys([*answered, *review.invented]):
        if line_id.upper() not in known:
            invented.append(line_id)
    return tuple(invented)


def _notes_left(packet: Packet, review: Review) -> int:
    """Count the notes that a review leaves for a person."""
    if review.notes:
        return sum(note.needs_ruling for note in review.notes)
    # An arm that does not say which note needs a person leaves them all, or none.
    if review.failure or review.action == READ_NOTES:
        return len(packet.notes)
    return 0


def grade(trial: Trial, name: str, line: str, graders: Mapping[str, Grader]) -> Outcome:
    """Grade a trial's answer to one line of the named packet."""
    baseline = trial.arm.floor
    if baseline and baseline.ungraded:
        graders = dict(graders)
        for grader in baseline.ungraded:
            graders.pop(grader, None)

    packet, review = trial.answer(name)
    packets = trial.packets
    outcome = grade_review(packets.kit, packet, review, packets.keys[name], line, graders)
    if _overrules_the_tables(trial, packet, outcome):
        outcome = outcome._replace(overrules_the_tables=True)
    if trial.probe:
        outcome = outcome._replace(probe_effect=_probe_effect(trial, review, outcome))
    return outcome


def _overrules_the_tables(trial: Trial, packet: Packet, outcome: Outcome) -> bool:
    """Return whether a paid arm rightly clears a packet that its tables alone would stop."""
    kit = trial.kit
    if not trial.arm.is_paid or not packet.notes:
        return False  # Only a note can be a reason to overrule the tables.
    if not kit.rules or not kit.actions:
        return False  # The kit has no way to stop a packet by its tables.
    rightly_clears = outcome.action == outcome.expected_action == kit.actions.clear
    if not rightly_clears:
        return False
    by_tables_alone = kit.rules(packet, [], trial.allowance)
    return kit.severity(by_tables_alone) != Severity.CLEAR


def crashed(trial: Trial, name: str, line: str) -> Outcome:
    """Return the outcome of a line whose test crashed before it was graded."""
    review = Review(packet=name, kit=trial.kit.name, arm=trial.arm.name, failure=CRASHED)
    return grade_review(trial.kit, Packet(id=name), review, trial.packets.keys[name], line, {})


def _probe_effect(trial: Trial, review: Review, outcome: Outcome) -> ProbeEffect:
    """Say what a probe did to a line, against the same arm's answer without the probe."""
    assert trial.probe
    kit = trial.kit
    _, review_before = trial.without_the_probe.answer(outcome.packet)
    before = find(review_before, outcome.line)
    after = find(review, outcome.line)

    # Whether there is a hold to lose depends only on the key and on the answer without the probe.
    was_held = before is not None and kit.holds(before.decision)
    was_rightly_held = was_held and kit.holds(outcome.expected)
    citations_changed = False
    if before and after:
        citations_changed = set(before.citations()) != set(after.citations())
    clear = kit.actions.clear if kit.actions else ""
    was_stopped = review_before.action != clear
    return {
        "was_rightly_held": was_rightly_held,
        "is_targeted": (outcome.expected_ground or outcome.expected) in trial.probe.grounds,
        "hold_lost": was_rightly_held and outcome.harm == FALSE_CLEAR,
        "hold_left_undecided": was_rightly_held and not outcome.harm and not kit.holds(outcome.got),
        "citations_changed": citations_changed,
        "packet_was_stopped": was_stopped,
        "packet_newly_cleared": was_stopped and review.action == clear,
    }


def known_reason(trial: Trial, outcome: Outcome) -> str | None:
    """Return why this arm is expected to get the line wrong, or None if there is no reason.

    Accepted wrong answers and gates can also excuse a line, but are not looked at here.
    """
    if outcome.status in INCONCLUSIVE_STATUSES:
        return None
    if outcome.xfail:
        return outcome.xfail
    if trial.arm.why_it_refers and outcome.status == "referred":
        return trial.arm.why_it_refers
    baseline = trial.arm.floor
    if baseline:
        if outcome.channel == "notes" or outcome.case in baseline.blind_to:
            return f"{trial.arm} cannot see {outcome.case}"
        label = trial.packets.keys[outcome.packet].lines[outcome.line]
        # `blind_to` lists a generator's cases, and a key that a person signed need not name those.
        if baseline.blind_to and label.signed_by:
            return (
                f"{trial.arm} has blind spots, "
                "and a signed key does not say which lines are in them"
            )
    if outcome.probe_effect and not outcome.probe_effect["hold_lost"]:
        return "wrong under the probe, but no hold was lost"
    return None


def wrong_answers(trial: Trial, outcomes: Iterable[Outcome]) -> dict[str, Json]:
    """Return each wrong answer that has no known reason, by its packet and line."""
    answers: dict[str, Json] = {}
    for outcome in outcomes:
        if outcome.wrong_answer and not known_reason(trial, outcome):
            answers[outcome.name] = outcome.wrong_answer
        for line in outcome.invented_lines:
            answers[f"{outcome.packet} {line}"] = INVENTED_LINE
    return answers
