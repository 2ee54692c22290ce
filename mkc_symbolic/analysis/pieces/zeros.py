"""Where a formula with no branches is zero."""

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...terms import Between, In, Int, MeasureSpace, Steps, free
from ..context import Context
from .cutting import is_smooth


def vanishes(term: sp.Expr, context: Context) -> Boolean:
    """The condition that a finite term is zero, up to a null set of the continuous variables."""
    if term.is_Rational:
        return sp.sympify(term == 0)
    if isinstance(term, sp.exp | sp.gamma | sp.factorial | sp.cosh):
        return sp.false
    if term.is_Mul:
        return sp.Or(*(vanishes(factor, context) for factor in term.args))
    if term.is_Pow:
        return _power_vanishes(term.base, term.exp, context)
    if isinstance(term, Int):
        inside = context.given(In(term.var, term.space))
        if _is_nonempty(term.space, context) and is_smooth(term) and inside.is_nonnegative(term.body):
            return sp.false if vanishes(term.body, inside) is sp.false else sp.Eq(term, 0)
    if (sign := context.sign(term)) in ("positive", "negative", "zero"):
        return sp.sympify(sign == "zero")
    if isinstance(term, sp.binomial) and all(context.is_integer(part) for part in term.args):
        n, k = term.args
        return _below_zero(k, context) | (_below_zero(n - k, context) & ~_below_zero(n, context))
    if term.is_Add and all(context.is_nonnegative(part) for part in term.args):
        return sp.And(*(vanishes(part, context) for part in term.args))
    if term.is_Add and not (factored := _factored(term)).is_Add:
        return vanishes(factored, context)
    analytic = is_smooth(term) and not any(free(held.space) for held in term.atoms(Int))
    if analytic and context.varies(term):
        return sp.false
    return sp.Eq(term, 0)


def _factored(term: sp.Expr) -> sp.Expr:
    return sp.factor(term) if term.is_rational_function() else sp.factor_terms(term)


def _power_vanishes(base: sp.Expr, exponent: sp.Expr, context: Context) -> Boolean:
    sign = context.sign(exponent) if exponent.is_Number else None
    if sign == "negative":
        if not isinstance(base, sp.gamma | sp.factorial):
            return sp.false
        # The reciprocal of the gamma function is zero at its poles.
        pole = base.args[0] - isinstance(base, sp.gamma) * 1
        if context.is_integer(pole):
            return _below_zero(pole, context)
        never = context.sign(pole + 1) == "positive" or context.varies(pole)
        return sp.false if never else sp.Eq(base**exponent, 0)
    zero = vanishes(base, context)
    return zero if zero is sp.false or context.sign(exponent) == "positive" else zero & (exponent > 0)


def _below_zero(term: sp.Expr, context: Context) -> Boolean:
    return sp.false if context.is_nonnegative(term) else term < 0


def _is_nonempty(space: MeasureSpace, context: Context) -> bool:
    if isinstance(space, Between | Steps):
        return context.is_positive(space.hi - space.lo + int(space.is_counting))
    return space.is_finite_set
