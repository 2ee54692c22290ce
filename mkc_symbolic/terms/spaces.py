"""Spaces: what a bound variable ranges over, and with which measure.

They are inert, unlike sympy's sets: ``Interval(a, a)`` becomes a point, which would turn length into counting.
"""

from sympy import Basic, Expr, Integer, S, Tuple, sympify
from sympy.core.symbol import Str

from .binder import argument, arguments_from


class MeasureSpace(Basic):
    """A set with a sigma-finite measure."""

    is_counting = is_finite_set = False

    def __new__(cls, *arguments: object) -> "MeasureSpace":
        return super().__new__(cls, *(sympify(argument, strict=True) for argument in arguments))


class Space(MeasureSpace):
    """An arbitrary standard Borel space of positive measure. With indices, a measurable family of them."""

    indices: tuple[Expr, ...] = arguments_from(1)

    def __new__(cls, name: str | Str, *indices: Expr) -> "Space":
        return super().__new__(cls, Str(name) if isinstance(name, str) else name, *indices)

    @property
    def name(self) -> str:
        return self.args[0].name


class _Bounded(MeasureSpace):
    lo: Expr = argument(0)
    hi: Expr = argument(1)


class Between(_Bounded):
    """The open interval (lo, hi) with Lebesgue measure; empty unless lo < hi."""


class Steps(_Bounded):
    """The integers from lo to hi, both included, with counting measure; empty if hi < lo."""

    is_counting = True

    @property
    def is_finite_set(self) -> bool:  # type: ignore[override]
        return not Tuple(*self.args).has(S.Infinity, S.NegativeInfinity)


class Points(MeasureSpace):
    """Finitely many distinct values with counting measure."""

    is_counting = is_finite_set = True


class Euclidean(MeasureSpace):
    """R^d with Lebesgue measure. A point is opaque; ``Coord`` reads it."""

    dimension: Expr = argument(0)


def Indices(size: Expr | int) -> Steps:
    """The index set {1, ..., size}."""
    return Steps(Integer(1), size)


Line = Between(S.NegativeInfinity, S.Infinity)
Ray = Between(S.Zero, S.Infinity)


class Direction(Basic):
    """The way a variable moves in a derivative or a limit."""


class Along(Direction):
    """Along the real line: from both sides (0), from the right (1) or from the left (-1)."""

    def __new__(cls, side: int = 0) -> "Along":
        return super().__new__(cls, Integer(side))

    @property
    def side(self) -> int:
        return int(self.args[0])


class Axis(Direction):
    """Along coordinate ``index`` of R^dimension, from both sides."""

    index: Expr = argument(0)
    dimension: Expr = argument(1)

    def __new__(cls, index: Expr | int, dimension: Expr | int) -> "Axis":
        return super().__new__(cls, sympify(index, strict=True), sympify(dimension, strict=True))


BothSides, FromRight, FromLeft = Along(0), Along(1), Along(-1)
