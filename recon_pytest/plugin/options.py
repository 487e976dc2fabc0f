"""The plugin's command-line options.

Only the `--recon-` forms are registered, so that they never clash with a project's own options.
A short form such as `--arm` is rewritten to the long one, unless the project has taken it.
"""

from argparse import Namespace
from pathlib import Path
from typing import Any

import pytest

from ..core.errors import ReconError
from ..core.models import Json
from ..measure.grading.selection import Selection, allowance_of
from ..measure.workspace import Workspace

IGNORED_WORKERS = pytest.StashKey[bool]()
"""Whether -n was given and ignored, because the command buys."""
TYPED_OPTIONS = pytest.StashKey[Namespace]()
"""The options that the user typed, without those of `addopts`."""
PROJECTS_OWN_FLAGS = pytest.StashKey[list[str]]()
"""The short forms in this command that belong to the project, and not to this plugin."""


def _positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


_REPEATABLE: Json = {"action": "append", "default": []}
OPTIONS: dict[str, Json] = {
    "arm": {"metavar": "NAME", "help": "grade this arm; repeatable", **_REPEATABLE},
    "set": {"metavar": "NAME", "help": "the set to grade on (default: the project's sets)"},
    "run": {
        "metavar": "ID",
        "help": "a run to replay or, with --live, the name to buy under",
        **_REPEATABLE,
    },
    "inject": {"metavar": "NAME", "help": "plant this probe in every packet"},
    "allowance": {
        "metavar": "X",
        "type": allowance_of,
        "help": "how far past a limit a number may be",
    },
    "scorecard": {
        "metavar": "PATH",
        "type": Path,
        "help": "write .json, .md, .csv or .html; repeatable",
        **_REPEATABLE,
    },
    "live": {"action": "store_true", "help": "buy a run for the selected packets, then grade it"},
    "sample": {
        "metavar": "N",
        "type": _positive,
        "help": "only N packets a kit, drawn across its cases",
    },
    "repeat": {
        "metavar": "N",
        "type": _positive,
        "default": 1,
        "help": "with --live: buy the run N times",
    },
    "plan": {"action": "store_true", "help": "show what --live would send and cost, and stop"},
    "model": {
        "metavar": "NAME",
        "help": "the model to buy from, or whose run to replay; repeatable",
        **_REPEATABLE,
    },
}
LIVE_OPTIONS = {
    "max-usd": ("X", "stop before the run could cost more (default 10)"),
    "max-calls": ("N", "stop after this many calls, counting retries and resumes"),
    "max-daily-calls": ("N", "stop after this many calls today, across all projects"),
    "concurrency": ("N", "calls in flight (default 4)"),
    "provider": ("NAME", "openai, for any compatible server, or anthropic"),
    "model-url": ("URL", "the server's base URL"),
    "max-tokens": ("N", "the ceiling on each reply"),
    "temperature": ("X", "sent only if set"),
    "effort": ("LEVEL", "reasoning effort, sent only if set"),
    "rate": ("IN,OUT[,CACHED]", "USD a million tokens, for a model with no known price"),
}


def add_options(parser: pytest.Parser) -> None:
    title = "recon-pytest (leave out `recon-`, as in --arm, unless your project has that option)"
    group = parser.getgroup("recon", title)
    for name, settings in OPTIONS.items():
        group.addoption(f"--recon-{name}", **settings)
    for name, (metavar, meaning) in LIVE_OPTIONS.items():
        group.addoption(f"--recon-{name}", metavar=metavar, help=f"with --live: {meaning}")


def prepare_options(config: pytest.Config, parser: pytest.Parser, args: list[str]) -> None:
    """Rewrites each short form in `args`, once the project's own options are all known."""
    short_forms = {f"--{name}" for name in (*OPTIONS, *LIVE_OPTIONS)}
    _, unknown_to_pytest = parser.parse_known_and_unknown_args(args)
    config.stash[PROJECTS_OWN_FLAGS] = []
    for index, argument in enumerate(args):
        flag = argument.partition("=")[0]
        if flag not in short_forms:
            continue
        # pytest knows a short form only if the project, or another plugin, has registered it.
        if argument in unknown_to_pytest:
            args[index] = f"--recon-{argument.removeprefix('--')}"
        else:
            config.stash[PROJECTS_OWN_FLAGS].append(flag)

    # `args` starts with the arguments of `addopts`, and ends with those that the user typed.
    first_typed = len(args) - len(config.invocation_params.args)
    config.stash[TYPED_OPTIONS] = parser.parse_known_args(args[first_typed:])


def option(config: pytest.Config, name: str) -> Any:
    return config.getoption(f"recon_{name.replace('-', '_')}")


def is_buying(config: pytest.Config) -> bool:
    return bool(option(config, "live") or option(config, "plan"))


def is_about_arms(config: pytest.Config) -> bool:
    return bool(option(config, "arm") or option(config, "run") or is_buying(config))


def is_about_the_plugin(config: pytest.Config) -> bool:
    """Whether the command names something that only this plugin's tests have."""
    return bool(is_about_arms(config) or option(config, "set") or option(config, "inject"))


def asks_for_everything(config: pytest.Config) -> bool:
    """Whether the user has typed nothing that selects tests."""
    typed = vars(config.stash.get(TYPED_OPTIONS, config.option))
    selecting = ("file_or_dir", "keyword", "markexpr", "deselect", "ignore", "lf", "stepwise")
    return not (is_about_the_plugin(config) or any(typed.get(name) for name in selecting))


def live_options(config: pytest.Config) -> dict[str, str | None]:
    """Gives the options for buying, keyed by the names of their fields in `Settings`."""
    options = {name.replace("-", "_"): option(config, name) for name in LIVE_OPTIONS}
    options["base_url"] = options.pop("model_url")
    return options


def selection_of(config: pytest.Config, workspace: Workspace) -> Selection:
    """Gives the sets, arms and runs that the options select."""

    # `buy.settings` is imported only where it is needed: it is slow, and free arms do without it.
    def read_environment() -> Json:
        from ..buy.settings import replay_settings_in_environment

        return replay_settings_in_environment(workspace.root)

    if option(config, "repeat") > 1 and not is_buying(config):
        raise ReconError("--repeat buys runs, so it needs --live")
    # In a replay, an option such as --temperature asks for a run that was bought with it.
    required_settings = {}
    if any(live_options(config).values()) and not is_buying(config):
        from ..buy.settings import replay_settings_in_options

        required_settings = replay_settings_in_options(workspace.root, live_options(config))
    return Selection(
        workspace,
        set=option(config, "set"),
        arms=option(config, "arm"),
        runs=option(config, "run"),
        inject=option(config, "inject"),
        allowance=option(config, "allowance"),
        buying=is_buying(config),
        models=option(config, "model"),
        options=required_settings,
        repeats=option(config, "repeat"),
        environment=read_environment,
    )


def keep_to_one_process(config: pytest.Config) -> None:
    """Turns xdist off for a command that buys.

    Each worker would otherwise buy the same calls, and have the whole budget to itself.
    """
    if not is_buying(config):
        return
    if config.getoption("tx", None):
        raise pytest.UsageError(
            "--live buys in one process: drop --tx, then replay the run with it"
        )
    config.stash[IGNORED_WORKERS] = bool(config.getoption("numprocesses", None))
    config.option.numprocesses = 0
    config.option.dist = "no"
