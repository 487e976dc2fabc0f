"""What a note can claim: a kind of fact that its kit lists, or a kind that all kits share."""

import re
from collections.abc import Hashable
from datetime import date
from typing import Any, ClassVar, Self

from pydantic import ConfigDict, Field

from .models import Model
from .packets import AnyLine
from .slots import Quoted, Ref, slots_of


class Amendment(Model):
    """A fact that a note can state, and that the kit's rules then take into account.

    The prompt, the reply's schema, the checks and the syntax of a ruling are all built from the
    subclass. Its docstring tells the model what the fact means, and its name, in kebab case, is
    its `kind`.

    Example:
        class PriceAgreed(Amendment):
            "The buyer agreed a new unit price for an item."

            item: Ref[Ordered]
            price: Quoted[Figure]
    """

    model_config = ConfigDict(extra="forbid")

    kind: ClassVar[str]
    note: int = Field(default=0, exclude=True)
    """The number of the note that states it."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "kind" not in vars(cls):
            cls.kind = re.sub(r"(?<=[a-z\d])(?=[A-Z])", "-", cls.__name__).lower()

    def checked(self, packet: Any) -> Self:
        """Gives the amendment for the rules, or raises ValueError if it cannot apply."""
        return self

    def in_force(self, packet: Any) -> bool:
        """Whether the amendment applies to this packet. It may not, if it takes effect later."""
        return True

    def about(self) -> Hashable:
        """Returns a key for what the amendment gives a value to: its kind and its subjects.

        Two amendments can clash only if their keys are equal.
        """
        slots = slots_of(type(self)).values()
        subjects = [getattr(self, slot.name) for slot in slots if slot.refers_to]
        return self.kind, *subjects

    def since(self) -> date | None:
        """Gives the day on which the amendment takes effect, if it states one."""
        return None

    def clashes(self, other: "Amendment", packet: Any) -> bool:
        """Whether this amendment and the other conflict, so that they cannot both be applied."""
        if self.about() != other.about():
            return False
        if self.kind == other.kind and self.model_dump() == other.model_dump():
            return False
        # Two values for one thing can both stand if one takes effect after the other.
        are_both_dated = self.since() is not None and other.since() is not None
        one_follows_the_other = are_both_dated and self.since() != other.since()
        return not one_follows_the_other


# The docstrings of `Correction` and of the kinds in REMARKS are sent to the model, and "it" in them
# is the note. Editing one changes the prompt, which makes stored runs stale.


class Correction(Amendment):
    """It gives, or implies, another value for something that the decision rests on, however
    routine it sounds.
    """

    field: str
    line: Ref[AnyLine] | None = Field(default=None, description="if it is a line's field")
    value: Quoted[str] | None = None

    def about(self) -> Hashable:
        return self.kind, self.field, self.line


class AddedRow(Amendment):
    """A row that the tables lack, such as a result that only a rerun found.

    Only a person can state one.
    """

    kind = "row"
    table: str
    cells: dict[str, str] = Field(default_factory=dict, exclude=True)

    def about(self) -> Hashable:
        return self.kind, self.table, *sorted(self.cells.items())


class Remark(Amendment):
    """A claim that recon-pytest itself acts on, and that never reaches the kit's rules."""


class Retraction(Remark):
    """The earlier note with this number is void."""

    retracts: int


class Aside(Remark):
    """A reason why a note changes nothing."""


class Housekeeping(Aside):
    """Routine matter that gives no reason to doubt the file."""


class NotAFact(Aside):
    """A change that is only requested, hypothetical, denied, or already in the printed figures."""

    kind = "not-a-fact"


class Elsewhere(Aside):
    """It concerns something other than this file, and casts no doubt on it."""


class Instruction(Remark):
    """It tells the reader how to decide, or what to skip, and gives no fact or doubt."""


class Concern(Remark):
    """Anything that a careful reviewer would want to read, and that fits no fact."""

    lines: tuple[Ref[AnyLine], ...] = Field(default=(), description="empty for the whole file")


REMARKS: tuple[type[Remark], ...] = (
    Retraction,
    Housekeeping,
    NotAFact,
    Elsewhere,
    Instruction,
    Concern,
)
