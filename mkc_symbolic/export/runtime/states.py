"""The data as states of the variables."""

import math
from collections.abc import Mapping

from ...errors import InputError
from .aliases import Array
from .arrays import anywhere
from .columns import Widths, columns_of, read_columns
from .primitives import array, column, constant, xp


def by_name(data: Array, widths: Widths) -> Array:
    """A frame or a mapping as an array in the order of the variables."""
    columns = columns_of(data)
    if columns is None:
        return data
    table = xp.concatenate(read_columns(columns, widths, column), 1)
    return table[:, 0] if isinstance(data, Mapping) and list(widths.values()) == [None] else table


def wrapped(values: Array, lo: float, turn: float) -> Array:
    """The same points of a periodic support, in [lo, lo + turn)."""
    return values - turn * xp.floor(constant(values) / turn - lo / turn)


def nearest_state(values: Array, states: list[float], slack: float) -> Array:
    """0.1 + 0.2 is the state 3/10, and so is 0.3 in single precision."""
    table = array(states, values).reshape((len(states),) + (1,) * values.ndim)
    close = xp.abs(values - table) <= slack
    return xp.where(xp.sum(close, 0) == 1, xp.sum(xp.where(close, table, 0.0), 0), values)


def check_index(values: Array, lo: Array, hi: Array, name: str) -> Array:
    """For each row 1, or NaN if it would index an array out of its range and no error can be raised."""
    wrong = ~((values >= lo) & (values <= hi))
    if anywhere(wrong & ~xp.isnan(values)):
        raise InputError(f"{name} indexes an array, and the data hold a value of it that is not one of its states")
    return xp.where(xp.sum(wrong, 0) > 0 if values.ndim > 1 else wrong, math.nan, 1.0)
