"""Stored results, for BI tools."""

from pgdep.client.base import Client


class Stored(Client):
    """Stored results, for BI tools."""
