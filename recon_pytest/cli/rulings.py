"""The commands for the sheet in which people rule on notes."""

import os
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
    from ..review.reviewer import Reviewer

app = typer.Typer()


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
    from ..review.rulings import save

    reviewer, found = _open(paths, kit, settings, rulings)
    reviewer.arm = arm
    changes, columns, refused = {}, set(), False
    for source in found:
        reviewed = reviewer.review(source)
        if reviewed.review.refusal:
            complain(reviewed.review.refusal)
            refused = True
        for on_file, outcome in reviewer.open_matters(reviewed):
            if outcome.label.startswith("column "):
                columns.add(outcome.label)
            elif offer := on_file.offer(outcome):
                packet = on_file.fingerprint.partition("-")[0]
                changes[packet, outcome.label, outcome.place, outcome.text] = offer
    save(reviewer.sheet, list(changes.values()))
    added = [cells for entry, cells in changes.values() if not entry]
    say(
        f"Added {counted(len(added), 'note')} to {reviewer.sheet}. Fill in `ruling` (confirm, "
        "dismiss, dismiss always, restate or hold), `by` and `reason`."
    )
    if again := sum("ruling" in cells for cells in added):
        say(f"{again} had an earlier ruling, which is filled in. `recon confirm` signs them all.")
    if columns:
        say(f"`recon map` settles {counted(len(columns), 'unknown column')} in one step.")
    say(_syntax(found))
    raise typer.Exit(2 if refused else 0)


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
    from ..review.rulings import save

    reviewer, found = _open(paths, kit, settings, rulings)
    changes, refused = [], False
    for source in found:
        try:
            note_rulings = reviewer.note_rulings(source, source.load())
            waiting = [on_file for on_file in note_rulings if on_file.unconfirmed]
            confirmed = [on_file.confirmation(by, reason) for on_file in waiting]
        except InputError as error:
            complain(error)
            refused = True
            continue
        for on_file, change in zip(waiting, confirmed, strict=True):
            answer = f"{on_file.signatures}: no one answer fits, so rule again with `recon notes`"
            if change:
                changes.append(change)
                answer = f"{change[1]['ruling']} {change[1]['amendment']}".strip()
            say([f'{on_file.packet.id}: "{excerpt(on_file.note.text)}"', f"    {answer}"])
    if by.strip():
        save(reviewer.sheet, changes)
        say(f"{by} confirmed {counted(len(changes), 'ruling')} in {reviewer.sheet}.")
    else:
        say(f"{counted(len(changes), 'ruling')} to confirm. If all are right, add --by=NAME.")
    raise typer.Exit(2 if refused else 0)


@app.command("rulings")
def standing(
    paths: common.Paths,
    kit: common.KitName = None,
    settings: common.SettingsFile = None,
    rulings: common.RulingsFile = None,
) -> None:
    """List the standing dismissals with what each clears, and rulings that match no packet here."""
    from ..review.standing import standing_rulings

    reviewer, found = _open(paths, kit, settings, rulings)
    listed = standing_rulings(reviewer, found)
    say(
        [
            f'{each.entry.mark}  {each.who}: "{excerpt(each.entry.get("note"))}" {each.effect}'
            for each in listed
        ]
    )
    say(f"{counted(len(listed), 'ruling')}. `recon withdraw ID --by=NAME` withdraws one.")


@app.command()
def withdraw(
    ruling: Annotated[str, typer.Argument(metavar="ID")],
    by: Annotated[str, Option(help="Who withdraws it.")],
    reason: str = "",
    rulings: common.RulingsFile = None,
) -> None:
    """Withdraw a ruling. It stays in the sheet, and no longer counts."""
    from ..review.standing import withdraw_ruling

    withdraw_ruling(_open([], None, None, rulings)[0], ruling, by, reason)
    say(f"{by} withdrew {ruling}.")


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
    reviewer, _ = _open([], kit, None, rulings)
    say(trust_lines(reviewer, kit))


def _read_blind(kit: str, paths: list[Path], sheet: Path | None, caps: dict[str, object]) -> None:
    from ..review import history
    from ..review.job import ReviewJob
    from ..review.rulings import save

    job = ReviewJob(paths, kit, rulings=Path(os.devnull), live=True, options=caps)
    people, _ = _open([], kit, None, sheet)
    job.sources = history.ruled_on(people, job.sources)
    if stopped := job.ask(partial(say, aside=True), None):
        complain(f"not every packet was asked about: {stopped}")
    save(people.sheet, list(history.checks(people, job.reviewer, job.sources)))
