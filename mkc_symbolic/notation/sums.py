"""Sums over an index, safe from sympy's constructor.

That lifts every Piecewise to the top of the summand, even out of an inner sum or integral whose variable the
conditions hold, and so sets the variable free.
"""

from collections.abc import Sequence, Set
from itertools import permutations
from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from ..errors import InputError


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


def safe_sum(body: sp.Expr, *limits: Sequence[sp.Expr]) -> sp.Expr:
    """sympy's own Sum, if there is nothing that it could lift."""
    return (SumAsWritten if body == 0 or body.has(sp.Piecewise) else sp.Sum)(body, *limits)


def require_no_stray_index(term: sp.Basic, what: str) -> None:
    """Refuse an index that nested sums set free. A lifted Piecewise cannot be put back: two models give one term."""
    for outer in sp.ordered(term.atoms(ExprWithLimits)):
        for n, limit in enumerate(outer.limits if isinstance(outer, sp.Sum | sp.Product) else ()):
            for index in (one for one in outer.variables[:n] if sp.Tuple(*limit[1:]).has(one)):
                if index in term.free_symbols and index not in outer.variables[n:]:
                    raise InputError(
                        f"in {what}, the limits {limit} use {index} outside the sum over {index}. sympy takes the "
                        f"inner sum first: write {limit} before the limits of {index}"
                    )
        for cases in outer.function.atoms(sp.Piecewise):
            bound = {index for inner in cases.atoms(ExprWithLimits) for index in inner.variables}
            tested = sp.Tuple(*(case.cond for case in cases.args)).free_symbols
            for index in sp.ordered(bound & tested & outer.free_symbols & term.free_symbols):
                raise InputError(
                    f"in {what}, a Piecewise tests {index} outside the sum over {index}. sympy moves it there when one "
                    "Sum is put inside another, and that changes the formula. Write one Sum with all the limits, or "
                    "put the condition in the limits, a KroneckerDelta or a Heaviside"
                )


def body_and_limit(fold: sp.Sum | sp.Product) -> tuple[sp.Expr, tuple[sp.Symbol, sp.Expr, sp.Expr]]:
    """All that is inside its outermost range, and that range."""
    *inner, limit = fold.limits
    return fold.func(fold.function, *inner) if inner else fold.function, tuple(limit)


def unrolled(term: sp.Expr) -> sp.Expr:
    """With each sum and product of a known length written out."""
    return term.replace(_is_finite_fold, _unrolled)


def _is_finite_fold(term: sp.Basic) -> bool:
    return isinstance(term, sp.Sum | sp.Product) and (term.limits[-1][2] - term.limits[-1][1]).is_Integer


def _unrolled(fold: sp.Expr) -> sp.Expr:
    body, (index, first, last) = body_and_limit(fold)
    terms = (body.subs(index, first + n).replace(_is_finite_fold, _unrolled) for n in range(int(last - first) + 1))
    return (sp.Add if isinstance(fold, sp.Sum) else sp.Mul)(*terms)


def with_squares(term: sp.Basic) -> sp.Basic:
    """With each sum such as that of x.T*L*L.T*x as a sum of squares, whose sign is evident."""
    return term.replace(lambda node: isinstance(node, sp.Sum) and len(node.limits) in (3, 5), _as_squares)


def _as_squares(total: sp.Sum) -> sp.Expr:
    ends = {index: (first, last) for index, first, last in total.limits}
    if len(ends) < len(total.limits) or sp.Tuple(*ends.values()).has(*ends):
        return total
    for middle, *others in permutations(ends):
        mirror = dict(zip(others[::2], others[1::2], strict=True))
        if all(ends[one] == ends[other] for one, other in mirror.items()):
            half = sp.Mul(*(factor for factor in sp.Mul.make_args(total.function) if factor.has(*mirror)))
            if not half.has(*mirror.values()) and not (rest := total.function / half / half.xreplace(mirror)).has(
                *others
            ):
                root = SumAsWritten(half, *((index, *ends[index]) for index in mirror))
                return SumAsWritten(rest * root**2, (middle, *ends[middle]))
    return total


def unused_index(taken: Set[str], preferred: str = "i") -> sp.Symbol:
    names = (preferred, *"jklmn", *(f"{preferred}_{n}" for n in range(len(taken) + 1)))
    return sp.Symbol(next(name for name in names if name not in taken), integer=True)
