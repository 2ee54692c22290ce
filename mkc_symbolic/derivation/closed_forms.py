"""Closed forms for the sums and integrals in a loss, with what they need of the parameters."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import sympy as sp

from ..analysis import signs
from ..analysis.context import Context, cases, typed
from ..analysis.forms.shortest import split
from ..analysis.integrals import closed_form
from ..analysis.integrals.gaussians import gaussian_integral, is_candidate
from ..analysis.probing import sample_points
from ..analysis.relations import as_relation
from ..bounded import attempt, within
from ..errors import Inconclusive, InputError
from ..limits import MAX_WRITTEN_OUT, SEARCH_STEPS, SYMPY_SECONDS
from ..supports import size
from ..terms import Int, NonNegative, Points, Steps, free
from .journal import Journal

_POINTS = 4  # beyond a closed form's conditions, at which convergence is tried


def opened(integral: Int) -> tuple[Any, Any]:
    """A variable with the assumptions of the integral's space, and the integrand at it."""
    var = typed(integral.var.name, integral.space, sp.Dummy)
    return var, integral.at(var)


def closed(
    term: sp.Expr, region: Context, journal: Journal, is_wanted: bool = True, bound: frozenset[sp.Symbol] = frozenset()
) -> sp.Expr:
    """With each integral that has a closed form replaced by it, the innermost first.

    Unless it ``is_wanted``, only those under a logarithm are: they are sums of the model, and the others are means.
    """
    if not term.has(Int):
        return term
    if isinstance(term, sp.Piecewise):
        values = (closed(value, region.given(test), journal, is_wanted, bound) for value, test in cases(term))
        return sp.Piecewise(*zip(values, (test for _, test in term.args), strict=True))
    if not isinstance(term, Int):
        if not (term.is_Add or term.is_Mul or term.is_Pow or isinstance(term, sp.log)):
            return term
        is_wanted |= isinstance(term, sp.log)
        return term.func(*(closed(part, region, journal, is_wanted, bound) for part in term.args))
    if is_wanted and (value := _gaussian(term, region, journal, bound)) is not None:
        return value
    var, body = opened(term)
    body = closed(body, region.over((var, term.space)), journal, is_wanted, bound | {var} if is_wanted else bound)
    if not is_wanted:
        return Int(body, var, term.space)
    varying, constant = split(body, lambda factor: var in free(factor))
    return constant * _value(Int(varying, var, term.space), region, journal, bound)


def _require(
    conditions: Iterable[Any], integral: Int, region: Context, journal: Journal, bound: frozenset[Any]
) -> bool:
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


def _gaussian(integral: Int, region: Context, journal: Journal, bound: frozenset[Any]) -> Any:
    frames, body = [], integral
    while isinstance(body, Int):
        space, (var, body) = body.space, opened(body)
        frames.append((var, space))
    if not is_candidate(frames):
        return None
    try:
        found = attempt(gaussian_integral, body, [var for var, _ in frames], seconds=SYMPY_SECONDS)
    except Inconclusive:
        return None
    if found is None or not _require((minor > 0 for minor in found[1]), integral, region, journal, bound):
        return None
    return found[0]


def _with_open_end(integral: Int) -> tuple[Int, dict[sp.Symbol, sp.Expr]]:
    """A long sum with a symbol for its last index, so that it is closed by a formula or not at all; and that index."""
    space = integral.space
    if not isinstance(space, Steps) or (size(space) or 0) <= MAX_WRITTEN_OUT:
        return integral, {}
    last = sp.Dummy("n", integer=True)
    body = integral.body.xreplace({space.hi: last}) if space.hi > MAX_WRITTEN_OUT // 2 else integral.body
    return Int(body, integral.var, Steps(space.lo, last)), {last: space.hi}


def _is_finite_without(condition: sp.Basic, integral: Int, region: Context) -> bool:
    """Whether the integral is seen to converge somewhere beyond what its closed form needs."""
    if (condition := region.decided(condition)) is sp.true or isinstance(condition, sp.Ne):
        return False
    facts = tuple(region.given(~condition).facts(integral))
    instances = (integral.xreplace(point) for point in sample_points([integral], facts, _POINTS, generic=True))
    return signs.convergence(integral, facts) == "finite" or "finite" in map(signs.convergence, instances)


def _value(integral: Int, region: Context, journal: Journal, bound: frozenset[Any]) -> Any:
    if isinstance(integral.space, Points) and len(integral.space.args) > MAX_WRITTEN_OUT:
        return integral
    general, ends = _with_open_end(integral)
    facts = [*region.facts(integral), *(NonNegative(symbol - end) for symbol, end in ends.items())]
    if (form := closed_form(general, facts)) is None:
        return integral
    value = form.value.xreplace(ends)
    conditions = [sp.sympify(as_relation(one, balanced=False).xreplace(ends)) for one in form.conditions]
    with suppress(Inconclusive):
        if within(SEARCH_STEPS, any, (_is_finite_without(one, integral, region) for one in conditions)):
            return integral
    if not _require([sp.false] if value.has(sp.oo, -sp.oo) else conditions, integral, region, journal, bound):
        return integral
    return value
