"""Operators and models from the literature, each with the loss that is known for it, written out by hand."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import sympy as sp
from sympy import KroneckerDelta as delta
from sympy import Piecewise, Reals, S, cos, exp, log, sin
from sympy.logic.boolalg import Boolean

import mkc_symbolic as mkc

x, y, x1, x2, x3, y1, y2, y3, u, v, J, K, h, K12, c0 = sp.symbols("x y x1 x2 x3 y1 y2 y3 u v J K h K12 c0", real=True)
a, b, c, k, lam, nu, r, t, K11, K22 = sp.symbols("a b c k lambda nu r t K11 K22", positive=True)
n, m = sp.symbols("n m", integer=True)
RAY, SPIN = sp.Interval.open(0, sp.oo), sp.FiniteSet(-1, 1)
SPINS, OUTPUTS = (x1, x2, x3), (y1, y2, y3)
ENERGY = J * x1 * x2 + K * x2 * x3 + h * (x1 + x2 + x3)
STATES = list(product((-1, 1), repeat=3))


@dataclass(frozen=True)
class Row:
    """``loss`` is right up to a term free of the parameters. It is None where there is no per-sample loss."""

    operator: mkc.Operator
    model: mkc.Density
    loss: Any
    parameters: Any = None
    partition: str = "cancels"
    is_strict: bool = True
    has_estimator: bool = False


ROWS: dict[str, Callable[[], Row]] = {}


def row(build: Callable[[], Row]) -> Callable[[], Row]:
    ROWS[build.__name__] = build
    return build


def unnormalised(expr: sp.Expr, supports: Mapping[sp.Symbol, sp.Set], where: Boolean | bool = True) -> mkc.Density:
    return mkc.Density(expr, supports, normalized=False, where=where)


def gaussian_pair() -> tuple[mkc.Density, sp.Expr]:
    precision, point = sp.Matrix([[K11, K12], [K12, K22]]), sp.Matrix([x1, x2])
    formula = exp(-(point.T * precision * point)[0] / 2)
    return unnormalised(formula, {x1: Reals, x2: Reals}, precision.det() > 0), precision * point


def ising() -> mkc.Density:
    return unnormalised(exp(ENERGY), dict.fromkeys(SPINS, SPIN))


def weight(state: Sequence[sp.Expr]) -> sp.Expr:
    return exp(ENERGY.subs(dict(zip(SPINS, state, strict=True)), simultaneous=True))


def negative_binomial() -> mkc.Density:
    return unnormalised(sp.gamma(n + k) * t**n / sp.factorial(n), {n: sp.Naturals0}, t < 1)


def flips(first: Sequence[sp.Expr], second: Sequence[sp.Expr]) -> sp.Expr:
    """Each spin is flipped with probability 1/10."""
    return sp.Mul(*((5 + 4 * one * other) / S(10) for one, other in zip(first, second, strict=True)))


def is_state(outputs: Sequence[sp.Symbol], state: Sequence[sp.Expr]) -> sp.Expr:
    return sp.Mul(*map(delta, outputs, state))


QUARTIC = (4 * a * x**3 + 2 * u * x) ** 2 / 2 - 12 * a * x**2 - 2 * u


@row
def heat_gaussian() -> Row:
    model, pull = gaussian_pair()
    return Row(mkc.Diffusion(), model, pull.dot(pull) / 2 - K11 - K22, has_estimator=True)


@row
def heat_quartic() -> Row:
    return Row(mkc.Diffusion(), unnormalised(exp(-a * x**4 - u * x**2), {x: Reals}), QUARTIC, has_estimator=True)


@row
def heat_circle() -> Row:
    energy = u * cos(x) + v * sin(x)
    loss = (v * cos(x) - u * sin(x)) ** 2 / 2 - energy
    return Row(mkc.Diffusion(), unnormalised(exp(energy), {x: mkc.Circle}), loss, has_estimator=True)


@row
def geometric_brownian() -> Row:
    model, loss = unnormalised(x ** (a - 1) * exp(-b * x), {x: RAY}), (a - 1 - b * x) ** 2 / 2 + a - 1 - 2 * b * x
    return Row(mkc.Diffusion(variance=x**2), model, loss, has_estimator=True)


@row
def squared_bessel() -> Row:
    model, loss = unnormalised(exp(u * x - k * x**2 / 2), {x: RAY}), x * (u - k * x) ** 2 / 2 + u - 2 * k * x
    return Row(mkc.Diffusion(variance=x), model, loss, has_estimator=True)


@row
def recovery_likelihood() -> Row:
    noise = mkc.Kernel(exp(-((y - x) ** 2) / (2 * c)) / sp.sqrt(2 * sp.pi * c), {y: Reals}, given={x: Reals})
    loss = (x - u) ** 2 / (2 * b) - ((x - u) ** 2 + c) / (2 * (b + c)) + log(b / (b + c)) / 2
    model = unnormalised(exp(-((x - u) ** 2) / (2 * b)), {x: Reals})
    return Row(mkc.Conditional(noise), model, loss, has_estimator=True)


@row
def ornstein_uhlenbeck() -> Row:
    model = unnormalised(exp(-a * x**4 - u * x**2), {x: Reals})
    return Row(mkc.Diffusion(variance=2, drift=-x), model, 2 * QUARTIC, has_estimator=True)


@row
def gaussian_pseudo_likelihood() -> Row:
    model, pull = gaussian_pair()
    loss = (pull[0] ** 2 / K11 + pull[1] ** 2 / K22 - log(K11) - log(K22)) / 4
    return Row(mkc.Average([mkc.Marginalization(drop=[one]) for one in (x1, x2)]), model, loss, has_estimator=True)


@row
def noise_contrastive() -> Row:
    q, g = sp.Lambda(x, exp(c0 - a * x**2 / 2)), sp.Lambda(x, exp(-(x**2) / 8) / sp.sqrt(8 * sp.pi))
    loss = log(1 + 3 * g(x) / q(x)) + 3 * sp.Integral(g(y) * log(1 + q(y) / (3 * g(y))), (y, -sp.oo, sp.oo))
    operator = mkc.Mixture(mkc.Density(g(x), {x: Reals}), S(1) / 4)
    return Row(operator, unnormalised(q(x), {x: Reals}), loss, partition="remains")


@row
def site_flips() -> Row:
    gaps = [2 * spin * ENERGY.diff(spin) for spin in SPINS]
    return Row(mkc.Jumps([({spin: -spin}, 1) for spin in SPINS]), ising(), sum(exp(-gap) - gap for gap in gaps))


@row
def noisy_spins() -> Row:
    kernel = mkc.Kernel(flips(SPINS, OUTPUTS), dict.fromkeys(OUTPUTS, SPIN), given=dict.fromkeys(SPINS, SPIN))
    loss = sum(flips(SPINS, out) * log(sum(flips(state, out) * weight(state) for state in STATES)) for out in STATES)
    return Row(mkc.Conditional(kernel), ising(), loss - ENERGY, partition="intractable")


@row
def pseudo_likelihood() -> Row:
    loss = sum(log(1 + exp(-2 * spin * ENERGY.diff(spin))) for spin in SPINS) / 3
    return Row(mkc.Average([mkc.Marginalization(drop=[spin]) for spin in SPINS]), ising(), loss)


@row
def masked_spins() -> Row:
    formula = sp.Mul(
        *(r * delta(out, 0) + (1 - r) * delta(out, spin) for out, spin in zip(OUTPUTS, SPINS, strict=True))
    )
    kernel = mkc.Kernel(formula, dict.fromkeys(OUTPUTS, sp.FiniteSet(-1, 0, 1)), given=dict.fromkeys(SPINS, SPIN))
    loss = S.Zero
    for mask in product((0, 1), repeat=3):
        fillings = product(*((-1, 1) if hidden else (spin,) for hidden, spin in zip(mask, SPINS, strict=True)))
        loss += r ** sum(mask) * (1 - r) ** (3 - sum(mask)) * (log(sum(map(weight, fillings))) - ENERGY)
    return Row(mkc.Conditional(kernel), ising(), loss, partition="intractable")


def births_and_deaths(parameters: list[sp.Symbol] | None) -> Row:
    ratio = sp.Lambda(m, lam / m**nu)
    loss = log(ratio(n + 1)) + (n + 1) * ratio(n + 1) + Piecewise((1 / ratio(n) - n * log(ratio(n)), n > 0), (0, True))
    model = unnormalised(lam**n / sp.factorial(n) ** nu, {n: sp.Naturals0})
    return Row(mkc.Jumps([({n: n + 1}, 1), ({n: n - 1}, n)]), model, loss, parameters, has_estimator=bool(parameters))


@row
def score_entropy() -> Row:
    return births_and_deaths(None)


@row
def score_entropy_known_dispersion() -> Row:
    return births_and_deaths([lam])


@row
def thinning() -> Row:
    kernel = mkc.Kernel(sp.binomial(n, m) * r**m * (1 - r) ** (n - m), {m: sp.Range(n + 1)}, given={n: sp.Naturals0})
    loss = -(1 - r) * n * log(t) - (r * n + k) * log(1 - (1 - r) * t)
    return Row(mkc.Conditional(kernel), negative_binomial(), loss, [t], has_estimator=True)


@row
def pure_death() -> Row:
    loss = t * (n + k) - Piecewise((n * log(t * (n + k - 1)), n > 0), (0, True))
    return Row(mkc.Jumps([({n: n - 1}, n)]), negative_binomial(), loss)


@row
def zero_truncated() -> Row:
    model = mkc.Density(exp(-lam) * lam**n / sp.factorial(n), {n: sp.Naturals0})
    loss = Piecewise((log(exp(lam) - 1) - n * log(lam), n > 0), (0, True))
    return Row(mkc.Lumping([sp.Eq(n, 0), n > 0]), model, loss, is_strict=False, has_estimator=True)


def shuffled(copies: int, formula: Callable[[Any], Any]) -> sp.Expr:
    """The kernel that outputs several states: the input in one place, at random, and draws in the others."""
    outputs = [sp.symbols(f"z{copy}_1:4", real=True) for copy in range(copies)]
    terms = (is_state(out, SPINS) * sp.Mul(*(formula(o) for o in outputs if o is not out)) for out in outputs)
    supports = dict.fromkeys(sp.flatten(outputs), SPIN)
    return mkc.Conditional(mkc.Kernel(sp.Add(*terms) / copies, supports, given=dict.fromkeys(SPINS, SPIN)))


@row
def conditional_nce() -> Row:
    loss = sum(flips(SPINS, state) * log(1 + weight(state) / exp(ENERGY)) for state in STATES)
    return Row(shuffled(2, lambda out: flips(SPINS, out)), ising(), loss)


@row
def ranking_nce() -> Row:
    loss = sum(log(1 + (weight(one) + weight(other)) / exp(ENERGY)) for one in STATES for other in STATES) / 64
    return Row(shuffled(3, lambda out: S(1) / 8), ising(), loss)


@row
def pairwise_likelihood() -> Row:
    pairs, link = list(combinations(SPINS, 2)), (exp(4 * J) - 1) / (exp(4 * J) + 3)
    model = unnormalised(exp(J * sum(one * other for one, other in pairs)), dict.fromkeys(SPINS, SPIN))
    loss = -sum(log(1 + link * one * other) for one, other in pairs) / 3
    operator = mkc.Average([mkc.Grafting(on=list(pair)) for pair in pairs])
    return Row(operator, model, loss, partition="remains", is_strict=False, has_estimator=True)


def gibbs(formula: Any) -> tuple[Any, Any]:
    kernel = mkc.Kernel(formula, {y1: SPIN, y2: SPIN}, given={x1: SPIN, x2: SPIN})
    return mkc.Conditional(kernel), unnormalised(exp(J * x1 * x2), {x1: SPIN, x2: SPIN})


@row
def gibbs_update() -> Row:
    setting = gibbs(exp(J * y1 * x2) / (2 * sp.cosh(J)) * delta(y2, x2))
    return Row(*setting, log(sp.cosh(J)) - J * x1 * x2, is_strict=False, has_estimator=True)


@row
def gibbs_sweep() -> Row:
    return Row(*gibbs(exp(J * y1 * x2 + J * y1 * y2) / (2 * sp.cosh(J)) ** 2), None)
