"""Every way of joining the same children to the same parents gives the same tests."""

import json

import psycopg
import pytest
from kin import create_family, one, random_family, rows
from psycopg import errors
from pytest import approx
from scipy.stats import false_discovery_control

PLAIN = "related('parents', 'x', 'children', 'y'{})"
TESTS = ("mu", "p_value", "naive_p", "entity_p", "degree_p", "pooled_p", "cluster_p")
COUNTS = ("parents", "children", "childless", "orphans", "null_keys")


@pytest.fixture
def family(module_conn):
    with module_conn.transaction(force_rollback=True):
        create_family(module_conn, *random_family(1, 90, 2, 3, 6))
        yield module_conn


def numbers(conn, call, names=TESTS + COUNTS):
    row = one(conn, call)
    return [row[name] for name in names]


def refusal(conn, kind, call):
    with pytest.raises(kind) as caught, conn.transaction():
        rows(conn, f"SELECT * FROM pgdep.{call}")
    assert isinstance(caught.value, psycopg.Error) and caught.value.diag.message_hint
    return f"{caught.value.diag.message_primary} {caught.value.diag.message_hint}"


LINKED = """
    CREATE TABLE c AS SELECT row_number() OVER () AS id, * FROM children;
    ALTER TABLE c ADD PRIMARY KEY (id);
    CREATE TABLE link (c_id bigint {}, p_id int {});
    INSERT INTO link SELECT id, parent_id FROM c; ALTER TABLE c DROP parent_id"""
JOINS = {
    "composite": (
        """CREATE TABLE p AS SELECT id / 10 AS a, id % 10 AS b, x FROM parents;
           CREATE TABLE c AS SELECT parent_id % 10 AS j, parent_id / 10 AS i, y FROM children;
           ALTER TABLE p ADD UNIQUE (a, b);
           ALTER TABLE c ADD FOREIGN KEY (j, i) REFERENCES p (b, a)""",
        "'p', 'x', 'c', 'y'",
    ),
    "one of several": (
        "ALTER TABLE children ADD editor int DEFAULT 1 REFERENCES parents",
        "'parents', 'x', 'children', 'y', via => '{parent_id}'",
    ),
    "undeclared, to the primary key": (
        "CREATE VIEW c AS TABLE children",
        "'parents', 'x', 'c', 'y', via => '{PARENT_ID}'",
    ),
    "undeclared, between views": (
        """CREATE VIEW p AS TABLE parents;
           CREATE VIEW c AS SELECT parent_id::bigint AS id, y FROM children""",
        "'p', 'x', 'c', 'y', parent_key => '{id}'",
    ),
    "link table": (
        LINKED.format("REFERENCES c", "REFERENCES parents"),
        "'parents', 'x', 'c', 'y', through => 'link'",
    ),
    "undeclared link table": (
        LINKED.format("", ""),
        "'parents', 'x', 'c', 'y', through => 'link', via => '{p_id}', child_via => '{c_id}'",
    ),
    "partitions": (
        """CREATE TABLE p (id int PRIMARY KEY, x text) PARTITION BY HASH (id);
           CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 0);
           CREATE TABLE p1 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 1);
           CREATE TABLE c (id int REFERENCES p, y int) PARTITION BY LIST (y);
           CREATE TABLE c0 PARTITION OF c FOR VALUES IN (0); CREATE TABLE c1 PARTITION OF c DEFAULT;
           INSERT INTO p TABLE parents; INSERT INTO c TABLE children""",
        "'p', 'x', 'c', 'y'",
    ),
    "citext, off the search path": (
        """CREATE SCHEMA aside; CREATE EXTENSION citext SCHEMA aside;
           CREATE TABLE p AS SELECT ('k' || id)::aside.citext AS id, x FROM parents;
           CREATE TABLE c AS SELECT ('K' || parent_id)::aside.citext AS id, y FROM children""",
        "'p', 'x', 'c', 'y', parent_key => '{id}'",
    ),
    "two collations": (
        """CREATE TABLE p AS SELECT id::text COLLATE "C" AS id, x FROM parents;
           CREATE TABLE c AS SELECT parent_id::text COLLATE "POSIX" AS id, y FROM children""",
        "'p', 'x', 'c', 'y', parent_key => '{id}'",
    ),
    "awkward names": (
        """CREATE TABLE "p %s'" ("a, #", "n$$") AS TABLE parents;
           CREATE TABLE child (c2, "%1$s""\") AS TABLE children""",
        """$q$"p %s'"$q$, 'n$$', 'child', '%1$s"', via => '{c2}', parent_key => ARRAY['a, #']""",
    ),
    "names that the queries use": (
        """CREATE TABLE parent (c1, value) AS TABLE parents;
           CREATE TABLE child (children, aggregated) AS TABLE children""",
        """'parent', 'value', 'child', 'aggregated', via => '{children}', parent_key => '{c1}',
           where_sql => 'c1 IN (SELECT children FROM child)'""",
    ),
}


