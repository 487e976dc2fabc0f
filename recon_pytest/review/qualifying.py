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
from ..core.kit import Kit, Severity
from ..core.models import Model
from ..core.packets import Packet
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
"""A model's name as the server gave it in a reply, or None if the server gave none."""


class Miss(NamedTuple):
    """A packet that a note must stop, and that the model would have cleared."""

    packet: str
    content: str
    """A digest of the packet, which shows whether the packet has since been replaced."""
    model: ReportedModel
    notes: list[str]


class Misses(Model):
    """A run's misses on a user's own set. A miss still counts after its packet is replaced."""

    format: Literal[1] = 1
    misses: list[Miss] = []


def _as_one_text(notes: list[str]) -> str:
    """Joins a packet's notes into a text that ignores their order, spacing and letter case."""
    return repr(sorted({" ".join(note.casefold().split()) for note in notes}))


class Assessment:
    """What one run shows about a model's misses.

    A reply is evidence only if it is usable, and if the same request would be sent today. On a
    user's own set, making an assessment also stores its misses in the run's folder.
    """

    def __init__(self, packets: PacketSet, run: Run) -> None:
        keygate.require(packets)
        self.packets = packets
        self.run = run
        self.misses: list[Miss] = []
        self.unusable = 0
        """How many packets that a note must stop had no usable reply."""
        self._stopping_notes: defaultdict[ReportedModel, set[str]] = defaultdict(set)
        """For each model, the notes of each packet that it answered and that a note must stop."""
        self.cleared = self._assess()
        """Of the packets that should clear, the share that would clear on the model's reading."""
        is_generated = bool(packets.recipe)
        if not is_generated:
            self._remember_misses()

    def _assess(self) -> Rate:
        """Reviews each packet with full trust in the model, and records the misses.

        Returns the rate at which the packets that should clear did clear.
        """
        did_clear: list[tuple[str, bool]] = []
        digests: dict[str, str] = {}  # copies of a packet share a digest, and add no evidence
        # A template that knew a note would hide what the model makes of it.
        kit = replace(self.packets.kit, templates={})
        allowance = self.run.manifest.allowance
        clear = kit.actions.clear if kit.actions else ""  # no packet has "" as its action
        for packet, reply in self._answered():
            packet = packet.changed(leftovers=[])  # a leftover would stop it, whatever was read
            inquiry = Inquiry(kit, self.arm, packet, allowance, reply, trust=Trust(True, ""))
            review = inquiry.guarded()
            notes = [note.text for note in packet.notes]
            if self.packets.keys[packet.id].action == clear:
                digests[packet.id] = document_of(packet)
                did_clear.append((packet.id, review.action == clear))
            elif reply and self._only_a_note_stops(packet):
                if review.action == clear:
                    self.misses.append(Miss(packet.id, content_of(packet), reply.model, notes))
                if review.failure:
                    self.unusable += 1
                else:  # the same notes twice are one piece of evidence
                    self._stopping_notes[reply.model].add(_as_one_text(notes))
        return Rate.of(did_clear, digests)

    def _remember_misses(self) -> None:
        """Adds the misses on packets that have since been replaced, and stores them all."""
        path = self.run.folder / "misses.json"
        earlier = []
        if path.exists():
            with files.reading(path):
                earlier = Misses.model_validate_json(files.read_text(path)).misses
        for miss in earlier:
            is_gone = miss.packet not in self.packets.paths
            if is_gone or self.packets.content(miss.packet) != miss.content:
                self.misses.append(miss)
        if self.misses != earlier:
            # A checkout that cannot be written cannot replace a packet either.
            with suppress(OSError):
                files.write_text(path, stored(Misses(misses=self.misses)))

    def __str__(self) -> str:
        return f"run {self.run.id} on {self.packets}"

    @property
    def arm(self) -> Answerer:
        return arm_named(self.packets.kit, self.run.manifest.arm)

    def _answered(self) -> Iterator[tuple[Packet, Reply | None]]:
        """Gives each packet that is unchanged since the run, with its reply if it needed one."""
        packets = self.packets
        manifest = self.run.manifest
        # A pipeline qualifies on what it answers today, and not on what it answered then.
        trial = Trial(
            packets, self.arm, self.run.id, self.run, reruns_pipeline=self.arm.is_a_pipeline
        )
        for name in packets.keys:
            if name not in manifest.scope:
                continue
            packet = packets.packet(name)
            request = Question(packets.kit, self.arm, packet, manifest.allowance).request()
            digests_then = manifest.scope[name]
            request_hash = request.hash if request else None
            if digest(packet.text) != digests_then.text or request_hash != digests_then.request:
                continue
            if not request:  # this packet needs no call to the model
                yield packet, None
            elif reply := trial.reply(name):
                yield packet, reply

    def _only_a_note_stops(self, packet: Packet) -> bool:
        kit = self.packets.kit
        key = self.packets.keys[packet.id]
        if not (packet.notes and key.is_stopped_by_a_note(kit)):
            return False
        tables = kit.rules(packet, [], self.run.manifest.allowance) if kit.rules else []
        return kit.severity(tables) == Severity.CLEAR

    @property
    def models(self) -> list[ReportedModel]:
        return list(self._stopping_notes)

    def count_to_stop(self, model: ReportedModel) -> int:
        """Counts the packets that a note must stop, among those that this model answered."""
        return len(self._stopping_notes.get(model, ()))

    @property
    def is_evidence(self) -> bool:
        """Whether a run on this set can qualify a model.

        Most generated sets cannot, because notes that come from a generator's templates prove
        nothing about real notes.
        """
        recipe = self.packets.recipe
        return recipe is None or recipe.get("plan") == EVIDENCE_PLAN


