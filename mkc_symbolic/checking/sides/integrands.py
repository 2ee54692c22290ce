"""Comparing integrals that have no closed form: by their integrands, and by lower bounds."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import sympy as sp

from ... import kernel
from ...analysis import signs
from ...analysis.integrals import closed_form
from ...bounded import spend
from ...errors import ProofError
from ...kernel import Theorem
from ...kernel.concrete import bounds, ranges
from ...kernel.integration import binders_in
from ...terms import Between, Binder, Eq, Ge, Gt, In, Int, NonNegative, NonZero, Positive, Steps, free, fresh
from .theorems import from_sign
from .values import Facts

Fineness = tuple[int, int, int]
_WRITTEN_OUT = 400  # terms of a series that are kept exactly, for a difference far below the width of a box
# Ever finer: the boxes for an integral, where its tail starts, and where that of a sum starts.
_GRIDS = (24, 8, 100), (300, 40, 2000)
_FINE_GRIDS = (24, 8, 100), (300, 40, _WRITTEN_OUT), (3000, 200, 20_000)


def by_integrands(goal: Any, facts: Facts, grids: tuple[Fineness, ...] = _GRIDS) -> Theorem | None:
    """A theorem for a goal that is linear in its integrals."""
    term = goal.args[0]
    if isinstance(goal, Eq):
        above = by_integrands(NonNegative(term), facts, ())
        below = above and by_integrands(NonNegative(-term), facts, ())
        sides = below and (from_sign(Ge(term, 0), above), from_sign(Ge(0, term), below))
        return sides and signs.settle(kernel.antisymmetry(*sides), facts)
    if isinstance(goal, NonZero):
        sign = by_integrands(Positive(term), facts) or by_integrands(Positive(-term), facts)
        return sign and signs.settle(from_sign(goal, sign), facts)
    try:
        cuts = _common_cuts(term, facts)
        while (whole := term.xreplace(dict(cut.conclusion.args for cut in cuts))) != term:
            term = whole
        merges, rest = _merged(term, facts)
        for grid in (None, *grids) if not free(sp.Tuple(*merges)) else (None,):
            lower: list[Any] = [_lower(integral, facts, grid) for integral in merges]
            if not merges or not all(lower):
                continue
            lower.sort(key=lambda bound: not isinstance(bound.conclusion, Gt))
            kind = NonNegative if isinstance(lower[0].conclusion, Gt) else type(goal)
            if slack := signs.prove(kind(rest + sp.Add(*(bound.conclusion.rhs for bound in lower))), facts):
                using = [(1, one) for one in (*lower, slack)] + [(-1, merge) for merge in merges.values()]
                return signs.settle(kernel.algebra(goal, using, cuts), facts)
    except ProofError:
        pass
    return None


def bounded_away(constant: sp.Expr) -> Theorem | None:
    """That a constant is positive, by bounds on the integrals and sums in it."""
    if coarse := next(filter(None, (_enclosed(constant, grid) for grid in _FINE_GRIDS[:-1])), None):
        return coarse
    linear = by_integrands(Positive(constant), ()) if len(binders_in(constant)) > 1 else None
    return linear or _enclosed(constant, _FINE_GRIDS[-1])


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
        turned = _scaled_sum([(way, integral)], ())
        lower = _by_quadrature(turned.conclusion.lhs, (), grid)
        goal = lower and Ge(way * integral, lower.conclusion.rhs)
        return lower and signs.settle(kernel.algebra(goal, [(1, lower), (-1, turned)]))
    except ProofError:
        return None


def _scaled_sum(pieces: list[tuple[sp.Expr, Int]], facts: Facts) -> Theorem:
    """That one integral is the weighted sum of these, which have one range."""
    x = fresh("x", free(sp.Tuple(*facts, *(part for piece in pieces for part in piece))))
    body, space = sp.Add(*(weight * integral.at(x) for weight, integral in pieces)), pieces[0][1].space
    same = kernel.generalize(kernel.algebra(Eq(body, body)), x, space, True)
    return kernel.linear(same, [(sp.S(weight), integral) for weight, integral in pieces])


def _common_cuts(term: Any, facts: Facts) -> list[Theorem]:
    """Cut each integral where another one ends, so that any two ranges are equal or disjoint."""
    pending = [
        one for one in sp.ordered(binders_in(term)) if isinstance(one, Int) and isinstance(one.space, Between | Steps)
    ]
    starts = {
        (type(one.space), end) for one in pending for end in (one.space.lo, one.space.hi + int(one.space.is_counting))
    }
    cuts = []
    while pending:
        integral = pending.pop()
        space = integral.space
        for kind, point in sorted(starts, key=lambda start: sp.default_sort_key(start[1])):
            is_inner = (
                kind is type(space)
                and not point.is_infinite
                and point not in (space.lo, space.hi + int(space.is_counting))
            )
            if is_inner and (cut := signs.settle(ranges.cut(integral, point, True), facts)):
                cuts.append(cut)
                pending += sp.ordered(binders_in(cut.conclusion.rhs))
                break
    return cuts


def _merged(term: Any, facts: Facts) -> tuple[dict[Int, Theorem], Any]:
    """One integral for each range, with the theorem that it is the sum of its parts; and the rest of the term."""
    names = {one: sp.Dummy() for one in sp.ordered(binders_in(term))}
    plain, groups = term.xreplace(names), defaultdict(list)
    for integral, name in names.items():
        weight = plain.diff(name)
        if not isinstance(integral, Int) or weight.has(*names.values()):
            raise ProofError("the claim is not linear in integrals")
        groups[integral.space].append((weight, integral))
    merges = {one.conclusion.lhs: one for one in (_scaled_sum(pieces, facts) for pieces in groups.values())}
    return merges, plain.xreplace(dict.fromkeys(names.values(), sp.S.Zero))


def _closed(integral: Int, facts: Facts) -> Theorem | None:
    found = closed_form(integral, facts)
    return found.theorem if found and not found.conditions else None


def _lower(integral: Int, facts: Facts, grid: Fineness | None) -> Theorem | None:
    """A theorem integral = value, integral >= value or integral > value."""
    if exact := _closed(integral, facts):
        return exact
    if grid is not None:
        return _by_quadrature(integral, facts, grid)
    for kind, relation in (Positive, Gt), (NonNegative, Ge):
        if sign := signs.prove(kind(integral), facts):
            return kernel.algebra(relation(integral, 0), [(1, sign)])
    return _by_logarithms(integral, facts)


def _above(integral: Int, x: Any, minorant: Any, pointwise: Theorem, facts: Facts) -> Theorem | None:
    """From body - minorant >= 0 at x, where the minorant has a closed form."""
    space, gap = integral.space, integral.at(x) - minorant
    if (value := _closed(Int(minorant, x, space), facts)) is None:
        return None
    split = kernel.generalize(kernel.algebra(Eq(gap, integral.at(x) + -1 * minorant)), x, space, True)
    split = kernel.linear(split, [(sp.S.One, integral), (sp.S.NegativeOne, value.conclusion.lhs)])
    sign = kernel.monotone(kernel.generalize(pointwise, x, space, True))
    return signs.settle(kernel.algebra(Ge(integral, value.conclusion.rhs), [(1, sign), (-1, split), (1, value)]), facts)


def _by_logarithms(integral: Int, facts: Facts) -> Theorem | None:
    """Gibbs' bound: w log r >= w (1 - 1/r) for w >= 0, and w log r >= w (r - 1) for w <= 0."""
    x = fresh(integral.var.name, free(integral).union(*map(free, facts)))
    body, inside = integral.at(x), (*facts, In(x, integral.space))
    minorant, using = sp.S.Zero, []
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
    return _above(integral, x, minorant, kernel.algebra(NonNegative(body - minorant), using), facts) if using else None


