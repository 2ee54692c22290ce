"""Which entries of its arrays a lowered expression holds, found from its indices."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce

import numpy as np
import sympy as sp

from ...terms import Int, Steps, free
from ..runtime.aliases import Array
from .differentiation import differentiate
from .nodes import Element, Holds, Pick, Position, branches

Known = Mapping[sp.Basic, Array]  # each index lies along an axis of its own, in front of those of the outer ones
_FOLDS: dict[type, Callable[..., Array]] = {
    **{sp.Add: operator.add, sp.Mul: operator.mul, sp.Pow: np.float_power, sp.Mod: np.mod},
    **{sp.Min: np.minimum, sp.Max: np.maximum, sp.And: np.logical_and, sp.Or: np.logical_or},
    **{sp.Eq: np.equal, sp.Ne: np.not_equal, sp.Lt: np.less, sp.Le: np.less_equal},
    **{sp.Gt: np.greater, sp.Ge: np.greater_equal},
}
_UNARY: dict[type, Callable[..., Array]] = {sp.Not: np.logical_not, sp.Abs: np.abs, Holds: np.float64}
_UNARY |= {sp.floor: lambda value: np.floor(value + 1e-9), sp.ceiling: lambda value: np.ceil(value - 1e-9)}


def held_entries(expr: sp.Expr, shapes: Mapping[sp.Symbol, tuple[int, ...]], fixed: Known) -> list[Array]:
    """For each symbol, where its entries occur. An index that the data give may take any value.

    A sum over i < j does not hold J[2, 1], nor does a term that a ``fixed`` array multiplies by 0.
    """
    found = {symbol: np.zeros(shape, bool) for symbol, shape in shapes.items()}

    def visit(part: sp.Basic, known: Known, wanted: Array, depth: int) -> None:
        if all(found[symbol].all() for symbol in free(part) & found.keys()):
            return
        if part in found:
            found[part] |= np.any(wanted)
        elif isinstance(part, Element) and part.args[0] in found:
            _mark(found[part.args[0]], [_value(index, known) for index in part.args[1:]], wanted)
        elif isinstance(part, Int) and (grid := _grid(part.space, known, depth)):
            visit(part.body, {**known, part.var: grid[0]}, wanted if grid[1].all() else wanted & grid[1], depth + 1)
        elif branches(part):
            for piece, condition in branches(part):
                tests = [_value(test, known) for test in sp.And.make_args(condition)]
                passed = reduce(np.logical_and, [test for test in tests if test is not None], np.True_)
                visit(condition, known, wanted, depth)
                visit(piece, known, wanted & passed, depth)
                wanted = wanted if any(test is None for test in tests) else wanted & ~passed
        else:
            for factor in (_value(factor, known) for factor in part.args) if part.is_Mul else ():
                wanted = wanted if factor is None else wanted & (factor != 0)
            for argument in part.args:
                visit(argument, known, wanted, depth)

    with np.errstate(all="ignore"):
        visit(expr, fixed, np.True_, 0)
    for symbol, entries in found.items():
        if entries.ndim == 2 and len(entries) == len(entries.T) and _cancels_on_diagonal(expr, symbol, len(entries)):
            np.fill_diagonal(entries, False)
    return list(found.values())


def _cancels_on_diagonal(expr: sp.Expr, array: sp.Symbol, size: int) -> bool:
    """As in a sum over all j less its term for j = k, which is how spins see a full matrix."""
    entries = [entry for entry in expr.atoms(Element) if entry.args[0] == array]
    steps = expr.atoms(sp.Rel, sp.floor, sp.ceiling, sp.Mod)  # which have no slope to show what they hold
    if len({entry.args[1] == entry.args[2] for entry in entries}) < 2 or any(array in free(step) for step in steps):
        return False
    (at,) = Position.of((size,))
    return bool(differentiate(expr, Element(array, at, at)) == 0)


def _grid(space: sp.Basic, known: Known, depth: int) -> tuple[Array, Array] | None:
    """The values of the index of a sum, and which of them are in its range."""
    if not (isinstance(space, Steps) and space.is_finite_set):
        return None
    lo, hi = _value(space.lo, known), _value(space.hi, known)
    if lo is None or hi is None or not np.size(lo + hi):
        return None
    most, span = np.max(hi - lo) + 1, np.max(hi) - np.min(lo) + 1
    first, count = (np.min(lo), span) if span <= 4 * most else (lo, most)  # a narrow band is counted from its edge
    values = first + np.arange(max(count, 1)).reshape(-1, *[1] * depth)
    return values, (lo <= values) & (values <= hi)


def _mark(found: Array, indices: list[Array], wanted: Array) -> None:
    settled = [axis for axis, index in enumerate(indices) if index is not None]
    shape = np.broadcast_shapes(*(np.shape(indices[axis]) for axis in settled), (1,) * np.ndim(wanted))
    wanted = np.reshape(wanted, (1,) * (len(shape) - np.ndim(wanted)) + np.shape(wanted))
    wanted = wanted.any(tuple(axis for axis, size in enumerate(shape) if size == 1), keepdims=True)
    for axis in settled:
        wanted = wanted & (indices[axis] >= 0) & (indices[axis] < found.shape[axis])
    places = tuple(np.broadcast_to(indices[axis], wanted.shape)[wanted].round().astype(int) for axis in settled)
    if wanted.any():
        np.moveaxis(found, settled, range(len(settled)))[places] = True


def _value(expr: sp.Basic, known: Known) -> Array:
    """None if it depends on more than the indices and what is fixed, or is no plain arithmetic."""
    if not free(expr) <= known.keys():
        return None
    if expr in known or expr in (sp.true, sp.false):
        return known[expr] if expr in known else np.bool_(bool(expr))
    if expr.is_Number:
        return np.float64(expr)
    if pairs := branches(expr):
        parts = [_value(part, known) for pair in pairs for part in pair]
        return None if any(part is None for part in parts) else np.select(parts[1::2], parts[::2], np.nan)
    if type(expr) not in (*_FOLDS, *_UNARY, Element, Pick):
        return None
    parts = [_value(part, known) for part in expr.args]
    if any(part is None for part in parts):
        return None
    if isinstance(expr, Element):
        places = (np.clip(np.round(k), 0, n - 1).astype(int) for k, n in zip(parts[1:], parts[0].shape, strict=True))
        return parts[0][tuple(places)]
    if isinstance(expr, Pick):
        return np.select([parts[0] == k for k in range(len(parts) - 1)], parts[1:])
    return _UNARY[type(expr)](*parts) if type(expr) in _UNARY else reduce(_FOLDS[type(expr)], parts)
