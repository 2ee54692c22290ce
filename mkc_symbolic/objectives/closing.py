"""Closed forms for the sums and integrals in a loss, with what they need of the parameters."""

from collections.abc import Iterable
from typing import Any

import sympy as sp

from ..bounded import attempt
from ..densities.gaussians import gaussian_integral, is_candidate
from ..errors import Inconclusive, InputError
from ..tactics.integrals import closed_form
from ..terms import Eq, Int, NonNegative, NonZero, Positive, Relation, free
from .forms import split
from .journal import Journal
from .region import Region, typed

_SECONDS = 4.0  # of search for one closed form; the integral stays held after that
_RELATIONS = {Positive: sp.Gt, NonNegative: sp.Ge, NonZero: sp.Ne}


def opened(integral: Int) -> tuple[Any, Any]:
    """A variable with the assumptions of the integral's space, and the integrand at it."""
    var = typed(integral.var.name, integral.space, sp.Dummy)
    return var, integral.at(var)


def as_relation(condition: Any) -> Any:
    if isinstance(condition, Relation):
        return sp.Rel(condition.lhs, condition.rhs, "==" if isinstance(condition, Eq) else condition.symbol)
    return _RELATIONS[type(condition)](condition.term, 0) if type(condition) in _RELATIONS else condition


def closed(term: Any, region: Region, journal: Journal, bound: frozenset[Any] = frozenset()) -> Any:
    """The term with each integral that has a closed form replaced by it, the innermost first."""
    if not term.has(Int):
        return term
    if not isinstance(term, Int):
        is_plain = term.is_Add or term.is_Mul or term.is_Pow or isinstance(term, sp.log)
        return term.func(*(closed(part, region, journal, bound) for part in term.args)) if is_plain else term
    if (value := _gaussian(term, region, journal, bound)) is not None:
        return value
    var, body = opened(term)
    body = closed(body, region.over((var, term.space)), journal, bound | {var})
    varying, constant = split(body, lambda factor: var in free(factor))
    return constant * _value(Int(varying, var, term.space), region, journal, bound)


def _require(conditions: Iterable[Any], integral: Int, region: Region, journal: Journal, bound: frozenset[Any]) -> bool:
    """Records what a closed form needs, unless that depends on the variable of an outer integral."""
    needed = [region.decided(condition) for condition in conditions]
    if sp.false in needed:
        raise InputError(f"the loss needs {integral}, which is infinite: the model cannot be normalised")
    if any(free(condition) & bound for condition in needed):
        return False
    for condition in needed:
        if condition is not sp.true:
            journal.needs("integrability", "the closed form of a sum or integral needs", condition)
            if free(condition).isdisjoint(region.spaces):
                journal.where[condition] = None
    return True


def _gaussian(integral: Int, region: Region, journal: Journal, bound: frozenset[Any]) -> Any:
    frames, body = [], integral
    while isinstance(body, Int):
        space, (var, body) = body.space, opened(body)
        frames.append((var, space))
    if not is_candidate(frames):
        return None
    try:
        found = attempt(gaussian_integral, body, [var for var, _ in frames], seconds=_SECONDS)
    except Inconclusive:
        return None
    if found is None or not _require((minor > 0 for minor in found[1]), integral, region, journal, bound):
        return None
    journal.unchecked("a Gaussian integral", Eq(integral, found[0]))
    return found[0]


def _value(integral: Int, region: Region, journal: Journal, bound: frozenset[Any]) -> Any:
    try:
        form = attempt(closed_form, integral, region.facts(integral), seconds=_SECONDS)
    except Inconclusive:
        return integral
    if form is None:
        return integral
    conditions = [sp.false] if form.value.has(sp.oo, -sp.oo) else map(as_relation, form.conditions)
    if not _require(conditions, integral, region, journal, bound):
        return integral
    try:
        theorem = attempt(lambda: form.theorem, seconds=_SECONDS)
    except Inconclusive:
        theorem = None
    if theorem is None:
        journal.unchecked("a closed form", Eq(integral, form.value))
    else:
        journal.checked("a closed form", Eq(integral, form.value), theorem)
    return form.value
