"""Lower bounds on integrals and sums that have no closed form. An upper bound is a lower bound on the negative."""

import heapq
from contextlib import suppress
from functools import reduce

import mpmath
import sympy as sp

from ...errors import ProofError
from ...terms import Between, Binder, Deriv, Eq, ForAll, Ge, Int, NonNegative, Positive, Steps, free
from ..definedness import admit, finite_ends, obligations
from ..refusal import require
from ..substitution import body_at, renamed
from ..theorem import Derived, Theorem, derived, rule, stated
from .enclosure import Enclosure
from .intervals import REALS, Interval, between

_BITS = 96


def _on_box(body: sp.Expr, curvature: sp.Expr, u: sp.Symbol, lo: float, hi: float) -> Interval:
    """The integral over (lo, hi): by the range of the body, and by the midpoint rule with its remainder."""
    width, enclose, image = sp.Rational(hi - lo), Enclosure({u: between(lo, hi)}, _BITS), REALS
    with suppress(ProofError):
        image = enclose(width * body)
    with suppress(ProofError):
        closed, middle = (Enclosure({u: between(*ends, False)}, _BITS) for ends in ((lo, hi), ((lo + hi) / 2,) * 2))
        closed(body)
        roots = (power.base for power in body.atoms(sp.Pow) if not power.exp.is_Integer)
        require(all(closed(base).is_positive for base in roots), "a root may have a kink")
        image &= closed.add(middle(width * body), closed.multiply(closed(width**3 / 24), closed(curvature)))
    return image


@rule
def riemann(integral: Int, boxes: int) -> Derived:
    """A bound, by interval arithmetic, on a finite sum or on an integral over a finite range with no parameters."""
    admit(integral)
    space, var = integral.space, integral.var
    require(isinstance(space, Between | Steps) and not free(integral), "the range is not concrete")
    require(not integral.body.has(Binder, sp.core.function.AppliedUndef), "the body is not concrete")
    require(len(finite_ends(space)) == 2, "the range is infinite")
    conditions = [*obligations(integral)]
    if space.is_counting:
        require(space.lo.is_Integer and space.hi.is_Integer and space.hi - space.lo < boxes, "too many terms")
        exact = Enclosure({}, _BITS).rational
        images = [Enclosure({var: exact(k)}, _BITS)(integral.body) for k in range(space.lo, space.hi + 1)]
    else:
        conditions.append(Positive(space.hi - space.lo))
        body = (space.hi - space.lo) * body_at(integral, space.lo + (space.hi - space.lo) * var).term
        curvature = body.diff(var, 2) if not body.has(sp.Abs) else sp.nan
        heap = [(-mpmath.inf, 0.0, 1.0, REALS)]
        while len(heap) < boxes and heap[0][2] - heap[0][1] > 2.0**-40:
            _, lo, hi, _ = heapq.heappop(heap)
            for ends in (lo, (lo + hi) / 2), ((lo + hi) / 2, hi):
                image = _on_box(body, curvature, var, *ends)
                heapq.heappush(heap, (max(image.lo - image.hi, (ends[0] - ends[1]) * 1e6), *ends, image))
        images = [image for *_, image in heap]
    total = reduce(Enclosure({}, _BITS).add, images, between(0, 0, False)).lo
    require(abs(total) < 1e300, "the body is not bounded below")
    return derived(Ge(integral, sp.Rational(int(mpmath.ldexp(total, _BITS)) - 1, 2**_BITS)), [], conditions)


@rule
def integral_test(derivative: Theorem, falls: bool) -> Derived:
    """For f monotone past n, the sum from n + 1 is at least the integral from n + 1 if f falls, from n if it rises."""
    general = stated(derivative, ForAll)
    var, space, equation = general.var, general.space, general.body
    require(isinstance(space, Between) and space.lo.is_Integer and space.hi is sp.oo, "the range is not (n, oo)")
    require(isinstance(equation, Eq) and isinstance(equation.lhs, Deriv), "the premise does not give a derivative")
    function = renamed(equation.lhs, var)
    require(equation.lhs == Deriv(function, var), "the derivative is not two-sided at the variable")
    start = space.lo + 1 if falls else space.lo
    sides = Int(function, var, Steps(space.lo + 1, sp.oo)), Int(function, var, Between(start, sp.oo))
    monotone = ForAll(var, space, NonNegative(-equation.rhs if falls else equation.rhs))
    return derived(Ge(*sides), [derivative], [monotone, *obligations(*sides)])
