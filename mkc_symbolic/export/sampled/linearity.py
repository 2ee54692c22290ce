"""Where a draw may stand for a part of a loss: only there does the mean of the loss keep its value."""

from collections.abc import Callable

import sympy as sp

from ...terms import Int


def linear_places(term: sp.Basic) -> list[int]:
    """The arguments in each of which, taken alone, the term is linear."""
    if term.is_Add or term.is_Mul or isinstance(term, sp.Piecewise):
        return list(range(len(term.args)))
    return [0] if isinstance(term, sp.Sum | Int | sp.functions.elementary.piecewise.ExprCondPair) else []


def nonlinear_parts(term: sp.Basic, is_wanted: Callable[[sp.Basic], bool]) -> set[sp.Basic]:
    """The wanted parts that stand inside a function or a power, or are multiplied by one another."""
    if is_wanted(term):
        return set()
    inside = [part.find(is_wanted) for part in term.args]
    places = [] if term.is_Mul and sum(map(bool, inside)) > 1 else linear_places(term)
    found = (nonlinear_parts(term.args[k], is_wanted) if k in places else one for k, one in enumerate(inside) if one)
    return set().union(*found)
