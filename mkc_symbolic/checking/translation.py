"""From what users write in sympy to the terms that the tactics know."""

from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.relational import Relational

from .. import terms
from ..errors import Inconclusive, InputError
from ..inputs import as_real
from ..kernel.integration import binders_in
from ..limits import MAX_WRITTEN_OUT
from ..tactics import signs
from ..terms import Along, Binder, BothSides, Deriv, Int, Lim, free, fresh, from_sympy, unfold
from .claim import Claim

# Each has the same real values, on the same domain.
_SYNONYMS: dict[Any, Any] = {
    sp.cot: lambda z: sp.cos(z) / sp.sin(z),
    sp.sec: lambda z: 1 / sp.cos(z),
    sp.csc: lambda z: 1 / sp.sin(z),
    sp.coth: lambda z: sp.cosh(z) / sp.sinh(z),
    sp.sech: lambda z: 1 / sp.cosh(z),
    sp.csch: lambda z: 1 / sp.sinh(z),
    sp.sinc: lambda z: sp.Piecewise((1, sp.Eq(z, 0)), (sp.sin(z) / z, True)),
    sp.asin: lambda z: 2 * sp.atan(z / (1 + sp.sqrt(1 - z**2))),
    sp.acos: lambda z: sp.pi / 2 - 2 * sp.atan(z / (1 + sp.sqrt(1 - z**2))),
    sp.atanh: lambda z: (sp.log(1 + z) - sp.log(1 - z)) / 2,
    sp.acosh: lambda z: sp.log(z + sp.sqrt(z - 1) * sp.sqrt(z + 1)),
    sp.harmonic: lambda *z: sp.harmonic(*z).rewrite(sp.polygamma),
    sp.digamma: lambda z: sp.polygamma(0, z),
    sp.trigamma: lambda z: sp.polygamma(1, z),
    sp.conjugate: lambda z: z if z.is_real else sp.conjugate(z),
}
_HELD = sp.Integral, sp.Sum, sp.Derivative, sp.Subs, sp.Limit, Binder


def twins_for(*exprs: Any) -> dict[Any, Any]:
    """Real symbols for the user's, and for entries such as x[1]. A symbol in the limits of a sum is an integer."""
    twins = as_real(*exprs)
    for expr in exprs:
        for entry in expr.atoms(sp.Indexed):
            if not free(sp.Tuple(*entry.indices)):
                twins[entry] = sp.Symbol(str(entry), **{**entry.base.assumptions0, "real": True})
        for series in expr.atoms(sp.Sum, sp.Product):
            for end in (end for limit in series.limits for end in limit[1:]):
                unrounded = end.xreplace({part: sp.Dummy() for part in end.atoms(sp.floor, sp.ceiling)})
                for symbol in free(unrounded) & free(expr):
                    if symbol.is_integer is None:
                        twins[symbol] = sp.Symbol(symbol.name, **{**symbol.assumptions0, "integer": True})
    return twins


def translated(expr: Any, twins: dict[Any, Any], is_inside: bool = False) -> Any:
    if expr in twins or not expr.args:
        return twins.get(expr, expr)
    if isinstance(expr, Binder):
        taken = frozenset([*twins, *twins.values()])
        return expr.rebuilt(lambda body: translated(body, twins, True), lambda part: translated(part, twins), taken)
    if isinstance(expr, ExprWithLimits):
        return _with_limits(expr, twins)
    if isinstance(expr, sp.Derivative | sp.Subs | sp.Limit):
        return _local(expr, twins, is_inside)
    parts = [translated(part, twins, is_inside) for part in expr.args]
    rebuilt = _SYNONYMS.get(type(expr), expr.func)(*parts)
    if not frozenset().union(*map(binders_in, parts)) <= binders_in(rebuilt):
        raise Inconclusive("two inner integrals cancel, and it is not known that they converge")
    return rebuilt


def _bound(var: Any, expr: Any, twins: dict[Any, Any]) -> tuple[Any, dict[Any, Any]]:
    """A plain variable for a bound symbol, and the twins to use under it."""
    plain = fresh(getattr(var, "name", "x"), [twins.get(symbol, symbol) for symbol in free(expr) - {var}])
    return plain, twins | {var: plain}


