"""What every arm does. An arm sees the packet, and never the key."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import ClassVar, NamedTuple

from ..answers import Review
from ..arm import Floor
from ..calls import Request, digest
from ..kit import Kit
from ..models import Json
from ..note import Note
from ..notes.readings import Reading
from ..packets import Packet


class Answered(NamedTuple):
    """What an arm made of one packet."""

    readings: Sequence[Reading | None]
    """The arm's reading of each note, or None for a note that it did not read."""
    review: Review | None = None
    """The arm's own lines, if it does not leave the deciding to the rules."""

    @property
    def has_decided_lines(self) -> bool:
        return self.review is not None


@dataclass(frozen=True, eq=False)
class Answerer:
    """One way to answer a packet. This base class is free, and asks nothing of anyone."""

    name: str
    prompt: str | None = None
    """A prompt that replaces the arm's usual prompt."""
    version: str | None = None
    """The version of a user's function whose answers are stored."""
    depends: Sequence[str] = ()
    """Patterns of the only files that make those answers stale, if the user has listed any."""
    function: Callable[..., object] | None = None
    floor: Floor | None = None

    method: ClassVar[str] = "A function of your own."
    """A sentence that says how this kind of arm answers."""
    is_paid: ClassVar[bool] = False
    """Whether its replies may cost money, and so are bought under --live, stored and replayed."""
    asks_a_model: ClassVar[bool] = False
    is_a_pipeline: ClassVar[bool] = False
    """Whether its function runs on every test, on the calls that it has bought."""
    why_it_refers: ClassVar[str | None] = None
    """Why the arm refers some lines by design. The tests of those lines xfail with this reason."""
    is_given: ClassVar[str] = "each whole packet"
    """What the arm is sent, in the words of a purchase's plan."""
    usual_reply: ClassVar[int] = 900
    """The usual length of a reply, in tokens."""
    longest_reply: ClassVar[int] = 16_000
    """The greatest length of a reply, in tokens."""

    def __str__(self) -> str:
        return self.name

    @property
    def about(self) -> str:
        """One line that says how the arm answers."""
        if self.floor:
            return self.floor.about
        if self.prompt:
            return f"{self.method} It has a prompt of your own."
        if inspect.isfunction(self.function) and self.function.__doc__:
            return self.function.__doc__.strip().partition("\n")[0]
        return self.method

    @cached_property
    def takes_ask(self) -> bool:
        """Whether the user's function has a parameter named `ask`."""
        with suppress(ValueError):  # a built-in has no signature
            if self.function:
                return "ask" in inspect.signature(self.function).parameters
        return False

    @cached_property
    def code(self) -> str | None:
        """A digest of the `depends` patterns and of the function's source, if it has both."""
        if not (self.depends and self.function):
            return None
        source = ""
        with suppress(OSError, TypeError):  # a built-in or a partial has none
            source = inspect.getsource(self.function)
        return digest(repr([list(self.depends), source]))

    def instructions(self, kit: Kit, allowance: Decimal | None) -> str:
        """Gives the text that each of the arm's requests starts with."""
        return ""

    def request(
        self, kit: Kit, packet: Packet, allowance: Decimal | None, notes: Sequence[Note]
    ) -> Request | None:
        """Gives the request about a packet and these of its notes, or None if it needs none."""
        return None

    def answer(
        self, kit: Kit, packet: Packet, allowance: Decimal | None, reply: Json | None
    ) -> Answered:
        """Answers a packet. `reply` is the JSON of its reply, or None if it has no usable one."""
        raise NotImplementedError

    def refuse_if_pointless(self, packets: Sequence[Packet]) -> None:
        """Raises ReconError if it would be pointless to buy its answers to these packets."""
