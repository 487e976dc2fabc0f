"""Makes the property tests draw the same examples every time, unless a seed is given."""

import sys

import pytest

SEED = "--hypothesis-seed"


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if "hypothesis" not in sys.modules or config.getoption(SEED, None):
        return
    from hypothesis import is_hypothesis_test, seed

    for item in items:
        is_of_a_kit = "recon_generated_kit" in getattr(item, "fixturenames", ())
        if is_of_a_kit and isinstance(item, pytest.Function) and is_hypothesis_test(item.function):
            seed(0)(item.function)
