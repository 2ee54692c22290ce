"""A Markov kernel T(y|x): Lemma 1, and the loss that it gives.

X is the support of q. The data density p, the kernel and the image of p may have zeros. Y is the set of outputs that q
reaches, except in the two lemmas that say otherwise.
"""

from functools import partial
from typing import Any

from sympy import log

from .. import kernel
from ..kernel import Theorem
from ..tactics.divisors import or_one
from ..tactics.gibbs import log_bound, sandwich, vanishes
from ..tactics.lemma import Lemma, lemma
from ..tactics.notation import KL, Entropy, Mean, density, functions, markov_kernel, notation, variables
from ..tactics.scope import Calc, Scope
from ..terms import AlmostAll, Eq, ForAll, Ge, Int, Integrable, NonNegative, Positive, Space, variable
from . import conditioning
from .loss_lemma import loss_lemma

X, Y = Space("X"), Space("Y")
x, y = variables("x y")
p, q, T = functions("p q T")

pT = notation(r"\Phi_T^c\{p\}(#1)", "Φ_T^c{p}(#1)", lambda y: Int(T(y, x) * p(x), x, X))
qT = notation(r"\Phi_T^c\{q\}(#1)", "Φ_T^c{q}(#1)", lambda y: Int(T(y, x) * q(x), x, X))
Tp = notation(r"T_p(#1 \mid #2)", "T_p(#1|#2)", lambda x, y: T(y, x) * p(x) / or_one(pT(y)))
Tq = notation(r"T_q(#1 \mid #2)", "T_q(#1|#2)", lambda x, y: T(y, x) * q(x) / qT(y))

before, after = KL(p(x), q(x), x, X), KL(pT(y), qT(y), y, Y)
posterior = KL(Tp(x, y), Tq(x, y), x, X)
lost = Int(pT(y) * posterior, y, Y)

laws = [density(p(x), x, X), density(q(x), x, X, positive=True), markov_kernel(T(y, x), x, X, y, Y), Integrable(before)]
setting = [laws, AlmostAll(y, Y, Positive(qT(y)))]
ratio = log(p(x) / q(x))
spread, joint = Int(p(x) * ratio * Int(T(y, x), y, Y), x, X), Int(T(y, x) * p(x) * ratio, x, X)


def mass_is_kept(s: Scope, f: Any) -> Theorem:
    """The image of a density f has mass 1."""
    swapped = s.swap(Int(f * Int(T(y, x), y, Y), x, X))
    return s.have(Eq(swapped.conclusion.rhs, 1), by=swapped)


def at_output(point: Scope, general: Lemma) -> Theorem:
    """A lemma of ``conditioning``, at the output y."""
    return point.use(general, {conditioning.w(x): T(y, x), conditioning.f(x): p(x), conditioning.g(x): q(x)})


def _output_first(s: Scope) -> Calc:
    mass_is_kept(s, p(x)), mass_is_kept(s, q(x))
    return (
        s.calc(before)
        .eq(spread, why="in the definition of KL, put in the mass of T(·|x), which is 1")
        .eq(Int(joint, y, Y), by=s.swap(spread), why="integrate over x first; Fubini applies, since KL is finite")
    )


@lemma("Chain rule for a kernel", Eq(before, after + lost), given=setting)
def chain_rule(s: Scope) -> Theorem:
    steps, point = _output_first(s), s.almost_every(y, Y)
    split = conditioning.split_in_steps(
        point,
        partial(at_output, point),
        joint,
        (pT(y), qT(y)),
        (Tp(x, y), Tq(x, y)),
        "p/q = (T p)/(T q); by Bayes' rule, each is an image times a posterior",
    )
    term, gibbs = pT(y) * log(pT(y) / qT(y)), at_output(point, conditioning.nonnegative)
    sandwich(point, pT(y) - qT(y), term, joint, log_bound(point, pT(y), qT(y)), [(-1, split), (1, gibbs)])
    s.have(Integrable(after), why="by Gibbs' inequality, its integrand lies between two integrable functions")
    return (
        steps.eq(Int(term + pT(y) * posterior, y, Y), by=(-1, point.both_sides(split)), why="the calculation at each y")
        .eq(after + lost, why="the term with the logarithm integrates to KL of the images")
        .qed()
    )


