"""The pages on which a person reviews their own packets, rules on them, and asks the model."""

from functools import partial
from threading import Lock
from typing import TYPE_CHECKING
from urllib.parse import quote

from starlette.responses import Response

from ..core.answers import Signature
from ..core.errors import ReconError
from ..read.bundles.own_files import SETTINGS_FILE
from ..read.sources import Found
from ..review import standing
from ..review import stored_reviews as reviews
from ..review.holds import hold_row, lift_row
from ..review.reports.causes import can_be_mapped
from ..review.reports.trust import trust_lines
from ..review.reviewer import Reviewed
from ..review.ruling_sheet import DISMISS, HOLD, Cells
from . import downloads
from .pages import NotFoundError, Paged, Query, Site, redirect
from .places import picture, pictures_of
from .queue import Queue, counts_of, state_of, tone_of
from .ruling_forms import Matter, row_from

if TYPE_CHECKING:
    from .asking import Asking

PACKETS_A_PAGE = 50
MOST_OPEN = 4
PERSON = "recon-person"


class ReviewPages:
    def __init__(self, site: Site, asking: "Asking | None") -> None:
        self.site, self.asking = site, asking
        self._open: dict[str, Queue] = {}
        self._opening = Lock()

    def _stored(self, name: str) -> reviews.StoredReview:
        for stored in reviews.reviews_of(self.site.workspace.root):
            if stored.id == name:
                return stored
        raise NotFoundError("there is no such review: was it deleted?")

    def queue(self, query: Query) -> Queue:
        """Gives a review that can still change, and refuses one that is signed.

        The last few that were opened stay in memory, and so does one that is being asked.
        """
        stored = self._stored(query["id"])
        stored.require_open()
        with self._opening:
            queue = self._open.pop(stored.id, None) or Queue(self.site.workspace, stored)
            idle = [name for name, each in self._open.items() if not self._is_asked(each)]
            for name in idle[:-MOST_OPEN]:
                del self._open[name]
            self._open[stored.id] = queue
        return queue.refreshed(self.site.workspace, stored)

    def _is_asked(self, queue: Queue) -> bool:
        job = self.asking.job_for(queue) if self.asking else None
        return bool(job and job.running)

    def page(self, template: str, queue: Queue, status: int = 200, **context: object) -> Response:
        return self.site.page(template, status, queue=queue, asking=self.asking, **context)

    def review(self, query: Query) -> Response:
        if not query["id"]:
            kept = reviews.reviews_of(self.site.workspace.root)
            return self.site.page("upload", kits=self.site.workspace.kit_names, kept=kept)
        stored = self._stored(query["id"])
        if stored.about.signed:
            queue = None
            rows = stored.signed_rows()
        else:
            queue = self.queue(query)
            rows = queue.rows
            stored.change(open=sum(1 for row in rows if row.open_notes))
        chosen = [row for row in rows if query["action"] in ("", row.action)]
        return self.site.page(
            "queue",
            stored=stored,
            queue=queue,
            job=self.asking.job_for(queue) if self.asking and queue else None,
            total=len(rows),
            counts=counts_of(rows),
            state=state_of(rows),
            paged=Paged(chosen, query, PACKETS_A_PAGE),
            form=query,
            batch=_batch_of(queue, query) if queue else None,
        )

    def upload(self, form: Query) -> Response:
        kit = self.site.workspace.kit(form["kit"]).name if form["kit"] else None
        settings = self._stored(form["like"]).files / SETTINGS_FILE if form["like"] else None
        defaults = {SETTINGS_FILE: settings.read_bytes()} if settings else {}
        stored = reviews.create(self.site.workspace.root, form.files, kit, defaults, form["title"])
        return redirect("/review", id=stored.id)

    def copy_packet(self, form: Query) -> Response:
        """Makes a review of one packet of a set."""
        packets = self.site.workspace.existing_set(
            self.site.workspace.kit(form["kit"]), form["set"]
        )
        if form["packet"] not in packets.paths:
            raise NotFoundError(f"{packets} has no such packet")
        register = [packets.folder / packets.kit.register[0]] if packets.kit.register else []
        paths = [path for path in (packets.paths[form["packet"]], *register) if path.exists()]
        files = [(path.name, path.read_bytes()) for path in paths]
        stored = reviews.create(self.site.workspace.root, files, packets.kit.name, {})
        return redirect("/review/ask" if self.asking else "/review/packet", id=stored.id, n=1)

    def delete(self, form: Query) -> Response:
        stored = self._stored(form["id"])
        if stored.id in self._open and self._is_asked(self._open[stored.id]):
            raise ReconError("the model is being asked about this review: cancel that first")
        if stored.about.signed and not form["signed"]:
            raise ReconError(f"this review was signed by {stored.about.signed}: open it again")
        self._open.pop(stored.id, None)
        stored.delete()
        return redirect("/review")

    def download(self, query: Query) -> Response:
        stored = self._stored(query["id"])
        format = query["format"]
        if format not in downloads.DOWNLOADS:
            raise NotFoundError("there is no such download")
        name, media_type = downloads.DOWNLOADS[format]
        if format == "settings":
            content = (stored.files / name).read_bytes()
        elif stored.about.signed:
            content = (stored.frozen / name).read_bytes()
        else:
            queue = self.queue(query)
            content = downloads.written(queue, map(queue.reviewed, queue.sources), format).encode()
        headers = {"content-disposition": f"attachment; filename={name}"}
        return Response(content, media_type=media_type, headers=headers)

    def sign(self, form: Query) -> Response:
        queue = self.queue(form)
        if not form["by"] or self._is_asked(queue):
            raise ReconError("give your name, and wait until the model has been asked")
        downloads.sign(queue, form["by"], form["shown"])
        return redirect("/review", id=queue.stored.id)

    # A packet's page

    def packet(self, query: Query, error: str | None = None) -> Response:
        stored = self._stored(query["id"])
        number = query.number("n")
        if stored.about.signed:
            return self._signed_packet(stored, number, query)
        queue = self.queue(query)
        reviewed = queue.reviewed(queue.source(number))
        source, inquiry, review = reviewed
        holds = []
        if review.held_because:
            packet = inquiry.packet if inquiry else None
            holds = queue.reviewer.desk.holds.on(source.kit, source.name, packet)
        return self.page(
            "review",
            queue,
            400 if error else 200,
            number=number,
            reviewed=reviewed,
            tone=tone_of(reviewed),
            matters=_matters(queue, reviewed),
            holds=holds,
            batch=_batch_of(queue, query),
            form=query,
            error=error,
            can_be_mapped=can_be_mapped,
            pictures_of=partial(pictures_of, list(queue.stored.files.iterdir())),
        )

    def _signed_packet(self, stored: reviews.StoredReview, number: int, query: Query) -> Response:
        for row in stored.signed_rows():
            if row.number == number:
                packet = stored.signed_packet(number)
                return self.site.page("signed", stored=stored, row=row, packet=packet, form=query)
        raise NotFoundError("that review has no such packet")

    def place(self, query: Query) -> Response:
        return picture(self._stored(query["id"]).files.iterdir(), query["source"])

    def following(self, query: Query) -> Response:
        queue = self.queue(query)
        number = queue.following(query.number("n"), query["action"])
        path = "/review/packet" if number else "/review"
        kept = {name: query[name] for name in ("action", "batch", "skipped")}
        return redirect(path, id=queue.stored.id, n=number, **kept)

    # Rulings and holds

    def rule(self, form: Query) -> Response:
        queue = self.queue(form)
        try:
            if form["ruling"] == HOLD:
                rows, skipped = _holds_from(form), list[str]()
            else:
                rows, skipped = _rulings_from(queue, form)
        except ReconError as error:
            return self.packet(form, str(error))
        batch = queue.reviewer.desk.add(rows)
        path = "/review/next" if form["next"] else "/review/packet"
        response = remembering(form, path, batch=batch, skipped=", ".join(skipped))
        if batch or skipped:  # or the browser would scroll past that news, to the form's note
            response.headers["location"] += "#top"
        return response

    def lift(self, form: Query) -> Response:
        """Lifts the one hold that the page showed, and no other that has been made since."""
        desk = self.queue(form).reviewer.desk
        holds = [hold for hold in standing.standing_holds(desk) if hold.hold == form["hold"]]
        if not holds:
            raise ReconError("that hold has already been lifted")
        desk.add([lift_row(holds[0], form["by"], form["reason"])])
        return remembering(form, "/review/packet" if form["n"] else "/review/standing")

    def standing(self, query: Query) -> Response:
        queue = self.queue(query)
        desk = queue.reviewer.desk
        kits = dict.fromkeys(source.kit.name for source in queue.sources if source.kit)
        return self.page(
            "standing",
            queue,
            holds=standing.standing_holds(desk, queue.sources),
            listed=standing.standing_rulings(queue.reviewer, queue.sources),
            trust=[line for kit in kits for line in trust_lines(desk, kit)],
            form=query,
        )

    def withdraw(self, form: Query) -> Response:
        queue = self.queue(form)
        desk = queue.reviewer.desk
        standing.withdraw(desk, form["ruling"], form["by"], form["reason"], queue.sources)
        return remembering(form, "/review/standing")

    # Asking the model

    def _asking(self) -> "Asking":
        if not self.asking:
            raise ReconError("this board was not started with permission to ask a model")
        return self.asking

    def _chosen(self, queue: Queue, query: Query) -> list[Found]:
        return [queue.source(query.number("n"))] if query["n"] else queue.sources

    def quote(self, query: Query) -> Response:
        """The price comes first: only the form on this page buys."""
        asking, queue = self._asking(), self.queue(query)
        orders, plan = asking.orders(queue, self._chosen(queue, query))
        return self.page("ask", queue, orders=orders, plan=plan, number=query["n"])

    def ask(self, form: Query) -> Response:
        asking, queue = self._asking(), self.queue(form)
        asking.start(queue, self._chosen(queue, form), set(form["quoted"].split()))
        return redirect("/review/progress", id=queue.stored.id, n=form["n"])

    def progress(self, query: Query) -> Response:
        asking, queue = self._asking(), self.queue(query)
        return self.page("progress", queue, job=asking.job_for(queue), number=query["n"])

    def cancel(self, form: Query) -> Response:
        if job := self._asking().job_for(self.queue(form)):
            job.cancel.set()
        return redirect("/review/progress", id=form["id"], n=form["n"])


