"""The arms that cost nothing."""

from decimal import Decimal

from ..answers import Review
from ..kit import Kit
from ..models import Json
from ..notes import templates
from ..packets import Packet
from .protocol import Answered, Answerer


class FloorArm(Answerer):
    def answer(
        self, kit: Kit, packet: Packet, allowance: Decimal | None, reply: Json | None
    ) -> Answered:
        assert self.floor
        found = Review(packet=packet.id, kit=kit.name, arm=self.name, caveats=packet.caveats)
        found.lines = list(self.floor.decide(packet, allowance))
        found.action = kit.action(found.lines)
        return Answered([None] * len(packet.notes), found)


class TemplateArm(Answerer):
    method = "Rules decide. Notes in known wordings are read, and any other goes to a person."

    def answer(
        self, kit: Kit, packet: Packet, allowance: Decimal | None, reply: Json | None
    ) -> Answered:
        return Answered([templates.read(kit, packet, note) for note in packet.notes])
