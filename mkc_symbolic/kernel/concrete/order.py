"""Rules of order on the line: cases, whole numbers, real roots and monotone functions."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise

import sympy as sp

from ...errors import ProofError
from ...terms import (
    AlmostAll,
    Between,
    Deriv,
    Eq,
    ForAll,
    FromLeft,
    FromRight,
    In,
    Lim,
    NonNegative,
    NonZero,
    Points,
    Positive,
    Proposition,
    Steps,
    free,
)
from ..arithmetic import COMPARISONS
from ..definedness import admit, obligations
from ..evident import is_whole
from ..refusal import require
from ..substitution import put, renamed
from ..theorem import Derived, Theorem, derived, rule, stated


@rule
def trichotomy(term: sp.Expr, if_positive: Theorem, if_zero: Theorem, if_negative: Theorem) -> Derived:
    """What holds when a term is positive, zero and negative, holds."""
    branches = (if_positive, Positive(term)), (if_zero, Eq(term, 0)), (if_negative, Positive(-term))
    require(len({stated(theorem, Proposition) for theorem, _ in branches}) == 1, "the cases conclude different things")
    return obligations(term).union(*(theorem.hypotheses - {case} for theorem, case in branches)), if_zero.conclusion


@rule
def change(
    goal: Proposition, var: sp.Symbol, value: sp.Expr, instance: Theorem, facts: Iterable[Proposition] = ()
) -> Derived:
    """Where a symbol equals a term, a comparison follows from the facts if it does so with that term put in."""
    require(isinstance(goal, COMPARISONS) and var.is_Symbol, "a comparison and a symbol are needed")
    require(stated(instance, Proposition) == put(goal, var, value).term, "the instance concludes something else")
    originals = {}
    for fact in facts:
        with suppress(ProofError):  # a fact that has no instance stands for no hypothesis
            new = put(fact, var, value)
            originals[new.term] = [fact, *new.gained]
    hypotheses = (original for one in instance.hypotheses for original in originals.get(one, [one]))
    return obligations(*goal.args, value).union(hypotheses, [Eq(var, value)]), goal


@rule
def each_point(goal: ForAll, instances: Sequence[Theorem]) -> Derived:
    """What holds at each listed point holds on the list. An instance supposes that the variable is that point."""
    require(isinstance(goal, ForAll) and isinstance(goal.space, Points), "the space is not a list of points")
    require(len(instances) == len(goal.space.args), "one instance is needed for each point")
    hypotheses = obligations(goal.space)
    for point, instance in zip(goal.space.args, instances, strict=True):
        require(stated(instance, Proposition) == goal.body, "an instance concludes something else")
        hypotheses |= instance.hypotheses - {Eq(goal.var - point, 0)}
    require(not any(goal.var in free(one) for one in (*hypotheses, goal.space)), "the variable is not arbitrary")
    return hypotheses, goal


@rule
def off_points(goal: AlmostAll, cuts: Sequence[sp.Expr]) -> Derived:
    """A condition that holds between finitely many cuts holds almost everywhere."""
    require(isinstance(goal, AlmostAll) and isinstance(goal.space, Between), "the space is not an interval")
    parts = [Between(*ends) for ends in pairwise([goal.space.lo, *cuts, goal.space.hi])]
    return derived(goal, [], [*(ForAll(goal.var, part, goal.body) for part in parts), *obligations(*parts)])


@rule
def unequal(term: sp.Expr, weight: sp.Expr | int, equation: Theorem) -> Derived:
    """A term is not zero if a multiple of it is not."""
    multiple = stated(equation, Eq)
    require(multiple.lhs == weight * term, "the left side is not that multiple of the term")
    return derived(NonZero(term), [equation], [NonZero(multiple.rhs), *obligations(term, weight)])


@rule
def whole(positive: Theorem, *memberships: Theorem) -> Derived:
    """A positive integer is at least 1. The memberships put variables in ranges of integers."""
    members = [stated(membership, In) for membership in memberships]
    require(all(isinstance(member.space, Steps) for member in members), "a space is not a range of integers")
    term = stated(positive, Positive).term
    require(is_whole(term, [member.term for member in members]), "the term is not known to be an integer")
    return derived(NonNegative(term - 1), [positive, *memberships])


@rule
def sturm(goal: Proposition, var: sp.Symbol, lo: sp.Expr, hi: sp.Expr) -> Derived:
    """A polynomial with rational coefficients keeps one sign between its real roots, which are counted exactly."""
    require(isinstance(goal, Positive | NonZero) and var.is_Symbol and free(goal) == {var}, "one variable is needed")
    require(
        all(end.is_Rational or end in (sp.oo, -sp.oo) for end in (lo, hi)) and bool(lo < hi),
        "the ends are not rational",
    )
    admit(goal)
    require(goal.term.is_polynomial(var), "the term is not a polynomial")
    polynomial = sp.Poly(goal.term, var)
    require(polynomial.domain in (sp.ZZ, sp.QQ) and polynomial.degree() >= 0, "the coefficients are not rational")
    ends = [end if end.is_Rational else None for end in (lo, hi)]
    at_ends = [end for end in ends if end is not None and polynomial.eval(end) == 0]
    require(polynomial.sqf_part().count_roots(*ends) == len(at_ends), "there is a root between the ends")
    inside = (lo + hi) / 2 if None not in ends else sp.Max(lo + 1, sp.Min(hi - 1, 0))
    require(isinstance(goal, NonZero) or bool(polynomial.eval(inside) > 0), "the polynomial is negative")
    gaps = (var - lo, lo), (hi - var, hi)
    conditions = [(Positive if end in at_ends else NonNegative)(gap) for gap, end in gaps if end.is_Rational]
    return derived(goal, [], [*conditions, *obligations(goal.term)])


@rule
def mean_value(kind: type[Positive | NonNegative], derivative: Theorem, from_left: bool) -> Derived:
    """On an interval, a function that starts nonnegative at one end and rises away from it has the slope's sign."""
    general = stated(derivative, ForAll)
    var, space, equation = general.var, general.space, general.body
    require(kind in (Positive, NonNegative) and isinstance(space, Between), "a sign on an interval is needed")
    require(isinstance(equation, Eq) and isinstance(equation.lhs, Deriv), "the premise does not give a derivative")
    function = renamed(equation.lhs, var)
    require(equation.lhs == Deriv(function, var), "the derivative is not two-sided at the variable")
    start = Lim(function, var, FromRight, space.lo) if from_left else Lim(function, var, FromLeft, space.hi)
    rising = ForAll(var, space, kind(equation.rhs if from_left else -equation.rhs))
    return derived(ForAll(var, space, kind(function)), [derivative], [rising, NonNegative(start)])
