"""Lecture, 16.3: from the Lagrangian of maximum entropy to the exponential family and its likelihood."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, exp, log

from mkc_symbolic.prove import (
    Coord,
    Counterexample,
    Deriv,
    Eq,
    Euclidean,
    Exact,
    ForAll,
    Ge,
    In,
    Int,
    Le,
    Model,
    NonNegative,
    Numeric,
    Partial,
    Positive,
    Scope,
    Section,
    Theorem,
    gibbs_equality,
    lemma,
    log_bound,
    notation,
    table,
    variables,
)

from .exponential_family import (
    Family,  # noqa: F401  # saved notebooks import it from here
    T,
    alpha,
    c,
    die,
    dot_alpha,
    dot_T,
    family,
    features,
    j,
    nu,
    sample_moments,
)
from .finite_laws import K, X, is_sample, q, sample_mean, uniform, x

section = Section(
    "The dual of maximum entropy",
    "Lecture §16.3",
    """
    Give each moment a price ν_j, and the total mass a price c. The Lagrangian can then be minimised state by state,
    and its minimiser is exponential in the features. Put that back in, choose c to normalise it, and what is left to
    maximise over ν is the log-likelihood of that exponential family, up to a constant. K and d are arbitrary.
    """,
    notebook="lecture_dual_problem",
    source="lecture",
)

Z, g, reduced, best_c = family.Z(nu), family.dual(nu, c), family.reduced(nu), family.best_c
z, vector = variables("z q")


def priced(law: Expr) -> Expr:
    moments = Int(Coord(nu, j) * (alpha(j) - Int(law * T(j, x), x, X)), j, features)
    return family.cost(law) + moments + c * (1 - Int(law, x, X))


def minimiser(c: Expr) -> Expr:
    return uniform(x) * exp(dot_T(nu, x) + c - 1)


def lagrangian(latex: str, text: str, law: Expr) -> Expr:
    return notation(rf"\mathcal{{L}}({latex}, \nu, c)", f"𝓛({text}, ν, c)", lambda: priced(law))()


q_star = notation("q^*(#1)", "q*(#1)", lambda x: minimiser(c))(x)
L, L_star, L_vector = (
    lagrangian("q", "q", q(x)),
    lagrangian("q^*", "q*", q_star),
    lagrangian("q", "q", Coord(vector, x)),
)
nonnegative = ForAll(x, X, NonNegative(q(x)))
excess = Int(q(x) * log(q(x) / q_star) - q(x) + q_star, x, X)


@lemma(
    "The slope of the Lagrangian at one state",
    Eq(Partial(L_vector, vector, z, K), 1 + log(Coord(vector, z) / uniform(z)) - dot_T(nu, z) - c),
    [In(vector, Euclidean(K)), In(z, X), ForAll(x, X, Positive(Coord(vector, x)))],
)
def slope(s: Scope) -> Theorem:
    return s.calc(s.goal.lhs).eq(s.goal.rhs, why="in each sum, one term holds q_z").qed()


@lemma("The Lagrangian, around q*", Eq(L, g + excess), nonnegative)
def completed(s: Scope) -> Theorem:
    by_state = Int(q(x) * (log(q(x) / uniform(x)) - dot_T(nu, x) - c), x, X) + dot_alpha(nu) + c
    return (
        s.calc(L)
        .eq(by_state, by=(1, s.swap(Int(q(x) * dot_T(nu, x), x, X))), why="sum over the features first")
        .eq(g + excess, why="log q* = log u + ⟨ν, T⟩ + c − 1, and q* has mass Z e^(c−1)")
        .qed()
    )


@lemma("It is least at q*", Ge(L, L_star), nonnegative)
def least_at_q_star(s: Scope) -> Theorem:
    state = s.every(x, X)
    return (
        s.calc(L)
        .eq(g + excess, by=(1, s.use(completed)), why="the last identity")
        .ge(g, by=(1, state.integrate(log_bound(state, q(x), q_star))), why="log u ≤ u − 1 at u = q*/q")
        .eq(L_star, by=(-1, s.use(completed, {q(x): q_star})), why="the same identity at q = q*")
        .qed()
    )


@lemma("And nowhere else", ForAll(x, X, Eq(q(x), q_star)), nonnegative, premises=Eq(L, g))
def only_at_q_star(s: Scope) -> Theorem:
    zero = s.have(Eq(excess, 0), by=[(1, Eq(L, g)), (-1, s.use(completed))], why="nothing is left over")
    return s.accept(gibbs_equality(s, q(x), q_star, x, X, by=(1, zero)), "log u = u − 1 only at u = 1", s.goal)


at_minimiser = Model("The minimiser itself", die, c=1, q=lambda x: 2**x / S(3))

section.claim(
    "lecture.maxent.stationary",
    "The Lagrangian is minimised by an exponential family",
    "The slope of 𝓛 vanishes at q*, and among all q ≥ 0, normalised or not, q* is the only minimiser.",
    [slope, completed, least_at_q_star, only_at_q_star],
    [
        Exact(Model("A positive q", die, q=(S.Half, S(1) / 3, S(1) / 6), z=2), slope),
        Exact(die, completed, least_at_q_star),
        Exact(at_minimiser, only_at_q_star),
        Numeric(die, completed),
    ],
)


@lemma("The least value of the Lagrangian", Eq(L_star, dot_alpha(nu) + c - Z * exp(c - 1)))
def dual_function(s: Scope) -> Theorem:
    return s.calc(L_star).eq(s.goal.rhs, by=(1, s.use(completed, {q(x): q_star})), why="put in q*").qed()


section.claim(
    "lecture.maxent.dual_function",
    "The dual function of (ν,c)",
    "The dual function g(ν, c) is the Lagrangian at its minimiser.",
    dual_function,
    [Exact(die), Numeric(die)],
)


@lemma("The slope in c", Eq(Deriv(g, c), 1 - Z * exp(c - 1)))
def slope_in_c(s: Scope) -> Theorem:
    return s.calc(Deriv(g, c)).eq(s.goal.rhs, why="differentiate").qed()


@lemma("The best c", Le(g, family.dual(nu, best_c)))
def greatest_at_best_c(s: Scope) -> Theorem:
    return (
        s.calc(g)
        .le(reduced, by=(1, log_bound(s, 1, Z * exp(c - 1))), why="log u ≤ u − 1 at u = Z e^(c−1)")
        .eq(family.dual(nu, best_c), why="at c*, that u is 1")
        .qed()
    )


@lemma("It normalises q*", Eq(minimiser(best_c), family.law(nu, x)))
def normalises(s: Scope) -> Theorem:
    return s.calc(minimiser(best_c)).eq(family.law(nu, x), why="e^(c* − 1) = 1/Z").qed()


section.claim(
    "lecture.maxent.normaliser",
    "The optimal c normalises q*",
    "The dual function is greatest at c* = 1 − log Z(ν), and there q* is a law, p_ν.",
    [slope_in_c, greatest_at_best_c, normalises],
    [Exact(Model("The die, at its second state", die, x=2))],
)

coin = Model("A coin, with T = 0 or 1", K=2, d=1, T=lambda j, x: x - 1, alpha=lambda j: S.Half, nu=(log(3),))

section.refute(
    "lecture.maxent.dual.as_printed",
    "The reduced dual with a plus sign on log Z",
    """
    One line has +log Z(ν), which would put the dual above the optimum. The next display has the right sign, so the
    slip may be the transcription's.
    """,
    printed=Eq(family.dual(nu, best_c), dot_alpha(nu) + log(Z)),
    supposing=[],
    evidence=[Counterexample(coin)],
    grade="error",
)


@lemma("The reduced dual", Eq(family.dual(nu, best_c), dot_alpha(nu) - log(Z)))
def reduced_dual(s: Scope) -> Theorem:
    return s.calc(s.goal.lhs).eq(s.goal.rhs, why="Z e^(c* − 1) = 1, and c* − 1 = −log Z").qed()


section.claim(
    "lecture.maxent.dual",
    "The reduced dual",
    "With c at its best, the dual is g̃(ν) = ⟨ν, α⟩ − log Z(ν).",
    reduced_dual,
    [Exact(coin), Numeric(die)],
)

section.refute(
    "lecture.maxent.likelihood.as_printed",
    "The reduced dual equals the mean log-likelihood",
    "The factor u = 1/K of p_ν is dropped. That is a constant, so the maximiser is the same.",
    printed=Eq(reduced, sample_mean(lambda x: log(family.law(nu, x)))),
    supposing=[is_sample, sample_moments],
    evidence=[Counterexample(Model("A head, a tail, and ν = 0", coin, nu=(0,), n=2, sample=table(1, 2)))],
    grade="error",
)

section.claim(
    "lecture.maxent.likelihood",
    "The reduced dual is the mean log-likelihood plus log K",
    "When α holds the sample moments, the dual of maximum entropy is maximum likelihood in the exponential family.",
    family.likelihood(log(K)),
    [Exact(die), Numeric(die)],
)
