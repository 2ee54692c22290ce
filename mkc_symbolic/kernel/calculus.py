"""Rules for derivatives and limits."""

from typing import Any

from sympy import Abs, Add, Expr, Mul, S, Symbol, log
from sympy.core.function import AppliedUndef

from ..terms import (
    Along,
    Axis,
    Between,
    BothSides,
    Coord,
    Delta,
    Deriv,
    Direction,
    Dominated,
    Eq,
    Euclidean,
    ForAll,
    FromLeft,
    FromRight,
    Ge,
    In,
    Indices,
    Int,
    Integrable,
    Lim,
    Line,
    NonNegative,
    NonZero,
    Positive,
    Proposition,
    Quantifier,
    Smooth,
    free,
    fresh,
    is_variable,
)
from .definedness import admit, finite_ends, inhabited, obligations, own_conditions
from .functions import SMOOTH
from .refusal import require
from .substitution import body_at, renamed
from .theorem import Derived, Theorem, derived, rule, stated


def _check_motion(var: Symbol, direction: Direction, memberships: tuple[Theorem, ...]) -> None:
    """Along an axis, the point must be in R^d and the index in 1..d."""
    admit(direction)
    require(is_variable(var) and var not in free(direction), "differentiate in a plain variable")
    if isinstance(direction, Axis):
        needed = In(var, Euclidean(direction.dimension)), In(direction.index, Indices(direction.dimension))
        shown = tuple(stated(membership, In) for membership in memberships)
        require(shown == needed, "show that the point is in R^d, and the index in 1..d")


@rule
def differentiate(body: Expr, var: Symbol, direction: Direction = BothSides, *memberships: Theorem) -> Derived:
    """The chain rule, at the point ``var``, down to derivatives of functions and integrals that must exist."""
    _check_motion(var, direction, memberships)
    admit(body)
    conditions: set[Any] = set()

    def opaque(derivative: Deriv) -> Deriv:
        conditions.add(Smooth(derivative))
        return derivative

    def slope(term: Expr) -> Expr:
        moving = [n for n, part in enumerate(term.args) if var in free(part)]
        if var not in free(term):
            conditions.update(obligations(term))
            return S.Zero
        if term == var:
            require(isinstance(direction, Along), "a point of R^d is not a number")
            return S.One
        if term.is_Add:
            return Add(*map(slope, term.args))
        if term.is_Mul:
            return Add(*(Mul(*term.args[:n], slope(part), *term.args[n + 1 :]) for n, part in enumerate(term.args)))
        if term.is_Pow:
            conditions.update(own_conditions(term) if term.exp.is_Integer else [Positive(term.base)])
            in_base = term.exp * term.base ** (term.exp - 1) * slope(term.base)
            return in_base + (in_exponent * log(term.base) * term if (in_exponent := slope(term.exp)) != 0 else 0)
        if isinstance(term, Abs):
            conditions.add(NonZero(term.args[0]))
            return term.args[0] / term * slope(term.args[0])
        if type(term) in SMOOTH and moving == [len(term.args) - 1]:
            conditions.update(own_conditions(term), obligations(*term.args[:-1]))
            return term.fdiff(len(term.args)) * slope(term.args[-1])
        if isinstance(term, Coord) and isinstance(direction, Axis) and term.args[0] == var and moving == [0]:
            conditions.update(obligations(term))
            return Delta(term.args[1], direction.index)
        if isinstance(term, AppliedUndef) and len(moving) == 1 and term.args[moving[0]] != var:
            u, inner = fresh("u", free(term)), term.args[moving[0]]
            outer = term.func(*(u if n in moving else part for n, part in enumerate(term.args)))
            return opaque(Deriv(outer, u, BothSides, inner)) * slope(inner)
        if (
            isinstance(term, Deriv)
            and var not in free(Deriv(term.body, term.var, term.direction, 0))
            and term.point != var
        ):
            u = fresh("u", free(term))
            inner = Deriv(term.body, term.var, term.direction, u)
            return opaque(Deriv(inner, u, BothSides, term.point)) * slope(term.point)
        return opaque(Deriv(term, var, direction))

    result = slope(body)
    admit(result)
    return derived(Eq(Deriv(body, var, direction), result), memberships, conditions)


