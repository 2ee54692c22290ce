"""The part of sympy's own reasoning about signs that can be believed."""

import sympy as sp


def believable(term: sp.Expr) -> sp.Expr:
    """The term with a symbol for each call whose sign sympy may get wrong.

    It holds that binomial(k, 3) is negative for an integer k, that the arctangent of a count is positive, and that
    some tiny constants are 0.
    """
    if term.is_Atom:
        return term
    rule = {}
    for call in term.atoms(sp.Function):
        if isinstance(call, sp.binomial | sp.atan):
            rule[call] = sp.Dummy(real=True, nonnegative=call.is_nonnegative or None)
        elif call.is_number and not isinstance(call, sp.exp | sp.log | sp.cosh | sp.gamma):
            rule[call] = sp.Dummy(real=True)
    return term.xreplace(rule)


def is_never_a_rate(term: sp.Expr) -> bool:
    """Whether a term is negative, infinite or not real, whatever its symbols are."""
    return believable(term).is_nonnegative is False
