"""Files as people save them give the clean file's table, or an error that names the cause."""

import csv
import gzip
import io
from datetime import UTC, date, datetime, time
from decimal import Decimal
from itertools import count
from pathlib import Path

import duckdb
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import pgdep
from pgdep.files import is_file_name
from pgdep.files.loading import read

CLEAN = "zip,town,price,day\n01234,Zoë,1234.5,2024-01-31\n99999,Bath,-2.25,2024-02-01\n"
CLEAN_COLUMNS = {
    "zip": ["01234", "99999"],
    "town": ["Zoë", "Bath"],
    "price": [1234.5, -2.25],
    "day": [date(2024, 1, 31), date(2024, 2, 1)],
}
table_numbers = count()


@pytest.fixture
def notes():
    return []


@pytest.fixture
def load(module_conn, tmp_path, notes):
    """Loads text or bytes as a file, and returns the table's values by column."""

    def run(content, name="data.csv", **options):
        path, table = tmp_path / name, f"file_{next(table_numbers)}"
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        with read(path, options, notes.append) as rows:
            rows.copy_to(module_conn, table)
        cursor = module_conn.execute(f"TABLE {table}")
        names = [column.name for column in cursor.description]
        return dict(zip(names, map(list, zip(*cursor, strict=True)), strict=True))

    return run


def columns_of(**columns):
    """A file with these columns of cells."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows([columns, *zip(*columns.values(), strict=True)])
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n", 2).rstrip(), None),
        (CLEAN.replace("\n", "\r"), None),
        (CLEAN.replace(",", "\t"), None),
        (CLEAN.replace(",", ";").replace(".", ",").replace("1234,5", "1.234,5"), None),
        (CLEAN.replace(",", " ,\xa0").replace("ë", "e\u0308"), None),
        (CLEAN.replace("\n", ",\n\n  \n"), None),
        ("Towns,,,\n,,,\n" + CLEAN, "Left out 1 line above the header on line 3"),
        ("# a, b, c\nsep=,\n" + CLEAN, "Left out 2 lines above"),
        (CLEAN + ",,,\n,,,\n", "Left out 2 rows with no values"),
        (CLEAN + "Total,,1232.25,\n", "which is a total"),
        (CLEAN.replace("day\n", "day\n-,,€,-\n"), "a second header or units"),
        (CLEAN + "Source: a survey,,,\nIn part,,,\n", "a footer of 2 rows"),
        (CLEAN + "(2 rows),,,\n", "a footer of 1 row"),
        (CLEAN.replace("\n99999", "\nzip,town,price,day\n99999"), "1 repeat of the header"),
    ],
)
def test_other_savings_give_the_clean_table(load, notes, content, note):
    assert load(content) == CLEAN_COLUMNS
    assert [note in text for text in notes] == ([True] if note else [])


def test_gzip_encodings_and_odd_paths(load):
    assert load(gzip.compress(CLEAN.encode()), "[a] 50%*.CSV.GZ") == CLEAN_COLUMNS
    assert load(CLEAN.encode("cp1252"), encoding="cp1252") == CLEAN_COLUMNS
    assert load(CLEAN.encode("utf-16"), encoding="utf-16") == CLEAN_COLUMNS
    assert load(CLEAN.replace(",", "~"), delimiter="~") == CLEAN_COLUMNS


def test_spellings(load):
    cases = {
        "grouped": (["1,234.5", "$2", "(3)"], [1234.5, 2, -3]),
        "signs": (["\u22121.5", "2-", "+.5"], [-1.5, -2, 0.5]),
        "exponent": (["1.5e3", "1e-05", "inf"], [1500, 1e-5, float("inf")]),
        "long": (["9007199254740993", "2.0", "1"], [9007199254740993, 2, 1]),
        "longer": (["12345678901234567890", "12345678901234567891", "1"], None),
        "codes": (["1E5", "10E4", "2E3"], None),
        "currencies": (["$1", "€1", "$2"], None),
        "absent": (["1.5", "#DIV/0!", "2"], [1.5, None, 2]),
        "top": (["1", "2", "3+"], None),
        "cards": (["10", "J", "Q"], None),
        "screens": (["4K", "8K", "2K"], None),
        "month": (["2024-02", "Feb 2024", "February 2024"], [date(2024, 2, 1)] * 3),
        "country": (["NA", "NULL", "NO"], None),
        "versions": (["1.2.10", "1.2.1", "2.1.11"], None),
        "truth": (["TRUE", "false", ""], [True, False, None]),
        "named": (["31 Jan 2024", "January 31, 2024", "31-Jan-24"], [date(2024, 1, 31)] * 3),
        "dmy": (["31.01.2024", "31/01/24", "2024/1/31"], [date(2024, 1, 31)] * 3),
        "moment": (
            ["1/31/2024 1:05 PM", "2024-01-31T13:05:00", "2024-01-31 14:05:00 +01:00"],
            [datetime(2024, 1, 31, 13, 5)] * 3,
        ),
        "clock": (["13:05", "1:05 pm", "13:05:00.0"], [time(13, 5)] * 3),
    }
    loaded = load(columns_of(**{name: cells for name, (cells, _) in cases.items()}))
    assert loaded == {name: values or cells for name, (cells, values) in cases.items()}
    assert type(loaded["long"][1]) is int


def test_another_column_settles_an_ambiguous_one(load):
    loaded = load("a;b;c;d\n1.234;1,5;01/02/2024;13/02/2024\n")
    assert (loaded["a"], loaded["c"]) == ([1234], [date(2024, 2, 1)])


def test_options_settle_what_the_file_cannot(load):
    content = "1.234;01/02/2024;?;1.10\n"
    options = {"decimal": "point", "date_order": "mdy", "missing": ["?"], "text": ["column_4"]}
    loaded = load(content, header_line=0, **options)
    assert list(loaded.values()) == [[1.234], [date(2024, 1, 2)], [None], ["1.10"]]
    assert load("a,b\n2023,2024\n1,2\n", header_line=2) == {"2023": [1], "2024": [2]}


def test_a_late_row_counts_toward_the_type(load, notes):
    loaded = load("a,b\n" + "1,x\n" * 30_000 + '007,"x,\n""y"""\n')
    assert (len(loaded["a"]), loaded["a"][-1], loaded["b"][-1]) == (30_001, "007", 'x,\n"y"')
    assert '"007"' in notes[0]


