"""The Hessian of the mean loss, in a frame in which nothing depends on the units or the offsets of the data.

Every threshold here compares a slope with the rounding that is measured in it. The size of the loss is no guide, since
it may hold a huge constant, or terms in very different units.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..data import Array
from ..problem.risk import Point, Risk

_ABOVE_ROUNDING = 30  # a slope counts if it is this many times its rounding
_WELL_CONDITIONED = 1e-4  # the least eigenvalue of a unit-diagonal Hessian that needs no better frame than the axes


@dataclass(frozen=True)
class Axes:
    """Each parameter alone, with the others held."""

    scale: Array  # about the standard error from one row
    hessian: Array  # in units of the scales
    idle: Array  # which parameters have no effect here
    grain: Array  # samples of the rounding in the loss and in each slope, a line for each
    rounding: Array  # as a share of the scale


@dataclass(frozen=True)
class Curvature:
    axes: Axes
    held: Array  # the parameters that no direction moves
    frame: Array  # directions as columns, each about as long as the standard error from one row
    hessian: Array  # in that frame
    inert: Array  # further directions, which change the loss of no row
    rounding: float  # of a step, in that frame
    noise: float  # eigenvalues below this count as 0

    @cached_property
    def _groups(self) -> list[Array]:
        """The directions that are coupled. Each group is decomposed alone, since the rounding of an eigenvector would
        carry the slopes of one into another, whose own may be 10^16 times smaller."""
        count, labels = connected_components(self.hessian != 0, directed=False) if self.hessian.size else (0, None)
        return [np.flatnonzero(labels == label) for label in range(count)]

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The eigenvalues of the unit-diagonal Hessian, in no order, and its eigenvectors in the frame."""
        units, vectors = _units(self.hessian), np.zeros_like(self.hessian)
        scaled, values = self.hessian * units * units[:, None], np.zeros_like(units)
        for group in self._groups:
            block = np.ix_(group, group)
            values[group], vectors[block] = np.linalg.eigh(scaled[block])
        return values, units[:, None] * vectors

    @cached_property
    def inverse(self) -> Array:
        """Of the Hessian, where it bends."""
        (values, vectors), units = self.spectrum, _units(self.hessian)
        bent, outer = np.abs(values) > self.noise, units * units[:, None]
        inverse = vectors[:, bent] / values[bent] @ vectors[:, bent].T
        # Elimination keeps the digits of a weak coupling, which eigenvectors lose.
        for block in (np.ix_(group, group) for group in self._groups if bent[group].all()):
            inverse[block] = np.linalg.inv(self.hessian[block] * outer[block]) * outer[block]
        return inverse

    @cached_property
    def flat(self) -> Array:
        """The directions in which the loss does not bend, as columns."""
        values, vectors = self.spectrum
        level = vectors[:, np.abs(values) <= self.noise]
        level = np.where(np.abs(level) > 1e-4 * np.abs(level).max(0, initial=0), level, 0)
        return np.hstack([self.frame @ level, self.inert, np.diag(self.axes.scale)[:, self.axes.idle & ~self.held]])

    def moved_by(self, directions: Array) -> Array:
        """Which parameters have a part in any of the directions."""
        parts = np.abs(directions) / self.axes.scale[:, None]
        return (parts > max(1e-6, self.rounding) * parts.max(0, initial=0)).any(1)


def axes_at(risk: Risk, point: Point, near: Axes | None = None, still: Array | None = None) -> Axes:
    """``near`` is a first guess. The parameters in ``still`` are not moved at all."""
    theta, count = point.theta, len(point.theta)
    moving = np.ones(count, bool) if still is None else ~still
    plain = np.where(theta == 0, 1, np.abs(theta))
    scale, rounding = (plain, 0.0) if near is None else (near.scale, near.rounding.max())
    quiet = np.zeros(count, bool)
    for attempt in range(3):
        spread = np.where(quiet, 0, point.spread)
        frame, slopes = _fitted(risk, point, np.diag(scale)[:, moving], spread[moving] * scale[moving], rounding)
        scale, changes = np.where(moving, frame.sum(1), scale), np.zeros((count, count))
        changes[moving] = slopes
        grain = risk.grain(theta, np.where(moving, np.maximum(1e-9 * scale, 3e-14 * np.abs(theta)), 0))
        floor, bend = np.linalg.norm(grain[1:], axis=1), np.abs(np.diag(changes))
        was_quiet, quiet = quiet, moving & (point.spread <= _ABOVE_ROUNDING * floor)
        # Where every row's slope vanishes, the spread gives no length.
        if (unscaled := quiet & ~was_quiet & (scale < np.maximum(plain, theta == 0) / 100)).any():
            scale, rounding = np.where(unscaled, plain, scale), 0.0
            continue
        idle = quiet & (bend * _stride(risk, rounding) <= _ABOVE_ROUNDING * floor)
        shares = np.where(idle | ~moving, 0, floor / np.where(quiet, bend, point.spread))
        used, rounding = rounding, shares.max()
        if 1 / 5 < _stride(risk, rounding) / _stride(risk, used) < 3 or attempt == 2:
            break
    else:
        idle, shares = quiet & (bend == 0), np.where(quiet | ~moving, 0, floor / point.spread)
    return Axes(scale, _symmetric(changes * scale, point.spread * scale), idle, grain, shares)


