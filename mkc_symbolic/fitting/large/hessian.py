"""The whole Hessian, by differences of the gradient."""

from collections.abc import Callable

import numpy as np

from ..data import Array
from .mean_loss import Spot
from .scales import Scales

_STRIDE = 2e-7  # of the standard error from one row: rounding and the third derivative then spoil about as much


def hessian(scales: Scales, spot: Spot, places: Array, done: Callable[[int], None] = lambda _: None) -> Array:
    """In the scalars at these places, and in units of their scales. ``done`` is told how many lines there are."""
    loss, theta, scale = scales.loss, spot.theta, scales.scale
    lengths = scales.yardstick(theta) * scale
    if loss.is_quadratic and not loss.cones:
        lengths = np.full(len(theta), np.max(lengths + np.abs(theta) / scale))
    else:
        lengths = np.maximum(_STRIDE * np.maximum(lengths, 1e-2 * np.median(lengths)), 1e-9 * np.abs(theta) / scale)
    targets = theta + np.where(theta - loss.region.lo > loss.region.hi - theta, -1, 1) * lengths * scale
    lines, moved = np.empty((len(places), len(places))), theta.copy()
    for count, k in enumerate(places):
        moved[k] = targets[k]
        lines[count] = ((loss.gradient(moved) - spot.gradient) * scale)[places] * (scale[k] / (moved[k] - theta[k]))
        moved[k] = theta[k]
        done(count + 1)
    # Of two mirrored entries, the one from the longer step has less rounding.
    weights = (lengths[places] / lengths.max()) ** 2
    lines *= weights[:, None]
    lines = np.nan_to_num(lines + lines.T, copy=False, posinf=0, neginf=0)
    lines /= weights + weights[:, None]
    return lines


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