@pytest.mark.parametrize(("tables", "arguments"), JOINS.values(), ids=JOINS)
def test_joins(family, tables, arguments):
    options = ("", ", aggregate => 'avg'")
    expected = [numbers(family, PLAIN.format(option)) for option in options]
    family.execute(tables)
    for option, values in zip(options, expected, strict=True):
        assert numbers(family, f"related({arguments}{option})") == approx(values)


@pytest.mark.postgresql_18
def test_a_temporal_key_joins_each_child_to_the_version_in_which_it_starts(family):
    options = ("", ", aggregate => 'avg'", ", where_sql => 'length(x || y) > y'")
    expected = [numbers(family, PLAIN.format(option)) for option in options]
    # Each id has three versions, and some children outlast theirs.
    family.execute("""
        CREATE EXTENSION btree_gist;
        CREATE TABLE p AS
        SELECT id / 3 AS id, int4range(id % 3 * 10, nullif(id % 3 * 10 + 10, 30)) AS valid, x
        FROM parents;
        CREATE TABLE c AS
        SELECT parent_id / 3 AS id, int4range(start, start + 4) AS valid, y
        FROM (SELECT *, parent_id % 3 * 10 + (row_number() OVER ())::int % 10 AS start
              FROM children) AS dated;
        ALTER TABLE p ADD PRIMARY KEY (id, valid WITHOUT OVERLAPS);
        ALTER TABLE c ADD FOREIGN KEY (id, PERIOD valid) REFERENCES p (id, PERIOD valid)""")
    for option, values in zip(options, expected, strict=True):
        assert numbers(family, f"related('p', 'x', 'c', 'y'{option})") == approx(values)


def test_self_reference(family):
    family.execute("""
        CREATE TABLE staff (id serial PRIMARY KEY, boss int REFERENCES staff, x text, y int);
        INSERT INTO staff (id, x) SELECT -1 - id, x FROM parents;
        INSERT INTO staff (boss, y) SELECT -1 - parent_id, y FROM children""")
    call = "related('staff', 'x', 'staff', 'y')"
    assert numbers(family, call, TESTS) == approx(numbers(family, PLAIN.format(""), TESTS))
    assert one(family, call)["null_keys"] == 90


def test_a_link_table_within_one_table(family):
    family.execute("""
        CREATE TABLE follows (fan int REFERENCES parents, star int REFERENCES parents);
        INSERT INTO follows SELECT a.id, b.id FROM parents a, parents b
        WHERE hashint4(a.id * 99 + b.id) % 9 = 0;
        CREATE VIEW fans AS SELECT star, x FROM follows JOIN parents ON id = fan""")
    linked = "related('parents', 'x', 'parents', 'x', through => 'follows'{})"
    assert "{fan}" in refusal(family, errors.AmbiguousColumn, linked.format(""))
    expected = numbers(family, "related('parents', 'x', 'fans', 'x', via => '{star}')", TESTS)
    assert numbers(family, linked.format(", via => '{star}'"), TESTS) == approx(expected)


@pytest.mark.parametrize("option", ["", ", aggregate => 'sum'", ", aggregate => 'mode'"])
def test_what_is_left_out_is_counted(family, option):
    before = one(family, PLAIN.format(option))
    family.execute("""
        ALTER TABLE children DROP CONSTRAINT children_parent_id_fkey;
        INSERT INTO parents VALUES (100, '0'), (101, 'new');
        INSERT INTO children VALUES (200, 1), (200, 1), (201, 7),
                                    (NULL, 1), (NULL, 1), (NULL, 2), (NULL, 8);
        ALTER TABLE children ADD FOREIGN KEY (parent_id) REFERENCES parents NOT VALID""")
    after = one(family, PLAIN.format(option))
    assert [after[name] for name in COUNTS] == [90, before["children"], 2, 3, 4]
    assert [after[name] for name in TESTS] == approx([before[name] for name in TESTS])
    assert "missing (3)" in after["note"] and before["note"] is None


@pytest.mark.parametrize(
    ("where", "deletion"),
    [
        ("y > 0", "y = 0"),
        ("parents.id < 60", "parent_id >= 60"),
        ("y > 0 OR id < 30 -- of both tables", "y = 0 AND parent_id >= 30"),
    ],
)
def test_filters(family, where, deletion):
    filtered = numbers(family, PLAIN.format(f", where_sql => '{where}'"), TESTS + COUNTS[:2])
    family.execute(f"DELETE FROM children WHERE {deletion}")
    assert filtered == approx(numbers(family, PLAIN.format(""), TESTS + COUNTS[:2]))


