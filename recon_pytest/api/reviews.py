"""`recon_pytest.review`, and the steps that the command shares with it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from os import PathLike
from pathlib import Path

from ..arms.registry import arm_named
from ..core.answers import Review
from ..core.errors import InputError, ReconError
from ..reviewing.reviewer import Reviewed, Reviewer
from ..store import sources
from ..store.replies import KeptReplies
from ..store.workspace import Workspace

AnyPath = str | PathLike[str]


@dataclass
class ReviewJob:
    """Some paths to review, and how."""

    paths: Sequence[Path]
    kit: str | None = None
    arm: str | None = None
    allowance: Decimal | None = None
    settings: Path | None = None
    rulings: Path | None = None
    live: bool = False
    keep: Path | bool = True
    options: Mapping[str, object] = field(default_factory=dict)
    """The settings for a model, which take the place of those in the environment."""

    def __post_init__(self) -> None:
        if self.rulings and not self.rulings.exists():
            raise InputError("no such file", None, self.rulings)
        workspace = Workspace.here()
        self.sources = sources.find(workspace, self.paths, self.kit, self.settings)
        self.kits = list(dict.fromkeys(source.kit for source in self.sources if source.kit))
        self.reviewer = Reviewer(workspace, self.arm, self.allowance, self.rulings)
        folder = self.keep if isinstance(self.keep, Path) else None
        self.replies = KeptReplies(workspace.root, folder, on_disk=bool(self.keep))
        if self.live:
            from ..live.budget import Budget
            from ..live.settings import load_settings

            asks = not self.arm or any(arm_named(kit, self.arm).asks_a_model for kit in self.kits)
            self.budget = Budget(load_settings(workspace.root, self.options, needs_model=asks))
            self.reviewer.replies = self.replies
            self.reviewer.configure = self.budget.settings.configuration
        for kit in self.kits:
            self.reviewer.arm_of(kit)  # a wrong arm is an error before anything is done

    def plan(self) -> list[str]:
        from ..live.reviews import orders_for

        return orders_for(self.reviewer, self.sources, self.budget)[1]

    def ask(
        self,
        announce: Callable[[list[str]], object] = len,
        progress: Callable[[int, int, str], None] | None = None,
    ) -> str | None:
        """Buys the replies that are lacking. Gives the reason, if it stopped early."""
        if not self.live:
            return None
        from ..live import buyer
        from ..live.reviews import orders_for

        with self.replies.locked():
            orders, plan = orders_for(self.reviewer, self.sources, self.budget)
            announce(plan)
            return buyer.buy(orders, self.budget, progress) if orders else None

    def reviews(self) -> Iterator[Reviewed]:
        return map(self.reviewer.review, self.sources)


def review(
    *paths: AnyPath,
    kit: str | None = None,
    arm: str | None = None,
    allowance: Decimal | None = None,
    settings: AnyPath | None = None,
    rulings: AnyPath | None = None,
    live: bool = False,
    keep: AnyPath | bool = True,
    **options: object,
) -> Iterator[Review]:
    """Reviews packets as `recon review` does, in the project that holds the current folder.

    Args:
        paths: Packets, folders of packets, or bundles.
        kit: The kit, if it cannot be told from the files.
        arm: By default `note-patterns`, or `note-model` if `live` is set.
        allowance: How far past a limit a figure may be.
        settings: A bundle's settings, if they are not in the recon.toml beside it.
        rulings: People's rulings, if they are not in rulings.csv.
        live: Whether to call the arm, which may cost money.
        keep: A folder for its replies, or False to keep none.
        options: Settings for the model, such as `model` and `max_usd`.

    Yields:
        A review for each packet. One that cannot be read has the action REFUSED.

    Raises:
        ReconError: For a wrong argument. Also after the last review, if a cap or a failure
            stopped the calls: the packets that were not asked about are referred.

    Example:
        held = [each.packet for each in review("lots/") if each.action != "RELEASE_LOT"]
    """
    if options and not live:
        raise ReconError(f"{min(options)} is a setting for a model, so it needs live=True")
    job = ReviewJob(
        list(map(Path, paths)),
        kit,
        arm,
        None if allowance is None else Decimal(str(allowance)),
        Path(settings) if settings else None,
        Path(rulings) if rulings else None,
        live,
        keep if isinstance(keep, bool) else Path(keep),
        options,
    )
    stopped = job.ask()
    yield from (reviewed.review for reviewed in job.reviews())
    if stopped:
        raise ReconError(f"not every packet was asked about: {stopped}")
