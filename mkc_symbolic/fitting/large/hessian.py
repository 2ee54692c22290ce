"""The whole Hessian, by differences of the gradient."""

from collections.abc import Callable

import numpy as np

from ..data import Array
from .mean_loss import MeanLoss, Spot
from .scales import Scales

_STRIDE = 2e-7  # of the standard error from one row: rounding and the third derivative then spoil about as much
_SPARSE = 1 / 8  # the share of a line that is not 0, up to which random moves of all the scalars are the quicker way
_FEW_ROWS = 64  # on which the places of those entries are found

Progress = Callable[[int, int], None]  # told how many gradients of a stage are done, and of how many


def hessian(scales: Scales, spot: Spot, places: Array, done: Progress = lambda *_: None) -> Array:
    """In the scalars at these places, and in units of their scales."""
    loss, theta, scale = scales.loss, spot.theta, scales.scale
    lengths = scales.yardstick(theta) * scale
    if loss.is_quadratic and not loss.cones:
        lengths = np.full(len(theta), np.max(lengths + np.abs(theta) / scale))
    else:
        lengths = np.maximum(_STRIDE * np.maximum(lengths, 1e-2 * np.median(lengths)), 1e-9 * np.abs(theta) / scale)
    moves = np.where(theta - loss.region.lo > loss.region.hi - theta, -1, 1) * lengths * scale
    lines, missing = np.zeros((len(places), len(places))), np.arange(len(places))
    if (pattern := _pattern(loss, theta, moves, places)) is not None:
        missing = _from_random_moves(lines, pattern, scales, spot, lengths, places, done)
    for count, line in enumerate(missing, 1):
        k = places[line]
        change, move = _change(loss, theta, spot.gradient, k, moves[k])
        lines[line] = (change * scale)[places] * (scale[k] / move)
        done(count, len(missing))
    # Of two mirrored entries, the one from the longer step has less rounding.
    weights = (lengths[places] / lengths.max()) ** (2 if pattern is None else -2)
    lines *= weights[:, None]
    lines = np.nan_to_num(lines + lines.T, copy=False, posinf=0, neginf=0)
    lines /= weights + weights[:, None]
    return lines


def _change(loss: MeanLoss, theta: Array, gradient: Array, k: int, move: float) -> tuple[Array, float]:
    """Of the gradient as one scalar moves; and that move, as floats have it."""
    moved = theta.copy()
    moved[k] += move
    return loss.gradient(moved) - gradient, moved[k] - theta[k]


def _pattern(loss: MeanLoss, theta: Array, moves: Array, places: Array) -> list[Array] | None:
    """Where each line is not 0 on a few rows, as for pairs that share a site. None if that would not pay."""
    if loss.cones or len(places) < 400 or len(loss.setting.tallied.rows) < 8 * _FEW_ROWS:
        return None
    few, pattern = MeanLoss(loss.setting, _FEW_ROWS), []
    gradient = few.gradient(theta)
    for k in places:
        pattern.append(np.flatnonzero(_change(few, theta, gradient, k, moves[k])[0][places]))
        if len(pattern[-1]) > _SPARSE * len(places):
            return None
    return pattern


def _from_random_moves(
    lines: Array, pattern: list[Array], scales: Scales, spot: Spot, lengths: Array, places: Array, done: Progress
) -> Array:
    """Fills each line by least squares. Gives those that do not fit: they have entries that the few rows hid."""
    count, scale = 3 * max(map(len, pattern)) // 2 + 16, scales.scale[places]
    moves, changes = np.empty((len(places), count)), np.empty((len(places), count))
    reach = lengths[places] / (1 if scales.loss.is_quadratic else 8)
    for k in range(count):
        moved = spot.theta.copy()
        moved[places] += reach * scale * scales.rng.choice([-1, 1], len(places))
        moves[:, k] = (moved - spot.theta)[places] / scale / reach
        changes[:, k] = (scales.loss.gradient(moved) - spot.gradient)[places] * scale
        done(k + 1, count)
    products, is_missing = moves @ moves.T, np.zeros(len(places), bool)
    for line, (held, change) in enumerate(zip(pattern, changes, strict=True)):
        design = moves[held]
        solution = np.linalg.solve(products[np.ix_(held, held)], design @ change)
        lines[line, held] = solution / reach[held]
        is_missing[line] = not np.linalg.norm(solution @ design - change) <= 1e-5 * np.linalg.norm(change)
    return np.flatnonzero(is_missing)


class Inverse:
    """Of a Hessian on the scalars that are free, damped until it is positive definite."""

    def __init__(self, matrix: Array, damping: float) -> None:
        self._matrix, self._damping, self._free = matrix, damping, np.zeros(0, bool)

    def on(self, free: Array) -> Callable[[Array], Array]:
        from scipy.linalg import cho_factor, cho_solve  # slow to import, and most searches end before this

        while not np.array_equal(free, self._free):
            part = self._matrix[np.ix_(free, free)]
            part[np.diag_indices_from(part)] += self._damping
            try:
                self._factor, self._free = cho_factor(part, overwrite_a=True, check_finite=False), free
            except np.linalg.LinAlgError:
                self._damping *= 10
        return lambda slope: cho_solve(self._factor, slope, check_finite=False)
