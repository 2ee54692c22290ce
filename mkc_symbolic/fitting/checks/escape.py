"""Whether a search stopped on its way to an infimum at infinity: parameters can grow at no cost, but cannot shrink."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data import Array
from ..problem.risk import Risk
from ..search.newton import Minimum
from ..search.rough_search import descend

_PROFILED = 3  # parameters that are pushed outwards while the others follow


@dataclass(frozen=True)
class Escape:
    risk: Risk
    minimum: Minimum
    origin: Array
    scale: Array  # of the parameters at the origin

    def along_lines(self) -> Array:
        """Each parameter alone, those on a line along which the loss has levelled off, or all together."""
        theta, flat, scale = self.minimum.point.theta, self.minimum.curvature.flat, self.scale
        found = np.array([self._is_free(ray) for ray in np.diag(theta)])
        rays = [] if found.any() else [theta]
        if flat.size and np.isfinite(lines := flat / np.abs(flat / scale[:, None]).max(0)).all():
            shares = np.linalg.lstsq(lines / scale[:, None], (theta - self.origin) / scale, rcond=None)[0]
            rays.insert(0, lines @ shares)
        for ray in filter(self._is_free, rays):
            return found | (np.abs(ray / scale) > 1e-3 * np.abs(ray / scale).max())
        return found

    def along_curves(self, suspects: Array) -> Array:
        """Those that have come far, and go on while the others follow them."""
        travelled = suspects * np.abs(self.minimum.point.theta) / np.maximum(np.abs(self.origin), self.scale / 10)
        found = np.zeros_like(suspects)
        for k in np.argsort(-travelled)[:_PROFILED]:
            if travelled[k] > 10 and (ahead := self._profile(k, 4)) <= self._value + 10 * self._rounding:
                found[k] = self._is_downhill(self._profile(k, 1 / travelled[k]), ahead)
        return found

    @cached_property
    def _value(self) -> float:
        return self.risk.value(self.minimum.point.theta)

    @cached_property
    def _rounding(self) -> float:
        return 1e-12 * self.minimum.point.size + 4 * float(np.linalg.norm(self.minimum.curvature.axes.grain[0]))

    def _is_downhill(self, behind: float, *ahead: float) -> bool:
        rise = behind - self._value
        slack = min(10 * self._rounding + 1e-13 * rise, 1e-3 * (1 + abs(self._value)))
        return 100 * self._rounding < rise < np.inf and max(ahead) - self._value <= slack

    def _is_free(self, ray: Array) -> bool:
        theta = self.minimum.point.theta
        behind = theta - ray + 1e-6 * ray * (not self.risk.region.contains(theta - ray))
        return bool(ray.any()) and self._is_downhill(*map(self.risk.value, (behind, theta + ray, theta + 9 * ray)))

    def _profile(self, k: int, factor: float) -> float:
        theta = self.minimum.point.theta
        alone, others = np.arange(len(theta)) == k, (theta, self.origin, factor * theta, theta / factor)
        start = min((np.where(alone, factor * theta, rest) for rest in others), key=self.risk.value)
        return self.risk.value(descend(self.risk, start, alone, 3))
