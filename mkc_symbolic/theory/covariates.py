"""Conditional models: the data are r(z) p(x, z), and the model is r(z) q(x, z) / Z(z).

The covariate z has the same law r under both, and ranges over its support C. An operator moves x alone, in a way that
may depend on z. So the contraction is the mean of those at each z, and so is whatever was proved of them.
"""

from typing import Any

from sympy import Basic, S
from sympy.core.function import AppliedUndef

from .. import kernel
from ..kernel import Theorem
from ..tactics.gibbs import vanishes
from ..tactics.leibniz import under_integral
from ..tactics.lemma import Proof, lemma
from ..tactics.notation import KL, Mean, density, everywhere, functions, variables
from ..tactics.scope import Scope
from ..terms import (
    AlmostAll,
    Dominated,
    Eq,
    ForAll,
    FromRight,
    Ge,
    Int,
    Integrable,
    NonNegative,
    Positive,
    Ray,
    Smooth,
    Space,
    unfold,
    variable,
)
from . import generator, lemma1_kernel
from .generator import P, Q, X, initial_slope, p, q, t, x
from .lemma1_kernel import T, Y, y
from .loss_lemma import LossLemma, loss_lemma

C = Space("C")
z, beta = variables("z beta")
r, Z, f, g, c, k, ell = functions("r Z f g c k ell")

covariates = density(r(z), z, C, positive=True)
normalised = [covariates, AlmostAll(z, C, Positive(Z(z)))]
data, model = p(x, z), q(x, z) / Z(z)


def mean(term: Any) -> Any:
    return Mean(r(z), term, z, C)


def at_each(statement: Any) -> Any:
    return AlmostAll(z, C, statement)


def jointly(first: Any, second: Any, *binders: Any) -> Any:
    """The divergence of two joint laws, given their conditionals."""
    return KL(r(z) * first, r(z) * second, z, C, *binders)


def _signs(first: Any, second: Any, *binders: Any) -> list[Any]:
    """Those under which a divergence has an integrand."""
    return [everywhere(NonNegative(first), *binders), everywhere(Positive(second), *binders)]


# Type I. The operator at z takes the data to f(y, z) and the model to g(y, z).
before, after = KL(data, model, x, X), KL(f(y, z), g(y, z), y, Y)
contraction = jointly(data, model, x, X) - beta * jointly(f(y, z), g(y, z), y, Y)


@lemma(
    "The contraction is the mean of those at each covariate",
    Eq(contraction, mean(before - beta * after)),
    given=[
        normalised,
        [at_each(one) for one in (*_signs(data, q(x, z), x, X), *_signs(f(y, z), g(y, z), y, Y))],
        [Integrable(mean(one)) for one in (before, after)],
    ],
)
def mean_of_contractions(s: Scope) -> Theorem:
    return (
        s.calc(contraction)
        .eq(mean(before) - beta * mean(after), why="r cancels in each ratio, and comes out of each inner integral")
        .eq(s.goal.rhs, why="the mean is linear")
        .qed()
    )


# Type II. The flow at z takes them to P(t, x, z) and Q(t, x, z) / Z(z).
_now = P(t, x, z), Q(t, x, z) / Z(z), x, X
rate, rate_at = -initial_slope(jointly(*_now)), -initial_slope(KL(*_now))
_later = [*_signs(P(t, x, z), Q(t, x, z), x, X), Integrable(KL(*_now))]
moving = [
    normalised,
    [at_each(one) for later in _later for one in (ForAll(t, Ray, later), later.xreplace({t: 0}))],
    at_each(Smooth(-rate_at)),
    Dominated(-rate),
    Integrable(jointly(*_now).xreplace({t: 0})),
]


@lemma("The rate is the mean of those at each covariate", Eq(rate, mean(rate_at)), given=moving)
def mean_of_rates(s: Scope) -> Theorem:
    inside, point = under_integral(s, -rate), s.almost_every(z, C)
    within, weighted = inside.conclusion.rhs.at(z), unfold(r(z) * KL(*_now))
    # The laws need not exist before t = 0, so the two functions of t are compared through their difference quotients.
    scaled = point.accept(kernel.instantiate(kernel.differentiate(weighted, t, FromRight), {t: S.Zero}))
    first, second = (point.accept(kernel.quotient(one)) for one in (within, initial_slope(weighted)))
    later = point.every(t, Ray)
    quotients = later.have(Eq(first.conclusion.rhs.at(t), second.conclusion.rhs.at(t)))
    limits = point.accept(kernel.locally(later.close(quotients), second.conclusion.rhs))
    same = kernel.algebra(Eq(within, scaled.conclusion.rhs), [(1, first), (1, limits), (-1, second), (1, scaled)])
    point.accept(same, why="r cancels in the ratio, and comes out of the integral over x and of the derivative")
    each = point.close(point.have(Eq(r(z) * rate_at, -within), by=(1, same)))
    total = s.accept(kernel.linear(each, [(S.NegativeOne, inside.conclusion.rhs)]))
    return s.accept(kernel.algebra(unfold(s.goal), [(-1, inside), (-1, total)]), "differentiate under the mean", s.goal)


