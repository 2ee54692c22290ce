"""The steps of an array program that take more than one call, for every backend."""

import math

from .aliases import Array
from .arrays import anywhere
from .primitives import constant, einsum, integers, known, xp
from .totals import NOTHING


def spread(value: Array, shape: tuple[int, ...]) -> Array:
    """With exactly that shape, where it may lack some axes, or have more in front."""
    if tuple(value.shape) == shape:
        return value
    return xp.broadcast_to(value, (1,) * (value.ndim - len(shape)) + shape).reshape(shape)


def places(shape: tuple[int, ...], *indices: Array) -> Array:
    """In the flattened array. An index is out of range only in a branch that is not taken."""
    flat = 0
    for index, size in zip(indices, shape, strict=True):
        flat = flat * size + integers(xp.clip(xp.nan_to_num(index) + 0.5, 0, max(size - 1, 0)))
    return flat


def gathered(values: Array, at: Array) -> Array:
    return values.reshape(-1)[at] if math.prod(values.shape) else xp.zeros_like(at) + xp.sum(values)


def peak(exponents: Array, axis: int) -> Array:
    """The largest along an axis, as a finite constant. It is 0 where every term is 0."""
    if not exponents.shape[axis]:
        return constant(xp.sum(exponents, axis))
    most = xp.amax(constant(exponents), axis)
    return xp.where(most > NOTHING, xp.clip(most, None, xp.finfo(most.dtype).max), 0.0)


def inner(subscripts: str, left: Array, right: Array) -> Array:
    """A sum of products that is no matrix product."""
    return einsum(subscripts, left, right)


def picked(product: Array, subscripts: str, left: Array, right: Array) -> Array:
    """The product of a table and an array of zeros and ones, in which an infinite entry counts only where it is taken.

    Traced code cannot look first, so a huge number stands in. A compiler then drops the first product.
    """
    if known(xp.sum(product)) is not None:
        return zero_wins(product, subscripts, left, right, False)
    huge, one = xp.finfo(left.dtype).max / 2, xp.ones_like(xp.sum(constant(left)))
    sign = xp.where(xp.any(left == -math.inf), -one, one)
    is_endless = left == sign * math.inf
    product = inner(subscripts, xp.where(is_endless, sign * huge, left), right)
    return xp.where(xp.any(is_endless) & (sign * product > huge / 2), sign * math.inf, product)


def zero_wins(product: Array, subscripts: str, left: Array, right: Array, if_traced: bool) -> Array:
    """The product of the two, taken again if it is NaN: a term with a factor 0 is 0, whatever its other factor."""
    failed = anywhere(xp.isnan(xp.sum(product)))
    if not (if_traced if failed is None else failed):
        return product
    values = [xp.where(xp.isfinite(one), one, 0.0) for one in (left, right)]
    signs = [xp.sign(xp.nan_to_num(constant(one))) for one in (left, right)]
    finite = [xp.abs(xp.sign(constant(one))) for one in values]
    nonzero = [xp.where(one == 0, 0.0, xp.ones_like(constant(one))) for one in (left, right)]
    count = einsum(subscripts, *nonzero) - einsum(subscripts, *finite)  # of the terms that are not finite
    net = einsum(subscripts, *signs) - einsum(subscripts, signs[0] * finite[0], signs[1] * finite[1])
    endless = xp.where(xp.abs(net) == count, xp.sign(net) * math.inf, math.nan)
    return xp.where(count > 0, endless, einsum(subscripts, *values))
