"""Section 4.5: Gaussian diffusion, and Lemma 5.

The proof of Lemma 5 for the heat equation is in heat_flow.py. That for any diffusion, which ``derive`` uses, is in
mkc_symbolic/theory/lemma5_diffusion.py.
"""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, erfc, exp, sqrt

from mkc_symbolic.prove import (
    Admissible,
    Deriv,
    Dominated,
    Eq,
    Exact,
    ForAll,
    Int,
    Model,
    Numeric,
    Positive,
    Scope,
    Section,
    Theorem,
    density,
    everywhere,
    functions,
    lemma,
    notation,
    variables,
)
from mkc_symbolic.tactics.leibniz import under_integral
from mkc_symbolic.tactics.lemma import Statements

from .approximate_identity import returns_to_start
from .gaussian_noise import Nd, Rd, axes, d, image_is_positive, squared_distance
from .heat_flow import HeatFlow, i, laplacian, partial, t, x
from .instances import Function, normal, two_humps
from .sharp_edges import falls_like_a_root

section = Section(
    "Lemma 5: Gaussian diffusion",
    "§4.5, Lemma 5",
    """
    Add Gaussian noise of variance t to both densities, and let t grow. Each then follows the heat equation, and their
    divergence falls. How fast? Diffusion moves mass a short way, so it can only erase *local* differences: those
    between the slopes of log p and log q. The rate is half the Fisher divergence, the mean squared difference of
    those slopes. Slopes of log q do not depend on Z, which is what makes score matching possible.

    The proof is one integration by parts, and the dimension d is a symbol. Beyond smoothness it needs tails that let
    us differentiate under the integral, and a flux F that is integrable, as are its derivatives.
    """,
    notebook="lemma5",
)
section.misprint(
    """
    The variance t is called decaying, and it grows. Lemma 5 is introduced as the derivative of the contraction; it is
    that of the divergence, which has the opposite sign.
    """,
    "§4.5",
)

(z,) = variables("z")
p, q = functions("p q")
bell = Nd(x, z, t)


def smoothed(f: Function) -> Expr:
    return notation(f"{f}_{{#2}}(#1)", f"{f}_#2(#1)", lambda x, t: Int(bell * f(z), z, Rd))(x, t)


def can_differentiate_inside(f: Function) -> list[Statements]:
    slope = Int(partial(bell * f(z)), z, Rd)
    in_space = [everywhere(Dominated(partial(integral)), x, Rd, i, axes) for integral in (smoothed(f), slope)]
    return [ForAll(x, Rd, Dominated(Deriv(smoothed(f), t))), in_space]


@lemma(
    "The Gaussian kernel solves the heat equation",
    everywhere(Eq(Deriv(bell, t), laplacian(bell) / 2), x, Rd, z, Rd),
    Positive(t),
)
def kernel_solves(s: Scope) -> Theorem:
    point = s.every(x, Rd)
    pair = point.every(z, Rd)
    growth = bell * (squared_distance(x, z) / t**2 - d / t) / 2
    steps = pair.calc(Deriv(bell, t)).eq(growth, why="the chain rule in t")
    return point.close(pair.close(steps.eq(laplacian(bell) / 2, why="the chain rule twice in each coordinate").qed()))


flow = HeatFlow(smoothed(p), smoothed(q))


@lemma(
    "So does any density, once smoothed",
    flow.solves_heat_equation(smoothed(p)),
    [Positive(t), density(p(z), z, Rd), can_differentiate_inside(p)],
)
def smoothing_solves(s: Scope) -> Theorem:
    s.use(kernel_solves)
    point = s.every(x, Rd)
    point.close(image_is_positive(point, bell, p(z), z, Rd))
    axis = point.every(i, axes)
    under_integral(point, Deriv(smoothed(p), t))
    for integral in smoothed(p), Int(partial(bell * p(z)), z, Rd):
        point.close(axis.close(under_integral(axis, partial(integral))))
    curvature = Int(partial(partial(bell * p(z))), z, Rd)
    steps = (
        point.calc(Deriv(smoothed(p), t))
        .eq(Int(Deriv(bell, t) * p(z), z, Rd), why="differentiate under the integral")
        .eq(Int(laplacian(bell) * p(z), z, Rd) / 2, why="the kernel solves the heat equation")
        .eq(Int(curvature, i, axes) / 2, by=point.swap(Int(curvature, i, axes)), why="a finite sum comes out")
        .eq(laplacian(smoothed(p)) / 2, why="differentiate under the integral, twice")
    )
    return point.close(steps.qed())


def on_first_axis(f: Function) -> Function:
    return lambda x, *rest: f(x[0], *rest)


