"""Fitting a loss to data."""

import warnings
from dataclasses import replace
from typing import Any

from ..bounded import run
from ..derivation.loss import Loss
from ..derivation.model import Role
from ..limits import FIT_TIMEOUT
from .data import read_sample, read_values
from .result import Fit, FitWarning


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
    model = loss.model
    sample = read_sample(data, weights, model)
    fixed = read_values(fixed, sorted(model.quantities.keys() - model.supports.keys(), key=str), model, "fixed")
    start = read_values(start, model.having(Role.PARAMETER), model, "start")
    result = run(_estimate, loss, sample, start, fixed, timeout=timeout)
    unchecked = (f"The loss rests on a condition that could not be checked for this model: {text}" for text in doubts)
    result = replace(result, warnings=(*result.warnings, *unchecked))
    for message in result.warnings:
        warnings.warn(message, FitWarning, stacklevel=3)
    return result


def _estimate(*arguments: Any) -> Fit:
    from .estimation import estimate  # only the worker needs SciPy's optimisers

    return estimate(*arguments)
