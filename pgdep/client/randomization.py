"""Permutation tests."""

from pgdep.client.base import Client


class Randomization(Client):
    """Permutation tests."""
