"""Reviews users' own packets. The command, the board and the Python API all come through here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..arms import answering
from ..arms.reviewing import Case, Standing, default_arm
from ..core.arm import NOTE_MODEL, Arm
from ..core.calls import Reply, Request
from ..core.errors import InputError, ReconError
from ..core.kit import Kit
from ..core.models import REFUSED, NoteOutcome, Packet, Review
from ..store import rulings
from ..store.kept import KeptReplies, KeptReply
from ..store.ruling_sheet import RulingSheet
from ..store.rulings import Docket, Rulings
from ..store.runs import FAILED_CALLS, Configuration
from ..store.sources import Origin, Source
from ..store.workspace import Workspace

if TYPE_CHECKING:
    from ..grading.qualifying import Qualification
    from .budget import Budget, Progress
    from .buyer import Order

NOT_ASKED = "not-asked"


class Reviewed(NamedTuple):
    source: Source
    case: Case | None
    """None if it was refused."""
    review: Review

    @property
    def packet(self) -> Packet | None:
        return self.case.packet if self.case else None


@dataclass
class Reviewer:
    workspace: Workspace
    arm: str | None = None
    allowance: Decimal | None = None
    rulings_file: Path | None = None
    budget: "Budget | None" = None
    """Without one, nothing can be bought."""
    replies: KeptReplies | None = None
    """If they are given with no budget, the newest that fits a packet is used."""
    _rulings: dict[Origin, Rulings] = field(default_factory=dict, init=False)
    _sheets: dict[Path, RulingSheet] = field(default_factory=dict, init=False)
    _qualifications: dict[tuple[str, str], "Qualification"] = field(
        default_factory=dict, init=False
    )

    def arm_of(self, kit: Kit) -> Arm:
        arm = kit.arm(self.arm) if self.arm else default_arm(kit, live=bool(self.budget))
        if arm.recorded and not (self.budget or self.replies):
            raise ReconError(f"{arm} is not free, so it needs --live")
        if self.budget and not arm.recorded:
            raise ReconError(f"{arm} is free, so it needs no --live")
        return arm

    @property
    def sheet(self) -> Path:
        """Where new rulings are written."""
        return self.rulings_file or rulings.default_file(self.workspace.root)

    def rulings(self, source: Source) -> Rulings:
        """The project's, and any that came in one folder with the packet."""
        if source.origin not in self._rulings:
            paths = self.sheets_for(source.origin)
            self._rulings[source.origin] = Rulings(list(map(self._read, paths)))
        return self._rulings[source.origin]

    def sheets_for(self, origin: Origin) -> list[Path]:
        beside = [] if self.rulings_file else [origin.folder / rulings.FILE]
        return list({path.resolve(): path for path in (*beside, self.sheet)}.values())

    def _read(self, path: Path) -> RulingSheet:
        if path not in self._sheets:
            self._sheets[path] = RulingSheet(path)
        return self._sheets[path]

    def case(self, source: Source) -> Case:
        packet, kit = source.load(), source.kit
        assert kit, "a source that loads has a kit"
        ruled = self.rulings(source).on(kit, packet)
        return Case(kit, self.arm_of(kit), packet, self.allowance, ruled)

    def review(self, source: Source) -> Reviewed:
        """Buys nothing. A recorded arm answers from the replies that are kept."""
        try:
            case = self.case(source)
            if _request(case):
                case = self.with_reply(case) or replace(case, reply=Reply(stop=NOT_ASKED))
            return Reviewed(source, case, case.review())
        except InputError as error:
            kit, arm = (source.kit.name, self.arm_of(source.kit).name) if source.kit else ("", "")
            refusal = Review(packet=source.name, kit=kit, arm=arm, action=REFUSED)
            refusal.refusal = str(error)
            return Reviewed(source, None, refusal)

    def with_reply(self, case: Case) -> Case | None:
        kept = self._kept(case)
        if not (kept and kept.configuration):
            return None
        return replace(case, reply=kept, standing=self._standing(case.kit, kept))

    def dockets(self, source: Source, packet: Packet) -> list[Docket]:
        """One for each thing in the packet that a person can rule on."""
        assert source.kit
        return [self.rulings(source).docket(source.kit, packet, note) for note in packet.matters]

    def open_matters(self, reviewed: Reviewed) -> list[tuple[Docket, NoteOutcome]]:
        """What is left for a person, with a model's reading where no template has one."""
        source, packet, review = reviewed.source, reviewed.packet, reviewed.review
        own = outcomes = [*review.notes, *review.leftovers]
        if not (packet and source.kit and any(each.needs_ruling for each in own)):
            return []
        if NOTE_MODEL.name in source.kit.arms:
            case = self.with_reply(replace(self.case(source), arm=NOTE_MODEL))
            pairs = zip(
                own, [*case.review().notes, *review.leftovers] if case else own, strict=True
            )
            outcomes = [ours if ours.read_by else theirs for ours, theirs in pairs]
        matters = zip(self.dockets(source, packet), outcomes, own, strict=True)
        return [(docket, outcome) for docket, outcome, ours in matters if ours.needs_ruling]

    def kept_reply(self, case: Case) -> KeptReply | None:
        return case.reply if isinstance(case.reply, KeptReply) else None

    def _configuration(self, case: Case) -> Configuration | None:
        settings = self.budget.settings if self.budget else None
        return settings.configuration(case.kit, case.arm, case.allowance) if settings else None

    def _kept(self, case: Case) -> KeptReply | None:
        kept = self.replies.of(case.packet.id) if self.replies else []
        whole = _request(case, with_ruled_notes=True) if kept else None
        wanted = self._configuration(case)
        fitting = [
            reply
            for reply in reversed(kept)
            if whole and reply.answers(whole.hash, case.ruled.readings)
            if wanted in (None, reply.configuration)
        ]
        return min(fitting, key=lambda reply: reply.stop in FAILED_CALLS, default=None)

    def _standing(self, kit: Kit, reply: KeptReply) -> Standing:
        from ..grading.qualifying import Qualification

        assert reply.configuration
        key = kit.name, reply.configuration.model_dump_json()
        if key not in self._qualifications:
            self._qualifications[key] = Qualification(self.workspace, kit, reply.configuration)
        return self._qualifications[key].standing(reply.model)

    def orders(self, sources: Iterable[Source]) -> tuple[list["Order"], list[str]]:
        """The calls that these packets still need, and the plan that describes them."""
        from . import plan
        from .buyer import Order

        assert self.budget
        settings, orders = self.budget.settings, []
        asked: defaultdict[Kit, list[tuple[Packet, Request | None]]] = defaultdict(list)
        reused = 0
        for case in self._cases(sources):
            request, kept = _request(case), self._kept(case)
            if request and kept and kept.stop not in FAILED_CALLS:
                request, reused = None, reused + 1
            asked[case.kit].append((case.packet, request))
            if request:
                keep = partial(self._keep, case)
                orders.append(Order(case.kit, case.packet, case.arm, request, settings, keep))
        plans = []
        for kit, pairs in asked.items():
            arm, packets = self.arm_of(kit), [packet for packet, _ in pairs]
            answering.require_notes(arm, packets)
            requests = [request for _, request in pairs if request]
            sent = [packet for packet, request in pairs if request]
            plans.append(plan.Plan(kit, arm, sent, requests, settings))
        lines = [line for each in plans for line in each.lines(f"{each.kit.name} {each.arm}")]
        if reused:
            lines.append(f"{reused} more already have a reply, which is used again.")
        return orders, [*lines, plan.caps(self.budget, plans)]

    def _cases(self, sources: Iterable[Source]) -> Iterator[Case]:
        for source in sources:
            try:
                yield self.case(source)
            except InputError:  # it is reported when it is reviewed
                continue

    def _keep(self, case: Case, reply: Reply) -> None:
        whole = _request(case, with_ruled_notes=True)
        assert self.replies
        assert whole
        left_out = list(case.ruled.readings) if case.arm.applies_notes else []
        kept = KeptReply(**dict(reply), whole_request=whole.hash, left_out=left_out)
        kept.configuration = self._configuration(case)
        self.replies.add(kept)

    @contextmanager
    def buying(self) -> Iterator[None]:
        """Held from the plan to the last reply, so that two commands never buy the same one."""
        from filelock import FileLock, Timeout

        assert self.replies
        if self.replies.on_disk:
            self.replies.prepare()
        lock = FileLock(self.replies.folder / ".lock", timeout=0)
        try:
            with lock if self.replies.on_disk else nullcontext():
                yield
        except Timeout:
            raise ReconError("another review is asking the model: try again when it ends") from None

    def buy(self, orders: Sequence["Order"], progress: "Progress | None" = None) -> str | None:
        """Gives the reason, if it stopped early."""
        from . import buyer

        assert self.budget
        return buyer.buy(orders, self.budget, progress) if orders else None


def _request(case: Case, *, with_ruled_notes: bool = False) -> Request | None:
    if not case.arm.recorded:
        return None
    ruled = () if with_ruled_notes else case.ruled.readings
    return answering.request_for(case.kit, case.arm, case.packet, case.allowance, ruled)
