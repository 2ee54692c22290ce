"""The primitives of exported code, as NumPy has them."""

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
from .aliases import Array, Network
from .columns import real

__all__ = ["xp"]


def floats(data: Array, parameters: dict[str, Any]) -> Array:
    return column(data, "the data")


def array(value: Array, like: Array) -> Array:
    return xp.asarray(value, dtype=float)


def column(values: Array, what: str) -> Array:
    try:
        return xp.asarray(real(values), dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be an array of real numbers: {error}") from None


def einsum(subscripts: str, left: Array, right: Array) -> Array:
    return xp.einsum(subscripts, left, right, optimize=True)


def row_by_row(table: Array) -> Array:
    """Laid out so that a network may take a view of it."""
    return table.reshape(-1).reshape(table.shape)


def is_cut_off(result: Array, arguments: list[Array]) -> bool:
    return False


def holds_network(function: Network) -> bool:
    return False


def counting(count: int, like: Array) -> Array:
    return xp.arange(count, dtype=float)


def integers(value: Array) -> Array:
    return xp.asarray(value).astype(int)


def constant(value: Array) -> Array:
    return value


def known(value: Array) -> float | None:
    return float(value)
