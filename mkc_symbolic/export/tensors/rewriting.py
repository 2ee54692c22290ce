"""Equal forms of a lowered term that cost less as arrays."""

from collections.abc import Sequence, Set
from functools import reduce

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...terms import Int, free
from ..lowered.landmarks import coefficients
from ..lowered.nodes import Coordinate, Element, Pick, branches, choice


def chained(values: Sequence[sp.Expr], conditions: Sequence[Boolean]) -> sp.Expr:
    """The first value whose condition holds."""
    pairs = reversed(list(zip(conditions, values, strict=True)))
    return reduce(lambda rest, pair: rest if rest == pair[1] else choice(pair[0], pair[1], rest), pairs, sp.nan)


def chosen_inside(values: Sequence[sp.Expr], conditions: Sequence[Boolean]) -> sp.Expr:
    """The same, with what the values share taken out: each site of a chain then takes one logarithm, not three."""
    first, last = values[0], values[-1]
    if len(set(values)) == 1:
        return first
    if last.is_number and len(values) > 2:
        rest = chosen_inside(values[:-1], [*conditions[:-2], sp.true])
        return choice(sp.Or(*conditions[:-1]), rest, last)
    if all(isinstance(value, sp.log | sp.exp) and value.func == first.func for value in values):
        return first.func(chosen_inside([value.args[0] for value in values], conditions))
    if all(isinstance(value, Int) and value.space == first.space for value in values):
        return Int(chosen_inside([value.at(first.var) for value in values], conditions), first.var, first.space)
    if any(value.is_Add for value in values):
        return _term_by_term([list(sp.Add.make_args(value)) for value in values], conditions)
    shared = sp.Mul(*set.intersection(*(set(sp.Mul.make_args(value)) for value in values)))
    if shared != 1:
        rests = [sp.Mul(*(f for f in sp.Mul.make_args(value) if f not in sp.Mul.make_args(shared))) for value in values]
        return shared * chosen_inside(rests, conditions)
    return chained(values, conditions)


def _term_by_term(terms: list[list[sp.Expr]], conditions: Sequence[Boolean]) -> sp.Expr:
    result = []
    for function in sp.log, sp.exp:
        alike = [[term for term in some if isinstance(term, function)] for some in terms]
        if all(len(some) == 1 for some in alike):
            result.append(chosen_inside([some[0] for some in alike], conditions))
            terms = [[term for term in some if not isinstance(term, function)] for some in terms]
    for term in dict.fromkeys(term for some in terms for term in some):
        is_there = chained([sp.Integer(term in some) for some in terms], conditions)
        result.append(term if is_there == 1 else choice(sp.Ne(is_there, 0, evaluate=False), term, sp.S.Zero))
    return sp.Add(*result)


def with_one_term_apart(total: Int, indices: Set[sp.Symbol]) -> sp.Expr | None:
    """A sum with a case for i = k, as the sum without the case and what the case changes, if that sum is free of k."""
    var, (lo, hi) = total.var, total.space.args
    for test in sp.ordered(total.body.atoms(sp.Eq, sp.Ne)):
        line = coefficients(test.lhs - test.rhs, var) if free(test) <= {*indices, var} else None
        if line is None or line[1:] not in ([1], [-1]) or not _is_whole(at := -line[0] * line[1]):
            continue
        is_equation = isinstance(test, sp.Eq)
        special, usual = (_decided(total.body, test, holds) for holds in (is_equation, not is_equation))
        if usual == 0 or (free(at) and not free(at) & free(usual) and _is_polynomial(usual)):
            change = choice(sp.And(lo <= at, at <= hi), (special - usual).xreplace({var: at}), sp.S.Zero)
            return change if usual == 0 else Int(usual, var, total.space) + change
    return None


def _decided(expr: sp.Expr, test: Boolean, holds: bool) -> sp.Expr:
    def taken(part: sp.Expr) -> sp.Expr:
        return chained(*zip(*branches(part), strict=True))

    return expr.xreplace({test: sp.sympify(holds)}).replace(
        lambda part: isinstance(part, Pick) and branches(part), taken
    )


def _is_whole(index: sp.Expr) -> bool:
    return bool(index.xreplace({symbol: sp.Dummy(integer=True) for symbol in free(index)}).is_integer)


def _is_polynomial(expr: sp.Expr) -> bool:
    if expr.is_Pow:
        return bool(expr.exp.is_Integer and expr.exp > 0) and _is_polynomial(expr.base)
    if expr.is_Add or expr.is_Mul:
        return all(map(_is_polynomial, expr.args))
    return not expr.args or isinstance(expr, Element | Coordinate)
