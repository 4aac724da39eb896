"""The keys of JSON objects, against a table that has them as columns."""

import pytest

import pgdep

KEYS = ["plan", "seats", "o'dd. key", "trial"]
PLAIN = [f"attrs.{key}" for key in KEYS]


@pytest.fixture(params=["jsonb", "json"])
def tables(db, request):
    db.connection.execute(f"""
        CREATE TABLE flat AS
        SELECT i AS id, i % 3 = 0 OR i % 17 = 0 AS churn, 'p' || nullif(i % 3, 2) AS "attrs.plan",
               round(sqrt(i % 90)::numeric, 2) AS "attrs.seats",
               'u' || i % 14 AS "attrs.o'dd. key", (i % 2 = 0)::text AS "attrs.trial"
        FROM generate_series(1, 900) AS i;
        CREATE TABLE t AS
        SELECT id, churn, jsonb_build_object(
            'plan', "attrs.plan", 'seats', "attrs.seats", 'o''dd. key', "attrs.o'dd. key",
            'trial', "attrs.trial"::boolean, 'tags', ARRAY[id])::{request.param} AS attrs
        FROM flat""")


def test_every_function_takes_keys_as_columns(db, tables):
    plan, seats, odd, trial = PLAIN
    for call in (
        lambda source: db.scan(source, columns=["churn", *PLAIN]),
        lambda source: db.tau(source, [plan, trial], seats, bins={seats: [3, 6]}),
        lambda source: db.tau(source, seats, "churn", given=trial, sample=0.5, unit=[]).x_bins,
        lambda source: db.tau(source, trial, "churn", unit=odd),
        lambda source: db.counts(source, plan, seats, nulls="drop"),
        lambda source: db.binary_rule(source, trial, "churn"),
        lambda source: db.shuffle(source, trial, "churn", 3, seed=1, unit=odd),
        lambda source: db.drivers(source, seats, columns=["churn", plan, trial]),
        lambda source: db.network(source, columns=["churn", *PLAIN]),
        lambda source: db.functional_dependencies(source, columns=PLAIN),
        lambda source: db.violations(source, plan, "churn", key=["id", trial]),
    ):
        assert repr(call("t")) == repr(call("flat"))


def test_keys_across_a_join(db, tables):
    db.query("CREATE TABLE kids AS SELECT id / 3 + 1 AS id, attrs FROM t")
    db.query('CREATE TABLE flat_kids AS SELECT id / 3 + 1 AS id, "attrs.seats" FROM flat')
    for aggregate in (None, "avg"):
        found, expected = (
            db.related(up, "attrs.plan", down, "attrs.seats", aggregate, via="id", parent_key="id")
            for up, down in (("t", "kids"), ("flat", "flat_kids"))
        )
        assert (found.mu, found.y_bins) == (expected.mu, expected.y_bins)


def test_calls_over_many_columns_find_the_scalar_keys(db, tables):
    kinds = {row.column_name: row.kind for row in db.describe("t", exclude=["id", "churn"])}
    assert kinds == {"attrs": "document", **dict.fromkeys(PLAIN, "category"), PLAIN[1]: "quantity"}
    drivers = {row.x: row for row in db.drivers("t", "churn")}
    assert drivers["attrs.plan"].step == 1
    assert "keys are columns" in drivers["attrs"].note
    assert {row.x for row in db.scan("t", exclude="attrs")} == {"id", "churn"}
    assert all("attrs." not in row.ddl for row in db.suggest_statistics("t"))


def test_a_misspelt_key_is_refused(db, tables):
    db.query("CREATE TABLE kids AS SELECT id, jsonb_build_object('age', id % 2) AS attrs FROM t")
    joined = {"child": "kids", "via": "id", "parent_key": "id"}
    for call in (
        lambda key: db.tau("t", key, "churn"),
        lambda key: db.scan("t", exclude=key),
        lambda key: db.drivers("t", "churn", exclude=key),
        lambda key: db.scan_related("t", exclude=key, **joined),
    ):
        with pytest.raises(pgdep.BadInput, match=r'no column "attrs\.plna"') as refusal:
            call("attrs.plna")
        assert refusal.value.hint == 'Did you mean "attrs.plan"?'
    rest = db.scan_related("t", exclude=["churn", *PLAIN[1:]], **joined)
    assert [(row.x, row.y) for row in rest] == [("attrs.plan", "attrs.age")]


def test_odd_documents(db):
    db.connection.execute("""
        CREATE TABLE t AS
        SELECT CASE WHEN i = 1 THEN '[1]' WHEN i = 2 THEN '"text"' WHEN i > 3 THEN
                   jsonb_build_object('k' || i % 80, 1, 'shadowed', 1, 'size',
                                      CASE i WHEN 4 THEN '"n/a"' ELSE to_jsonb(i / 7.0) END)
               END AS doc, i % 2 AS "doc.shadowed"
        FROM generate_series(1, 400) AS i""")
    names = [row.column_name for row in db.describe("t")]
    assert len(names) == len(set(names)) == 2 + 50
    sizes = {cell.x_value: cell.x_total for cell in db.counts("t", "doc.size", "doc.shadowed")}
    assert (sizes["NaN"], sizes[None]) == (1, 3)
    assert {db.tau("t", f"doc.k{k}", "doc.shadowed").x_levels for k in (0, 79)} == {2}