def _with_limits(expr: Any, twins: dict[Any, Any]) -> Any:
    *inner, (var, *ends) = expr.limits
    if len(ends) != 2:
        raise InputError(f"{expr} has no limits for {var}: only a definite integral has a value")
    body = expr.func(expr.function, *inner) if inner else expr.function
    plain, under = _bound(var, body, twins)
    body, (lo, hi) = translated(body, under, True), (translated(end, twins, True) for end in ends)
    if isinstance(expr, sp.Product):
        if lo.is_Integer and hi.is_Integer and -1 <= hi - lo < MAX_WRITTEN_OUT:
            return sp.Mul(*(body.xreplace({plain: sp.Integer(n)}) for n in range(lo, hi + 1)))
        raise Inconclusive("a product is understood only over a short range of numbers: check its logarithm, a Sum")
    # An inert body keeps sympy from merging nested limits, which would confuse two variables of one name.
    slot = sp.Function("body")(plain)
    oriented = from_sympy(expr.func(slot, (plain, lo, hi)))
    return oriented.xreplace({part: Int(body, plain, part.space) for part in binders_in(oriented)})


def _local(expr: Any, twins: dict[Any, Any], is_inside: bool) -> Any:
    if isinstance(expr, sp.Subs):
        points = [translated(point, twins, is_inside) for point in expr.point]
        slots = {var: sp.Dummy(real=True) for var in expr.variables}
        return translated(expr.expr, twins | slots, is_inside).xreplace(dict(zip(slots.values(), points, strict=True)))
    if isinstance(expr, sp.Limit):
        body, var, point, side = expr.args
        plain, under = _bound(var, body, twins)
        direction = Along({"+": 1, "-": -1}.get(str(side), 0))
        return Lim(translated(body, under, True), plain, direction, translated(point, twins, is_inside))
    *earlier, var = expr.variables
    body = sp.Derivative(expr.expr, *earlier) if earlier else expr.expr
    plain, under = _bound(var, body, twins)
    body, point = translated(body, under, True), twins.get(var, var)
    if is_inside and not body.has(Binder, sp.Abs, sp.Piecewise, sp.Min, sp.Max, sp.sign, sp.Heaviside, sp.floor):
        return body.diff(plain).xreplace({plain: point})
    return Deriv(body, plain, BothSides, point)


def claim_of(lhs: Any, relation: str, rhs: Any, twins: dict[Any, Any]) -> Claim:
    held: dict[Any, Any] = {}

    def named(binder: Any) -> Any:
        name = sp.Dummy("held", real=True)
        held[name] = binder
        return name

    def side(expr: Any) -> Any:
        if isinstance(expr, terms.Named):
            return side(expr.body)
        if isinstance(expr, _HELD):
            term = translated(unfold(expr), twins)
            return term.xreplace({binder: named(binder) for binder in sp.ordered(binders_in(term))})
        if not expr.has(*_HELD, terms.Named) or isinstance(expr, sp.Product):
            return translated(expr, twins)
        return _SYNONYMS.get(type(expr), expr.func)(*map(side, expr.args))

    return Claim(side(lhs), relation, side(rhs), held)


def alternatives(assumptions: tuple[Any, ...], twins: dict[Any, Any]) -> list[tuple[Any, ...]]:
    """Lists of facts, one of which holds exactly when the assumptions all do."""
    cases: list[tuple[Any, ...]] = [()]
    for assumption in assumptions:
        cases = [(*case, *facts) for case in cases for facts in _alternatives(assumption, twins)]
    return cases


def _alternatives(assumption: Any, twins: dict[Any, Any]) -> list[list[Any]]:
    if isinstance(assumption, terms.Proposition):
        return [[unfold(assumption).xreplace(twins)]]
    assumption = assumption.replace(sp.Contains, _membership)
    cases = []
    for case in sp.Or.make_args(sp.to_dnf(sp.to_nnf(assumption, simplify=False))):
        relations = [one for one in sp.And.make_args(case) if one is not sp.true]
        if not all(isinstance(one, Relational) or one is sp.false for one in relations):
            raise InputError(f"the assumption {assumption} must be made of equations and inequalities, such as a > 1")
        exact = sp.And(
            *(one.func(*(translated(side, twins) for side in one.args)) if one.args else one for one in relations)
        )
        cases += [] if exact is sp.false else [signs.as_facts(exact) or []]
    return cases


def _membership(element: Any, collection: Any) -> Any:
    if not isinstance(collection, sp.Interval | sp.FiniteSet | sp.Union):
        raise InputError(f"say that {element} is in {collection} when you create it, as in Symbol('n', integer=True)")
    return collection.as_relational(element)
