"""`recon_pytest.review`, the front door for Python programs."""

from collections.abc import Iterator
from decimal import Decimal
from os import PathLike
from pathlib import Path

from ..core.answers import Review
from ..core.errors import ReconError

AnyPath = str | PathLike[str]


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
        allowance: How far past a limit a number may be.
        settings: A bundle's settings, if they are not in the recon.toml beside it.
        rulings: People's rulings, if they are not in rulings.csv.
        live: Whether to call the arm, which may cost money.
        keep: A folder for the arm's replies, or False to keep none.
        options: Settings for the model, such as `model` and `max_usd`.

    Yields:
        A review for each packet. One that cannot be read has the action REFUSED.

    Raises:
        ReconError: For a wrong argument. Also after the last review, if a cap or a failure
            stopped the calls: the packets that were not asked about are referred.

    Example:
        held = [lot.packet for lot in review("lots/") if lot.action != "RELEASE_LOT"]
    """
    from .job import ReviewJob  # imported late, because it loads most of the package

    if options and not live:
        raise ReconError(f"{min(options)} is a setting for a model, so it needs live=True")
    job = ReviewJob(
        paths=[Path(path) for path in paths],
        kit=kit,
        arm=arm,
        allowance=None if allowance is None else Decimal(str(allowance)),
        settings=Path(settings) if settings else None,
        rulings=Path(rulings) if rulings else None,
        live=live,
        keep=keep if isinstance(keep, bool) else Path(keep),
        options=options,
    )
    why_calls_stopped = job.ask()
    for reviewed in job.reviews():
        yield reviewed.review
    if why_calls_stopped:
        raise ReconError(f"not every packet was asked about: {why_calls_stopped}")
