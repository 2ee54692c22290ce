"""Fitting a loss to data."""

import warnings
from dataclasses import replace
from typing import Any

from sympy.core.function import AppliedUndef

from ..bounded import run
from ..derivation.loss import LossSpec
from ..export.layout import layout_of
from ..limits import FIT_TIMEOUT
from ..symbols import unknowns
from .data import read_sample, read_values
from .result import Fit, FitWarning

__all__ = ["Fit", "fit"]


def fit(
    spec: LossSpec,
    data: Any,
    weights: Any = None,
    start: Any = None,
    fixed: Any = None,
    timeout: float | None = FIT_TIMEOUT,
    *,
    doubts: tuple[str, ...] = (),
) -> Fit:
    """Minimises the mean loss. ``fixed`` gives known constants, undefined energies, and parameters to hold.

    ``doubts`` are the conditions of the loss that could not be decided for this model.
    """
    model = spec.model
    sample = read_sample(data, weights, model.supports, layout_of(model, spec.loss))
    energies = {term.func for expr in (spec.loss, model.expr) for term in expr.atoms(AppliedUndef)}
    constants = {*model.parameters, *unknowns(spec.loss, spec.where, model.where), *energies} - model.supports.keys()
    fixed = read_values(fixed, sorted({*spec.parameters, *constants}, key=str), "fixed")
    start = read_values(start, list(spec.parameters), "start")
    result = run(_estimate, spec, sample, start, fixed, timeout=timeout)
    unchecked = (f"The loss rests on a condition that could not be checked for this model: {text}" for text in doubts)
    result = replace(result, warnings=(*result.warnings, *unchecked))
    for message in result.warnings:
        warnings.warn(message, FitWarning, stacklevel=3)
    return result


def _estimate(*arguments: Any) -> Fit:
    from .estimation import estimate  # only the worker needs SciPy's optimisers

    return estimate(*arguments)
