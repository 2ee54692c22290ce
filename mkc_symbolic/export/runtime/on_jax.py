"""The primitives of exported JAX code."""

from contextlib import AbstractContextManager

import jax
import jax.numpy as xp
from jax.numpy import einsum, take_along_axis  # noqa: F401
from jax.scipy.special import erf, erfc, gammaln, i0e, i1e, log_ndtr, polygamma  # noqa: F401

from .aliases import Array, Body


def array(value: Array, like: Array) -> Array:
    return xp.asarray(value, dtype=like.dtype)


def counting(count: int, like: Array) -> Array:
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


def repeated(step: Body, state: Array, times: int) -> Array:
    # Written out, the loop would take long to compile.
    return jax.lax.fori_loop(0, times, lambda _, state: constant(step(state)), constant(state))


def context() -> AbstractContextManager[object]:
    # Sizes are computed from arrays, and must be known under jit.
    return jax.ensure_compile_time_eval()
