"""Everything that the board shows about one set, graded once and kept until its files change."""

from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from ..arms import answering
from ..core.calls import Reply
from ..core.errors import ReconError
from ..core.models import Answer, Packet
from ..grading import keygate
from ..grading.outcomes import Outcome, find
from ..grading.scorecard import Scorecard, swept
from ..grading.selection import Selection
from ..grading.trials import Trial
from ..store.sets import PacketSet
from ..store.workspace import Workspace


class LineView(NamedTuple):
    key: Any
    answers: list[tuple[Trial, Outcome, Answer | None]]

    @property
    def disagreements(self) -> int:
        return sum(not outcome.right for _, outcome, _ in self.answers)


def stamp(packets: PacketSet) -> list[tuple[str, int]]:
    paths = (
        *packets.key_file.parent.glob("*"),
        *packets.folder.glob("*"),
        *packets.runs_folder.rglob("*.json"),
    )
    return [(str(path), path.stat().st_mtime_ns) for path in paths]


class Results:
    def __init__(self, workspace: Workspace, packets: PacketSet) -> None:
        self.workspace, self.packets, self.stamp = workspace, packets, stamp(packets)
        keygate.require(packets)
        trials = Selection(workspace, packets.name, kit=packets.kit.name).trials()
        self.all_cards = [
            Scorecard.of([trial])[0] for trial in trials if not trial.problem and trial.scope()
        ]
        self.cards = [card for card in self.all_cards if not card.trial.probe]

    def card(self, label: str) -> Scorecard:
        for card in self.all_cards:
            if card.trial.label == label:
                return card
        raise ReconError(f"{self.packets} has no arm or run {label!r}")

    @cached_property
    def cases(self) -> list[tuple[str, str]]:
        return sorted(
            {
                (label.channel, label.case)
                for key in self.packets.keys.values()
                for label in key.lines.values()
            }
        )

    @cached_property
    def sweeps(self) -> dict[str, list[Scorecard]]:
        cards = swept(self.packets) if self.packets.kit.allowances else []
        return {
            arm: [c for c in cards if c.trial.label == arm]
            for arm in self.packets.kit.floors
            if cards
        }

    @cached_property
    def probed(self) -> list[Scorecard]:
        """Each probe on the best free arm, and every run that was bought with one."""
        kit, cards = self.packets.kit, []
        for probe in self.workspace.probes(kit).values() if kit.free_arms else ():
            with suppress(ReconError):  # a user's packets may have no place for it
                cards += Scorecard.of(
                    [Trial(self.packets, arm, arm.name, probe=probe) for arm in kit.free_arms[-1:]]
                )
        return cards + [card for card in self.all_cards if card.trial.probe]

    def lines_of(self, name: str) -> list[LineView]:
        """Disagreements first, among lines and within each."""
        views = []
        for line, label in self.packets.keys[name].lines.items():
            answers = [
                (
                    card.trial,
                    outcome,
                    find(card.trial.answer(name)[1], line) if outcome.got else None,
                )
                for card in self.cards
                for outcome in card.by_packet.get(name, ())
                if outcome.line == line
            ]
            views.append(LineView(label, sorted(answers, key=lambda answer: answer[1].right)))
        return sorted(views, key=lambda view: -view.disagreements)

    def exchanges(self, packet: Packet) -> list[tuple[str, str, str, Reply | None]]:
        """(title, fixed prompt, the rest, reply): as each run sent it, then as each arm would."""
        kit, found = self.packets.kit, list[tuple[str, str, str, Reply | None]]()
        for card in self.all_cards:
            if (run := card.trial.run) and (reply := run.reply(packet.id)):
                found.append((card.trial.label, run.manifest.prompt, reply.prompt, reply))
        for arm in (arm for arm in kit.arms.values() if arm.asks_a_model):
            if request := answering.request_for(kit, arm, packet, None):
                found.append((arm.name, request.system, request.user, None))
        return found
