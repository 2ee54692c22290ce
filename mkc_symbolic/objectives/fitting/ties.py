"""Newton's method stalls at a condition that ties parameters together. This slides along it."""

import numpy as np
from scipy.optimize import Bounds, minimize

from .curvature import Axes, axes_at
from .data import Array
from .newton import Minimum, newton
from .risk import Point, Risk

_ROUNDS = 16  # each works in the units of the place that it starts from


def against_ties(risk: Risk, minimum: Minimum) -> Minimum:
    point, axes, region = minimum.point, minimum.curvature.axes, risk.region
    if minimum.converged or not region.gaps(point.theta).size:
        return minimum
    for _ in range(_ROUNDS):
        scale, slack = _units(risk, point, axes)
        unit, margin = np.max(point.spread * scale), max(1e-10, 2 * np.max(np.abs(np.spacing(point.theta)) / scale))
        moved, is_stopped = _slid(risk, point, scale, slack, unit, margin)
        gain, point = point.value - moved.value, moved
        if gain <= 10 * margin * unit:
            break
        axes = axes_at(risk, point)
    if (inside := newton(risk, point)).converged:
        return inside
    moves = np.diag(scale * max(1e-7, 30 * margin))
    blocked = np.array([not all(region.contains(point.theta + side * move) for side in (1, -1)) for move in moves])
    if not (is_stopped and gain <= 10 * margin * unit and blocked.any()):
        return inside
    rest = newton(risk, point, still=blocked)
    return Minimum(rest.point, rest.curvature, blocked | rest.at_edge, rest.converged, is_on_tie=True)


def _units(risk: Risk, point: Point, axes: Axes) -> tuple[Array, Array]:
    """Of the parameters and of the gaps. A parameter that is only in the conditions takes its unit from them."""
    theta, gaps = point.theta, risk.region.gaps
    steps = np.maximum(axes.scale / 1e3, 1e-9 * np.abs(theta))
    steps = np.where(axes.idle, np.maximum(steps, 1e-9 * np.abs(gaps(theta)).max()), steps)
    slopes = np.abs([gaps(theta + move) - gaps(theta) for move in np.diag(steps)]) / steps[:, None]
    slack = np.max(slopes * (axes.scale * ~axes.idle)[:, None], 0)
    slack = np.where(slack > 0, slack, np.max(slopes * axes.scale[:, None], 0) + 1e-300)
    borrowed = np.min(slack / slopes, 1)
    return np.where(axes.idle & np.isfinite(borrowed), borrowed, axes.scale), slack


def _slid(risk: Risk, point: Point, scale: Array, slack: Array, unit: float, margin: float) -> tuple[Point, bool]:
    """A lower point if there is one, and whether the search ended for want of a way down."""
    theta, region = point.theta, risk.region
    nudges = np.maximum(1e-7, 1e4 * np.abs(np.spacing(theta)) / scale)

    def objective(u: Array) -> tuple[float, Array]:
        means = risk.means(theta + scale * u)
        return (means[0] - point.value) / unit, means[1:] * scale / unit

    def gaps(u: Array) -> Array:
        return region.gaps(theta + scale * u) / slack - margin

    def slopes(u: Array) -> Array:
        return np.transpose([gaps(u + move) - gaps(u) for move in np.diag(nudges)]) / nudges

    result = minimize(
        objective,
        np.zeros_like(theta),
        jac=True,
        method="SLSQP",
        bounds=Bounds(*((region.clipped(side, theta) - theta) / scale for side in (region.lo, region.hi))),
        constraints={"type": "ineq", "fun": gaps, "jac": slopes},
        options={"ftol": 1e-14, "maxiter": 60},
    )
    is_stopped = result.status in (0, 8, 9)  # solved, no descent, or still circling at the level of rounding
    # Rounding may leave the result just outside.
    for short in (0, *np.geomspace(1e-12, 0.5, 12)):
        moved = risk.at(region.clipped(theta + scale * result.x * (1 - short), theta))
        if moved and moved.value <= point.value:
            return moved, is_stopped
    return point, is_stopped
