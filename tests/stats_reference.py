"""pgdep's statistics in exact arithmetic, as an oracle. test_stats_reference.py checks it.

Moments are fractions, and only tail probabilities and intervals are floats. A table is a list of
rows of counts: rows are the levels of x, and columns those of y.
"""

from collections import Counter
from fractions import Fraction as F
from math import perm, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincc, ndtr, ndtri

COARSE = 0.25  # step / sd above which the closed-form p-value is only a rough guide


def margins(table):
    """Non-zero row totals and column totals."""
    return (
        [int(sum(r)) for r in table if sum(r)],
        [int(sum(c)) for c in zip(*table, strict=True) if sum(c)],
    )


def within(table):
    """W = N (1 - pdep(X, Y)): the disagreement left inside the X groups."""
    rows = [[int(n) for n in r] for r in table if sum(r)]
    return sum(F(sum(n * (sum(r) - n) for n in r), sum(r)) for r in rows)


def total(y):
    """V = N (1 - pdep(Y))."""
    return within([y])


def expected_within(x, y):
    """Permutation mean of W (Theorem 2)."""
    n = sum(x)
    return total(y) * (n - len(x)) / (n - 1) if n > 1 else F(0)


def gain(table, baseline):
    """tau against V, and mu against the mean of W. None if that is 0."""
    return 1 - within(table) / baseline if baseline else None


class Sums(NamedTuple):
    """Sums of a symmetric zero-diagonal matrix a with row sums R."""

    s1: F  # sum a
    s2: F  # sum a^2
    s3: F  # sum a^3
    r2: F  # sum R^2
    r3: F  # sum R^3
    rq: F  # sum_rs R_r a_rs^2
    rar: F  # sum_rs R_r a_rs R_s
    tri: F  # trace a^3


def x_sums(x):
    n, k, sizes = F(sum(x)), len(x), Counter(x).items()
    h1, h2 = (sum(F(c, s**p) for s, c in sizes) for p in (1, 2))
    r3 = n - 3 * k + 3 * h1 - h2
    return Sums(
        n - k, k - h1, h1 - h2, n - 2 * k + h1, r3, k - 2 * h1 + h2, r3, k - 3 * h1 + 2 * h2
    )


def y_sums(y):
    f1, f2, f3 = (F(sum(s * (s - 1) ** p for s in y)) for p in (1, 2, 3))
    return Sums(f1, f1, f1, f2, f3, f2, f3, f2 - f1)


def profile_sums(v):
    """The Y side when each unit carries a vector; v is an object array of centred rows."""
    length = (v * v).sum(1)
    l1, l2, l3 = ((length**p).sum() for p in (1, 2, 3))
    c = v.T @ v
    lcl = (length * ((v @ c) * v).sum(1)).sum()
    cube = sum((((v.T * col) @ v) ** 2).sum() for col in v.T)
    return Sums(
        -l1,
        (c * c).sum() - l2,
        cube - l3,
        l2,
        -l3,
        l3 - lcl,
        ((length @ v) ** 2).sum() - l3,
        ((c @ c) * c).sum() - 3 * lcl + 2 * l3,
    )


def centre(n, s):
    """The seven centred invariants of one side (n >= 3)."""
    k, r = n - 2, s.s1 / n
    m = r / (n - 1)
    a = s.r2 - r * s.s1
    b = s.r3 - 3 * r * s.r2 + 2 * r * r * s.s1
    g = s.rq - r * s.s2 - 2 * m * a
    u = s.rar - 2 * r * s.r2 + r * r * s.s1 + m * a
    q = s.s2 - m * s.s1 - 2 * a / k
    e = u + 2 * b / k
    f = g - 2 * u / k - n * b / k**2
    c = s.s3 - 3 * m * s.s2 + 2 * m * m * s.s1 - 6 * g / k + 6 * u / k**2 + 4 * (n - 1) * b / k**3
    t = (
        s.tri
        - 3 * m * (s.r2 - s.s2)
        + 2 * m * m * k * s.s1
        + 6 * f / k
        - 3 * (n - 4) * e / k**2
        + (6 * n - 16) * b / k**3
    )
    return a, b, q, e, f, c, t


def _combine(n, x_side, y_side):
    """Variance, third cumulant, and the size of the third cumulant's lumpy part."""
    a, b, q, e, f, c, t = x_side
    A, B, Q, E, G, C, T = y_side
    k = n - 2
    smooth = 8 * t * T / perm(n, 3)
    w = (t - 2 * c) * (T - 2 * C)
    k2 = 4 * a * A / (k**2 * (n - 1))
    k3 = 8 * n * b * B / (k**4 * (n - 1))
    if n >= 4:
        k2 += 2 * q * Q / (n * (n - 3))
        k3 += (
            24 * e * E / (k**2 * n * (n - 3))
            + smooth
            + 4 * c * C / perm(n, 2)
            + 24 * c * C / perm(n, 3)
            + (56 * c * C + 24 * (c - t) * (C - T)) / perm(n, 4)
        )
    if n >= 5:
        k3 += 24 * f * G / ((n - 1) * (n - 3) * (n - 4)) + 48 * w / perm(n, 5)
    if n >= 6:
        k3 += 64 * w / perm(n, 6)
    return k2, k3, abs(k3 - smooth)


