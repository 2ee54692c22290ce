"""One fit, from checked arrays to estimates, errors and warnings."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from ...densities.supports import Circle
from ...errors import InputError
from ...terms import Between, Int
from ..loss_spec import LossSpec
from .data import Sample, places
from .diagnosis import complaints, quadrature_error, sandwich
from .mass import has_infinite_mass
from .newton import Minimum
from .problem import Problem
from .region import Region
from .result import BySymbol, Fit
from .risk import Risk
from .search import minimise

_INFINITE_Z = (
    "The fitted model is not a distribution: its normaliser Z is infinite at these values, which a loss without Z "
    "cannot notice. Restrict the parameters with assumptions or `where`, or choose another model."
)


def estimate(spec: LossSpec, sample: Sample, start: dict[Any, Any], fixed: dict[Any, Any]) -> Fit:
    # A search visits places where the loss overflows or is undefined, and steps back from them.
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        problem = Problem(spec, fixed, sample.rows.shape[1])
        risk, given = Risk.of(problem, Region(problem, sample), sample.tallied()), problem.by_position(start)
        minimum, origin = minimise(problem, risk, given, sample.rows)
        infinite = has_infinite_mass(problem, minimum.point.theta, risk.sample)
        if infinite and not minimum.converged and _keep_mass_finite(problem, risk, minimum.point.theta):
            minimum, origin = minimise(problem, risk, given, sample.rows)
            infinite = has_infinite_mass(problem, minimum.point.theta, risk.sample)
        minimum = _unwound(risk, minimum)
        _refuse_impossible_rows(problem, minimum.point.theta, sample)
        covariance, flat = sandwich(risk, minimum)
        notes = [
            *complaints(problem, risk, minimum, origin, flat),
            *[_INFINITE_Z] * infinite,
            *_oddities(problem, sample),
        ]
        if (
            problem.loss.has(Between)
            and minimum.is_strict
            and (error := quadrature_error(problem, risk, minimum)) > 1e-6
        ):
            notes.append(f"A held integral is approximate: the estimates may be off by {error:.0e} of their scale.")
        params, errors = (problem.by_parameter(v) for v in (minimum.point.theta, np.sqrt(np.abs(np.diag(covariance)))))
    return Fit(BySymbol(params), BySymbol(errors), tuple(notes), covariance, float(minimum.point.value))


def _keep_mass_finite(problem: Problem, risk: Risk, theta: Any) -> bool:
    """A held Z may diverge too slowly for floats to see, as soon as a parameter changes sign: this forbids that."""
    if not any(not total.space.is_finite_set for total in problem.loss.atoms(Int)):
        return False
    for k in np.argsort(np.abs(theta))[:4]:
        edge = np.where(np.arange(len(theta)) == k, 0.0, theta)
        if risk.value(edge) < np.inf and not has_infinite_mass(problem, edge, risk.sample):
            risk.region.narrow(k, 0.0, from_below=theta[k] < 0, strict=False)
            return True
    return False


def _unwound(risk: Risk, minimum: Minimum) -> Minimum:
    """A parameter that is an angle is reported in [0, 2π), or in [-π, π) if the data have negative values."""
    part, theta = risk.thinned(20), minimum.point.theta
    start = -np.pi if risk.sample.rows.min() < 0 else 0.0
    for k in np.flatnonzero(((theta < start) | (theta >= start + 2 * np.pi)) & ~minimum.curvature.idle):
        turned = np.where(np.arange(len(theta)) == k, (theta - start) % (2 * np.pi) + start, theta)
        before, after = (part.scores(point, part.sample.rows) for point in (theta, turned))
        if risk.region.contains(turned) and np.abs(after - before).max() <= 1e-9 * np.abs(before[1:]).max():
            theta = turned
    return replace(minimum, point=replace(minimum.point, theta=theta))


def _refuse_impossible_rows(problem: Problem, theta: Any, sample: Sample) -> None:
    """A model written in cases may be 0 on part of its declared support."""
    if not problem.spec.model.expr.has(sp.Piecewise, sp.Heaviside, sp.KroneckerDelta):
        return
    density = problem.lower(problem.spec.model.expr)
    if not problem.missing(density):
        impossible = (problem.compile([sp.log(density)])(theta, sample.rows)[0] == -np.inf) & (sample.weights > 0)
        if impossible.any():
            row = np.argmax(impossible)
            raise InputError(f"row {row} of the data, {sample.rows[row]}, is off the support: the model is 0 there")


def _oddities(problem: Problem, sample: Sample) -> list[str]:
    supports, found = problem.lowering.supports, []
    for variable, place in places(supports, sample.rows.shape[1], problem.lowering.layout):
        if supports[variable].has(Circle) and (largest := np.abs(sample.rows[:, place]).max()) > 10 * np.pi:
            found.append(f"{variable} reaches {largest:.4g}, but angles are read as radians: are these degrees?")
    if sample.weights.sum() < 1 + 1e-9:
        found.append("Weights are frequencies, and these add up to one row at most: the standard errors mean little.")
    return found
