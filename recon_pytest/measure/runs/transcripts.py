"""The transcript of a packet: every call that an arm and its judges made about it."""

import json
from difflib import unified_diff

from ...buy.store import Store
from ...buy.transcripts import ShownCall, shown
from ...core.calls import Reply
from ..grading.trials import Trial
from ..sets.packet_set import PacketSet

MOST_CHANGES = 10


def transcript(trial: Trial, packet_id: str) -> list[ShownCall]:
    """Gives the arm's calls, and then its answer."""
    run = trial.run
    if trial.reruns_pipeline:
        reply, calls, _ = trial.run_pipeline(packet_id)
        answers = [reply]
    elif run:
        calls = run.store.calls_about(packet_id)
        answers = run.attempts(packet_id)
    else:
        return []
    shown_calls = [shown(call, f"Call {number}") for number, call in enumerate(calls, 1)]
    prompt = run.manifest.prompt if run else ""
    title = "The call" if trial.arm.asks_a_model else "Its answer"
    return shown_calls + [shown(answer, title, prompt) for answer in answers]


def judges_calls(packets: PacketSet, packet_id: str) -> list[ShownCall]:
    """Gives the calls that graders made to judges about one packet.

    If several arms led to the same question, it was bought once, and is listed under the first arm.
    """
    calls = Store(packets.judges_folder).calls_about(packet_id)
    return [shown(call, f"Judge of {call.judged}") for call in calls]


def what_is_new(trial: Trial, packet_id: str) -> list[str]:
    """Shows how a pipeline's request that has no stored reply differs from a stored request."""
    calls = trial.run_pipeline(packet_id).calls
    if not (calls and trial.run):
        return []
    # The pipeline stopped at its last call, which is the one that has no stored reply.
    *replayed, wanted = calls
    used = {call.key for call in replayed}
    unused = [call for call in trial.run.store.calls_about(packet_id) if call.key not in used]
    if not unused:
        return []
    # The first stored call that was not replayed is taken to be the earlier form of `wanted`.
    before = _as_lines(unused[0])
    # The first two lines of a diff are its header.
    differences = list(unified_diff(before, _as_lines(wanted), n=0, lineterm=""))[2:]
    changed = [line for line in differences if not line.startswith("@@")]
    if not changed:
        return []
    return ["its request has changed:", *(f"  {line[:200]}" for line in changed[:MOST_CHANGES])]


def _as_lines(call: Reply) -> list[str]:
    if call.exchange:
        address = call.exchange.server + call.exchange.path
        body = json.dumps(call.exchange.request, indent=1, ensure_ascii=False)
        return [address, *body.replace("\\n", "\n").splitlines()]
    assert call.configuration
    return f"{call.configuration.model}\n{call.configuration.prompt}\n{call.prompt}".splitlines()
