"""What Jensen's and Cauchy-Schwarz's inequalities rest on: tangents, positive means and squares."""

from collections.abc import Callable
from functools import cache

from sympy import Expr

from .. import kernel
from ..kernel import Theorem
from ..kernel.concrete.order import mean_value, trichotomy
from ..tactics.gibbs import sandwich, vanishes
from ..tactics.lemma import Lemma, lemma
from ..tactics.notation import functions, variables
from ..tactics.scope import Scope
from ..terms import (
    AlmostAll,
    Between,
    BothSides,
    Deriv,
    Eq,
    ForAll,
    FromLeft,
    FromRight,
    Ge,
    In,
    Int,
    Integrable,
    Lim,
    NonNegative,
    Positive,
    Proposition,
    Smooth,
    Space,
    unfold,
)

X = Space("X")
u, start, end, x = variables("u u_0 u_1 x")
F, w, f, g = functions("F w f g")


def slope(f: Callable[[Expr], Expr], at: Expr) -> Deriv:
    """f′ at a point."""
    return Deriv(f(u), u, BothSides, at)


def curvature(f: Callable[[Expr], Expr], at: Expr) -> Deriv:
    """f″ at a point."""
    return Deriv(Deriv(f(u), u), u, BothSides, at)


def twice_differentiable(f: Callable[[Expr], Expr], interval: Between) -> list[Proposition]:
    return [ForAll(u, interval, Smooth(derivative(f, u))) for derivative in (slope, curvature)]


def lies_within(s: Scope, part: Between, interval: Between) -> Theorem:
    """An interval whose ends are points, or ends, of another lies inside it."""
    inside = s.every(u, part)
    for sign, near, far in (1, part.lo, interval.lo), (-1, part.hi, interval.hi):
        if not far.is_infinite and near != far:
            inside.have(Positive(sign * (u - far)), by=[(1, Positive(sign * gap)) for gap in (u - near, near - far)])
    return inside.close(inside.fact(In(u, interval)))


def grows_away(s: Scope, term: Expr, side: Between, rightwards: bool) -> Theorem:
    """A term in u that is 0 at one end of ``side``, and has no downward slope away from it, is nonnegative there."""
    inside, term = s.every(u, side), unfold(term)
    limit = Lim(term, u, FromRight, side.lo) if rightwards else Lim(term, u, FromLeft, side.hi)
    s.have(NonNegative(limit), by=s.accept(kernel.continuous(limit)))
    derivative = inside.close(inside.have(Eq(Deriv(term, u), Deriv(term, u))))
    return s.accept(mean_value(NonNegative, derivative, rightwards))


@cache
def above_tangent(interval: Between) -> Lemma:
    tangent = F(start) + slope(F, start) * (end - start)
    statement = Ge(F(end), tangent)

    @lemma(
        "A function with F″ ≥ 0 lies above its tangents",
        statement,
        given=[
            [In(point, interval) for point in (start, end)],
            twice_differentiable(F, interval),
            ForAll(u, interval, NonNegative(curvature(F, u))),
        ],
    )
    def proof(s: Scope) -> Theorem:
        def on_one_side(sign: int) -> Theorem:
            case = s.given(Positive(sign * (end - start)))
            side = Between(start, interval.hi) if sign > 0 else Between(interval.lo, start)
            lies_within(case, side, interval)
            grows_away(case, sign * (slope(F, u) - slope(F, start)), side, sign > 0)
            above = grows_away(case, F(u) - tangent.xreplace({end: u}), side, sign > 0)
            return case.have(statement, by=case.fact(above.conclusion, end))

        same = s.given(Eq(end - start, 0))
        touches = same.have(statement, by=same.have(Eq(end, start), by=(1, Eq(end - start, 0))))
        return s.accept(trichotomy(end - start, on_one_side(1), touches, on_one_side(-1)))

    return proof


weighted = AlmostAll(x, X, NonNegative(w(x)))
mass, mean = Int(w(x), x, X), Int(w(x) * g(x), x, X)


@lemma(
    "A positive function has a positive mean",
    Positive(mean),
    given=[weighted, Eq(mass, 1), AlmostAll(x, X, Positive(g(x))), Integrable(mean)],
)
def mean_is_positive(s: Scope) -> Theorem:
    # Were the mean 0, the density would vanish almost everywhere, and could not have mass 1.
    zero = s.given(Eq(mean, 0))
    vanishes(zero, w(x) * g(x), x, X, by=Eq(mean, 0))
    point = zero.almost_every(x, X)
    no_mass = point.integrate(point.have(Eq(w(x), 0), by=(1 / g(x), Eq(w(x) * g(x), 0))))
    weights = [(1, zero.fact(one)) for one in (Positive(1), Eq(mean, 0), Eq(mass, 1))]
    absurd = zero.accept(kernel.algebra(s.goal, [*weights, (-1, no_mass)]))
    return s.cases(mean, s.given(s.goal).fact(s.goal), absurd)


first, second, cross = (Int(w(x) * term, x, X) for term in (f(x) ** 2, g(x) ** 2, f(x) * g(x)))


@lemma("Cauchy-Schwarz", Ge(first * second, cross**2), given=[weighted, Integrable(first), Integrable(second)])
def product_of_squares(s: Scope) -> Theorem:
    bound = w(x) * (f(x) ** 2 + g(x) ** 2) / 2
    below, above = ((w(x) / 2, NonNegative((f(x) + sign * g(x)) ** 2)) for sign in (1, -1))
    sandwich(s.almost_every(x, X), -bound, cross.body, bound, below, above)

    def square(a: Expr, b: Expr) -> Proposition:
        return NonNegative(Int(w(x) * (a * f(x) - b * g(x)) ** 2, x, X))

    some, none = s.given(Positive(first)), s.given(Eq(first, 0))
    if_positive = some.have(s.goal, by=(1 / first, square(cross, first)))
    if_zero = none.have(s.goal, by=(1 / (second + 2), square(second + 1, cross)))
    return s.cases(first, if_positive, if_zero)
