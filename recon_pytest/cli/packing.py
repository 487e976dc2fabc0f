"""`recon pack`."""

from dataclasses import dataclass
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
    from ..measure.workspace import Workspace
    from ..review.new_sets import NewSet

app = typer.Typer()


KeySheet = Annotated[
    Path | None,
    Option(help="The right answers: a corrected and signed `recon review --format csv`."),
]
Signer = Annotated[
    str | None, Option(metavar="NAME", help="Who vouches for the rows whose signed_by is empty.")
]
FromRulings = Annotated[
    bool, Option("--from-rulings", help="Take people's rulings on notes as the right answers.")
]
TextFields = Annotated[
    list[str] | None,
    Option(
        "--text",
        metavar="FIELD",
        help="In a JSONL, JSON or CSV file: the field of a document. Repeat it for several.",
    ),
]


@dataclass(kw_only=True)
class PackOptions:
    """The options of `recon pack`."""

    paths: common.Paths
    name: Annotated[str, Option("--set", metavar="NAME", help="The set to make.")]
    kit: common.KitName = None
    text_fields: TextFields = None
    label_field: Annotated[str, Option("--label", help="The field of its labels.")] = "label"
    id_field: Annotated[str | None, Option("--id", help="The field of its ids.")] = None
    gold: KeySheet = None
    signed_by: Signer = None
    from_rulings: FromRulings = False
    rulings: common.RulingsFile = None
    settings: common.SettingsFile = None
    track: Annotated[bool, Option("--track", help="Let git see the set and its runs.")] = False
    replace: Annotated[bool, Option("--replace", help="Replace a set that exists.")] = False


@app.command()
@common.with_options(PackOptions)
def pack(options: PackOptions) -> None:
    """Make a set from your documents and their right answers.

    A set is what models are graded on. Each document is called a packet, and the right answers
    are called the key. The key comes from --text, --gold or --from-rulings.
    """
    from ..measure.sets import keygate
    from ..measure.sets.packing import check_room
    from ..measure.workspace import Workspace

    sources_of_a_key = (options.gold, options.from_rulings, options.text_fields)
    given_sources = [source for source in sources_of_a_key if source]
    if len(given_sources) > 1:
        raise ReconError("a key comes from just one of --gold, --from-rulings and --text")
    workspace = Workspace.here()
    new = _gather(workspace, options)
    target = workspace.packet_set(new.kit, options.name)
    check_room(target, new.texts, options.replace)
    if options.gold:
        new.take_key(options.gold, options.signed_by)
    new.write(target, track=options.track)

    say(f"Packed {counted(len(new.packets), 'packet')} into {target.folder}.")
    in_git = "visible to git" if options.track else "kept out of git (--track lets them in)"
    say(f"The set, its key and its runs are {in_git}.")
    with_leftovers = sum(1 for packet in new.packets.values() if packet.leftovers)
    if with_leftovers:
        packets = counted(with_leftovers, "packet")
        say(f"Leftovers stay in {packets}: `recon map` accounts for them.")
    target = workspace.reopen(target)
    if options.from_rulings:
        # Where the key differs from what the templates and rules give, a person has already ruled.
        keygate.settle(target, keygate.open_items(target))
    say(_next_step(target))
    if new.has_refusals:
        raise typer.Exit(2)


def _gather(workspace: "Workspace", options: PackOptions) -> "NewSet":
    from ..measure.sets.datasets import Fields
    from ..read.sources import find
    from ..review import new_sets

    if not options.text_fields:
        sources = find(workspace, options.paths, options.kit, options.settings)
        return new_sets.of_sources(
            workspace, sources, complain, from_rulings=options.from_rulings, rulings=options.rulings
        )
    if len(options.paths) > 1 or not options.kit:
        raise ReconError("--text takes one file of documents, and --kit")
    fields = Fields(options.id_field, options.text_fields, options.label_field)
    return new_sets.of_dataset(workspace.kit(options.kit), options.paths[0], fields)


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
