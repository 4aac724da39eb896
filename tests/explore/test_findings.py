"""A shop with planted findings: explore reports those, and nothing else."""

import json

import pytest
from click.testing import CliRunner

import pgdep
from pgdep.cli import main

SHOP = """
    CREATE SCHEMA shop; SET LOCAL search_path = shop;
    CREATE FUNCTION draw(i int, n int) RETURNS int RETURN 1 + abs(hashint4(i * 1009 + n)) % n;
    CREATE TABLE customers AS
    SELECT id, 'Z' || zip AS zip, 'city ' || zip / 4 AS city, 'land ' || zip / 20 AS country,
           'tier ' || draw(id, 3) AS tier, 'plan ' || draw(id, 7) AS plan
    FROM generate_series(1, 400) AS id, draw(id, 80) AS zip;
    CREATE TABLE products AS
    SELECT 'P' || i AS sku, kind, 'kind ' || kind AS kind_name
    FROM generate_series(1, 60) AS i, draw(i, 5) AS kind;
    CREATE TABLE orders AS
    SELECT i AS id, CASE WHEN i % 100 = 0 THEN 90000 + i ELSE id END AS buyer_id,
           CASE WHEN i % 250 = 1 THEN 'gone' ELSE tier END AS buyer_tier, plan AS buyer_plan,
           draw(i, 9) AS quantity, 'depot ' || depot AS depot,
           'area ' || CASE WHEN i % 500 = 7 THEN 9 ELSE depot % 4 END AS area
    FROM generate_series(1, 2000) AS i JOIN customers ON id = draw(i, 400), draw(i, 30) AS depot;
    CREATE TABLE lines AS
    SELECT id AS order_id, line, 'P' || draw(id * 3 + line, 60) AS item
    FROM orders, generate_series(1, draw(id, 3)) AS line;
    CREATE TABLE returns AS
    SELECT order_id, line, 'why ' || again AS reason
    FROM lines, generate_series(1, 3) AS again WHERE draw(order_id, 11) = 1;
    INSERT INTO returns VALUES (1, 99, 'why 1'), (1, 99, 'why 1');
    ALTER TABLE orders ADD PRIMARY KEY (id)"""
PLANTED = {
    ("conflict", "orders", "buyer_tier", "customers", "tier", 8),
    ("key", "customers", "id", "", "", 0),
    ("key", "products", "sku", "", "", 0),
    ("key", "lines", "order_id line", "", "", 0),
    ("reference", "orders", "buyer_id", "customers", "id", 20),
    ("reference", "lines", "order_id", "orders", "id", 0),
    ("reference", "lines", "item", "products", "sku", 0),
    ("reference", "returns", "order_id", "orders", "id", 0),
    ("reference", "returns", "order_id line", "lines", "order_id line", 2),
    ("near_rule", "orders", "depot", "orders", "area", 4),
    ("copy", "orders", "buyer_plan", "customers", "plan", 0),
    ("copy", "products", "kind_name", "products", "kind", 0),
    ("hierarchy", "customers", "zip city country", "", "", 0),
}


def summary(finding):
    source, target = (
        (name or "").removeprefix("shop.") for name in (finding.source, finding.target)
    )
    columns, targets = " ".join(finding.columns), " ".join(finding.target_columns or ())
    return finding.kind, source, columns, target, targets, finding.exceptions


@pytest.fixture(scope="module")
def findings(module_conn):
    with module_conn.transaction():
        module_conn.execute(SHOP)
    with module_conn.transaction():
        module_conn.execute("SET TRANSACTION READ ONLY")
        return pgdep.connect(module_conn).explore("shop")


@pytest.fixture
def shop(findings, module_conn):
    with module_conn.transaction(force_rollback=True):
        yield pgdep.connect(module_conn)


@pytest.fixture
def run(findings, module_dsn):
    return lambda *arguments: CliRunner().invoke(main, [*map(str, arguments), "--dsn", module_dsn])


def test_it_finds_what_was_planted_and_the_conflict_first(findings):
    assert sorted(map(summary, findings)) == sorted(PLANTED)
    assert findings[0].explanation == (
        "orders.buyer_tier repeats customers.tier by buyer_id, but 8 of 2,000 rows disagree."
    )


def test_each_query_lists_the_exceptions(findings, module_conn):
    for finding in findings:
        if finding.query:
            assert module_conn.execute(finding.query).rowcount == finding.exceptions, finding


def test_the_ddl_runs_in_order_and_leaves_only_the_orphans_to_report(findings, shop):
    for finding in findings:
        assert (finding.ddl is not None) == (finding.kind in ("key", "reference"))
        if finding.ddl:
            shop.connection.execute(finding.ddl)
    left = shop.explore("shop")
    assert set(map(summary, left)) == {
        one for one in PLANTED if one[0] not in ("key", "reference") or one[-1]
    }
    assert not any(finding.ddl for finding in left)


def test_tables_are_chosen_and_progress_adds_up(shop):
    steps = []
    found = shop.explore(
        "SHOP", tables=["products", "lines"], exclude="lines", progress=steps.append
    )
    assert {finding.source for finding in found} == {"shop.products"}
    assert sum(steps) == pytest.approx(1) and len(steps) > 2


@pytest.mark.parametrize(
    ("arguments", "code"), [({"schema": "shoop"}, "3F000"), ({"exclude": "ordres"}, "42P01")]
)
def test_a_misspelt_name_is_refused(shop, arguments, code):
    with pytest.raises(pgdep.BadInput) as caught:
        shop.explore(**{"schema": "shop", **arguments})
    assert caught.value.sqlstate == code and caught.value.hint


def test_the_command_writes_sentences_or_a_script(run, findings):
    lines = run("explore", "shop").output.splitlines()
    assert max(map(len, lines)) <= 100
    assert "  In customers, each of zip -> city -> country determines the next." in lines
    script = run("explore", "shop", "--ddl").output.splitlines()
    assert [line for line in script if line[:1] == "A"] == [one.ddl for one in findings if one.ddl]


def test_the_rules_file_passes_until_the_rows_get_worse(run, shop, tmp_path):
    rules = tmp_path / "rules.toml"
    assert run("explore", "shop", "--rules", rules).exit_code == 0
    outcomes = json.loads(run("check", rules, "--format", "json").stdout)
    # The hierarchy and the one-to-one copy are two rules each.
    assert [outcome["passed"] for outcome in outcomes] == [True] * (len(PLANTED) + 2)

    shop.connection.execute("""
        INSERT INTO shop.lines VALUES (1, 1, 'no such item');
        UPDATE shop.customers SET country = 'elsewhere' WHERE id = 1""")
    failed = {outcome.name: outcome for outcome in shop.check(rules) if not outcome.passed}
    orphan = failed.pop("reference shop.lines (item) -> shop.products (sku)")
    assert orphan.offenders.one().row == {"item": "no such item"}
    assert {*failed} == {
        "key shop.lines (order_id, line)",
        "shop.customers: city -> country",
    }


def test_a_rules_file_is_never_overwritten(run, tmp_path):
    (rules := tmp_path / "rules.toml").write_text("# Mine")
    assert run("explore", "shop", "--rules", rules).exit_code == 2
    assert rules.read_text() == "# Mine"


def test_a_check_that_is_no_select_fails_and_changes_nothing(shop, tmp_path):
    (rules := tmp_path / "rules.toml").write_text(
        '[[query]]\nsource = "shop.lines"\nsql = "DELETE FROM shop.lines RETURNING *"'
    )
    assert shop.check(rules).one().finding.startswith("not checked")
    assert shop.connection.execute("TABLE shop.lines").rowcount > 0
