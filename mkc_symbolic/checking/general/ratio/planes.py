"""Bounds F ≥ ψ(G) between two divergences. Each is a plane that supports their curves, chosen by the value T of G."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import sympy as sp

from ....analysis.signs.calculus.floats import signs_at, simple_fraction, value
from ....analysis.signs.calculus.forms import expanded
from ....analysis.signs.calculus.region import Region
from ....analysis.signs.zeros import zeros
from .curves import Curve, U

T = sp.Dummy("t", real=True)
_EXTREME = 200  # a greater or a smaller ratio on the grid is taken to have no bound
_SHARES = [sp.Rational(n, 6) for n in (3, 2, 4, 0, 6)]


class Plane(NamedTuple):
    """The guess f(U) ≥ level + weight · (g(U) − T) + tilt · (U − 1). Integrated at T = G, it is F ≥ level."""

    level: sp.Expr
    weight: sp.Expr
    tilt: sp.Expr
    touches: tuple[sp.Expr, ...] = ()  # the values of U at which it is nearest

    def gap(self, f: Curve, g: Curve) -> sp.Expr:
        return f.f - self.level - self.weight * (g.f - T) - self.tilt * (U - 1)

    def tidied(self, region: Region) -> "Plane":
        level, weight, tilt = (expanded(region, part) for part in (self.level, self.weight, self.tilt))
        return Plane(level, weight, tilt, self.touches)


def planes(f: Curve, g: Curve) -> Iterator[Plane]:
    """The simplest come first."""
    yield from _fixed(f, g)
    yield from _squares(f, g)
    for family in _tangents, _two_tangents:
        yield from family(f, g)
        # With the two laws exchanged, a curve is U f(1/U).
        turned = (one.of(sp.expand_mul(U * one.f.xreplace({U: 1 / U}))) for one in (f, g))
        for level, weight, tilt, touches in family(*turned):
            yield Plane(level, weight, level - weight * T - tilt, tuple(1 / one for one in touches))


def _least(f: Curve, term: sp.Expr) -> list[sp.Expr]:
    """Simple numbers at and just below the least value of a term."""
    values = [value(term, point) for point in f.grid]
    least = min((one for one in values if abs(one) > 0), default=math.nan)
    if not 1 / _EXTREME < abs(least) < _EXTREME:
        return []
    slack = abs(least) / 200
    return [simple_fraction(least, slack), simple_fraction(least - 2 * slack, slack)]


def _fixed(f: Curve, g: Curve) -> Iterator[Plane]:
    """F against a multiple of G: the plane does not move."""
    weights = _least(f, f.excess / g.excess) if g.is_nonnegative(g.excess) else []
    if g.is_nonnegative(-g.excess):
        weights += [-one for one in _least(f, -f.excess / g.excess)]
    if weights and f.apart is not None and g.apart is not None:
        weights.insert(0, (f.apart - f.level) / (g.apart - g.level))
    for weight in weights:
        level = f.level - weight * g.level
        if (tilt := f.of(f.f - weight * g.f).tilt(level)) is not None:
            yield Plane(level + weight * T, weight, tilt)


def _squares(f: Curve, g: Curve) -> Iterator[Plane]:
    """F ≥ c G², by Cauchy and Schwarz, if f w ≥ c g² for a mixture w = 1 + share · (U − 1) of the two laws."""

    def constants() -> Iterator[tuple[sp.Expr, sp.Expr]]:
        if g.kink != 0 and f.kink == 0 and (bend := f.derivative(2)) != 0:
            # Both sides agree to the third order at U = 1.
            yield bend / (2 * g.kink**2), g.derivative(2) / g.kink - f.derivative(3) / (3 * bend)
        found = ((c, share) for share in _SHARES for c in _least(f, f.excess * (1 + share * (U - 1)) / g.excess**2)[1:])
        yield from sorted(found, reverse=True)[:1]

    if g.excess != 0 and f.is_nonnegative(f.excess):
        for c, share in constants():
            rise = T - g.level
            tilt = f.slope - 2 * c * rise * g.slope - c * rise**2 * share
            yield Plane(f.level + c * rise**2, 2 * c * rise, tilt)


def _tangents(f: Curve, g: Curve) -> Iterator[Plane]:
    """Jensen's inequality under the second law: but for multiples of U, f is a convex function of g."""
    if f.f.has(sp.Abs) or g.f.has(sp.Abs):
        return
    (f_line, f_rest), (g_line, g_rest) = _less_line(f.f), _less_line(g.f)
    for touch in zeros(g_rest + g_line - T, U):
        if signs_at(touch - 1, [{**point, T: value(g.level, point)} for point in g.points]) == {0}:
            weight = (f_rest.diff(U) / g_rest.diff(U)).xreplace({U: touch})
            yield Plane(f_rest.xreplace({U: touch}) + f_line, weight, f_line - weight * g_line, (touch,))
            return


def _less_line(term: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The coefficient of U, and the rest."""
    parts = [part.as_independent(U, as_Add=False) for part in sp.Add.make_args(sp.expand(term))]
    return sp.Add(*(c for c, one in parts if one == U)), sp.Add(*(c * one for c, one in parts if one != U))


def _two_tangents(f: Curve, g: Curve) -> Iterator[Plane]:
    """If G is the total variation v, but for a line, the plane is one tangent of f on each side of U = 1."""
    if g.kink == 0 or f.f.has(sp.Abs) or signs_at(g.excess - g.kink * sp.Abs(U - 1), g.grid) != {0}:
        return
    v, slope = (T - g.level) / (2 * g.kink), f.f.diff(U)
    height = f.f + slope * (1 - U)  # of the tangent, at 1
    odds = (1 + v) / (1 - v)
    # Those at the ratios of two mirrored laws on two points meet at 1 if F is symmetric. Others need a margin.
    for above, below, is_mirrored in (1 + v, 1 - v, False), (odds, 1 / odds, True):
        (up, first), (down, second) = (sp.Tuple(slope, height).xreplace({U: one}) for one in (above, below))
        weight = (up - down) / (2 * g.kink)
        level = first if is_mirrored else first + second - f.level
        yield Plane(level + (up - down) * v, weight, (up + down) / 2 - weight * g.slope, (above, below))
