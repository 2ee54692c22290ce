"""Where the mass of an integrand lies, after a double-exponential map of the line onto its range.

An end that is None is infinite. The line is t, and u = sinh(t) is about the logarithm of the distance from an end.
"""

import math

from .aliases import Array, Body
from .arrays import anywhere, logaddexp, padded
from .primitives import array, constant, counting, xp
from .totals import NEGLIGIBLE, NOTHING, log_size

PROBES = 33
ZOOMS = 8
LINE_END = 40.0  # in t, where both ends are infinite


def placed(u: Array, lo: Array, hi: Array) -> tuple[Array, Array, Array]:
    """The nodes, the logarithm of their slope in u, and which are inside."""
    if lo is None and hi is None:
        return u, 0 * u, xp.isfinite(u)
    side: Array
    if lo is None or hi is None:
        end, side = (hi, -1) if lo is None else (lo, 1)
        distance, log_slope, inside = xp.exp(u), u, True
    else:
        width = xp.where(hi > lo, hi - lo, 1.0)
        end, side = xp.where(u < 0, lo, hi), xp.where(u < 0, 1.0, -1.0)
        below, above = -logaddexp(0 * u, -u), -logaddexp(0 * u, u)
        distance, log_slope = width * xp.exp(xp.minimum(below, above)), xp.log(width) + below + above
        inside = hi > lo
    nodes = end + side * distance
    inside = inside & (nodes != end) & xp.isfinite(nodes)
    # Beside a singular end, the weight must be that of the node as it was rounded.
    rounding = xp.log(xp.where(inside, constant(xp.abs(nodes - end) / distance), 1.0))
    middle = end + side * (1 + xp.abs(end)) if lo is None or hi is None else (lo + hi) / 2
    return xp.where(inside, nodes, middle), log_slope + rounding, inside


def weighted(body: Body, u: Array, lo: Array, hi: Array, wanted: Array) -> tuple[Array, Array]:
    """The integrand in u."""
    nodes, log_slope, inside = placed(u, lo, hi)
    factor, exponent = body(nodes)
    return xp.where(inside & wanted, factor, 0.0), xp.where(inside & wanted, exponent + log_slope, NOTHING)


def farthest(reach: float, like: Array) -> float:
    """The largest u towards an infinite end. The square of a node must fit a float."""
    return min(reach, math.log(xp.finfo(like.dtype).max) * 0.45)


def grid(shares: Array, window: Array, core: Array, axes: int) -> tuple[Array, Array]:
    """Points of the window, closest together in its core, and the length that each share of it stands for."""
    centre, scale = (core[0] + core[1]) / 2, (core[1] - core[0]) / 3
    first, last = xp.arcsinh((window[0] - centre) / scale), xp.arcsinh((window[1] - centre) / scale)
    v = first + (last - first) * padded(shares, axes)
    return centre + scale * xp.sinh(v), scale * xp.cosh(v) * (last - first)


def locate(
    body: Body, lo: Array, hi: Array, axes: int, reach: float, wanted: Array, like: Array
) -> tuple[Array, Array, Array]:
    """The window in t that holds all the mass, the core that holds most, and the log of the greatest height."""
    infinite_ends = (lo is None) + (hi is None)
    left, right = [(-7.2, 7.2), (-7.2, math.asinh(farthest(reach, like))), (-LINE_END, LINE_END)][infinite_ends]
    everywhere = array(left, like), array(right, like)

    def closer(state: Array) -> tuple[Array, Array]:
        window, core, last_peak = state
        t = grid(counting(PROBES, like) / (PROBES - 1), window, core, axes)[0]
        factor, exponent = weighted(body, xp.sinh(t), lo, hi, wanted)
        # A factor that is 0 throughout may still have a slope in a parameter.
        factor = xp.where(xp.sum(factor != 0, 0) == 0, 1.0, factor)
        size = log_size(factor, exponent + xp.log(xp.cosh(t)))
        size = xp.where(size < math.inf, size, -math.inf)
        peak, last_core = xp.amax(size, 0), core[1] - core[0]
        # A probe above both its neighbours may be the flank of a narrow mode.
        summit = (size > xp.roll(size, 1, 0)) & (size > xp.roll(size, -1, 0))
        steep = summit & (size > xp.minimum(xp.roll(size, 1, 0), xp.roll(size, -1, 0)) + 10)
        window, core = span(t, summit | (size >= peak - NEGLIGIBLE)), span(t, steep | (size >= peak - 4))
        return (window, core, peak), (core[1] - core[0] < 0.7 * last_core) | (xp.abs(peak - last_peak) > 0.2)

    state, unsettled = closer((everywhere, everywhere, array(NOTHING, like)))
    for _ in range(ZOOMS):
        going = anywhere(unsettled)
        if going is None:
            return repeated(lambda state: closer(state)[0], state, ZOOMS)
        if going:
            state, unsettled = closer(state)
    return state


def repeated(step: Body, state: Array, times: int) -> Array:
    for _ in range(times):
        state = step(state)
    return state


def span(points: Array, chosen: Array) -> tuple[Array, Array]:
    """From the point before the first one chosen to the point after the last; never empty, even after rounding."""
    left = xp.amin(xp.where(chosen, xp.concatenate([points[:1], points[:-1]]), math.inf), 0)
    right = xp.amax(xp.where(chosen, xp.concatenate([points[1:], points[-1:]]), -math.inf), 0)
    return left, xp.maximum(right, left + 16 * xp.finfo(points.dtype).eps * (1e-9 + xp.abs(left)))
