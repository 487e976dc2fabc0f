"""How a user declares a way to answer a packet."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from typing import Any, Literal

from .answers import Answer
from .errors import ReconError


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
    """The names of graders to skip, since the baseline does not state what they check."""
    about: str = "A free baseline that reads no notes."
    """One line that says how it decides."""


@dataclass(frozen=True, eq=False)
class Arm:
    """One way to answer a packet: your own function, or a model with another prompt.

    Args:
        name: What `--arm` calls it.
        function: Takes a packet, and gives a list of answers. It may be async. To report more,
            it gives `{"lines": answers, "action": ..., "cost_usd": ..., "model": ...}`.
            It runs on every test, with its calls to models replayed. It may also take `ask`.
        version: Give this if the function must not run on every test, as when it calls a paid
            service that is no model. Its answers are then stored, until a file of the project
            or this version changes.
        depends: With `version`, patterns of the only files that make its answers stale.
        like: In place of a function, the built-in arm that this one is a variant of.
        prompt: For a variant, what replaces the kit's prompt or the note reader's task.

    Example:
        recon_arms = {
            "residue": [
                Arm("mine", pipeline),
                Arm("vendor", call_vendor, version="3", depends=["vendor/*.py"]),
                Arm("wary", like="note-model", prompt="Report what each note claims. Be wary."),
            ]
        }
    """

    name: str
    function: Callable[..., object] | Floor | None = None
    _: KW_ONLY
    version: str | None = None
    depends: Sequence[str] = ()
    like: Literal["model", "model-blind", "note-model", "note-patterns"] | None = None
    prompt: str | None = None

    def __post_init__(self) -> None:
        has_function = self.function is not None
        is_a_variant = self.like is not None
        if has_function == is_a_variant:
            raise ReconError(f"the arm {self.name} needs a function or `like`, and not both")
        if self.prompt and self.like in (None, "note-patterns"):
            raise ReconError(f"the arm {self.name} asks no model, so it takes no prompt")
        if self.depends and self.version is None:
            raise ReconError(f"the arm {self.name} runs on every test, so it takes no `depends`")
        if isinstance(self.depends, str):
            raise ReconError(f"the arm {self.name} needs a list of patterns for `depends`")
