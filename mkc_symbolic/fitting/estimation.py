"""One fit, from checked arrays to estimates, errors and warnings."""

import warnings

import numpy as np
import sympy as sp

from ..derivation.loss import Loss
from ..errors import InputError
from ..terms import Deriv, Int
from .checks.diagnosis import Diagnosis
from .checks.mass import has_infinite_mass
from .data import Array, Sample
from .problem.constraints import Constraints
from .problem.risk import Risk, moved_to
from .problem.unknowns import Unknowns
from .result import BySymbol, Fit
from .search.minimise import minimise
from .search.newton import Minimum

_INFINITE_Z = (
    "The fitted model is not a distribution: its normaliser Z is infinite at these values, which a loss without Z "
    "cannot notice. Restrict the parameters with assumptions or `where`, or choose another model."
)


def estimate(loss: Loss, given: Sample, start: dict[sp.Basic, Array], fixed: dict[sp.Basic, Array]) -> Fit:
    # A search visits places where the loss overflows or is undefined, and steps back from them.
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        sample = given.as_points(loss.model)
        problem = Unknowns(loss, fixed, given.rows.shape[1])
        risk, first = Risk.of(problem, Constraints(problem, sample), sample.tallied()), problem.by_position(start)
        found = minimise(problem, risk, first, sample.rows)
        infinite = has_infinite_mass(problem, found.minimum.point.theta, risk.sample)
        if infinite and not found.minimum.converged and _keep_mass_finite(problem, risk, found.minimum.point.theta):
            found = minimise(problem, risk, first, sample.rows)
            infinite = has_infinite_mass(problem, found.minimum.point.theta, risk.sample)
        minimum, diagnosis = found.minimum, Diagnosis(problem, risk, found)
        _refuse_impossible_rows(problem, minimum.point.theta, sample)
        infinite &= diagnosis.is_reliable
        notes = [*diagnosis.complaints(), *[_INFINITE_Z] * infinite, *_oddities(problem, given)]
        notes += _doubts(risk, minimum.point.theta) if problem.loss.has(Int, Deriv) else []
        if problem.is_approximate and minimum.is_strict and (error := diagnosis.quadrature_error()) > 1e-6:
            notes.append(f"A held integral is approximate: the estimates may be off by {error:.0e} of their scale.")
        theta, covariance = _unwound(risk, minimum, -np.pi if given.rows.min() < 0 else 0.0), diagnosis.covariance()
        params, errors = map(problem.by_parameter, (theta, np.sqrt(np.abs(np.diag(covariance)))))
    return Fit(BySymbol(params), BySymbol(errors), tuple(notes), covariance, float(minimum.point.value))


def _doubts(risk: Risk, theta: Array) -> list[str]:
    """What the exported code says of its own accuracy. Only at the estimate does that matter."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        risk.thinned(2000).means(theta)
    messages = {str(one.message) for one in caught or () if one.filename.startswith("<loss")}
    return [f"The estimates and errors cannot be trusted: {message}." for message in sorted(messages)]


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


def _refuse_impossible_rows(problem: Unknowns, theta: Array, sample: Sample) -> None:
    """A model written in cases may be 0 on part of its declared support."""
    if not problem.model.density.expr.has(sp.Piecewise, sp.Heaviside, sp.KroneckerDelta):
        return
    density = problem.lower(problem.model.density.expr)
    if not problem.missing(density):
        impossible = (problem.compile([sp.log(density)])(theta, sample.rows)[0] == -np.inf) & (sample.weights > 0)
        if impossible.any():
            row = np.argmax(impossible)
            raise InputError(f"row {row} of the data, {sample.rows[row]}, is off the support: the model is 0 there")


def _oddities(problem: Unknowns, sample: Sample) -> list[str]:
    supports, places = problem.model.supports, problem.model.places(sample.rows.shape[1])
    found = [doubt for x, place in places for doubt in supports[x].doubts(str(x), sample.rows[:, place])]
    if len(sample.rows) == 1:
        found.append("The data have only one row: the standard errors mean little.")
    elif sample.weights.sum() * sample.unit < 1 + 1e-9:
        found.append("Weights are frequencies, and these add up to one row at most: the standard errors mean little.")
    return found
