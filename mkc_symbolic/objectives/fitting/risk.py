"""The mean loss over a sample, with its derivatives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..differentiation import degree, differentiate
from .data import Sample
from .problem import Compiled, Problem
from .region import Region

_BLOCK = 2**20  # derivatives that are held in memory at once


@dataclass(frozen=True)
class Point:
    theta: Any
    value: float
    gradient: Any
    spread: Any  # the root mean square of each row's gradient
    size: float  # and of each row's loss


@dataclass(frozen=True)
class Risk:
    losses: Compiled
    scores: Compiled  # the loss, then its derivative in each parameter
    region: Region
    sample: Sample
    is_quadratic: bool

    @staticmethod
    def of(problem: Problem, region: Region, sample: Sample, refinement: int = 1) -> "Risk":
        gradient = [differentiate(problem.loss, symbol) for symbol in problem.symbols]
        losses, scores = (problem.compile(exprs, refinement) for exprs in ([problem.loss], [problem.loss, *gradient]))
        return Risk(losses, scores, region, sample, degree(problem.loss, frozenset(problem.symbols)) <= 2)

    def thinned(self, most: int) -> "Risk":
        return replace(self, sample=self.sample.thinned(most))

    def _blocks(self, theta: Any) -> Iterator[tuple[Any, Any]]:
        rows, shares, step = self.sample.rows, self.sample.weights, max(1024, _BLOCK // (len(theta) + 1))
        total = shares.sum()
        for start in range(0, len(rows), step):
            yield self.scores(theta, rows[start : start + step]), shares[start : start + step] / total

    def value(self, theta: Any) -> float:
        """Infinite wherever the parameters are not allowed or the loss is undefined."""
        if not self.region.contains(theta):
            return np.inf
        value = np.average(self.losses(theta, self.sample.rows)[0], weights=self.sample.weights)
        return float(value) if np.isfinite(value) else np.inf

    def means(self, theta: Any) -> Any:
        """The value, followed by the gradient."""
        return sum(np.einsum("ij,j", scores, shares) for scores, shares in self._blocks(theta))

    def at(self, theta: Any) -> Point | None:
        if not self.region.contains(theta):
            return None
        parts = [
            (np.einsum("ij,j", s, shares), np.einsum("ij,ij,j->i", s, s, shares)) for s, shares in self._blocks(theta)
        ]
        means, squares = np.sum(parts, axis=0)
        if not np.isfinite([means, squares]).all():
            return None
        return Point(theta, means[0], means[1:], np.sqrt(squares[1:]), np.sqrt(squares[0]))

    def outer(self, theta: Any) -> Any:
        """The covariance of one row's gradient."""
        mean = self.means(theta)[1:, None]
        return sum((scores[1:] - mean) * shares @ (scores[1:] - mean).T for scores, shares in self._blocks(theta))

    def hessian(self, point: Point, scale: Any) -> Any:
        """By differences of the exact gradient, which for a quadratic loss are exact too."""
        steps = np.maximum(scale * (1 if self.is_quadratic else 1e-5), 1e-10 * np.abs(point.theta))
        matrix = np.array([self._slope(point, k, step) for k, step in enumerate(steps)])
        return (matrix + matrix.T) / 2

    def _slope(self, point: Point, k: int, step: float) -> Any:
        def moved(by: float) -> list[tuple[float, Any]]:
            theta = point.theta.copy()
            theta[k] += by
            gradient = self.means(theta)[1:] if self.is_quadratic or self.region.contains(theta) else np.nan
            return [(theta[k], gradient)] if np.isfinite(gradient).all() else []

        for shrink in (1, 1e-2, 1e-4):
            ends = moved(step * shrink)
            ends += moved(-step * shrink) if not (self.is_quadratic and ends) else []
            (a, at_a), (b, at_b), *_ = *ends, *[(point.theta[k], point.gradient)] * 2  # type: ignore[misc]
            if a != b:
                return (at_a - at_b) / (a - b)
        return np.zeros_like(point.gradient)
