"""A user's expression, rewritten in the few kinds of node that the machine evaluates."""

from collections.abc import Callable
from typing import Any

import sympy as sp

from ..errors import InputError
from ..terms import Between, BothSides, Deriv, Int, Named, Points, Steps, free, fresh, from_sympy
from .derivatives import differentiate
from .rewriting import SWITCHES, HeldZero, holds, logarithm, rebuild, substitute, with_tails
from .roots import Root

_WRITTEN_OUT = 32  # terms of a sum inside an integral, so that the peaks and kinks of each term can be found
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
    sp.harmonic: lambda n, m=1: sp.polygamma(0, n + 1) + sp.EulerGamma if m == 1 else sp.zeta(m) - sp.zeta(m, n + 1),
    sp.digamma: lambda z: sp.polygamma(0, z),
    sp.trigamma: lambda z: sp.polygamma(1, z),
    sp.log: lambda z, base=sp.E: logarithm(z) / sp.log(base),
    sp.Contains: lambda z, where: where.as_relational(z),
    # Every part of a term must be real, or it has no value here.
    sp.re: lambda z: z,
    sp.conjugate: lambda z: z,
    sp.UnevaluatedExpr: lambda z: z,
}


def prepare(expr: Any, continuous: frozenset[Any] = frozenset()) -> Any:
    """``continuous`` holds the variables of the enclosing integrals."""
    if isinstance(expr, sp.CRootOf) and expr.is_real:
        x, bracket = fresh("x", ()), expr._get_interval()
        return Root(expr.poly.as_expr(x), x, sp.Rational(str(bracket.a)), sp.Rational(str(bracket.b)))
    if not expr.args:
        return 1 / HeldZero() if expr is sp.zoo else expr  # sympy puts zoo in the reciprocal of a Piecewise
    if isinstance(expr, Named):
        return prepare(expr.body, continuous)
    if isinstance(expr, sp.Integral | sp.Sum | sp.Derivative | sp.Subs | sp.Product):
        return prepare(_ours(expr), continuous)
    if isinstance(expr, Int):
        return _integral(expr, continuous)
    if isinstance(expr, Deriv):
        point = prepare(expr.point, continuous)
        moving = not free(point).isdisjoint(continuous)
        body = prepare(expr.body, continuous | {expr.var} if moving else continuous)
        derivative = differentiate(body, expr.var, almost_everywhere=moving)
        if derivative is None:
            return Deriv(body, expr.var, expr.direction, point)
        return prepare(substitute(derivative, {expr.var: point}), continuous)
    args = [prepare(arg, continuous) for arg in expr.args]
    if type(expr) in _IN_OTHER_TERMS and not (isinstance(expr, sp.log) and args[0] == 0):
        return _IN_OTHER_TERMS[type(expr)](*args)
    result = rebuild(expr, args)
    return with_tails(result) if result.is_Add and holds(result, (sp.erf, sp.erfc)) else result


def _ours(expr: Any) -> Any:
    """One of sympy's binders as ours. Those inside go first, since ours must be real before sympy rebuilds them."""
    if not isinstance(expr, sp.Integral | sp.Sum | sp.Derivative | sp.Subs | sp.Product):
        return rebuild(expr, [_ours(arg) for arg in expr.args]) if expr.args else expr
    body = _ours(expr.args[0])
    if isinstance(expr, sp.Subs):
        return substitute(body, dict(zip(expr.variables, map(_ours, expr.point), strict=True)))
    if isinstance(expr, sp.Derivative):
        for var in expr.variables:
            body = Deriv(body, var, BothSides, var)
        return body
    if isinstance(expr, sp.Product):
        if not all((hi - lo).is_Integer and hi - lo < 1000 for _, lo, hi in expr.limits):
            return sp.exp(_ours(sp.Sum(sp.log(body), *expr.limits)))
        return sp.Product(body, *expr.limits).doit(deep=False)
    for limit in expr.limits:
        # A stand-in body keeps sympy from folding a Piecewise or moving factors, and leaves only the orientation.
        stand_in = sp.Function("body")(limit[0])
        oriented = from_sympy(expr.func(stand_in, limit))
        body = oriented.xreplace({part: Int(body, limit[0], _ours(part.space)) for part in _outermost(oriented)})
    return body


def _outermost(expr: Any) -> list[Any]:
    return [expr] if isinstance(expr, Int) else [part for arg in expr.args for part in _outermost(arg)]


def _integral(node: Int, continuous: frozenset[Any]) -> Any:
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
        return sp.Add(*(prepare(substitute(body, {var: point}), continuous) for point in space.args))
    body = prepare(node.body, continuous - {var} if space.is_counting else continuous | {var})
    return Int(body, var, space) if body != 0 else sp.S.Zero
