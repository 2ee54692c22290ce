"""Calculus in one variable: differentiating an identity, convexity from F″ ≥ 0, and the slope at a minimum."""

from functools import cache

from sympy import Expr, oo

from mkc_symbolic.prove import (
    Between,
    BothSides,
    Deriv,
    Eq,
    ForAll,
    FromLeft,
    FromRight,
    Ge,
    In,
    Lemma,
    Lim,
    Line,  # noqa: F401  # saved notebooks import it from here
    NonNegative,
    Positive,
    Proposition,
    Ray,  # noqa: F401  # saved notebooks import it from here
    Scope,
    Smooth,
    Theorem,
    functions,
    lemma,
    rules,
    unfold,
    variables,
)

from .instances import Function

u, start, end = variables("u u_0 u_1")
(F,) = functions("F")


def slope(f: Function, at: Expr) -> Deriv:
    """f′ at a point."""
    return Deriv(f(u), u, BothSides, at)


def curvature(f: Function, at: Expr) -> Deriv:
    """f″ at a point."""
    return Deriv(Deriv(f(u), u), u, BothSides, at)


def twice_differentiable(f: Expr, interval: Between) -> list[Proposition]:
    return [ForAll(u, interval, Smooth(derivative(f, u))) for derivative in (slope, curvature)]


def differentiated(point: Scope, identity: Theorem) -> Theorem:
    """An equation that holds at every point of an open interval holds of the derivatives, at this one."""
    general = identity.conclusion
    right = Deriv(general.at(point.var).rhs, point.var)
    return point.accept(rules.locally(identity, right, point.fact(In(point.var, general.space))))


def applied(s: Scope, function: Function, equation: Theorem) -> Theorem:
    """Apply a function to both sides of an equation."""
    congruent = rules.algebra(Eq(F(start), F(end)), rewrites=[rules.assume(Eq(start, end))])
    return s.use(congruent, {F(end): function(end), **dict(zip((start, end), equation.conclusion.args, strict=True))})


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
    s.have(NonNegative(limit), by=s.accept(rules.continuous(limit)))
    derivative = inside.close(inside.have(Eq(Deriv(term, u), Deriv(term, u))))
    return s.accept(rules.mean_value(NonNegative, derivative, rightwards))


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
        return s.accept(rules.trichotomy(end - start, on_one_side(1), touches, on_one_side(-1)))

    return proof


@cache
def flat_at_minimum(reach: Expr) -> Lemma:
    """For a minimum among the points that lie within ``reach`` of it."""
    least = ForAll(u, Between(start - reach, start + reach), Ge(F(u), F(start)))

    @lemma(
        "A differentiable function has slope 0 at its minimum",
        Eq(slope(F, start), 0),
        given=[Smooth(slope(F, start)), [] if reach.is_infinite else Positive(reach)],
        premises=least,
    )
    def proof(s: Scope) -> Theorem:
        def rises(sign: int) -> Theorem:
            one_sided = s.use(rules.differentiate(F(start + sign * u), u, FromRight), {u: 0})
            quotient = s.accept(rules.quotient(one_sided.conclusion.lhs))
            limit, step = quotient.conclusion.rhs, s.every(u, Between(0, reach))
            higher = step.fact(least, start + sign * u)
            ratios = step.close(step.have(NonNegative(limit.at(u)), by=(1 / u, higher)))
            return s.have(
                Ge(sign * slope(F, start), 0),
                by=[(1, s.accept(rules.limit_sign(ratios, limit))), (1, quotient), (-1, one_sided)],
            )

        at_least, at_most = rises(1), s.have(Ge(0, slope(F, start)), by=(1, rises(-1)))
        return s.accept(rules.antisymmetry(at_least, at_most), why="neither one-sided difference quotient is negative")

    return proof


fermat = flat_at_minimum(oo)
