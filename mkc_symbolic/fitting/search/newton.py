"""Newton's method inside a box. On a quadratic loss, its first step is the linear solve and the next ones refine it."""

from dataclasses import dataclass

import numpy as np

from ...limits import FIT_NEWTON_STEPS
from ..data import Array
from ..problem.risk import Point, Risk
from .curvature import Axes, Curvature, axes_at, curvature_at

_TO_A_TIE = 8  # halvings of a step, after which a condition that ties parameters is taken to block it
_SETTLED, _NEARLY_SETTLED = 1e-10, 1e-6  # a step, in the curvature's frame


@dataclass(frozen=True)
class Minimum:
    point: Point
    curvature: Curvature
    at_edge: Array
    converged: bool
    is_on_tie: bool = False  # whether the edge is a condition that ties parameters together

    @property
    def is_strict(self) -> bool:
        return self.converged and not self.curvature.flat.size


def newton(risk: Risk, point: Point, curvature: Curvature | None = None, still: Array | None = None) -> Minimum:
    """``curvature`` may come from a nearby point, or from part of the sample. Parameters in ``still`` do not move."""
    kept = np.zeros(len(point.theta), bool) if still is None else still

    def measured(near: Axes | None) -> Curvature:
        axes = axes_at(risk, point, near, kept)
        return curvature_at(risk, point, axes, kept | _pressed(risk, point, axes))

    fresh, last = curvature is None, np.inf
    curvature = curvature or measured(None)
    for _ in range(FIT_NEWTON_STEPS):
        if not fresh and (curvature.held != kept | _pressed(risk, point, curvature.axes)).any():
            curvature, fresh = measured(curvature.axes), True
        step, length, stopped = _step(risk, point, curvature, kept)
        nearly = max(_NEARLY_SETTLED, min(10 * curvature.rounding, 0.01))
        done = length < _SETTLED or last / 2 < length < nearly
        # An old Hessian serves for as long as the steps shrink quickly.
        following = None if done or (not fresh and length > last / 5) else _descend(risk, point, step, curvature.axes)
        if following is None and fresh:
            break
        if following is None:
            curvature, fresh, last = measured(curvature.axes), True, last if done else np.inf
        else:
            point, fresh, last = following, False, length
    if not fresh:  # the steps ran out, and the errors must come from the curvature here
        curvature = measured(curvature.axes)
    reach = 1e-9 * np.maximum(curvature.axes.scale, np.abs(curvature.frame).max(1, initial=0))
    touching = np.minimum(point.theta - risk.region.lo, risk.region.hi - point.theta) <= reach
    at_edge = (curvature.held | (length < nearly) & (stopped | touching & ~curvature.axes.idle)) & ~kept
    if (at_edge & ~curvature.held).any():
        curvature = curvature_at(risk, point, curvature.axes, at_edge | kept)
    upwards = (curvature.spectrum[0] > -100 * curvature.noise).all()
    return Minimum(point, curvature, at_edge, bool(length < nearly and upwards))


def _room(risk: Risk, point: Point) -> Array:
    """The way downhill to a side of the box."""
    return np.where(point.gradient > 0, risk.region.lo, risk.region.hi) - point.theta


def _pressed(risk: Risk, point: Point, axes: Axes) -> Array:
    room, slope = np.abs(_room(risk, point)) / axes.scale, np.abs(point.gradient) * axes.scale
    bend = np.diag(axes.hessian)
    return ~axes.idle & (room < 1e-2) & (room * np.abs(bend) < slope / 4)


def _step(risk: Risk, point: Point, curvature: Curvature, kept: Array) -> tuple[Array, float, Array]:
    """Newton's step, made to descend; its length; and the parameters that it takes to a side of the box."""
    theta, frame, (values, vectors) = point.theta, curvature.frame, curvature.spectrum
    slopes = vectors.T @ (point.gradient @ frame)
    negligible = 1e-9 * np.abs(vectors.T) @ ((point.spread * curvature.axes.scale) @ _leads(curvature))
    used = (np.abs(values) > curvature.noise) | (np.abs(slopes) > negligible)
    weights = 1 / np.sqrt(np.maximum(np.abs(values[used]), curvature.noise))
    root, free = vectors[:, used] * weights, -slopes[used] * weights
    # Clipping one of several correlated parameters would spoil the step, so the others make up for it.
    moves, white, stopped, ends = frame @ root, free, np.zeros(len(theta), bool), np.zeros(len(theta))
    for _ in theta:
        target = theta + moves @ white
        allowed = risk.region.clipped(target, theta)
        if not (crossing := (allowed != target) & ~stopped & np.isfinite(target)).any():
            break
        first = np.argmin(np.where(crossing, np.abs((allowed - theta) / (target - theta)), np.inf))
        stopped[first], ends[first] = True, allowed[first] - theta[first]
        sizes = np.linalg.norm(moves[stopped], axis=1)
        lacking = (ends[stopped] - moves[stopped] @ free) / sizes
        white = free + np.linalg.lstsq(moves[stopped] / sizes[:, None], lacking, rcond=None)[0]
    pressed = np.where(curvature.held & ~kept, _room(risk, point), 0.0)
    is_open = np.where(pressed < 0, risk.region.lo_open, risk.region.hi_open)
    # A closed side is reached exactly, and an open one as nearly as floats allow.
    ways = np.where(is_open, pressed / curvature.axes.scale * (np.abs(pressed) > 1e-15 * np.abs(theta)), pressed != 0)
    length = np.abs(np.append(root @ white, ways)).max()
    return np.where(stopped, ends, moves @ white + pressed), float(length), stopped


def _leads(curvature: Curvature) -> Array:
    """The frame in units of the scales, with each direction cut down to one such unit."""
    parts = np.abs(curvature.frame) / curvature.axes.scale[:, None]
    return parts / parts.max(0, initial=0)


def _descend(risk: Risk, point: Point, step: Array, axes: Axes) -> Point | None:
    rounding = 1e-13 * point.size + 4 * np.linalg.norm(axes.grain[0])
    for halvings in range(60):
        theta = risk.region.clipped(point.theta + step / 2**halvings, point.theta)
        if (theta == point.theta).all():
            break
        if halvings > _TO_A_TIE and risk.region.in_box(theta) and not risk.region.contains(theta):
            break
        if risk.value(theta) <= point.value + rounding and (found := risk.at(theta)):
            # Where rounding hides the change of the loss, the slopes at the two ends tell it.
            move = theta - point.theta
            hidden = 4 * np.linalg.norm(move @ axes.grain[1:]) + 1e-15 * np.abs(move) @ point.spread
            if found.value < point.value - rounding or (found.gradient + point.gradient) @ move <= hidden:
                return found
    return None
