"""Reviews users' own packets. The command, the board and the Python API all come through here."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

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
from ..read.sources import Found
from . import sampling
from .desk import Desk
from .guards import UNQUALIFIED, Inquiry, Trust, why_held
from .ruled import with_rulings
from .rulings import NoteRulings

if TYPE_CHECKING:
    from .qualifying import Qualification

NOT_ASKED = "not-asked"
_OUTDATED = Trust(False, "it was asked with an earlier prompt: ask it again")
Configure = Callable[[Kit, Answerer, Decimal | None], Configuration]


class Reviewed(NamedTuple):
    """A packet's review, with where the packet came from and how it was put to its arm."""

    source: Found
    inquiry: Inquiry | None
    """This is None if the packet was refused."""
    review: Review

    @property
    def packet(self) -> Packet | None:
        """The packet as it was decided on."""
        if not self.inquiry:
            return None
        return self.review.corrected or self.inquiry.packet


class Reviewer:
    """Reviews packets with one arm, and with all that people have decided in the project.

    A live review, which may buy replies, is given `configure`. That function gives the settings
    with which a model would be called today, and only a reply with those settings is then used.
    """

    def __init__(
        self,
        workspace: Workspace,
        arm: str | None = None,
        allowance: Decimal | None = None,
        rulings_file: Path | None = None,
        replies: KeptReplies | None = None,
        configure: Configure | None = None,
        *,
        is_blind: bool = False,
    ) -> None:
        self.workspace = workspace
        self.arm = arm
        self.allowance = allowance
        self.replies = replies
        self.configure = configure
        self.desk = Desk(workspace, rulings_file)
        self.is_blind = is_blind
        """A blind review sees no ruling or hold, and records nothing. It tests a model or a kit."""
        self._qualifications: dict[tuple[str, str], Qualification] = {}

    def arm_of(self, kit: Kit) -> Answerer:
        is_live = self.configure is not None
        arm = arm_named(kit, self.arm) if self.arm else default_arm(kit, live=is_live)
        if arm.is_paid and not self.replies:
            raise ReconError(f"{arm} is not free, so it needs --live")
        if is_live and not arm.is_paid:
            raise ReconError(f"{arm} is free, so it needs no --live")
        return arm

    def inquiry(self, source: Found) -> Inquiry:
        """Loads a packet, with all that people have decided about it."""
        if source.own_files and not self.is_blind:  # Even a packet that is refused can be held.
            self.desk.holds.file_names.record(source)
        packet = source.load()
        assert source.kit, "a source that loads has a kit"
        inquiry = Inquiry(source.kit, self.arm_of(source.kit), packet, self.allowance)
        if self.is_blind:
            return inquiry
        return with_rulings(inquiry, source, self.desk)

    def note_rulings(self, source: Found, inquiry: Inquiry) -> list[NoteRulings]:
        """Gives the rulings on each thing in the packet that a person can rule on."""
        return self.desk.rulings(source.origin).on_notes(inquiry.kit, inquiry.packet)

    def reviews(self, sources: Sequence[Found]) -> Iterator[Reviewed]:
        if not self.is_blind:
            self.desk.open(source.origin for source in sources)
        return map(self.review, sources)

    def review(self, source: Found, *, by_the_model_if_asked: bool = False) -> Reviewed:
        """Reviews one packet. It buys nothing: a model answers from the replies that are kept.

        With `by_the_model_if_asked`, a free arm gives way to the kit's model for a packet about
        which that model has already been asked.
        """
        try:
            inquiry = self.inquiry(source)
            if inquiry.request():  # the arm has something to ask about this packet
                inquiry = self.with_reply(inquiry) or replace(inquiry, reply=Reply(stop=NOT_ASKED))
            elif by_the_model_if_asked:
                to_the_model = replace(inquiry, arm=default_arm(inquiry.kit, live=True))
                inquiry = self.with_reply(to_the_model) or inquiry
            if self.is_blind:
                return Reviewed(source, inquiry, inquiry.guarded())
            inquiry, review = sampling.sampled(inquiry, source, self.desk)
            return Reviewed(source, inquiry, review)
        except InputError as error:
            return Reviewed(source, None, self._refusal(source, error))

    def _refusal(self, source: Found, error: InputError) -> Review:
        review = Review(packet=source.name, kit="", arm="", action=REFUSED, refusal=str(error))
        review.refusal_gist = str(InputError(error.gist, None, error.file))
        if source.kit:
            review.kit = source.kit.name
            review.arm = self.arm_of(source.kit).name
        if not self.is_blind:
            with suppress(InputError):  # the journal of holds may be the very thing that is refused
                holds = self.desk.holds.on(source)
                review.held_because = [why_held(hold) for hold in holds]
        return review

    def kept_replies(self, question: Question) -> list[Reply]:
        """Gives the packet's usable kept replies, newest first, with failed calls last."""
        if not self.replies:
            return []
        kept = self.replies.of(question.packet.id)
        if self.configure:
            wanted = self.configure(question.kit, question.arm, question.allowance)
            kept = [reply for reply in kept if reply.configuration == wanted]
        newest_first = kept[::-1]
        return sorted(newest_first, key=lambda reply: reply.stop in FAILED_CALLS)

    def with_reply(self, inquiry: Inquiry) -> Inquiry | None:
        """Adds the best kept reply to an inquiry, and says how far its model has qualified."""
        kept = self.kept_replies(inquiry)
        for reply in kept:
            if inquiry.is_answered_by(reply):
                return replace(inquiry, reply=reply, trust=self._trust(inquiry.kit, reply))
        for reply in kept:
            if _answers_an_earlier_prompt(reply, inquiry):
                return replace(inquiry, reply=reply, trust=_OUTDATED)
        return None

    def open_matters(self, reviewed: Reviewed) -> list[tuple[NoteRulings, NoteOutcome]]:
        """Gives each note and leftover that needs a ruling, with the rulings on file for it.

        If nothing has read a note, a model's reading from a kept reply is given, if there is one.
        """
        source, inquiry, review = reviewed
        outcomes = [*review.notes, *review.leftovers]
        if not inquiry or not any(outcome.needs_ruling for outcome in outcomes):
            return []
        by_the_model = {}
        if inquiry.kit.reads_notes:
            asked = self.with_reply(replace(inquiry, arm=NOTE_MODEL))
            if asked:
                by_the_model = {note.number: note for note in asked.guarded().notes}
        matters = []
        for rulings, outcome in zip(self.note_rulings(source, inquiry), outcomes, strict=True):
            if not outcome.needs_ruling:
                continue
            if outcome.read_by:
                matters.append((rulings, outcome))
            else:
                matters.append((rulings, by_the_model.get(outcome.number, outcome)))
        return matters

    def _trust(self, kit: Kit, reply: Reply) -> Trust:
        from .qualifying import Qualification  # slow to import, and only a model's reply needs it

        if not reply.configuration:
            return UNQUALIFIED
        key = kit.name, reply.configuration.model_dump_json()
        if key not in self._qualifications:
            self._qualifications[key] = Qualification(self.workspace, kit, reply.configuration)
        return self._qualifications[key].trust(reply.model)


def _answers_an_earlier_prompt(reply: Reply, question: Question) -> bool:
    """Whether a reply is about the same notes, but to an earlier version of the prompt.

    Such a reply is shown, but cannot clear a packet.
    """
    settings_then = reply.configuration
    request = question.request()
    if not (settings_then and request):
        return False
    asks_about_notes = bool(request.notes)  # and not about the whole packet
    is_same_arm = settings_then.arm == question.arm.name
    has_prompt_changed = settings_then.prompt != request.system
    if not (asks_about_notes and is_same_arm and has_prompt_changed):
        return False
    lines_sent_then = set(reply.prompt.split("\n"))
    lines_of_notes_now = request.parts["notes"].split("\n")
    return lines_sent_then.issuperset(lines_of_notes_now)
