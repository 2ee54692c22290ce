"""The primitives of exported JAX code."""

from typing import Any

import jax
import jax.numpy as xp
from jax.numpy import take_along_axis  # noqa: F401
from jax.scipy.special import erf, erfc, gammaln, i0e, i1e, log_ndtr, polygamma  # noqa: F401


def floats(data: Any, parameters: dict[str, Any]) -> Any:
    return xp.asarray(data, dtype=float)


def array(value: Any, like: Any) -> Any:
    return xp.asarray(value, dtype=like.dtype)


def integers(value: Any) -> Any:
    return xp.asarray(value).astype(int)


def constant(value: Any) -> Any:
    return jax.lax.stop_gradient(value)


def known(value: Any) -> float | None:
    """The value as a number, or None while it is traced and may differ in the next call."""
    try:
        return float(constant(value))
    except jax.errors.ConcretizationTypeError:
        return None


def derivative(function: Any, point: Any, *others: Any) -> Any:
    return jax.jvp(function, (point,), (xp.ones_like(point),))[1]


def context() -> Any:
    # Sizes are computed from arrays, and must be known under jit.
    return jax.ensure_compile_time_eval()
