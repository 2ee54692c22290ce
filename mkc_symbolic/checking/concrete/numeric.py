"""The last resort for a concrete claim: its instances at exact points, first exactly and then by their digits."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import mpmath
import sympy as sp

from ...analysis import signs
from ...analysis.signs.points import Point
from ...analysis.signs.witness import PointSearch
from ...bounded import attempt, seconds_left
from ...errors import Inconclusive, InputError, TimeLimit
from ...numerics import evaluate_all
from ...numerics.failures import Undefined as NoValue
from ...verdict import Verdict
from ..sides.domain import cancelled_needs
from ..translation import translated
from ..witnesses.constants import DIGITS
from ..witnesses.examination import examine
from .subclaim import Subclaim, UndefinedSide, undefined

_POINTS = 60
_PATIENCE = 20.0  # seconds, beyond which more points or digits are not worth the wait
_UNCONFIRMED = 4  # points at which a difference is seen, before no more bounds are tried


@dataclass(frozen=True)
class Doubted(Verdict):
    """An "unknown" where the digits say that the claim is false."""

    digits: int = DIGITS[0]


def by_instances(claim: Subclaim, unproved: str, is_brief: bool = False) -> Verdict:
    """``unproved`` says why the claim was not decided exactly."""
    facts, question = list(map(signs.as_condition, claim.facts)), claim.question
    if not all(isinstance(fact, signs.CHECKABLE) for fact in facts):
        return Verdict("unknown", unproved)
    try:
        sides = [translated(side, question.twins) for side in question.sides.values()]
    except Inconclusive:
        sides = []
    gap = (sides[0] - sides[1]).xreplace(dict.fromkeys(claim.names, sp.S.One)) if sides else sp.S.Zero
    reserve = min(max(seconds_left() / 4, min(seconds_left(), 1e6) - _PATIENCE), 1e6)
    precisions, verdicts = DIGITS[: 1 if is_brief or claim.symbols else None], []
    points = PointSearch([gap, *claim.symbols], facts).points() if claim.symbols else iter([{}])
    for point in islice(points, 2 if is_brief else _POINTS if claim.held else None):
        if (point and seconds_left() < reserve) or sum(isinstance(one, Doubted) for one in verdicts) == _UNCONFIRMED:
            break
        verdicts.append(_at(claim, sides, point, precisions))
        if verdicts[-1].status == "refuted":
            return verdicts[-1]
    for kind in Doubted, UndefinedSide:
        if (found := next((one for one in verdicts if isinstance(one, kind)), None)) is not None:
            return found
    return _agreement(claim, verdicts, unproved)


def _agreement(claim: Subclaim, verdicts: list[Verdict], unproved: str) -> Verdict:
    agreed = sum(one.status in ("proved", "numeric") for one in verdicts)
    if agreed and (doubt := _cancelled(claim)) is not None:
        return Verdict("unknown", f"no counterexample was found, but {doubt} may be undefined")
    if not claim.symbols and verdicts and verdicts[0].reason:
        return Verdict(verdicts[0].status, f"{verdicts[0].reason}. It is not proved: {unproved}")
    if not agreed:
        return Verdict("unknown", unproved)
    return Verdict(
        "numeric", f"it holds at {agreed} points, to at least {DIGITS[0]} digits. It is not proved: {unproved}"
    )


def _cancelled(claim: Subclaim) -> sp.Basic | None:
    """A typed part that the digits never saw, and that is not shown to have a value."""
    for side in claim.question.sides.values():
        for need, part in cancelled_needs(side, claim.question.twins, claim.facts).items():
            if not signs.prove(need, claim.facts):
                return part
    return None


def _at(claim: Subclaim, sides: list[sp.Expr], point: Point, precisions: tuple[int, ...]) -> Verdict:
    if claim.held and any(abs(value) > 1000 for value in point.values()):
        return Verdict("unknown")
    witness = claim.question.as_typed(point)
    exact = _examined(claim, witness, 0, min(2, seconds_left() / 6) if point else seconds_left() / 4)
    if exact.status == "proved" and not point:
        return Verdict("numeric", "the values of the sides, worked out term by term, are as claimed")
    if exact.status != "unknown" or isinstance(exact, UndefinedSide):
        return exact
    if not sides:
        return Verdict("unknown")
    seen = _by_digits(claim, sides, point, precisions)
    if not isinstance(seen, Doubted):
        return seen
    bounded = _examined(claim, witness, seen.digits, min(seconds_left() / (3 if point else 1.3), _PATIENCE))
    return bounded if bounded.status == "refuted" else seen


def _examined(claim: Subclaim, witness: dict[Any, Any], digits: int, seconds: float) -> Verdict:
    try:
        return attempt(examine, claim.question, witness, digits, seconds=min(seconds, _PATIENCE))
    except TimeLimit:
        return Verdict("unknown")


def _by_digits(claim: Subclaim, sides: list[sp.Expr], point: Point, precisions: tuple[int, ...]) -> Verdict:
    verdict, question = Verdict("unknown", "time ran out for the digits"), claim.question
    witness = question.as_typed(point)
    for digits in precisions:
        try:
            seconds = min(seconds_left() / (3 if witness else 1.5), _PATIENCE if digits > DIGITS[0] else 1e6)
            left, right = attempt(evaluate_all, sides, digits, at=point, seconds=seconds)
        except NoValue as reason:
            return undefined(f"a side is undefined: {reason}", witness)
        except (Inconclusive, InputError) as reason:
            return verdict if verdict.status == "numeric" else Verdict("unknown", f"no digits could be had: {reason}")
        sign = _separation(left, right, digits)
        values = f"the left side is {mpmath.nstr(left, 15)} and the right side is {mpmath.nstr(right, 15)}"
        if sign and not question.holds_if(sign):
            gap = mpmath.nstr(abs(mpmath.fsub(left, right, prec=64)), 3)
            seen = (
                f"it looks false: to {digits} digits {values}, which differ by {gap}. "
                "But those digits rest on an estimated error, and no rigorous bound confirmed them"
            )
            return Doubted("unknown", seen, witness=witness or None, digits=digits)
        if sign:
            return Verdict("numeric", values)
        if mpmath.isinf(left):
            return Verdict("unknown", f"both sides evaluate to {left}")
        verdict = Verdict("numeric" if question.holds_if(0) else "unknown", f"the sides agree to {digits} digits")
    return verdict


def _separation(left: Any, right: Any, digits: int) -> int:
    """The sign of left - right, or 0 if the digits do not tell. A side given as 0 is only known to be tiny."""
    if mpmath.isinf(left) or mpmath.isinf(right):
        return int(left > right) - int(left < right)
    gap = mpmath.fsub(left, right, prec=4 * digits)
    scale = max(abs(left), abs(right), 0 if left and right else 1)
    return int(mpmath.sign(gap)) if abs(gap) > scale * mpmath.mpf(10) ** (3 - digits) else 0