def test_names_are_made_legal_and_distinct(load, notes):
    long = "é" * 40
    loaded = load(f',a,a,a_2,xmin,{long}1,{long}2,"b\n%s"""\n' + "0,1,2,3,4,5,6,7\n")
    names = ["column_1", "a", "a_3", "a_2", "xmin_2", "é" * 31, "é" * 30 + "_2", 'b %s"']
    assert loaded == {name: [value] for value, name in enumerate(names)}
    assert len(notes) == 5


def test_lookalike_values_stay_apart_and_are_named(load, notes):
    assert load("a,b\nmale,1\nMALE,2\n")["a"] == ["male", "MALE"]
    assert '"MALE"' in notes[0]


def test_unquoted_tsv_keeps_its_quotes(load):
    assert load('a\tb\n"Hi" there\t1\n"open\t2\n')["a"] == ['"Hi" there', '"open']


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a b\n1 2\n", "delimiter=' '"),
        (CLEAN.encode("cp1252"), "encoding='cp1252'"),
        (CLEAN.encode("utf-16"), "encoding='utf-16'"),
        (CLEAN + "1,2,3,4,5\n", 'row 4 has more fields.*"1,2,3,4,5"'),
        ('a,b\n1,2\n3,"x\n' + "5,6\n" * 9, "row 3 has a quote"),
        ("a,b\n" + "5,6\n" * 9 + '3,"x', "row 11 has a quote"),
        ("39,Private,7\n50,Private,8\n", "header_line=0"),
        ("a,1,2,3\nb,4,5,6\n", "header_line=0"),
        (
            "a;b\n01/02/2024;1.234\n",
            '(?s)"01/02/2024".*"1.234".*date_order=.dmy., decimal=.point.; or ',
        ),
        (",".join(f"c{n}" for n in range(1100)) + "\n" + "0.5," * 1099 + "0.5", "1,000 numbers"),
        (",".join(f"c{n}" for n in range(1601)) + "\n", "1,601 columns"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_refusals_name_the_cause(load, content, cause):
    with pytest.raises(pgdep.BadInput, match=cause):
        load(content)


@pytest.mark.parametrize(
    ("content", "name", "options", "cause"),
    [
        (None, "gone.csv", {}, "no file"),
        ("x", "book.xlsx", {}, "cannot read .*book.xlsx"),
        (CLEAN, "a.csv", {"sheet": "one"}, "has no sheets"),
        (b"a,b\n\x81,1\n", "a.csv", {"encoding": "cp1252"}, "g=.utf-8.; or \\S+ or \\S+latin-1"),
        (gzip.compress(CLEAN.encode())[:-12], "cut.csv.gz", {}, "damaged"),
        (CLEAN, "text.parquet", {}, "text.parquet"),
        (CLEAN, "a.csv", {"encoding": "klingon"}, "unknown encoding"),
        (CLEAN, "a.csv", {"text": ["zap"]}, "not a column"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_unreadable_files(load, content, name, options, cause):
    with pytest.raises(pgdep.BadInput, match=cause):
        load(content, name, **options)


@settings(max_examples=15)
@given(
    st.lists(st.text("ab,;\t|\"'\n\\.#= é", max_size=6), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
)
def test_every_row_that_a_csv_writer_wrote_arrives(load, cells, delimiter):
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=delimiter)
    writer.writerows([("id", "cell"), *enumerate(cells)])
    expected = {"id": list(range(len(cells))), "cell": [cell.strip() or None for cell in cells]}
    assert load(buffer.getvalue()) == expected


def test_parquet_keeps_its_types(load, tmp_path):
    with duckdb.connect() as duck:
        duck.execute(f"""
            COPY (SELECT '007' AS code, '' AS blank, NULL::INT AS nothing, 1.50 AS price,
                         'nan'::DOUBLE::VARCHAR AS word, 18446744073709551615::UBIGINT AS big,
                         TIMESTAMPTZ '2024-01-31 12:00:00+01' AS moment, [1, 2] AS list,
                         {{'plan': 'pro'}} AS attrs)
            TO '{tmp_path}/data.parquet'
        """)
    (tmp_path / "data.parquet").rename(tmp_path / "da[t]a.parquet")
    assert load(None, "da[t]a.parquet") == {
        "code": ["007"],
        "blank": [""],
        "nothing": [None],
        "price": [Decimal("1.50")],
        "word": ["nan"],
        "big": [2**64 - 1],
        "moment": [datetime(2024, 1, 31, 11, tzinfo=UTC)],
        "list": ["[1, 2]"],
        "attrs": [{"plan": "pro"}],
    }


def test_real_file_matches_postgresql_own_reading(load, module_conn, real_data):
    module_conn.execute((real_data / "single/titanic.sql").read_text())
    packed = (real_data / "single/titanic.csv.gz").read_bytes()
    with module_conn.cursor().copy("COPY titanic FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(gzip.decompress(packed))
    expected = [
        tuple(float(value) if isinstance(value, Decimal) else value for value in row)
        for row in module_conn.execute("TABLE titanic")
    ]
    assert list(zip(*load(packed, "titanic.csv.gz").values(), strict=True)) == expected


def test_a_table_is_not_mistaken_for_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("orders", "adult.data"):
        (tmp_path / name).touch()
    names = ("orders", "shop.orders", "in/out", "./orders", "adult.data", "gone.CSV")
    assert [name for name in names if is_file_name(name)] == ["./orders", "adult.data", "gone.CSV"]


@pytest.mark.parametrize(
    ("name", "rows", "nulls", "first", "remark"),
    [
        ("marker_colon.csv", 110, 10, 1.25, '10 cells such as ":", read as NULL'),
        ("marker_mostly.csv", 300, 200, 1.25, '200 cells such as "**"'),
        ("marker_stars_few.csv", 101, 1, 1.25, '1 cell such as "**"'),
        ("int_marker_silent.tsv", 100, 10, 1037, '":"'),
        ("accounting_zero.csv", 100, 0, 0, None),
        ("accounting_neg.csv", 100, 0, -125.01, None),
        ("suffix_millions.csv", 100, 0, 1.25, 'numbers of "M"'),
        ("year_month.csv", 100, 0, date(2010, 1, 1), None),
        ("year_headings.csv", 30, 0, "Land 0", None),
        ("short_rows.csv", 4, 0, 1, "2 short rows"),
        ("r_write_table.tsv", 10, 0, 1, "no heading"),
        ("footer_note.csv", 100, 0, 1.25, "a footer of 1 row"),
        ("survey_two_headers.csv", 20, 0, 100, "a second header"),
        ("stray_date.csv", 101, 1, date(2020, 1, 1), '"1930"'),
        ("first_of_month.csv", 24, 0, date(2014, 1, 1), "one date a month"),
    ],
)
def test_files_as_they_are_published(load, notes, name, rows, nulls, first, remark):
    column, *_ = load((Path(__file__).with_name("files") / name).read_bytes(), name).values()
    values = [value for value in column if value is not None]
    assert (len(column), column.count(None), values[0]) == (rows, nulls, first)
    assert remark in notes[-1] if remark else not notes


def test_a_column_that_looks_numeric_is_not_text_in_silence(load, notes):
    loaded = load(
        columns_of(
            gross=[f"${n}.5{'KM'[n % 2]}" for n in range(30)],
            house=[f"{n}{'A' * (n % 9 == 0)}" for n in range(30)],
            zip=[f"{n * 997:05}" for n in range(30)],
        )
    )
    assert {type(value) for column in loaded.values() for value in column} == {str}
    causes = ["mixes K and M", "mixes bare numbers and A", 'such as "00000"']
    assert all(cause in note for cause, note in zip(causes, notes, strict=True))


def test_dates_saved_as_serial_numbers_are_pointed_out(load, notes):
    assert load("zip,Order date\n45001,45322\n45002,45323\n")["Order date"] == [45322, 45323]
    assert ['"Order date" may hold' in note for note in notes] == [True]


def test_rows_of_data_at_either_end_stay(load, notes):
    body = "".join(f"Land {'x' * n},{n},{'pq'[n % 2]}\n" for n in range(1, 21))
    loaded = load(f"name,size,kind\nAtlantis,,r\n{body}South Pole,,\n")
    assert (len(loaded["name"]), notes) == (22, [])
    unrated = "".join(f"Part {n}: the long return,\n" for n in range(21))
    assert len(load(f"film,rating\nUp,8\nAlien,9\n{unrated}")["film"]) == 23
    assert len(load("film,rating\nAlien: Covenant,6\nUp,8\nX: II,\n")["film"]) == 3


def test_a_spreadsheet_gives_the_clean_table(load, notes, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "d/m/yy"}) as book:
        towns = book.add_worksheet("Towns")
        towns.write("B1", "Prices by town")
        for place, (name, values) in enumerate(CLEAN_COLUMNS.items(), 1):
            towns.write_column(2, place, [name, *values])
        other = book.add_worksheet("Other")
        for place, values in enumerate([("n", 1, 2), ("ok", True, False), ("at", 1.234, 1e-7)]):
            other.write_column(0, place, values)
    assert load(None, "book.xlsx") == CLEAN_COLUMNS
    assert notes[0] == 'Read the sheet "Towns", and not "Other".'
    other = load(None, "book.xlsx", sheet="Other")
    assert other == {"n": [1, 2], "ok": [True, False], "at": [1.234, 1e-7]}
    with pytest.raises(pgdep.BadInput, match="sheet='Towns'; or sheet='Other'"):
        load(None, "book.xlsx", sheet="Twons")
