"""Counting on another engine, such as Spark or DuckDB, and measuring in PostgreSQL."""

from pgdep.engines.engine import Engine

__all__ = ["Engine"]
