"""Random draws, and the matrices of their laws. The source of randomness is NumPy's here.

Uniform and normal numbers have single precision at least, and each draw takes the data's type only at the end.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy

from ...errors import InputError
from .aliases import Array, Body
from .arrays import anywhere, padded, replaced
from .primitives import array, constant, counting, integers, take_along_axis, xp

COMPARED = 16  # entries of a table, up to which a number is compared with each
MOST_TABLES = 2**17  # of laws that differ in their shape, in one call


def random_source(rng: Any) -> Any:
    if not isinstance(rng, numpy.random.Generator):
        raise InputError(f"rng must be a NumPy Generator, not {type(rng).__name__}: write numpy.random.default_rng(0)")
    return rng


def normals(rng: Any, shape: tuple[int, ...], like: Array) -> Array:
    return rng.standard_normal(shape[::-1]).T


def uniforms(rng: Any, shape: tuple[int, ...], like: Array) -> Array:
    """Above 0 and below 1."""
    return xp.maximum(rng.random(shape[::-1]).T, 2.0**-54)


def type_of(data: Array, parameters: dict[str, Any]) -> Any:
    """The widest of the floats given."""
    values = [*(data.values() if isinstance(data, Mapping) else [data]), *parameters.values()]
    kinds = [value.dtype for value in values if isinstance(value, xp.ndarray) and value.dtype.kind == "f"]
    return xp.result_type(*kinds or [float])


def held_still(step: Body, state: tuple[Array, ...]) -> list[Array]:
    """No gradient passes through the step."""
    return [constant(value) for value in step(state)]


def made_on_host(make: Body) -> Body:
    return make


def repeated_rows(values: Array, times: int) -> Array:
    return xp.tile(values.T, (times, 1)).T if values.ndim == 2 else xp.tile(values, (times,))


def random_slices(rng: Any, count: int, point: Array) -> Array:
    """Directions whose entries are ±1, of shape (count, entries, rows)."""
    return (
        array(xp.where(uniforms(rng, (*point.shape, count), point) < 0.5, -1.0, 1.0), point)
        .swapaxes(1, 2)
        .swapaxes(0, 1)
    )


def unit_slices(point: Array) -> Array:
    """A direction for each entry."""
    return xp.diag(xp.ones_like(constant(point).sum(1)))[:, :, None]


def is_heads(chance: Array, log_odds: Array) -> Array:
    return chance * (1 + xp.exp(-array(log_odds, chance))) < 1


def place_in(table: Array, values: Array) -> Array:
    """How many entries along the first axis, which is sorted, are at most the value."""
    table, count = padded(table, values.ndim), table.shape[0]
    if count <= COMPARED:
        return xp.sum(table <= values, 0)
    if math.prod(table.shape) == count:
        return xp.searchsorted(table.reshape(-1), values.reshape(-1), side="right").reshape(values.shape)
    found, step = integers(xp.zeros_like(values)), 1 << (count.bit_length() - 1)
    while step:
        tried = xp.clip(found + step, 0, count)
        found, step = xp.where(entry_at(table, tried - 1) <= values, tried, found), step // 2
    return found


def entry_at(table: Array, places: Array) -> Array:
    return take_along_axis(padded(table, places.ndim), places[None], 0)[0]


def side_by_side_in(values: list[Array], like: Array) -> Array:
    """Along a new first axis, with as many others as ``like`` has."""
    values = [array(value, like) for value in values]
    shape = xp.broadcast_shapes((1,) * like.ndim, *(value.shape for value in values))
    return xp.stack([xp.broadcast_to(value, shape) for value in values])


def category(chance: Array, logs: Array) -> Array:
    """A place along the first axis, by the logarithms of its weights. It is NaN if those are."""
    logs = padded(array(logs, chance), chance.ndim)
    below = xp.cumsum(xp.exp(logs - xp.amax(logs, 0)), 0)
    return array(place_in(below[:-1] / below[-1], chance), chance) + 0 * below[-1]


def with_the_rest(logs: Array) -> Array:
    """With the logarithm of the share that these leave."""
    rest = 1 - xp.sum(xp.exp(logs), 0)
    if anywhere(rest < -0.02):
        raise InputError(
            "the kernel moves with a chance above 1: write each move as a proposal of mass 1, times a chance such as "
            "Min(1, ratio) or 1/(1 + exp(u))"
        )
    return xp.concatenate([logs, xp.where(rest < -0.02, math.nan, xp.log(xp.clip(rest, 0, None)))[None]])


def tables_for(make: Body, constants: list[Array], like: Array) -> Array:
    """One for each law that these constants give. The more laws there are, the fewer cells each has."""
    values = constant(side_by_side_in(constants, like))
    count = math.prod(values.shape[1:])
    if count > MOST_TABLES:
        raise InputError(
            f"the noise has a law of its own shape for each of {count:,} numbers, and the limit is {MOST_TABLES:,}: "
            "take fewer rows or draws at once, or let only its location and scale vary"
        )
    return make(values, 4096 if count <= 64 else 512)


def from_table(chance: Array, table: Array, is_counting: bool) -> Array:
    below, nodes = array(table, chance)
    place = xp.clip(place_in(below, chance), 1, below.shape[0] - 1)
    start, end, left, right = [entry_at(line, place + step) for line in (below, nodes) for step in (-1, 0)]
    value = left + (right - left) * (chance - start) / (end - start)
    return xp.minimum(xp.floor(value), right - 1) if is_counting else value


def off_the_end(value: Array, end: Array, inward: int) -> Array:
    """Rounding must not put a draw on an end, where a density may have no value."""
    end, limits = array(end, value), xp.finfo(value.dtype)
    bound = end + inward * (xp.abs(end) * float(limits.eps) + float(limits.tiny))
    return xp.maximum(value, bound) if inward > 0 else xp.minimum(value, bound)


def correlated(standard: Array, precision: Array, pull: Array) -> Array:
    """Draws of exp(pull · y - y · precision y / 2). The last axis of each runs over the rows, or has length 1."""
    try:
        root = xp.linalg.inv(xp.linalg.cholesky(xp.moveaxis(array(precision, standard), -1, 0)))
    except (ValueError, RuntimeError):
        root = array(math.nan, standard)
    if anywhere(xp.isnan(root)):
        raise InputError("the precision or the covariance of the Gaussian noise is not positive definite")
    pull = array(pull, standard)
    if root.shape[0] == 1:
        return root[0].T @ (standard + root[0] @ pull)
    return ((standard.T[:, None] + pull.T[:, None] @ root.swapaxes(1, 2)) @ root)[:, 0].T


def in_full_precision(function: Body, matrix: Array) -> Array:
    """Linear algebra takes no half precision."""
    kind = xp.promote_types(matrix.dtype, xp.float32)
    try:
        return array(function(matrix.to(kind) if hasattr(matrix, "to") else matrix.astype(kind)), matrix)
    except (ValueError, RuntimeError) as error:
        raise InputError(f"a matrix of the noise has no inverse: {error}") from None


def inverse(matrix: Array) -> Array:
    return in_full_precision(xp.linalg.inv, matrix)


def log_determinant(matrix: Array) -> Array:
    return in_full_precision(lambda wide: xp.linalg.slogdet(wide)[1], matrix)


def determinant_sign(matrix: Array) -> Array:
    return in_full_precision(lambda wide: xp.linalg.slogdet(wide)[0], matrix)


def symmetric_part(matrix: Array) -> Array:
    return (matrix + matrix.T) / 2


def swept(entry: Body, shape: tuple[int, int], like: Array) -> Array:
    """A vector whose entries are drawn in turn, each from the vector so far and its own place."""
    vector = xp.broadcast_to(array(0.0, like), shape)
    for place in counting(shape[0], like):
        vector = replaced(vector, place, entry((vector, place)))
    return vector
