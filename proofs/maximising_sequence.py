"""The law of greatest entropy, built as a limit of exponential laws.

If M is not empty, g̃ is bounded above, so it has a supremum d* and there are ν_m with g̃(ν_m) ≥ d* − 4⁻ᵐ. That is all
that the premises here say: d* bounds g̃ at the points that the proofs look at.
"""

from functools import cache

from sympy import Expr, S, exp, log

from mkc_symbolic.prove import (
    KL,
    Delta,
    Eq,
    ForAll,
    Ge,
    In,
    Int,
    Le,
    Lemma,
    Line,
    Model,
    NonNegative,
    Positive,
    Proposition,
    Scope,
    Theorem,
    density,
    everywhere,
    functions,
    law,
    lemma,
    log_bound,
    notation,
    rules,
    unfold,
    variables,
)

from . import finite_sums, sequences, slopes
from .exponential_family import T, alpha, dot_alpha, dot_T, family, features, has_moments, j, nu, rho
from .finite_laws import X, q, uniform, x
from .finite_sums import add_up, combine
from .optimal_law import below_sum
from .sequences import SIGNS, at_most_one, at_most_zero, halved, limit, m, naturals

t, z, c, epsilon = variables("t z c epsilon")
supremum = notation("d^*", "d*", lambda: variables("d_*")[0])()
r, A, B, P, g, sequence = functions("r A B P g v")
nu_m = notation(r"\nu_{#1}", "ν_{#1}", sequence)
STEP, DISTANCE = 5, 10  # in units of 2⁻ᵐ: from one law to the next, and to the limit


def partition(exponent: Expr) -> Expr:
    return Int(uniform(x) * exp(exponent), x, X)


def p_m(m: Expr, x: Expr = x) -> Expr:
    return family.law(nu_m(m), x)


midway = notation(
    r"\tilde g\left(\tfrac12 (#1 + #2)\right)",
    "g̃((#1 + #2)/2)",
    lambda a, b: (dot_alpha(a) + dot_alpha(b)) / 2 - log(partition((dot_T(a, x) + dot_T(b, x)) / 2)),
)(nu_m(m), nu_m(m + 1))
aside = notation(
    r"\tilde g(#1 + #2 e_{#3})",
    "g̃(#1 + #2 e_#3)",
    lambda a, t, j: dot_alpha(a) + t * alpha(j) - log(partition(dot_T(a, x) + t * T(j, x))),
)(nu_m(m), t, j)
approaches = ForAll(m, naturals, Ge(family.reduced(nu_m(m)), supremum - halved(m) ** 2))
bounds_midway = ForAll(m, naturals, Le(midway, supremum))
bounds_aside = everywhere(Le(aside, supremum), m, naturals, j, features, t, Line)
maximising = [approaches, bounds_midway, bounds_aside]
limit_law = notation("q^*(#1)", "q*(#1)", lambda x: limit(lambda m: p_m(m, x)))
q_star = limit_law(x)


@lemma(
    "A small divergence keeps two laws close at each state",
    Le(t * (q(z) - r(z)), KL(q(x), r(x), x, X) + 2 * t**2),
    [density(q(x), x, X), density(r(x), x, X, positive=True), In(z, X), NonNegative(1 - 2 * t)],
)
def stays_close(s: Scope) -> Theorem:
    state, slack, weight = s.every(x, X), q(x) * log(q(x) / r(x)) - q(x) + r(x), t**2 / (1 - t)
    state.close(combine(state, NonNegative(slack), (1, log_bound(state, q(x), r(x)))))
    s.have(Positive(1 - t), by=[(S.Half, Positive(S.One)), (S.Half, NonNegative(1 - 2 * t))])
    by = [(1, below_sum(s, slack, z)), (1, log_bound(s, q(z), r(z) / (1 - t))), (q(z), log_bound(s, 1, 1 - t))]
    return s.have(s.goal, by=[*by, (weight, NonNegative(1 - 2 * t)), (weight, below_sum(s, r(x), z))])


def tilt(exponent: Expr) -> Expr:
    return uniform(x) * exp(exponent) / partition(exponent)


def bend(first: Expr, second: Expr) -> Expr:
    return log(partition(first)) + log(partition(second)) - 2 * log(partition((first + second) / 2))


