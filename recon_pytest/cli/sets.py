"""`recon init`, `generate`, `pack`, `unpack` and `settle`: making projects and sets."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..core.errors import InputError, ReconError
from ..core.text import counted
from . import common
from .common import complain, say

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path | None, Argument(help="[default with --update: this one]")] = None,
    update: Annotated[
        bool, Option("--update", help="Bring a project's unedited cases and sets up to date.")
    ] = False,
) -> None:
    """Make a working project: cases, sets, recorded runs and examples."""
    from ..store import starter

    if update:
        say(list(starter.update(folder or Path())) or "It is up to date.")
    elif folder:
        starter.copy_to(folder)
        say(f"Made {folder}. Next: cd {folder} && pytest")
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
    from ..store import generated as build
    from ..store.workspace import Workspace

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
    text_field: Annotated[
        str | None, Option("--text", help="In a JSONL, JSON or CSV file of documents: their field.")
    ] = None,
    label_field: Annotated[str, Option("--label", help="The field of its labels.")] = "label",
    id_field: Annotated[str | None, Option("--id", help="The field of its ids.")] = None,
) -> None:
    """Turn your own packets into a set that every arm can run."""
    from ..formats.packets import checked_text
    from ..grading import keygate
    from ..reviewing.labelling import key_row_from_rulings
    from ..reviewing.qualifying import Assessment
    from ..reviewing.reviewer import Reviewer
    from ..store import datasets, key_sheets, packing, sources
    from ..store.runs import runs_of
    from ..store.workspace import Workspace

    if gold and from_rulings:
        raise ReconError("a key comes from --gold or from --from-rulings, and not from both")
    workspace = Workspace.here()
    if text_field:
        if paths[1:] or not kit:
            raise ReconError("--text takes one file of documents, and --kit")
        target, fields = (
            workspace.set(workspace.kit(kit), name),
            datasets.Fields(id_field, text_field, label_field),
        )
        documents, labels = datasets.read_dataset(target.kit, paths[0], fields)
        packing.check_room(target, documents, replace)
        packing.set_tracking(target, track)
        packing.write_set(target, documents, labels, ())
        say(f"Packed {counted(len(documents), 'document')}. Next: pytest --live --set={name}")
        return
    found = sources.find(workspace, paths, kit, settings)
    reviewer = Reviewer(workspace, rulings_file=rulings)
    loaded, texts, kits, rows, refused = {}, {}, set(), [], False
    for source in found:
        try:
            packet = source.load()
            assert source.kit
            if packet.id in loaded:
                raise InputError(f"packet {packet.id} comes twice", None, source.origin.path)
            text = checked_text(source.kit, packet)
            row = (
                key_row_from_rulings(reviewer, source)
                if from_rulings and source.kit.reads_notes
                else None
            )
        except InputError as error:
            complain(error)
            refused = True
            continue
        if row or not from_rulings:
            loaded[packet.id], texts[packet.id] = packet, text
            kits.add(source.kit)
            rows.append(row or "")
    if from_rulings and not loaded:
        raise ReconError("no packet has a ruling, and all its other notes accounted for")
    if len(kits) != 1:
        raise ReconError("a set holds packets of one kit" if kits else "no packet could be read")
    target = workspace.set(kits.pop(), name)
    packing.check_room(target, texts, replace)
    key = "".join(
        key_sheets.key_rows(target.kit, gold, loaded, refused, signed_by) if gold else rows
    )
    registers = packing.registers(target.kit, found)
    packing.set_tracking(target, track)
    with suppress(ReconError):  # what was settled or missed stays with the packets that are going
        keygate.settle(target, keygate.settled(target))
        for run in runs_of(target):
            Assessment(target, run)
    packing.write_set(target, texts, key, registers)
    say(f"Packed {counted(len(texts), 'packet')} into {target.folder}.")
    say(
        "The set, its key and its runs are "
        f"{'visible to git' if track else 'kept out of git (--track lets them in)'}."
    )
    if left_over := sum(bool(packet.leftovers) for packet in loaded.values()):
        say(f"{left_over} have leftovers, which they keep: `recon map` accounts for them.")
    if from_rulings:  # a person who overruled a template has already settled that line
        keygate.settle(target, keygate.open_items(Workspace.here().set(target.kit, name)))
    violations = (
        keygate.violations(Workspace.here().set(target.kit, name))
        if target.key_file.exists()
        else []
    )
    if violations:
        say(
            [
                f"{counted(len(violations), 'item')} to settle before it can be graded.",
                keygate.describe(target, violations, most=200),
            ]
        )
    elif target.key_file.exists():
        say(f"Its key passes the gate. Next: pytest --set={name}")
    else:
        say(
            "It has no key yet. Correct and sign `recon review --format csv`, then pack again "
            "with --gold."
        )
    raise typer.Exit(2 if refused else 0)


@app.command()
def settle(
    kit: str,
    name: Annotated[str, Argument(metavar="SET")],
    items: Annotated[list[str], Argument(metavar="PACKET:LINE...")],
) -> None:
    """Accept, by name, lines on which your key overrules the rules."""
    from ..grading import keygate
    from ..store.workspace import Workspace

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
    from ..formats.bundles.writer import write_bundle
    from ..store.workspace import Workspace

    workspace = Workspace.here()
    packets = workspace.existing_set(workspace.kit(kit), name)
    if not packets.kit.packet:
        raise ReconError(f"{kit} has no bundle format")
    write_bundle(packets.kit, map(packets.packet, packets.paths), folder)
    say(f"Wrote {counted(len(packets.paths), 'packet')} to {folder}.")
