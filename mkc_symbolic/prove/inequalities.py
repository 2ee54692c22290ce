"""Jensen's and Cauchy-Schwarz's inequalities as single steps."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import permutations, product

import sympy as sp
from sympy.core.function import AppliedUndef

from ..errors import InputError, ProofError
from ..kernel import Theorem
from ..kernel.definedness import obligations
from ..tactics.failures import located
from ..tactics.gibbs import vanishes
from ..tactics.notation import Term, applied
from ..tactics.scope import Scope
from ..tactics.statements import as_statement
from ..terms import (
    Between,
    BothSides,
    Deriv,
    Eq,
    ForAll,
    Ge,
    In,
    Int,
    Integrable,
    Line,
    MeasureSpace,
    NonNegative,
    Positive,
    Proposition,
    Ray,
    free,
    unfold,
)
from ..terms.printing import text
from ..theory import convexity
from .concrete import by_calculus

_INTERVALS = Line, Ray, Between(-sp.oo, 0)
_value, _contact, _weight = (sp.Symbol(name, real=True) for name in ("ξ_u", "ξ_m", "ξ_w"))  # no user's names


def positive_mean(scope: Scope, p: Term, g: Term, x: sp.Symbol, X: MeasureSpace) -> Theorem:
    """The mean of a positive g is positive, though the density p may have zeros."""
    p, g = applied("positive_mean", (x, X), p, g)
    return scope.use(convexity.mean_is_positive, {convexity.w(x): p, convexity.g(x): g, convexity.X: X})


def cauchy_schwarz(scope: Scope, f: Term, g: Term, x: sp.Symbol, X: MeasureSpace, weight: Term = 1) -> Theorem:
    """(∫ w f g)² ≤ ∫ w f² · ∫ w g², for a weight w ≥ 0. If the last two converge, the first is then known to."""
    terms = applied("cauchy_schwarz", (x, X), f, g, weight)
    names = convexity.f(x), convexity.g(x), convexity.w(x)
    return scope.use(convexity.product_of_squares, {**dict(zip(names, terms, strict=True)), convexity.X: X})


def jensen(
    scope: Scope,
    function: Callable[[sp.Expr], sp.Expr],
    p: Term,
    g: Term,
    x: sp.Symbol,
    X: MeasureSpace,
    *,
    on: Between | None = None,
    supporting: Proposition | None = None,
) -> Theorem:
    """E_p[function(g)] ≥ function(E_p[g]) for a convex function, and ≤ for a concave one.

    The second derivative must keep its sign ``on`` an interval that holds g: by default the line or a half-line.
    Or else ``supporting`` is a known statement that the function lies on one side of a line, at each point.
    """
    if not callable(function):
        raise InputError(f"jensen needs a function, such as exp or lambda u: u**2, not {function}")
    if on is not None and not isinstance(on, Between):
        raise InputError(f"jensen needs an interval such as Between(0, 1), not {on}")
    p, g = map(unfold, applied("jensen", (x, X), p, g))
    mean = _Mean(scope, lambda u: unfold(sp.sympify(function(u))), p, g, x, unfold(X))
    if x in free(mean.function(_value)):
        raise InputError(f"the function of jensen must be the same for each {x}")
    try:
        point = scope.almost_every(x, X)
        point.close(point.fact(NonNegative(p)))
        for needed in Eq(Int(p, x, mean.X), 1), Integrable(mean.value), Integrable(mean.of_function):
            scope.fact(needed)
        return mean.by_tangent(on) if supporting is None else mean.by_line(unfold(as_statement(supporting)))
    except ProofError as error:
        raise located("Jensen's inequality does not apply", error) from None


@dataclass(frozen=True)
class _Mean:
    scope: Scope
    function: Callable[[sp.Expr], sp.Expr]
    p: sp.Expr
    g: sp.Expr
    x: sp.Symbol
    X: MeasureSpace

    @property
    def value(self) -> Int:
        return Int(self.p * self.g, self.x, self.X)

    @property
    def of_function(self) -> Int:
        return Int(self.p * self.function(self.g), self.x, self.X)

    def goal(self, sign: int) -> Proposition:
        """The sign is 1 for a convex function, and -1 for a concave one."""
        return Ge(*(self.of_function, self.function(self.value))[::sign])

    def by_line(self, supporting: Proposition) -> Theorem:
        self.scope.fact(supporting)
        if not isinstance(supporting, ForAll):
            raise ProofError(f"a supporting line must be stated for all points, and {supporting} is not")
        points = [self.g]
        if isinstance(supporting.body, ForAll):
            self._stays_in(self.scope, supporting.space)
            points.append(self.value)
        for order, sign in product(permutations(points), (1, -1)):
            with suppress(ProofError):
                point = self.scope.almost_every(self.x, self.X)
                return self.scope.have(self.goal(sign), by=(1, point.integrate(point.fact(supporting, *order), self.p)))
        raise ProofError(
            f"{supporting} gives no line that touches {self.function(self.value)} and bounds {self.function(self.g)}"
        )

    def by_tangent(self, on: Between | None) -> Theorem:
        point = self.scope.almost_every(self.x, self.X)
        intervals = _INTERVALS if on is None else [unfold(on)]
        holding = [one for one in intervals if point.holds(In(self.g, one))]
        touches_zero = Ray in intervals and Ray not in holding and point.holds(NonNegative(self.g))
        for interval, sign in product(holding + [Ray] * touches_zero, (1, -1)):
            if self._curves(interval, sign):
                if interval not in holding:
                    return self._down_to_zero(sign)
                self._stays_in(self.scope, interval)
                case = self.scope.given(In(_value, interval), In(_contact, interval))
                return self._integrated(self.scope, self._tangent(case, interval, sign), sign)
        tried = " or ".join(map(str, holding + [Ray] * touches_zero))
        if not tried:
            raise ProofError(f"cannot show that {self.g} lies in {on}")
        raise ProofError(
            f"cannot show that {text(self.function(convexity.u))} has a second derivative of one sign on {tried}, "
            f"where {self.g} is known to lie. Narrow that with a hypothesis and on=, or give a line with supporting="
        )

    def _curves(self, interval: Between, sign: int) -> bool:
        inside = self.scope.under(interval, almost=False)
        formula, curvature = (
            sign * self.function(inside.var),
            convexity.curvature(lambda u: sign * self.function(u), inside.var),
        )
        with suppress(ProofError):
            for condition in sorted(obligations(formula), key=str):
                if not inside.holds(condition):
                    by_calculus(inside, condition)
            if not inside.holds(NonNegative(curvature)):
                if any(inside.var in free(call) for call in formula.atoms(AppliedUndef)):
                    return False
                inside.have(
                    NonNegative(curvature), by=(1, by_calculus(inside, NonNegative(formula.diff(inside.var, 2))))
                )
            return bool(inside.close(inside.fact(NonNegative(curvature))))
        return False

    def _stays_in(self, scope: Scope, interval: MeasureSpace) -> None:
        """The mean lies in an open interval if g does."""
        for sign, end in zip((1, -1), interval.args, strict=True) if isinstance(interval, Between) else ():
            if not end.is_infinite and not scope.holds(inside := Positive(sign * (self.value - end))):
                scope.have(inside, by=(1, positive_mean(scope, self.p, sign * (self.g - end), self.x, self.X)))
        scope.fact(In(self.value, interval))

    def _above_line(self, sign: int) -> Proposition:
        slope = Deriv(self.function(_value), _value, BothSides, _contact)
        return NonNegative(sign * (self.function(_value) - self.function(_contact) - slope * (_value - _contact)))

    def _tangent(self, case: Scope, interval: Between, sign: int) -> Theorem:
        values = {convexity.F(_value): sign * self.function(_value), convexity.start: _contact, convexity.end: _value}
        return case.have(self._above_line(sign), by=(1, case.use(convexity.above_tangent(interval), values)))

    def _integrated(self, scope: Scope, tangent: Theorem, sign: int) -> Theorem:
        point = scope.almost_every(self.x, self.X)
        line = point.use(tangent, {_value: self.g, _contact: self.value})
        return scope.have(self.goal(sign), by=(1, point.integrate(line, self.p)))

    def _down_to_zero(self, sign: int) -> Theorem:
        """Where g may be 0. If its mean is 0 too, so is p g, and the two sides are equal."""
        formula, is_zero = self.function(_value), Eq(_value, 0)
        at_zero = formula.xreplace({sp.log(_value): 0}).xreplace({_value: 0})
        case = self.scope.given(NonNegative(_value), Positive(_contact))
        some, none = case.given(Positive(_value)), case.given(is_zero)
        intercept = (formula - _value * formula.diff(_value)).xreplace({_value: _contact})
        at_the_edge = by_calculus(none, NonNegative(sign * (at_zero - intercept)))
        edge = none.have(self._above_line(sign), by=[is_zero, (1, at_the_edge)])
        tangent = case.cases(_value, self._tangent(some, Ray, sign), edge)

        unseen, same = Eq(_weight * _value, 0), Eq(_weight * (formula - at_zero), 0)
        case = self.scope.given(NonNegative(_value), unseen)
        some, none = case.given(Positive(_value)), case.given(is_zero)
        flat = case.cases(
            _value, some.have(same, by=((formula - at_zero) / _value, unseen)), none.have(same, by=is_zero)
        )

        some, none = self.scope.given(Positive(self.value)), self.scope.given(Eq(self.value, 0))
        vanishes(none, self.p * self.g, self.x, self.X, by=Eq(self.value, 0))
        point = none.almost_every(self.x, self.X)
        inside = point.integrate(point.use(flat, {_value: self.g, _weight: self.p}))
        equal = none.have(
            self.goal(sign), by=[(sign, inside), (-sign, none.use(flat, {_value: self.value, _weight: 1}))]
        )
        return self.scope.cases(self.value, self._integrated(some, tangent, sign), equal)
