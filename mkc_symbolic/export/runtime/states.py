"""The data as states of the variables."""

import math
from collections.abc import Mapping

from ...errors import InputError
from .aliases import Array
from .arrays import anywhere
from .columns import Widths, columns_of, named_blocks, read_columns, widths_of
from .primitives import array, column, constant, integers, xp
from .sizes import table


def by_name(data: Array, widths: Widths) -> Array:
    """A frame or a mapping as an array in the order of the variables."""
    columns = columns_of(data)
    if columns is None:
        return data
    rows = xp.concatenate(read_columns(columns, widths, column), 1)
    return rows[:, 0] if isinstance(data, Mapping) and list(widths.values()) == [None] else rows


def with_lengths(data: Array, widths: Widths) -> tuple[Array, dict[str, int]]:
    """The same, and the number of columns of each variable, where their sum would not tell."""
    columns = columns_of(data)
    blocks = named_blocks(columns, widths, column) if columns else []
    if blocks and blocks[0][0] in widths:
        return xp.concatenate([block for _, block in blocks], 1), widths_of(blocks, widths)
    lengths = {name: width[0] if width else 1 for name, width in widths.items() if width != ()}
    others = [name for name in widths if name not in lengths]
    if len(others) > 1:
        raise InputError(f"each of {others} has a length of its own: pass the data as a mapping from names to arrays")
    rows = table(column(by_name(data, widths), "the data"), sum(lengths.values()), 1, list(widths))
    return rows, {**lengths, others[0]: rows.shape[1] - sum(lengths.values())}


def check_length(name: str, shape: tuple[int, ...], length: int, because: dict[str, tuple[int, ...]]) -> None:
    if shape[1] != length:
        reasons = " and ".join([f"{other!r} has shape {one}" for other, one in because.items()])
        raise InputError(f"{name!r} must have shape {(shape[0], length)}, but has shape {shape}, while {reasons}")


def check_tie(rows: Array, power: int, slack: float, is_positive: bool, name: str) -> None:
    """Rows whose entries' powers must add up to 1. Traced code checks nothing."""
    rows = constant(rows)
    sizes = xp.sum(rows**power, 1) ** (1 / power)
    wrong = xp.abs(sizes - 1) > slack + 4 * xp.finfo(rows.dtype).eps
    wrong = wrong | (xp.sum(rows <= 0, 1) > 0) if is_positive else wrong
    if anywhere(wrong):
        row, measure = int(xp.argmax(integers(wrong))), "sum" if power == 1 else "length"
        fault = f"{measure} {float(sizes[row]):.7g}, not 1: divide each row by its {measure}"
        if is_positive and float(xp.amin(rows[row])) <= 0:
            fault = f"the entry {float(xp.amin(rows[row])):.7g}, but each must be positive: drop that row or correct it"
        raise InputError(f"row {row} of the data is off the support of {name}, since it has {fault}")


def wrapped(values: Array, lo: float, turn: float) -> Array:
    """The same points of a periodic support, in [lo, lo + turn)."""
    return values - turn * xp.floor(constant(values) / turn - lo / turn)


def nearest_state(values: Array, states: list[float], slack: float) -> Array:
    """0.1 + 0.2 is the state 3/10, and so is 0.3 in single precision."""
    exact = array(states, values).reshape((len(states),) + (1,) * values.ndim)
    close = xp.abs(values - exact) <= slack
    return xp.where(xp.sum(close, 0) == 1, xp.sum(xp.where(close, exact, 0.0), 0), values)


def check_index(values: Array, lo: Array, hi: Array, name: str) -> Array:
    """For each row 1, or NaN if it would index an array out of its range and no error can be raised."""
    wrong = ~((values >= lo) & (values <= hi))
    if anywhere(wrong & ~xp.isnan(values)):
        raise InputError(f"{name} indexes an array, and the data hold a value of it that is not one of its states")
    return xp.where(xp.sum(wrong, 0) > 0 if values.ndim > 1 else wrong, math.nan, 1.0)
