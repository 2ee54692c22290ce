"""One step of a proof that a term is not negative, and the small theorems that several kinds of step share."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import sympy as sp

from .... import kernel
from ....kernel import Theorem
from ....kernel.concrete import order
from ....terms import Eq, NonNegative, Positive, Proposition, free

Sign = Positive | NonNegative
Using = list[tuple[sp.Expr | int, Theorem]]


class Reduction(NamedTuple):
    """The goal is the weighted sum of the theorems that ``using`` makes. They suppose the further ``goals``."""

    goals: list[Sign]
    using: Callable[[], Using]


def subtracting(goal: Sign, rest: sp.Expr, weight: sp.Expr, prove: Callable[[], Theorem]) -> Reduction:
    """The goal's term is the rest, plus a multiple of a term that is not negative."""
    left = goal.func(rest)
    return Reduction([NonNegative(weight), left], lambda: [(1, kernel.assume(left)), (weight, prove())])


def strictly_subtracting(rest: sp.Expr, weight: sp.Expr, prove: Callable[[], Theorem]) -> Reduction:
    """The same of a positive term, so that the rest may be 0."""
    left = NonNegative(rest)
    return Reduction([Positive(weight), left], lambda: [(weight, prove()), (1, kernel.assume(left))])


def apart(term: sp.Expr, variables: Iterable[sp.Symbol]) -> tuple[sp.Expr, sp.Expr]:
    """The constant factors, and the others."""
    moving = set(variables)
    constant, others = sp.sift(sp.Mul.make_args(term), lambda one: free(one).isdisjoint(moving), binary=True)
    return sp.Mul(*constant), sp.Mul(*others)


def by_sign_of(term: sp.Expr, above: Theorem, below: Theorem) -> Theorem:
    """One theorem from two, which suppose that the term, and minus the term, is not negative."""

    def given(theorem: Theorem, way: int, case: Proposition) -> Theorem:
        return kernel.discharge(theorem, kernel.algebra(NonNegative(way * term), [(1, kernel.assume(case))]))

    cases = given(above, 1, Positive(term)), given(above, 1, Eq(term, 0)), given(below, -1, Positive(-term))
    return order.trichotomy(term, *cases)
