"""The range of a sum as an axis that counts from 0, with conditions for what is left out of it."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...terms import Steps, free

Sizes = Mapping[sp.Symbol, sp.Expr]  # of the axes
Bounds = tuple[sp.Expr, sp.Expr]


class Stretch(NamedTuple):
    start: sp.Expr
    size: sp.Expr


def is_nonnegative(count: sp.Expr) -> bool:
    """Whether that is evident, where each symbol is a size of at least 1."""
    if count.is_number:
        return bool(count >= 0)
    shifted = count.xreplace({size: 1 + sp.Dummy(integer=True, nonnegative=True) for size in free(count)})
    return bool(sp.expand(shifted).is_nonnegative)


def bounds(index: sp.Expr, sizes: Sizes) -> Bounds | None:
    """The least and the most that an expression in axes and sizes can be, or further out."""
    if not free(index) & sizes.keys():
        return index, index
    if index in sizes:
        return sp.S.Zero, sizes[index] - 1
    if isinstance(index, sp.Mod) and not free(index.args[1]) & sizes.keys() and is_nonnegative(index.args[1]):
        return sp.S.Zero, index.args[1] - 1
    if index.is_Mul:
        scale, rest = index.as_independent(*sizes, as_Add=False)
        if rest.is_Mul or (inner := bounds(rest, sizes)) is None:
            return None
        lo, hi = (scale * end for end in inner)
        return (lo, hi) if is_nonnegative(scale) else (hi, lo) if is_nonnegative(-scale) else None
    if not isinstance(index, sp.Add | sp.Min | sp.Max | sp.floor | sp.ceiling):
        return None
    parts = [found for part in index.args if (found := bounds(part, sizes))]
    if len(parts) < len(index.args):
        return None
    return index.func(*(lo for lo, _ in parts)), index.func(*(hi for _, hi in parts))


def at_least_zero(gap: sp.Expr, sizes: Sizes) -> Boolean:
    """The condition, in one form for all ways of writing it. It is true or false if the ranges settle it."""
    gap = sp.expand_mul(gap)
    if (found := bounds(gap, sizes)) is not None:
        if is_nonnegative(found[0]):
            return sp.true
        if is_nonnegative(-found[1] - sp.Rational(1, 2)):
            return sp.false
    return sp.Ge(gap, 0, evaluate=False)


def ends_of(space: Steps) -> tuple[tuple[sp.Expr, ...], tuple[sp.Expr, ...]]:
    """The index is at least each of the first, and at most each of the second."""
    lo, hi = space.args
    return lo.args if isinstance(lo, sp.Max) else (lo,), hi.args if isinstance(hi, sp.Min) else (hi,)


def stretch_of(space: Steps, sizes: Sizes, wholes: Iterable[Stretch]) -> Stretch | None:
    """What holds the range for all values of the outer axes. A band is counted from its edge, so it costs its width.

    A triangle takes one of ``wholes``, the axes of the arrays that it indexes, so that two triangles can be added.
    """
    if not free(space) & sizes.keys():
        return Stretch(space.lo, sp.expand(space.hi - space.lo + 1))
    lows, highs = ends_of(space)
    for lo, size in ((lo, sp.expand(hi - lo + 1)) for lo in lows for hi in highs):
        if free(lo) & sizes.keys() and not free(size) & sizes.keys():
            return Stretch(lo, size)
    least, most = (
        [found[side] for end in ends if (found := bounds(end, sizes))] for side, ends in enumerate((lows, highs))
    )
    for start, size in wholes:
        if any(is_nonnegative(lo - start) for lo in least) and any(is_nonnegative(start + size - 1 - h) for h in most):
            return Stretch(start, size)
    return Stretch(sp.Max(*least), sp.expand(sp.Min(*most) - sp.Max(*least) + 1)) if least and most else None