@lemma("Data processing", Ge(before, after), given=setting)
def data_processing(s: Scope) -> Theorem:
    identity, point = s.use(chain_rule), s.almost_every(y, Y)
    mean = point.integrate(at_output(point, conditioning.nonnegative))
    return (
        s.calc(before)
        .eq(after + lost, by=identity, why="the chain rule")
        .ge(after, by=mean, why="Gibbs' inequality for each pair of posteriors")
        .qed()
    )


# Cross-multiplied, so that it asks nothing at an output that the data miss.
same_posteriors = AlmostAll(y, Y, AlmostAll(x, X, Eq(T(y, x) * p(x) * qT(y), T(y, x) * q(x) * pT(y))))


@lemma("Equality forces equal posteriors", same_posteriors, given=setting, premises=[Eq(before, after)])
def equality_case(s: Scope) -> Theorem:
    point = s.almost_every(y, Y)
    nothing_lost = s.have(Eq(lost, 0), by=[(-1, chain_rule), (1, Eq(before, after))], why="the chain rule")
    point.close(at_output(point, conditioning.nonnegative))
    vanishes(s, pT(y) * posterior, y, Y, by=nothing_lost)
    point.have(Eq(pT(y) * posterior, 0), why="a nonnegative function with integral 0")
    point.close(at_output(point, conditioning.zero_only_if))
    return s.have(same_posteriors, why="the equality case of Gibbs' inequality, cross-multiplied")


@lemma("Equal posteriors give equality", Eq(before, after), given=setting, premises=[same_posteriors])
def equality_converse(s: Scope) -> Theorem:
    identity, point = s.use(chain_rule), s.almost_every(y, Y)
    nothing = point.integrate(at_output(point, conditioning.zero_if))
    return (
        s.calc(before)
        .eq(after + lost, by=identity, why="the chain rule")
        .eq(after, by=nothing, why="equal posteriors have divergence 0")
        .qed()
    )


@lemma(
    "A positive kernel is strict",
    AlmostAll(x, X, Eq(p(x), q(x))),
    given=[laws, AlmostAll(y, Y, AlmostAll(x, X, Positive(T(y, x))))],
    premises=[Eq(before, after)],
)
def positive_is_strict(s: Scope) -> Theorem:
    s.use(equality_case)
    point = s.almost_every(y, Y)
    pair = point.almost_every(x, X)
    crossed = pair.have(
        Eq(p(x) * qT(y), q(x) * pT(y)),
        by=(1 / T(y, x), same_posteriors.body.body),
        why="the posteriors agree, and T > 0 cancels",
    )
    images = point.have(Eq(pT(y), qT(y)), by=pair.integrate(crossed), why="integrate over x")
    equal = pair.have(Eq(p(x), q(x)), by=[(1 / qT(y), crossed), (q(x) / qT(y), images)], why="divide by the image")
    return s.accept(kernel.vacuous(point.close(pair.close(equal))))


# On any Y. An output that q misses is missed by p too, and its term is 0 log(0/1).
term_on_any = pT(y) * log(pT(y) / or_one(qT(y)))
after_on_any = KL(pT(y), or_one(qT(y)), y, Y)


def _log_sum_at_each_output(s: Scope) -> tuple[Theorem, Theorem]:
    fubini, point = _output_first(s).qed(), s.almost_every(y, Y)
    below, above = at_output(point, conditioning.term_from_below), at_output(point, conditioning.log_sum)
    sandwich(point, pT(y) - qT(y), term_on_any, joint, (1, below), (1, above))
    point.close(point.have(NonNegative(joint - term_on_any), by=(1, above), why="the log-sum inequality"))
    return fubini, point.integrate(above)


@lemma("Data processing, with outputs that q misses", Ge(before, after_on_any), given=laws)
def data_processing_on_any(s: Scope) -> Theorem:
    return s.have(s.goal, by=[(1, one) for one in _log_sum_at_each_output(s)], why="integrate over y")


@lemma("Its equality case, with outputs that q misses", same_posteriors, laws, premises=[Eq(before, after_on_any)])
def equality_case_on_any(s: Scope) -> Theorem:
    (fubini, _), point = _log_sum_at_each_output(s), s.almost_every(y, Y)
    vanishes(s, joint - term_on_any, y, Y, by=[(-1, fubini), (1, Eq(before, after_on_any))])
    point.have(Eq(joint, term_on_any), by=(1, Eq(joint - term_on_any, 0)), why="a nonnegative function with integral 0")
    point.close(at_output(point, conditioning.log_sum_is_tight_only_if))
    return s.have(same_posteriors, why="the equality case of the log-sum inequality")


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
