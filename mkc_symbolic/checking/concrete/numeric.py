"""The last resort for a concrete claim: its instances at exact points, first exactly and then by their digits."""

from dataclasses import dataclass
from functools import partial
from itertools import islice
from math import inf

import mpmath
import sympy as sp

from ...analysis import signs
from ...analysis.signs.points import Point
from ...bounded import within
from ...errors import Inconclusive, InputError
from ...limits import (
    CHECK_DIGITS,
    CHECK_DOUBTED_POINTS,
    CHECK_POINTS,
    CHECK_PROOF_STEPS,
    CHECK_SAMPLING_STEPS,
    SEARCH_STEPS,
    TRIAL_STEPS,
)
from ...numerics import evaluate_all
from ...numerics.failures import Undefined as NoValue
from ..finding import Finding, UndefinedSide, searched, undefined
from ..sides.domain import cancelled_needs
from ..sides.rewriting import translated
from ..witnesses.examination import examine
from .subclaim import Subclaim


@dataclass(frozen=True)
class Doubted(Finding):
    """An "unknown" where the digits say that the claim is false."""

    digits: int = CHECK_DIGITS[0]


def by_instances(claim: Subclaim, unproved: str, is_brief: bool = False) -> Finding:
    """``unproved`` says why the claim was not decided exactly."""
    question = claim.question
    try:
        sides = [translated(side, question.twins) for side in question.sides.values()]
    except Inconclusive:
        sides = []
    gap = (sides[0] - sides[1]).xreplace(dict.fromkeys(claim.names, sp.S.One)) if sides else sp.S.Zero
    precisions, findings = CHECK_DIGITS[: 1 if is_brief or claim.symbols else None], []
    points = claim.points(gap) if claim.symbols else iter([{}])

    def sample() -> None:
        for point in islice(points, 2 if is_brief else CHECK_POINTS if claim.held else None):
            findings.append(_at(claim, sides, point, precisions))
            if (
                findings[-1].status == "refuted"
                or sum(isinstance(one, Doubted) for one in findings) == CHECK_DOUBTED_POINTS
            ):
                break

    searched(CHECK_SAMPLING_STEPS if claim.symbols else inf, sample)
    if findings and findings[-1].status == "refuted":
        return findings[-1]
    for kind in Doubted, UndefinedSide:
        if (found := next((one for one in findings if isinstance(one, kind)), None)) is not None:
            return found
    return _agreement(claim, findings, unproved)


def _agreement(claim: Subclaim, findings: list[Finding], unproved: str) -> Finding:
    agreed = sum(one.status in ("proved", "numeric") for one in findings)
    if agreed and (doubt := _cancelled(claim)) is not None:
        return Finding("unknown", f"no counterexample was found, but {doubt} may be undefined")
    if not claim.symbols and findings and findings[0].reason:
        return Finding(findings[0].status, f"{findings[0].reason}. It is not proved: {unproved}")
    if not agreed:
        return Finding("unknown", unproved)
    return Finding(
        "numeric", f"it holds at {agreed} points, to at least {CHECK_DIGITS[0]} digits. It is not proved: {unproved}"
    )


def _cancelled(claim: Subclaim) -> sp.Basic | None:
    """A typed part that the digits never saw, and that is not shown to have a value."""
    for side in claim.question.sides.values():
        for need, part in cancelled_needs(side, claim.question.twins, claim.context).items():
            if not signs.prove(need, claim.context):
                return part
    return None


def _at(claim: Subclaim, sides: list[sp.Expr], point: Point, precisions: tuple[int, ...]) -> Finding:
    if claim.held and any(abs(value) > 1000 for value in point.values()):
        return Finding("unknown")
    witness = claim.question.as_typed(point)
    exact = searched(TRIAL_STEPS if point else SEARCH_STEPS, examine, claim.question, witness) or Finding("unknown")
    if exact.status == "proved" and not point:
        return Finding("numeric", "the values of the sides, worked out term by term, are as claimed")
    if exact.status != "unknown" or isinstance(exact, UndefinedSide):
        return exact
    if not sides:
        return Finding("unknown")
    seen = _by_digits(claim, sides, point, precisions)
    if not isinstance(seen, Doubted):
        return seen
    bounded = searched(SEARCH_STEPS if point else CHECK_PROOF_STEPS, examine, claim.question, witness, seen.digits)
    return bounded if bounded and bounded.status == "refuted" else seen


def _by_digits(claim: Subclaim, sides: list[sp.Expr], point: Point, precisions: tuple[int, ...]) -> Finding:
    finding, question = Finding("unknown", "no digits were asked for"), claim.question
    witness = question.as_typed(point)
    for digits in precisions:
        try:
            steps = CHECK_PROOF_STEPS if digits == CHECK_DIGITS[0] and not point else SEARCH_STEPS
            left, right = within(steps, partial(evaluate_all, sides, digits, at=point))
        except NoValue as reason:
            return undefined(f"a side is undefined: {reason}", witness)
        except (Inconclusive, InputError) as reason:
            return finding if finding.status == "numeric" else Finding("unknown", f"no digits could be had: {reason}")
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
            return Finding("numeric", values)
        if mpmath.isinf(left):
            return Finding("unknown", f"both sides evaluate to {left}")
        finding = Finding("numeric" if question.holds_if(0) else "unknown", f"the sides agree to {digits} digits")
    return finding


def _separation(left: mpmath.mpf, right: mpmath.mpf, digits: int) -> int:
    """The sign of left - right, or 0 if the digits do not tell. A side given as 0 is only known to be tiny."""
    if mpmath.isinf(left) or mpmath.isinf(right):
        return int(left > right) - int(left < right)
    gap = mpmath.fsub(left, right, prec=4 * digits)
    scale = max(abs(left), abs(right), 0 if left and right else 1)
    return int(mpmath.sign(gap)) if abs(gap) > scale * mpmath.mpf(10) ** (3 - digits) else 0