def curvature_at(risk: Risk, point: Point, axes: Axes, held: Array) -> Curvature:
    moving = ~held & ~axes.idle
    rounding, hessian = axes.rounding[moving].max(initial=0), axes.hessian[np.ix_(moving, moving)]
    frame, noise = np.diag(axes.scale)[:, moving], _noise(risk, rounding)
    plain = Curvature(axes, held, frame, hessian, frame[:, :0], rounding, noise)
    if np.abs(plain.spectrum[0]).min(initial=1) > max(_WELL_CONDITIONED, 1e3 * noise):
        return plain
    root = risk.root(point.theta)
    frame, silent = decorrelated(root, axes, moving)
    spread = np.linalg.norm(root @ frame, axis=0)
    rounding = max(rounding, (np.linalg.norm(frame.T @ axes.grain[1:], axis=1) / spread).max(initial=0))
    bent, inert = _by_bend(silent, plain, moving)
    frame, slopes = _fitted(risk, point, np.hstack([frame, bent]), np.append(spread, np.zeros(len(bent.T))), rounding)
    hessian = _symmetric(slopes @ frame, np.linalg.norm(root @ frame, axis=0))
    return Curvature(axes, held, frame, hessian, inert, rounding, _noise(risk, rounding))


def remeasured(risk: Risk, point: Point, curvature: Curvature, root: Array) -> Curvature:
    """By differences over half the stride. ``root`` is that of the rows' slopes."""
    frame, stride = curvature.frame, _stride(risk, curvature.rounding) / 2
    slopes = np.array([risk.change(point, direction, stride) for direction in frame.T])
    return replace(curvature, hessian=_symmetric(slopes @ frame, np.linalg.norm(root @ frame, axis=0)))


def decorrelated(root: Array, axes: Axes, moving: Array) -> tuple[Array, Array]:
    """Directions along which the rows' slopes are uncorrelated, and those along which they all vanish (Gram-Schmidt).

    Nearly collinear slopes keep half of their digits here, which they lose in a Hessian.
    """
    sizes, count = np.linalg.norm(root, axis=0), len(moving)
    images, sources, frame, silent = np.zeros((len(root), 0)), np.zeros((count, 0)), [], []
    for k in sorted(np.flatnonzero(moving), key=lambda k: -sizes[k] * axes.scale[k]):
        direction, image = np.where(np.arange(count) == k, axes.scale, 0), root[:, k] * axes.scale[k]
        for _ in range(2):
            overlap = images.T @ image
            direction, image = direction - sources @ overlap, image - images @ overlap
        left, rounding = np.linalg.norm(image), np.linalg.norm(direction @ axes.grain[1:])
        has_underflowed = not sizes[k] * axes.scale[k]
        if has_underflowed or left <= _ABOVE_ROUNDING * (rounding + 1e-15 * np.abs(direction) @ sizes):
            silent.append(direction)
        else:
            images, sources = np.column_stack([images, image / left]), np.column_stack([sources, direction / left])
            frame.append(direction / left * sizes[k] * axes.scale[k])
    return np.reshape(frame, (-1, count)).T, np.reshape(silent, (-1, count)).T


def _by_bend(silent: Array, plain: Curvature, moving: Array) -> tuple[Array, Array]:
    """With few distinct rows, all slopes may vanish in a direction along which the loss still bends."""
    units = _units(plain.hessian)
    basis = units[:, None] * np.linalg.qr(silent[moving] / (plain.axes.scale[moving] * units)[:, None])[0]
    values, vectors = np.linalg.eigh(basis.T @ plain.hessian @ basis)
    bent = np.abs(values) > 100 * plain.noise
    if not bent.any():
        return silent[:, :0], silent
    directions = basis @ vectors
    directions = plain.frame @ (directions / np.abs(directions).max(0))
    return directions[:, bent], directions[:, ~bent]


def _fitted(risk: Risk, point: Point, frame: Array, spread: Array, rounding: float) -> tuple[Array, Array]:
    """Stretches each direction until the mean slope changes along it by the spread of the rows' slopes.

    Also gives the change of the gradient along each, a line for each.
    """
    frame, slopes = frame.copy(), np.zeros(frame.T.shape)
    for k, direction in enumerate(frame.T.copy()):
        shortest = 1e-14 * np.min(np.abs(point.theta / direction)[direction != 0])
        length, first = max(1.0, 100 * shortest), None
        for attempt in range(12):
            stride = _stride(risk, max(rounding, shortest / length / 50))
            change = risk.change(point, direction * length, stride) / length
            first = change if first is None else first
            natural = (
                min(spread[k] / abs(change @ direction), (1e4 if attempt < 2 else 1e8) * length) if spread[k] else 0
            )
            if natural <= shortest:
                break
            length, used = natural, length
            if abs(np.log10(length / used)) < 1:
                break
        else:  # a straight line has no length of its own
            length, change = max(1.0, 100 * shortest), first
        frame[:, k], slopes[k] = direction * length, change * length
    return frame, slopes


def _stride(risk: Risk, rounding: float) -> float:
    """The step of a central difference, which for a quadratic loss is exact."""
    return 1.0 if risk.is_quadratic else float(np.clip(np.cbrt(rounding), 1e-5, 0.1))


def _noise(risk: Risk, rounding: float) -> float:
    return min(1e-3, max(1e-13 if risk.is_quadratic else 1e-8, 10 * rounding / _stride(risk, rounding)))


def _symmetric(matrix: Array, spread: Array) -> Array:
    """Entry (j, k) is a difference of slopes k: of each pair, the one from the smaller slopes has less rounding."""
    sizes = np.maximum(spread, np.abs(np.diag(matrix)))
    share = np.nan_to_num(1 / (1 + (sizes / sizes[:, None]) ** 2), nan=0.5)
    return np.nan_to_num(matrix * share + (matrix * share).T, posinf=0, neginf=0)


def _units(hessian: Array) -> Array:
    diagonal = np.abs(np.diag(hessian))
    return np.where(diagonal > 0, 1 / np.sqrt(diagonal), 1.0)
