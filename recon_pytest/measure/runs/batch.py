"""Exports a run's requests as a provider's batch file, and imports the results."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache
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
from ..grading.trials import Trial
from ..workspace import Workspace
from .purchase import Purchase
from .run import Run

ORIGIN = "batch file"
MAX_REQUESTS = {"openai": 50_000, "anthropic": 100_000}
MAX_FILE_BYTES = {"openai": 200_000_000, "anthropic": 256_000_000}
MAX_RESULT_BYTES = 1_000_000_000


def custom_id(run: Run, packet: str) -> str:
    """Gives the id of a packet's request in a batch file.

    Providers allow only short, plain ids, so the id is made of digests.
    """
    manifest = run.manifest
    run_and_packet = digest(f"{manifest.kit}/{manifest.set}/{run.id}/{packet}")
    return f"{run_and_packet}-{manifest.scope[packet].request}"


def export(purchase: Purchase) -> tuple[str, list[Run]]:
    """Gives the text of a batch file of the unanswered requests, and the runs that they are for."""
    settings = purchase.settings
    provider = settings.provider
    if provider == "anthropic" and settings.temperature is not None:
        raise ReconError("Anthropic's batches take no temperature: unset RECON_TEMPERATURE")
    runs = []
    bodies = {}
    for planned, run in purchase.open_runs():
        runs.append(run)
        for question, request in planned.plan.calls:
            body = PROVIDERS[provider].body(settings, request, run.manifest.max_tokens)
            bodies[custom_id(run, question.packet.id)] = body

    if len(bodies) > MAX_REQUESTS[provider]:
        most = f"{MAX_REQUESTS[provider]:,} requests"
        raise InputError(f"a batch holds at most {most}: export a kit at a time")
    text = _for_anthropic(bodies) if provider == "anthropic" else _for_openai(bodies)
    if len(text) > MAX_FILE_BYTES[provider]:
        most = f"{MAX_FILE_BYTES[provider] / 1e6:g} MB"
        advice = "export a kit at a time, or use --packets"
        raise InputError(f"a batch file may be at most {most}: {advice}")
    return text, runs


def _for_anthropic(bodies: dict[str, Json]) -> str:
    requests = [{"custom_id": name, "params": body} for name, body in bodies.items()]
    return json.dumps({"requests": requests}) + "\n"


def _for_openai(bodies: dict[str, Json]) -> str:
    rows = []
    for name, body in bodies.items():
        row = {"custom_id": name, "method": "POST", "url": "/v1/chat/completions", "body": body}
        rows.append(json.dumps(row) + "\n")
    return "".join(rows)


def _result_rows(path: Path) -> Iterator[tuple[int, Json]]:
    for number, line in enumerate(files.read_text(path, MAX_RESULT_BYTES).split("\n"), 1):
        if not line.strip():
            continue
        with files.reading(path, number):
            row = json.loads(line)
        has_an_id = isinstance(row, dict) and "custom_id" in row
        if not (has_an_id and row.keys() & {"response", "result", "error"}):
            cause = "it is not a batch result: it needs custom_id, and a response, result or error"
            raise InputError(cause, number, path)
        yield number, row


def _reply(row: Json, price: Price, whole_prompt: str) -> Reply:
    """Reads one row of a result file. Anthropic's rows have `result`, and OpenAI's do not."""
    error = None
    if "result" in row:
        provider = PROVIDERS["anthropic"]
        result = row["result"]
        body = result.get("message")
        if result["type"] != "succeeded":
            error = result.get("error") or result["type"]
    else:
        provider = PROVIDERS["openai"]
        response = row.get("response") or {}
        body = response.get("body")
        if response.get("status_code", 200) != 200:
            error = body or "rejected"
        error = row.get("error") or error
    if error or not body:
        return Reply(stop="call-failed", error=error_text(error)[:500])
    received = Received()
    provider.feed(body, received)
    return reply_from(provider, received, price, whole_prompt)


def _exported_prompt(trial: Trial, run: Run, packet: str) -> str:
    """Rebuilds the user message that was exported for a packet.

    Gives an empty text if the packet or the prompt has changed since the export.
    """
    if packet not in trial.packets.paths:
        return ""
    request = Question(trial.kit, trial.arm, trial.packet(packet), trial.allowance).request()
    if request and request.hash == run.manifest.scope[packet].request:
        return request.user
    return ""


def _exported_requests(workspace: Workspace) -> dict[str, tuple[Trial, Run, str]]:
    """Gives the trial, run and packet of each request that was ever exported, by its id."""
    exported = {}
    for packets, run in workspace.runs():
        is_shipped = run.folder.parent != packets.runs_folder
        if run.manifest.origin == ORIGIN and not is_shipped:
            trial = Selection(workspace).of_run(packets, run)
            for packet in run.packets_needing_a_call():
                exported[custom_id(run, packet)] = (trial, run, packet)
    return exported


def import_results(
    workspace: Workspace, paths: list[Path], origin: str | None, rate: Sequence[Decimal] | None
) -> dict[Run, Counter[str]]:
    """Stores the replies in these result files, and counts for each run what became of them.

    `origin` says where the results came from, and defaults to the files' names. `rate` is the
    user's own price for tokens, if any. Every row is read before any is stored, so that a bad file
    changes nothing.
    """
    exported = _exported_requests(workspace)
    replies: defaultdict[Run, list[Reply]] = defaultdict(list)
    for path in paths:
        for number, row in _result_rows(path):
            request_id = str(row["custom_id"])
            if request_id not in exported:
                cause = f"{request_id!r} belongs to no run that was exported here"
                raise InputError(cause, number, path)
            trial, run, packet = exported[request_id]
            prompt = _exported_prompt(trial, run, packet)
            price = _price(run.manifest.model, tuple(rate or ()))
            try:
                reply = _reply(row, price, run.manifest.prompt + prompt)
            except (ValueError, TypeError, KeyError, AttributeError):
                cause = "it is in neither provider's result format"
                raise InputError(cause, number, path) from None
            reply.packet = packet
            reply.prompt = prompt
            reply.request_hash = str(run.manifest.scope[packet].request)
            replies[run].append(reply)
    if not replies:
        raise InputError("it holds no results", None, paths[0])
    origin = origin or ", ".join(path.name for path in paths)
    return {run: _save(run, replies[run], origin) for run in replies}


@cache
def _price(model: str, rate: tuple[Decimal, ...]) -> Price:
    return Price(model, rate or None, batch=True)


def _save(run: Run, replies: list[Reply], origin: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    with files.reading(run.folder), run.store.locked(f"run {run.id} is being bought"):
        answered = run.answered()
        new = []
        for reply in replies:
            if reply.packet in answered:
                counts["already there, and kept"] += 1
            elif reply.stop in FAILED_CALLS:
                counts["failed"] += 1
                new.append(reply)
            else:
                counts["imported"] += 1
                new.append(reply)
                answered.add(reply.packet)
        if new:
            run.save(*new)
        if counts["imported"]:
            origins = [*run.manifest.imported_from, origin]
            run.write_manifest(run.manifest.model_copy(update={"imported_from": origins}))
    return counts
