"""Options and output that several commands share."""

import sys
from collections.abc import Callable, Iterable
from decimal import Decimal
from inspect import signature
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

from ..core.text import for_people, for_terminal
from ..core.values import number

T = TypeVar("T")


def parse_number(text: str) -> Decimal:
    """Reads an option's value as a number, with a point as its decimal mark."""
    return number(str(text), "point")


# Each type below declares an argument or an option for typer, as in `kit: common.Kit`.
Paths = Annotated[
    list[Path],
    Argument(help="Files or folders: spreadsheets, PDFs or texts.", show_default=False),
]
Kit = Annotated[str, Argument(help="The job: residue, transfer, meal, or one of your own.")]
KitName = Annotated[
    str | None,
    Option("--kit", metavar="KIT", help="The job: residue, transfer, meal, or one of your own."),
]
SetName = Annotated[str, Option("--set", metavar="NAME", help="The set of labelled documents.")]
SettingsFile = Annotated[
    Path | None,
    Option("--settings", help="The answers to `recon map`.  [default: recon.toml, with the files]"),
]
RulingsFile = Annotated[
    Path | None, Option("--rulings", help="The sheet of people's rulings.  [default: rulings.csv]")
]
Allowance = Annotated[
    Decimal | None,
    Option(parser=parse_number, metavar="X", help="How far past a limit a number may be."),
]
Model = Annotated[
    str | None, Option(metavar="NAME", help="The model to ask.  [default: RECON_MODEL]")
]
Provider = Annotated[str | None, Option(help="openai, for any compatible server, or anthropic.")]
MaxTokens = Annotated[int | None, Option(help="The most tokens in each reply.")]
MaxUsd = Annotated[
    str | None, Option(metavar="X", help="The most dollars to spend.  [default: 10]")
]
MaxCalls = Annotated[int | None, Option(help="Stop after this many calls to the model.")]
Concurrency = Annotated[int | None, Option(help="How many calls to make at once.  [default: 4]")]
Plan = Annotated[bool, Option("--plan", help="Show what would be sent and its cost, and stop.")]
Rate = Annotated[
    str | None,
    Option(metavar="IN,OUT[,CACHED]", help="Dollars a million tokens, if the price is not known."),
]


def with_options(options: type[T]) -> Callable[[Callable[[T], None]], Callable[..., None]]:
    """Makes a decorator for a command whose options are the fields of a dataclass.

    The decorated function is called with one instance of that dataclass.
    """

    def decorate(function: Callable[[T], None]) -> Callable[..., None]:
        def command(**given: Any) -> None:
            function(options(**given))

        # Typer builds a command from these four attributes.
        command.__name__ = function.__name__
        command.__doc__ = function.__doc__
        command.__annotations__ = options.__annotations__
        vars(command)["__signature__"] = signature(options)
        return command

    return decorate


def say(lines: str | Iterable[str], *, aside: bool = False) -> None:
    """Prints a text or its lines. An aside goes to stderr."""
    text = lines if isinstance(lines, str) else "\n".join(lines)
    stream = sys.stderr if aside else sys.stdout
    print(for_terminal(text), file=stream, flush=True)


def tell(lines: str | Iterable[str]) -> None:
    """Prints like `say`, but leaves out digests and heights on a page, which no reviewer needs."""
    if isinstance(lines, str):
        lines = [lines]
    say([for_people(line) for line in lines])


def complain(error: object) -> None:
    say(for_people(f"recon: {error}"), aside=True)
