"""The report, read in a real browser."""

import re
import shlex
import shutil
from itertools import combinations, pairwise

import pytest
from axe_playwright_python.sync_playwright import Axe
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
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
# boat gives survived away, and so explains its link with sex. cabin is mostly NULL.
VOYAGE = """
    CREATE TABLE voyage AS
    SELECT sex, pclass, survived, CASE WHEN survived THEN 'boat ' || i % 5 END AS boat,
           CASE WHEN i % 7 = 0 THEN 'cabin ' || pclass || i % 4 END AS cabin,
           (4 - pclass) * 20000 + abs(hashint4(i)) % 9000 AS fare,
           (ARRAY['(small, remote)', 'town'])[1 + (pclass > 1)::int] AS port,
           (ARRAY[100, 9, 20, 20, 20])[1 + i % 5] AS size
    FROM (SELECT i, i % 2 = 0 AS sex, 1 + i % 3 AS pclass,
                 abs(hashint4(-i)) % 100 < CASE WHEN i % 2 = 0 THEN 85 ELSE 10 END AS survived
          FROM generate_series(1, 900) AS i) AS people"""


@pytest.fixture(scope="module")
def shop(module_conn, module_dsn):
    create_shop(module_conn)
    module_conn.execute(VOYAGE)
    with pgdep.connect(module_dsn) as db:
        yield db


@pytest.fixture(scope="module")
def churn(shop):
    return shop.report("orders", "churn")


