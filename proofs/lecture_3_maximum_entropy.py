"""Lecture, 16.2: the maximum-entropy principle."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, log

from mkc_symbolic import maximum_entropy
from mkc_symbolic.prove import (
    KL,
    Between,
    Computed,
    Entropy,
    Eq,
    Exact,
    ForAll,
    In,
    Int,
    Le,
    Lt,
    Mean,
    Model,
    NonNegative,
    NonZero,
    Numeric,
    Scope,
    Section,
    Theorem,
    density,
    functions,
    law,
    lemma,
    notation,
    rules,
    variables,
)

from . import lecture_2_convexity as convexity
from .exponential_family import T, alpha, die, family, features, has_moments, j, sample_moments
from .finite_laws import K, X, as_sample_mean, empirical, is_sample, q, three_states, uniform, x
from .maximising_sequence import at_the_top, limit_is_best, limit_is_in_M

section = Section(
    "The maximum-entropy principle",
    "Lecture §16.2",
    r"""
    Suppose that we know only some averages of a law. Many laws have them; the principle picks the one that assumes
    least beyond them, which is the one of greatest entropy. With d features $T_j$ and targets $\alpha_j$, usually
    their means over a sample, the problem is

    $$\max_{q \in M} H(q), \qquad
    M = \{ q \text{ a law} : \mathbb{E}_q[T_j(x)] = \alpha_j \text{ for } j = 1, \dots, d \}.$$

    There are K states, and u is the uniform law on them.
    """,
    notebook="lecture_maximum_entropy",
    source="lecture",
)


def from_uniform(law: Expr) -> Expr:
    return KL(law, uniform(x), x, X)


@lemma(
    "Entropy is log K less the divergence from uniform",
    Eq(from_uniform(q(x)), log(K) - Entropy(q(x), x, X)),
    density(q(x), x, X),
)
def entropy_as_divergence(s: Scope) -> Theorem:
    return (
        s.calc(from_uniform(q(x)))
        .eq(Int(q(x) * (log(q(x)) + log(K)), x, X), why="the definition of KL, with log u(x) = −log K")
        .eq(log(K) - Entropy(q(x), x, X), why="q has mass 1")
        .qed()
    )


section.claim(
    "lecture.maxent.kl_uniform",
    "Maximum entropy is minimum KL to the uniform law",
    r"""
    The law of greatest entropy is the one nearest to uniform:

    $$\operatorname*{argmax}_{q \in M} H(q) = \operatorname*{argmin}_{q \in M} \mathrm{KL}(q \,\|\, u).$$

    The kernel shows that the two objectives differ by a sign and a constant, so on any set of laws they pick the same
    one.
    """,
    entropy_as_divergence,
    [Exact(three_states), Numeric(three_states)],
)

a, b, z = variables("a b z")


def cells(both: Expr) -> list[Expr]:
    return [both, a - both, b - both, 1 - a - b + both]


joint_entropy = notation("H(#1)", "H(#1)", lambda z: -sum(cell * log(cell) for cell in cells(z)))


@lemma(
    "Any dependence lowers the entropy",
    Lt(joint_entropy(z), joint_entropy(a * b)),
    [In(a, Between(0, 1)), In(b, Between(0, 1)), [NonNegative(cell) for cell in cells(z)], NonZero(z - a * b)],
)
def independence(s: Scope) -> Theorem:
    independent = [first * second for first in (a, 1 - a) for second in (b, 1 - b)]
    bounds = [
        (1, s.accept(rules.log_bound(cell, product, strict=cell == z)))
        for cell, product in zip(cells(z), independent, strict=True)
    ]
    crossed = -sum(cell * log(product) for cell, product in zip(cells(z), independent, strict=True))
    return (
        s.calc(joint_entropy(z))
        .lt(crossed, by=bounds, why="Gibbs' inequality, against the four shares under independence")
        .eq(joint_entropy(a * b), why="split the logarithms; z cancels, so it may as well be ab")
        .qed()
    )


def kangaroos() -> dict[str, Eq]:
    """The share with both traits, from the maximum-entropy solver."""
    left, beer = variables("left beer")
    found = maximum_entropy({left: {0, 1}, beer: {0, 1}}, {left: S(3) / 4, beer: S(2) / 3})
    return {"both": Eq(found.density.expr.subs({left: 1, beer: 1}), S.Half)}


section.claim(
    "lecture.maxent.kangaroo",
    "Maximum entropy with given marginals is independence",
    r"""
    Three kangaroos in four are left-handed, and two in three drink beer. How many do both? With shares a and b of each
    trait and z of both, the four cells have the shares z, a − z, b − z and 1 − a − b + z. Their entropy is greatest
    when the traits are independent:

    $$\operatorname*{argmax}_z H(z) = a\,b = \frac{3}{4} \cdot \frac{2}{3} = \frac{1}{2}.$$

    That is, every other z that leaves no cell negative has a smaller entropy.
    """,
    independence,
    [
        Exact(Model("The kangaroos, if all who drink are left-handed", a=S(3) / 4, b=S(2) / 3, z=S(2) / 3)),
        Computed(kangaroos),
    ],
    location="Lecture §16.2, Example 16.2.1",
)

(t,) = variables("t")
q0, q1 = functions("q_0 q_1")
q_t = notation("q_t(#1)", "q_t(#1)", lambda x: (1 - t) * q0(x) + t * q1(x))(x)
two_laws = [In(t, Between(0, 1)), density(q0(x), x, X), density(q1(x), x, X)]


@lemma("M is convex", has_moments(q_t), two_laws, premises=[has_moments(q0(x)), has_moments(q1(x))])
def convex_set(s: Scope) -> Theorem:
    feature = s.every(j, features)
    ends = [(weight, has_moments(end(x)).body) for weight, end in ((1 - t, q0), (t, q1))]
    return feature.close(
        feature.calc(Mean(q_t, T(j, x), x, X)).eq(alpha(j), by=ends, why="a mean is linear in the law").qed()
    )


@lemma("M holds the empirical law", has_moments(empirical(x)), is_sample, premises=sample_moments)
def not_empty(s: Scope) -> Theorem:
    feature = s.every(j, features)
    by = [(1, as_sample_mean(feature, lambda x: T(j, x))), (1, sample_moments.body)]
    return feature.close(
        feature.calc(Mean(empirical(x), T(j, x), x, X)).eq(alpha(j), by=by, why="α is the sample mean").qed()
    )


@lemma(
    "If no mixture with q₁ beats q₀, and q₁ is as good, then they are one law",
    ForAll(x, X, Eq(q0(x), q1(x))),
    two_laws,
    premises=[Le(from_uniform(q0(x)), from_uniform(q_t)), Le(from_uniform(q1(x)), from_uniform(q0(x)))],
)
def one_solution(s: Scope) -> Theorem:
    values = {convexity.p0(x): q0(x), convexity.p1(x): q1(x), q(x): uniform(x)}
    below = s.use(convexity.convex_in_p, values)
    no_better = (
        s.calc(from_uniform(q_t))
        .ge(from_uniform(q0(x)), by=(1, Le(from_uniform(q0(x)), from_uniform(q_t))), why="q₀ is a solution")
        .ge(
            (1 - t) * from_uniform(q0(x)) + t * from_uniform(q1(x)),
            by=(t, Le(from_uniform(q1(x)), from_uniform(q0(x)))),
            why="q₁ is as good",
        )
        .qed()
    )
    s.accept(rules.antisymmetry(below, no_better))
    return s.accept(s.use(convexity.strictly_convex_in_p, values), "KL is strictly convex, so the ends agree")


section.claim(
    "lecture.maxent.convex",
    "Moment-constrained maximum entropy is a convex problem",
    r"""
    The *primal problem* is

    $$\min_{q \in M} \sum_{x=1}^{K} q(x) \log \frac{q(x)}{u(x)}. \qquad \text{(16.12)}$$

    The constraints are linear, so M is convex, and for sample moments it is not empty. The objective is strictly
    convex, so there is at most one solution: if q₀ and q₁ are both minimisers, then no mixture $q_t$ beats q₀, and q₁
    is as good, which forces q₀ = q₁.

    There is a solution, and the supporting lemmas build it from the dual function $\tilde g$ of §16.3. By weak duality
    $\tilde g$ is bounded above, so it has a supremum $d^*$, and there are $\nu_m$ with
    $\tilde g(\nu_m) \ge d^* - 4^{-m}$. Their exponential laws converge to a law $q^*$ in M, and no law in M is better.
    """,
    [convex_set, not_empty, one_solution],
    [
        Exact(Model("Two laws with one mean", die, q_0=die["q"], q_1=law(1, 2, 4), t=S(1) / 3), convex_set, not_empty),
        Exact(Model("The solution", die, q_0=law(1, 2, 4), q_1=law(1, 2, 4), t=S.Half), one_solution),
        Exact(die, family.weak_duality),
        Exact(at_the_top, *limit_is_in_M, limit_is_best),
    ],
    further=[family.weak_duality, *limit_is_in_M, limit_is_best],
    location="Lecture §16.2.1, Eq. 16.12",
    featured=[convex_set, not_empty, one_solution],
)

kernel = rules  # saved notebooks import it from here
