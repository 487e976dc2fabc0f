"""The names of a bundle's analytes and commodities, as its limits and settings spell them."""

import re
from functools import cache, cached_property, lru_cache
from itertools import chain

from recon_pytest import BundleContext

from .limits import LimitTable, name_key
from .tables import LimitRow, Settings

UNLISTED = "unlisted"
"""Stands in place of a spelling, for an analyte that has no row in the limits."""


@lru_cache(maxsize=4096)
def code_of(name: str) -> str:
    """Makes an analyte's code from its name, as `AN-BOSCALID` from "Boscalid"."""
    return "AN-" + (re.sub(r"[\W_]+", "-", name).strip("-").upper() or "UNNAMED")


def _by_name_key(spellings: dict[str, str]) -> dict[str, str]:
    return {name_key(name): spelling for name, spelling in spellings.items()}


class Names:
    """Translates the user's names to those of the limits. All lots of a bundle share one object."""

    def __init__(self, settings: Settings, limits: list[LimitRow], bundle: BundleContext) -> None:
        self.settings = settings
        self.bundle = bundle
        self.limits = LimitTable(limits, settings.default_limit) if bundle.has("limits") else None
        self.key_of = cache(lambda name: name_key(self.spelled(name)))
        """Returns a key for an analyte's name, which all of that analyte's spellings share."""
        self.code_of = cache(lambda name: code_of(self.key_of(name)))
        self._commodity_spellings = _by_name_key(settings.commodities)
        self._analyte_spellings: dict[str, str] = {}
        self.unlisted = set(map(name_key, settings.unlisted))
        """The keys of the analytes that the user has confirmed have no row in the limits."""
        for key, spelling in _by_name_key(settings.analytes).items():
            if spelling == UNLISTED:
                self.unlisted.add(key)
            else:
                self._analyte_spellings[key] = spelling

    def spelled(self, name: str) -> str:
        """Returns an analyte's name as the limits spell it."""
        return self._analyte_spellings.get(name_key(name), name)

    def commodities(self, commodity: str) -> tuple[str, ...]:
        """Returns a commodity as the limits spell it, and then the crop groups that it is in."""
        spelled = self._commodity_spellings.get(name_key(commodity), commodity)
        keys = {name_key(commodity), name_key(spelled)}
        groups = []
        for group, members in self.settings.crop_groups.items():
            if keys.intersection(map(name_key, members)):
                groups.append(group)
        return spelled, *groups

    @cached_property
    def known_commodities(self) -> set[str]:
        """The commodities and crop groups that the results, the limits or the settings name."""
        groups = self.settings.crop_groups
        listed = self.limits.commodities if self.limits else ()
        stated = self.bundle.texts("results", "commodity")
        return set(map(name_key, chain(stated, listed, groups, *groups.values())))

    @cached_property
    def analytes_with_limits(self) -> set[str]:
        """The names that some row of results gives a limit for."""
        return set(map(name_key, self.bundle.texts("results", "analyte", filled="limit"))) - {""}
