"""A walk over a lowered expression that sees each term of a sum over coordinates."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import sympy as sp

from ...terms import Binder, Int, Steps, free

_WRITTEN_OUT = 256  # terms of one sum that are followed


def gathered(pick: Callable[[sp.Basic], Iterable[sp.Expr]], expr: sp.Basic) -> list[sp.Expr]:
    """What ``pick`` finds in the parts of the expression, unless it depends on the variable of an integral."""
    return sorted((term for term in set(_walk(pick, expr)) if free(term) <= free(expr)), key=sp.default_sort_key)


def terms_of(expr: sp.Basic) -> Iterator[sp.Expr] | None:
    """The terms of a sum whose ends are numbers; None for anything else."""
    if isinstance(expr, Int) and isinstance(expr.space, Steps) and all(end.is_Integer for end in expr.space.args):
        return map(expr.at, range(expr.space.lo, expr.space.hi + 1))
    return None


def exponents(density: sp.Expr, symbols: frozenset[sp.Symbol]) -> Iterator[sp.Expr]:
    """The terms of its logarithm that hold the symbols, but for factors that do not."""
    for factor in (factor for factor in sp.Mul.make_args(density) if free(factor) & symbols):
        base, power = factor.as_base_exp()
        yield from [sp.log(factor, evaluate=False)] if free(base) & symbols else sp.Add.make_args(power)


def _walk(pick: Callable[[sp.Basic], Iterable[sp.Expr]], expr: sp.Basic) -> Iterator[sp.Expr]:
    if (terms := terms_of(expr)) is not None:
        if next(_walk(pick, expr.body), None) is not None:
            yield from (term for one in islice(terms, _WRITTEN_OUT) for term in _walk(pick, one))
        return
    yield from pick(expr)
    for part in [expr.body] if isinstance(expr, Binder) else expr.args:
        yield from _walk(pick, part)
