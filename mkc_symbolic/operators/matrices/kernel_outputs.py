"""Finitely many outputs of a kernel's formula that stand for them all, when its inputs are finitely many."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import sympy as sp
from sympy.functions.elementary.piecewise import ExprCondPair

from ...analysis.signs.outline import evidently_nonnegative
from ...analysis.state_values import Formulas, Unlisted, Values, ranked
from ...densities import Kernel
from ...supports import is_discrete, points, size, space_of
from ...supports.tables import finite_support
from ...terms import Steps
from ..rules.hypotheses import is_positive
from .state_lists import Signs, States, crossed, hull

_COMPARED = 64  # values of one output whose columns are compared with each other


def all_outputs(kernel: Kernel, inputs: States, signs: Signs) -> tuple[States, sp.Expr]:
    """Every output that can occur, and the formula with its zeros off the supports."""
    supports = dict(kernel.supports)
    for y in filter(lambda y: _is_infinite(supports[y]), kernel.variables):
        cuts, between, _ = _sample(kernel, y, inputs, signs)
        if not is_discrete(supports[y]) or _is_reached(kernel, y, between, inputs, signs):
            raise Unlisted("the operator has infinitely many outputs")
        supports[y] = cuts
    return _listed(kernel, kernel.expr, supports, inputs, signs)


def telling_outputs(kernel: Kernel, inputs: States, signs: Signs) -> tuple[States, sp.Expr]:
    """Outputs such that two inputs share one of them if they share any, and a formula with the kernel's signs."""
    supports, factors = dict(kernel.supports), set(sp.Mul.make_args(kernel.expr))
    for y, support in kernel.supports.items():
        if _is_infinite(support):
            cuts, between, positive = _sample(kernel, y, inputs, signs)
            factors -= positive  # they may still be 0 at a single point
            supports[y] = [*cuts, *between] if is_discrete(support) else between
        elif not support.free_symbols and (size(space_of(support)) or 0) <= _COMPARED:
            supports[y] = _widest(kernel, y, inputs, signs)
    return _listed(kernel, sp.Mul(*factors), supports, inputs, signs)


def _is_infinite(support: sp.Basic) -> bool:
    return not is_discrete(support) or space_of(support).has(sp.oo, -sp.oo)


def _within(y: sp.Expr, support: sp.Basic) -> sp.Basic:
    low, high = space_of(support).args
    return sp.And(low is -sp.oo or sp.Ge(y, low, evaluate=False), high is sp.oo or sp.Le(y, high, evaluate=False))


def _listed(
    kernel: Kernel, formula: sp.Expr, supports: dict[sp.Expr, sp.Basic | list[sp.Expr]], inputs: States, signs: Signs
) -> tuple[States, sp.Expr]:
    chosen = {y: finite_support(set(own)) if isinstance(own, list) else own for y, own in supports.items()}
    outputs, within = hull(chosen, inputs, signs.proved)
    within &= sp.And(*(_within(y, support) for y, support in kernel.supports.items() if _is_infinite(support)))
    guarded = sp.Piecewise((formula, within), (0, True), evaluate=False)
    return outputs, formula if within is sp.true else guarded


def _own_factors(kernel: Kernel, y: sp.Expr) -> sp.Expr | None:
    """The part of the formula that holds an output, unless other outputs are tied to it."""
    others = [other for other in kernel.variables if other != y]
    own = sp.Mul(*(factor for factor in sp.Mul.make_args(kernel.expr) if factor.has(y)))
    is_tied = own.has(*others) or kernel.supports[y].has(*others) or any(kernel.supports[o].has(y) for o in others)
    return None if is_tied else own


def _widest(kernel: Kernel, y: sp.Expr, inputs: States, signs: Signs) -> list[sp.Expr]:
    """Without the values of an output that only inputs reach which all reach another."""
    values = points(space_of(kernel.supports[y]))
    if len(kernel.variables) == 1 or (own := _own_factors(kernel, y)) is None:
        return values
    try:
        found = crossed(inputs, {y: Values.of(values)}, signs.proved).signs(own)
    except Unlisted:
        return values
    columns, kept = np.broadcast_to(found != 0, (inputs.count, len(values))).T, []
    for n in np.argsort(-columns.sum(1), kind="stable"):
        if not any((columns[wider] >= columns[n]).all() for wider in kept):
            kept.append(n)
    return [values[n] for n in kept]


