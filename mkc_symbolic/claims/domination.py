"""Two tests, each enough to show that a concrete slope has one integrable bound for all parameters near a point."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

import sympy as sp

from ..terms import Between, Line, MeasureSpace, NonNegative, Proposition, Ray, free

IsPositive = Callable[[sp.Expr, tuple[Proposition, ...]], bool]  # whether a term surely is, given these further facts
# (e, n) stands for x**n * exp(e), times a polynomial in the variables and their logarithms.
Envelope = tuple[sp.Expr, sp.Rational]


def is_dominated(
    slope: sp.Expr, var: sp.Symbol, point: sp.Expr, spaces: Mapping[sp.Symbol, MeasureSpace], is_positive: IsPositive
) -> bool:
    """``spaces`` gives the range of each variable of integration. The slope must be smooth in ``var`` at ``point``."""
    if all(isinstance(space, Between) and not space.has(sp.oo, -sp.oo) for space in spaces.values()):
        closed = tuple(NonNegative(gap) for x, space in spaces.items() for gap in (x - space.lo, space.hi - x))
        return _is_continuous(slope, lambda term: is_positive(term.xreplace({var: point}), closed))
    on_ray = list(spaces.values()) == [Ray]
    if not (on_ray or set(spaces.values()) == {Line}):
        return False
    symbols = tuple(spaces)
    envelopes = _envelopes(slope, symbols, on_ray)
    return envelopes is not None and all(
        power > -1 and _decays(exponent, symbols, 1 if on_ray else 2, lambda c: is_positive(c.subs(var, point), ()))
        for exponent, power in envelopes
    )


def _is_continuous(term: sp.Expr, is_positive: Callable[[sp.Expr], bool]) -> bool:
    """A function that is continuous on a closed box is bounded there, and for all nearby parameters."""
    if not free(term):
        return True
    if isinstance(term, sp.log) or (term.is_Pow and not (term.exp.is_Integer and term.exp > 0)):
        if not is_positive(term.args[0]):
            return False
    elif term.args and not isinstance(term, sp.Add | sp.Mul | sp.Pow | sp.exp | sp.sin | sp.cos):
        return False
    return all(_is_continuous(part, is_positive) for part in term.args)


def _envelopes(term: sp.Expr, symbols: tuple[sp.Symbol, ...], on_ray: bool) -> set[Envelope] | None:
    """Functions whose sum bounds the term, or None."""
    if free(term).isdisjoint(symbols):
        return set() if term == 0 else {(sp.S.Zero, 0)}
    base, power = term.as_base_exp()
    if base in symbols and power.is_Rational and (on_ray or (power.is_Integer and power > 0)):
        return {(sp.S.Zero, power if on_ray else 0)}
    if isinstance(term, sp.exp):
        return {(power, 0)} if power.is_polynomial(*symbols) else None
    if isinstance(term, sp.log):
        factors = (factor for factor in sp.Mul.make_args(term.args[0]) if not free(factor).isdisjoint(symbols))
        splits = all(
            (isinstance(factor, sp.exp) and factor.exp.is_polynomial(*symbols))
            or (on_ray and factor.as_base_exp()[0] in symbols and factor.as_base_exp()[1].is_Rational)
            for factor in factors
        )
        return {(sp.S.Zero, 0)} if splits else None
    if not (term.is_Add or term.is_Mul or (term.is_Pow and power.is_Integer and power > 0)):
        return None
    parts: list[Any] = [_envelopes(part, symbols, on_ray) for part in ([base] * power if term.is_Pow else term.args)]
    if None in parts:
        return None
    if term.is_Add:
        return set().union(*parts)
    return {(sp.Add(*(e for e, _ in choice)), sum(n for _, n in choice)) for choice in product(*parts)}


def _decays(
    exponent: sp.Expr, symbols: tuple[sp.Symbol, ...], degree: int, is_positive: Callable[[sp.Expr], bool]
) -> bool:
    """Whether the exponent is a falling line, or a negative definite quadratic."""
    if sp.Poly(exponent, *symbols).total_degree() != degree:
        return False
    if degree == 1:
        return is_positive(-exponent.diff(*symbols))
    curvature = -sp.hessian(exponent, symbols)
    return all(is_positive(curvature[:size, :size].det()) for size in range(1, len(symbols) + 1))