class Qualification:
    """All that the project's runs show about one configuration."""

    def __init__(self, workspace: Workspace, kit: Kit, configuration: Configuration) -> None:
        self.workspace = workspace
        self.kit = kit
        self.configuration = configuration

    @cached_property
    def _runs(self) -> list[tuple[PacketSet, Run]]:
        """Every run of the configuration's arm, with its set."""
        if not self.kit.actions:
            return []
        runs = []
        for packets, run in self.workspace.runs(self.kit.name):
            if run.manifest.arm == self.configuration.arm:
                runs.append((packets, run))
        return runs

    @cached_property
    def assessments(self) -> list[Assessment]:
        assessments = []
        for packets, run in self._runs:
            if run.is_like(self.configuration):
                assessments.append(Assessment(packets, run))
        return assessments

    def trust(self, model: ReportedModel) -> Trust:
        """Says whether a model, as the server names it, has qualified.

        One run with a miss outweighs any number of runs without.
        """
        try:
            assessments = self.assessments
        except ReconError as error:
            cause = str(error).partition("\n")[0].rstrip(":")
            return Trust(False, f"its runs cannot be assessed ({cause})")
        count = self.kit.words.count_packets
        for assessment in assessments:
            missed = sum(1 for miss in assessment.misses if miss.model == model)
            if missed:
                day = assessment.run.manifest.created[:10]
                return Trust(False, f"it missed {count(missed)} of {assessment.packets} on {day}")
        for assessment in assessments:
            to_stop = assessment.count_to_stop(model)
            if assessment.is_evidence and to_stop >= LEAST_EVIDENCE:
                name = model or self.configuration.model
                evidence = f"{name} missed none of {count(to_stop)} that a note must stop"
                return Trust(True, f"{assessment}: {evidence}")
        return Trust(False, f"it has not qualified{self._lacking(model)}: run `{self._command()}`")

    def _command(self) -> str:
        command = f"recon qualify {self.kit.name}"
        if self.configuration.arm != NOTE_MODEL.name:
            command += f" --arm={self.configuration.arm}"
        if self.kit.name not in shipped.KITS:
            command += " --set=YOUR-SET"
        return command

    def _lacking(self, model: ReportedModel) -> str:
        """Gives the words after "it has not qualified" that say what its runs lack."""
        if not self.assessments:
            return self._changes_since_the_last_run()
        if not any(assessment.models for assessment in self.assessments):
            return " on any usable reply"
        if all(model not in assessment.models for assessment in self.assessments):
            return f" under the name that the server now gives it ({model})"
        return f" on {self.kit.words.count_packets(LEAST_EVIDENCE)} of `inbox` or of your own"

    def _changes_since_the_last_run(self) -> str:
        """Says how the configuration differs from the last run that was bought with no probe."""
        bought = []
        for _, run in self._runs:
            was_bought_live = bool(run.manifest.server)
            has_a_probe = bool(run.manifest.inject)
            if was_bought_live and not has_a_probe:
                bought.append(run)
        if not bought:
            return ""
        newest = max(bought, key=lambda run: run.manifest.created)
        changes = "; ".join(newest.manifest.differences(self.configuration))
        return f" as it is set now (since run {newest.id}: {changes})"
