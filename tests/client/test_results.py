"""Results as tables for people, data frames, CSV and JSON."""

import csv
import io
import json
import shlex
from dataclasses import dataclass

import pytest

from pgdep import Result, Row, display, remedies
from pgdep.cli.output import Output


@dataclass(frozen=True, repr=False)
class Finding(Row):
    spare = ("lambda",)

    x: str
    lambda_: float | None = 0.25
    note: str | None = None


def findings(*names, **values):
    return Result(Finding, [Finding(name, **values) for name in names])


@pytest.mark.parametrize(
    ("value", "text"),
    [
        *((0.12345, "0.123"), (-1e-17, "0.000"), (0.0002, "2e-04"), (0.9998, ">0.999")),
        *((1.0, "1.000"), (12345.6, "12,346"), (1234, "1,234"), (True, "yes"), (None, "")),
    ],
)
def test_rounding_never_fakes_zero_or_one(value, text):
    assert display.cell("mu", {"mu": value}) == text


def test_a_p_value_is_never_zero():
    assert [display.p_value(0.0312), display.p_value(2.5e-7)] == ["0.031", "2.5e-07"]
    assert [display.p_value(0.0), display.p_value(1.23e-40)] == ["<1e-99", "1.2e-40"]


def test_a_long_result_says_what_it_leaves_out_and_gives_each_note_once():
    text = repr(findings(*(f"column_{number}" for number in range(25)), note="Binned."))
    assert "column_19" in text
    assert "column_20" not in text
    assert "First 20 of 25 rows" in text
    assert text.count("Binned.") == 1
    assert repr(findings()) == "No rows."


def test_each_remark_is_printed_once_and_marked_unless_all_rows_have_it():
    def noted(x, *texts):
        return Finding(x, note=" ".join(texts), notes=[{"text": text} for text in texts])

    rows = [noted("a", "All.", "Some."), noted("b", "All."), noted("c", "One.", "Some.", "All.")]
    view = Result(Finding, rows).view()
    assert [row["note"] for row in view.rows] == ["[1]", "", "[2,1]"]
    assert view.footer == ["All.", "[1] Some.", "[2] One."]
    assert Result(Finding, rows[1:2]).view().columns == ["x", "lambda"]


def test_a_remedy_is_worded_for_the_interface():
    options = [{"bins": {"it's": 10}}, {"parent_key": ["a", "b,c"], "via": None, "refine": True}]
    row = Finding("a", note="Try", notes=[{"text": "Try", "options": options}])
    assert row.view().footer == [
        """Try: bins={"it's": 10}; or parent_key=['a', 'b,c'], refine=True."""
    ]
    with remedies.as_flags():
        assert shlex.split(row.view().footer[0]) == [
            *("Try:", "--bins", """{"it's":10};""", "or", "--parent-key", 'a,"b,c"', "--refine.")
        ]


def test_a_narrow_terminal_loses_spare_columns_only():
    view = findings("a_long_column_name").view()
    assert "0.250" in view.text(80)
    assert view.text(20).split()[::2] == ["x", "a_long_column_name"]


def test_text_stays_text():
    result = findings("<b>[red]:smile:\x1b[2J", note="<script>")
    assert "<b>[red]:smile:\\x1b[2J" in repr(result)
    for page in (result._repr_html_(), result[0]._repr_html_()):
        assert "&lt;b&gt;" in page
        assert "<script>" not in page


def test_data_frames_use_the_sql_names():
    assert findings("a", "b").to_pandas()["lambda"].tolist() == [0.25, 0.25]
    assert list(findings().to_pandas()) == ["x", "lambda", "note"]
    mixed = Result(Finding, [Finding("a", None), Finding("b", 1), Finding("c", 0.5)]).to_polars()
    assert mixed["lambda"].to_list() == [None, 1, 0.5]
    assert findings().to_polars().columns == Finding("a").to_polars().columns == mixed.columns


def test_csv_is_safe_in_a_spreadsheet(capsys):
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "-1+2"]
    harmless = ["-1.5", "a=b", 'a,"b"\nc']
    Output("csv").show(findings(*formulas, *harmless, lambda_=-0.5))
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert [row["x"] for row in rows] == ["'" + text for text in formulas] + harmless
    assert rows[0]["lambda"] == "-0.5"


def test_json_is_a_list_of_unchanged_rows(capsys):
    Output("json").show(Finding("=1", 1 / 3))
    row = {"x": "=1", "lambda": 1 / 3, "note": None}
    assert json.loads(capsys.readouterr().out) == [row]
