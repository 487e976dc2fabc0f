"""The pages about sets, arms and runs."""

from pathlib import Path
from threading import Lock

from starlette.responses import Response

from ..core.errors import ReconError
from ..core.packets import evidence, printed_rows
from ..measure.grading.comparison import Comparison
from ..measure.grading.outcomes import WRONG_CLEARS, Outcome
from ..measure.reports.scorecards import Report
from ..measure.sets.packet_set import PacketSet
from ..measure.verdict.deciding import verdict_on
from ..measure.verdict.judging_sets import best_judges_first, deciding_set
from ..measure.verdict.result import Verdict
from ..measure.verdict.wording import overrides_caveat
from .pages import NotFoundError, Paged, Query, Site, redirect
from .places import picture, pictures_of
from .results import Results, stamp_of

LINES_A_PAGE = 200
_GROUPS = ("case", "line", "expected")


def _fits(outcome: Outcome, query: Query) -> bool:
    names = ("", outcome.status, outcome.harm, "" if outcome.right else "not right")
    is_in_group = all(query[name] in ("", getattr(outcome, name)) for name in _GROUPS)
    return is_in_group and query["outcome"] in names


def _files_of(packet: Path) -> list[Path]:
    """A packet of several documents is a folder."""
    return sorted(packet.iterdir()) if packet.is_dir() else [packet]


class ResultPages:
    def __init__(self, site: Site) -> None:
        self.site = site
        self._results: dict[str, Results] = {}
        self._locks: dict[str, Lock] = {}

    def _graded(self, packets: PacketSet) -> Results:
        """Only a page about the very same set waits for this."""
        with self._locks.setdefault(str(packets), Lock()):
            kept, workspace = self._results.get(str(packets)), self.site.workspace
            if not (kept and kept.workspace is workspace and kept.stamp == stamp_of(packets)):
                kept = self._results[str(packets)] = Results(workspace, workspace.reopen(packets))
            return kept

    def _of(self, query: Query) -> Results:
        """Of the sets that fit the query and pass their gate, the best to judge a purchase."""
        errors: list[Exception] = []
        fitting = [
            each
            for each in self.site.sets()
            if query["kit"] in ("", each.kit.name) and query["set"] in ("", each.name)
        ]
        for packets in best_judges_first(fitting):
            try:
                return self._graded(packets)
            except ReconError as error:
                errors.append(error)
        raise errors[0] if errors else NotFoundError("there is no such set with a key")

    def _verdict(self, results: Results) -> Verdict:
        """It is kept with the set that it comes from, and so lapses when that set changes."""
        packets = deciding_set(results.workspace, results.packets)
        try:
            return self._graded(packets).verdict
        except ReconError:  # that set fails its gate, which the verdict then says
            return verdict_on(results.workspace, packets)

    def _page(self, template: str, results: Results, **context: object) -> Response:
        caveat = overrides_caveat(results.workspace)
        return self.site.page(
            template, 200, results=results, packets=results.packets, caveat=caveat, **context
        )

    def overview(self, query: Query) -> Response:
        if not self.site.sets():
            return redirect("/review")
        results = self._of(query)
        return self._page("overview", results, verdict=self._verdict(results))

    def stress(self, query: Query) -> Response:
        return self._page("stress", self._of(query))

    def scorecard(self, query: Query) -> Response:
        results = self._of(query)
        card = results.card(query["arm"])
        failed = [line for line in results.failed_gates if line.startswith(f"{query['arm']} ")]
        report = Report([card], [self._verdict(results)], failed)
        return self._page("scorecard", results, report=report)

    def lines(self, query: Query) -> Response:
        results = self._of(query)
        cards = [results.card(query["arm"])] if query["arm"] else results.cards
        rows = [(c.trial.label, each) for c in cards for each in c.outcomes if _fits(each, query)]
        rows.sort(key=lambda row: (row[1].harm not in WRONG_CLEARS, row[1].right))
        chosen = {name: query[name] for name in ("arm", "outcome", *_GROUPS)}
        return self._page("lines", results, paged=Paged(rows, query, LINES_A_PAGE), chosen=chosen)

    def compare(self, query: Query) -> Response:
        results = self._of(query)
        base, other = results.card(query["base"]), results.card(query["other"])
        if not (comparison := Comparison.since(base.trial, other)):
            raise NotFoundError("those two have answered no packet in common")
        paged = Paged(comparison.changes(), query, LINES_A_PAGE)
        return self._page(
            "compare",
            results,
            base=base,
            other=other,
            comparison=comparison,
            paged=paged,
            verdict=self._verdict(results),
        )

    def packet(self, query: Query) -> Response:
        results = self._of(query)
        if query["id"] not in results.packets.keys:
            raise NotFoundError(f"{results.packets} has no such packet")
        packet = results.packets.packet(query["id"])
        lines = results.lines_of(packet)
        line = next((view for view in lines if view.key.id == query["line"]), lines[0])
        rows = evidence(packet, line.key.id)
        spans = {
            "noted": [note.at for note in packet.notes],
            "overridden" if line.notes else "deciding": rows,
        }
        if line.notes:
            spans["deciding"] = [note.at for note in line.notes]
        marks = {
            number: name for name, at in spans.items() for number, _ in printed_rows(packet, at)
        }
        pictures = []
        for path in _files_of(results.packets.paths[packet.id]):
            pictures += pictures_of([path], path.name)
        return self._page(
            "packet", results, packet=packet, lines=lines, line=line, marks=marks, pictures=pictures
        )

    def place(self, query: Query) -> Response:
        paths = self._of(query).packets.paths
        if query["id"] not in paths:
            raise NotFoundError("there is no such packet")
        return picture(_files_of(paths[query["id"]]), query["source"])
