"""Brings a recon.toml that an earlier release wrote up to today's format."""

from ..core.models import Json

ACCEPTED_WORDING = (
    "The wording that recon.toml accepts under `boilerplate` is no longer used, and can be "
    "deleted: a PDF clears only after a look at its pages."
)


def upgrade_settings(stated: Json) -> list[str]:
    """Changes the settings in place, and gives what their user must be told."""
    notices = []
    if stated.pop("boilerplate", None):
        notices.append(ACCEPTED_WORDING)
    return notices
