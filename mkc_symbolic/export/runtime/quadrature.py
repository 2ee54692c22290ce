"""Held integrals: the midpoint rule on a window, with an estimate of its error and a second try if that is large."""

import math

from .aliases import Array, Body, Pair
from .arrays import anywhere, padded
from .primitives import array, constant, counting, xp
from .tails import power_tail
from .totals import NEGLIGIBLE, combined, in_order, log_size, on_one_scale, vouched
from .windows import LINE_END, grid, locate, placed, weighted

TOLERANCES = [1e-3, 1e-4, 1e-6]  # by effort: inside another total, around another, or alone
MOST_NODES = 2**23  # of all rows, in a second try


def integral(
    body: Body,
    lo: Array,
    hi: Array,
    axes: int,
    resolution: int,
    effort: int,
    marks: list[Array],
    wanted: Array,
    like: Array,
) -> Pair:
    """``marks`` are the points where the formula may have a narrow peak. An end that is None is infinite."""
    found = locate(body, lo, hi, axes, 100, wanted, like)
    total, error, top = midpoints(body, lo, hi, axes, resolution, 100, found, marks, wanted, like)
    for times in [[], [2], [2, 8, 32]][effort]:
        too_many = times > 2 and times * resolution * math.prod(error.shape) > MOST_NODES
        if too_many or not anywhere(too_large(10 * error, total, effort)):
            break
        finer, less = in_pieces(body, lo, hi, axes, times * resolution, [*marks, top], wanted, like)
        better = ~(less > error)
        total = xp.where(better, finer[0], total[0]), xp.where(better, finer[1], total[1])
        error = xp.where(better, less, error)
    message = "an integral in the loss is too irregular for its quadrature, so it and its slope may have few digits"
    return vouched(total, too_large(error, total, effort), message, effort == 0)


def too_large(error: Array, total: Pair, effort: int) -> Array:
    """Rounding in the exponents is an error that no rule removes."""
    rounding = xp.finfo(error.dtype).eps * (1000 + 100 * xp.abs(total[1]))
    return error > TOLERANCES[effort] + xp.clip(rounding, None, 0.01)


def in_pieces(
    body: Body, lo: Array, hi: Array, axes: int, resolution: int, marks: list[Array], wanted: Array, like: Array
) -> tuple[Pair, Array]:
    """Cut at each mark, since the map resolves any scale at an end."""
    cuts = in_order(marks, array(0.0, like))
    cuts = cuts if lo is None else [xp.where(cut <= lo, lo, cut) for cut in cuts]
    cuts = cuts if hi is None else [xp.where(cut >= hi, hi, cut) for cut in cuts]
    totals, errors = [], []
    for left, right in zip([lo, *cuts], [*cuts, hi], strict=True):
        found = locate(body, left, right, axes, 100, wanted, like)
        total, error, _ = midpoints(body, left, right, axes, resolution, 100, found, [], wanted, like)
        totals.append(total)
        errors.append(error)
    sizes = [(xp.abs(constant(factor)), exponent) for factor, exponent in totals]
    size = log_size(*combined(sizes))
    shares = [xp.exp(log_size(*part) - size) for part in sizes]
    error = sum(xp.where(share > 0, share * error, 0.0) for share, error in zip(shares, errors, strict=True))
    return combined(totals), error


