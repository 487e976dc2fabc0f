"""The commands with which people rule on notes, and hold and lift packets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from ..core.errors import InputError, ReconError
from ..core.text import columns, counted, excerpt
from . import common
from .common import complain, tell

if TYPE_CHECKING:
    from ..read.sources import Found
    from ..review.desk import Desk
    from ..review.holds import HoldEvent
    from ..review.offers import Offers
    from ..review.reviewer import Reviewer

PacketIds = Annotated[
    list[str], typer.Argument(metavar="ID...", help="Ids as a review prints them, such as P-4101.")
]
_RULINGS = {
    "confirm": "what `read_as` says of the note is right",
    "dismiss": "the note changes nothing",
    "dismiss always": "these same words change nothing, here or in any later file",
    "restate": "the note states a fact, which you write in `amendment`",
    "hold": "nothing may go until a person lifts the hold",
}

app = typer.Typer()


def _desk(sheet: Path | None) -> "Desk":
    from ..measure.workspace import Workspace
    from ..review.desk import Desk

    return Desk(Workspace.here(), sheet)


def _open(
    paths: list[Path], kit: str | None, settings: Path | None, sheet: Path | None
) -> "tuple[Reviewer, list[Found]]":
    from ..measure.runs.replies import KeptReplies
    from ..measure.workspace import Workspace
    from ..read import sources
    from ..review.reviewer import Reviewer

    workspace = Workspace.here()
    reviewer = Reviewer(workspace, rulings_file=sheet, replies=KeptReplies(workspace.root))
    return reviewer, sources.find(workspace, paths, kit, settings)


@app.command()
def notes(
    paths: common.Paths,
    kit: common.KitName = None,
    arm: Annotated[
        str | None,
        Option(help="With note-model, list only the notes that the model has left for a person."),
    ] = None,
    settings: common.SettingsFile = None,
    rulings: common.RulingsFile = None,
) -> None:
    """Put the notes that need a person in a sheet, to rule on.

    Open rulings.csv in a spreadsheet, fill in the new rows, save it, and review again.
    """
    from ..review.offers import Offers
    from ..review.ruling_sheet import save

    reviewer, sources = _open(paths, kit, settings, rulings)
    reviewer.arm = arm
    offers = Offers()
    has_refusals = False
    for reviewed in reviewer.reviews(sources):
        if reviewed.review.refusal:
            complain(reviewed.review.refusal)
            has_refusals = True
        if reviewed.review.check == "deferred":
            continue  # The packet needs no ruling: it only waits for a check of another packet.
        for note_rulings, outcome in reviewer.open_matters(reviewed):
            offers.add(note_rulings, outcome)
    save(reviewer.desk.sheet, offers.changes)

    tell(_about_the_sheet(reviewer.desk.sheet, offers))
    if offers.unknown_columns:
        unknown = counted(len(offers.unknown_columns), "unknown column")
        tell(f"`recon map` settles {unknown} in one step.")
    if offers.unseen_pdfs:
        pdfs = counted(len(offers.unseen_pdfs), "PDF")
        tell(f"`recon look` shows the pages of {pdfs} to look at.")
    if offers.has_notes:
        tell(_ways_to_restate(sources))
    if has_refusals:
        raise typer.Exit(2)


def _about_the_sheet(sheet: Path, offers: "Offers") -> list[str]:
    added = [cells for existing_row, cells in offers.changes if not existing_row]
    lines = [f"Added {counted(len(added), 'note')} to {sheet}."]
    if not offers.has_notes:
        return [f"{lines[0]} No note waits for a ruling."]
    ruled_before = [cells for cells in added if "ruling" in cells]
    if ruled_before:
        lines.append(
            f"{len(ruled_before)} had an earlier ruling, which is filled in. "
            "`recon confirm` signs them all."
        )
    lines.append("In each open row, fill in `by`, `reason`, and one of these as `ruling`:")
    return lines + columns(list(_RULINGS.items()), "  ")


def _ways_to_restate(sources: "list[Found]") -> list[str]:
    from ..core.amendments import Aside, Instruction
    from ..core.notes.syntax import usage

    lines = []
    for kit in dict.fromkeys(source.kit for source in sources if source.kit):
        lines.append(
            f"To restate a note about {kit.words.packets}, write one of these in `amendment`:"
        )
        for kind in kit.kinds.values():
            if not issubclass(kind, Aside | Instruction):
                lines.append(f"  {usage(kind)}")
    return lines


@app.command()
def confirm(
    paths: common.Paths,
    by: Annotated[str, Option(help="Who confirms them. Without it, they are only listed.")] = "",
    reason: Annotated[str, Option(help="Why they still hold.  [default: each ruling's own]")] = "",
    kit: common.KitName = None,
    settings: common.SettingsFile = None,
    rulings: common.RulingsFile = None,
) -> None:
    """Sign again the rulings that lapsed when a file changed.

    A ruling counts only for the rows that its author saw.
    """
    from ..review.offers import confirmation
    from ..review.ruling_sheet import save

    reviewer, sources = _open(paths, kit, settings, rulings)
    changes = []
    has_refusals = False
    for source in sources:
        try:
            rulings_of_notes = reviewer.note_rulings(source, reviewer.inquiry(source))
        except InputError as error:
            complain(error)
            has_refusals = True
            continue
        for note_rulings in rulings_of_notes:
            if not note_rulings.unconfirmed:
                continue
            change = confirmation(note_rulings, by, reason)
            if change:
                changes.append(change)
                _, cells = change
                answer = f"{cells['ruling']} {cells['amendment']}".strip()
            else:
                advice = "no one answer fits, so rule again with `recon notes`"
                answer = f"{note_rulings.signatures}: {advice}"
            note = excerpt(note_rulings.note.text)
            tell([f'{note_rulings.packet.id}: "{note}"', f"    {answer}"])
    if by.strip():
        save(reviewer.desk.sheet, changes)
        tell(f"{by} confirmed {counted(len(changes), 'ruling')} in {reviewer.desk.sheet}.")
    elif changes:
        tell(f"{counted(len(changes), 'ruling')} to confirm. If all are right, add --by=NAME.")
    else:
        tell("No ruling can be confirmed here.")
    if has_refusals:
        raise typer.Exit(2)


@app.command()
def hold(
    packets: PacketIds,
    by: Annotated[str, Option(help="Who holds them.")],
    reason: Annotated[str, Option(help="Why they must not go.")],
    rulings: common.RulingsFile = None,
) -> None:
    """Hold a lot, a student or a claim, until a person lifts it.

    The hold applies in every review of this project, whatever the files say.
    """
    from ..review.holds import hold_row

    packets = list(dict.fromkeys(packets))
    for packet in packets:
        if Path(packet).is_file():
            raise ReconError(
                f"{packet} is a file: give the id that a review prints, such as a lot's"
            )
    batch = _desk(rulings).add([hold_row(packet, by, reason) for packet in packets])
    tell(f"{by} held {', '.join(packets)}.")
    if batch:
        tell(f"`recon withdraw {batch} --by=NAME --reason=TEXT` lifts them together.")


@app.command()
def lift(
    packets: PacketIds,
    by: Annotated[str, Option(help="Who lifts the holds.")],
    reason: Annotated[str, Option(help="Why they may now go.")],
    rulings: common.RulingsFile = None,
) -> None:
    """Lift every hold on these ids."""
    from ..review.holds import lift_row
    from ..review.standing import holds_named

    desk = _desk(rulings)
    holds_by_name = {}
    for packet in packets:
        standing = holds_named(desk, packet)
        if not standing:
            raise ReconError(f"{packet} is not held, so nothing was lifted: see `recon rulings`")
        for hold in standing:
            holds_by_name[hold.hold] = hold
    holds = holds_by_name.values()
    desk.add([lift_row(hold, by, reason) for hold in holds])
    tell([f"{by} lifted {_described(hold)}" for hold in holds])


def _described(hold: "HoldEvent") -> str:
    made = f"made by {hold.by}"
    if hold.date:
        made += f" on {hold.date}"
    return f"the hold on {hold.packet} ({made}: {hold.reason or 'no reason was given'})"


@app.command("rulings")
def standing(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Files to match the rulings against.")
    ] = None,
    kit: common.KitName = None,
    settings: common.SettingsFile = None,
    rulings: common.RulingsFile = None,
) -> None:
    """List the holds, and the rulings that cover several documents.

    If you name files, it also lists the rulings that match none of their notes.
    """
    from ..review.standing import standing_holds, standing_rulings

    reviewer, sources = _open(paths or [], kit, settings, rulings)
    listed = standing_rulings(reviewer, sources)
    for ruling in listed:
        note = f' "{excerpt(ruling.note)}"' if ruling.note else ""
        tell(f"{ruling.name}  {ruling.summary}:{note} {ruling.effect}")
    if listed:
        tell(f"{counted(len(listed), 'ruling')}. `recon withdraw ID --by=NAME` withdraws one.")
    else:
        tell("There is no `dismiss always` and no batch of rulings to list.")
        tell(f"Rulings on single notes are in {reviewer.desk.sheet}.")
    holds = standing_holds(reviewer.desk, sources)
    for held in holds:
        tell(f"In force: {_described(held)}")
    if holds:
        tell(f"{counted(len(holds), 'hold')}. `recon lift ID --by=NAME --reason=TEXT` lifts one.")
    else:
        tell("No person's hold is in force.")


@app.command()
def withdraw(
    ruling: Annotated[
        str, typer.Argument(metavar="ID", help="An id from `recon rulings`, or from the sheet.")
    ],
    by: Annotated[str, Option(help="Who withdraws it.")],
    reason: Annotated[str, Option(help="Why. A hold is not lifted without one.")] = "",
    rulings: common.RulingsFile = None,
) -> None:
    """Take back a ruling, or all that were made together.

    The sheet keeps the ruling, with a new row that says who withdrew it.
    """
    from ..review import standing

    count = standing.withdraw(_desk(rulings), ruling, by, reason)
    tell(f"{by} withdrew {counted(count, 'ruling')}.")
