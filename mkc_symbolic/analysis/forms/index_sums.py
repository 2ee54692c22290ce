"""Equal forms of sums over the entries of arrays. Each sum of a term must be ``as_written``."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import permutations

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...notation.reach import Ends, is_never_negative
from .shortest import split
from .sums import SumAsWritten

_PERMUTED = 4  # sums, one in another, whose orders are all compared


def in_plain_ranges(term: sp.Basic, ends: Ends | None = None) -> sp.Basic:
    """With one form for a sum over i < j, however it was written: the outer index runs over its whole range."""
    ends = ends or {}
    if not term.has(sp.Sum):
        return term
    if not isinstance(term, sp.Sum):
        return term.func(*(in_plain_ranges(part, ends) for part in term.args))
    ((j, first, last),) = term.limits
    body = in_plain_ranges(term.function, {**ends, j: (first, last)})
    if (found := _guard_of(body)) is not None and found[1].free_symbols <= {j, *ends}:
        value, left = found[0], []
        for test in sp.And.make_args(found[1]):
            if (narrowed := _narrowed(test, j, first, last, ends)) is None:
                left.append(test)
            first, last = narrowed or (first, last)
        if left and _has_a_value_everywhere(value):
            body = value * sp.Piecewise((1, sp.And(*left)), (0, True))
        else:
            body = sp.Piecewise((value, sp.And(*left)), (0, True))
    return SumAsWritten(body, (j, *_widened(body, j, first, last)))


def _guard_of(body: sp.Expr) -> tuple[sp.Expr, Boolean] | None:
    if not isinstance(body, sp.Piecewise) or len(body.args) != 2 or body.args[1].cond is not sp.true:
        return None
    (value, test), (otherwise, _) = (pair.args for pair in body.args)
    return (value, test) if otherwise == 0 else (otherwise, ~test) if value == 0 else None


def _narrowed(test: Boolean, j: sp.Symbol, first: sp.Expr, last: sp.Expr, ends: Ends) -> tuple[sp.Expr, sp.Expr] | None:
    """The part of the range on which the test holds, if that never runs backwards."""
    if not isinstance(test, sp.Ge | sp.Le | sp.Gt | sp.Lt):
        return None
    gap = sp.expand(test.gts - test.lts - int(isinstance(test, sp.Gt | sp.Lt)))
    if not all(weight.is_Integer and (one == 1 or one.is_Symbol) for one, weight in gap.as_coefficients_dict().items()):
        return None
    if abs(slope := gap.coeff(j)) != 1:
        return None
    lo, hi = (j - gap, last) if slope == 1 else (first, j + gap)
    return (lo, hi) if all(is_never_negative(room, ends) for room in (lo - first, last - hi, hi - lo + 1)) else None


def _has_a_value_everywhere(term: sp.Expr) -> bool:
    """At any indices in their ranges, so that a guard may be a factor."""
    if isinstance(term, sp.Indexed):
        return all(index.is_Symbol or (index.is_Indexed and _has_a_value_everywhere(index)) for index in term.indices)
    if term.is_Pow:
        return bool(term.exp.is_Integer and term.exp > 0 and _has_a_value_everywhere(term.base))
    is_open = term.is_Atom or isinstance(term, sp.Add | sp.Mul | sp.KroneckerDelta | sp.sin | sp.cos)
    return is_open and all(map(_has_a_value_everywhere, term.args))


def _widened(body: sp.Expr, j: sp.Symbol, first: sp.Expr, last: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """With the end of the inner range, at which the inner sum is empty."""
    if not isinstance(body, sp.Sum) or not _has_a_value_everywhere(body.function):
        return first, last
    ((_, lo, hi),) = body.limits
    return (lo if (lo, hi) == (first - 1, j - 1) else first), (hi if (lo, hi) == (j + 1, last + 1) else last)


def merged(term: sp.Basic, symmetric: Collection[sp.Basic]) -> sp.Basic:
    """With one form for sums that differ by a plain factor, the names of their indices or the symmetry of an array."""
    return _Merger(symmetric).merged(term, frozenset())


@dataclass
class _Merger:
    symmetric: Collection[sp.Basic]
    first_seen: dict[sp.Basic, sp.Expr] = field(default_factory=dict)

    def merged(self, term: sp.Basic, bound: frozenset[sp.Symbol]) -> sp.Basic:
        if not term.has(sp.Indexed):
            return term
        if not isinstance(term, sp.Sum):
            return self._ordered(term.func(*(self.merged(part, bound) for part in term.args)), bound)
        (limit,) = term.limits
        scale, body = _scale_of(self.merged(term.function, bound | {limit[0]}), limit[0])
        total = SumAsWritten(body, limit)
        return scale * self.first_seen.setdefault(self._key(total, 0), total)

    def _ordered(self, term: sp.Basic, last: Collection[sp.Symbol] = ()) -> sp.Basic:
        if not isinstance(term, sp.Indexed) or term.base not in self.symmetric:
            return term
        return term.base[tuple(sorted(term.indices, key=lambda index: (index.has(*last), sp.default_sort_key(index))))]

    def _key(self, term: sp.Basic, depth: int) -> sp.Basic:
        if not term.has(sp.Indexed):
            return term
        if not isinstance(term, sp.Sum):
            return self._ordered(term.func(*(self._key(part, depth) for part in term.args)))
        return min(self._renamings(term, depth), key=sp.default_sort_key)

    def _renamings(self, body: sp.Expr, depth: int) -> Iterator[sp.Expr]:
        limits: list[sp.Tuple] = []
        while isinstance(body := _as_one_sum(body), sp.Sum) and len(limits) < _PERMUTED:
            if any(sp.Tuple(*body.limits[0]).has(index) for index, _, _ in limits):
                break
            limits, body = [*limits, *body.limits], body.function
        for order in permutations(limits):
            names = {limit[0]: sp.Symbol(f"\0{n}", integer=True) for n, limit in enumerate(order, depth)}
            inside = self._key(body.xreplace(names), depth + len(order))
            yield SumAsWritten(inside, *((names[index], first, last) for index, first, last in order))


def _as_one_sum(term: sp.Expr) -> sp.Expr:
    """A product with one sum among its factors, as a sum of products."""
    total, others = split(term, lambda factor: isinstance(factor, sp.Sum))
    if not isinstance(total, sp.Sum) or others.has(*total.variables):
        return term
    return SumAsWritten(others * total.function, *total.limits)


def _scale_of(body: sp.Expr, index: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """The factors that have a value even where the sum is empty, and the others."""
    factors = []
    for factor in sp.Mul.make_args(body):
        content, rest = factor.primitive() if factor.is_Add else (sp.S.One, factor)
        sign = -1 if rest.is_Add and rest.could_extract_minus_sign() else 1
        factors += [sign * content, sign * rest]
    number, rest = sp.sift(factors, lambda factor: factor.is_Number, binary=True)
    scale, body = split(sp.Mul(*rest), lambda one: not one.has(index, sp.Indexed) and _has_a_value_everywhere(one))
    return sp.Mul(*number, scale), body