def test_bins(family):
    family.execute("""CREATE VIEW p AS SELECT id, id > 40 AS x FROM parents;
                      CREATE VIEW c AS SELECT parent_id AS id, y > 1 AS y FROM children""")
    binned = """related('parents', 'id', 'children', 'y', bins => '{"id": [40], "y": [1]}')"""
    expected = numbers(family, "related('p', 'x', 'c', 'y', parent_key => '{id}')")
    assert numbers(family, binned) == approx(expected)


@pytest.mark.parametrize(
    ("aggregate", "value", "bins"),
    [
        ("sum", "(y + hashtid(ctid) % 50)::float8", "{}"),
        ("avg", "y", '{"y": 3}'),
        ("avg", "y > 0", "{}"),
        ("max", "y", '{"y": [1]}'),
        ("min", "date '2020-01-01' + hashtid(ctid) % 999", "{}"),
        ("sum", "y * interval '1 hour'", "{}"),
        ("max", "chr(65 + y)", "{}"),
        ("count", "nullif(y, 0)", "{}"),
    ],
)
def test_the_naive_test_is_that_of_the_aggregated_table(family, aggregate, value, bins):
    cast = "::int" if ">" in value else ""
    family.execute(f"""
        CREATE TABLE c AS SELECT parent_id AS id, {value} AS y FROM children;
        CREATE VIEW flat AS SELECT x, {aggregate}(y{cast}) AS y
        FROM parents JOIN c USING (id) GROUP BY id""")
    flat = one(family, f"tau('flat', 'x', 'y', bins => '{bins}')")
    result = one(
        family, f"related('parents', 'x', 'c', 'y', '{aggregate}', '{{id}}', bins => '{bins}')"
    )
    assert (result["mu"], result["naive_p"]) == approx((flat["mu"], flat["p_value"]))
    assert result["y_bins"] == flat["y_bins"] and result["entity_p"] is not None


@pytest.mark.parametrize("step", [1, 400])
def test_default_edges_are_near_the_deciles_however_few_parents_have_children(conn, step):
    conn.execute(f"""
        CREATE TABLE p AS SELECT id, id / 7 % 2 AS x FROM generate_series(1, 20000) AS id;
        CREATE TABLE c AS SELECT id, id + 0.5 AS y FROM p WHERE id % {step} = 0""")
    call = "related('p', 'x', 'c', 'y', 'avg', parent_key => '{id}')"
    assert json.loads(one(conn, call)["y_bins"]) == approx(range(2000, 20000, 2000), abs=600)


def test_json_keys_take_bins_and_can_be_excluded(family):
    bins = """bins => '{{"{}": [1]}}'""".format
    expected = numbers(family, PLAIN.format(f", 'sum', {bins('y')}"))
    family.execute("""ALTER TABLE children ALTER y TYPE jsonb
                      USING jsonb_build_object('a', y, 'b', y + 1)""")
    call = f"related('parents', 'x', 'children', 'y.a', 'sum', {bins('y.a')})"
    assert numbers(family, call) == approx(expected)
    assert one(family, "scan_related('parents', exclude => '{y.a}')")["y"] == "y.b"
    assert "no column" in refusal(
        family, errors.UndefinedColumn, "scan_related('parents', exclude => '{z}')"
    )


def test_mode(family):
    xs, children = random_family(4, 60, 2, 20, 1)
    create_family(family, xs, [[y, y, 99 + place] for place, (y,) in enumerate(children)])
    family.execute(
        """CREATE VIEW modes AS SELECT x, min(y) AS y
           FROM parents JOIN children ON id = parent_id GROUP BY id"""
    )
    expected = one(family, "tau('modes', 'x', 'y')")["p_value"]
    assert one(family, PLAIN.format(""", 'mode', bins => '{"y": "none"}'"""))["p_value"] == approx(
        expected
    )


