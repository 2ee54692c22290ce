"""A user's expression, rewritten in the few kinds of node that the machine evaluates."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import sympy as sp

from ..errors import InputError
from ..terms import Between, Binder, BothSides, Deriv, Int, Named, Points, Steps, free, fresh, from_sympy
from .derivatives import differentiate
from .held_constants import HeldZero, has_no_value, is_constant
from .nodes import holds
from .rewriting import applied, logarithm, power, product, rebuild, substitute, with_tails
from .roots import Root
from .switches import SWITCHES
from .wording import text

Values = Mapping[sp.Symbol, sp.Expr]
_LISTED_FACTORS = 1000  # of a product; a longer one is the exponential of a sum
_LISTED_ENTRIES = 1_000_000  # terms of a sum over the entries of an array
_WRITTEN_OUT = 32  # terms of a sum inside an integral, so that the peaks and kinks of each term can be found
_FOREIGN = (sp.Integral, sp.Sum, sp.Product, sp.Derivative, sp.Subs, sp.CRootOf, sp.Contains, Named)
_IN_OTHER_TERMS: dict[Any, Callable[..., Any]] = {
    sp.tan: lambda z: sp.sin(z) / sp.cos(z),
    sp.cot: lambda z: sp.cos(z) / sp.sin(z),
    sp.sec: lambda z: 1 / sp.cos(z),
    sp.csc: lambda z: 1 / sp.sin(z),
    sp.sinc: lambda z: sp.Piecewise((1, sp.Eq(z, 0)), (sp.sin(z) / z, True)),
    sp.cosh: lambda z: (sp.exp(z) + sp.exp(-z)) / 2,
    sp.sech: lambda z: 2 / (sp.exp(z) + sp.exp(-z)),
    sp.csch: lambda z: 1 / sp.sinh(z),
    sp.coth: lambda z: 1 / sp.tanh(z),
    sp.ceiling: lambda z: -sp.floor(-z),
    sp.frac: lambda z: z - sp.floor(z),
    sp.Mod: lambda a, b: a - b * sp.floor(a / b),
    sp.beta: lambda a, b: sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b),
    sp.RisingFactorial: lambda a, n: sp.binomial(a + n - 1, n) * sp.factorial(n),
    sp.FallingFactorial: lambda a, n: sp.binomial(a, n) * sp.factorial(n),
    sp.harmonic: lambda n, m=1: sp.Piecewise(
        (sp.polygamma(0, n + 1) + sp.EulerGamma, sp.Eq(m, 1)), (sp.zeta(m) - sp.zeta(m, n + 1), True)
    ),
    sp.catalan: lambda n: sp.gamma(2 * n + 1) / (sp.gamma(n + 1) * sp.gamma(n + 2)),
    sp.acoth: lambda z: sp.atanh(1 / z),
    sp.asec: lambda z: sp.acos(1 / z),
    sp.acsc: lambda z: sp.asin(1 / z),
    sp.asech: lambda z: sp.acosh(1 / z),
    sp.acsch: lambda z: sp.asinh(1 / z),
    sp.erfcinv: lambda z: sp.erfinv(1 - z),
    sp.Li: lambda z: sp.li(z) - sp.li(2),
    sp.digamma: lambda z: sp.polygamma(0, z),
    sp.trigamma: lambda z: sp.polygamma(1, z),
    # Every part of a term must be real, or it has no value here.
    sp.re: lambda z: z,
    sp.conjugate: lambda z: z,
    sp.UnevaluatedExpr: lambda z: z,
}


def prepare(expr: sp.Basic, continuous: frozenset[sp.Expr] = frozenset()) -> sp.Basic:
    """``continuous`` holds the variables of the enclosing integrals."""
    if isinstance(expr, _FOREIGN):
        return prepare(with_values(expr, {}), continuous)
    if not expr.args:
        return 1 / HeldZero() if expr is sp.zoo else expr  # sympy puts zoo in the reciprocal of a Piecewise
    if isinstance(expr, Int):
        return _integral(expr, continuous)
    if isinstance(expr, Deriv):
        point = prepare(expr.point, continuous)
        if is_constant(value := _differentiated(expr, point)) and has_no_value(value := prepare(value)):
            return value  # the rules would give log(x) a slope at -1
        moving = not free(point).isdisjoint(continuous)
        body = prepare(expr.body, continuous | {expr.var} if moving else continuous)
        derivative = differentiate(body, expr.var, almost_everywhere=moving)
        if derivative is None:
            return Deriv(body, expr.var, expr.direction, point)
        return prepare(substitute(derivative, {expr.var: point}), continuous)
    return _rewritten(expr, [prepare(arg, continuous) for arg in expr.args])


def _differentiated(derivative: Deriv, point: sp.Expr) -> sp.Expr:
    """The value at the point of the function whose derivative, of whatever order, is taken."""
    body = substitute(derivative.body, {derivative.var: point})
    return _differentiated(body, body.point) if isinstance(body, Deriv) else body


def _rewritten(node: sp.Basic, args: list[sp.Basic]) -> sp.Basic:
    if type(node) in _IN_OTHER_TERMS:
        template, slots = _template(node.func, len(args))
        return substitute(template, dict(zip(slots, args, strict=True)))
    if isinstance(node, sp.log):
        return logarithm(args[0]) if len(args) == 1 else logarithm(args[0]) * power(logarithm(args[1]), -sp.S.One)
    if isinstance(node, sp.binomial) and args[0].is_Integer and args[0] < 0:  # sympy makes it zoo at a real index
        return power(-sp.S.One, args[1]) * applied(sp.binomial, args[1] - args[0] - 1, args[1])
    if isinstance(node, sp.Function) and all(map(is_constant, args)):
        return applied(node.func, *args)
    result = rebuild(node, args)
    return with_tails(result) if result.is_Add and holds(result, (sp.erf, sp.erfc)) else result


@cache
def _template(function: sp.FunctionClass, arity: int) -> tuple[sp.Expr, list[sp.Dummy]]:
    slots = [sp.Dummy(real=True) for _ in range(arity)]
    return _IN_OTHER_TERMS[function](*slots), slots


def with_values(expr: sp.Basic, values: Values) -> sp.Basic:
    """With these values for its free symbols, and our binders for sympy's. sympy never rebuilds one of its own."""
    if isinstance(expr, sp.CRootOf):
        if not expr.is_real:
            return sp.I
        x, bracket = fresh("x", ()), expr._get_interval()
        return Root(expr.poly.as_expr(x), x, sp.Rational(str(bracket.a)), sp.Rational(str(bracket.b)))
    if isinstance(expr, sp.Indexed):
        return expr.base[tuple(with_values(index, values) for index in expr.indices)]
    if not expr.args:
        return 1 / HeldZero() if expr is sp.zoo else values.get(expr, expr)
    if isinstance(expr, Named):
        return with_values(expr.body, values)
    if isinstance(expr, sp.Contains):
        return with_values(expr.args[1].as_relational(expr.args[0]), values)
    if isinstance(expr, sp.Integral | sp.Sum | sp.Product):
        return _over_limits(type(expr), expr.function, expr.limits, values)
    if isinstance(expr, sp.Subs):
        body = with_values(expr.expr, _without(values, *expr.variables))
        return substitute(body, {v: with_values(at, values) for v, at in zip(expr.variables, expr.point, strict=True)})
    if isinstance(expr, sp.Derivative):
        return _derivative(expr, values)
    if isinstance(expr, Binder):
        outside = [with_values(part, values) for part in expr.outside]
        if isinstance(expr, Int) and _is_index(expr.var, expr.body) and (points := _listed(outside[0])) is not None:
            return sp.Add(*(with_values(expr.body, {**values, expr.var: point}) for point in points))
        return expr.func(with_values(expr.body, _without(values, expr.var)), expr.var, *outside)
    return _rewritten(expr, [with_values(arg, values) for arg in expr.args])


