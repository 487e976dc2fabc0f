"""The pages about sets, arms and runs."""

from concurrent.futures import wait
from pathlib import Path

from starlette.responses import Response

from ..core.errors import ReconError
from ..core.packets import Packet, evidence, printed_rows
from ..measure import shipped
from ..measure.grading.outcomes import WRONG_CLEARS, Outcome
from ..measure.grading.scorecard import Scorecard
from ..measure.sets.packet_set import PacketSet
from ..measure.verdict.result import Verdict
from ..measure.verdict.wording import overrides_caveat
from ..read.attachments import is_attachment
from .measurements import LARGE_SET, CurrentMeasurements
from .pages import NotFoundError, Paged, Query, StillWorkingError
from .places import picture, pictures_of
from .prompt_changes import changes_between
from .results import LineView, Results

LINES_A_PAGE = 100
PATIENCE = 0.4
"""How many seconds a page waits for slow work before it shows what is known, and reloads."""
_GROUPS = ("case", "line", "expected")
"""The attributes of an outcome by which the page of lines can be filtered."""


class ResultPages:
    def __init__(self, measurements: CurrentMeasurements) -> None:
        self.measurements = measurements
        self.site = measurements.site

    def _sets_named_by(self, query: Query) -> list[PacketSet]:
        """Gives the sets that a query names. A shipped set can be seen from any project."""
        measurements = self.measurements.get()
        sets = []
        for packets in measurements.sets:
            # A query that gives no kit, or no set, matches every one.
            matches_kit = query["kit"] in ("", packets.kit.name)
            matches_set = query["set"] in ("", packets.name)
            if matches_kit and matches_set:
                sets.append(packets)
        if not sets and query["kit"] in shipped.KITS and query["set"] in shipped.SETS:
            workspace = measurements.workspace
            sets.append(workspace.existing_set(workspace.kit(query["kit"]), query["set"]))
        return sets

    def _results(self, query: Query) -> Results:
        """Gives the results of the first set that fits the query and can be graded."""
        errors: list[Exception] = []
        for packets in self._sets_named_by(query):
            work = self.measurements.get().results(packets)
            try:
                if len(packets.paths) > LARGE_SET and wait([work], PATIENCE).not_done:
                    raise StillWorkingError(
                        f"Grading the {len(packets.paths):,} packets of {packets}"
                    )
                return work.result()
            except ReconError as error:
                errors.append(error)
        raise errors[0] if errors else NotFoundError("there is no such set with a key")

    def _verdict(self, results: Results) -> Verdict:
        return self.measurements.get().verdict(results.packets).result()

    def _page(self, template: str, results: Results, **context: object) -> Response:
        return self.site.page(
            template,
            200,
            results=results,
            packets=results.packets,
            sets=self.measurements.get().sets,
            **context,
        )

    def overview(self, query: Query) -> Response:
        """Shows a set's verdict.

        If the query names no set and several kits have results, the page lists those kits, so that
        the person can choose one.
        """
        best_sets = self.measurements.get().best_sets
        names_a_set = query["kit"] or query["set"]
        if not names_a_set and not best_sets:
            return self.site.page("nothing_measured")
        if not names_a_set and len(best_sets) > 1:
            return self.site.page("jobs", best_sets=list(best_sets.values()))
        results = self._results(query)
        best_set = best_sets.get(results.packets.kit.name, results.packets)
        return self._page("overview", results, verdict=self._verdict(results), best_set=best_set)

    def stress(self, query: Query) -> Response:
        results = self._results(query)
        stress = results.stress
        is_done = stress.work in wait([stress.work], PATIENCE).done
        if is_done:
            stress.work.result()  # this raises whatever stopped it
        runs_with_a_probe = [card for card in results.all_cards if card.trial.probe]
        return self._page(
            "stress", results, stress=stress, is_done=is_done, runs_with_a_probe=runs_with_a_probe
        )

    def scorecard(self, query: Query) -> Response:
        results = self._results(query)
        card = results.card(query["arm"])
        failed = [breach for label, breach in results.failed_gates if label == card.trial.label]
        return self._page("arm", results, card=card, failed=failed, verdict=self._verdict(results))

    def lines(self, query: Query) -> Response:
        results = self._results(query)
        rows = _chosen_lines(results, query)
        chosen = {name: query[name] for name in ("arm", "outcome", *_GROUPS)}
        return self._page("lines", results, paged=Paged(rows, query, LINES_A_PAGE), chosen=chosen)

    def compare(self, query: Query) -> Response:
        """Compares the two arms or runs that the query names.

        By default, the run on which the verdict rests is compared with the latest of the others.
        """
        results = self._results(query)
        if len(results.cards) < 2 and not query["base"]:
            return self._page("compare", results, base=None, other=None, comparison=None)
        verdict = self._verdict(results)
        run_behind_verdict = verdict.run if verdict.packets is results.packets else None
        # The sort is stable, so it only moves the verdict's run to the end.
        cards = sorted(results.cards, key=lambda card: card.trial.label == run_behind_verdict)
        base = results.card(query["base"]) if query["base"] else cards[-2]
        other = results.card(query["other"]) if query["other"] else cards[-1]
        comparison = results.comparison(base, other)
        return self._page(
            "compare",
            results,
            base=base,
            other=other,
            comparison=comparison,
            paged=Paged(comparison.changes() if comparison else [], query, LINES_A_PAGE),
            prompt_changes=changes_between(*_prompts(base, other)),
            verdict=verdict,
            caveat=overrides_caveat(results.workspace),
        )

    def packet(self, query: Query) -> Response:
        results = self._results(query)
        if query["id"] not in results.packets.keys:
            raise NotFoundError(f"the set {results.packets} has no such packet")
        packet = results.packets.packet(query["id"])
        lines = results.lines_of(packet)
        line = next((view for view in lines if view.key.id == query["line"]), lines[0])
        paths = _files_of(results.packets.paths[packet.id])
        pictures = []
        for path in paths:
            pictures += pictures_of([path], path.name)
        # A packet that consists of PDFs or images has only a placeholder as its text. The page
        # shows the pictures without that placeholder.
        is_only_pictures = bool(pictures) and all(map(is_attachment, paths))
        return self._page(
            "packet",
            results,
            packet=packet,
            lines=lines,
            line=line,
            marks=_marks(packet, line),
            pictures=pictures,
            has_text=not is_only_pictures,
        )

    def place(self, query: Query) -> Response:
        paths = self._results(query).packets.paths
        if query["id"] not in paths:
            raise NotFoundError("there is no such packet")
        return picture(_files_of(paths[query["id"]]), query["source"])


