"""`recon map` and `recon read`: how a bundle is understood."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ..core.errors import InputError, ReconError
from ..core.text import columns, counted, csv_text, excerpt
from . import common
from .common import complain, say

if TYPE_CHECKING:
    from ..core.kit import Kit
    from ..read.bundles.contents import Contents
    from ..read.bundles.survey import Choice

app = typer.Typer()
BundlePath = Annotated[Path, Argument(help="A bundle: a folder, a workbook, a CSV file or a PDF.")]
MOST_DOUBTS = 40


def _open(path: Path, kit: str | None, settings: Path | None) -> "tuple[Kit, Contents]":
    from ..measure.workspace import Workspace
    from ..read.bundles.contents import holds_tables
    from ..read.sources import Finder

    if not (path.is_dir() or (path.exists() and holds_tables(path))):
        raise InputError("it is no folder, workbook, CSV file or PDF", None, path)
    workspace, given = Workspace.here(), settings if settings and settings.exists() else None
    found, contents = Finder(workspace, workspace.kit(kit) if kit else None, given).contents(path)
    if not (contents.segments or contents.unread_sheets()):
        contents.require_headers()
        raise InputError("it holds no table that can be read", None, path)
    return found, contents


@app.command("map")
def map_(
    path: BundlePath,
    kit: common.KitName = None,
    settings: common.SettingsFile = None,
    table: Annotated[
        list[str] | None,
        Option(metavar="TITLE", help="Of a PDF's tables, read only this one; repeatable."),
    ] = None,
) -> None:
    """List all that needs a person in a bundle, and write a recon.toml in which to settle it."""
    from ..read.bundles.settings_files import settings_file
    from ..read.bundles.survey import PDF_TABLES, Survey
    from ..read.mapping import editing

    file = settings_file(path, settings)
    if table:
        _, contents = _open(path, kit, settings)
        with editing(file, contents.tables) as written:
            written.choose_tables(contents, table)
    needed: dict[tuple[str, ...], Choice] = {}
    for _ in range(2):  # once its proposals are in, the tables can be joined, and may ask for more
        found, contents = _open(path, kit, settings)
        kit, choices = found.name, Survey(found, contents).choices()
        new = {each.place: each for each in choices if each.is_needed}
        with editing(file, contents.tables) as written:
            for choice in new.values():
                written.offer(choice)
        needed |= new
        if not any(each.is_sure for each in new.values()):
            break
    say(_columns(choices))
    tables = [(each.name, each.value, each.about) for each in choices if each.topic == PDF_TABLES]
    if tables[1:]:
        say([f"{PDF_TABLES} (--table TITLE chooses):", *columns(tables, "  ")])
    if contents.settings.notices:
        say(contents.settings.notices)
    if not needed:
        say("Every column, sheet and file is accounted for.")
        return
    rows = (
        (each.packets or "", excerpt(each.name, 50), _offered(each), excerpt(each.about, 70))
        for each in sorted(needed.values(), key=lambda each: -each.packets)
    )
    say(["", *columns([("packets", "needs a person", "proposal", ""), *rows])])
    say(f'{file} has {counted(len(needed), "line")} for you. Replace each "?", and check the rest.')


def _offered(choice: "Choice") -> str:
    return (
        "" if not choice.proposal else choice.proposal if choice.is_sure else f"{choice.proposal}?"
    )


def _columns(choices: "list[Choice]") -> Iterator[str]:
    headings = [
        each for each in choices if each.place[0] == "headings" and " is the " in each.topic
    ]
    for topic in dict.fromkeys(each.topic for each in headings):
        rows = ((e.name, e.value or "?", e.about) for e in headings if e.topic == topic)
        yield from (f"{topic}:", *columns([("heading", "read as", "sample values"), *rows], "  "))


@app.command()
def read(
    path: BundlePath,
    kit: common.KitName = None,
    table: Annotated[str | None, Option(metavar="NAME", help="[default: the kit's first]")] = None,
    settings: common.SettingsFile = None,
) -> None:
    """Print a table as it was understood, as CSV. What is left out or doubted goes to stderr."""
    from ..read.bundles.understood import Understood

    _, contents = _open(path, kit, settings)
    tables = {each.name: each for each in contents.tables.tables}
    if table and table not in tables:
        raise ReconError(f"unknown table {table!r}; known: {', '.join(tables)}")
    understood = Understood(contents, tables[table] if table else contents.tables.main)
    if not understood.segments:
        raise InputError(f"it has no table {understood.table.name!r}", None, path)
    sys.stdout.write(csv_text([[*understood.columns, "source"], *understood.rows()]))
    doubts = list(understood.left_out())
    for doubt in doubts[:MOST_DOUBTS]:
        complain(doubt)
    if doubts[MOST_DOUBTS:]:
        complain(f"and {len(doubts) - MOST_DOUBTS} more, which `recon map` lists")
