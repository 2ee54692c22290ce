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

from ...errors import InputError
from .columns import real

__all__ = ["xp"]


def floats(data: Any, parameters: dict[str, Any]) -> Any:
    return column(data, "the data")


def array(value: Any, like: Any) -> Any:
    return xp.asarray(value, dtype=float)


def column(values: Any, what: str) -> Any:
    try:
        return xp.asarray(real(values), dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be an array of real numbers: {error}") from None


def joined(blocks: list[Any]) -> Any:
    return xp.concatenate(blocks, 1)


def holds_network(function: Any) -> bool:
    return False


def counting(count: int, like: Any) -> Any:
    return xp.arange(count, dtype=float)


def integers(value: Any) -> Any:
    return xp.asarray(value).astype(int)


def constant(value: Any) -> Any:
    return value


def known(value: Any) -> float | None:
    return float(value)


def logaddexp(a: Any, b: Any) -> Any:
    # Several times quicker than NumPy's own.
    return xp.maximum(a, b) + xp.log1p(xp.exp(xp.fmin(-xp.abs(a - b), 0.0)))


def magnitude(value: Any) -> Any:
    return xp.abs(value)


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
