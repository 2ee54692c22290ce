"""A quick replacement of symbols, where the result is only to be computed and not to be shown."""

from collections.abc import Mapping, Sequence

import sympy as sp

from ..terms import Binder


def put_in(term: sp.Basic, rule: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    """As ``xreplace``, for a rule whose keys are symbols or arrays."""
    if not term.args or isinstance(term, sp.IndexedBase):
        return rule.get(term, term)
    if isinstance(term, Binder):
        return term.xreplace(rule)
    return with_parts(term, [put_in(part, rule) for part in term.args])


def with_parts(term: sp.Basic, parts: Sequence[sp.Basic]) -> sp.Basic:
    """sympy asks about the sign of each new logarithm and exponential, which takes longer than a whole small fit."""
    if all(new is old for new, old in zip(parts, term.args, strict=True)):
        return term
    if isinstance(term, sp.Sum | sp.Product):
        total = sp.Expr.__new__(type(term), *parts)
        total.is_commutative = True
        return total
    if isinstance(term, sp.exp | sp.log) and (parts[0].is_Add or parts[0].is_Mul) and not parts[0].is_number:
        return term.func(*parts, evaluate=False)
    return term.func(*parts)
