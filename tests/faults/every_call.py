"""Two small tables under any names and types, and a call of every public function on them."""

from dataclasses import dataclass, field

import pytest
from psycopg import RawCursor
from psycopg.types.json import Jsonb

from pgdep.client.arguments import quote

ROLES = ("key", "ref", "region", "few", "near", "many", "flag", "amount", "w", "id", "trait")
DRAW = "abs(hashint4(i + {0} * 1000000)) % {0}"
ODD_NAMES = [
    "it's", 'a "b"', "100%s %1$I", "$sql$ $$ $1", "back\\slash\\", "new\nline", "列 ñ ש 🙂",
    "NULL", "{a, b}", "-- /* ;#", " " + "é" * 31,
]  # fmt: skip
ODD_TEXT = r"""(ARRAY['NULL', '', E'it''s "%s"\n\\', '$sql$ {a,b} 列🙂', ' x'])[1 + {} % 5]
               || repeat(' ', {} / 5)"""
# What a call could leave behind in its session.
STATE = """
    SELECT ARRAY(SELECT ARRAY[name, setting] FROM pg_catalog.pg_settings
                 WHERE name OPERATOR(pg_catalog.!~) '^plpgsql' ORDER BY name),
           ARRAY(SELECT name FROM pg_catalog.pg_cursors WHERE name OPERATOR(pg_catalog.<>) ''),
           pg_catalog.pg_my_temp_schema()
"""


@dataclass
class Tables:
    """`names` renames tables and columns. `cast` makes a value of some type from a number."""

    schema: str = "plain"
    names: dict = field(default_factory=dict)
    cast: str = "'v' || {}"

    def __getitem__(self, role):
        return self.names.get(role, role)

    def table(self, role):
        return f"{quote(self.schema)}.{quote(self[role])}"

    def create(self, conn, rows=600):
        def typed(role):
            value = self.cast.replace("{}", role)
            return f"CASE WHEN {role} IS NOT NULL THEN {value} END"

        column = {role: quote(self[role]) for role in ROLES}
        parent, child = self.table("parent"), self.table("child")
        conn.execute(
            f"""CREATE SCHEMA {quote(self.schema)};
            CREATE TABLE {parent} ({column["id"]}, {column["trait"]}) AS
            SELECT id, {typed("trait")}
            FROM (SELECT i AS id, i % 4 AS trait FROM generate_series(0, 96) AS i) AS drawn;
            CREATE TABLE {child} ({", ".join(list(column.values())[:9])}) AS
            SELECT i, ref, {typed("region")}, {typed("few")}, {typed("near")}, many,
                   few = 0 AND i % 5 > 0, few * 100 + {DRAW.format(211)} / 4.0::float8, 1 + i % 3
            FROM (SELECT i, ref, ref % 4 AS region, few, {DRAW.format(71)} + few * 70 AS many,
                         nullif(CASE WHEN i % 20 > 0 THEN few ELSE i / 20 % 6 END, 5) AS near
                  FROM (SELECT i, {DRAW.format(97)} AS ref, {DRAW.format(3)} AS few
                        FROM generate_series(1, {rows}) AS i) AS first) AS drawn;
            ALTER TABLE {parent} ADD PRIMARY KEY ({column["id"]});
            ALTER TABLE {child} ADD PRIMARY KEY ({column["key"]}),
                ADD FOREIGN KEY ({column["ref"]}) REFERENCES {parent};
            ANALYZE {parent}, {child}"""
        )
        return self

    def calls(self):
        """By a label that starts with the function's name, the arguments of each call."""
        t = self
        source = {"source": t.table("child")}
        pair = {**source, "x": t["few"], "y": t["near"]}
        several = {**source, "x": [t["region"], t["few"]], "y": t["near"]}
        some = {**source, "columns": [t[role] for role in ("region", "few", "near", "flag")]}
        joined = {"parent": t.table("parent"), "child": t.table("child")}
        link = {**joined, "x": t["trait"]}
        positive = f"{quote(t['key'])} OPERATOR(pg_catalog.>) 9"
        sides = {**source, "before_sql": positive, "after_sql": quote(t["flag"])}
        bins = Jsonb({t["amount"]: {"low": "(,100]", "high": "(100,)"}, t["many"]: [50, 150]})
        return {
            "describe": source,
            "tau": pair,
            "tau of several": {**several, "given": [t["flag"]], "nulls": "drop", "unit": []},
            "tau by unit": {**pair, "x": t["region"], "nulls": "drop"},
            "tau by a drawn unit": {**pair, "x": t["flag"], "y": t["w"], "unit": [t["ref"]]},
            "scan": {**source, "unit": []},
            "scan by unit": {**some, "nulls": "drop"},
            "scan with options": {**some, "given": [t["many"]], "bins": bins, "weight": t["w"]},
            "scan_part": {**some, "part": 1, "parts": 2, "where_sql": positive},
            "scan of a sample": {**some, "sample": 0.9},
            "scan_plan": source,
            "counts": {**several, "y": t["amount"], "bins": bins},
            "binary_rule": {**pair, "x": t["flag"], "y": t["w"], "y_true": "2"},
            "shuffle": {**pair, "x": t["flag"], "y": t["w"], "permutations": 3, "seed": 1.0},
            "drivers": {**source, "y": t["near"], "unit": [], "follow": 1},
            "segments": {**source, "y": t["amount"], "unit": []},
            "functional_dependencies": {**some, "max_columns": 2},
            "violations": pair,
            "violations with NULLs": {**several, "nulls": "level", "key": [t["key"], t["few"]]},
            "compare": {**sides, "bins": bins},
            "explain_change": {**sides, "y": t["amount"], "columns": [t["many"], t["w"]]},
            "explain_change of a rate": {**sides, **some, "y": t["w"], "y_value": "2"},
            "network": some,
            "suggest_statistics": some,
            "explore": {"schema": t.schema},
            "related": {**link, "y": t["near"], "nulls": "drop", "where_sql": positive},
            "related by a sum": {**link, "y": t["amount"], "aggregate": "sum"},
            "scan_related": {**joined, "child_columns": some["columns"]},
        }