two_gaussians = Model("Two Gaussians", d=1, t=S.Half, p=on_first_axis(normal(0, 1)), q=on_first_axis(normal(1, 2)))
near_the_start = Model(
    "A Gaussian, shortly after the start",
    two_gaussians,
    t=S(1) / 100,
    o=(0,),
    minus=lambda x, z: (x[0] - z[0],),
    epsilon=S(1) / 5,
    C=1,
)

section.claim(
    "heat.initial",
    "Gaussian smoothing starts at the identity",
    """
    For t > 0 the smoothed density solves the heat equation. As t falls to 0 it returns to p in L¹: for each ε, the
    distance is at most ε plus a multiple of t. That part rests on one textbook fact about integrable functions.
    """,
    [kernel_solves, smoothing_solves, returns_to_start],
    [Exact(two_gaussians, kernel_solves, smoothing_solves), Admissible(near_the_start, returns_to_start)],
    location="§4.5",
    expected="conditional",
)

u, v = functions("u v")
any_flow = HeatFlow(u(x, t), v(x, t))


def lemma_5(flow: HeatFlow) -> Eq:
    return Eq(flow.rate_of(flow.divergence), -flow.fisher / 2)


@lemma(
    "Two solutions of the heat equation", lemma_5(any_flow), [any_flow.regular, any_flow.tails], any_flow.heat_equations
)
def of_solutions(s: Scope) -> Theorem:
    return any_flow.decay(s)


@lemma(
    "Two smoothed densities",
    lemma_5(flow),
    [Positive(t), [[density(f(z), z, Rd), can_differentiate_inside(f)] for f in (p, q)], flow.tails],
)
def of_smoothed(s: Scope) -> Theorem:
    point = s.every(x, Rd)
    axis = point.every(i, axes)
    for f in p, q:
        point.close(image_is_positive(point, bell, f(z), z, Rd))
        for integral in smoothed(f), Int(partial(bell * f(z)), z, Rd):
            point.close(axis.close(under_integral(axis, partial(integral))))
        s.accept(
            s.use(smoothing_solves, {p(z): f(z)}), why="the heat equation", shown=flow.solves_heat_equation(smoothed(f))
        )
    decay = s.use(of_solutions, {u(x, t): smoothed(p), v(x, t): smoothed(q)})
    return s.accept(decay, why="the lemma above", shown=s.goal)


def smoothed_laplace(centre: Expr, scale: Expr) -> Function:
    def tail(z: Expr, t: Expr) -> Expr:
        return exp(t / (2 * scale**2) + z / scale) * erfc((t / scale + z) / sqrt(2 * t)) / (4 * scale)

    return lambda x, t: tail(x[0] - centre, t) + tail(centre - x[0], t)


gaussian_flows = Model(
    "Two Gaussian flows", d=1, t=S.Half, u=lambda x, t: normal(0, 1 + t)(x[0]), v=lambda x, t: normal(1, 2 + t)(x[0])
)
mixtures = Model(
    "Two Gaussian mixtures, at t = ½",
    gaussian_flows,
    u=on_first_axis(two_humps),
    v=lambda x, t: (normal(0, 1 + t)(x[0]) + normal(1, 2 + t)(x[0])) / 2,
)
mixtures_at_start = Model("The same mixtures, at t = 0", mixtures, t=0)
laplace_flows = Model("Two Laplace laws, at t = ½", gaussian_flows, u=smoothed_laplace(0, 1), v=smoothed_laplace(1, 2))

section.claim(
    "lemma5.identity",
    "KL decays at half the Fisher divergence",
    """
    Along the heat flow, the derivative of KL(p_t‖q_t) is −½·E‖∇log p_t − ∇log q_t‖². The paper asks only that the
    densities be differentiable. The conditions on the tails are needed too: for Cauchy data and a logistic model, KL
    is infinite at every t. For t > 0, smoothness comes from the kernel, so densities with kinks qualify.
    """,
    [of_solutions, of_smoothed],
    [
        Exact(gaussian_flows, of_solutions),
        Exact(two_gaussians, of_smoothed),
        Numeric(mixtures, KL=any_flow.divergence),
        Numeric(mixtures_at_start, KL=any_flow.divergence),
        Numeric(laplace_flows),
    ],
    location="§4.5, Lemma 5, Eq. 10",
)

a_little_noise = Model("Noise of standard deviation ½", t=S(1) / 4)

section.claim(
    "lemma5.needs_smoothness",
    "(added) The formula fails at t = 0 for densities with jumps",
    """
    Let p be uniform on (0, 1) and q on (0, 2). Their log-slopes are 0 wherever they exist, so the formula would give
    the rate 0. In truth, by the time t the divergence has fallen by a fixed multiple of √t, so its derivative at 0 is
    −∞. These densities are not differentiable, and the lemma is not contradicted.
    """,
    falls_like_a_root,
    [Admissible(a_little_noise), Numeric(a_little_noise)],
)
