"""The slopes of a loss, written so that they all share the rounding of each linear predictor."""

import sympy as sp

from ...export.lowered.differentiation import differentiate
from ...export.lowered.landmarks import degree
from ...export.lowered.nodes import Call, Element, Energy
from ...symbols import Replaced
from ...terms import Deriv, free
from .unknowns import Unknowns


class _Shared(Call):
    """A term that is computed once, since sympy can neither multiply it out nor reorder it."""

    is_real = True


def gradient(loss: sp.Expr, problem: Unknowns) -> list[sp.Expr]:
    """With x far from 0, a + b x loses digits. If the slopes in a and b lost different ones, nothing would be left of
    the small difference between them that tells a from b."""
    shared = _arguments(loss, problem.moving) or _predictors(loss, problem.moving, free(loss))
    names = {term: sp.Dummy(real=True) for term in sp.ordered(shared)}
    plain = loss.xreplace(names)
    back = {name: _Shared(sp.core.symbol.Str("constant"), term) for term, name in names.items()}
    pulls = {term: differentiate(plain, name).xreplace(back) for term, name in names.items()}
    return [
        sp.Add(differentiate(plain, one).xreplace(back), *(pulls[term] * differentiate(term, one) for term in names))
        for one in problem.wholes
    ]


def _arguments(loss: sp.Expr, symbols: frozenset[sp.Symbol]) -> set[sp.Expr]:
    """Those of a callable. Differences in (x - m) / s serve for both parameters, and do not depend on their units."""
    found = {part for term in loss.atoms(Energy) for part in term.args[1:]} | {term.point for term in loss.atoms(Deriv)}
    found = {part for part in found if part.args and free(part) & symbols and free(part) <= free(loss)}
    return {part for part in found if not part.has(Energy, Replaced)}


def _predictors(expr: sp.Basic, symbols: frozenset[sp.Symbol], known: frozenset[sp.Symbol]) -> set[sp.Expr]:
    """The largest sums that are linear in several parameters, and hold data too."""
    if len(free(expr) & symbols) < (1 if expr.has(Element) else 2):
        return set()
    if expr.is_Add and free(expr) <= known and degree(expr, symbols) == 1:
        return {expr} if free(expr) - symbols else set()
    return set().union(*(_predictors(part, symbols, known) for part in expr.args))
