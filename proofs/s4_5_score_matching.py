"""Section 4.5: score matching."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, exp, log, pi, sqrt

from mkc_symbolic import kernel
from mkc_symbolic.prove import (
    Counterexample,
    Deriv,
    Eq,
    Exact,
    ForAll,
    Gt,
    Int,
    Integrable,
    Le,
    Line,
    Mean,
    Model,
    NonNegative,
    Numeric,
    Positive,
    Ray,
    Scope,
    Section,
    Smooth,
    Theorem,
    Witness,
    density,
    functions,
    lemma,
    notation,
    same_argmin,
    sandwich,
)
from mkc_symbolic.terms import FromLeft, FromRight, Lim, MeasureSpace

from .gaussian_noise import Rd, axes
from .heat_flow import HeatFlow, i, laplacian, no_net_flux, partial, squared_gradient, t, twice_differentiable, x
from .instances import gamma_density, laplace, logistic, normal, student
from .unnormalised import const, normalised, p, qtilde, theta

section = Section(
    "Score matching",
    "§4.5",
    """
    By Lemma 5, Type II for the heat flow minimises the Fisher divergence, which compares the *scores* ∇log p and ∇log
    q_θ. The model's score is free of Z. The data's score is unknown, but one integration by parts removes it, and
    leaves the mean over the data of ‖∇log q̃_θ‖² + 2Δlog q̃_θ. That is Hyvärinen's score matching.

    The integration by parts is where it can go wrong. At a wall, a kink or a zero of the model there is a boundary
    term, and an objective that ignores it can prefer the wrong model.
    """,
    notebook="s4_5_score_matching",
)

u, v, q, Z = functions("u v q Z")
start = HeatFlow(u(x, t), v(x, t, theta), now=0, direction=FromRight)
rate = -start.rate_of(start.divergence)


@same_argmin(
    "The rate of the heat flow at its start",
    theta,
    rate,
    start.fisher,
    0,
    scale=S.Half,
    given=[start.regular, start.tails],
    premises=start.heat_equations,
)
def type_2(s: Scope) -> Theorem:
    return start.decay(s)


gaussian_flows = Model(
    "A Gaussian flow, and a model with mean θ",
    d=1,
    theta=1,
    u=lambda x, t: normal(0, 1 + t)(x[0]),
    v=lambda x, t, theta: normal(theta, 2 + t)(x[0]),
)

section.claim(
    "score.type2",
    "Type II for the heat flow is the Fisher divergence",
    """
    Let u and v be the flows of the data and of the model. If the conditions of Lemma 5 hold at t = 0 itself, from the
    right, then the Type II objective is half the Fisher divergence.
    """,
    type_2,
    [Exact(gaussian_flows)],
)


def on_an_interval(f: Expr, name: str, space: MeasureSpace) -> tuple[Expr, Expr, Expr]:
    """The Fisher divergence from a model f, its score-matching objective, and the data's Fisher information."""
    score, data_score = Deriv(log(f), x), Deriv(log(p(x)), x)
    fisher, matching = (Mean(p(x), g, x, space) for g in ((data_score - score) ** 2, score**2 + 2 * Deriv(score, x)))
    return (
        notation(f"D_F({name})", f"D_F({name})", lambda: fisher)(),
        notation(rf"\mathrm{{SM}}({name})", f"SM({name})", lambda: matching)(),
        notation("I(p)", "I(p)", lambda: Mean(p(x), data_score**2, x, space))(),
    )


truth_fisher, truth_matching, _ = on_an_interval(p(x), "p", Line)
line_fisher, line_matching, line_information = on_an_interval(q(x), "q", Line)
dented = Model("Gaussian data, and a smooth model with one zero", p=normal(0, 1), q=lambda x: x**2 * normal(0, 1)(x))

section.refute(
    "score.by_parts.as_printed",
    "Differentiable densities suffice for the score-matching step",
    """
    The step from the Fisher divergence to score matching is stated for differentiable densities. Then the truth,
    whose Fisher divergence is 0, would have the least objective. But a smooth model that touches zero scores better.
    The work that the paper cites for this step does state regularity conditions.
    """,
    printed=Le(truth_matching, line_matching),
    supposing=[
        [[density(f(x), x, Line), ForAll(x, Line, Smooth(Deriv(Deriv(f(x), x), x)))] for f in (p, q)],
        Eq(truth_fisher, 0),
    ],
    evidence=[Counterexample(dented)],
    grade="omitted hypothesis",
)

energy = log(qtilde(x, theta))
fisher = Mean(p(x), squared_gradient(log(p(x) / normalised(qtilde(x, theta), Z(theta), x))), x, Rd)
matching = Mean(p(x), squared_gradient(energy) + 2 * laplacian(energy), x, Rd)
information = Mean(p(x), squared_gradient(log(p(x))), x, Rd)
score, data_score = partial(energy), partial(log(p(x)))


