"""Rules for integrals and sums over any space."""

from collections.abc import Sequence
from functools import lru_cache

from sympy import Abs, Add, Basic, Expr, S, Symbol, exp, factorial2, pi

from ..terms import (
    AlmostAll,
    Binder,
    Coord,
    Delta,
    Dominated,
    Eq,
    Euclidean,
    ForAll,
    Ge,
    In,
    Indices,
    Int,
    Integrable,
    Line,
    MeasureSpace,
    NonNegative,
    NonZero,
    Points,
    Positive,
    Proposition,
    Quantifier,
    Relation,
    SideCondition,
    Smooth,
    Splits,
    Steps,
    free,
    fresh,
    is_variable,
)
from .definedness import admit, inhabited, obligations
from .evident import is_whole
from .refusal import require
from .substitution import Substitution, body_at, put, renamed
from .theorem import Derived, Theorem, derived, rule, stated


def _pointwise(theorem: Theorem, *kinds: type) -> Proposition:
    general = stated(theorem, Quantifier)
    require(isinstance(general.body, kinds), f"the premise is not a pointwise {kinds[0].__name__}")
    return general


def _over(general: Quantifier, body: Expr) -> Int:
    return Int(body, general.var, general.space)


@rule
def linear(pointwise: Theorem, pieces: Sequence[tuple[Expr, Expr]]) -> Derived:
    """If f = sum of c*g almost everywhere, the same holds of the integrals. A piece is (c, the integral of g)."""
    general = _pointwise(pointwise, Eq)
    var = fresh(general.var.name, free(general).union(*(free(part) for piece in pieces for part in piece)))
    require(all(isinstance(g, Int) and g.space == general.space for _, g in pieces), "a piece is over another space")
    right = Add(*(c * renamed(g, var) for c, g in pieces))
    require(renamed(general, var).rhs == right, "the pieces do not make the right side")
    conclusion = Eq(_over(general, general.body.lhs), Add(*(c * g for c, g in pieces)))
    return derived(conclusion, [pointwise], obligations(*(part for piece in pieces for part in piece)))


@rule
def monotone(pointwise: Theorem) -> Derived:
    """The integral of a nonnegative, or positive, function is so too."""
    general = _pointwise(pointwise, NonNegative, Positive)
    integral = _over(general, general.body.term)
    conditions = inhabited(general.space) if isinstance(general.body, Positive) else []
    return derived(general.body.func(integral), [pointwise], [Integrable(integral), *conditions])


@rule
def vanishing(pointwise: Theorem, zero_integral: Theorem) -> Derived:
    """A nonnegative function with integral zero is zero almost everywhere."""
    general = _pointwise(pointwise, NonNegative)
    require(stated(zero_integral, Eq) == Eq(_over(general, general.body.term), 0), "the integral is not said to be 0")
    return derived(AlmostAll(general.var, general.space, Eq(general.body.term, 0)), [pointwise, zero_integral])


@rule
def dominate(above_lower: Theorem, below_upper: Theorem) -> Derived:
    """A function between two integrable ones is integrable."""
    lower, upper = _pointwise(above_lower, Ge), _pointwise(below_upper, Ge)
    integral = _over(lower, lower.body.lhs)
    require(integral == _over(upper, upper.body.rhs), "the two bounds are on different functions")
    bounds = _over(lower, lower.body.rhs), _over(upper, upper.body.lhs)
    return derived(Integrable(integral), [above_lower, below_upper], map(Integrable, bounds))


@rule
def finite(integral: Int) -> Derived:
    """A finite sum has a value if its terms do."""
    require(isinstance(integral, Int) and integral.space.is_finite_set, "the sum is not finite")
    pointwise = (ForAll(integral.var, integral.space, condition) for condition in obligations(integral.body))
    return derived(Integrable(integral), [], [*pointwise, *obligations(integral.space)])


