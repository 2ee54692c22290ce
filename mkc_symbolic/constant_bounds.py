"""Where a constant lies: its value with a bound on the error, at rising precision. Trusted.

sympy's ``evalf`` rounds the argument of a function and then claims full accuracy, so it gives loggamma(2 + 10**-9) as
exactly 0. Here the error of each argument is carried through the function.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import mpmath
import sympy as sp
from mpmath.libmp import NoConvergence
from sympy.core.evalf import pure_complex
from sympy.core.function import Application, AppliedUndef

_DIRECT = {sp.Pow: "power", sp.exp: "exp", sp.log: "ln", sp.Abs: "fabs", sp.sin: "sin", sp.cos: "cos"}
_EXACT_LEAVES = sp.Rational, sp.Float, sp.NumberSymbol, type(sp.I), sp.CRootOf
_MONOTONE = sp.atan, sp.tanh, sp.asinh, sp.erf, sp.erfc, sp.Max, sp.Min
_NOT_NUMBERS = AppliedUndef, sp.exp_polar, sp.polar_lift
_FIRST_BITS, _MOST_BITS, _GUARD_BITS = (64, 192), 4096, 24
_LARGEST_ORDER = 1000  # an integer up to this stays exact, as an order must; a factorial past it would be written out
_NARROW = 2.0**-16  # across so small a ball, a function that does not jump is as good as linear


class Ball(NamedTuple):
    """A middle of type ``mpf`` also says that the constant is real."""

    middle: mpmath.mpf | mpmath.mpc
    radius: mpmath.mpf

    @property
    def is_real(self) -> bool:
        return hasattr(self.middle, "_mpf_")


class _TooWide(ArithmeticError):
    pass


@lru_cache(maxsize=1 << 14)
def is_explicit(term: sp.Basic) -> bool:
    """Whether a term is made of finite numbers and known functions alone."""
    if isinstance(term, _EXACT_LEAVES):
        return True
    is_operation = isinstance(term, sp.Add | sp.Mul | sp.Pow | Application) and not isinstance(term, _NOT_NUMBERS)
    return is_operation and isinstance(term, sp.Expr) and all(map(is_explicit, term.args))


def balls(constant: sp.Expr) -> Iterator[Ball]:
    """Ever smaller balls that hold an explicit constant. There is none if it has no value, or is too near a jump."""
    for bits in _precisions(constant):
        if (ball := _ball(constant, bits)) is not None:
            yield ball


def _precisions(constant: sp.Expr) -> Iterator[int]:
    yield from _FIRST_BITS
    longest = max((max(abs(one.p), one.q).bit_length() for one in constant.atoms(sp.Rational)), default=0)
    yield min(640 + 256 * (longest // 64), _MOST_BITS)


@lru_cache(maxsize=32)
def _context(bits: int) -> mpmath.MPContext:
    context = mpmath.MPContext()
    context.prec = bits + _GUARD_BITS
    return context


@lru_cache(maxsize=1 << 14)
def _ball(term: sp.Expr, bits: int) -> Ball | None:
    mp = _context(bits)
    if term.is_Integer and term.p.bit_length() < bits:
        return Ball(mp.mpf(term.p), mp.zero)
    parts = [] if isinstance(term, _EXACT_LEAVES) else [_ball(part, bits) for part in term.args]
    known = [part for part in parts if part is not None]
    if len(known) == len(parts):
        with suppress(ArithmeticError, ValueError, TypeError, NotImplementedError, NoConvergence):
            return _combined(term, known, bits)
    return None


def _combined(term: sp.Expr, parts: list[Ball], bits: int) -> Ball:
    mp = _context(bits)
    if not parts:
        middle, radius = mp.mpf(term.p) / term.q if term.is_Rational else _number(term, mp), mp.zero
    elif term.is_Add:
        middle = mp.fsum(part.middle for part in parts)
        radius = mp.fsum(part.radius + mp.ldexp(abs(part.middle), -bits) for part in parts)
    elif term.is_Mul:
        middle, radius = reduce(_times, parts)
    else:
        middle, radius = _image(term, parts, bits)
    return Ball(middle, radius + mp.ldexp(abs(middle) + radius, -bits))


def _times(a: Ball, b: Ball) -> Ball:
    return Ball(a.middle * b.middle, abs(a.middle) * b.radius + a.radius * (abs(b.middle) + b.radius))


def _image(term: sp.Expr, parts: list[Ball], bits: int) -> Ball:
    """A function's value, and four times as far as it moves when an argument does, or when more bits are used."""
    mp, finer = _context(bits), _context(bits + _GUARD_BITS)
    for n, (middle, radius) in enumerate(parts):
        if type(term) in _MONOTONE and parts[n].is_real:
            continue
        is_singular_at_zero = n == 0 and type(term) in (sp.Pow, sp.log)
        if radius > _NARROW * (abs(middle) if is_singular_at_zero else 1):
            raise _TooWide
    if term.is_Pow and abs(parts[1].middle) * parts[0].radius > _NARROW * abs(parts[0].middle):
        raise _TooWide
    middles = [
        one if one.is_Integer and abs(one.p) <= _LARGEST_ORDER else part.middle
        for part, one in zip(parts, term.args, strict=True)
    ]
    value = _value(term.func, middles, mp)
    others = [_value(term.func, middles, finer)]
    for n, part in enumerate(parts):
        for step in ((1, -1) if part.is_real else (1, -1, 1j, -1j)) if part.radius else ():
            others.append(_value(term.func, [*middles[:n], part.middle + step * part.radius, *middles[n + 1 :]], mp))
    spread = 4 * mp.fsum(abs(value - other) for other in others)
    if spread > _NARROW * (1 + abs(value)) or len({hasattr(one, "_mpf_") for one in (value, *others)}) > 1:
        raise _TooWide
    return Ball(value, spread)


def _value(function: type[sp.Expr], arguments: list[Any], mp: mpmath.MPContext) -> mpmath.mpf | mpmath.mpc:
    if function in _DIRECT:
        value = getattr(mp, _DIRECT[function])(*(int(one) if isinstance(one, sp.Integer) else one for one in arguments))
    else:
        exact = (one if isinstance(one, sp.Integer) else sp.Expr._from_mpmath(one, mp.prec) for one in arguments)
        value = _number(function(*exact), mp)
    if not mp.isfinite(value):
        raise _TooWide
    return value


def _number(term: sp.Expr, mp: mpmath.MPContext) -> mpmath.mpf | mpmath.mpc:
    # Where a function has no value, ``evalf`` would go on to ask for its sign.
    value = term if term.is_Number or term is sp.I else term._eval_evalf(mp.prec)
    parts = None if value is None else pure_complex(value, or_real=True)
    if parts is None:
        raise NotImplementedError
    real, imaginary = (mp.make_mpf(part._as_mpf_val(mp.prec)) for part in parts)
    return mp.mpc(real, imaginary) if imaginary else real
