"""Drivers, rules, the network and planner advice."""

from pgdep.client.base import Client


class Discovery(Client):
    """Drivers, rules, the network and planner advice."""
