"""The board's pages. Names in a URL are looked up, and never opened as paths."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from starlette.responses import HTMLResponse, RedirectResponse, Response

from ..arms import answering, reviewing
from ..core.arm import Arm
from ..core.calls import Reply
from ..core.errors import ReconError
from ..core.kit import Kit
from ..core.models import Packet
from ..reports.pages import link, render
from ..store.rulings import Rulings
from ..store.sets import PacketSet
from ..store.workspace import Workspace
from .results import Results, stamp
from .uploads import Reviewed, Shelf, review_files

if TYPE_CHECKING:
    from ..live.settings import Settings

Query = Mapping[str, Any]
PAGE_SIZE = 200
MEDIA_TYPES = {"json": "application/x-ndjson", "csv": "text/csv", "table": "text/plain"}


class Views:
    def __init__(self, workspace: Workspace, settings: "Settings | None") -> None:
        self.workspace, self.shelf = workspace, Shelf()
        self._results: dict[tuple[str, str], Results] = {}
        self.budget = None
        if settings:
            from ..live.budget import Budget
            from ..live.buyer import check_ready

            self.budget = Budget(settings)
            check_ready(self.budget)

    def _sets(self) -> list[PacketSet]:
        return [packets for packets in self.workspace.sets() if packets.key_file.exists()]

    def page(self, template: str, status: int = 200, **context: object) -> Response:
        return HTMLResponse(
            render(template, sets=self._sets(), live=bool(self.budget), **context), status
        )

    def _of(self, query: Query) -> Results:
        fitting = [
            s
            for s in self._sets()
            if query.get("kit", s.kit.name) == s.kit.name and query.get("set", s.name) == s.name
        ]
        if not fitting:
            raise ReconError("there is no such set with a key")
        where = fitting[0].kit.name, fitting[0].name
        if where not in self._results or self._results[where].stamp != stamp(fitting[0]):
            self._results[where] = Results(self.workspace, self.workspace.reopen(fitting[0]))
        return self._results[where]

    def overview(self, query: Query) -> Response:
        if not self._sets():
            return RedirectResponse("/review")
        results = self._of(query)
        return self.page("overview", results=results, packets=results.packets)

    def scorecard(self, query: Query) -> Response:
        results = self._of(query)
        return self.page(
            "scorecard", cards=[results.card(query.get("arm", ""))], packets=results.packets
        )

    def lines(self, query: Query) -> Response:
        results = self._of(query)
        chosen = {name: query.get(name, "") for name in ("arm", "case", "outcome")}
        rows = [
            (card.trial.label, outcome)
            for card in ([results.card(chosen["arm"])] if chosen["arm"] else results.cards)
            for outcome in card.outcomes
            if chosen["case"] in ("", outcome.case)
            and chosen["outcome"]
            in ("", outcome.status, outcome.harm, "" if outcome.right else "not right")
        ]
        rows.sort(key=lambda row: ("clear" not in (row[1].harm or ""), row[1].right))
        start = (
            int(query["from"])
            if query.get("from", "").isdecimal() and len(query["from"]) < 10
            else 0
        )
        return self.page(
            "lines",
            results=results,
            packets=results.packets,
            rows=rows,
            chosen=chosen,
            start=start,
            size=PAGE_SIZE,
        )

    def packet(self, query: Query) -> Response:
        results = self._of(query)
        packet = results.packets.packet(query.get("id", ""))
        lines = results.lines_of(packet.id)
        line = next(
            (view.key.id for view in lines if view.key.id == query.get("line")), lines[0].key.id
        )
        return self.page(
            "packet",
            results=results,
            packets=results.packets,
            packet=packet,
            lines=lines,
            line=line,
            deciding=dict(packet.rows(packet.evidence(line))),
            noted=dict(packet.rows([note.at for note in packet.notes])),
        )

    def _shelved(self, query: Query) -> Reviewed:
        if query.get("id") not in self.shelf:
            raise ReconError("that review is gone: reviews last only while the board runs")
        return self.shelf[query["id"]]

    def review(self, query: Query) -> Response:
        if "id" not in query:
            return self.page("upload", kits=self.workspace.kit_names)
        reviewed, format = self._shelved(query), query.get("format")
        if format in MEDIA_TYPES:
            name = f"review.{format.replace('table', 'txt')}"
            attachment = {"content-disposition": f"attachment; filename={name}"}
            return Response(
                reviewed.as_file(format), media_type=MEDIA_TYPES[format], headers=attachment
            )
        return self.page("review", reviewed=reviewed, token=query["id"], size=PAGE_SIZE)

    def upload(self, form: Query) -> Response:
        reviewed = review_files(self.workspace, form["files"], form.get("kit") or None)
        return RedirectResponse(link("/review", id=self.shelf.keep(reviewed)), 303)

    def _asked_about(self, query: Query) -> tuple[Kit, Packet, Arm]:
        if "review" in query:
            items = self._shelved({"id": query["review"]}).items
            if not (found := [item for n, item in enumerate(items) if str(n) == query.get("item")]):
                raise ReconError("that review has no such packet")
            kit, packet, _ = found[0]
        else:
            packets = self._of(query).packets
            kit, packet = packets.kit, packets.packet(query.get("id", ""))
        return kit, packet, reviewing.default_arm(kit, live=True)

    def quote(self, query: Query) -> Response:
        """The price comes first: only the form on this page buys."""
        from ..live import plan

        if not self.budget:
            raise ReconError("asking a model needs `recon board --live`")
        kit, packet, arm = self._asked_about(query)
        request = answering.request_for(kit, arm, packet, None)
        lines = plan.describe(
            f"{packet.id}, {arm}", kit, arm, [request] if request else [], self.budget.settings
        )
        return self.page(
            "ask",
            packet=packet,
            request=request,
            plan=[*lines, plan.caps(self.budget)],
            query=query,
        )

    def ask(self, form: Query) -> Response:
        from ..live.buyer import Order, buy

        if not self.budget:
            raise ReconError("asking a model needs `recon board --live`")
        kit, packet, arm = self._asked_about(form)
        replies: list[Reply] = []
        if request := answering.request_for(kit, arm, packet, None):
            self.budget.stopped = None  # the caps are checked afresh, against all that was spent
            order = Order(packet, arm, request, self.budget.settings, replies.append)
            if stopped := buy([order], self.budget):
                raise ReconError(f"the model was not asked: {stopped}")
        ruled = Rulings([]).on(kit, packet)
        review = reviewing.Case(kit, arm, packet, None, ruled, next(iter(replies), None)).review()
        return RedirectResponse(
            link("/review", id=self.shelf.keep(Reviewed([(kit, packet, review)]))), 303
        )
