"""One fit, from checked arrays to estimates, errors and warnings, by the method that suits its size."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
import sympy as sp

from ..errors import InputError, TimeLimit
from ..limits import FIT_CURVED, FIT_GRADIENTS, FIT_IRREGULAR, FIT_PRINTED, FIT_RETRIED, FIT_SEEDS, FIT_SMALL
from ..notation import Structure
from .checks import wording
from .checks.mass import has_infinite_mass
from .data import Array, Sample
from .large.estimate import inaccuracies, large_estimate
from .large.search import Search
from .problem.setting import FitSetting
from .problem.unknowns import Unknowns
from .reading.request import Request
from .reading.values import is_definite
from .result import Errors, Estimate
from .search.symmetry import uneven

_UNEVEN = 300  # the ratio of two columns' spreads whose square a loss with curved valleys can no longer tell from 0


def estimate(request: Request) -> Estimate:
    with _quietly():
        setting = FitSetting(request)
        found = _by_size(setting)
        _refuse_impossible_rows(setting.problem, found.theta, setting.sample)
        notes = [*found.warnings, *_oddities(setting.problem, request.sample)]
    if request.sample.has_one_group:
        found = replace(found, errors=Errors(np.full(len(found.theta), np.nan), None))
    return replace(found, warnings=tuple(notes))


def errors_of(request: Request, found: Estimate) -> Errors:
    with _quietly():
        errors = _sandwich(setting := FitSetting(request), found)
    is_news = errors.warnings and not any("Not identified" in note for note in found.warnings)
    return replace(errors, warnings=(*errors.warnings, *_unit_hints(setting)) if is_news else ())


def _sandwich(setting: FitSetting, found: Estimate) -> Errors:
    from .large.sandwich import sandwich  # a large fit itself is spared the import of SciPy

    return sandwich(setting, found.theta, found.void, found.flat)


@contextmanager
def _quietly() -> Iterator[None]:
    """A search visits places where the loss overflows or is undefined, and steps back from them."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield


def _by_size(setting: FitSetting) -> Estimate:
    problem, size = setting.problem, setting.layout.size
    has_arrays = any(block.shape for block in setting.layout.blocks)
    is_small = size <= FIT_SMALL or not has_arrays
    is_irregular = problem.has_switches or problem.in_energies().any() or bool(setting.region.ties)
    if is_small and not setting.has_l1:
        is_plain = has_arrays and not (is_irregular or problem.is_quadratic or problem.is_approximate)
        if found := (_by_the_large_search(setting) if is_plain else None) or _small(setting):
            return found
    may_retry = not (is_small or setting.has_l1) and size <= (FIT_IRREGULAR if is_irregular else FIT_RETRIED)
    try:
        first = _plausible_start(setting) if is_small and problem.tangled.any() else None
        found, search = large_estimate(setting, FIT_GRADIENTS // (20 if may_retry else 1), first)
    except InputError:
        if may_retry and (found := _small(setting)):
            return found
        raise
    is_doubtful = search.is_stuck or (is_irregular and bool(found.warnings) and not search.is_out_of_time)
    with suppress(TimeLimit):
        if may_retry and is_doubtful and (again := _small(setting, is_hurried=True)):
            return again
    return _checked(setting, found, search)


def _by_the_large_search(setting: FitSetting) -> Estimate | None:
    """For the small arrays that Newton's method serves badly. It spends all its steps from every start where entries
    run off or are not identified, as in many tables, and it crawls along a curved valley of many entries or units."""
    is_curved = setting.problem.tangled.any()
    if is_curved and setting.layout.size <= FIT_CURVED and not _unit_hints(setting):
        return None
    ends = []
    for seed in range(FIT_SEEDS if uneven(setting.problem).any() and not setting.request.start else 1):
        with suppress(InputError):
            found, search = large_estimate(setting, FIT_GRADIENTS // 20, seed=seed)
            has_no_strict_minimum = search.escaped.any() or (search.converged and search.flat.any())
            if (search.converged and not search.escaped.any()) if is_curved else has_no_strict_minimum:
                ends.append((found, search))
    if not ends:
        return None
    level = min(found.loss + 1e3 * search.scales.rounding(search.spot) for found, search in ends)
    found, search = next(end for end in ends if end[0].loss <= level)
    # The rounding of columns that are far from 0 can fake any ending.
    return None if found.warnings and setting.sample.far_columns(30).any() else _checked(setting, found, search)


def _checked(setting: FitSetting, found: Estimate, search: Search) -> Estimate:
    problem, size = setting.problem, setting.layout.size
    notes = list(found.warnings)
    if problem.has_switches and (search.is_stuck or search.flat.any()):
        notes.append(wording.KINKS)
        found = replace(found, errors=Errors(np.full(size, np.nan), None))
    if (not search.converged or search.flat.any()) and (hints := _unit_hints(setting)):
        if search.converged and found.errors is None and size <= FIT_PRINTED[0]:  # the whole Hessian tells better
            errors = _sandwich(setting, found)
            found, hints = replace(found, errors=replace(errors, warnings=())), hints * bool(errors.warnings)
            notes = [*(note for note in notes if "Not identified" not in note), *errors.warnings]
        notes += hints
    if not search.is_out_of_time:
        notes += [wording.INFINITE_Z] * has_infinite_mass(problem, found.theta, setting.tallied)
        with suppress(TimeLimit):
            notes += inaccuracies(search)
    return replace(found, warnings=tuple(notes))


def _unit_hints(setting: FitSetting) -> list[str]:
    ratio = setting.tallied.unevenness()
    return [wording.uneven_units(ratio)] if ratio > _UNEVEN and setting.problem.tangled.any() else []


def _small(setting: FitSetting, is_hurried: bool = False) -> Estimate | None:
    """None if an array that must be positive definite is not, since this method does not keep it so."""
    from .small import small_estimate  # a large fit is spared the import of SciPy

    found = small_estimate(setting, is_hurried)
    parts = zip(setting.layout.blocks, setting.layout.split(found.theta), strict=True)
    is_allowed = all(is_definite(part) for block, part in parts if block.quantity.structure is Structure.DEFINITE)
    return found if is_allowed else None


def _plausible_start(setting: FitSetting) -> Array | None:
    from .small import plausible_start

    return plausible_start(setting)


def _refuse_impossible_rows(problem: Unknowns, theta: Array, sample: Sample) -> None:
    """A model written in cases may be 0 on part of its declared support."""
    if not problem.model.density.expr.has(sp.Piecewise, sp.Heaviside, sp.KroneckerDelta):
        return
    if not problem.missing(density := problem.density):
        impossible = (problem.compile([sp.log(density)])(theta, sample.rows)[0] == -np.inf) & (sample.weights > 0)
        if impossible.any():
            row = np.argmax(impossible)
            raise InputError(f"row {row} of the data, {sample.rows[row]}, is off the support: the model is 0 there")


def _oddities(problem: Unknowns, sample: Sample) -> list[str]:
    supports, places = problem.model.supports, problem.model.places(sample.rows.shape[1])
    found = [doubt for x, place in places for doubt in supports[x].doubts(str(x), sample.rows[:, place])]
    if sample.has_one_group:
        found.append("All the rows are in one group, so there are no standard errors: they need several groups.")
    elif len(sample.rows) == 1:
        found.append("The data have only one row: the standard errors mean little.")
    elif sample.groups is None and sample.weights.sum() * sample.unit < 1 + 1e-9:
        found.append("Weights are frequencies, and these add up to one row at most: the standard errors mean little.")
    return found
