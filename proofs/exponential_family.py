"""The exponential family of d features on K states, over any base law, and the steps that lead to it."""

from functools import cached_property
from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, exp, log

from mkc_symbolic import kernel
from mkc_symbolic.prove import (
    KL,
    Eq,
    ForAll,
    Ge,
    Indices,
    Int,
    Le,
    Lemma,
    Mean,
    Model,
    Scope,
    Theorem,
    density,
    functions,
    law,
    lemma,
    log_bound,
    notation,
    sizes,
    table,
    variables,
)
from mkc_symbolic.tactics.lemma import Statements
from mkc_symbolic.terms import Coord, Euclidean, Proposition, unfold
from mkc_symbolic.theory import divergence as kl

from .finite_laws import X, is_sample, on_states, q, sample_mean, x
from .instances import Function

j, nu, c = variables("j nu c")
(d,) = sizes("d")
feature, target = functions("T alpha")
features, multipliers = Indices(d), Euclidean(d)
T, alpha = notation("T_{#1}(#2)", "T_#1(#2)", feature), notation(r"\alpha_{#1}", "α_#1", target)
sample_moments = ForAll(j, features, Eq(sample_mean(lambda x: T(j, x)), alpha(j)))
dot_T = notation(
    r"\langle #1, T(#2) \rangle", "⟨#1, T(#2)⟩", lambda nu, x: Int(Coord(nu, j) * feature(j, x), j, features)
)
dot_alpha = notation(r"\langle #1, \alpha \rangle", "⟨#1, α⟩", lambda nu: Int(Coord(nu, j) * target(j), j, features))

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


class Family:
    """The laws base(x) exp⟨ν, T(x)⟩ / Z(ν). ``given`` says that the base is a positive law."""

    def __init__(self, base: Function, given: Statements = ()) -> None:
        self.base, self.given = base, given
        self.Z = notation("Z(#1)", "Z(#1)", lambda nu: Int(base(x) * exp(dot_T(nu, x)), x, X))
        self.law = notation("p_{#1}(#2)", "p_#1(#2)", lambda nu, x: base(x) * exp(dot_T(nu, x)) / self.Z(nu))
        self.dual = notation("g(#1, #2)", "g(#1, #2)", lambda nu, c: dot_alpha(nu) + c - self.Z(nu) * exp(c - 1))
        self.reduced = notation(r"\tilde g(#1)", "g̃(#1)", lambda nu: dot_alpha(nu) - log(self.Z(nu)))
        self.best_c = notation("c^*", "c*", lambda: 1 - log(self.Z(nu)))()

    def cost(self, law: Expr) -> Expr:
        return KL(law, self.base(x), x, X)

    @cached_property
    def best_constant(self) -> Lemma:
        Z = self.Z(nu)

        @lemma("No c does better", Le(self.dual(nu, c), self.reduced(nu)), self.given)
        def proof(s: Scope) -> Theorem:
            bound = log_bound(s, 1, Z * exp(c - 1))
            return (
                s.calc(self.dual(nu, c)).le(self.reduced(nu), by=(1, bound), why="log u ≤ u − 1 at u = Z e^(c−1)").qed()
            )

        return proof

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
                .eq(Mean(q(x), dot_T(nu, x), x, X) - log(self.Z(nu)) + distance, why="put in the logarithm of p_ν")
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
    def solution(self) -> Lemma:
        (r,) = functions("r")
        p_nu, reached = self.law(nu, x), Ge(self.dual(nu, c), self.cost(q(x)))

        @lemma(
            "If M holds a positive law r, its best law q is in the family",
            ForAll(x, X, Eq(q(x), p_nu)),
            [self.given, density(q(x), x, X), density(r(x), x, X, positive=True)],
            premises=[has_moments(q(x)), has_moments(r(x))],
            assuming={"Slater's theorem: r is a Slater point, so some ν and c reach the optimal value": reached},
        )
        def proof(s: Scope) -> Theorem:
            distance = KL(q(x), p_nu, x, X)
            at_most = (
                s.calc(distance)
                .eq(self.cost(q(x)) - self.reduced(nu), by=(-1, s.use(self.gap)), why="the duality gap")
                .le(self.dual(nu, c) - self.reduced(nu), by=(1, reached), why="Slater's theorem")
                .le(0, by=(1, s.use(self.best_constant)), why="g̃ is the greatest g")
                .qed()
            )
            s.accept(kernel.antisymmetry(on_states(s, kl.nonnegative, q(x), p_nu), at_most))
            return s.accept(on_states(s, kl.zero_only_if_equal, q(x), p_nu), "a divergence of 0", s.goal)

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
                .eq(mean_log + constant, why="take the logarithm of p_ν")
                .qed()
            )

        return proof
