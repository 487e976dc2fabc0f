"""The `recon` command. Each command imports what it needs, so that start-up stays quick."""

import atexit
import gc
import os
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from ..core.errors import ReconError
from . import look, mapping, measure, packing, qualify, review, rulings, runs, sets
from .common import complain

HELP = """Check documents against rules, and measure whether a model is worth paying for on them.

A job, such as releasing produce on its pesticide results, is called a kit. `recon COMMAND --help`
describes each command.
"""
GROUPS = {
    "Start here": ("init", "review", "board", "compare"),
    "When a review asks for a person": ("look", "map", "read", "notes", "confirm"),
    "Holds and rulings": ("hold", "lift", "rulings", "withdraw"),
    "Letting a model read the notes": ("qualify", "trust"),
    "Sets of labelled documents, for engineers": ("pack", "settle", "unpack", "generate", "sweep"),
    "Runs, which are a model's stored answers, for engineers": (
        "runs",
        "cost",
        "transcript",
        "import",
        "batch",
    ),
}


class GroupedCommands(TyperGroup):
    """Lists the commands by who needs them."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        widest = max(map(len, self.commands))
        for heading, names in GROUPS.items():
            rows = []
            for name in names:
                summary = self.commands[name].get_short_help_str(limit=200)
                rows.append((name.ljust(widest), summary))
            with formatter.section(heading):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=GroupedCommands,
    help=HELP,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (review, mapping, look, rulings, qualify, sets, packing, measure, runs):
    app.add_typer(module.app)


def main() -> None:
    # A packet may hold characters that a Windows console or a C locale cannot encode.
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    gc.set_threshold(20_000)  # grading keeps many small objects, and makes few cycles
    atexit.register(gc.freeze)  # nothing needs collecting as the process ends
    run(sys.argv[1:])


def run(arguments: list[str]) -> None:
    try:
        app(arguments, prog_name="recon")
    except BrokenPipeError:  # A reader such as `head` has closed the pipe.
        # Python flushes stdout at exit, which would fail again, so point stdout at nothing.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ReconError, OSError) as error:
        complain(error)
        sys.exit(2)
