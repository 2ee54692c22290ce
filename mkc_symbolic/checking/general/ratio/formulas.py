"""A concrete law as the second of a pair. sympy has merged its formula into the factors around it."""

from collections.abc import Iterator

import sympy as sp

from ....terms import free

_POWERS = 1, -1, sp.S.Half, -sp.S.Half, 2, -2


def formulas_beside(law: sp.Symbol, var: sp.Symbol, body: sp.Expr) -> Iterator[sp.Expr]:
    """What divides the law's value, or is taken from it, in some part of an integrand."""
    for part in sp.preorder_traversal(body):
        if (part.is_Add or (part.is_Mul and part != body)) and (law in part.args or -law in part.args):
            rest = part.func(*(one for one in part.args if one not in (law, -law)))
            if var in free(rest) and law not in free(rest) and not rest.has(sp.log):
                yield 1 / rest if part.is_Mul else -rest if law in part.args else rest


def with_name(body: sp.Expr, var: sp.Symbol, formula: sp.Expr, name: sp.Symbol) -> sp.Expr:
    """With the name for the formula, wherever the factors that move with the variable are a power of it."""
    if var not in free(body):
        return body
    own, others = sp.sift(sp.Mul.make_args(body), lambda one: free(one) <= free(formula), binary=True)
    if var not in free(factor := sp.Mul(*own)):
        return body.func(*(with_name(part, var, formula, name) for part in body.args))
    multiples = (sp.powsimp(factor / formula**power) * name**power for power in _POWERS)
    named = next((one for one in multiples if var not in free(one)), factor)
    return named * sp.Mul(*(with_name(one, var, formula, name) for one in others))
