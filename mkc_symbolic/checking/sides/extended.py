"""Arithmetic with infinite terms. Only what plainly stays infinite, and comparisons, are given a value."""

from collections.abc import Callable, Sequence

import sympy as sp
from sympy.core.relational import Relational

Sign = Callable[[sp.Expr], int | None]
_AT_THE_ENDS = {
    sp.exp: (None, sp.oo),
    sp.log: (sp.nan, sp.oo),
    sp.Abs: (sp.oo, sp.oo),
    sp.cosh: (sp.oo, sp.oo),
    sp.sinh: (-sp.oo, sp.oo),
    sp.asinh: (-sp.oo, sp.oo),
    sp.UnevaluatedExpr: (-sp.oo, sp.oo),
}


def way_of(term: sp.Basic) -> int:
    """1 for oo, -1 for -oo, and otherwise 0."""
    return (term is sp.oo) - (term is -sp.oo)


def with_infinities(node: type, parts: Sequence[sp.Expr], sign: Sign) -> sp.Basic | None:
    """The node on parts of which some are infinite: nan if it has no value, and None if that is not known."""
    ways = [way_of(part) for part in parts]
    finite = [part for part in parts if not way_of(part)]
    if node is sp.Add:
        return sp.Add(*filter(way_of, parts))
    if node is sp.Mul:
        weight = sign(sp.Mul(*finite))
        return None if weight is None else weight * sp.Mul(*filter(way_of, parts))
    if node is sp.Pow:
        return _power(parts[0], parts[1], sign)
    if node in (sp.Max, sp.Min):
        winner = sp.oo if node is sp.Max else -sp.oo
        return winner if winner in parts else node(*finite) if finite else -winner
    if issubclass(node, Relational):
        return node(*ways)
    return _AT_THE_ENDS[node][ways[0] > 0] if node in _AT_THE_ENDS else None


def _power(base: sp.Expr, exponent: sp.Expr, sign: Sign) -> sp.Expr | None:
    if way_of(exponent):
        return sp.oo if exponent is sp.oo and (base is sp.oo or (not way_of(base) and sign(base - 1) == 1)) else None
    if sign(exponent) != 1:
        return None
    if base is sp.oo or exponent.is_Integer:
        return sp.oo if base is sp.oo or exponent % 2 == 0 else base
    return sp.nan if exponent.is_Rational else None
