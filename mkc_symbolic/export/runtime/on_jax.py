"""The primitives of exported JAX code."""

from typing import Any

import jax
import jax.numpy as xp
from jax.numpy import einsum, take_along_axis  # noqa: F401
from jax.scipy.special import erf, erfc, gammaln, i0e, i1e, log_ndtr, polygamma  # noqa: F401


def array(value: Any, like: Any) -> Any:
    return xp.asarray(value, dtype=like.dtype)


def counting(count: int, like: Any) -> Any:
    return xp.arange(count, dtype=like.dtype)


def constant(value: Any) -> Any:
    return jax.lax.stop_gradient(value)


def known(value: Any) -> float | None:
    """The value as a number, or None while it is traced and may differ in the next call."""
    try:
        return float(constant(value))
    except jax.errors.ConcretizationTypeError:
        return None


def derivative(function: Any, point: Any, order: int, wanted: Any, *others: Any) -> Any:
    inner = function if order == 1 else lambda at: derivative(function, at, order - 1, wanted)
    return jax.jvp(inner, (point,), (xp.ones_like(point),))[1]


def repeated(step: Any, state: Any, times: int) -> Any:
    # Written out, the loop would take long to compile.
    return jax.lax.fori_loop(0, times, lambda _, state: constant(step(state)), constant(state))


def context() -> Any:
    # Sizes are computed from arrays, and must be known under jit.
    return jax.ensure_compile_time_eval()
