"""Section 4.5: score matching."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, exp, log, pi, sqrt

from mkc_symbolic.prove import (
    KL,
    AlmostAll,
    Counterexample,
    Deriv,
    Eq,
    Exact,
    ForAll,
    FromLeft,
    FromRight,
    Ge,
    Gt,
    Int,
    Integrable,
    Le,
    Lim,
    Line,
    Mean,
    MeasureSpace,
    Model,
    Named,
    NonNegative,
    Numeric,
    Positive,
    Proposition,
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
    rules,
    same_argmin,
    sandwich,
    variables,
)

from . import s4_5_lemma5, slopes
from .gaussian_noise import Rd, axes
from .heat_flow import HeatFlow, i, laplacian, no_net_flux, partial, squared_gradient, t, twice_differentiable, x
from .instances import gamma_density, laplace, logistic, normal, student
from .smoothed_pair import Start, at_the_start, of_smoothed
from .unnormalised import DATA_NAMES, MODEL_NAMES, const, image_under, normalised, p, qtilde, theta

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
    "Any two flows that solve the heat equation at t = 0",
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


noise = Start((theta,))
NOISE_NAMES = r"\Phi_{T_t}^c", "Φ_Tt^c"
noisy_data, noisy_model = (
    image_under(NOISE_NAMES, DATA_NAMES, noise.flow.p, x),
    image_under(NOISE_NAMES, MODEL_NAMES, noise.flow.q, x),
)
initial_slope = Named(
    r"\left.\frac{d}{dt} #1\right\vert_{t=0}", "d/dt[#1] at t = 0", -noise.rate, KL(noisy_data, noisy_model, x, Rd)
)


@same_argmin(
    "The rate at which Gaussian noise starts to contract KL",
    theta,
    noise.rate,
    noise.fisher,
    0,
    scale=S.Half,
    given=noise.setting,
    premises=noise.is_continuous,
)
def type_2_for_noise(s: Scope) -> Theorem:
    return s.accept(s.use(at_the_start, {q(x): noise.model}), why="Lemma 5 at t = 0", shown=s.goal)


gaussians = Model(
    "Gaussian data, and a model with mean θ",
    d=1,
    t_1=1,
    theta=1,
    p=lambda x: normal(0, 1)(x[0]),
    q=lambda x, theta: normal(theta, 2)(x[0]),
)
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
    Add Gaussian noise of variance t to the data p and the model q_θ. Suppose that both are positive and differentiable
    almost everywhere, that the tails meet the conditions of Lemma 5 for small t > 0, and that KL and the Fisher
    divergence are continuous at t = 0. Then the Type II objective, the limit of the contraction over t, is half the
    Fisher divergence of p from q_θ. The heat equation is derived for the smoothed densities. Any flows u and v that
    solve it at t = 0 itself, from the right, give the same rate.
    """,
    type_2,
    [Exact(gaussians, type_2_for_noise), Exact(gaussian_flows, type_2)],
    further=[type_2_for_noise],
    featured=[type_2_for_noise],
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
    "Is it enough for score matching that the densities be differentiable?",
    """
    The step from the Fisher divergence to score matching is stated for differentiable densities. Then the truth,
    whose Fisher divergence is 0, would have the least objective. But a smooth model that touches zero scores better.
    Here SM is the objective on the second line below. The work that the paper cites for this step does state
    regularity conditions.
    """,
    printed=Le(truth_matching, line_matching),
    supposing=[[density(f(x), x, Line), ForAll(x, Line, Smooth(Deriv(Deriv(f(x), x), x)))] for f in (p, q)],
    evidence=[Counterexample(dented)],
    grade="omitted hypothesis",
    as_printed=r"""
    \begin{aligned}
    &\operatorname*{argmin}_\theta \int_{\mathcal{R}^d} p(\mathbf{x})
    \left\| \frac{\nabla_{\mathbf{x}} p(\mathbf{x})}{p(\mathbf{x})}
    - \frac{\nabla_{\mathbf{x}} q_\theta(\mathbf{x})}{q_\theta(\mathbf{x})} \right\|^2 d\mathbf{x} \\
    &= \operatorname*{argmin}_\theta \int_{\mathcal{R}^d} p(\mathbf{x})
    \left( \|\nabla_{\mathbf{x}} \log q_\theta(\mathbf{x})\|^2
    + 2\Delta_{\mathbf{x}} \log q_\theta(\mathbf{x}) \right) d\mathbf{x}
    \end{aligned}
    """,
)

energy = log(qtilde(x, theta))
fisher = Mean(p(x), squared_gradient(log(p(x) / normalised(qtilde(x, theta), Z(theta), x))), x, Rd)
matching = Mean(p(x), squared_gradient(energy) + 2 * laplacian(energy), x, Rd)
information = Mean(p(x), squared_gradient(log(p(x))), x, Rd)
score, data_score = partial(energy), partial(log(p(x)))