is_straight = Le(bend(A(x), B(x)), 5 * epsilon**2 / 4)


@lemma(
    "Where log Z is nearly straight, the laws at the ends are close",
    Le((tilt(A(x)) - tilt(B(x))).xreplace({x: z}), STEP * epsilon),
    [In(z, X), Positive(epsilon), NonNegative(1 - epsilon)],
    is_straight,
)
def nearly_straight(s: Scope) -> Theorem:
    middle, ends = tilt((A(x) + B(x)) / 2), {-epsilon / 2: tilt(A(x)), epsilon / 2: tilt(B(x))}
    both = s.have(Eq(sum(KL(middle, end, x, X) for end in ends.values()), is_straight.rhs))
    close = [(2 / epsilon, s.use(stays_close, {q(x): middle, r(x): end, t: at})) for at, end in ends.items()]
    straight = s.fact(is_straight)
    return combine(
        s, s.goal, *close, (-2 / epsilon, both), (2 / epsilon, straight), (S.Half, s.fact(Positive(epsilon)))
    )


def near(law: Expr, term: Expr, sign: int) -> Proposition:
    return everywhere(Le(sign * unfold(law - term), DISTANCE * halved(m)), m, naturals, x, X)


@cache
def small_step(sign: int) -> Lemma:
    statement = ForAll(m, naturals, Le(sign * unfold(p_m(m + 1, z) - p_m(m, z)), STEP * halved(m)))

    @lemma("The steps halve", statement, In(z, X), [approaches, bounds_midway])
    def proof(s: Scope) -> Theorem:
        term, (later, earlier) = s.every(m, naturals), [dot_T(nu_m(at), x) for at in (m + 1, m)][::sign]
        by = [(1, term.fact(approaches, m)), (1, term.fact(approaches, m + 1)), (2, term.fact(bounds_midway, m))]
        term.use(at_most_one)
        combine(term, Le(bend(later, earlier), 5 * halved(m) ** 2 / 4), *by)
        close = term.use(nearly_straight, {A(x): later, B(x): earlier, epsilon: halved(m)})
        return term.close(combine(term, statement.body, (1, close)))

    return proof


@cache
def converges(sign: int) -> Lemma:
    @lemma("The laws converge", near(q_star, p_m(m), sign), premises=[approaches, bounds_midway])
    def proof(s: Scope) -> Theorem:
        term = s.every(m, naturals)
        state = term.every(x, X)
        for way in SIGNS:
            state.use(small_step(way), {z: x})
        values = {sequences.b(m): p_m(m), sequences.m0: m, sequences.C: STEP}
        return term.close(state.close(state.use(sequences.near_limit(sign), values)))

    return proof


def approached(s: Scope) -> None:
    for sign in SIGNS:
        s.fact(s.use(converges(sign)).conclusion, 0)  # at m = 0, which shows that the series converges


nearly = ForAll(m, naturals, Ge(Int(P(m, x) * g(x), x, X), c - halved(m)))


@lemma(
    "A bound on the means passes to the limit",
    Ge(Int(q(x) * g(x), x, X), c),
    premises=[[near(q(x), P(m, x), sign) for sign in SIGNS], nearly],
)
def mean_of_limit(s: Scope) -> Theorem:
    term, size = s.every(m, naturals), Int(1 + g(x) ** 2, x, X)
    state, scale = term.every(x, X), S(DISTANCE) / 2
    slack = scale * halved(m) * (1 + g(x) ** 2) + (q(x) - P(m, x)) * g(x)
    by = [((1 - sign * g(x)) ** 2 / 4, state.fact(near(q(x), P(m, x), sign), m, x)) for sign in SIGNS]
    total = term.accept(rules.monotone(state.close(combine(state, NonNegative(slack), *by))))
    split = add_up(state, Int(slack, x, X), [(scale * halved(m), size), (1, s.goal.lhs), (-1, nearly.body.lhs)])
    found = at_most_zero(term, c - s.goal.lhs, 1 + scale * size, (1, total), (-1, split), (1, term.fact(nearly, m)))
    return combine(s, s.goal, (1, found))


