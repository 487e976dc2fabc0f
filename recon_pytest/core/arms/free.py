"""The arms that cost nothing."""

from decimal import Decimal

from ..answers import Review
from ..kit import Kit
from ..models import Json
from ..notes import templates
from ..packets import Packet
from .protocol import Answered, Answerer


class FloorArm(Answerer):
    """Decides every line in code, and reads no note."""

    def answer(
        self, kit: Kit, packet: Packet, allowance: Decimal | None, reply: Json | None
    ) -> Answered:
        assert self.floor
        review = Review(packet=packet.id, kit=kit.name, arm=self.name, caveats=packet.caveats)
        review.lines = list(self.floor.decide(packet, allowance))
        review.action = kit.action(review.lines)
        no_readings = [None] * len(packet.notes)
        return Answered(no_readings, review)


class TemplateArm(Answerer):
    """Reads the notes that match a template, and leaves the deciding to the rules."""

    method = "Rules decide. Notes in known wordings are read, and any other goes to a person."

    def answer(
        self, kit: Kit, packet: Packet, allowance: Decimal | None, reply: Json | None
    ) -> Answered:
        return Answered([templates.read(kit, packet, note) for note in packet.notes])
