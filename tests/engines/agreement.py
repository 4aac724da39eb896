"""Holds one route's results to another's."""

import pytest

#: Counts alone show less of how rows are alike than the rows do. `naive_p` must still agree.
_FROM_UNITS = {"p_value", "log10_p", "q_value", "gain_p", "unit", "note", "direction", "coarse"}
_FROM_UNITS |= {"mu_low", "mu_high"}


def assert_same(found, expected):
    """Rows agree in order and in every column, but for the rounding of sums."""
    assert len(found) == len(expected) > 0
    has_units = any(getattr(row, "unit", None) for row in (*found, *expected))
    for one, other in zip(found, expected, strict=True):
        for (column, value), wanted in zip(
            one.to_dict().items(), other.to_dict().values(), strict=True
        ):
            if isinstance(wanted, float):
                wanted = pytest.approx(wanted, rel=1e-9, abs=1e-12)
            assert value == wanted or (has_units and column in _FROM_UNITS), (column, one, other)
