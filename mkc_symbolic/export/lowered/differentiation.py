"""Derivatives of a loss in a parameter, through held sums and integrals and the branches of a Piecewise."""

from functools import lru_cache
from typing import Any

import sympy as sp

from ...terms import Between, Deriv, Int, free
from .lowering import derivative
from .nodes import Energy, Pick


@lru_cache(maxsize=1 << 14)
def differentiate(expr: Any, symbol: Any) -> Any:
    if symbol not in free(expr):
        return sp.S.Zero
    if expr == symbol:
        return sp.S.One
    if expr.is_Add:
        return sp.Add(*(differentiate(term, symbol) for term in expr.args))
    if isinstance(expr, sp.Piecewise):
        return sp.Piecewise(*((differentiate(piece, symbol), condition) for piece, condition in expr.args))
    if isinstance(expr, Pick):
        return Pick(expr.args[0], *(differentiate(value, symbol) for value in expr.args[1:]))
    if isinstance(expr, Int):
        return _leibniz(expr, symbol)
    if isinstance(expr, Energy | Deriv):
        return derivative(expr, symbol)
    moving = [k for k, part in enumerate(expr.args) if symbol in free(part)]
    return sp.Add(*(_partial(expr, k) * differentiate(expr.args[k], symbol) for k in moving))


def _leibniz(total: Int, symbol: Any) -> Any:
    inner = differentiate(total.body, symbol)
    result = Int(inner, total.var, total.space) if inner != 0 else sp.S.Zero
    for side, end in zip((-1, 1), total.space.args, strict=True) if isinstance(total.space, Between) else ():
        if symbol in free(end):
            result += side * total.at(end) * differentiate(end, symbol)
    return result


def _partial(expr: Any, k: int) -> Any:
    """The derivative in argument k."""
    argument, others = expr.args[k], expr.args[:k] + expr.args[k + 1 :]
    match expr:
        case sp.Mul():
            return sp.Mul(*others)
        case sp.Pow() if k == 0:
            return expr.exp * argument ** (expr.exp - 1)
        case sp.Pow():
            return sp.Piecewise((expr * sp.log(expr.base), sp.Ne(expr.base, 0)), (0, True))
        case sp.Abs():
            return sp.Piecewise((1, argument > 0), (-1, argument < 0), (0, True))
        case sp.Max() | sp.Min():
            order = sp.Gt if isinstance(expr, sp.Max) else sp.Lt
            return sp.Piecewise((1, sp.And(*(order(argument - other, 0) for other in others))), (0, True))
        case sp.floor() | sp.ceiling() | sp.sign():
            return sp.S.Zero
        case sp.Mod():
            return -sp.floor(expr.args[0] / argument) if k else sp.S.One
        case sp.besseli() if expr.args[0] == 1:
            return sp.Piecewise((sp.besseli(0, argument) - expr / argument, sp.Ne(argument, 0)), (sp.S.Half, True))
    return expr.fdiff(k + 1)


def degree(expr: Any, symbols: frozenset[Any]) -> float:
    """A bound on the total degree in the symbols; infinite unless the expression is a polynomial in them."""
    if not free(expr) & symbols:
        return 0
    if expr in symbols:
        return 1
    if expr.is_Add or expr.is_Mul:
        degrees = [degree(part, symbols) for part in expr.args]
        return max(degrees) if expr.is_Add else sum(degrees)
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        return int(expr.exp) * degree(expr.base, symbols)
    if isinstance(expr, Int) and not free(expr.space) & symbols:
        return degree(expr.body, symbols)
    if isinstance(expr, sp.Piecewise) and not any(free(condition) & symbols for _, condition in expr.args):
        return max(degree(piece, symbols) for piece, _ in expr.args)
    return float("inf")