@same_argmin(
    "Integration by parts on R^d",
    theta,
    fisher,
    matching,
    const(information),
    given=[
        density(p(x), x, Rd, positive=True),
        twice_differentiable(p(x))[0],
        [Positive(Z(theta)), ForAll(x, Rd, Positive(qtilde(x, theta))), twice_differentiable(qtilde(x, theta))],
        [ForAll(i, axes, Integrable(Mean(p(x), f, x, Rd))) for f in (data_score**2, score**2, partial(score))],
    ],
)
def by_parts(s: Scope) -> Theorem:
    axis, flux = s.every(i, axes), p(x) * score
    point = axis.almost_every(x, Rd)
    for other in S.One, data_score:
        # Twice a product is at most the sum of the squares, so the flux and the cross term are integrable.
        bound = p(x) * (score**2 + other**2) / 2
        below, above = ((p(x) / 2, NonNegative((score + sign * other) ** 2)) for sign in (1, -1))
        axis.close(sandwich(point, -bound, flux * other, bound, below, above))
    for term in score**2, data_score**2, partial(score), score * data_score:
        s.swap(Int(Mean(p(x), term, x, Rd), i, axes))
    cross = Mean(p(x), Int(score * data_score, i, axes), x, Rd)
    squares = information + Mean(p(x), squared_gradient(energy), x, Rd)
    divergence = Int(Int(partial(flux), i, axes), x, Rd)
    return (
        s.calc(fisher)
        .eq(squares - 2 * cross, why="Z has no slope; expand the square")
        .eq(information + matching - 2 * divergence, why="the product rule for the flux p·∇log q̃")
        .eq(matching + information, by=no_net_flux(s, flux), why="the divergence of the flux integrates to 0")
        .qed()
    )


ray_fisher, ray_matching, ray_information = on_an_interval(q(x), "q", Ray)
ray_score = Deriv(log(q(x)), x)
ray_flux = p(x) * ray_score
at_the_ends = Lim(ray_flux, x, FromLeft, S.Infinity) - Lim(ray_flux, x, FromRight, 0)


@lemma(
    "On a half-line there is a boundary term",
    Eq(ray_fisher, ray_matching + ray_information - 2 * at_the_ends),
    [
        [ForAll(x, Ray, Positive(f(x))) for f in (p, q)],
        [ForAll(x, Ray, Smooth(f)) for f in (Deriv(p(x), x), Deriv(q(x), x), Deriv(Deriv(q(x), x), x))],
        [Integrable(mean) for mean in (ray_fisher, ray_matching, ray_information)],
    ],
)
def with_a_wall(s: Scope) -> Theorem:
    outflow = Int(Deriv(ray_flux, x), x, Ray)
    return (
        s.calc(ray_fisher)
        .eq(ray_matching + ray_information - 2 * outflow, why="expand the square, and use the product rule")
        .eq(s.goal.rhs, by=s.accept(kernel.fundamental(ray_flux, x, Ray)), why="the fundamental theorem of calculus")
        .qed()
    )


plane = Model(
    "Two Gaussians in the plane",
    d=2,
    theta=1,
    p=lambda x: normal(0, 1)(x[0]) * normal(0, 2)(x[1]),
    qtilde=lambda x, theta: exp(-(x[0] ** 2) - x[1] ** 2 + theta * x[0] * x[1]),
    Z=lambda theta: 2 * pi / sqrt(4 - theta**2),
)
heavy_tails = Model(
    "Logistic data, and Student's model at θ",
    d=1,
    theta=0,
    p=lambda x: logistic(0)(x[0]),
    qtilde=lambda x, theta: student(x[0] - theta),
    Z=lambda theta: 1,
)
gamma_laws = Model("Two Gamma laws, whose flux vanishes at 0", p=gamma_density(5, 1), q=gamma_density(4, 2))

section.claim(
    "score.by_parts",
    "The score-matching identity",
    """
    The Fisher divergence is the score-matching objective, which needs neither Z nor the data's score, plus the data's
    Fisher information. On R^d it is enough that three means be finite; no separate condition of decay is needed.
    """,
    [by_parts, with_a_wall],
    [
        Exact(plane, by_parts),
        Exact(gamma_laws, with_a_wall, SM=ray_matching),
        Numeric(heavy_tails, SM=matching, information=information),
        Numeric(gamma_laws, Eq(ray_fisher, ray_matching + ray_information), SM=ray_matching),
    ],
)

wall = Model("Exponential laws of rates 1 and 2", p=gamma_density(1, 1), q=gamma_density(1, 2))
kink = Model("Laplace laws of rates 1 and 2", p=laplace(0, 1), q=laplace(0, S.Half))

section.claim(
    "score.boundary",
    "(added) The identity fails on a half-line and at a kink",
    """
    For exponential data of rate 1 and a model of rate λ, the Fisher divergence is (λ − 1)², while the formula gives
    λ² + 1 and drives λ to 0. Laplace laws, differentiated where they can be, do the same. Neither case meets the
    paper's hypotheses.
    """,
    evidence=[
        Witness(
            wall,
            Gt(ray_matching + ray_information, ray_fisher),
            fisher=ray_fisher,
            formula=ray_matching + ray_information,
        ),
        Witness(
            kink,
            Gt(line_matching + line_information, line_fisher),
            fisher=line_fisher,
            formula=line_matching + line_information,
        ),
    ],
)
