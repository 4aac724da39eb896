"""Each column's kind: the one decision that every function follows."""

import json

import pytest

import pgdep

UNIFORM = "((hashint4(i) & 1048575) / 1048576.0)"
OTHER = "((hashint4(-i) & 1048575) / 1048576.0)"
# 47 codes, whose frequencies have nothing to do with their order.
OCCUPATION = f"1 + (floor(47 * {UNIFORM} ^ 3)::int * 29) % 47"


def create(db, columns, rows=3000, name="t"):
    db.query(f"CREATE TABLE {name} AS SELECT {columns} FROM generate_series(1, {rows}) AS i")


def kinds(db, source="t", **options):
    return {row.column_name: row.kind for row in db.describe(source, **options)}


def test_kinds_follow_the_values_and_names_only_help(db):
    expected = {
        "i AS a": "key",
        "100000 + i % 3 * 150000 + i * 7 AS b": "quantity",
        f"exp(8 * {UNIFORM})::int AS c": "quantity",
        f"(30 * ({UNIFORM} + {OTHER}))::int AS d": "quantity",
        f"(60 * {UNIFORM})::int - 30 AS e": "quantity",
        f"{OCCUPATION} AS f": "category",
        f"{OCCUPATION} AS score": "category",
        "i % 24 AS g": "category",
        'i % 24 AS "pickupHour"': "quantity",
        f"exp(8 * {UNIFORM})::int % 500 AS product_id": "category",
        f"(2e9 + 7e9 * {UNIFORM})::bigint AS h": "identifier",
        f"CASE WHEN i > 9 THEN 1e30 + {UNIFORM} * 1e30 END::numeric(40, 0) AS j": "identifier",
        "i % 7 / 2.0 AS k": "category",
        "i * interval '1 s' AS l": "quantity",
        "date '2024-01-01' + i % 5 AS m": "time",
        "'user' || greatest(i, 9) AS n": "identifier",
        "md5(i::text)::uuid AS o": "key",
        "'x'::text AS p": "constant",
        "NULL::float8 AS q": "constant",
        "2700 + 25 * (i % 90) AS s": "quantity",
        f"10 * ({OCCUPATION}) AS u": "category",
        "point(i, i) AS r": "unsupported",
    }
    create(db, ", ".join(expected))
    assert dict(zip(expected, kinds(db).values(), strict=True)) == expected


def test_the_catalog_outranks_the_values(db):
    create(db, "i AS id", name="parent")
    db.query("ALTER TABLE parent ADD PRIMARY KEY (id)")
    create(db, f"exp(5 * {UNIFORM})::int AS price, 1900 + i % 100 AS year, i / 100 AS k")
    assert kinds(db)["price"] == "quantity"
    db.query("""ALTER TABLE t ADD FOREIGN KEY (price) REFERENCES parent, ADD PRIMARY KEY (year, k),
                ADD total int GENERATED ALWAYS AS IDENTITY (INCREMENT 7)""")
    assert kinds(db) == {"price": "category", "year": "quantity", "k": "category", "total": "key"}


def test_whole_numbers_are_judged_alike_in_every_type(db):
    create(db, "i % 60 AS a, (i % 60)::float8 AS b, (i % 60)::numeric AS c, i % 2 AS y")
    assert [db.tau("t", x, "y").mu for x in "abc"] == pytest.approx([1, 1, 1])


def test_bins_overrule_the_kind(db):
    create(db, f"i % 60 AS code, {UNIFORM} AS price, 'user' || greatest(i, 9) AS email")
    bins = {"code": 4, "price": "none", "email": "none"}
    assert [*kinds(db, bins=bins).values()] == ["quantity", "category", "category"]
    assert {row.status for row in db.scan("t", bins=bins)} == {"ok"}


def test_describe_counts_levels_and_nulls_on_all_rows(db):
    create(db, "CASE WHEN i > 3 THEN (i = 777)::text END AS flag, sqrt(i) AS root", rows=40000)
    flag, root = db.describe("t")
    assert (flag.data_type, flag.kind, flag.levels, flag.null_rows) == ("text", "category", 3, 3)
    assert (root.levels, root.null_rows, root.bins) == (10, 0, db.tau("t", "root", "flag").x_bins)
    assert "fractions" in root.reason


def test_an_identifier_is_counted_only_if_it_is_named(db):
    create(db, "'user' || greatest(i, 90) AS email, i <= 90 AS early, i % 2 AS y")
    statuses = {(row.x, row.y): row.status for row in db.scan("t")}
    assert statuses["email", "y"] == statuses["y", "email"] == "identifier"
    assert db.drivers("t", "y")[-1].status == "identifier"
    assert {row.status for row in db.scan("t", columns=["email", "early"])} == {"ok"}
    assert db.tau("t", "email", "early").status == "ok"
    assert ("email", "early") in {(row.x, row.y) for row in db.functional_dependencies("t")}


