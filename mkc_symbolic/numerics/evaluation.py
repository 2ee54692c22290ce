"""From an expression to digits: the precision rises until the error bound is below the last digit."""

import math
import numbers
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import mpmath
import sympy as sp
from mpmath import libmp

from ..bounded import run
from ..errors import Inconclusive, InputError
from ..inputs import expression
from ..limits import DEFAULT_TIMEOUT, MAX_DIGITS, ZERO_ROUND_STEPS
from ..terms import Deriv, Int
from . import balls
from .assignment import Values, put_in, read_values
from .balls import Ball
from .derivatives import Derivative
from .failures import Infinite, Unsure
from .held_constants import cancels
from .machine import GUARD, MAX_PREC, Machine, Tilted, environment
from .quadrature.integrals import Integral, TiltedIntegral
from .quadrature.series import Summation
from .roots import Root, compile_root
from .wording import text

_SPARE_BITS = 10  # for mild cancellation, so that one round is usually enough
_BINDERS: dict[type, Any] = {
    Int: lambda machine, node: (Summation if node.space.is_counting else Integral)(machine, node),
    Tilted: TiltedIntegral,
    Deriv: Derivative,
    Root: compile_root,
}


@lru_cache(maxsize=1)
def _shared() -> Machine:
    """The claims of one run have many integrals in common."""
    return Machine(_BINDERS, cross_checked=True)


def evaluate(
    expr: sp.Expr | float,
    digits: int = 30,
    timeout: float | None = DEFAULT_TIMEOUT,
    *,
    at: Mapping[Any, Any] | None = None,
) -> mpmath.mpf:
    """The value of an expression, as an ``mpmath.mpf`` with that many correct digits, or ±inf.

    ``at`` gives each free symbol a value, which is put in exactly. The expression may hold integrals, sums and
    derivatives, nested or not. If the digits cannot be vouched for, ``Inconclusive`` gives the reason. Show all the
    digits with ``mpmath.nstr(value, digits)``.
    """
    expr = expression(expr, "the expression to evaluate")
    return run(_evaluate_one, expr, read_values(at), _checked(digits), timeout=timeout)


def evaluate_all(
    exprs: Iterable[sp.Expr], digits: int = 30, cross_checked: bool = False, at: Mapping[Any, Any] | None = None
) -> list[mpmath.mpf]:
    """Several values, sharing their common integrals, in this process. What cancels below the last digit is 0.

    ``cross_checked`` is for values that are about to be compared with each other, and is quicker.
    """
    machine = _shared() if cross_checked else Machine(_BINDERS)
    terms = (put_in(expression(expr, "a term"), read_values(at)) for expr in exprs)
    return [_evaluate(machine, term, _checked(digits), zero_by_cancellation=True) for term in terms]


def _checked(digits: int) -> int:
    if isinstance(digits, bool) or not isinstance(digits, numbers.Integral) or not 1 <= int(digits) <= MAX_DIGITS:
        raise InputError(f"digits must be a whole number from 1 to the limit of {MAX_DIGITS}, not {text(digits)}")
    return int(digits)


def _evaluate_one(expr: sp.Expr, values: Values, digits: int) -> mpmath.mpf:
    return _evaluate(Machine(_BINDERS), put_in(expr, values), digits, zero_by_cancellation=False)


def _evaluate(machine: Machine, term: sp.Expr, digits: int, zero_by_cancellation: bool) -> mpmath.mpf:
    wanted = math.ceil(digits * math.log2(10)) + 4
    goal = max(wanted + _SPARE_BITS, 64)
    while True:
        started, value = machine.steps, None
        machine.charge(term, goal)
        try:
            value = machine[term](environment(goal))
            balls.sign(value)
        except Infinite as infinite:
            return infinite.sign * mpmath.inf
        except Unsure as unsure:
            if value is not None and zero_by_cancellation and balls.size(value) < -wanted:
                return mpmath.mpf(0)
            if goal > MAX_PREC or (goal > 2 * wanted and machine.steps - started > ZERO_ROUND_STEPS):
                if value is not None and cancels(term):
                    return mpmath.mpf(0)
                raise Inconclusive(str(unsure) if value is None else _too_small(value)) from None
            goal *= 2
            continue
        missing = balls.error(value) - (balls.size(value) - wanted - 1) if value[1] else 0
        if missing <= 0:
            return mpmath.mp.make_mpf(libmp.mpf_pos(balls.to_mpf(value), wanted + GUARD, "n"))
        if goal > MAX_PREC:
            raise Inconclusive(f"fewer than {digits} digits can be had, however high the working precision")
        goal += max(missing + _SPARE_BITS, goal // 8)


def _too_small(value: Ball) -> str:
    if (-balls.size(value)).bit_length() > 64:
        return "the value is too close to zero for even its exponent to be found"
    bound = libmp.to_str(libmp.from_man_exp(1, balls.size(value) + 1), 1)
    return f"the value cannot be told from zero: its terms cancel to less than {bound}, so no digit is known"
