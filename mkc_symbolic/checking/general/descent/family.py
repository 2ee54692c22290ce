"""Choices of the functions and symbols of a claim, by a few numbers. An array of them has a column for each choice."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

import numpy as np
import sympy as sp
from numpy.polynomial.legendre import leggauss

from ....analysis.cases import Values
from ....terms import Between, Int, MeasureSpace, Points, Quantifier, Steps, free
from ...finding import NoValue, Witness
from ..statement import Statement
from .floats import FloatLaws, Floats, as_float

_SCALES = 1, 1, 1, 1, 2, 4, 10, 1 / 2, 1 / 4, 1 / 10
_OFFSETS = 0, 0, 0, 0, 1, 1, -1, 2, -2, 1 / 2, 10
_LARGEST_SYMBOL = 1e4


class TrialFamily(ABC):
    """A number is a mass, which may be 0, or a scale, which is positive, or an offset, which may be any."""

    noise: float  # that rounding and quadrature leave in a term of size 1

    def __init__(self, statement: Statement, point: Values) -> None:
        self.statement = statement
        self.bounds: list[tuple[float, float]] = []
        self.rows: list[slice] = []  # of masses, which count only up to a common factor
        spaces = [space for own in statement.spaces.values() for space in own]
        held = sp.Tuple(statement.terms, *statement.conditions).atoms(Int, Quantifier)
        ends = free(sp.Tuple(*spaces, *(one.space for one in held)))
        self.fixed = {one: value for one, value in point.items() if one in ends or one.is_integer}
        self.moving = {one: self.signed(one, 1, _LARGEST_SYMBOL) for one in point if one not in self.fixed}
        self._point = point

    def scales(self, count: int, largest: float, least: float = 0) -> slice:
        return self._added(count, least or 1 / largest, largest)

    def offsets(self, count: int, largest: float) -> slice:
        return self._added(count, -largest, largest)

    def masses(self, count: int) -> slice:
        self.rows.append(self._added(count, 0, 1e12))
        return self.rows[-1]

    def signed(self, declared: sp.Symbol, count: int, largest: float) -> tuple[int, slice]:
        """Numbers that keep to the sign of a symbol, once they are multiplied by the first."""
        if declared.is_nonnegative or declared.is_nonpositive:
            return 1 if declared.is_nonnegative else -1, self.scales(count, largest)
        return 1, self.offsets(count, largest)

    def _added(self, count: int, lo: float, hi: float) -> slice:
        self.bounds += [(lo, hi)] * count
        return slice(len(self.bounds) - count, len(self.bounds))

    def starts(self, random: np.random.Generator, count: int) -> Floats:
        """Short rationals for the most part, since an equality that is assumed may hold at one."""
        lo, hi = np.array(self.bounds).T[:, :, None]
        shape = len(lo), count
        plain = np.where(lo < 0, random.choice(_OFFSETS, shape), random.choice(_SCALES, shape))
        wide = hi ** random.uniform(-1, 1, shape) * np.where(lo < 0, random.choice([-1, 1], shape), 1)
        numbers = np.where(random.random(count) < 0.2, wide, plain)
        for symbol, (way, place) in self.moving.items():
            numbers[place, ::2] = way * as_float(self._point[symbol])
        return np.asarray(numbers.clip(lo, hi))

    def symbols_at(self, numbers: Floats) -> dict[sp.Basic, Floats]:
        fixed = {symbol: as_float(value) for symbol, value in self.fixed.items()}
        return fixed | {symbol: way * numbers[place][0] for symbol, (way, place) in self.moving.items()}

    def exact_symbols(self, numbers: Sequence[sp.Expr]) -> Values:
        return self.fixed | {symbol: way * numbers[place][0] for symbol, (way, place) in self.moving.items()}

    def settled(self, space: MeasureSpace) -> MeasureSpace:
        space = space.xreplace(self.fixed) if self.fixed else space
        if not isinstance(space, Between | Steps | Points) or not all(end.is_comparable for end in space.args):
            raise NoValue
        return space

    @abstractmethod
    def batch(self, numbers: Floats, is_fine: bool) -> FloatLaws:
        """A fine one takes more nodes, to confirm what the others show."""

    @abstractmethod
    def witness(self, numbers: Sequence[sp.Expr]) -> Witness: ...


def as_rational(number: float) -> sp.Rational:
    """The shortest that is the number but for rounding."""
    exact = Fraction(number)
    guesses = (exact.limit_denominator(10**digits) for digits in range(20))
    return sp.Rational(next((one for one in guesses if abs(one - exact) <= 1e-11 * abs(number)), 0))


def gauss_nodes(edges: Floats, order: int) -> tuple[Floats, Floats]:
    """Points and weights in each stretch between two rows of edges."""
    shares, weights = _legendre(order)
    widths, shape = np.diff(edges, axis=0), (-1, edges.shape[1])
    return (edges[:-1] + shares * widths).reshape(shape), (weights * widths).reshape(shape)


@lru_cache(maxsize=8)
def _legendre(order: int) -> tuple[Floats, Floats]:
    points, weights = leggauss(order)
    return (points[:, None, None] + 1) / 2, weights[:, None, None] / 2
