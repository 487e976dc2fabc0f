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
    return "AN-" + (re.sub(r"[\W_]+", "-", name).strip("-").upper() or "UNNAMED")


class Names:
    def __init__(self, settings: Settings, limits: list[LimitRow], bundle: BundleContext) -> None:
        self.settings, self.bundle = settings, bundle
        self.limits = LimitTable(limits, settings.default_limit) if bundle.has("limits") else None
        self.key_of = cache(lambda name: name_key(self.spelled(name)))
        self.spellings = {name_key(own): theirs for own, theirs in settings.analytes.items()}
        self.products = {name_key(own): theirs for own, theirs in settings.commodities.items()}
        self.unlisted = set(map(name_key, settings.unlisted))
        for name, spelling in list(self.spellings.items()):
            if spelling == UNLISTED:
                self.unlisted.add(name)
                del self.spellings[name]

    def spelled(self, name: str) -> str:
        """As the limits spell it."""
        return self.spellings.get(name_key(name), name)

    def commodities(self, commodity: str) -> tuple[str, ...]:
        """A commodity as the limits spell it, and then the crop groups that it belongs to."""
        spelled = self.products.get(name_key(commodity), commodity)
        groups = self.settings.crop_groups.items()
        names = {name_key(commodity), name_key(spelled)}
        return spelled, *(group for group, members in groups if names & set(map(name_key, members)))

    @cached_property
    def known_commodities(self) -> set[str]:
        """The names that are plainly no crop group of another commodity."""
        groups = self.settings.crop_groups
        listed = self.limits.commodities if self.limits else ()
        stated = self.bundle.texts("results", "commodity")
        return set(map(name_key, chain(stated, listed, groups, *groups.values())))

    @cached_property
    def known_analytes(self) -> set[str]:
        """The names that some row of results gives a limit for."""
        return set(map(name_key, self.bundle.texts("results", "analyte", filled="limit"))) - {""}
