"""Passing between an integral over a whole space and the same integral taken fibre by fibre."""

from sympy import Expr

from mkc_symbolic.prove import Eq, Int, Proposition, Scope, Theorem, rules, unfold


def by_fibres(s: Scope, splitting: Proposition, *integrals: Expr) -> list[Theorem]:
    """Each integral equals its iterated form. A known mass of 1 carries over to that form."""
    equations = []
    for integral in map(unfold, integrals):
        equations.append(s.accept(rules.reindex(s.fact(splitting), integral)))
        if mass := s.lookup(Eq(integral, 1)):
            iterated: Int = equations[-1].conclusion.rhs
            s.accept(rules.algebra(Eq(iterated, 1), [(-1, equations[-1]), (1, mass)]))
    return equations
