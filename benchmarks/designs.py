"""Random tables in which x says nothing about y, or a known little, for the calibration."""

import csv
import gzip
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import lfilter

Columns = dict[str, NDArray[Any]]


class Design(NamedTuple):
    """How to draw a table with the columns x and y, and what is asked of its p-values."""

    name: str
    draw: Callable[[Generator], Columns]
    #: With an effect, the percentage that is to be found at 0.01.
    power: float | None = None
    options: Mapping[str, Any] = {}


def zipf(levels: int, exponent: float = 0) -> NDArray[np.float64]:
    return np.arange(1.0, levels + 1) ** -exponent


def independent(rng: Generator, rows: int, **weights: Any) -> Columns:
    """Columns whose levels have these weights."""
    return {
        name: rng.choice(len(each), rows, p=np.divide(each, sum(each))).astype(str)
        for name, each in weights.items()
    }


def rare(rng: Generator, raised: float = 0.01, common: float = 0) -> Columns:
    """One value of y has 1% of the rows. x raises it in one group, or moves the common ones."""
    x = rng.integers(5, size=2000)
    is_rare = rng.random(2000) < np.where(x == 0, raised, (0.05 - raised) / 4)
    return {"x": x, "y": np.where(is_rare, 2, rng.random(2000) < 0.5 + common * (x == 0))}


def quantity(
    rng: Generator, rows: int = 300, levels: int = 2, shift: float = 0, spread: float = 0
) -> Columns:
    """Without levels, x follows Zipf's law."""
    x = rng.integers(levels, size=rows) if levels else np.minimum(rng.zipf(1.3, rows), 200)
    return {"x": x.astype(str), "y": rng.normal(size=rows) * (1 + spread * x) + shift * x}


def customers(
    rng: Generator,
    count: int = 300,
    rows: int = 10,
    own: float = 1,
    alike: float = 0.3,
    levels: int = 4,
    effect: float = 0,
    is_binary: bool = True,
) -> Columns:
    """A share `own` of rows have their customer's x. Without rows, sizes follow Pareto's law."""
    pareto = np.minimum(1000, 2 * rng.random(count) ** (-1 / 1.2)).astype(int)
    customer = np.repeat(np.arange(count), rng.integers(1, 2 * rows, count) if rows else pareto)
    if rng.random() < 0.5:
        rng.shuffle(customer)
    n = len(customer)
    theirs, others = rng.integers(levels, size=count)[customer], rng.integers(levels, size=n)
    x = np.where(rng.random(n) < own, theirs, others)
    y = alike**0.5 * rng.normal(size=count)[customer] + (1 - alike) ** 0.5 * rng.normal(size=n)
    y += effect * (x % 2 - 0.5)
    return {"customer": customer.astype(str), "x": x.astype(str), "y": y > 0 if is_binary else y}


def with_strata(rng: Generator, of_customer: bool, **options: Any) -> Columns:
    """z has five levels, and moves y."""
    table = customers(rng, is_binary=False, **options)
    n = len(table["x"])
    z = rng.integers(5, size=n)[table["customer"].astype(int) if of_customer else np.arange(n)]
    return {**table, "z": z, "y": table["y"] + z / 4 > 0.5}


def counted(rng: Generator) -> Columns:
    """The customers' rows, as counts."""
    table = customers(rng, own=0.98)
    cells, n = np.unique(np.stack([*table.values()]).astype(str), axis=1, return_counts=True)
    return {**dict(zip(table, cells, strict=True)), "n": n}


def labels(rng: Generator) -> Columns:
    """Six labels of the customer, for a scan."""
    table = customers(rng)
    customer = table["customer"].astype(int)
    return table | {f"x{number}": rng.integers(4, size=300)[customer] for number in range(5)}


def quarters(values: NDArray[np.float64]) -> NDArray[Any]:
    return np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)


