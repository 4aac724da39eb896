"""No name of a schema, a table or a column changes a result."""

import pytest
from every_call import ODD_NAMES, ROLES, Tables, assert_same, call, everything

# Aliases in pgdep's generated queries, and variables of its functions.
ALIASES = [
    "n x y z c1 c2 w1 value weight k1 c3",
    "c2 c1 n weight value source chunk key pair z x",
    "count sum rows c4 axis child parent aggregated children one counted",
    "row_key listed rank share number named place strings coded cells size",
]
CTE_NAMES = ["cells", "counted", "ordered", "whole", "ranked", "wrong", "entities", "kinds"]


def test_every_public_function_is_called(module_conn, usual):
    public = module_conn.execute(
        "SELECT proname FROM pg_proc WHERE pronamespace = 'pgdep'::regnamespace AND proname !~ '^_'"
    )
    assert {label.split()[0] for label in usual} == {name for (name,) in public}


@pytest.mark.parametrize("names", [ODD_NAMES, *map(str.split, ALIASES)])
def test_names(module_conn, usual, names):
    renamed = dict(zip(ROLES, names, strict=True), parent=names[2], child=names[5])
    tables = Tables(names[3], renamed).create(module_conn)
    assert_same(everything(module_conn, tables), usual)


def test_a_filter_reads_tables_named_like_the_parts_of_generated_queries(module_conn, plain):
    for name in CTE_NAMES:
        module_conn.execute(f"CREATE TABLE {name} AS SELECT 1 AS n")
    # Each table adds 1.
    odd = "key > " + " + ".join(f"(SELECT count(*) FROM {name})" for name in CTE_NAMES)

    def without(where_sql, rows):
        """A segment's condition repeats the filter."""
        return [[v.replace(where_sql, "") if type(v) is str else v for v in row] for row in rows]

    def filtered(where_sql):
        return {
            label: without(
                where_sql, call(module_conn, label, {**arguments, "where_sql": where_sql})
            )
            for label, arguments in plain.calls().items()
            if label not in ("suggest_statistics", "explore", "scan_plan")
        }

    assert_same(filtered(odd), filtered(f"key > {len(CTE_NAMES)}"), with_text=True)
