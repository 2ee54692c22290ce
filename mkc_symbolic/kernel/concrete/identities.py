"""The definitions and recurrences of the special functions."""

from collections.abc import Callable
from typing import Any

import sympy as sp
from sympy import besseli, besselk, cos, exp, gamma, log, sin

from ...terms import Eq, NonNegative, Positive, Proposition
from ..definedness import obligations
from ..refusal import require
from ..theorem import Derived, derived, rule

# Each holds wherever both of its sides have values.
DEFINITIONS: dict[Any, Callable[..., Any]] = {
    sp.factorial: lambda z: gamma(z + 1),
    sp.binomial: lambda n, k: gamma(n + 1) / (gamma(k + 1) * gamma(n - k + 1)),
    sp.beta: lambda a, b: gamma(a) * gamma(b) / gamma(a + b),
    sp.loggamma: lambda z: log(gamma(z)),
    sp.erfc: lambda z: 1 - sp.erf(z),
    sp.lowergamma: lambda a, z: gamma(a) - sp.uppergamma(a, z),
    sp.tan: lambda z: sin(z) / cos(z),
    sp.sinh: lambda z: (exp(z) - exp(-z)) / 2,
    sp.cosh: lambda z: (exp(z) + exp(-z)) / 2,
    sp.tanh: lambda z: 1 - 2 / (exp(2 * z) + 1),
    sp.asinh: lambda z: log(z + sp.sqrt(z**2 + 1)),
}

# f(z) by f(z - 1).
_RECURRENCES: dict[Any, Callable[..., Any]] = {
    gamma: lambda z: (z - 1) * gamma(z - 1),
    sp.polygamma: lambda n, z: sp.polygamma(n, z - 1) + (-1) ** n * sp.factorial(n) / (z - 1) ** (n + 1),
    sp.uppergamma: lambda a, z: (a - 1) * sp.uppergamma(a - 1, z) + z ** (a - 1) * exp(-z),
    besseli: lambda n, z: besseli(n - 2, z) - 2 * (n - 1) / z * besseli(n - 1, z),
    besselk: lambda n, z: besselk(n - 2, z) + 2 * (n - 1) / z * besselk(n - 1, z),
}

# f(z) by its values at a and at b = z - a.
_ADDITIONS: dict[Any, Callable[[Any, Any], Any]] = {
    sin: lambda a, b: sin(a) * cos(b) + cos(a) * sin(b),
    cos: lambda a, b: cos(a) * cos(b) - sin(a) * sin(b),
}

_DOUBLINGS: dict[Any, Callable[..., Any]] = {
    gamma: lambda z: 2 ** (z - 1) * gamma(z / 2) * gamma((z + 1) / 2) / sp.sqrt(sp.pi),
    sp.polygamma: lambda n, z: (
        (sp.polygamma(n, z / 2) + sp.polygamma(n, (z + 1) / 2)) / 2 ** (n + 1) + (log(2) if n == 0 else 0)
    ),
}


def _equation(term: sp.Expr, value: sp.Expr, *conditions: Proposition) -> Derived:
    return derived(Eq(term, value), [], [*obligations(term, value), *conditions])


@rule
def definition(term: sp.Expr) -> Derived:
    """A special function in terms of a more basic one."""
    require(type(term) in DEFINITIONS, "the function has no definition here")
    inside = [Positive(term.args[1] + 1), Positive(term.args[0] - term.args[1] + 1)] if term.func is sp.binomial else []
    return _equation(term, DEFINITIONS[type(term)](*term.args), *inside)


@rule
def recurrence(term: sp.Expr) -> Derived:
    """A Gamma, polygamma, incomplete Gamma or Bessel function, by its values at lower orders."""
    require(type(term) in _RECURRENCES, "the function has no recurrence here")
    inside = Positive(term.args[-1] - 1 if type(term) in (gamma, sp.polygamma) else term.args[-1])
    return _equation(term, _RECURRENCES[type(term)](*term.args), inside)


@rule
def duplication(term: sp.Expr) -> Derived:
    """Legendre's formula for the Gamma function, and its logarithmic derivatives."""
    require(type(term) in _DOUBLINGS, "the function has no duplication formula here")
    return _equation(term, _DOUBLINGS[type(term)](*term.args))


@rule
def addition(term: sp.Expr, part: sp.Expr) -> Derived:
    """The sine or cosine of a sum, of which ``part`` is one term."""
    require(type(term) in _ADDITIONS, "the function has no addition formula here")
    return _equation(term, _ADDITIONS[type(term)](part, term.args[0] - part), *obligations(part))


@rule
def pythagoras(angle: sp.Expr) -> Derived:
    """sin**2 + cos**2 = 1."""
    return _equation(sin(angle) ** 2 + cos(angle) ** 2, sp.S.One, *obligations(angle))


@rule
def absolute(term: sp.Expr, negative: bool) -> Derived:
    """The absolute value of a term whose sign is known."""
    require(type(term) is sp.Abs, "the term is not an absolute value")
    value = -term.args[0] if negative else term.args[0]
    return _equation(term, value, NonNegative(value))


@rule
def arch(kind: type[Positive | NonNegative], wave: sp.Expr, n: int) -> Derived:
    """(-1)**n sin z is positive for z between n pi and (n + 1) pi; and cos z is sin(z + pi/2)."""
    require(kind in (Positive, NonNegative) and type(wave) in (sin, cos) and type(n) is int, "no such arch")
    phase = wave.args[0] + (sp.pi / 2 if type(wave) is cos else 0) - n * sp.pi
    return derived(kind(-wave if n % 2 else wave), [], [kind(phase), kind(sp.pi - phase), *obligations(wave)])
