"""Finite sums, and what all held sums and integrals share, for every backend.

A body maps nodes to a pair (factor, exponent) that stands for factor * exp(exponent), and so does each total. The
nodes lie along a new first axis, in front of ``axes`` others.
"""

import functools
import math
import warnings

import numpy

from ...errors import InputError
from .aliases import Array, Body, Pair
from .arrays import anywhere, capped, padded
from .primitives import array, constant, counting, xp

NOTHING = -1e30  # the exponent of a zero: finite, so that differences of exponents are defined
NEGLIGIBLE = 40  # terms this far below the largest, in logarithm, do not reach the last digit
MOST_TERMS = 2**20


def add_up(factor: Array, exponent: Array, nodes: Array) -> Pair:
    terms, peak = on_one_scale(factor, exponent, nodes)
    return xp.sum(terms, 0), peak


def on_one_scale(factor: Array, exponent: Array, nodes: Array) -> Pair:
    """The largest exponent beside a factor that is not 0 sets the scale; if there is none, the largest of all."""
    exponents = constant(exponent) + xp.zeros_like(nodes)
    live = xp.amax(xp.where(factor == 0, NOTHING, exponents), 0)
    peak = xp.clip(xp.where(live <= NOTHING, xp.clip(xp.amax(exponents, 0), None, 0.0), live), NOTHING, None)
    return factor * xp.exp(xp.where(exponent == math.inf, 0.0, capped(exponent - peak))), peak


def combined(totals: list[Pair]) -> Pair:
    zero = functools.reduce(lambda a, b: a + b, [xp.zeros_like(part) for total in totals for part in total])
    factor, exponent = xp.stack([f + zero for f, _ in totals]), xp.stack([e + zero for _, e in totals])
    return add_up(factor, exponent, factor)


def log_size(factor: Array, exponent: Array) -> Array:
    """-inf for a term that is 0 or undefined."""
    size = xp.log(xp.abs(constant(factor))) + constant(exponent)
    return xp.where(xp.isnan(size) | (exponent == NOTHING), -math.inf, size)


def in_order(marks: list[Array], otherwise: Array) -> list[Array]:
    """Sorted, row by row, with ``otherwise`` for those that are not finite."""
    result: list[Array] = []
    for mark in marks:
        mark = constant(xp.where(xp.isfinite(mark), mark, otherwise))
        for k in range(len(result)):
            result[k], mark = xp.minimum(result[k], mark), xp.maximum(result[k], mark)
        result.append(mark)
    return result


def vouched(total: Pair, doubtful: Array, message: str, nested: bool) -> Pair:
    """Warns of the doubtful rows. Traced code cannot, so there they are NaN.

    A total inside another is also taken at far probes that do not count, which its size gives away.
    """
    found = anywhere(doubtful & (xp.abs(total[1]) < 700) if nested else doubtful)
    if found:
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    return (total[0] * xp.where(doubtful, math.nan, 1.0), total[1]) if found is None and not nested else total


def steps(lo: Array, hi: Array, count: int, axes: int) -> Pair:
    """The first ``count`` integers from lo, with lo in place of those past hi, and which are not past it."""
    nodes = lo + padded(counting(max(count, 1), lo), axes)
    return xp.where(nodes <= hi, nodes, lo), nodes <= hi


def plain_sum(body: Body, lo: Array, hi: Array, axes: int, count: int | None) -> Array:
    """A short sum of moderate terms, whose ends depend on neither data nor parameters."""
    nodes, inside = steps(lo, hi, term_count(xp.amax(hi - lo) + 1 if count is None else count), axes)
    return xp.sum(xp.where(inside, body(nodes)[0], 0.0), 0)


def terms_from(body: Body, lo: Array, hi: Array, axes: int, count: int) -> tuple[Array, Array, Array]:
    nodes, inside = steps(lo, hi, count, axes)
    factor, exponent = body(nodes)
    return xp.where(inside, factor, 0.0), xp.where(inside, exponent, NOTHING), nodes


def finite_sum(body: Body, lo: Array, hi: Array, axes: int, count: int) -> Pair:
    """A sum of at most ``count`` terms."""
    return add_up(*terms_from(body, lo, hi, axes, term_count(count)))


def term_count(count: Array) -> int:
    if count > MOST_TERMS:
        raise InputError(f"the loss holds a sum of more than {MOST_TERMS} terms: choose a local operator")
    return int(count)


def draws(body: Body, sample: Array, axes: int, like: Array) -> Pair:
    """The mean over a sample of shape (dimension, count)."""
    nodes = array(sample, like).reshape(tuple(sample.shape) + (1,) * axes)
    total, scale = add_up(*body(nodes), nodes[0])  # type: ignore[call-arg]
    return total / sample.shape[1], scale


def normal_draws(count: int, dimension: int) -> Array:
    """Seeded quasi-random draws of a standard normal vector."""
    from scipy.stats import qmc

    return qmc.MultivariateNormalQMC(numpy.zeros(dimension), seed=0).random(count).T
