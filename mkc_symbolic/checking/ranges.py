"""Where the arguments of a function range. Trusted, for claims about functions."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from ..analysis import signs
from ..terms import Between, Binder, Deriv, In, Int, Line, MeasureSpace, Proposition, Quantifier, Steps, free, fresh


def core(statement: Proposition) -> Proposition:
    return core(statement.body) if isinstance(statement, Quantifier) else statement


def quantifiers(statement: Proposition) -> list[tuple[sp.Symbol, MeasureSpace]]:
    return [(statement.var, statement.space), *quantifiers(statement.body)] if isinstance(statement, Quantifier) else []


def lies_in(space: Any, wide: Any) -> bool:
    if wide == Line or space == wide or not isinstance(space, Between | Steps) or type(space) is not type(wide):
        return bool(wide in (space, Line))
    return (wide.lo <= space.lo) is sp.true and (space.hi <= wide.hi) is sp.true


def opened(binder: Binder, facts: Sequence[Any]) -> tuple[sp.Symbol, Any]:
    """The variable and the body, named so that no fact speaks of it."""
    var = fresh(binder.var.name, free(binder).union(*map(free, facts)))
    return var, binder.at(var)


def is_member(term: sp.Expr, space: Any, facts: Sequence[Any]) -> bool:
    ranges = (fact.space for fact in facts if isinstance(fact, In) and fact.term == term)
    return space == Line or any(lies_in(own, space) for own in ranges) or bool(signs.prove(In(term, space), facts))


def stays_on_support(term: sp.Basic, function: Any, spaces: Sequence[Any], facts: Sequence[Any]) -> bool:
    """Whether the function is only ever applied to points of these spaces, one for each argument."""
    if not spaces or not term.has(function):
        return True
    if isinstance(term, Int | Quantifier):
        var, body = opened(term, facts)
        parts = (body, (*facts, In(var, term.space))), (term.space, facts)
        return all(stays_on_support(part, function, spaces, known) for part, known in parts)
    if isinstance(term, Deriv):
        return stays_on_support(term.at(term.point), function, spaces, facts)
    if isinstance(term, Binder):
        return stays_on_support(opened(term, facts)[1], function, spaces, facts)
    if term.func == function and not all(is_member(*pair, facts) for pair in zip(term.args, spaces, strict=True)):
        return False
    return all(stays_on_support(part, function, spaces, facts) for part in term.args)
