"""The mass of a power law that lies further out, or closer to a singular end, than floats can go."""

import math
from typing import Any

from .aliases import Array, Body
from .arrays import anywhere, padded
from .primitives import array, constant, counting, xp
from .totals import log_size
from .windows import farthest, weighted


def power_tail(
    body: Body, lo: Array, hi: Array, axes: int, side: int, reach: float, peak: Array, wanted: Array, like: Array
) -> dict[str, Any] | None:
    """Past an ``edge`` in u, the integrand goes on as a parabola times exp(-rate * distance); None if nothing is there.

    The parabola holds the powers of a logarithm. It is given by its ``differences`` at the last points, ``gap`` apart.
    ``used`` and ``diverges`` tell the rows apart, and ``doubt`` is the log of the error.
    """
    eps, infinite = xp.finfo(like.dtype).eps, side > 0 and (lo is None or hi is None)
    edge, gap = edge_and_gap(lo, hi, side, reach, like)
    inwards = gap * padded(counting(4, like), axes)
    factor, exponent = [constant(part) + 0 * inwards for part in weighted(body, edge - side * inwards, lo, hi, wanted)]
    size, logs = log_size(factor, exponent), xp.log(xp.abs(factor))
    # The factor is a power of the node, or else a whole or half power times logarithms.
    power = (logs[1] - logs[0]) / gap
    power = xp.where(xp.abs(logs[0] - 2 * logs[1] + logs[2]) < 1e-4, power, xp.round(2 * power) / 2)
    rate = (exponent[1] - exponent[0]) / gap + power
    noise = 8 * eps * (xp.abs(edge) + xp.abs(exponent[0]))
    shape = factor / factor[0] * xp.exp(-power * inwards)
    cubic = xp.clip(xp.abs(shape[0] - 3 * shape[1] + 3 * shape[2] - shape[3]) - 4 * noise, 0.0, None)
    bend = xp.clip(xp.abs(exponent[0] - 2 * exponent[1] + exponent[2]) - noise, 0.0, None)
    fits = (bend < 0.01) & (cubic < 0.01) & (side * edge > 3 * gap) & (rate < (math.inf if infinite else 0.9))
    fall = (size[1] - size[0]) / gap
    diverges = (size[0] > -math.inf) & (fall <= noise / gap) & xp.where(fits, rate <= noise / gap, infinite)
    used = fits & (rate > noise / gap)
    beyond = size[0] - xp.log(xp.where(used, rate, fall))
    matters = (beyond > peak + math.log(eps)) & ~diverges
    if anywhere(diverges | (matters & (used | infinite))) is False:
        return None
    used = used & matters
    doubt = beyond + xp.log(bend / (rate * gap) ** 2 + cubic / (rate * gap) ** 3)
    doubt = xp.where(used, doubt, xp.where(matters & infinite, beyond, -math.inf))
    # Once more, for the slope in the parameters. Where it is not used, that slope might overflow.
    factor, exponent = weighted(body, xp.where(used, edge - side * inwards, 0.0), lo, hi, wanted)
    power = xp.where(used, power, 0.0)
    shape, exponent = xp.where(used, factor, 0.0) * xp.exp(-power * inwards), xp.where(used, exponent, inwards)
    differences = shape[0], shape[0] - shape[1], shape[0] - 2 * shape[1] + shape[2]
    rate = (exponent[1] - exponent[0]) / gap + power
    found = {"edge": edge, "gap": gap, "side": side, "rate": rate, "differences": differences}
    return {**found, "used": used, "diverges": diverges, "doubt": doubt}


def edge_and_gap(lo: Array, hi: Array, side: int, reach: float, like: Array) -> tuple[Array, Array]:
    """Beside a finite end the distances are powers of 2, so that the nodes are not rounded."""
    if side > 0 and (lo is None or hi is None):
        edge = array(farthest(reach, like), like)
        return edge, edge / 16
    limits, end = xp.finfo(like.dtype), constant(hi if side > 0 or lo is None else lo)
    width = xp.ones_like(end) if lo is None or hi is None else constant(xp.where(hi > lo, hi - lo, 1.0))
    nearest = xp.maximum(xp.abs(end) * limits.eps**0.75, width * limits.tiny**0.2)
    depth = xp.log(width) - xp.round(xp.log2(nearest)) * math.log(2)
    return side * depth, xp.clip(xp.round(depth / 16 / math.log(2)), 1.0, None) * math.log(2)