@lru_cache(maxsize=1 << 16)
def binders_in(term: Basic) -> frozenset[Expr]:
    """The integrals, derivatives and limits that no other binder encloses."""
    return frozenset([term]) if isinstance(term, Binder) else frozenset().union(*map(binders_in, term.args))


def has_value(binder: Expr) -> Proposition:
    return Integrable(binder) if isinstance(binder, Int) else Smooth(binder)


@rule
def defined(theorem: Theorem, part: Expr) -> Derived:
    """An integral, derivative or limit in a true relation has a value."""
    require(part in binders_in(stated(theorem, Relation, SideCondition)), "the term is not in the conclusion")
    require(not isinstance(theorem.conclusion, Dominated), "a dominated integral need not converge")
    return derived(has_value(part), [theorem])


@rule
def defined_inside(theorem: Theorem, part: Expr) -> Derived:
    """One in the body of an integral that has a value has one almost everywhere."""
    integral = stated(theorem, Integrable).term
    require(isinstance(integral, Int) and part in binders_in(integral.body), "the term is not in the integrand")
    return derived(AlmostAll(integral.var, integral.space, has_value(part)), [theorem])


@rule
def swap(factor: Expr, inner: Int, var: Symbol, space: MeasureSpace) -> Derived:
    """Fubini and Tonelli: the integral over x of k(x) * (the integral over y of w) may be taken over x first.

    Either w is nonnegative, or one of the two is a finite sum of terms that can be integrated.
    """
    require(is_variable(var) and isinstance(inner, Int), "swap needs a plain variable and an inner integral")
    require(var not in free(inner.space) | free(space), "a space depends on the outer variable")
    y = fresh(inner.var.name, free(inner) | free(factor) | free(space) | {var})
    before, turned = Int(factor * inner, var, space), Int(factor * renamed(inner, y), var, space)
    conditions = [*obligations(before, inner.space)]
    conditions += [AlmostAll(var, space, condition) for condition in obligations(factor, inner)]
    if inner.space.is_finite_set and not space.is_finite_set:
        conditions.append(ForAll(y, inner.space, Integrable(turned)))
    elif not space.is_finite_set:
        conditions.append(AlmostAll(var, space, AlmostAll(y, inner.space, NonNegative(renamed(inner, y)))))
    return derived(Eq(before, Int(turned, y, inner.space)), [], conditions)


@rule
def fubini(integral: Int) -> Derived:
    """Two integrals may be exchanged if together they converge absolutely."""
    require(isinstance(integral, Int) and isinstance(integral.body, Int), "two nested integrals are needed")
    x, inner = integral.var, integral.body
    require(x not in free(inner.space) | free(integral.space), "a space depends on the outer variable")
    y = fresh(inner.var.name, free(integral) | free(inner) | {x})
    absolute = Int(Int(Abs(renamed(inner, y), evaluate=False), y, inner.space), x, integral.space)
    exchanged = Int(Int(renamed(inner, y), x, integral.space), y, inner.space)
    return derived(Eq(integral, exchanged), [], obligations(integral, absolute, inner.space))


def _frame(splitting: Theorem, avoid: frozenset[Expr]) -> tuple[Basic, ...]:
    frame = stated(splitting, Splits).frame
    require(isinstance(frame, Int) and isinstance(frame.body, Int), "a splitting is framed by two integrals")
    a = fresh(frame.var.name, avoid | free(frame))
    fibre = renamed(frame, a)
    b = fresh(fibre.var.name, avoid | free(fibre) | {a})
    return a, frame.space, b, fibre.space, renamed(fibre, b)


@rule
def reindex(splitting: Theorem, integral: Int) -> Derived:
    """An integral over a space that splits into fibres is the integral of the integrals over the fibres."""
    require(isinstance(integral, Int) and stated(splitting, Splits).whole == integral.space, "another space splits")
    a, base, b, fibre, point = _frame(splitting, free(integral))
    body = body_at(integral, point)
    conditions = obligations(integral).union(AlmostAll(a, base, AlmostAll(b, fibre, one)) for one in body.gained)
    return derived(Eq(integral, Int(Int(body.term, b, fibre), a, base)), [splitting], conditions)


