"""The Python methods, the commands, the demo, the manual's examples and public data."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from discovery.discovery_tables import load

import pgdep
from pgdep.cli import main
from pgdep.demo.shop import create_shop

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def shop(module_dsn):
    with pgdep.connect(module_dsn) as db:
        create_shop(db.connection)
        yield db


@pytest.fixture
def run(shop, module_dsn):
    return lambda line: CliRunner().invoke(main, [*line.split(), "--dsn", module_dsn])


def examples(page):
    return re.findall(r"```sql\n(.*?)```\n\n((?:\|.*?\n)*)", (DOCS / page).read_text(), re.DOTALL)


def test_the_demo_keeps_a_true_finding_and_catches_a_false_one(shop):
    true, false = shop.scan_related(
        "customers", "orders", columns=["region", "star_sign"], child_columns=["churn"]
    )
    assert (true.x, true.verdict, false.x, false.verdict) == (
        *("region", "mixed"),
        *("star_sign", "clustered"),
    )
    assert false.naive_p < 1e-6 and false.p_value > 0.2
    assert shop.tau("orders", "star_sign", "churn").p_value == pytest.approx(false.p_value)


def test_methods(shop):
    summed = shop.related("customers", "region", "orders", "churn", "sum", via="customer_id")
    assert (summed.verdict, summed.parents, summed.child) == ("associated", 800, "orders")
    done = []
    scanned = shop.scan_related(
        "customers", columns="region", aggregate="sum", progress=done.append
    )
    assert [row.y for row in scanned if row.q_value < 0.001] == ["churn"]
    assert sum(done) == pytest.approx(1)
    with pytest.raises(pgdep.BadInput, match="no foreign key"):
        shop.related("orders", "churn", "customers", "region")


def test_commands(run):
    shown = run("related customers star_sign orders churn").output
    assert "clustered" in shown and "no evidence that star_sign goes with churn" in shown
    (counted,) = json.loads(
        run("related customers region orders --aggregate count --format json").output
    )
    assert counted["y"] is None and counted["parents"] == 800
    listed = run("scan-related customers orders --child-columns churn,late --format json").output
    assert len(json.loads(listed)) == 6
    assert "No foreign key" in run("scan-related orders").output
    wrong = run("related customers regoin orders churn")
    assert wrong.exit_code == 1 and 'Did you mean "region"' in wrong.output


def test_the_reference_page_runs(shop):
    ((queries, _),) = examples("related.md")
    assert all(shop.query(query) for query in queries.splitlines())


def test_the_study_of_badges_shows_what_it_gets(conn, real_data):
    for table in ("users", "posts", "badges"):
        load(conn, real_data / f"travel_se/travel_{table}")
    ((statements, table),) = examples("papers.md")
    cursor = conn.execute(statements)
    while cursor.nextset():
        pass
    assert [f"| {' | '.join(map(str, row))} |" for row in cursor] == table.splitlines()[2:]
