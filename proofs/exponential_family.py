"""The exponential family of d features on K states, over any base law, and the steps that lead to it."""

from functools import cached_property
from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, exp, log

from mkc_symbolic.prove import (
    KL,
    Between,
    Coord,
    Eq,
    Euclidean,
    ForAll,
    Ge,
    In,
    Indices,
    Int,
    Le,
    Lemma,
    Mean,
    Model,
    Positive,
    Proposition,
    Scope,
    Statements,
    Theorem,
    density,
    functions,
    law,
    lemma,
    log_bound,
    notation,
    rules,
    sizes,
    table,
    unfold,
    variables,
)
from mkc_symbolic.theory import divergence as kl

from . import least_squares, optimal_law
from .finite_laws import X, is_sample, on_states, q, sample_mean, uniform, x
from .finite_sums import add_up, combine
from .instances import Function

j, nu, c, rho = variables("j nu c rho")
(d,) = sizes("d")
feature, target = functions("T alpha")
features, multipliers = Indices(d), Euclidean(d)
T, alpha = notation("T_{#1}(#2)", "T_#1(#2)", feature), notation(r"\alpha_{#1}", "α_#1", target)
sample_moments = ForAll(j, features, Eq(sample_mean(lambda x: T(j, x)), alpha(j)))
dot_T = notation(r"\langle #1, T(#2) \rangle", "⟨#1, T(#2)⟩", lambda nu, x: Int(Coord(nu, j) * T(j, x), j, features))
dot_alpha = notation(r"\langle #1, \alpha \rangle", "⟨#1, α⟩", lambda nu: Int(Coord(nu, j) * alpha(j), j, features))

# The law (1, 2, 4)/7 has the mean 17/7, so its multiplier is log 2.
die = Model(
    "A three-sided die with mean 17/7",
    K=3,
    d=1,
    T=lambda j, x: x,
    alpha=lambda j: S(17) / 7,
    q=law(2, 0, 5),
    nu=(log(2),),
    c=S.Half,
    n=7,
    sample=table(1, 1, 3, 3, 3, 3, 3),
)


def has_moments(law: Expr) -> Proposition:
    return ForAll(j, features, Eq(Mean(law, T(j, x), x, X), alpha(j)))


def mean_of_dot(s: Scope, law: Expr, nu: Expr) -> Theorem:
    """The mean of ⟨ν, T⟩ is ⟨ν, α⟩, for a law with the moments α."""
    one = s.every(j, features)
    summed = one.integrate(one.fact(has_moments(law).body), Coord(nu, j))
    swapped = s.swap(Int(law * dot_T(nu, x), x, X))
    return s.have(Eq(Int(law * dot_T(nu, x), x, X), dot_alpha(nu)), by=[(1, swapped), (1, summed)])


(weight,) = functions("w")
balanced = ForAll(j, features, Eq(Int(weight(x) * (T(j, x) - alpha(j)), x, X), 0))


@lemma(
    "A weight that balances each feature balances their combinations",
    Eq(Int(weight(x) * (dot_T(nu, x) - dot_alpha(nu)), x, X), 0),
    premises=balanced,
)
def balances_all(s: Scope) -> Theorem:
    one = s.every(j, features)
    summed = one.integrate(one.fact(balanced.body), Coord(nu, j))
    return s.have(s.goal, by=[(1, s.swap(Int(weight(x) * dot_T(nu, x), x, X))), (1, summed)])


