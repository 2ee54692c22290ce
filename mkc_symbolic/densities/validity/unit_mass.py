"""Whether a mass is 1."""

from collections.abc import Iterable
from contextlib import suppress

import sympy as sp

from ...analysis import signs
from ...analysis.abstract import has_undefined
from ...analysis.context import Context, cases
from ...analysis.forms.compaction import compact
from ...analysis.probing import sample_points
from ...analysis.relations import STATED, as_facts, gap_of
from ...bounded import within
from ...errors import Inconclusive, InputError, TimeLimit
from ...limits import QUICK_STEPS, SEARCH_STEPS
from ...numerics import evaluate
from ...numerics.wording import text
from ...terms import Eq, Int, NonNegative, Proposition, free
from ...verdict import Verdict

_PROBES = 6
# A mass with no closed form is compared with 1 to each number of digits in turn, within so many steps.
_DIGITS = {40: SEARCH_STEPS, 150: QUICK_STEPS, 600: QUICK_STEPS}


def weakest(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: ("proved", "conditional", "numeric", "unknown").index(verdict.status))


def unit_mass(mass: sp.Expr, context: Context) -> Verdict:
    """Proved, numeric or unknown; or refuted, with the mass as its reason and the parameters as its witness."""
    if mass == 1:
        return Verdict("proved")
    if has_undefined(mass):
        return Verdict("unknown", f"its mass is {text(mass)}, which is not known to be 1")
    verdicts = []
    for value, known in _branches(mass, context):
        verdicts.append(_without_branches(value, known))
        if verdicts[-1].status == "refuted":
            return verdicts[-1]
    return weakest(verdicts)


def is_near_one(mass: sp.Expr, context: Context, tolerance: sp.Rational) -> bool:
    """Whether the mass is within the tolerance of 1; if it has parameters, at all those tried or searched."""
    if mass.is_Rational:
        return bool(abs(mass - 1) <= tolerance)
    for value, known in _branches(mass, context):
        points = [*sample_points([value], known, _PROBES, generic=True), *sample_points([value], known, _PROBES)]
        if free(value) and not value.has(Int, sp.oo, sp.Piecewise):
            with suppress(TimeLimit):
                near = NonNegative(tolerance**2 - (value - 1) ** 2)
                points += filter(None, [within(SEARCH_STEPS, signs.counterexample, near, known)])
        digits = tolerance.q.bit_length() // 3 + 6
        try:
            numbers = [_number(value, digits, SEARCH_STEPS, at) for at in points]
        except Inconclusive:
            return False
        if not numbers or any(abs(number - 1) > tolerance for number in numbers):
            return False
    return True


def _branches(mass: sp.Expr, context: Context) -> list[tuple[sp.Expr, Context]]:
    """Each value, with facts that describe a part of the parameters on which it is taken."""
    mass = sp.piecewise_fold(mass) if mass.has(sp.Piecewise) and not mass.has(Int) else mass
    if not isinstance(mass, sp.Piecewise):
        return [(mass, context)]
    found = []
    for value, when in cases(mass):
        for case in sp.Or.make_args(sp.to_dnf(when)) if value != 1 else ():
            if (extra := as_facts(case)) is None:
                return [(mass, context)]
            if not _contradictory(extra, context):
                found.append((value, context.given(*extra)))
    return found or [(sp.S.One, context)]


def _contradictory(extra: list[Proposition], context: Context) -> bool:
    return any(context.given(*extra[:n]).signs(gap_of(f)).isdisjoint(STATED[type(f)]) for n, f in enumerate(extra))


def _without_branches(mass: sp.Expr, context: Context) -> Verdict:
    closed = not mass.has(Int, sp.oo, sp.Piecewise)
    if closed and (compact(mass - 1, context) == 0 or signs.prove(Eq(mass, 1), context)):
        return Verdict("proved")
    points = list(sample_points([mass], context, _PROBES if closed else 2, generic=True))
    if not mass.has(Int):
        points += sample_points([mass], context, _PROBES)
        points += filter(None, [signs.counterexample(Eq(mass if closed else 0, 1), context)])
    agreed = []
    for point in points:
        value = mass.xreplace(point)
        shown, digits = _difference_from_one(value)
        if shown:
            return Verdict("refuted", shown, witness=point)
        agreed.append(digits)
    if not agreed or not min(agreed):
        return Verdict("unknown", "its mass could not be computed")
    place = " at the parameters tried" if points != [{}] else ""
    return Verdict("numeric", f"its mass is 1 to {min(agreed)} digits{place}")


def _difference_from_one(value: sp.Expr) -> tuple[str, int]:
    """The mass in words if it differs from 1, and else the number of digits to which it agrees."""
    if value.is_Rational or value is sp.oo:
        return ("", max(_DIGITS)) if value == 1 else (_in_words(value, value - 1), 0)
    agreed = 0
    for digits, steps in _DIGITS.items():
        try:
            number = _number(value, digits, steps, {})
        except (Inconclusive, InputError):  # it may have no value at a point that only an Or in `where` rules out
            break
        if abs(number - 1) > sp.Rational(10) ** (2 - digits):
            return _in_words(value, number - 1), 0
        agreed = digits - 2
    if not value.has(Int) and Context().sign(value - 1) in ("positive", "negative"):
        return text(value), 0
    return "", agreed


def _number(value: sp.Expr, digits: int, steps: int, at: dict[sp.Symbol, sp.Expr]) -> sp.Float:
    return sp.Float(within(steps, lambda: evaluate(value, digits, at=at)), digits)


def _in_words(value: sp.Expr, excess: sp.Expr) -> str:
    if excess is sp.oo:
        return "oo"
    if len(exact := text(value)) <= 12:
        return exact
    size = str(sp.N(abs(excess), 3))
    rounded = f"1 {'+' if excess > 0 else '-'} {size}" if abs(excess) < 1e-4 else str(sp.N(excess + 1, 8))
    return f"about {rounded}" if value.has(Int) or len(exact) > 60 or "≈" in exact else f"{exact}, about {rounded}"
