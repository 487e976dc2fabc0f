"""`recon init`, `generate`, `unpack` and `settle`: making projects and sets."""

import shlex
import shutil
import sys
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
    folder: Annotated[
        Path, Argument(help="The folder.  [default: this one]", show_default=False)
    ] = Path(),
    update: Annotated[
        bool, Option("--update", help="Bring a project up to date after an upgrade.")
    ] = False,
) -> None:
    """Make a project with examples, or set up your own repository.

    A new or empty folder gets the examples. An existing repository gets only the pytest plugin.
    """
    from ..measure.conftests import DEMO_TEST
    from ..measure.projects import making, upgrading

    if update:
        say(list(upgrading.update(folder)) or "It is up to date.")
        return
    go_there = ""
    if folder.resolve() != Path.cwd():
        go_there = f"cd {shlex.quote(str(folder))} && "
    if making.is_new_folder(folder):
        making.make_demo(folder)
        say(f"Made a demo project. Next: {go_there}{_pytest_command()}")
        say("Or, to review a certificate there: recon review examples/certificate")
    elif (folder / DEMO_TEST).exists():
        raise ReconError(f"{folder} is a project already: give --update to bring it up to date")
    else:
        say(list(making.add_to_repository(folder)) or "The plugin is here already.")
        say("Next, describe your job under [tool.recon.kits] in pyproject.toml, and make a set")
        say(f"with `recon pack`. Then run: {go_there}{_pytest_command()}")


def _pytest_command() -> str:
    """Names the pytest that has this plugin, which need not be the one on the path."""
    on_the_path = shutil.which("pytest")
    if on_the_path and Path(on_the_path).parent == Path(sys.executable).parent:
        return "pytest"
    return shlex.join([sys.executable, "-m", "pytest"])


@app.command()
def generate(
    kit: Annotated[str | None, Argument(help="The job.  [default: every kit]")] = None,
    name: common.SetName = "core",
    seed: Annotated[int | None, Option(help="The random seed.  [default: the set's own]")] = None,
    packets: Annotated[
        int | None, Option(min=1, max=100_000, help="How many documents.  [default: the set's own]")
    ] = None,
    plan: Annotated[
        str | None,
        Option(help="core, field or inbox.  [default: the set's own, or its name, or core]"),
    ] = None,
    check: Annotated[
        bool, Option("--check", help="Write nothing, and exit 1 if the set differs.")
    ] = False,
) -> None:
    """Make a set of invented documents, with their right answers."""
    from ..measure.sets import generated as build
    from ..measure.workspace import Workspace

    workspace = Workspace.here()
    any_set_differs = False
    for chosen_kit in workspace.kits(kit):
        if not kit and not chosen_kit.generator:
            continue  # A kit with no generator is an error only if the user named it.
        target = workspace.packet_set(chosen_kit, name)
        if check and name in workspace.set_names(chosen_kit.name):
            target = workspace.existing_set(chosen_kit, name)  # This may be a shipped set.
        recipe = build.recipe_for(target, plan, seed, packets)
        count = counted(recipe["packets"], "packet")
        described = f"{count} of the {recipe['plan']} plan, seed {recipe['seed']}"
        if not check:
            build.write(target, recipe)
            say(f"{target}: wrote {described}")
        elif differences := list(build.differences(target, recipe)):
            any_set_differs = True
            say(f"{target}: differs from {described}, in {counted(len(differences), 'file')}")
            say(f"  {line}" for line in differences[:10])
        else:
            say(f"{target}: identical to {described}")
    if any_set_differs:
        raise typer.Exit(1)


@app.command()
def settle(
    kit: common.Kit,
    name: Annotated[str, Argument(metavar="SET", help="The set of labelled documents.")],
    items: Annotated[list[str], Argument(metavar="PACKET:LINE...", help="As `recon pack` lists.")],
) -> None:
    """Accept the lines on which your answers overrule the rules."""
    from ..measure.sets import keygate
    from ..measure.workspace import Workspace

    workspace = Workspace.here()
    packets = workspace.existing_set(workspace.kit(kit), name)
    open_items = keygate.open_items(packets)
    unknown = set(items) - open_items - keygate.settled(packets)
    if unknown:
        listed = ", ".join(sorted(open_items)) or "none"
        raise ReconError(f"{min(unknown)} is not an item to settle; open: {listed}")
    keygate.settle(packets, set(items))
    say(f"Accepted {len(set(items))}; {len(open_items - set(items))} left to settle.")


@app.command()
def unpack(
    kit: common.Kit,
    folder: Annotated[Path, Argument(help="Where to write the files.")],
    name: common.SetName = "core",
) -> None:
    """Write a set's documents as CSV files."""
    from ..measure.workspace import Workspace
    from ..read.bundles.writer import write_bundle

    workspace = Workspace.here()
    packets = workspace.existing_set(workspace.kit(kit), name)
    if not packets.kit.packet:
        raise ReconError(f"{kit} has no bundle format")
    write_bundle(packets.kit, map(packets.packet, packets.paths), folder)
    say(f"Wrote {counted(len(packets.paths), 'packet')} to {folder}.")
