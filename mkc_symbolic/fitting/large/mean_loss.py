"""The mean loss with its penalties, as a function of theta."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...bounded import seconds_left
from ...errors import TimeLimit
from ...export.gradients import OnRows
from ..data import Array, Sample
from ..problem.setting import FitSetting
from .cones import DefiniteCone

_TYPICAL = 128  # rows
_SPARED = 0.04  # share of the time that is kept for handing the result back


@dataclass(frozen=True)
class Spot:
    theta: Array
    value: float
    gradient: Array  # of all but the l1 penalty


class MeanLoss:
    def __init__(self, setting: FitSetting, most_rows: int | None = None) -> None:
        self.setting, self.layout, self.region = setting, setting.layout, setting.region
        self.is_quadratic = setting.problem.is_quadratic and not setting.noise
        parts = [(setting.problem, setting.tallied), *filter(None, [setting.noise])]
        parts = [(problem, sample.thinned(most_rows or len(sample.rows))) for problem, sample in parts]
        self._parts = [(problem.differentiated.on(sample.rows), _shares(sample)) for problem, sample in parts]
        self.is_boxed = bool(np.isfinite(self.region.lo).any() or np.isfinite(self.region.hi).any())
        self._ridge = 2 * setting.l2
        self.cones: list[DefiniteCone] = []
        self.count, self.seconds = 0, 0.0  # the evaluations so far, and the time of the last
        self.quickest = np.inf
        self._spared = _SPARED * min(seconds_left(), 100)

    def at(self, theta: Array) -> Spot | None:
        """None wherever the parameters are not allowed or the loss is undefined."""
        if not self._allows(theta):
            return None
        value, gradient = self._smooth(theta)
        value += self.setting.l1 @ np.abs(theta) if self.setting.has_l1 else 0
        return Spot(theta, float(value), gradient) if np.isfinite(value) and np.isfinite(gradient).all() else None

    def gradient(self, theta: Array) -> Array:
        """Wherever the formula has one, for differences."""
        return self._smooth(theta)[1]

    def value(self, theta: Array) -> float:
        if not self._allows(theta):
            return np.inf
        with self._counted():
            value = sum(rows.mean(self.layout.split(theta), shares) for rows, shares in self._parts)
        value += self.penalty(theta) + sum(cone.term(theta)[0] for cone in self.cones)
        return float(value) if np.isfinite(value) else np.inf

    def penalty(self, theta: Array) -> float:
        return float(self.setting.l1 @ np.abs(theta) + (self.setting.l2 * theta) @ theta)

    def losses(self, theta: Array) -> Array:
        """Of the rows of the data, without penalties."""
        with self._counted():
            return self._parts[0][0].losses(self.layout.split(theta))

    def spread(self, spot: Spot, draws: int, rng: np.random.Generator) -> Array:
        """Roughly the root mean square of each row's gradient about the mean, from means under random weights."""
        squares, values = np.zeros(self.layout.size), self.layout.split(spot.theta)
        for _ in range(draws):
            for rows, shares in self._typical:
                noise = rng.normal(size=len(shares))
                with self._counted():
                    slopes = rows.mean_and_gradient(values, shares * (noise - shares @ noise))[1]
                squares += self.layout.joined(slopes) ** 2
        return np.sqrt(np.nan_to_num(squares) / draws / sum(shares @ shares for _, shares in self._typical))

    @cached_property
    def _typical(self) -> list[tuple[OnRows, Array]]:
        """A few rows stand for all under a quadratic loss, unless states, zeros or weights make some slopes rare."""
        sample = self.setting.tallied
        few = sample.thinned(_TYPICAL)
        if not self.is_quadratic or np.ptp(sample.weights) or not (sample.rows.all() and (few.rows % 1).any(0).all()):
            return self._parts
        return [(self.setting.problem.differentiated.on(few.rows), _shares(few))]

    def _allows(self, theta: Array) -> bool:
        return not (self.is_boxed or self.region.ties) or self.region.contains(theta)

    def _smooth(self, theta: Array) -> tuple[float, Array]:
        gradient = self._ridge * theta
        value, values = gradient @ theta / 2, self.layout.split(theta)
        with self._counted():
            for rows, shares in self._parts:
                mean, slopes = rows.mean_and_gradient(values, shares)
                value += mean
                gradient += self.layout.joined(slopes)
        for cone in self.cones:
            push, slope = cone.term(theta)
            value += push
            gradient[cone.span] += slope
        return value, gradient

    @contextmanager
    def _counted(self) -> Iterator[None]:
        if seconds_left() < self._spared + 3 * self.seconds:
            raise TimeLimit("time ran out; a larger timeout= allows more")
        began = time.monotonic()
        yield
        self.count, self.seconds = self.count + 1, time.monotonic() - began
        self.quickest = min(self.quickest, self.seconds)


def _shares(sample: Sample) -> Array:
    return sample.weights / sample.weights.sum()
