"""A large review in brief: what needs a person, by its cause, or a row for each packet."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ...core.kit import Kit
from ...core.text import RECOMMENDATION, counted, csv_text
from ..reviewer import Reviewed
from .causes import Cause, causes, reason
from .reviews import MOST_FOR_A_LINE, CsvWriter, JsonWriter, TableWriter, Writer, some

MOST_IN_FULL = 20
"""Packets."""


class DigestWriter(TableWriter):
    """For a large review: what needs a person, by its cause. The rest is only named."""

    def __init__(self, kits: Sequence[Kit], width: int) -> None:
        super().__init__(kits, width)
        self.groups: defaultdict[Cause, dict[str, list[str]]] = defaultdict(dict)
        self.by_action: defaultdict[str, list[str]] = defaultdict(list)
        self.general: dict[str, None] = {}
        self.caveats: Counter[str] = Counter()

    def review(self, reviewed: Reviewed) -> str:
        review = reviewed.review
        if (origin := self._new_origin(reviewed)) and origin.ignored:
            self.general[f"Ignored: {'; '.join(origin.ignored)}"] = None
        for cause in causes(reviewed.source.kit, review):
            details = self.groups[cause._replace(detail="")].setdefault(review.packet, [])
            details += filter(None, [cause.detail])
        self.by_action[review.action or "reviewed"].append(review.packet)
        self.caveats.update(set(review.caveats))
        return ""

    def _group(self, cause: Cause, packets: dict[str, list[str]]) -> list[str]:
        out = self._wrapped([f"{counted(len(packets), 'packet')}: {cause.title}"], 0)
        if any(packets.values()):
            each = [f"{name}: {' '.join(some(said, 3))}" for name, said in packets.items()]
        else:
            each = [", ".join(packets)]
        out += self._wrapped(some(each, MOST_FOR_A_LINE) if cause.is_one_step else each, 4)
        return [*out, *self._wrapped([cause.step], 2), ""]

    def end(self) -> str:
        groups = sorted(self.groups.items(), key=lambda group: -len(group[1]))
        out = [row for group in groups for row in self._group(*group)]
        for action, packets in self.by_action.items():
            out += self._wrapped([f"{len(packets)} {action}: {', '.join(packets)}"], 0)
        caveats = (f"{counted(n, 'packet')}: {text}" for text, n in self.caveats.most_common())
        out += ["", *self._wrapped([*self.general, *caveats], 0)]
        return "\n".join([*out, "--all prints every line.", RECOMMENDATION, ""])


class ActionsWriter(Writer):
    """A row a packet, to hand on."""

    def start(self) -> str:
        return csv_text([("packet", "kit", "arm", "action", "reason", "ruled_by", "cleared_by")])

    def review(self, reviewed: Reviewed) -> str:
        review = reviewed.review
        head = (review.packet, review.kit, review.arm, review.action)
        why = reason(reviewed.source.kit, review)
        return csv_text([(*head, why, "; ".join(review.ruled_by), review.cleared_by or "")])


FORMATS = {"table": TableWriter, "json": JsonWriter, "csv": CsvWriter, "actions": ActionsWriter}


def writer_for(format: str, packets: int, *, everything: bool = False) -> type[Writer]:
    is_folded = format == "table" and packets > MOST_IN_FULL and not everything
    return DigestWriter if is_folded else FORMATS[format]
