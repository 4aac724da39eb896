"""The report, read in a real browser."""

import shutil
from itertools import combinations, pairwise

import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright
from psycopg import sql

import pgdep
from pgdep.cli import main
from pgdep.demo.shop import create_shop
from pgdep.report.reading import OPTIONAL_SECTIONS

MARKUP = [
    "</script><script>window.ran=1</script>",
    "<img src=x onerror='window.ran=1'>",
    '<a href="x">{{7*7}}</a> &lt;',
]


@pytest.fixture(scope="module")
def shop(module_conn, module_dsn):
    create_shop(module_conn)
    with pgdep.connect(module_dsn) as db:
        yield db


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report offline. It must raise no error and ask for no other file."""
    trouble = []
    with browser.new_context(offline=True, viewport={"width": 1280, "height": 800}) as context:

        def open_report(report):
            path = tmp_path / "report.html"
            report.save(path)
            page = context.new_page()
            page.on("pageerror", lambda error: trouble.append(error))
            page.on("console", lambda message: message.type == "error" and trouble.append(message))
            page.on("request", lambda sent: sent.url.startswith("http") and trouble.append(sent))
            page.goto(path.as_uri())
            return page

        yield open_report
    assert trouble == []


def click_cell(page, x, y):
    """Clicks where x's line meets y's column, going by the labels as a reader does."""
    column = page.locator("#heatmap .xtick").get_by_text(y, exact=True)
    line = page.locator("#heatmap .ytick").get_by_text(x, exact=True)
    line.scroll_into_view_if_needed()
    across, down = column.bounding_box(), line.bounding_box()
    page.mouse.click(across["x"] + across["width"] / 2, down["y"] + down["height"] / 2, delay=50)
    page.wait_for_selector("dialog[open]")


def shown_counts(page):
    """The open count table's cells, without its totals."""
    head, *lines, _ = page.eval_on_selector_all(
        "dialog tr", "rows => rows.map(r => [...r.cells].map(c => c.firstChild?.textContent))"
    )
    return {
        (line[0], y): int(n.replace(",", ""))
        for line in lines
        for y, n in zip(head[1:-1], line[1:-1], strict=True)
        if n
    }


def test_a_cell_opens_its_count_table_either_way(shop, show, module_conn):
    page = show(shop.report("orders", skip=OPTIONAL_SECTIONS))
    query = "SELECT carrier, late::text, count(*) FROM orders GROUP BY 1, 2"
    expected = {(x, y): n for x, y, n in module_conn.execute(query)}
    click_cell(page, "carrier", "late")
    assert page.inner_text("dialog h2") == "carrier \u2192 late"
    assert f"mu {shop.tau('orders', 'carrier', 'late').mu:.3f}" in page.inner_text("#measures")
    assert shown_counts(page) == expected
    page.click("#reverse")
    assert shown_counts(page) == {(y, x): n for (x, y), n in expected.items()}


def test_findings_state_what_was_planted(shop, module_conn):
    rate, overall = module_conn.execute(
        "SELECT avg(late::int) FILTER (WHERE carrier = 'freight'), avg(late::int) FROM orders"
    ).fetchone()
    text = " ".join(shop.report("orders", skip=OPTIONAL_SECTIONS).findings)
    assert "product almost determines category." in text
    assert f"late is \u201ctrue\u201d in {rate:.0%} of rows, against {overall:.0%} overall" in text
    assert "amount is " in text
    assert "star_sign predicts" not in text
    assert "region predicts churn." in text and "counting rows" not in text


@pytest.mark.parametrize("nulls", ["level", "drop"])
def test_a_long_table_keeps_its_largest_values_and_every_row(db, conn, show, nulls):
    conn.execute("""
        CREATE TABLE t AS SELECT nullif(v, 50) AS a, v % 2 = 0 AS b, v AS w
        FROM generate_series(1, 50) AS v""")
    page = show(db.report("t", weight="w", nulls=nulls, bins={"a": "none"}))
    page.click("#findings button")
    first = 21 if nulls == "level" else 20
    expected = {
        ("NULL" if v == 50 else str(v), str(v % 2 == 0).lower()): v
        for v in range(first, first + 30)
    }
    expected[f"{first - 1} more", "false"] = sum(range(1, first, 2))
    expected[f"{first - 1} more", "true"] = sum(range(2, first, 2))
    assert shown_counts(page) == expected


def test_names_and_values_stay_text(db, conn, show):
    names = ["<b>a</b>", "<a href='x'>b</a>", "<!--<script>&amp;"]
    table = sql.Identifier(MARKUP[0])
    columns = sql.SQL(", ").join(map(sql.Identifier, names))
    conn.execute(
        sql.SQL("""CREATE TABLE {} ({}) AS
                   SELECT ({}::text[])[n % 3 + 1], n % 3 = 0 OR n = 1, n % 6
                   FROM generate_series(1, 600) AS n""").format(table, columns, MARKUP)
    )
    page = show(db.report(MARKUP[0], names[1], where_sql="'<i>' <> ''"))
    assert MARKUP[0] in page.inner_text("h1")
    assert sorted(page.locator("#heatmap .ytick").all_text_contents()) == sorted(names)
    click_cell(page, names[0], names[1])
    assert {x for x, _ in shown_counts(page)} == set(MARKUP)
    assert page.locator("a[href=x], svg a, img, i").count() == 0
    assert page.evaluate("window.ran") is None