@pytest.fixture(scope="module")
def voyage(shop):
    return shop.report("voyage", "survived")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report offline. It must raise no error and ask for no other file."""
    trouble, pages = [], []

    def open_report(report, **device):
        path = tmp_path / "report.html"
        report.save(path)
        page = browser.new_page(
            **{"offline": True, "viewport": {"width": 1280, "height": 800}, **device}
        )
        pages.append(page)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: message.type == "error" and trouble.append(message))
        page.on("request", lambda sent: sent.url.startswith("http") and trouble.append(sent))
        page.goto(path.as_uri())
        return page

    yield open_report
    for page in pages:
        page.close()
    assert trouble == []


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def cell_of(page, x, y):
    """Where x's line meets y's column, going by the labels as a reader does."""
    line, top = (
        page.locator(f"#grid .{side}").and_(page.get_by_text(name, exact=True))
        for side, name in (("line", x), ("top", y))
    )
    line.scroll_into_view_if_needed()
    return middle(top)[0], middle(line)[1]


def open_pair(page, x, y):
    page.select_option("[name=x]", label=x)
    page.select_option("[name=y]", label=y)
    page.click("form button")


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


def bars(page, driver):
    rows = page.locator(".cards li", has_text=f". {driver}").locator("tr:has(.bar)")
    return [row.split("\t") for row in rows.all_inner_texts()]


def boxes(page, selector):
    return page.eval_on_selector_all(
        selector, "all => all.map(one => one.getBoundingClientRect().toJSON())"
    )


def test_the_answer_comes_first_in_one_order_with_high_and_low_rates(churn, show, module_conn):
    page = show(churn)
    assert boxes(page, ".chart")[0]["bottom"] < 800
    cards = [
        text.partition(". ")[2]
        for text in page.locator(".cards h3 > span:first-child").all_inner_texts()
    ]
    assert cards[:2] == ["region", "late"]
    assert page.inner_text("#drivers h2") == churn.findings[0]
    assert churn.findings[0].startswith("region is the best predictor of churn, followed by late")
    rates = module_conn.execute(
        "SELECT region, avg(churn::int), count(*) FROM orders GROUP BY 1 ORDER BY 2 DESC"
    )
    assert [(name, rate, n) for name, _, rate, n in bars(page, "region")] == [
        (name, f"{rate:.1%}", f"{n:,}") for name, rate, n in rates
    ]
    assert "west" in page.inner_text("#segments")
    assert "star_sign" in page.inner_text("#false-leads")
    assert "star_sign" not in page.inner_text("#drivers")


def test_the_page_has_no_jargon_tautology_or_identifier(churn, show):
    page = show(churn)
    assert not re.search(r"[pq][_-]value|\de-\d|\bmu\b", page.inner_text("main"))
    assert "customer_id" not in page.inner_text("#findings")
    assert "product almost determines category." in page.inner_text("#findings")
    related = page.inner_text("#related table")
    assert "customers.region \u2192 orders.churn" in related
    assert "orders.region" not in related
    assert "customers.star_sign \u2192 orders.churn" in page.inner_text("#related ul")


def test_a_leak_is_marked_and_hides_no_strong_link(voyage, show):
    page = show(voyage)
    assert voyage.findings[0].startswith("sex is the best predictor of survived")
    assert "likely leaks: boat." in page.inner_text("#drivers .warning")
    titles = page.locator("#network .link title").all_text_contents()
    assert any("sex" in title and "survived" in title for title in titles)


def test_a_quantity_is_charted_in_its_own_units(shop, show, module_conn):
    page = show(shop.report("voyage", "fare", columns=["pclass", "sex"], skip=OPTIONAL_SECTIONS))
    means = module_conn.execute("SELECT pclass, avg(fare) FROM voyage GROUP BY 1 ORDER BY 1")
    assert [(name, mean) for name, _, mean, _ in bars(page, "pclass")] == [
        (str(name), f"{mean:,.0f}") for name, mean in means
    ]


def test_a_cell_opens_its_count_table_either_way(churn, shop, show, module_conn):
    page = show(churn)
    query = "SELECT carrier, late::text, count(*) FROM orders GROUP BY 1, 2"
    expected = {(x, y): n for x, y, n in module_conn.execute(query)}
    page.mouse.click(*cell_of(page, "carrier", "late"))
    assert page.get_attribute("#pairs .scrolls", "title").startswith(
        "carrier \u2192 late. Strength"
    )
    assert page.inner_text("dialog h2") == "carrier \u2192 late"
    assert f"{shop.tau('orders', 'carrier', 'late').strength:.3f}" in page.inner_text("#measures")
    assert shown_counts(page) == expected
    page.click("#reverse")
    assert shown_counts(page) == {(y, x): n for (x, y), n in expected.items()}


def test_a_rule_opens_the_table_that_it_came_from(voyage, show, module_conn):
    page = show(voyage)
    page.click("#rules >> text='cabin \u2192 pclass'")
    query = "SELECT cabin, pclass::text, count(*) FROM voyage WHERE cabin > '' GROUP BY 1, 2"
    assert shown_counts(page) == {(x, y): n for x, y, n in module_conn.execute(query)}


def test_many_numbers_are_charted_in_order_and_a_rule_opens_both_ways(db, conn, show):
    conn.execute("""CREATE TABLE t AS SELECT i % 19 AS hour, 'h' || i % 19 AS shift,
                    abs(hashint4(i)) % 19 < i * 7 % 19 AS late FROM generate_series(1, 1900) i""")
    page = show(db.report("t", "late", skip=["segments", "network"]))
    assert [name for name, *_ in bars(page, "hour")] == [*map(str, range(19))]
    assert page.locator("#rules button").count() == 2
    page.click("#rules >> text='shift \u2192 hour'")
    assert shown_counts(page) == {(f"h{hour}", str(hour)): 100 for hour in range(19)}


def test_a_near_rules_command_lists_its_exceptions(churn, show, module_dsn):
    rule = show(churn).locator("#rules tr", has_text="product \u2192 category")
    _, *arguments = shlex.split(rule.locator("code").inner_text())
    listed = CliRunner().invoke(main, [*arguments, "--dsn", module_dsn, "--format", "csv"])
    assert f"\t{len(listed.stdout.splitlines()) - 1} of " in rule.inner_text()


def test_numbers_and_ranges_are_in_order_and_text_stays_as_it_is(voyage, show):
    page = show(voyage)
    open_pair(page, "fare", "size")
    assert page.locator("dialog thead th").all_inner_texts()[1:-1] == ["9", "20", "100"]
    first, *between, last, _ = page.locator("dialog tbody th").all_inner_texts()
    edges = [first.removeprefix("up to "), *(text.partition(" to ")[2] for text in between)]
    assert between == [f"{low} to {high}" for low, high in pairwise(edges)]
    assert (edges, last) == (sorted(edges), f"over {edges[-1]}")
    assert "over small" not in page.inner_text("main")
    assert "\u201c(small, remote)\u201d" in page.inner_text("#findings")


def test_any_pair_opens_by_keyboard_and_unscrolled(churn, show):
    page = show(churn, viewport={"width": 700, "height": 400})
    page.focus("[name=x]")
    for name in ("product", "amount"):
        page.keyboard.type(name)
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.inner_text("dialog h2") == "product \u2192 amount"
    scrolled = "box => box.scrollTop + box.scrollLeft"
    page.eval_on_selector("dialog .scrolls", "box => box.scrollTo(50, 50)")
    assert page.eval_on_selector("dialog .scrolls", scrolled) > 0
    page.keyboard.press("Escape")
    page.keyboard.press("Enter")
    assert page.is_visible("dialog")
    assert page.eval_on_selector("dialog .scrolls", scrolled) == 0


def test_on_a_phone_tables_fit_and_only_a_tap_opens_a_pair(churn, show):
    page = show(churn, **PHONE)
    assert page.is_visible("#pairs .swipe")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert all(box["right"] <= 390 for box in boxes(page, "main td"))
    page.locator("#grid rect").first.scroll_into_view_if_needed()
    x, y = middle(page.locator("#grid rect").first)
    touch = page.context.new_cdp_session(page)
    for kind, points in (("Start", [x]), ("Move", [x - 30]), ("Move", [x - 60]), ("End", [])):
        where = [{"x": point, "y": y} for point in points]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": where})
    assert not page.is_visible("dialog")
    page.locator("#grid rect").nth(20).tap()
    page.wait_for_selector("dialog[open]")


def test_without_scripts_the_findings_and_charts_show(churn, show):
    page = show(churn, java_script_enabled=False)
    assert all(page.is_visible(part) for part in (".chart", ".findings", "#grid", ".graph"))
    assert not page.is_visible("form")


@pytest.mark.slow
def test_the_pages_pass_an_accessibility_check(churn, shop, show):
    page = show(churn)
    page.click("#findings button")
    for each in (show(churn), page, show(shop.report_schema("public"))):
        assert [rule["id"] for rule in Axe().run(each).response["violations"]] == []


@pytest.mark.parametrize("nulls", ["level", "drop"])
def test_a_long_table_keeps_its_largest_values_and_every_row(db, conn, show, nulls):
    conn.execute("""
        CREATE TABLE t AS SELECT nullif(v, 50) AS a, v % 2 = 0 AS b, v AS w
        FROM generate_series(1, 50) AS v""")
    page = show(db.report("t", weight="w", nulls=nulls, bins={"a": "none"}))
    open_pair(page, "a", "b")
    first = 21 if nulls == "level" else 20
    expected = {
        ("missing" if v == 50 else str(v), str(v % 2 == 0).lower()): v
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
                   SELECT ({}::text[])[n % 3 + 1], n % 3 = 0 OR n % 7 = 0, n % 6
                   FROM generate_series(1, 600) AS n""").format(table, columns, MARKUP)
    )
    page = show(db.report(MARKUP[0], names[1], where_sql="'<i>' <> ''"))
    assert MARKUP[0] in page.inner_text("h1")
    assert sorted(page.locator("#grid .line").all_text_contents()) == sorted(names)
    page.mouse.click(*cell_of(page, names[0], names[1]))
    assert {x for x, _ in shown_counts(page)} == set(MARKUP)
    for each in (page, show(db.report_schema("public"))):
        assert each.locator("a, img, :not(.bar) > i").count() == 0
        assert each.evaluate("window.ran") is None


