"""The page of one packet in a review, and the forms on which a person rules, holds and lifts."""

from functools import partial

from starlette.responses import Response

from ..core.answers import Signature
from ..core.errors import ReconError
from ..read.questions.of_pdfs import of_id
from ..read.questions.question import Question
from ..read.sources import Found
from ..review import standing
from ..review.holds import hold_row, lift_row
from ..review.probation import model_in
from ..review.reports import outlines
from ..review.reports.reviews import as_json
from ..review.reviewer import Reviewed
from ..review.ruling_sheet import DISMISS, HOLD, Cells
from ..review.stored_reviews import StoredReview
from .mapping_pages import field_name
from .open_reviews import OpenReviews
from .pages import NotFoundError, Query, redirect, redirect_keeping_name
from .places import picture, pictures_of
from .queue import Queue
from .ruling_forms import CHANGED, Matter, row_from


class PacketPages:
    def __init__(self, reviews: OpenReviews) -> None:
        self.reviews = reviews

    def packet(self, query: Query, error: str | None = None) -> Response:
        stored = self.reviews.stored(query["id"])
        number = query.number("n")
        if stored.about.signed:
            return self._signed_packet(stored, number, query)
        queue = self.reviews.queue_of(stored)
        reviewed = queue.reviewed(queue.source(number))
        source, inquiry, review = reviewed
        holds = []
        if review.held_because:
            packet = inquiry.packet if inquiry else None
            holds = queue.reviewer.desk.holds.on(source, packet)
        return self.reviews.page(
            "review",
            queue,
            400 if error else 200,
            number=number,
            reviewed=reviewed,
            kit=source.kit,
            row=outlines.row_of(number, reviewed),
            why=outlines.why_of(reviewed),
            packet=as_json(reviewed),
            matters=_matters(queue, reviewed),
            holds=holds,
            lifted=queue.reviewer.desk.holds.lifted_from(source, review.packet),
            namings=_namings(queue, source),
            batch=batch_of(queue, query),
            form=query,
            error=error,
            pictures_of=partial(pictures_of, list(stored.files.iterdir())),
        )

    def _signed_packet(self, stored: StoredReview, number: int, query: Query) -> Response:
        rows = [row for row in stored.signed_rows() if row.number == number]
        if not rows:
            raise NotFoundError("that review has no such page")
        packet = stored.signed_packet(number)
        workspace = self.reviews.site.workspace
        kit = workspace.kit(packet["kit"]) if packet["kit"] in workspace.kit_names else None
        return self.reviews.site.page(
            "signed",
            stored=stored,
            kit=kit,
            words=outlines.words_of([kit]),
            row=rows[0],
            packet=packet,
            line_names=stored.signed_line_names(number),
            form=query,
        )

    def place(self, query: Query) -> Response:
        """Gives an image of a place in an uploaded file, or a picture that is inside a file."""
        if not query["picture"]:
            return picture(self.reviews.stored(query["id"]).files.iterdir(), query["source"])
        pictures = self.reviews.queue(query).file_survey.pictures
        if query["picture"] not in pictures:
            raise NotFoundError("there is no such picture")
        content, media_type = pictures[query["picture"]]
        return Response(content, media_type=media_type)

    def following(self, query: Query) -> Response:
        """Goes on to the next packet that needs a ruling, or to the queue if there is none."""
        queue = self.reviews.queue(query)
        number = queue.following(query.number("n"), query["action"])
        # The next page uses these to say what the form before it has just saved.
        just_saved = {"batch": query["batch"], "skipped": query["skipped"]}
        if not number:  # the filter is dropped, since it may have no packet left
            return redirect("/review", id=queue.stored.id, **just_saved)
        return redirect(
            "/review/packet", id=queue.stored.id, n=number, action=query["action"], **just_saved
        )

    def rule(self, form: Query) -> Response:
        queue = self.reviews.queue(form)
        skipped: list[str] = []
        try:
            if form["ruling"] == HOLD:
                rows = _holds_from(form)
            else:
                rows, skipped = _rulings_from(queue, form)
        except ReconError as error:
            return self.packet(form, str(error))
        batch = queue.reviewer.desk.add(rows)
        path = "/review/next" if form["next"] else "/review/packet"
        response = redirect_keeping_name(form, path, batch=batch, skipped=", ".join(skipped))
        # Otherwise the browser would keep the form's own fragment, and scroll past the new action.
        response.headers["location"] += "#top"
        return response

    def lift(self, form: Query) -> Response:
        """Lifts the one hold that the page showed, and no other that has been made since."""
        desk = self.reviews.queue(form).reviewer.desk
        holds = [hold for hold in standing.standing_holds(desk) if hold.hold == form["hold"]]
        if not holds:
            raise ReconError("that hold has already been lifted")
        desk.add([lift_row(holds[0], form["by"], form["reason"])])
        return redirect_keeping_name(form, "/review/packet" if form["n"] else "/review/standing")

    def standing(self, query: Query) -> Response:
        """Shows the holds and rulings that are in force, and how far each model is trusted."""
        queue = self.reviews.queue(query)
        desk = queue.reviewer.desk
        sources = queue.sources_with_rulings()
        kits = {kit.name for kit in queue.kits if kit}
        models = []
        for tag, probation in desk.probation.models.items():
            if any(history.case.kit in kits for history in probation.histories.values()):
                models.append((model_in(tag), probation))
        return self.reviews.page(
            "standing",
            queue,
            holds=standing.standing_holds(desk, sources),
            listed=standing.standing_rulings(queue.reviewer, sources),
            plan=desk.probation.plan,
            models=models,
            form=query,
        )

    def withdraw(self, form: Query) -> Response:
        queue = self.reviews.queue(form)
        desk = queue.reviewer.desk
        standing.withdraw(desk, form["ruling"], form["by"], form["reason"], queue.sources)
        return redirect_keeping_name(form, "/review/packet" if form["n"] else "/review/standing")


