"""`recon map`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from ..core.errors import InputError
from ..core.text import columns, counted, excerpt
from . import common
from .common import say

app = typer.Typer()


@app.command("map")
def map_(
    path: Annotated[Path, Argument(help="A bundle: a folder, a workbook or a CSV file.")],
    kit: common.KitName = None,
    settings: common.SettingsFile = None,
) -> None:
    """Show how a bundle's columns are read, and write a recon.toml in which to mark the rest."""
    from ..formats.bundles import survey
    from ..formats.bundles.contents import holds_tables, settings_file
    from ..formats.bundles.headers import UNDECIDED
    from ..store import mapping
    from ..store.sources import Finder
    from ..store.workspace import Workspace

    if not (path.is_dir() or (path.exists() and holds_tables(path))):
        raise InputError("it is no folder, workbook or CSV file", None, path)
    workspace, file = Workspace.here(), settings_file(path, settings)
    finder = Finder(workspace, workspace.kit(kit) if kit else None, file if file.exists() else None)
    found, contents = finder.contents(path)
    tables = survey.tables(contents)
    if not tables:
        raise InputError("it holds no CSV file or workbook that can be read", None, path)
    loose = survey.loose(contents, tables)
    mapping.offer(file, contents.tables, tables, loose)
    undecided = len(loose)
    for table in tables:
        say(f"{table.sheet.label} is the {found.name} table {table.table.name}:")
        rows = [
            (c.heading, c.meaning + f" {c.proposal}" * bool(c.proposal), ", ".join(c.samples))
            for c in table.columns
        ]
        say(columns([("heading", "read as", "sample values"), *rows], "  "))
        if table.lacking:
            say(f"  It needs a column for each of: {', '.join(table.lacking)}.")
        undecided += sum(column.meaning == UNDECIDED for column in table.columns)
    if loose:
        say(["In no table:", *columns([(excerpt(e.key, 50), e.description) for e in loose], "  ")])
    if undecided:
        say(
            f'{file} has {counted(undecided, "line")} for you. Replace each "?", and check '
            "each proposal."
        )
    elif not any(table.lacking for table in tables):
        say("Every column, sheet and file is accounted for.")
