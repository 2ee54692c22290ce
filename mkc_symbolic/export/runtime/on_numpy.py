"""Where exported NumPy code has a way of its own."""

import itertools
import math
from collections.abc import Iterable
from contextlib import AbstractContextManager

from .aliases import Array, Body
from .differences import derivative
from .primitives import xp


def logaddexp(a: Array, b: Array) -> Array:
    # Several times quicker than NumPy's own.
    gap = xp.asarray(a - b)
    xp.fmin(xp.copysign(gap, -1.0, gap), 0.0, gap)
    return xp.add(xp.log1p(xp.exp(gap, gap), gap), xp.maximum(a, b), gap)


def softplus(value: Array) -> Array:
    return logaddexp(value, 0.0)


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


def each_row(rows: Body, data: Array, width: int) -> Array:
    """In blocks, where a row needs arrays of about ``width`` entries."""
    return over_rows(lambda columns: [rows(columns)], data, [()], max(1, 2**18 // width))[0]


def expansion(function: Body, point: Array, name: str, is_twice: bool) -> tuple[Array, Array, Body]:
    """By differences. A product with the Hessian comes from the second derivatives along two diagonals."""

    def along(directions: Array, order: int) -> Array:
        start = point.reshape(len(point), *[1] * (directions.ndim - 2), -1)
        return derivative(
            lambda t: function(start + t * directions), xp.zeros(()), order, True, directions[0], point[0]
        )

    def bend(directions: Array) -> Array:
        own, units = xp.moveaxis(directions, 1, 0)[:, :, None], xp.eye(len(point))[:, None, :, None]
        size = xp.maximum(xp.abs(own).max(0), 1e-300)
        return (along(own / size + units, 2) - along(own / size - units, 2)) * size / 4

    return function(point), along(xp.eye(len(point))[:, :, None], 1), bend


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
