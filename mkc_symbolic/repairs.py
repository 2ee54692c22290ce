"""Repairs to what sympy believes about signs, zeros and integers, and to three crashes. Trusted.

sympy asks such questions inside every constructor: ``Abs(g)`` is 0 if it takes g for zero. No check on the input could
see the terms that arise on the way, so the answers are mended where they are given: importing this module does that
for the whole process. A constant too near zero to be placed has no known sign.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, takewhile
from typing import Any

import sympy as sp
from sympy.concrete import products, summations
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core import relational
from sympy.core.cache import clear_cache
from sympy.core.evalf import PrecisionExhausted
from sympy.functions.elementary import integers
from sympy.ntheory.factor_ import FactorCache

from .constant_bounds import balls, is_explicit


def _never(_: sp.Expr) -> bool:
    return False


def _is_plainly_fractional(product: sp.Mul) -> bool:
    above, below = sp.fraction(product)
    return bool(product._eval_is_rational() is False or below.is_even or above in (1, -1))


# The answers that sympy gives on too little ground, and when each may stand. Beside each is a term that it gets wrong.
_DOUBTED: list[tuple[type, str, bool, Callable[[Any], Any]]] = [
    (sp.atan, "rational", False, _never),  # atan(n) at n = 0
    (sp.asin, "rational", False, _never),  # asin(n) at n = 0
    (sp.acos, "rational", False, _never),  # acos(n) at n = 1
    (sp.gamma, "positive", False, _never),  # gamma(n + 1/2) at n = 1, for odd n
    (sp.binomial, "integer", False, _never),  # binomial(x, n + 1/2) at x = n + 1/2
    (sp.binomial, "nonnegative", False, _never),  # binomial(m, n) at m = -2 and n = -1, for odd n
    (sp.RisingFactorial, "integer", False, _never),  # rf(2, n) at n = -1, for negative n
    (sp.FallingFactorial, "integer", False, _never),  # ff(-2, n), likewise
    (sp.Mul, "integer", True, lambda term: term.as_coeff_Mul(rational=True)[0].q.bit_count() == 1),  # n/6, for even n
    (sp.Mul, "integer", False, _is_plainly_fractional),  # n/3, for even n
    (sp.Pow, "integer", False, lambda term: term.exp.is_rational or term.exp.is_negative),  # (3/2)**x, for positive x
    (sp.Pow, "rational", False, lambda term: term.base.is_rational or term.base.is_transcendental),  # x**2 at sqrt(2)
    (sp.Pow, "even", False, lambda term: term.base.is_rational),  # x**2 at sqrt(2), for irrational x
    (sp.Pow, "odd", False, lambda term: term.base.is_rational),  # x**2 at sqrt(3), likewise
    (sp.Pow, "imaginary", True, lambda term: not term.base.is_real or term.exp.is_integer is False),  # (-1)**(n/2)
]

_sympy_sign = sp.Expr._eval_is_extended_positive_negative
_sympy_difference = relational._n2
_sympy_comparable = sp.Expr._eval_is_comparable
_sympy_integer_part = integers.get_integer_part
_sympy_power = sp.Integer._eval_power
_sympy_remember_factor = FactorCache.__setitem__
_sympy_stand_in = summations._dummy_with_inherited_properties_concrete
_LONGEST_ROOT = 1000


def _is_compound_constant(term: sp.Expr) -> bool:
    return bool(term.args and term.is_number and is_explicit(term))


def _rounds_an_argument(term: sp.Expr) -> bool:
    """Whether a function is applied to an integral, a series or the like, of which sympy would take a few bits."""
    if isinstance(term, sp.Function):
        return all(isinstance(part, sp.Expr) for part in term.args) and term.has(ExprWithLimits, sp.hyper, sp.meijerg)
    return isinstance(term, sp.Add | sp.Mul | sp.Pow) and any(map(_rounds_an_argument, term.args))


def _has_sign(term: sp.Expr, positive: bool) -> bool | None:
    """Whether a constant is positive, or else whether it is negative."""
    if not term.is_number:
        return None
    if not is_explicit(term):
        return None if _rounds_an_argument(term) else _sympy_sign(term, positive)
    for ball in balls(term):
        if abs(ball.middle.imag) > ball.radius:
            return False
        if abs(ball.middle.real) > ball.radius:
            if (ball.middle.real > 0) != positive:
                return False
            return True if ball.is_real else _sympy_sign(term, positive) or None
    # sympy shows that an algebraic number is zero by its minimal polynomial.
    return False if not term.has(sp.Function) and _sympy_sign(term, positive) is False else None


def _difference(a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
    """A number with the sign of a - b, for sympy's comparisons of two real constants."""
    if not (a.is_number and b.is_number) or _rounds_an_argument(a) or _rounds_an_argument(b):
        return None
    if not (is_explicit(a) and is_explicit(b)) or (gap := a - b).is_Number:
        return _sympy_difference(a, b)
    if all(any(ball.is_real for ball in islice(balls(side), 1)) or side.is_comparable for side in (a, b)):
        for ball in balls(gap):
            if abs(ball.middle.real) > ball.radius:
                return sp.S.One if ball.middle.real > 0 else sp.S.NegativeOne
    return None


