"""`recon pack`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from ..core.errors import ReconError
from ..core.text import counted
from . import common
from .common import complain, say

if TYPE_CHECKING:
    from ..measure.sets.packet_set import PacketSet

app = typer.Typer()


@app.command()
def pack(
    paths: common.Paths,
    name: Annotated[str, Option("--set", metavar="NAME", help="The set to make.")],
    kit: common.KitName = None,
    gold: Annotated[
        Path | None, Option(help="A corrected and signed `recon review --format csv` sheet.")
    ] = None,
    signed_by: Annotated[
        str | None, Option(help="Who vouches for the rows whose signed_by is empty.")
    ] = None,
    from_rulings: Annotated[
        bool,
        Option("--from-rulings", help="Take the packets that people have ruled on, with that key."),
    ] = False,
    rulings: common.RulingsFile = None,
    settings: common.SettingsFile = None,
    track: Annotated[bool, Option("--track", help="Let git see the set and its runs.")] = False,
    replace: Annotated[
        bool, Option("--replace", help="Replace the packets of a set that exists.")
    ] = False,
    text_fields: Annotated[
        list[str] | None,
        Option(
            "--text",
            metavar="FIELD",
            help="In a JSONL, JSON or CSV file: the field of a document. Repeat it for several.",
        ),
    ] = None,
    label_field: Annotated[str, Option("--label", help="The field of its labels.")] = "label",
    id_field: Annotated[str | None, Option("--id", help="The field of its ids.")] = None,
) -> None:
    """Turn your own packets, or a file of documents and labels, into a set."""
    from ..measure.sets import keygate
    from ..measure.sets.datasets import Fields
    from ..measure.sets.packing import check_room
    from ..measure.workspace import Workspace
    from ..review import new_sets

    if sum(map(bool, (gold, from_rulings, text_fields))) > 1:
        raise ReconError("a key comes from just one of --gold, --from-rulings and --text")
    workspace = Workspace.here()
    if text_fields:
        if paths[1:] or not kit:
            raise ReconError("--text takes one file of documents, and --kit")
        new = new_sets.of_dataset(
            workspace.kit(kit), paths[0], Fields(id_field, text_fields, label_field)
        )
    else:
        from ..read.sources import find

        found = find(workspace, paths, kit, settings)
        new = new_sets.of_sources(
            workspace, found, complain, from_rulings=from_rulings, rulings=rulings
        )
    target = workspace.set(new.kit, name)
    check_room(target, new.texts, replace)
    if gold:
        new.take_key(gold, signed_by)
    new.write(target, track=track)
    say(f"Packed {counted(len(new.packets), 'packet')} into {target.folder}.")
    in_git = "visible to git" if track else "kept out of git (--track lets them in)"
    say(f"The set, its key and its runs are {in_git}.")
    if left_over := sum(bool(packet.leftovers) for packet in new.packets.values()):
        say(f"{left_over} have leftovers, which they keep: `recon map` accounts for them.")
    target = workspace.reopen(target)
    if from_rulings:  # a person who overruled a template has already settled that line
        keygate.settle(target, keygate.open_items(target))
    say(_next_step(target))
    raise typer.Exit(2 if new.has_refusals else 0)


def _next_step(packets: "PacketSet") -> str:
    from ..core.arms.registry import free_arms
    from ..measure.sets import keygate

    if not packets.key_file.exists():
        return (
            "It has no key yet. Correct and sign `recon review --format csv`, then pack again "
            "with --gold."
        )
    if violations := keygate.remembered_violations(packets):
        items = counted(len(violations), "item")
        listed = keygate.describe(packets, violations, most=200)
        return f"{items} to settle before it can be graded.\n{listed}"
    live = "" if free_arms(packets.kit) else " --live"
    return f"Its key passes the gate. Next: pytest{live} --set={packets.name}"
