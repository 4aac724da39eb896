"""Small parent and child tables, and the tests across them computed from their definitions."""

from itertools import permutations

import numpy as np
from psycopg.rows import dict_row
from scipy.stats import pearson3


def create_family(conn, xs, children, y_type="int"):
    """`parents (id, x)` and `children (parent_id, y)`, from each parent's list of y."""
    conn.execute(f"""
        DROP TABLE IF EXISTS children, parents CASCADE;
        CREATE TABLE parents (id int PRIMARY KEY, x text);
        CREATE TABLE children (parent_id int REFERENCES parents, y {y_type})""")
    with conn.cursor() as cursor:
        with cursor.copy("COPY parents FROM STDIN") as copy:
            for row in enumerate(xs):
                copy.write_row(row)
        with cursor.copy("COPY children FROM STDIN") as copy:
            for parent, ys in enumerate(children):
                for y in ys:
                    copy.write_row((parent, y))


def random_family(seed, parents, x_levels, y_levels, most_children):
    """Each parent has chances of its own for the levels of y."""
    rng = np.random.default_rng(seed)
    xs = [str(x) for x in rng.integers(x_levels, size=parents)]
    return xs, [
        rng.choice(y_levels, degree, p=rng.dirichlet(np.ones(y_levels))).tolist()
        for degree in rng.integers(1, most_children + 1, parents)
    ]


def shares(children):
    levels = sorted({y for ys in children for y in ys})
    return np.array([[ys.count(level) / len(ys) for level in levels] for ys in children])


def rows(conn, query, *values):
    return conn.cursor(row_factory=dict_row).execute(query, values or None).fetchall()


def one(conn, call):
    """The only row of a call such as `tau('t', 'x', 'y')`."""
    (row,) = rows(conn, f"SELECT * FROM pgdep.{call}")
    return row


def between(xs, vectors):
    xs = np.array(xs)
    return sum((vectors[xs == x].sum(0) ** 2).sum() / (xs == x).sum() for x in set(xs))


def enumerated_cumulants(xs, vectors):
    """The entity statistic's variance and third cumulant over every order of x."""
    scores = np.array([between(order, vectors) for order in set(permutations(xs))])
    return [((scores - scores.mean()) ** power).mean() for power in (2, 3)]


def enumerated_pooled_p(strata):
    """The pooled test, with its covariance taken over every order of x in each stratum."""
    strata = [(xs, np.array(vectors, dtype=float)) for xs, vectors in strata if len(set(xs)) > 1]
    levels, sizes = np.unique([x for xs, _ in strata for x in xs], return_counts=True)
    score = covariance = 0
    for xs, vectors in strata:

        def sums(order, centred=vectors - vectors.mean(0)):  # noqa: B008
            return (
                (np.array(order) == levels[:, None]) / np.sqrt(sizes)[:, None] @ centred
            ).ravel()

        score = score + sums(xs)
        every = [sums(order) for order in set(permutations(xs))]
        covariance = covariance + np.cov(every, rowvar=False, bias=True)
    roots = np.linalg.eigvalsh(covariance)
    k2, k3 = 2 * (roots**2).sum(), 8 * (roots**3).sum()
    return pearson3.sf(score @ score, k3 / k2**1.5, roots.sum(), np.sqrt(k2))


def by_degree(xs, children, vectors):
    degrees = np.array([len(ys) for ys in children])
    return [
        (np.array(xs)[degrees == degree].tolist(), np.array(vectors)[degrees == degree].tolist())
        for degree in sorted(set(degrees))
    ]
