"""The commands with which people rule on notes, and hold and lift packets."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from ..core.errors import InputError, ReconError
from ..core.text import counted, excerpt
from . import common
from .common import complain, say

if TYPE_CHECKING:
    from ..read.sources import Found
    from ..review.desk import Desk
    from ..review.holds import HoldEvent
    from ..review.reviewer import Reviewer

PacketIds = Annotated[
    list[str], typer.Argument(metavar="ID...", help="The packets' ids, as a review prints them.")
]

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
        Option(help="With note-model, list only what its kept replies leave for a person."),
    ] = None,
    settings: common.SettingsFile = None,
    rulings: common.RulingsFile = None,
) -> None:
    """List the notes that need a person, in a sheet for confirming, dismissing or restating."""
    from ..review.offers import offer
    from ..review.ruling_sheet import save

    reviewer, sources = _open(paths, kit, settings, rulings)
    reviewer.arm = arm
    changes = {}
    unknown_columns = set()
    unseen_pdfs = set()
    has_refusals = False
    for reviewed in reviewer.reviews(sources):
        if reviewed.review.refusal:
            complain(reviewed.review.refusal)
            has_refusals = True
        if reviewed.review.check == "deferred":
            continue  # it clears by itself, once the checks before it are made
        for on_note, outcome in reviewer.open_matters(reviewed):
            if outcome.needs_look:
                unseen_pdfs.add(outcome.source)
            elif outcome.is_column:
                unknown_columns.add(outcome.label)
            elif change := offer(on_note, outcome):
                # A packet that is named twice is asked about once.
                packet = on_note.fingerprint.partition("-")[0]
                changes[packet, outcome.label, outcome.place, outcome.text] = change
    sheet = reviewer.desk.sheet
    save(sheet, list(changes.values()))
    added = [cells for entry, cells in changes.values() if not entry]
    say(
        f"Added {counted(len(added), 'note')} to {sheet}. Fill in `ruling` (confirm, "
        "dismiss, dismiss always, restate or hold), `by` and `reason`."
    )
    if again := sum("ruling" in cells for cells in added):
        say(f"{again} had an earlier ruling, which is filled in. `recon confirm` signs them all.")
    if unknown_columns:
        say(f"`recon map` settles {counted(len(unknown_columns), 'unknown column')} in one step.")
    if unseen_pdfs:
        say(f"`recon look` shows the pages of {counted(len(unseen_pdfs), 'PDF')} to look at.")
    say(_syntax(sources))
    raise typer.Exit(2 if has_refusals else 0)


def _syntax(found: "list[Found]") -> Iterator[str]:
    from ..core.amendments import Aside, Instruction
    from ..core.notes.syntax import usage

    for kit in dict.fromkeys(source.kit for source in found if source.kit):
        yield f"To restate a note of {kit.name}, write one of these in `amendment`:"
        kinds = (kind for kind in kit.kinds.values() if not issubclass(kind, Aside | Instruction))
        yield from (f"  {usage(kind)}" for kind in kinds)


@app.command()
def confirm(
    paths: common.Paths,
    by: Annotated[str, Option(help="Who confirms them. Without it, they are only listed.")] = "",
    reason: Annotated[str, Option(help="[default: each ruling's own]")] = "",
    kit: common.KitName = None,
    settings: common.SettingsFile = None,
    rulings: common.RulingsFile = None,
) -> None:
    """Confirm the rulings on these packets that have lapsed, or were never bound to their rows."""
    from ..review.offers import confirmation
    from ..review.ruling_sheet import save

    reviewer, sources = _open(paths, kit, settings, rulings)
    changes = []
    has_refusals = False
    for source in sources:
        try:
            on_notes = reviewer.note_rulings(source, reviewer.inquiry(source))
        except InputError as error:
            complain(error)
            has_refusals = True
            continue
        for on_note in on_notes:
            if not on_note.unconfirmed:
                continue
            answer = f"{on_note.signatures}: no one answer fits, so rule again with `recon notes`"
            if change := confirmation(on_note, by, reason):
                changes.append(change)
                _, cells = change
                answer = f"{cells['ruling']} {cells['amendment']}".strip()
            say([f'{on_note.packet.id}: "{excerpt(on_note.note.text)}"', f"    {answer}"])
    if by.strip():
        save(reviewer.desk.sheet, changes)
        say(f"{by} confirmed {counted(len(changes), 'ruling')} in {reviewer.desk.sheet}.")
    else:
        say(f"{counted(len(changes), 'ruling')} to confirm. If all are right, add --by=NAME.")
    raise typer.Exit(2 if has_refusals else 0)


@app.command()
def hold(
    packets: PacketIds,
    by: Annotated[str, Option(help="Who holds them.")],
    reason: Annotated[str, Option(help="Why they must not go.")],
    rulings: common.RulingsFile = None,
) -> None:
    """Hold packets, in every review of this project, until a person lifts the hold."""
    from ..review.holds import hold_row

    packets = list(dict.fromkeys(packets))
    for packet in packets:
        if Path(packet).is_file():
            raise ReconError(f"{packet} is a file: give the packet's id, as a review prints it")
    batch = _desk(rulings).add([hold_row(packet, by, reason) for packet in packets])
    say(f"{by} held {', '.join(packets)}.")
    if batch:
        say(f"`recon withdraw {batch} --by=NAME --reason=TEXT` lifts them together.")


@app.command()
def lift(
    packets: PacketIds,
    by: Annotated[str, Option(help="Who lifts the holds.")],
    reason: Annotated[str, Option(help="Why the packets may now go.")],
    rulings: common.RulingsFile = None,
) -> None:
    """Lift every hold on these packets."""
    from ..review.holds import lift_row
    from ..review.standing import holds_named

    desk = _desk(rulings)
    holds = {}
    for packet in packets:
        standing = holds_named(desk, packet)
        if not standing:
            raise ReconError(f"{packet} is not held, so nothing was lifted: see `recon rulings`")
        holds.update({hold.hold: hold for hold in standing})
    desk.add([lift_row(hold, by, reason) for hold in holds.values()])
    say([f"{by} lifted {_described(hold)}" for hold in holds.values()])


def _described(hold: "HoldEvent") -> str:
    signature = f"{hold.by} {hold.date}".strip()
    return f"the hold on {hold.packet}, by {signature}: {hold.reason or 'no reason was given'}"


@app.command("rulings")
def standing(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Packets to match the rulings against.")
    ] = None,
    kit: common.KitName = None,
    settings: common.SettingsFile = None,
    rulings: common.RulingsFile = None,
) -> None:
    """List the holds, the rulings that cover several packets, and those that match none here."""
    from ..review.standing import standing_holds, standing_rulings

    reviewer, sources = _open(paths or [], kit, settings, rulings)
    listed = standing_rulings(reviewer, sources)
    for ruling in listed:
        note = f' "{excerpt(ruling.note)}"' if ruling.note else ""
        say(f"{ruling.name}  {ruling.who}:{note} {ruling.effect}")
    say(f"{counted(len(listed), 'ruling')}. `recon withdraw ID --by=NAME` withdraws one.")
    holds = standing_holds(reviewer.desk, sources)
    for held in holds:
        say(f"In force: {_described(held)}")
    if holds:
        say(f"{counted(len(holds), 'hold')}. `recon lift ID --by=NAME --reason=TEXT` lifts one.")


@app.command()
def withdraw(
    ruling: Annotated[str, typer.Argument(metavar="ID", help="A ruling's id, or a batch's.")],
    by: Annotated[str, Option(help="Who withdraws it.")],
    reason: Annotated[str, Option(help="Why. A hold is not lifted without one.")] = "",
    rulings: common.RulingsFile = None,
) -> None:
    """Withdraw a ruling, or all that were made together. They stay in the sheet."""
    from ..review import standing

    count = standing.withdraw(_desk(rulings), ruling, by, reason)
    say(f"{by} withdrew {counted(count, 'ruling')}.")


@app.command()
def trust(
    kit: str,
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Packets that people have ruled on.")
    ] = None,
    live: Annotated[bool, Option("--live", help="Ask the model about those, blind.")] = False,
    rulings: common.RulingsFile = None,
    max_usd: common.MaxUsd = None,
    max_calls: common.MaxCalls = None,
) -> None:
    """Show how far each model has earned trust on your own notes."""
    from ..review.reports.trust import trust_lines

    if bool(paths) != live:
        raise ReconError("to count earlier rulings, give both their packets and --live")
    if paths:
        _read_blind(kit, paths, rulings, {"max_usd": max_usd, "max_calls": max_calls})
    desk = _desk(rulings)
    say(trust_lines(desk, desk.workspace.kit(kit).name))


def _read_blind(kit: str, paths: list[Path], sheet: Path | None, caps: dict[str, object]) -> None:
    from ..review import history
    from ..review.job import ReviewJob

    job = ReviewJob(paths, kit, live=True, options=caps)
    job.reviewer.is_blind = True
    people, _ = _open([], kit, None, sheet)
    job.sources = history.ruled_on(people, job.sources)
    if stopped := job.ask(partial(say, aside=True), None):
        complain(f"not every packet was asked about: {stopped}")
    history.record_blind_readings(people, job.reviewer, job.sources)
