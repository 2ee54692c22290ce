"""From what users write in sympy to the terms that the tactics know."""

from collections.abc import Iterator
from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational

from .. import terms
from ..analysis import signs
from ..errors import Inconclusive, InputError
from ..kernel.functions import SMOOTH
from ..kernel.integration import binders_in
from ..limits import MAX_WRITTEN_OUT
from ..terms import Along, Binder, BothSides, Deriv, Direction, Int, Lim, MeasureSpace, free, fresh, from_sympy
from .question import Twins, arguments, head

# Each has the same real values, on the same domain, until sympy simplifies it together with its argument.
SYNONYMS: dict[Any, Any] = {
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
    sp.UnevaluatedExpr: lambda z: z,
}
HELD = sp.Integral, sp.Sum, sp.Derivative, sp.Limit, Binder
_SHORT = 12


def translated(expr: sp.Basic, twins: Twins, is_inside: bool = False) -> Any:
    """It has the typed term's value wherever that has one, but may have a value where that has none."""
    if expr in twins or not (expr.args or isinstance(expr, AppliedUndef)):
        return twins.get(expr, expr)
    if isinstance(expr, terms.Named):
        return translated(expr.body, twins, is_inside)
    if isinstance(expr, Binder):
        plain, under = bound(expr.var, twins)
        outside = (translated(part, twins, is_inside) for part in expr.outside)
        return expr._bind(translated(expr.body, under, True), plain, *outside)
    if isinstance(expr, sp.Product):
        parts = [translated(body, under, is_inside) for body, under in factors(expr, twins)]
        return _keeping_integrals(sp.Mul(*parts), parts)
    if isinstance(expr, ExprWithLimits):
        body, var, spaces = ranges(expr, twins)
        plain, under = bound(var, twins)
        return sp.Add(*(way * Int(translated(body, under, True), plain, space) for space, way in spaces.items()))
    if isinstance(expr, sp.Subs):
        return translated(expr.expr, substituted(expr, twins, is_inside), is_inside)
    if isinstance(expr, sp.Derivative | sp.Limit):
        return _local(expr, twins, is_inside)
    if isinstance(expr, AppliedUndef | sp.Indexed):
        parts = [translated(part, twins, is_inside) for part in arguments(expr)]
        return twins.get(head(expr), expr.func)(*parts)
    parts = [translated(part, twins, is_inside) for part in expr.args]
    return _keeping_integrals(SYNONYMS.get(type(expr), expr.func)(*parts), parts)


def _keeping_integrals(rebuilt: sp.Basic, parts: list[sp.Basic]) -> sp.Basic:
    if not frozenset().union(*map(binders_in, parts)) <= binders_in(rebuilt):
        raise Inconclusive("two inner integrals cancel, and it is not known that they converge")
    return rebuilt


def bound(var: sp.Expr, twins: Twins) -> tuple[sp.Symbol, Twins]:
    """A plain variable for a bound symbol, named like no other, and the twins to use under it."""
    taken = (symbol for twin in twins.values() if isinstance(twin, sp.Basic) for symbol in free(twin))
    plain = fresh(getattr(var, "name", "x"), taken)
    return plain, shadowed(twins, {var: plain})


def shadowed(twins: Twins, new: Twins) -> Twins:
    """The twins that are replaced stay among the values, so that no bound variable takes a name that facts speak of."""
    return twins | {("shadowed", twins[var]): twins[var] for var in new if var in twins} | new


def outermost(expr: ExprWithLimits) -> tuple[sp.Expr, sp.Expr, sp.Expr, sp.Expr]:
    """The body, variable and ends of the outermost range."""
    *inner, (var, *ends) = expr.limits
    if len(ends) != 2:
        raise InputError(f"{expr} has no limits for {var}: only a definite integral has a value")
    return sp.Basic.__new__(expr.func, expr.function, *inner) if inner else expr.function, var, *ends


def ranges(expr: sp.Expr, twins: Twins) -> tuple[sp.Expr, sp.Expr, dict[MeasureSpace, int]]:
    """The body and variable of a sum or integral, and its spaces, each with the sign that it counts with."""
    if isinstance(expr, Int):
        return expr.body, expr.var, {translated(expr.space, twins, True): 1}
    body, var, *ends = outermost(expr)
    slot = sp.Dummy(real=True)
    # An inert body keeps sympy from merging nested limits, which would confuse two variables of one name.
    inert = sp.Function("body")(slot)
    ends = [translated(end, twins, True) for end in ends]
    parts = (part.as_coeff_Mul() for part in sp.Add.make_args(from_sympy(expr.func(inert, (slot, *ends)))))
    return body, var, {integral.space: way for way, integral in parts}