@rule
def leibniz(integral: Int, var: Symbol, direction: Direction = BothSides) -> Derived:
    """Differentiate under a finite sum, or under a dominated integral."""
    require(isinstance(integral, Int) and is_variable(var), "leibniz needs an integral and a plain variable")
    require(var not in free(integral.space) | free(direction), "the space or the direction moves with the variable")
    x, space = fresh(integral.var.name, free(integral) | free(direction) | {var}), integral.space
    outside, inside = Deriv(integral, var, direction), Deriv(renamed(integral, x), var, direction)
    admit(outside)
    if space.is_finite_set:
        conditions = [ForAll(x, space, Smooth(inside)), *inhabited(space)]
    else:
        conditions = [Dominated(outside), Integrable(integral)]
    return derived(Eq(outside, Int(inside, x, space)), [], conditions)


def _differentiated(derivative: Expr, var: Symbol) -> Expr:
    """The function of which this is the two-sided derivative, or that along an axis, at the variable itself."""
    require(isinstance(derivative, Deriv), "the premise is not about a derivative")
    body, direction = renamed(derivative, var), derivative.direction
    require(direction == BothSides or isinstance(direction, Axis), "the derivative must be two-sided")
    require(derivative == Deriv(body, var, direction), "the derivative is not taken at the variable")
    return body


def _bounded_slope(theorem: Theorem, side: int, membership: Theorem) -> tuple[Deriv, Int]:
    """The integral's derivative, and the integral of the bound. The slope is this ``side`` of the inequality."""
    outer, point = stated(theorem, Quantifier), stated(membership, In).term
    near = outer.body
    require(isinstance(near, ForAll) and isinstance(near.body, Ge), "the bound must hold at every nearby parameter")
    x, t, slope, bound = outer.var, near.var, near.body.args[side], near.body.args[1 - side]
    integral = Int(_differentiated(slope, t), x, outer.space)
    require(t not in free(bound) | free(outer.space) | free(near.space) | free(slope.direction), "a bound moves")
    require(x not in free(near.space) | free(point) | free(slope.direction) | {t}, "the neighbourhood moves")
    derivative = Deriv(integral, t, slope.direction, point)
    _approach(near, derivative, membership)
    return derivative, Int(bound, x, outer.space)


@rule
def majorant(above_lower: Theorem, below_upper: Theorem, membership: Theorem) -> Derived:
    """A slope that stays between two integrable functions, all around a point, is dominated there."""
    derivative, lower = _bounded_slope(above_lower, 0, membership)
    other, upper = _bounded_slope(below_upper, 1, membership)
    require(derivative == other, "the two bounds are on different slopes")
    # Over an empty space the bounds say nothing, not even that an axis is one of 1..d.
    conditions = [
        *map(Integrable, (lower, upper)),
        *(inhabited(lower.space) if isinstance(derivative.direction, Axis) else ()),
    ]
    return derived(Dominated(derivative), [above_lower, below_upper, membership], conditions)


def _approach(general: Quantifier, local: Expr, membership: Theorem | None) -> list[Proposition]:
    """Check that near its point, ``local`` looks only at the open space over which ``general`` holds."""
    admit(local)
    space, direction = general.space, local.direction
    if isinstance(direction, Axis):
        require(space == Euclidean(direction.dimension), "the statement must hold on all of R^d")
    else:
        require(isinstance(space, Between), "the statement must hold on an open interval")
    if membership is not None:
        require(stated(membership, In) == In(local.point, space), "the point must be in the space")
        return []
    ends = (space.lo, FromRight), (space.hi, FromLeft)
    require(isinstance(local, Lim) and (local.point, direction) in ends, "only a limit can be taken at an end")
    return inhabited(space)


@rule
def locally(equal: Theorem, local: Expr, membership: Theorem | None = None) -> Derived:
    """If f = g on an open space, then a derivative or limit ``local`` of g there is that of f too."""
    general = stated(equal, ForAll)
    require(isinstance(general.body, Eq) and isinstance(local, Deriv | Lim), "an equation and a derivative are needed")
    conditions = _approach(general, local, membership)
    left, right = (type(local)(side, general.var, *local.outside) for side in general.body.args)
    require(right == local, "the right side is another function")
    return derived(Eq(left, right), [equal, *filter(None, [membership])], [Smooth(right), *conditions])


