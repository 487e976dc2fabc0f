"""The transcript of a packet: every call that an arm and its judges made about it."""

from ...buy.store import Store
from ...buy.transcripts import ShownCall, shown
from ..grading.trials import Trial
from ..sets.packet_set import PacketSet


def transcript(trial: Trial, packet_id: str) -> list[ShownCall]:
    """Gives the arm's calls, and then its answer."""
    run = trial.run
    if trial.reruns:
        reply, calls, _ = trial.run_pipeline(packet_id)
        answers = [reply]
    elif run:
        calls = run.store.calls_about(packet_id)
        answers = run.attempts(packet_id)
    else:
        return []
    shown_calls = [shown(call, f"Call {number}") for number, call in enumerate(calls, 1)]
    prompt = run.manifest.prompt if run else ""
    caller = "The call" if trial.arm.asks_a_model else "Its answer"
    return shown_calls + [shown(answer, caller, prompt) for answer in answers]


def judges_calls(packets: PacketSet, packet_id: str) -> list[ShownCall]:
    """A question that several arms raised was bought once, and is listed under the first."""
    calls = Store(packets.judges_folder).calls_about(packet_id)
    return [shown(call, f"Judge of {call.judged}") for call in calls]
