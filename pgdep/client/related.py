"""Tests across related tables."""

from pgdep.client.base import Client


class Related(Client):
    """Tests across related tables."""
