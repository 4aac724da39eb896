"""Random parents and children, by the recipes of Rattigan and Jensen's paper and harder ones."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from scipy.stats import norm

import pgdep

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
#: Draws some parents' numbers of children, their x, and a hidden trait that is 0 or 1.
Recipe = Callable[[np.random.Generator, int], tuple[Ints, Floats, Floats]]


def _coins(rng: np.random.Generator, chance: Floats | float, parents: int) -> Floats:
    return (rng.random(parents) < chance).astype(float)


def unrelated(rng: np.random.Generator, n: int) -> tuple[Ints, Floats, Floats]:
    return rng.integers(1, 21, n), _coins(rng, 0.5, n), _coins(rng, 0.5, n)


def heavy_tail(rng: np.random.Generator, n: int) -> tuple[Ints, Floats, Floats]:
    degree = np.minimum(1000, rng.random(n) ** (-1 / 1.2)).astype(np.int64)
    return degree, _coins(rng, expit(np.log(degree) - 0.7), n), _coins(rng, 0.5, n)


def disparity(rng: np.random.Generator, n: int) -> tuple[Ints, Floats, Floats]:
    x = _coins(rng, 0.2, n)
    return rng.integers(1, np.where(x == 1, 5, 21)), x, _coins(rng, 0.5, n)


def confounded(rng: np.random.Generator, n: int) -> tuple[Ints, Floats, Floats]:
    degree = rng.integers(1, 21, n)
    return degree, _coins(rng, degree / 21, n), _coins(rng, degree / 21, n)


def collider(rng: np.random.Generator, n: int) -> tuple[Ints, Floats, Floats]:
    x, hidden = _coins(rng, 0.5, n), _coins(rng, 0.5, n)
    return rng.integers(1, 11, n) + (5 * x + 5 * hidden).astype(np.int64), x, hidden


def sloped(rng: np.random.Generator, n: int) -> tuple[Ints, Floats, Floats]:
    degree = rng.integers(1, 21, n)
    return degree, 0.04 * degree + rng.normal(size=n), _coins(rng, 0.5, n)


class Design(NamedTuple):
    """Children are coins whose siblings correlate by `clustering`, or uniform if it is None."""

    name: str
    recipe: Recipe
    clustering: float | None
    effect: float = 0
    parents: int = 200


REPLICATED = (
    Design("Independent children", unrelated, 0),
    Design("Siblings correlate 0.6", unrelated, 0.6),
    Design("Siblings correlate 0.2", unrelated, 0.2),
    Design("Siblings correlate 0.05", unrelated, 0.05),
    Design("0.6, only 20 parents", unrelated, 0.6, parents=20),
    Design("0.6, heavy-tailed degree", heavy_tail, 0.6),
    Design("Independent, x lowers degree", disparity, 0),
    Design("0.6, degree confounds", confounded, 0.6),
    Design("0.6, degree is a collider", collider, 0.6),
    Design("Effect 0.08, independent", unrelated, 0, 0.08),
    Design("Effect 0.775, independent", unrelated, 0, 0.775),
    Design("Effect 0.2, siblings 0.6", unrelated, 0.6, 0.2),
    Design("Effect 0.1, siblings 0.2", unrelated, 0.2, 0.1),
    Design("Effect 0.2, 0.6, heavy tail", heavy_tail, 0.6, 0.2),
)
AGGREGATED = (
    Design("x rises with degree", sloped, None),
    Design("binary x follows degree", confounded, None),
    Design("heavy tail, 5,000 parents", heavy_tail, None, parents=5000),
    Design("effect 0.04, binary x", confounded, None, 0.04),
)
AGGREGATES = ("sum", "max", "min", "avg", "count", "mode")

_TABLES = """
    CREATE TEMPORARY TABLE IF NOT EXISTS parents (id int PRIMARY KEY, x float8);
    CREATE TEMPORARY TABLE IF NOT EXISTS children (id int, y float8);
    TRUNCATE parents, children
"""
_CORRELATION = """
    SELECT corr(x, value) * sqrt(count(*) - 1) AS z
    FROM parents JOIN (SELECT id, {}(y) AS value FROM children GROUP BY id) AS aggregated USING (id)
"""


def draw(db: pgdep.Database, design: Design, rng: np.random.Generator) -> None:
    """Fill the temporary tables `parents` and `children` with one data set."""
    degree, x, hidden = design.recipe(rng, design.parents)
    parent = np.repeat(np.arange(design.parents), degree)
    if design.clustering is None:
        y = rng.random(len(parent)) + design.effect * x[parent]
    else:
        chance = 0.5 + np.sqrt(design.clustering) * (hidden - 0.5) + design.effect * (x - 0.5)
        y = _coins(rng, chance[parent], len(parent))
    db.connection.execute(_TABLES)
    for table, columns in (("parents", (np.arange(len(x)), x)), ("children", (parent, y))):
        db.query(
            f"INSERT INTO {table} SELECT * FROM unnest($1::text::int[], $2::text::float8[])",
            ["{" + ",".join(map(str, column.tolist())) + "}" for column in columns],
        )


def relationship(db: pgdep.Database, aggregate: str | None = None) -> pgdep.Relationship:
    """pgdep's answer on the data set that was drawn last."""
    bins = {"y": [0.2, 0.5]} if aggregate == "mode" else None
    return db.related("parents", "x", "children", "y", aggregate, via="id", bins=bins)


def correlation_p(db: pgdep.Database, aggregate: str) -> float:
    """The paper's naive test of an aggregate: is its correlation with x zero?"""
    return float(2 * norm.sf(abs(db.query(_CORRELATION.format(aggregate))[0]["z"])))
