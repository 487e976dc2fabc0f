"""Rulings that reach beyond one packet, or that reach none."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ..core.errors import InputError, ReconError
from ..core.text import excerpt
from ..read.sources import Found
from .reviewer import Reviewer
from .ruling_log import is_for_all, signed
from .ruling_sheet import Entry
from .rulings import save


class Standing(NamedTuple):
    entry: Entry
    effect: str

    @property
    def who(self) -> str:
        return f"{signed(self.entry)}, {self.entry.get('ruling')} on {self.entry.get('packet')}"


def standing_rulings(reviewer: Reviewer, sources: Sequence[Found]) -> list[Standing]:
    matched: set[str] = set()
    dismissed = defaultdict(list)
    for source in sources:
        with suppress(InputError):
            for on_file in reviewer.note_rulings(source, source.load()):
                matched.update(entry.mark for entry in on_file.entries)
                for entry in on_file.for_all if on_file.reading() else ():
                    dismissed[entry.mark].append(source.name)
    logs = dict.fromkeys([reviewer.project_rulings(), *map(reviewer.rulings, sources)])
    entries = {each.mark: each for log in logs for each in log.entries if log.stands(each)}
    found = []
    for mark, entry in entries.items():
        if is_for_all(entry):
            where = excerpt(", ".join(dismissed[mark]), 500) or "none of these packets"
            found.append(Standing(entry, f"dismisses it in {where}"))
        elif mark not in matched and entry.get("by"):
            found.append(Standing(entry, "matches no note of these packets"))
    return sorted(found, key=lambda each: not is_for_all(each.entry))


def withdraw_ruling(
    reviewer: Reviewer, name: str, by: str, reason: str, sources: Sequence[Found] = ()
) -> None:
    logs = dict.fromkeys([reviewer.project_rulings(), *map(reviewer.rulings, sources)])
    found = [(log, each) for log in logs for each in log.entries if name.lower() in each.names]
    if not found:
        raise ReconError(f"{reviewer.sheet} has no ruling {name}, or it has changed since")
    if not by.strip():
        raise ReconError("give your name")
    log, entry = found[-1]
    save(reviewer.sheet, [(None, log.withdrawal(entry, by, reason))])
