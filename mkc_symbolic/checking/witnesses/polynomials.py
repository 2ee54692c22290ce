"""Integrands that are polynomials between the steps of a witness, as that of a moment is. A few values settle them."""

from functools import lru_cache

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import AppliedUndef

from ...terms import Int, free
from ..question import arguments
from ..translation import HELD


def degree_in(term: sp.Basic, var: sp.Expr) -> int | None:
    """A bound on it, on a stretch where every unknown function is constant. None if the term may be no polynomial."""
    if term == var or var not in free(term):
        return int(term == var)
    if isinstance(term, AppliedUndef | sp.Indexed):
        return 0 if all(one == var or var not in free(one) for one in arguments(term)) else None
    if isinstance(term, Int):
        return None if var in free(term.space) else degree_in(term.body, var)
    if isinstance(term, sp.Integral | sp.Sum):
        return None if sp.Tuple(*term.limits).has(var) else degree_in(term.function, var)
    if isinstance(term, (*HELD, ExprWithLimits, sp.Subs)):
        return None
    degrees = [degree for part in term.args if (degree := degree_in(part, var)) is not None]
    if len(degrees) < len(term.args):
        return None
    if term.is_Mul or (term.is_Pow and term.exp.is_Integer and term.exp > 0):
        return sum(degrees) * (int(term.exp) if term.is_Pow else 1)
    return max(degrees) if term.is_Add or not any(degrees) else None


@lru_cache(maxsize=16)
def exact_rule(degree: int) -> tuple[tuple[sp.Expr, sp.Expr], ...]:
    """Points inside (0, 1), with weights that give the integral of every polynomial of at most that degree."""
    orders = range(degree + 1)
    shares = [sp.Rational(n + 1, degree + 2) for n in orders]
    powers = sp.Matrix([[share**n for share in shares] for n in orders])
    return tuple(zip(shares, powers.LUsolve(sp.Matrix([sp.Rational(1, n + 1) for n in orders])), strict=True))
