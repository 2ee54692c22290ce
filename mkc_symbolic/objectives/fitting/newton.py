"""Newton's method inside a box. On a quadratic loss, its first step is the linear solve and the next ones refine it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .risk import Point, Risk

_STEPS = 80
_SETTLED, _NEARLY_SETTLED = 1e-10, 1e-6  # a step, in units of the parameter's scale


@dataclass(frozen=True)
class Curvature:
    """The Hessian, with units in which nothing depends on those of the data or the loss."""

    hessian: Any
    scale: Any  # about the standard error from one row
    idle: Any  # which parameters have no effect here
    noise: float  # eigenvalues of the unit-diagonal Hessian below this count as 0

    def spectrum(self, chosen: Any) -> tuple[Any, Any, Any]:
        """The units, eigenvalues and eigenvectors for some of the parameters."""
        block = self.hessian[np.ix_(chosen, chosen)]
        diagonal = np.abs(np.diag(block))
        units = np.where(diagonal > 0, 1 / np.sqrt(diagonal), self.scale[chosen])
        return units, *np.linalg.eigh(block * units * units[:, None])


@dataclass(frozen=True)
class Minimum:
    point: Point
    curvature: Curvature
    at_edge: Any
    converged: bool

    @property
    def is_strict(self) -> bool:
        values = self.curvature.spectrum(~self.at_edge & ~self.curvature.idle)[1]
        return self.converged and not self.curvature.idle.any() and bool((values > self.curvature.noise).all())


def curvature_at(risk: Risk, point: Point, scale: Any = None) -> Curvature:
    size = np.maximum(np.abs(point.theta), 1)
    scale = np.where(point.theta == 0, 1, np.abs(point.theta)) if scale is None else scale
    for _ in range(3):
        hessian = risk.hessian(point, scale)
        bend = np.abs(np.diag(hessian))
        idle = np.maximum(point.spread * size, bend * size**2 * 1e-2) <= 1e-11 * point.size
        natural = np.minimum(point.spread / bend, 1e3 * np.maximum(scale, size))
        used, scale = scale, np.where((natural > 1e-9 * np.abs(point.theta)) & ~idle, natural, scale)
        if (np.abs(np.log10(scale / used)) < 2).all():
            break
    return Curvature(hessian, scale, idle, 1e-13 if risk.is_quadratic else 1e-8)


def _step(risk: Risk, point: Point, curvature: Curvature) -> tuple[Any, Any]:
    """Newton's step, made to descend, and which parameters are pressed against a side of the box."""
    theta, gradient = point.theta, point.gradient
    room = np.where(gradient > 0, risk.region.lo, risk.region.hi) - theta
    near = np.abs(room) < 1e-2 * curvature.scale
    pressed = near & (np.abs(room * np.diag(curvature.hessian)) < np.abs(gradient) / 4)
    moving = ~pressed & ~curvature.idle
    units, values, vectors = curvature.spectrum(moving)
    slopes = vectors.T @ (gradient[moving] * units)
    level = (np.abs(values) < curvature.noise) & (np.abs(slopes) <= 1e-9 * np.linalg.norm(point.spread[moving] * units))
    step = np.where(pressed, room, 0.0)
    step[moving] = -units * (vectors @ np.where(level, 0, slopes / np.maximum(np.abs(values), curvature.noise)))
    return step, pressed


def _descend(risk: Risk, point: Point, step: Any) -> Point | None:
    for halvings in range(48):
        theta = risk.region.clipped(point.theta + step / 2**halvings, point.theta)
        if (theta == point.theta).all():
            break
        if risk.value(theta) <= point.value + 1e-13 * point.size and (found := risk.at(theta)):
            return found
    return None


def newton(risk: Risk, point: Point, curvature: Curvature | None = None) -> Minimum:
    """``curvature`` may come from a nearby point, or from part of the sample."""
    fresh, last = curvature is None, np.inf
    curvature = curvature or curvature_at(risk, point)
    for _ in range(_STEPS):
        step, pressed = _step(risk, point, curvature)
        length = np.max(np.abs(step) / np.maximum(curvature.scale, 1e-5 * np.abs(point.theta)))
        done = length < _SETTLED or last / 2 < length < _NEARLY_SETTLED
        # An old Hessian serves for as long as the steps shrink quickly.
        following = None if done or (not fresh and length > last / 5) else _descend(risk, point, step)
        if following is None and fresh:
            break
        if following is None:
            curvature, fresh, last = curvature_at(risk, point, curvature.scale), True, last if done else np.inf
        else:
            point, fresh, last = following, False, length
    upwards = (curvature.spectrum(~pressed & ~curvature.idle)[1] > -100 * curvature.noise).all()
    return Minimum(point, curvature, pressed, bool(length < _NEARLY_SETTLED and upwards))
