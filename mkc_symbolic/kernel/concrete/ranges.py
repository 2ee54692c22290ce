"""Rules for the range of an integral or sum: cutting it, changing its variable, and evaluating at its ends."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy as sp
from sympy import exp, log, oo
from sympy.core.function import AppliedUndef

from ...terms import (
    AlmostAll,
    Between,
    Eq,
    ForAll,
    In,
    Int,
    Integrable,
    MeasureSpace,
    NonNegative,
    Positive,
    Proposition,
    Steps,
    free,
    is_variable,
)
from .. import polynomials as poly
from ..calculus import differentiate
from ..definedness import admit, finite_ends, obligations
from ..evident import is_whole
from ..expansion import Expansion
from ..integration import binders_in
from ..refusal import require
from ..substitution import Substitution, body_at, put
from ..theorem import Derived, Theorem, derived, rule, stated

# Monotone maps u -> x, which rise or fall as b is positive or negative: (x, its slope, where it starts and ends).
MAPS: dict[str, Callable[[Any, Any, Any], tuple[Any, Any, tuple[Any, Any], tuple[Any, Any]]]] = {
    "affine": lambda u, a, b: (a + b * u, b, (-oo, oo), (-oo, oo)),
    "exp": lambda u, a, b: (exp(b * u), b * exp(b * u), (-oo, oo), (0, oo)),
    "log": lambda u, a, b: (b * log(u), b / u, (0, oo), (-oo, oo)),
    "power": lambda u, a, b: (u**b, b * u ** (b - 1), (0, oo), (0, oo)),
    "atan": lambda u, a, b: (a + b * sp.atan(u), b / (1 + u**2), (-oo, oo), _about(a, sp.pi * abs(b) / 2)),
}


def _about(centre: sp.Expr, radius: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    return centre - radius, centre + radius


def is_whole_given(term: sp.Expr, memberships: Sequence[Theorem]) -> bool:
    """Whether a term is an integer, given that some variables are in ranges of integers."""
    members = [stated(membership, In) for membership in memberships]
    return is_whole(term, [member.term for member in members if isinstance(member.space, Steps)])


def _range(integral: Int, *kinds: type) -> MeasureSpace:
    require(isinstance(integral, Int) and isinstance(integral.space, kinds), "the space is not such a range")
    admit(integral)
    return integral.space


def _has_values(integral: Int) -> list[Proposition]:
    return [AlmostAll(integral.var, integral.space, one) for one in obligations(integral.body)]


def _at(term: sp.Basic, var: sp.Symbol, point: sp.Expr, conditions: set[Proposition]) -> sp.Basic:
    instance, needed = Substitution({var: point}).apply(term)
    conditions |= needed
    return instance


@rule
def empty(integral: Int) -> Derived:
    """An integral or sum over an empty range is zero."""
    space = _range(integral, Between, Steps)
    reversed_ends = (Positive if space.is_counting else NonNegative)(space.lo - space.hi)
    return derived(Eq(integral, 0), [], [reversed_ends, *obligations(space)])


@rule
def cut(integral: Int, point: sp.Expr, whole_converges: bool, *integers: Theorem) -> Derived:
    """An integral is its part before a point plus its part from there on, if it or both of them converge."""
    space, step = _range(integral, Between, Steps), int(integral.space.is_counting)
    require(not step or is_whole_given(point, integers), "a sum is cut at an integer")
    spaces = type(space)(space.lo, point - step), type(space)(point, space.hi)
    parts = [Int(integral.body, integral.var, part) for part in spaces]
    gaps = (space.lo, point - space.lo), (space.hi, space.hi + step - point)
    conditions = [*obligations(space, point), *(NonNegative(gap) for end, gap in gaps if end in finite_ends(space))]
    conditions += map(Integrable, [integral] if whole_converges else parts)
    return derived(Eq(integral, sp.Add(*parts)), integers, conditions)


@rule
def substitute(integral: Int, name: str, a: sp.Expr, b: sp.Expr, sign: int, space: Between) -> Derived:
    """Put a + b u, exp(b u), b log u, u**b or a + b atan u for the variable; u is in ``space``, b has this sign."""
    old, u = _range(integral, Between), integral.var
    require(name in MAPS and sign in (1, -1) and isinstance(space, Between), "there is no such map")
    require(u not in free(a) | free(b), "the map's parameters are not constant")
    image, slope, domain, reach = MAPS[name](u, a, b)
    conditions, expand = {Positive(sign * b), *obligations(a, b, old, space), *_has_values(integral)}, Expansion({}.get)
    for end, target, edge, limit in zip(space.args, old.args[::sign], domain, reach[::sign], strict=True):
        if end == edge:
            require(target == limit, "the ends do not correspond")
        else:
            conditions |= {Positive(end)} if domain[0] == 0 else set()
            require(target in finite_ends(old), "the ends do not correspond")
            gap = poly.total([expand(_at(image, u, end, conditions)), poly.scaled(expand(target), -1)])
            require(poly.is_zero(gap), "the ends do not correspond")
    changed = Int(body_at(integral, image).term * sign * slope, u, space)
    return derived(Eq(integral, changed), [], [*conditions, *expand.conditions, *obligations(changed)])


@rule
def rotate(integral: Int, offset: sp.Expr) -> Derived:
    """Over one whole turn, a function of period 2 pi may be turned by any angle."""
    space, x = _range(integral, Between), integral.var
    require(sp.expand(space.hi - space.lo) == 2 * sp.pi and x not in free(offset), "a turn and an angle are needed")
    require(is_periodic(integral.body, x), "the variable is not only in whole multiples, under sines and cosines")
    turned = Int(body_at(integral, x + offset).term, x, Between(-sp.pi, sp.pi))
    return derived(Eq(integral, turned), [], [*obligations(turned, space, offset), *_has_values(integral)])


def is_periodic(term: sp.Expr, x: sp.Symbol) -> bool:
    if type(term) in (sp.sin, sp.cos) and (n := sp.expand(term.args[0]).coeff(x)).is_Integer and n != 0:
        return x not in free(sp.expand(term.args[0] - n * x))
    return term != x and all(is_periodic(part, x) for part in term.args)


@rule
def shift(integral: Int, offset: sp.Expr, sign: int, *integers: Theorem) -> Derived:
    """Put offset + k, or offset - k, for the index of a sum."""
    space, k = _range(integral, Steps), integral.var
    require(sign in (1, -1) and is_whole_given(offset, integers) and k not in free(offset), "shift by a fixed integer")
    ends = [end * sign if end in (oo, -oo) else (end - offset) * sign for end in space.args[::sign]]
    changed = Int(body_at(integral, offset + sign * k).term, k, Steps(*ends))
    return derived(Eq(integral, changed), integers, [*obligations(changed, space, offset), *_has_values(integral)])


@rule
def antiderivative(primitive: sp.Expr, var: sp.Symbol, space: Between) -> Derived:
    """The integral of the derivative of a function that is smooth on a closed interval, ends included."""
    require(isinstance(space, Between) and var not in free(space), "an interval is needed")
    slope = differentiate(primitive, var)
    require(
        not binders_in(slope.conclusion.rhs) and not primitive.has(AppliedUndef, Int), "the function is not explicit"
    )
    conditions = {NonNegative(space.hi - space.lo), *obligations(*space.args)}
    for smooth in slope.hypotheses:
        conditions |= {ForAll(var, space, smooth), *[_at(smooth, var, end, conditions) for end in space.args]}
    change = _at(primitive, var, space.hi, conditions) - _at(primitive, var, space.lo, conditions)
    return derived(Eq(Int(slope.conclusion.rhs, var, space), change), [], conditions)


@rule
def antidifference(primitive: sp.Expr, var: sp.Symbol, space: Steps, *integers: Theorem) -> Derived:
    """The sum of F(k + 1) - F(k) over a finite range."""
    require(isinstance(space, Steps) and var not in free(space), "a range of integers is needed")
    require(is_variable(var), "sum over a plain variable")
    require(all(is_whole_given(end, integers) for end in space.args), "the ends are not integers")
    conditions = {NonNegative(space.hi - space.lo + 1), *obligations(*space.args)}
    conditions |= {ForAll(var, Steps(space.lo, space.hi + 1), one) for one in obligations(primitive)}
    change = _at(primitive, var, space.hi + 1, conditions) - _at(primitive, var, space.lo, conditions)
    following = put(primitive, var, var + 1)
    conditions |= {ForAll(var, space, one) for one in following.gained}
    integral = Int(following.term - primitive, var, space)
    admit(integral)
    return derived(Eq(integral, change), integers, conditions)


@rule
def either(term: sp.Expr, if_above: Theorem, if_below: Theorem) -> Derived:
    """What holds when a term is at least zero, and when it is at most zero, holds."""
    require(stated(if_above, Eq) == stated(if_below, Eq), "the cases conclude different things")
    hypotheses = (if_above.hypotheses - {NonNegative(term)}) | (if_below.hypotheses - {NonNegative(-term)})
    return hypotheses | obligations(term), if_above.conclusion
