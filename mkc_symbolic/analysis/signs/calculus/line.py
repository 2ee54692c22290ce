"""A sign along one variable: cut its range where the term turns, and on each part follow the slope from the low end."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import sympy as sp

from .... import kernel
from ....bounded import spend
from ....errors import ProofError
from ....kernel import Theorem
from ....kernel.concrete import ends, order
from ....kernel.concrete.enclosure import enclosure
from ....limits import CALCULUS_BOXES, CALCULUS_CUT_LENGTH, CALCULUS_TURNS
from ....terms import Eq, FromLeft, FromRight, In, Lim, NonNegative, Positive, Proposition, free
from ...forms.shortest import length
from ..prover import within_budget
from ..sampling import ordered
from ..zeros import linear_in, zeros
from .floats import Point, signs_at, simple_fraction, value
from .forms import as_product, at_cut, expanded, factored, logarithm_of
from .region import Region, Segment

if TYPE_CHECKING:
    from .search import GuidedSearch

_Part = Callable[[Segment], Theorem]
_BISECTIONS, _GLANCE = 40, 4


def variables(region: Region, term: sp.Expr) -> list[sp.Symbol]:
    """First come those with a double zero at 0, at 1 or at another variable, and then those with simple slopes."""

    def cost(var: sp.Symbol) -> tuple[bool, int, int]:
        slope, points = term.diff(var), region.points[:_GLANCE]
        lines = (
            [{**point, var: value(at, point)} for point in points] for at in (sp.S.Zero, sp.S.One, *free(term) - {var})
        )
        touches = any(signs_at(term, line) == signs_at(slope, line) == {0} for line in lines)
        nodes = (one for one in slope.atoms(sp.Function, sp.Pow) if not (one.is_Pow and one.exp.is_Integer))
        return not touches, sum(var in free(one) for one in nodes), term.count(var)

    return sorted(ordered(free(term)), key=cost) if len(free(term)) > 1 else list(free(term))


def along(search: "GuidedSearch", region: Region, goal: Proposition, var: sp.Symbol) -> Theorem | None:
    segment = Segment.of(region, var)
    if -1 in segment.signs(goal.term):
        return None
    theorem = _inside(search, segment, goal)
    gaps = {way: way * (var - end) for way, end in segment.ends.items()}
    if len(gaps) == 2 and (width := Positive(segment.hi - segment.lo)) in theorem.hypotheses:
        theorem = kernel.discharge(
            theorem, kernel.algebra(width, [(1, kernel.assume(Positive(gap))) for gap in gaps.values()])
        )
    for way, gap in gaps.items():
        touching = (
            one.fact for one in region.bounds(var) if signs_at(one.end - segment.ends[way], region.points) == {0}
        )
        if all(isinstance(fact, NonNegative) for fact in touching):
            at_end = kernel.discharge(
                at_cut(search, region, goal, var, segment.ends[way]),
                *[kernel.algebra(Eq(-gap, 0), [(-1, kernel.assume(Eq(gap, 0)))])] * (way < 0),
            )
            theorem = kernel.cases(gap, theorem, at_end)
    return theorem


def _inside(search: "GuidedSearch", segment: Segment, goal: Proposition) -> Theorem:
    divisor, quotient = _divided(segment, goal.term)
    if divisor != 1:
        with suppress(ProofError):
            theorem = _Walk(search, type(goal)(quotient), segment.var).on(segment)
            return search.settled(segment.region, kernel.algebra(goal, [(divisor, theorem)]), *segment.excluded)
    return _Walk(search, goal, segment.var).on(segment)


def _divided(segment: Segment, term: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """A positive factor, and the quotient, from which one derivative removes a function."""
    var, cofactors = segment.var, defaultdict[sp.Expr, sp.Expr](int)

    def is_power(factor: sp.Expr) -> bool:
        return var not in free(factor) or factor.is_rational_function(var) or factor.as_base_exp()[0] == var

    for part in sp.Add.make_args(expanded(segment.region, term)):
        powers, functions = sp.sift(sp.Mul.make_args(part), is_power, binary=True)
        cofactors[sp.Mul(*functions)] += sp.Mul(*powers)
    divisor = _divisor(segment, cofactors)
    if divisor == 1 or len(signs := segment.signs(divisor) - {0}) != 1:
        return sp.S.One, term
    divisor *= signs.pop()
    parts = (one * as_product(segment.region, cofactor / divisor) for one, cofactor in cofactors.items())
    return divisor, sp.Add(*parts)


def _divisor(segment: Segment, cofactors: dict[sp.Expr, sp.Expr]) -> sp.Expr:
    """It leaves the logarithms alone; or else makes one exponential a constant, or leaves the variable alone."""
    var = segment.var
    others = [one for one in cofactors if not all(f == 1 or isinstance(f, sp.exp) for f in sp.Mul.make_args(one))]
    if others or len(cofactors) == 1:
        own = {_moving(segment, cofactors[one]) for one in others if one.has(sp.log, sp.atan)}
        return own.pop() if len(own) == 1 else sp.S.One
    options = [(_moving(segment, cofactor), one) for one, cofactor in cofactors.items()]
    power, exponential = min(options, key=lambda pair: (sp.count_ops(pair[0]), sp.count_ops(pair[1])))
    lines = {one: linear_in(cofactor, var) for one, cofactor in cofactors.items()}
    if power.is_Add and all(lines.values()):
        return sp.Add(*(one * line[0] for one, line in lines.items() if line))
    return power * exponential


def _moving(segment: Segment, term: sp.Expr) -> sp.Expr:
    """The factors of a term that hold the variable."""
    powers = factored(segment.region, term)[1]
    return sp.Mul(*(base**power for base, power in powers.items() if segment.var in free(base)))


class _Walk:
    """The proof of one goal on a segment and its parts. Each theorem supposes only the facts of its segment."""

    def __init__(self, search: "GuidedSearch", goal: Proposition, var: sp.Symbol) -> None:
        self.search, self.goal, self.var, self.kind = search, goal, var, type(goal)
        self.derivative = kernel.differentiate(goal.term, var)
        self.slope = self.derivative.conclusion.rhs

    def on(self, segment: Segment) -> Theorem:
        signs = segment.signs(self.slope)
        if not signs >= {1, -1}:
            return self._monotone(segment, -1 if -1 in signs else 1)
        for cut in self._candidates(segment):
            is_inside = all(
                signs_at(way * (cut - end), segment.outside.points) - {0} == {1} for way, end in segment.ends.items()
            )
            there = [{**point, self.var: value(cut, point)} for point in segment.outside.points]
            if is_inside and signs_at(self.slope, there) == {0}:
                return self._cut(segment, cut, self.on, self.on)
        if free(self.goal) | free(segment.space) != {self.var}:
            raise ProofError("no formula was found for a turning point")
        return self._past_a_turn(segment)

    def _turns(self, line: list[Point]) -> list[float]:
        """Where the slope changes its sign on a line."""
        signed = [(point[self.var], slope > 0) for point in line if abs(slope := value(self.slope, point)) > 0]
        turns = []
        for (lo, rises), (hi, then_rises) in pairwise(signed):
            if rises != then_rises:
                for _ in range(_BISECTIONS):
                    slope = value(self.slope, {**line[0], self.var: (middle := (lo + hi) / 2)})
                    lo, hi = (middle, middle) if slope == 0 else (middle, hi) if (slope > 0) == rises else (lo, middle)
                turns.append((lo + hi) / 2)
        return turns

    def _candidates(self, segment: Segment) -> Iterator[sp.Expr]:
        """For a point at which the slope is 0."""
        for turn in self._turns(segment.lines[0]):
            if (near := simple_fraction(turn, 1e-3 * abs(turn) + 1e-6)).q <= 100:
                yield near
        others = free(self.goal) - {self.var}
        yield from ordered(others)
        yield from (one for one in self.search.guesses if free(one) <= others)
        for factor, power in factored(segment.region, self.slope)[1].items():
            if power > 0 and self.var in free(factor):
                short = (one for one in _roots(segment, factor) if length(one) <= CALCULUS_CUT_LENGTH)
                roots = (as_product(segment.outside, one) if free(one) else one for one in short)
                # A root of a number is clumsy, and is needed only where the term has little room.
                yield from (one for one in roots if free(one) or one.is_Rational or self._is_tight(one))

    def _is_tight(self, cut: sp.Expr) -> bool:
        return free(self.goal) != {self.var} or value(self.goal.term, {self.var: value(cut, {})}) == 0

    def _cut(self, segment: Segment, cut: sp.Expr, above: _Part, below: _Part) -> Theorem:
        at = at_cut(self.search, segment.outside.given(*segment.excluded), self.goal, self.var, cut)
        theorem = order.trichotomy(self.var - cut, above(segment.beside(cut, 1)), at, below(segment.beside(cut, -1)))
        return self.search.settled(segment.region, theorem, *segment.excluded)

    def _past_a_turn(self, segment: Segment) -> Theorem:
        """A turning point with no formula is shut into a short interval, where boxes give the sign."""
        if not 0 < len(turns := self._turns(segment.lines[0])) <= CALCULUS_TURNS:
            raise ProofError("the turning points were not all found")
        turn, *others = turns
        marks = [*others, *(value(end, {}) for end in segment.ends.values()), abs(turn) + turn + 1]
        reach = min(abs(turn - mark) for mark in marks) / 16
        lo, hi = (simple_fraction(turn + way * reach, reach / 4) for way in (-1, 1))
        return self._cut(segment, lo, partial(self._cut, cut=hi, above=self.on, below=self._by_boxes), self.on)

    def _by_boxes(self, segment: Segment) -> Theorem:
        bounds = [kernel.assume(Positive(way * (self.var - end))) for way, end in segment.ends.items()]
        spend(length(self.goal))
        return enclosure(self.goal, bounds, boxes=CALCULUS_BOXES)

    def _monotone(self, segment: Segment, way: int) -> Theorem:
        search, region = self.search, segment.region
        end = segment.lo if way > 0 else segment.hi
        start = self._start(segment, Lim(self.goal.term, self.var, FromRight if way > 0 else FromLeft, end))
        rising = self._everywhere(segment, search.show_slope(region, self.kind(way * self.slope)))
        derivative = self._everywhere(segment, search.settled(region, self.derivative))
        theorem = kernel.discharge(order.mean_value(self.kind, derivative, way > 0), rising, start)
        return search.settled(region, kernel.specialize(theorem, kernel.member(self.var, segment.space)))

    def _everywhere(self, segment: Segment, theorem: Theorem) -> Theorem:
        """For all values in the segment, which give the facts about the variable."""
        member = kernel.assume(In(self.var, segment.space))
        gaps = {way: kernel.bound(member, n) for n, way in enumerate(segment.ends)}
        proofs = list(gaps.values())
        for fact, slope, end in segment.looser:
            if fact in theorem.hypotheses and (way := segment.outside.way(slope)):
                beyond = kernel.assume(NonNegative(way * (segment.ends[way] - end)))
                implied = kernel.algebra(fact, [(way * slope, gaps[way]), (way * slope, beyond)])
                proofs.append(self.search.settled(segment.outside, implied, member.conclusion))
        return kernel.generalize(kernel.discharge(theorem, *proofs), self.var, segment.space)

    def _start(self, segment: Segment, limit: Lim) -> Theorem:
        """That the limit at an end is not negative."""
        search, outside = self.search, segment.outside
        there = (
            [] if limit.point.is_infinite else [{**one, self.var: value(limit.point, one)} for one in outside.points]
        )
        equation: Theorem | None
        if signs_at(self.slope, there):
            slope = kernel.instantiate(self.derivative, {self.var: limit.point})
            equation = kernel.discharge(kernel.continuous(limit), kernel.defined(slope, slope.conclusion.lhs))
        elif not (equation := within_budget(lambda: ends.tends(limit, outside.prover.sign))):
            raise ProofError("the limit is not known")
        least = search.show(outside, NonNegative(equation.conclusion.rhs))
        theorem = kernel.algebra(NonNegative(limit), [(1, least), (1, equation)])
        return search.settled(outside, kernel.discharge(theorem, kernel.defined(equation, limit)))


def _roots(segment: Segment, term: sp.Expr) -> tuple[sp.Expr, ...]:
    """Of a sum. Its logarithms are joined, or one function that holds the variable is taken as the unknown."""
    var = segment.var
    level, moving = term.as_independent(var, as_Add=True)
    scale, powers = factored(segment.region, moving)
    core = sp.Mul(*(base**power for base, power in powers.items() if var in free(base)))
    if found := logarithm_of(core):
        scale *= sp.Mul(*(base**power for base, power in powers.items() if var not in free(base))) * found[0]
        return zeros(sp.numer(sp.together(found[1] - sp.exp(-level / scale))), var)
    if (degree := math.lcm(*(one.exp.q for one in term.atoms(sp.Pow) if one.base == var and one.exp.is_Rational))) > 1:
        root = sp.Dummy(positive=True)
        return tuple(one**degree for one in zeros(term.xreplace({var: root**degree}), root))
    nodes = {one for one in term.atoms(sp.exp, sp.log) if var in free(one)}
    if len(nodes) == 1 and var not in free(
        hidden := term.xreplace({(node := nodes.pop()): (name := sp.Dummy(real=True))})
    ):
        return tuple(root for one in zeros(hidden, name) for root in zeros(node - one, var))
    return zeros(term, var)
