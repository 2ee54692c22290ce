"""Extension (c): how efficient the estimator of section 4.1 is."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, log

from mkc_symbolic.prove import (
    Deriv,
    Eq,
    Exact,
    In,
    Line,
    Mean,
    Model,
    Numeric,
    Positive,
    Ray,
    Scope,
    Section,
    Theorem,
    Witness,
    lemma,
    notation,
    variables,
)

from .gaussian_noise import N, moments
from .m_estimators import step_variance, three_tosses

section = Section(
    "Extension: the efficiency of the Gaussian kernel",
    "Extension c",
    """
    Efficiency is the variance of maximum likelihood divided by that of the estimator: the share of the sample that is
    put to use. Variance here means H⁻¹JH⁻¹, which is n times that of the linearised estimator. For the Gaussian kernel
    of §4.1 it depends on how the noise is handled. Integrated out, the noise costs
    nothing. Simulated once for each data point, it costs whatever information the noisy copy y still holds.

    The data are N(μ, v), and the noise has variance w. A matrix is written as its quadratic form in (u₁, u₂), where u₁
    goes with μ and u₂ with v.
    """,
    notebook="extensions_efficiency",
    source="extension",
)

x, y, mu, v, w, u1, u2 = variables("x y mu v w u_1 u_2")
gaussian_setting = [In(v, Ray), Positive(w)]
data = N(x, mu, v)


def directional(term: Expr) -> Expr:
    return u1 * Deriv(term, mu) + u2 * Deriv(term, v)


def diagonal(for_mean: Expr, for_variance: Expr) -> Expr:
    return u1**2 * for_mean + u2**2 * for_variance


pair_loss = notation(r"\ell(x, y)", "ℓ(x, y)", lambda: log(N(y, mu, v + w)) - log(data))()
mean_loss = notation(r"\bar\ell(x)", "ℓ̄(x)", lambda: log(N(x, mu, v + w)) - w / (2 * (v + w)) - log(data))()
score = directional(log(data))
information = diagonal(1 / v, 1 / (2 * v**2))
kept_for_mean, kept_for_variance = w / (v + w), 1 - v**2 / (v + w) ** 2
information_lost = diagonal(kept_for_mean / v, kept_for_variance / (2 * v**2))


def over_pairs(term: Expr) -> Expr:
    return Mean(data, Mean(N(y, x, w), term, y, Line), x, Line)


def gaussian_moments(s: Scope, up_to: int = 4) -> list[Theorem]:
    point = s.every(x, Line)
    return [*map(point.close, moments(point, y, x, w, up_to)), *moments(s, x, mu, v, up_to)]


@lemma("The Fisher information of a normal law", Eq(Mean(data, score**2, x, Line), information), given=gaussian_setting)
def gaussian_information(s: Scope) -> Theorem:
    return s.calc(s.goal.lhs).eq(information, by=moments(s, x, mu, v, 4), why="the first four central moments").qed()


@lemma(
    "The loss with the noise integrated out",
    Eq(Mean(N(y, x, w), pair_loss, y, Line), mean_loss),
    given=gaussian_setting,
)
def integrated_loss(s: Scope) -> Theorem:
    return s.calc(s.goal.lhs).eq(mean_loss, by=moments(s, y, x, w), why="the mean of (y − μ)² is (x − μ)² + w").qed()


rescaled_score = u1 * kept_for_mean * Deriv(log(data), mu) + u2 * kept_for_variance * Deriv(log(data), v)


@lemma("Its gradient is the score, rescaled", Eq(directional(mean_loss), -rescaled_score), given=gaussian_setting)
def same_as_likelihood(s: Scope) -> Theorem:
    return s.calc(s.goal.lhs).eq(-rescaled_score, why="differentiate; each factor is positive, and free of x").qed()


@lemma(
    "With one draw for each point: the gradient has mean 0", Eq(over_pairs(directional(pair_loss)), 0), gaussian_setting
)
def paired_slope(s: Scope) -> Theorem:
    return s.calc(s.goal.lhs).eq(0, by=gaussian_moments(s, 2), why="Gaussian moments, in y and then in x").qed()


@lemma(
    "With one draw for each point: H",
    Eq(over_pairs(directional(directional(pair_loss))), information_lost),
    given=gaussian_setting,
)
def paired_curvature(s: Scope) -> Theorem:
    return (
        s.calc(s.goal.lhs)
        .eq(information_lost, by=gaussian_moments(s, 2), why="Gaussian moments, in y and then in x")
        .qed()
    )


@lemma(
    "With one draw for each point: J",
    Eq(over_pairs(directional(pair_loss) ** 2), information_lost),
    given=gaussian_setting,
)
def paired_spread(s: Scope) -> Theorem:
    return (
        s.calc(s.goal.lhs)
        .eq(information_lost, by=gaussian_moments(s), why="Gaussian moments, in y and then in x")
        .qed()
    )


unit_noise = Model("v = w = 1, along the mean", mu=0, v=1, w=1, u_1=1, u_2=0, x=2)
both_parameters = Model("v = 2 and w = 3, along both parameters", mu=1, v=2, w=3, u_1=1, u_2=2, x=2)

section.claim(
    "ext.efficiency.gaussian",
    "Efficiency of the estimator of §4.1, as a ratio of sandwich variances",
    """
    With the noise integrated out, the estimating equations are those of maximum likelihood, so the efficiency is 1 for
    every w. With one simulated y for each x, the gradient has mean 0 and H = J, and this matrix is the Fisher
    information with its two entries multiplied by w/(v + w) and by 1 − v²/(v + w)². Those are the efficiencies of the
    linearised estimators of the mean and of the variance. That the estimator itself has the same variance in the limit
    is the textbook theorem of `ext.consistency.sandwich`, and is no part of this claim.
    """,
    [paired_curvature, paired_spread, gaussian_information, paired_slope, integrated_loss, same_as_likelihood],
    [
        Exact(both_parameters),
        Witness(unit_noise, Eq(1 / information_lost, 2), variance=1 / information_lost),
        Numeric(both_parameters, integrated_loss),
        Exact(three_tosses, step_variance),
    ],
    further=[step_variance],
    featured=[integrated_loss, same_as_likelihood, gaussian_information, paired_curvature, paired_spread],
)
