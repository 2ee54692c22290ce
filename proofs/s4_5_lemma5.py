"""Section 4.5: Gaussian diffusion, and Lemma 5.

Lemma 5 is proved for the heat equation in heat_flow.py, and for the Gaussian operator in smoothed_pair.py. The proof
for any diffusion, which ``derive`` uses, is in mkc_symbolic/theory/lemma5_diffusion.py.
"""

# ruff: noqa: F401, F811  # saved notebooks import the unused names from here

from typing import Any

from sympy import Expr, S, erfc, exp, pi, sqrt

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
    under_integral,
    variables,
)

from .approximate_identity import near_a_regular_function, returns_like_a_root, returns_to_start
from .gaussian_noise import Nd, Rd, axes, d, image_is_positive, squared_distance
from .heat_flow import HeatFlow, i, laplacian, partial, t, x
from .instances import Function, normal, two_humps
from .sharp_edges import falls_like_a_root
from .smoothed_pair import any_flow, at_the_start, flow, lemma_5, of_smoothed, of_solutions, q, u, v
from .smoothing import bell, can_differentiate_inside, kernel_solves, p, smoothed, smoothing_solves, z

section = Section(
    "Lemma 5: Gaussian diffusion",
    "§4.5, Lemma 5",
    r"""
    Add Gaussian noise of variance t to both densities, and let t grow. This is the operator of Eq. 2, with the kernel

    $$T_t(y \mid x) = \mathcal{N}(y;\, x,\, t I) = \frac{1}{(2 \pi t)^{d/2}} \exp\left(-\frac{\|y - x\|^2}{2t}\right).$$

    We write $p_t$ for $\Phi_{T_t}^c\{p\}$. Both $p_t$ and $q_t$ follow the heat equation, and their divergence falls.
    How fast? Diffusion moves mass a short way, so it can only erase *local* differences: those between the slopes of
    log p and log q. The rate is half the Fisher divergence, the mean squared difference of those slopes. Slopes of log
    q do not depend on Z, which is what makes score matching possible.

    The dimension d is arbitrary, and $\partial_i$ is the derivative along the i-th axis.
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


def on_first_axis(f: Function) -> Function:
    return lambda x, *rest: f(x[0], *rest)


two_gaussians = Model("Two Gaussians", d=1, t=S.Half, p=on_first_axis(normal(0, 1)), q=on_first_axis(normal(1, 2)))
cauchy = Model(
    "Cauchy's law, with a weight of the same shape",
    d=1,
    t=S(1) / 100,
    p=lambda x: 1 / (pi * (1 + x[0] ** 2)),
    g=lambda x: 1 / (pi * (1 + x[0] ** 2)),
    w=lambda x: 1 / (1 + x[0] ** 2),
)
near_the_start = Model(
    "A Gaussian, which is within ε = 1 of g = 0",
    two_gaussians,
    t=S(1) / 100,
    epsilon=1,
    g=lambda x: 0,
    L=0,
    chi=lambda x: 0,
)

section.claim(
    "heat.initial",
    "Gaussian smoothing starts at the identity",
    """
    For t > 0, any smoothed density $p_t$ solves the heat equation. That is all that Lemma 5 needs of the operator.

    The supporting lemmas show that $p_t$ returns to p in L¹ as t falls to 0: for each ε, the distance is at most 2ε
    plus a multiple of √t. That step alone rests on a textbook theorem, which gives a Lipschitz function g within ε of
    p, and the indicator χ of a set of finite measure outside which g is 0.

    A regular density needs no such theorem. If |p(x) − p(z)| ≤ (w(x) + w(z))·‖x − z‖ for some integrable w ≥ 0, the
    distance is at most a multiple of √t.
    """,
    [kernel_solves, smoothing_solves],
    [
        Exact(two_gaussians, kernel_solves, smoothing_solves),
        Admissible(cauchy, near_a_regular_function, returns_like_a_root),
        Admissible(near_the_start, returns_to_start),
    ],
    location="§4.5",
    expected="conditional",
    further=[near_a_regular_function, returns_like_a_root, returns_to_start],
    featured=[kernel_solves, smoothing_solves],
)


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
from_the_start = Model(
    "Two Gaussians, at all times up to 1", d=1, t_1=1, p=on_first_axis(normal(0, 1)), q=on_first_axis(normal(1, 2))
)
laplace_flows = Model("Two Laplace laws, at t = ½", gaussian_flows, u=smoothed_laplace(0, 1), v=smoothed_laplace(1, 2))

section.claim(
    "lemma5.identity",
    "KL decays at half the Fisher divergence",
    r"""
    Lemma 5 gives the rate at which the divergence falls:

    $$\frac{d}{dt} \mathrm{KL}(p_t \,\|\, q_t) = -\frac{1}{2} \int_{\mathbb{R}^d} p_t(x)
    \left\| \frac{\nabla p_t(x)}{p_t(x)} - \frac{\nabla q_t(x)}{q_t(x)} \right\|^2 dx. \qquad \text{(10)}$$

    It is proved first for any two solutions u and v of the heat equation, and then for $u = p_t$ and $v = q_t$. The
    proof is one integration by parts. The heat equation turns the derivative in t into second derivatives in x. Those
    are the derivative of a *flux* F, less a square, and the derivative of the flux integrates to 0.

    The paper asks only that the densities be differentiable. The proof also uses a finite KL, tails that let us
    differentiate under the integral, and a flux that is integrable, as are its derivatives. For t > 0, smoothness
    comes from the kernel, so densities with kinks qualify. At t = 0 the formula holds from the right, if KL and the
    right side are continuous there.
    """,
    [of_solutions, of_smoothed],
    [
        Exact(gaussian_flows, of_solutions),
        Exact(two_gaussians, of_smoothed),
        Exact(from_the_start, at_the_start),
        Numeric(mixtures, KL=any_flow.divergence),
        Numeric(mixtures_at_start, KL=any_flow.divergence),
        Numeric(laplace_flows),
    ],
    location="§4.5, Lemma 5, Eq. 10",
    further=[at_the_start],
)

a_little_noise = Model("Noise of standard deviation ½", t=S(1) / 4)

section.claim(
    "lemma5.needs_smoothness",
    "(added) The formula fails at t = 0 for densities with jumps",
    """
    Let p be uniform on (0, 1) and q on (0, 2), so that p/q = 2 wherever p > 0. Their log-slopes are 0 wherever they
    exist, so Eq. 10 would give the rate 0. In truth, by the time t the divergence has fallen by a fixed multiple of
    √t, so its derivative at 0 is −∞. These densities are not differentiable, and the lemma is not contradicted.
    """,
    falls_like_a_root,
    [Admissible(a_little_noise), Numeric(a_little_noise)],
)
