"""Waits for what another process does."""

import time


def wait_until(condition):
    """The condition's first true value."""
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result
