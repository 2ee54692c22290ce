"""One small fit: several starts, Newton's method, and errors from a Hessian whose rounding is measured."""

from dataclasses import replace

import numpy as np

from ..terms import Int
from .checks import wording
from .checks.accuracy import approximation, own_doubts
from .checks.diagnosis import Diagnosis
from .checks.mass import has_infinite_mass
from .data import Array
from .problem.risk import Risk, moved_to
from .problem.setting import FitSetting
from .problem.unknowns import Unknowns
from .result import Errors, Estimate
from .search.minimise import minimise
from .search.newton import Minimum
from .search.starts import starts


def small_estimate(setting: FitSetting, is_hurried: bool) -> Estimate:
    problem, given, rows = setting.problem, _given(setting), setting.sample.rows
    risk = replace(Risk.of(setting), is_hurried=is_hurried)
    found = minimise(problem, risk, given, rows)
    infinite = has_infinite_mass(problem, found.minimum.point.theta, risk.sample)
    if infinite and not found.minimum.converged and _keep_mass_finite(problem, risk, found.minimum.point.theta):
        found = minimise(problem, risk, given, rows)
        infinite = has_infinite_mass(problem, found.minimum.point.theta, risk.sample)
    minimum, diagnosis = found.minimum, Diagnosis(setting, risk, found)
    notes = [*diagnosis.complaints(), *[wording.INFINITE_Z] * (infinite and diagnosis.is_reliable)]
    notes += own_doubts(problem, lambda: risk.thinned(2000).means(minimum.point.theta))
    if problem.is_approximate and minimum.is_strict:
        notes += approximation(diagnosis.quadrature_error())
    theta = _unwound(risk, minimum, -np.pi if setting.request.sample.rows.min() < 0 else 0.0)
    return Estimate(setting.layout, theta, float(minimum.point.value), tuple(notes), Errors.of(diagnosis.covariance()))


def plausible_start(setting: FitSetting) -> Array | None:
    return next(starts(setting.problem, Risk.of(setting).thinned(2000), _given(setting)), None)


def _given(setting: FitSetting) -> dict[int, float]:
    return {k: value for k, value in enumerate(setting.start) if not np.isnan(value)}


def _keep_mass_finite(problem: Unknowns, risk: Risk, theta: Array) -> bool:
    """A held Z may diverge too slowly for floats to see, as soon as a parameter changes sign: this forbids that."""
    if not any(not total.space.is_finite_set for total in problem.loss.atoms(Int)):
        return False
    for k in np.argsort(np.abs(theta))[:4]:
        edge = moved_to(theta, k, 0.0)
        if risk.value(edge) < np.inf and not has_infinite_mass(problem, edge, risk.sample):
            risk.region.narrow(k, 0.0, from_below=theta[k] < 0, strict=False)
            return True
    return False


def _unwound(risk: Risk, minimum: Minimum, start: float) -> Array:
    """A parameter that is an angle is reported in [0, 2π), or in [-π, π) if the data have negative values."""
    part, theta = risk.thinned(20), minimum.point.theta
    for k in np.flatnonzero(((theta < start) | (theta >= start + 2 * np.pi)) & ~minimum.curvature.axes.idle):
        turned = moved_to(theta, k, (theta[k] - start) % (2 * np.pi) + start)
        # A short shift may change nothing in floats, but then neither does a quarter of a turn.
        aside = moved_to(theta, k, turned[k] + np.pi / 2)
        before, after, other = (part.scores(point, part.sample.rows) for point in (theta, turned, aside))
        whole, quarter = (np.abs(one - before)[[0, k + 1]].max(1) for one in (after, other))
        if risk.region.contains(turned) and (whole < 1e-9 * quarter).all():
            theta = turned
    return theta
