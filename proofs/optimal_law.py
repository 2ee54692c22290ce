"""What a law q must be like if two kinds of rival have no smaller divergence from a positive base h₀."""

from sympy import Expr, S, exp, log

from mkc_symbolic.prove import (
    KL,
    Between,
    Eq,
    ForAll,
    Ge,
    In,
    Int,
    Le,
    NonNegative,
    Positive,
    Proposition,
    Scope,
    Theorem,
    density,
    functions,
    lemma,
    log_bound,
    notation,
    rules,
    unfold,
    vanishes,
    variables,
)

from . import finite_sums, slopes
from . import lecture_2_convexity as convexity
from .finite_laws import X, q, x
from .finite_sums import add_up, combine

t, z, c = variables("t z c")
h, r, e, g = functions("h_0 r e g")
a_base, positive_law = density(h(x), x, X, positive=True), density(q(x), x, X, positive=True)
towards_r = (1 - t) * q(x) + t * r(x)


def cost(law: Expr) -> Expr:
    return KL(law, h(x), x, X)


def below_sum(s: Scope, term: Expr, state: Expr) -> Theorem:
    """A nonnegative term in x is, at this state, at most its sum."""
    return s.use(finite_sums.term_below_sum, {finite_sums.g(x): term, finite_sums.z: state})


def beats_mixtures(base: Expr) -> Proposition:
    return ForAll(t, Between(0, 1), Le(KL(q(x), base, x, X), KL(towards_r, base, x, X)))


two_laws = [a_base, density(q(x), x, X), density(r(x), x, X, positive=True), In(z, X)]
saving = cost(r(x)) - cost(q(x))


@lemma(
    "Filling an empty state gains t log t",
    Le(-r(z) * log(t), saving),
    [two_laws, In(t, Between(0, 1))],
    [Eq(q(z), 0), beats_mixtures(h(x)).body],
)
def steep_at_zero(s: Scope) -> Theorem:
    state, at_x = s.every(x, X), {convexity.a: q(x), convexity.b: r(x), convexity.c: h(x)}
    gap = unfold(convexity.chord - convexity.curve).xreplace(at_x)
    state.close(state.have(NonNegative(gap), by=(1, state.use(convexity.term_is_convex, at_x))))
    total = add_up(state, Int(gap, x, X), [(1 - t, cost(q(x))), (t, cost(r(x))), (-1, cost(towards_r))])
    by = [(1 / t, below_sum(s, gap, z)), (-1 / t, total), (1 / t, s.fact(beats_mixtures(h(x)).body))]
    return s.accept(rules.algebra(unfold(s.goal), by, [s.fact(Eq(q(z), 0))]))


@lemma("No mixture with a positive law is better", Positive(q(z)), two_laws, beats_mixtures(h(x)))
def has_no_zero(s: Scope) -> Theorem:
    empty, rate = s.given(Eq(q(z), 0)), unfold((1 + saving**2) / r(z))
    share = exp(-rate)
    combine(s, Positive(1 - share), (share, s.fact(Positive(rate))), (share, log_bound(s, 1, exp(rate))))
    s.fact(beats_mixtures(h(x)), share)
    square = s.fact(Positive((saving - S.Half) ** 2 + S(3) / 4))
    absurd = combine(
        empty, s.goal, (1, square), (1, empty.use(steep_at_zero, {t: share})), (1, empty.fact(Eq(q(z), 0)))
    )
    return s.cases(q(z), s.given(s.goal).fact(s.goal), absurd)


def pace(residual: Expr) -> Expr:
    """Small enough to keep the rival positive."""
    return 1 / (2 + Int(residual**2, x, X))


def rival(residual: Expr) -> Expr:
    return notation("q'(#1)", "q′(#1)", lambda x: q(x) * (1 - pace(residual) * residual))(x)


@lemma("The rival is positive", ForAll(x, X, Positive(rival(e(x)))), ForAll(x, X, Positive(q(x))))
def rival_is_positive(s: Scope) -> Theorem:
    state, share = s.every(x, X), q(x) * pace(e(x))
    square = state.fact(Positive((e(x) - S.Half) ** 2 + S(7) / 4))
    return state.close(combine(state, s.goal.body, (share, square), (share, below_sum(state, e(x) ** 2, x))))


centred, spread = Int(q(x) * e(x), x, X), Int(q(x) * e(x) ** 2, x, X)
along_slope = Int(q(x) * e(x) * log(q(x) / h(x)), x, X)
beats_rival = Le(cost(q(x)), cost(rival(e(x))))


@lemma(
    "A residual of the slope would give a better law",
    ForAll(x, X, Eq(e(x), 0)),
    [a_base, positive_law],
    [Eq(centred, 0), Eq(along_slope, spread), beats_rival],
)
def no_residual(s: Scope) -> Theorem:
    state, tau, other = s.every(x, X), pace(e(x)), unfold(rival(e(x)))
    is_positive = state.fact(s.use(rival_is_positive).conclusion, x)
    state.close(combine(state, Positive(other / q(x)), (1 / q(x), is_positive)))
    slack = other * (log(q(x) / h(x)) - tau * e(x)) - other * log(other / h(x))
    state.close(combine(state, NonNegative(slack), (other / q(x), log_bound(state, q(x), other))))
    pieces = [(1, cost(q(x))), (-tau, along_slope), (-tau, centred), (tau**2, spread), (-1, cost(other))]
    by = [
        (1, s.fact(NonNegative(Int(slack, x, X)))),
        (-1, add_up(state, Int(slack, x, X), pieces)),
        (tau, s.fact(Eq(along_slope, spread))),
        (tau, s.fact(Eq(centred, 0))),
        (1, s.fact(beats_rival)),
    ]
    scale = 1 / (tau**2 * (1 + Int(e(x) ** 2, x, X)))
    at_most = combine(s, Ge(0, spread), *((scale * weight, one) for weight, one in by))
    s.accept(rules.antisymmetry(combine(s, Ge(spread, 0), (1, s.fact(NonNegative(spread)))), at_most))
    zeros = vanishes(s, q(x) * e(x) ** 2, x, X)
    square = combine(state, Eq(e(x) ** 2, 0), (1 / q(x), state.fact(zeros.conclusion, x)))
    return state.close(state.accept(rules.square_root(e(x), square)))


exponent = ForAll(x, X, Eq(log(q(x) / h(x)), g(x) + c))
mass = Int(h(x) * exp(g(x)), x, X)


@lemma("The mass fixes the constant", ForAll(x, X, Eq(q(x), h(x) * exp(g(x)) / mass)), [a_base, positive_law], exponent)
def normalised(s: Scope) -> Theorem:
    state = s.every(x, X)
    ratio = slopes.applied(state, exp, state.fact(exponent, x))
    total = add_up(state, Int(q(x), x, X), [(exp(c), mass)], (h(x), ratio))
    weight = h(x) * exp(g(x)) / mass
    by = [(h(x), ratio), (-weight, total), (weight, s.fact(positive_law[1]))]
    return state.close(combine(state, s.goal.body, *by))
