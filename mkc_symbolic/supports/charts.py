"""A law on a surface is spelled out in a chart. The ranges of its coordinates remember the surface, for its metric."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.printing.printer import Printer

from ..errors import InputError
from ..numerics.wording import text
from ..terms import MeasureSpace
from .period import Numbers, Period
from .reading import as_support
from .support import Edge, Scalar, Supports


class Embedding(NamedTuple):
    """``metric`` is the variance of the coordinates under the surface's own diffusion."""

    coordinates: Supports
    entries: Mapping[sp.Expr, sp.Expr]  # each as a term in the coordinates
    metric: sp.ImmutableMatrix


class _Place(sp.Atom):
    """An atom, so that the entries do not pass for symbols on which a range depends."""

    surface: sp.Basic
    entries: sp.Tuple
    position: int

    def __new__(cls, surface: sp.Basic, entries: sp.Tuple, position: int) -> Self:
        place = super().__new__(cls)
        place.surface, place.entries, place.position = surface, entries, position
        return place

    def __getnewargs__(self) -> tuple[sp.Basic, sp.Tuple, int]:
        return self.surface, self.entries, self.position

    _hashable_content = __getnewargs__

    def _sympystr(self, printer: Printer) -> str:
        return f"coordinate {self.position + 1} of {text(self.surface)}"


class ChartRange(sp.Basic, Scalar):
    """The range of one coordinate, and its place in a chart."""

    @property
    def _range(self) -> Scalar:
        return as_support(self.args[0]).entry

    @property
    def space(self) -> MeasureSpace:
        return self._range.space

    @property
    def measure(self) -> str:
        return text(self.args[1])

    @property
    def edges(self) -> tuple[Edge, ...]:
        return self._range.edges

    @property
    def period(self) -> Period | None:
        return self._range.period

    def contains(self, value: sp.Expr, is_whole: bool) -> Boolean:
        return self._range.contains(value, is_whole)

    def as_points(self, values: Numbers) -> Numbers:
        return self._range.as_points(values)

    def doubts(self, name: str, values: Numbers) -> list[str]:
        return self._range.doubts(name, values)

    def trial_laws(self, var: sp.Expr) -> list[sp.Expr]:
        return self._range.trial_laws(var)

    def tame_weight(self, var: sp.Expr, seed: int) -> sp.Expr:
        """The product over a chart vanishes at each face, and at each pole, where an angle has no value."""
        return self._range.tame_weight(var, seed)

    def _sympystr(self, printer: Printer) -> str:
        return f"{text(self.args[0])} as {self.measure}"

    def _latex(self, printer: Printer) -> str:
        return str(printer._print(self.args[0]))


def placed(embedding: Embedding, surface: sp.Basic) -> Supports:
    entries, ranges = sp.Tuple(*embedding.entries), embedding.coordinates.items()
    return {var: ChartRange(one, _Place(surface, entries, n)) for n, (var, one) in enumerate(ranges)}


def is_charted(supports: Supports) -> bool:
    return any(isinstance(support, ChartRange) for support in supports.values())


def embeddings_in(supports: Supports) -> list[Embedding]:
    """Of each surface that these supports spell out, in their own variables."""
    charts: dict[tuple[sp.Basic, sp.Tuple], dict[int, sp.Expr]] = {}
    for var, support in supports.items():
        if isinstance(support, ChartRange):
            place = support.args[1]
            charts.setdefault((place.surface, place.entries), {})[place.position] = var
    found = []
    for (surface, entries), variables in charts.items():
        own = surface._embedding(entries)
        if len(variables) < len(own.coordinates):
            raise InputError(f"only some coordinates of {text(surface)} are left: declare their law on intervals")
        rule = {old: variables[n] for n, old in enumerate(own.coordinates)}
        values = {entry: value.xreplace(rule) for entry, value in own.entries.items()}
        found.append(Embedding({var: supports[var] for var in rule.values()}, values, own.metric.xreplace(rule)))
    return found


def in_charts(term: sp.Expr, supports: Supports) -> sp.Expr:
    """A term in the entries of vectors, with no sum left over them, in the coordinates of these supports."""
    return term.xreplace({entry: value for one in embeddings_in(supports) for entry, value in one.entries.items()})
