"""The integrals and series that define the special functions, with their ranges of convergence.

Inside the open range where one converges, it does so uniformly near each point, so the derivatives that are listed
may be taken under the integral. That is where powers and logarithms come from.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import sympy as sp
from sympy import besseli, besselk, cos, erf, erfc, exp, gamma, log, oo, pi, polygamma, sin, sqrt

from ...terms import Between, Eq, Int, Line, MeasureSpace, NonNegative, Positive, Ray, Steps, free, is_variable
from ..definedness import obligations
from ..refusal import require
from ..substitution import Substitution, put
from ..theorem import Derived, Theorem, derived, rule
from .ranges import is_whole_given

x, a, b, c, d, n, t, z = (sp.Dummy(name, real=True) for name in "xabcdntz")


@dataclass(frozen=True)
class _Row:
    """The integral of ``body`` over ``space`` is ``value`` if each of ``positive`` is, and ``n`` is natural.

    Each of ``derivatives`` is a pair (p, s), for s times the derivative in p.
    """

    parameters: tuple[sp.Expr, ...]
    body: sp.Expr
    space: MeasureSpace
    value: sp.Expr
    positive: tuple[sp.Expr, ...] = ()
    derivatives: tuple[tuple[sp.Expr, sp.Expr | int], ...] = ()


_BELL, _BELL_AREA = exp(-a * x**2 + b * x), sqrt(pi / a) * exp(b**2 / (4 * a))
_GAMMA, _BETA = x ** (a - 1) * exp(-b * x), gamma(a) * gamma(b) / gamma(a + b)
_UNIT, _TURN, _NATURALS, _WIDTH = Between(0, 1), Between(-pi, pi), Steps(0, oo), 2 * sqrt(b) * sqrt(c)
_IN_A, _IN_B, _AGAINST_B, _IN_LOG_Z = ((a, 1),), ((b, 1),), ((b, -1),), ((z, z),)

# fmt: off
FAMILIES = {
    "gaussian": _Row((a, b), _BELL, Line, _BELL_AREA, (a,), _IN_B),
    "gaussian tail": _Row(
        (a, b, t), _BELL, Between(t, oo), _BELL_AREA * erfc((2 * a * t - b) / (2 * sqrt(a))) / 2, (a,), _IN_B),
    "gaussian wave": _Row(
        (a, b, c, d), _BELL * cos(c * x + d), Line,
        _BELL_AREA * exp(-(c**2) / (4 * a)) * cos(b * c / (2 * a) + d), (a,), _IN_B),
    "gaussian probit": _Row(
        (a, b, c, d), _BELL * erf(c * x + d), Line,
        _BELL_AREA * erf((b * c + 2 * a * d) / (2 * sqrt(a) * sqrt(a + c**2))), (a,), _IN_B),
    "gamma": _Row((a, b), _GAMMA, Ray, gamma(a) * b**-a, (a, b), _IN_A),
    "upper gamma": _Row((a, b, t), _GAMMA, Between(t, oo), sp.uppergamma(a, b * t) * b**-a, (b, t)),
    "exponential integral": _Row((b, t), exp(-b * x) / x, Between(t, oo), sp.expint(1, b * t), (b, t)),
    "logarithmic tail": _Row(
        (b, t), log(x) * exp(-b * x), Between(t, oo), (log(t) * exp(-b * t) + sp.expint(1, b * t)) / b, (b, t),
        _AGAINST_B),
    "damped wave": _Row(
        (b, c, d), exp(-b * x) * cos(c * x + d), Ray, (b * cos(d) - c * sin(d)) / (b**2 + c**2), (b,), _AGAINST_B),
    "beta": _Row((a, b), x ** (a - 1) * (1 - x) ** (b - 1), _UNIT, _BETA, (a, b), ((a, 1), (b, 1))),
    "beta prime": _Row(
        (a, c), x ** (a - 1) * (1 + x) ** -c, Ray, gamma(a) * gamma(c - a) / gamma(c), (a, c - a),
        ((a, 1), (c, -1))),
    "trigamma": _Row((a,), x ** (a - 1) * log(x) / (1 - x), _UNIT, -polygamma(1, a), (a,), _IN_A),
    "alternating digamma": _Row(
        (a,), x ** (a - 1) / (1 + x), _UNIT, (polygamma(0, (a + 1) / 2) - polygamma(0, a / 2)) / 2, (a,), _IN_A),
    "poisson kernel": _Row(
        (a, b, c, d), log((x - c) ** 2 + d**2) / ((x - a) ** 2 + b**2), Line,
        pi * log((a - c) ** 2 + (b + d) ** 2) / b, (b, d), ((a, 1), (b, -1 / (2 * b)))),
    "bessel k": _Row((a, b, c), _GAMMA * exp(-c / x), Ray, 2 * (c / b) ** (a / 2) * besselk(a, _WIDTH), (b, c)),
    "bessel k logarithm": _Row(
        (b, c), log(x) * exp(-b * x - c / x) / sqrt(x), Ray,
        sqrt(pi / b) * (exp(-_WIDTH) * log(c / b) / 2 + exp(_WIDTH) * sp.expint(1, 2 * _WIDTH)), (b, c),
        ((b, -1), (c, -1))),
    "bessel i": _Row((a,), exp(a * cos(x)), _TURN, 2 * pi * besseli(0, a), (), _IN_A),
    "odd wave": _Row((a,), sin(x) * exp(a * cos(x)), _TURN, sp.S.Zero, (), _IN_A),
    "bessel i in the plane": _Row(
        (a, b), exp(a * cos(x) + b * sin(x)), _TURN, 2 * pi * besseli(0, sqrt(a**2 + b**2)), (), ((a, 1), (b, 1))),
    "exponential series": _Row((z,), z**x / gamma(x + 1), _NATURALS, exp(z), (), _IN_LOG_Z),
    "exponential sum": _Row(
        (z, n), z**x / gamma(x + 1), Steps(0, n), exp(z) * sp.uppergamma(n + 1, z) / gamma(n + 1), (z,), _IN_LOG_Z),
    "geometric series": _Row((z,), z**x, _NATURALS, 1 / (1 - z), (1 - z, 1 + z), _IN_LOG_Z),
    "binomial series": _Row(
        (z, a), gamma(x + a) * z**x / gamma(x + 1), _NATURALS, gamma(a) * (1 - z) ** -a, (a, 1 - z, 1 + z), _IN_LOG_Z),
    "logarithmic series": _Row((z,), z**x / x, Steps(1, oo), -log(1 - z), (1 - z, 1 + z)),
    "bessel series": _Row(
        (z, a), z**x / (gamma(x + 1) * gamma(x + a + 1)), _NATURALS, besseli(a, 2 * sqrt(z)) * z ** (-a / 2),
        (z, a + 1), _IN_LOG_Z),
    "binomial sum": _Row(
        (z, n), z**x / (gamma(x + 1) * gamma(n - x + 1)), Steps(0, n), (1 + z) ** n / gamma(n + 1), (1 + z,),
        _IN_LOG_Z),
    "vandermonde sum": _Row(
        (a, b, n), gamma(x + a) * gamma(n - x + b) / (gamma(x + 1) * gamma(n - x + 1)), Steps(0, n),
        _BETA * gamma(n + a + b) / gamma(n + 1), (a, b)),
    "gauss series": _Row(
        (a, b, c), gamma(x + a) * gamma(x + b) / (gamma(x + 1) * gamma(x + c)), _NATURALS,
        gamma(a) * gamma(b) * gamma(c - a - b) / (gamma(c - a) * gamma(c - b)), (a, b, c - a - b)),
    "zeta": _Row((a, c), (x + a) ** -c, _NATURALS, sp.zeta(c, a), (a, c - 1)),
    "digamma": _Row(
        (a, b), 1 / (x + a) - 1 / (x + b), _NATURALS, polygamma(0, b) - polygamma(0, a), (a, b), ((a, -1),)),
}
# fmt: on


@lru_cache(maxsize=1024)
def moment(name: str, orders: tuple[int, ...]) -> tuple[sp.Expr, sp.Expr]:
    """The integrand and the value of a family, with each of its derivatives taken so many times."""
    family = FAMILIES[name]
    sides = family.body, family.value
    for (parameter, scale), order in zip(family.derivatives, orders, strict=True):
        for _ in range(order):
            sides = scale * sides[0].diff(parameter), sp.expand_mul(scale * sides[1].diff(parameter), deep=False)
    return sides


@rule
def defining(
    name: str, var: sp.Symbol, values: Sequence[sp.Expr], orders: Sequence[int], *integers: Theorem
) -> Derived:
    """A defining integral or series at these values of its parameters, or a derivative of it in them."""
    require(name in FAMILIES and all(type(order) is int and order >= 0 for order in orders), "there is no such moment")
    family = FAMILIES[name]
    given = dict(zip(family.parameters, map(sp.S, values), strict=True))
    require(is_variable(var) and not any(var in free(value) for value in given.values()), "a parameter is not constant")
    require(var not in given, "the variable is a parameter")
    require(n not in given or is_whole_given(given[n], integers), "the last index is not known to be an integer")
    body, value = moment(name, tuple(orders))
    conditions = {Positive(term) for term in family.positive} | ({NonNegative(n)} if n in given else set())
    substitution = Substitution(given)
    conclusion, needed = substitution.apply(Eq(Int(put(body, x, var).term, var, family.space), value))
    for condition in conditions | obligations(value):
        instance, lost = substitution.apply(condition)
        needed |= {instance, *lost}
    return derived(conclusion, integers, [*needed, *obligations(*given.values())])
