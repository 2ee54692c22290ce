"""From several starts on part of the sample to one minimum on all of it."""

from itertools import islice
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize

from ...errors import InputError
from ...terms import Between
from .newton import Minimum, newton
from .problem import Problem
from .risk import Point, Risk
from .starts import starts


def minimise(problem: Problem, risk: Risk, given: dict[int, float], rows: Any) -> tuple[Minimum, Point]:
    """The best minimum found, and where its search began. ``rows`` are the user's, for naming one in an error."""
    costly = problem.loss.has(Between) or len(problem.symbols) > 30
    for part in (risk.thinned(max(250 if costly else 2000, 20 * len(problem.symbols))), risk):
        origins = filter(None, map(part.at, starts(problem, part, given)))
        found: list[tuple[Minimum, Point]] = []
        for origin in islice(origins, 1 if risk.is_quadratic else 8):
            found.append((_local(part, origin), origin))
            if _enough([minimum for minimum, _ in found], costly or bool(given)):
                break
        if found:
            best, origin = _best(found)
            if part.sample is risk.sample:
                return best, origin
            if best.is_strict and (point := risk.at(best.point.theta)):
                return _against_ties(risk, newton(risk, point, best.curvature)), origin
            if point := risk.at(origin.theta):
                return _local(risk, point), origin
    raise _no_start(problem, risk, given, rows)


def _enough(found: list[Minimum], thrifty: bool) -> bool:
    strict = [minimum.point for minimum in found if minimum.is_strict and not minimum.at_edge.any()]
    lowest = [point for point in strict if point.value <= min(p.value for p in strict) + 1e-9 * point.size]
    return len(lowest) >= (1 if thrifty else 3) or (thrifty and len(found) >= 3)


def _best(found: list[tuple[Minimum, Point]]) -> tuple[Minimum, Point]:
    """A true minimum is preferred to a run towards -oo, and of equal ones the first."""
    found = [pair for pair in found if pair[0].is_strict] or found
    lowest = min(minimum.point.value + 1e-9 * minimum.point.size for minimum, _ in found)
    return max((pair for pair in found if pair[0].point.value <= lowest), key=lambda pair: pair[0].converged)


def _local(risk: Risk, origin: Point) -> Minimum:
    if risk.is_quadratic:
        return _against_ties(risk, newton(risk, origin))
    minimum = newton(risk, _quasi_newton(risk, origin))
    if not minimum.is_strict:  # a long first step may have left the basin
        minimum = _best([(minimum, origin), (newton(risk, origin), origin)])[0]
    return _against_ties(risk, minimum)


def _quasi_newton(risk: Risk, origin: Point) -> Point:
    unit = origin.size or 1.0

    def objective(u: Any) -> tuple[float, Any]:
        theta, slopes = risk.region.outward(u)
        means = risk.means(theta) / unit if risk.region.contains(theta) else np.full(1, np.nan)
        return (means[0], means[1:] * slopes) if np.isfinite(means).all() else (np.inf, np.zeros_like(u))

    start = risk.region.inward(origin.theta)
    if not np.isfinite(start).all():
        return origin
    result = minimize(objective, start, jac=True, method="BFGS", options={"maxiter": 200, "gtol": 1e-5})
    point = risk.at(risk.region.outward(result.x)[0])
    return point if point and point.value <= origin.value else origin


def _against_ties(risk: Risk, minimum: Minimum) -> Minimum:
    """Newton's method stalls at a condition that ties parameters together; this slides along it."""
    theta, region, scale = minimum.point.theta, risk.region, minimum.curvature.scale
    if minimum.converged or not region.gaps(theta).size:
        return minimum
    unit = np.max(minimum.point.spread * scale)
    slack = np.max([np.abs(region.gaps(theta + move) - region.gaps(theta)) for move in np.diag(scale) / 1e3], 0) * 1e3

    def objective(u: Any) -> tuple[float, Any]:
        means = risk.means(theta + scale * u) / unit
        return means[0], means[1:] * scale

    result = minimize(
        objective,
        np.zeros_like(theta),
        jac=True,
        method="SLSQP",
        bounds=Bounds((region.lo - theta) / scale + 1e-12, (region.hi - theta) / scale - 1e-12),
        constraints={"type": "ineq", "fun": lambda u: region.gaps(theta + scale * u) / (slack + 1e-300) - 1e-10},
        options={"ftol": 1e-14, "maxiter": 200},
    )
    point = risk.at(theta + scale * result.x)
    stopped = result.success or result.status == 8  # it found no way down from where it began
    if not (stopped and point and point.value <= minimum.point.value + 1e-8 * unit):
        return minimum
    if (inside := newton(risk, point)).converged:
        return inside
    blocked = [not all(region.contains(point.theta + side * move) for side in (1, -1)) for move in np.diag(scale) / 1e7]
    return Minimum(point, inside.curvature, np.array(blocked), any(blocked))


def _no_start(problem: Problem, risk: Risk, given: dict[int, float], rows: Any) -> InputError:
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
