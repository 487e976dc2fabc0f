"""What recon.toml may say about a residue bundle."""

from decimal import Decimal
from typing import Annotated

from pydantic import Field

from recon_pytest import BundleSettings, Listed


class Settings(BundleSettings):
    analytes: dict[str, str] = Field(default_factory=dict)
    """The user's spelling -> the one in the limits."""
    commodities: dict[str, str] = Field(default_factory=dict)
    crop_groups: dict[str, list[str]] = Field(default_factory=dict)
    """A group's name, as a limit or a sum gives it -> its commodities."""
    market: Annotated[list[str], Listed] = Field(default_factory=list)
    default_limit: Decimal | None = Field(default=None, ge=0)
    unlisted: list[str] = Field(default_factory=list)
    """Analytes that the user has confirmed have no row."""
    reporting_limit: Decimal = Field(default=Decimal("0.01"), ge=0)
