"""`recon init`, `generate`, `unpack` and `settle`: making projects and sets."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..core.errors import ReconError
from ..core.text import counted
from . import common
from .common import say

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path | None, Argument(help="[default with --update: this one]")] = None,
    update: Annotated[
        bool, Option("--update", help="Bring a project's unedited cases and sets up to date.")
    ] = False,
) -> None:
    """Make a working project: cases, sets, recorded runs and examples."""
    from ..measure import starter

    if update:
        say(list(starter.update(folder or Path())) or "It is up to date.")
    elif folder:
        starter.copy_to(folder)
        say(f"Made {folder}. Next: cd {folder} && pytest")
        say("Or, to review a certificate there: recon review examples/certificate")
    else:
        raise ReconError("name a new folder, or give --update")


@app.command()
def generate(
    kit: Annotated[str | None, Argument(help="[default: every kit]")] = None,
    name: common.SetName = "core",
    seed: Annotated[int | None, Option(help="[default: the set's own]")] = None,
    packets: Annotated[
        int | None, Option(min=1, max=100_000, help="[default: the set's own]")
    ] = None,
    plan: Annotated[
        str | None,
        Option(help="core, field or inbox.  [default: the set's own, or its name, or core]"),
    ] = None,
    check: Annotated[
        bool, Option("--check", help="Write nothing, and exit 1 if the set differs.")
    ] = False,
) -> None:
    """Build a set and its key, or check it byte for byte."""
    from ..measure.sets import generated as build
    from ..measure.workspace import Workspace

    workspace, different = Workspace.here(), False
    for each in (k for k in workspace.kits(kit) if kit or k.generator):
        target = workspace.set(each, name)
        recipe = build.recipe_for(target, plan, seed, packets)
        made = f"{recipe['packets']} packets of the {recipe['plan']} plan, seed {recipe['seed']}"
        if not check:
            build.write(target, recipe)
            say(f"{target}: wrote {made}")
        elif found := list(build.differences(target, recipe)):
            different = True
            say(
                [
                    f"{target}: {len(found)} files differ from {made}",
                    *(f"  {line}" for line in found[:10]),
                ]
            )
        else:
            say(f"{target}: identical to {made}")
    raise typer.Exit(int(different))


@app.command()
def settle(
    kit: str,
    name: Annotated[str, Argument(metavar="SET")],
    items: Annotated[list[str], Argument(metavar="PACKET:LINE...")],
) -> None:
    """Accept, by name, lines on which your key overrules the rules."""
    from ..measure.sets import keygate
    from ..measure.workspace import Workspace

    workspace = Workspace.here()
    packets = workspace.existing_set(workspace.kit(kit), name)
    settled, open_items = keygate.settled(packets), keygate.open_items(packets)
    if unknown := set(items) - open_items - settled:
        raise ReconError(
            f"{min(unknown)} is not an item to settle; open: "
            f"{', '.join(sorted(open_items)) or 'none'}"
        )
    keygate.settle(packets, set(items))
    say(f"Accepted {len(set(items))}; {len(open_items - set(items))} left to settle.")


@app.command()
def unpack(kit: str, folder: Path, name: common.SetName = "core") -> None:
    """Write a set as a bundle of CSV files."""
    from ..measure.workspace import Workspace
    from ..read.bundles.writer import write_bundle

    workspace = Workspace.here()
    packets = workspace.existing_set(workspace.kit(kit), name)
    if not packets.kit.packet:
        raise ReconError(f"{kit} has no bundle format")
    write_bundle(packets.kit, map(packets.packet, packets.paths), folder)
    say(f"Wrote {counted(len(packets.paths), 'packet')} to {folder}.")