@pytest.fixture
def large(db):
    """More rows than are read, sorted by price, and with each order's rows together."""
    columns = f"""(i ^ 2 / 1e4)::int AS price, 'o' || i / 8 AS basket, {OCCUPATION} AS job,
                  'user' || greatest(i, 9) AS email, {OTHER}::float8 AS noise,
                  CASE WHEN i % 1500 = 0 THEN i / 7.0 END AS rare"""
    create(db, columns, rows=60000)
    return {
        **{"price": "quantity", "basket": "category", "job": "category"},
        **{"email": "identifier", "noise": "quantity", "rare": "quantity"},
    }


def test_a_large_table_is_judged_alike_by_every_call(db, large):
    described = db.describe("t")
    assert {row.column_name: row.kind for row in described} == large
    db.query("ANALYZE t")
    assert db.describe("t") == described
    edges = described[0].bins
    assert db.tau("t", "price", "job").x_bins == edges
    assert db.tau("t", "noise", "price", sample=0.01, seed=4).y_bins == edges
    assert {row.x_bins for row in db.scan("t", exclude="basket") if row.x == "price"} == {edges}


@pytest.mark.parametrize(
    ("source", "where_sql"),
    [("t", None), ("t", "noise < 0.5"), ("t", "noise < 0.01"), ("v", None), ("parts", None)],
)
def test_edges_share_out_all_of_a_sorted_source(db, large, source, where_sql):
    db.query("CREATE VIEW v AS TABLE t")
    db.query("CREATE TABLE parts (LIKE t)")
    db.query("ALTER TABLE t INHERIT parts")
    cells = db.counts(source, "price", "job", where_sql=where_sql)
    sizes = [*{cell.x_value: cell.x_total for cell in cells}.values()]
    assert sizes == pytest.approx([sum(sizes) / 10] * 10, rel=0.5)
    if where_sql is None:
        assert kinds(db, source) == large


def test_a_count_is_cut_although_a_sample_sees_few_of_its_values(db):
    create(db, "CASE WHEN i % 600 = 0 THEN i / 600 ELSE i % 4 END AS like_count", rows=60000)
    assert kinds(db) == {"like_count": "quantity"}


def test_a_view_of_mostly_equal_rows_is_not_sampled_by_them(db):
    create(db, "CASE WHEN i % 2 = 0 THEN 0 ELSE i / 7.0 END AS tip", rows=30000)
    db.query("CREATE VIEW v AS TABLE t")
    assert json.loads(db.describe("v").one().bins)[0] == 0
    db.query("CREATE VIEW failing AS SELECT tip, 1 / tip AS inverse FROM t")
    assert db.describe("failing", columns="tip") == db.describe("v")


def test_a_column_of_very_many_values_is_an_identifier_although_they_repeat(conn):
    conn.execute(
        """CREATE TABLE sales AS SELECT 'c' || i AS customer, 'p' || i % 50000 AS product, 9 AS w
           FROM generate_series(1, 150000) AS i"""
    )
    kinds = "SELECT kind FROM pgdep.describe('sales', weight => 'w')"
    assert conn.execute(kinds).fetchall() == [("identifier",), ("category",)]


def test_exclude_is_the_opposite_of_columns(db):
    create(db, "i % 2 AS a, i % 4 AS b, i % 8 AS c, i % 16 AS d", rows=400)
    for call in (db.describe, db.scan, db.network, db.functional_dependencies):
        assert call("t", exclude=["B", "d"]) == call("t", columns=["a", "c"]) != []
    assert db.drivers("t", "a", columns=["b", "c"], exclude="c").one().x == "b"
    with pytest.raises(pgdep.BadInput, match='no column "e"'):
        db.scan("t", exclude="e")


def test_a_sample_above_one_is_a_number_of_rows(db):
    create(db, "i % 2 AS a, i % 4 AS b", rows=8000)
    row = db.tau("t", "a", "b", sample=1000, where_sql="b < 2")
    assert (row.sample, row.n) == (0.25, pytest.approx(1000, abs=100))
    row = db.tau("t", "a", "b", sample=8000)
    assert (row.sample, row.n) == (None, 8000)


# Model-labelled: the integers that stand for something, besides those named id or *_id. All other
# integers of these tables measure or count something.
CODES = {"reports_to", "ship_via", "discontinued", "flight", "tz", "pclass", "survived", "class"}


def test_integers_of_real_tables_without_their_keys(db, real_data, load_public):
    right = {"code": [], "quantity": []}
    for folder in ("single", "nycflights13", "travel_se", "chinook", "northwind"):
        for file in sorted((real_data / folder).glob("*.csv.gz")):
            table = load_public(f"{folder}/{file.name.removesuffix('.csv.gz')}")
            # A view hides what the catalog declares.
            db.query(f"CREATE VIEW bare AS TABLE {table}")
            for row in db.describe("bare"):
                name, is_quantity = row.column_name, row.kind == "quantity"
                if row.data_type not in ("smallint", "integer", "bigint"):
                    continue
                if name in CODES or name == "id" or name.endswith("_id"):
                    right["code"].append(not is_quantity)
                elif is_quantity or row.levels > 21:
                    right["quantity"].append(is_quantity)
            db.query("DROP VIEW bare")
    assert min(map(len, right.values())) > 40
    assert sum(right["quantity"]) >= 0.9 * len(right["quantity"])
    assert sum(right["code"]) >= 0.95 * len(right["code"])
