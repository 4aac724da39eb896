"""Discovery's answers by hand-written SQL. It leaves out the p-values that pgdep also computes."""

from itertools import combinations

import psycopg

Rules = dict[tuple[str, str], float]


def partial_mu(
    connection: psycopg.Connection, table: str, x: str, y: str, given: list[str]
) -> float:
    z = "".join(f"{name}, " for name in given)
    query = f"""
        WITH cells AS (SELECT {z} {x} AS x, {y} AS y, count(*)::float8 AS n
                       FROM {table} GROUP BY {z} {x}, {y}),
        totalled AS (SELECT *, sum(n) OVER (PARTITION BY {z} x) AS x_total,
                            sum(n) OVER (PARTITION BY {z} y) AS y_total FROM cells),
        strata AS (SELECT sum(n) AS total, sum(n / x_total) AS k, sum(n - n * n / x_total) AS w,
                          sum(n) - sum(n * y_total) / sum(n) AS v
                   FROM totalled GROUP BY {z} ())
        SELECT 1 - sum(w) / sum(v * (total - k) / greatest(total - 1, 1)) FROM strata"""
    return connection.execute(query.encode()).fetchall()[0][0]


def greedy_steps(
    connection: psycopg.Connection, table: str, xs: list[str], y: str, rounds: int
) -> list[str]:
    chosen: list[str] = []
    for _ in range(rounds):
        left = (x for x in xs if x not in chosen)
        chosen.append(max(left, key=lambda x: partial_mu(connection, table, x, y, chosen)))
    return chosen


def highest_cell(connection: psycopg.Connection, table: str, xs: list[str], y: str) -> int:
    """The rows of the best group among all pairs of values. It tries neither sets nor ranges."""
    overall = connection.execute(f"SELECT avg({y}::int) FROM {table}".encode()).fetchall()[0][0]
    query = f"""SELECT sqrt(count(*)) * (avg({y}::int) - {overall}), count(*) FROM {table}
                GROUP BY GROUPING SETS ({{}}) ORDER BY 1 DESC LIMIT 1"""
    sets = ", ".join([*xs, *(f"({a}, {b})" for a, b in combinations(xs, 2))])
    return int(connection.execute(query.format(sets).encode()).fetchall()[0][1])


def violations(connection: psycopg.Connection, table: str, x: str, y: str, key: str) -> int:
    query = f"""
        WITH majority AS (
            SELECT DISTINCT ON (x) x, y, n / sum(n) OVER (PARTITION BY x) AS share
            FROM (SELECT {x} AS x, {y} AS y, count(*) AS n FROM {table}
                  WHERE {y} IS NOT NULL GROUP BY 1, 2) AS cells
            ORDER BY x, n DESC, y)
        SELECT {key}, {x}, {y}, majority.y, share
        FROM {table} JOIN majority ON majority.x = {x} AND majority.y <> {y}
        ORDER BY share DESC"""
    return len(connection.execute(query.encode()).fetchall())


def _mu(xs: str, y: str) -> str:
    return f"""(
        SELECT CASE WHEN k > 1 AND k < total AND v > 1e-9
                    THEN 1 - w / (v * (total - k) / (total - 1)) END
        FROM (SELECT sum(size) AS total, count(*) AS k, sum(size - squares / size) AS w
              FROM (SELECT sum(n) AS size, sum(n * n) AS squares FROM cells GROUP BY {xs}) AS a
             ) AS b,
             (SELECT sum(size) - sum(size * size) / sum(size) AS v
              FROM (SELECT sum(n) AS size FROM cells GROUP BY {y}) AS c) AS d)"""


def rules(
    connection: psycopg.Connection, table: str, names: list[str], max_columns: int, min_mu: float
) -> Rules:
    """Every rule, minimal or not. One GROUP BY for each set of columns serves each of them as y."""
    found: Rules = {}
    for size in range(2, max_columns + 2):
        for members in combinations(names, size):
            ways = [(", ".join(x for x in members if x != y), y) for y in members]
            listed = ", ".join(members)
            query = f"""
                WITH cells AS (SELECT {listed}, count(*)::float8 AS n FROM {table}
                               WHERE ({listed}) IS NOT NULL GROUP BY {listed})
                SELECT {", ".join(_mu(*way) for way in ways)}"""
            scores = zip(ways, connection.execute(query.encode()).fetchall()[0], strict=True)
            found |= {way: mu for way, mu in scores if mu is not None and mu >= min_mu}
    return found
