"""Checks that a key has as many of each case and action as its plan says."""

from collections import Counter
from collections.abc import Iterator, Sequence

from recon_pytest.measure.audit.auditor import Auditor, ExpectedCounts, Json

_LARGE_INBOX = 250
"""An inbox set is large if it has at least this many packets."""
_FEWEST_STOPPED = 150
"""A large inbox set must have at least this many packets that a note stops."""


def miscounts(auditor: Auditor, plan: str, rows: Sequence[Json]) -> Iterator[str]:
    """Yields each way in which the key's counts differ from its plan's."""
    if plan == "inbox":
        yield from _inbox_miscounts(auditor, rows)
        return
    if plan not in auditor.plans:
        yield f"there is no plan called {plan}"
        return
    expected = auditor.plans[plan]
    for start in range(0, len(rows), expected.packets):
        one_round = rows[start : start + expected.packets]
        for detail in _round_miscounts(expected, one_round):
            yield f"the round from {one_round[0]['packet']} has {detail}"


def _inbox_miscounts(auditor: Auditor, rows: Sequence[Json]) -> Iterator[str]:
    """Checks that one note stops each stopped packet, and that a large set has enough of them."""
    stopped = [row for row in rows if row["action"] != auditor.clear_action]
    for row in stopped:
        if not _is_stopped_by_one_note(auditor, row):
            yield f"{row['packet']} is not stopped by exactly one note"
    if len(rows) >= _LARGE_INBOX and len(stopped) < _FEWEST_STOPPED:
        yield f"only {len(stopped)} packets are stopped by a note"


def _is_stopped_by_one_note(auditor: Auditor, row: Json) -> bool:
    """Whether the packet has just one fact or concern, and no line that its tables alone stop."""
    stopping = [note for note in row["notes"] if note["role"] in ("fact", "concern")]
    if len(stopping) != 1:
        return False
    for label in row["lines"]:
        if label["decision"] != auditor.clear and label["channel"] != "notes":
            return False
    return True


def _round_miscounts(expected: ExpectedCounts, rows: Sequence[Json]) -> Iterator[str]:
    """Checks the counts of one round, which is one whole deal of the plan.

    A set's last round may be cut short. Then it may have too few of a case, but not too many.
    """
    is_whole = len(rows) == expected.packets
    counted: Counter[str] = Counter()
    for row in rows:
        cases = [label["case"] for label in row["lines"]]
        has_a_fixed_size = expected.lines_per_packet is not None
        if has_a_fixed_size and len(cases) != expected.lines_per_packet:
            yield f"{len(cases)} lines in {row['packet']}, not {expected.lines_per_packet}"
        if expected.one_case_per_packet:
            counted[_case_of_packet(cases)] += 1
        else:
            counted.update(cases)

    if "clean" not in expected.cases:
        clean = counted.pop("clean", 0)
        planted = counted.total()
        if is_whole and clean <= planted:
            yield "no majority of clean lines"

    for row in rows:
        if row["action"] in expected.actions:
            counted[row["action"]] += 1
    planned = Counter({**expected.cases, **expected.actions})
    for name in sorted(counted | planned):
        too_many = counted[name] > planned[name]
        too_few = is_whole and counted[name] < planned[name]
        if too_many or too_few:
            yield f"{counted[name]} of {name}, where a round has {planned[name]}"


def _case_of_packet(cases_of_lines: list[str]) -> str:
    """Names a packet's case, which is that of its lines that are not clean.

    A packet with two cases gets a name such as "move+offsetting", which no plan expects.
    """
    planted = sorted(set(cases_of_lines) - {"clean"})
    return "+".join(planted) or "clean"
