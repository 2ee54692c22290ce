"""Gibbs' inequality, its equality case, and the sandwich that it allows: all from log u <= u - 1."""

import sympy as sp

from .. import kernel
from ..kernel import Theorem
from ..terms import AlmostAll, Eq, Ge, Int, MeasureSpace, NonNegative, NonZero, unfold
from .notation import Term, applied
from .scope import Citation, Scope


def _plain(*terms: sp.Expr) -> list[sp.Expr]:
    return [unfold(sp.sympify(term)) for term in terms]


def log_bound(scope: Scope, a: sp.Expr | int, b: sp.Expr | int) -> Theorem:
    """a log(a/b) >= a - b, for a >= 0 and b > 0."""
    return scope.accept(kernel.log_bound(*_plain(a, b)))


def gibbs(
    scope: Scope,
    a: Term,
    b: Term,
    x: sp.Symbol,
    X: MeasureSpace,
    weight: Term = 1,
    by: Citation = (),
) -> Theorem:
    """The integral of weight * a log(a/b) is nonnegative, when weight * b has no more mass than weight * a."""
    a, b, weight = _plain(*applied("gibbs", (x, X), a, b, weight))
    point = scope.almost_every(x, X)
    bound = point.integrate(log_bound(point, a, b), weight)
    cited, _ = scope._cited(by)
    return scope.have(Ge(Int(weight * a * sp.log(a / b), x, X), 0), by=[bound, *cited])


def vanishes(scope: Scope, body: Term, x: sp.Symbol, X: MeasureSpace, by: Citation = ()) -> Theorem:
    """A nonnegative function whose integral is zero, ``by`` these facts, is zero almost everywhere."""
    (body,) = _plain(*applied("vanishes", (x, X), body))
    zero = scope.have(Eq(Int(body, x, X), 0), by=by)
    return scope.accept(kernel.vanishing(scope.prove(AlmostAll(x, X, NonNegative(body))), zero))


def gibbs_equality(
    scope: Scope,
    a: Term,
    b: Term,
    x: sp.Symbol,
    X: MeasureSpace,
    weight: Term = 1,
    by: Citation = (),
) -> Theorem:
    """If that integral is zero, and the masses agree, then a = b almost everywhere where the weight is not zero."""
    a, b, weight = _plain(*applied("gibbs_equality", (x, X), a, b, weight))
    slack = weight * (a * sp.log(a / b) - a + b)
    point = scope.almost_every(x, X)
    point.close(point.have(NonNegative(slack), by=(weight, log_bound(point, a, b))))
    vanishes(scope, slack, x, X, by)
    tight = point.accept(kernel.log_tight(weight, a, b, point.fact(Eq(slack, 0))))
    if point.holds(NonZero(weight)):
        return point.close(point.have(Eq(a, b), by=(1 / weight, tight)))
    return point.close(point.have(Eq(weight * a, weight * b), by=(1, tight)))


def sandwich(
    point: Scope, lower: sp.Expr, body: sp.Expr, upper: sp.Expr, below: Citation = (), above: Citation = ()
) -> Theorem:
    """A function is integrable over the variable of ``point`` if it lies between two integrable ones."""
    bounds = point.have(Ge(body, lower), by=below), point.have(Ge(upper, body), by=above)
    return point._above.accept(kernel.dominate(*map(point.close, bounds)))
