"""What a project's rulings show about the models that read its notes."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from ...core import files
from ...core.calls import Reply
from ...core.text import counted, excerpt
from ...measure.runs.replies import PRIVATE_FOLDER
from ..probation import Check, Plan, Probation, tag_of
from ..reviewer import Reviewer

MINUTES_A_PACKET, MOST_LISTED = 3, 200


def _asked(root: Path, kit: str) -> Iterator[tuple[str, str, str]]:
    """Each kept reply's tag, time and packet."""
    folder = root / PRIVATE_FOLDER
    for path in (*folder.glob("replies/*.json"), *folder.glob("reviews/*/replies/*.json")):
        with files.reading(path):
            reply, kept = Reply.model_validate_json(files.read_text(path)), path.stat().st_mtime
        if reply.configuration:
            time = f"{datetime.fromtimestamp(kept, UTC):%Y%m%dT%H%M%S%fZ}"
            yield tag_of(kit, reply.configuration, reply.model), time, reply.packet


def trust_lines(reviewer: Reviewer, kit: str) -> Iterator[str]:
    plan = Plan.of(reviewer.workspace)
    yield (
        f"A qualified model clears packets after {plan.run} agreements in a row, and "
        f"{plan.share:.0%} are then still checked. If those checks are made, at most "
        f"{plan.bound():.1%} of the packets that only it would clear go out wrong in the long run."
    )
    entries = reviewer.project_rulings().entries
    tags = sorted(
        {each.get("checks") for each in entries if each.get("checks").startswith(f"{kit} ")}
    )
    asked = list(_asked(reviewer.workspace.root, kit)) if tags else []
    for tag in tags:
        own = sorted((time, packet) for each, time, packet in asked if each == tag)
        yield from _of_model(tag, reviewer.probation(tag), own)
    if not tags:
        yield f"No one has yet checked a model's reading of a note of {kit}."


def _of_model(tag: str, probation: Probation, asked: list[tuple[str, str]]) -> Iterator[str]:
    state = "is spot-checked" if probation.is_over else "is on probation"
    counts = f"{len(probation.checks)} checked, {len(probation.misses)} missed"
    yield f"{tag} {state}: {probation.run} agreements in a row. {counts}."
    checked = {check.packet for check in probation.checks}
    unchecked = [(time, packet) for time, packet in asked if packet not in checked]
    for miss in probation.misses:
        yield from _of_miss(miss, probation.checks, unchecked)
    if probation.is_over:
        hours = len(unchecked) * MINUTES_A_PACKET / 60
        yield (
            f"  It read {counted(len(unchecked), 'packet')} that no one checked: an estimate of at "
            f"most {hours:.1f} hours saved, at {MINUTES_A_PACKET} minutes each."
        )


def _of_miss(miss: Check, checks: list[Check], unchecked: list[tuple[str, str]]) -> Iterator[str]:
    assert miss.miss
    yield f'  Missed {miss.packet}, by {miss.miss.get("by")}: "{excerpt(miss.miss.get("note"))}"'
    good = max(
        (each.time for each in checks if each.time < miss.time and not each.miss), default=""
    )
    since = [packet for time, packet in unchecked if good < time <= miss.time]
    if since:
        more = f", and {len(since) - MOST_LISTED} more" * (len(since) > MOST_LISTED)
        names = ", ".join(since[:MOST_LISTED])
        yield f"    Read since the last good check, and not checked: {names}{more}"