class Family:
    """The laws base(x) exp⟨ν, T(x)⟩ / Z(ν). ``given`` says that the base is a positive law."""

    def __init__(self, base: Function, given: Statements = ()) -> None:
        self.base, self.given = base, given
        self.Z = notation("Z(#1)", "Z(#1)", lambda nu: Int(base(x) * exp(dot_T(nu, x)), x, X))
        self.law = notation("p_{#1}(#2)", "p_#1(#2)", lambda nu, x: base(x) * exp(dot_T(nu, x)) / self.Z(nu))
        self.dual = notation("g(#1, #2)", "g(#1, #2)", lambda nu, c: dot_alpha(nu) + c - self.Z(nu) * exp(c - 1))
        self.reduced = notation(r"\tilde g(#1)", "g̃(#1)", lambda nu: dot_alpha(nu) - log(self.Z(nu)))
        self.best_c = notation("c^*", "c*", lambda: 1 - log(self.Z(nu)))()
        self.slope = log(q(x) / base(x)) - self.cost(q(x))  # of the cost at q, less its mean
        self.residual = notation("e(#1)", "e(#1)", lambda x: self.slope - dot_T(nu, x) + dot_alpha(nu))(x)
        self.rival = optimal_law.rival(self.residual)
        self.is_fitted = ForAll(j, features, Eq(Mean(q(x), self.residual * (T(j, x) - alpha(j)), x, X), 0))
        self.nearby = ForAll(x, X, Ge(self.law(nu, x), rho * q(x)))

    def cost(self, law: Expr) -> Expr:
        return KL(law, self.base(x), x, X)

    @cached_property
    def gap(self) -> Lemma:
        distance = KL(q(x), self.law(nu, x), x, X)
        given = [self.given, density(q(x), x, X)]

        @lemma(
            "The duality gap is a divergence",
            Eq(self.cost(q(x)), self.reduced(nu) + distance),
            given,
            has_moments(q(x)),
        )
        def proof(s: Scope) -> Theorem:
            return (
                s.calc(self.cost(q(x)))
                .eq(
                    Mean(q(x), dot_T(nu, x), x, X) - log(self.Z(nu)) + distance,
                    why="split the ratio at p_ν, and put in the definition of p_ν",
                )
                .eq(self.reduced(nu) + distance, by=(1, mean_of_dot(s, q(x), nu)), why="q has the moments α")
                .qed()
            )

        return proof

    @cached_property
    def pythagoras(self) -> Lemma:
        p_nu = self.law(nu, x)
        statement = Eq(self.cost(q(x)), KL(q(x), p_nu, x, X) + self.cost(p_nu))
        given, fit = [self.given, density(q(x), x, X)], [has_moments(q(x)), has_moments(p_nu)]

        @lemma("A member of the family that is in M is the solution", statement, given, fit)
        def proof(s: Scope) -> Theorem:
            return (
                s.calc(self.cost(q(x)))
                .eq(KL(q(x), p_nu, x, X) + self.reduced(nu), by=(1, s.use(self.gap)), why="the duality gap of q")
                .eq(statement.rhs, by=(-1, s.use(self.gap, {q(x): p_nu})), why="that of p_ν is 0")
                .qed()
            )

        return proof

    @cached_property
    def weak_duality(self) -> Lemma:
        cost, reduced, p_nu = self.cost(q(x)), self.reduced(nu), self.law(nu, x)

        @lemma(
            "The dual never passes the primal", Ge(cost, reduced), [self.given, density(q(x), x, X)], has_moments(q(x))
        )
        def proof(s: Scope) -> Theorem:
            return (
                s.calc(cost)
                .eq(reduced + KL(q(x), p_nu, x, X), by=(1, s.use(self.gap)), why="the duality gap")
                .ge(reduced, by=(1, on_states(s, kl.nonnegative, q(x), p_nu)), why="Gibbs' inequality")
                .qed()
            )

        return proof

    @cached_property
    def no_gap(self) -> Lemma:
        cost, reduced, p_nu = self.cost(q(x)), self.reduced(nu), self.law(nu, x)

        @lemma(
            "The gap is small where p_ν nearly covers q",
            Ge(reduced, cost + log(rho)),
            [self.given, density(q(x), x, X), In(rho, Between(0, 1))],
            [has_moments(q(x)), self.nearby],
        )
        def proof(s: Scope) -> Theorem:
            state, small = s.every(x, X), Ge(-q(x) * log(rho), q(x) * log(q(x) / p_nu))
            seen, missed = state.given(Positive(q(x))), state.given(Eq(q(x), 0))
            bounded = seen.have(
                small, by=[(q(x) / p_nu, one) for one in (log_bound(seen, p_nu, rho * q(x)), self.nearby.body)]
            )
            terms = state.cases(q(x), bounded, missed.have(small, by=Eq(q(x), 0)))
            return (
                s.calc(reduced)
                .eq(cost - KL(q(x), p_nu, x, X), by=(-1, s.use(self.gap)), why="the duality gap")
                .ge(cost + log(rho), by=(1, state.integrate(terms)), why="q/p_ν ≤ 1/ρ at every state")
                .qed()
            )

        return proof

    @cached_property
    def positive(self) -> Lemma:
        @lemma(
            "If no mixture with a positive law r is better than q, then q is positive",
            ForAll(x, X, Positive(q(x))),
            [self.given, density(q(x), x, X), density(optimal_law.r(x), x, X, positive=True)],
            optimal_law.beats_mixtures(self.base(x)),
        )
        def proof(s: Scope) -> Theorem:
            state = s.every(x, X)
            found = state.use(optimal_law.has_no_zero, {optimal_law.h(x): self.base(x), optimal_law.z: x})
            return s.accept(
                state.close(found), "at an empty state, a share t of r gains t log t and costs O(t)", s.goal
            )

        return proof

    @cached_property
    def fitted(self) -> Lemma:
        W, R = least_squares.W, least_squares.R
        recursion = least_squares.elimination(self.slope, lambda j: T(j, x) - alpha(j))
        chosen = ForAll(j, features, Eq(Coord(nu, j), -W(d, 0, j)))

        @lemma(
            "Elimination finds a ν whose residual e is uncorrelated with the features",
            self.is_fitted,
            [self.given, optimal_law.positive_law],
            [recursion, chosen],
        )
        def proof(s: Scope) -> Theorem:
            state, centred = s.every(x, X), T(j, x) - alpha(j)
            column, pieces = state.every(j, features), [(-1, dot_T(nu, x)), (1, dot_alpha(nu))]
            fit = add_up(column, Int(W(d, 0, j) * centred, j, features), pieces, (centred, column.fact(chosen, j)))
            last = Eq(R(d, 0, x), self.residual)
            state.close(combine(state, last, (1, state.fact(recursion[1], d, 0, x)), (1, fit)))
            normal = s.use(
                least_squares.normal_equations, {least_squares.f(x): self.slope, least_squares.V(j, x): centred}
            )
            one = s.every(j, features)
            state, zero = one.every(x, X), one.fact(normal.conclusion, j)
            same = add_up(state, zero.conclusion.lhs, [(1, s.goal.body.lhs)], (q(x) * centred, state.fact(last)))
            found = one.close(combine(one, s.goal.body, (1, zero), (-1, same)))
            return s.accept(
                found, "Gram and Schmidt's steps leave row 0, which is e, orthogonal to each T_j − α_j", s.goal
            )

        return proof

    def _centred(self, s: Scope) -> Theorem:
        """The residual has mean 0."""
        return s.have(Eq(Int(q(x) * self.residual, x, X), 0), by=(-1, mean_of_dot(s, q(x), nu)))

    @cached_property
    def rival_is_in_M(self) -> list[Lemma]:
        given, e, pace = [self.given, optimal_law.positive_law], self.residual, optimal_law.pace(self.residual)

        @lemma("A small step against e leaves a positive q′", ForAll(x, X, Positive(self.rival)), given)
        def positive(s: Scope) -> Theorem:
            return s.accept(s.use(optimal_law.rival_is_positive, {optimal_law.e(x): e}), "e ≤ 1 + e²", s.goal)

        @lemma("q′ has mass 1", Eq(Int(self.rival, x, X), 1), given, has_moments(q(x)))
        def mass(s: Scope) -> Theorem:
            split = add_up(s.every(x, X), s.goal.lhs, [(1, Int(q(x), x, X)), (-pace, Int(q(x) * e, x, X))])
            by = [(1, split), (1, s.fact(optimal_law.positive_law[1])), (-pace, self._centred(s))]
            return s.accept(combine(s, s.goal, *by), "e has mean 0", s.goal)

        @lemma("q′ is in M", has_moments(self.rival), given, [has_moments(q(x)), self.is_fitted])
        def moments(s: Scope) -> Theorem:
            centred, one = self._centred(s), s.every(j, features)
            known = [
                (1, one.fact(has_moments(q(x)), j)),
                (-pace, one.fact(self.is_fitted, j)),
                (-pace * alpha(j), centred),
            ]
            split = add_up(one.every(x, X), s.goal.body.lhs, [(share, fact.conclusion.lhs) for share, fact in known])
            found = one.close(combine(one, s.goal.body, (1, split), *known))
            return s.accept(found, "e is uncorrelated with the features", s.goal)

        return [positive, mass, moments]

    @property
    def to_the_family(self) -> list[Lemma]:
        """What ``solution`` asks of a best law q: that it is positive, has a fitted ν, and has q′ as a rival in M."""
        return [self.positive, self.fitted, *self.rival_is_in_M]

    @cached_property
    def solution(self) -> Lemma:
        e, h = self.residual, {optimal_law.h(x): self.base(x)}

        @lemma(
            "If q′ is no better than q, then q is in the family",
            ForAll(x, X, Eq(q(x), self.law(nu, x))),
            [self.given, optimal_law.positive_law],
            [has_moments(q(x)), self.is_fitted, Le(self.cost(q(x)), self.cost(self.rival))],
        )
        def proof(s: Scope) -> Theorem:
            state, logarithm, cost = s.every(x, X), log(q(x) / self.base(x)), self.cost(q(x))
            slope, spread = Int(q(x) * e * logarithm, x, X), Int(q(x) * e**2, x, X)
            known = [(cost, self._centred(s)), (1, s.use(balances_all, {weight(x): q(x) * e}))]
            split = add_up(state, slope, [(1, spread), *((share, fact.conclusion.lhs) for share, fact in known)])
            s.accept(
                combine(s, Eq(slope, spread), (1, split), *known),
                "e is orthogonal to 1 and to the features",
                Eq(slope, spread),
            )
            zero = s.use(optimal_law.no_residual, {**h, optimal_law.e(x): e})
            s.accept(zero, "else q′ would be better, by log s ≤ s − 1", ForAll(x, X, Eq(e, 0)))
            values = {**h, optimal_law.g(x): dot_T(nu, x), optimal_law.c: cost - dot_alpha(nu)}
            state.close(
                combine(state, Eq(logarithm, dot_T(nu, x) + cost - dot_alpha(nu)), (1, state.fact(zero.conclusion, x)))
            )
            return s.accept(s.use(optimal_law.normalised, values), "q has mass 1, which fixes the constant", s.goal)

        return proof

    def likelihood(self, constant: Expr) -> Lemma:
        mean_log = sample_mean(lambda x: log(self.law(nu, x)))

        @lemma(
            "The dual is the likelihood",
            Eq(self.reduced(nu), mean_log + constant),
            [self.given, is_sample],
            sample_moments,
        )
        def proof(s: Scope) -> Theorem:
            one, mean_dot = s.every(j, features), sample_mean(lambda x: dot_T(nu, x))
            summed = one.integrate(one.fact(sample_moments.body), Coord(nu, j))
            share, total = unfold(mean_dot).as_independent(Int)
            return (
                s.calc(self.reduced(nu))
                .eq(
                    mean_dot - log(self.Z(nu)),
                    by=[(-1, summed), (-share, s.swap(total))],
                    why="α is the sample mean of T",
                )
                .eq(mean_log + constant, why="take the logarithm of the definition of p_ν")
                .qed()
            )

        return proof


family = Family(uniform)

kernel = rules  # saved notebooks import it from here
