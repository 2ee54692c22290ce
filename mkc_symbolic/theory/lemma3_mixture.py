"""The binary mixture: Lemma 3, and the noise-contrastive loss. The noise g and the data density may have zeros."""

from typing import Any

from sympy import log

from .. import kernel
from ..kernel import Theorem
from ..tactics.gibbs import log_bound, sandwich, vanishes
from ..tactics.lemma import lemma
from ..tactics.notation import KL, Mean, density, functions, notation, variables
from ..tactics.scope import Scope
from ..terms import AlmostAll, Eq, ForAll, Ge, Int, Integrable, NonNegative, Positive, Space, unfold
from .loss_lemma import loss_lemma

X = Space("X")
x, pi1 = variables("x pi_1")
p, q, g = functions("p q g")
pi0 = notation(r"\pi_0", "π₀", lambda: 1 - pi1)()


def mixed(f: Any) -> Any:
    return notation(rf"\Phi\{{{f}\}}(#1)", f"Φ{{{f}}}(#1)", lambda x: pi0 * g(x) + pi1 * f(x))(x)


Mp, Mq = mixed(p), mixed(q)
before, after = KL(p(x), q(x), x, X), KL(Mp, Mq, x, X)


def _label_term(data: Any, model: Any) -> Any:
    return data / Mp * log((data / Mp) / (model / Mq))


label = notation(
    r"\mathrm{KL}\left(p(c \mid #1) \,\|\, q(c \mid #1)\right)",
    "KL(p(c|#1) ‖ q(c|#1))",
    lambda x: _label_term(pi1 * p(x), pi1 * q(x)) + _label_term(pi0 * g(x), pi0 * g(x)),
)(x)
lost = Int(Mp * label, x, X)

weights = [Positive(pi1), NonNegative(pi0)]
setting = [
    weights,
    density(p(x), x, X),
    density(q(x), x, X, positive=True),
    density(g(x), x, X),
    ForAll(x, X, Positive(Mp)),
    Integrable(before),
]


def label_bounds(point: Scope) -> list[tuple[Any, Theorem]]:
    """Gibbs' inequality for the label at one point, as two weighted bounds: the data's term and the noise's."""
    return [(pi1, log_bound(point, p(x) / Mp, q(x) / Mq)), (pi0 * g(x), log_bound(point, 1 / Mp, 1 / Mq))]


def label_is_nonnegative(point: Scope) -> Theorem:
    return point.have(Ge(label, 0), by=label_bounds(point))


@lemma("Chain rule for a mixture", Eq(before - after / pi1, lost / pi1), given=setting)
def chain_rule(s: Scope) -> Theorem:
    point, joint = s.almost_every(x, X), pi1 * p(x) * log(p(x) / q(x))
    sandwich(point, Mp - Mq, Mp * log(Mp / Mq), joint, log_bound(point, Mp, Mq), (Mp, label_is_nonnegative(point)))
    s.have(Integrable(after), why="by Gibbs, its integrand lies between two integrable functions")
    return (
        s.calc(before - after / pi1)
        .eq(Int(joint - Mp * log(Mp / Mq), x, X) / pi1, why="the labelled laws agree where the label is 0")
        .eq(lost / pi1, why="each labelled law is its mixture times the posterior of the label")
        .qed()
    )


@lemma("The mixture contracts by its weight", Ge(pi1 * before, after), given=setting)
def contracts(s: Scope) -> Theorem:
    identity, point = s.use(chain_rule), s.almost_every(x, X)
    mean = point.integrate(label_is_nonnegative(point), Mp)
    return (
        s.calc(pi1 * before)
        .eq(after + lost, by=identity, why="the chain rule")
        .ge(after, by=mean, why="Gibbs' inequality for the label")
        .qed()
    )


nothing_lost = Eq(pi1 * before, after)
agree_under_noise = AlmostAll(x, X, Eq(pi0 * g(x) * (p(x) - q(x)), 0))


def label_is_zero_only_if(point: Scope, zero: Theorem) -> Theorem:
    """Where the label's divergence is 0, the noise's bound is tight."""
    data, (weight, noise) = label_bounds(point)
    slack = weight * (log(Mq / Mp) / Mp - 1 / Mp + 1 / Mq)
    bounds = point.have(Ge(slack, 0), by=(weight, noise)), point.have(Ge(0, slack), by=[data, (-1, zero)])
    tight = point.accept(kernel.antisymmetry(*bounds))
    equal = point.accept(kernel.log_tight(*map(unfold, (weight, 1 / Mp, 1 / Mq)), tight))  # type: ignore[call-arg]
    return point.have(agree_under_noise.body, by=(-Mp * Mq / pi1, equal), why="Gibbs' equality case, cross-multiplied")


