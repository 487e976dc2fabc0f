"""Whether a model has shown, on stored runs, that its reading of a note may clear a packet."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

from ..core import files
from ..core.arms.answering import Question
from ..core.arms.protocol import Answerer
from ..core.arms.registry import NOTE_MODEL, arm_named
from ..core.calls import Configuration, Reply, digest
from ..core.errors import ReconError
from ..core.files import stored
from ..core.kit import Kit
from ..core.models import Model
from ..core.packets import Packet
from ..core.text import counted
from ..measure import shipped
from ..measure.grading.outcomes import document_of
from ..measure.grading.stats import LEAST_EVIDENCE, Rate
from ..measure.grading.trials import Trial
from ..measure.runs.run import Run
from ..measure.sets import keygate
from ..measure.sets.packet_set import EVIDENCE_PLAN, PacketSet, content_of
from ..measure.workspace import Workspace
from .guards import Inquiry, Trust

ReportedModel = str | None


class Miss(NamedTuple):
    packet: str
    content: str
    model: ReportedModel
    notes: list[str]


class Misses(Model):
    """A run's misses on a user's own set. One counts even after its packet is replaced."""

    format: Literal[1] = 1
    misses: list[Miss] = []


def _as_one_text(notes: list[str]) -> str:
    """Notes that differ only in their order, spacing or letter case are the same evidence."""
    return repr(sorted({" ".join(note.casefold().split()) for note in notes}))


class Assessment:
    """What one run shows. Only a usable reply to today's request shows anything."""

    def __init__(self, packets: PacketSet, run: Run) -> None:
        keygate.require(packets)
        self.packets, self.run = packets, run
        self.misses: list[Miss] = []
        self.unusable = 0
        self._stopping: defaultdict[ReportedModel, set[str]] = defaultdict(set)
        self._documents: dict[str, str] = {}
        self.cleared = Rate.of(list(self._assess()), self._documents)
        if not packets.recipe:
            self._remember_misses()

    def _assess(self) -> Iterator[tuple[str, bool]]:
        """Counts the misses, and gives each good packet with whether it cleared."""
        # A template that knew a note would hide what the model makes of it.
        kit, allowance = replace(self.packets.kit, templates={}), self.run.manifest.allowance
        clear = kit.actions.clear if kit.actions else ""
        for packet, reply in self._answered():
            packet = packet.changed(leftovers=[])  # they would stop it anyway
            review = Inquiry(
                kit, self.arm, packet, allowance, reply, trust=Trust(True, "")
            ).guarded()
            notes = [note.text for note in packet.notes]
            if self.packets.keys[packet.id].action == clear:
                self._documents[packet.id] = document_of(packet)
                yield packet.id, review.action == clear
            elif reply and self._only_a_note_stops(packet):
                if review.action == clear:
                    self.misses.append(Miss(packet.id, content_of(packet), reply.model, notes))
                if review.failure:
                    self.unusable += 1
                else:  # the same notes twice are one piece of evidence
                    self._stopping[reply.model].add(_as_one_text(notes))

    def _remember_misses(self) -> None:
        path, packets = self.run.folder / "misses.json", self.packets
        with files.reading(path):
            known = Misses.model_validate_json(files.read_text(path)) if path.exists() else Misses()
        for miss in known.misses:
            if miss.packet not in packets.paths or packets.content(miss.packet) != miss.content:
                self.misses.append(miss)
        if self.misses != known.misses:
            with suppress(
                OSError
            ):  # a checkout that cannot be written cannot replace a packet either
                files.write_text(path, stored(Misses(misses=self.misses)))

    def __str__(self) -> str:
        return f"run {self.run.id} on {self.packets}"

    @property
    def arm(self) -> Answerer:
        return arm_named(self.packets.kit, self.run.manifest.arm)

    def _answered(self) -> Iterator[tuple[Packet, Reply | None]]:
        packets = self.packets
        manifest = self.run.manifest
        # A pipeline qualifies on what it answers today, and not on what it answered then.
        trial = Trial(packets, self.arm, self.run.id, self.run, reruns=self.arm.is_a_pipeline)
        for name in packets.keys:
            if name not in manifest.scope:
                continue
            packet = packets.packet(name)
            request = Question(packets.kit, self.arm, packet, manifest.allowance).request()
            asked = manifest.scope[name]
            if (digest(packet.text), request and request.hash) != (asked.text, asked.request):
                continue
            reply = trial.reply(name) if request else None
            if reply or not request:
                yield packet, reply

    def _only_a_note_stops(self, packet: Packet) -> bool:
        kit, key = self.packets.kit, self.packets.keys[packet.id]
        tables = kit.rules(packet, [], self.run.manifest.allowance) if kit.rules else []
        return bool(packet.notes) and key.is_stopped_by_a_note(kit) and not kit.severity(tables)

    @property
    def models(self) -> list[ReportedModel]:
        return list(self._stopping)

    def stopping(self, model: ReportedModel) -> int:
        """How many packets that a note must stop this model answered."""
        return len(self._stopping.get(model, ()))

    @property
    def is_evidence(self) -> bool:
        """Notes that came from a generator's templates prove nothing about real ones."""
        recipe = self.packets.recipe
        return recipe is None or recipe.get("plan") == EVIDENCE_PLAN


class Qualification:
    """All that the project's runs show about one configuration."""

    def __init__(self, workspace: Workspace, kit: Kit, configuration: Configuration) -> None:
        self.workspace, self.kit, self.configuration = workspace, kit, configuration

    @cached_property
    def _runs(self) -> list[tuple[PacketSet, Run]]:
        ours = self.configuration
        runs = self.workspace.runs(self.kit.name) if self.kit.actions else []
        return [pair for pair in runs if pair[1].manifest.arm == ours.arm]

    @cached_property
    def assessments(self) -> list[Assessment]:
        return [
            Assessment(packets, run)
            for packets, run in self._runs
            if run.is_like(self.configuration)
        ]

    def trust(self, model: ReportedModel) -> Trust:
        """Of the model as the server names it. One run with a miss outweighs any without."""
        try:
            assessments = self.assessments
        except ReconError as error:
            cause = str(error).partition("\n")[0].rstrip(":")
            return Trust(False, f"its runs cannot be assessed ({cause})")
        for each in assessments:
            if missed := sum(miss.model == model for miss in each.misses):
                return Trust(False, f"it missed {counted(missed, 'packet')} in {each}")
        for each in assessments:
            if each.is_evidence and each.stopping(model) >= LEAST_EVIDENCE:
                return Trust(
                    True,
                    f"{each}: {model or self.configuration.model} missed none of "
                    f"{each.stopping(model)} packets that a note must stop",
                )
        arm = self.configuration.arm
        command = f"recon qualify {self.kit.name}" + f" --arm={arm}" * (arm != NOTE_MODEL.name)
        if self.kit.name not in shipped.KITS:
            command += " --set=YOUR-SET"
        return Trust(False, f"it has not qualified{self._lacking(model)}: run `{command}`")

    def _lacking(self, model: ReportedModel) -> str:
        if not self.assessments:
            bought = [
                run for _, run in self._runs if run.manifest.server and not run.manifest.inject
            ]
            if not bought:
                return ""
            newest = max(bought, key=lambda run: run.manifest.created)
            changes = "; ".join(newest.manifest.differences(self.configuration))
            return f" as it is set now (since run {newest.id}: {changes})"
        if not any(each.models for each in self.assessments):
            return " on any usable reply"
        if all(model not in each.models for each in self.assessments):
            return f" under the name that the server now gives it ({model})"
        return f" on {LEAST_EVIDENCE} packets of `inbox` or of your own"
