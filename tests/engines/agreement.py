"""Holds one route's results to another's."""

import pytest


def assert_same(found, expected):
    """Rows agree in order and in every column, but for the rounding of sums."""
    assert len(found) == len(expected) > 0
    for one, other in zip(found, expected, strict=True):
        for (column, value), wanted in zip(
            one.to_dict().items(), other.to_dict().values(), strict=True
        ):
            if isinstance(wanted, float):
                wanted = pytest.approx(wanted, rel=1e-9, abs=1e-12)
            assert value == wanted, (column, one, other)
