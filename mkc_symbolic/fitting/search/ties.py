"""Newton's method stalls at a condition that ties parameters together. This slides along it."""

import numpy as np
from scipy.optimize import Bounds, minimize, nnls

from ..data import Array
from ..problem.risk import Point, Risk
from .curvature import Axes, axes_at
from .newton import Minimum, newton

_LEAST_MARGIN = 1e-10  # by which a result stays inside, in units of the slack
_ROUNDS = 16  # each works in the units of the place that it starts from


def against_ties(risk: Risk, minimum: Minimum) -> Minimum:
    point, axes, region = minimum.point, minimum.curvature.axes, risk.region
    if minimum.converged or not region.gaps(point.theta).size:
        return minimum
    for _ in range(_ROUNDS):
        scale, slack = _units(risk, point, axes)
        unit, margin = (
            np.max(point.spread * scale),
            max(_LEAST_MARGIN, 2 * np.max(np.abs(np.spacing(point.theta)) / scale)),
        )
        moved = _slid(risk, point, scale, slack, unit, margin)
        gain, point = point.value - moved.value, moved
        if gain <= 10 * margin * unit:
            break
        axes = axes_at(risk, point)
    if (inside := newton(risk, point)).converged:
        return inside
    moves = np.diag(scale * max(1e-7, 30 * margin))
    blocked = np.array([not all(region.contains(point.theta + side * move) for side in (1, -1)) for move in moves])
    if not (blocked.any() and _is_held_back(risk, point, scale, slack, margin, blocked)):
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


def _slid(risk: Risk, point: Point, scale: Array, slack: Array, unit: float, margin: float) -> Point:
    """A lower point, if one is found."""
    theta, region = point.theta, risk.region
    first, slopes = _linearised(risk, theta, scale, slack)

    def objective(u: Array) -> tuple[float, Array]:
        means = risk.means(theta + scale * u)
        return (means[0] - point.value) / unit, means[1:] * scale / unit

    def gaps(u: Array) -> Array:
        # Far from 0 the gaps move in steps, on which a line search fails.
        is_smooth = margin <= _LEAST_MARGIN
        return (region.gaps(theta + scale * u) / slack if is_smooth else first + slopes @ u) - margin

    result = minimize(
        objective,
        np.zeros_like(theta),
        jac=True,
        method="SLSQP",
        bounds=Bounds(*((region.clipped(side, theta) - theta) / scale for side in (region.lo, region.hi))),
        constraints={"type": "ineq", "fun": gaps},
        options={"ftol": 1e-14, "maxiter": 60},
    )
    # Rounding may leave the result just outside.
    for short in (0, *np.geomspace(1e-12, 0.5, 12)):
        moved = risk.at(region.clipped(theta + scale * result.x * (1 - short), theta))
        if moved and moved.value <= point.value:
            return moved
    return point


def _linearised(risk: Risk, theta: Array, scale: Array, slack: Array) -> tuple[Array, Array]:
    """The gaps, and a line of slopes for each, in units of the slack and the scales."""
    steps = (theta + scale * np.clip(1e6 * np.max(np.abs(np.spacing(theta)) / scale), 1e-7, 1)) - theta
    first = risk.region.gaps(theta) / slack
    return first, np.transpose(
        [risk.region.gaps(theta + move) / slack - first for move in np.diag(steps)]
    ) * scale / steps


def _is_held_back(risk: Risk, point: Point, scale: Array, slack: Array, margin: float, blocked: Array) -> bool:
    """Whether the conditions that are tight balance the slope, as they do at a minimum (Karush, Kuhn and Tucker)."""
    gaps, slopes = _linearised(risk, point.theta, scale, slack)
    reach, axes = max(1e-7, 30 * margin), np.eye(len(scale))
    at_lo, at_hi = point.theta - risk.region.lo < reach * scale, risk.region.hi - point.theta < reach * scale
    normals = np.vstack([slopes[gaps < reach], axes[at_lo], -axes[at_hi]])[:, blocked]
    pull, size = (point.gradient * scale)[blocked], np.max(point.spread * scale)
    return bool(len(normals) and np.isfinite(normals).all() and nnls(normals.T, pull / size)[1] < 1e-4)
