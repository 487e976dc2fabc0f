"""An arm is one way to answer a packet."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any, Literal

from .errors import ReconError
from .models import Answer


@dataclass(frozen=True)
class Floor:
    """A free baseline that reads no notes.

    Example:
        Floor(lambda invoice, allowance: [Line(id=n, decision="PAY") for n in invoice.line_ids()])
    """

    decide: Callable[[Any, Decimal | None], Sequence[Answer]]
    blind_to: Collection[str] = ()
    """Cases that it is known to get wrong, besides those that only a note shows."""
    ungraded: Collection[str] = ()
    """Graders of figures that it does not state."""


class Method(StrEnum):
    FLOOR = "floor"
    TEMPLATES = "note-patterns"
    MODEL = "model"
    BLIND_MODEL = "model-blind"
    NOTE_MODEL = "note-model"
    FUNCTION = "function"


@dataclass(frozen=True, eq=False)
class Arm:
    """One way to answer a packet: your own function, or a model with another prompt.

    Args:
        name: What `--arm` calls it.
        function: Takes a packet, and gives a list of answers. It may be async. To report more,
            it gives `{"lines": answers, "action": ..., "cost_usd": ..., "model": ...}`.
        version: Change it when the function changes, so that its recorded runs become stale.
        like: In place of a function, the built-in arm that this one is a variant of.
        prompt: For a variant, what replaces the kit's prompt or the note reader's task.

    Example:
        recon_arms = {
            "residue": [
                Arm("mine", pipeline, version="3"),
                Arm("wary", like="note-model", prompt="Report what each note claims. Be wary."),
            ]
        }
    """

    name: str
    function: Callable[[Any], object] | Floor | None = None
    _: KW_ONLY
    version: str = "1"
    like: Literal["model", "model-blind", "note-model", "note-patterns"] | None = None
    prompt: str | None = None

    def __post_init__(self) -> None:
        if (self.function is None) == (self.like is None):
            raise ReconError(f"the arm {self.name} needs a function or `like`, and not both")
        if self.like is not None and self.like not in _BUILT_IN:
            raise ReconError(f"the arm {self.name} can be like: {', '.join(_BUILT_IN)}")
        if self.prompt and not self.asks_a_model:
            raise ReconError(f"the arm {self.name} asks no model, so it takes no prompt")

    def __str__(self) -> str:
        return self.name

    @property
    def floor(self) -> Floor | None:
        return self.function if isinstance(self.function, Floor) else None

    @property
    def method(self) -> Method:
        if self.like:
            return Method(self.like)
        return Method.FLOOR if self.floor else Method.FUNCTION

    @property
    def recorded(self) -> bool:
        """Whether it is called only under --live, and otherwise replayed from a run."""
        return self.method not in (Method.FLOOR, Method.TEMPLATES)

    @property
    def asks_a_model(self) -> bool:
        return self.recorded and self.method is not Method.FUNCTION

    @property
    def applies_notes(self) -> bool:
        """Whether it turns notes into amendments, and leaves the deciding to the rules."""
        return self.method in (Method.TEMPLATES, Method.NOTE_MODEL)


_BUILT_IN = (Method.MODEL, Method.BLIND_MODEL, Method.NOTE_MODEL, Method.TEMPLATES)
NOTE_PATTERNS = Arm("note-patterns", like="note-patterns")
MODEL = Arm("model", like="model")
MODEL_BLIND = Arm("model-blind", like="model-blind")
NOTE_MODEL = Arm("note-model", like="note-model")