@pytest.mark.slow
def test_many_long_names_stay_distinct_and_apart_and_print_whole(db, conn, show):
    name = "the_first_long_part_{}_and_the_last_long_part"
    columns = (
        f"abs(hashint4(n * {1 + i // 2} + {i % 2} * (n % 7 = 0)::int)) % 3 AS {name.format(i)}"
        for i in range(60)
    )
    conn.execute(f"CREATE TABLE t AS SELECT {', '.join(columns)} FROM generate_series(1, 200) n")
    page = show(db.report("t", skip=["rules"]))
    assert set(page.locator("#grid .line").all_text_contents()) == {*map(name.format, range(60))}
    lines = boxes(page, "#grid .line")
    assert all(a["bottom"] <= b["top"] + 0.5 for a, b in pairwise(lines))
    assert min(line["left"] for line in lines) >= boxes(page, "#grid")[0]["left"]
    names = boxes(page, ".box rect")
    assert len(names) == 60
    for a, b in combinations(names, 2):
        assert abs(a["y"] - b["y"]) > a["height"] or a["right"] < b["x"] or b["right"] < a["x"]
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})
    drawn = boxes(page, "svg, #grid rect, .box rect")
    assert all(0 <= box["left"] < box["right"] <= 700 and box["height"] <= 1000 for box in drawn)


