"""Standard errors, and what a user must be told about a fit."""

from typing import Any

import numpy as np

from .newton import Minimum, curvature_at
from .problem import Problem
from .risk import Point, Risk


def sandwich(risk: Risk, minimum: Minimum) -> tuple[Any, Any]:
    """The covariance H^-1 J H^-1 / n, and which parameters lie in a direction along which the loss is flat."""
    curvature = minimum.curvature
    used = ~curvature.idle
    units, values, vectors = curvature.spectrum(used)
    level = np.abs(values) <= curvature.noise
    inverse = np.zeros_like(curvature.hessian)
    inverse[np.ix_(used, used)] = (vectors[:, ~level] / values[~level]) @ vectors[:, ~level].T * units * units[:, None]
    covariance = inverse @ risk.outer(minimum.point.theta) @ inverse / risk.sample.weights.sum()
    flat = curvature.idle.copy()
    flat[used] = np.linalg.norm(vectors[:, level], axis=1) > 1e-4
    covariance[flat, :] = covariance[:, flat] = np.nan
    covariance[flat, flat] = np.inf
    return covariance, flat


def complaints(problem: Problem, risk: Risk, minimum: Minimum, origin: Point, flat: Any) -> list[str]:
    def named(chosen: Any) -> str:
        names = [str(entry) for entry, wanted in zip(problem.entries, chosen, strict=True) if wanted]
        return ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")

    found, theta = [], minimum.point.theta
    # Where the loss has levelled off only far from the start, its infimum is at infinity.
    escaped = minimum.curvature.idle & (np.abs(theta) > 3 * np.maximum(np.abs(origin.theta), 1))
    if escaped.any():
        escaped &= ~curvature_at(risk, risk.at(origin.theta) or origin).idle
    escaped |= _runs_off(risk, minimum.point)
    if escaped.any():
        found.append(f"The fit did not converge: the loss keeps falling as {named(escaped)} runs off to infinity.")
    elif not minimum.converged:
        found.append(
            "The fit did not converge: the loss may have no minimum for these data, so the values are only where the "
            "search stopped. Try another start, more data or fewer parameters."
        )
    if (flat & ~escaped).any():
        found.append(
            f"Not identified: {named(flat & ~escaped)}. The loss is flat there, so other values fit as well. "
            "Hold some of them with fixed=, or choose a strict operator."
        )
    if minimum.at_edge.any():
        found.append(
            f"The estimate lies on the boundary of what is allowed for {named(minimum.at_edge)}: "
            "the standard errors do not apply there."
        )
    return found


def _runs_off(risk: Risk, point: Point) -> Any:
    """The parameters that, alone or all together, can grow at no cost but cannot shrink: rounding hides the slope."""
    theta, value, rounding = point.theta, risk.value(point.theta), 1e-10 * point.size

    def is_free(chosen: Any) -> bool:
        def rise(factor: float) -> float:
            return risk.value(np.where(chosen, factor * theta, theta)) - value

        return rise(2) <= rounding and rise(10) <= rounding and 100 * rounding < rise(1e-6) < np.inf

    alone = np.array([is_free(chosen) for chosen in np.eye(len(theta), dtype=bool)])
    return alone if alone.any() else (theta != 0) & is_free(theta != 0)


def quadrature_error(problem: Problem, risk: Risk, minimum: Minimum) -> float:
    """How far a finer quadrature would move the estimate, in units of each parameter's scale."""
    coarse, theta = risk.thinned(50), minimum.point.theta
    fine = Risk.of(problem, risk.region, coarse.sample, refinement=2)
    shift = np.linalg.lstsq(minimum.curvature.hessian, (fine.means(theta) - coarse.means(theta))[1:], rcond=None)[0]
    return float(np.max(np.abs(shift) / minimum.curvature.scale))
