"""Continuous sampling (Dodge's CSP-1) of the packets that only a model's reading would clear.

It keeps no counter: its state is derived from the rulings whose `checks` name the model.
"""

import hmac
import secrets
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pydantic import ConfigDict, Field, NonNegativeInt, ValidationError

from ..core import files
from ..core.calls import Configuration, digest
from ..core.errors import ReconError, explain
from ..core.models import Model
from ..core.packets import Packet
from ..measure.runs.replies import private_folder
from ..measure.workspace import Workspace
from .ruling_log import HOLD, MISSED, RESTATE, is_a
from .ruling_sheet import Entry


class Plan(Model):
    model_config = ConfigDict(extra="forbid")

    run: NonNegativeInt = 60
    """Agreements in a row, after which packets clear."""
    share: float = Field(default=0.1, ge=0, le=1)
    """Of those, how many are still checked."""

    @classmethod
    def of(cls, workspace: Workspace) -> "Plan":
        try:
            return cls.model_validate(workspace.config.get("probation", {}))
        except ValidationError as error:
            raise ReconError(f"[tool.recon.probation]: {explain(error)}") from None

    def bound(self) -> float:
        """The largest share that goes out wrong in the long run, at any steady miss rate."""
        if not self.share:
            return 1
        unchecked = (
            (rate / 2000, (1 - self.share) * (1 - rate / 2000) ** self.run) for rate in range(2001)
        )
        return max(rate * weight / (self.share + weight) for rate, weight in unchecked)


def tag_of(kit: str, configuration: Configuration, model: str | None) -> str:
    """Evidence holds for one kit, prompt, model, server and settings."""
    return f"{kit} {model or configuration.model} m{digest(configuration.model_dump_json())[:10]}"


class Check(NamedTuple):
    """A packet that the model would have cleared, and what a person said."""

    packet: str
    time: str
    notes: frozenset[str]
    miss: Entry | None


def _overrules(entry: Entry) -> bool:
    differs = is_a(RESTATE, entry) and entry.get("amendment") != entry.get("read_as")
    return differs or is_a(HOLD, entry) or is_a(MISSED, entry)


def checks_in(entries: Iterable[Entry], tag: str) -> list[Check]:
    """Oldest first. A miss counts even if its ruling is later replaced."""
    by_packet = defaultdict(list)
    for entry in (each for each in entries if each.get("checks") == tag):
        by_packet[entry.get("fingerprint").partition("-")[0]].append(entry)
    checks = []
    for rows in by_packet.values():
        ruled = [row for row in rows if row.get("ruling") and row.get("by")]
        miss, notes = next(filter(_overrules, ruled), None), {row.get("note") for row in ruled}
        if miss or notes == {row.get("note") for row in rows}:
            time = max(row.get("time") for row in ruled)
            checks.append(Check(rows[0].get("packet"), time, frozenset(notes), miss))
    return sorted(checks, key=lambda check: check.time)


class Probation:
    def __init__(self, root: Path, plan: Plan, checks: list[Check]) -> None:
        self.root, self.plan, self.checks = root, plan, checks
        self.misses = [check for check in checks if check.miss]
        self.run = 0
        """Agreements since the last miss. Repeats of one note's text count once."""
        seen: set[str] = set()
        for check in checks:
            self.run = 0 if check.miss else self.run + (not check.notes <= seen)
            seen |= check.notes

    @property
    def is_over(self) -> bool:
        return self.run >= self.plan.run

    def doubt(self, packet: Packet) -> str | None:
        """Why a person must check this packet, if one must."""
        if not self.is_over:
            return f"it is on probation, with {self.run} of {self.plan.run} agreements in a row"
        return "this packet was drawn for a spot check" if self._is_drawn(packet) else None

    def _is_drawn(self, packet: Packet) -> bool:
        if not self.plan.share:
            return False
        name = repr([packet.id, *sorted(note.text for note in packet.notes)])
        drawn = hmac.digest(self._secret, name.encode(), "sha256")
        return int.from_bytes(drawn[:4]) < self.plan.share * 2**32

    @cached_property
    def _secret(self) -> bytes:
        """The project's own, so that no one who writes a note can tell whether it will be drawn."""
        path = private_folder(self.root) / "draws"
        with files.reading(path):
            if not path.exists():
                files.write_once(path, secrets.token_hex(16))
            return path.read_bytes()