def test_a_key_has_the_privileges_of_its_column(conn, make_role):
    bob = pgdep.connect(make_role("bob"))
    conn.execute("""
        CREATE TABLE t AS SELECT i % 2 AS a, jsonb_build_object('k', i % 2) AS open,
                                 jsonb_build_object('k', i % 2) AS secret
        FROM generate_series(1, 50) AS i;
        GRANT SELECT (a, open) ON t TO bob""")
    assert {row.x for row in bob.scan("t")} == {"a", "open", "open.k"}
    with pytest.raises(pgdep.PermissionDenied, match='column "secret"'):
        bob.tau("t", "secret.k", "a")
    pgdep.connect(conn).refresh("t")
    assert {row.x for row in bob.dependencies()} == {"a", "open", "open.k"}


def test_a_key_of_few_numbers_keeps_its_type_from_run_to_run(db):
    db.query("""CREATE TABLE t AS SELECT i % 2 AS a, jsonb_build_object('seats', i % 12) AS doc
                FROM generate_series(1, 120) AS i""")
    db.refresh("t")
    db.refresh("t")
    assert {row.column_name: row.data_type for row in db.columns("t")}["doc.seats"] == "numeric"
    assert db.changes("t") == []


def test_only_a_common_key_counts_as_gone_or_new(db):
    db.query("""CREATE TABLE t AS
                SELECT i, jsonb_build_object(CASE i WHEN 1 THEN 'rare' ELSE 'plan' END, 'p') AS doc
                FROM generate_series(1, 200) AS i""")
    db.refresh("t")
    db.query("UPDATE t SET doc = jsonb_build_object(CASE i WHEN 1 THEN 'odd' ELSE 'tier' END, 'p')")
    db.refresh("t")
    found = [(row.x, row.value, row.is_drift) for row in db.changes("t")]
    assert found == [("doc.plan", "gone", True), ("doc.tier", "new", False)]


def test_compare_sees_a_key_that_only_one_side_has(db):
    db.query("""CREATE TABLE t AS
                SELECT i, CASE WHEN i > 50 THEN '{"a": 1, "b": 2}' ELSE '{"a": 1}' END::jsonb AS doc
                FROM generate_series(1, 100) AS i""")
    [gained] = db.compare("t", "i <= 50", "i > 50", exclude="i")
    [lost] = db.compare("t", "i > 50", "i <= 50", exclude="i")
    assert (gained.kind, gained.x, gained.before, gained.after) == ("nulls", "doc.b", 1, 0)
    assert (lost.kind, lost.x, lost.before, lost.after) == ("nulls", "doc.b", 0, 1)


def test_rules_are_of_keys_and_not_of_their_objects(db):
    db.query("""CREATE TABLE t AS SELECT jsonb_build_object('zip', i % 6, 'city', i % 3) AS doc
                FROM generate_series(1, 60) AS i""")
    assert [(rule.x, rule.y) for rule in db.functional_dependencies("t")] == [
        ("doc.zip", "doc.city")
    ]
    assert db.functional_dependencies("t", columns=["doc", "doc.city"])[0].x == "doc"


def test_a_report_shows_no_key_of_an_excluded_column(db):
    db.connection.execute("""
        CREATE TABLE t AS SELECT i AS id, i % 5 AS a, i % 7 AS b,
                                 jsonb_build_object('secret', i % 2) AS doc
        FROM generate_series(1, 60) AS i;
        ALTER TABLE t ADD PRIMARY KEY (id);
        CREATE TABLE kids (id int REFERENCES t, odd int);
        INSERT INTO kids SELECT id, id % 2 FROM t, generate_series(1, 2)""")
    assert "doc.secret" in db.report("t", skip=["network", "rules"]).html
    assert "doc.secret" not in db.report("t", exclude="doc", skip=["network", "rules"]).html


def test_objects_that_start_empty_are_later_counted_by_key_alone(db):
    db.query("""CREATE TABLE t AS SELECT false AS late, CASE WHEN i > 5 THEN '{}'::jsonb END AS doc
                FROM generate_series(1, 50) AS i""")
    db.refresh("t", exclude="doc.secret")
    db.query("""INSERT INTO t SELECT true, '{"secret": "x", "k": 1}' FROM t""")
    db.refresh("t", exclude="doc.secret")
    assert {row.x for row in db.count_tables("t")} == {"late", "doc.k"}
    found = db.compare("t", "NOT late", "late", exclude=["doc.secret", "late"])
    assert {(row.kind, row.x) for row in found} <= {("nulls", "doc"), ("nulls", "doc.k")}
    assert found[0].x == "doc.k"
