"""Points that meet the facts. A goal that fails at one of them is not worth a search."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import sympy as sp

from ...errors import ProofError
from ...kernel.concrete.enclosure import Enclosure, Ranges, declared_range, has_sign, ranges_from
from ...kernel.concrete.intervals import REALS, Arithmetic, Interval
from ...terms import Eq, In, NonNegative, NonZero, Positive, Proposition, free
from ..relations import gap_of

_VALUES = [sp.Rational(n, 64) for n in (5, 21, 37, 59, 83, 171, 463, 2501)]
_POINTS, _DRAWS = 7, 30


def ordered(symbols: Iterable[sp.Symbol]) -> list[sp.Symbol]:
    return sorted(symbols, key=lambda symbol: (getattr(symbol, "name", ""), getattr(symbol, "dummy_index", 0)))


def exact(value: Any) -> sp.Expr:
    """A finite mpmath number as a rational."""
    sign, mantissa, exponent, _ = value._mpf_
    return (-1) ** sign * sp.Integer(mantissa) * sp.Integer(2) ** exponent


def enclosure_at(point: Mapping[sp.Expr, sp.Expr], bits: int = 64) -> Enclosure:
    constants = Enclosure({}, bits)
    return Enclosure({symbol: constants(value) for symbol, value in point.items()}, bits)


def violates(image: Interval, kind: type) -> bool:
    """Whether every value in the interval fails a sign condition; for Eq, the condition that it is 0."""
    if kind is NonZero:
        return image.lo == image.hi == 0
    return image.is_negative or (image.hi == 0 if kind is Positive else kind is Eq and image.is_positive)


class Samples:
    def __init__(self, facts: Sequence[Proposition]) -> None:
        self._integers = {fact.term for fact in facts if isinstance(fact, In)}
        self._signs = [fact for fact in facts if isinstance(fact, Positive | NonNegative) and fact.term.is_polynomial()]
        self._conditions = [fact for fact in facts if not isinstance(fact, In)]
        self._random = random.Random(0)
        self._points: list[tuple[Ranges, Enclosure]] = []
        self._draws = 0

    def refute(self, goal: Proposition) -> bool:
        return any(violates(image, type(goal)) for image in self.images(gap_of(goal)))

    def vanishes(self, term: sp.Expr) -> bool:
        """Whether the term looks like 0 at every point."""
        looks_zero = [image.lo <= 0 <= image.hi < 1e-9 for image in self.images(term)]
        return bool(looks_zero) and all(looks_zero)

    def images(self, term: sp.Expr) -> Iterator[Interval]:
        """Enclosures of the term at those points where it has a value."""
        for turn, (point, enclose) in enumerate(self._each() if free(term) else [({}, Enclosure({}))]):
            try:
                for symbol in ordered(free(term) - point.keys()):
                    point[symbol] = self._draw(symbol, declared_range(symbol), turn)
                yield enclose(term)
            except ProofError:
                continue

    def _each(self) -> Iterator[tuple[Ranges, Enclosure]]:
        yield from self._points
        while len(self._points) < _POINTS and self._draws < _DRAWS:
            self._draws += 1
            try:
                point = self._point(self._draws - 1)
            except ProofError:
                continue
            self._points.append((point, Enclosure(point)))
            yield self._points[-1]

    def _point(self, turn: int) -> Ranges:
        """Symbols are fixed one by one, each within the range that the facts then leave it."""
        values: dict[sp.Symbol, sp.Expr] = {}
        for symbol in ordered(frozenset().union(*map(free, self._conditions), *map(free, self._integers))):
            linked = (fact for fact in self._signs if len(free(fact)) > 1 and free(fact) - values.keys() == {symbol})
            own = ranges_from(fact.xreplace(values) for fact in linked)
            bounds = self._ranges.get(symbol, declared_range(symbol)) & own.get(symbol, REALS)
            values[symbol] = exact(self._draw(symbol, bounds, turn).lo)
        enclose = enclosure_at(values)
        for fact in self._conditions:
            image = enclose(gap_of(fact))
            is_met = image.lo == image.hi == 0 if isinstance(fact, Eq) else has_sign(image, type(fact))
            if not is_met:
                raise ProofError("the point is outside the facts")
        return dict(enclose.ranges)

    @cached_property
    def _ranges(self) -> Ranges:
        return ranges_from(self._signs)

    def _draw(self, symbol: sp.Symbol, bounds: Interval, turn: int) -> Interval:
        """The first turns try 1 and 0, where inequalities are so often tight, then the ends of a run of integers."""
        step, way = self._random.choice(_VALUES), self._random.choice([1, -1])
        lo, hi = (exact(end) if 1e-300 < abs(end) < 1e300 or not end else None for end in bounds[:2])
        if lo is not None and hi is not None:
            inside = lo + (hi - lo) * self._random.randrange(1, 64) / 64
        else:
            inside = lo + step if lo is not None else hi - step if hi is not None else way * step
        is_whole = symbol.is_integer or symbol in self._integers
        landmarks = [1, 0, -(-lo // 1), hi // 1] if is_whole and lo is not None and hi is not None else [1, 0]
        for value in landmarks[turn : turn + 1] + ([inside // 1, inside // 1 + 1] if is_whole else [inside]):
            image = Arithmetic(256).rational(*map(int, sp.fraction(value)))
            try:
                return image & bounds
            except ProofError:
                continue
        raise ProofError("no value is in range")
