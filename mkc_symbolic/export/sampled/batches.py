"""Rows on which terms are evaluated: those of the data or copies of them, with what is drawn or computed for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import sympy as sp

from ...analysis.forms.sums import SumAsWritten, as_written
from ...densities.law import rebuilt
from ...derivation.model import ModelSpec, Quantity, Role, extremes
from ...derivation.noise.means import Domain
from ...derivation.putting import put_in
from ...supports.numbers import any_numbers
from ...terms import Steps, free
from ..code.emitter import Emitter, too_many_terms
from ..code.graph import ATOM, PRODUCT, Graph, Value
from ..code.tensors import StepWriter
from ..lowered.lowering import Lowering
from ..tensors.cutting import Cutter
from ..tensors.steps import ROWS, Tensors

MOST_AXES = 8
Span = tuple[sp.Symbol, sp.Expr, sp.Expr]  # an index, with its first and last value


class Column(NamedTuple):
    """A quantity with a value for each row: a vector's entries lie along its first axis."""

    domain: Domain
    value: Value
    is_shared: bool = False  # all the rows have the same value, which has no axis for them


class Page:
    """An array program in the making, whose free ``axes`` are those of some spans."""

    def __init__(self, lowering: Lowering, emitter: Emitter, count: Value, spans: Sequence[Span]) -> None:
        self.lowering, self._tensors = lowering, Tensors(lowering)
        self.axes = [lowering.leave(self._tensors.axis(lowering(last - first + 1))) for _, first, last in spans]
        self._indices = {index: first + axis for (index, first, _), axis in zip(spans, self.axes, strict=True)}
        self._emitter, self._writer = emitter, StepWriter(self._tensors, emitter, count, {})

    def lowered(self, term: sp.Expr) -> sp.Expr:
        return self.lowering(put_in(term, self._indices))

    def value(self, lowered: sp.Expr, whole: Sequence[sp.Symbol] = ()) -> Value:
        """It broadcasts against the axes and the rows. With ``whole``, it has those axes in full, and one for rows."""
        if lowered.is_number and not whole:
            return self._emitter.array(lowered)
        step = Cutter(self._tensors)(lowered)
        if max(len(one.every) for one in self._tensors.needed_for(step)) > MOST_AXES:
            raise too_many_terms()
        if not whole:
            return self._writer.broadcasting(step, (*self.axes, ROWS))
        if ROWS in self._tensors.uses[step].axes:
            return self._writer(step, (*whole, ROWS))
        return self._emitter.graph.value("{}[..., None]", self._writer(step, tuple(whole)), needs=(ATOM,))


@dataclass(frozen=True)
class Batch:
    """``lowering`` and ``emitter`` are those of the loss, and ``count`` is the number of rows."""

    lowering: Lowering
    emitter: Emitter
    backend: str
    count: Value
    columns: Mapping[sp.Basic, Column] = field(default_factory=dict)

    @property
    def graph(self) -> Graph:
        return self.emitter.graph

    def having(self, columns: Mapping[sp.Basic, Column]) -> "Batch":
        return replace(self, columns={**self.columns, **columns})

    def with_new(self, name: str, value: Value, domain: Domain | None = None) -> tuple["Batch", sp.Expr]:
        """A symbol for a column of any real numbers, with the shape of the domain."""
        length, first = (domain.length, domain.first) if domain else (None, 1)
        own = Domain.of(any_numbers(length), first)
        return self.having({(symbol := own.new_variable(name)): Column(own, value)}), symbol

    def repeated(self, times: int) -> "Batch":
        """So many copies of its rows, one after another."""
        if times == 1:
            return self
        columns = {
            x: one._replace(value=self.graph.value(f"repeated_rows({{}}, {times})", one.value))
            for x, one in self.columns.items()
        }
        return replace(self, count=self.graph.value(f"{times} * {{}}", self.count, binds=PRODUCT), columns=columns)

    def mean(self, value: Value, times: int) -> Value:
        """Over those copies, of a value on the repeated rows."""
        if times == 1:
            return value
        template = f"xp.mean(spread({{}}, ({times} * {{}},)).reshape({times}, {{}}), 0)"
        return self.graph.value(template, value, self.count, self.count)

    def size(self, count: sp.Expr) -> Value:
        return self.emitter.size(self.lowering(count))

    def shape(self, length: sp.Expr | None) -> Value:
        """Of a column."""
        if length is None:
            return self.graph.value("({},)", self.count)
        return self.graph.value("({}, {})", self.size(length), self.count)

    def spread(self, value: Value, length: sp.Expr | None = None) -> Value:
        return self.graph.value("spread(array({}, data), {})", value, self.shape(length))

    def value(self, term: sp.Expr, *spans: Span) -> Value:
        """It broadcasts against an axis for each span, and then one for the rows."""
        if (column := self.columns.get(term)) is not None:
            return column.value
        page = self.page(spans)
        return page.value(page.lowered(self.masked(term)))

    def masked(self, term: sp.Basic) -> sp.Basic:
        """A sum whose ends are drawn runs over all that it may reach, with a condition."""
        spaces = {x: one.domain.entry.space for x, one in self.columns.items() if x.is_Symbol and x.is_integer}
        spaces = {x: space for x, space in spaces.items() if isinstance(space, Steps) and space.is_finite_set}
        if not any(free(sp.Tuple(*total.limits)) & spaces.keys() for total in term.atoms(sp.Sum)):
            return term

        def widened(total: sp.Sum) -> sp.Expr:
            ((index, first, last),) = total.limits
            if not free(sp.Tuple(first, last)) & spaces.keys():
                return total
            ends = sp.Min(*extremes(first, spaces, -1)), sp.Max(*extremes(last, spaces, 1))
            tests = [index >= first] * (first != ends[0]) + [index <= last] * (last != ends[1])
            return SumAsWritten(sp.Piecewise((total.function, sp.And(*tests)), (0, True)), (index, *ends))

        return as_written(term).replace(lambda part: isinstance(part, sp.Sum), widened)

    def page(self, spans: Sequence[Span]) -> Page:
        model, emitter = self.lowering.model, self.emitter
        quantities = {x: _quantity(one) for x, one in self.columns.items()}
        rows = {x: one.domain for x, one in self.columns.items() if not one.is_shared}
        density = rebuilt(model.density, supports={x: domain.typed for x, domain in rows.items()}, given={})
        spec = ModelSpec(density, {**model.quantities, **quantities}, model.indexing)
        lowering = Lowering(replace(self.lowering.loss, model=spec, term=sp.S.Zero), self.lowering)
        emitter = replace(
            emitter,
            bound=emitter.bound | {lowering(x): one.value for x, one in self.columns.items()},
            vectors=frozenset(lowering(x) for x, domain in rows.items() if domain.length is not None),
            discrete=frozenset(lowering(x) for x, domain in rows.items() if domain.entry.space.is_counting),
        )
        return Page(lowering, emitter, self.count, spans)


def _quantity(column: Column) -> Quantity:
    role, domain = Role.CONSTANT if column.is_shared else Role.OBSERVED, column.domain
    return Quantity(role) if domain.length is None else Quantity(role, (domain.length,), (domain.first,))
