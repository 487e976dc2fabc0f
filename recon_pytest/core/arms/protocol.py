"""What every arm does. An arm sees the packet, and never the key."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import ClassVar, NamedTuple

from ..answers import Review
from ..arm import Floor
from ..calls import Request
from ..kit import Kit
from ..models import Json
from ..note import Note
from ..notes.readings import Reading
from ..packets import Packet


class Answered(NamedTuple):
    readings: Sequence[Reading | None]
    """What it made of each note, or None for one that it did not read."""
    review: Review | None = None
    """Its own lines, if it does not leave the deciding to the rules."""


@dataclass(frozen=True, eq=False)
class Answerer:
    """One way to answer a packet. As it stands, it is free, and asks nothing of anyone."""

    name: str
    prompt: str | None = None
    """What replaces the usual one."""
    code: str | None = None
    """A digest of a user's function."""
    version: str | None = None
    """Of a user's own function."""
    function: Callable[..., object] | None = None
    floor: Floor | None = None

    recorded: ClassVar[bool] = False
    """Whether it is called only under --live, and otherwise replayed from a run."""
    asks_a_model: ClassVar[bool] = False
    is_a_pipeline: ClassVar[bool] = False
    """Whether its function calls models through `ask`, and so can run again on their replies."""
    is_given: ClassVar[str] = "each whole packet"
    usual_reply: ClassVar[int] = 900
    longest_reply: ClassVar[int] = 16_000
    """Both are in tokens."""

    def __str__(self) -> str:
        return self.name

    def instructions(self, kit: Kit, allowance: Decimal | None) -> str:
        """What each of its requests starts with."""
        return ""

    def request(
        self, kit: Kit, packet: Packet, allowance: Decimal | None, notes: Sequence[Note]
    ) -> Request | None:
        """What it is given, or None if it needs no call. `notes` are those that are to be read."""
        return None

    def answer(
        self, kit: Kit, packet: Packet, allowance: Decimal | None, reply: Json | None
    ) -> Answered:
        """`reply` is what the reply to its request states, if that can be used."""
        raise NotImplementedError

    def require_use(self, packets: Sequence[Packet]) -> None:
        """Raises ReconError if it would be pointless to buy its answers to these packets."""
