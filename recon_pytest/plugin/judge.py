"""The `ask` fixture, with which a grader has a model as its judge."""

from collections.abc import Callable
from pathlib import Path

import pytest

from ..arms.asking import Ask, Call
from ..core.calls import Reply
from ..store.asks import JUDGES, Asks

JUDGE = pytest.StashKey["Judge"]()


class Judge:
    """Its replies belong to the project, so that one question is paid for once."""

    def __init__(self, root: Path) -> None:
        self.asks = Asks(root / JUDGES)
        self.fetch: Callable[[Call], Reply] = self.asks.frozen
        """--live puts one that buys in its place."""
        self.ask = Ask(lambda call: self.fetch(call))

    def raise_if_unanswered(self) -> None:
        error, self.ask.unanswered = self.ask.unanswered, None
        self.ask.replies.clear()
        if error:
            raise error
