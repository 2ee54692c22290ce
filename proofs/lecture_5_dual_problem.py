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
    r"""
    The primal problem is to find the law on K states that is nearest to the uniform law u, among those in which d
    features $T_j$ have the means $\alpha_j$:

    $$\min_q \mathrm{KL}(q \,\|\, u) \quad \text{subject to} \quad \mathbb{E}_q[T_j(x)] = \alpha_j, \quad
    \sum_x q(x) = 1. \qquad \text{(16.12)}$$

    Give each moment a price $\nu_j$, and the total mass a price c. The Lagrangian can then be minimised state by
    state, and its minimiser is exponential in the features. Put that back in, choose c to normalise it, and what is
    left to maximise over ν is the log-likelihood of that exponential family, up to a constant:

    $$g(\nu, c) = \min_{q \ge 0} \mathcal{L}(q, \nu, c), \qquad \tilde g(\nu) = \max_c g(\nu, c), \qquad
    d^* = \sup_\nu \tilde g(\nu).$$

    The kernel has no min or max. Below, g and $\tilde g$ are defined by closed formulas, and the lemmas show that each
    is a bound, and is reached. K and d are arbitrary.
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
    return s.calc(s.goal.lhs).eq(s.goal.rhs, why="with q as a vector, one term of each sum over x holds q_z").qed()


@lemma("The Lagrangian, around q*", Eq(L, g + excess), nonnegative)
def completed(s: Scope) -> Theorem:
    by_state = Int(q(x) * (log(q(x) / uniform(x)) - dot_T(nu, x) - c), x, X) + dot_alpha(nu) + c
    return (
        s.calc(L)
        .eq(by_state, by=(1, s.swap(Int(q(x) * dot_T(nu, x), x, X))), why="sum over the features first")
        .eq(g + excess, why="log q* = log u + ⟨ν, T⟩ + c − 1, and q* has mass Z e^(c−1)")
        .qed()
    )


@lemma("The Lagrangian is least at q*", Ge(L, L_star), nonnegative)
def least_at_q_star(s: Scope) -> Theorem:
    state = s.every(x, X)
    return (
        s.calc(L)
        .eq(g + excess, by=(1, s.use(completed)), why="the last identity")
        .ge(g, by=(1, state.integrate(log_bound(state, q(x), q_star))), why="log s ≤ s − 1 at s = q* / q")
        .eq(L_star, by=(-1, s.use(completed, {q(x): q_star})), why="the same identity at q = q*")
        .qed()
    )


@lemma("No other q has that value", ForAll(x, X, Eq(q(x), q_star)), nonnegative, premises=Eq(L, g))
def only_at_q_star(s: Scope) -> Theorem:
    zero = s.have(
        Eq(excess, 0), by=[(1, Eq(L, g)), (-1, s.use(completed))], why="by the identity around q*, this is 𝓛 − g"
    )
    return s.accept(
        gibbs_equality(s, q(x), q_star, x, X, by=(1, zero)),
        "no term is negative, so each is 0; and log s = s − 1 only at s = 1",
        s.goal,
    )


at_minimiser = Model("The minimiser itself", die, c=1, q=lambda x: 2**x / S(3))

section.claim(
    "lecture.maxent.stationary",
    "The Lagrangian is minimised by an exponential family",
    r"""
    Among all q ≥ 0, normalised or not, the Lagrangian has one minimiser:

    $$q^* = \operatorname*{argmin}_{q \ge 0} \mathcal{L}(q, \nu, c), \qquad
    q^*(x) = u(x) \exp(\langle \nu, T(x) \rangle + c - 1).$$

    The lecture finds it by setting the slope to 0, and the first lemma gives that slope. The others show that no q has
    a smaller value, and that no other q has the same.
    """,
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
    mean, mass = Int(q_star * dot_T(nu, x), x, X), Int(q_star, x, X)
    return (
        s.calc(L_star)
        .eq(
            family.cost(q_star) + dot_alpha(nu) - mean + c * (1 - mass),
            by=(1, s.swap(mean)),
            why="sum over the features first",
        )
        .eq(dot_alpha(nu) + c - mass, why="put in log q*; the sums with ⟨ν, T⟩ and with c cancel")
        .eq(s.goal.rhs, why="q* has mass Z e^(c−1)")
        .qed()
    )


section.claim(
    "lecture.maxent.dual_function",
    "The dual function of ν and c",
    r"""
    The dual function is the Lagrangian at its minimiser:

    $$g(\nu, c) = \min_{q \ge 0} \mathcal{L}(q, \nu, c) = \mathcal{L}(q^*, \nu, c).$$
    """,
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
        .le(reduced, by=(1, log_bound(s, 1, Z * exp(c - 1))), why="log s ≤ s − 1 at s = Z e^(c−1)")
        .eq(family.dual(nu, best_c), why="at c*, that s is 1")
        .qed()
    )


@lemma("The best c normalises q*", Eq(minimiser(best_c), family.law(nu, x)))
def normalises(s: Scope) -> Theorem:
    return s.calc(minimiser(best_c)).eq(family.law(nu, x), why="e^(c* − 1) = 1/Z").qed()


section.claim(
    "lecture.maxent.normaliser",
    "The optimal c normalises q*",
    r"""
    The slope of the dual function in c vanishes at one point, and that is its maximum:

    $$c^* = \operatorname*{argmax}_c g(\nu, c) = 1 - \log Z(\nu).$$

    The second lemma says that no c gives more. There $q^*$ has mass 1: it is the law $p_\nu$, which the lecture writes
    p(x|ν).
    """,
    [slope_in_c, greatest_at_best_c, normalises],
    [Exact(Model("The die, at its second state", die, x=2))],
)

coin = Model("A coin, with T = 0 or 1", K=2, d=1, T=lambda j, x: x - 1, alpha=lambda j: S.Half, nu=(log(3),))

section.refute(
    "lecture.maxent.dual.as_printed",
    "Which sign has log Z in the reduced dual?",
    """
    One line has +log Z(ν), which would put the dual above the optimum. The next display has the right sign, so the
    slip may be the transcription's.
    """,
    printed=Eq(family.dual(nu, best_c), dot_alpha(nu) + log(Z)),
    supposing=[],
    evidence=[Counterexample(coin)],
    grade="error",
    as_printed=r"\max_c g(\nu, c) = \langle \nu, \alpha \rangle + \log Z(\nu)",
)


@lemma("The reduced dual", Eq(family.dual(nu, best_c), dot_alpha(nu) - log(Z)))
def reduced_dual(s: Scope) -> Theorem:
    return (
        s.calc(s.goal.lhs)
        .eq(family.dual(nu, best_c).body, why="the dual function")
        .eq(dot_alpha(nu) + best_c - 1, why="e^(c* − 1) = 1/Z")
        .eq(s.goal.rhs, why="c* − 1 = −log Z")
        .qed()
    )


section.claim(
    "lecture.maxent.dual",
    "The reduced dual",
    r"""
    With c at its best, what is left is a function of ν alone:

    $$\tilde g(\nu) = \max_c g(\nu, c) = \langle \nu, \alpha \rangle - \log Z(\nu).$$
    """,
    reduced_dual,
    [Exact(coin), Numeric(die)],
)

section.refute(
    "lecture.maxent.likelihood.as_printed",
    "Is the reduced dual exactly the mean log-likelihood?",
    "The factor u = 1/K of p_ν is dropped. That is a constant, so the maximiser is the same.",
    printed=Eq(reduced, sample_mean(lambda x: log(family.law(nu, x)))),
    supposing=[is_sample, sample_moments],
    evidence=[Counterexample(Model("A head, a tail, and ν = 0", coin, nu=(0,), n=2, sample=table(1, 2)))],
    grade="error",
    as_printed=r"\tilde g(\nu) = \frac{1}{n} \sum_{i=1}^n \log p(x^{(i)} \mid \nu)",
)

section.claim(
    "lecture.maxent.likelihood",
    "The reduced dual is the mean log-likelihood plus log K",
    r"""
    When α holds the sample moments, the dual of maximum entropy is maximum likelihood in the exponential family:

    $$\operatorname*{argmax}_\nu \tilde g(\nu) =
    \operatorname*{argmax}_\nu \frac{1}{n} \sum_{i=1}^n \log p_\nu(x^{(i)}).$$

    The kernel shows that the two objectives differ by a constant, so they have the same maximisers, if any.
    """,
    family.likelihood(log(K)),
    [Exact(die), Numeric(die)],
)
