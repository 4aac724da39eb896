"""Jobs with given columns of their own get the count tables of a GROUP BY, by every way."""

from collections import Counter

import pytest
from plain_counts import create, draw

COLUMNS = {
    "flag": "random() < 0.3",
    "small": f"nullif({draw(4)}, 0)",
    "word": f"(ARRAY['a,b', '', NULL])[1 + {draw(3)}]",
    "shop": f"'s' || {draw(60)}",
    "product": f"'p' || {draw(900)}",
    **{f"p{place}": draw(15) for place in range(5)},
}
JOBS = [
    ("flag", "small"),
    ("word", "flag", "small"),
    ("flag", "p0", "word", "small"),
    ("p1", "product", "small", "word"),
    ("flag", "shop", "word", "product", *(f"p{place}" for place in range(5))),
    *((f"p{place}", "shop", "word") for place in range(5)),
]
CALL = """
    FROM pgdep._new_request('public', 't', nulls => %(nulls)s) AS plain,
         pgdep._with_estimate(plain, %(names)s) AS request,
         pgdep._columns(request, %(names)s) AS columns,
         CAST(%(jobs)s::text[] AS pgdep._job[]) AS jobs"""


def arguments(nulls="level"):
    def written(number, job):
        x, y, *given = (list(COLUMNS).index(name) + 1 for name in job)
        return f'({number},{x},{y},"{{{",".join(map(str, given))}}}")'

    jobs = [written(number, job) for number, job in enumerate(JOBS)]
    return {"names": list(COLUMNS), "jobs": jobs, "nulls": nulls}


@pytest.mark.parametrize(
    ("way", "dear"), [("bitmaps", "hash|order"), ("hash", "bitmap"), ("ranges", "^(bitmap|hash)")]
)
def test_count_tables_with_their_labels(conn, admin, reading, way, dear):
    admin.execute(
        f"""ALTER FUNCTION pgdep._cost RENAME TO _true_cost;
            CREATE FUNCTION pgdep._cost(step text) RETURNS float8 IMMUTABLE PARALLEL SAFE
            RETURN pgdep._true_cost(step) * CASE WHEN step ~ '{dear}|group' THEN 1e4 ELSE 1 END"""
    )
    create(conn, 8000, **COLUMNS)
    ways = conn.execute(
        f"""SELECT way {CALL},
            pgdep._ways(request, pgdep._first_codings(request, columns, jobs, 99999), jobs)""",
        arguments(),
    )
    assert {way, "grouped"} <= {used for (used,) in ways}
    tables = conn.execute(
        f"""SELECT id, (cells).* {CALL}, pgdep._count(request, columns, jobs, 'cells', 99999)""",
        arguments(),
    )
    names = [column.name for column in tables.description]
    tables = {row[0]: dict(zip(names, row, strict=True)) for row in tables}
    assert len(tables) == len(JOBS)
    for number, (x, y, *given) in enumerate(JOBS):
        table = tables[number]
        stratum = f"ARRAY[{'::text, '.join(given)}::text]::text" if given else "NULL::text"
        has_null = f"num_nulls({', '.join(given)}) > 0" if given else "false"
        plain = conn.execute(
            f"SELECT {x}::text, {y}::text, {stratum}, {has_null}, count(*) FROM t "
            "GROUP BY 1, 2, 3, 4"
        )
        ours = [
            (
                table["x_labels"][i - 1],
                table["y_labels"][j - 1],
                z and table["z_labels"][z - 1],
                bool(table["z_null"] and z >= table["z_null"]),
                n,
            )
            for i, j, n, z in zip(
                table["x"], table["y"], table["n"], table["z"] or [None] * 99999, strict=False
            )
        ]
        assert Counter(ours) == Counter(plain.fetchall())


@pytest.mark.parametrize("nulls", ["level", "drop"])
def test_a_score_from_rows_coded_once_has_the_mu_of_tau(conn, nulls):
    create(conn, 3000, **COLUMNS)
    scores = conn.execute(
        f"""SELECT id, (score).n, (score).mu {CALL}, pgdep._count(
                request, columns, jobs, 'score', 0,
                pgdep._code_rows(request, columns, ARRAY(SELECT generate_subscripts(columns, 1))))
            ORDER BY id LIMIT 6""",
        arguments(nulls),
    ).fetchall()
    assert len(scores) == 6
    for number, *score in scores:
        x, y, *given = JOBS[number]
        alone = conn.execute(
            "SELECT n, mu FROM pgdep.tau('t', %s::text, %s, %s::text[], nulls => %s, unit => '{}')",
            [x, y, given, nulls],
        )
        assert score == pytest.approx(list(alone.fetchone()), abs=1e-12)
