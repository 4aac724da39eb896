"""The HTML report."""

from pgdep.client.base import Client


class Reporting(Client):
    """The HTML report."""