model_is_regular = [
    [Positive(Z(theta)), ForAll(x, Rd, Positive(qtilde(x, theta))), twice_differentiable(qtilde(x, theta))],
    [ForAll(i, axes, Integrable(Mean(p(x), f, x, Rd))) for f in (score**2, partial(score))],
]
# Where p is 0 it has no logarithm. Its score ψ is then any field with ∇p = p·ψ, whose values there have no weight.
psi = notation(r"\psi_{#1}(#2)", "ψ_#1(#2)", *functions("psi"))
is_score = ForAll(i, axes, AlmostAll(x, Rd, Eq(partial(p(x)), p(x) * psi(i, x))))
model_score = partial(log(normalised(qtilde(x, theta), Z(theta), x)))
any_fisher, any_information = (Mean(p(x), Int(f**2, i, axes), x, Rd) for f in (psi(i, x) - model_score, psi(i, x)))


@same_argmin(
    "Data that may vanish, with the score ψ",
    theta,
    any_fisher,
    matching,
    const(any_information),
    given=[
        density(p(x), x, Rd),
        twice_differentiable(p(x))[0],
        model_is_regular,
        ForAll(i, axes, Integrable(Mean(p(x), psi(i, x) ** 2, x, Rd))),
    ],
    premises=is_score,
)
def by_parts_with_zeros(s: Scope) -> Theorem:
    axis, flux = s.every(i, axes), p(x) * score
    point = axis.almost_every(x, Rd)
    for other in S.One, psi(i, x):
        # Twice a product is at most the sum of the squares, so the flux and the cross term are integrable.
        bound = p(x) * (score**2 + other**2) / 2
        below, above = ((p(x) / 2, NonNegative((score + sign * other) ** 2)) for sign in (1, -1))
        axis.close(sandwich(point, -bound, flux * other, bound, below, above))
    for term in score**2, psi(i, x) ** 2, partial(score), score * psi(i, x):
        s.swap(Int(Mean(p(x), term, x, Rd), i, axes))
    slope = point.have(Eq(partial(flux), flux * psi(i, x) + p(x) * partial(score)), by=(score, is_score.body.body))
    axis.close(point.both_sides(slope))
    cross = Mean(p(x), Int(score * psi(i, x), i, axes), x, Rd)
    squares = any_information + Mean(p(x), squared_gradient(energy), x, Rd)
    divergence = Int(Int(partial(flux), i, axes), x, Rd)
    return (
        s.calc(any_fisher)
        .eq(squares - 2 * cross, why="Z has no slope; expand the square")
        .eq(
            any_information + matching - 2 * divergence,
            by=s.accept(rules.exchange(s.fact(is_score))),
            why="by parts: the divergence of the flux p·∇log q̃ is the cross term plus p·Δlog q̃",
        )
        .eq(matching + any_information, by=no_net_flux(s, flux), why="the divergence of the flux integrates to 0")
        .qed()
    )


@same_argmin(
    "Integration by parts on R^d",
    theta,
    fisher,
    matching,
    const(information),
    given=[
        density(p(x), x, Rd, positive=True),
        twice_differentiable(p(x))[0],
        model_is_regular,
        ForAll(i, axes, Integrable(Mean(p(x), data_score**2, x, Rd))),
    ],
)
def by_parts(s: Scope) -> Theorem:
    general = s.use(by_parts_with_zeros, {psi(i, x).body: data_score})
    return s.have(s.goal, by=(1, general), why="the lemma below for data that may vanish, with ψ = ∇log p")


model_energy = log(noise.model)


@same_argmin(
    "The form with the normalised model, as the paper has it",
    theta,
    noise.fisher,
    Mean(p(x), squared_gradient(model_energy) + 2 * laplacian(model_energy), x, Rd),
    const(information),
    given=[
        density(p(x), x, Rd, positive=True),
        twice_differentiable(p(x))[0],
        [ForAll(x, Rd, Positive(noise.model)), twice_differentiable(noise.model)],
        [
            ForAll(i, axes, Integrable(Mean(p(x), f, x, Rd)))
            for f in (partial(model_energy) ** 2, partial(partial(model_energy)), data_score**2)
        ],
    ],
)
def by_parts_for_model(s: Scope) -> Theorem:
    general = s.use(by_parts, {qtilde(x, theta): noise.model, Z(theta): 1})
    return s.accept(general, why="the first lemma, with Z = 1", shown=s.goal)


