"""The forms with which a person records a look at a PDF's pages, or types in one of its rows."""

from typing import TYPE_CHECKING

from starlette.responses import Response

from ..core.errors import ReconError
from ..read.bundles.settings_files import settings_file
from ..review.looks import look_rows, open_looks
from .open_reviews import OpenReviews
from .pages import Query, redirect_keeping_name
from .queue import Queue

if TYPE_CHECKING:
    from ..read.pdfs.marking import MarkedPdf


class LookPages:
    def __init__(self, reviews: OpenReviews) -> None:
        self.reviews = reviews

    def picture(self, query: Query) -> Response:
        pdf = self.reviews.queue(query).pdf(query["file"])
        return Response(pdf.picture(query.number("page")), media_type="image/png")

    def record(self, form: Query) -> Response:
        """Records the look for every packet of the review that waits on these pages."""
        queue = self.reviews.queue(form)
        pdf = _unchanged_pdf(queue, form)
        # A packet that needs a look has an open note, and `pdf.text` is the text of that note.
        waiting = [queue.source(row.number) for row in queue.rows if pdf.text in row.open_notes]
        looks = [look for look in open_looks(queue.reviewer, waiting) if look.note.text == pdf.text]
        rows = look_rows(looks, form["by"])
        if rows:
            queue.reviewer.desk.add(rows)
        return redirect_keeping_name(form, "/review/next")

    def rows(self, query: Query, error: str | None = None) -> Response:
        """Shows any PDF's pages and rows, even if its packet is refused, with a form for a row."""
        queue = self.reviews.queue(query)
        pdf = queue.pdf(query["file"])
        if error:  # the form comes back, and keeps any row that was typed
            cells = _typed_cells(query) or pdf.blank_row(None)
        elif query.number("replace"):
            cells = pdf.row(query.number("replace")).cells
        else:  # a new row has the same headings as the row whose number is in `like`
            cells = pdf.blank_row(query.number("like"))
        status = 400 if error else 200
        return self.reviews.page(
            "pdf_rows", queue, status, pdf=pdf, cells=cells, form=query, error=error
        )

    def save_row(self, form: Query) -> Response:
        """Strikes out the ticked rows of a PDF, or saves the row that a person has typed."""
        from ..read.pdfs.typed_rows import strike_out, type_in

        queue = self.reviews.queue(form)
        pdf = _unchanged_pdf(queue, form)
        file = settings_file(queue.stored.files, None)
        struck = [int(number) for number in form.fields.getlist("strike") if number.isdecimal()]
        try:
            if form["striking"]:
                strike_out(pdf, file, form["by"], struck)
            else:
                replaces = form.number("replace")
                type_in(pdf, file, form["by"], _typed_cells(form), replaces, form.number("like"))
        except ReconError as error:
            return self.rows(form, queue.without_paths(str(error)))
        return redirect_keeping_name(form, "/review/pdf", file=pdf.name)


def _typed_cells(form: Query) -> dict[str, str]:
    return dict(zip(form.fields.getlist("heading"), form.fields.getlist("cell"), strict=False))


def _unchanged_pdf(queue: Queue, form: Query) -> "MarkedPdf":
    """Gives the form's PDF. Raises ReconError if it is no longer as the form's page showed it."""
    pdf = queue.pdf(form["file"])
    if form["shown"].split() != pdf.text.split():
        raise ReconError("the PDF's rows have changed since this page was shown: look at it again")
    return pdf
