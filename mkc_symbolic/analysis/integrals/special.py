"""The special functions of a value, each written by as few of its kind as their recurrences allow."""

from collections.abc import Callable

import sympy as sp
from sympy import besseli, besselk, exp, gamma, polygamma

from ...kernel.concrete.identities import DEFINITIONS
from ...terms import Binder
from ..signs.normal import functions_in
from ..signs.possible import normal

SHIFT = 12  # the most steps of a recurrence that are taken

_DEFINITIONS = {kind: DEFINITIONS[kind] for kind in (sp.factorial, sp.beta, sp.loggamma)}
_COMPLEMENTS: dict[type, Callable[..., sp.Expr]] = {
    sp.erfc: lambda z: 1 - sp.erf(z),
    sp.uppergamma: lambda a, z: gamma(a) - sp.lowergamma(a, z) if a.is_positive else sp.uppergamma(a, z),
}


def _rewritten(term: sp.Expr, change: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """Apply a change to each function outside the binders and the cases, inner first."""
    if not term.args or isinstance(term, Binder | sp.Piecewise):
        return term
    parts = [_rewritten(part, change) for part in term.args]
    term = term if parts == list(term.args) else term.func(*parts)
    return change(term) if term.is_Function else term


def _plain(term: sp.Expr) -> sp.Expr:
    if type(term) in (*_DEFINITIONS, gamma, polygamma, besseli, besselk):
        arguments = [normal(argument) for argument in term.args]
        return _DEFINITIONS.get(type(term), type(term))(*arguments)
    return term


def _lowered(term: sp.Expr, arguments: set[sp.Expr]) -> sp.Expr:
    """A Gamma or polygamma function by the one of lowest argument that occurs, which has a value if all do."""
    z = term.args[-1]
    steps = max((gap for other in arguments if (gap := normal(z - other)).is_Integer and gap <= SHIFT), default=0)
    if steps <= 0:
        return term
    start = normal(z - steps)
    if type(term) is gamma:
        return gamma(start) * sp.Mul(*(start + j for j in range(steps)))
    n = term.args[0]
    return polygamma(n, start) + (-1) ** n * sp.factorial(n) * sp.Add(*((start + j) ** (-n - 1) for j in range(steps)))


def _half_order(term: sp.Expr) -> sp.Expr:
    """A Bessel K of half an odd order is elementary."""
    order, z = abs(term.args[0]), term.args[1]
    if not (order.is_Rational and order.q == 2 and order <= SHIFT):
        return term
    n = int(order)
    series = sp.Add(
        *(sp.factorial(n + j) / (sp.factorial(j) * sp.factorial(n - j) * (2 * z) ** j) for j in range(n + 1))
    )
    return sp.sqrt(sp.pi / 2) * exp(-z) * series / sp.sqrt(z)


def in_lowest_terms(value: sp.Expr) -> list[sp.Expr]:
    """The value with its recurrences applied, and again with each tail written as the whole less its complement."""
    value = _rewritten(value, _plain)
    met = set(functions_in(value))
    arguments = {kind: {term.args[-1] for term in met if type(term) is kind} for kind in (gamma, polygamma)}
    for some in arguments.values():
        some |= {z % 1 for z in some if z.is_Rational and z > 1 and z.q > 1}

    def change(term: sp.Expr) -> sp.Expr:
        if type(term) in arguments:
            return _rewritten(_lowered(term, arguments[type(term)]), reflect)
        return _half_order(term) if type(term) is besselk else term

    def reflect(term: sp.Expr) -> sp.Expr:
        z = term.args[0]
        is_paired = type(term) is gamma and z.is_Rational and 1 < 2 * z < 2 and 1 - z in arguments[gamma]
        return sp.pi / (sp.sin(sp.pi * z) * gamma(1 - z)) if is_paired else term

    value = _rewritten(value, change)
    other = _rewritten(value, lambda term: _COMPLEMENTS.get(type(term), type(term))(*term.args))
    return [value] if other == value else [other, value]