def _without(values: Values, *bound: sp.Symbol) -> Values:
    return {symbol: value for symbol, value in values.items() if symbol not in bound}


def _derivative(expr: sp.Derivative, values: Values) -> sp.Expr:
    orders = [(var, with_values(count, values)) for var, count in expr.variable_count]
    if not all(isinstance(var, sp.Symbol) and count.is_Integer and count >= 0 for var, count in orders):
        raise InputError(f"{text(expr)} must be a derivative in symbols, of an order that is a whole number")
    body = with_values(expr.expr, _without(values, *(var for var, _ in orders)))
    for var, count in orders:
        for _ in range(count):
            body = Deriv(body, var, BothSides, var)
    return substitute(body, values)


def _is_index(var: sp.Symbol, body: sp.Basic) -> bool:
    """Whether the entries of an array that the body reads can depend on the variable."""
    limits = [limit[1:] for part in body.atoms(sp.Sum, sp.Product) for limit in part.limits]
    places = sp.Tuple(*body.atoms(sp.Indexed), *limits, *(part.space for part in body.atoms(Int)))
    return body.has(sp.Indexed) and places.has(var)


def _listed(space: sp.Basic) -> list[sp.Expr] | None:
    if isinstance(space, Points):
        return list(dict.fromkeys(space.args))
    if isinstance(space, Steps) and space.lo.is_Integer and space.hi.is_Integer:
        return list(map(sp.Integer, range(space.lo, space.hi + 1))) if space.hi - space.lo < _LISTED_ENTRIES else None
    return None


