"""The search: expand an integrand into pieces, and try the methods on each in turn."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from ... import kernel
from ...bounded import spend
from ...kernel import Theorem
from ...kernel.concrete import ranges
from ...kernel.integration import binders_in
from ...terms import Between, In, Int, MeasureSpace, Points, Steps, free, fresh
from ..cases import Fork
from ..context import Context
from . import antiderivatives, circle, intervals, series, substitutions
from .integrand import Cut, Expander
from .piece import Piece
from .questions import NoClosedForm, which_side
from .replay import Answer, by_cut, by_rule, combined, concluded, equal, with_values
from .values import tidied

DEPTH = 24  # of cuts and substitutions within one another

_ON_INTERVALS = (
    intervals.gaussian,
    intervals.gamma,
    intervals.beta,
    intervals.damped_wave,
    intervals.poisson_kernel,
    circle.turned,
    circle.bessel,
    substitutions.out_of_exponentials,
    substitutions.out_of_logarithms,
    substitutions.to_beta,
    antiderivatives.elementary,
    antiderivatives.between_parameters,
    substitutions.out_of_powers,
    substitutions.to_gamma,
    antiderivatives.rational,
    intervals.polygamma,
    antiderivatives.multiplied_out,
    circle.half_angle,
    antiderivatives.in_partial_fractions,
    substitutions.to_unit_interval,
)
_ON_SUMS_OF_PIECES = substitutions.out_of_exponentials, substitutions.out_of_logarithms, antiderivatives.rational


def _first(methods: Iterable[Callable[[Piece], Answer | None]], piece: Piece) -> Answer:
    for method in methods:
        with suppress(NoClosedForm):
            if found := method(piece):
                return found
    raise NoClosedForm


class IntegralSearch:
    """One search under fixed facts. It remembers each integral that it has met."""

    def __init__(self, context: Context, inner: Callable[[Int, Context], Answer]) -> None:
        self.context, self._inner = context, inner
        self._met: dict[Int, Answer | None] = {}
        self._depth = 0

    def __call__(self, integral: Int) -> Answer:
        if integral not in self._met:
            spend(4)
            self._met[integral] = None  # which also ends a search that goes round in a circle
            self._depth += 1
            try:
                self._met[integral] = self._solve(integral) if self._depth <= DEPTH else None
            finally:
                self._depth -= 1
        if (found := self._met[integral]) is None:
            raise NoClosedForm
        return found

    def _solve(self, integral: Int) -> Answer:
        context, space = self.context, integral.space
        if any(integral.var in free(term) for term in (space, *context)):
            var = fresh(integral.var.name, free(integral).union(*map(free, context)))
            integral = Int(integral.at(var), var, space)
        if not isinstance(space, Between | Steps | Points):
            raise NoClosedForm
        if self._is_empty(space):
            return by_rule(integral, sp.S.Zero, context, lambda: ranges.empty(integral))
        if any(isinstance(part, Int) for part in binders_in(integral.body)):
            return self._inner_first(integral)
        if space.is_counting and (found := series.rearranged(integral, context, self)):
            return found
        try:
            return self._by_pieces(integral)
        except (NoClosedForm, Fork):
            if not series.is_short(space):
                raise
        return series.written_out(integral, context)

    def _is_empty(self, space: MeasureSpace) -> bool:
        if isinstance(space, Points) or space.lo == -sp.oo or space.hi == sp.oo:
            return False
        length = space.hi - space.lo + int(space.is_counting)
        if self._depth > 1:  # the methods make no range that runs backwards, and allow for one of length zero
            return self.context.signs(length) == {0}
        return self.context.signs(length) == {0} or which_side(length, self.context) < 0

    def _by_pieces(self, integral: Int) -> Answer:
        x, space, context = integral.var, integral.space, self.context
        try:
            terms = Expander(x, space, context)(integral.body)
        except Cut as cut:
            return by_cut(integral, cut.point, context, self)
        parts, left = [], []
        for product, weight in terms.items():
            if weight.is_Add and tidied(weight, context) == 0:
                continue
            piece = Piece(product, x, space, context, self)
            try:
                parts.append((weight, self._piece(piece)))
            except NoClosedForm:
                left.append((weight, piece))
        if left and space.is_counting:
            parts += series.together(left)
        elif left:  # pieces that diverge one by one, or that recombine after a change of variable
            rest = replace(left[0][1], body=sp.Add(*(weight * piece.product.term for weight, piece in left)))
            try:
                parts.append((sp.S.One, _first(_ON_SUMS_OF_PIECES if len(left) > 1 else (), rest)))
            except NoClosedForm:
                return _first([substitutions.out_of_written_powers], replace(rest, body=integral.body))
        return combined(integral, context, parts)

    def _piece(self, piece: Piece) -> Answer:
        found = self._met.get(piece.integral) or _first(
            series.METHODS if piece.space.is_counting else _ON_INTERVALS, piece
        )
        self._met[piece.integral] = found
        return found

    def _inner_first(self, integral: Int) -> Answer:
        x, space = integral.var, integral.space
        inside = self.context.given(In(x, space))
        held = sorted((part for part in binders_in(integral.body) if isinstance(part, Int)), key=str)
        inner = [self._inner(part, inside if x in free(part) else self.context) for part in held]
        conditions = frozenset().union(*(one.conditions for one in inner))
        if any(x in free(condition) for condition in conditions):
            raise NoClosedForm
        body = integral.body.xreplace({one.integral: one.value for one in inner})
        outer = IntegralSearch(self.context.given(*sorted(conditions, key=str)), self._inner)(Int(body, x, space))

        def prove(it: Answer) -> Theorem:
            values = [one.theorem for one in inner]
            pointwise = with_values(equal(integral.body, body, (*it.facts, In(x, space)), values), values)
            step = kernel.linear(kernel.generalize(pointwise, x, space, almost=True), [(sp.S.One, outer.integral)])
            return concluded(it, step, [outer.theorem])

        return Answer(integral, outer.value, conditions | outer.conditions, self.context, prove)
