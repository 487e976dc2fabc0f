"""Reviews users' own packets. The command, the board and the Python API all come through here."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from ..core.answers import REFUSED, NoteOutcome, Review
from ..core.arms.answering import Question
from ..core.arms.protocol import Answerer
from ..core.arms.registry import NOTE_MODEL, arm_named, default_arm
from ..core.calls import FAILED_CALLS, Configuration, Reply
from ..core.errors import InputError, ReconError
from ..core.kit import Kit
from ..core.packets import Packet
from ..measure.runs.replies import KeptReplies
from ..measure.workspace import Workspace
from ..read.sources import Found, Origin
from .guards import UNQUALIFIED, Inquiry, Trust
from .probation import Plan, Probation, checks_in, tag_of
from .qualifying import Qualification
from .ruling_sheet import RulingSheet
from .rulings import FILE, NoteRulings, Rulings, default_file

NOT_ASKED = "not-asked"
_OUTDATED = Trust(False, "it was asked with an earlier prompt: ask it again")
Configure = Callable[[Kit, Answerer, Decimal | None], Configuration]


class Reviewed(NamedTuple):
    source: Found
    inquiry: Inquiry | None
    """None if it was refused."""
    review: Review

    @property
    def packet(self) -> Packet | None:
        """As it was decided on."""
        return self.review.corrected or (self.inquiry.packet if self.inquiry else None)


class Reviewer:
    """With `configure`, only a reply that was bought with today's settings is used."""

    def __init__(
        self,
        workspace: Workspace,
        arm: str | None = None,
        allowance: Decimal | None = None,
        rulings_file: Path | None = None,
        replies: KeptReplies | None = None,
        configure: Configure | None = None,
    ) -> None:
        self.workspace, self.arm, self.allowance = workspace, arm, allowance
        self.rulings_file, self.replies, self.configure = rulings_file, replies, configure
        self.sheet = rulings_file or default_file(workspace.root)
        """Where new rulings are written."""
        self._rulings: dict[Origin, Rulings] = {}
        self._sheets: dict[Path, RulingSheet] = {}
        self._probations: dict[tuple[str, int], Probation] = {}
        self._qualifications: dict[tuple[str, str], Qualification] = {}

    def arm_of(self, kit: Kit) -> Answerer:
        arm = arm_named(kit, self.arm) if self.arm else default_arm(kit, live=bool(self.configure))
        if arm.recorded and not self.replies:
            raise ReconError(f"{arm} is not free, so it needs --live")
        if self.configure and not arm.recorded:
            raise ReconError(f"{arm} is free, so it needs no --live")
        return arm

    def rulings(self, source: Found) -> Rulings:
        """The project's, and any that came in one folder with the packet."""
        if source.origin not in self._rulings:
            paths = self.sheets_for(source.origin)
            self._rulings[source.origin] = Rulings(list(map(self._read, paths)))
        return self._rulings[source.origin]

    def project_rulings(self) -> Rulings:
        return Rulings([self._read(self.sheet)])

    def sheets_for(self, origin: Origin) -> list[Path]:
        beside = [] if self.rulings_file else [origin.folder / FILE]
        return list({path.resolve(): path for path in (*beside, self.sheet)}.values())

    def _read(self, path: Path) -> RulingSheet:
        if path not in self._sheets:
            self._sheets[path] = RulingSheet(path)
        return self._sheets[path]

    def note_rulings(self, source: Found, packet: Packet, checks: str = "") -> list[NoteRulings]:
        """One for each thing in the packet that a person can rule on."""
        assert source.kit
        found = self.rulings(source).on_notes(source.kit, packet)
        for on_file in found:
            on_file.checks = checks
        return found

    def inquiry(self, source: Found) -> Inquiry:
        packet, kit = source.load(), source.kit
        assert kit, "a source that loads has a kit"
        ruled = self.rulings(source).on(kit, packet)
        return Inquiry(kit, self.arm_of(kit), packet, self.allowance, None, ruled.readings, ruled)

    def review(self, source: Found) -> Reviewed:
        """Buys nothing. A recorded arm answers from the replies that are kept."""
        try:
            inquiry = self.inquiry(source)
            if inquiry.request():
                inquiry = self.with_reply(inquiry) or replace(inquiry, reply=Reply(stop=NOT_ASKED))
            return Reviewed(source, inquiry, inquiry.guarded())
        except InputError as error:
            kit, arm = (source.kit.name, self.arm_of(source.kit).name) if source.kit else ("", "")
            refusal = Review(packet=source.name, kit=kit, arm=arm, action=REFUSED)
            refusal.refusal = str(error)
            return Reviewed(source, None, refusal)

    def kept(self, question: Question) -> list[Reply]:
        """The packet's replies that could be used, best first."""
        kept = self.replies.of(question.packet.id) if self.replies else []
        if self.configure:
            wanted = self.configure(question.kit, question.arm, question.allowance)
            kept = [reply for reply in kept if reply.configuration == wanted]
        newest_first = kept[::-1]
        return sorted(newest_first, key=lambda reply: reply.stop in FAILED_CALLS)

    def with_reply(self, inquiry: Inquiry) -> Inquiry | None:
        kept = self.kept(inquiry)
        if reply := next(filter(inquiry.is_answered_by, kept), None):
            return self._sampled(
                replace(inquiry, reply=reply, trust=self._trust(inquiry.kit, reply))
            )
        if reply := next((each for each in kept if _read_these_notes(each, inquiry)), None):
            return replace(inquiry, reply=reply, trust=_OUTDATED)
        return None

    def _sampled(self, inquiry: Inquiry) -> Inquiry:
        """A packet that only a qualified model's reading would clear may yet be checked."""
        kit, reply, trust = inquiry.kit, inquiry.reply, inquiry.trust
        if not (trust.qualified and kit.actions and reply and reply.configuration):
            return inquiry
        believed, doubted = inquiry.guarded(), replace(inquiry, trust=UNQUALIFIED).guarded()
        if believed.action != kit.actions.clear or doubted.action == believed.action:
            return inquiry
        tag = tag_of(kit.name, reply.configuration, reply.model)
        doubt = self.probation(tag).doubt(inquiry.packet)
        return replace(inquiry, trust=Trust(not doubt, doubt or trust.why, tag))

    def probation(self, tag: str) -> Probation:
        """From the project's sheet, and those that have come with packets."""
        self._read(self.sheet)
        if (key := (tag, len(self._sheets))) not in self._probations:
            entries = (entry for sheet in self._sheets.values() for entry in sheet.entries())
            plan = Plan.of(self.workspace)
            self._probations[key] = Probation(self.workspace.root, plan, checks_in(entries, tag))
        return self._probations[key]

    def open_matters(self, reviewed: Reviewed) -> list[tuple[NoteRulings, NoteOutcome]]:
        """What is left for a person, with a model's reading where no template has one."""
        source, inquiry, review = reviewed
        own = outcomes = [*review.notes, *review.leftovers]
        if not (inquiry and any(each.needs_ruling for each in own)):
            return []
        checks = inquiry.trust.checks
        if inquiry.kit.reads_notes and (asked := self.with_reply(replace(inquiry, arm=NOTE_MODEL))):
            checks = checks or asked.trust.checks
            pairs = zip(own, [*asked.guarded().notes, *review.leftovers], strict=True)
            outcomes = [ours if ours.read_by else theirs for ours, theirs in pairs]
        matters = zip(self.note_rulings(source, inquiry.packet, checks), outcomes, own, strict=True)
        return [(on_file, outcome) for on_file, outcome, ours in matters if ours.needs_ruling]

    def _trust(self, kit: Kit, reply: Reply) -> Trust:
        if not reply.configuration:
            return UNQUALIFIED
        key = kit.name, reply.configuration.model_dump_json()
        if key not in self._qualifications:
            self._qualifications[key] = Qualification(self.workspace, kit, reply.configuration)
        return self._qualifications[key].trust(reply.model)


def _read_these_notes(reply: Reply, question: Question) -> bool:
    """Whether it answers an earlier prompt about the same notes. It can clear nothing."""
    bought, request = reply.configuration, question.request()
    if not (bought and request and request.notes and bought.arm == question.arm.name):
        return False
    asked = set(reply.prompt.split("\n"))
    return bought.prompt != request.system and asked.issuperset(request.parts["notes"].split("\n"))