def _over_limits(kind: type, function: sp.Expr, limits: tuple[sp.Tuple, ...], values: Values) -> sp.Expr:
    if not limits:
        return with_values(function, values)
    inner, (var, *ends) = limits[:-1], limits[-1]
    if len(ends) != 2:
        raise InputError(f"{text(function)} has no limits for {var}: only definite integrals have a value")
    lo, hi = (with_values(end, values) for end in ends)
    if kind is not sp.Integral and lo.is_Integer and hi.is_Integer:
        is_index = _is_index(var, sp.Tuple(function, sp.Sum(1, *inner) if inner else 1))
        if abs(hi - lo) < (_LISTED_ENTRIES if is_index else _LISTED_FACTORS * (kind is sp.Product)):
            indices = range(lo, hi + 1) or range(hi + 1, lo)
            parts = [_over_limits(kind, function, inner, {**values, var: sp.Integer(n)}) for n in indices]
            if kind is sp.Product:
                whole = product(parts)
                return whole if lo <= hi else power(whole, -sp.S.One)
            return sp.Add(*parts) if lo <= hi else -sp.Add(*parts)
    body = _over_limits(kind, function, inner, _without(values, var))
    if kind is not sp.Product:
        return _oriented(kind, body, var, lo, hi)
    if body.is_nonnegative or lo is -sp.oo or hi is sp.oo:
        return sp.exp(_oriented(sp.Sum, logarithm(body), var, lo, hi))
    negatives = _oriented(sp.Sum, sp.Piecewise((1, sp.Lt(body, 0, evaluate=False)), (0, True)), var, lo, hi)
    size = _oriented(sp.Sum, logarithm(sp.Abs(body, evaluate=False)), var, lo, hi)
    return sp.cos(sp.pi * negatives) * sp.exp(size)


def _oriented(kind: type, body: sp.Expr, var: sp.Symbol, lo: sp.Expr, hi: sp.Expr) -> sp.Expr:
    if kind is sp.Sum and any(end.is_Rational and not end.is_Integer for end in (lo, hi)):
        raise InputError(f"a sum runs between whole numbers, not from {text(lo)} to {text(hi)}: round them with floor")
    # A stand-in body keeps sympy from folding a Piecewise or moving factors, and leaves only the orientation.
    oriented = from_sympy(kind(sp.Function("body")(var), (var, lo, hi)))
    return oriented.xreplace({part: Int(body, var, part.space) for part in _outermost(oriented)})


def _outermost(expr: sp.Expr) -> list[sp.Expr]:
    return [expr] if isinstance(expr, Int) else [part for arg in expr.args for part in _outermost(arg)]


def _integral(node: Int, continuous: frozenset[sp.Expr]) -> sp.Expr:
    if not isinstance(node.space, Between | Steps | Points):
        raise InputError(f"an integral over the abstract space {node.space} has no numerical value")
    space, var = node.space.func(*(prepare(end, continuous) for end in node.space.args)), node.var
    if isinstance(space, Steps) and space.lo.is_Integer and space.hi.is_Integer:
        inside_integral = not free(node).isdisjoint(continuous)
        if space.hi - space.lo < _WRITTEN_OUT and (inside_integral or holds(node.body, (Int, *SWITCHES))):
            space = Points(*range(space.lo, space.hi + 1))
    if isinstance(space, Points):
        # Derivatives in the variable are taken before it is given a value.
        body = prepare(node.body, continuous - {var}) if holds(node.body, (sp.Derivative,)) else node.body
        return sp.Add(*(prepare(substitute(body, {var: point}), continuous) for point in dict.fromkeys(space.args)))
    body = prepare(node.body, continuous - {var} if space.is_counting else continuous | {var})
    return Int(body, var, space) if body != 0 else sp.S.Zero
