"""Limits and convergence, by comparing growth at the ends."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Literal, TypeVar

import sympy as sp

from ...errors import ProofError
from ...terms import (
    Along,
    Between,
    Binder,
    Eq,
    ForAll,
    Int,
    Integrable,
    Lim,
    NonNegative,
    Proposition,
    Steps,
    free,
    fresh,
)
from ..definedness import admit, inhabited, obligations
from ..refusal import require
from ..substitution import put, renamed
from ..theorem import Derived, derived, rule
from .asymptotics import Asymptotics
from .growth import Monomial, Oracle, Series, depth, times

Convergence = Literal["finite", "+oo", "-oo", "undefined"]
_Answer = TypeVar("_Answer")
_HIGHEST_ORDER = 8


def _read(
    reading: Callable[[Asymptotics, Series], _Answer], binder: Binder, point: sp.Expr, side: int, oracle: Oracle
) -> tuple[_Answer, set[Proposition]]:
    """Expand further and further, until the reading succeeds."""
    moving = fresh(binder.var.name, free(binder) | free(point))
    body, order = renamed(binder, moving), 1
    while True:
        expand = Asymptotics(moving, point, side, oracle, order)
        try:
            return reading(expand, expand(body)), expand.side_conditions()
        except ProofError:
            if order >= _HIGHEST_ORDER or not expand.lacks_terms:
                raise
        order *= 2


def _value(expand: Asymptotics, series: Series) -> sp.Expr:
    try:
        large, level, _ = expand.split(series)
        if not large:
            require(not expand.oscillates(level), "the term oscillates")
            return level
    except ProofError:
        pass
    leaders, sign = expand.dominant(series)
    require(any(expand.size(m) == 1 for m in leaders), "the size of the leading term is not known")
    return sign * sp.oo


def limit_value(limit: Lim, oracle: Oracle) -> tuple[sp.Expr, set[Proposition]]:
    """A limit, which may be infinite, and the conditions under which it is right."""
    require(isinstance(limit, Lim) and isinstance(limit.direction, Along), "a limit along the line is needed")
    admit(limit)
    sides = [limit.direction.side] if limit.direction.side or limit.point in (sp.oo, -sp.oo) else [1, -1]
    readings = [_read(_value, limit, limit.point, side, oracle) for side in sides]
    require(readings[0][0] == readings[-1][0], "the limits from the two sides differ")
    return readings[0][0], readings[0][1] | readings[-1][1]


@rule
def tends(limit: Lim, oracle: Oracle) -> Derived:
    """A limit is the constant term of an expansion whose other terms tend to 0."""
    value, conditions = limit_value(limit, oracle)
    require(value not in (sp.oo, -sp.oo), "the limit is infinite")
    return derived(Eq(limit, value), [], conditions | obligations(value))


def _diverging_signs(expand: Asymptotics, series: Series, is_finite_end: bool, is_sum: bool) -> set[int]:
    """The signs with which the integral diverges at this end: none if it converges absolutely."""

    def converges(m: Monomial) -> bool | None:
        # The border between convergence and divergence is 1 / (t * log t * log log t * ...).
        border = frozenset((n, sp.Integer(-1 if n == 0 and is_finite_end else 1)) for n in range(depth(m) + 2))
        size = expand.size(times(m, border))
        return None if size is None else size < 0

    heavy = Series(
        {m: c for m, c in series.terms.items() if not converges(m)},
        frozenset(m for m in series.errors if not converges(m)),
    )
    if not is_sum and (signs := _swinging_signs(expand, heavy)) and converges(expand.bounds(heavy)[0]) is False:
        return signs
    leaders, sign = expand.dominant(heavy)
    require(not leaders or any(converges(m) is False for m in leaders), "the rate of decay is not known")
    return {sign} - {0}


def _swinging_signs(expand: Asymptotics, heavy: Series) -> set[int]:
    """Under one steady phase, a coefficient keeps each sign that it ever takes for a fixed share of every turn."""
    leaders = expand.bounds(heavy)
    if len(expand.phases) != 1 or len(leaders) != 1 or not expand.oscillates(heavy.terms.get(leaders[0], sp.S.One)):
        return set()
    (((m, speed), *others), phase), c = next(iter(expand.phases.items())), heavy.terms[leaders[0]]
    if others or m != {(0, 1)} or expand.oscillates(speed) or not expand.sign(speed):
        return set()
    signs = {expand.sign(put(c, phase, n * sp.pi / 6).term) for n in range(12)}
    if signs >= {1, -1}:
        return {1, -1}
    sign = 1 if 1 in signs else -1
    if sign not in signs or len(heavy.terms) > 1 or heavy.errors:
        return set()
    expand.conditions.add(NonNegative(sign * c))
    return {sign}


def behaviour(integral: Int, oracle: Oracle, cuts: Sequence[sp.Expr] = ()) -> tuple[Convergence, set[Proposition]]:
    """How an integral behaves, if its body is continuous between the cuts; and the conditions for that."""
    require(isinstance(integral, Int) and isinstance(integral.space, Between | Steps), "the space is not a range")
    admit(integral)
    space, var = integral.space, fresh(integral.var.name, free(integral).union(*map(free, cuts)))
    body, is_sum = renamed(integral, var), space.is_counting
    require(not (is_sum and cuts), "a sum is not cut")
    parts = [type(space)(*ends) for ends in pairwise([space.lo, *cuts, space.hi])]
    conditions, signs = {ForAll(var, part, one) for part in parts for one in obligations(body)}, set()
    for part in parts:
        conditions |= obligations(part)
        for end, side in (part.lo, 1), (part.hi, -1):
            is_finite = end not in (sp.oo, -sp.oo)
            if not (is_sum and is_finite):
                reading = partial(_diverging_signs, is_finite_end=is_finite, is_sum=is_sum)
                found, needed = _read(reading, integral, end, side, oracle)
                signs, conditions = signs | found, conditions | needed
    if not signs:
        return "finite", conditions
    conditions.update(one for part in parts if not is_sum for one in inhabited(part))
    return ("undefined" if len(signs) == 2 else "+oo" if 1 in signs else "-oo"), conditions


@rule
def converges(integral: Int, oracle: Oracle, cuts: Sequence[sp.Expr] = ()) -> Derived:
    """A function that is continuous between the cuts, and small enough at each end, is integrable."""
    outcome, conditions = behaviour(integral, oracle, cuts)
    require(outcome == "finite", "the integral diverges")
    return derived(Integrable(integral), [], conditions)
