"""The words of a job, for people who read a review and do not know the harness."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .answers import READ_NOTES, REFER, REFUSED

_IN_EVERY_JOB = {READ_NOTES: "Needs a person", REFER: "Needs a person", REFUSED: "Not checked"}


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
    """Words for actions and decisions. By default, `NEEDS_INFO` reads "Needs info"."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "packets", self.packets or f"{self.packet}s")
        object.__setattr__(self, "lines", self.lines or f"{self.line}s")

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
