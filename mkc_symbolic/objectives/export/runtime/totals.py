"""Held sums and integrals, for every backend.

A body maps nodes to a pair (factor, exponent) that stands for factor * exp(exponent), and so does each total. The
nodes lie along a new first axis, in front of ``axes`` others.
"""

import math
import warnings
from typing import Any

import numpy

from ....errors import InputError
from .arrays import logaddexp, padded
from .on_numpy import array, constant, known, xp

NOTHING = -1e30  # the exponent of a zero: finite, so that differences of exponents are defined
NEGLIGIBLE = 40  # terms this far below the largest, in logarithm, do not reach the last digit
SERIES_TERMS = 1024
MOST_TERMS = 2**20


def add_up(factor: Any, exponent: Any, nodes: Any) -> tuple[Any, Any]:
    terms, peak = on_one_scale(factor, exponent, nodes)
    return xp.sum(terms, 0), peak


def on_one_scale(factor: Any, exponent: Any, nodes: Any) -> tuple[Any, Any]:
    exponent = xp.where(factor == 0, xp.minimum(exponent, largest(factor, exponent, nodes)), exponent)
    peak = largest(factor, exponent, nodes)
    return factor * xp.exp(xp.where(exponent == math.inf, 0.0, exponent - peak)), peak


def largest(factor: Any, exponent: Any, nodes: Any) -> Any:
    exponents = xp.where(factor == 0, NOTHING, exponent + xp.zeros_like(nodes))
    return constant(xp.clip(xp.amax(exponents, 0), NOTHING, None))


def steps(lo: Any, hi: Any, count: int, axes: int) -> tuple[Any, Any]:
    """The first ``count`` integers from lo, with lo in place of those past hi, and which are not past it."""
    nodes = lo + padded(array(numpy.arange(max(count, 1)), lo), axes)
    return xp.where(nodes <= hi, nodes, lo), nodes <= hi


def plain_sum(body: Any, lo: Any, hi: Any, axes: int) -> Any:
    """A short sum of moderate terms, whose ends depend on neither data nor parameters."""
    nodes, inside = steps(lo, hi, term_count(xp.amax(hi - lo) + 1), axes)
    return xp.sum(xp.where(inside, body(nodes)[0], 0.0), 0)


def term_count(count: Any) -> int:
    if count > MOST_TERMS:
        raise InputError(f"the loss holds a sum of more than {MOST_TERMS} terms: choose a local operator")
    return int(count)


def series(body: Any, lo: Any, hi: Any, axes: int, resolution: int) -> tuple[Any, Any]:
    """The sum from lo to hi. Past its first terms, a long one is an integral (Euler-Maclaurin)."""
    count = known(xp.amax(hi - lo) + 1)
    short = count is not None and count <= 16 * SERIES_TERMS
    nodes, inside = steps(lo, hi, int(count) if count is not None and short else SERIES_TERMS + 1, axes)
    factor, exponent = body(nodes)
    factor, exponent = xp.where(inside, factor, 0.0), xp.where(inside, exponent, NOTHING)
    if short:
        return add_up(factor, exponent, nodes)
    start = lo + SERIES_TERMS - 0.5
    correction = padded(array([0] * (SERIES_TERMS - 1) + [-1 / 24, 1 / 24 - 1], lo), axes)
    head, head_scale = add_up(factor * (1 + correction * (hi > start)), exponent, nodes)
    end = None if known(xp.amin(hi)) == math.inf else xp.clip(hi + 0.5, None, 1e12)
    # Further out than e^28, differences of log-gamma functions have no digits left.
    tail, tail_scale = integral(body, xp.where(hi > start, start, lo), end, axes, resolution, 28, hi > start)
    # Terms such as (-1)^k have no value between the integers.
    lost = xp.isnan(tail) & (exponent[-1] < head_scale - NEGLIGIBLE)
    tail, tail_scale = xp.where(lost, 0.0, tail), xp.where(lost, NOTHING, tail_scale)
    peak = xp.maximum(head_scale, tail_scale)
    return head * xp.exp(head_scale - peak) + tail * xp.exp(xp.where(peak == math.inf, 0.0, tail_scale - peak)), peak


def stretched(t: Any, lo: Any, hi: Any) -> tuple[Any, Any, Any]:
    """A map of the line onto (lo, hi), where None is an infinite end: nodes, log Jacobian, and which are inside."""
    u, log_slope = xp.sinh(t), xp.log(xp.cosh(t))
    if lo is None and hi is None:
        return u, log_slope, xp.isfinite(u)
    if lo is None or hi is None:
        end, side = (hi, -1) if lo is None else (lo, 1)
        nodes = end + side * xp.exp(u)
        return xp.where(nodes != end, nodes, end + side), u + log_slope, nodes != end
    width = xp.where(hi > lo, hi - lo, 1.0)
    below, above = -logaddexp(0 * u, -u), -logaddexp(0 * u, u)
    nodes = xp.where(u < 0, lo + width * xp.exp(below), hi - width * xp.exp(above))
    inside = (lo < nodes) & (nodes < hi)
    return xp.where(inside, nodes, (lo + hi) / 2), xp.log(width) + below + above + log_slope, inside


