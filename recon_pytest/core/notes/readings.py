"""What one reader made of one note."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..amendments import Amendment, Aside, Remark
from ..answers import Signature

Reader = Literal["template", "model", "person"]


@dataclass(frozen=True)
class Reading:
    """A note's claims, once they have passed the checks, or else why it is unread."""

    claims: Sequence[Amendment] = ()
    reader: Reader | None = None
    unread: str | None = None
    """Why the note counts as unread, or None if it was read."""
    doubt: str | None = None
    """Why its packet may not clear on this reading, although its facts are applied."""
    signature: Signature | None = None
    """Who made the ruling, when and why, if the reader is a person."""

    @property
    def facts(self) -> list[Amendment]:
        return [claim for claim in self.claims if not isinstance(claim, Remark)]

    def agrees_with(self, other: "Reading") -> bool:
        """Whether two readings make the same claims, apart from reasons to set the note aside."""
        return self._without_asides() == other._without_asides()

    def _without_asides(self) -> list[Amendment]:
        return [claim for claim in self.claims if not isinstance(claim, Aside)]


@dataclass(frozen=True)
class Ruled:
    """The rulings and holds that people have recorded for one packet."""

    readings: Mapping[int, Reading] = field(default_factory=dict)
    """The reading that a person's ruling gives, by the note's number."""
    waiting: Mapping[int, str] = field(default_factory=dict)
    """Why a ruling that is on file does not count, by the note's number."""
    holds: Sequence[Signature] = ()
    """The holds that stand on the packet."""
    hold_by_note: Mapping[int, Signature] = field(default_factory=dict)
    """The hold that a note led to, by the note's number. The note needs no ruling meanwhile."""
