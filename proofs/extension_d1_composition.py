"""Extension (d): one operator after another."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from mkc_symbolic import kernel
from mkc_symbolic.prove import (
    KL,
    Eq,
    Exact,
    Ge,
    Gt,
    Indices,
    Int,
    Integrable,
    Le,
    Line,
    Model,
    Numeric,
    Positive,
    Scope,
    Section,
    Space,
    Theorem,
    Witness,
    functions,
    law,
    lemma,
    notation,
    variables,
)

from .instances import Function, laplace_logistic, normal, student, two_states

section = Section(
    "Extension: new operators from old",
    "Extension d",
    """
    The paper asks for more contraction operators. The cheapest source is composition: blur the densities once, and
    then again. What the two steps take off the divergence adds up, and their factors multiply. Nothing is assumed of
    the operators here but that each contracts, so the images p₁, q₁ and p₂, q₂ are arbitrary densities.
    """,
    notebook="extensions",
    source="extension",
)

X, Y, W = Space("X"), Space("Y"), Space("W")
x, y, beta1, beta2 = variables("x y beta_1 beta_2")
p, q, p1, q1, p2, q2 = functions("p q p_1 q_1 p_2 q_2")

# p1 and q1 are the images of p and q under the first operator; p2 and q2 are theirs under the second.
start, middle, end = KL(p(x), q(x), x, X), KL(p1(x), q1(x), x, Y), KL(p2(x), q2(x), x, W)
first = notation("C_1", "C₁", lambda: start - beta1 * middle)()
second = notation("C_2", "C₂", lambda: middle - beta2 * end)()
both = notation(r"C_{2 \circ 1}", "C₂∘₁", lambda: start - beta1 * beta2 * end)()
setting = [Positive(beta1), [Integrable(divergence) for divergence in (start, middle, end)]]
each_contracts = [Ge(first, 0), Ge(second, 0)]


@lemma("The contraction of a composite", Eq(both, first + beta1 * second), given=setting)
def telescopes(s: Scope) -> Theorem:
    return s.calc(both).eq(first + beta1 * second, why="add and subtract β₁ KL(p₁‖q₁)").qed()


@lemma("Factors multiply", Ge(both, 0), given=setting, premises=each_contracts)
def contracts(s: Scope) -> Theorem:
    return (
        s.calc(both)
        .eq(first + beta1 * second, by=telescopes, why="the contraction of a composite")
        .ge(0, by=[(1, each_contracts[0]), (beta1, each_contracts[1])], why="each operator contracts")
        .qed()
    )


tie = Eq(both, 0)


@lemma("If the composite ties, so does the first", Eq(first, 0), given=setting, premises=[each_contracts, tie])
def first_ties(s: Scope) -> Theorem:
    at_most = s.have(Le(first, 0), by=[(-1, tie), (beta1, each_contracts[1])], why="C₁ = −β₁C₂, and C₂ ≥ 0")
    return s.accept(kernel.antisymmetry(s.fact(each_contracts[0]), at_most), why="and C₁ ≥ 0")


@lemma("If the composite ties, so does the second", Eq(second, 0), given=setting, premises=[each_contracts, tie])
def second_ties(s: Scope) -> Theorem:
    return (
        s.calc(second)
        .eq((both - first) / beta1, why="the contraction of a composite")
        .eq(0, by=[(1 / beta1, tie), (-1 / beta1, first_ties)], why="both terms are 0")
        .qed()
    )


def flipped(f: Function) -> Function:
    """The binary symmetric channel with ε = 1/4."""
    return lambda x: (3 * f(x) + f(3 - x)) / 4


def mixed(f: Function, noise: Function) -> Function:
    return lambda x: (f(x) + noise(x)) / 2


channel_then_mixture = Model(
    "A binary symmetric channel, and then a mixture",
    two_states,
    Y=Indices(2),
    W=Indices(2),
    beta_1=4,
    beta_2=2,
    p_1=flipped(two_states["p"]),
    q_1=flipped(two_states["q"]),
    p_2=mixed(flipped(two_states["p"]), law(1, 2)),
    q_2=mixed(flipped(two_states["q"]), law(1, 2)),
)
copied_twice = Model(
    "Two channels that copy their input",
    channel_then_mixture,
    beta_1=1,
    beta_2=1,
    p_1=two_states["p"],
    q_1=two_states["q"],
    p_2=two_states["p"],
    q_2=two_states["q"],
)
mixed_twice = Model(
    "Laplace and logistic laws, mixed with normal noise and then with Student's",
    laplace_logistic,
    Y=Line,
    W=Line,
    beta_1=2,
    beta_2=2,
    p_1=mixed(laplace_logistic["p"], normal(0, 1)),
    q_1=mixed(laplace_logistic["q"], normal(0, 1)),
    p_2=mixed(mixed(laplace_logistic["p"], normal(0, 1)), student),
    q_2=mixed(mixed(laplace_logistic["q"], normal(0, 1)), student),
)

# Of two independent bits, one operator forgets the first and the other the second.
forgets_first = KL(Int(p(y, x), y, X), Int(q(y, x), y, X), x, X)
forgets_second = KL(Int(p(x, y), y, X), Int(q(x, y), y, X), x, X)
of_both_bits = KL(p(x, y), q(x, y), x, X, y, X)
second_bit_differs = Model("Only the second bit differs", X=Indices(2), p=law([1, 1], [1, 1]), q=law([1, 3], [1, 3]))
first_bit_differs = Model("Only the first bit differs", second_bit_differs, q=law([1, 1], [3, 3]))

section.claim(
    "ext.composition",
    "Factors multiply under composition",
    """
    If two operators have factors β₁ and β₂, their composite has the factor β₁β₂, and its contraction is C₁ + β₁C₂. If
    that is zero, so are both terms. Hence the composite is strict if the first operator is, or if the second is and
    the first is one-to-one.

    β₁β₂ need not be the best factor. Redraw the first of two bits, or redraw the second: each operator keeps all of
    the divergence of some pair, so its best factor is 1. One after the other, they keep nothing, and any factor will
    do.
    """,
    [telescopes, contracts, first_ties, second_ties],
    [
        Exact(channel_then_mixture, telescopes, contracts),
        Exact(copied_twice, first_ties, second_ties),
        Witness(second_bit_differs, Eq(forgets_first, of_both_bits), Gt(of_both_bits, 0)),
        Witness(first_bit_differs, Eq(forgets_second, of_both_bits), Gt(of_both_bits, 0)),
        Numeric(mixed_twice, contracts),
    ],
)