@lemma(
    "Along any line, a density is flat where it is 0",
    Eq(Deriv(p(x), x), 0),
    [ForAll(x, Line, NonNegative(p(x))), Smooth(Deriv(p(x), x))],
    premises=Eq(p(x), 0),
)
def flat_at_a_zero(s: Scope) -> Theorem:
    other = s.every(slopes.u, Line)
    other.close(other.have(Ge(p(slopes.u), p(x)), by=Eq(p(x), 0)))
    return s.accept(s.use(slopes.fermat, {slopes.F(x): p(x), slopes.start: x}), why="a zero is a minimum", shown=s.goal)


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
        .eq(s.goal.rhs, by=s.accept(rules.fundamental(ray_flux, x, Ray)), why="the fundamental theorem of calculus")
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
with_a_zero = Model(
    "Smooth data with a zero, and a Gaussian model",
    d=1,
    theta=1,
    p=lambda x: x[0] ** 2 * normal(0, 1)(x[0]),
    psi=lambda i, x: (2 - x[0] ** 2) / x[0],
    qtilde=lambda x, theta: exp(-theta * x[0] ** 2 / 2),
    Z=lambda theta: sqrt(2 * pi / theta),
)
at_the_zero = Model("The same data, at their zero", x=0, p=lambda x: x**2 * normal(0, 1)(x))
gamma_laws = Model("Two Gamma laws, whose flux vanishes at 0", p=gamma_density(5, 1), q=gamma_density(4, 2))

section.claim(
    "score.by_parts",
    "The score-matching identity",
    """
    The Fisher divergence is the score-matching objective, which needs neither Z nor the data's score, plus the data's
    Fisher information. On R^d it is enough that three means be finite along each axis; no separate condition of decay
    is needed.

    The model must be positive, but the data may vanish. Their score is then any ψ with ∇p = p·ψ. So ψ is ∇log p
    where p is positive, and is free where p = 0, since a differentiable density is flat there.
    """,
    [by_parts, with_a_wall],
    [
        Exact(plane, by_parts),
        Exact(gamma_laws, with_a_wall, SM=ray_matching),
        Exact(with_a_zero, by_parts_with_zeros),
        Exact(at_the_zero, flat_at_a_zero),
        Exact(gaussians, by_parts_for_model),
        Numeric(heavy_tails, SM=matching, information=information),
        Numeric(gamma_laws, Eq(ray_fisher, ray_matching + ray_information), SM=ray_matching),
    ],
    further=[by_parts_with_zeros, flat_at_a_zero, by_parts_for_model],
    featured=[by_parts, by_parts_with_zeros, by_parts_for_model, with_a_wall],
)

(model_rate,) = variables("lambda")


def for_every_rate(space: MeasureSpace) -> list[Proposition]:
    """That both are densities, and the two formulas in λ, which differ."""
    fisher, matching, information = on_an_interval(q(x, model_rate), "q", space)
    values = Eq(fisher, (model_rate - 1) ** 2), Eq(matching + information, model_rate**2 + 1)
    of_models = *density(q(x, model_rate), x, space), *values, Gt(matching + information, fisher)
    return [*density(p(x), x, space), *(ForAll(model_rate, Ray, one) for one in of_models)]


wall = Model(
    "Exponential laws of rates 1 and λ", p=gamma_density(1, 1), q=lambda x, lambda_: gamma_density(1, lambda_)(x)
)
kink = Model("Laplace laws of rates 1 and λ", p=laplace(0, 1), q=lambda x, lambda_: laplace(0, 1 / lambda_)(x))

section.claim(
    "score.boundary",
    "(added) The identity fails on a half-line and at a kink",
    """
    For exponential data of rate 1 and a model of any rate λ > 0, the Fisher divergence is (λ − 1)², while the formula
    gives λ² + 1 and drives λ to 0. Laplace laws, differentiated where they can be, do the same. Neither case meets the
    paper's hypotheses.
    """,
    evidence=[Witness(wall, for_every_rate(Ray)), Witness(kink, for_every_rate(Line))],
)

(
    section.route()
    .define(noisy_data, "The operator adds Gaussian noise of variance t. It is the identity at t = 0.", number="2")
    .maximise(initial_slope, theta, "Type II, with the derivative from the right:", number="8")
    .state(
        of_smoothed,
        "Write q_t for the model after the noise. Lemma 5 gives the derivative at each t > 0.",
        number="10",
        of=s4_5_lemma5.section,
    )
    .by(type_2_for_noise, "Let t fall to 0, and drop the factor −½. What is left is the Fisher divergence.")
    .by(
        by_parts_for_model,
        """
        Expand the square. One term has no θ. Integrate the cross term by parts, which needs a positive model and finite
        means; the paper [omits these conditions](#score.by_parts.as_printed).
        """,
    )
    .sample(p(x), x, Rd)
    .estimate(
        "Average over a sample from p. This is score matching. Z(θ) has no gradient in x, so q̃_θ may stand for q_θ."
    )
)

kernel = rules  # saved notebooks import it from here
