"""The key gate: every answer key holds each named property."""

import pytest

pytestmark = pytest.mark.labels


def test_key(key_property):
    key_property.check()


def test_gate_convicts(seeded_defect):
    seeded_defect.check()
