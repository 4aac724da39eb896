"""What the demo shows: each stop is a question, the SQL that answers it and the answer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from pgdep.database import Database
from pgdep.results import Result, Row
from pgdep.rows.measuring import Cell, Dependency
from pgdep.rows.related import Relationship


class Stop(NamedTuple):
    """One question about the shop."""

    question: str
    query: str
    result: Row | Result[Any]
    reading: str


def tour(db: Database) -> Iterator[Stop]:
    """The stops in order. The query shown is the query that ran."""
    query = "SELECT * FROM pgdep.scan('orders') LIMIT 10"
    yield Stop(
        "Which columns of the orders predict which?",
        query,
        db.fetch(Dependency, query),
        "strength is the share of the errors in guessing y that knowing x removes, beyond chance: "
        "0 is none and 1 is all.",
    )
    query = "SELECT * FROM pgdep.tau('orders','region','churn')"
    yield Stop(
        "Does the region predict churn?",
        query,
        db.fetch(Dependency, query),
        "A small p_value says that chance does not explain it.",
    )
    query = "SELECT * FROM pgdep.counts('orders','region','churn') WHERE y_value = 'true'"
    yield Stop(
        "In which region?",
        query,
        db.fetch(Cell, query),
        "share is the region's churn rate, and lift compares it with the whole shop's.",
    )
    query = (
        "SELECT * FROM pgdep.scan_related('customers', 'orders', '{region,star_sign}', '{churn}')"
    )
    yield Stop(
        "Is that real? And does the star sign, which is random, predict churn too?",
        query,
        db.fetch(Relationship, query),
        "naive_p takes each order for new evidence, and believes both. But a customer's orders "
        "are alike, so p_value counts customers: the region holds, and the star sign does not.",
    )
    export = "CREATE TEMPORARY TABLE export AS TABLE orders"
    query = "SELECT * FROM pgdep.tau('export', 'star_sign', 'churn')"
    db.query(export)
    yield Stop(
        "And in a copy of the orders that has no keys, as a file or a warehouse would?",
        f"{export};\n  {query}",
        db.fetch(Dependency, query),
        "pgdep sees in the data that rows of one customer are alike, and is not fooled.",
    )
