"""Keeping an array positive definite, by an augmented Lagrangian. Its term is 0 until the search leaves the cone, and
unlike a projection it keeps the zeros of an l1 penalty."""

import numpy as np

from ..data import Array
from ..problem.layout import Block
from ..reading.values import is_definite

_MARGIN = 1e-9  # by which an estimate stays inside, as a share of its largest eigenvalue
_STIFFEST = 1e3


class DefiniteCone:
    def __init__(self, block: Block, scale: Array) -> None:
        """``scale`` is that of each scalar of theta: the loss bends by about 1 over it."""
        self.span, self._upper = block.span, np.triu(np.ones(block.shape, bool))
        roots = np.sqrt(np.diag(_symmetric(scale[block.span], self._upper)))
        self._units, self._pressure, self._stiffness = np.outer(roots, roots), np.zeros(block.shape), 10.0
        self._size = 0.0  # of the array or of its pressure, at the latest minimum

    def term(self, theta: Array) -> tuple[float, Array | float]:
        """Its value, and its gradient in the array's own scalars."""
        if (force := self._force(theta)) is None:
            return 0.0, 0.0
        slopes = -force / self._units
        return np.vdot(force, force) / self._stiffness / 2, (2 * slopes - np.diag(np.diag(slopes)))[self._upper]

    def settle(self, theta: Array) -> bool:
        """Takes up the force at a minimum. True once that no longer changes."""
        force = self._force(theta)
        force = np.zeros_like(self._pressure) if force is None else force
        change = np.linalg.norm(force - self._pressure) / self._stiffness
        self._size = float(max(np.linalg.norm(self._matrix(theta)), np.linalg.norm(force)))
        self._pressure, self._stiffness = force, min(3 * self._stiffness, _STIFFEST)
        return bool(change <= _MARGIN * self._size)

    def bring_inside(self, theta: Array) -> bool:
        """Raises the diagonal as far as it must. True if the array is on the boundary."""
        matrix = self._matrix(theta)
        if not self._pressure.any() and is_definite(matrix - 1e-13 * np.diag(np.diag(matrix))):
            return False
        values = np.linalg.eigvalsh(matrix)
        lift = max(_MARGIN * (max(np.abs(values).max(), self._size) or 1) - values[0], 0)
        theta[self.span] += lift * np.diag(np.diag(self._units))[self._upper]
        return True

    def _matrix(self, theta: Array) -> Array:
        return _symmetric(theta[self.span], self._upper) / self._units

    def _force(self, theta: Array) -> Array | None:
        gap = self._stiffness * self._matrix(theta) - self._pressure
        if is_definite(gap) or not np.isfinite(gap).all():
            return None
        values, vectors = np.linalg.eigh(gap)
        return vectors * np.maximum(-values, 0) @ vectors.T


def _symmetric(scalars: Array, upper: Array) -> Array:
    matrix = np.empty(upper.shape)
    matrix[upper] = matrix.T[upper] = scalars
    return matrix
