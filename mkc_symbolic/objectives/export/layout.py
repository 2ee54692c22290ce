"""Where a model's variables lie in a table of data, and its indexed symbols in arrays."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp

from ...densities.supports import Power, space_of
from ...errors import InputError
from ...terms import Int, Points
from .runtime.columns import Widths

_LARGE = 1009  # stands for a symbolic length when two indices are compared


@dataclass(frozen=True)
class Layout:
    fixed: int  # a row has fixed + each * d columns
    each: int
    dimension: Any  # the symbol d, or None
    vector_origin: int | None  # the first index of the model's vectors
    extents: dict[Any, tuple[int, tuple[Any, ...]]]  # for an IndexedBase: its first index, and its shape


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
    scalars = {x: _ends(space_of(s)) for x, s in model.supports.items() if not isinstance(s, Power)}
    # The loss may look past an end in a branch that is not taken, so the model's own indices count first.
    seen = _index_ends(loss, scalars) | _index_ends(model.expr, scalars)
    vectors = [x for x, support in model.supports.items() if isinstance(support, Power)]
    extents = {x: (_origin(seen.get(x), model.supports[x].length), (model.supports[x].length,)) for x in vectors}
    vector_origin = extents[vectors[0]][0] if vectors else None
    for base, axes in seen.items():
        if base not in extents:
            origin = min(1 if vector_origin is None else vector_origin, *(_size(end) for axis in axes for end in axis))
            extents[base] = origin, tuple(max(axis, key=_size) - origin + 1 for axis in axes)
    return Layout(int(fixed), int(each), dimension, vector_origin, extents)


def _origin(axes: list[list[Any]] | None, length: Any) -> int:
    """A vector runs from 1 to d, unless the model writes it from 0 to d - 1."""
    sizes = [_size(end) for end in axes[0]] if axes else []
    return 0 if 0 in sizes and _size(length) not in sizes else 1


def _size(index: Any) -> Any:
    return index.xreplace(dict.fromkeys(index.free_symbols, sp.Integer(_LARGE)))


def _ends(space: Any) -> list[Any]:
    return list(space.args) if isinstance(space, Points) else [space.lo, space.hi]


def _index_ends(expr: Any, ranges: dict[Any, list[Any]]) -> dict[Any, list[list[Any]]]:
    """For each IndexedBase and each of its axes, the indices used when every sum is at one of its ends."""
    found: dict[Any, list[list[Any]]] = {}
    for entry, bound in _entries(expr, ranges) if expr.has(sp.Indexed) else ():
        axes = found.setdefault(entry.base, [[] for _ in entry.indices])
        for axis, index in zip(axes, entry.indices, strict=True):
            axis.extend(_corners(index, bound))
    return found


def _entries(expr: Any, ranges: dict[Any, list[Any]]) -> Iterator[tuple[Any, dict[Any, list[Any]]]]:
    if isinstance(expr, sp.Indexed):
        yield expr, ranges
    if isinstance(expr, Int) and hasattr(expr.space, "lo"):
        ranges = {**ranges, expr.var: _ends(expr.space)}
    if isinstance(expr, sp.Sum | sp.Product):
        ranges = {**ranges, **{limit[0]: list(limit[1:]) for limit in expr.limits}}
    for part in expr.args:
        yield from _entries(part, ranges)


def _corners(index: Any, ranges: dict[Any, list[Any]]) -> list[Any]:
    if wrapped := next(iter(index.atoms(sp.Mod)), None):
        old, ends = wrapped, [sp.S.Zero, wrapped.args[1] - 1]
    elif symbols := index.free_symbols & ranges.keys():
        old = max(symbols, key=list(ranges).index)
        ends, ranges = ranges[old], {x: value for x, value in ranges.items() if x != old}
    else:
        return [index]
    return [corner for end in ends for corner in _corners(index.xreplace({old: end}), ranges)]
