"""`recon look`: one look at a PDF's marked pages, after which its packets may clear."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ..core.errors import ReconError
from ..core.text import counted
from . import common
from .common import complain, say

if TYPE_CHECKING:
    from ..read.pdfs.marking import MarkedPdf
    from ..read.sources import Found
    from ..review.reviewer import Reviewer

app = typer.Typer()


@app.command()
def look(
    path: Annotated[Path, Argument(help="A PDF, or a folder that has some.")],
    by: Annotated[str, Option(help="Who has looked at the pages, or who types a row.")] = "",
    pdf: Annotated[
        str | None, Option(metavar="NAME", help="The one PDF of the folder that is meant.")
    ] = None,
    cell: Annotated[
        list[str] | None,
        Option(metavar="HEADING=TEXT", help="A cell of a row to type in; repeatable."),
    ] = None,
    replace: Annotated[
        int | None, Option(metavar="ROW", help="The misread row that the cells correct.")
    ] = None,
    like: Annotated[
        int | None, Option(metavar="ROW", help="A row of the table that the cells are added to.")
    ] = None,
    strike: Annotated[
        list[int] | None, Option(metavar="ROW", help="A row to strike out; repeatable.")
    ] = None,
    kit: common.KitName = None,
    settings: common.SettingsFile = None,
    rulings: common.RulingsFile = None,
) -> None:
    """Show a PDF's pages with the rows that were read marked. Then --by records your look."""
    from ..measure.workspace import Workspace
    from ..read.bundles.settings_files import settings_file
    from ..read.pdfs.typed_rows import strike_out, type_in
    from ..read.sources import find
    from ..review.reviewer import Reviewer

    if (replace or like) and not cell:
        raise ReconError("give the row's cells, as in --cell result=0.4")
    if cell and strike:
        raise ReconError("give either --cell or --strike")
    workspace = Workspace.here()
    reviewer = Reviewer(workspace, rulings_file=rulings)
    sources = find(workspace, [path], kit, settings)
    if path.suffix.lower() == ".pdf":
        pdf = pdf or path.name
    pdfs = _pdfs(sources, pdf)
    if not (cell or strike):
        if by:
            _record(reviewer, sources, pdfs, by)
        else:
            _show(reviewer, sources, pdfs, everything=bool(pdf))
        return
    if len(pdfs) > 1:
        raise ReconError("say which PDF the row is in, with --pdf")
    file = settings_file(path, settings)
    if cell:
        row = type_in(pdfs[0], file, by, _cells(cell), replace, like)
        say(f"{row.by} {row.change}. It is kept in {file}.")
    else:
        strike_out(pdfs[0], file, by, strike or ())
        say(f"The change is kept in {file}.")
    sources = find(workspace, [path], kit, settings)
    _show(reviewer, sources, _pdfs(sources, pdfs[0].name), everything=True)


def _cells(arguments: list[str]) -> dict[str, str]:
    cells = {}
    for argument in arguments:
        heading, equals, text = argument.partition("=")
        if not equals:
            raise ReconError(f"{argument!r} needs its heading, as in --cell result=0.4")
        cells[heading.strip()] = text
    return cells


def _pdfs(sources: "list[Found]", name: str | None) -> "list[MarkedPdf]":
    from ..read.pdfs.marking import MarkedPdf

    contents = sources[0].origin.contents
    if not contents:
        sources[0].load()  # If the files could not be opened, this raises the reason.
    if name:
        return [MarkedPdf.named(Path(name).name, contents)]
    if not (contents and contents.documents):
        raise ReconError("no PDF here has a table that was read: name one with --pdf")
    return [MarkedPdf(document) for document in contents.documents]


def _show(
    reviewer: "Reviewer", sources: "list[Found]", pdfs: "list[MarkedPdf]", *, everything: bool
) -> None:
    """Unless `everything` is asked for, a PDF that needs nothing more is left out."""
    from ..review.looks import open_looks
    from ..review.reports.marked_pages import pages_file, write_pages

    root = reviewer.workspace.root
    waiting = {look.note.text for look in open_looks(reviewer, sources)}
    refusals = _complain_of_refusals(reviewer, sources)
    for pdf in pdfs:
        if not (everything or refusals or pdf.text in waiting or pdf.unreadable_rows):
            continue
        write_pages(root, pdf)
        rows = [row for row in pdf.rows if row.cells and not row.problem]
        say(f"{pdf.name}: {counted(len(rows), 'row')}, marked in {pages_file(root, pdf).as_uri()}")
        for row in pdf.unreadable_rows:
            say(f"  Row {row.number} needs --replace or --strike: {row.problem}")
    if any(pdf.text in waiting for pdf in pdfs):
        say(
            "Open the pages in a browser. If the marked rows are whole, and nothing else on the "
            "pages stops the packet, run `recon look` again with --by=NAME."
        )
    elif not refusals:
        say("No packet waits for a look.")
    raise typer.Exit(2 if refusals else 0)


def _complain_of_refusals(reviewer: "Reviewer", sources: "list[Found]") -> int:
    refusals = [reviewed.review.refusal for reviewed in reviewer.reviews(sources)]
    for refusal in filter(None, refusals):
        complain(refusal)
    return sum(map(bool, refusals))


def _record(reviewer: "Reviewer", sources: "list[Found]", pdfs: "list[MarkedPdf]", by: str) -> None:
    """A look counts only for pages that have been shown as they now are."""
    from ..review.looks import look_rows, open_looks
    from ..review.reports.marked_pages import pages_file

    by_text = {pdf.text: pdf for pdf in pdfs}
    looks = [look for look in open_looks(reviewer, sources) if look.note.text in by_text]
    if not looks:
        if _complain_of_refusals(reviewer, sources):
            raise typer.Exit(2)
        say("No packet waits for a look.")
        return
    for look in looks:
        pdf = by_text[look.note.text]
        if not pages_file(reviewer.workspace.root, pdf).exists():
            raise ReconError(
                f"the pages of {pdf.name} have not been shown as they now are, so nothing was "
                "recorded: run `recon look` without --by first"
            )
    reviewer.desk.add(look_rows(looks, by))
    say([f"{by} looked at {look.note.source}, for {look.packet.id}." for look in looks])
