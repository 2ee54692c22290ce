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
    same_argmin,
    unfold,
    variables,
)

from . import s4_5_score_matching as matching
from .instances import Function
from .unnormalised import theta

section = Section(
    "Type II: the rate of a flow",
    "§4, Eq. 8",
    r"""
    Some operators come in a family $\Phi_t$ that starts at the identity and blurs more as t grows. Write
    $\mathcal{L}(t)$ for the divergence after time t. The contraction $\mathcal{L}(0) - \mathcal{L}(\delta)$ is small
    when δ is, and its first-order term is $-\delta\,\mathcal{L}'(0)$. Type II therefore minimises $-\mathcal{L}'(0)$,
    the rate at which the flow starts to destroy the evidence against the model. That rate involves only the neighbours
    of a point, which is what makes losses such as score matching local.

    The derivative from the right must be finite. That is a real condition, which
    [this flow](lemma5.ipynb#lemma5.needs_smoothness) breaks. And the minimiser at a fixed δ > 0 need not be the Type II
    one.
    """,
    notebook="type2",
)

X = Space("X")
x, t, delta = variables("x t delta")
p, q = functions("p q")
flowed_p = notation(r"\Phi_{#2}\{p\}(#1)", "Φ_#2{p}(#1)", p)
flowed_q = notation(r"\Phi_{#2}\{q\}(#1)", "Φ_#2{q}(#1)", q)
K = notation(r"\mathcal{L}(#1)", "L(#1)", lambda t: KL(flowed_p(x, t), flowed_q(x, t), x, X))
slope = notation(r"\mathcal{L}'(0)", "L′(0)", lambda: Deriv(K(t), t, FromRight, 0))()
regular = [Integrable(K(0)), Smooth(slope)]
rate = Lim((K(0) - K(delta)) / delta, delta, FromRight, 0)
remainder = Lim((K(0) - K(delta) + delta * slope) / delta, delta, FromRight, 0)


@lemma("The contraction grows as fast as the divergence falls", Eq(rate, -slope), regular)
def first_order(s: Scope) -> Theorem:
    of_contraction = Deriv(K(0) - K(t), t, FromRight, 0)
    return (
        s.calc(rate)
        .eq(of_contraction, by=(-1, s.accept(rules.quotient(unfold(of_contraction)))), why="a difference quotient")
        .eq(-slope, why="the first term does not depend on t")
        .qed()
    )


@lemma("What is left is smaller than δ", Eq(remainder, 0), regular)
def little_o(s: Scope) -> Theorem:
    of_remainder = Deriv(K(0) - K(t) + t * slope, t, FromRight, 0)
    return (
        s.calc(remainder)
        .eq(of_remainder, by=(-1, s.accept(rules.quotient(unfold(of_remainder)))), why="a difference quotient")
        .eq(0, why="the term in t has the slope of the divergence, and they cancel")
        .qed()
    )


contracts = ForAll(delta, Ray, Ge(K(0), K(delta)))


@lemma("The rate is nonnegative", Ge(-slope, 0), regular, premises=contracts)
def rate_is_nonnegative(s: Scope) -> Theorem:
    limit, later = s.use(first_order), s.every(delta, Ray)
    quotients = later.close(later.have(NonNegative(rate.body), by=(1 / delta, contracts.body)))
    return (
        s.calc(-slope)
        .eq(rate, by=limit, why="the first lemma")
        .ge(0, by=s.accept(rules.limit_sign(quotients, unfold(rate))), why="each quotient is a contraction over δ")
        .qed()
    )


flowed_model = notation(r"\Phi_{#2}\{q_\theta\}(#1)", "Φ_#2{q_θ}(#1)", lambda x, t: q(x, t, theta))
at_start, at_delta, at_t = (KL(flowed_p(x, time), flowed_model(x, time), x, X) for time in (0, delta, t))
model_rate, model_slope = Lim((at_start - at_delta) / delta, delta, FromRight, 0), Deriv(at_t, t, FromRight, 0)


@same_argmin(
    "The Type II objective", theta, model_rate, -model_slope, 0, given=[Integrable(at_start), Smooth(model_slope)]
)
def for_a_model(s: Scope) -> Theorem:
    general = s.use(first_order, {q(x, t): q(x, t, theta)})
    return s.accept(general, why="the first lemma, with the model for q", shown=s.goal)


def relaxing(start: Function) -> Function:
    """A law on two states that is redrawn uniformly at rate 1."""
    return lambda x, t: S.Half + (start(x) - S.Half) * exp(-t)


flips = Model("A bit that forgets its value at rate 1", X=Indices(2), p=relaxing(law(1, 1)), q=relaxing(law(1, 3)))
biased_flips = Model(
    "The same, with a model whose odds are θ", flips, theta=3, q=lambda x, t, theta: relaxing(law(1, theta))(x, t)
)

section.claim(
    "type2.taylor",
    "Type II is the first-order term of the contraction",
    r"""
    $\mathcal{L}(0) - \mathcal{L}(\delta) = -\delta\,\mathcal{L}'(0) + o(\delta)$, and $-\mathcal{L}'(0) \ge 0$. So to
    first order, minimising the contraction is maximising $\mathcal{L}'(0)$. The two flows may be any families of
    densities; the cells call them `p(x, t)` and `q(x, t)`.
    """,
    [first_order, little_o, rate_is_nonnegative],
    [Exact(flips), Numeric(flips, rate_is_nonnegative), Exact(biased_flips, for_a_model)],
    further=[for_a_model],
)

(
    section.route()
    .minimise(model_rate, theta, r"Take the contraction of Eq. 7 for $\Phi_\delta$, per unit of time, as δ falls to 0.")
    .by(for_a_model, "That is a difference quotient, with its sign reversed.", number="8")
)
(
    section.route("On to a sample, for Gaussian noise")
    .maximise(
        matching.initial_slope,
        theta,
        """
        To go on, one needs a particular flow. [Section 4.5](s4_5_score_matching.ipynb) adds Gaussian noise of
        variance t.
        """,
    )
    .by(matching.type_2_for_noise, "The derivative is then a mean under p.", of=matching.section)
    .by(matching.by_parts_for_model, "Integration by parts takes p out of what is averaged.", of=matching.section)
    .sample(p(x), x, matching.Rd)
    .estimate("Average over a sample from p.")
)

kernel = rules  # saved notebooks import it from here