def remembering(form: Query, path: str, **query: object) -> Response:
    """Goes on to another page of the same review, and keeps the person's name for its forms."""
    response = redirect(path, id=form["id"], n=form["n"], action=form["action"], **query)
    response.set_cookie(PERSON, quote(form["by"]), httponly=True, samesite="strict")
    return response


def _batch_of(queue: Queue, query: Query) -> standing.Standing | None:
    """Gives the rulings that have just been made together, for the page to say so."""
    if query["batch"]:
        for batch in standing.batches(queue.reviewer.desk):
            if batch.name == query["batch"]:
                return batch
    return None


def _matters(queue: Queue, reviewed: Reviewed) -> list[Matter]:
    source, inquiry, review = reviewed
    if not inquiry:
        return []
    on_notes = queue.reviewer.note_rulings(source, inquiry)
    outcomes = [*review.notes, *review.leftovers]
    return [Matter(*pair) for pair in zip(on_notes, outcomes, strict=False)]


def _holds_from(form: Query) -> list[Cells]:
    """A hold needs only the ids that the page showed, so no change since then can prevent one."""
    packets = dict.fromkeys([form["packet"], *form.fields.getlist("also")])
    return [hold_row(packet, form["by"], form["reason"], form["text"]) for packet in packets]


def _rulings_from(queue: Queue, form: Query) -> tuple[list[Cells], list[str]]:
    """Gives the rows for a note's form, and the ticked packets that no longer have the note."""
    matters = _matters(queue, queue.reviewed(queue.source(form.number("n"))))
    if not 0 < form.number("note") <= len(matters):
        raise ReconError("the packet no longer has that note")
    matter = matters[form.number("note") - 1]
    text = matter.outcome.text
    if form["text"] and form["text"].split() != text.split():
        raise ReconError("the packet has changed since this page was shown: read it again")
    rows = [row_from(matter, form)]
    ticked = dict.fromkeys(form.fields.getlist("also"))
    if ticked and form["ruling"] != DISMISS:
        raise ReconError("only a dismissal or a hold can be made for several packets at once")
    signature = Signature(by=form["by"], reason=form["reason"])
    skipped = []
    for packet in ticked:
        dismissals = []
        for source in queue.sources_of(packet):
            for other in _matters(queue, queue.reviewed(source)):
                if other.outcome.text == text:
                    # The person saw no ruling on that packet, so this one replaces none.
                    dismissals.append(other.on_file.ruling(DISMISS, "", signature))
        rows += dismissals
        if not dismissals:
            skipped.append(packet)
    return rows, skipped
