"""Random bins, each written in the bins language beside a plain Python evaluation of it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import pairwise

from hypothesis import strategies as st

TOLL = "none: 0; low: (0, 3]; medium: (3, 10]; high: > 10"
AWKWARD = [
    *("it's", 'say "no"', "100%", "%s", "%1$I", "$1", "$$", "a;b", "a: b", "--", "/*", "\\"),
    *("\\'", "two\nlines", " padded ", "NULL", "null", "東京", "é", "(0,3]", "?", "{x}", "007"),
]
labels = st.sampled_from(AWKWARD) | st.text("abcXYZ 12", min_size=1, max_size=4)


@dataclass
class Case:
    spec: str
    sql_type: str
    values: list
    tests: dict[str, Callable]

    def label(self, value):
        if value is None:
            return None
        if value != value:
            return "NaN"
        return next((name for name, test in self.tests.items() if test(value)), "outside")

    def __repr__(self):
        return f"{self.spec!r} on {self.sql_type}"


def quoted(text):
    return '"' + text.replace('"', '""') + '"'


def between(low, high, brackets):
    def test(value):
        above = low is None or value > low or (value == low and brackets[0] == "[")
        below = high is None or value < high or (value == high and brackets[1] == "]")
        return above and below

    return test


def written(low, high, brackets):
    if low is None:
        return f"<{'=' * (brackets[1] == ']')} {high}"
    if high is None:
        return f">{'=' * (brackets[0] == '[')} {low}"
    return f"{brackets[0]}{low}, {high}{brackets[1]}"


_hundredths = st.integers(-2000, 2000).map(lambda n: Decimal(n).scaleb(-2))
_near = [Decimal(step) for step in ("0", "0.01", "-0.01", "0.005", "-0.001")]
# For each type: its edges, and the steps from an edge to the values that are tried.
_TYPES = {
    "integer": (_hundredths | st.integers(-20, 20).map(Decimal), [0, 1, -1]),
    "decimal(18,3)": (_hundredths, _near),
    "double precision": (_hundredths, [*_near, Decimal("1e-9")]),
    "date": (st.dates(date(1950, 1, 1), date(2050, 1, 1)), [timedelta(d) for d in (0, 1, -1)]),
    "timestamp": (
        st.integers(0, 10**9).map(lambda s: datetime(2000, 1, 1) + timedelta(seconds=s)),
        [timedelta(seconds=s) for s in (0, 1, -0.5)],
    ),
}
NUMBERS = list(_TYPES)[:3]


@st.composite
def _edges(draw, types):
    """A type, edges as written, the same edges as compared, and values around them."""
    sql_type = draw(st.sampled_from(types))
    points, steps = _TYPES[sql_type]
    edges = sorted(draw(st.sets(points, min_size=1, max_size=5)))
    values = [edge + step for edge in edges for step in steps]
    if sql_type == "integer":
        values = [*map(int, values), 2**31 - 1, 1 - 2**31]
    if sql_type == "double precision":
        values = [*map(float, values), -0.0, float("inf"), float("-inf"), float("nan")]
        return sql_type, edges, [*map(float, edges)], [*values, None]
    return sql_type, edges, edges, [*values, None]


@st.composite
def ranges(draw, types=tuple(_TYPES)):
    """Named ranges and single values, with gaps, in any order."""
    sql_type, edges, compared, values = draw(_edges(types))
    owners = [draw(st.sampled_from(["below", "above", "itself", "nobody"])) for _ in edges]
    pieces = [
        (str(edge), between(point, point, "[]"))
        for edge, point, owner in zip(edges, compared, owners, strict=True)
        if owner == "itself"
    ]
    stops = [(None, None, ""), *zip(edges, compared, owners, strict=True), (None, None, "")]
    for (low, start, first), (high, end, second) in pairwise(stops):
        brackets = "(["[first == "above"] + ")]"[second == "below"]
        pieces.append((written(low, high, brackets), between(start, end, brackets)))
    pieces = draw(st.permutations(pieces))[draw(st.integers(0, 1)) :]
    names = draw(st.lists(labels, min_size=len(pieces), max_size=len(pieces), unique=True))
    named = dict(zip(names, pieces, strict=True))
    spec = "; ".join(f"{quoted(name)}: {text}" for name, (text, _) in named.items())
    return Case(spec, sql_type, values, {name: test for name, (_, test) in named.items()})


@st.composite
def cut_points(draw, types=tuple(_TYPES)):
    sql_type, edges, compared, values = draw(_edges(types))
    names = [f"({low},{high}]" for low, high in pairwise(["", *edges])] + [f"({edges[-1]},)"]
    tests = [between(low, high, "(]") for low, high in pairwise([None, *compared, None])]
    spec = f"[{', '.join(map(str, edges))}]"
    return Case(spec, sql_type, values, dict(zip(names, tests, strict=True)))


@st.composite
def groups(draw):
    values = draw(st.lists(labels | st.just(""), min_size=2, max_size=8, unique=True))
    names = draw(st.lists(labels, min_size=1, max_size=min(3, len(values) - 1), unique=True))
    members = {name: values[1:][i :: len(names)] for i, name in enumerate(names)}
    spec = "\n".join(f"{quoted(name)}: {', '.join(map(quoted, members[name]))}" for name in names)
    tests = {name: members[name].__contains__ for name in names}
    return Case(spec, "text", [*values, None], tests)


cases = ranges() | cut_points() | groups()
numeric_cases = ranges(NUMBERS) | cut_points(NUMBERS)

_scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-3, 12),
    st.floats(allow_nan=False, allow_infinity=False),
    st.sampled_from([10**30, "none", "month", "hour", "NaN", "Infinity", "2024-01-01", "outside"]),
    st.sampled_from(["(0,3]", "[3,)", "(,)", "[1,0]", "[NaN,1]", '["1","2")', "empty", "(a,b)"]),
    st.text("()[],\"\\0123.-e '", max_size=7),
    labels,
)
# Values of any shape, weighted towards those that nearly describe bins.
json_values = st.recursive(
    _scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(labels, inner, max_size=3),
    max_leaves=5,
)
