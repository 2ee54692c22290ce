"""Substitution that keeps 0*log(0) intact, and the choice of a branch of Abs, Piecewise and their kin."""

from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any

import sympy as sp
from sympy.core.relational import Relational

from ..errors import InputError
from ..terms import Binder, Delta, free
from .constants import (
    Held,
    HeldZero,
    Suspect,
    has_no_value,
    held,
    holds,
    is_constant,
    is_exact_power,
    known_sign,
    plain,
)
from .failures import Undefined
from .wording import text

Sign = Callable[[Any], int]
KINKS = (sp.Abs, sp.Max, sp.Min)
SWITCHES = (*KINKS, sp.Piecewise, sp.sign, sp.Heaviside, Delta, sp.KroneckerDelta)
_EXACT_ON_FRACTIONS = (*SWITCHES, sp.floor, sp.ceiling)
_HOLDS = {"==": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}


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
    """The node with new arguments. sympy simplifies it only as far as that is quick, right and loses no pole."""
    if all(new is old or new == old for new, old in zip(args, node.args, strict=True)):
        return node
    if node.is_Add:
        return sp.Add(*(arg for arg in args if not isinstance(arg, HeldZero)))
    if node.is_Mul:
        return product(args)
    if node.is_Pow:
        return power(*args)
    if isinstance(node, Relational):
        return _relation(type(node), *args)
    if isinstance(node, sp.Piecewise):
        return _piecewise(args)
    return applied(node.func, *args) if isinstance(node, sp.Function | sp.Max | sp.Min) else node.func(*args)


def yields_to_zero(factor: sp.Expr) -> bool:
    """Whether a zero cofactor makes the product zero even where this factor has no value, as in 0*log(0)."""
    return holds(factor, (sp.log, Binder)) and not (factor.is_Pow and factor.exp.is_negative)


def product(factors: list[sp.Expr]) -> sp.Expr:
    if not any(factor is sp.S.Zero for factor in factors):
        return sp.Mul(*factors)
    if not any(_is_suspect(factor) and not yields_to_zero(factor) for factor in factors):
        return sp.S.Zero
    return sp.Mul(*(HeldZero() if factor is sp.S.Zero else factor for factor in factors))


def _is_suspect(term: sp.Expr) -> bool:
    divisors = (part.base for part in sp.Mul.make_args(term) if part.is_Pow and part.exp.is_negative)
    if any(is_constant(one) and known_sign(one) is None for one in divisors):
        return True
    return term is sp.zoo or holds(term, (Suspect, sp.Indexed))  # an entry has no value yet


def _suspected(term: sp.Expr) -> sp.Expr:
    return HeldZero() if term is sp.S.Zero else Suspect(term)


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if base is sp.E:
        return applied(sp.exp, exponent)
    if exponent.is_negative and _is_pole_of_gamma(base):
        return sp.S.Zero
    if base != 0 and is_exact_power(base, exponent):
        return base**exponent
    if not isinstance(base, sp.log):  # a zero cofactor must still see the logarithm in p*log(p)**2
        base = held(base)
    exponent = _held_exponent(exponent)
    if base is sp.S.Zero and not exponent.is_nonnegative:
        return HeldZero() ** exponent
    if (base == 1 and _is_suspect(exponent)) or (exponent == 0 and _is_suspect(base)):
        return _suspected(base) ** _suspected(exponent)
    if is_constant(base) and not exponent.is_integer and is_constant(exponent) and known_sign(base) == -1:
        return Suspect(base) ** exponent
    return base**exponent


def _is_pole_of_gamma(term: sp.Expr) -> bool:
    return isinstance(term, sp.gamma | sp.factorial) and _is_suspect(term) and plain(term.args[0]).is_Integer


def _held_exponent(exponent: sp.Expr) -> sp.Expr:
    if is_constant(exponent):
        return held(exponent)
    constant, rest = exponent.as_coeff_Add()
    return held(constant) + rest


def applied(function: Any, *args: Any) -> sp.Expr:
    """A function at these arguments."""
    if function is sp.log and plain(args[0]).is_Rational and not _is_suspect(args[0]) and plain(args[0]).p > 0:
        # sympy turns exp(n*log(2)) into 2**n, however large n is.
        return sp.S.Zero if args[0] is sp.S.One else sp.log(Held(plain(args[0])), evaluate=False)
    if function in _EXACT_ON_FRACTIONS:
        return function(*(arg if arg.is_Rational else held(arg) for arg in args))
    if function in (sp.sin, sp.cos) and (args[0] / sp.pi).is_Rational and (args[0] / sp.pi).q <= 6:
        return function(*args)
    if function is sp.log and _is_suspect(args[0]):  # the machine must see the denominator, since log(p/0) is oo
        return sp.log(args[0], evaluate=False)
    safe = [held(arg) for arg in args]
    if function is sp.log and safe[0] is sp.S.Zero:
        return sp.log(HeldZero())
    if all(map(is_constant, safe)) and has_no_value(function(*safe, evaluate=False)):
        return function(*map(_suspected, args))
    return function(*safe)


def _relation(kind: type[Relational], lhs: sp.Expr, rhs: sp.Expr) -> Any:
    if lhs.is_Number and rhs.is_Number:
        return kind(lhs, rhs)
    if is_constant(lhs) and is_constant(rhs) and (side := known_sign(lhs - rhs)) is not None:
        return sp.true if side in _HOLDS[kind.rel_op] else sp.false
    return kind(lhs, rhs, evaluate=False)


def _piecewise(branches: list[Any]) -> sp.Expr:
    possible = [(value, when) for value, when in branches if when is not sp.false]
    return sp.Piecewise(*possible or [(0, sp.Ne(HeldZero(), 0, evaluate=False))], evaluate=False)


def substitute(expr: Any, values: Mapping[Any, Any]) -> Any:
    """Put values for symbols. A branch of a Piecewise that is not taken is not looked at."""
    if free(expr).isdisjoint(values):
        return expr
    if expr in values:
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
        return _piecewise(branches)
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
    raise InputError(f"the condition {text(when)} cannot be evaluated: write it with inequalities")


def tests(node: Any) -> list[Any]:
    """Every term whose sign a switch may ask for."""
    if isinstance(node, sp.Piecewise):
        relations = {relation for _, when in node.args for relation in when.atoms(Relational)}
        return [difference(relation.lhs, relation.rhs) for relation in sp.ordered(relations)]
    if isinstance(node, sp.Max | sp.Min | Delta | sp.KroneckerDelta):
        return [difference(a, b) for index, a in enumerate(node.args) for b in node.args[:index]]
    return [node.args[0]]


def logarithm(argument: Any) -> Any:
    """log(argument), with exponentials taken out, so that far tails neither underflow nor cancel."""
    if plain(argument).is_Rational:
        return applied(sp.log, argument)
    outside, inside = [], []
    for factor in sp.Mul.make_args(argument):
        base, exponent = factor.as_base_exp()
        if base is sp.E:
            outside.append(exponent)
        elif free(exponent) and is_constant(base) and base.is_positive:
            outside.append(exponent * applied(sp.log, base))
        else:
            inside.append(factor)
    return sp.Add(*outside, applied(sp.log, sp.Mul(*inside) if outside else argument))
