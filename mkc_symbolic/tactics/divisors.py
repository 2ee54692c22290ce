"""Dividing by a mass that may be zero. What it divides is then zero too, so any other divisor will do: we take 1."""

from functools import cache

import sympy as sp

from .. import kernel
from ..kernel import Theorem
from ..terms import Delta, Eq, NonNegative, Points, Positive, unfold, variable

_t, _j = variable("t"), variable("j")


def or_one(mass: sp.Expr) -> sp.Expr:
    """The mass itself, or 1 where it is 0."""
    return mass + Delta(mass, 0)


def no_delta(mass: sp.Expr) -> Theorem:
    """δ(mass, 0) = 0, for a positive mass."""
    return kernel.instantiate(_no_delta(), {_t: unfold(mass)})


def or_one_is_positive(mass: sp.Expr) -> Theorem:
    """``or_one(mass)`` > 0, for a nonnegative mass."""
    return kernel.instantiate(_or_one_is_positive(), {_t: unfold(mass)})


@cache
def _no_delta() -> Theorem:
    # The sum of j δ(j, 0) over the two points t and 0 is both 0 and t δ(t, 0).
    picked = kernel.pick(_j, _j, kernel.member(sp.S.Zero, Points(_t, 0)))
    total = picked.conclusion.lhs
    theorem = kernel.algebra(Eq(Delta(_t, 0), 0), [(1 / _t, picked), (-1 / _t, kernel.write_out(total))])
    conditions = kernel.defined(picked, total), kernel.nonzero(_t), kernel.nonzero(-_t, negative=True)
    return kernel.discharge(theorem, *conditions)


@cache
def _or_one_is_positive() -> Theorem:
    goal = Positive(or_one(_t))
    positive = kernel.algebra(goal, [(1, kernel.assume(Positive(_t))), (1, kernel.sign(NonNegative(Delta(_t, 0))))])
    zero = kernel.algebra(goal, [(1, kernel.sign(Positive(1)))], [kernel.assume(Eq(_t, 0))])
    return kernel.cases(_t, positive, zero)
