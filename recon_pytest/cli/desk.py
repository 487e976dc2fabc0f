"""Works through the packets of one `recon review`, printing each review as it is made."""

import shutil
import sys
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..arms import answering, reviewing
from ..core.calls import Reply
from ..core.errors import InputError, ReconError
from ..core.kit import Kit
from ..core.models import Packet
from ..formats import files
from ..reports.progress import progress_bar
from ..reports.reviews import FORMATS
from ..store import sources
from ..store.rulings import DEFAULT_FILE, Rulings
from ..store.runs import stored
from ..store.sources import Source
from .common import complain, say

if TYPE_CHECKING:
    from ..live.settings import Settings

FEWEST_FOR_A_BAR = 50


class Desk:
    def __init__(
        self,
        found: list[Source | InputError],
        arm: str | None,
        allowance: Decimal | None,
        rulings: Path | None,
        *,
        live: bool,
    ) -> None:
        self.found, self.allowance, self.refused = found, allowance, 0
        self.kits = list(
            dict.fromkeys(source.kit for source in found if isinstance(source, Source))
        )
        self.arms = {kit: arm or reviewing.default_arm(kit, live) for kit in self.kits}
        for kit, name in self.arms.items():
            answering.require_arm(kit, name)
            if (name in kit.paid_arms) != live:
                raise ReconError(
                    f"{name} is free, so it needs no --live"
                    if live
                    else f"{name} asks a model, so it needs --live"
                )
        if rulings and not rulings.exists():
            raise InputError("no such file", None, rulings)
        self.rulings = Rulings(rulings or DEFAULT_FILE)

    def _refuse(self, error: object) -> None:
        self.refused += 1
        complain(error)

    def _with_progress(self) -> Iterator[Source | InputError]:
        shown = len(self.found) >= FEWEST_FOR_A_BAR and sys.stderr.isatty()
        with progress_bar(shown=shown) as progress:
            for done, source in enumerate(self.found):
                progress(done, len(self.found), "Reviewing")
                yield source

    def packets(self) -> Iterator[tuple[Kit, Packet]]:
        for source, packet in sources.load(self._with_progress(), self._refuse):
            yield source.kit, packet

    def _start(self, format: str) -> None:
        self.writer = FORMATS[format](
            self.kits, min(shutil.get_terminal_size((100, 24)).columns, 120)
        )
        sys.stdout.write(self.writer.start() if self.kits else "")

    def _print(self, kit: Kit, packet: Packet, reply: Reply | None = None) -> None:
        try:
            review = reviewing.review(
                kit,
                self.arms[kit],
                packet,
                reply=reply,
                allowance=self.allowance,
                rulings=self.rulings,
            )
        except InputError as error:
            return self._refuse(error)
        if review.failure:
            self._refuse(
                f"{packet.id}: the model gave no usable reply ({review.failure}), so its lines "
                "are referred"
            )
        sys.stdout.write(self.writer.review(kit, review))
        sys.stdout.flush()
        return None

    def review(self, format: str) -> None:
        self._start(format)
        for kit, packet in self.packets():
            self._print(kit, packet)
        sys.stdout.write(self.writer.end())

    def _receive(self, kit: Kit, packet: Packet, keep: Path | None, reply: Reply) -> None:
        if keep:
            names = (keep / f"{files.file_name(packet.id)}.{n}.json" for n in range(1, 10**6))
            files.write_once(next(path for path in names if not path.exists()), stored(reply))
        self._print(kit, packet, reply)

    def review_live(
        self, format: str, settings: "Settings", keep: Path | None, *, plan_only: bool
    ) -> None:
        from ..live import buyer, plan
        from ..live.budget import Budget

        asked = [
            (kit, p, answering.request_for(kit, self.arms[kit], p, self.allowance))
            for kit, p in self.packets()
        ]
        budget = Budget(settings)
        for kit, arm in self.arms.items():
            answering.require_notes(arm, [packet for each, packet, _ in asked if each is kit])
            requests = [request for each, _, request in asked if each is kit and request]
            say(
                plan.describe(f"{kit.name} {arm}", kit, arm, requests, settings),
                aside=not plan_only,
            )
        say(plan.caps(budget), aside=not plan_only)
        if plan_only:
            return
        buyer.check_ready(budget)
        self._start(format)
        orders = []
        for kit, packet, request in asked:
            if request:
                deliver = partial(self._receive, kit, packet, keep)
                orders.append(
                    buyer.Order(packet.id, request, settings.ceiling(self.arms[kit]), deliver)
                )
            else:
                self._print(kit, packet)
        with progress_bar(shown=sys.stderr.isatty()) as progress:
            stopped = buyer.buy(orders, budget, progress)
        if stopped:
            self._refuse(f"not every packet was reviewed: {stopped}")
        sys.stdout.write(self.writer.end())
