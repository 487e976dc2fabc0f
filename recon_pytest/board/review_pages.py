"""The pages on which a person reviews their own packets, rules on them, and asks the model."""

from collections.abc import Iterator
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING
from urllib.parse import quote

from starlette.responses import Response

from ..core.answers import Signature
from ..core.errors import ReconError
from ..read.bundles.own_files import SETTINGS_FILE
from ..read.sources import Found
from ..review import rulings
from ..review import stored_reviews as reviews
from ..review.reports.trust import trust_lines
from ..review.ruling_log import DISMISS, HOLD
from ..review.standing import standing_rulings, withdraw_ruling
from .downloads import DOWNLOADS, content_of, freeze
from .pages import NotFoundError, Paged, Query, Site, redirect
from .places import picture, pictures_of
from .queue import Queue, tone_of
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
        """The last few that were opened stay in memory, and so does one that is being asked."""
        stored = self._stored(query["id"])
        with self._opening:
            queue = self._open.pop(stored.id, None) or Queue(self.site.workspace, stored)
            idle = [name for name, each in self._open.items() if not self._is_asked(each)]
            for name in idle[:-MOST_OPEN]:
                del self._open[name]
            self._open[stored.id] = queue
        return queue.refreshed(self.site.workspace, stored)

    def open_queue(self, form: Query) -> Queue:
        (queue := self.queue(form)).stored.require_open()
        return queue

    def _is_asked(self, queue: Queue) -> bool:
        job = self.asking.job_for(queue) if self.asking else None
        return bool(job and job.running)

    def page(self, template: str, queue: Queue, status: int = 200, **context: object) -> Response:
        return self.site.page(template, status, queue=queue, asking=self.asking, **context)

    def review(self, query: Query) -> Response:
        if not query["id"]:
            kept = reviews.reviews_of(self.site.workspace.root)
            return self.site.page("upload", kits=self.site.workspace.kit_names, kept=kept)
        queue = self.queue(query)
        every = queue.entries
        queue.stored.change(open=sum(bool(entry.open_notes) for entry in every))
        entries = [entry for entry in every if query["action"] in ("", entry.action)]
        paged = Paged(entries, query, PACKETS_A_PAGE)
        return self.page("queue", queue, paged=paged, action=query["action"], person=query.person)

    def upload(self, form: Query) -> Response:
        kit = self.site.workspace.kit(form["kit"]).name if form["kit"] else None
        settings = self._stored(form["like"]).files / SETTINGS_FILE if form["like"] else None
        defaults = {SETTINGS_FILE: settings.read_bytes()} if settings else {}
        return redirect(
            "/review",
            id=reviews.create(
                self.site.workspace.root, form.files, kit, defaults, form["title"]
            ).id,
        )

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
        self._open.pop(stored.id, None)
        stored.delete()
        return redirect("/review")

    def download(self, query: Query) -> Response:
        queue, format = self.queue(query), query["format"]
        if format not in DOWNLOADS:
            raise NotFoundError("there is no such download")
        name, media_type = DOWNLOADS[format]
        headers = {"content-disposition": f"attachment; filename={name}"}
        return Response(content_of(queue, format), media_type=media_type, headers=headers)

    def sign(self, form: Query) -> Response:
        queue = self.open_queue(form)
        if not form["by"] or self._is_asked(queue):
            raise ReconError("give your name, and wait until the model has been asked")
        if form["shown"] != queue.state:
            raise ReconError("its decisions have changed since this page was shown: read it again")
        freeze(queue, form["by"])
        return redirect("/review", id=queue.stored.id)

    # Rulings

    def _matters(self, queue: Queue, source: Found) -> list[Matter]:
        reviewed = queue.reviewed(source)
        outcomes = [*reviewed.review.notes, *reviewed.review.leftovers]
        if not (inquiry := reviewed.inquiry):
            return []
        note_rulings = queue.reviewer.note_rulings(source, inquiry.packet, inquiry.trust.checks)
        return [Matter(*pair) for pair in zip(note_rulings, outcomes, strict=False)]

    def packet(self, query: Query, error: str | None = None) -> Response:
        queue, number = self.queue(query), query.number("n")
        reviewed = queue.reviewed(queue.source(number))
        return self.page(
            "review",
            queue,
            400 if error else 200,
            number=number,
            reviewed=reviewed,
            tone=tone_of(reviewed),
            matters=self._matters(queue, reviewed.source),
            form=query,
            error=error,
            pictures_of=partial(pictures_of, list(queue.stored.files.iterdir())),
        )

    def place(self, query: Query) -> Response:
        return picture(self.queue(query).stored.files.iterdir(), query["source"])

    def following(self, query: Query) -> Response:
        queue, action = self.queue(query), query["action"]
        number = queue.following(query.number("n"), action)
        path = "/review/packet" if number else "/review"
        return redirect(path, id=queue.stored.id, n=number, action=action)

    def rule(self, form: Query) -> Response:
        queue = self.open_queue(form)
        matters = self._matters(queue, queue.source(form.number("n")))
        if not 0 < form.number("note") <= len(matters):
            raise NotFoundError("that packet has no such note")
        matter = matters[form.number("note") - 1]
        try:
            rows = [row_from(matter, form), *self._together(queue, matter, form)]
        except ReconError as error:
            return self.packet(form, str(error))
        rulings.save(queue.reviewer.sheet, [(None, row) for row in rows])
        path = "/review/next" if form["next"] else "/review/packet"
        response = redirect(path, id=queue.stored.id, n=form["n"], action=form["action"])
        response.set_cookie(PERSON, quote(form["by"]), httponly=True, samesite="strict")
        return response

    def _together(self, queue: Queue, matter: Matter, form: Query) -> Iterator[rulings.Cells]:
        """The same dismissal or hold for each packet that was ticked. It replaces nothing."""
        ticked = set(form.fields.getlist("also"))
        if ticked and form["ruling"] not in (DISMISS, HOLD):
            raise ReconError("only a dismissal or a hold can be made for several packets at once")
        signature, text = Signature(by=form["by"], reason=form["reason"]), matter.outcome.text
        for entry in queue.sharing(text, form.number("n")) if ticked else ():
            others = (
                self._matters(queue, queue.source(entry.number))
                if str(entry.number) in ticked
                else ()
            )
            for other in (each for each in others if each.outcome.text == text):
                yield other.on_file.ruling(form["ruling"], "", signature)

    def standing(self, query: Query) -> Response:
        queue = self.queue(query)
        kits = dict.fromkeys(source.kit.name for source in queue.sources if source.kit)
        trust = [line for kit in kits for line in trust_lines(queue.reviewer, kit)]
        listed = standing_rulings(queue.reviewer, queue.sources)
        return self.page("standing", queue, listed=listed, trust=trust, person=query.person)

    def withdraw(self, form: Query) -> Response:
        queue = self.open_queue(form)
        withdraw_ruling(queue.reviewer, form["ruling"], form["by"], form["reason"], queue.sources)
        return redirect("/review/standing", id=queue.stored.id)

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
        asking, queue = self._asking(), self.open_queue(form)
        asking.start(queue, self._chosen(queue, form), set(form["quoted"].split()))
        return redirect("/review/progress", id=queue.stored.id, n=form["n"])

    def progress(self, query: Query) -> Response:
        asking, queue = self._asking(), self.queue(query)
        return self.page("progress", queue, job=asking.job_for(queue), number=query["n"])

    def cancel(self, form: Query) -> Response:
        if job := self._asking().job_for(self.queue(form)):
            job.cancel.set()
        return redirect("/review/progress", id=form["id"], n=form["n"])