def factors(product: sp.Product | sp.Sum, twins: Twins) -> list[tuple[sp.Expr, Twins]]:
    """Or the terms of a short sum."""
    body, var, *ends = outermost(product)
    lo, hi = (translated(end, twins, True) for end in ends)
    if not (lo.is_Integer and hi.is_Integer and -1 <= hi - lo < MAX_WRITTEN_OUT):
        raise Inconclusive("a product is understood only over a short range of numbers: check its logarithm, a Sum")
    return [(body, shadowed(twins, {var: sp.Integer(n)})) for n in range(lo, hi + 1)]


def is_short_sum(expr: sp.Basic) -> bool:
    """Whether it has a few terms, which hold no other sum or integral."""
    if not isinstance(expr, sp.Sum) or len(expr.limits) > 1 or expr.function.has(*HELD):
        return False
    _, _, lo, hi = outermost(expr)
    return bool(lo.is_Integer and hi.is_Integer and 0 <= hi - lo < _SHORT)


def substituted(expr: sp.Subs, twins: Twins, is_inside: bool) -> Twins:
    points = (translated(point, twins, is_inside) for point in expr.point)
    return shadowed(twins, dict(zip(expr.variables, points, strict=True)))


def approach(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr, Direction, sp.Expr]:
    """The body, variable, direction and point of a limit, or of the outermost derivative."""
    if isinstance(expr, Binder):
        return expr.args
    if isinstance(expr, sp.Limit):
        body, var, point, side = expr.args
        return body, var, Along({"+": 1, "-": -1}.get(str(side), 0)), point
    if not all(count.is_Integer for _, count in expr.variable_count):
        raise Inconclusive(f"the order of {expr} must be a number")
    *earlier, var = expr.variables
    return sp.Derivative(expr.expr, *earlier) if earlier else expr.expr, var, BothSides, var


def _local(expr: sp.Expr, twins: Twins, is_inside: bool) -> sp.Expr:
    body, var, direction, point = approach(expr)
    if not (var.is_Symbol or var in twins) or isinstance(var, AppliedUndef):
        raise Inconclusive(f"a derivative is taken in a symbol, not in {var}")
    plain, under = bound(var, twins)
    body, point = translated(body, under, True), translated(point, twins, is_inside)
    if isinstance(expr, sp.Limit):
        return Lim(body, plain, direction, point)
    is_movable = not body.has(AppliedUndef) or (point.is_Symbol and point not in free(body))
    if is_inside and is_movable and _is_smooth(body, plain):
        return body.diff(plain).xreplace({plain: point})
    return Deriv(body, plain, direction, point)


def _is_smooth(term: sp.Basic, var: sp.Symbol) -> bool:
    """Whether the chain rule gives its derivative, wherever each of its parts is strictly inside its domain."""
    if var not in free(term) or term == var or isinstance(term, sp.Derivative):
        return not term.has(Binder)
    is_known = type(term) in SMOOTH and var not in free(sp.Tuple(*term.args[:-1]))
    is_plain = term.is_Add or term.is_Mul or term.is_Pow or isinstance(term, AppliedUndef)
    return (is_known or is_plain) and all(_is_smooth(part, var) for part in term.args)


def held_terms(expr: sp.Basic, twins: Twins) -> Iterator[Binder]:
    """The integrals, sums, derivatives and limits of a typed term that no other encloses, before any cancel."""
    if isinstance(expr, terms.Named):
        yield from held_terms(expr.body, twins)
    elif isinstance(expr, HELD):
        yield from sp.ordered(binders_in(translated(expr, twins)))
    elif isinstance(expr, sp.Product):
        yield from (held for body, under in factors(expr, twins) for held in held_terms(body, under))
    else:
        inside = [(expr.expr, substituted(expr, twins, False))] if isinstance(expr, sp.Subs) else []
        for part, under in inside + [(part, twins) for part in (expr.point if inside else expr.args)]:
            yield from held_terms(part, under)


def alternatives(assumptions: tuple[Any, ...], twins: Twins) -> list[tuple[Any, ...]]:
    """Lists of facts, one of which holds exactly when the assumptions all do."""
    cases: list[tuple[Any, ...]] = [()]
    for assumption in assumptions:
        cases = [(*case, *facts) for case in cases for facts in _alternatives(assumption, twins)]
    return cases


def _alternatives(assumption: Any, twins: Twins) -> list[list[Any]]:
    if isinstance(assumption, terms.Proposition):
        return [[translated(assumption, twins)]]
    assumption = assumption.replace(sp.Contains, membership)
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


def membership(element: Any, collection: Any) -> Any:
    if not isinstance(collection, sp.Interval | sp.FiniteSet | sp.Union):
        raise InputError(f"say that {element} is in {collection} when you create it, as in Symbol('n', integer=True)")
    return collection.as_relational(element)
