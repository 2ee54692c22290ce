"""Terms in floating point. They only guide a search, so a wrong value costs a proof and never a verdict."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import lru_cache

import sympy as sp

from ....bounded import spend
from ...forms.shortest import length

Point = Mapping[sp.Expr, float]
_Rounded = tuple[float, float]  # a value, and a generous bound on its error
_ROUNDING, _UNDERFLOW = 1e-14, 1e-300
_NODES_A_STEP = 500
_STEPS = 1e-7, 1e-5, 1e-3, 0.007, 0.02, 0.05, *(1.13 * 1.25**n for n in range(-11, 11)), 19, 47, 150, 1e3, 1e5, 1e7
_FUNCTIONS: dict[type, Callable[..., float]] = {
    sp.Pow: math.pow,
    sp.Abs: operator.abs,
    sp.loggamma: math.lgamma,
    **{getattr(sp, name): getattr(math, name) for name in ("exp", "log", "sin", "cos", "tan", "atan", "erf", "erfc")},
    **{getattr(sp, name): getattr(math, name) for name in ("sinh", "cosh", "tanh", "asinh", "gamma")},
}


def is_elementary(term: sp.Basic) -> bool:
    """Whether floats can evaluate it."""
    if term.is_Atom:
        return bool(term.is_Symbol or term.is_Rational or term.is_NumberSymbol)
    return bool(term.is_Add or term.is_Mul or type(term) in _FUNCTIONS) and all(map(is_elementary, term.args))


def value(term: sp.Expr, point: Point) -> float:
    """It is nan where the term has no value, and 0 where rounding hides its sign."""
    try:
        found, error = _compiled(term)(point)
    except (ArithmeticError, ValueError, KeyError, TypeError):
        return math.nan
    return math.nan if not math.isfinite(error) else found if abs(found) > error else 0.0


def signs_at(term: sp.Expr, points: Iterable[Point]) -> set[int]:
    """The signs that the term takes. The points after one of each strict sign are not tried."""
    found, tried = set[int](), 0
    for point in points:
        tried += 1
        if not math.isnan(one := value(term, point)):
            found.add((one > 0) - (one < 0))
        if found >= {1, -1}:
            break
    spend(tried * length(term) // _NODES_A_STEP)
    return found


def way_at(term: sp.Expr, points: Iterable[Point]) -> int | None:
    """1 if the term is nowhere negative, else -1 if it is nowhere positive."""
    found = signs_at(term, points)
    return None if not found or found >= {1, -1} else -1 if -1 in found else 1


def spread(lo: float, hi: float) -> list[float]:
    """Points of an interval in order, which crowd at its finite ends."""
    if math.isfinite(lo) and math.isfinite(hi):
        return [lo + (hi - lo) * step / (1 + step) for step in _STEPS]
    if math.isfinite(lo) or math.isfinite(hi):
        return sorted(lo + step if math.isfinite(lo) else hi - step for step in _STEPS)
    return sorted(way * step for step in _STEPS[2:-2] for way in (1, -1))


def simple_fraction(near: float, slack: float) -> sp.Rational:
    """A rational with a small denominator, within ``slack`` of the number if one of moderate size is."""
    options = [Fraction(near).limit_denominator(2**bits) for bits in range(40)]
    return sp.Rational(next((one for one in options if abs(one - near) <= slack), options[-1]))


@lru_cache(maxsize=1 << 12)
def _compiled(term: sp.Expr) -> Callable[[Point], _Rounded]:
    if term.is_Symbol:
        return lambda point: (point[term], abs(point[term]) * _ROUNDING)
    if term.is_Atom:
        number = float(term)
        return lambda point: (number, 0.0 if term.is_Integer else abs(number) * _ROUNDING)
    parts = [_compiled(part) for part in term.args]
    if term.is_Add or term.is_Mul:
        join = _sum if term.is_Add else _product
        return lambda point: join([part(point) for part in parts])
    function = _FUNCTIONS[type(term)]
    return lambda point: _applied(function, [part(point) for part in parts])


def _sum(parts: list[_Rounded]) -> _Rounded:
    total = error = 0.0
    for one, own in parts:
        total, error = total + one, error + own + abs(one) * _ROUNDING
    return total, error


def _product(parts: list[_Rounded]) -> _Rounded:
    total, error = 1.0, 0.0
    for one, own in parts:
        total, error = total * one, error * (abs(one) + own) + own * abs(total)
    return total, error


def _applied(function: Callable[..., float], parts: list[_Rounded]) -> _Rounded:
    found = function(*[one if abs(one) > error else 0.0 for one, error in parts])
    moved = function(*[one + error for one, error in parts])
    return found, abs(moved - found) + abs(found) * _ROUNDING + _UNDERFLOW
