"""The last resort for a concrete claim: its instances at exact points, first exactly and then by their digits."""

from dataclasses import replace
from itertools import islice
from typing import Any

import mpmath
import sympy as sp

from ..bounded import attempt, seconds_left
from ..errors import Inconclusive, InputError, TimeLimit
from ..numerics import evaluate_all
from ..numerics.failures import Undefined as NoValue
from ..tactics import signs
from ..tactics.signs.points import Point, value_at
from ..tactics.signs.witness import Search
from ..terms import Binder
from ..verdict import Verdict
from .branching import decide_exactly
from .claim import Claim, Undefined, undefined

_DIGITS = 30, 120, 500, 1000  # a claim with no symbols goes on while its sides agree and time is left
_POINTS = 60
_PATIENCE = 20.0  # seconds, beyond which more points or digits are not worth the wait


def by_instances(claim: Claim, unproved: str, is_brief: bool = False) -> Verdict:
    """``unproved`` says why the claim was not decided exactly."""
    facts = list(map(signs.as_condition, claim.facts))
    if not all(isinstance(fact, signs.CHECKABLE) for fact in facts):
        return Verdict("unknown", unproved)
    if not claim.symbols:
        return _with_reason(_by_digits(claim, {}, _DIGITS[: 1 if is_brief else None]), unproved)
    gap = (claim.lhs - claim.rhs).xreplace(dict.fromkeys(claim.held, sp.S.One))
    reserve, agreed, void = max(seconds_left() / 4, min(seconds_left(), 1e6) - _PATIENCE), 0, None
    for point in islice(
        Search([gap, *claim.symbols], facts).points(), 2 if is_brief else _POINTS if claim.held else None
    ):
        if seconds_left() < min(reserve, 1e6):
            break
        verdict = _at(claim, point)
        if verdict.status == "refuted":
            return verdict
        void = verdict if void is None and isinstance(verdict, Undefined) else void
        agreed += verdict.status in ("proved", "numeric")
    if void is not None or not agreed:
        return Verdict("unknown", unproved) if void is None else void
    return _with_reason(Verdict("numeric", f"it holds at {agreed} points, to at least {_DIGITS[0]} digits"), unproved)


def _with_reason(verdict: Verdict, unproved: str) -> Verdict:
    is_final = verdict.status == "refuted" or isinstance(verdict, Undefined)
    return verdict if is_final else replace(verdict, reason=f"{verdict.reason}. It is not proved: {unproved}")


def _at(claim: Claim, point: Point) -> Verdict:
    lhs, rhs = value_at(claim.lhs, point), value_at(claim.rhs, point)
    if lhs is None or rhs is None or (claim.held and any(map(_is_extreme, point.values()))):
        return Verdict("unknown")
    instance = Claim(lhs, claim.relation, rhs, {name: held.xreplace(point) for name, held in claim.held.items()})
    try:
        verdict = attempt(decide_exactly, instance, seconds=min(2, seconds_left() / 6))
    except TimeLimit:
        verdict = Verdict("unknown")
    if verdict.status == "unknown" and not isinstance(verdict, Undefined):
        verdict = _by_digits(instance, point, _DIGITS[:1])
    return replace(verdict, witness=point)


def _is_extreme(value: Any) -> bool:
    return bool(abs(value) > 1000)


def _by_digits(claim: Claim, point: Point, precisions: tuple[int, ...]) -> Verdict:
    verdict = Verdict("unknown", "time ran out for the digits")
    for digits in precisions:
        try:
            seconds = min(seconds_left() / (3 if point else 1.5), _PATIENCE if digits > _DIGITS[0] else 1e6)
            left, right = attempt(_sides, claim, digits, seconds=seconds)
        except NoValue as reason:
            return undefined(f"a side is undefined: {reason}", point)
        except (Inconclusive, InputError) as reason:
            return verdict if verdict.status == "numeric" else Verdict("unknown", f"no digits could be had: {reason}")
        sign = _separation(left, right, digits)
        values = f"the left side is {mpmath.nstr(left, 15)} and the right side is {mpmath.nstr(right, 15)}"
        if sign and not claim.holds_if(sign):
            gap = mpmath.nstr(abs(mpmath.fsub(left, right, prec=64)), 3)
            return Verdict(
                "refuted", f"{values}; each is evaluated to {digits} digits, and they differ by {gap}", witness=point
            )
        if sign:
            return Verdict("numeric", values)
        if mpmath.isinf(left):
            return Verdict("unknown", f"both sides evaluate to {left}")
        verdict = Verdict("numeric" if claim.holds_if(0) else "unknown", f"the sides agree to {digits} digits")
    return verdict


def _sides(claim: Claim, digits: int) -> list[Any]:
    if any(mpmath.isinf(value) for value in evaluate_all(_repeated(claim), 5)):
        raise NoValue("two integrals that cancel are infinite")
    return evaluate_all([side.xreplace(claim.held) for side in claim.sides.values()], digits)


def _repeated(claim: Claim) -> list[Binder]:
    """The held terms that sympy may cancel once they are put back."""
    parts = [[claim.held[name] for name in side.free_symbols if name in claim.held] for side in claim.sides.values()]
    return [held for side in parts for held in set(side) if side.count(held) > 1]


def _separation(left: Any, right: Any, digits: int) -> int:
    """The sign of left - right, or 0 if the digits do not tell. A side given as 0 is only known to be tiny."""
    if mpmath.isinf(left) or mpmath.isinf(right):
        return int(left > right) - int(left < right)
    gap = mpmath.fsub(left, right, prec=4 * digits)
    scale = max(abs(left), abs(right), 0 if left and right else 1)
    return int(mpmath.sign(gap)) if abs(gap) > scale * mpmath.mpf(10) ** (3 - digits) else 0
