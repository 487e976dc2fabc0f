"""The arm in which a model says what each note claims, and code checks that and decides."""

from collections.abc import Sequence
from decimal import Decimal

from ..calls import Request
from ..kit import Kit
from ..models import Json
from ..note import Note
from ..notes import prompt
from ..notes.checks import Checker
from ..notes.readings import Reading
from ..packets import Packet
from .protocol import Answered, Answerer


class NoteModel(Answerer):
    method = "A model reads the notes. Code checks what it read, and the rules decide."
    is_paid = True
    asks_a_model = True
    is_given = "each packet's notes, with the details and rows that its decision rests on"
    usual_reply = 150
    longest_reply = 4_000

    def instructions(self, kit: Kit, allowance: Decimal | None) -> str:
        return prompt.system_prompt(kit, self.prompt or prompt.TASK)

    def request(
        self, kit: Kit, packet: Packet, allowance: Decimal | None, notes: Sequence[Note]
    ) -> Request | None:
        return prompt.request(kit, packet, notes, self.prompt or prompt.TASK)

    def answer(
        self, kit: Kit, packet: Packet, allowance: Decimal | None, reply: Json | None
    ) -> Answered:
        readings: list[Reading | None] = []
        for note in packet.notes:
            if note.withheld:
                readings.append(None)
            elif reply:
                readings.append(self._read(kit, packet, note, reply))
            else:
                readings.append(Reading(unread="the model gave no usable reply"))
        return Answered(readings)

    def _read(self, kit: Kit, packet: Packet, note: Note, reply: Json) -> Reading:
        claims = prompt.claims_by_note(reply).get(str(note.number))
        if claims is None:
            return Reading(unread="the reply left it out")
        return Checker(kit, packet, note).reading(claims, "model")
