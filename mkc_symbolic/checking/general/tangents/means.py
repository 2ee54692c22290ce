"""Ways to read a term as a function of one weighted mean: of integrals, or of the components of a mixture."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from ....terms import Binder, Int, free
from .integrands import Frames, Integrands, variables_of
from .numbers import Numbers, integrals_in, is_linear, replaced


class Share(NamedTuple):
    """An integral over the binders, or with none a single term, of a weight and of that weight times a value."""

    binders: Frames
    weight: sp.Expr
    weighted: sp.Expr


class OfMean(NamedTuple):
    """The term is mass · outer(total / mass). The shares' weights add up to the mass, and the rest to the total."""

    outer: sp.Expr  # in the variable that was given
    mass: sp.Expr
    total: sp.Expr
    shares: list[Share]


def means_of_integrals(integrands: Integrands, term: sp.Expr, u: sp.Symbol, around: Frames) -> Iterator[OfMean]:
    integrals = integrals_in(term, variables_of(around) or None)
    for own in [None, *integrals] if len(integrals) > 1 else [None]:
        others = [one for one in integrals if one != own]
        for total in _linear_parts(term, others):
            outer = _with_symbol(term, total, u)
            opened = {one: integrands.opened(one, around) for one in integrals_in(total) if one in others}
            frames = {binders for binders, _ in opened.values()}
            if len(frames) > 1 or not set(opened).isdisjoint(integrals_in(outer)):
                continue
            binders, weighted = frames.pop(), replaced(total, {one: body for one, (_, body) in opened.items()})
            if own is None:
                for weight, mass in integrands.weights(binders, around):
                    yield OfMean(outer, sp.S.One, total, [Share(binders, weight / mass, weighted)])
                continue
            its, weight = integrands.opened(own, around)
            if its == binders and integrands.is_positive(weight, (*around, *binders)):
                yield OfMean(replaced(outer, {own: sp.S.One}), own, total, [Share(binders, weight, weighted)])


def _linear_parts(term: sp.Expr, integrals: list[Int]) -> list[sp.Expr]:
    """The combinations of several of these integrals that stand in the term, and then each alone."""
    sums = [part for part in _sums_in(term) if len(set(integrals_in(part)) & set(integrals)) > 1]
    moving = (sp.Add(*(one for one in part.args if set(integrals_in(one)) & set(integrals))) for part in sums)
    return list(dict.fromkeys([*(one for one in moving if one.is_Add and is_linear(one, integrals)), *integrals]))


def _sums_in(term: sp.Basic) -> Iterator[sp.Expr]:
    yield from [term] * term.is_Add
    for part in () if isinstance(term, Binder | AppliedUndef) else term.args:
        yield from _sums_in(part)


def _with_symbol(term: sp.Expr, total: sp.Expr, u: sp.Symbol) -> sp.Expr:
    holders = (one for one in _sums_in(term) if total.is_Add and set(total.args) <= set(one.args))
    return replaced(term, {total: u} | {one: one - total + u for one in holders})


def means_of_mixtures(term: sp.Expr, u: sp.Symbol, around: Frames, whole: sp.Expr) -> Iterator[OfMean]:
    """A component is a set of functions that stand together in another integral of the whole difference."""
    calls = [one for one in sp.ordered(term.atoms(AppliedUndef)) if not free(one).isdisjoint(variables_of(around))]
    met = (tuple(one for one in calls if integral.has(one.func)) for integral in integrals_in(whole))
    groups = [group for group in dict.fromkeys(met) if 0 < len(group) < len(calls)]
    if len(groups) < 2 or sorted(calls.index(one) for group in groups for one in group) != list(range(len(calls))):
        return
    numbers = Numbers(calls)

    def part(form: sp.Expr, group: tuple[sp.Expr, ...]) -> sp.Expr:
        return replaced(form, {one: sp.S.Zero for one in calls if one not in group})

    def slopes(form: sp.Expr) -> list[sp.Expr]:
        return [numbers.show(numbers.hide(form).diff(name)) for name in numbers.atoms]

    sums = (one - part(one, ()) for one in _sums_in(term) if one.has(*calls) and is_linear(one, calls))
    forms = list(dict.fromkeys(one for one in sums if all(part(one, group) != 0 for group in groups)))
    pairs = [(total, mass, [part(mass, group) for group in groups]) for total, mass in permutations(forms, 2)]
    for total in forms:
        shares = [slopes(total)[calls.index(group[0])] for group in groups]
        if sp.expand(scale := sp.Add(*shares)) != 0:
            pairs.append((total, sp.S.One, [sp.cancel(share / scale) for share in shares]))
    for total, mass, weights in pairs:
        a, b, values = sp.Dummy(), sp.Dummy(), {}
        for form in forms:
            equations = [f - a * t - b * m for f, t, m in zip(*map(slopes, (form, total, mass)), strict=True)]
            for slope, offset in sp.linsolve(equations, a, b):
                values[form] = (slope * u + offset).xreplace({b: sp.S.Zero})
        rebuilt = {one: values[form] + one - form for one in _sums_in(term) for form in values if _holds(one, form)}
        if not (outer := replaced(term, rebuilt)).has(*calls, a):
            parts = [Share((), weight, part(total, group)) for weight, group in zip(weights, groups, strict=True)]
            yield OfMean(outer, mass, total, parts)


def _holds(whole: sp.Expr, form: sp.Expr) -> bool:
    return not (whole - form).has(AppliedUndef)
