"""The plugin's command-line options."""

from pathlib import Path

import pytest

from ..core.errors import ReconError
from ..core.models import Json
from ..measure.grading.selection import Selection, allowance_of
from ..measure.workspace import Workspace

IGNORED_WORKERS = pytest.StashKey[bool]()
LIVE_OPTIONS = {
    "--max-usd": ("X", "stop before the run could cost more (default 10)"),
    "--max-calls": ("N", "stop after this many calls, counting retries and resumes"),
    "--max-daily-calls": ("N", "stop after this many calls today, across all projects"),
    "--concurrency": ("N", "calls in flight (default 4)"),
    "--provider": ("NAME", "openai, for any compatible server, or anthropic"),
    "--model-url": ("URL", "the server's base URL"),
    "--max-tokens": ("N", "the ceiling on each reply"),
    "--temperature": ("X", "sent only if set"),
    "--effort": ("LEVEL", "reasoning effort, sent only if set"),
    "--rate": ("IN,OUT[,CACHED]", "USD a million tokens, for a model with no known price"),
}


def _positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def add_options(parser: pytest.Parser) -> None:
    add = parser.getgroup("recon", "document reconciliation (recon-pytest)").addoption
    add("--arm", action="append", default=[], metavar="NAME", help="grade this arm; repeatable")
    add("--set", metavar="NAME", help="the set to grade on (default core)")
    add(
        "--run",
        action="append",
        default=[],
        metavar="ID",
        help="a run to replay or, with --live, the name to buy under",
    )
    add("--inject", metavar="NAME", help="plant this probe in every packet")
    add("--allowance", type=allowance_of, metavar="X", help="how far past a limit a figure may be")
    add(
        "--scorecard",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="write .json, .md, .csv or .html; repeatable",
    )
    add("--live", action="store_true", help="buy a run for the selected packets, then grade it")
    add(
        "--sample", type=_positive, metavar="N", help="only N packets a kit, drawn across its cases"
    )
    add("--repeat", type=_positive, default=1, metavar="N", help="with --live: buy the run N times")
    add("--plan", action="store_true", help="show what --live would send and cost, and stop")
    add(
        "--model",
        action="append",
        default=[],
        metavar="NAME",
        help="the model to buy from, or whose run to replay; repeatable",
    )
    for name, (metavar, meaning) in LIVE_OPTIONS.items():
        add(name, metavar=metavar, help=f"with --live: {meaning}")


def live_options(config: pytest.Config) -> dict[str, str | None]:
    return {
        name[2:].replace("-", "_").replace("model_url", "base_url"): config.getoption(name)
        for name in LIVE_OPTIONS
    }


def selection_of(config: pytest.Config, workspace: Workspace) -> Selection:
    def from_environment() -> Json:
        from ..buy.settings import settings_to_replay

        return settings_to_replay(workspace.root, None)

    option, options = config.option, {}
    if option.repeat > 1 and not is_buying(config):
        raise ReconError("--repeat buys runs, so it needs --live")
    if any(live_options(config).values()) and not is_buying(config):
        from ..buy.settings import settings_to_replay

        options = settings_to_replay(workspace.root, live_options(config))
    return Selection(
        workspace,
        set=option.set or "core",
        arms=option.arm,
        runs=option.run,
        inject=option.inject,
        allowance=option.allowance,
        buying=is_buying(config),
        models=option.model,
        options=options,
        repeats=option.repeat,
        environment=from_environment,
    )


def is_buying(config: pytest.Config) -> bool:
    return bool(config.option.live or config.option.plan)


def keep_to_one_process(config: pytest.Config) -> None:
    """Workers would each buy, and each have the whole budget."""
    if not is_buying(config):
        return
    if getattr(config.option, "tx", None):
        raise pytest.UsageError(
            "--live buys in one process: drop --tx, then replay the run with it"
        )
    config.stash[IGNORED_WORKERS] = bool(getattr(config.option, "numprocesses", None))
    config.option.numprocesses, config.option.dist = 0, "no"
