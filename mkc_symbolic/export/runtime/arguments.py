"""The arguments of an exported loss: their names, their shapes and the sizes that these give."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

from ...errors import InputError
from .aliases import Array
from .arrays import anywhere
from .columns import columns_of, spellings
from .primitives import array, constant, integers, known, xp

Shapes = dict[str, tuple[int, ...]]  # by name; that of a variable is of one row


def check_names(given: dict[str, Any], needed: list[str], optional: list[str], data: Array) -> None:
    missing = [name for name in needed if name not in given]
    unknown = [name for name in given if name not in needed + optional]
    if missing or unknown:
        fault = f"has nothing named {unknown[0]!r}" if unknown else f"lacks a value for {missing[0]!r}"
        labels = [spellings(label)[1] for label, _ in columns_of(data) or []]
        hints = [
            f". The data have a column {name!r}: if it is a covariate, declare it with given={{{name}: support}}"
            for name in missing
            if name in labels
        ]
        raise InputError(f"the loss {fault}: after the data, it takes {needed} by name{''.join(hints[:1])}")


def whole(given: dict[str, Any], name: str) -> int:
    """A known constant that sets a size."""
    try:
        return int(given[name])
    except (TypeError, ValueError):
        raise InputError(f"{name!r} sets a size, so it must be one whole number, and not be traced") from None


def parameter(given: dict[str, Any], name: str, like: Array) -> Array:
    try:
        if given[name] is None:
            raise TypeError("got None")
        return array(given[name], like)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name!r} must be given in real numbers: {error}") from None


def number(given: dict[str, Any], name: str, like: Array) -> Array:
    value = parameter(given, name, like)
    if math.prod(value.shape) != 1:
        raise InputError(f"{name!r} must be one number, but has shape {tuple(value.shape)}")
    return value.reshape(())


def shapes_of(given: dict[str, Any], names: list[str], like: Array) -> Shapes:
    values = [given[name] if hasattr(given[name], "shape") else parameter(given, name, like) for name in names]
    return {name: tuple(value.shape) for name, value in zip(names, values, strict=True)}


def size_from(
    given: dict[str, Any], size: str, shapes: Shapes, owner: str, axis: int, length: Callable[[int], int], like: Array
) -> int:
    """The size at which an axis of ``owner`` has its length. A keyword for that size must agree."""
    shape = shapes[owner]
    if axis >= len(shape):
        raise InputError(f"{owner!r} has shape {shape}, but needs an axis {axis}, whose length gives {size}")
    value = 2 * shape[axis] - length(shape[axis])  # which is right if the length is the size plus a number
    if value < 0 or length(value) != shape[axis]:
        values = [k for k in range(1, 8 * shape[axis] + 8) if length(k) == shape[axis]]
        if not values:
            raise InputError(f"{owner!r} has shape {shape}, which no whole number for {size} gives")
        value = values[0]
    if size in given:
        stated = given[size] if isinstance(given[size], int) else known(number(given, size, like))
        if stated is not None and stated != value:
            raise InputError(f"{size} is given as {stated:g}, but {owner!r} has shape {shape}, which makes it {value}")
    return value


def check_sizes(holds: bool, need: str, sizes: dict[str, int]) -> None:
    if not holds:
        values = ", ".join([f"{size} = {value}" for size, value in sizes.items()])
        raise InputError(f"the loss holds only where {need}, but here {values}")


def indexed(
    given: dict[str, Any], name: str, lengths: list[tuple[int, ...]], is_column: bool, because: Shapes, like: Array
) -> Array:
    """An array parameter, with the first of the ``lengths`` that each axis may have: it uses no entry that differs."""
    value, wanted = parameter(given, name, like), tuple(allowed[0] for allowed in lengths)
    shape = tuple(value.shape)
    if is_column and shape == (*wanted, 1):
        return value[:, 0]
    if len(shape) != len(wanted) or any(n not in allowed for n, allowed in zip(shape, lengths, strict=True)):
        column = f" or {(*wanted, 1)}" if is_column else ""
        reasons = " and ".join([f"{other!r} has shape {one}" for other, one in because.items()])
        reasons = f", while {reasons}" if reasons else ""
        raise InputError(f"{name!r} must have shape {wanted}{column}, but has shape {shape}{reasons}")
    for axis, length in enumerate(wanted):
        if shape[axis] != length:
            ends = xp.moveaxis(value, axis, 0)
            zeros = xp.broadcast_to(array(0.0, like), (max(length - shape[axis], 0), *ends.shape[1:]))
            value = xp.moveaxis(xp.concatenate([ends[:length], zeros]), 0, axis)
    return value


def symmetric(value: Array, given: dict[str, Any], name: str) -> Array:
    """The mean of a matrix and its transpose, so that its gradient is symmetric too. They must agree to rounding."""
    kind, fixed = str(getattr(given[name], "dtype", "")), constant(value)
    slack = max(xp.finfo(value.dtype).eps ** 0.5, 0.05 if "float16" in kind else 3e-4 if "float32" in kind else 0)
    gaps = xp.abs(fixed - fixed.T) > slack * xp.amax(xp.where(xp.isfinite(fixed), xp.abs(fixed), 0.0))
    wrong = gaps | (xp.isnan(fixed) != xp.isnan(fixed.T))
    if anywhere(wrong):
        row, column = divmod(int(xp.argmax(integers(wrong).reshape(-1))), value.shape[1])
        raise InputError(
            f"{name!r} is declared symmetric, but its entry [{row}, {column}] is {float(fixed[row, column]):.9g} and "
            f"its entry [{column}, {row}] is {float(fixed[column, row]):.9g}: pass ({name} + {name}.T) / 2"
        )
    return (value + value.T) / 2


def with_entries(given: dict[str, Any], entries: dict[str, tuple[str, tuple[int, ...]]]) -> dict[str, Any]:
    """Lets an array J stand for parameters named J[0, 1], J[1, 2], ..., indexed exactly so."""
    result = {name: value for name, value in given.items() if name not in {base for base, _ in entries.values()}}
    for name, (base, indices) in entries.items():
        if base in given:
            try:
                result[name] = functools.reduce(operator.getitem, indices, given[base])
            except (IndexError, TypeError):
                raise InputError(f"the array {base!r} has no entry {name}") from None
    return result
