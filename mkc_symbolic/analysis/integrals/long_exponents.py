"""Exponents that come from computed floats. In a quotient, sympy reads x**(p/q) as a polynomial of degree p."""

import sympy as sp

from ...terms import Positive

_LONGEST = 1000  # denominator of an exponent


def _is_long(number: sp.Expr) -> bool:
    return number.is_Rational and number.q > _LONGEST


def with_named_exponents(body: sp.Expr) -> tuple[sp.Expr, tuple[Positive, ...], dict[sp.Dummy, sp.Expr]]:
    """If a sum holds such powers: the body with symbols for their fractional parts; and their bounds and values."""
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