def in_the_limit(term: Scope, function: Expr, bound: Expr | int, *by: finite_sums.Weighted) -> Theorem:
    """The mean of a function under q is at least the bound, since under this scope's p_m it nearly is."""
    term.close(combine(term, Ge(Int(p_m(m) * function, x, X), bound - halved(m)), *by))
    return term.lineage[-2].use(mean_of_limit, {P(m, x): p_m(m), g(x): function, c: bound})


is_the_limit = [near(q(x), p_m(m), sign) for sign in SIGNS]


@lemma("The limit is nowhere negative", ForAll(x, X, NonNegative(q(x))), premises=is_the_limit[1])
def nowhere_negative(s: Scope) -> Theorem:
    state = s.every(x, X)
    term = state.every(m, naturals)
    by = [(1, term.fact(is_the_limit[1], m, x)), (1, term.fact(Positive(p_m(m))))]
    return state.close(combine(state, s.goal.body, (1, at_most_zero(term, -q(x), S(DISTANCE), *by))))


@lemma("The limit has mass 1", Eq(Int(q(x), x, X), 1), premises=is_the_limit)
def has_mass_one(s: Scope) -> Theorem:
    term, bounds = s.every(m, naturals), []
    for sign in SIGNS:
        mass = term.have(Eq(Int(sign * p_m(m), x, X), sign))
        bound = in_the_limit(term, S(sign), sign, (1, mass), (1, term.fact(Positive(halved(m)))))
        bounds.append(s.have(Ge(*s.goal.args[::sign]), by=(1, bound)))
    return s.accept(rules.antisymmetry(*bounds))


generating = Int(q(x) * exp(t * (T(j, x) - alpha(j))), x, X)


@lemma("The limit has the moments α", has_moments(q(x)), premises=[is_the_limit, approaches, bounds_aside])
def has_the_moments(s: Scope) -> Theorem:
    s.use(has_mass_one)
    one, factor = s.every(j, features), unfold(generating.body / q(x))
    point = one.every(t, Line)
    term = point.every(m, naturals)
    moved = partition(dot_T(nu_m(m), x) + t * T(j, x))
    scale = exp(-t * alpha(j)) / family.Z(nu_m(m))
    by = [
        (1, add_up(term.every(x, X), Int(p_m(m) * factor, x, X), [(scale, moved)])),
        (1, log_bound(term, 1, scale * moved)),
        (1, term.fact(approaches, m)),
        (1, term.fact(bounds_aside, m, j, t)),
        (halved(m), term.use(at_most_one)),
    ]
    point.close(point.have(Ge(generating, Int(q(x), x, X)), by=(1, in_the_limit(term, factor, 1, *by))))
    flat = one.use(slopes.fermat, {slopes.F(t): generating, slopes.start: 0})
    return one.close(one.have(s.goal.body, by=(1, flat)))


cost = family.cost(q(x))


@lemma("No law in M is below d*", Ge(cost, supremum), density(q(x), x, X), [has_moments(q(x)), approaches])
def never_below(s: Scope) -> Theorem:
    term = s.every(m, naturals)
    by = [(1, term.use(family.weak_duality, {nu: nu_m(m)})), (1, term.fact(approaches, m))]
    found = at_most_zero(term, unfold(supremum - cost), S.One, *by, (halved(m), term.use(at_most_one)))
    return combine(s, s.goal, (1, found))


bounds_terms = ForAll(m, naturals, Le(family.reduced(nu_m(m)), supremum))


