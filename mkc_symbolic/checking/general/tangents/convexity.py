"""That a concrete convex function of one number lies above each of its tangents."""

from typing import NamedTuple

import sympy as sp

from .... import kernel
from ....errors import Inconclusive
from ....kernel import Theorem
from ....kernel.concrete import order
from ....terms import Between, Eq, ForAll, FromLeft, FromRight, In, Lim, NonNegative, free
from ..prover import GeneralProver
from .numbers import Numbers, integrals_in, of_numbers


class Convex(NamedTuple):
    formula: sp.Expr
    var: sp.Symbol
    domain: Between

    def __call__(self, point: sp.Expr) -> sp.Expr:
        numbers = Numbers(integrals_in(point))
        return numbers.show(self.formula.xreplace({self.var: numbers.hide(point)}))


class Tangent(NamedTuple):
    """``theorem`` says that φ(v) − φ(m) − slope · (v − m) ≥ 0, if v and m are in the domain and ``side`` ≥ 0."""

    theorem: Theorem
    slope: sp.Expr
    side: sp.Expr | None = None


def tangents(prover: GeneralProver, convex: Convex, v: sp.Symbol, m: sp.Symbol, scope: tuple[In, ...]) -> list[Tangent]:
    """One; or if the function has a corner, one for each side of it."""
    scope = (*scope, In(v, convex.domain), In(m, convex.domain))
    corners = [one for one in convex(m).atoms(sp.Abs) if m in free(one)]
    if len(corners) > 1:
        raise Inconclusive(f"{convex.formula} has more than one corner")
    found = []
    for way in (1, -1) if corners else (1,):
        sides = [way * one.args[0] for one in corners]
        slope = kernel.differentiate(convex(m).xreplace(dict(zip(corners, sides, strict=True))), m).conclusion.rhs
        gap = convex(v) - convex(m) - slope * (v - m)
        if corners:
            theorem = of_numbers(prover, NonNegative(gap), (*scope, NonNegative(*sides)))
        else:
            theorem = _by_curvature(gap, v, m, prover.canonical.fresh(), convex.domain)
            theorem = prover.conditions.settled(theorem, scope)
        found.append(Tangent(theorem, slope, *sides))
    return found


def _by_curvature(gap: sp.Expr, v: sp.Symbol, m: sp.Symbol, t: sp.Symbol, domain: Between) -> Theorem:
    """The gap and its slope are 0 at m, and each rises away from there. The sign of φ″ is left to be shown."""
    branches = []
    for way, part in (1, Between(m, domain.hi)), (-1, Between(domain.lo, m)):
        rises, slope = _from_zero(gap.xreplace({v: t}), t, m, part, way)
        theorem = kernel.discharge(rises, _from_zero(way * slope, t, m, part, way)[0])
        needs = [one for one in theorem.hypotheses if isinstance(one, ForAll) and one.space == part]
        wider = (kernel.restrict(kernel.assume(ForAll(one.var, domain, one.body)), part) for one in needs)
        branches.append(kernel.specialize(kernel.discharge(theorem, *wider), kernel.member(v, part)))
    same = kernel.algebra(Eq(v, m), [(1, kernel.assume(Eq(v - m, 0)))])
    return order.trichotomy(v - m, branches[0], kernel.algebra(NonNegative(gap), rewrites=[same]), branches[1])


def _from_zero(term: sp.Expr, t: sp.Symbol, m: sp.Symbol, part: Between, way: int) -> tuple[Theorem, sp.Expr]:
    """That a term which is 0 at m is not negative on one side of m, if it rises there; and its slope."""
    slope, start = kernel.differentiate(term, t), Lim(term, t, FromRight if way > 0 else FromLeft, m)
    at_m = kernel.instantiate(slope, {t: m})
    value = kernel.discharge(kernel.continuous(start), kernel.defined(at_m, at_m.conclusion.lhs))
    starts = kernel.discharge(kernel.algebra(NonNegative(start), [(1, value)]), kernel.defined(value, start))
    theorem = order.mean_value(NonNegative, kernel.generalize(slope, t, part), way > 0)
    return kernel.discharge(theorem, starts), slope.conclusion.rhs
