"""Where the arguments of a function range. Trusted, for claims about functions."""

from collections.abc import Iterable, Sequence

import sympy as sp

from ..analysis import signs
from ..analysis.context import Context, Frame
from ..terms import Between, Binder, Deriv, In, Int, Line, MeasureSpace, Proposition, Quantifier, Steps, free, fresh


def core(statement: Proposition) -> Proposition:
    return core(statement.body) if isinstance(statement, Quantifier) else statement


def quantifiers(statement: Proposition) -> list[Frame]:
    return [(statement.var, statement.space), *quantifiers(statement.body)] if isinstance(statement, Quantifier) else []


def lies_in(space: MeasureSpace, wide: MeasureSpace) -> bool:
    if wide == Line or space == wide or not isinstance(space, Between | Steps) or type(space) is not type(wide):
        return bool(wide in (space, Line))
    return (wide.lo <= space.lo) is sp.true and (space.hi <= wide.hi) is sp.true


def opened(binder: Binder, facts: Iterable[sp.Basic]) -> tuple[sp.Symbol, sp.Basic]:
    """The variable and the body, named so that no fact speaks of it."""
    var = fresh(binder.var.name, free(binder).union(*map(free, facts)))
    return var, binder.at(var)


def stays_on_support(
    term: sp.Basic, function: sp.FunctionClass, spaces: Sequence[MeasureSpace], context: Context
) -> bool:
    """Whether the function is only ever applied to points of these spaces, one for each argument."""
    if not spaces or not term.has(function):
        return True
    if isinstance(term, Int | Quantifier):
        var, body = opened(term, context)
        parts = (body, context.inside((var, term.space))), (term.space, context)
        return all(stays_on_support(part, function, spaces, known) for part, known in parts)
    if isinstance(term, Binder):
        body = term.at(term.point) if isinstance(term, Deriv) else opened(term, context)[1]
        return stays_on_support(body, function, spaces, context)
    for point, space in zip(term.args, spaces, strict=True) if term.func == function else ():
        if not (lies_in(context.spaces.get(point, Line), space) or signs.prove(In(point, space), context)):
            return False
    return all(stays_on_support(part, function, spaces, context) for part in term.args)
