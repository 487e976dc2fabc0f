"""A question about a user's files, as data that the terminal and the board both show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from ..bundles.headers import IGNORE
from ..bundles.tables import NOTE

Keys = tuple[str, ...]
"""Where an answer stands in recon.toml, as in `("headings", "results", "Batch ref")`."""


@dataclass(frozen=True)
class Option:
    """One answer that can be chosen."""

    value: str
    meaning: str = ""
    """What choosing it says, in plain words."""
    writes: Mapping[Keys, str] | None = None
    """What it writes into recon.toml, if that is not its value under the question's keys."""
    is_rare: bool = False
    """Whether it is unlikely here, and so is shown only on request."""


@dataclass
class Question:
    """One question, whose answer is stored under `keys` in recon.toml."""

    keys: Keys
    topic: str
    """What it is about, such as a sheet. The questions of one topic are shown together."""
    name: str
    """A few words that tell the question from the others, such as a column's heading."""
    asked: str
    """The question itself, as a sentence."""
    _: KW_ONLY
    shown_text: str = ""
    """The text that the question is about, or some of a column's values."""
    place: str = ""
    """Where that text is in the user's files."""
    options: Sequence[Option] = field(default_factory=list)
    typed: str = ""
    """Describes what may be typed instead of an option. It is empty if only options are taken."""
    reads: Callable[[str], bool] | None = None
    """Tells whether a typed answer can be understood."""
    answer: str = ""
    """What the subject of the question is read as now, if anything."""
    is_open: bool = False
    """Whether packets wait for an answer."""
    proposal: str | None = None
    """A likely answer. An answer that would ignore any text is never proposed."""
    is_sure: bool = False
    """Whether the proposal has no rival, and so is written to recon.toml for a person to check."""
    is_unconfirmed: bool = False
    """Whether its answer is a proposal in recon.toml that no person has confirmed."""
    trial: str | None = None
    """An answer to try if there is no proposal, only to find the questions that would follow."""
    is_a_column: bool = False
    packets: int = 0
    """How many packets wait for it, if that can be told yet."""

    @property
    def supposed(self) -> str | None:
        """The answer that is tried in advance, to find the questions that would follow."""
        return self.proposal or self.trial

    def writes(self, answer: str) -> Mapping[Keys, str]:
        """The lines of recon.toml that give this answer."""
        for option in self.options:
            if option.value == answer and option.writes:
                return option.writes
        return {self.keys: answer}

    def changes_others(self, answer: str | None) -> bool:
        """Return whether an answer may add other questions or settle them. None means no answer."""
        if not self.is_open:
            return answer is not None and answer != self.answer
        if self.supposed:  # The other questions were found by supposing that answer.
            return answer != self.supposed
        # Ignoring a text, or making it a note, does not change how any table is read.
        return answer is not None and answer not in (IGNORE, NOTE)

    def ask_to_confirm(self) -> None:
        """Open the question again, since its answer is only a proposal in recon.toml."""
        self.is_unconfirmed = True
        self.is_open = True
        self.is_sure = True
        self.proposal = self.answer

    def is_changed_by(self, answer: str) -> bool:
        """Return whether an answer needs saving, because it is new or confirms a proposal."""
        return answer != self.answer or self.is_unconfirmed

    def put_first(self, first: Option) -> None:
        """Offer this option before the others, in place of any that has the same value."""
        others = [option for option in self.options if option.value != first.value]
        self.options = [first, *others]

    def meaning_of(self, answer: str) -> str:
        return next((option.meaning for option in self.options if option.value == answer), "")

    def check(self, answer: str) -> None:
        """Raise ValueError unless the answer is empty, is an option, or is a valid typed answer."""
        values = [option.value for option in self.options]
        if not answer or answer in values:
            return
        if not self.typed:
            raise ValueError(f"{answer!r} is none of: {', '.join(values)}")
        if self.reads and not self.reads(answer):
            raise ValueError(f"{answer!r} cannot be read as {self.typed}")
