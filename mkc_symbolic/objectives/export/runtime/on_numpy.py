"""The primitives of exported NumPy code."""

from typing import Any

import numpy as xp
from numpy import take_along_axis as take_along_axis
from scipy.special import erf as erf
from scipy.special import erfc as erfc
from scipy.special import gammaln as gammaln
from scipy.special import i0e as i0e
from scipy.special import i1e as i1e
from scipy.special import log_ndtr as log_ndtr
from scipy.special import polygamma as polygamma

__all__ = ["xp"]


def floats(data: Any, parameters: dict[str, Any]) -> Any:
    return xp.asarray(data, dtype=float)


def array(value: Any, like: Any) -> Any:
    return xp.asarray(value, dtype=float)


def integers(value: Any) -> Any:
    return xp.asarray(value).astype(int)


def constant(value: Any) -> Any:
    return value


def known(value: Any) -> float | None:
    return float(value)


def logaddexp(a: Any, b: Any) -> Any:
    # Several times quicker than NumPy's own.
    return xp.maximum(a, b) + xp.log1p(xp.exp(xp.fmin(-xp.abs(a - b), 0.0)))


def derivative(function: Any, point: Any, *others: Any) -> Any:
    """NumPy has no autograd, so this is a central difference of order 6."""
    step = 2.0**-8 * xp.maximum(1.0, xp.abs(point) / 64)
    near, middle, far = (function(point + k * step) - function(point - k * step) for k in (1, 2, 3))
    return (45 * near - 9 * middle + far) / (60 * step)


def context() -> Any:
    # Branches that are not taken may overflow or be undefined.
    return xp.errstate(all="ignore")


def over_rows(rows: Any, data: Any, count: int, block: int) -> Any:
    """Works through the data in blocks, whose intermediate arrays stay in the cache."""
    result = xp.empty((count, len(data)))
    for start in range(0, len(data), block):
        values = rows(xp.ascontiguousarray(data[start : start + block].T))
        for line, value in zip(result, values, strict=True):
            line[start : start + block] = value
    return result
