"""The lecture's setting: laws on K states, and the empirical law of a sample."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S

from mkc_symbolic.prove import (
    Delta,
    Eq,
    ForAll,
    In,
    Indices,
    Int,
    Lemma,
    Model,
    Scope,
    Theorem,
    functions,
    law,
    notation,
    sizes,
    variables,
)
from mkc_symbolic.theory import divergence as kl

from .instances import Function

x, i = variables("x i")
K, n = sizes("K n")
p, q, sample = functions("p q sample")
X, draws = Indices(K), Indices(n)

uniform = notation("u(#1)", "u(#1)", lambda x: S.One / K)
drawn = notation("x^{(#1)}", "x^(#1)", sample)
empirical = notation(r"\hat p_n(#1)", "p̂_n(#1)", lambda x: Int(Delta(x, drawn(i)), i, draws) / n)
is_sample = ForAll(i, draws, In(drawn(i), X))

three_states = Model("Three states", K=3, p=law(3, 2, 1), q=law(1, 1, 2))


def sample_mean(f: Function) -> Expr:
    return Int(f(drawn(i)), i, draws) / n


def as_sample_mean(s: Scope, f: Function) -> Theorem:
    """A mean under the empirical law is a mean over the sample."""
    swapped = s.swap(Int(f(x) * Int(Delta(x, sample(i)), i, draws), x, X))
    return s.have(Eq(Int(empirical(x) * f(x), x, X), sample_mean(f)), by=(1 / n, swapped))


def on_states(s: Scope, fact: Lemma, first: Function, second: Function) -> Theorem:
    """A lemma about KL(p‖q), for these two laws on the K states."""
    return s.use(fact, {kl.X: X, kl.p(x): first, kl.q(x): second})
