"""A Markov kernel T(y|x): Lemma 1, and the loss that it gives.

X is the support of q. The data density p and the kernel may have zeros; Y is where the image of p is positive.
"""

from typing import Any

from sympy import log

from .. import kernel
from ..kernel import Theorem
from ..tactics.gibbs import gibbs, gibbs_equality, log_bound, sandwich, vanishes
from ..tactics.lemma import lemma
from ..tactics.notation import KL, Entropy, Mean, density, functions, markov_kernel, notation, variables
from ..tactics.scope import Scope
from ..terms import AlmostAll, Eq, ForAll, Ge, Int, Integrable, NonNegative, Positive, Space, variable
from .loss_lemma import loss_lemma

X, Y = Space("X"), Space("Y")
x, y = variables("x y")
p, q, T = functions("p q T")

pT = notation(r"\Phi\{p\}(#1)", "Φ{p}(#1)", lambda y: Int(T(y, x) * p(x), x, X))
qT = notation(r"\Phi\{q\}(#1)", "Φ{q}(#1)", lambda y: Int(T(y, x) * q(x), x, X))
Tp = notation(r"T_p(#1 \mid #2)", "T_p(#1|#2)", lambda x, y: T(y, x) * p(x) / pT(y))
Tq = notation(r"T_q(#1 \mid #2)", "T_q(#1|#2)", lambda x, y: T(y, x) * q(x) / qT(y))

before, after = KL(p(x), q(x), x, X), KL(pT(y), qT(y), y, Y)
posterior = KL(Tp(x, y), Tq(x, y), x, X)
lost = Int(pT(y) * posterior, y, Y)

setting = [
    density(p(x), x, X),
    density(q(x), x, X, positive=True),
    markov_kernel(T(y, x), x, X, y, Y),
    AlmostAll(y, Y, Positive(pT(y))),
    AlmostAll(y, Y, Positive(qT(y))),
    Integrable(before),
]


def mass_is_kept(s: Scope, f: Any) -> Theorem:
    """The image of a density f has mass 1."""
    swapped = s.swap(Int(f * Int(T(y, x), y, Y), x, X))
    return s.have(Eq(swapped.conclusion.rhs, 1), by=swapped)


def posterior_is_nonnegative(point: Scope) -> Theorem:
    return gibbs(point, p(x) / pT(y), q(x) / qT(y), x, X, weight=T(y, x))


@lemma("Chain rule for a kernel", Eq(before, after + lost), given=setting)
def chain_rule(s: Scope) -> Theorem:
    ratio = log(p(x) / q(x))
    spread, joint = Int(p(x) * ratio * Int(T(y, x), y, Y), x, X), Int(T(y, x) * p(x) * ratio, x, X)
    fubini = s.swap(spread)
    mass_is_kept(s, p(x)), mass_is_kept(s, q(x))
    point = s.almost_every(y, Y)
    term = pT(y) * log(pT(y) / qT(y))
    sandwich(
        point, pT(y) - qT(y), term, joint, log_bound(point, pT(y), qT(y)), (pT(y), posterior_is_nonnegative(point))
    )
    s.have(Integrable(after), why="its integrand lies between Φ{p} − Φ{q} and an integrable function, by Gibbs")
    return (
        s.calc(before)
        .eq(spread, why="T(·|x) has mass 1")
        .eq(Int(joint, y, Y), by=fubini, why="Fubini: the integrand is absolutely integrable since KL is finite")
        .eq(after + lost, why="the joint law is the marginal times the posterior, so the logarithm splits")
        .qed()
    )


@lemma("Data processing", Ge(before, after), given=setting)
def data_processing(s: Scope) -> Theorem:
    identity, point = s.use(chain_rule), s.almost_every(y, Y)
    mean = point.integrate(posterior_is_nonnegative(point), pT(y))
    return (
        s.calc(before)
        .eq(after + lost, by=identity, why="the chain rule")
        .ge(after, by=mean, why="Gibbs' inequality for each pair of posteriors")
        .qed()
    )


same_posteriors = AlmostAll(y, Y, AlmostAll(x, X, Eq(Tp(x, y), Tq(x, y))))


@lemma("Equality forces equal posteriors", same_posteriors, given=setting, premises=[Eq(before, after)])
def equality_case(s: Scope) -> Theorem:
    point = s.almost_every(y, Y)
    nothing_lost = s.have(Eq(lost, 0), by=[(-1, chain_rule), (1, Eq(before, after))], why="the chain rule")
    point.close(posterior_is_nonnegative(point))
    vanishes(s, pT(y) * posterior, y, Y, by=nothing_lost)
    zero = point.have(
        Eq(posterior, 0), by=(1 / pT(y), Eq(pT(y) * posterior, 0)), why="a nonnegative function with integral 0"
    )
    point.close(gibbs_equality(point, p(x) / pT(y), q(x) / qT(y), x, X, weight=T(y, x), by=zero))
    return s.have(same_posteriors, why="the equality case of Gibbs' inequality")


