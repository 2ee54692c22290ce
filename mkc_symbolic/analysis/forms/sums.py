"""Sums over an index: between those that are safe from sympy's constructor, and its own."""

from collections.abc import Collection
from contextlib import suppress

import sympy as sp

from ...bounded import attempt
from ...errors import TimeLimit
from ...limits import SYMPY_SECONDS
from ...notation.sums import SumAsWritten as SumAsWritten
from ...notation.sums import body_and_limit
from ...notation.sums import unused_index as unused_index
from ...terms import Binder, Int, MeasureSpace, Points, Steps
from .shortest import length

_BINDERS = sp.Sum, sp.Product, sp.Integral, Binder
_GROWTH = 1.5  # of a summand whose cases are lifted, beyond which it reads better as it is
_FEW_TESTS = 5  # lifting doubles the cases with each test


def as_written(term: sp.Basic) -> sp.Basic:
    """With each sum taking one index, and safe to substitute into."""
    if not term.has(sp.Sum):
        return term
    if not isinstance(term, sp.Sum):
        return term.func(*map(as_written, term.args))
    total = as_written(term.function)
    for limit in term.limits:
        total = SumAsWritten(total, limit)
    return total


def with_plain_sums(term: sp.Basic) -> sp.Basic:
    """With sympy's own Sum wherever that is safe and short."""
    if not term.has(SumAsWritten):
        return term
    body, *others = map(with_plain_sums, term.args)
    is_safe = isinstance(term, SumAsWritten) and not any(inner.has(sp.Piecewise) for inner in body.atoms(*_BINDERS))
    is_safe = is_safe and len({piece.cond for node in body.atoms(sp.Piecewise) for piece in node.args}) <= _FEW_TESTS
    if is_safe:
        with suppress(TimeLimit):
            plain = attempt(sp.Sum, body, *others, seconds=SYMPY_SECONDS)
            if length(plain.args[0]) <= _GROWTH * length(body):
                return plain
    return term.func(body, *others)


def as_steps(space: MeasureSpace) -> Steps | None:
    """The space as a finite run of whole numbers, if it is one."""
    if isinstance(space, Points) and all(point.is_Integer for point in space.args):
        first, last = min(space.args), max(space.args)
        return Steps(first, last) if last - first + 1 == len(set(space.args)) else None
    return space if isinstance(space, Steps) and not (space.lo.is_infinite or space.hi.is_infinite) else None


def with_sums_over(term: sp.Basic, spaces: Collection[MeasureSpace], taken: frozenset[str] = frozenset()) -> sp.Basic:
    """With each held sum over one of these spaces, none of which is empty, as a sum over an index."""
    if not term.has(Int):
        return term
    taken |= {symbol.name for symbol in term.atoms(sp.Symbol)}
    if isinstance(term, Int) and term.space in spaces and (steps := as_steps(term.space)) is not None:
        state = unused_index(taken, next((name for name in "abc" if name not in taken), "a"))
        return SumAsWritten(with_sums_over(term.at(state), spaces, taken | {state.name}), (state, *steps.args))
    return term.func(*(with_sums_over(part, spaces, taken) for part in term.args))


def unbound(term: sp.Basic) -> set[sp.Basic]:
    """The free symbols, with an array as its label. sympy also counts each entry, even one whose index is bound."""
    return {symbol for symbol in term.free_symbols if isinstance(symbol, sp.Symbol)}


def with_own_indices(term: sp.Basic, outside: set[str], taken: set[str]) -> sp.Basic:
    """With no sum or product binding a name that is in use ``outside`` it. New names avoid all that are ``taken``."""
    if not term.has(sp.Sum, sp.Product):
        return term
    if not isinstance(term, sp.Sum | sp.Product):
        return term.func(*(with_own_indices(part, outside, taken) for part in term.args))
    body, (index, *ends) = body_and_limit(term)
    body = with_own_indices(body, outside | {index.name}, taken)
    if index.name in outside:
        new = unused_index(taken | {symbol.name for symbol in body.atoms(sp.Symbol)}, index.name)
        body, index = body.xreplace({index: new}), new
    return term.func(body, (index, *ends))
