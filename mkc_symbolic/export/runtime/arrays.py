"""Arguments, arithmetic and indexing, for every backend.

The last axis of an array runs over rows, and each enclosing sum or integral puts one more in front. A vector has
its own axis in front of them all.
"""

import math

from ...errors import InputError
from .aliases import Array, Body
from .primitives import array, constant, counting, gammaln, integers, known, take_along_axis, xp


def over_rows(rows: Body, data: Array, shapes: list[tuple[int, ...]], block: int) -> Array:
    return xp.stack([xp.broadcast_to(array(value, data), data.shape[:1]) for value in rows(data.T)])


def each_row(rows: Body, data: Array, width: int) -> Array:
    return xp.broadcast_to(array(rows(data.T), data), data.shape[:1])


def check_countable(count: int, like: Array) -> None:
    """Indices are floats of the data's type."""
    if count > 1 / float(xp.finfo(like.dtype).eps):
        raise InputError(f"the loss counts up to {count}, which {like.dtype} cannot do exactly: use a wider type")


def anywhere(flags: Array) -> bool | None:
    """None while the code is traced, and the flags may differ in the next call."""
    count = known(xp.sum(flags))
    return None if count is None else count > 0


def logaddexp(a: Array, b: Array) -> Array:
    """log(exp(a) + exp(b)), with finite derivatives of every order."""
    high: Array = xp.where(a > b, a, b)
    low: Array = xp.where(a > b, b, a)
    return high + xp.log1p(xp.exp(xp.where(xp.isfinite(high), low - high, 0.0)))


def softplus(value: Array) -> Array:
    return logaddexp(value, xp.zeros_like(value))


def scaled(factor: Array, exponent: Array) -> Array:
    """factor * exp(exponent), where the exponential alone may not fit a float."""
    half = xp.exp(xp.clip(exponent / 2, None, math.log(xp.finfo(exponent.dtype).max) - 1))
    return factor * half * half


def capped(exponent: Array) -> Array:
    """The exponent beside a factor 0: it must not overflow, but it still sets the slope in that factor."""
    most = math.log(xp.finfo(exponent.dtype).max) / 2
    return xp.where(exponent > most, most, exponent)


def magnitude(value: Array) -> Array:
    # The backends disagree on the slope of abs at 0. This takes the mean of the two sides, as maximum does.
    return value * xp.sign(constant(value))


def is_tie(gap: Array, size: Array) -> Array:
    """Whether a sum of terms of this size is 0 but for rounding, as 0.1 + 0.2 - 0.3 is."""
    return xp.abs(gap) <= 4 * xp.finfo(gap.dtype).eps * size


def untied(gap: Array, size: Array) -> Array:
    return xp.where(is_tie(gap, size) & xp.isfinite(gap), 0.0, gap)


def whole_part(value: Array, size: Array) -> Array:
    nearest = xp.round(value)
    return xp.where(is_tie(value - nearest, size), nearest, xp.floor(value))


def log_rising(z: Array, step: Array) -> Array:
    """log|gamma(z + step) / gamma(z)|, by Stirling's series where the two logarithms would cancel."""
    large = (z > 100) & (z + step > 100)
    low, high = xp.where(large, z, 200.0), xp.where(large, z + step, 200.0)
    rise = xp.where(large, step, 0.0)
    rest = [(1 / 12 - (1 / 360 - w**-2 / 1260) * w**-2) / w for w in (low, high)]
    far = (low - 0.5) * xp.log1p(rise / low) + rise * (xp.log(high) - 1) + rest[1] - rest[0]
    return xp.where(large, far, gammaln(xp.where(large, 1.0, z + step)) - gammaln(xp.where(large, 1.0, z)))


def gamma_sign(z: Array) -> Array:
    return xp.where(z > 0, 1.0, 1 - 2 * xp.remainder(xp.floor(z), 2))


def power_sign(base: Array, power: Array) -> Array:
    """The sign of base ** power, which is not real if the base is negative and the power is not whole."""
    return xp.where(
        base > 0, 1.0, xp.where(power == xp.floor(power), 1 - 2 * xp.remainder(xp.floor(power), 2), math.nan)
    )


def zero_to(power: Array) -> Array:
    return xp.where(power > 0, 0.0, xp.where(power < 0, math.inf, xp.ones_like(power)))


def padded(vector: Array, axes: int) -> Array:
    return vector.reshape((vector.shape[0],) + (1,) * (axes + 1 - vector.ndim) + tuple(vector.shape[1:]))


def element(values: Array, *indices: Array) -> Array:
    """An entry of a parameter. An index is out of range only in a branch that is not taken."""
    return values[tuple(integers(xp.clip(i + 0.5, 0, size - 1)) for i, size in zip(indices, values.shape, strict=True))]


def coordinate(vector: Array, index: Array) -> Array:
    index = integers(xp.clip(index, 0, vector.shape[0] - 1))
    if vector.ndim == 2 and index.ndim and index.shape[-1] == 1:
        return vector[index[..., 0]]
    axes = max(vector.ndim - 1, index.ndim)
    return take_along_axis(padded(vector, axes), padded(index[None], axes), 0)[0]


def replaced(vector: Array, index: Array, value: Array) -> Array:
    axes = max(vector.ndim - 1, index.ndim, value.ndim)
    return xp.where(padded(counting(vector.shape[0], vector), axes) == index, value, padded(vector, axes))
