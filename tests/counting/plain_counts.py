"""Compares a scan's count tables and measures with those of a plain GROUP BY."""

import json
from collections import Counter
from itertools import combinations

import pytest
from psycopg.rows import dict_row

ENGINE_CELLS = """
    SELECT (forward).x, (forward).y, (forward).n, (forward).x_levels, (forward).y_levels,
           CASE WHEN (cells).n IS NOT NULL THEN ARRAY(
               SELECT ARRAY[x_value, y_value, n::text, x_total::text, y_total::text]
               FROM pgdep._listed_cells(cells)) END
    FROM pgdep._new_request(current_setting('search_path'), %(source)s, weight => %(weight)s,
                            where_sql => %(where)s, bins => %(bins)s::jsonb) AS request,
         pgdep._scan_pairs(request, pgdep._columns(request, pgdep._scanned_names(request, NULL)),
                           1000000)
"""
MEASURES = [
    *("n", "status", "x_levels", "y_levels", "null_rows", "direction", "note", "coarse"),
    *("pdep", "tau", "mu", "log10_p", "mu_low", "chi2", "dof", "theil_u", "lambda", "g3"),
]


def readable(conn, source):
    return conn.execute("SELECT pgdep._readable_columns(%s)", [source]).fetchone()[0]


def every_column(conn, source):
    """The option under which identifiers are counted too."""
    return f", columns => '{{{','.join(readable(conn, source))}}}'"


def methods(conn, source, options=""):
    plan = conn.execute(f"SELECT method FROM pgdep.scan_plan('{source}' {options}) WHERE pairs > 0")
    return {method for (method,) in plan}


def assert_counts(conn, source, *, weight=None, where=None, bins=None, spellings_vary=False):
    bins = bins or json.dumps(dict.fromkeys(readable(conn, source), "none"))
    arguments = {"source": source, "weight": weight, "where": where, "bins": bins}
    pairs = conn.execute(ENGINE_CELLS, arguments).fetchall()
    names = {name for pair in pairs for name in pair[:2]}
    assert len(names) >= 3
    assert Counter(frozenset(p[:2]) for p in pairs) == Counter(
        map(frozenset, combinations(names, 2))
    )
    for x, y, rows, x_levels, y_levels, cells in pairs:
        plain = conn.execute(
            f"""SELECT x::text, y::text, n::text, sum(n) OVER (PARTITION BY x)::text,
                       sum(n) OVER (PARTITION BY y)::text
                FROM (SELECT {x} AS x, {y} AS y, sum({weight or 1}) AS n FROM {source}
                      WHERE {where or "true"} GROUP BY 1, 2) AS cells WHERE n > 0"""
        ).fetchall()
        assert rows == sum(int(cell[2]) for cell in plain)
        if cells is None:
            assert rows in (x_levels, y_levels)
            assert rows == len(plain)
        else:
            first = 2 if spellings_vary else 0
            assert Counter(tuple(c[first:]) for c in cells) == Counter(c[first:] for c in plain)


def assert_scan_equals_tau(conn, source, options=""):
    """tau counts by GROUP BY alone. The tests by unit are the same code in both."""
    options += ", unit => '{}'"
    cursor = conn.cursor(row_factory=dict_row)
    scan = f"SELECT * FROM pgdep.scan('{source}' {options} {every_column(conn, source)})"
    rows = cursor.execute(scan).fetchall()
    assert len(rows) >= 6
    for row in rows:
        query = f"SELECT * FROM pgdep.tau('{source}', '{row['x']}', '{row['y']}' {options})"
        alone = cursor.execute(query).fetchone()
        for name in MEASURES:
            expected = alone[name]
            if isinstance(expected, float):
                expected = pytest.approx(expected, rel=1e-8, abs=1e-10)
            assert row[name] == expected, (row["x"], row["y"], name)


def create(conn, rows, name="t", **columns):
    listed = ", ".join(f"{expression} AS {column}" for column, expression in columns.items())
    conn.execute(
        f"SELECT setseed(0.1); CREATE TABLE {name} AS "
        f"SELECT {listed} FROM generate_series(1, {rows}) AS i; ANALYZE {name}"
    )


def draw(levels):
    return f"floor({levels} * random())::int"


MIXED = {
    "flag": "random() < 0.3",
    "small": f"nullif({draw(5)}, 0)",
    "word": f"(ARRAY['a', '', 'NULL', NULL, 'it''s %s'])[1 + {draw(5)}]",
    "many": f"'k' || {draw(300)}",
    "sparse": f"{draw(70)} * 1000000007::bigint",
}
