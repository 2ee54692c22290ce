"""The sign of a constant, by exact arithmetic or an enclosure. Quadrature only tells which sign to try to prove."""

import mpmath
import sympy as sp

from ...analysis.signs.prover import context_of, within_budget
from ...analysis.signs.zeros import is_admitted
from ...errors import Inconclusive, InputError
from ...kernel import Theorem
from ...limits import CHECK_DIGITS
from ...numerics import evaluate_all
from ...terms import Binder
from ..sides.integrands import bounded_away


def exact_sign(constant: sp.Expr) -> int | None:
    """Of a constant with no integral in it."""
    if constant.is_Rational:
        return int(sp.sign(constant))
    nothing = context_of(())
    sign = within_budget(lambda: nothing.sign(constant, 1)) if is_admitted(constant) else None
    # With nothing to integrate or sum, the digits come from ball arithmetic.
    return apparent_sign(constant, CHECK_DIGITS[:3]) if sign is None and not constant.has(Binder) else sign


def apparent_sign(constant: sp.Expr, precisions: tuple[int, ...]) -> int | None:
    """None if no digit is seen to differ from 0."""
    try:
        values = (evaluate_all([constant], digits)[0] for digits in precisions)
        return next((int(mpmath.sign(value)) for value in values if value), None)
    except (Inconclusive, InputError):
        return None


def bounded_sign(constant: sp.Expr, digits: int) -> Theorem | None:
    """That a constant which holds finite integrals or sums is positive, or its negative is, by bounds on them.

    ``digits`` are those that it takes to see that it is not 0.
    """
    if not is_admitted(constant):
        return None
    hint = apparent_sign(constant, CHECK_DIGITS[:1])
    ways = [hint] if hint else [1, -1] if digits > CHECK_DIGITS[0] else []
    return next(filter(None, (bounded_away(way * constant) for way in ways)), None)