def rows_of(conn, query, *values):
    with RawCursor(conn) as cursor:
        return cursor.execute(query, values, binary=True).fetchall()


def call(conn, label, arguments):
    types = {str: "text", list: "text[]", int: "int4", float: "float8", Jsonb: "jsonb"}
    listed = ", ".join(
        f"{name} => ${place}::pg_catalog.{types[type(value)]}"
        + "::pg_catalog.regclass" * (name in ("source", "parent", "child"))
        for place, (name, value) in enumerate(arguments.items(), 1)
    )
    return rows_of(conn, f"SELECT * FROM pgdep.{label.split()[0]}({listed})", *arguments.values())


def measured(conn, tables):
    """The rows of every function that only reads."""
    found = {label: call(conn, label, arguments) for label, arguments in tables.calls().items()}
    found["measure"] = rows_of(
        conn,
        f"""SELECT (result).* FROM (
                SELECT pgdep.measure({quote(tables["few"])}, {quote(tables["near"])}, 1) AS result
                FROM {tables.table("child")} OFFSET 0) AS one""",
    )
    return found


def stored(conn, tables):
    """The rows of every function that stores, and of what it stored."""
    source = tables.table("child")
    ((run,),) = call(conn, "refresh", {"source": source, "unit": []})
    of_run = "WHERE run_id OPERATOR(pg_catalog.=) $1::pg_catalog.int8"
    views = {
        "dependencies": "x, y, mu, n, log10_p",
        "count_tables": "x_value, y_value, n",
        "columns": "column_name, levels, null_rows",
    }
    found = {
        f"refresh {view}": rows_of(conn, f"SELECT {listed} FROM pgdep.{view} {of_run}", run)
        for view, listed in views.items()
    }
    scan = "ARRAY(SELECT pgdep.scan($1::pg_catalog.text::pg_catalog.regclass, $2))"
    columns = [tables["few"], tables["near"]]
    found["ranked"] = rows_of(conn, f"SELECT * FROM pgdep.ranked({scan})", source, columns)
    ((run,),) = rows_of(conn, f"SELECT pgdep.store_run($1, {scan})", source, columns)
    found["store_run"] = rows_of(conn, f"SELECT x, y, mu FROM pgdep.dependencies {of_run}", run)
    for name, arguments in {"share": ", 'installer'", "unshare": ", 'installer'"}.items():
        found[name] = rows_of(conn, f"SELECT pgdep.{name}($1{arguments})", source)
    found["reclaim"] = rows_of(conn, "SELECT pgdep.reclaim($1)", source)
    found["forget"] = rows_of(conn, "SELECT pgdep.forget($1)", source)
    found["version"] = rows_of(conn, "SELECT pgdep.version()")
    return found


def everything(conn, tables):
    found = measured(conn, tables) | stored(conn, tables)
    # Estimates may differ.
    found["scan_plan"] = [(sum(step[1] for step in found["scan_plan"]),)]
    # So may draws, which follow the rows' places and the columns' names.
    for label in ("scan of a sample", "tau by a drawn unit"):
        found[label] = [(row[8] == "ok",) for row in found[label]]
    return found


def assert_same(found, expected, *, with_text=False):
    """The rows agree in any order: in all values, or in their numbers and booleans."""

    def comparable(rows):
        kept = [
            [value for value in row if with_text or isinstance(value, int | float)] for row in rows
        ]
        return sorted(
            kept, key=lambda row: str([round(v, 6) + 0 if type(v) is float else v for v in row])
        )

    assert found.keys() == expected.keys()
    for label, rows in expected.items():
        assert rows, label
        assert len(found[label]) == len(rows), label
        for row, expected_row in zip(comparable(found[label]), comparable(rows), strict=True):
            close = [
                pytest.approx(v, rel=1e-7, abs=1e-9) if isinstance(v, float) else v
                for v in expected_row
            ]
            assert row == close, (label, row, expected_row)
