"""The choice of a branch of Abs, Piecewise and their kin."""

from collections.abc import Callable
from functools import lru_cache, reduce

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from ..errors import InputError
from ..terms import Delta
from .failures import Undefined
from .wording import text

Sign = Callable[[sp.Expr], int]
KINKS = (sp.Abs, sp.Max, sp.Min)
SWITCHES = (*KINKS, sp.Piecewise, sp.sign, sp.Heaviside, Delta, sp.KroneckerDelta)
ALLOWED_SIGNS = {"==": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}


@lru_cache(maxsize=1 << 15)
def difference(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    return a - b


def branch(node: sp.Expr, sign: Sign) -> sp.Expr:
    """What a switch equals, given the signs that it asks for."""
    if isinstance(node, sp.Piecewise):
        for value, when in node.args:
            if _holds(when, sign):
                return value
        raise Undefined("no branch of a Piecewise applies")
    if isinstance(node, sp.Max | sp.Min):
        better = 1 if isinstance(node, sp.Max) else -1
        return reduce(lambda best, other: other if sign(difference(other, best)) == better else best, node.args)
    if isinstance(node, Delta | sp.KroneckerDelta):
        return sp.S.Zero if sign(difference(*node.args[:2])) else sp.S.One
    side = sign(node.args[0])
    if isinstance(node, sp.Heaviside):
        return (node.args[1], sp.S.One, sp.S.Zero)[side]
    return side * node.args[0] if isinstance(node, sp.Abs) else sp.Integer(side)


def _holds(when: Boolean, sign: Sign) -> bool:
    if isinstance(when, Relational):
        return sign(difference(when.lhs, when.rhs)) in ALLOWED_SIGNS[when.rel_op]
    if isinstance(when, sp.And | sp.Or):
        return (all if isinstance(when, sp.And) else any)(_holds(part, sign) for part in when.args)
    if isinstance(when, sp.Not):
        return not _holds(when.args[0], sign)
    if when in (sp.true, sp.false):
        return bool(when)
    if isinstance(when, sp.ITE | sp.Xor | sp.Implies | sp.Equivalent):
        return _holds(when.to_nnf(simplify=False), sign)
    raise InputError(f"the condition {text(when)} cannot be evaluated: write it with inequalities")


def tests(node: sp.Expr) -> list[sp.Expr]:
    """Every term whose sign a switch may ask for."""
    if isinstance(node, sp.Piecewise):
        relations = {relation for _, when in node.args for relation in when.atoms(Relational)}
        return [difference(relation.lhs, relation.rhs) for relation in sp.ordered(relations)]
    if isinstance(node, sp.Max | sp.Min | Delta | sp.KroneckerDelta):
        return [difference(a, b) for index, a in enumerate(node.args) for b in node.args[:index]]
    return [node.args[0]]