@rule
def limit_sign(nonnegative: Theorem, limit: Lim, membership: Theorem | None = None) -> Derived:
    """A limit of nonnegative values is nonnegative."""
    general = stated(nonnegative, ForAll)
    require(isinstance(general.body, NonNegative) and isinstance(limit, Lim), "a sign and a limit are needed")
    conditions = _approach(general, limit, membership)
    require(Lim(general.body.term, general.var, *limit.outside) == limit, "the limit is of another function")
    return derived(NonNegative(limit), [nonnegative, *filter(None, [membership])], [Smooth(limit), *conditions])


@rule
def quotient(derivative: Deriv) -> Derived:
    """A derivative on the line is the limit of the difference quotient."""
    require(isinstance(derivative, Deriv) and isinstance(derivative.direction, Along), "a derivative on the line")
    var, point = fresh(derivative.var.name, free(derivative)), derivative.point
    there = body_at(derivative, point)
    ratio = (renamed(derivative, var) - there.term) / (var - point)
    return derived(Eq(derivative, Lim(ratio, var, *derivative.outside)), [], obligations(derivative) | there.gained)


@rule
def continuous(limit: Lim) -> Derived:
    """Where a function is differentiable, its limit is its value."""
    require(isinstance(limit, Lim), "a limit is needed")
    two_sided = BothSides if isinstance(limit.direction, Along) else limit.direction
    conditions = obligations(Deriv(limit.body, limit.var, two_sided, limit.point))
    value = body_at(limit, limit.point)
    return derived(Eq(limit, value.term), [], conditions | value.gained)


@rule
def lhopital(derivative: Theorem, start: Theorem) -> Derived:
    """At the left end of an interval, the difference quotient has the limit that the derivative has."""
    general, value = stated(derivative, ForAll), stated(start, Eq).rhs
    t, space, equation = general.var, general.space, general.body
    require(isinstance(space, Between) and space.lo in finite_ends(space), "an interval with a left end is needed")
    require(isinstance(equation, Eq) and t not in free(space) | free(value), "a derivative and a constant are needed")
    body = _differentiated(equation.lhs, t)
    require(equation.lhs.direction == BothSides, "a derivative on the line is needed")
    function, ratio, slope = (
        Lim(term, t, FromRight, space.lo) for term in (body, (body - value) / (t - space.lo), equation.rhs)
    )
    require(start.conclusion.lhs == function, "the limit is of another function, or at another point")
    return derived(Eq(ratio, slope), [derivative, start], [Smooth(slope), *inhabited(space)])


@rule
def divergence(flux: Expr, var: Symbol, direction: Direction = BothSides, *index: Theorem) -> Derived:
    """Over the line or R^d, the integrable derivative of an integrable function has integral zero."""
    require(is_variable(var) and var not in free(direction), "integrate over a plain variable")
    space: Any = Line
    if isinstance(direction, Axis):
        space, needed = Euclidean(direction.dimension), In(direction.index, Indices(direction.dimension))
        require([stated(one, In) for one in index] == [needed], "show that the index is in 1..d")
    else:
        require(direction == BothSides, "the derivative must be two-sided")
    derivative = Deriv(flux, var, direction)
    conditions = obligations(Int(flux, var, space), Int(derivative, var, space))
    return derived(Eq(Int(derivative, var, space), 0), index, [*conditions, ForAll(var, space, Smooth(derivative))])


@rule
def fundamental(flux: Expr, var: Symbol, space: Between) -> Derived:
    """Over an interval, the integral of an integrable derivative is the difference of the limits at the ends."""
    require(isinstance(space, Between) and is_variable(var) and var not in free(space), "an interval is needed")
    derivative = Deriv(flux, var)
    ends = Lim(flux, var, FromLeft, space.hi) - Lim(flux, var, FromRight, space.lo)
    conditions = [*obligations(Int(derivative, var, space)), ForAll(var, space, Smooth(derivative)), *inhabited(space)]
    return derived(Eq(Int(derivative, var, space), ends), [], conditions)