def midpoints(
    body: Body,
    lo: Array,
    hi: Array,
    axes: int,
    resolution: int,
    reach: float,
    found: Array,
    marks: list[Array],
    wanted: Array,
    like: Array,
) -> tuple[Pair, Array, Array]:
    """The total, its relative error, and the node that counts most."""
    (left, right), core, peak = found
    sides = (-1, 1) if lo is not None or hi is not None else ()
    tails = [tail for side in sides if (tail := power_tail(body, lo, hi, axes, side, reach, peak, wanted, like))]
    for tail in tails:
        end = xp.arcsinh(tail["edge"] + tail["side"] * (NEGLIGIBLE + 10) / constant(tail["rate"]))
        left = xp.where(tail["used"] & (tail["side"] < 0), end, left)
        right = xp.where(tail["used"] & (tail["side"] > 0), end, right)
    t, lengths = grid((counting(resolution, like) + 0.5) / resolution, (left, right), core, axes)
    u = xp.sinh(t)
    distances = [xp.where(tail["used"], tail["side"] * (u - tail["edge"]), 0.0) for tail in tails]
    for tail, distance in zip(tails, distances, strict=True):
        u = xp.where(distance > 0, tail["edge"], u)
    factor, exponent = weighted(body, u, lo, hi, wanted)
    for tail, distance in zip(tails, distances, strict=True):
        gaps, (level, slope, bend) = distance / tail["gap"], tail["differences"]
        factor = xp.where(distance > 0, level + gaps * (slope + (gaps + 1) / 2 * bend), factor)
        exponent = xp.where(distance > 0, exponent - tail["rate"] * distance, exponent)
    parts, scale = on_one_scale(factor * lengths / resolution, exponent + xp.log(xp.cosh(t)), t)
    sizes = xp.abs(constant(parts))
    mass = log_size(xp.sum(sizes, 0), scale)
    nodes, log_slope, _ = map(constant, placed(u, lo, hi))
    error = aliasing(constant(parts), axes)
    if lo is None and hi is None:  # the window may end before the mass does
        cut = (sizes[0] + sizes[-1]) * resolution / xp.sum(sizes, 0)
        error = xp.where((cut > 1e-3) & (xp.maximum(-left, right) > LINE_END - 1e-3), math.inf, error + cut)
    error = xp.where(error > 0, error, 0.0)  # undefined if every term is 0
    for mark in marks:
        error = error + unseen(body, constant(mark), lo, hi, axes, nodes, log_size(factor, exponent - log_slope), mass)
    for tail in tails:
        error = xp.where(tail["diverges"], 0.0, error + xp.exp(tail["doubt"] - mass))
        scale = xp.where(tail["diverges"], math.inf, scale)
    top = xp.amax(xp.where(sizes == xp.amax(sizes, 0), nodes, -math.inf), 0)
    return (xp.sum(parts, 0), scale), xp.where(error > 0, error, 0.0), top


def aliasing(parts: Array, axes: int) -> Array:
    """The rule's error is the terms' spectrum at one cycle for each node, extrapolated here from 0.2 and 0.4."""
    phase = padded(counting(parts.shape[0], parts) % 5, axes) * (2 * math.pi / 5)
    slow, fast = [xp.hypot(xp.sum(parts * xp.cos(k * phase), 0), xp.sum(parts * xp.sin(k * phase), 0)) for k in (1, 2)]
    decay = xp.clip(fast / xp.where(slow > 0, slow, 1.0), 0.05, 1.0)
    return 2 * fast * decay**1.3 / xp.sum(xp.abs(parts), 0)


def unseen(
    body: Body, mark: Array, lo: Array, hi: Array, axes: int, nodes: Array, heights: Array, mass: Array
) -> Array:
    """About the share of a peak at the mark that stands above the nodes on both its sides."""
    inside = xp.isfinite(mark) & (True if lo is None else mark > lo) & (True if hi is None else mark < hi)
    mark = xp.where(inside, mark, nodes[nodes.shape[0] // 2])
    distances, beside = xp.abs(nodes - mark), xp.full_like(mass, -math.inf)
    for part in (nodes <= mark, nodes >= mark):
        closest = xp.amin(xp.where(part, distances, math.inf), 0)
        beside = xp.maximum(beside, xp.amax(xp.where(part & (distances == closest), heights, -math.inf), 0))
    # At every scale, since the integrand may be 0 at the mark itself.
    offsets = xp.amin(distances, 0) * padded(8.0 ** -(counting(16, mass) + 1), axes)
    points = mark + offsets
    height = log_size(*body(points if hi is None else xp.where(points < hi, points, mark)))
    shares = xp.exp(xp.clip(xp.log(16 * offsets) + height - mass, None, 50.0))
    return xp.amax(xp.where(inside & (height > beside + 0.05), shares, 0.0), 0)
