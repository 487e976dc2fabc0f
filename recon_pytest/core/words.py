"""The words of a job, for people who read a review and do not know this program's terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from .answers import READ_NOTES, REFER, REFUSED

_IN_EVERY_JOB = {READ_NOTES: "Needs a person", REFER: "Needs a person", REFUSED: "Not checked"}
_FAILURES = {
    "call-failed": "the call to it failed",
    "timed-out": "it took too long",
    "error-after-200": "its server reported an error",
    "no-finish": "its reply broke off",
    "truncated": "its reply was cut short",
    "prompt-cut": "it was not given the whole text",
    "refused": "it declined to answer",
    "unknown-stop": "its reply ended for an unknown reason",
    "unparseable": "its reply could not be read",
    "omitted": "its reply left something out",
    "not-asked": "it was not asked",
}


def failure_in_words(failure: str) -> str:
    """Says why a model gave no usable reply, for a reader who does not know the codes."""
    return _FAILURES.get(failure, failure.replace("-", " "))


@dataclass(frozen=True, kw_only=True)
class Words:
    """What the people who do a job call things. No model is ever sent these words.

    Example:
        Words(packet="invoice", line="charge", labels={"PAY": "Pay in full"})
    """

    job: str = ""
    """The job's name in a few words. The default is the kit's name."""
    packet: str = "document"
    packets: str = ""
    """The default is `packet` with an s."""
    line: str = "line"
    lines: str = ""
    files: str = ""
    """The files that a reviewer brings, as a sentence."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Words for actions, decisions and graders. By default, `NEEDS_INFO` reads "Needs info"."""
    caveats: Mapping[str, str] = field(default_factory=dict)
    """Plainer words to show for a caveat, whose own words are fixed by a packet's text."""
    cases: Mapping[str, str] = field(default_factory=dict)
    """What the cases in a key test, by their names. The board shows this beside each name."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "packets", self.packets or f"{self.packet}s")
        object.__setattr__(self, "lines", self.lines or f"{self.line}s")

    def once_held(self) -> "Words":
        """Gives the words for a packet that a person has held.

        Its referred lines no longer need a person, so they read as held with the packet.
        """
        return replace(self, labels={**self.labels, REFER: f"Held with the {self.packet}"})

    def count_packets(self, count: int) -> str:
        """Gives "1 lot" or "1,200 lots"."""
        return f"{count:,} {self.packet if count == 1 else self.packets}"

    def count_lines(self, count: int) -> str:
        """Gives "1 result" or "6 results"."""
        return f"{count:,} {self.line if count == 1 else self.lines}"

    def label(self, code: str | None) -> str:
        """Gives an action, a decision or a ground in words, such as "Hold" for `HOLD_LOT`."""
        if code is None:
            return "No answer"
        if code in self.labels:
            return self.labels[code]
        if code in _IN_EVERY_JOB:
            return _IN_EVERY_JOB[code]
        if code.isupper():
            return code.replace("_", " ").capitalize()
        return code
