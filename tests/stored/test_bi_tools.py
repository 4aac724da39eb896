import json
import re
from datetime import datetime

import pandas
import psycopg
import pytest
import sqlalchemy
from click.testing import CliRunner
from storing import VIEWS, one, refresh

from pgdep.bundle import Bundle
from pgdep.cli import main

pytestmark = pytest.mark.usefixtures("orders")

PAGE = (Bundle().root / "docs" / "bi.md").read_text(encoding="utf-8")
STORE, MAKE_ROLE, SHARE, NIGHTLY, PG_CRON, DRIVERS, HEAT_MAP, ALERT = re.findall(
    r"```sql\n(.*?)```", PAGE, re.DOTALL
)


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
    changed = [{x, y} - {"churn"} for x, y, *_ in bi.execute(ALERT)]
    assert changed.count({"region"}) == changed.count({"channel"}) == len(changed) / 2 == 2
    conn.execute("GRANT SELECT ON orders TO bi")
    with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
        bi.execute("CREATE TABLE notes ()")


def test_the_scheduled_job_needs_no_search_path(conn):
    conn.execute("SET search_path = ''")
    conn.execute(PG_CRON.split("$$")[1])
    assert one(conn, "SELECT count(*) FROM pgdep.runs") == 1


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
