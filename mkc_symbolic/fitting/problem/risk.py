"""The mean loss over a sample, with its derivatives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ...bounded import seconds_left
from ...errors import TimeLimit
from ..data import Array, Sample
from .constraints import Constraints
from .gradient import gradient
from .residuals import in_residuals
from .setting import FitSetting
from .unknowns import Compiled, Unknowns

_BLOCK = 2**20  # derivatives that are held in memory at once
_SPARED_SECONDS = 1.5
_PROBED_ROWS, _PROBE_TIMES = 64, np.array([0, 0.19, 0.43, 0.71, 1])
_BEYOND_PARABOLAS = np.linalg.svd(np.vander(_PROBE_TIMES, 3))[0][:, 3:]


def moved_to(theta: Array, k: int | np.integer, value: float) -> Array:
    return np.where(np.arange(len(theta)) == k, value, theta)


@dataclass(frozen=True)
class Point:
    theta: Array
    value: float
    gradient: Array
    spread: Array  # the root mean square of each row's gradient
    size: float  # and of each row's loss


@dataclass(frozen=True)
class Risk:
    losses: Compiled
    scores: Compiled  # the loss, then its derivative in each parameter
    region: Constraints
    sample: Sample
    is_quadratic: bool
    is_hurried: bool = False  # whether it stops in time for another estimate to be handed back

    @staticmethod
    def of(setting: FitSetting, refinement: int = 1) -> "Risk":
        """Each row's loss includes the l2 penalty and the mean over the noise."""
        problem, sample = setting.problem, setting.tallied
        losses, scores = _code(problem, refinement)
        if setting.noise or setting.l2.any():
            losses, scores = _with_shared_terms(losses, scores, setting)
        return Risk(losses, scores, setting.region, sample, problem.is_quadratic and not setting.noise)

    @staticmethod
    def of_noise(setting: FitSetting) -> "Risk | None":
        if setting.noise is None:
            return None
        problem, sample = setting.noise
        return Risk(*_code(problem, 1), setting.region, sample, False)

    def thinned(self, most: int) -> "Risk":
        return replace(self, sample=self.sample.thinned(most))

    def _blocks(self, theta: Array) -> Iterator[tuple[Array, Array]]:
        rows, shares, step = self.sample.rows, self.sample.weights, max(1024, _BLOCK // (len(theta) + 1))
        total = shares.sum()
        if self.is_hurried and seconds_left() < _SPARED_SECONDS:
            raise TimeLimit("time ran out; a larger timeout= allows more")
        for start in range(0, len(rows), step):
            yield self.scores(theta, rows[start : start + step]), shares[start : start + step] / total

    def value(self, theta: Array) -> float:
        """Infinite wherever the parameters are not allowed or the loss is undefined."""
        if not self.region.contains(theta):
            return np.inf
        value = np.average(self.losses(theta, self.sample.rows)[0], weights=self.sample.weights)
        return float(value) if np.isfinite(value) else np.inf

    def size(self, theta: Array) -> float:
        """As ``Point.size``, without the cost of the slopes."""
        return float(np.sqrt(np.average(self.losses(theta, self.sample.rows)[0] ** 2, weights=self.sample.weights)))

    def means(self, theta: Array) -> Array:
        """The value, followed by the gradient."""
        return sum(np.einsum("ij,j", scores, shares) for scores, shares in self._blocks(theta))

    def at(self, theta: Array) -> Point | None:
        if not self.region.contains(theta):
            return None
        parts = [
            (np.einsum("ij,j", s, shares), np.einsum("ij,ij,j->i", s, s, shares)) for s, shares in self._blocks(theta)
        ]
        means, squares = np.sum(parts, axis=0)
        if not np.isfinite([means, squares]).all():
            return None
        return Point(theta, means[0], means[1:], np.sqrt(squares[1:]), np.sqrt(squares[0]))

    def root(self, theta: Array) -> Array:
        """R such that R'R is the mean outer product of one row's gradient, found without squaring."""
        root: Array = np.zeros((0, len(theta)))
        for scores, shares in self._blocks(theta):
            root = np.linalg.qr(np.vstack([root, (scores[1:] * np.sqrt(shares)).T]), mode="r")
        return root

    def grain(self, theta: Array, jitter: Array) -> Array:
        """Samples of the rounding in the loss and in each slope, a line for each whose norm is its usual size.

        They are what a parabola leaves of each row's values at points too close for anything else to show.
        """
        every = slice(None, None, -(-len(self.sample.rows) // _PROBED_ROWS))
        rows, shares = self.sample.rows[every], self.sample.weights[every] / self.sample.weights[every].sum()
        inwards = np.where(theta - self.region.lo > self.region.hi - theta, -1, 1)
        jitter = jitter * inwards * (1 + np.sqrt(np.arange(2, len(theta) + 2) + 0.1) % 1)
        values = np.array([self.scores(theta + time * jitter, rows) for time in _PROBE_TIMES])
        left = np.einsum("tr,tij->irj", _BEYOND_PARABOLAS, values - values[0]) * np.sqrt(shares / 2)
        return np.nan_to_num(left.reshape(len(theta) + 1, -1), posinf=0, neginf=0)

    def change(self, point: Point, direction: Array, stride: float) -> Array:
        """The derivative of the gradient along a direction, by a difference over ``stride`` times it."""
        k = np.argmax(np.where(direction != 0, np.abs(direction) / np.maximum(np.abs(point.theta), 1e-300), 0))

        def moved(by: float) -> list[tuple[float, Array]]:
            theta = point.theta + by * direction
            slopes = self.means(theta)[1:] if self.is_quadratic or self.region.contains(theta) else np.nan
            return [((theta[k] - point.theta[k]) / direction[k], slopes)] if np.isfinite(slopes).all() else []

        for shrink in (1, 1e-2, 1e-4, 1e-8, 1e-12):
            ends = moved(stride * shrink)
            ends += moved(-stride * shrink) if not (self.is_quadratic and ends) else []
            (a, at_a), (b, at_b), *_ = *ends, *[(0.0, point.gradient)] * 2
            if a != b:
                return (at_a - at_b) / (a - b)
        return np.zeros_like(point.gradient)


def _code(problem: Unknowns, refinement: int) -> tuple[Compiled, Compiled]:
    loss = in_residuals(problem)
    return problem.compile([loss], refinement), problem.scores(loss, gradient(loss, problem), refinement)


def _with_shared_terms(losses: Compiled, scores: Compiled, setting: FitSetting) -> tuple[Compiled, Compiled]:
    noise = Risk.of_noise(setting)

    @lru_cache(maxsize=1)  # the rows come in blocks
    def shared(raw: bytes) -> Array:
        theta = np.frombuffer(raw)
        penalty = np.append(setting.l2 @ theta**2, 2 * setting.l2 * theta)
        return (penalty + noise.means(theta) if noise else penalty)[:, None]

    def with_shared(own: Compiled, lines: slice) -> Compiled:
        return lambda theta, rows: own(theta, rows) + shared(theta.astype(float).tobytes())[lines]

    return with_shared(losses, slice(1)), with_shared(scores, slice(None))