def test_refusals(family):
    family.execute("""CREATE TABLE twice AS TABLE parents; INSERT INTO twice VALUES (17, 'again');
                      CREATE TABLE notes (id int, day date, body json)""")
    twice = "related('twice', 'x', 'children', 'y', via => '{parent_id}'"
    for kind, call, words in [
        (errors.InvalidForeignKey, twice + ", parent_key => '{id}')", "several rows have (17)"),
        (errors.InvalidForeignKey, twice + ")", "parent_key"),
        (errors.InvalidForeignKey, "related('children', 'y', 'parents', 'x')", "the other way"),
        (errors.InvalidForeignKey, "related('parents', 'x', 'notes', 'day')", "via"),
        (
            errors.DatatypeMismatch,
            "related('parents', 'x', 'notes', 'id', via => '{day}')",
            "compared",
        ),
        (errors.DatatypeMismatch, "related('parents', 'x', 'notes', 'day', 'sum', '{id}')", "mode"),
        (
            errors.DatatypeMismatch,
            "related('parents', 'x', 'notes', 'body', via => '{id}')",
            "grouped",
        ),
        (errors.InvalidParameterValue, PLAIN.format(", 'median'"), "avg"),
        (errors.InvalidParameterValue, PLAIN.format(", alpha => 2"), "alpha"),
        (errors.InvalidParameterValue, PLAIN.format(", bins => '[1]'"), "object"),
        (errors.InvalidParameterValue, PLAIN.format(", child_via => '{y}'"), "through"),
        (errors.UndefinedColumn, PLAIN.format(""", bins => '{"z": 2}'"""), '"z"'),
        (errors.UndefinedColumn, PLAIN.format(", where_sql => 'z > 1'"), "where_sql"),
        (errors.SyntaxError, PLAIN.format(", where_sql => 'y >'"), "where_sql"),
        (errors.UndefinedColumn, "related('parents', 'y', 'children', 'y')", "parents has no"),
        (errors.NullValueNotAllowed, "related('parents', 'x', 'children')", "Name a column"),
        (errors.NullValueNotAllowed, "related(NULL, 'x', 'children', 'y')", "Name a table"),
        (errors.InvalidParameterValue, "scan_related('parents', via => '{id}')", "child"),
    ]:
        assert words in refusal(family, kind, call), call
    assert (
        one(family, twice + ", parent_key => '{id}', where_sql => $$x <> 'again'$$)")["parents"]
        == 90
    )


def test_an_ambiguous_join_lists_the_choices(family):
    family.execute("ALTER TABLE children ADD editor int REFERENCES parents")
    message = refusal(family, errors.AmbiguousColumn, PLAIN.format(""))
    assert "via => '{editor}'" in message and "via => '{parent_id}'" in message
    family.execute(LINKED.format("REFERENCES c", "REFERENCES parents"))
    assert "public.link" in refusal(
        family, errors.InvalidForeignKey, "related('parents', 'x', 'c', 'y')"
    )


@pytest.mark.parametrize(
    ("options", "pairs"), [("", 12), (", nulls => 'drop'", 12), (", aggregate => 'avg'", 10)]
)
def test_scan_related_equals_related(family, options, pairs):
    family.execute("""
        ALTER TABLE parents ADD age float8, ADD extra json;
        UPDATE parents SET age = nullif(hashint4(id) % 40, id % 3);
        CREATE TABLE c (a int REFERENCES parents, b int REFERENCES parents)
        PARTITION BY LIST (a);
        CREATE TABLE c0 PARTITION OF c DEFAULT;
        INSERT INTO c SELECT parent_id, y FROM children;
        ALTER TABLE children ADD id serial PRIMARY KEY, ADD big int, ADD word text, ADD odd bool;
        UPDATE children SET big = (SELECT x::int FROM parents WHERE id = parent_id) + y / 2,
                            word = nullif(chr(65 + children.id % 3), 'A'), odd = true;
        SET TRANSACTION READ ONLY""")
    scanned = rows(family, f"SELECT * FROM pgdep.scan_related('parents'{options})")
    assert len(scanned) == pairs
    assert (scanned[0]["x"], scanned[0]["y"], scanned[-1]["verdict"]) == ("x", "big", "untestable")
    for row in scanned:
        pair = "'parents', '{x}', '{child}', '{y}', via => '{{{via}}}'".format(**row)
        assert {**row, "q_value": 0} == approx(
            {**one(family, f"related({pair}{options})"), "q_value": 0}
        )
    tested = [row for row in scanned if row["q_value"] is not None]
    adjusted = false_discovery_control([row["p_value"] for row in tested])
    assert [row["q_value"] for row in tested] == approx(adjusted)


def test_only_what_the_caller_may_read_counts(conn, make_role):
    create_family(conn, *random_family(1, 90, 2, 3, 6))
    reader = make_role("reader")
    conn.execute("GRANT SELECT ON parents TO reader")
    assert rows(reader, "SELECT * FROM pgdep.scan_related('parents')") == []
    assert "GRANT" in refusal(reader, errors.InsufficientPrivilege, PLAIN.format(""))
    conn.execute("""GRANT SELECT ON children TO reader;
                    ALTER TABLE children ENABLE ROW LEVEL SECURITY;
                    CREATE POLICY some_rows ON children USING (y > 0)""")
    expected = numbers(conn, PLAIN.format(", where_sql => 'y > 0'"))
    assert numbers(reader, PLAIN.format("")) == approx(expected)