# Of either type: c(z) is the contraction at z.
overall, mean_loss = mean(c(z)), Mean(data, ell(x, z), x, X)
finite = [covariates, Integrable(overall)]
signs, nowhere = at_each(NonNegative(c(z))), at_each(Eq(c(z), 0))


@loss_lemma(
    "The loss of a conditional model is that at each covariate",
    overall,
    (r(z) * data, z, C, x, X),
    ell(x, z),
    mean(k(z)),
    given=[covariates, Integrable(mean(mean_loss)), Integrable(mean(k(z)))],
    premises=[at_each(Eq(c(z), mean_loss + k(z)))],
)
def objective(s: Scope) -> Theorem:
    return (
        s.calc(overall)
        .eq(mean(mean_loss) + mean(k(z)), by=at_each(Eq(c(z), mean_loss + k(z))), why="the loss at each z")
        .eq(s.goal.rhs, why="draw z, and then x")
        .qed()
    )


@lemma("It contracts if it does so at each covariate", Ge(overall, 0), given=[finite, signs])
def contracts(s: Scope) -> Theorem:
    return s.calc(overall).ge(0, why="a mean of nonnegative terms").qed()


@lemma("It is 0 only if it is so at almost every covariate", nowhere, [finite, signs], premises=Eq(overall, 0))
def equality_case(s: Scope) -> Theorem:
    vanishes(s, r(z) * c(z), z, C)
    point = s.almost_every(z, C)
    why = "a nonnegative function with integral 0"
    return point.close(point.have(nowhere.body, by=(1 / r(z), Eq(r(z) * c(z), 0)), why=why))


@lemma("The converse", Eq(overall, 0), given=covariates, premises=nowhere)
def equality_converse(s: Scope) -> Theorem:
    return s.calc(overall).eq(0, by=nowhere, why="the integrand is 0 almost everywhere").qed()


def with_covariate(term: Basic) -> Any:
    """Each function gains the argument z, and so does the normaliser."""
    lifted = term.replace(lambda part: isinstance(part, AppliedUndef), lambda part: part.func(*part.args, z))
    return lifted.xreplace({generator.Z: Z(z)})


def _read_at_each(s: Scope, general: LossLemma) -> Theorem:
    """The lemma, for almost every z."""
    uses = {(part.func, len(part.args)) for one in general.granted for part in one.atoms(AppliedUndef)}
    patterns = [name(*(variable(f"s_{n}") for n in range(count))) for name, count in sorted(uses, key=str)]
    point = s.almost_every(z, C)
    return point.close(point.use(general, {one: with_covariate(one) for one in (*patterns, generator.Z)}))


def _conditional(title: str, general: LossLemma, whole: Any, given: list[Any], averaged: Proof) -> LossLemma:
    """The loss of ``general``, read at each z. ``averaged`` shows that the ``whole`` contraction is a mean over z."""
    each, loss, constant = map(with_covariate, (general.statement.lhs, general.loss, general.constant))

    @loss_lemma(
        title,
        whole,
        (r(z) * data, z, C, x, X),
        loss,
        mean(constant),
        given=[
            covariates,
            [at_each(with_covariate(one)) for one in general.hypotheses],
            given,
            Integrable(mean(constant)),
        ],
        premises=[at_each(with_covariate(one)) for one in general.premises],
    )
    def proof(s: Scope) -> Theorem:
        at_z, point = _read_at_each(s, general), s.almost_every(z, C)
        steps = s.calc(whole).eq(mean(each), by=(1, averaged(s)), why="the contraction is the mean of those at each z")
        added = point.integrate(point.fact(at_z.conclusion.at(z)), r(z))
        return steps.eq(s.goal.rhs, by=(1, added), why="the loss at each z, in which Z(z) cancels").qed()

    return proof


def _images(weight: Any) -> list[Any]:
    return [Int(T(y, x, z) * weight * law, x, X) for law in (data, model)]


def _mean_for_a_kernel(s: Scope) -> Theorem:
    """The image of a joint law is r times that of its conditional."""
    point = s.almost_every(z, C)
    output, (image, own) = point.almost_every(y, Y), (unfold(KL(*_images(one), y, Y)) for one in (r(z), 1))
    scaled = [output.have(Eq(joint, r(z) * one)) for joint, one in zip(_images(r(z)), _images(1), strict=True)]
    term = output.accept(kernel.algebra(Eq(image.body, r(z) * own.body), [], scaled))
    after = point.both_sides(point.accept(kernel.linear(output.quantify(term), [(r(z), own)])))
    return s.have(Eq(_contraction, mean(before - own)), by=(-1, after))


_contraction = jointly(data, model, x, X) - KL(*_images(r(z)), z, C, y, Y)
kernel_objective = _conditional(
    "The loss of a kernel, for a conditional model",
    lemma1_kernel.objective,
    _contraction,
    [Integrable(mean(one)) for one in (before, KL(*_images(1), y, Y))],
    _mean_for_a_kernel,
)
flow_objective = _conditional(
    "The loss of a generator, for a conditional model",
    generator.objective,
    rate,
    moving,
    lambda s: s.use(mean_of_rates),
)
