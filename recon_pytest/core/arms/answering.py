"""The one way from an arm's reply to a packet's action, for grading and for reviewing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from ..answers import Review
from ..calls import Reply, Request
from ..kit import Kit
from ..models import Json
from ..note import Note
from ..notes.apply import review_with_notes
from ..notes.readings import Reading
from ..packets import Packet
from .protocol import Answered, Answerer
from .replies import json_in


def opened(reply: Reply | None) -> tuple[Json | None, str | None]:
    """What a reply states, or else why it states nothing."""
    if reply is None:
        return None, None
    if reply.stop != "complete":
        return None, reply.stop
    stated = json_in(reply.text)
    return stated, None if stated else "unparseable"


@dataclass(frozen=True)
class Question:
    """One packet, put to one arm."""

    kit: Kit
    arm: Answerer
    packet: Packet
    allowance: Decimal | None = None
    reply: Reply | None = None
    settled: Collection[int] = ()
    """The notes that need no reading, since a person has ruled on them."""

    def _to_read(self) -> list[Note]:
        return [n for n in self.packet.notes if not (n.withheld or n.number in self.settled)]

    def request(self) -> Request | None:
        return self.arm.request(self.kit, self.packet, self.allowance, self._to_read())

    def is_answered_by(self, reply: Reply) -> bool:
        """A reply that was shown more notes than are still to be read will do."""
        numbers = {note.number for note in self.packet.notes}
        shown = numbers if reply.notes is None else set(reply.notes)
        asked = replace(self, settled=numbers - shown).request()
        covers = all(note.number in shown for note in self._to_read())
        return covers and asked is not None and asked.hash == reply.request_hash

    @cached_property
    def answered(self) -> Answered:
        return self.arm.answer(self.kit, self.packet, self.allowance, opened(self.reply)[0])

    def by_rules(self, readings: Sequence[Reading]) -> Review:
        return review_with_notes(self.kit, self.arm.name, self.packet, readings, self.allowance)

    def review(self, readings: Sequence[Reading] | None = None) -> Review:
        """With the arm's own readings unless others are given, and so as if it were trusted."""
        unread = Reading(unread="it may be withheld, so no model was shown it")
        if readings is None:
            readings = [reading or unread for reading in self.answered.readings]
        own = self.answered.review
        found = (
            own.model_copy(update={"caveats": [*own.caveats]}) if own else self.by_rules(readings)
        )
        found.failure = opened(self.reply)[1] or found.failure
        return found
