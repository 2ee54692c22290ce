"""The function f of a divergence ∫ q f(p/q), and the lines that lie below it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from ....analysis import signs
from ....analysis.signs.calculus.floats import Point, signs_at, simple_fraction, spread, value, way_at
from ....terms import Proposition
from .pair import FACTOR, P, Q

U = sp.Dummy("u", positive=True)
RATIOS = sorted([*spread(0, math.inf), 1 - 1e-3, 1 + 1e-3, 1e-16, 1e16])


@dataclass(frozen=True)
class Curve:
    """``f`` is a term in U. Its other symbols meet the ``facts``, and are tried at the ``points``."""

    f: sp.Expr
    facts: Sequence[Proposition]
    points: Sequence[Point]

    def of(self, f: sp.Expr) -> "Curve":
        return Curve(f, self.facts, self.points)

    @cached_property
    def grid(self) -> list[Point]:
        return [{**point, U: ratio} for point in self.points for ratio in RATIOS]

    def is_scaled_by(self, body: sp.Expr) -> bool:
        """Whether an integrand is Q f(P/Q)."""
        there = [
            {**point, P: 0.7 * ratio, Q: 0.7, FACTOR: 1.9, U: ratio} for point in self.points for ratio in (0.3, 2.9)
        ]
        return signs_at(body - Q * self.f, there) == {0}

    def is_nonnegative(self, term: sp.Expr) -> bool:
        return way_at(term, self.grid) == 1

    def branch(self, side: int) -> sp.Expr:
        """The formula just above 1, or with -1 just below it."""
        near = {**self.points[0], U: 1 + side * 1e-3}
        return self.f.replace(sp.Abs, lambda z: -z if value(z, near) < 0 else z)

    def derivative(self, order: int, side: int = 1) -> sp.Expr:
        """At 1, from one side."""
        return sp.expand(self.branch(side).diff(U, order).xreplace({U: sp.S.One}))

    @cached_property
    def level(self) -> sp.Expr:
        """The divergence of equal laws."""
        return self.derivative(0)

    @cached_property
    def slope(self) -> sp.Expr:
        """At a kink, it is halfway between those of the two sides."""
        return (self.derivative(1) + self.derivative(1, -1)) / 2

    @cached_property
    def kink(self) -> sp.Expr:
        """The coefficient of |U − 1| near 1."""
        return (self.derivative(1) - self.derivative(1, -1)) / 2

    @cached_property
    def excess(self) -> sp.Expr:
        """Over the tangent at 1."""
        return self.f - self.level - self.slope * (U - 1)

    @cached_property
    def at_zero(self) -> sp.Expr | None:
        return self._limit(self.f, sp.S.Zero, (1e-12, 1e-24))

    @cached_property
    def final_slope(self) -> sp.Expr | None:
        return self._limit(self.f / U, sp.oo, (1e12, 1e24))

    @property
    def apart(self) -> sp.Expr | None:
        """The divergence of laws that share no point, if it is finite."""
        return None if self.at_zero is None or self.final_slope is None else self.at_zero + self.final_slope

    def _limit(self, term: sp.Expr, end: sp.Expr, near: tuple[float, float]) -> sp.Expr | None:
        far, farther = (value(term, {**self.points[0], U: ratio}) for ratio in near)
        limit = signs.limit(term, U, end, 1, self.facts) if abs(far - farther) < 0.1 else None
        return None if limit is None or limit.is_infinite else sp.S(limit)

    def tilt(self, level: sp.Expr) -> sp.Expr | None:
        """A slope at which the line through (1, level) seems to stay below the curve."""
        chords = [(ratio, value((self.f - level) / (U - 1), {**self.points[0], U: ratio})) for ratio in RATIOS]
        least = max((slope for ratio, slope in chords if ratio < 1 and not math.isnan(slope)), default=math.inf)
        most = min((slope for ratio, slope in chords if ratio > 1 and not math.isnan(slope)), default=-math.inf)
        if least > most + 1e-6:
            return None
        slopes = self._slopes(level, least, most)
        return next((one for one in slopes if self.is_nonnegative(self.f - level - one * (U - 1))), None)

    def _slopes(self, level: sp.Expr, least: float, most: float) -> Iterator[sp.Expr]:
        """The line may touch at 1, at 0 or at infinity; else any slope well between the two bounds will do."""
        if (self.level - level).expand() == 0 and self.slope.is_finite:
            yield self.slope
        yield from [sp.S.Zero] * (least - 1e-9 <= 0 <= most + 1e-9)
        yield simple_fraction((least + most) / 2, min(max((most - least) / 4, 1e-9), 1))
        yield from [] if self.at_zero is None else [level - self.at_zero]
        yield from [] if self.final_slope is None else [self.final_slope]
        yield from [self.slope] * bool(self.slope.is_finite)
