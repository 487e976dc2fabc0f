"""The forms with which a person records a look at a PDF's pages, or types in one of its rows."""

from typing import TYPE_CHECKING

from starlette.responses import Response

from ..core.errors import ReconError
from ..read.bundles.settings_files import settings_file
from ..review.looks import look_rows, open_looks
from .open_reviews import OpenReviews
from .pages import Query, remembering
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
        pdf = _as_shown(queue, form)
        waiting = [queue.source(row.number) for row in queue.rows if pdf.text in row.open_notes]
        looks = [look for look in open_looks(queue.reviewer, waiting) if look.note.text == pdf.text]
        rows = look_rows(looks, form["by"])
        if rows:
            queue.reviewer.desk.add(rows)
        return remembering(form, "/review/next")

    def rows(self, query: Query, error: str | None = None) -> Response:
        """Shows any PDF's pages and rows, even if its packet is refused, with a form for a row."""
        queue = self.reviews.queue(query)
        pdf = queue.pdf(query["file"])
        if error and query.fields.getlist("heading"):
            cells = _typed(query)
        elif query.number("replace") and not error:
            cells = pdf.row(query.number("replace")).cells
        else:
            cells = pdf.blank_row(None if error else query.number("like"))
        status = 400 if error else 200
        return self.reviews.page(
            "pdf_rows", queue, status, pdf=pdf, cells=cells, form=query, error=error
        )

    def save_row(self, form: Query) -> Response:
        from ..read.pdfs.typed_rows import strike_out, type_in

        queue = self.reviews.queue(form)
        pdf = _as_shown(queue, form)
        file = settings_file(queue.stored.files, None)
        struck = [int(number) for number in form.fields.getlist("strike") if number.isdecimal()]
        try:
            if form["striking"]:
                strike_out(pdf, file, form["by"], struck)
            else:
                replaces = form.number("replace")
                type_in(pdf, file, form["by"], _typed(form), replaces, form.number("like"))
        except ReconError as error:
            return self.rows(form, queue.without_paths(str(error)))
        return remembering(form, "/review/pdf", file=pdf.name)


def _typed(form: Query) -> dict[str, str]:
    return dict(zip(form.fields.getlist("heading"), form.fields.getlist("cell"), strict=False))


def _as_shown(queue: Queue, form: Query) -> "MarkedPdf":
    pdf = queue.pdf(form["file"])
    if form["shown"].split() != pdf.text.split():
        raise ReconError("the PDF's rows have changed since this page was shown: look at it again")
    return pdf
