"""Data frames and files as sources, on a private server."""

import os
import signal
import subprocess
import sys
import time
from datetime import UTC, date, datetime
from pathlib import Path

import pandas
import polars
import pyarrow
import pytest
from waiting import wait_until

import pgdep

ROOT = Path(__file__).parents[2]
SIZES = ["small", "large"]
COLUMNS = {
    "town": ["", "NULL", None, "\\."],
    "Town": [1, None, 2**60 + 1, 1],
    "rate": [0.1, None, 1e-300, 2.0],
    "paid": [True, None, False, True],
    "day": [date(1960, 1, 31), None, date(2024, 2, 29), None],
    "seen": [datetime(2024, 1, 31, 12, 0, 0, 5, UTC), None, None, None],
    "attrs": [{"plan": "pro"}, None, {"plan": "free"}, {"plan": "pro"}],
    "size": ["large", "small", None, "large"],
}
TYPES = ["text", "bigint", "double precision", "boolean", "date", "timestamp with time zone"]
TABLES = "SELECT relname::text FROM pg_class WHERE relnamespace = 'public'::regnamespace"


def as_pandas():
    sizes = pandas.Categorical(COLUMNS["size"], SIZES, ordered=True)
    whole = pandas.array(COLUMNS["Town"], "Int64")
    return pandas.DataFrame({**COLUMNS, "Town": whole, "size": sizes})


def as_polars():
    return polars.DataFrame(COLUMNS, schema_overrides={"size": polars.Enum(SIZES)})


def as_arrow():
    sizes = pyarrow.DictionaryArray.from_arrays([1, 0, None, 1], SIZES, ordered=True)
    return pyarrow.table({**COLUMNS, "size": sizes})


@pytest.fixture(scope="module")
def local():
    with pgdep.local() as db:
        yield db
        folder = Path(db.connection.info.host)
    assert not folder.exists()


@pytest.fixture
def paper():
    return pandas.DataFrame({"x": [1, 1, 2, 2, 3], "y": [1, 1, 1, 2, 2]})


@pytest.mark.parametrize("make", [as_pandas, as_polars, as_arrow])
def test_types_categories_and_missing_values_survive(local, make):
    table = local.load(make())
    rows = local.query(f"SELECT *, size::text FROM {table}")
    assert {name: [row[name] for row in rows] for name in rows[0]} == COLUMNS
    typeof = ", ".join(f'pg_typeof("{name}")::text' for name in list(COLUMNS)[:-1])
    found = local.query(
        f"SELECT ARRAY[{typeof}] AS types, enum_range(size)::text[] AS sizes FROM {table}"
    )
    assert found[0] == {"types": [*TYPES, "jsonb"], "sizes": SIZES}


def test_what_only_pandas_has(local):
    frame = pandas.DataFrame({
        0: pandas.Categorical([10, 20]),
        "band": pandas.cut([1, 9], [0, 5, 10]),
        "month": pandas.period_range("2024-01", periods=2, freq="M"),
        "mixed": [1, "a"],
        "gap": [1.5, float("nan")],
    }, index=pandas.Index(["p", "q"], name="key"))  # fmt: skip
    before = frame.copy()
    assert local.query(f"SELECT *, band::text FROM {local.load(frame)}")[1] == {
        **{"key": "q", "0": "20", "band": "(5, 10]", "month": datetime(2024, 2, 1)},
        **{"mixed": "a", "gap": None},
    }
    assert frame.equals(before)


def test_a_frame_is_loaded_once_until_it_changes(local, paper):
    before = len(local.query(TABLES))
    assert local.tau(paper, "x", "y").tau == pytest.approx(7 / 12)
    assert len(local.scan(paper.copy(), jobs=2)) == 2
    assert "What drives y in the data frame" in local.report(paper, "y").html
    assert len(local.query(TABLES)) == before + 1
    paper.loc[2, "y"] = 2
    assert local.tau(source=paper, x="x", y="y").tau == 1
    assert local.tau(polars.from_pandas(paper).lazy(), "x", "y").tau == 1


def test_only_the_latest_frames_are_kept(local, paper):
    before = len(local.query(TABLES))
    local.load(paper.head(1), "kept")
    kept = local.load(paper, "kept")
    for rows in range(12):
        assert sum(c.n for c in local.counts(paper.sample(rows, replace=True), "x", "y")) == rows
    assert len(local.query(TABLES)) <= before + 9
    assert local.tau(pgdep.Query(f"SELECT * FROM {kept} WHERE x > 1"), "x", "y").n == 3


def test_the_server_uses_pgvector_if_it_has_it(local):
    unused = "SELECT FROM pg_available_extensions WHERE name = $1 AND installed_version IS NULL"
    assert (local.query(unused, ["vector"]), local.query(unused, ["citext"])) == ([], [{}])


def test_related_frames(local):
    parents = polars.DataFrame({"id": range(6), "x": list("aaabbb")})
    children = polars.DataFrame({"id": [*range(6)] * 2, "y": list("pppqqq") * 2})
    found = local.related(parents, "x", children, "y", via="id", parent_key="id")
    assert (found.parents, found.children) == (6, 12)


def test_a_file_is_read_again_once_it_changes(local, tmp_path):
    path = tmp_path / "pg_class.csv"
    path.write_text("x,y\na,p\na,p\nb,q\n")
    assert local.tau(path, "x", "y").n == local.tau(str(path), "x", "y").n == 3
    assert len(local.query(f"{TABLES} AND relname ~ '^pg_class'")) == 1
    path.write_text("x,y\na,p\n")
    assert local.tau(path, "x", "y").n == 1


@pytest.mark.parametrize("source", [[1, 2], pandas.Series([1]), pandas.DataFrame()], ids=type)
def test_other_objects_are_refused(local, source):
    with pytest.raises(pgdep.BadInput, match=r"not a source|cannot read the data frame"):
        local.scan(source)


def test_nothing_is_uploaded_to_a_real_database(db, paper, tmp_path):
    for source in (paper, tmp_path / "a.csv"):
        with pytest.raises(pgdep.BadInput, match=r"pgdep\.local\(\)"):
            db.drivers(source, "y")


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_load_that_is_stopped_leaves_no_copy(tmp_path, number):
    path, scratch = tmp_path / "big.csv", tmp_path / "scratch"
    scratch.mkdir()
    path.write_text("a,b\n" + "".join(f"{n}.5,{n}x\n" for n in range(300_000)))

    with subprocess.Popen(
        [sys.executable, "-m", "pgdep", "scan", path],
        cwd=ROOT,
        env={**os.environ, "TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(lambda: any(scratch.glob("*/rows.csv")))
        # By now DuckDB is at work.
        time.sleep(0.1)
        process.send_signal(number)
        assert process.stderr.read() == ("Cancelled.\n" if number == signal.SIGINT else "")
    wait_until(lambda: not any(scratch.iterdir()))