@pytest.mark.parametrize(
    ("rows", "target", "sentence"),
    [
        (0, None, "There are no rows."),
        (0, "a", "No row has a value of a, so"),
        (60, "same", "same has only one value, so"),
        (60, None, "No column predicts another"),
    ],
)
def test_a_table_with_nothing_to_find_says_why(db, conn, rows, target, sentence):
    conn.execute(f"""CREATE TABLE t AS SELECT n % 2 AS a, n % 3 AS b, '1'::json AS c, 1 AS same
                     FROM generate_series(1, {rows}) AS n""")
    assert sentence in db.report("t", target).html


def test_a_notebook_shows_the_page(voyage, show):
    frame = show(pgdep.Report(voyage._repr_html_(), ())).frame_locator("iframe")
    frame.locator("form button").click()
    assert frame.locator("dialog table").is_visible()


def test_the_command_writes_the_page_and_never_over_data(shop, module_dsn, tmp_path, monkeypatch):
    def run(name, *arguments):
        output = ["-o", str(tmp_path / name), "--dsn", module_dsn]
        return CliRunner().invoke(main, ["report", *arguments, *output])

    assert run("shop.html", "orders", "--columns", "carrier,late").exit_code == 0
    assert "<b>carrier</b> predicts <b>late</b>" in (tmp_path / "shop.html").read_text()
    assert "must end in .html" in run("orders.csv", "orders").stderr
    assert "is missing" in run("nowhere/shop.html", "orders").stderr
    assert "--target is for a table" in run("a.html", "--schema", "public", "--target", "x").stderr
    assert run("shop.html", "--schema", "public").exit_code == 0
    assert "pgdep violations orders product category" in (tmp_path / "shop.html").read_text()
    assert [path.name for path in tmp_path.iterdir()] == ["shop.html"]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "report.html").write_text("My own")
    refused = CliRunner().invoke(main, ["report", "orders", "--dsn", module_dsn])
    assert "did not write it" in refused.stderr
    assert (tmp_path / "report.html").read_text() == "My own"


@pytest.mark.slow
def test_a_files_remarks_and_name_reach_the_page(tmp_path):
    file, page = tmp_path / "my towns.csv", tmp_path / "towns.html"
    lines = (f"t{i % 20},c{i % 20 // 5 + (i == 7)},{i % 9 or '?'}\n" for i in range(400))
    file.write_text("town,county,size\n" + "".join(lines))
    told = CliRunner().invoke(main, ["report", str(file), "-o", str(page)]).stderr
    assert "size" in told.splitlines()[0]
    assert re.search(r'<p class="warning">[^<]*size', page.read_text())
    assert f"pgdep violations &#39;{file}&#39; town county" in page.read_text()


def test_a_schemas_page_tells_found_references_from_declared_ones(db, conn, show):
    conn.execute("""
        CREATE TABLE shops AS SELECT i AS shop_id FROM generate_series(101, 140) AS i;
        CREATE TABLE items AS SELECT 'item ' || i AS item FROM generate_series(1, 50) AS i;
        ALTER TABLE shops ADD PRIMARY KEY (shop_id);
        CREATE TABLE sales AS SELECT 101 + i % 40 AS shop_id, 'item ' || 1 + i % 50 AS item
        FROM generate_series(1, 600) AS i;
        ALTER TABLE sales ADD FOREIGN KEY (shop_id) REFERENCES shops""")
    page = show(db.report_schema("public"))
    assert page.text_content(".link.dashed title") == "sales (item) refers to items"
    assert page.text_content(".link:not(.dashed) title") == "sales (shop_id) refers to shops"
    assert "ADD FOREIGN KEY (item)" in page.inner_text("#reference")
    assert page.locator("#tables tbody b").all_inner_texts() == ["items", "sales", "shops"]


def test_a_section_that_cannot_follow_the_options_says_so(shop):
    page = shop.report("customers", where_sql="id < 400", skip=["rules"]).html
    assert "Left out: these tests read whole tables" in page
    assert 'id="rules"' not in page


def test_a_wrong_target_or_section_is_refused(shop):
    with pytest.raises(pgdep.BadInput, match='Did you mean "churn"'):
        shop.report("orders", "chrun")
    with pytest.raises(pgdep.BadInput, match="no section"):
        shop.report("orders", skip="heatmap")