def _chosen_lines(results: Results, query: Query) -> list[tuple[Scorecard, Outcome]]:
    cards = [results.card(query["arm"])] if query["arm"] else results.cards[::-1]
    wanted = query["outcome"]
    groups = {attribute: query[attribute] for attribute in _GROUPS if query[attribute]}
    if wanted == "miss":
        rows = [(card, line) for card in cards for line in results.missed_lines(card)]
    else:
        rows = [(card, line) for card, line in results.every_line if card in cards]
    return [(card, line) for card, line in rows if _passes_filters(line, wanted, groups)]


def _passes_filters(line: Outcome, wanted: str, groups: dict[str, str]) -> bool:
    """Whether a line is in each of the chosen groups, and has the wanted outcome."""
    for attribute, group in groups.items():
        if getattr(line, attribute) != group:
            return False
    if wanted in ("", "miss"):  # the caller has already picked out the misses
        return True
    if wanted == "wrong clear":
        return line.harm in WRONG_CLEARS
    if wanted == "not right":
        return not line.right
    return wanted in (line.status, line.harm)


def _prompts(base: Scorecard, other: Scorecard) -> tuple[str, str]:
    """Gives the prompts that two runs were bought with, if both have one."""
    before = base.trial.run.manifest.prompt if base.trial.run else ""
    after = other.trial.run.manifest.prompt if other.trial.run else ""
    return (before, after) if before and after else ("", "")


def _marks(packet: Packet, line: LineView) -> dict[int, str]:
    """Says how to highlight the rows of a packet's text for one line, by each row's number.

    A row is "deciding" if it decides the line, "overridden" if a note decides the line in its
    place, and "noted" if it is any other note.
    """
    rows = evidence(packet, line.key.id)
    spans = {"noted": [note.at for note in packet.notes]}
    if line.notes:
        spans["overridden"] = rows
        spans["deciding"] = [note.at for note in line.notes]
    else:
        spans["deciding"] = rows
    marks = {}
    for bearing, places in spans.items():
        for number, _ in printed_rows(packet, places):
            marks[number] = bearing
    return marks


def _files_of(packet: Path) -> list[Path]:
    """Gives a packet's files. A packet of several documents is stored as a folder."""
    return sorted(packet.iterdir()) if packet.is_dir() else [packet]
