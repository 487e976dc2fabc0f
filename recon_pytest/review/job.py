"""The steps of a review, which the command and the Python function share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from ..core.arms.registry import arm_named
from ..core.errors import InputError
from ..measure.runs.replies import KeptReplies
from ..measure.workspace import Workspace
from ..read import sources
from .reviewer import Reviewed, Reviewer


@dataclass
class ReviewJob:
    """The paths to review, with the options for reviewing them."""

    paths: Sequence[Path]
    kit: str | None = None
    arm: str | None = None
    allowance: Decimal | None = None
    settings: Path | None = None
    rulings: Path | None = None
    live: bool = False
    keep: Path | bool = True
    """Where replies are kept: in this folder, in the project's own (True), or nowhere (False)."""
    options: Mapping[str, object] = field(default_factory=dict)
    """The settings for a model, which take the place of those in the environment."""

    def __post_init__(self) -> None:
        if self.rulings and not self.rulings.exists():
            raise InputError("no such file", None, self.rulings)
        workspace = Workspace.here(is_buying=self.live)
        self.sources = sources.find(workspace, self.paths, self.kit, self.settings)
        self.kits = list(dict.fromkeys(source.kit for source in self.sources if source.kit))
        self.reviewer = Reviewer(workspace, self.arm, self.allowance, self.rulings)
        folder = self.keep if isinstance(self.keep, Path) else None
        self.replies = KeptReplies(workspace.root, folder, on_disk=bool(self.keep))
        if self.live:
            self._prepare_to_buy(workspace)
        for kit in self.kits:
            self.reviewer.arm_of(kit)  # a wrong arm is an error before anything is done

    def _prepare_to_buy(self, workspace: Workspace) -> None:
        from ..buy.budget import Budget
        from ..buy.settings import load_settings

        needs_model = True
        if self.arm:  # an arm that is a user's own function may need no model
            needs_model = any(arm_named(kit, self.arm).asks_a_model for kit in self.kits)
        settings = load_settings(workspace.root, self.options, needs_model=needs_model)
        self.budget = Budget(settings)
        self.reviewer.replies = self.replies
        self.reviewer.configure = settings.configuration

    def plan(self) -> list[str]:
        """Says what would be sent to a model, and what that would cost."""
        from .orders import orders_for

        _, plan = orders_for(self.reviewer, self.sources, self.budget)
        return plan

    def ask(
        self,
        announce: Callable[[list[str]], object] = lambda plan: None,
        progress: Callable[[int, int, str], None] | None = None,
    ) -> str | None:
        """Buys the replies that are lacking. Returns why the buying stopped early, if it did."""
        if not self.live:
            return None
        from ..buy import buyer
        from .orders import orders_for

        with self.replies.locked():
            orders, plan = orders_for(self.reviewer, self.sources, self.budget)
            announce(plan)
            if not orders:
                return None
            return buyer.buy(orders, self.budget, progress)

    def reviews(self) -> Iterator[Reviewed]:
        return self.reviewer.reviews(self.sources)
