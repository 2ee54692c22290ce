"""Comparing integrals that have no closed form: by their integrands, and by lower bounds."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import sympy as sp

from ... import kernel
from ...analysis import signs
from ...analysis.context import Context
from ...analysis.integrals import closed_form
from ...bounded import spend
from ...errors import ProofError
from ...kernel import Theorem
from ...kernel.concrete import bounds, ranges
from ...kernel.integration import binders_in
from ...limits import CHECK_EXACT_TERMS, CHECK_FINE_GRIDS, CHECK_GRIDS
from ...terms import Between, Binder, Eq, Ge, Gt, Int, NonNegative, NonZero, Positive, Proposition, Steps, free, fresh
from ..ranges import opened
from .theorems import from_sign

Fineness = tuple[int, int, int]


def by_integrands(goal: Proposition, context: Context, grids: tuple[Fineness, ...] = CHECK_GRIDS) -> Theorem | None:
    """A theorem for a goal that is linear in its integrals."""
    term = goal.args[0]
    if isinstance(goal, Eq):
        above = by_integrands(NonNegative(term), context, ())
        if not (above and (below := by_integrands(NonNegative(-term), context, ()))):
            return None
        return signs.settle(kernel.antisymmetry(from_sign(Ge(term, 0), above), from_sign(Ge(0, term), below)), context)
    if isinstance(goal, NonZero):
        sign = by_integrands(Positive(term), context) or by_integrands(Positive(-term), context)
        return sign and signs.settle(from_sign(goal, sign), context)
    try:
        cuts = common_cuts(term, lambda cut: signs.settle(cut, context))
        while (whole := term.xreplace(dict(cut.conclusion.args for cut in cuts))) != term:
            term = whole
        merges, rest = _merged(term, context)
        for grid in (None, *grids) if not free(sp.Tuple(*merges)) else (None,):
            lower = [bound for integral in merges if (bound := _lower(integral, context, grid))]
            if not merges or len(lower) < len(merges):
                continue
            lower.sort(key=lambda bound: not isinstance(bound.conclusion, Gt))
            kind = NonNegative if isinstance(lower[0].conclusion, Gt) else type(goal)
            if slack := signs.prove(kind(rest + sp.Add(*(bound.conclusion.rhs for bound in lower))), context):
                using = [(1, one) for one in (*lower, slack)] + [(-1, merge) for merge in merges.values()]
                return signs.settle(kernel.algebra(goal, using, cuts), context)
    except ProofError:
        pass
    return None


def bounded_away(constant: sp.Expr) -> Theorem | None:
    """That a constant is positive, by bounds on the integrals and sums in it."""
    if coarse := next(filter(None, (_enclosed(constant, grid) for grid in CHECK_FINE_GRIDS[:-1])), None):
        return coarse
    linear = by_integrands(Positive(constant), Context()) if len(binders_in(constant)) > 1 else None
    return linear or _enclosed(constant, CHECK_FINE_GRIDS[-1])


def _enclosed(constant: sp.Expr, grid: Fineness) -> Theorem | None:
    names = {one: sp.Dummy(real=True) for one in sp.ordered(binders_in(constant)) if isinstance(one, Int)}
    plain, using, known = constant.xreplace(names), [], {}
    for integral, name in names.items():
        slope = plain.diff(name)
        for way in [sp.sign(slope)] if slope.is_Rational and slope else (1, -1):
            if (bound := _bound(integral, way, grid)) and slope.is_Rational:
                plain = plain.xreplace({name: way * bound.conclusion.rhs})
                using.append((abs(slope), bound))
            elif bound:
                fact = NonNegative(way * name - bound.conclusion.rhs)
                known[fact] = from_sign(fact.xreplace({name: integral}), bound)
    if plain.has(Binder) or not (scalar := signs.prove(Positive(plain), known, 1)):
        return None
    filled = kernel.instantiate(scalar, {name: one for one, name in names.items() if name in free(plain)})
    return signs.settle(kernel.algebra(Positive(constant), [(1, kernel.discharge(filled, *known.values())), *using]))


def _bound(integral: Int, way: int, grid: Fineness) -> Theorem | None:
    """A lower bound on the integral, or with ``way`` -1 on its negative."""
    try:
        turned = scaled_sum([(way, integral)], ())
        if (lower := _by_quadrature(turned.conclusion.lhs, Context(), grid)) is None:
            return None
        return signs.settle(kernel.algebra(Ge(way * integral, lower.conclusion.rhs), [(1, lower), (-1, turned)]))
    except ProofError:
        return None


def scaled_sum(pieces: list[tuple[sp.Expr, Int]], facts: Iterable[sp.Basic]) -> Theorem:
    """That one integral is the weighted sum of these, which have one range."""
    x = fresh("x", free(sp.Tuple(*facts, *(part for piece in pieces for part in piece))))
    body, space = sp.Add(*(weight * integral.at(x) for weight, integral in pieces)), pieces[0][1].space
    same = kernel.generalize(kernel.algebra(Eq(body, body)), x, space, True)
    return kernel.linear(same, [(sp.S(weight), integral) for weight, integral in pieces])


def common_cuts(term: sp.Expr, settled: Callable[[Theorem], Theorem | None]) -> list[Theorem]:
    """Cut each integral where another one ends, so that any two ranges are equal or disjoint."""
    pending = [one for one in sp.ordered(binders_in(term)) if isinstance(one.outside[0], Between | Steps)]
    starts, cuts = {(type(one.space), end) for one in pending for end in _edges(one) if not end.is_infinite}, []
    while pending:
        integral = pending.pop()
        for point in sp.ordered({point for kind, point in starts if kind is type(integral.space)} - _edges(integral)):
            if cut := settled(ranges.cut(integral, point, True)):
                cuts.append(cut)
                pending += sp.ordered(binders_in(cut.conclusion.rhs))
                break
    return cuts


def _edges(integral: Int) -> set[sp.Expr]:
    return {integral.space.lo, integral.space.hi + int(integral.space.is_counting)}


def _merged(term: sp.Expr, context: Context) -> tuple[dict[Int, Theorem], sp.Expr]:
    """One integral for each range, with the theorem that it is the sum of its parts; and the rest of the term."""
    names = {one: sp.Dummy() for one in sp.ordered(binders_in(term))}
    plain, groups = term.xreplace(names), defaultdict(list)
    for integral, name in names.items():
        weight = plain.diff(name)
        if not isinstance(integral, Int) or weight.has(*names.values()):
            raise ProofError("the claim is not linear in integrals")
        groups[integral.space].append((weight, integral))
    merges = {one.conclusion.lhs: one for one in (scaled_sum(pieces, context) for pieces in groups.values())}
    return merges, plain.xreplace(dict.fromkeys(names.values(), sp.S.Zero))


def _closed(integral: Int, context: Context) -> Theorem | None:
    found = closed_form(integral, context)
    return found.theorem if found and not found.conditions else None


def _lower(integral: Int, context: Context, grid: Fineness | None) -> Theorem | None:
    """A theorem integral = value, integral >= value or integral > value."""
    if exact := _closed(integral, context):
        return exact
    if grid is not None:
        return _by_quadrature(integral, context, grid)
    sign = signs.prove(Gt(integral, 0), context) or signs.prove(Ge(integral, 0), context)
    return sign or _by_logarithms(integral, context)


def _above(integral: Int, x: sp.Symbol, minorant: sp.Expr, pointwise: Theorem, context: Context) -> Theorem | None:
    """From body - minorant >= 0 at x, where the minorant has a closed form."""
    if (value := _closed(Int(minorant, x, integral.space), context)) is None:
        return None
    split = scaled_sum([(1, integral), (-1, value.conclusion.lhs)], context)
    sign = kernel.monotone(kernel.generalize(pointwise, x, integral.space, True))
    return signs.settle(
        kernel.algebra(Ge(integral, value.conclusion.rhs), [(1, sign), (-1, split), (1, value)]), context
    )


def _by_logarithms(integral: Int, context: Context) -> Theorem | None:
    """Gibbs' bound: w log r >= w (1 - 1/r) for w >= 0, and w log r >= w (r - 1) for w <= 0."""
    x, body = opened(integral, context)
    inside, minorant, using = context.inside((x, integral.space)), sp.S.Zero, []
    for part in sp.Add.make_args(body):
        logs = [factor for factor in sp.Mul.make_args(part) if isinstance(factor, sp.log) and x in free(factor)]
        weight, ratio = (part / logs[0], logs[0].args[0]) if len(logs) == 1 else (sp.S.Zero, sp.S.One)
        if weight != 0 and signs.prove(NonNegative(weight), inside, 1):
            minorant += weight - weight / ratio
            using.append((weight / ratio, kernel.log_bound(ratio, sp.S.One)))
        elif weight != 0 and signs.prove(NonNegative(-weight), inside, 1):
            minorant += weight * ratio - weight
            using.append((-weight, kernel.log_bound(sp.S.One, ratio)))
        else:
            minorant += part
    return (
        _above(integral, x, minorant, kernel.algebra(NonNegative(body - minorant), using), context) if using else None
    )