@rule
def covers(splitting: Theorem) -> Derived:
    """Each point of each fibre is in the whole space."""
    a, base, b, fibre, point = _frame(splitting, free(stated(splitting, Splits)))
    return derived(ForAll(a, base, ForAll(b, fibre, In(point, splitting.conclusion.whole))), [splitting])


def _whole_steps(space: MeasureSpace) -> list[Proposition]:
    require(isinstance(space, Steps) and all(map(is_whole, space.args)), "the ends must be integers")
    return [NonNegative(space.hi - space.lo + 1), *obligations(space)]


@rule
def count(var: Symbol, space: Steps) -> Derived:
    """The sum of 1 over a range of integers."""
    conditions = _whole_steps(space)
    return derived(Eq(Int(1, var, space), space.hi - space.lo + 1), [], conditions)


@rule
def pick(body: Expr, var: Symbol, membership: Theorem) -> Derived:
    """The sum over j of Delta(j, i) * f(j) is f(i)."""
    point, space = stated(membership, In).args
    require(space.is_counting and is_variable(var) and var not in free(membership.conclusion), "no term is picked")
    picked = put(body, var, point)
    conditions = picked.gained.union(ForAll(var, space, condition) for condition in obligations(body))
    return derived(Eq(Int(Delta(var, point) * body, var, space), picked.term), [membership], conditions)


@rule
def write_out(integral: Int) -> Derived:
    """A sum over listed points, or between two whole numbers, term by term."""
    space, conditions = integral.space, [*obligations(integral)]
    if isinstance(space, Points):
        points = space.args
        conditions += [
            NonZero(a - b) for n, a in enumerate(points) for b in points[:n] if not (a - b).is_Rational or a - b == 0
        ]
    else:
        require(isinstance(space, Steps) and space.lo.is_Integer and space.hi.is_Integer, "the ends are not numbers")
        points = tuple(map(S, range(space.lo, space.hi + 1)))
    terms = [body_at(integral, point) for point in points]
    conditions += [condition for one in terms for condition in one.gained]
    return derived(Eq(integral, Add(*(one.term for one in terms))), [], conditions)


@rule
def telescope(each_step: Theorem) -> Derived:
    """If g(k) = g(k - 1) for k = lo..hi, then g(hi) = g(lo - 1)."""
    general = _pointwise(each_step, Eq)
    k, space, g = general.var, general.space, general.body.lhs
    conditions = _whole_steps(space)
    require(general.body.rhs == put(g, k, k - 1).term, "the right side is not the term before")
    start, lost = Substitution({k: space.lo - 1}).apply(g)
    end = put(g, k, space.hi)
    return derived(Eq(end.term, start), [each_step], [*conditions, *lost, *end.gained, *obligations(start)])


@rule
def gaussian(var: Symbol, space: MeasureSpace, mean: Expr, variance: Expr, order: int = 0) -> Derived:
    """The central moments of exp(-(y - mean)**2 / (2 variance)) on the line, and its integral over R^d."""
    require(is_variable(var) and var not in free(mean) | free(variance), "the mean and variance must be constants")
    conditions = [Positive(variance), *obligations(mean, variance), *inhabited(space)]
    if isinstance(space, Euclidean) and order == 0:
        j = fresh("j", free(mean) | {var})
        distance = Int((Coord(var, j) - Coord(mean, j)) ** 2, j, Indices(space.dimension))
        body, value = exp(-distance / (2 * variance)), (2 * pi * variance) ** (space.dimension / 2)
    else:
        require(space == Line and type(order) is int and order >= 0, "no such Gaussian integral")
        body = (var - mean) ** order * exp(-((var - mean) ** 2) / (2 * variance))
        value = 0 if order % 2 else factorial2(order - 1) * variance ** (order // 2) * (2 * pi * variance) ** S.Half
    admit(body)
    return derived(Eq(Int(body, var, space), value), [], conditions)
