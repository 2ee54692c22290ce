"""Extension (b): every diffusion gives a weighted form of score matching."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, cos, exp, factor, log, pi, prod
from sympy.core.function import AppliedUndef

from mkc_symbolic.prove import (
    Admissible,
    Between,
    Deriv,
    Eq,
    Exact,
    ForAll,
    Lemma,
    Line,
    Model,
    Numeric,
    Positive,
    Ray,
    Scope,
    Section,
    Smooth,
    Theorem,
    lemma,
    notation,
    variables,
)
from mkc_symbolic.theory.divergence_theorem import WholeSpace
from mkc_symbolic.theory.generator import p, q, x
from mkc_symbolic.theory.lemma5_diffusion import DiffusionLemmas as Diffusion
from mkc_symbolic.theory.lemma5_diffusion import a, b, dimension, on_box, on_interval

from .extension_instances import gaussian_flow, heat_on_humps
from .instances import Function, gamma_density, normal, two_humps

section = Section(
    "Extension: diffusions give weighted score matching",
    "Extension b",
    """
    A diffusion dX = b dt + √(2a) dW has the generator L = a∂² + b∂. Put it into the general loss, and write s for the
    score (log q)′. The model then appears only in a s² + 2(a s)′: the noise a weights the usual score-matching loss,
    and the drift b drops out. A drift moves p and q along together, and so cannot make them any harder to tell apart.

    The weight is of real use. On the half-line, a weight that vanishes at 0 removes the boundary term that spoils plain
    score matching.
    """,
    notebook="extensions_generators",
    source="extension",
)

# Brownian motion in R^d.
whole = WholeSpace(x, dimension)
brownian = Diffusion(whole, lambda i: [(i, S.Half)], lambda i: 0)


def laplacian(term: Expr) -> Expr:
    meaning = whole.total(lambda i: whole.d(whole.d(term, i), i))
    return notation(r"\Delta #1", "Δ #1", lambda _: meaning)(term)


def squared_gradient(term: Expr) -> Expr:
    meaning = whole.total(lambda i: whole.d(term, i) ** 2)
    return notation(r"\left\|\nabla #1\right\|^2", "‖∇ #1‖²", lambda _: meaning)(term)


half_score_matching = squared_gradient(log(q(x))) / 2 + laplacian(log(q(x)))
information = brownian.mean(squared_gradient(log(p(x))))


@lemma(
    "The loss of Brownian motion",
    ForAll(*whole.binders, Eq(laplacian(q(x)) / (2 * q(x)) + laplacian(log(q(x))) / 2, half_score_matching)),  # type: ignore[call-arg]
    given=[ForAll(*whole.binders, Positive(q(x))), brownian.smooth(lambda i, a: [], lambda i, a: [q(x)])],  # type: ignore[call-arg]
)
def brownian_loss(s: Scope) -> Theorem:
    point = s.every(*whole.binders)
    general = laplacian(q(x)) / (2 * q(x)) + laplacian(log(q(x))) / 2
    return point.close(point.calc(general).eq(half_score_matching, why="Δq/q = Δ log q + ‖∇ log q‖²").qed())


@lemma(
    "Type II for Brownian motion",
    Eq(brownian.flow.rate, brownian.mean(half_score_matching) + information / 2),
    given=brownian.objective.hypotheses,
    premises=brownian.objective.premises,
)
def brownian_objective(s: Scope) -> Theorem:
    return (
        s.calc(brownian.flow.rate)
        .eq(brownian.mean(brownian.loss) + brownian.constant, by=brownian.objective, why="a diffusion with a = ½")
        .eq(brownian.mean(half_score_matching) + information / 2, why="take the ½ out of the sums")
        .qed()
    )


# One variable. The loss at a point depends only on an interval around it.
lo, hi, noise, pull = variables("x_0 x_1 a_0 gamma")
Around = Between(lo, hi)
score = notation("s(#1)", "s(#1)", lambda x: Deriv(log(q(x)), x))(x)


def prime(term: Expr, order: int = 1) -> Expr:
    return prime(Deriv(term, x), order - 1) if order else term


def loss_lemma(title: str, side: Between, a: Expr, b: Expr, loss: Expr, why: str) -> Lemma:
    """That L*q/q + L log q is this loss, for the generator L = a ∂² + b ∂."""
    carried = prime(a * q(x), 2) - (0 if b == 0 else prime(b * q(x)))
    general = carried / q(x) + a * prime(log(q(x)), 2) + b * prime(log(q(x)))
    derivatives = [prime(f, order) for f in (q(x), a) for order in (1, 2)] + [prime(b)]
    smooth = [ForAll(x, side, Smooth(one)) for one in derivatives if one.atoms(AppliedUndef)]

    @lemma(title, ForAll(x, side, Eq(general, loss)), given=[ForAll(x, side, Positive(q(x))), smooth])
    def proof(s: Scope) -> Theorem:
        point = s.every(x, side)
        return point.close(point.calc(general).eq(loss, why=why).qed())

    return proof


weighted = a(x) * score**2 + 2 * a(x) * prime(score) + 2 * prime(a(x)) * score
any_drift = loss_lemma(
    "The loss at one point, in terms of the score",
    Around,
    a(x),
    b(x),
    weighted + prime(a(x), 2) - prime(b(x)),
    "the product rule, and q′ = s q",
)
no_drift = loss_lemma("With no drift", Around, a(x), S.Zero, weighted + prime(a(x), 2), "the same, with b = 0")
self_adjoint = loss_lemma("With the drift a′", Around, a(x), prime(a(x)), weighted, "the same, with b = a′")
nonnegative_data = loss_lemma(
    "Score matching for nonnegative data",
    Ray,
    x**2,
    2 * x,
    x**2 * score**2 + 2 * x**2 * prime(score) + 4 * x * score,
    "the same, with a = x²",
)
on_line, on_ray, on_segment = (on_box((side,)) for side in (Line, Ray, Around))

plain = noise * (score**2 + 2 * prime(score))
ou = on_interval(Line, noise, -pull * x)
ou_loss = loss_lemma("The Ornstein-Uhlenbeck loss", Line, noise, -pull * x, plain + pull, "the same, with b = −γx")


@lemma(
    "Type II for the Ornstein-Uhlenbeck process",
    Eq(ou.flow.rate, ou.mean(plain) + ou.constant),
    given=[Positive(noise), ou.objective.hypotheses],
    premises=ou.objective.premises,
)
def ou_objective(s: Scope) -> Theorem:
    general = s.use(on_line.objective, {a(x): noise, b(x): -pull * x})
    return (
        s.calc(ou.flow.rate)
        .eq(ou.mean(ou.loss) + ou.constant, by=general, why="the loss of a diffusion")
        .eq(ou.mean(plain) + ou.constant, why="a is constant")
        .qed()
    )


def spread_out(means: tuple[Expr, ...], variances: tuple[Expr, ...]) -> Function:
    """Independent normal coordinates, after Brownian motion for a time t."""
    return lambda t, x: prod(
        normal(mean, variance + t)(one) for one, mean, variance in zip(x, means, variances, strict=True)
    )


in_the_plane = Model(
    "Two normal laws in the plane",
    d=2,
    Z=1,
    P=spread_out((0, 0), (1, 2)),
    Q=spread_out((1, 0), (2, 1)),
    p=lambda x: spread_out((0, 0), (1, 2))(0, x),
    q=lambda x: spread_out((1, 0), (2, 1))(0, x),
)
humps_in_one_dimension = Model(
    heat_on_humps.label,
    d=1,
    Z=1,
    P=lambda t, x: two_humps(x[0], t),
    Q=spread_out((1,), (4,)),
    p=lambda x: two_humps(x[0]),
    q=lambda x: normal(1, 4)(x[0]),
)

section.claim(
    "ext.generator.brownian",
    "Brownian motion gives score matching",
    """
    For L = ½Δ in any dimension, the loss is ½‖∇ log q‖² + Δ log q, half the integrand of score matching. The constant
    is half the Fisher information of p.
    """,
    [brownian_objective, brownian_loss],
    [Exact(in_the_plane), Numeric(humps_in_one_dimension)],
)


def first_order(label: str, a: Function, b: Function, p: Function, q: Function) -> Model:
    """A diffusion on the half-line. Only the start of its flow matters, so P and Q are taken to first order in t."""

    def carried(f: Function) -> Function:
        adjoint = factor((a(x) * f(x)).diff(x, 2) - (b(x) * f(x)).diff(x))
        return lambda t, point: f(point) + t * adjoint.xreplace({x: point})

    return Model(label, Z=1, a=a, b=b, p=p, q=q, P=carried(p), Q=carried(q))


pulled_back = Model(
    "Two normal laws, pulled towards 0", gaussian_flow("The flow", S.One, S.One, (0, 2), (1, 3)), a_0=1, gamma=1
)
square_root_noise = Model(
    "Gamma laws, with a = x and b = 3",
    Z=1,
    a=lambda x: x,
    b=lambda x: 3,
    p=gamma_density(3, 1),
    q=gamma_density(3, 2),
    P=lambda t, x: gamma_density(3, 1 / (1 + t))(x),
    Q=lambda t, x: gamma_density(3, 2 / (1 + 2 * t))(x),
)
reflected = Model(
    "Brownian motion between two walls",
    x_0=0,
    x_1=pi,
    Z=1,
    a=lambda x: 1,
    b=lambda x: 0,
    p=lambda x: (2 + cos(x)) / (2 * pi),
    q=lambda x: 1 / pi,
    P=lambda t, x: (2 + exp(-t) * cos(x)) / (2 * pi),
    Q=lambda t, x: 1 / pi,
)
gammas = first_order(
    "Gamma laws, with a = x² and no drift", lambda x: x**2, lambda x: S.Zero, gamma_density(5, 1), gamma_density(4, 2)
)
drifting_gammas = first_order(
    "Gamma laws, with a = x² and b = 2x", lambda x: x**2, lambda x: 2 * x, gamma_density(5, 1), gamma_density(4, 2)
)
near_one = Model("The same, between 1 and 2", drifting_gammas, x_0=1, x_1=2)

section.claim(
    "ext.generator.diffusion",
    "A diffusion gives weighted score matching, whatever its drift",
    """
    The loss is $a s^2 + 2 a s' + 2 a' s + (a'' - b')$, and the bracket is free of the model. It is a″ with no drift,
    and 0 for the drift a′. On the line, the half-line or a bounded interval, the rate of contraction is E_p[a ((log p)′
    − s)²]. The weight a = x² gives score matching for nonnegative data.
    """,
    [
        on_ray.dissipation,
        on_line.dissipation,
        on_segment.dissipation,
        on_ray.by_parts,
        on_ray.objective,
        any_drift,
        no_drift,
        self_adjoint,
        nonnegative_data,
    ],
    [
        Exact(square_root_noise, on_ray.dissipation, on_ray.objective),
        Exact(pulled_back, on_line.dissipation),
        Admissible(reflected, on_segment.dissipation),
        Exact(gammas, on_ray.by_parts, nonnegative_data),
        Exact(near_one, any_drift, no_drift, self_adjoint),
        Numeric(gammas, on_ray.by_parts),
        Numeric(drifting_gammas, on_ray.dissipation),
    ],
    featured=[on_ray.dissipation, on_ray.by_parts, on_ray.objective, any_drift, nonnegative_data],
)

pulled_humps = Model(
    "Two humps and a normal model, pulled towards 0",
    pulled_back,
    p=two_humps,
    P=lambda t, x: exp(t) * two_humps(x * exp(t), exp(2 * t) - 1),
)

section.claim(
    "ext.generator.ou",
    "Ornstein-Uhlenbeck gives plain score matching",
    """
    With constant noise a₀ and the drift −γx, the loss is a₀(s² + 2s′) + γ. The pull adds a constant and nothing else,
    so the estimator is that of the heat flow.
    """,
    [ou_objective, ou_loss],
    [Exact(pulled_back, Fisher_divergence=ou.fisher), Numeric(pulled_humps)],
)