def _by_quadrature(integral: Int, facts: Facts, grid: Fineness) -> Theorem | None:
    space, (boxes, reach, terms) = integral.space, grid
    if not isinstance(space, Between | Steps) or integral.body.has(Binder):
        return None
    if not any(end.is_infinite for end in space.args):
        if space.is_counting and terms == _WRITTEN_OUT and space.hi - space.lo <= 2 * terms:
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
    sign = signs.prove(NonNegative(tail), facts, 2) if is_negligible else None
    tails = [kernel.algebra(Ge(tail, 0), [(1, sign)])] if sign else _tails(tail, way, facts)
    parts = _by_quadrature(head, facts, grid), next(filter(None, tails), None)
    if parts[0] is None or parts[1] is None:
        return None
    total = parts[0].conclusion.rhs + parts[1].conclusion.rhs
    return kernel.algebra(Ge(integral, total), [(1, cut), (1, parts[0]), (1, parts[1])])


def _tails(tail: Int, way: int, facts: Facts) -> Iterator[Theorem | None]:
    """Lower bounds on a tail, the sharpest first."""
    x, body, start = tail.var, tail.body, tail.space.args[way < 0]
    yield _closed(tail, facts)
    if tail.space.is_counting and way < 0:
        turned = ranges.shift(tail, sp.S.Zero, -1)
        (mirror,) = binders_in(turned.conclusion.rhs)
        for bound in filter(None, _tails(mirror, 1, facts)):
            yield kernel.algebra(Ge(tail, bound.conclusion.rhs), [(1, turned), (1, bound)])
    elif tail.space.is_counting:
        derivative = kernel.generalize(kernel.differentiate(body, x), x, Between(start - 1, sp.oo))
        for test in filter(
            None, (signs.settle(bounds.integral_test(derivative, falls), facts) for falls in (True, False))
        ):
            for bound in filter(None, _tails(test.conclusion.rhs, 1, facts)):
                yield kernel.algebra(Ge(tail, bound.conclusion.rhs), [(1, test), (1, bound)])
    sign = signs.prove(NonNegative(tail), facts, 2)
    yield sign and kernel.algebra(Ge(tail, 0), [(1, sign)])
    for power in () if tail.space.is_counting or way * start <= 0 else (4, 2, sp.Rational(5, 4)):
        height = sp.N(abs(body.xreplace({x: start})), 3)
        minorant = -2 * sp.Rational(max(height, 1e-25)) * (start / x) ** power if height.is_Number else sp.S.Zero
        pointwise = signs.prove(NonNegative(body - minorant), (*facts, In(x, tail.space)))
        yield pointwise and _above(tail, x, minorant, pointwise, facts)
