"""Sums over an index, safe from sympy's constructor.

That lifts every Piecewise to the top of the summand, even out of an inner sum or integral whose variable the
conditions hold, and so sets the variable free.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import sympy as sp

from ...bounded import attempt
from ...errors import TimeLimit
from ...limits import SYMPY_SECONDS
from ...symbols import unrolled
from ...terms import Binder

_BINDERS = sp.Sum, sp.Product, sp.Integral, Binder
_FEW_TESTS = 5  # lifting doubles the cases with each test


class SumAsWritten(sp.Sum):
    """A Sum whose summand stays as it is."""

    def __new__(cls, function: sp.Expr, *limits: Sequence[sp.Expr]) -> sp.Expr:
        if function == 0:
            return sp.S.Zero
        total = sp.Expr.__new__(cls, sp.sympify(function, strict=True), *(sp.Tuple(*limit) for limit in limits))
        total.is_commutative = True
        return total

    def doit(self, **hints: Any) -> sp.Expr:
        written = unrolled(self)
        return written if written.has(SumAsWritten) else written.doit(**hints)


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
            return attempt(sp.Sum, body, *others, seconds=SYMPY_SECONDS)
    return term.func(body, *others)


def unbound(term: sp.Basic) -> set[sp.Basic]:
    """The free symbols, with an array as its label. sympy also counts each entry, even one whose index is bound."""
    return {symbol for symbol in term.free_symbols if isinstance(symbol, sp.Symbol | sp.MatrixSymbol)}


def unused_index(taken: set[str], preferred: str = "i") -> sp.Symbol:
    names = (preferred, *"jklmn", *(f"{preferred}_{n}" for n in range(len(taken) + 1)))
    return sp.Symbol(next(name for name in names if name not in taken), integer=True)


def with_own_indices(term: sp.Basic, outside: set[str], taken: set[str]) -> sp.Basic:
    """With no sum or product binding a name that is in use ``outside`` it. New names avoid all that are ``taken``."""
    if not term.has(sp.Sum, sp.Product):
        return term
    if not isinstance(term, sp.Sum | sp.Product):
        return term.func(*(with_own_indices(part, outside, taken) for part in term.args))
    *inner, (index, *ends) = term.limits
    body = term.func(term.function, *inner) if inner else term.function
    body = with_own_indices(body, outside | {index.name}, taken)
    if index.name in outside:
        new = unused_index(taken | {symbol.name for symbol in body.atoms(sp.Symbol)}, index.name)
        body, index = body.xreplace({index: new}), new
    return term.func(body, (index, *ends))
