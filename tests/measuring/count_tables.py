"""Count tables as matrices whose rows are x, with their measures from the definitions."""

from collections import Counter
from fractions import Fraction
from itertools import combinations_with_replacement, product
from math import factorial, perm, prod

import numpy as np
import pytest
from hypothesis import strategies as st

# Table 1 and the two tables of section 3 in Piatetsky-Shapiro and Matheus.
TABLE_1 = [[2, 0], [1, 1], [0, 1]]
CHILDREN = [[5363, 0], [524, 238]]
WOMEN = [[4803, 560], [435, 327]]


def transposed(matrix):
    return [list(column) for column in zip(*matrix, strict=True)]


def occurring(matrix):
    """Without the levels that hold no row."""
    return transposed(filter(any, transposed(filter(any, matrix))))


def load(db, *strata, name="t", rows=False):
    """A table (z, x, y, n) of cells, or with `rows` a table (z, x, y) of single rows."""
    cells = [(z, *at, n) for z, matrix in enumerate(strata) for at, n in np.ndenumerate(matrix)]
    db.query(f"DROP TABLE IF EXISTS {name} CASCADE")
    db.query(
        f"""CREATE TABLE {name} AS SELECT z, x, y {"" if rows else ", n"}
            FROM unnest($1::int[], $2::int[], $3::int[], $4::bigint[]) AS cells (z, x, y, n)
            {", generate_series(1, n)" if rows else ""}""",
        np.array(cells).T.tolist(),
    )


def measured(db, *strata):
    load(db, *strata)
    return db.tau("t", "x", "y", weight="n", given="z" if len(strata) > 1 else None)


def sums(db):
    """The internal sums of the loaded cells, which hold the cumulants."""
    return db.query(
        """SELECT ((pgdep._table_sums(pgdep._labelled_cells(pgdep._new_request(
               '', 't', weight => 'n',
               given => (SELECT '{z}'::text[] FROM t WHERE z > 0 LIMIT 1)), '{x}', 'y'))).forward).*
        """
    )[0]


def close(expected, rel=1e-9, abs=1e-12):
    """Fractions as floats; None matches only None."""
    if expected is None or isinstance(expected, str | bool | list):
        return expected
    return pytest.approx(float(expected), rel=rel, abs=abs)


def assert_has(row, expected, **tolerance):
    values = row if isinstance(row, dict) else row.to_dict()
    for name, value in expected.items():
        assert values[name] == close(value, **tolerance), f"{name}: {values[name]}, not {value}"


def agreement(matrix):
    """N times pdep, by equation 3."""
    return sum(Fraction(n * n, sum(row)) for row in matrix for n in row if n)


def entropy(counts):
    """Times the number of rows. log1p keeps a level that holds nearly all of them exact."""
    return sum(n * np.log1p((sum(counts) - n) / n) for n in counts if n)


def definitions(*strata):
    """The measures that are defined for these strata, and None for the others."""
    n = w = v = ew = misses = blind = chi2 = dof = spread = left = 0
    for matrix in map(occurring, strata):
        xs, ys = [*map(sum, matrix)], [*map(sum, transposed(matrix))]
        rows = sum(xs)
        if not rows:
            continue
        n += rows
        w += rows - agreement(matrix)
        v += rows - agreement([ys])
        ew += (rows - agreement([ys])) * (rows - len(xs)) / max(rows - 1, 1)
        misses += rows - sum(map(max, matrix))
        blind += rows - max(ys)
        dof += (len(xs) - 1) * (len(ys) - 1)
        spread += entropy(ys)
        left += sum(map(entropy, matrix))
        for (i, x), (j, y) in product(enumerate(xs), enumerate(ys)):
            chi2 += Fraction((matrix[i][j] * rows - x * y) ** 2, x * y * rows)

    def gain(part, whole):
        return 1 - part / whole if whole else None

    return {
        **{"n": n, "pdep": gain(w, n), "pdep_y": gain(v, n), "expected_pdep": gain(ew, n)},
        **{"tau": gain(w, v), "mu": gain(w, ew), "expected_tau": gain(ew, v)},
        **{"g3": gain(misses, n), "lambda": gain(misses, blind), "theil_u": gain(left, spread)},
        **{"chi2": chi2 if dof else None, "dof": dof or None},
    }


def _tables(xs, ys):
    if not xs:
        yield []
        return
    for row in product(*(range(y + 1) for y in ys)):
        if sum(row) == xs[0]:
            rest = [y - n for y, n in zip(ys, row, strict=True)]
            yield from ([row, *table] for table in _tables(xs[1:], rest))


def enumerated_cumulants(matrix):
    """The variance and third cumulant of N pdep over all tables with these margins."""
    xs, ys = [*map(sum, matrix)], [*map(sum, transposed(matrix))]
    ways = Fraction(prod(map(factorial, xs + ys)), factorial(sum(xs)))
    null = [
        (agreement(table), ways / prod(factorial(n) for row in table for n in row))
        for table in _tables(xs, ys)
    ]
    return _cumulants(*(sum(p * score**power for score, p in null) for power in (1, 2, 3)))


# The powers of n (n - 1), as multiples of the falling factorials of n.
_FALLING = {1: {2: 1}, 2: {4: 1, 3: 4, 2: 2}, 3: {6: 1, 5: 12, 4: 38, 3: 32, 2: 4}}


def exact_cumulants(matrix):
    """The same at any N, from the factorial moments of the multivariate hypergeometric law."""
    matrix = occurring(matrix)
    xs, ys = [*map(sum, matrix)], [*map(sum, transposed(matrix))]

    def factorial_moment(cells, orders):
        by_x, by_y = Counter(), Counter()
        for (i, j), order in zip(cells, orders, strict=True):
            by_x[i] += order
            by_y[j] += order
        ways = prod(perm(xs[i], r) for i, r in by_x.items())
        ways *= prod(perm(ys[j], r) for j, r in by_y.items())
        return ways and Fraction(ways, perm(sum(xs), sum(orders)))

    def moment(power):
        total = 0
        for chosen in combinations_with_replacement(np.ndindex(len(xs), len(ys)), power):
            cells = Counter(chosen)
            ways = factorial(power) // prod(map(factorial, cells.values()))
            for terms in product(*(_FALLING[times].items() for times in cells.values())):
                orders, factors = zip(*terms, strict=True)
                weight = Fraction(ways * prod(factors), prod(xs[i] for i, _ in chosen))
                total += weight * factorial_moment(cells, orders)
        return total

    return _cumulants(moment(1), moment(2), moment(3))


def _cumulants(first, second, third):
    return second - first**2, third - 3 * first * second + 2 * first**3


def matrices(counts, most=4):
    return st.integers(1, most).flatmap(
        lambda width: st.lists(
            st.lists(counts, min_size=width, max_size=width), min_size=1, max_size=most
        )
    )


small_counts = st.sampled_from([0, 0, 1, 1, 2, 3, 7])
# A few rows beside up to 10^13, where sums of floats cancel.
extreme_counts = small_counts | st.integers(0, 13).flatmap(
    lambda digits: st.integers(10**digits // 2, 10**digits)
)
