"""Turns an arm's reply into a review of the packet. Grading and reviewing both use this code."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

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


class OpenedReply(NamedTuple):
    stated: Json | None = None
    """The JSON object in the reply, if it has one."""
    failure: str | None = None
    """A code such as "truncated", if the reply cannot be used."""


def open_reply(reply: Reply | None) -> OpenedReply:
    """Reads the JSON in a reply, or says why it cannot. Having no reply at all is no failure."""
    if reply is None:
        return OpenedReply()
    if reply.stop != "complete":
        return OpenedReply(failure=reply.stop)
    stated = json_in(reply.text)
    if not stated:
        return OpenedReply(stated, failure="unparseable")
    return OpenedReply(stated)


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
        notes = self.packet.notes
        return [note for note in notes if not (note.withheld or note.number in self.settled)]

    def request(self) -> Request | None:
        return self.arm.request(self.kit, self.packet, self.allowance, self._to_read())

    def is_answered_by(self, reply: Reply) -> bool:
        """Whether a stored reply answers this question.

        Its request may have shown more notes than now need reading, if a person has since ruled on
        some. So the request is made again with the notes that were shown, and the hashes are
        compared.
        """
        numbers = {note.number for note in self.packet.notes}
        shown = numbers  # A request that held the whole packet lists no notes.
        if reply.notes is not None:
            shown = set(reply.notes)
        if any(note.number not in shown for note in self._to_read()):
            return False
        as_it_was_asked = replace(self, settled=numbers - shown)
        request = as_it_was_asked.request()
        return request is not None and request.hash == reply.request_hash

    @cached_property
    def _opened_reply(self) -> OpenedReply:
        return open_reply(self.reply)

    @cached_property
    def answered(self) -> Answered:
        return self.arm.answer(self.kit, self.packet, self.allowance, self._opened_reply.stated)

    def by_rules(self, readings: Sequence[Reading]) -> Review:
        """Has the kit's rules decide the packet, given these readings of its notes."""
        return review_with_notes(self.kit, self.arm.name, self.packet, readings, self.allowance)

    def review(self, readings: Sequence[Reading] | None = None) -> Review:
        """Reviews the packet.

        An arm that decides the lines itself gives its own review. Otherwise the rules decide, on
        `readings` or, if there are none, on the arm's own readings.
        """
        by_the_arm = self.answered.review
        if by_the_arm:
            review = by_the_arm.model_copy(update={"caveats": list(by_the_arm.caveats)})
        elif readings is None:
            # An arm that leaves the deciding to the rules skips a note only if it is withheld.
            unread = Reading(unread="it may be withheld, so no model was shown it")
            review = self.by_rules([reading or unread for reading in self.answered.readings])
        else:
            review = self.by_rules(readings)
        failure = self._opened_reply.failure
        if failure:
            review.failure = failure
        return review
