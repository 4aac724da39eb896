import json
import re
import shutil
import subprocess
from datetime import datetime

import pandas
import psycopg
import pytest
import sqlalchemy
from click.testing import CliRunner
from storing import VIEWS, as_role, one, refresh

from pgdep.bundle import Bundle
from pgdep.cli import main

pytestmark = pytest.mark.usefixtures("orders")

PAGE = (Bundle().root / "docs" / "stored.md").read_text(encoding="utf-8")
STORE, MAKE_ROLE, SHARE, NIGHTLY, DRIVERS, HEAT_MAP, ALERT, WINDOW = re.findall(
    r"```sql\n(.*?)```", PAGE, re.DOTALL
)
DBT_MODEL, DBT_TEST = re.findall(r"```jinja\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def bi(conn, admin, dsn):
    """The role that the page makes, after a night in which channel took over from region."""
    conn.execute(STORE)
    admin.execute(MAKE_ROLE)
    conn.execute(SHARE)
    conn.execute("UPDATE orders SET churn = channel < 2")
    conn.execute(NIGHTLY)
    with psycopg.connect(dsn, user="bi") as connection:
        yield connection


def test_the_pages_queries_answer_their_questions(bi, conn):
    assert bi.execute(DRIVERS).fetchall() == [("channel", 1)]
    assert bi.execute(HEAT_MAP).fetchall() == [
        (region, *cell)
        for region in "0123"
        for cell in [("false", 36, 0.6, 1), ("true", 24, 0.4, 1)]
    ]
    changed = {frozenset((x, y)) - {None} for x, y, _ in bi.execute(ALERT)}
    assert {pair - {"churn"} for pair in changed if len(pair) == 2} == {
        frozenset(["region"]),
        frozenset(["channel"]),
    }
    conn.execute("GRANT SELECT ON orders TO bi")
    with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
        bi.execute("CREATE TABLE notes ()")


def test_the_scheduled_job_needs_no_search_path(conn):
    conn.execute("SET search_path = ''")
    conn.execute(NIGHTLY)
    assert one(conn, "SELECT count(*) FROM pgdep.runs") == 1


def test_a_nightly_window_is_compared_with_the_night_before(bi, conn):
    conn.execute("""
        ALTER TABLE orders ADD ordered_at timestamptz DEFAULT current_date - interval '12 hours';
        INSERT INTO orders SELECT region, region < 2, channel, secret, now() FROM orders
    """)
    conn.execute(WINDOW)
    conn.execute("UPDATE orders SET ordered_at = ordered_at - interval '1 day'")
    conn.execute(WINDOW)
    change = "SELECT previous_n, n, previous_tau, tau FROM pgdep.drift WHERE x = 'region' AND y = "
    assert bi.execute(f"{change} 'churn'").fetchall() == [(240, 240, pytest.approx(0), 1)]


@pytest.mark.slow
def test_dbt_rebuilds_a_table_and_tests_its_drift(conn, admin, bob, tmp_path):
    if not (program := shutil.which("dbt")):
        pytest.skip("dbt is not installed")
    admin.execute(MAKE_ROLE)
    server = {"host": conn.info.host, "port": conn.info.port, "dbname": conn.info.dbname}
    output = {"type": "postgres", "user": "analyst", "password": "", "schema": "marts", **server}
    # JSON is YAML too.
    files = {
        "profiles.yml": json.dumps({"shop": {"target": "test", "outputs": {"test": output}}}),
        "dbt_project.yml": json.dumps({
            "name": "shop", "profile": "shop", "flags": {"send_anonymous_usage_stats": False},
            "models": {"+grants": {"select": ["bob"]}},
        }),
        "models/sources.yml": "sources: [{name: shop, schema: public, tables: [{name: orders}]}]",
        "models/orders.sql": DBT_MODEL,
        "tests/orders_drift.sql": DBT_TEST,
    }  # fmt: skip
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    conn.execute("CREATE SCHEMA marts; GRANT USAGE ON SCHEMA marts TO bob")

    def build():
        return subprocess.run(
            [program, "build"], cwd=tmp_path, capture_output=True, text=True
        ).stdout

    assert "PASS=2 WARN=0 ERROR=0" in build()
    conn.execute("UPDATE orders SET churn = channel < 2")
    assert re.search(r"FAIL \d+ orders_drift", build())
    seen = "SELECT (SELECT count(*) FROM pgdep.runs), (SELECT count(*) FROM pgdep.drift)"
    assert as_role(admin, "bi", seen) == [(2, 12)]
    assert as_role(admin, "bob", seen) == [(1, 0)]


def test_sqlalchemy_reflects_every_view_and_pandas_reads_it(bi):
    engine = sqlalchemy.create_engine(
        "postgresql+psycopg://", creator=lambda: bi, poolclass=sqlalchemy.StaticPool
    )
    schema = sqlalchemy.MetaData(schema="pgdep")
    schema.reflect(engine, views=True, only=VIEWS)
    sizes = {}
    for view in schema.tables.values():
        assert view.comment and all(column.comment for column in view.columns)
        assert {column.type.python_type for column in view.columns} <= {
            str, int, float, bool, datetime
        }  # fmt: skip
        frame = pandas.read_sql(view.select(), engine)
        assert list(frame) == view.columns.keys()
        sizes[view.name] = len(frame)
    # Levels: 4, 2, 5 and 3, and every cell occurs but half of those of channel and churn.
    cells = 2 * (4 * 2 + 4 * 5 + 4 * 3 + 5 + 2 * 3 + 5 * 3)
    assert sizes == dict(zip(VIEWS, (12, 24, 12, cells, 4, 2), strict=True))


def test_the_commands_store_show_share_and_forget(dsn, conn, bob):
    def command(*arguments):
        result = CliRunner().invoke(main, [*arguments, "--dsn", dsn], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    assert "has no runs of public.orders yet" in command("share", "orders", "bob")
    refresh(conn)
    [run] = json.loads(command("refresh", "orders", "--max-cells", "4", "--format", "json"))
    assert (run["run_id"], run["n"], run["max_cells"]) == (2, 240, 4)
    for view in (*VIEWS, "shares"):
        listed = json.loads(command(view, "orders", "--format", "json"))
        cursor = bob.execute(f"TABLE pgdep.{view}")
        assert len(listed) == cursor.rowcount > 0
        assert list(listed[0]) == [column.name for column in cursor.description]
        assert "orders" in command(view)
    assert len(json.loads(command("drift", "--y", "churn", "--format", "json"))) == 3
    assert "no longer shared" in command("unshare", "orders", "bob")
    assert "were not shared" in command("unshare", "orders", "bob")
    assert command("forget", "orders", "--keep", "1") == "Deleted 1 run.\n"
    forgotten = command("forget", "orders", "--keep", "1", "--format", "json")
    assert forgotten == '[{"source": "orders", "deleted": 0}]\n'
