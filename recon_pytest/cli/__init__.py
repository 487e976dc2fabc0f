"""The `recon` command. Each command imports what it needs, so that start-up stays quick."""

import atexit
import gc
import os
import sys

import typer

from ..core.errors import ReconError
from . import look, mapping, measure, packing, qualify, review, rulings, runs, sets
from .common import complain

app = typer.Typer(
    help="Review packets, and measure whether a model is worth paying for on them.",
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
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ReconError, OSError) as error:
        complain(error)
        sys.exit(2)
