"""A progress bar that leaves the output which is printed above it as it is."""

import sys
from typing import Any

from rich.console import Console
from rich.progress import Progress, ProgressColumn


def progress_bar(*extra: ProgressColumn, **options: Any) -> Progress:
    return Progress(
        *Progress.get_default_columns(),
        *extra,
        console=Console(stderr=True, soft_wrap=True),  # or it would break JSON rows in two
        redirect_stdout=sys.stdout.isatty(),
        **options,
    )
