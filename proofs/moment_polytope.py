"""α is in the relative interior of the moment polytope exactly when M holds a positive law.

The polytope's points are the means of T under laws. A point of a convex set is in its relative interior if each segment
that ends there can be drawn on inside the set.
"""

from sympy import Expr

from mkc_symbolic.prove import (
    Between,
    Eq,
    ForAll,
    In,
    Int,
    Mean,
    Positive,
    Proposition,
    Scope,
    Theorem,
    density,
    functions,
    lemma,
    notation,
    variables,
)

from .exponential_family import T, features, j
from .finite_laws import X, q, uniform, x
from .finite_sums import combine
from .optimal_law import below_sum

(t,) = variables("t")
(r,) = functions("r")


def on_segment(point: Expr, share: Expr, start: Expr, end: Expr) -> Proposition:
    between = share * Mean(start, T(j, x), x, X) + (1 - share) * Mean(end, T(j, x), x, X)
    return ForAll(j, features, Eq(point, between))


blend, blending = t * uniform(x) + (1 - t) * q(x), [density(q(x), x, X), In(t, Between(0, 1))]


@lemma(
    "If α is between the mean of u and that of a law q, it is the mean of their mixture",
    on_segment(Mean(blend, T(j, x), x, X), t, uniform(x), q(x)),
    blending,
)
def mean_of_blend(s: Scope) -> Theorem:
    one = s.every(j, features)
    return one.close(one.calc(s.goal.body.lhs).eq(s.goal.body.rhs, why="a mean is linear in the law").qed())


@lemma("That mixture is positive", ForAll(x, X, Positive(blend)), blending)
def blend_is_positive(s: Scope) -> Theorem:
    return s.have(s.goal, why="u is positive, and so is its share")


reach = Int(q(x) / r(x), x, X)
share = notation("s", "s", lambda: 1 / (2 + reach))()
beyond = notation("w(#1)", "w(#1)", lambda x: ((2 + reach) * r(x) - q(x)) / (1 + reach))(x)
two_laws = [density(q(x), x, X), density(r(x), x, X, positive=True)]


@lemma("From any law q, one can go on past a positive law r", ForAll(x, X, Positive(beyond)), two_laws)
def beyond_is_positive(s: Scope) -> Theorem:
    state = s.every(x, X)
    by = [(r(x) / (1 + reach), below_sum(state, q(x) / r(x), x)), (2 / (1 + reach), state.fact(Positive(r(x))))]
    return s.accept(state.close(combine(state, s.goal.body, *by)), "no term exceeds the sum", s.goal)


@lemma("What one reaches is a law", Eq(Int(beyond, x, X), 1), two_laws)
def beyond_is_a_law(s: Scope) -> Theorem:
    return s.calc(s.goal.lhs).eq(1, why="q and r have mass 1").qed()


@lemma(
    "The mean of r, which is α if r is in M, is between those of q and w",
    on_segment(Mean(r(x), T(j, x), x, X), share, q(x), beyond),
    two_laws,
)
def to_inside(s: Scope) -> Theorem:
    one = s.every(j, features)
    return one.close(one.calc(s.goal.body.lhs).eq(s.goal.body.rhs, why="r = s q + (1 − s) w").qed())


from_inside = [mean_of_blend, blend_is_positive]
relative_interior = [*from_inside, beyond_is_positive, beyond_is_a_law, to_inside]
