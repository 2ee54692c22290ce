"""Section 4, Type II: the contraction of a flow over a short time."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import S, exp

from mkc_symbolic.prove import (
    KL,
    Deriv,
    Eq,
    Exact,
    ForAll,
    FromRight,
    Ge,
    Indices,
    Integrable,
    Lim,
    Model,
    NonNegative,
    Numeric,
    Ray,
    Scope,
    Section,
    Smooth,
    Space,
    Theorem,
    functions,
    law,
    lemma,
    notation,
    rules,
    unfold,
    variables,
)

from .instances import Function

section = Section(
    "Type II: the rate of a flow",
    "§4, Eq. 8",
    """
    Some operators come in a family Φ_t that starts at the identity and blurs more as t grows. Write K(t) for the
    divergence after time t. The contraction K(0) − K(δ) is small when δ is, and its first-order term is −δ·K′(0).
    Type II therefore minimises −K′(0), the rate at which the flow starts to destroy the evidence against the model.
    That rate involves only the neighbours of a point, which is what makes losses such as score matching local.

    K must have a finite derivative from the right at 0. That is a real condition: the notebook on Lemma 5 has a flow
    for which it fails. And the minimiser at a fixed δ > 0 need not be the Type II one.
    """,
    notebook="type2",
)

X = Space("X")
x, t, delta = variables("x t delta")
p, q = functions("p q")
K = notation("K(#1)", "K(#1)", lambda t: KL(p(x, t), q(x, t), x, X))
slope = notation("K'(0)", "K′(0)", lambda: Deriv(K(t), t, FromRight, 0))()
regular = [Integrable(K(0)), Smooth(slope)]
rate = Lim((K(0) - K(delta)) / delta, delta, FromRight, 0)
remainder = Lim((K(0) - K(delta) + delta * slope) / delta, delta, FromRight, 0)


@lemma("The contraction grows at the rate −K′(0)", Eq(rate, -slope), regular)
def first_order(s: Scope) -> Theorem:
    of_contraction = Deriv(K(0) - K(t), t, FromRight, 0)
    return (
        s.calc(rate)
        .eq(of_contraction, by=(-1, s.accept(rules.quotient(unfold(of_contraction)))), why="a difference quotient")
        .eq(-slope, why="K(0) is a constant")
        .qed()
    )


@lemma("What is left is smaller than δ", Eq(remainder, 0), regular)
def little_o(s: Scope) -> Theorem:
    of_remainder = Deriv(K(0) - K(t) + t * slope, t, FromRight, 0)
    return (
        s.calc(remainder)
        .eq(of_remainder, by=(-1, s.accept(rules.quotient(unfold(of_remainder)))), why="a difference quotient")
        .eq(0, why="the two terms in K′(0) cancel")
        .qed()
    )


contracts = ForAll(delta, Ray, Ge(K(0), K(delta)))


@lemma("The rate is nonnegative", Ge(-slope, 0), regular, premises=contracts)
def rate_is_nonnegative(s: Scope) -> Theorem:
    limit, later = s.use(first_order), s.every(delta, Ray)
    quotients = later.close(later.have(NonNegative(rate.body), by=(1 / delta, contracts.body)))
    return (
        s.calc(-slope)
        .eq(rate, by=limit, why="the lemma above")
        .ge(0, by=s.accept(rules.limit_sign(quotients, unfold(rate))), why="each quotient is a contraction over δ")
        .qed()
    )


def relaxing(start: Function) -> Function:
    """A law on two states that is redrawn uniformly at rate 1."""
    return lambda x, t: S.Half + (start(x) - S.Half) * exp(-t)


flips = Model("A bit that forgets its value at rate 1", X=Indices(2), p=relaxing(law(1, 1)), q=relaxing(law(1, 3)))

section.claim(
    "type2.taylor",
    "Type II is the first-order term of the contraction",
    """
    K(0) − K(δ) = −δ·K′(0) + o(δ), and −K′(0) ≥ 0. So to first order, minimising the contraction is maximising K′(0).
    Here p(x, t) and q(x, t) are any two families of densities.
    """,
    [first_order, little_o, rate_is_nonnegative],
    [Exact(flips), Numeric(flips, rate_is_nonnegative)],
)

kernel = rules  # saved notebooks import it from here
