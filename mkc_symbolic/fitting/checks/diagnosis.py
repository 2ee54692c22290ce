"""Standard errors, and what a user must be told about a fit."""

from dataclasses import replace

import numpy as np

from ...errors import InputError
from ..data import Array, Sample
from ..problem.risk import Risk, moved_to
from ..problem.scatter import scatter
from ..problem.setting import FitSetting
from ..search.curvature import axes_at, curvature_at, decorrelated, remeasured
from ..search.minimise import Found, minimise
from . import wording
from .escape import Escape

_TRUSTED_ROUNDING = 1e-4  # of the standard error from one row: the errors then have about three right digits


class Diagnosis:
    def __init__(self, setting: FitSetting, risk: Risk, found: Found) -> None:
        self.setting, self.problem = setting, setting.problem
        self.risk, self.found, self.minimum = risk, found, found.minimum
        curvature, nothing = self.minimum.curvature, np.zeros(setting.layout.size, bool)
        sharp = self._sharp_bends()
        self.rough = found.roughness.rough | sharp
        self.flat = (curvature.moved_by(curvature.flat) & ~sharp) | self._flat_at_kinks()
        # Newton's method cannot settle at a corner, which the search for kinks has found before it.
        self.minimum = replace(self.minimum, converged=self.minimum.converged or bool(sharp.any()))
        self.escaped, self.blurred, self.is_settled = nothing, nothing, self.minimum.converged
        is_clear = self.minimum.is_strict and curvature.rounding < 1e-6 and self.minimum.point.spread.all()
        if not is_clear or self.rough.any():
            self._look_closer()
        self._check_by_values()
        if self.minimum.is_strict and self.is_reliable and not (self.rough.any() or self.escaped.any()):
            self.blurred = self._unsteady()

    def _unsteady(self) -> Array:
        """The errors that change with the stride of the differences, as beside a far steeper curved valley."""
        problem, point, curvature = self.problem, self.minimum.point, self.minimum.curvature
        is_plain = not (problem.has_switches or problem.is_approximate or problem.in_energies().any())
        if not (is_plain and problem.tangled.any() and len(curvature.hessian) > 1 and point.spread.all()):
            return self.blurred
        root, frame = self.risk.root(point.theta), curvature.frame
        first, second = (
            np.linalg.norm(root @ frame @ one.inverse @ frame.T, axis=0)
            for one in (curvature, remeasured(self.risk, point, curvature, root))
        )
        return np.abs(first - second) > 0.01 * first + 1e-6 * curvature.axes.scale

    def _look_closer(self) -> None:
        risk, curvature = self.risk, self.minimum.curvature
        origin = risk.at(self.found.origin.theta) or self.found.origin
        first = curvature_at(risk, origin, axes_at(risk, origin), self.found.roughness.rough)
        always_flat, escape = first.moved_by(first.flat), Escape(risk, self.minimum, origin.theta, first.axes.scale)
        self.escaped = escape.along_lines()
        if self.escaped.any():
            self.is_settled = True  # the others no longer feel them
        elif (curving := escape.along_curves(~always_flat)).any():
            self.escaped, self.is_settled = curving, False
        # Far enough from 0, a minimum that is only distant looks like one at infinity.
        is_suspect = self._far_columns(1e4).any() if self.escaped.any() else curvature.flat.size > 0
        if is_suspect and self._is_better_without_offsets():
            nothing = np.zeros_like(self.flat)
            self.blurred, self.flat, self.escaped, self.is_settled = ~curvature.held, nothing, nothing, False
        elif self.escaped.any() or not self.minimum.converged:
            self.flat &= always_flat & ~self.escaped
        if curvature.rounding > _TRUSTED_ROUNDING and not self.escaped.any():
            self.blurred = ~curvature.held & ~self.flat

    def _check_by_values(self) -> None:
        """Where rows are fitted exactly, rounding drowns the slopes, but the loss itself still shows what matters."""
        minimum, theta, origin = self.minimum, self.minimum.point.theta, self.found.origin.theta
        level = minimum.point.value

        def change(k: int | np.integer, value: float) -> float:
            return abs(self.risk.value(moved_to(theta, k, value)) - level)

        idle = np.flatnonzero(self.flat & minimum.curvature.axes.idle)
        if any(0.01 * minimum.point.size < change(k, theta[k] * by) < np.inf for k in idle for by in (1e-3, 1e3)):
            self.minimum = replace(minimum, converged=False)
            self.flat, self.is_settled = np.zeros_like(self.flat), False
            return
        inside = minimum.at_edge & (self.risk.region.lo < theta) & (theta < self.risk.region.hi) & (theta != origin)
        for k in np.flatnonzero(inside):
            self.flat[k] |= change(k, origin[k]) < 1e-13 * minimum.point.size

    @property
    def is_reliable(self) -> bool:
        return not self.blurred.any()

    def covariance(self) -> Array:
        """H^-1 J H^-1 / n. It is infinite for a parameter that is not identified, and NaN where it does not apply."""
        curvature, sample = self.minimum.curvature, self.risk.sample
        theta, bread = self.minimum.point.theta, curvature.frame @ curvature.inverse

        def part(risk: Risk, sample: Sample) -> Array:
            def slopes(rows: Array) -> Array:
                return curvature.frame.T @ risk.scores(theta, rows)[1:]

            middle = scatter(slopes, curvature.frame.T @ risk.means(theta)[1:], sample)
            outside = bread / sample.root_count
            return outside @ middle @ outside.T

        covariance = part(self.risk, sample if self.setting.sample.groups is None else self.setting.sample)
        if noise := Risk.of_noise(self.setting):
            covariance += part(noise, noise.sample)
        void = self.flat | self.escaped | self.minimum.at_edge | self._tied_to_rough()
        void |= curvature.moved_by(curvature.flat) | (self.minimum.is_on_tie or not self.is_settled)
        covariance[void, :] = covariance[:, void] = np.nan
        covariance[self.flat, self.flat] = np.inf
        return covariance

    def complaints(self) -> list[str]:
        named, found = self.problem.layout.named, []
        if self.escaped.any():
            found.append(wording.runs_off(named(self.escaped)))
        elif self.blurred.any():
            found.append(
                f"The estimates and errors of {named(self.blurred)} cannot be trusted: rounding hides the slope of the "
                f"loss. {self._offsets() or 'Write the model with parameters that are less alike in their effect.'}"
            )
        elif not self.minimum.converged:
            found.append(f"{wording.NO_MINIMUM} {self._offsets()}".rstrip())
        if self.flat.any():
            found.append(wording.not_identified(named(self.flat)))
        if (at_edge := self.minimum.at_edge & ~self.flat & self.is_reliable).any():
            found.append(wording.on_boundary(named(at_edge)))
        if self.rough.any():
            jumps = self.found.roughness.jumps.any()
            kind = "jumps or cusps" if jumps else "sharp corners"
            found.append(
                wording.not_smooth(named(self.rough), kind, named(self._tied_to_rough()))
                + " The estimate is the lowest of many local minima that a search found." * bool(jumps)
            )
        return found

    def _far_columns(self, spreads: float = 30) -> Array:
        return self.risk.sample.far_columns(spreads)

    def _offsets(self) -> str:
        rows, far = self.risk.sample.rows, self._far_columns()
        for variable, place in self.problem.model.places(rows.shape[1]):
            if far[place].any():
                column = rows[:, place][:, np.argmax(far[place])]
                return (
                    f"{variable} lies near {column.mean():.3g} but varies by only {column.std():.2g}: "
                    "subtract a typical value from it."
                )
        return ""

    def _is_better_without_offsets(self) -> bool:
        """Columns that are far from 0 look collinear in floats when they are not."""
        sample, far = self.risk.sample, self._far_columns()
        if not far.any() or self.minimum.at_edge.any():
            return False
        shift = sample.rows.min(0) - np.ptp(sample.rows, axis=0) / 2
        shift = np.where((sample.rows % 1).any(0), shift, np.floor(shift))
        moved = replace(self.risk, sample=Sample(sample.rows - far * shift, sample.weights))
        try:
            other = minimise(self.problem, moved, {}, moved.sample.rows).minimum
        except InputError:
            return False
        if self.escaped.any():
            return other.is_strict and other.curvature.rounding < 1e-9 and bool(other.point.spread.all())
        return other.curvature.flat.shape[1] < self.minimum.curvature.flat.shape[1]

    def _flat_at_kinks(self) -> Array:
        roughness, curvature = self.found.roughness, self.minimum.curvature
        kinks = roughness.kinks & ~roughness.jumps
        beside = self.risk.at(self.minimum.point.theta + 1e-6 * roughness.scale * kinks) if kinks.any() else None
        if beside is None or len(self.risk.sample.rows) <= len(kinks):
            return np.zeros_like(kinks)
        silent = decorrelated(self.risk.root(beside.theta), curvature.axes, kinks)[1]
        return curvature.moved_by(silent)

    def _sharp_bends(self) -> Array:
        """Where the bend at the estimate is not that within its errors: at a kink that is rounded off too finely for
        these data, or that is hidden in a callable."""
        curvature, stride = self.minimum.curvature, min(0.3, 2 / np.sqrt(len(self.risk.sample.rows)))
        suspects = (self.found.roughness.scale > 0) | self.problem.in_energies()
        sharp = np.zeros_like(suspects)
        for k in np.flatnonzero(suspects & ~curvature.held & ~curvature.axes.idle):
            direction = curvature.axes.scale * (np.arange(len(sharp)) == k)
            near, wide = (
                curvature.axes.hessian[k, k],
                self.risk.change(self.minimum.point, direction, stride) @ direction,
            )
            sharp[k] = wide > 0 and not wide / 10 < near < 2 * wide
        return sharp

    def _tied_to_rough(self) -> Array:
        """The others keep their errors if they do not move the mean slope in the rough ones, as a Laplace scale."""
        if not self.rough.any():
            return self.rough
        point, curvature, sample = self.minimum.point, self.minimum.curvature, self.risk.sample
        pulls = [self.risk.change(point, direction, 1e-4)[self.rough] for direction in curvature.frame.T]
        granule = 2 * self.rough.sum() * sample.weights.max() / sample.weights.sum()
        is_apart = not self.found.roughness.jumps.any() and self.found.roughness.is_convex
        is_apart &= bool((np.abs(pulls) <= min(granule, 0.1) * point.spread[self.rough]).all()) if pulls else True
        return self.rough | (not is_apart)

    def quadrature_error(self) -> float:
        """How far a finer quadrature would move the estimate, in units of the standard error from one row."""
        coarse, theta, curvature = self.risk.thinned(50), self.minimum.point.theta, self.minimum.curvature
        fine = replace(Risk.of(self.setting, refinement=2), sample=coarse.sample)
        slopes = (fine.means(theta) - coarse.means(theta))[1:] @ curvature.frame
        values, vectors = curvature.spectrum
        return float(np.abs(vectors @ (slopes @ vectors / values)).max(initial=0))
