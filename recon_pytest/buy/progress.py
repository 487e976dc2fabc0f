"""A progress bar that leaves the output which is printed above it as it is."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(*, shown: bool = True) -> Iterator[Callable[[int, int, str], None]]:
    """Gives a function that takes how many are done, out of how many, and a description."""
    if not shown:
        yield lambda done, total, description: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        # Without `soft_wrap`, rich would break a long row of JSON that is printed meanwhile.
        console=Console(stderr=True, soft_wrap=True),
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task("")
        yield lambda done, total, description: bar.update(
            task, completed=done, total=total, description=description
        )
