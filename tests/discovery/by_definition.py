"""The measures from their definitions, in exact arithmetic, over rows that are tuples."""

from collections import Counter, defaultdict
from fractions import Fraction


def groups(rows, places):
    grouped = defaultdict(list)
    for row in rows:
        grouped[tuple(row[place] for place in places)].append(row)
    return list(grouped.values())


def disagreement(rows, y):
    return len(rows) - Fraction(sum(n * n for n in Counter(r[y] for r in rows).values()), len(rows))


def mu(rows, xs, y, given=()):
    observed = expected = 0
    for stratum in groups(rows, given):
        levels = groups(stratum, xs)
        observed += sum(disagreement(level, y) for level in levels)
        expected += (
            disagreement(stratum, y) * (len(stratum) - len(levels)) / max(len(stratum) - 1, 1)
        )
    return 1 - observed / expected if expected else None


def misses(rows, xs, y):
    return sum(len(g) - max(Counter(row[y] for row in g).values()) for g in groups(rows, xs))
