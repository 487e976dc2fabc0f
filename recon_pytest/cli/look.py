"""`recon look`: one look at a PDF's marked pages, after which its packets may clear."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ..core.errors import ReconError
from ..core.text import counted
from . import common
from .common import complain, tell

if TYPE_CHECKING:
    from ..read.pdfs.marking import MarkedPdf
    from ..read.sources import Found
    from ..review.reviewer import Reviewer

app = typer.Typer()


Cells = Annotated[
    list[str] | None,
    Option(metavar="HEADING=TEXT", help="Type in a cell of a row. Repeat it for each cell."),
]
ReplacedRow = Annotated[
    int | None, Option(metavar="ROW", help="The misread row that the cells correct.")
]
SimilarRow = Annotated[
    int | None, Option(metavar="ROW", help="A row of the table that the cells are added to.")
]
StruckRows = Annotated[
    list[int] | None, Option(metavar="ROW", help="Strike out this row. Repeat it for several.")
]
PdfName = Annotated[str | None, Option(metavar="NAME", help="Only this PDF of the folder.")]


@dataclass(kw_only=True)
class LookOptions:
    """The options of `recon look`."""

    path: Annotated[Path, Argument(help="A PDF, or a folder that has some.")]
    by: Annotated[str, Option(metavar="NAME", help="Who has looked, or who types a row.")] = ""
    pdf: PdfName = None
    cell: Cells = None
    replace: ReplacedRow = None
    like: SimilarRow = None
    strike: StruckRows = None
    kit: common.KitName = None
    settings: common.SettingsFile = None
    rulings: common.RulingsFile = None


@app.command()
@common.with_options(LookOptions)
def look(options: LookOptions) -> None:
    """See a PDF's pages, with each row that was read marked.

    Nothing in a PDF clears until a person has looked. Run this once to see the pages, and again
    with --by=NAME to record that you have. A row that was missed or misread can be typed in.
    """
    from ..measure.workspace import Workspace
    from ..read.sources import find
    from ..review.reviewer import Reviewer

    if (options.replace or options.like) and not options.cell:
        raise ReconError("give the row's cells, as in --cell result=0.4")
    if options.cell and options.strike:
        raise ReconError("give either --cell or --strike")
    workspace = Workspace.here()
    reviewer = Reviewer(workspace, rulings_file=options.rulings)
    sources = find(workspace, [options.path], options.kit, options.settings)
    name = options.pdf
    if not name and options.path.suffix.lower() == ".pdf":
        name = options.path.name
    pdfs = _pdfs(sources, name)

    if options.cell or options.strike:
        _change_rows(pdfs, options)
        sources = find(workspace, [options.path], options.kit, options.settings)
        _show(reviewer, sources, _pdfs(sources, pdfs[0].name), include_seen=True)
    elif options.by:
        _record(reviewer, sources, pdfs, options.by)
    else:
        _show(reviewer, sources, pdfs, include_seen=bool(name))


def _change_rows(pdfs: "list[MarkedPdf]", options: LookOptions) -> None:
    from ..read.bundles.settings_files import settings_file
    from ..read.pdfs.typed_rows import strike_out, type_in

    if len(pdfs) > 1:
        raise ReconError("say which PDF the row is in, with --pdf")
    file = settings_file(options.path, options.settings)
    if options.cell:
        cells = _cells(options.cell)
        row = type_in(pdfs[0], file, options.by, cells, options.replace, options.like)
        tell(f"{row.by} {row.change}. It is kept in {file}.")
    else:
        strike_out(pdfs[0], file, options.by, options.strike or ())
        tell(f"The change is kept in {file}.")


def _cells(arguments: list[str]) -> dict[str, str]:
    cells = {}
    for argument in arguments:
        heading, equals, text = argument.partition("=")
        if not equals:
            raise ReconError(f"{argument!r} needs its heading, as in --cell result=0.4")
        cells[heading.strip()] = text
    return cells


def _pdfs(sources: "list[Found]", name: str | None) -> "list[MarkedPdf]":
    """Return the PDF with this name, or else every PDF in which a table was read."""
    from ..read.pdfs.marking import MarkedPdf

    contents = sources[0].origin.contents  # All the packets of a bundle share its contents.
    if not contents:
        sources[0].load()  # If the files could not be opened, this raises the reason.
    if name:
        return [MarkedPdf.named(Path(name).name, contents)]
    if not (contents and contents.documents):
        raise ReconError("no PDF here has a table that was read: name one with --pdf")
    return [MarkedPdf(document) for document in contents.documents]


def _show(
    reviewer: "Reviewer", sources: "list[Found]", pdfs: "list[MarkedPdf]", *, include_seen: bool
) -> None:
    """Write the marked pages of each PDF that needs a person, or of all with `include_seen`."""
    from ..review.looks import open_looks
    from ..review.reports.causes import words_of
    from ..review.reports.marked_pages import pages_file, write_pages

    root = reviewer.workspace.root
    # A PDF's `text` identifies it: the leftover that waits for a look at it has the same text.
    waiting = {look.note.text for look in open_looks(reviewer, sources)}
    has_refusals = _complain_of_refusals(reviewer, sources)
    for pdf in pdfs:
        needs_a_person = has_refusals or pdf.text in waiting or bool(pdf.unreadable_rows)
        if not (needs_a_person or include_seen):
            continue
        write_pages(root, pdf, words_of(sources[0].kit))
        rows = [row for row in pdf.rows if row.cells and not row.problem]
        tell(f"{pdf.name}: {counted(len(rows), 'row')}, marked in {pages_file(root, pdf).as_uri()}")
        for caveat in pdf.document.caveats:
            tell(f"  {caveat}")
        for row in pdf.unreadable_rows:
            tell(f"  Row {row.number} needs --replace or --strike: {row.problem}")
    if any(pdf.text in waiting for pdf in pdfs):
        tell(
            "Open the pages in a browser. If no row was missed or misread, and nothing else on\n"
            f"the pages stops the {words_of(sources[0].kit).packet}, run this again with --by=NAME."
        )
    elif not has_refusals:
        tell("Nothing waits for a look.")
    if has_refusals:
        raise typer.Exit(2)


def _complain_of_refusals(reviewer: "Reviewer", sources: "list[Found]") -> bool:
    """Print the reason for each refused packet, and return whether any was refused."""
    has_refusals = False
    for reviewed in reviewer.reviews(sources):
        if reviewed.review.refusal:
            complain(reviewed.review.refusal)
            has_refusals = True
    return has_refusals


def _record(reviewer: "Reviewer", sources: "list[Found]", pdfs: "list[MarkedPdf]", by: str) -> None:
    """Record that a person has looked at these PDFs, if their current marked pages were shown."""
    from ..review.looks import look_rows, open_looks
    from ..review.reports.marked_pages import pages_file

    by_text = {pdf.text: pdf for pdf in pdfs}
    looks = [look for look in open_looks(reviewer, sources) if look.note.text in by_text]
    if not looks:
        if _complain_of_refusals(reviewer, sources):
            raise typer.Exit(2)
        tell("Nothing waits for a look.")
        return
    for look in looks:
        pdf = by_text[look.note.text]
        if not pages_file(reviewer.workspace.root, pdf).exists():
            raise ReconError(
                f"the pages of {pdf.name} have not been shown as they now are, so nothing was "
                "recorded: run `recon look` without --by first"
            )
    reviewer.desk.add(look_rows(looks, by))
    for look in looks:
        tell(f"{by} looked at {look.note.source}, for {look.kit.words.packet} {look.packet.id}.")
