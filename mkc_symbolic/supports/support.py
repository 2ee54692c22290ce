"""What every kind of support must say about itself."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..terms import MeasureSpace
from .period import Numbers, Period

Supports: TypeAlias = Mapping[sp.Expr, sp.Basic]  # each variable with its support, as the user typed it


class Edge(NamedTuple):
    """A finite end of a coordinate's range. ``inward`` is 1 if the support lies above it, and -1 if below."""

    at: sp.Expr
    inward: int
    is_open: bool


class Chart(NamedTuple):
    """Free coordinates, each other entry as a term in them, and the density of the measure in them."""

    coordinates: Supports
    dependent: Mapping[sp.Expr, sp.Expr]
    weight: sp.Expr


class Tie(NamedTuple):
    """The entries lie in ``ambient``, and their powers sum to 1. The measure is that of the cone over a set."""

    power: int
    ambient: sp.Set

    def diagonal(self, entry: sp.Expr) -> sp.Expr:
        """The metric is the diagonal matrix of these, less x xᵀ."""
        return entry ** (2 - self.power)

    def slack(self, length: int) -> float:
        """How far the root of that sum may be from 1, in single precision or with each entry to six decimals."""
        return float(1e-5 + 5e-7 * length ** (1 / self.power))


class Support(ABC):
    """A set with its measure. None of its mathematics has a default, so a new support cannot inherit a wrong answer."""

    tie: Tie | None = None  # without one, no diffusion runs on a support that is not a product

    @property
    def typed(self) -> sp.Basic:
        """What stands for it in ``Density.supports``: itself, a ``sympy.Basic``, unless sympy has a set for it."""
        return self

    @property
    @abstractmethod
    def shape(self) -> tuple[sp.Expr, ...]:
        """() for a number, and (d,) for a vector of d entries."""

    @property
    @abstractmethod
    def entry(self) -> "Scalar":
        """The range of one entry of a point."""

    @property
    @abstractmethod
    def is_product(self) -> bool:
        """Whether each entry ranges over all of ``entry``, with its measure, whatever the others are."""

    @property
    @abstractmethod
    def space(self) -> MeasureSpace:
        """What the kernel integrates over."""

    @property
    @abstractmethod
    def measure(self) -> str:
        """Its kind of measure, in words. Two laws can be compared only if these agree."""

    @property
    @abstractmethod
    def edges(self) -> tuple[Edge, ...]:
        """Where an entry comes to an end, so that a flow may meet a boundary."""

    @abstractmethod
    def chart(self, entries: Sequence[sp.Expr]) -> Chart:
        """Coordinates for the point with these entries."""

    @abstractmethod
    def as_points(self, values: Numbers) -> Numbers:
        """Data, with a column for each entry, as the points that they stand for. Any that stand for none are kept."""

    @abstractmethod
    def first_stray(self, values: Numbers) -> tuple[int, str] | None:
        """The first row that is no point, though each entry may be in its range; and the cause, with the remedy."""

    @abstractmethod
    def doubts(self, name: str, values: Numbers) -> list[str]:
        """Warnings that the data, as they were given, may mean something else."""


class Scalar(Support):
    """A support whose points are numbers."""

    shape = ()
    is_product = True

    @property
    def entry(self) -> "Scalar":
        return self

    def chart(self, entries: Sequence[sp.Expr]) -> Chart:
        return Chart(dict.fromkeys(entries, self.typed), {}, sp.S.One)

    def first_stray(self, values: Numbers) -> None:
        return None

    @property
    @abstractmethod
    def period(self) -> Period | None:
        """The turn after which numbers stand for the same points again, if there is one."""

    @abstractmethod
    def contains(self, value: sp.Expr, is_whole: bool) -> Boolean:
        """The condition that a value, which may be known to be whole, is a point or an edge."""

    @abstractmethod
    def trial_laws(self, var: sp.Expr) -> list[sp.Expr]:
        """Two or more plain positive laws with exact numbers. The first two share a centre, where there is one."""

    @abstractmethod
    def tame_weight(self, var: sp.Expr, seed: int) -> sp.Expr:
        """A positive function of no usual family, with light tails, that leaves no boundary term at an edge."""


class SympySet(Scalar):
    """A support that users type as one of sympy's sets. Its numbers are plain ones, with no period and no unit."""

    period = None

    def __init__(self, typed: sp.Set) -> None:
        self._typed = typed

    @property
    def typed(self) -> sp.Set:
        return self._typed

    def as_points(self, values: Numbers) -> Numbers:
        return values

    def doubts(self, name: str, values: Numbers) -> list[str]:
        return []


def edges_of(space: MeasureSpace, opens: tuple[bool, bool]) -> tuple[Edge, ...]:
    return tuple(edge for edge in map(Edge, space.args, (1, -1), opens) if not edge.at.is_infinite)


def within_edges(value: sp.Expr, edges: Sequence[Edge]) -> Boolean:
    return sp.And(*(value >= edge.at if edge.inward == 1 else value <= edge.at for edge in edges))


def distances(var: sp.Expr, edges: Sequence[Edge]) -> list[sp.Expr]:
    return [var - edge.at if edge.inward == 1 else edge.at - var for edge in edges]