@lemma("Equality forces p = q wherever there is noise", agree_under_noise, given=setting, premises=[nothing_lost])
def equality_case(s: Scope) -> Theorem:
    no_loss = s.have(Eq(lost, 0), by=[(-pi1, chain_rule), (1, nothing_lost)], why="the chain rule")
    point = s.almost_every(x, X)
    point.close(point.have(NonNegative(Mp * label), by=(Mp, label_is_nonnegative(point))))
    vanishes(s, Mp * label, x, X, by=no_loss)
    zero = point.have(Eq(label, 0), by=(1 / Mp, Eq(Mp * label, 0)), why="a nonnegative function with integral 0")
    return point.close(label_is_zero_only_if(point, zero))


@lemma("That gives equality", nothing_lost, given=setting, premises=[agree_under_noise])
def equality_converse(s: Scope) -> Theorem:
    identity, point, no_term = s.use(chain_rule), s.almost_every(x, X), Eq(Mp * label, 0)
    noisy, quiet = point.given(Positive(g(x))), point.given(Eq(g(x), 0))
    mixing, pure = noisy.given(Positive(pi0)), noisy.given(Eq(pi0, 0))
    equal = mixing.have(Eq(p(x), q(x)), by=(1 / (pi0 * g(x)), agree_under_noise.body))
    whole = pure.have(Eq(pi1, 1), by=(-1, Eq(pi0, 0)))
    with_noise = noisy.cases(pi0, mixing.have(no_term, by=equal), pure.have(no_term, by=whole))
    term = point.cases(g(x), with_noise, quiet.have(no_term, by=Eq(g(x), 0)))
    return (
        s.calc(pi1 * before)
        .eq(after + lost, by=identity, why="the chain rule")
        .eq(after, by=point.integrate(term), why="at each point p = q, or else the label is certain")
        .qed()
    )


@lemma(
    "A mixture with positive noise is strict",
    AlmostAll(x, X, Eq(p(x), q(x))),
    given=[setting, Positive(pi0), ForAll(x, X, Positive(g(x)))],
    premises=[nothing_lost],
)
def positive_is_strict(s: Scope) -> Theorem:
    s.use(equality_case)
    point = s.almost_every(x, X)
    return point.close(point.have(Eq(p(x), q(x)), by=(1 / (pi0 * g(x)), agree_under_noise.body), why="divide by π₀g"))


def contrast(f: Any) -> Any:
    """The noise-contrastive objective J(f), to be maximised."""
    data, noise = log(pi1 * f(x) / mixed(f)), log(pi0 * g(x) / mixed(f))
    meaning = Mean(p(x), data, x, X) + pi0 / pi1 * Mean(g(x), noise, x, X)
    return notation(f"J({f})", f"J({f})", lambda: meaning)()


# Here q is any positive function: its mass plays no part.
unnormalised = [
    Positive(pi1),
    Positive(pi0),
    density(p(x), x, X),
    ForAll(x, X, Positive(q(x))),
    density(g(x), x, X),
    ForAll(x, X, Positive(Mp)),
    Integrable(before),
    [Integrable(Mean(p(x), log(pi1 * f(x) / mixed(f)), x, X)) for f in (p, q)],
    [Integrable(Mean(g(x), log(pi0 * g(x) / mixed(f)), x, X)) for f in (p, q)],
]


@lemma("The loss of a mixture", Eq(before - after / pi1, contrast(p) - contrast(q)), given=unnormalised)
def objective(s: Scope) -> Theorem:
    return (
        s.calc(before - after / pi1)
        .eq(lost / pi1, why="the chain rule, point by point")
        .eq(contrast(p) - contrast(q), why="collect the terms of the label's divergence that hold p alone")
        .qed()
    )


loss = -log(pi1 * q(x) / Mq) - pi0 / pi1 * Mean(g(x), log(pi0 * g(x) / Mq), x, X)
per_sample = loss_lemma(objective.title, objective.statement.lhs, (p(x), x, X), loss, contrast(p), given=unnormalised)(
    objective.proof
)