@lemma("Equal posteriors give equality", Eq(before, after), given=setting, premises=[same_posteriors])
def equality_converse(s: Scope) -> Theorem:
    identity, point = s.use(chain_rule), s.almost_every(y, Y)
    pair = point.almost_every(x, X)
    # Where T > 0 the ratio under the logarithm is 1; where T = 0 it has no weight.
    positive, zero = pair.given(Positive(T(y, x))), pair.given(Eq(T(y, x), 0))
    no_term = Eq(Tp(x, y) * log(Tp(x, y) / Tq(x, y)), 0)
    ratio = positive.have(Eq(p(x), q(x) * pT(y) / qT(y)), by=(pT(y) / T(y, x), Eq(Tp(x, y), Tq(x, y))))
    term = pair.cases(T(y, x), positive.have(no_term, by=ratio), zero.have(no_term, by=Eq(T(y, x), 0)))
    nothing = point.close(pair.integrate(term))
    return (
        s.calc(before)
        .eq(after + lost, by=identity, why="the chain rule")
        .eq(after, by=nothing, why="equal posteriors have divergence 0")
        .qed()
    )


@lemma(
    "A positive kernel is strict",
    AlmostAll(x, X, Eq(p(x), q(x))),
    given=[setting, AlmostAll(y, Y, AlmostAll(x, X, Positive(T(y, x))))],
    premises=[Eq(before, after)],
)
def positive_is_strict(s: Scope) -> Theorem:
    s.use(equality_case)
    point = s.almost_every(y, Y)
    pair = point.almost_every(x, X)
    crossed = pair.have(
        Eq(p(x) * qT(y), q(x) * pT(y)),
        by=(pT(y) * qT(y) / T(y, x), Eq(Tp(x, y), Tq(x, y))),
        why="the posteriors agree, and T > 0 cancels",
    )
    images = point.have(Eq(pT(y), qT(y)), by=pair.integrate(crossed), why="integrate over x")
    equal = pair.have(Eq(p(x), q(x)), by=[(1 / qT(y), crossed), (q(x) / qT(y), images)], why="divide by the image")
    return s.accept(kernel.vacuous(point.close(pair.close(equal))))


# The loss. Here q is any positive function, and q / Z is the model.
Z = variable("Z")
loss = notation(r"\ell(#1)", "ℓ(#1)", lambda x: Int(T(y, x) * log(qT(y)), y, Y) - log(q(x)))
model_before, model_after = KL(p(x), q(x) / Z, x, X), KL(pT(y), Int(T(y, x) * q(x) / Z, x, X), y, Y)
constant = Entropy(pT(y), y, Y) - Entropy(p(x), x, X)
mean_log_image = Mean(pT(y), log(qT(y)), y, Y)
unnormalised = [
    density(p(x), x, X),
    ForAll(x, X, Positive(q(x))),
    Positive(Z),
    markov_kernel(T(y, x), x, X, y, Y),
    AlmostAll(y, Y, NonNegative(pT(y))),
    AlmostAll(y, Y, Positive(qT(y))),
    [Integrable(Mean(p(x), log(f), x, X)) for f in (p(x), q(x))],
    [Integrable(Mean(pT(y), log(g), y, Y)) for g in (pT(y), qT(y))],
]


@lemma(
    "Z cancels for a kernel",
    Eq(model_before - model_after, mean_log_image - Mean(p(x), log(q(x)), x, X) + constant),
    given=unnormalised,
)
def partition_cancels(s: Scope) -> Theorem:
    mass_is_kept(s, p(x))
    return (
        s.calc(model_before - model_after)
        .eq(model_before - KL(pT(y), qT(y) / Z, y, Y), why="the operator is linear, so 1/Z comes out")
        .eq(
            (log(Z) - Mean(p(x), log(q(x)), x, X)) - (log(Z) - mean_log_image) + constant,
            why="split the logarithms: p and its image both have mass 1, so log Z enters once with each sign",
        )
        .qed()
    )


@loss_lemma(
    "The loss of a kernel",
    model_before - model_after,
    (p(x), x, X),
    loss(x),
    constant,
    given=[unnormalised, AlmostAll(x, X, Integrable(Int(T(y, x) * log(qT(y)), y, Y)))],
)
def objective(s: Scope) -> Theorem:
    return (
        s.calc(model_before - model_after)
        .eq(mean_log_image - Mean(p(x), log(q(x)), x, X) + constant, by=partition_cancels, why="Z cancels")
        .eq(Mean(p(x), loss(x), x, X) + constant, by=s.swap(mean_log_image), why="Fubini: draw x first, then y")
        .qed()
    )