def batch_of(queue: Queue, query: Query) -> standing.Standing | None:
    """Gives the rulings that have just been made together, for the page to say so."""
    if query["batch"]:
        for batch in standing.batches(queue.reviewer.desk):
            if batch.name == query["batch"]:
                return batch
    return None


def _namings(queue: Queue, source: Found) -> dict[str, Question]:
    """Gives a question, by its field's name, for each of a packet's PDFs that gives no id."""
    contents = source.origin.contents
    questions = {}
    for document in contents.documents if contents else ():
        if document.stand_in_id and document.path in source.own_files:
            question = of_id(document)
            questions[field_name(question)] = question
    return questions


def _matters(queue: Queue, reviewed: Reviewed) -> list[Matter]:
    """Gives each of a packet's notes and leftovers, with its rulings and its outcome."""
    source, inquiry, review = reviewed
    if not inquiry:
        return []
    on_notes = queue.reviewer.note_rulings(source, inquiry)
    outcomes = [*review.notes, *review.leftovers]
    return [Matter(rulings, outcome) for rulings, outcome in zip(on_notes, outcomes, strict=False)]


def _ticked(form: Query) -> list[str]:
    """Gives the ids of the other packets for which the person has made the same decision.

    Each packet has a box named `also`. The box named `all` holds every id, one on each line.
    """
    return list(dict.fromkeys([*form.fields.getlist("also"), *form["all"].splitlines()]))


def _holds_from(form: Query) -> list[Cells]:
    """Gives a row that holds the form's packet, and a row for each other ticked packet.

    A hold needs only the ids that the page showed, so no later change can prevent it.
    """
    packets = dict.fromkeys([form["packet"], *_ticked(form)])
    return [hold_row(packet, form["by"], form["reason"], form["text"]) for packet in packets]


def _rulings_from(queue: Queue, form: Query) -> tuple[list[Cells], list[str]]:
    """Gives the rows for a note's form, and the ticked packets that no longer have the note."""
    matters = _matters(queue, queue.reviewed(queue.source(form.number("n"))))
    if not 0 < form.number("note") <= len(matters):
        raise ReconError(CHANGED)
    matter = matters[form.number("note") - 1]
    text = matter.outcome.text
    if form["text"] and form["text"].split() != text.split():
        raise ReconError(CHANGED)
    rows = [row_from(matter, form)]

    ticked = _ticked(form)
    if ticked and form["ruling"] != DISMISS:
        raise ReconError('only "It changes nothing" or a hold can be given for several at once')
    signature = Signature(by=form["by"], reason=form["reason"])
    skipped = []
    for packet in ticked:
        dismissals = _dismissals(queue, packet, text, signature)
        rows += dismissals
        if not dismissals:
            skipped.append(packet)
    return rows, skipped


def _dismissals(queue: Queue, packet: str, text: str, signature: Signature) -> list[Cells]:
    """Gives the rows that dismiss the same note in another packet.

    The person saw no ruling on that packet, so these rulings replace none.
    """
    rows = []
    for source in queue.sources_of(packet):
        for matter in _matters(queue, queue.reviewed(source)):
            if matter.outcome.text == text:
                rows.append(matter.rulings.ruling(DISMISS, "", signature))
    return rows
