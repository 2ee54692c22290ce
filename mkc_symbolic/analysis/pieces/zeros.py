"""Where a formula with no branches is zero."""

from typing import Any

import sympy as sp

from ...terms import In, Int, free
from ..cases import is_nonnegative, sign_of
from ..setting import Facts, continuous_variables, is_integer
from .cutting import is_smooth


def vanishes(term: Any, facts: Facts) -> Any:
    """The condition that a finite term is zero, up to a null set of the continuous variables."""
    if term.is_Rational:
        return sp.sympify(term == 0)
    if isinstance(term, sp.exp | sp.gamma | sp.factorial | sp.cosh):
        return sp.false
    if term.is_Mul:
        return sp.Or(*(vanishes(factor, facts) for factor in term.args))
    if term.is_Pow:
        return _power_vanishes(term.base, term.exp, facts)
    if isinstance(term, Int):
        inside = (*facts, In(term.var, term.space))
        if _is_nonempty(term.space, facts) and is_smooth(term) and is_nonnegative(term.body, inside):
            return sp.false if vanishes(term.body, inside) is sp.false else sp.Eq(term, 0)
    if (sign := sign_of(term, facts)) in ("positive", "negative", "zero"):
        return sp.sympify(sign == "zero")
    if isinstance(term, sp.binomial) and all(is_integer(part, facts) for part in term.args):
        n, k = term.args
        return _below_zero(k, facts) | (_below_zero(n - k, facts) & ~_below_zero(n, facts))
    if term.is_Add and all(is_nonnegative(part, facts) for part in term.args):
        return sp.And(*(vanishes(part, facts) for part in term.args))
    if term.is_Add and not (factored := _factored(term)).is_Add:
        return vanishes(factored, facts)
    analytic = is_smooth(term) and not any(free(held.space) for held in term.atoms(Int))
    if analytic and not free(term).isdisjoint(continuous_variables(facts)):
        return sp.false
    return sp.Eq(term, 0)


def _factored(term: Any) -> Any:
    return sp.factor(term) if term.is_rational_function() else sp.factor_terms(term)


def _power_vanishes(base: Any, exponent: Any, facts: Facts) -> Any:
    sign = sign_of(exponent, facts) if exponent.is_Number else None
    if sign == "negative":
        if not isinstance(base, sp.gamma | sp.factorial):
            return sp.false
        # The reciprocal of the gamma function is zero at its poles.
        pole = base.args[0] - isinstance(base, sp.gamma) * 1
        if is_integer(pole, facts):
            return _below_zero(pole, facts)
        never = sign_of(pole + 1, facts) == "positive" or not free(pole).isdisjoint(continuous_variables(facts))
        return sp.false if never else sp.Eq(base**exponent, 0)
    zero = vanishes(base, facts)
    return zero if zero is sp.false or sign_of(exponent, facts) == "positive" else zero & (exponent > 0)


def _below_zero(term: Any, facts: Facts) -> Any:
    return sp.false if is_nonnegative(term, facts) else term < 0


def _is_nonempty(space: Any, facts: Facts) -> bool:
    if space.is_finite_set and not hasattr(space, "lo"):
        return True
    return hasattr(space, "lo") and sign_of(space.hi - space.lo + int(space.is_counting), facts) == "positive"
