"""What an arm makes of a packet: an answer for each line, and a review of the whole."""

from typing import Annotated, Any, Literal

from pydantic import Field

from .models import Json, Listed, Model
from .packets import Packet

REFER = "REFER"
READ_NOTES = "READ_NOTES"
REFUSED = "REFUSED"


class Answer(Model):
    """One decided line. A kit narrows `decision` to a Literal and adds its figures.

    Example:
        class InvoiceLine(Answer):
            decision: Literal["PAY", "DISPUTE"]
            overbilled: Figure | None = None
    """

    id: str
    decision: str
    finding: str = ""

    @property
    def flagged(self) -> bool:
        """Whether the line stops its packet even when its decision is clear."""
        return False

    def citations(self) -> list[str]:
        """Gives what the answer cites in its support, such as the ids of records."""
        return []

    def quoted_rows(self) -> list[str]:
        """Gives the rows of the packet that a review prints under the finding."""
        return []

    def invented(self, packet: Any) -> list[str]:
        """Gives the citations that the packet does not contain."""
        record_ids = packet.record_ids()
        if record_ids is None:  # The kit has no records, so any part of the text may be cited.
            return [citation for citation in self.citations() if citation not in packet.text]
        return [citation for citation in self.citations() if citation not in record_ids]

    def gist(self) -> Json:
        """Gives the answer's decision and other values, without its id, finding or empty fields.

        The fields that a `Label` adds are left out too.
        """
        stated = self.model_dump(
            mode="json", exclude={"id", "finding", "case", "channel", "signed_by", "extra"}
        )
        return {name: value for name, value in stated.items() if value not in (None, [])}


class Label(Answer):
    """A right answer in a key. It adds to an answer the case that it tests, and who signed it."""

    case: str = "unlabelled"
    channel: Literal["tables", "notes"] = "tables"
    """Whether the right answer follows from the tables, or only from a note."""
    signed_by: str | None = None
    extra: dict[str, str] | None = None
    """The columns of a signed sheet that are not the kit's."""


class GroundedAnswer(Answer):
    """An answer whose hold rests on a ground, a rule and records.

    Example:
        Line(id="R1", decision="HOLD", ground="MRL_EXCEEDED", rule="TR-2.1", support=["RC-1"])
    """

    ground: str | None = None
    rule: str | None = None
    support: Annotated[list[str], Listed] = Field(default_factory=list)

    def citations(self) -> list[str]:
        return [cited.upper() for cited in self.support]


class Signature(Model):
    """Who made a ruling, when and why."""

    by: str
    date: str = ""
    reason: str = ""


class NoteOutcome(Model):
    """What a review made of one note or leftover."""

    number: int
    text: str
    place: str = ""
    """The sheet that the note is written on, if it is not a note on the whole packet."""
    source: str = ""
    """The file and cell that it was read from."""
    label: str = "note"
    caption: str = ""
    """Plainer words to show in place of a label that has a column's code in it."""
    """What it is: "note", or a leftover's label, such as "column Status"."""
    is_column: bool = False
    """Whether it is a cell of a column that the kit does not know."""
    needs_look: bool = False
    """Whether it is the request that a person look at the pages of the PDF in `source`."""
    status: Literal["applied", "set-aside", "concern", "unread"]
    reason: str
    doubt: str | None = None
    """Why the packet may not clear on this note's reading. `reason` ends with this text."""
    read_by: Literal["template", "model", "person"] | None = None
    amendments: list[str] = Field(default_factory=list)
    """The claims that the note was read to make, each as a ruling would write it."""
    lines: list[str] = Field(default_factory=list)
    """The lines that the note changed or referred."""
    needs_ruling: bool = False
    """Whether it is left for a person."""
    ruling_waits: bool = False
    """Whether it has a ruling that does not count, such as one that has lapsed or is contested."""
    held: bool = False
    """Whether a person has held the packet because of this note."""
    ruled_by: str | None = None
    ruled_on: str | None = None
    ruled_because: str | None = None


class Review(Model):
    """What one arm made of one packet: an action, and an answer for each line.

    Example:
        held = [line.id for line in review.lines if line.decision == "HOLD"]
    """

    packet: str
    kit: str
    arm: str
    action: str | None = None
    lines: list[Any] = Field(default_factory=list)
    notes: list[NoteOutcome] = Field(default_factory=list)
    leftovers: list[NoteOutcome] = Field(default_factory=list)
    lists: dict[str, list[str]] = Field(default_factory=dict)
    """What the kit reports about the packet as a whole, such as requirements that are open."""
    tables_alone: dict[str, str] = Field(default_factory=dict)
    """The decision without the notes, by line id, for each line whose final decision differs."""
    caveats: list[str] = Field(default_factory=list)
    doubts: tuple[str, ...] = Field(default=(), exclude=True)
    """Those of the caveats that keep the packet from clearing."""
    held_because: list[str] = Field(default_factory=list)
    """Each person who has held the packet, with their reason."""
    cleared_by: Literal["rules", "template", "person", "model"] | None = None
    """Who or what cleared the packet, if it clears. "model" means that no person checked."""
    ruled_by: list[str] = Field(default_factory=list)
    """The people whose rulings or holds count in this review."""
    check: Literal["on-probation", "spot-check", "deferred"] | None = None
    """Set if a qualified model would clear the packet, but a person's check must come first.

    With "on-probation" or "spot-check", this packet is to be checked. With "deferred", this packet
    waits for the check of another.
    """
    qualified_by: str | None = None
    """The run that lets this model's reading clear a packet, if one was relied on."""
    refusal: str | None = None
    """Why the packet could not be reviewed, if its action is REFUSED."""
    refusal_gist: str | None = Field(default=None, exclude=True)
    """The refusal without its row, so that packets refused for one cause can be grouped."""
    failure: str | None = None
    """Why a model's reply gave nothing: truncated, refused, unparseable and so on."""
    unparseable: list[str] = Field(default_factory=list)
    """The ids of the lines whose answers in a reply were not valid."""
    invented: list[str] = Field(default_factory=list)
    """Ids that a reply answered, and that the packet does not have."""
    corrected: Packet | None = Field(default=None, exclude=True)
    """The packet that the lines were decided on, if a note corrected it."""
