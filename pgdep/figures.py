"""A target's own figures, as people read them."""


def amount(value: float) -> str:
    """A quantity in its own units, to three digits or to the whole number."""
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e15 else f"{value:z#.3g}"


def percent(share: float) -> str:
    """A share that is never rounded to all or to none."""
    if 0 < share < 0.00001:
        return "<0.001%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{100 * share:.2g}%" if 0 < share < 0.01 else f"{share:.1%}"
