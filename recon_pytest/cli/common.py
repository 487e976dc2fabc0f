"""Options and output that several commands share."""

import sys
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.text import for_terminal
from ..core.values import number


def figure(text: str) -> Decimal:
    return number(str(text), "point")


Paths = Annotated[
    list[Path], Argument(help="Packets, folders of packets, or bundles.", show_default=False)
]
KitName = Annotated[
    str | None,
    Option("--kit", metavar="KIT", help="The kit, if it cannot be told or not all are meant."),
]
SetName = Annotated[str, Option("--set", metavar="NAME", help="The set.")]
SettingsFile = Annotated[
    Path | None, Option("--settings", help="A bundle's settings, if not the recon.toml beside it.")
]
Allowance = Annotated[
    Decimal | None, Option(parser=figure, metavar="X", help="How far past a limit a figure may be.")
]
Model = Annotated[str | None, Option(help="The model, if not RECON_MODEL.")]
Provider = Annotated[str | None, Option(help="openai, for any compatible server, or anthropic.")]
MaxTokens = Annotated[int | None, Option(help="The ceiling on each reply.")]
MaxUsd = Annotated[
    str | None, Option(metavar="X", help="Stop before more could be spent.  [default: 10]")
]
MaxCalls = Annotated[int | None, Option(help="Stop after this many calls.")]
Concurrency = Annotated[int | None, Option(help="Calls in flight.  [default: 4]")]
Plan = Annotated[bool, Option("--plan", help="Show what would be sent and its cost, and stop.")]
RulingsFile = Annotated[
    Path | None, Option("--rulings", help="People's rulings on notes.  [default: rulings.csv]")
]
Rate = Annotated[
    str | None,
    Option(metavar="IN,OUT[,CACHED]", help="USD a million tokens, if the price is not known."),
]


def say(lines: str | Iterable[str], *, aside: bool = False) -> None:
    text = lines if isinstance(lines, str) else "\n".join(lines)
    print(for_terminal(text), file=sys.stderr if aside else sys.stdout, flush=True)


def complain(error: object) -> None:
    say(f"recon: {error}", aside=True)