def _is_comparable(term: sp.Expr) -> bool:
    """``Max`` and ``Min`` refuse a constant that is not, as sympy finds any that cancels to a hundred digits."""
    real_balls = takewhile(lambda ball: ball.is_real, balls(term)) if _is_compound_constant(term) else ()
    return any(abs(ball.middle) > ball.radius for ball in real_balls) or _sympy_comparable(term)


def _integer_part(term: sp.Expr, direction: int, options: dict[str, Any], return_ints: bool) -> tuple[int, int]:
    """The floor (-1) or ceiling (1) of a constant's real and imaginary parts."""
    if term.is_Number or not is_explicit(term):
        return _sympy_integer_part(term, direction, options, return_ints)
    nearest = None
    for ball in balls(term):
        if not ball.is_real:
            return _sympy_integer_part(term, direction, options, return_ints)
        if ball.radius < 0.25:
            nearest = int(ball.middle.context.nint(ball.middle))
            if abs(gap := ball.middle - nearest) > ball.radius:
                return nearest + (direction if gap * direction > 0 else 0), 0
    if nearest is not None and sp.expand_log(sp.expand(term - nearest), factor=True).is_zero:
        return nearest, 0
    raise PrecisionExhausted


def _to_double(convert: Callable[[Any], Any], otherwise: Callable[[sp.Expr], Any]) -> Callable[[sp.Expr], Any]:
    """``float`` or ``complex``, with all its digits. The printers use it too, and would divide by a false zero."""

    def converted(term: sp.Expr) -> complex:
        for ball in balls(term) if _is_compound_constant(term) else ():
            if ball.is_real and ball.radius < abs(ball.middle) * 2.0**-60:
                return convert(ball.middle)
        return otherwise(term)

    return converted


def _integer_power(base: sp.Integer, exponent: sp.Expr) -> sp.Expr | None:
    """Prime by prime, where sympy would put a number of billions of digits under one root, as for 24**0.6456789123."""
    if exponent.is_Rational and exponent.q > _LONGEST_ROOT and exponent.p > 0 and base.p > 1:
        factors = base.factors(limit=2**15)
        if len(set(factors.values())) > 1:
            return sp.Mul(*(sp.Integer(prime) ** (count * exponent) for prime, count in factors.items()))
    return _sympy_power(base, exponent)


def _is_finite(term: sp.Expr) -> bool | None:
    """For the functions that do not say: without it, besselj(0, 1) is greater than 0, yet not known to be positive."""
    return (_is_compound_constant(term) and next(balls(term), None) is not None) or None


def _remember_factor(cache: FactorCache, number: int, factor: int) -> None:
    """A factoring that stops at a limit offers its cache a composite factor, and the cache would raise."""
    with suppress(ValueError):
        _sympy_remember_factor(cache, number, factor)


def _stand_in(bounds: tuple[sp.Symbol, sp.Expr, sp.Expr]) -> sp.Dummy | None:
    """For the index of a sum. sympy gives all one name, and then ``factor`` may turn a - b into b - a without end."""
    index = _sympy_stand_in(bounds)
    return None if index is None else sp.Dummy(f"d{index.dummy_index}", **index.assumptions0)


def _with_subclasses(kind: type) -> Iterator[Any]:
    yield kind
    for subclass in kind.__subclasses__():
        yield from _with_subclasses(subclass)


def _doubt(kind: type[sp.Expr], fact: str, doubted: bool, stands: Callable[[Any], Any]) -> None:
    old = kind._prop_handler[fact]

    def new(term: sp.Expr) -> bool | None:
        answer = old(term)
        return None if answer is doubted and not stands(term) else answer

    setattr(kind, f"_eval_is_{fact}", new)
    for subclass in _with_subclasses(kind):
        if subclass._prop_handler.get(fact) is old:
            subclass._prop_handler[fact] = new


def _forget() -> None:
    """Drop what sympy concluded before the repairs. Each compound term remembers its own answers."""
    clear_cache()
    compounds = {*_with_subclasses(sp.Function), sp.Add, sp.Mul, sp.Pow}
    for term in gc.get_objects():
        if type(term) in compounds:
            term._assumptions = term.default_assumptions


def _repair() -> None:
    sp.Expr._eval_is_extended_positive_negative = _has_sign
    sp.Expr._eval_is_comparable = _is_comparable
    sp.Expr.__float__ = _to_double(float, sp.Expr.__float__)
    sp.Expr.__complex__ = _to_double(complex, sp.Expr.__complex__)
    relational._n2 = _difference
    integers.get_integer_part = _integer_part
    sp.Integer._eval_power = _integer_power
    FactorCache.__setitem__ = _remember_factor
    summations._dummy_with_inherited_properties_concrete = _stand_in
    products._dummy_with_inherited_properties_concrete = _stand_in
    sp.Function._eval_is_finite = _is_finite
    for function in _with_subclasses(sp.Function):
        function._prop_handler.setdefault("finite", _is_finite)
    for row in _DOUBTED:
        _doubt(*row)
    _forget()


_repair()
