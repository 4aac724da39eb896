"""A private, throwaway PostgreSQL server for the demo, files and the tests."""

from pgdep.local_server.server import LocalServer

__all__ = ["LocalServer"]
