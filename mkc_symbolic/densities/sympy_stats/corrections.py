"""The laws of ``sympy.stats`` whose parameters go unchecked, or whose formula is of no use in a symbolic variable."""

from collections.abc import Callable

import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.stats import crv_types, drv_types, frv_types

_MOST_PIECES = 50


def _noncentral_beta(x: sp.Expr, a: sp.Expr, b: sp.Expr, shift: sp.Expr) -> sp.Expr:
    central = x ** (a - 1) * (1 - x) ** (b - 1) / sp.beta(a, b)
    return central * sp.exp(-shift / 2) * sp.hyper([a + b], [a], shift * x / 2)


def _fisher(x: sp.Expr, m: sp.Expr, n: sp.Expr) -> sp.Expr:
    scale = (m / n) ** (m / 2) * sp.gamma((m + n) / 2) / (sp.gamma(m / 2) * sp.gamma(n / 2))
    return scale * x ** (m / 2 - 1) * (1 + m * x / n) ** (-(m + n) / 2)


def _uniform_sum(x: sp.Expr, n: sp.Expr) -> sp.Expr:
    if not n.is_Integer or n > _MOST_PIECES:
        j = sp.Dummy("j", integer=True)
        ramp = sp.Piecewise(((-1) ** j * sp.binomial(n, j) * (x - j) ** (n - 1), x > j), (0, True))
        return sp.Sum(ramp, (j, 0, n)) / sp.factorial(n - 1)
    terms = [(-1) ** k * sp.binomial(n, k) * (x - k) ** (n - 1) / sp.factorial(n - 1) for k in range(n)]
    pieces = [(sp.Add(*terms[: k + 1]), x < k + 1) for k in range(n - 1)]
    return sp.Piecewise(*pieces, ((n - x) ** (n - 1) / sp.factorial(n - 1), True))


def _trapezoid(x: sp.Expr, a: sp.Expr, b: sp.Expr, c: sp.Expr, d: sp.Expr) -> sp.Expr:
    height = 2 / (d + c - a - b)
    slopes = [
        (height * (x - end) / (top - end), side) for end, top, side in ((a, b, x < b), (d, c, x > c)) if end != top
    ]
    return sp.Piecewise(*slopes, (height, True))


def _hermite(k: sp.Expr, a: sp.Expr, b: sp.Expr) -> sp.Expr:
    if b == 0:
        return sp.exp(-a) * a**k / sp.factorial(k)
    pairs, odd = sp.floor(k / 2), k - 2 * sp.floor(k / 2)
    laguerre = sp.hyper([-pairs], [odd + sp.S.Half], -(a**2) / (4 * b))
    return sp.exp(-a - b) * (1 + (a - 1) * odd) * b**pairs / sp.factorial(pairs) * laguerre


def _skellam(k: sp.Expr, a: sp.Expr, b: sp.Expr) -> sp.Expr:
    if 0 in (a, b):
        count = k if b == 0 else -k
        return sp.exp(-a - b) * (a + b) ** count / sp.factorial(count)
    return sp.exp(-a - b) * (a / b) ** (k / 2) * sp.besseli(abs(k), 2 * sp.sqrt(a * b))


def _beta_binomial(k: sp.Expr, n: sp.Expr, a: sp.Expr, b: sp.Expr) -> sp.Expr:
    return sp.binomial(n, k) * sp.gamma(k + a) * sp.gamma(n - k + b) / (sp.gamma(n + a + b) * sp.beta(a, b))


def _negative_binomial(k: sp.Expr, r: sp.Expr, p: sp.Expr) -> sp.Expr:
    return sp.gamma(k + r) / (sp.gamma(r) * sp.factorial(k)) * (1 - p) ** k * p**r


# What the parameters must meet, beyond being positive.
DEMANDS: dict[type, Callable[..., Boolean]] = {
    crv_types.DavisDistribution: lambda b, n, mu: n > 1,
    crv_types.TrapezoidalDistribution: lambda a, b, c, d: (a <= b) & (b < c) & (c <= d),
    crv_types.TriangularDistribution: lambda a, b, c: (a <= c) & (c <= b),
    drv_types.LogarithmicDistribution: lambda p: p < 1,
    drv_types.ZetaDistribution: lambda s: s > 1,
    frv_types.HypergeometricDistribution: lambda size, marked, drawn: (marked <= size) & (drawn <= size),
}
# Of the variable, and then the parameters.
FORMULAS: dict[type, Callable[..., sp.Expr]] = {
    crv_types.BetaNoncentralDistribution: _noncentral_beta,
    crv_types.FDistributionDistribution: _fisher,
    crv_types.TrapezoidalDistribution: _trapezoid,
    crv_types.UniformSumDistribution: _uniform_sum,
    drv_types.HermiteDistribution: _hermite,
    drv_types.NegativeBinomialDistribution: _negative_binomial,
    drv_types.SkellamDistribution: _skellam,
    frv_types.BetaBinomialDistribution: _beta_binomial,
    frv_types.IdealSolitonDistribution: lambda n, k: sp.Piecewise((1 / k, sp.Eq(n, 1)), (1 / (n * (n - 1)), True)),
}
