"""Reading the bins language and its JSON, and the command that prints them."""

import json
from datetime import date
from decimal import Decimal

import numpy as np
import pytest
from binning import TOLL, cases, json_values
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from pgdep import BadInput, Bins
from pgdep.bins import BinsError, to_json
from pgdep.cli import main

TOLL_JSON = {"none": "[0,0]", "low": "(0,3]", "medium": "(3,10]", "high": "(10,)"}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (TOLL, TOLL_JSON),
        (json.dumps(TOLL_JSON), TOLL_JSON),
        ("a: < -1.5\r\nb: >= 1e3;", {"a": "(,-1.5)", "b": "[1000,)"}),
        ("a: (-inf, 0); b: [0, inf)", {"a": "(,0)", "b": "[0,)"}),
        ("west: CA, OR; east: {NY}", {"west": ["CA", "OR"], "east": ["NY"]}),
        ("big city: New York, 'Paris; TX'", {"big city": ["New York", "Paris; TX"]}),
        ("boston: 02134, 10001", {"boston": ["02134", "10001"]}),
        ("codes: 98, 99; real: [0, 90]", {"codes": [98, 99], "real": "[0,90]"}),
        ("old: < 2024-01-01 08:30", {"old": "(,2024-01-01 08:30:00)"}),
        ("18, 35, 65", [18, 35, 65]),
        ("[2.5]", [2.5]),
        ("[0.12345678901234567890]", ["0.12345678901234567890"]),
        ("2024-01-01 08:30, 2024-02-01", ["2024-01-01 08:30:00", "2024-02-01"]),
        ("5", 5),
        ("quantiles(4)", 4),
        (" Month ", "month"),
        ("none", "none"),
    ],
)
def test_specs_compile_to_json(spec, expected):
    assert Bins.parse(spec).to_json() == expected


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("a: (0, 3]; ^b: [3, 4)", "'a' and 'b' overlap"),
        ("a: > 0; ^b: 7", "overlap"),
        ("a: x, y; ^b: y", "overlap"),
        ("a: 1; ^b: 1.0", "overlap"),
        ("a: < 2024-01-02 00:01; ^b: >= 2024-01-02", "overlap"),
        ("a: (0, 3^; b: 4", r"expected '\)' or '\]'"),
        ("a: (0^; 3]", "expected ','"),
        ("^a: (3, 0]", "is empty"),
        ("^a: (3, 3]", "is empty"),
        ("a: (0, ^three]", "not a number"),
        ("a: (0, ^2024-01-01]", "but 0 is not"),
        ("a: > ^2024-02-30", "not a number"),
        ("a: 1; ^a: 2", "used twice"),
        ("^outside: 1", "reserved"),
        ("a: 1, ^NULL", "NULL stays NULL"),
        ("a: ^'x", "never closed"),
        ("a: ^1 b: 2", "expected ';'"),
        ("a: 1\nb:^", "line 2, column 3"),
        ("3, ^2", "must ascend"),
        ("^1", "from 2 to 1000"),
        ("^2.5", "whole number"),
        ("^weekly", "expected a name"),
        ('{"a": ^}', "invalid JSON"),
    ],
)
def test_errors_point_at_the_place(marked, message):
    with pytest.raises(BinsError, match=message) as caught:
        Bins.parse(marked.replace("^", ""))
    assert caught.value.position == marked.index("^")
    line, caret = caught.value.message.splitlines()[-2:]
    assert line[len(caret) - 1 :] == marked.partition("^")[2]


@pytest.mark.parametrize(
    "spec",
    ["", "[" * 10**5, '{"a":' * 10**5, "1" * 10**5, "a:" + " " * 10**5, str(list(range(1000)))],
    ids=["empty", "brackets", "objects", "digits", "blanks", "1001 bins"],
)
def test_empty_and_oversized_specs_are_refused(spec):
    with pytest.raises(BinsError) as caught:
        Bins.parse(spec)
    assert len(str(caught.value)) < 500


def test_every_form_of_a_rule_is_accepted():
    rules = {
        "a": Bins.parse(TOLL),
        "b": TOLL,
        "c": np.array([1, 2]),
        "d": (date(2024, 1, 1),),
        "e": [Decimal("0.10")],
        "f": {"west": {"OR", "CA"}},
    }
    assert to_json(rules) == {
        **{"a": TOLL_JSON, "b": TOLL_JSON, "c": [1, 2], "d": ["2024-01-01"], "e": ["0.10"]},
        "f": {"west": ["CA", "OR"]},
    }
    with pytest.raises(BadInput, match="cannot be written as JSON"):
        to_json({"a": [float("nan")]})


def assert_usable(bins):
    assert Bins.from_json(bins.to_json()).to_json() == bins.to_json()
    if bins.bins:
        assert bins.sql("v").startswith("CASE")


fragments = st.sampled_from(
    [*"()[]{},;:<>='\"\n -.\\\0\ud800", "a", "b: ", "1", "0.5", "1e999", "inf", "2024-01-01", "٣"]
)


@st.composite
def damaged_specs(draw):
    spec = draw(cases).spec
    start = draw(st.integers(0, len(spec)))
    return spec[:start] + draw(fragments) + spec[start + draw(st.integers(0, 3)) :]


@settings(max_examples=500)
@given(st.lists(fragments, max_size=12).map("".join) | damaged_specs() | st.text(max_size=20))
def test_any_text_gives_bins_or_a_located_error(text):
    try:
        bins = Bins.parse(text)
    except BinsError as error:
        assert error.position is None or 0 <= error.position <= len(text)
        assert str(error).encode()
    else:
        assert_usable(bins)


@settings(max_examples=300)
@given(json_values)
def test_any_json_gives_bins_or_an_error(value):
    try:
        bins = Bins.from_json(value)
    except BinsError as error:
        assert error.sqlstate == "22023"
    else:
        assert_usable(bins)


def run(*arguments):
    return CliRunner().invoke(main, ["bins", *arguments])


def test_the_command_prints_json_or_sql():
    assert json.loads(run(TOLL).stdout) == TOLL_JSON
    assert json.loads(run("-5,0", "--column", "t", "--format", "json").stdout) == {"t": [-5, 0]}
    result = run(TOLL, "--column", "toll", "--dialect", "oracle", "--style", "least_greatest")
    assert result.stdout.strip() == Bins.parse(TOLL).sql("toll", "oracle", "least_greatest")
    assert "1 = none, 2 = low, 3 = medium, 4 = high, 0 = outside" in result.stderr


def test_the_command_points_at_a_fault():
    result = run("a: (0; 3]")
    assert result.exit_code == 1
    assert "  a: (0; 3]\n       ^" in result.stderr
