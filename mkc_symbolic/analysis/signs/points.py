"""Terms and statements at one exact point."""

from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ...errors import ProofError
from ...kernel.concrete.enclosure import has_sign
from ...terms import Binder, Eq, In, NonNegative, NonZero, Points, Positive, Proposition, free
from ..relations import gap_of, gaps
from ..switches import SWITCHES
from .cutting import resolved
from .prover import context_of, within_budget
from .sampling import enclosure_at, violates

Point = dict[sp.Expr, sp.Expr]
_LARGEST_ORDER = 2000  # of a power, a factorial or the like that sympy would write out digit by digit
_STAY_SYMBOLIC = (sp.exp, sp.log, sp.sin, sp.cos, sp.atan, sp.tanh, sp.erf, sp.erfc, sp.Mod, AppliedUndef, *SWITCHES)


def allows(symbol: sp.Symbol, value: sp.Expr) -> bool:
    return all(getattr(value, f"is_{name}") == holds for name, holds in symbol.assumptions0.items())


def value_at(term: sp.Expr, point: Point) -> Any:
    """The term at the point: nan where it has no value, and None where the number is too large to write down."""
    if free(term).isdisjoint(point) or term.is_Symbol or isinstance(term, Binder):
        return term.xreplace(point)
    if isinstance(term, sp.Piecewise):
        return _branch_at(term, point)
    parts = [value_at(part, point) for part in term.args]
    if any(part is None for part in parts) or is_too_large(term, parts):
        return None
    poles = [old for old, part in zip(term.args, parts, strict=True) if part.has(sp.zoo, sp.nan)]
    if term.is_Mul and 0 in parts and all(_is_log_of_zero(pole, point) for pole in poles):
        return sp.S.Zero
    try:
        return sp.nan if poles else term.func(*parts)
    except (TypeError, ValueError, ZeroDivisionError):  # such as a comparison with a number that is not real
        return sp.nan


def _branch_at(term: sp.Expr, point: Point) -> Any:
    for branch, condition in term.args:
        truth = value_at(condition, point)
        if truth is None or truth is sp.nan:
            return truth
        truth = resolved(truth, context_of(()))
        if truth is not sp.false:
            return value_at(branch, point) if truth is sp.true else term.xreplace(point)
    return sp.nan


def _is_log_of_zero(factor: sp.Expr, point: Point) -> bool:
    base = factor.base if factor.is_Pow and factor.exp.is_positive else factor
    return isinstance(base, sp.log) and value_at(base.args[0], point) == 0


def is_too_large(term: sp.Expr, parts: list[sp.Expr]) -> bool:
    if term.is_Pow:
        sizes = (max(abs(n.p), n.q) for n in sp.Add.make_args(parts[1]) if n.is_Rational)
        return parts[0] not in (0, 1, -1) and max(sizes, default=0) > _LARGEST_ORDER
    is_special = term.is_Function and not isinstance(term, _STAY_SYMBOLIC)
    return is_special and any(part.is_Rational and abs(part) > _LARGEST_ORDER for part in parts)


def has_value(term: sp.Expr, point: Point) -> bool:
    """Whether the term is shown to be a finite real number at the point."""
    try:
        enclosure_at(point)(term)
    except ProofError:
        value = value_at(term, point)
        return value is not None and not free(value) and is_real_number(value) is True
    return True


def is_real_number(value: sp.Expr) -> bool | None:
    """Of a constant. The kernel knows each function on its usual domain only, so sympy is asked about the rest."""
    if value.has(sp.nan, sp.zoo):
        return False
    nothing = context_of(())
    if within_budget(lambda: nothing.holds(Eq(value, value), effort=1)):
        return True
    if value.has(Binder, AppliedUndef) or value.is_real is not None:
        return value.is_real
    return True if value.is_comparable and value.evalf().is_finite else None


def truth_at(goal: Proposition, point: Point) -> bool | None:
    """Whether a sign condition, equation or membership holds at a point; None if neither is shown."""
    if isinstance(goal, In):
        value, space = goal.xreplace(point).args
        if isinstance(space, Points):
            return any(truth_at(Eq(value, one), {}) for one in space.args)
        return bool(value.is_integer or not space.is_counting) and all(truth_at(g, {}) for g in gaps(In(value, space)))
    term, kind = gap_of(goal), type(goal)
    try:
        image = enclosure_at(point)(term)
        if violates(image, kind) or (image.lo == image.hi == 0 if kind is Eq else has_sign(image, kind)):
            return not violates(image, kind)
    except ProofError:
        pass
    value, nothing = value_at(term, point), context_of(())
    sign = None if value is None or free(value) else within_budget(lambda: nothing.sign(resolved(value, nothing), 1))
    if sign is None:
        return None
    return {Positive: sign > 0, NonNegative: sign >= 0, NonZero: sign != 0, Eq: sign == 0}[kind]