def integral(
    body: Any, lo: Any, hi: Any, axes: int, resolution: int, reach: float = 100, wanted: Any = True, like: Any = None
) -> tuple[Any, Any]:
    """The midpoint rule after a double-exponential map, on a window that first closes in on the integrand's mass."""
    like = next(value for value in (like, lo, hi) if value is not None)
    infinite_ends = (lo is None) + (hi is None)
    left, right = [(-7.2, 7.2), (-7.2, math.asinh(reach)), (-40.0, 40.0)][infinite_ends]
    left, right = array(left, like), array(right, like)

    def terms(t: Any) -> tuple[Any, Any]:
        nodes, log_jacobian, inside = stretched(t, lo, hi)
        factor, exponent = body(nodes)
        return xp.where(inside & wanted, factor, 0.0), xp.where(inside & wanted, exponent + log_jacobian, NOTHING)

    def grid(shares: Any) -> tuple[Any, Any]:
        """Points of the window, closest together in its core, and the length that each share of it stands for."""
        centre, scale = (core[0] + core[1]) / 2, (core[1] - core[0]) / 3
        first, last = xp.arcsinh((window[0] - centre) / scale), xp.arcsinh((window[1] - centre) / scale)
        v = first + (last - first) * padded(array(shares, like), axes)
        return centre + scale * xp.sinh(v), scale * xp.cosh(v) * (last - first)

    window = core = left, right
    diverges, peak = None, NOTHING
    for _ in range(8):
        t = grid(numpy.linspace(0, 1, 33))[0]
        factor, exponent = map(constant, terms(t))
        size = xp.log(xp.abs(factor)) + exponent
        size = xp.where(xp.isfinite(size) & (size > NOTHING), size, -math.inf)
        peak, last_peak, last_core = xp.amax(size, 0), peak, core[1] - core[0]
        if diverges is None:
            diverges = (xp.maximum(size[0], size[-1]) >= peak - 5) & xp.isfinite(peak)
        # A probe above both its neighbours may be the flank of a narrow mode.
        summit = (size > xp.roll(size, 1, 0)) & (size > xp.roll(size, -1, 0))
        steep = summit & (size > xp.minimum(xp.roll(size, 1, 0), xp.roll(size, -1, 0)) + 10)
        window, core = span(t, summit | (size >= peak - NEGLIGIBLE)), span(t, steep | (size >= peak - 4))
        unsettled = (core[1] - core[0] < 0.7 * last_core) | (xp.abs(peak - last_peak) > 0.2)
        if known(xp.sum(unsettled)) == 0:
            break
    t, lengths = grid((numpy.arange(resolution) + 0.5) / resolution)
    factor, exponent = terms(t)
    parts, scale = on_one_scale(factor * lengths, exponent, t)
    scale = xp.where(diverges, math.inf, scale)  # type: ignore[arg-type]
    warn_if_unresolved(constant(parts), scale)
    return xp.sum(parts, 0) / resolution, scale


def warn_if_unresolved(parts: Any, scale: Any) -> None:
    """The odd and the even nodes each make a coarser rule, and the two should agree."""
    gap = xp.abs(xp.sum(parts[::2], 0) - xp.sum(parts[1::2], 0))
    if known(xp.sum((gap > 0.02 * xp.sum(xp.abs(parts), 0)) & (xp.abs(scale) < 700))):
        warnings.warn("an integral in the loss is too irregular for its quadrature", RuntimeWarning, stacklevel=1)


def span(points: Any, chosen: Any) -> tuple[Any, Any]:
    """From the point before the first one chosen to the point after the last; never empty, even after rounding."""
    left = xp.amin(xp.where(chosen, xp.concatenate([points[:1], points[:-1]]), math.inf), 0)
    right = xp.amax(xp.where(chosen, xp.concatenate([points[1:], points[-1:]]), -math.inf), 0)
    return left, xp.maximum(right, left + 16 * xp.finfo(points.dtype).eps * (1e-9 + xp.abs(left)))


def draws(body: Any, count: int, dimension: int, axes: int, like: Any) -> tuple[Any, Any]:
    """The mean over seeded quasi-random draws of a standard normal vector: the same draws in every call."""
    from scipy.stats import qmc

    sample = qmc.MultivariateNormalQMC(numpy.zeros(dimension), seed=0).random(count)
    nodes = array(sample.T, like).reshape((dimension, count) + (1,) * axes)
    total, scale = add_up(*body(nodes), nodes[0])  # type: ignore[call-arg]
    return total / count, scale
