"""Where exported NumPy code has a way of its own."""

import itertools
import math
from contextlib import AbstractContextManager

from .aliases import Array, Body
from .primitives import xp


def logaddexp(a: Array, b: Array) -> Array:
    # Several times quicker than NumPy's own.
    return xp.maximum(a, b) + xp.log1p(xp.exp(xp.fmin(-xp.abs(a - b), 0.0)))


def magnitude(value: Array) -> Array:
    return xp.abs(value)


def context() -> AbstractContextManager[object]:
    # Branches that are not taken may overflow or be undefined.
    return xp.errstate(all="ignore")


def over_rows(rows: Body, data: Array, shapes: list[tuple[int, ...]], block: int) -> Array:
    """Works through the data in blocks, whose intermediate arrays stay in the cache."""
    ends = [0, *itertools.accumulate(map(math.prod, shapes))]
    result = xp.empty((ends[-1], len(data)))
    lines = [result[ends[k] : ends[k + 1]].reshape(*shape, len(data)) for k, shape in enumerate(shapes)]
    for start in range(0, len(data), block):
        values = rows(xp.ascontiguousarray(data[start : start + block].T))
        for line, value in zip(lines, values, strict=True):
            line[..., start : start + block] = value
    return result
