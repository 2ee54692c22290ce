"""Calculus in one variable: differentiating an identity, and the slope at a minimum."""

from functools import cache

from sympy import Expr, oo

from mkc_symbolic.prove import (
    Between,
    Deriv,
    Eq,
    ForAll,
    FromRight,
    Ge,
    In,
    Lemma,
    Line,  # noqa: F401  # saved notebooks import it from here
    NonNegative,
    Positive,
    Ray,  # noqa: F401  # saved notebooks import it from here
    Scope,
    Smooth,
    Theorem,
    lemma,
    rules,
)
from mkc_symbolic.theory.convexity import (  # noqa: F401  # other proofs reach them here
    F,
    above_tangent,
    curvature,
    end,
    grows_away,
    lies_within,
    slope,
    start,
    twice_differentiable,
    u,
)

from .instances import Function


def differentiated(point: Scope, identity: Theorem) -> Theorem:
    """An equation that holds at every point of an open interval holds of the derivatives, at this one."""
    general = identity.conclusion
    right = Deriv(general.at(point.var).rhs, point.var)
    return point.accept(rules.locally(identity, right, point.fact(In(point.var, general.space))))


def applied(s: Scope, function: Function, equation: Theorem) -> Theorem:
    """Apply a function to both sides of an equation."""
    congruent = rules.algebra(Eq(F(start), F(end)), rewrites=[rules.assume(Eq(start, end))])
    return s.use(congruent, {F(end): function(end), **dict(zip((start, end), equation.conclusion.args, strict=True))})


@cache
def flat_at_minimum(reach: Expr) -> Lemma:
    """For a minimum among the points that lie within ``reach`` of it."""
    least = ForAll(u, Between(start - reach, start + reach), Ge(F(u), F(start)))

    @lemma(
        "A differentiable function has slope 0 at its minimum",
        Eq(slope(F, start), 0),
        given=[Smooth(slope(F, start)), [] if reach.is_infinite else Positive(reach)],
        premises=least,
    )
    def proof(s: Scope) -> Theorem:
        def rises(sign: int) -> Theorem:
            one_sided = s.use(rules.differentiate(F(start + sign * u), u, FromRight), {u: 0})
            quotient = s.accept(rules.quotient(one_sided.conclusion.lhs))
            limit, step = quotient.conclusion.rhs, s.every(u, Between(0, reach))
            higher = step.fact(least, start + sign * u)
            ratios = step.close(step.have(NonNegative(limit.at(u)), by=(1 / u, higher)))
            return s.have(
                Ge(sign * slope(F, start), 0),
                by=[(1, s.accept(rules.limit_sign(ratios, limit))), (1, quotient), (-1, one_sided)],
            )

        at_least, at_most = rises(1), s.have(Ge(0, slope(F, start)), by=(1, rises(-1)))
        return s.accept(rules.antisymmetry(at_least, at_most), why="neither one-sided difference quotient is negative")

    return proof


fermat = flat_at_minimum(oo)