@lemma(
    "The limit is not above d*",
    Le(cost, supremum),
    density(q(x), x, X),
    [has_moments(q(x)), is_the_limit[0], bounds_terms],
)
def never_above(s: Scope) -> Theorem:
    state, inverse = s.every(x, X), 1 / (q(x) + Delta(q(x), 0))
    state.close(state.use(finite_sums.safe_divisor, {finite_sums.a: q(x)}))
    term, scale, shortfall = s.every(m, naturals), DISTANCE * Int(inverse, x, X), exp(unfold(supremum - cost))
    share = 1 - scale * halved(m)  # p_m is at least this share of q
    state, covers = term.every(x, X), Ge(p_m(m), share * q(x))
    seen, missed, room = state.given(Positive(q(x))), state.given(Eq(q(x), 0)), DISTANCE * halved(m)
    by = [
        (1, state.fact(is_the_limit[0], m, x)),
        (room * q(x), below_sum(state, inverse, x)),
        (-room * inverse, finite_sums.apart(seen, q(x))),
    ]
    if_missed = combine(missed, covers, (1, missed.fact(Positive(p_m(m)))), (-share, missed.fact(Eq(q(x), 0))))
    state.close(state.cases(q(x), combine(seen, covers, *by), if_missed))
    some, zero, none = (term.given(case) for case in (Positive(share), Eq(share, 0), Positive(-share)))
    reaches, positive = Ge(shortfall, share), (1, s.fact(Positive(shortfall)))
    by = [
        (1, log_bound(some, share, shortfall)),
        (share, some.use(family.no_gap, {nu: nu_m(m), rho: share})),
        (share, term.fact(bounds_terms, m)),
    ]
    cases = (
        combine(some, reaches, *by),
        combine(zero, reaches, positive, (-1, zero.fact(Eq(share, 0)))),
        combine(none, reaches, positive, (1, none.fact(Positive(-share)))),
    )
    found = at_most_zero(term, 1 - shortfall, scale, (1, term.accept(rules.trichotomy(share, *cases))))
    return combine(s, s.goal, (1 / shortfall, found), (1 / shortfall, log_bound(s, shortfall, 1)))


def of_q_star(s: Scope, fact: Lemma) -> Theorem:
    return s.use(fact, {q(x): q_star})


@lemma("The laws p_m converge to a q* ≥ 0", ForAll(x, X, NonNegative(q_star)), premises=[approaches, bounds_midway])
def limit_is_nonnegative(s: Scope) -> Theorem:
    approached(s)
    why = "d* bounds g̃ midway, so p_m and p_(m+1) differ by at most 5·2⁻ᵐ at each state"
    return s.accept(of_q_star(s, nowhere_negative), why, s.goal)


@lemma("q* has mass 1", Eq(Int(q_star, x, X), 1), premises=[approaches, bounds_midway])
def limit_is_a_law(s: Scope) -> Theorem:
    approached(s)
    return s.accept(of_q_star(s, has_mass_one), "each p_m has mass 1, and is within 10·2⁻ᵐ of q*", s.goal)


@lemma("q* is in M", has_moments(q_star), premises=maximising)
def limit_is_feasible(s: Scope) -> Theorem:
    approached(s)
    why = "d* bounds g̃ along each axis, so the mean of exp t(T_j − α_j) under q* is least at t = 0"
    return s.accept(of_q_star(s, has_the_moments), why, s.goal)


@lemma("The value of q* is d*", Eq(family.cost(q_star), supremum), premises=maximising)
def limit_has_no_gap(s: Scope) -> Theorem:
    approached(s)
    for fact in limit_is_nonnegative, limit_is_a_law, limit_is_feasible:
        s.use(fact)
    term = s.every(m, naturals)
    term.close(term.fact(bounds_aside, m, 1, 0))
    both = rules.antisymmetry(of_q_star(s, never_below), of_q_star(s, never_above))
    return s.accept(both, "weak duality gives ≥; and p_m ≥ ρ q* for ρ as near 1 as one likes, which gives ≤", s.goal)


@lemma(
    "No law in M is better than q*", Ge(cost, family.cost(q_star)), density(q(x), x, X), [has_moments(q(x)), maximising]
)
def limit_is_best(s: Scope) -> Theorem:
    by = [(1, s.use(never_below)), (-1, s.use(limit_has_no_gap))]
    return s.accept(combine(s, s.goal, *by), "q is above each g̃(ν_m), so above d*, which is the value of q*", s.goal)


limit_is_in_M = [limit_is_nonnegative, limit_is_a_law, limit_is_feasible]
at_the_top = Model(
    "A coin with mean ¾, and the constant sequence ν = log 3",
    K=2,
    d=1,
    T=lambda j, x: x - 1,
    alpha=lambda j: S(3) / 4,
    q=law(1, 3),
    v=lambda m: (log(3),),
    **{"d_*": 3 * log(3) / 4 - log(2)},
)
