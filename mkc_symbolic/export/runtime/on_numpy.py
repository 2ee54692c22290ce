"""Where exported NumPy code has a way of its own."""

import itertools
import math
from collections.abc import Iterable
from contextlib import AbstractContextManager

from .aliases import Array, Body
from .primitives import xp


def logaddexp(a: Array, b: Array) -> Array:
    # Several times quicker than NumPy's own.
    gap = xp.asarray(a - b)
    xp.fmin(xp.copysign(gap, -1.0, gap), 0.0, gap)
    return xp.add(xp.log1p(xp.exp(gap, gap), gap), xp.maximum(a, b), gap)


def magnitude(value: Array) -> Array:
    return xp.abs(value)


def inner(subscripts: str, left: Array, right: Array) -> Array:
    return xp.einsum(subscripts, left, right)


def in_zeros(shape: tuple[int, ...], where: Array, values: Array) -> Array:
    result = xp.zeros(shape)
    result[where] = values
    return result


def scattered(shape: tuple[int, ...], at: Array, values: Array, by_row: bool) -> Array:
    """The sum of the values at each place of the flattened array. ``by_row``, the last axis of both is the rows."""
    at = at * shape[-1] + xp.arange(shape[-1]) if by_row else at
    return xp.bincount(at.ravel(), values.ravel(), math.prod(shape))[: math.prod(shape)].reshape(shape)


def added_up(rows: Body, blocks: Iterable[Array]) -> list[Array]:
    totals: list[Array] = []
    for block in blocks:
        totals = [a + b for a, b in zip(totals, rows(block), strict=True)] if totals else list(rows(block))
    return totals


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
