"""The network's skeleton, its counting and its drawings."""

import numpy as np
import pytest
from discovery_tables import create, noisy
from scipy import stats

import pgdep


def skeleton(edges):
    return {"".join(sorted((edge.x, edge.y))) for edge in edges}


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def diamond(rng):
    """a -> b, c -> d -> e, and f alone."""
    a = rng.integers(3, size=6000)
    b, c = noisy(rng, a, 0.3, 3), noisy(rng, a, 0.3, 3)
    d = noisy(rng, (b + c) // 2, 0.2, 3)
    return {"a": a, "b": b, "c": c, "d": d, "e": noisy(rng, d, 0.3, 3), "f": noisy(rng, a, 1, 3)}


def test_chains_and_forks_are_explained_away(conn, db, diamond):
    create(conn, "t", **diamond)
    assert skeleton(db.network("t")) == {"ab", "ac", "bd", "cd", "de"}
    assert skeleton(db.network("t", max_given=1)) == {"ab", "ac", "ad", "bd", "cd", "de"}
    assert len(db.network("t", max_given=0)) == 10
    assert all(edge.mu >= 0.4 for edge in db.network("t", min_mu=0.4))


def test_column_order_and_counting_method_change_nothing(conn, db, diamond, rng):
    diamond["b"] = np.where(rng.random(6000) < 0.05, None, diamond["b"])
    create(conn, "t", **diamond)
    conn.execute("CREATE VIEW summed AS SELECT *, count(*) AS n FROM t GROUP BY a, b, c, d, e, f")
    for nulls in ("level", "drop"):
        found = [
            {(edge.x, edge.y, edge.tests): edge.log10_p for edge in edges}
            for edges in (
                db.network("t", nulls=nulls),
                db.network("t", nulls=nulls, columns=list("fedcba")),
                db.network("summed", nulls=nulls, weight="n"),
            )
        ]
        assert found[1] == pytest.approx(found[0])
        assert found[2] == pytest.approx(found[0])


def test_an_edge_has_the_largest_p_of_its_chi_square_tests(conn, db, rng):
    z = rng.integers(2, size=900)
    x = noisy(rng, z, 0.5, 2)
    y = np.where(rng.random(900) < 0.2, x, noisy(rng, z, 0.4, 2))
    create(conn, "t", x=x, y=y, z=z)
    tables = [stats.contingency.crosstab(x[z == k], y[z == k]).count for k in (0, 1)]
    chi2 = sum(
        stats.chi2_contingency(table, correction=False).statistic * (1 - 1 / table.sum())
        for table in tables
    )
    [edge] = [edge for edge in db.network("t") if "z" not in (edge.x, edge.y)]
    assert (edge.p_value, edge.tests) == (pytest.approx(stats.chi2.sf(chi2, 2), rel=1e-9), 1)


def test_an_untestable_stratum_removes_no_edge(conn, db, rng):
    a, b = rng.integers(2, size=(2, 4000))
    create(conn, "t", a=a, b=b, c=a | b, d=noisy(rng, a | b, 0.3, 2))
    assert skeleton(db.network("t")) == {"ac", "bc", "cd"}


def test_an_effect_on_a_rare_level_is_found(conn, db, rng):
    x = rng.integers(5, size=2000)
    y = np.where(rng.random(2000) < np.where(x == 0, 0.05, 0.002), 2, rng.integers(2, size=2000))
    create(conn, "t", x=x, y=y)
    assert db.tau("t", "x", "y").mu < 0.001
    assert skeleton(db.network("t")) == {"xy"}


def test_sparse_independent_columns_get_few_edges(conn, db, rng):
    columns = {f"x{i}": rng.zipf(1.3, size=300) % 200 for i in range(6)}
    columns |= {f"y{i}": (rng.random(300) < 0.02) * 1 for i in range(6)}
    create(conn, "t", **columns)
    plain = {"bins": dict.fromkeys(columns, "none")}
    assert sum(row.chi2_p <= 0.01 for row in db.scan("t", **plain)) / 2 > 6
    # Of 66 pairs, 4 or more pass a test at 0.01 once in 200 tries.
    assert len(db.network("t", max_given=0, **plain)) <= 3
    assert len(db.network("t", max_given=0)) <= 3


def test_quantities_are_tested_in_deciles_and_codes_as_they_are(conn, db, rng):
    store, minutes = rng.integers(60, size=3000), rng.permutation(3000) % 1000
    a, b = (noisy(rng, store * 7 % 11 % 2, 0.3, 2) for _ in "ab")
    c, d = (noisy(rng, minutes // 500, 0.3, 2) for _ in "cd")
    create(conn, "t", s=store, minutes=minutes, a=a, b=b, c=c, d=d)
    edges = db.network("t", 0.001)
    assert skeleton(edges) == {"as", "bs", "cminutes", "dminutes"}
    assert {(edge.x, edge.x_bins is None) for edge in edges} == {("s", True), ("minutes", False)}


def test_edges_come_by_strength_and_identifiers_have_none(conn, db, rng):
    a, size = rng.integers(2, size=3000), rng.normal(size=3000)
    price, names = size + rng.normal(size=3000) / 3, [f"name {row // 1.01}" for row in range(3000)]
    create(conn, "t", a=a, b=noisy(rng, a, 0.4, 2), size=size, price=price, who=names)
    quantities, categories = db.network("t", 1e-6)
    assert {quantities.x, quantities.y, categories.x, categories.y} == {"size", "price", "a", "b"}
    assert quantities.mu < categories.mu == categories.strength < quantities.strength


def test_min_mu_also_bounds_what_is_left_given_others(conn, db, rng):
    z = rng.integers(2, size=20000)
    x = noisy(rng, z, 0.3, 2)
    create(conn, "t", x=x, y=np.where(rng.random(20000) < 0.05, x, noisy(rng, z, 0.3, 2)), z=z)
    assert skeleton(db.network("t")) == {"xy", "xz", "yz"}
    assert skeleton(db.network("t", min_mu=0.02)) == {"xz", "yz"}


def test_a_copy_has_one_edge_and_the_finer_column_points(conn, db, rng):
    a = rng.integers(6, size=1000)
    create(conn, "t", a=a, b=a + 10, c=a // 2, key=np.arange(1000), constant=[1] * 1000)
    copy, coarser = db.network("t")
    assert (copy.x, copy.y, copy.direction) == ("a", "b", "none")
    assert "b is a copy of a" in copy.note
    assert (coarser.x, coarser.y, coarser.direction, coarser.mu) == ("a", "c", "x->y", 1)


def test_near_twins_leave_one_link_to_what_they_predict(conn, db, rng):
    """The rows in which the twins differ are as good evidence for one as for the other."""
    a = rng.integers(4, size=3000)
    y = noisy(rng, a // 2, 0.7, 2)
    create(conn, "t", a=noisy(rng, a, 0.02, 4), b=noisy(rng, a, 0.02, 4), y=y)
    assert skeleton(db.network("t")) in ({"ab", "ay"}, {"ab", "by"})


def test_a_value_that_the_survey_misses_is_still_counted(conn, db):
    conn.execute("""
        SELECT setseed(0.1);
        CREATE TABLE t AS
        SELECT CASE WHEN i = 20000 THEN 7 ELSE a END AS a, (random() < 0.3 + a / 10.0)::int AS b,
               (random() < 0.3 + a / 5.0)::int AS c, 1 AS one
        FROM (SELECT i, i % 3 AS a FROM generate_series(1, 60000) AS i) AS drawn;
        ANALYZE t""")
    by_bitmaps, grouped = db.network("t"), db.network("t", weight="one")
    assert skeleton(by_bitmaps) == {"ab", "ac"}
    assert [e.log10_p for e in by_bitmaps] == pytest.approx([e.log10_p for e in grouped])


def test_names_stay_text_in_drawings(conn, db):
    values = np.arange(60)
    create(conn, "t", **{'<b>"x":\\N&lt;\n': values % 6, "end `_y_` a_b": values % 3})
    edges = db.network("t")
    dot = pgdep.to_graphviz(edges).splitlines()
    assert [line.strip() for line in dot[3:]] == [
        r'n1 [label="<b>\"x\":\\N&amp;lt;\\n"]',
        'n2 [label="end `_y_` a_b"]',
        'n1 -> n2 [label="1.000" dir=forward penwidth=4.0]',
        "}",
    ]
    assert [line.strip() for line in pgdep.to_mermaid(edges).splitlines()] == [
        "flowchart LR",
        'n1("#60;b#62;#34;x#34;#58;#92;N#38;lt#59;#92;n")',
        'n2("end #96;#95;y#95;#96; a_b")',
        'n1 -->|"1.000"| n2',
    ]


def test_too_many_columns_are_refused_before_any_row_is_read(conn, db):
    columns = ", ".join(f"1 / zero AS c{place}" for place in range(301))
    conn.execute(f"CREATE TABLE t AS SELECT 0 AS zero; CREATE VIEW wide AS SELECT {columns} FROM t")
    with pytest.raises(pgdep.BadInput, match="301 columns are more than the limit of 300"):
        db.network("wide")
