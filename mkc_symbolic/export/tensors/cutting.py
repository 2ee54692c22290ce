"""A lowered expression, cut at its sums and at the entries of its arrays into the steps of an array program.

What lies between the cuts stays a formula, so it is made stable and differentiated as any scalar loss is. A sum of
exponentials becomes exp(peak) times a sum of moderate terms, where the peak is a constant for the gradient.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...derivation.putting import put_in, with_parts
from ...terms import Binder, Int, Steps, free
from ..lowered.nodes import Coordinate, Element, Pick, branches, choice
from ..runtime.sizes import SHORT_SUM
from .contractions import Contractions
from .masks import Conditions, Masks
from .ranges import Stretch, at_least_zero, ends_of, is_nonnegative, stretch_of
from .rewriting import chained, chosen_inside, with_one_term_apart
from .steps import ROWS, Operation, Tensors

ZERO, ONE = sp.S.Zero, sp.S.One
_ONE_HOT_STATES = 64  # beyond these, looking each entry up costs less than a matrix product
_TRIED_DEPTH = 3  # of sums inside an integral that depend on its variable


class _Need(Enum):
    """How a value is used."""

    RESULT = auto()  # as the loss, so it may overflow
    TERM = auto()  # as a plain float
    RATIO = auto()  # beside a divisor that may be as large
    DIGITS = auto()  # under a logarithm as a divisor or beside an exponential, so it may not underflow


@dataclass(frozen=True)
class _Place:
    conditions: Conditions = ()  # of the enclosing sums and branches
    held: frozenset[sp.Symbol] = frozenset()  # the variables of enclosing binders that are left to the runtime
    need: _Need = _Need.TERM
    is_linear: bool = False  # a factor in the terms of a sum

    def under(self, *conditions: Boolean) -> "_Place":
        new = (part for one in conditions for part in sp.And.make_args(one) if not free(part) & self.held)
        return replace(self, conditions=tuple(dict.fromkeys([*self.conditions, *(c for c in new if c is not sp.true)])))


class _Inseparable(Exception):
    """A factor depends both on the index of a sum and on the variable of an enclosing integral."""


def holds_array_sum(expr: sp.Basic) -> bool:
    return any(total.space.is_finite_set and total.has(Element, Coordinate) for total in expr.atoms(Int))


class Cutter:
    def __init__(self, tensors: Tensors) -> None:
        self.tensors, self.sums = tensors, Contractions(tensors)
        self._masks, self._cut = Masks(self.sums), cache(self._cut_anew)

    def __call__(self, expr: sp.Expr) -> sp.Symbol:
        """The step that gives its value, whose only axis is the rows, if it has one."""
        return self.tensors.formula(self.sums.settled(self._cut(expr, _Place(need=_Need.RESULT))))

    def _is_index(self, expr: sp.Basic) -> bool:
        return free(expr) - self.tensors.counts <= self.tensors.sizes.keys()

    def _cut_anew(self, expr: sp.Basic, place: _Place) -> sp.Basic:
        if not expr.args or not (free(expr) or expr.has(Int)):
            return expr
        plain = replace(place, need=_Need.TERM, is_linear=False)
        if branches(expr):
            return self._branches(expr, place)
        if isinstance(expr, Int) and (found := self._sum(expr, place)) is not None:
            return found
        if isinstance(expr, Binder):
            inside = replace(plain, held=place.held | {expr.var}, need=_Need.DIGITS)
            return expr.func(self._cut(expr.body, inside), expr.var, *(self._cut(x, plain) for x in expr.outside))
        if isinstance(expr, Element | Coordinate) and not free(expr) & place.held:
            return self._entry(expr, place)
        if isinstance(expr, sp.Rel):
            return self._comparison(expr.func, *(self._cut(side, plain) for side in expr.args))
        if isinstance(expr, Pick) and (line := _as_line(expr)) is not None:
            return self._cut(line, place)
        if expr.is_Mul:
            return self._product(expr, place)
        if expr.is_Add:
            plain = replace(place, need=_Need.TERM) if place.need is _Need.RESULT else place
        elif isinstance(expr, sp.log) or (expr.is_Pow and not (expr.exp.is_Integer and expr.exp > 0)):
            plain = replace(plain, need=_Need.DIGITS)
        elif place.need in (_Need.RATIO, _Need.DIGITS) and (expr.is_Pow or isinstance(expr, sp.Abs)):
            plain = replace(plain, need=place.need)
        parts = tuple(self._cut(part, plain) for part in expr.args)
        if isinstance(expr, sp.Abs) and self.tensors.signs.nonnegative(parts[0]):
            return parts[0]
        return expr if parts == expr.args else with_parts(expr, parts)

    def _comparison(self, relation: type[sp.Rel], left: sp.Expr, right: sp.Expr) -> Boolean:
        gap = right - left if relation in (sp.Le, sp.Lt) else left - right
        if relation in (sp.Ge, sp.Le) and self._is_index(gap) and gap.is_polynomial():
            return at_least_zero(gap, self.tensors.sizes)
        if relation in (sp.Gt, sp.Lt) and right == 0 and self.tensors.signs.nonnegative(-gap):
            return sp.false  # as for the sign of a product of positive factors
        return relation(*map(self.sums.settled, (left, right)), evaluate=not free(gap))

    def _branches(self, expr: sp.Expr, place: _Place) -> sp.Expr:
        values, tests = zip(*branches(expr), strict=True)
        if isinstance(expr, sp.Piecewise) and tests[-1] is sp.true and all(map(self._is_index, tests)):
            return self._cut(chosen_inside(values, tests), place)
        pieces, conditions = [], []
        for value, test in zip(values, tests, strict=True):
            conditions.append(condition := self._cut(test, replace(place, need=_Need.TERM, is_linear=False)))
            pieces.append(ZERO if condition is sp.false else self._cut(value, place.under(condition)))
            if condition is sp.true:
                break
            place = place.under(~condition)
        return chained(pieces, conditions)

    def _product(self, expr: sp.Expr, place: _Place) -> sp.Expr:
        tensors, stable = self.tensors, self.tensors.stable
        if place.need is _Need.RESULT and sum(not self._is_index(part) for part in expr.args) > 1:
            place = replace(place, need=_Need.TERM)
        if sum(map(_may_be_wild, expr.args)) > 1:
            place = _beside(expr.args, place)
        fixed, moving = [], stable.moving | place.held
        if (place.is_linear or expr.has(Int)) and not all(map(stable.is_finite, expr.args)):
            # A factor that the data make 0 wins over an infinite logarithm, even if a cut comes between them.
            fixed = [part for part in expr.args if tensors.axes_of(part) and not free(part) & moving]
            fixed = [part for part in fixed if stable.is_finite(part) and not tensors.signs.nonzero(part)]
        condition = sp.And(*(self._cut(sp.Ne(part, 0, evaluate=False), place) for part in fixed))
        return choice(condition, sp.Mul(*(self._cut(part, place.under(condition)) for part in expr.args)), ZERO)

    def _entry(self, entry: Element | Coordinate, place: _Place) -> sp.Expr:
        tensors, array = self.tensors, entry.args[0]
        plain = replace(place, need=_Need.TERM, is_linear=False)
        indices = [sp.expand_mul(self.sums.settled(self._cut(index, plain))) for index in entry.args[1:]]
        if array not in tensors.shapes:
            return entry.func(self._cut(array, plain), *indices)
        shape, one_hots = tensors.shapes[array], {}
        for k in self._one_hot_places(indices, shape, place) if isinstance(entry, Element) else ():
            state = tensors.axis(shape[k])
            one_hots[state] = self._masks.indicator(sp.Eq(sp.floor(indices[k] + sp.S.Half), state, evaluate=False))
            tensors.uses[one_hots[state]].step.is_one_hot = True
            indices[k] = state
        body = sp.Tuple(array, *indices)
        if (axes := self._sliced(indices, shape)) is not None:
            is_data = isinstance(entry, Coordinate)
            found = tensors.step(Operation.SLICE, axes + (ROWS,) * is_data, body, sign=entry if is_data else None)
        elif isinstance(entry, Coordinate):
            found = tensors.formula(Coordinate(*body))
        else:
            axes = tensors.ordered(tensors.axes_of(*indices), *indices)
            found = tensors.step(Operation.GATHER, axes, sp.Tuple(array, tensors.step(Operation.PLACES, axes, body)))
        if isinstance(entry, Element):  # an entry that the loss does not hold may be NaN
            found = self._masks.cleared(found, [one for one in place.conditions if self._is_index(one)])
        return self.sums.sum([found, *one_hots.values()], one_hots) if one_hots else found

    def _one_hot_places(self, indices: Sequence[sp.Expr], shape: Sequence[sp.Expr], place: _Place) -> list[int]:
        """The indices that the data give, if each of their values serves a whole row of a matrix product."""
        spans, every = list(map(self.tensors.axes_of, indices)), self.tensors.axes_of(*indices)
        given = [k for k, span in enumerate(spans) if ROWS in span]
        is_worth = all(every - spans[k] and not (shape[k].is_Integer and shape[k] > _ONE_HOT_STATES) for k in given)
        return given if is_worth and (place.is_linear or len(given) == 1) else []

    def _sliced(self, indices: Sequence[sp.Expr], shape: Sequence[sp.Expr]) -> tuple[sp.Symbol, ...] | None:
        """The axes of the slice that these indices take, if they take one."""
        axes: list[sp.Symbol] = []
        for index, length in zip(indices, shape, strict=True):
            own = list(self.tensors.axes_of(index))
            start = index - sp.Add(*own)
            if len(own) > 1 or set(own) & set(axes) or not free(start) <= self.tensors.counts:
                return None
            size = self.tensors.sizes[own[0]] if own else ONE
            if not (start.is_polynomial() and is_nonnegative(start) and is_nonnegative(length - start - size)):
                return None
            axes += own
        return tuple(axes)

    def _sum(self, total: Int, place: _Place) -> sp.Expr | None:
        """None for one that is left to the runtime."""
        tensors, space = self.tensors, total.space
        if not (isinstance(space, Steps) and space.is_finite_set and self._is_index(space)):
            return None
        if free(total) & place.held and _depth(total) > _TRIED_DEPTH:
            return None
        if (apart := with_one_term_apart(total, tensors.sizes.keys() | tensors.counts)) is not None:
            return self._cut(apart, place)
        wholes = self._wholes(total)
        stretch = stretch_of(space, tensors.sizes, wholes)
        if stretch is None or (stretch.size.is_Integer and stretch.size > SHORT_SUM and not _indexes(total)):
            return None
        if stretch.size.is_Integer and stretch.size <= 0:
            return ZERO
        axis, (lows, highs) = tensors.axis(stretch.size), ends_of(space)
        index = stretch.start + axis
        gaps = [*(index - lo for lo in lows), *(hi - index for hi in highs)] if tensors.axes_of(space) else []
        own = _Place().under(*(at_least_zero(gap, tensors.sizes) for gap in gaps)).conditions
        if sp.false in own:
            return ZERO
        need = _Need.TERM if place.need is _Need.RESULT else place.need
        inside = replace(place.under(*own, at_least_zero(stretch.size - 1, {})), is_linear=True, need=need)
        body = self._cut(put_in(total.body, {total.var: index}), inside)
        try:
            terms = list(self._terms(body, own, axis, place))
            place = replace(place, need=need) if len(terms) > 1 else place
            return sp.Add(*(self._summed(*term, axis, place) for term in terms))
        except _Inseparable:
            return None

    def _wholes(self, total: Int) -> Iterator[Stretch]:
        """The ranges over which the index would take a whole axis of an array, those of the data first."""
        for kind in Coordinate, Element:
            for entry in sp.ordered(total.body.atoms(kind)):
                for index, size in zip(entry.args[1:], self.tensors.shapes.get(entry.args[0], ()), strict=False):
                    if free(start := total.var - index) <= self.tensors.counts:
                        yield Stretch(start, size)

    def _terms(
        self, body: sp.Expr, conditions: Conditions, axis: sp.Symbol, place: _Place
    ) -> Iterator[tuple[sp.Expr, Conditions]]:
        """Products, each with the conditions under which it counts. A factor is multiplied out to save an axis."""
        tensors, body = self.tensors, self.sums.merged(body)
        factors = list(sp.Mul.make_args(body))
        inside = [part for part in factors if axis in tensors.axes_of(part)]
        every = tensors.axes_of(*inside, *(one for one in conditions if axis in tensors.axes_of(one)))
        spans = {tensors.axes_of(symbol) for part in inside for symbol in free(part)}

        def is_wide(part: sp.Expr) -> bool:
            return bool(free(part) & place.held) or (tensors.axes_of(part) == every and every not in spans)

        def is_guard(part: sp.Expr) -> bool:
            pairs = branches(part)
            return any(value == 0 for value, _ in pairs) and not free(pairs[0][1]) & place.held

        wide = list(filter(is_wide, inside))
        # A square of differences, or a product of two, would lose digits. So would exp(u) - 1, taken apart.
        part = next(filter(is_guard, inside), wide[0] if len(wide) == 1 else None)
        part = body if part is None and body.is_Add and not tensors.is_wild(body) else part
        if part is None or (pieces := self._pieces(part, place)) is None:
            yield from [(body, conditions)] if body != 0 else []
            return
        factors.remove(part)
        for piece, condition in pieces:
            more = _Place(conditions).under(condition).conditions
            yield from self._terms(sp.Mul(*factors, piece), more, axis, place)

    def _pieces(self, part: sp.Expr, place: _Place) -> list[tuple[sp.Expr, Boolean]] | None:
        if part.is_Add:
            return [(term, sp.true) for term in sp.Add.make_args(self.sums.merged(part))]
        if (pairs := branches(part)) and not free(pairs[0][1]) & place.held:
            return [pairs[0], (pairs[1][0], ~pairs[0][1])]
        if isinstance(part, sp.sin | sp.cos):
            groups = sp.sift(sp.Add.make_args(part.args[0]), lambda t: self.tensors.axes_of(t) | free(t) & place.held)
            if 1 < len(groups) <= 3:
                a = sp.Add(*next(iter(groups.values())))
                b, is_sine = part.args[0] - a, isinstance(part, sp.sin)
                slope = sp.cos(a) if is_sine else -sp.sin(a)
                return [(part.func(a) * sp.cos(b), sp.true), (slope * sp.sin(b), sp.true)]
        return None

    def _summed(self, term: sp.Expr, conditions: Conditions, axis: sp.Symbol, place: _Place) -> sp.Expr:
        """The sum of one product. What is free of the axis comes outside."""
        tensors = self.tensors
        inside, outside = sp.sift(sp.Mul.make_args(term), lambda part: axis in tensors.axes_of(part), binary=True)
        own, others = sp.sift(conditions, lambda one: axis in tensors.axes_of(one), binary=True)
        if any(free(part) & place.held for part in inside):
            raise _Inseparable
        size, rest = tensors.sizes[axis], sp.Mul(*outside)
        if not tensors.is_regular(rest):  # an empty sum is 0, even if this is infinite
            others += self._masks.somewhere(own, tensors.axes_of(*own) - {axis}) or [at_least_zero(size - 1, {})]
        if not inside and not own:
            return choice(sp.And(*others), rest * (size if is_nonnegative(size) else sp.Max(size, 0)), ZERO)
        inner = place.under(*conditions)
        if inner.need is _Need.RESULT and not self._is_index(rest):
            inner = replace(inner, need=_Need.TERM)
        inner = _beside(outside, inner) if _may_be_wild(rest) else inner
        inside = [part if part in self.sums.waiting else self.sums.settled(part) for part in inside]
        peak, factors = ZERO, []
        if wild := [part for part in inside if tensors.is_wild(part)]:
            peak, terms, inside = self._scaled(wild, [part for part in inside if part not in wild], own, axis, inner)
            factors.append(terms)
        factors += self._factors(inside, inner)
        factors += self._masks.indicators(own, factors)
        return choice(sp.And(*others), rest * sp.exp(peak) * self.sums.sum(factors, [axis]), ZERO)

    def _factors(self, parts: Sequence[sp.Expr], place: _Place) -> list[sp.Symbol]:
        """A step for each. One that may be infinite takes in those with no further axis, and is 0 where unused."""
        tensors, groups = self.tensors, defaultdict(list)
        irregular = [part for part in parts if not tensors.is_regular(part)]
        for part in parts:
            hosts = (one for one in irregular if tensors.axes_of(part) <= tensors.axes_of(one))
            groups[max(hosts, key=lambda one: len(tensors.axes_of(one)), default=part)].append(part)
        return [
            host
            if host in self.sums.waiting and len(group) == 1
            else self._masks.formula(self.sums.settled(sp.Mul(*group)), place.conditions if host in irregular else ())
            for host, group in groups.items()
        ]

    def _scaled(
        self, wild: list[sp.Expr], tame: list[sp.Expr], own: Sequence[Boolean], axis: sp.Symbol, place: _Place
    ) -> tuple[sp.Expr, sp.Symbol, list[sp.Expr]]:
        """The peak, the terms divided by its exponential, and the factors that are left to a matrix product."""
        tensors, masks = self.tensors, self._masks
        axes, every = tensors.axes_of(*wild), tensors.axes_of(*wild, *tame, *own)
        if place.need is _Need.DIGITS or every in map(tensors.axes_of, tame):
            axes = every
        taken, left = sp.sift(tame, lambda part: tensors.axes_of(part) <= axes, binary=True)
        term = self.sums.settled(sp.Mul(*wild, *taken))
        # A peak that the rows of a matrix product share would wipe out the terms of a row that has a 0 beside it.
        is_shared = axes != every and place.need is not _Need.RATIO
        if is_shared or (place.need is _Need.RESULT and tensors.signs.nonnegative(term)):
            data = [part for part in left if not free(part) & tensors.stable.moving and not tensors.signs.nonzero(part)]
            used = (sp.Ne(self.sums.settled(part), 0, evaluate=False) for part in data)
            terms = masks.formula(term, [*place.conditions, *used])
            tensors.uses[terms].step.is_watched = True
            return ZERO, terms, left
        live = masks.somewhere(own if tensors.is_regular(term) else place.conditions, axes)
        if all(isinstance(part, sp.exp) for part in wild):  # the peak is then one of these very numbers
            exponent = sp.Add(*(part.exp for part in wild))
            exponent = masks.formula(exponent, () if tensors.is_finite(exponent) else live)
            term = self.sums.settled(sp.exp(exponent) * sp.Mul(*taken))
        order = tensors.ordered(tensors.axes_of(term, *live) | {axis}, term)
        kept = tuple(one for one in order if one != axis)
        peak = tensors.step(Operation.PEAK, kept, sp.Tuple(term, sp.And(*live)), order)
        terms = masks.formula(term * sp.exp(-peak), live, order)
        tensors.uses[terms].step.is_finite = tensors.is_regular(term)
        return peak, terms, left


def _may_be_wild(expr: sp.Basic) -> bool:
    """A quick guess at what ``Tensors.is_wild`` will find once it is cut."""
    if expr.is_Pow:
        return not expr.exp.is_Number or _may_be_wild(expr.base)
    if isinstance(expr, sp.Add | sp.Mul | sp.Abs | Int) or branches(expr):
        return any(map(_may_be_wild, [value for value, _ in branches(expr)] or expr.args))
    return isinstance(expr, sp.exp | sp.gamma | sp.cosh | sp.sinh | sp.besseli | sp.erfc) and bool(free(expr))


def _beside(factors: Sequence[sp.Expr], place: _Place) -> _Place:
    """For a sum that is multiplied by these, some of which may be huge or tiny."""
    divides = any(part.is_Pow and part.exp.is_negative for part in factors)
    return replace(place, need=_Need.RATIO if divides and place.need is not _Need.DIGITS else _Need.DIGITS)


def _as_line(pick: Pick) -> sp.Expr | None:
    """States such as 0, 1, 2 or -1, 1 need no table."""
    index, *values = pick.args
    if len(values) < 2 or not all(value.is_Integer for value in values):
        return None
    step = values[1] - values[0]
    return values[0] + step * index if all(v == values[0] + k * step for k, v in enumerate(values)) else None


def _indexes(total: Int) -> bool:
    return any(total.var in free(entry) for entry in total.body.atoms(Element, Coordinate))


def _depth(expr: sp.Basic) -> int:
    return max(map(_depth, expr.args), default=0) + isinstance(expr, Int)
