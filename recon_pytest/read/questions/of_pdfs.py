"""The questions about a PDF: which of its tables are read, and which label gives a detail."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import TYPE_CHECKING

from ...core.calls import digest
from ...core.text import counted, excerpt
from ..bundles.contents import Contents
from ..bundles.headers import IGNORE
from ..bundles.rows import Segment
from .of_tables import about
from .question import Option, Question

if TYPE_CHECKING:
    from ..pdfs.documents import Document

PDF_TABLES = "Tables in PDFs"
PDF_LABELS = "Labels in PDFs"
PDF_PANELS = "What was tested for"
NAMES_SHOWN = 6


def of_pdfs(contents: Contents, unfinished: Sequence[Segment]) -> Iterator[Question]:
    """Yield the questions about each PDF. `unfinished` are the tables that lack a column."""
    lacking: dict[object, set[str]] = {}
    for segment in unfinished:
        lacking.setdefault(segment.sheet.path, set()).update(segment.header.lacking)
    for document in contents.documents:
        yield from _of_tables(contents, document)
        if document.stand_in_id:
            yield of_id(document)
        if document.doubt_about_its_table:
            yield _of_panel(document)
        if lacking.get(document.path):
            yield from _of_labels(contents, document, lacking[document.path])


def _of_tables(contents: Contents, document: "Document") -> Iterator[Question]:
    main = contents.tables.main.name
    options = [Option(main, "its rows are decided"), Option(IGNORE, "it is only looked at")]
    for key, (read_as, grid) in document.offered_tables.items():
        first = grid.rows[0].texts()[grid.name_position]
        yield Question(
            ("leftovers", key),
            PDF_TABLES,
            key,
            f"Does this table hold {main}?",
            shown_text=f"page {grid.page}: {counted(len(grid.rows), 'row')}, from {first}",
            options=options,
            answer=read_as,
        )


def _of_panel(document: "Document") -> Question:
    """Ask for a name which shows that an untitled table is of the kit's panel.

    The name is remembered, and not the table's headings, since a laboratory gives its table of
    metals the same headings as its table of pesticides.
    """
    sought = document.vocabulary.table.form.panel_name
    names = list(dict.fromkeys(document.names_in_untitled_tables))
    listed = excerpt(", ".join(names), 60)
    options = [Option(name, is_rare=number >= NAMES_SHOWN) for number, name in enumerate(names)]
    return Question(
        ("tested_for", f"{listed} [{digest(repr(names))}]"),
        PDF_PANELS,
        listed,
        f"No table is titled as {sought}. If any of these are {sought}, choose one of those.",
        shown_text=excerpt(", ".join(names), 300),
        place=document.path.name,
        options=options,
        is_open=True,
    )


def of_id(document: "Document") -> Question:
    """Ask what a PDF's packet is called. The answer holds for that file only, and none is proposed.

    A label that resembles an id's may give the id of a sample, or of something larger.
    """
    options = []
    for label, value in document.printed_ids:
        options.append(Option(value, f'{value}, printed as "{label}"'))
    key = document.vocabulary.tables.key
    return Question(
        document.keys_of_given_id,
        PDF_LABELS,
        f"The {key} of {document.path.name}",
        f"What is the {key} in {document.path.name} called?",
        options=options,
        typed="your own name for it",
        answer=document.given_id,
    )


def _of_labels(contents: Contents, document: "Document", lacking: set[str]) -> Iterator[Question]:
    """Ask what each label in a PDF gives, since the PDF's table lacks these columns."""
    from ..pdfs.details import column_named_by, earliest_date

    main = contents.tables.main
    vocabulary = contents.vocabularies[main]
    options = [Option(IGNORE, "it gives none of these")]
    for column in (contents.tables.key, *(slot.heading for slot in main.details)):
        options.append(Option(column, about(main, column), is_rare=column not in lacking))
    lacking_dates = [
        slot.heading for slot in main.details if slot.type is date and slot.heading in lacking
    ]
    earliest = earliest_date(document.details) if lacking_dates else None
    for detail in document.details:
        if detail is earliest:
            proposal: str | None = lacking_dates[0]
        else:
            proposal = column_named_by(detail.label, lacking, vocabulary)
        yield Question(
            ("headings", main.name, detail.label),
            PDF_LABELS,
            detail.label,
            f'What does the label "{detail.label}" give?',
            shown_text=detail.value,
            options=options,
            proposal=proposal,
            is_open=bool(proposal) and not vocabulary.mapped(detail.label),
        )
