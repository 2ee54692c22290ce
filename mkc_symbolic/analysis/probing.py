"""Exact points that meet some facts. They serve to find faults, never to prove."""

from collections.abc import Collection, Iterable, Iterator
from random import Random

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..notation import without_structure
from ..symbols import unknowns
from ..terms import Between, In, MeasureSpace, Points, Proposition, Steps, free
from .context import Context
from .relations import as_relation
from .setting import Setting
from .signs.points import allows

_PLAIN = [sp.Rational(n) for n in ("1/2", "2", "-1", "1", "0", "-1/2", "3", "1/10", "-3", "10", "1/100", "100", "-100")]
_GENERIC = [sp.Rational(n) for n in ("3/7", "11/7", "-5/11", "29/13", "2/13", "-17/7", "71/11", "3", "2", "5")]
_TRIES = 12  # for each point asked


def sample_points(
    terms: Iterable[sp.Expr], facts: Collection[Proposition] | Context, count: int = 1, generic: bool = False
) -> Iterator[dict[sp.Expr, sp.Expr]]:
    """Up to ``count`` assignments to the symbols of the terms and the facts, which meet the facts."""
    ranges = {fact.term: fact.space for fact in facts if isinstance(fact, In) and fact.term.is_Symbol}
    symbols = sorted(frozenset().union(*map(free, (*terms, *facts))) - ranges.keys(), key=sp.default_sort_key)
    conditions = [as_relation(fact) for fact in facts if not isinstance(fact, In)]
    random, seen, pool = Random(0), [], _GENERIC if generic else _PLAIN
    allowed = {symbol: [value for value in pool if allows(symbol, value)] for symbol in symbols}
    for turn in range(count * _TRIES + 100):
        point: dict[sp.Expr, sp.Expr] = {}
        for symbol in (*symbols, *ranges):
            options = _within(ranges[symbol].xreplace(point), pool) if symbol in ranges else allowed[symbol]
            if not options:
                break
            point[symbol] = options[turn % len(options)] if turn <= count else random.choice(options)
        else:
            if point not in seen and all(_holds(condition, point) for condition in conditions):
                seen.append(point)
                yield point
                if len(seen) == count or not point:
                    return


def _holds(condition: Boolean, point: dict[sp.Expr, sp.Expr]) -> bool:
    try:
        return bool(condition.xreplace(point))
    except TypeError:  # a comparison that is undecided, or of a number that is not real
        return False


def _within(space: MeasureSpace, pool: list[sp.Expr]) -> list[sp.Expr]:
    if isinstance(space, Points):
        return list(space.args)
    if not isinstance(space, Between | Steps) or free(space) or not (space.lo <= space.hi):
        return []
    offsets = [sp.Integer(n) for n in (0, 1, 2, 3, 4, 5, 10, 37)] if space.is_counting else pool
    if space.lo.is_infinite and space.hi.is_infinite:
        return [*offsets, *(-offset for offset in offsets)]
    if space.is_counting:
        near = [space.lo + n for n in offsets] + [space.hi - n for n in offsets]
        return list(dict.fromkeys(n for n in near if n.is_finite and space.lo <= n <= space.hi))
    steps = [offset for offset in offsets if offset > 0]
    if space.lo.is_infinite or space.hi.is_infinite:
        return [space.hi - step if space.lo.is_infinite else space.lo + step for step in steps]
    return [space.lo + (space.hi - space.lo) * step / (1 + step) for step in steps] if space.lo != space.hi else []


def value_sets(symbols: Iterable[sp.Expr], where: Boolean, count: int) -> Iterator[dict[sp.Expr, sp.Expr]]:
    """Unremarkable exact values that meet the symbols' assumptions and ``where``, the moderate ones first."""
    symbols = list(sp.ordered(set(symbols) | unknowns(without_structure(where))))
    setting = Setting(symbols, {}, where)
    twins = [setting.inward(symbol) for symbol in symbols]
    points = list(sample_points(twins, setting.context, 12 * count, generic=True))
    points.sort(key=lambda point: (len(point) - len(set(point.values())), max(map(abs, point.values()), default=0)))
    for point in points[:count]:
        yield {symbol: twin.xreplace(point) for symbol, twin in zip(symbols, twins, strict=True)}