def cumulants(x, y):
    """k2, k3 and k2 * step of one stratum, from its margins. All three add over strata."""
    n, xs = sum(x), x_sums(x)
    if len(x) in (1, n) or len(y) in (1, n):
        return F(0), F(0), F(0)
    k2, k3, lumpy = _combine(n, centre(n, xs), centre(n, y_sums(y)))
    return k2, k3, max(lumpy, k2 * 2 * xs.s3 / xs.s2)


class Outcome(NamedTuple):
    p: float
    d: F  # observed statistic minus its permutation mean
    k2: F
    k3: F
    step: F
    coarse: bool


def pearson3(z, skew):
    """Upper tail of a standardised Pearson type III variable."""
    if skew < 1e-3:
        return float(ndtr(-z))
    shape = 4 / skew**2
    return float(gammaincc(shape, max(0.0, shape + z * sqrt(shape))))


def _finish(parts):
    d, k2, k3, k2_step = (sum(p[i] for p in parts) for i in range(4))
    if k2 == 0:
        return Outcome(1.0, d, F(0), F(0), F(0), False)
    step, sd = k2_step / k2, sqrt(k2)
    p = pearson3(float(d - step / 2) / sd, float(k3) / sd**3)
    return Outcome(p, d, k2, k3, step, step > COARSE * sd)


def pdep_test(*strata):
    """The default test of X -> Y; conditional on Z if given one table per stratum."""
    parts = []
    for table in strata:
        x, y = margins(table)
        parts.append((expected_within(x, y) - within(table), *cumulants(x, y)))
    return _finish(parts)


def between(labels, v):
    labels = np.asarray(labels)
    return sum((v[labels == i].sum(0) ** 2).sum() / int((labels == i).sum()) for i in set(labels))


def entity_test(*strata):
    """Permute X among parents. A stratum is (X labels, one vector per parent).

    The vector is the parent's shares of each Y level, or one numeric aggregate.
    """
    parts = []
    for labels, vectors in strata:
        n, x = len(labels), list(Counter(labels).values())
        if n < 3:
            continue
        v = np.array([[F(a) for a in row] for row in vectors], dtype=object)
        v = v - v.sum(0) / n
        d = between(labels, v) - (v * v).sum() * (len(x) - 1) / (n - 1)
        A, B, Q, E, G, C, T = centre(n, profile_sums(v))
        s = F(n, 2)  # turns inner products into squared distances
        y_side = A * s**2, B * s**3, Q, E * s**2, G * s, C, T
        parts.append((d, *_combine(n, centre(n, x_sums(x)), y_side)))
    return _finish(parts)


def pooled_test(*strata):
    """p-value for an effect of X shared by all strata (Cochran-Mantel-Haenszel type).

    Strata as in entity_test. Exact covariance, normal-theory higher cumulants.
    """
    strata = [(list(x), np.array(v, dtype=float)) for x, v in strata if len(set(x)) > 1]
    size = Counter(label for x, _ in strata for label in x)
    score = cov = 0
    for x, v in strata:
        u = np.array([[(a == i) / sqrt(k) for i, k in size.items()] for a in x])
        u, v = u - u.mean(0), v - v[0]  # keeps a constant stratum exactly zero
        v = v - v.mean(0)
        score = score + u.T @ v
        cov = cov + np.kron(u.T @ u, v.T @ v) / (len(x) - 1)
    if not np.any(cov):
        return 1.0
    k2, k3 = 2 * (cov * cov).sum(), 8 * ((cov @ cov) * cov).sum()
    return pearson3(((score**2).sum() - cov.trace()) / sqrt(k2), k3 / k2**1.5)


def tau_se(table):
    """Goodman-Kruskal delta-method standard error of tau; None if Y is constant."""
    tau = gain(table, total(margins(table)[1]))
    if tau is None:
        return None
    t = np.array([r for r in table if sum(r)], dtype=float)
    n, p_y, p_row = t.sum(), t.sum(0) / t.sum(), t / t.sum(1, keepdims=True)
    phi = 2 * p_row - (p_row**2).sum(1, keepdims=True) - 2 * (1 - float(tau)) * p_y
    phi -= (t * phi).sum() / n
    return sqrt((t * phi**2).sum()) / float(total(margins(table)[1]))


def mu_interval(table, level=0.95):
    """Interval for the population tau, centred on mu; None if mu is undefined."""
    x, y = margins(table)
    mu = gain(table, expected_within(x, y))
    if mu is None:
        return None
    se = sqrt((tau_se(table) * total(y)) ** 2 + cumulants(x, y)[0]) / expected_within(x, y)
    half = float(ndtri((1 + level) / 2)) * se
    return tuple(min(1.0, max(0.0, float(mu) + h)) for h in (-half, half))
