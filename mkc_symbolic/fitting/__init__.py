"""Fitting a loss to data."""

import warnings
from functools import partial

from ..bounded import Postponed, progress_bar, run
from ..derivation.loss import Loss
from ..errors import InputError
from ..limits import FIT_PRINTED, FIT_TIMEOUT, MAX_COVARIANCE
from .reading.request import Request, covariate_hints, read_request
from .result import Errors, Estimate, Fit, FitWarning


def fit(
    loss: Loss,
    data: object,
    weights: object = None,
    start: object = None,
    fixed: object = None,
    timeout: float | None = FIT_TIMEOUT,
    *,
    doubts: tuple[str, ...] = (),
    l1: object = None,
    l2: object = None,
    groups: object = None,
    noise: object = None,
) -> Fit:
    """Minimises the mean loss. ``fixed`` gives known constants, undefined energies, and parameters to hold.

    ``doubts`` are the conditions of the loss that could not be decided for this model.
    """
    hints = covariate_hints(loss, data, fixed, weights, groups)
    try:
        request = read_request(loss, data, weights, groups, noise, fixed=fixed, start=start, l1=l1, l2=l2)
        with progress_bar("Fitting"):
            found = run(_estimate, request, timeout=timeout)
    except InputError as error:
        if not hints:
            raise
        raise InputError(f"{error}. {hints[0]}") from None
    unchecked = (f"The loss rests on a condition that could not be checked for this model: {text}" for text in doubts)
    notes = (*hints, *found.warnings, *unchecked)
    for message in notes:
        warnings.warn(message, FitWarning, stacklevel=3)
    count, later = found.layout.size, None
    if found.errors is None and count <= MAX_COVARIANCE:
        later = partial(_watched, Postponed(_errors, request, found, timeout=timeout))
    is_quick = count <= FIT_PRINTED[0] and count * len(request.sample.rows) <= FIT_PRINTED[1]
    return Fit(notes, found.loss, found.theta, found.layout, found.errors or later, is_quick)


def _estimate(request: Request) -> Estimate:
    from .estimation import estimate  # only the worker needs the searches

    return estimate(request)


def _errors(request: Request, found: Estimate) -> Errors:
    from .estimation import errors_of

    return errors_of(request, found)


def _watched(errors: Postponed[Errors]) -> Errors:
    with progress_bar("Standard errors"):
        return errors()
