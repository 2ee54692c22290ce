"""Where a model's variables lie in a table of data, and its indexed symbols in arrays."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from ..errors import InputError
from ..supports import Power, space_of
from ..terms import Between, Int, Points, Steps
from .runtime.columns import Widths

_LARGE = 1009  # stands for a symbolic length when two indices are compared


@dataclass(frozen=True)
class Layout:
    fixed: int  # a row has fixed + each * d columns
    each: int
    dimension: Any  # the symbol d, or None
    vector_origin: int | None  # the first index of the model's vectors
    extents: dict[Any, tuple[tuple[int, ...], tuple[Any, ...]]]  # for an IndexedBase: first indices, and shape
    indexing: frozenset[Any]  # the variables whose states index an array


@dataclass
class _Axis:
    """The lowest and the highest value of each index on one axis, and the variables of the data in them."""

    lows: list[sp.Expr] = field(default_factory=list)
    highs: list[sp.Expr] = field(default_factory=list)
    variables: set[sp.Basic] = field(default_factory=set)


def width_of(support: Any) -> Any:
    return support.length if isinstance(support, Power) else sp.S.One


def column_widths(supports: Mapping[Any, Any]) -> Widths:
    """The variables as ``read_columns`` takes them. Call ``layout_of`` first: it refuses unsettled lengths."""

    def parts(length: sp.Expr) -> tuple[int, int]:
        fixed, each = (length.xreplace(dict.fromkeys(length.free_symbols, sp.Integer(d))) for d in (0, 1))
        return int(fixed), int(each - fixed)

    return {x.name: parts(support.length) if isinstance(support, Power) else None for x, support in supports.items()}


def layout_of(model: Any, loss: Any) -> Layout:
    width = sp.expand(sp.Add(*map(width_of, model.supports.values())))
    dimension = next(iter(width.free_symbols), None)
    fixed, each = (width, sp.S.Zero) if dimension is None else (width.subs(dimension, 0), width.diff(dimension))
    if not (fixed.is_Integer and each.is_Integer):
        raise InputError(f"a row of data has {width} columns, which does not settle each length: give one a value")
    states = {x: space_of(s.support if isinstance(s, Power) else s) for x, s in model.supports.items()}
    # The loss may look past an end in a branch that is not taken, so the model's own indices count first.
    seen = _axes(loss, states) | _axes(model.expr, states)
    vectors = [x for x, support in model.supports.items() if isinstance(support, Power)]
    extents: dict[sp.Basic, tuple[tuple[int, ...], tuple[sp.Expr, ...]]] = {
        x: ((_origin(seen.get(x), model.supports[x].length),), (model.supports[x].length,)) for x in vectors
    }
    vector_origin = extents[vectors[0]][0][0] if vectors else None
    extents |= {base: _extent(base, axes, vector_origin) for base, axes in seen.items() if base not in extents}
    indexing = frozenset().union(*(axis.variables for axes in seen.values() for axis in axes))
    return Layout(int(fixed), int(each), dimension, vector_origin, extents, indexing)


def _extent(base: Any, axes: list[_Axis], vector_origin: int | None) -> tuple[tuple[int, ...], tuple[Any, ...]]:
    """An axis that the data index starts at its lowest state. The others start together, at 1 or below."""
    for end in (end for axis in axes for end in axis.lows + axis.highs):
        if not _size(end).is_Integer:
            raise InputError(f"an index of {base} reaches {end}, but an array needs finitely many whole indices")
    lowest = [min(map(_size, axis.lows)) for axis in axes]
    counted = [low for low, axis in zip(lowest, axes, strict=True) if not axis.variables]
    shared = min([1 if vector_origin is None else vector_origin, *counted])
    origins = [min(axis.lows, key=_size) if axis.variables else shared for axis in axes]
    sizes = [max(axis.highs, key=_size) - origin + 1 for axis, origin in zip(axes, origins, strict=True)]
    return tuple(origins), tuple(sizes)


def _origin(axes: list[_Axis] | None, length: Any) -> int:
    """A vector runs from 1 to d, unless the model writes it from 0 to d - 1."""
    sizes = [_size(end) for end in axes[0].lows + axes[0].highs] if axes else []
    return 0 if 0 in sizes and _size(length) not in sizes else 1


def _size(index: Any) -> Any:
    return index.xreplace(dict.fromkeys(index.free_symbols, sp.Integer(_LARGE)))


def _axes(expr: Any, states: dict[Any, Any]) -> dict[Any, list[_Axis]]:
    found: dict[Any, list[_Axis]] = {}
    for entry, ranges in _entries(expr, states) if expr.has(sp.Indexed) else ():
        axes = found.setdefault(entry.base, [_Axis() for _ in entry.indices])
        for axis, index in zip(axes, entry.indices, strict=True):
            coordinates = {inner: states[inner.base] for inner in index.atoms(sp.Indexed) if inner.base in states}
            names = {inner: sp.Dummy() for inner in coordinates}
            axis.variables |= {inner.base for inner in coordinates} | (
                index.xreplace(names).free_symbols & states.keys()
            )
            inside = {**ranges, **{names[inner]: space for inner, space in coordinates.items()}}
            axis.lows += extremes(index.xreplace(names), inside, -1)
            axis.highs += extremes(index.xreplace(names), inside, 1)
    return found


def _entries(expr: Any, ranges: dict[Any, Any]) -> Iterator[tuple[Any, dict[Any, Any]]]:
    if isinstance(expr, sp.Indexed):
        yield expr, ranges
    if isinstance(expr, Int) and isinstance(expr.space, Points | Steps | Between):
        ranges = {**ranges, expr.var: expr.space}
    if isinstance(expr, sp.Sum | sp.Product):
        ranges = {**ranges, **{var: Steps(lo, hi) for var, lo, hi in reversed(expr.limits)}}
    for part in expr.args:
        yield from _entries(part, ranges)


def extremes(index: sp.Expr, ranges: dict[Any, Any], side: int) -> list[sp.Expr]:
    """Candidates for the greatest value of an index (the least, if side is -1). Inner variables come last."""
    if choice := next(iter(index.atoms(sp.Piecewise)), None):
        return [end for piece, _ in choice.args for end in extremes(index.xreplace({choice: piece}), ranges, side)]
    if wrapped := next(iter(index.atoms(sp.Mod)), None):
        var = sp.Dummy()
        return extremes(index.xreplace({wrapped: var}), {**ranges, var: Steps(0, wrapped.args[1] - 1)}, side)
    if not (symbols := index.free_symbols & ranges.keys()):
        return [index]
    var = max(symbols, key=list(ranges).index)
    space, slope = ranges[var], (index.xreplace({var: var + 1}) - index).expand()
    ends = list(space.args)
    if not isinstance(space, Points) and (slope.is_positive or slope.is_negative):
        ends = [space.hi if (side * slope).is_positive else space.lo]
    elif isinstance(space, Steps) and all(end.is_Integer for end in ends) and space.hi - space.lo < _LARGE:
        ends = list(map(sp.Integer, range(space.lo, space.hi + 1)))
    rest = {x: other for x, other in ranges.items() if x != var}
    return [corner for end in ends for corner in extremes(index.xreplace({var: end}), rest, side)]
