"""Numeric multipliers: Newton's method on the dual, until its step is below the last digit."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, product

import mpmath
import sympy as sp
from mpmath import matrix, mpf

from ...analysis.integrate import integral
from ...errors import Inconclusive
from ...limits import NEWTON_STEPS
from ...numerics import evaluate_all
from .moments import MomentProblem

DIGITS = 30
WORKING = 2 * DIGITS
_HALVINGS = 24
Means = Callable[[matrix, Sequence[tuple[int, ...]], int], list[mpf]]  # totals of products of the centred features


def multipliers(problem: MomentProblem, start: Sequence[mpf] | None = None) -> list[mpf]:
    """Right to ``DIGITS + 4`` digits, or to as many decimal places if they are small."""
    with mpmath.workdps(WORKING):
        size = len(problem.features)
        totals = _summed(problem) if problem.states else _integrated(problem)
        singles, pairs = [(j,) for j in range(size)], [(j, k) for j in range(size) for k in range(j + 1)]
        nu = _start(totals, problem) if start is None else matrix(start)
        digits = 8
        for _ in range(NEWTON_STEPS):
            mass, *first = totals(nu, [(), *singles], digits)
            mean = matrix(first) / mass
            second = dict(zip(pairs, totals(nu, pairs, min(digits, 20)), strict=True))
            covariance = matrix([[second[max(j, k), min(j, k)] for k in range(size)] for j in range(size)])
            try:
                step = -mpmath.lu_solve(covariance / mass - mean * mean.T, mean)
            except ZeroDivisionError:
                break
            change = max(abs(delta) / max(abs(value), 1) for delta, value in zip(step, nu, strict=True))
            if digits > DIGITS + 4 and change < mpf(10) ** -(DIGITS + 4):
                return [mpmath.chop(value, mpf(10) ** -(DIGITS + 4)) for value in nu + step]
            decrement = -(mean.T * step)[0]
            nu = _descended(totals, nu, step, mass, decrement)
            digits = int(min(max(digits, 8 - 2 * mpmath.log10(max(abs(decrement), 1e-99))), DIGITS + 14))
    raise Inconclusive(
        "the multipliers do not settle: the moments may be on or past the edge of what the features allow, "
        "or the entropy may approach its bound without reaching it"
    )


def _mass(totals: Means, nu: matrix) -> mpf:
    try:
        return totals(nu, [()], 8)[0]
    except Inconclusive:
        return mpmath.inf


def _start(totals: Means, problem: MomentProblem) -> matrix:
    """In the units of the moments if it can be; but a power law has a mass only once its exponent is large."""
    size = len(problem.features)
    units = [1 / max(abs(float(moment)), 1) for moment in problem.moments]
    starts = (
        tuple(sign * scale for sign, scale in zip(signs, scales, strict=True))
        for scales in (units, [4] * size)
        for signs in _sign_patterns(size)
    )
    for start in dict.fromkeys(starts):
        if 0 < _mass(totals, nu := matrix(start)) < mpmath.inf:
            return nu
    raise Inconclusive(
        "no multipliers were found that give a finite mass, so the entropy may have no maximum: "
        "add a moment such as x**2, or a base"
    )


def _sign_patterns(size: int) -> Iterator[list[int]]:
    yield [0] * size
    for count in range(1, min(size, 3) + 1):
        for places, signs in product(combinations(reversed(range(size)), count), product((-1, 1), repeat=count)):
            yield [dict(zip(places, signs, strict=True)).get(j, 0) for j in range(size)]


def _descended(totals: Means, nu: matrix, step: matrix, mass: mpf, decrement: mpf) -> matrix:
    for _ in range(_HALVINGS):
        reached = _mass(totals, nu + step)
        if reached < mass or (decrement < 1e-5 and reached < mpmath.inf):  # so small a gain is below the digits used
            return nu + step
        step = step / 2
    raise Inconclusive("the entropy seems to approach its bound without reaching it: no member of the family fits")


def as_rational(number: mpf, digits: int = WORKING) -> sp.Rational:
    return sp.Rational(mpmath.nstr(number, digits))


def _summed(problem: MomentProblem) -> Means:
    assert problem.states is not None
    rows = [[mpf(entry.evalf(WORKING)) for entry in problem.row(state)] for state in problem.states]
    masses = [mpf(mass.evalf(WORKING)) for mass in problem.states.values()]
    columns = list(zip(*rows, strict=True))

    def totals(nu: matrix, products: Sequence[tuple[int, ...]], digits: int) -> list[mpf]:
        at = list(nu)
        weights = [mass * mpmath.exp(mpmath.fdot(at, row)) for mass, row in zip(masses, rows, strict=True)]
        scaled: dict[tuple[int, ...], list[mpf]] = {(): weights} | {
            (j,): list(map(mpmath.fmul, weights, columns[j])) for j, *_ in filter(None, products)
        }
        return [mpmath.fdot(scaled[one[1:]], columns[one[0]]) if one else mpmath.fsum(weights) for one in products]

    return totals


def _integrated(problem: MomentProblem) -> Means:
    def totals(nu: matrix, products: Sequence[tuple[int, ...]], digits: int) -> list[mpf]:
        at = [as_rational(value, digits + 6) for value in nu]
        shift = mpmath.exp(-mpf(sp.Add(*map(sp.Mul, at, problem.moments)).evalf(WORKING)))
        weight = problem.base.expr * problem.tilt(at)
        # With the mass added in, no total is near 0, where it would take many digits to get any.
        bodies = [weight * (1 + sp.Mul(*(problem.centred[j] for j in one)) if one else 1) for one in [(), *products]]
        mass, *values = evaluate_all((integral(body, problem.base.supports) for body in bodies), digits)
        return [shift * (value - mass if one else mass) for one, value in zip(products, values, strict=True)]

    return totals
