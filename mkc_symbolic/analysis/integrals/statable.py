"""Integrands that the kernel cannot take as they are, and what it is given instead."""

import sympy as sp

from ...terms import Int, Positive, Steps, free, fresh
from ..context import Context
from ..pieces.zeros import vanishes
from ..signs.zeros import is_admitted
from ..synonyms import SYNONYMS
from .values import is_finite

_FACTORIALS = sp.binomial, sp.factorial, sp.gamma
_LONGEST = 1000  # denominator of an exponent
# These hold where both Gamma functions have positive arguments, which the kernel demands of each.
_REWRITES = SYNONYMS | {
    sp.RisingFactorial: lambda z, n: sp.gamma(z + n) / sp.gamma(z),
    sp.FallingFactorial: lambda z, n: sp.gamma(z + 1) / sp.gamma(z - n + 1),
}


def statable(integral: Int, context: Context) -> tuple[Int, dict[sp.Expr, sp.Dummy]]:
    """With a symbol for each constant that the kernel has no word for, and synonyms elsewhere; and those symbols."""
    names: dict[sp.Expr, sp.Dummy] = {}
    bound = {held.var for held in integral.atoms(Int)}

    def plain(term: sp.Basic) -> sp.Basic:
        if not term.args or is_admitted(term):
            return term
        is_arithmetic = term.is_Add or term.is_Mul or term.is_Pow or type(term) in (sp.exp, sp.log)
        if isinstance(term, sp.Expr) and not is_arithmetic and free(term).isdisjoint(bound) and is_finite(term):
            known = {context.sign(term) or "real": True, "integer": context.is_integer(term) or None}
            return names.setdefault(term, sp.Dummy(**known))
        return _REWRITES.get(type(term), term.func)(*map(plain, term.args))

    return Int(plain(integral.body), integral.var, plain(integral.space)), names


def with_zeros_apart(total: Int, context: Context) -> Int:
    """A sum with a branch for the terms that are 0 only by convention: 1/(-1)!, binomial(2, 3) and 0 log 0."""
    if not isinstance(total.space, Steps):
        return total
    k = fresh(total.var.name, free(total).union(*map(free, context)))
    body, inside = total.at(k), context.over((k, total.space))
    has_logarithms = total.space.is_finite_set and body.has(sp.log)
    factors = (one for one in sp.Mul.make_args(body) if k in free(one) and not one.has(sp.log))
    zero = sp.Or(*(vanishes(one, inside) for one in factors if has_logarithms or one.has(*_FACTORIALS)))
    return Int(sp.Piecewise((0, zero), (body, True)), k, total.space)


def _is_long(number: sp.Expr) -> bool:
    return number.is_Rational and number.q > _LONGEST


def with_named_exponents(body: sp.Expr) -> tuple[sp.Expr, tuple[Positive, ...], dict[sp.Dummy, sp.Expr]]:
    """If a sum holds such powers: the body with symbols for their fractional parts; and their bounds and values.

    They come from computed floats. In a quotient, sympy reads x**(p/q) as a polynomial of degree p.
    """
    if not any(_is_long(power.exp) for total in body.atoms(sp.Add) for power in total.atoms(sp.Pow)):
        return body, (), {}
    parts: dict[sp.Expr, sp.Dummy] = {}
    constants: dict[sp.Expr, sp.Dummy] = {}

    def named(power: sp.Pow) -> sp.Expr:
        if power.base.is_number and power.base.is_positive:
            return constants.setdefault(power, sp.Dummy(positive=True))
        whole, part = divmod(power.exp, 1)
        if 1 - part in parts:
            return power.base ** (whole + 1 - parts[1 - part])
        return power.base ** (whole + parts.setdefault(part, sp.Dummy(positive=True)))

    body = body.replace(lambda node: node.is_Pow and _is_long(node.exp), named)
    values = {symbol: value for value, symbol in (parts | constants).items()}
    return body, tuple(Positive(1 - symbol) for symbol in parts.values()), values
