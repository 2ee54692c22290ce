"""Which entries of an array an expression holds, as a formula in their indices."""

from collections import defaultdict

import sympy as sp

from ...export.lowered.differentiation import differentiate
from ...export.lowered.nodes import Call, Element, Energy, branches, choice
from ...symbols import Replaced
from ...terms import Deriv, Int, Steps, free


def reach(expr: sp.Expr, entry: Element) -> sp.Expr:
    """Positive for the entries that it holds, and else 0: a sum over i < j does not hold J[2, 1]."""
    array, *indices = entry.args
    smooth = expr.replace(lambda part: array in free(part), lambda part: _with_a_slope(part, array))
    return _nonzero(differentiate(smooth, entry), frozenset(indices))


def _with_a_slope(part: sp.Basic, array: sp.Symbol) -> sp.Basic:
    """A stand-in for a callable or a step, whose own slope would not show what it depends on."""
    if isinstance(part, Energy | Replaced | sp.floor | sp.ceiling):
        return sp.Add(*map(sp.exp, part.args))
    if isinstance(part, Deriv):
        return part.at(part.point)
    edges = [one.lhs - one.rhs for _, when in branches(part) for one in when.atoms(sp.Rel) if array in free(one)]
    return sp.Add(part, *map(sp.exp, edges)) if edges else part


def _nonzero(expr: sp.Expr, indices: frozenset[sp.Symbol]) -> sp.Expr:
    """A function of the indices alone, which is 0 only where the expression is 0 for all data and parameters."""
    if free(expr) <= indices:
        return choice(sp.Ne(expr, 0, evaluate=not free(expr) and not expr.has(Int)), sp.S.One, sp.S.Zero)
    if expr.is_Add:  # z[i] - KroneckerDelta(i, j) * z[i] is 0 on the diagonal
        weights: dict[sp.Expr, sp.Expr] = defaultdict(int)
        for term in expr.args:
            known, rest = sp.sift(sp.Mul.make_args(term), lambda part: free(part) <= indices, binary=True)
            weights[sp.Mul(*rest)] += sp.Mul(*known)
        return sp.Add(*(_nonzero(weight, indices) * _nonzero(rest, indices) for rest, weight in weights.items()))
    if expr.is_Mul:
        return sp.Mul(*(_nonzero(part, indices) for part in expr.args))
    if isinstance(expr, Call) and expr.name == "constant":
        return _nonzero(expr.args[1], indices)
    if isinstance(expr, Int):
        is_listed = isinstance(expr.space, Steps) and expr.space.is_finite_set and free(expr.space) <= indices
        body = _nonzero(expr.body, indices | {expr.var} if is_listed else indices)
        return Int(body, expr.var, expr.space) if is_listed else body
    result = sp.S.Zero if branches(expr) else sp.S.One
    for value, condition in reversed(branches(expr)):
        known = [part for part in sp.And.make_args(condition) if free(part) <= indices]
        result = choice(sp.And(*known), _nonzero(value, indices) + result * int(not free(condition) <= indices), result)
    return result