def test_seventy_columns_fit_without_overlapping_labels(db, conn, show):
    columns = (f"(n / {1 + i // 2} + {i % 2} * (n % 7 = 0)::int) % 3 AS col_{i}" for i in range(70))
    conn.execute(f"CREATE TABLE t AS SELECT {', '.join(columns)} FROM generate_series(1, 300) n")
    page = show(db.report("t"))
    boxes = page.eval_on_selector_all(
        "#heatmap .ytick text", "all => all.map(text => text.getBoundingClientRect().toJSON())"
    )
    boxes.sort(key=lambda box: box["top"])
    assert len(boxes) == 70
    assert all(a["bottom"] <= b["top"] + 0.5 for a, b in pairwise(boxes))
    assert page.eval_on_selector("#pairs .scrolls", "box => box.scrollWidth <= box.clientWidth")
    names = page.eval_on_selector_all(
        "#edges .annotation-text:not(:empty)",
        "all => all.map(text => text.getBoundingClientRect().toJSON())",
    )
    assert len(names) > 50
    for a, b in combinations(names, 2):
        assert abs(a["y"] - b["y"]) > a["height"] or a["right"] < b["x"] or b["right"] < a["x"]
    click_cell(page, "col_68", "col_3")
    assert page.inner_text("dialog h2") == "col_68 \u2192 col_3"
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


@pytest.mark.parametrize("rows", [0, 1, 60])
def test_a_table_with_nothing_to_find_says_so(db, conn, rows):
    conn.execute(f"""CREATE TABLE t AS SELECT n % 2 AS a, n % 3 AS b, '1'::json AS c
                     FROM generate_series(1, {rows}) AS n""")
    report = db.report("t")
    assert report.findings == ()
    assert "No column predicts another" in report.html


def test_a_notebook_shows_the_page(shop, show):
    report = shop.report("orders", columns=["carrier", "late"])
    page = show(pgdep.Report(report._repr_html_(), ()))
    assert page.frame_locator("iframe").locator("#heatmap .ytick").first.text_content() == "carrier"


def test_the_command_writes_the_page_and_never_over_data(shop, module_dsn, tmp_path):
    def run(name):
        arguments = ["orders", "--columns", "carrier,late", "-o", str(tmp_path / name)]
        return CliRunner().invoke(main, ["report", *arguments, "--dsn", module_dsn])

    assert run("shop.html").exit_code == 0
    assert "<b>carrier</b> predicts <b>late</b>" in (tmp_path / "shop.html").read_text()
    assert "must end in .html" in run("orders.csv").stderr
    assert "is missing" in run("nowhere/shop.html").stderr
    assert [path.name for path in tmp_path.iterdir()] == ["shop.html"]


def test_the_shops_page_answers_each_question(shop, show, module_conn):
    page = show(shop.report("orders", "churn"))
    drivers = page.inner_text("#drivers")
    assert "Where it is \u201cwest\u201d, churn is \u201ctrue\u201d" in drivers
    assert "star_sign" not in drivers
    (misfiled,) = module_conn.execute("""
        SELECT count(*) FROM orders JOIN (
            SELECT product, mode() WITHIN GROUP (ORDER BY category) FROM orders GROUP BY 1
        ) AS usual USING (product) WHERE category <> mode""").fetchone()
    rule = page.locator("#rules tr", has_text="product \u2192 category")
    assert f"{misfiled} in " in rule.inner_text()
    real, false_leads = (
        [row.split()[:2] for row in table.locator("tr").all_inner_texts()]
        for table in page.locator("#related table").all()
    )
    assert ["customers.region", "orders.churn"] in real
    assert ["customers.star_sign", "orders.churn"] in false_leads
    page.locator("#edges .point").first.click(force=True, delay=50)
    page.wait_for_selector("dialog[open]")
    assert page.inner_text("dialog h2").startswith("customer_id \u2192 ")


def test_a_section_that_cannot_follow_the_options_says_so(shop):
    page = shop.report("customers", where_sql="id < 400", skip=["rules"]).html
    assert "Left out: these tests read whole tables" in page
    assert 'id="rules"' not in page


def test_a_wrong_target_or_section_is_refused(shop):
    with pytest.raises(pgdep.BadInput, match='Did you mean "churn"'):
        shop.report("orders", "chrun")
    with pytest.raises(pgdep.BadInput, match="no section"):
        shop.report("orders", skip="heatmap")
