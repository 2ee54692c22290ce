"""The integrals and series that define the special functions, with their ranges of convergence.

Each is an exponential family. Inside the open range where it converges, a derivative in a parameter may be taken
under the integral, and multiplies the integrand by a statistic: that is where powers and logarithms come from.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy import besseli, besselk, cos, erf, erfc, exp, gamma, log, oo, pi, sin, sqrt

from ...terms import Between, Eq, Int, Line, NonNegative, Positive, Ray, Steps, free, is_variable
from ..definedness import obligations
from ..substitution import Substitution
from ..theorem import Sequent, Theorem, derived, require, rule
from .ranges import is_whole

x, a, b, c, d, n, t, z = (sp.Dummy(name, real=True) for name in "xabcdntz")


@dataclass(frozen=True)
class Family:
    """The integral of ``body`` over ``space`` is ``value`` where each of ``positive`` is, and ``n`` is a natural number.

    A statistic (T, p, s) says that T * body is s times the derivative of body in p.
    """

    parameters: tuple[Any, ...]
    body: Any
    space: Any
    value: Any
    positive: tuple[Any, ...] = ()
    statistics: tuple[tuple[Any, Any, Any], ...] = ()


_BELL, _BELL_AREA = exp(-a * x**2 + b * x), sqrt(pi / a) * exp(b**2 / (4 * a))
_GAMMA, _BETA = x ** (a - 1) * exp(-b * x), gamma(a) * gamma(b) / gamma(a + b)
_TURN, _NATURALS = Between(t, t + 2 * pi), Steps(0, oo)
_POWER, _COUNT, _DECAY = ((x, b, 1),), ((x, z, z),), ((x, b, -1),)

# fmt: off
FAMILIES = {
    "gaussian": Family((a, b), _BELL, Line, _BELL_AREA, (a,), _POWER),
    "gaussian tail": Family(
        (a, b, t), _BELL, Between(t, oo), _BELL_AREA * erfc((2 * a * t - b) / (2 * sqrt(a))) / 2, (a,), _POWER),
    "gaussian wave": Family(
        (a, b, c, d), _BELL * cos(c * x + d), Line,
        _BELL_AREA * exp(-(c**2) / (4 * a)) * cos(b * c / (2 * a) + d), (a,), _POWER),
    "gaussian probit": Family(
        (a, b, c, d), _BELL * erf(c * x + d), Line,
        _BELL_AREA * erf((b * c + 2 * a * d) / (2 * sqrt(a) * sqrt(a + c**2))), (a,), _POWER),
    "gamma": Family((a, b), _GAMMA, Ray, gamma(a) * b**-a, (a, b), ((log(x), a, 1),)),
    "upper gamma": Family((a, b, t), _GAMMA, Between(t, oo), sp.uppergamma(a, b * t) * b**-a, (b, t)),
    "logarithmic tail": Family(
        (b, t), log(x) * exp(-b * x), Between(t, oo), (log(t) * exp(-b * t) + sp.expint(1, b * t)) / b, (b, t), _DECAY),
    "damped wave": Family(
        (b, c, d), exp(-b * x) * cos(c * x + d), Ray, (b * cos(d) - c * sin(d)) / (b**2 + c**2), (b,), _DECAY),
    "beta": Family(
        (a, b), x ** (a - 1) * (1 - x) ** (b - 1), Between(0, 1), _BETA, (a, b),
        ((log(x), a, 1), (log(1 - x), b, 1))),
    "beta prime": Family(
        (a, c), x ** (a - 1) * (1 + x) ** -c, Ray, _BETA.xreplace({b: c - a}), (a, c - a),
        ((log(x), a, 1), (log(1 + x), c, -1))),
    "poisson kernel": Family(
        (a, b, c, d), log((x - c) ** 2 + d**2) / ((x - a) ** 2 + b**2), Line,
        pi * log((a - c) ** 2 + (b + d) ** 2) / b, (b, d)),
    "bessel k": Family(
        (a, b, c), _GAMMA * exp(-c / x), Ray, 2 * (c / b) ** (a / 2) * besselk(a, 2 * sqrt(b) * sqrt(c)), (b, c)),
    "bessel i": Family((a, d, t), exp(a * cos(x + d)), _TURN, 2 * pi * besseli(0, a), (), ((cos(x + d), a, 1),)),
    "odd wave": Family((a, d, t), sin(x + d) * exp(a * cos(x + d)), _TURN, sp.S.Zero, (), ((cos(x + d), a, 1),)),
    "bessel i in the plane": Family(
        (a, b, t), exp(a * cos(x) + b * sin(x)), _TURN, 2 * pi * besseli(0, sqrt(a**2 + b**2)), (),
        ((cos(x), a, 1), (sin(x), b, 1))),
    "exponential series": Family((z,), z**x / gamma(x + 1), _NATURALS, exp(z), (), _COUNT),
    "exponential sum": Family(
        (z, n), z**x / gamma(x + 1), Steps(0, n), exp(z) * sp.uppergamma(n + 1, z) / gamma(n + 1), (z,), _COUNT),
    "geometric series": Family((z,), z**x, _NATURALS, 1 / (1 - z), (1 - z, 1 + z), _COUNT),
    "binomial series": Family(
        (z, a), gamma(x + a) * z**x / gamma(x + 1), _NATURALS, gamma(a) * (1 - z) ** -a, (a, 1 - z, 1 + z), _COUNT),
    "logarithmic series": Family((z,), z**x / x, Steps(1, oo), -log(1 - z), (1 - z, 1 + z)),
    "bessel series": Family(
        (z, a), z**x / (gamma(x + 1) * gamma(x + a + 1)), _NATURALS, besseli(a, 2 * sqrt(z)) * z ** (-a / 2),
        (z, a + 1), _COUNT),
    "binomial sum": Family(
        (z, n), z**x / (gamma(x + 1) * gamma(n - x + 1)), Steps(0, n), (1 + z) ** n / gamma(n + 1), (1 + z,), _COUNT),
    "vandermonde sum": Family(
        (a, b, n), gamma(x + a) * gamma(n - x + b) / (gamma(x + 1) * gamma(n - x + 1)), Steps(0, n),
        _BETA * gamma(n + a + b) / gamma(n + 1), (a, b)),
    "gauss series": Family(
        (a, b, c), gamma(x + a) * gamma(x + b) / (gamma(x + 1) * gamma(x + c)), _NATURALS,
        gamma(a) * gamma(b) * gamma(c - a - b) / (gamma(c - a) * gamma(c - b)), (a, b, c - a - b)),
    "zeta": Family((a, c), (x + a) ** -c, _NATURALS, sp.zeta(c, a), (a, c - 1)),
    "digamma": Family(
        (a, b), 1 / (x + a) - 1 / (x + b), _NATURALS, sp.polygamma(0, b) - sp.polygamma(0, a), (a, b)),
}
# fmt: on


@lru_cache(maxsize=1024)
def moment(name: str, orders: tuple[int, ...]) -> tuple[Any, Any]:
    """The integrand and the value of a family, with each statistic to the given power."""
    family = FAMILIES[name]
    body, value = family.body, family.value
    for (statistic, parameter, scale), order in zip(family.statistics, orders, strict=True):
        body *= statistic**order
        for _ in range(order):
            value = sp.expand_mul(scale * value.diff(parameter), deep=False)
    return body, value


@rule
def defining(name: str, var: Any, values: Sequence[Any], orders: Sequence[int], *integers: Theorem) -> Sequent:
    """A defining integral or series at these values of its parameters, times powers of its statistics."""
    require(name in FAMILIES and all(type(order) is int and order >= 0 for order in orders), "there is no such moment")
    family = FAMILIES[name]
    given = dict(zip(family.parameters, map(sp.S, values), strict=True))
    require(is_variable(var) and not any(var in free(value) for value in given.values()), "a parameter is not constant")
    require(n not in given or is_whole(given[n], integers), "the last index is not known to be an integer")
    body, value = moment(name, tuple(orders))
    conditions = {Positive(term) for term in family.positive} | ({NonNegative(n)} if n in given else set())
    substitution = Substitution(given)
    conclusion, needed = substitution.apply(Eq(Int(body.xreplace({x: var}), var, family.space), value))
    for condition in conditions | obligations(value):
        instance, lost = substitution.apply(condition)
        needed |= {instance, *lost}
    return derived(conclusion, integers, [*needed, *obligations(*given.values())])
