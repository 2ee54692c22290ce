"""Identities between analytic formulas, tested at a few unremarkable points in high precision."""

import random
from collections.abc import Callable, Iterator
from functools import lru_cache

import sympy as sp

_STEP = sp.Rational(1, 10**18)
_DIGITS = 600  # enough for a zero of high order at that distance


def sampled(number: int, whole: bool, positive: bool) -> sp.Symbol:
    """A real symbol whose name says how to draw it. As assumptions, sympy would use them to decide conditions."""
    return sp.Dummy(f"v{number}{'_whole' * whole}{'_positive' * positive}", real=True)


def put(expr: sp.Expr, values: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
    """NaN where the values make a term undefined, on which some of sympy's constructors raise."""
    try:
        return expr.xreplace(values)
    except TypeError:
        return sp.nan


def _points(symbols: set[sp.Symbol], count: int) -> Iterator[dict[sp.Symbol, sp.Rational]]:
    """The first is positive throughout."""
    for attempt in range(count):
        point = {}
        for symbol in symbols:
            draw = random.Random(f"{attempt} {symbol.name}")
            size = (
                sp.Integer(draw.randint(2, 9)) if "whole" in symbol.name else sp.Rational(draw.randint(300, 900), 997)
            )
            point[symbol] = size * (1 if not attempt or "positive" in symbol.name else draw.choice((-1, 1)))
        yield point


def _value(expr: sp.Expr, point: dict[sp.Symbol, sp.Expr], digits: int) -> sp.Expr | None:
    """Every number is a float, so that sympy decides no sign and expands no power exactly."""

    def at(part: sp.Basic) -> sp.Basic:
        if isinstance(part, sp.Piecewise):
            return next((at(piece) for piece, condition in part.args if condition.xreplace(point)), sp.nan)
        if not part.args:
            return point.get(part, part).evalf(digits)
        if part.is_Pow and part.exp.is_Integer:
            return at(part.base) ** part.exp
        return part.func(*map(at, part.args)).evalf(digits)

    try:
        value = at(expr)
    except (TypeError, ValueError, ArithmeticError):
        return None
    return value if value.is_number and value.is_finite and not value.atoms(sp.Function) else None


@lru_cache(maxsize=1 << 12)
def vanishes(expr: sp.Expr) -> bool:
    """Whether what is left of it is rounding, which shrinks as the precision grows."""
    if expr.is_Atom:
        return bool(expr == 0)
    for point in _points(expr.free_symbols, 2):
        fine, rough = _value(expr, point, 120), _value(expr, point, 40)
        if fine is None or rough is None or (fine != 0 and rough != 0 and abs(fine) > abs(rough) * 1e-40):
            return False
        if rough == 0 and abs(fine) > 1e-100:
            return False
    return True


def agree(special: sp.Expr | None, generic: sp.Expr, at: Callable[[sp.Expr, sp.Expr], sp.Expr]) -> bool:
    """Whether ``generic`` has a finite limit as a gap closes, which is ``special`` if that is given.

    ``at(expr, size)`` is the expression where the gap has that size.
    """
    symbols = generic.free_symbols | (set() if special is None else special.free_symbols)
    moved = {size: {s: at(s, size) for s in symbols} for size in (sp.S.Zero, _STEP, -_STEP, _STEP**2)}
    compared = False
    for point in _points(symbols.union(*(s.free_symbols for s in moved[_STEP].values())), 1 if special is None else 3):
        places = {size: {s: value.xreplace(point) for s, value in move.items()} for size, move in moved.items()}
        limit = _value(generic, places[_STEP**2], _DIGITS) if special is None else _value(special, places[0], 40)
        if limit is None or not limit.is_real:
            continue
        for side in _STEP, -_STEP:
            value = _value(generic, places[side], _DIGITS)
            if value is not None and (value.is_real or abs(sp.im(value)) < 1e-30):
                if abs(value - limit) > 1e-7 * (1 + abs(limit)):
                    return False
                compared = True
    return compared
