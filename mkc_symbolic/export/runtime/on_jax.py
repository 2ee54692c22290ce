"""The primitives of exported JAX code."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

import jax
import jax.numpy as xp
import numpy
from jax.numpy import einsum, take_along_axis  # noqa: F401
from jax.scipy.special import erf, erfc, gammaln, i0e, i1e, log_ndtr, polygamma  # noqa: F401

from ...errors import InputError
from .aliases import Array, Body
from .arrays import check_countable


def array(value: Array, like: Array) -> Array:
    return xp.asarray(value, dtype=like.dtype)


def counting(count: int, like: Array) -> Array:
    check_countable(count, like)
    return xp.arange(count, dtype=like.dtype)


def constant(value: Array) -> Array:
    return jax.lax.stop_gradient(value)


def known(value: Array) -> float | None:
    """The value as a number, or None while it is traced and may differ in the next call."""
    try:
        return float(constant(value))
    except jax.errors.ConcretizationTypeError:
        return None


def derivative(function: Body, point: Array, order: int, wanted: Array, *others: Array) -> Array:
    inner = function if order == 1 else lambda at: derivative(function, at, order - 1, wanted)
    return jax.jvp(inner, (point,), (xp.ones_like(point),))[1]


def expansion(function: Body, point: Array, name: str, is_twice: bool) -> tuple[Array, Array, Body]:
    def slope(at: Array) -> tuple[Array, Array]:
        value, back = jax.vjp(function, at)
        return back(xp.ones_like(value))[0], value

    if not is_twice:
        gradient, value = slope(point)
        return value, gradient, xp.zeros_like
    gradient, back, value = jax.vjp(slope, point, has_aux=True)
    return value, gradient, jax.vmap(lambda direction: back(xp.broadcast_to(direction, point.shape))[0])


def random_source(rng: Any) -> list[Array]:
    """The key that is still unused."""
    kind, shape = getattr(rng, "dtype", None), getattr(rng, "shape", None)
    is_typed = kind is not None and jax.dtypes.issubdtype(kind, jax.dtypes.prng_key)
    if not (shape == () if is_typed else kind == xp.uint32 and shape in ((2,), (4,))):
        raise InputError(f"rng must be one JAX key, not {type(rng).__name__}: write jax.random.key(0)")
    return [rng]


def drawn_by(method: Body, rng: list[Array], shape: tuple[int, ...], like: Array) -> Array:
    rng[0], key = jax.random.split(rng[0])
    return method(key, shape[::-1], xp.promote_types(like.dtype, xp.float32)).T


def normals(rng: list[Array], shape: tuple[int, ...], like: Array) -> Array:
    return drawn_by(jax.random.normal, rng, shape, like)


def uniforms(rng: list[Array], shape: tuple[int, ...], like: Array) -> Array:
    values = drawn_by(jax.random.uniform, rng, shape, like)
    return xp.maximum(values, xp.finfo(values.dtype).eps / 4)


def made_on_host(make: Body) -> Body:
    def table(constants: Array, cells: int) -> Array:
        def real(values: Array) -> Array:
            return make(numpy.asarray(values, float), cells).astype(constants.dtype)

        if known(xp.sum(constants)) is not None:
            return xp.asarray(real(constants))
        shape = jax.ShapeDtypeStruct((2, cells + 1, *constants.shape[1:]), constants.dtype)
        return jax.pure_callback(real, shape, constants, vmap_method="sequential")

    return table


def type_of(data: Array, parameters: dict[str, Any]) -> Any:
    """The widest of the floats given, as far as JAX has them."""
    values = [*(data.values() if isinstance(data, Mapping) else [data]), *parameters.values()]
    kinds = [v.dtype for v in values if hasattr(v, "dtype") and not getattr(v, "weak_type", False)]
    floating = [jax.dtypes.canonicalize_dtype(kind) for kind in kinds if xp.issubdtype(kind, xp.floating)]
    return xp.result_type(*floating or [float])


def repeated(step: Body, state: Array, times: int) -> Array:
    # Written out, the loop would take long to compile.
    return jax.lax.fori_loop(0, times, lambda _, state: constant(step(state)), constant(state))


def context() -> AbstractContextManager[object]:
    # Sizes are computed from arrays, and must be known under jit.
    return jax.ensure_compile_time_eval()