def _is_reached(kernel: Kernel, y: sp.Expr, values: list[sp.Expr], inputs: States, signs: Signs) -> bool:
    if (own := _own_factors(kernel, y)) is None:
        return True
    own = sp.Piecewise((own, _within(y, kernel.supports[y])), (0, True), evaluate=False)
    blocks = (Values.of(values[start : start + _COMPARED]) for start in range(0, len(values), _COMPARED))
    return any((crossed(inputs, {y: block}, signs.proved).signs(own) != 0).any() for block in blocks)


def _sample(
    kernel: Kernel, y: sp.Expr, inputs: States, signs: Signs
) -> tuple[list[sp.Expr], list[sp.Expr], set[sp.Expr]]:
    """The values of y at which the formula's sign may change, one in each gap of them, and the factors passed over."""
    support, factors = kernel.supports[y], [factor for factor in sp.Mul.make_args(kernel.expr) if factor.has(y)]
    places = {end for end in space_of(support).args if not end.is_infinite}
    positive = set()
    for factor in factors:
        try:
            places |= set(_changes(factor, y))
        except Unlisted:  # a factor that is never 0 may be any formula
            if not is_positive(factor, {**inputs.supports, **kernel.supports}, signs.where):
                raise
            positive.add(factor)
    formulas = Formulas(inputs.columns, signs.proved)
    cuts = {value for place in places for value in formulas.values(place).distinct[0] if value.is_finite is not False}
    if not all(cut.is_number for cut in cuts):
        raise Unlisted(f"the values of {y} at which the kernel is positive depend on a symbol")
    if is_counted := isinstance(space_of(support), Steps):
        cuts = {sp.floor(cut) for cut in cuts if cut is not sp.nan}
    listed = [cut for cut in cuts if cut is not sp.nan] or [sp.S.Zero]
    by_rank = dict(zip(ranked(listed, signs.proved), listed, strict=True))
    ordered = [by_rank[rank] for rank in sorted(by_rank)]
    inner = [a + 1 if is_counted else (a + b) / 2 for a, b in pairwise(ordered) if not is_counted or b - a > 1]
    return ordered, [ordered[0] - 1, *inner, ordered[-1] + 1], positive


def _changes(term: sp.Basic, y: sp.Expr) -> Iterator[sp.Expr]:
    """Values of y between which a term keeps its sign, or a condition its truth."""
    if not term.has(y) or isinstance(term, sp.exp | sp.cosh):
        return
    if isinstance(term, sp.Rel | sp.KroneckerDelta):
        yield from _roots(term.args[0] - term.args[1], y)
    elif isinstance(term, sp.binomial):
        if term.args[0].has(y) or not term.args[1].is_integer:
            raise Unlisted(f"it is not known where {term} is 0")
        yield from (*_roots(term.args[1], y), *_roots(term.args[0] - term.args[1], y))
    elif isinstance(term, sp.factorial | sp.gamma) and term.args[0].is_integer:
        yield from _roots(term.args[0], y)
    elif term.is_Pow:
        yield from (*_changes(term.base, y), *_changes(term.exp, y))
    elif (
        term.is_Mul
        or isinstance(term, sp.Piecewise | ExprCondPair | sp.And | sp.Or | sp.Not | sp.Heaviside | sp.Max | sp.Min)
        or (term.is_Add and _never_cancels(term, y))
    ):
        yield from (place for part in term.args for place in _changes(part, y))
    else:
        yield from _roots(term, y)


def _never_cancels(term: sp.Add, y: sp.Expr) -> bool:
    """Whether no part of a sum is negative, or each is constant between its changes."""
    steps = {step: sp.Dummy() for step in term.atoms(sp.KroneckerDelta, sp.Heaviside)}
    is_stepped = not term.xreplace(steps).has(y)
    return is_stepped or all(evidently_nonnegative(part, {y: sp.Reals}) for part in term.args)


def _roots(term: sp.Expr, y: sp.Expr) -> Iterator[sp.Expr]:
    """The zeros and corners of a function that is linear in y by pieces."""
    if corner := next((one for one in term.atoms(sp.Abs) if one.has(y)), None):
        for piece in corner.args[0], *(term.xreplace({corner: way * corner.args[0]}) for way in (1, -1)):
            yield from _roots(piece, y)
    elif term.has(y):
        if not term.is_polynomial(y) or (slope := term.diff(y)).has(y):
            raise Unlisted(f"it is not known where {term} is 0")
        yield -term.xreplace({y: sp.S.Zero}) / slope
