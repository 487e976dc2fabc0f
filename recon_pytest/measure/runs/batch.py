"""A run's requests as a provider's batch file, and the result file back into the run."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path

from ...buy.prices import Price
from ...buy.providers import PROVIDERS, Received
from ...buy.receipts import error_text, reply_from
from ...core import files
from ...core.arms.answering import Question
from ...core.calls import FAILED_CALLS, Reply, digest
from ...core.errors import InputError, ReconError
from ...core.models import Json
from ..grading.selection import Selection
from ..sets.packet_set import PacketSet
from ..workspace import Workspace
from .purchase import Purchase
from .run import Run

ORIGIN = "batch file"
MAX_REQUESTS = {"openai": 50_000, "anthropic": 100_000}
MAX_FILE_BYTES = {"openai": 200_000_000, "anthropic": 256_000_000}
MAX_RESULT_BYTES = 1_000_000_000


def custom_id(run: Run, packet: str) -> str:
    manifest = run.manifest
    return (
        digest(f"{manifest.kit}/{manifest.set}/{run.id}/{packet}")
        + f"-{manifest.scope[packet].request}"
    )


def export(purchase: Purchase) -> tuple[str, list[Run]]:
    """The requests that have no reply yet, and the runs that wait for them."""
    settings = purchase.settings
    if settings.provider == "anthropic" and settings.temperature is not None:
        raise ReconError("Anthropic's batches take no temperature: unset RECON_TEMPERATURE")
    opened = purchase.open_runs()
    bodies = {
        custom_id(run, question.packet.id): PROVIDERS[settings.provider].body(
            settings, request, run.manifest.max_tokens
        )
        for planned, run in opened
        for question, request in planned.plan.calls
    }
    if len(bodies) > MAX_REQUESTS[settings.provider]:
        raise InputError(
            f"a batch holds at most {MAX_REQUESTS[settings.provider]:,} requests: export a kit "
            "at a time"
        )
    if settings.provider == "anthropic":
        text = (
            json.dumps(
                {"requests": [{"custom_id": name, "params": body} for name, body in bodies.items()]}
            )
            + "\n"
        )
    else:
        rows = (
            {"custom_id": n, "method": "POST", "url": "/v1/chat/completions", "body": b}
            for n, b in bodies.items()
        )
        text = "".join(json.dumps(row) + "\n" for row in rows)
    if len(text) > MAX_FILE_BYTES[settings.provider]:
        raise InputError(
            f"a batch file may be at most {MAX_FILE_BYTES[settings.provider] / 1e6:g} MB: export a "
            "kit at a time, or use --packets"
        )
    return text, [run for _, run in opened]


def _rows(path: Path) -> Iterator[tuple[int, Json]]:
    for number, line in enumerate(files.read_text(path, MAX_RESULT_BYTES).split("\n"), 1):
        if line.strip():
            with files.reading(path, number):
                row = json.loads(line)
                if not (
                    isinstance(row, dict)
                    and "custom_id" in row
                    and row.keys() & {"response", "result", "error"}
                ):
                    raise ValueError(
                        "it is not a batch result: it needs custom_id, and a response, result or "
                        "error"
                    )
            yield number, row


def _reply(row: Json, price: Price, whole_prompt: str) -> Reply:
    if "result" in row:
        provider, body = PROVIDERS["anthropic"], row["result"].get("message")
        error = (
            None
            if row["result"]["type"] == "succeeded"
            else row["result"].get("error") or row["result"]["type"]
        )
    else:
        response = row.get("response") or {}
        provider, body = PROVIDERS["openai"], response.get("body")
        error = row.get("error") or (
            None if response.get("status_code", 200) == 200 else body or "rejected"
        )
    if error or not body:
        return Reply(stop="call-failed", error=error_text(error)[:500])
    provider.feed(body, received := Received())
    return reply_from(provider, received, price, whole_prompt)


def _prompt(workspace: Workspace, packets: PacketSet, run: Run, name: str) -> str:
    """What was exported, if the packet and the prompt still give it."""
    trial = Selection(workspace).of_run(packets, run)
    request = (
        Question(trial.kit, trial.arm, trial.packet(name), trial.allowance).request()
        if name in packets.paths
        else None
    )
    return request.user if request and request.hash == run.manifest.scope[name].request else ""


def import_results(
    workspace: Workspace, paths: list[Path], origin: str | None, rate: Sequence[Decimal] | None
) -> dict[Run, Counter[str]]:
    """Reads every row before it writes one, so that a bad file changes nothing."""
    waiting = {
        custom_id(run, name): (packets, run, name)
        for packets, run in workspace.runs()
        if run.manifest.origin == ORIGIN
        for name in run.calls()
    }
    replies: list[tuple[Run, Reply]] = []
    for path in paths:
        for number, row in _rows(path):
            if str(row["custom_id"]) not in waiting:
                raise InputError(
                    f"{row['custom_id']!r} belongs to no run that was exported here", number, path
                )
            packets, run, name = waiting[row["custom_id"]]
            prompt, manifest = _prompt(workspace, packets, run, name), run.manifest
            try:
                reply = _reply(
                    row, Price(manifest.model, rate, batch=True), manifest.prompt + prompt
                )
            except (ValueError, TypeError, KeyError, AttributeError):
                raise InputError(
                    "it is in neither provider's result format", number, path
                ) from None
            reply.packet, reply.prompt = name, prompt
            reply.request_hash = str(manifest.scope[name].request)
            replies.append((run, reply))
    if not replies:
        raise InputError("it holds no results", None, paths[0])
    return _save(replies, origin or ", ".join(path.name for path in paths))


def _save(replies: list[tuple[Run, Reply]], origin: str) -> dict[Run, Counter[str]]:
    counts: dict[Run, Counter[str]] = {run: Counter() for run, _ in replies}
    for run, count in counts.items():
        with files.reading(run.folder), run.store.locked(f"run {run.id} is being bought"):
            answered = run.answered()
            new = []
            for reply in (reply for of_run, reply in replies if of_run is run):
                if reply.packet in answered:
                    count["already there, and kept"] += 1
                    continue
                new.append(reply)
                if reply.stop in FAILED_CALLS:
                    count["failed"] += 1
                else:
                    count["imported"] += 1
                    answered.add(reply.packet)
            if new:
                run.save(*new)
            if count["imported"]:
                origins = [*run.manifest.imported_from, origin]
                run.write_manifest(run.manifest.model_copy(update={"imported_from": origins}))
    return counts
