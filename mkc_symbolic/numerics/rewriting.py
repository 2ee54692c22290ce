"""Substitution that keeps 0*log(0) intact, and loses no pole."""

from collections.abc import Mapping
from functools import lru_cache

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from ..terms import Binder, free
from .held_constants import Held, HeldZero, Suspect, has_no_value, held, is_constant, is_exact_power, known_sign
from .nodes import Tail, holds, plain, yields_to_zero
from .switches import ALLOWED_SIGNS, SWITCHES

_EXACT_ON_FRACTIONS = (*SWITCHES, sp.floor, sp.ceiling)


def with_tails(total: sp.Expr) -> sp.Expr:
    """A sum, with each 2 - erfc(z) and 1 ± erf(z) in it as one ``Tail``."""
    weights = total.as_coefficients_dict()
    for term, weight in weights.items():
        if isinstance(term, sp.erfc) and weights.get(1) == -2 * weight:
            return total - weights[1] - weight * term - weight * Tail(-term.args[0])
        if isinstance(term, sp.erf) and weights.get(1) in (weight, -weight):
            return total - weights[1] - weight * term + weights[1] * Tail(-weight / weights[1] * term.args[0])
    return total


def rebuild(node: sp.Basic, args: list[sp.Basic]) -> sp.Basic:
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


def applied(function: sp.FunctionClass, *args: sp.Expr) -> sp.Expr:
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


def _relation(kind: type[Relational], lhs: sp.Expr, rhs: sp.Expr) -> Boolean:
    if lhs.is_Number and rhs.is_Number:
        return kind(lhs, rhs)
    if is_constant(lhs) and is_constant(rhs) and (side := known_sign(lhs - rhs)) is not None:
        return sp.true if side in ALLOWED_SIGNS[kind.rel_op] else sp.false
    return kind(lhs, rhs, evaluate=False)


def _piecewise(branches: list[tuple[sp.Expr, Boolean]]) -> sp.Expr:
    possible = [(value, when) for value, when in branches if when is not sp.false]
    return sp.Piecewise(*possible or [(0, sp.Ne(HeldZero(), 0, evaluate=False))], evaluate=False)


def substitute(expr: sp.Basic, values: Mapping[sp.Expr, sp.Expr]) -> sp.Basic:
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
def shift(expr: sp.Expr, x: sp.Symbol, end: sp.Expr, side: int, distance: sp.Expr) -> sp.Expr:
    """The term at x = end + side * distance, with polynomials multiplied out so that they cancel exactly."""

    def expanded(node: sp.Expr) -> sp.Expr:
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


def logarithm(argument: sp.Expr) -> sp.Expr:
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
