"""Lecture, 16.3: maximum entropy, maximum likelihood and moment matching, and when they agree."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Range, S, exp, log, oo

from mkc_symbolic import maximum_entropy
from mkc_symbolic.prove import (
    KL,
    Between,
    Computed,
    Counterexample,
    Eq,
    Exact,
    ForAll,
    FromLeft,
    Ge,
    In,
    Int,
    Le,
    Lim,
    Line,
    Lt,
    Mean,
    Model,
    Numeric,
    Partial,
    Positive,
    Scope,
    Section,
    Theorem,
    Witness,
    density,
    functions,
    law,
    lemma,
    log_bound,  # noqa: F401  # saved notebooks import it from here
    notation,
    rules,
    table,
    unfold,
    variables,
)
from mkc_symbolic.theory import divergence as kl

from . import slopes
from .exponential_family import (
    Family,
    T,
    alpha,
    d,
    die,
    dot_alpha,
    dot_T,
    features,
    has_moments,
    multipliers,
    nu,
    sample_moments,
)
from .finite_laws import X, is_sample, on_states, q, sample_mean, uniform, x
from .finite_sums import add_up, combine
from .lecture_5_dual_problem import Z, coin, family, reduced
from .maximising_sequence import at_the_top, limit_has_no_gap, limit_is_in_M
from .moment_polytope import from_inside, relative_interior

section = Section(
    "Three principles, one law",
    "Lecture §16.3",
    r"""
    Let M be the set of laws with the sample moments α, u the uniform law, and $p_\nu$ the exponential family of the
    features. The dual function $\tilde g(\nu)$ is the mean log-likelihood of $p_\nu$, plus a constant. Maximum
    entropy, maximum likelihood and moment matching ask for

    $$\operatorname*{argmin}_{q \in M} \mathrm{KL}(q \,\|\, u), \qquad \operatorname*{argmax}_\nu \tilde g(\nu), \qquad
    \mathbb{E}_{p_\nu}[T(x)] = \alpha.$$

    One identity ties them together: for any law q in M and any ν, the gap between the primal value and the dual value
    is KL(q‖p_ν). So the dual never passes the primal, and they meet when some $p_\nu$ has the moments α. Then $p_\nu$
    has the greatest entropy and the greatest likelihood at once.

    That can fail only at the edge. If the data sit on the boundary of what the features allow, the best law has zeros,
    and no member of the family has any.
    """,
    notebook="lecture_equivalence",
    source="lecture",
)

t, k, rho, other = variables("t k rho nu'")
p_nu, cost, a_law = family.law(nu, x), family.cost(q(x)), density(q(x), x, X)


weak_duality, no_gap, nearby = family.weak_duality, family.no_gap, family.nearby
one_head = Model("A coin, and the sample of one head", coin, alpha=lambda j: 1, q=law(0, 1), n=1, sample=table(2))

section.claim(
    "lecture.maxent.strong_duality",
    "The optimal values agree",
    r"""
    Whenever M is not empty there is no duality gap, even where the supremum is not reached:

    $$\min_{q \in M} \mathrm{KL}(q \,\|\, u) = \sup_\nu \tilde g(\nu) = d^*.$$

    One half is weak duality: no law in M is below any $\tilde g(\nu)$. So $d^*$ is finite, and there are $\nu_m$ with
    $\tilde g(\nu_m) \ge d^* - 4^{-m}$. The kernel has no sup, and takes that sequence as a premise, with the fact that
    $d^*$ bounds $\tilde g$ midway between two of the $\nu_m$, and along the axes from each. The supporting lemmas show
    that their laws converge to a law $q^*$ in M whose value is $d^*$.
    """,
    [family.gap, weak_duality, no_gap],
    [
        Exact(die, family.gap, weak_duality),
        Exact(Model("One head, and ν = log 99", one_head, nu=(log(99),), rho=S(99) / 100), no_gap),
        Exact(at_the_top, *limit_is_in_M, limit_has_no_gap),
        Numeric(die),
    ],
    further=[*limit_is_in_M, limit_has_no_gap],
    featured=[family.gap, weak_duality],
)

along = Int(uniform(x) * exp(t * T(1, x)), x, X)
dual_along = notation(r"\tilde g(#1)", "g̃(#1)", lambda t: t * alpha(1) - log(along))(t)
mean_along = notation(
    r"\mathbb{E}_{p_#1}[T]", "E_{p_#1}[T]", lambda t: Int(uniform(x) * exp(t * T(1, x)) * T(1, x), x, X) / along
)(t)

p_other = family.law(other, x)
dependent = ForAll(x, X, Eq(dot_T(nu, x), dot_T(other, x) + t))


@lemma(
    "Two estimates differ by a combination of the features that is constant",
    ForAll(x, X, Eq(dot_T(nu, x) - dot_T(other, x), log(Z) - log(family.Z(other)))),
    premises=[has_moments(p_nu), has_moments(p_other)],
)
def two_estimates(s: Scope) -> Theorem:
    pairs = (p_nu, p_other), (p_other, p_nu)
    gaps = [s.use(family.gap, {q(x): law, nu: at}) for law in (p_nu, p_other) for at in (nu, other)]
    forward, backward = (on_states(s, kl.nonnegative, *pair) for pair in pairs)
    by = [(1, backward), *zip((-1, 1, 1, -1), gaps, strict=True)]
    zero = s.accept(rules.antisymmetry(forward, s.have(Ge(0, KL(*pairs[0], x, X)), by=by)))
    s.accept(zero, "the divergences each way add up to 0", Eq(KL(*pairs[0], x, X), 0))
    state = s.every(x, X)
    logarithms = slopes.applied(state, log, state.fact(on_states(s, kl.zero_only_if_equal, *pairs[0]).conclusion, x))
    return state.close(state.have(s.goal.body, by=(1, logarithms), why="so the laws are equal; take logarithms"))


@lemma("Such a combination leaves the law as it is", ForAll(x, X, Eq(p_nu, p_other)), premises=dependent)
def same_law(s: Scope) -> Theorem:
    state = s.every(x, X)
    weights = slopes.applied(state, lambda power: unfold(uniform(x)) * exp(power), state.fact(dependent.body))
    masses = s.have(Eq(Z, exp(t) * family.Z(other)), by=(1, state.integrate(weights)), why="Z takes up the constant")
    same = state.have(Eq(p_nu, weights.conclusion.rhs / Z), by=(1 / Z, weights))
    cancels = state.have(Eq(same.conclusion.rhs, p_other), by=(-p_other / Z, masses))
    return state.close(state.have(s.goal.body, by=[(1, same), (1, cancels)], why="and it cancels"))


model_moment, a_coordinate = Mean(p_nu, T(k, x), x, X), [In(nu, multipliers), In(k, features)]


@lemma("Where the moments match, no ν′ does better", Ge(reduced, family.reduced(other)), premises=has_moments(p_nu))
def matching_is_best(s: Scope) -> Theorem:
    return (
        s.calc(reduced)
        .eq(family.cost(p_nu), by=(-1, s.use(family.gap, {q(x): p_nu})), why="p_ν is in M, and has no gap")
        .ge(family.reduced(other), by=(1, s.use(weak_duality, {q(x): p_nu, nu: other})), why="weak duality")
        .qed()
    )


moved = notation(
    r"\tilde g(\nu + #1 e_k)",
    "g̃(ν + #1 e_k)",
    lambda t: dot_alpha(nu) + t * alpha(k) - log(Int(uniform(x) * exp(dot_T(nu, x) + t * T(k, x)), x, X)),
)
is_best = ForAll(t, Line, Le(moved(t), reduced))


@lemma("At a maximum, the moments match", Eq(model_moment, alpha(k)), premises=is_best)
def best_is_matching(s: Scope) -> Theorem:
    point = s.every(t, Line)
    point.close(point.have(Ge(-moved(t), -moved(0)), by=(1, is_best.body)))
    flat = s.use(slopes.fermat, {slopes.F(t): -moved(t), slopes.start: 0})
    return s.calc(model_moment).eq(alpha(k), by=(1, flat), why="the slope in t is 0 at t = 0").qed()


@lemma("A maximum-likelihood p_ν is a positive law in M", has_moments(p_nu), premises=ForAll(k, features, is_best))
def estimate_is_feasible(s: Scope) -> Theorem:
    one = s.every(k, features)
    return s.accept(one.close(one.use(best_is_matching)), "g̃ has slope 0 along each axis", s.goal)


is_p_nu = ForAll(x, X, Eq(q(x), p_nu))


@lemma(
    "If a law in M is p_ν, then ν has the greatest likelihood",
    Ge(reduced, family.reduced(other)),
    premises=[has_moments(q(x)), is_p_nu],
)
def solution_is_estimate(s: Scope) -> Theorem:
    one = s.every(k, features)
    state = one.every(x, X)
    same = add_up(state, Mean(q(x), T(k, x), x, X), [(1, model_moment)], (T(k, x), state.fact(is_p_nu, x)))
    one.close(combine(one, Eq(model_moment, alpha(k)), (1, one.fact(has_moments(q(x)), k)), (-1, same)))
    return s.accept(s.use(matching_is_best), "p_ν is in M, so it has no gap; then weak duality", s.goal)


both_fit = [has_moments(q(x)), has_moments(p_nu)]


@lemma("No law in M is better than a p_ν in M", Ge(cost, family.cost(p_nu)), a_law, both_fit)
def member_is_best(s: Scope) -> Theorem:
    by = [(1, s.use(family.pythagoras)), (1, on_states(s, kl.nonnegative, q(x), p_nu))]
    return (
        s.calc(cost)
        .ge(family.cost(p_nu), by=by, why="by the identity above they differ by KL(q‖p_ν), which is not negative")
        .qed()
    )


@lemma("No other law in M is as good", is_p_nu, a_law, [both_fit, Le(cost, family.cost(p_nu))])
def member_is_the_only_best(s: Scope) -> Theorem:
    by = [(1, s.use(family.pythagoras)), (1, Le(cost, family.cost(p_nu)))]
    at_most = s.have(
        Ge(0, KL(q(x), p_nu, x, X)), by=by, why="by the identity above, it is the difference of their values"
    )
    s.accept(rules.antisymmetry(on_states(s, kl.nonnegative, q(x), p_nu), at_most))
    return s.accept(on_states(s, kl.zero_only_if_equal, q(x), p_nu), "Gibbs' inequality, and its equality case", s.goal)


section.refute(
    "lecture.maxent.equivalence.as_printed",
    "Is the law of greatest entropy always positive, and the likeliest?",
    r"""
    The lecture says, for any data, that KL keeps the solution positive and that the three principles agree. After one
    toss that shows heads, the only law with the sample mean is (0, 1). It is the best, since the dual tends to its
    value; but the dual never gets there, so no maximum-likelihood estimate exists, and no $p_\nu$ has the sample mean.
    There is one feature here, and t is its multiplier.
    """,
    printed=ForAll(x, X, Positive(q(x))),
    supposing=[a_law, is_sample, sample_moments, has_moments(q(x)), Eq(Lim(dual_along, t, FromLeft, oo), cost)],
    evidence=[
        Counterexample(one_head, KL=cost),
        Witness(one_head, ForAll(t, Line, Lt(dual_along, cost)), ForAll(t, Line, Lt(mean_along, alpha(1)))),
    ],
    grade="omitted hypothesis",
    as_printed=r"\text{maximum likelihood in the family} \iff \text{maximum entropy, given the moments}",
    repaired=member_is_best,
)

solved = Model("The die, and its best law", die, q=law(1, 2, 4), r=law(3, 2, 9), **{"nu'": (0,)})
eliminated = Model(
    "The die, after one step of elimination",
    solved,
    W=lambda k, i, j: i if k == 0 else (i - 1) * log(2),
    R=lambda k, i, x: (1 - k) * (x - S(17) / 7) * (log(2) if i == 0 else 1),
)
inside = Model("The die's mean, between those of u and of q", die, q=law(1, 0, 13), r=law(1, 2, 4), t=S.Half)
redundant = Model(
    "The die, with a second feature that is constant",
    die,
    d=2,
    T=lambda j, x: x if j == 1 else 1,
    alpha=table(S(17) / 7, 1),
    nu=(log(2), 1),
    t=1,
    **{"nu'": (log(2), 0)},
)


def inside_and_at_the_edge() -> dict[str, Eq]:
    """The die and the one head, from the maximum-entropy solver."""
    inside, edge = maximum_entropy({x: Range(1, 4)}, {x: S(17) / 7}), maximum_entropy({x: Range(2)}, {x: 1})
    (multiplier,) = (inside.multipliers or {}).values()
    return {"multiplier": Eq(multiplier, log(2)), "tails at the edge": Eq(edge.density.expr.subs(x, 0), 0)}


section.claim(
    "lecture.maxent.equivalence",
    "Maximum entropy is maximum likelihood inside the moment polytope",
    r"""
    If α is in the relative interior of the *moment polytope*, the set of the means that laws can have, then

    $$\operatorname*{argmin}_{q \in M} \mathrm{KL}(q \,\|\, u) = p_{\nu^*} \quad \text{for each} \quad
    \nu^* \in \operatorname*{argmax}_\nu \tilde g(\nu),$$

    and there is such a $\nu^*$. The lemmas in view go from right to left. If no step along an axis raises $\tilde g$,
    then $p_\nu$ is in M. And then no law in M is better, and no other is as good.

    The supporting lemmas show that $\nu^*$ exists exactly in that case. α is in the relative interior, so that each
    segment through it goes on, exactly when M holds a positive law r. Then the law q of greatest entropy, which
    `lecture.maxent.convex` builds, is positive, or a mixture with r would be better. If q is positive, fit log(q/u) to
    the features by least squares. A small step against the residual stays in M and is no better than q, so the
    residual is 0: q is $p_\nu$, and ν has the greatest likelihood. Last, $\nu^*$ is unique exactly when no nonzero
    combination of the features is constant.
    """,
    [family.solution, family.pythagoras, two_estimates, same_law],
    [
        Exact(solved, family.solution),
        Exact(die, family.pythagoras),
        Exact(redundant, two_estimates, same_law),
        Exact(inside, *relative_interior),
        Exact(eliminated, *family.to_the_family, solution_is_estimate, member_is_best, member_is_the_only_best),
        Exact(Model("A fair coin", coin, nu=(0,)), estimate_is_feasible),
        Computed(inside_and_at_the_edge),
    ],
    further=[
        *relative_interior,
        *family.to_the_family,
        solution_is_estimate,
        estimate_is_feasible,
        member_is_best,
        member_is_the_only_best,
    ],
    featured=[estimate_is_feasible, family.pythagoras, member_is_best, member_is_the_only_best],
)

(h,) = functions("h_0")
tilted = Family(h, density(h(x), x, X, positive=True))
tilted_likelihood = tilted.likelihood(-sample_mean(lambda x: log(h(x))))
loaded = Model("The die, from a base that favours low faces", solved, h_0=law(4, 2, 1), nu=(log(4),))
loaded_and_eliminated = Model(
    "The same, after one step of elimination",
    loaded,
    W=lambda k, i, j: i if k == 0 else (i - 1) * log(4),
    R=lambda k, i, x: (1 - k) * (x - S(17) / 7) * (log(4) if i == 0 else 1),
)

section.claim(
    "lecture.maxent.reference",
    "A general reference law becomes the base measure",
    r"""
    To favour a law h₀ other than the uniform one, minimise the divergence from it. Take its support for the states. If
    α is in the relative interior of their moment polytope, then for some ν

    $$q^* = \operatorname*{argmin}_{q \in M} \mathrm{KL}(q \,\|\, h_0), \qquad
    q^*(x) = \frac{h_0(x) \exp \langle \nu, T(x) \rangle}{Z(\nu)}.$$

    The gap is a divergence as before, and the constant log K becomes the sample mean of −log h₀. The supporting lemmas
    show that M holds a positive law, that a minimiser is then positive, and that it has this form for the ν that least
    squares finds.
    """,
    [tilted.gap, tilted.solution, tilted_likelihood],
    [
        Exact(loaded),
        Exact(inside, *from_inside),
        Exact(loaded_and_eliminated, *tilted.to_the_family),
        Numeric(loaded, tilted_likelihood),
    ],
    further=[*from_inside, *tilted.to_the_family],
    location="Lecture §16.2, §16.3",
    featured=[tilted.gap, tilted_likelihood],
)

two_features = Model(
    "Three states and two features", die, d=2, T=lambda j, x: x**j, alpha=table(2, 5), nu=(log(3), -log(2)), k=2
)


@lemma("The gradient of log Z", Eq(Partial(log(Z), nu, k, d), model_moment), a_coordinate)
def log_partition_gradient(s: Scope) -> Theorem:
    return (
        s.calc(s.goal.lhs)
        .eq(Int(uniform(x) * exp(dot_T(nu, x)) * T(k, x), x, X) / Z, why="differentiate the finite sum")
        .eq(model_moment, why="the weights are p_ν")
        .qed()
    )


section.claim(
    "lecture.logz.gradient",
    "The gradient of log Z is the model moment",
    "The slope of log Z in ν_k is the mean of T_k under p_ν.",
    log_partition_gradient,
    [Exact(two_features), Numeric(two_features)],
    location="Lecture, Remark 16.3.1",
)


@lemma("The gradient of the dual", Eq(Partial(reduced, nu, k, d), alpha(k) - model_moment), a_coordinate)
def dual_gradient(s: Scope) -> Theorem:
    return s.calc(s.goal.lhs).eq(s.goal.rhs, why="⟨ν, α⟩ gives α_k, and log Z the model's moment").qed()


section.claim(
    "lecture.moment_matching",
    "Likelihood stationarity is moment matching",
    r"""
    The gradient of the dual is the data's moment less the model's, and it is zero exactly where the likelihood is
    greatest:

    $$\nu \in \operatorname*{argmax}_{\nu'} \tilde g(\nu') \iff \mathbb{E}_{p_\nu}[T(x)] = \alpha.$$

    The second lemma goes from right to left. The third goes back, and needs only that no step along the k-th axis does
    better.
    """,
    [dual_gradient, matching_is_best, best_is_matching],
    [
        Exact(two_features, dual_gradient),
        Exact(Model("The die, against ν′ = 0", die, **{"nu'": (0,)}), matching_is_best),
        Exact(Model("A fair coin", coin, nu=(0,), k=1), best_is_matching),
    ],
    location="Lecture, Remark 16.3.1",
)

first, second = functions("f_1 f_2")
mixture = notation("q_{#1}(#2)", "q_{#1}(#2)", lambda t, x: t * first(x) + (1 - t) * second(x))
fit = notation(r"\ell(#1)", "ℓ(#1)", lambda t: sample_mean(lambda x: log(mixture(t, x))))
likeliest, matching = S(2) / 3, S(3) / 4

section.claim(
    "lecture.moment_mixture",
    "In a mixture, moment matching can differ from maximum likelihood",
    r"""
    Outside an exponential family the principles can part. Mix two laws with the weights t and 1 − t, and let ℓ(t) be
    the mean log-likelihood of four draws. Then

    $$\frac{2}{3} \in \operatorname*{argmax}_{0 < t < 1} \ell(t),$$

    but the sample mean is matched at t = ¾, which is less likely.
    """,
    evidence=[
        Witness(
            Model(
                "Two laws on three states, and four draws",
                K=3,
                f_1=law(1, 1, 0),
                f_2=law(0, 1, 1),
                n=4,
                sample=table(1, 1, 2, 3),
            ),
            ForAll(t, Between(0, 1), Le(fit(t), fit(likeliest))),
            Eq(Mean(mixture(matching, x), x, x, X), sample_mean(lambda x: x)),
            Lt(fit(matching), fit(likeliest)),
        )
    ],
    location="Lecture §16.3, closing remark",
)

kernel = rules  # saved notebooks import it from here
