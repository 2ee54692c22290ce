"""Nodes and weights for a range. Each rule is finer at a higher order, and reaches further if the range is infinite."""

from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...errors import Inconclusive
from ...limits import MAX_GRID_NODES

Array: TypeAlias = Any  # a number, or an array with an axis for each variable that it depends on


class Nodes(NamedTuple):
    points: Array
    weights: Array
    are_far: Array = False  # so that a formula may overflow at them, where its value is negligible


def _column(values: Array, rank: int) -> Array:
    return np.reshape(values, (-1, *[1] * rank))


def listed(points: Array, rank: int) -> Nodes:
    return Nodes(_column(points, rank), _column(np.ones(len(points)), rank))


def whole_numbers(lo: Array, hi: Array, reach: int, rank: int) -> Nodes:
    if np.ndim(lo) or np.ndim(hi):
        raise Inconclusive("the range of a sum depends on a variable")
    is_finite = np.isfinite(hi - lo)
    lo = lo if np.isfinite(lo) else hi - reach if np.isfinite(hi) else -reach
    hi = hi if np.isfinite(hi) else max(lo, 0) + reach
    if hi - lo > MAX_GRID_NODES:
        raise Inconclusive("a sum has too many terms")
    nodes = listed(np.arange(lo, hi + 1), rank)
    return nodes if is_finite else nodes._replace(are_far=abs(nodes.points) > 20)


_legendre = lru_cache(maxsize=32)(np.polynomial.legendre.leggauss)


def gauss(lo: Array, hi: Array, order: int, rank: int) -> Nodes:
    """For an integrand that is smooth up to both ends."""
    points, weights = (_column(one, rank) for one in _legendre(order))
    return Nodes(lo + (hi - lo) * (points + 1) / 2, (hi - lo) * weights / 2)


def trapezoid(lo: Array, hi: Array, order: int, rank: int) -> Nodes:
    """After a change of variable under which a tail, or a pole at an end, dies away twice exponentially."""
    reach, count = 4.5 + order / 50, 48 + 8 * order
    t, step = _column(np.linspace(-reach, reach, count), rank), 2 * reach / (count - 1)
    has_lo, has_hi = np.isfinite(lo).all(), np.isfinite(hi).all()
    u, slope = t + t**5 / 100, step * (1 + t**4 / 20)
    if not (has_lo or has_hi):
        return Nodes(np.sinh(u), np.cosh(u) * slope, abs(t) > 2)
    u, slope = np.sinh(t), step * np.cosh(t)
    if has_lo and has_hi:
        return Nodes(lo + (hi - lo) / (1 + np.exp(-u)), (hi - lo) * slope / (2 * np.cosh(u / 2)) ** 2, abs(t) > 3)
    return Nodes(lo + np.exp(u) if has_lo else hi - np.exp(u), np.exp(u) * slope, abs(t) > 1.5)
