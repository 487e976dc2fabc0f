"""Brings a recon.toml that an earlier release wrote up to today's format."""

from ..core.models import Json

BOILERPLATE_NOTICE = (
    "The wording that recon.toml accepts under `boilerplate` is no longer used, and can be "
    "deleted: a PDF clears only after a look at its pages."
)


def upgrade_settings(stated: Json) -> list[str]:
    """Upgrade the settings in place, and return the notices to show to the user."""
    notices = []
    if stated.pop("boilerplate", None):
        notices.append(BOILERPLATE_NOTICE)
    return notices
