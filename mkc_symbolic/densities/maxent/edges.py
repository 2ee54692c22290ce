"""The edge of the multipliers' domain. A feature that outgrows the others can have a multiplier of one sign at most.

Newton's method cannot end there, so the problem is solved without that feature, and its mean is then looked at.
"""

from collections.abc import Sequence
from contextlib import suppress

import mpmath
import sympy as sp

from ...analysis.integrate import integral
from ...bounded import attempt
from ...errors import Inconclusive, InputError
from ...limits import QUICK_SYMPY_SECONDS
from ...numerics import evaluate, evaluate_all
from ...numerics.wording import text
from ...supports import space_of
from ...terms import Points
from . import exact, newton
from .moments import MomentProblem
from .newton import DIGITS, as_rational

NO_FINITE_MASS = "the entropy has no maximum: no multipliers give a finite mass. Add a moment such as x**2, or a base"
_FAR = sp.Integer(10) ** 9
_U = sp.Dummy(positive=True)


def exactly(problem: MomentProblem) -> exact.Found | None:
    """Exact multipliers, of which those of the fastest features are 0."""
    order = by_growth(problem)
    subsets = [order[:count] for count in reversed(range(len(order)))]
    if len(problem.base.variables) > 1:  # each variable has its own fastest feature
        subsets[1:1] = [[place for place in order if place != out] for out in reversed(order[:-1])]
    for kept in subsets:
        with suppress(Inconclusive):
            if found := _solved(problem.keeping(kept)):
                values, where = with_zeros(problem, kept, found[0]), found[1]
                if exact.has_moments(problem, values, where):
                    return values, where
                if len(problem.base.variables) == 1:
                    fits = not problem.parameters and has_means(problem, values, order[-1], is_exact=True)
                    return (values, where) if fits else None
    return None


def numerically(problem: MomentProblem) -> list[mpmath.mpf]:
    """By Newton's method. It starts from the best point of the edge, since from elsewhere it can stall against that."""
    *kept, fastest = by_growth(problem)
    barred = barred_signs(problem, fastest)
    if len(barred) == 2 and not kept and problem.total([0]) is sp.oo:
        raise InputError(NO_FINITE_MASS)
    starts: list[Sequence[mpmath.mpf] | None] = [None]
    failure = None
    if barred and kept:
        try:
            on_edge = with_zeros(problem, kept, numerically(problem.keeping(kept)))
        except (Inconclusive, InputError) as reason:
            failure = reason
        else:
            if has_means(problem, on_edge, fastest, is_exact=False):
                return on_edge
            starts.insert(0, on_edge)
    for start in starts if len(barred) < 2 else ():
        try:
            return newton.multipliers(problem, start)
        except Inconclusive as reason:
            failure = failure or reason
    raise failure or Inconclusive(
        f"the multiplier of {text(problem.names[fastest])} must be 0, and then its mean is missed"
    )


def _solved(problem: MomentProblem) -> exact.Found | None:
    mass = problem.partition
    if mass is sp.oo:
        return None
    return exact.by_solving(problem, mass) if problem.features else None if mass.has(sp.oo) else ([], sp.true)


def with_zeros(problem: MomentProblem, kept: Sequence[int], values: Sequence[sp.Expr]) -> list[sp.Expr]:
    known = dict(zip(sorted(kept), values, strict=True))
    return [known.get(place, sp.S.Zero) for place in range(len(problem.features))]


def has_means(problem: MomentProblem, values: Sequence[sp.Expr], fastest: int, is_exact: bool) -> bool:
    """Whether this member fits, but for rounding. If it shows that no member does, that is an error."""
    weight = problem.base.expr * problem.tilt(values if is_exact else [as_rational(v) if v else 0 for v in values])
    bodies = (weight * feature for feature in (sp.S.One, *problem.features))
    numbers = evaluate_all((integral(body, problem.base.supports) for body in bodies), DIGITS + 4)
    mass, *totals = (sp.Float(number, DIGITS + 4) for number in numbers)
    if not all(total.is_finite for total in (mass, *totals)):
        return False
    means = [total / mass for total in totals]
    share = max(problem.rounding.last_bits, sp.Rational(1, 10 ** (DIGITS - 2)))
    gaps = [(moment - mean).evalf(DIGITS) for mean, moment in zip(means, problem.moments, strict=True)]
    missed = [n for n, gap in enumerate(gaps) if abs(gap) > share * (abs(problem.moments[n]) or 1)]
    if missed == [fastest] and (1 if gaps[fastest] > 0 else -1) in barred_signs(problem, fastest):
        name = text(problem.names[fastest])
        raise InputError(
            f"the entropy has no maximum: it approaches its bound without reaching it. The best law for the other "
            f"moments gives {name} the mean {means[fastest].evalf(8)}, and a multiplier that would move that towards "
            f"{text(problem.moments[fastest])} makes the mass infinite. Leave {name} out, or bound the support"
        )
    return not missed and (not is_exact or bool(problem.rounding.tolerance))


def by_growth(problem: MomentProblem) -> list[int]:
    """The places of the features, with the one that is largest near the ends of the supports last."""
    values, paths = dict.fromkeys(problem.parameters, 1), {x: _paths(s) for x, s in problem.base.supports.items()}
    plain = {symbol: sp.Dummy(real=True) for symbol in (*values, *paths)}

    def size(feature: sp.Expr) -> float:
        sizes = [0]
        for end in 0, -1:
            with suppress(Inconclusive, InputError):
                point = values | {x: path[end].xreplace({**values, _U: _FAR}) for x, path in paths.items()}
                sizes.append(abs(evaluate(feature.xreplace(plain), 3, at={plain[s]: v for s, v in point.items()})))
        return max(sizes)

    return sorted(range(len(problem.features)), key=lambda place: size(problem.features[place]))


def _paths(support: sp.Basic) -> list[sp.Expr]:
    """To the two ends of a support, as ``_U`` grows."""
    if isinstance(space := space_of(support), Points):
        return list(space.args)
    ends = zip(space.args, (1, -1), strict=True)
    return [-side * _U if end.is_infinite else end + side * int(not space.is_counting) / _U for end, side in ends]


def barred_signs(problem: MomentProblem, place: int) -> set[int]:
    """The signs of this feature's multiplier for which the mass is infinite, whatever the other multipliers are."""
    if len(problem.base.variables) > 1 or problem.parameters:
        return set()
    ((var, support),), signs = problem.base.supports.items(), set()
    others = [*problem.features[:place], *problem.features[place + 1 :], sp.log(problem.base.expr)]
    for path in (path for path in _paths(support) if path.has(_U)):
        top, *rest = (term.xreplace({var: path}) for term in (problem.features[place], *others))
        growth = _limit(top / sp.log(_U))
        if growth in (sp.oo, -sp.oo) and all(_limit(term / top) == 0 for term in rest):
            signs.add(1 if growth is sp.oo else -1)
    return signs


def _limit(term: sp.Expr) -> sp.Expr | None:
    try:
        return attempt(sp.limit, term, _U, sp.oo, seconds=QUICK_SYMPY_SECONDS)
    except Exception:  # sympy fails in many ways, and each means only that the limit is not known
        return None
