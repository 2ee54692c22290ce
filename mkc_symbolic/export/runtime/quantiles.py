"""The inverse of a distribution function that has no closed form, as a table. NumPy makes it, for every backend.

A law is ``(log_weight, landmarks, is_counting)``. Both functions take its constants, after the points for the first;
the second gives the two ends, and the places where there may be a kink or a narrow peak.
"""

import functools

import numpy
import scipy  # noqa: F401  # for the special functions in a law

from ...errors import InputError
from .aliases import Array, Body

FARTHEST = 1e30, 1e12  # from a landmark, for a continuous law and for a countable one
ZOOMS = 4  # rounds in which the cells with most of the error are divided


def table_maker(log_weight: Body, landmarks: Body, is_counting: bool) -> Body:
    """``make(constants, cells)``: for constants of shape (count, ...), tables of shape (2, cells + 1, ...)."""
    one = functools.lru_cache(1024)(functools.partial(quantile_table, (log_weight, landmarks, is_counting)))

    def make(constants: Array, cells: int) -> Array:
        distinct, which = numpy.unique(constants.reshape(len(constants), -1).T, axis=0, return_inverse=True)
        tables = numpy.stack([one(tuple(values), cells) for values in distinct], -1)
        return tables[..., which.reshape(constants.shape[1:])]

    return make


def quantile_table(law: tuple[Body, Body, bool], constants: tuple[float, ...], cells: int) -> Array:
    """The distribution function at ``cells + 1`` nodes, and those nodes. A whole number k is the cell [k, k + 1)."""
    is_counting = law[2]
    with numpy.errstate(all="ignore"):
        nodes = first_nodes(law, constants)
        for zoom in range(ZOOMS + 1):
            logs, slopes = cell_logs(law, constants, nodes)
            logs = logs if is_counting or not len(logs) else with_poles(law, constants, nodes, logs)
            if not (len(logs) and numpy.isfinite(logs.max())):
                raise InputError(f"the noise has no finite, positive mass{at_constants(constants)}")
            masses = numpy.exp(logs - logs.max())
            masses /= masses.sum()
            errors = numpy.sqrt(masses * (1 if is_counting else slopes))
            if zoom < ZOOMS:  # a peak may lie in the cell beside the one that shows it
                marks = numpy.concatenate([[0], numpy.cumsum(numpy.convolve(errors, [0.5, 1, 0.5])[1:-1])])
                new = numpy.interp(numpy.linspace(0, marks[-1], cells), marks, nodes)
                nodes = numpy.unique(numpy.concatenate([nodes, numpy.round(new) if is_counting else new]))
        if masses[numpy.abs(nodes[:-1] + nodes[1:]) > FARTHEST[is_counting] / 5].sum() > 1e-5:
            raise InputError(f"the noise has infinite mass, or a tail too heavy to draw{at_constants(constants)}")
        below = numpy.concatenate([[0], numpy.cumsum(masses)])
        kept = kept_nodes(masses, logs - numpy.log(numpy.diff(nodes)), errors, cells)
    kept = numpy.concatenate([kept, numpy.full(cells + 1 - len(kept), kept[-1])])
    return numpy.stack([(below[kept] - below[kept[0]]) / (below[kept[-1]] - below[kept[0]]), nodes[kept]])


def at_constants(constants: tuple[float, ...]) -> str:
    return f", where the constants in its formula are {[float(value) for value in constants]}" if constants else ""


def first_nodes(law: tuple[Body, Body, bool], constants: tuple[float, ...]) -> Array:
    """At every scale, on both sides of each landmark."""
    is_counting, (lo, hi, *marks) = law[2], law[1](*constants)
    far = FARTHEST[is_counting]
    lo, hi = max(lo, -far), min(hi + is_counting, far)
    steps = numpy.geomspace(1, far, 100) if is_counting else numpy.geomspace(1e-30, far, 400)
    near = numpy.geomspace(1e-300, 1e-30, 900) if not is_counting and 0 in (lo, hi) else steps[:0]  # for a pole
    around = [mark + side * steps for mark in (0, lo, hi, *marks) if abs(mark) < far for side in (1, -1)]
    nodes = numpy.concatenate([[0, lo, hi, *marks], near, -near, *around])
    nodes = numpy.round(nodes) if is_counting else nodes
    return numpy.unique(nodes[(nodes >= lo) & (nodes <= hi)])


def cell_logs(law: tuple[Body, Body, bool], constants: tuple[float, ...], nodes: Array) -> tuple[Array, Array]:
    """The logarithm of each cell's mass, by Gauss's rule, and how far the density is from constant on it."""
    widths = numpy.diff(nodes)
    points = nodes[:-1] + widths * (0.5 + 0.15**0.5 * numpy.array([[-1], [0], [1]]))
    logs = law[0](numpy.floor(points) if law[2] else points, *constants) + numpy.zeros_like(points)
    logs = numpy.where(numpy.isfinite(logs), logs, -numpy.inf)  # at a pole, or where the formula overflows
    top = logs.max(0)
    terms = numpy.exp(logs - numpy.where(numpy.isfinite(top), top, 0))
    return top + numpy.log(widths * (numpy.array([5, 8, 5]) @ terms)), numpy.maximum(1 - terms.min(0), 1e-6)


def with_poles(law: tuple[Body, Body, bool], constants: tuple[float, ...], nodes: Array, logs: Array) -> Array:
    """Beside a pole at an end, much mass may lie closer than floats can tell. The power of the pole gives it."""
    for end, inward in (nodes[0], 1), (nodes[-1], -1):
        gap = max(2.0 ** numpy.floor(numpy.log2(abs(end)) - 36), 2.0**-960)
        heights = law[0](end + inward * gap * numpy.array([1.0, 2, 4]), *constants) + numpy.zeros(3)
        power, farther = numpy.diff(heights) / numpy.log(2) + 1  # of the distance, in the mass
        if abs(end) < FARTHEST[0] and power < 0.9 and abs(power - farther) < 1e-6:
            reach = numpy.abs(nodes - end) / gap
            masses = 18 * gap * numpy.abs(numpy.diff(reach**power)) / power if power > 1e-9 else numpy.inf
            logs = numpy.where(numpy.maximum(reach[:-1], reach[1:]) <= 1, heights[0] + numpy.log(masses), logs)
    return logs


def kept_nodes(masses: Array, heights: Array, errors: Array, cells: int) -> Array:
    """So many that no cell has much of the error, or hides a steep fall of the density."""
    first = numpy.argmax(numpy.cumsum(masses) > 1e-14)
    last = len(masses) - numpy.argmax(numpy.cumsum(masses[::-1]) > 1e-14)
    if last - first <= cells:
        return numpy.arange(first, last + 1)
    heights = numpy.maximum(heights[first:last], heights[first:last][masses[first:last] > 1e-20].min() - 10)
    falls = numpy.abs(numpy.diff(heights, prepend=heights[0]))
    shares = numpy.cumsum(errors[first:last] / errors[first:last].sum() + falls / (falls.sum() + 1) / 2)
    chosen = numpy.searchsorted(shares, numpy.linspace(0, shares[-1], cells // 2, endpoint=False)[1:])
    return first + numpy.unique(numpy.concatenate([[0, last - first], chosen, chosen + 1]))