def crossed(rng: Generator) -> Columns:
    customer, product = rng.integers(300, size=4000), rng.integers(100, size=4000)
    x, y = (
        rng.normal(size=300)[customer] + rng.normal(size=100)[product] + rng.normal(size=4000)
        for _ in "xy"
    )
    keys = {"customer": customer.astype(str), "product": product.astype(str)}
    return {**keys, "x": quarters(x), "y": y > 0}


def dated(x: NDArray[Any], y: NDArray[Any], rows_a_day: int = 1) -> Columns:
    return {"day": np.datetime64("2000-01-01") + np.arange(len(x)) // rows_a_day, "x": x, "y": y}


def panel(rng: Generator) -> Columns:
    """100 customers over 40 days, each with two random walks."""
    x, y = (quarters(rng.normal(size=(40, 100)).cumsum(0).ravel()) for _ in "xy")
    return {**dated(x, y, 100), "customer": (np.arange(4000) % 100).astype(str)}


def autoregressive(rng: Generator, phi: float) -> NDArray[np.float64]:
    """3,000 steps, of a random walk if phi is 1."""
    return np.array(lfilter([(1 - phi**2) ** 0.5 or 1], [1, -phi], rng.normal(size=3500))[500:])


def series(rng: Generator, phi: float, effect: float = 0, in_halves: bool = False) -> Columns:
    x = autoregressive(rng, phi)
    y = effect * x + autoregressive(rng, phi)
    return dated(x > np.median(x), y > np.median(y)) if in_halves else dated(x, y)


def smooth(rng: Generator) -> Columns:
    """Two curves, whose steps are themselves alike for a while."""
    return dated(*(autoregressive(rng, 0.95).cumsum() for _ in "xy"))


def undated(rng: Generator) -> Columns:
    return {name: autoregressive(rng, 1) for name in "xy"}


def sticky(rng: Generator) -> Columns:
    """Categories that are drawn again at 2% of the rows."""
    x, y = (rng.integers(k, size=3000)[(rng.random(3000) < 0.02).cumsum()] for k in (4, 3))
    return dated(x, y)


def periods(rng: Generator) -> Columns:
    """x and the level of y are drawn again every 20 rows, which no column tells."""
    period = np.arange(3000) // 20
    y = 0.6 * rng.normal(size=150)[period] + rng.normal(size=3000)
    return dated(rng.integers(6, size=150)[period], y > 0)


def switch(rng: Generator, phi: float = 0, drift: float = 0, effect: float = 0) -> Columns:
    """x changes once, halfway."""
    x = np.arange(3000) >= 1500
    y = autoregressive(rng, phi) + drift * autoregressive(rng, 0.99) + effect * x
    return dated(x, y > np.median(y))


def planted_in_adult(data: Path) -> Design:
    """5,000 people's race against the occupations of 5,000 others, and a new one in one group."""
    with gzip.open(data / "single/adult.csv.gz", "rt") as lines:
        people = np.array([(row["race"], row["occupation"]) for row in csv.DictReader(lines)])

    def draw(rng: Generator) -> Columns:
        x, y = (rng.choice(column, 5000, replace=False) for column in people.T)
        is_planted = rng.random(5000) < np.where(x == "Black", 0.03, 0.003)
        return {"x": x, "y": np.where(is_planted, "planted", y)}

    # The power of the same two scores on these data sets, computed in numpy.
    return Design("rare value: planted in adult", draw, 71.5)


def _rows(name: str, rows: int, **weights: Any) -> Design:
    given = {"given": "z"} if "z" in weights else {}
    return Design(f"rows: {name}", partial(independent, rows=rows, **weights), options=given)


_GIVEN = {"given": "z"}
DESIGNS = (
    _rows("5 x 4", 500, x=zipf(5), y=zipf(4)),
    _rows("y of 80/15/4/1%", 500, x=zipf(5), y=[80, 15, 4, 1]),
    _rows("Zipf x, y of 98/2%", 300, x=zipf(200, 1), y=[98, 2]),
    _rows("Zipf x and y", 300, x=zipf(200, 1), y=zipf(30, 1.5)),
    _rows("3 x 2 in 10 rows", 10, x=zipf(3), y=zipf(2)),
    _rows("100 x 100", 300, x=zipf(100), y=zipf(100)),
    _rows("given 5 strata", 400, x=zipf(3), y=[80, 15, 5], z=zipf(5)),
    _rows("given 100 strata", 300, x=zipf(2), y=zipf(2), z=zipf(100)),
    Design("rare value: no effect", rare),
    Design("rare value: raised", partial(rare, raised=0.04), 98),
    Design("rare value: the common ones move", partial(rare, common=0.1), 58),
    Design("quantity: 5 groups", partial(quantity, levels=5)),
    Design("quantity: Zipf groups", partial(quantity, levels=0)),
    Design("quantity: a shift", partial(quantity, shift=0.4), 67),
    Design("quantity: a weak trend", partial(quantity, rows=500, levels=10, shift=0.07), 59),
    Design("quantity: a wider spread", partial(quantity, rows=400, spread=0.5), 76),
    Design("entity: x determined", customers),
    Design("entity: 2% of x redrawn", partial(customers, own=0.98)),
    Design("entity: 10% of x redrawn", partial(customers, own=0.9)),
    Design("entity: 45% of x redrawn", partial(customers, own=0.55)),
    Design("entity: x of 100 levels", partial(customers, levels=100)),
    Design("entity: y a quantity", partial(customers, own=0.55, is_binary=False)),
    Design("entity: Pareto sizes", partial(customers, rows=0)),
    Design("entity: Pareto sizes, 10% redrawn", partial(customers, rows=0, own=0.9)),
    Design("entity: 40 of them", partial(customers, count=40, rows=75)),
    Design("entity: 15 of them", partial(customers, count=15, rows=200)),
    Design("entity: crossed", crossed),
    Design("entity: a walk in each", panel),
    Design("entity: given a column of it", partial(with_strata, of_customer=True), None, _GIVEN),
    Design("entity: given another column", partial(with_strata, of_customer=False), None, _GIVEN),
    Design("entity: weights", counted, None, {"weight": "n"}),
    Design("entity: a sample", partial(customers, rows=20), None, {"sample": 0.5}),
    Design("entity: the least q of a scan", labels),
    Design("entity: x free, an effect", partial(customers, own=0, effect=0.17), 75),
    Design("entity: y free, an effect", partial(customers, alike=0, effect=0.17), 51),
    Design(
        "entity: y free, 60 of them",
        partial(customers, count=60, rows=50, alike=0, effect=0.17),
        29,
    ),
    Design("time: independent rows", partial(series, phi=0)),
    Design("time: walks", partial(series, phi=1)),
    Design("time: walks, as stored", undated),
    Design("time: walks, in halves", partial(series, phi=1, in_halves=True)),
    Design("time: smooth curves", smooth),
    Design("time: AR 0.99", partial(series, phi=0.99)),
    Design("time: AR 0.9", partial(series, phi=0.9)),
    Design("time: AR 0.9, in halves", partial(series, phi=0.9, in_halves=True)),
    Design("time: sticky categories", sticky),
    Design("time: shared periods", periods),
    Design("time: a switch, AR 0.9", partial(switch, phi=0.9)),
    Design("time: a switch, AR 0.99", partial(switch, phi=0.99)),
    Design("time: a switch, a faint drift", partial(switch, drift=0.15)),
    Design("time: a switch, a walk", partial(switch, phi=1)),
    Design("time: independent rows, an effect", partial(series, phi=0, effect=0.12), 64),
    Design("time: walks, an effect", partial(series, phi=1, effect=0.2), 95),
    Design("time: a switch, an effect", partial(switch, effect=0.17), 72),
    Design("time: a switch, AR 0.9, an effect", partial(switch, phi=0.9, effect=0.8), 88),
)
