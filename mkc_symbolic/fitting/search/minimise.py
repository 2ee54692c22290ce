"""From several starts on part of the sample to one minimum on all of it."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.optimize import minimize

from ...errors import InputError
from ...terms import Deriv
from ..data import Array
from ..problem.breaks import Breaks, Roughness
from ..problem.risk import Point, Risk
from ..problem.unknowns import Unknowns
from .newton import Minimum, newton
from .rough_search import descend, lowest
from .starts import starts
from .ties import against_ties


@dataclass(frozen=True)
class Found:
    minimum: Minimum
    origin: Point  # the most plausible start
    roughness: Roughness


def minimise(problem: Unknowns, risk: Risk, given: dict[int, float], rows: Array) -> Found:
    """The best minimum found. ``rows`` are the user's, for naming one in an error."""
    breaks = Breaks(problem)
    costly = problem.is_approximate or len(problem.symbols) > 30 or (problem.loss.has(Deriv) and breaks.hidden.any())
    part = risk.thinned(max(250 if costly else 2000, 20 * len(problem.symbols)))
    origins = filter(None, map(risk.at, starts(problem, part, given)))
    if not breaks or (first := next(origins, None)) is None:
        minimum, origin = _smooth_minimum(problem, risk, part, given, rows, costly)
        return Found(minimum, origin, breaks.roughness(part, minimum.point.theta))
    if breaks.hidden.any() or breaks.roughness(part, first.theta).rough.any():
        candidates = [first, *islice(origins, 0 if costly or given else 3)]
    else:
        minimum, origin = _smooth_minimum(problem, risk, part, given, rows, costly)
        roughness = breaks.roughness(part, minimum.point.theta)
        if minimum.is_strict and not roughness.rough.any():
            return Found(minimum, origin, roughness)
        first, candidates = origin, [minimum.point, first]
    return _rough_minimum(risk, part, breaks, first, candidates)


def _rough_minimum(risk: Risk, part: Risk, breaks: Breaks, origin: Point, candidates: list[Point]) -> Found:
    nothing = np.zeros(len(origin.theta), bool)
    theta = min((descend(part, candidate.theta, nothing) for candidate in candidates), key=risk.value)
    theta = descend(risk, theta, nothing) if part.sample is not risk.sample else theta
    roughness = breaks.roughness(risk if breaks.hidden.any() else part, theta)
    point = risk.at(theta := lowest(risk, breaks, roughness, theta))
    # A slope may be infinite just at a cusp.
    point = point or risk.at(theta + roughness.rough * np.maximum(np.abs(np.spacing(theta)), 1e-100)) or origin
    minimum = newton(risk, point, still=roughness.rough)
    if not roughness.rough.any():
        return Found(against_ties(risk, minimum), origin, roughness)
    theta, region, reach = minimum.point.theta, risk.region, 1e-7 * roughness.scale
    at_edge = roughness.rough & (np.minimum(theta - region.lo, region.hi - theta) <= reach)
    beside = [theta + side * move for move in np.diag(reach) for side in (1, -1)]
    is_stalled = any(region.in_box(one) and not region.contains(one) for one in beside)
    minimum = replace(minimum, at_edge=minimum.at_edge | at_edge, converged=minimum.converged and not is_stalled)
    return Found(minimum, origin, roughness)


def _smooth_minimum(
    problem: Unknowns, risk: Risk, thinned: Risk, given: dict[int, float], rows: Array, costly: bool
) -> tuple[Minimum, Point]:
    for part in (thinned, risk):
        origins = filter(None, map(part.at, starts(problem, part, given)))
        found: list[Minimum] = []
        tried: list[Point] = []
        for origin in islice(origins, 1 if risk.is_quadratic else 8):
            found, tried = [*found, _local(part, origin)], [*tried, origin]
            if _enough(found, 1e-9 * tried[0].size, costly or bool(given)):
                break
        if found:
            best = _best(found)
            if part.sample is risk.sample:
                return best, tried[0]
            if best.is_strict and (point := risk.at(best.point.theta)):
                return against_ties(risk, newton(risk, point, best.curvature)), tried[0]
            if point := risk.at(next(one for one, end in zip(tried, found, strict=True) if end is best).theta):
                return _local(risk, point), tried[0]
    raise _no_start(problem, risk, given, rows)


def _enough(found: list[Minimum], close: float, thrifty: bool) -> bool:
    """Whether three searches agree, or if ``thrifty`` one has ended well."""
    if thrifty:
        return len(found) >= 3 or any(minimum.is_strict and not minimum.at_edge.any() for minimum in found)
    best = _best(found)
    close = 1e-9 * best.point.size if best.is_strict else close
    alike = [one for one in found if abs(one.point.value - best.point.value) <= close + _rounding(one)]
    return len(alike) >= 3


def _rounding(minimum: Minimum) -> float:
    return float(np.linalg.norm(minimum.curvature.axes.grain[0])) if minimum.is_strict else 0.0


def _best(found: list[Minimum]) -> Minimum:
    """A true minimum is preferred to a run towards -oo, and of equal ones the first."""
    found = [minimum for minimum in found if minimum.is_strict] or found
    least = min(minimum.point.value + 1e-9 * minimum.point.size for minimum in found)
    return max((minimum for minimum in found if minimum.point.value <= least), key=lambda minimum: minimum.converged)


def _local(risk: Risk, origin: Point) -> Minimum:
    if risk.is_quadratic:
        return against_ties(risk, newton(risk, origin))
    minimum = newton(risk, _quasi_newton(risk, origin))
    if not minimum.is_strict:  # a long first step may have left the basin
        minimum = _best([minimum, newton(risk, origin)])
    return against_ties(risk, minimum)


def _quasi_newton(risk: Risk, origin: Point) -> Point:
    unit, region = origin.size or 1.0, risk.region
    start, is_bounded = region.inward(origin.theta), np.isfinite(region.lo) | np.isfinite(region.hi)
    if not np.isfinite(start).all():
        return origin
    # The coordinate of a bounded parameter is a logarithm, which has no units.
    scale = np.where(is_bounded | (origin.spread < 1e-13 * unit), 1, unit / origin.spread)

    def objective(u: Array) -> tuple[float, Array]:
        theta, slopes = region.outward(start + scale * u)
        means = risk.means(theta) / unit if region.contains(theta) else np.full(1, np.nan)
        return (means[0], means[1:] * slopes * scale) if np.isfinite(means).all() else (np.inf, np.zeros_like(u))

    result = minimize(objective, 0 * start, jac=True, method="BFGS", options={"maxiter": 200, "gtol": 1e-5})
    point = risk.at(region.outward(start + scale * result.x)[0])
    return point if point and point.value <= origin.value else origin


def _no_start(problem: Unknowns, risk: Risk, given: dict[int, float], rows: Array) -> InputError:
    theta = risk.region.outward(np.full(len(problem.symbols), 0.5))[0]
    theta[list(given)] = list(given.values())
    if given and not risk.region.contains(theta):
        return InputError("start breaks the parameters' assumptions or the model's `where`")
    bad = ~np.isfinite(risk.scores(theta, rows)).all(0)
    if bad.any() and not bad.all():
        row = np.argmax(bad)
        return InputError(
            f"the loss is not finite at row {row} of the data, {rows[row]}: the model may be 0 or infinite there"
        )
    return InputError("no parameters were found at which the loss is finite: pass start={symbol: value}")
