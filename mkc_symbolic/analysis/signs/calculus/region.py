"""The set on which a sign is sought: its facts, points inside it, and the range that it leaves one variable."""

import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import sympy as sp

from ....errors import ProofError
from ....limits import CALCULUS_POINTS
from ....terms import Between, Eq, NonNegative, NonZero, Positive, Proposition, free
from ..prover import Prover, context_of
from ..zeros import linear_in
from .floats import Point, signs_at, spread, value, way_at

_LINES = 2  # points of a region through which a variable is moved


class Bound(NamedTuple):
    """The fact that ``slope · (var − end)`` is positive, or not negative."""

    fact: Proposition
    slope: sp.Expr
    end: sp.Expr


@dataclass(frozen=True)
class Region:
    variables: tuple[sp.Symbol, ...]
    facts: tuple[Proposition, ...]

    def given(self, *facts: Proposition) -> "Region":
        return self.anew((*self.facts, *facts))

    def anew(self, facts: Iterable[Proposition]) -> "Region":
        return Region(self.variables, tuple(dict.fromkeys(facts)))

    @cached_property
    def prover(self) -> Prover:
        return context_of(()).given(*self.facts)

    def bounds(self, var: sp.Symbol) -> Iterator[Bound]:
        for fact in self.facts:
            if isinstance(fact, Positive | NonNegative) and var in free(fact) and (line := linear_in(fact.term, var)):
                yield Bound(fact, line[0], -line[1] / line[0])

    @cached_property
    def points(self) -> list[Point]:
        """Variables are drawn one by one, each within the range that the facts then leave it."""
        draw, found = random.Random(0), list[Point]()
        bounds = {var: list(self.bounds(var)) for var in self.variables}
        signs = [fact.term for fact in self.facts if isinstance(fact, Positive | NonNegative)]
        for turn in range(8 * CALCULUS_POINTS):
            point: dict[sp.Expr, float] = {}
            for var in self.variables:
                ends = [(value(one.slope, point), value(one.end, point)) for one in bounds[var]]
                lo = max((end for slope, end in ends if slope > 0 and not math.isnan(end)), default=-math.inf)
                hi = min((end for slope, end in ends if slope < 0 and not math.isnan(end)), default=math.inf)
                options = spread(lo, hi)
                margin = len(options) // 4 if len(found) < _LINES and turn < CALCULUS_POINTS else 2
                at = draw.randrange(margin, len(options) - margin)
                point[var] = options[at] + draw.random() * (options[at - 1] - options[at])
            found += [point] * all(value(term, point) > 0 for term in signs)
            if len(found) == CALCULUS_POINTS:
                break
        return found

    def way(self, term: sp.Expr) -> int | None:
        return way_at(term, self.points)

    def is_inside(self, term: sp.Expr) -> bool:
        """Whether the term takes both signs."""
        return signs_at(term, self.points) >= {1, -1}


@dataclass(frozen=True)
class Segment:
    """An open interval of one variable, whose ends may hold the others. Those range over ``outside``."""

    var: sp.Symbol
    lo: sp.Expr
    hi: sp.Expr
    outside: Region
    looser: tuple[Bound, ...] = ()  # which follow from the ends
    excluded: tuple[NonZero, ...] = ()  # facts that take points out of it

    @staticmethod
    def of(region: Region, var: sp.Symbol) -> "Segment":
        """It holds the region but for closed ends. Facts that are no bounds on the variable are given up."""
        ends, looser = {1: -sp.oo, -1: sp.oo}, []
        for way in ends:
            own = [one for one in region.bounds(var) if signs_at(one.slope, region.points) == {way}]
            for bound in own:
                if ends[way].is_infinite or region.way(way * (ends[way] - bound.end)) != 1:
                    ends[way] = bound.end
            looser += [one for one in own if signs_at(way * (ends[way] - one.end), region.points) == {1}]
        width = ends[-1] - ends[1]
        facts = [fact for fact in region.facts if var not in free(fact) and not isinstance(fact, Eq)]
        is_telling = free(width) and not width.has(sp.oo, -sp.oo)
        outside = region.anew(facts + [Positive(width)] * bool(is_telling))
        excluded = tuple(fact for fact in region.facts if isinstance(fact, NonZero) and var in free(fact))
        return Segment(var, ends[1], ends[-1], outside, tuple(looser), excluded)

    @property
    def space(self) -> Between:
        return Between(self.lo, self.hi)

    @property
    def ends(self) -> dict[int, sp.Expr]:
        """The finite ones: under 1 the lower, and under -1 the upper."""
        return {way: end for way, end in ((1, self.lo), (-1, self.hi)) if not end.is_infinite}

    @cached_property
    def region(self) -> Region:
        gaps = (Positive(way * (self.var - end)) for way, end in self.ends.items())
        return self.outside.given(*(one.fact for one in self.looser), *gaps)

    def beside(self, cut: sp.Expr, way: int) -> "Segment":
        """The part above the cut, or with -1 that below it."""
        gaps = {side: side * (self.var - end) for side, end in self.ends.items()}
        given_up = [Bound(Positive(gaps[way]), sp.Integer(way), self.ends[way])] if way in gaps else []
        lo, hi = (cut, self.hi) if way > 0 else (self.lo, cut)
        return Segment(self.var, lo, hi, self.outside, (*self.looser, *given_up), self.excluded)

    @cached_property
    def lines(self) -> list[list[Point]]:
        """For a few values of the other variables, points in order from one end to the other."""
        lines = list[list[Point]]()
        for point in self.outside.points[: _LINES if len(self.outside.variables) > 1 else 1]:
            ends = (float(end) if end.is_infinite else value(end, point) for end in (self.lo, self.hi))
            lines.append([{**point, self.var: at} for at in spread(*ends)])
        if not lines:
            raise ProofError("no point meets the facts")
        return lines

    def signs(self, term: sp.Expr) -> set[int]:
        lines = self.lines if (free(term) | free(self.space)) - {self.var} else self.lines[:1]
        return signs_at(term, chain(*lines, self.region.points))
