"""Substitution that keeps 0*log(0) intact, and the choice of a branch of Abs, Piecewise and their kin."""

from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any

import sympy as sp
from sympy.core.relational import Relational

from ..errors import InputError
from ..terms import Binder, Delta, free
from .failures import Undefined

Sign = Callable[[Any], int]
KINKS = (sp.Abs, sp.Max, sp.Min)
SWITCHES = (*KINKS, sp.Piecewise, sp.sign, sp.Heaviside, Delta, sp.KroneckerDelta)
_HOLDS = {"==": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}


class HeldZero(sp.AtomicExpr):
    """Zero, which sympy leaves alone instead of turning log(0) into zoo. No two are equal, so 0/0 does not cancel."""

    is_commutative = True
    is_number = False

    def _hashable_content(self) -> tuple[int]:
        return (id(self),)

    def _eval_derivative(self, symbol: Any) -> Any:
        return sp.S.Zero

    def _sympystr(self, printer: Any) -> str:
        return "0"


class Tail(sp.Function):
    """erfc, kept from sympy's erfc(-z) = 2 - erfc(z), in which every digit of a far tail cancels."""

    def fdiff(self, argindex: int = 1) -> Any:
        return -2 * sp.exp(-(self.args[0] ** 2)) / sp.sqrt(sp.pi)

    def _eval_is_positive(self) -> bool:
        return True


def with_tails(total: Any) -> Any:
    """A sum, with each 2 - erfc(z) and 1 ± erf(z) in it as one ``Tail``."""
    weights = total.as_coefficients_dict()
    for term, weight in weights.items():
        if isinstance(term, sp.erfc) and weights.get(1) == -2 * weight:
            return total - weights[1] - weight * term - weight * Tail(-term.args[0])
        if isinstance(term, sp.erf) and weights.get(1) in (weight, -weight):
            return total - weights[1] - weight * term + weights[1] * Tail(-weight / weights[1] * term.args[0])
    return total


def rebuild(node: Any, args: list[Any]) -> Any:
    """The node with new arguments."""
    if all(new is old for new, old in zip(args, node.args, strict=True)):
        return node
    if node.is_Add:
        return sp.Add(*(arg for arg in args if not isinstance(arg, HeldZero)))
    if node.is_Mul and any(arg is sp.S.Zero for arg in args):
        if not any(_may_be_pole(arg) for arg in args):
            return sp.S.Zero
        args = [HeldZero() if arg is sp.S.Zero else arg for arg in args]
    elif args[0] is sp.S.Zero and (isinstance(node, sp.log) or (node.is_Pow and not args[1].is_nonnegative)):
        args = [HeldZero(), *args[1:]]
    return node.func(*args)


def _may_be_pole(factor: Any) -> bool:
    return factor is sp.zoo or (factor.is_Pow and isinstance(factor.base, HeldZero))


def substitute(expr: Any, values: Mapping[Any, Any]) -> Any:
    """Put values for symbols. A branch of a Piecewise that is not taken is not looked at."""
    if free(expr).isdisjoint(values):
        return expr
    if expr.is_Symbol:
        return values[expr]
    if isinstance(expr, Binder):
        avoid = frozenset(values).union(*map(free, values.values()))
        return expr.rebuilt(lambda part: substitute(part, values), lambda part: substitute(part, values), avoid)
    if isinstance(expr, sp.Piecewise):
        branches = []
        for value, when in expr.args:
            if (when := substitute(when, values)) is not sp.false:
                branches.append((substitute(value, values), when))
            if when is sp.true:
                break
        if not branches:
            raise Undefined("no branch of a Piecewise applies")
        return branches[0][0] if branches[0][1] is sp.true else sp.Piecewise(*branches, evaluate=False)
    return rebuild(expr, [substitute(arg, values) for arg in expr.args])


@lru_cache(maxsize=1 << 12)
def shift(expr: Any, x: Any, end: Any, side: int, distance: Any) -> Any:
    """The term at x = end + side * distance, with polynomials multiplied out so that they cancel exactly."""

    def expanded(node: Any) -> Any:
        if distance not in free(node) or not node.args or isinstance(node, (Binder, *SWITCHES)):
            return node
        if (
            node.is_Add
            and node.is_polynomial(distance)
            and all(p.exp < 20 for p in node.atoms(sp.Pow) if p.exp.is_Integer)
        ):
            return sp.expand(node, log=False, power_exp=False, power_base=False)
        return rebuild(node, [expanded(arg) for arg in node.args])

    return expanded(substitute(expr, {x: end + side * distance}))


@lru_cache(maxsize=1 << 15)
def difference(a: Any, b: Any) -> Any:
    return a - b


def branch(node: Any, sign: Sign) -> Any:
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
        return sp.Integer(sign(difference(*node.args[:2])) == 0 and 1 or 0)  # noqa: RUF021
    side = sign(node.args[0])
    if isinstance(node, sp.Heaviside):
        return (node.args[1], sp.S.One, sp.S.Zero)[side]
    return side * node.args[0] if isinstance(node, sp.Abs) else sp.Integer(side)


def _holds(when: Any, sign: Sign) -> bool:
    if isinstance(when, Relational):
        return sign(difference(when.lhs, when.rhs)) in _HOLDS[when.rel_op]
    if isinstance(when, sp.And | sp.Or):
        return (all if isinstance(when, sp.And) else any)(_holds(part, sign) for part in when.args)
    if isinstance(when, sp.Not):
        return not _holds(when.args[0], sign)
    if when in (sp.true, sp.false):
        return bool(when)
    if isinstance(when, sp.ITE | sp.Xor | sp.Implies | sp.Equivalent):
        return _holds(when.to_nnf(simplify=False), sign)
    raise InputError(f"the condition {when} cannot be evaluated: write it with inequalities")


def tests(node: Any) -> list[Any]:
    """Every term whose sign a switch may ask for."""
    if isinstance(node, sp.Piecewise):
        relations = {relation for _, when in node.args for relation in when.atoms(Relational)}
        return [difference(relation.lhs, relation.rhs) for relation in sp.ordered(relations)]
    if isinstance(node, sp.Max | sp.Min | Delta | sp.KroneckerDelta):
        return [difference(a, b) for index, a in enumerate(node.args) for b in node.args[:index]]
    return [node.args[0]]


@lru_cache(maxsize=1 << 15)
def holds(expr: Any, kinds: Any) -> bool:
    """Whether a node of one of these types occurs in the term."""
    return isinstance(expr, kinds) or any(holds(arg, kinds) for arg in expr.args)


def logarithm(argument: Any) -> Any:
    """log(argument), with exponentials taken out, so that far tails neither underflow nor cancel."""
    outside, inside = [], []
    for factor in sp.Mul.make_args(argument):
        base, exponent = factor.as_base_exp()
        if base is sp.E:
            outside.append(exponent)
        elif base.is_number and base.is_positive and free(exponent):
            outside.append(exponent * sp.log(base))
        else:
            inside.append(factor)
    return sp.Add(*outside, sp.log(sp.Mul(*inside))) if outside else sp.log(argument, evaluate=argument != 0)