def _by_quadrature(integral: Int, context: Context, grid: Fineness) -> Theorem | None:
    space, (boxes, reach, terms) = integral.space, grid
    if not isinstance(space, Between | Steps) or integral.body.has(Binder):
        return None
    if not any(end.is_infinite for end in space.args):
        if space.is_counting and terms == CHECK_EXACT_TERMS and space.hi - space.lo <= 2 * terms:
            return kernel.write_out(integral)
        spend(terms // 8 if space.is_counting else boxes)
        return bounds.riemann(integral, 2 * terms + 1 if space.is_counting else boxes)
    way = 1 if space.hi is sp.oo else -1
    start = space.args[way < 0]
    length = terms if space.is_counting else reach
    is_from_zero = start.is_infinite or (start.is_Rational and -length <= way * start < 0)
    point = (sp.S.Zero if is_from_zero else sp.floor(start)) + way * length
    cut = ranges.cut(integral, point, True)
    head, tail = sorted(binders_in(cut.conclusion.rhs), key=lambda part: way * sp.oo in part.space.args)
    last = sp.N(tail.at(point), 3) if space.is_counting else sp.S.One
    is_negligible = last.is_Number and last.is_finite and abs(last) < 1e-30
    far = (is_negligible and signs.prove(Ge(tail, 0), context, 2)) or _tail(tail, way, context)
    if not far or not (near := _by_quadrature(head, context, grid)):
        return None
    return kernel.algebra(Ge(integral, near.conclusion.rhs + far.conclusion.rhs), [(1, cut), (1, near), (1, far)])


def _tail(tail: Int, way: int, context: Context) -> Theorem | None:
    """The sharpest lower bound that is found."""
    x, body, start = tail.var, tail.body, tail.space.args[way < 0]
    if exact := _closed(tail, context):
        return exact
    for step in filter(None, _comparable(tail, way, context)):
        if bound := _tail(step.conclusion.rhs, 1, context):
            return kernel.algebra(Ge(tail, bound.conclusion.rhs), [(1, step), (1, bound)])
    if sign := signs.prove(Ge(tail, 0), context, 2):
        return sign
    for power in () if tail.space.is_counting or way * start <= 0 else (4, 2, sp.Rational(5, 4)):
        height = sp.N(abs(body.xreplace({x: start})), 3)
        minorant = -2 * sp.Rational(max(height, 1e-25)) * (start / x) ** power if height.is_Number else sp.S.Zero
        pointwise = signs.prove(NonNegative(body - minorant), context.inside((x, tail.space)))
        if bound := pointwise and _above(tail, x, minorant, pointwise, context):
            return bound
    return None


def _comparable(tail: Int, way: int, context: Context) -> Iterator[Theorem | None]:
    """That the tail of a series is at least another tail, which runs upwards: its mirror image, or an integral."""
    if tail.space.is_counting and way < 0:
        yield ranges.shift(tail, sp.S.Zero, -1)
    elif tail.space.is_counting:
        slope = kernel.generalize(
            kernel.differentiate(tail.body, tail.var), tail.var, Between(tail.space.lo - 1, sp.oo)
        )
        yield from (signs.settle(bounds.integral_test(slope, falls), context) for falls in (True, False))
