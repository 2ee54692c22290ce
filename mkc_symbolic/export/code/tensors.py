"""From the steps of an array program to a graph of array operations."""

import string
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import sympy as sp

from ...limits import MAX_HELD_NODES
from ...terms import Binder, Steps, free
from ..lowered.nodes import Coordinate, Energy, Where
from ..lowered.stable import NOTHING
from ..tensors.contractions import ALWAYS
from ..tensors.ranges import is_nonnegative
from ..tensors.steps import ROWS, Axes, Operand, Operation, Tensors
from .emitter import Emitter, too_many_terms
from .graph import ATOM, PRODUCT, Graph, Value

_MOST_AXES = 4  # of an array without rows, up to which it is taken to be no larger than a parameter


def rows_in(graph: Graph, columns: Value) -> Value:
    return graph.value("{}.shape[1]", columns, needs=(ATOM,))


class StepWriter:
    """``values`` holds the code of each step that is written, or that is given from outside."""

    def __init__(self, tensors: Tensors, emitter: Emitter, count: Value, given: dict[Operand, Value]) -> None:
        self._tensors, self._emitter, self._graph = tensors, emitter, emitter.graph
        self._count = count  # of the rows
        self.values = dict(given)
        self._widths: set[sp.Expr] = {sp.S.One}  # entries for each row
        self._shared: set[sp.Expr] = {sp.S.One}  # entries of the arrays without rows
        for step in given:
            self._note(step.axes, 1)
        self._operations: dict[Operation, Callable[..., Value]] = {
            Operation.SLICE: self._slice,
            Operation.PLACES: self._places,
            Operation.GATHER: self._gather,
            Operation.PRODUCT: self._product,
            Operation.PEAK: self._peak,
            Operation.PAD: self._pad,
            Operation.SCATTER: self._scatter,
        }

    def __call__(self, symbol: sp.Symbol, axes: Axes | None = None) -> Value:
        """Its value, with exactly these axes if they are given."""
        self._write(symbol)
        step, own = self._tensors.uses[symbol]
        return self.values[step] if axes is None else self._spread(self._aligned(symbol, axes), set(own), axes)

    def broadcasting(self, symbol: sp.Symbol, axes: Axes) -> Value:
        """Its value, which has length 1 along those of the axes that it lacks, or lacks them in front."""
        self._write(symbol)
        return self._aligned(symbol, axes)

    def largest(self) -> tuple[list[sp.Expr], list[sp.Expr]]:
        """Candidates for the most entries that an array has for each row, and that one without rows has."""
        return list(sp.ordered(self._widths)), list(sp.ordered(self._shared))

    def _write(self, body: sp.Basic) -> None:
        for one in self._tensors.inputs(body):
            if (step := self._tensors.uses[one].step) not in self.values:
                self._write(step.body)
                self._note(step.axes, 1)
                if step.operation is Operation.FORMULA:
                    self.values[step] = self._formula(self._tensors.stable.value(step.body), step.axes)
                else:
                    self.values[step] = self._operations[step.operation](step, *step.body.args)

    def _note(self, axes: Axes, nodes: int) -> None:
        entries = nodes * self._entries(axis for axis in axes if axis != ROWS)
        (self._widths if ROWS in axes else self._shared).add(entries)
        is_limited = (ROWS in axes and self._tensors.is_forward) or len(set(axes) - {ROWS}) > _MOST_AXES
        if is_limited and entries.is_Integer and entries > MAX_HELD_NODES * self._emitter.refinement**4:
            raise too_many_terms()

    def _entries(self, axes: Iterable[sp.Symbol]) -> sp.Expr:
        sizes = (self._tensors.sizes[axis] for axis in axes)
        return sp.Mul(*(size if is_nonnegative(size) else sp.Max(size, 0) for size in sizes))

    def _length(self, *axes: sp.Symbol) -> Value:
        """Of these axes, taken as one."""
        own = self._emitter.size(self._entries(axis for axis in axes if axis != ROWS))
        if ROWS not in axes:
            return own
        return self._graph.value("{} * {}", own, self._count, binds=PRODUCT) if axes[1:] else self._count

    def _tuple(self, values: Sequence[Value]) -> Value:
        return self._graph.value("(" + ", ".join(["{}"] * len(values)) + "," * (len(values) == 1) + ")", *values)

    def _shape(self, axes: Axes) -> Value:
        return self._tuple([self._length(axis) for axis in axes])

    def _transposed(self, value: Value, own: Axes, order: Sequence[sp.Symbol]) -> Value:
        moved = tuple(own.index(axis) for axis in order if axis in own)
        if moved == tuple(range(len(own))):
            return value
        if len(own) == 2:
            return self._graph.value("{}.T", value, needs=(ATOM,))
        return self._graph.value(f"xp.moveaxis({{}}, {moved}, {tuple(range(len(own)))})", value)

    def _aligned(self, symbol: sp.Symbol, axes: Axes) -> Value:
        """So that it broadcasts against an array with these axes."""
        if symbol in self._tensors.sizes:
            value, own = self._graph.value("counting({}, data)", self._length(symbol)), (symbol,)
        else:
            step, own = self._tensors.uses[symbol]
            value = self._transposed(self.values[step], own, axes)
        marks = [":" if axis in own else "None" for axis in axes]
        marks = marks[marks.index(":") :] if own else []
        return self._graph.value(f"{{}}[{', '.join(marks)}]", value, needs=(ATOM,)) if "None" in marks else value

    def _spread(self, value: Value, has: set[sp.Symbol] | None, axes: Axes) -> Value:
        return value if has == set(axes) else self._graph.value("spread({}, {})", value, self._shape(axes))

    def _inside(self, expr: sp.Basic, axes: Axes) -> Emitter:
        tensors, emitter = self._tensors, self._emitter
        arrays = [*tensors.inputs(expr), *(axis for axis in axes if axis in free(expr))]
        steps = {one: tensors.uses[one].step for one in tensors.inputs(expr)}
        states = {
            one: step.body.args[0]
            for one, step in steps.items()
            if step.operation is Operation.SLICE or isinstance(step.body, Coordinate)
        }
        return replace(
            emitter,
            bound=emitter.bound | {one: self._aligned(one, axes) for one in arrays},
            ranges={axis: Steps(0, tensors.sizes[axis] - 1) for axis in axes if axis != ROWS},
            discrete=emitter.discrete | {one for one, x in states.items() if x in emitter.discrete},
            fractional=emitter.fractional | {one for one, x in states.items() if x in emitter.fractional},
            arrays=frozenset(one for one in arrays if tensors.spans[one]),
            widths=[1],
        )

    def _formula(self, stable: sp.Expr, axes: Axes) -> Value:
        emitter = self._inside(stable, axes)
        value = emitter.array(stable)
        self._note(axes, max(emitter.widths))
        is_exact = not stable.has(Binder, Energy) and all(free(x.args[1]) for x in stable.atoms(Coordinate))
        return self._spread(value, set(self._tensors.axes_of(stable)) if is_exact else None, axes)

    def _subscript(self, array: sp.Symbol, indices: Sequence[sp.Expr]) -> str:
        """For a slice, or "" for the whole array."""
        marks = []
        for index, length in zip(indices, self._tensors.shapes[array], strict=True):
            own = self._tensors.axes_of(index)
            start = index - sp.Add(*own)
            first, end = (self._emitter.size(one).name for one in (start, start + self._entries(own)))
            marks.append(f"{first}" if not own else ":" if self._entries(own) == length else f"{first}:{end}")
        return "" if set(marks) == {":"} else ", ".join(marks)

    def _slice(self, step: Operand, array: sp.Symbol, *indices: sp.Expr) -> Value:
        whole, marks = self._emitter(array), self._subscript(array, indices)
        return self._graph.value(f"{{}}[{marks}]", whole, needs=(ATOM,)) if marks else whole

    def _array_shape(self, array: sp.Symbol) -> Value:
        return self._tuple([self._emitter.size(size) for size in self._tensors.shapes[array]])

    def _places(self, step: Operand, array: sp.Symbol, *indices: sp.Expr) -> Value:
        stable = sp.Tuple(*map(self._tensors.stable.value, indices))
        values = map(self._inside(stable, step.axes).array, stable)
        value = self._graph.value(f"places({{}}{', {}' * len(indices)})", self._array_shape(array), *values)
        return self._spread(value, None if stable.has(Binder) else set(self._tensors.axes_of(stable)), step.axes)

    def _gather(self, step: Operand, array: sp.Symbol, places: sp.Symbol) -> Value:
        return self._graph.value("gathered({}, {})", self._emitter(array), self(places))

    def _pad(self, step: Operand, array: sp.Symbol, values: sp.Symbol, *indices: sp.Expr) -> Value:
        axes = (*(axis for index in indices for axis in self._tensors.axes_of(index)), *step.axes[len(indices) :])
        template = f"in_zeros({{}}, xp.s_[{self._subscript(array, indices) or ':'}], {{}})"
        return self._graph.value(template, self._shape(step.axes), self._aligned(values, axes))

    def _scatter(self, step: Operand, array: sp.Symbol, values: sp.Symbol, places: sp.Symbol) -> Value:
        axes = tuple(dict.fromkeys([*self._tensors.uses[places].axes, *[ROWS] * (ROWS in step.axes)]))
        template = f"scattered({{}}, {{}}, {{}}, {ROWS in step.axes})"
        return self._graph.value(template, self._shape(step.axes), self(places, axes), self(values, axes))

    def _peak(self, step: Operand, term: sp.Expr, live: sp.Basic) -> Value:
        tensors = self._tensors
        factor, exponent = tensors.stable.split(term)
        tests = [tensors.stable.condition(live)]
        tests += [] if tensors.signs.nonzero(factor) else [sp.Ne(factor, 0, evaluate=False)]
        for test in tests:
            exponent = exponent if test is sp.true else Where(test, exponent, NOTHING)
        (place,) = (k for k, axis in enumerate(step.every) if axis not in step.axes)
        return self._graph.value(f"peak({{}}, {place})", self._formula(exponent, step.every))

    def _product(self, step: Operand, care: sp.Integer, *factors: sp.Symbol) -> Value:
        spans = [self._tensors.uses[one].axes for one in factors]
        summed = tuple(axis for axis in max(spans, key=self._tensors.entries) if axis not in step.axes)
        if len(factors) == 1:
            places = tuple(map(spans[0].index, summed))
            return self._graph.value(f"xp.sum({{}}, {places if places[1:] else places[0]})", self(factors[0]))
        letters = dict(zip(dict.fromkeys(spans[0] + spans[1]), string.ascii_letters, strict=False))
        names = ["".join(letters[axis] for axis in axes) for axes in (*spans, step.axes)]
        subscripts, operands = self._graph.literal(repr("{},{}->{}".format(*names))), list(map(self, factors))
        batch = tuple(axis for axis in step.axes if axis in spans[0] and axis in spans[1])
        if not summed:
            left, right = (self._aligned(one, step.axes) for one in factors)
            value = self._graph.value("{} * {}", left, right, binds=PRODUCT, needs=(PRODUCT, ATOM))
        elif ROWS in batch or batch == step.axes or set(spans[0]) ^ set(spans[1]) != set(step.axes) - set(batch):
            value = self._graph.value("inner({}, {}, {})", subscripts, *operands)
        else:
            value = self._matrix_product(step, operands, spans, batch, summed)
        if not care:
            return value
        if care != ALWAYS and (hot := [k for k in (0, 1) if self._tensors.uses[factors[k]].step.is_one_hot]):
            table, ones = 1 - hot[0], hot[0]
            subscripts = self._graph.literal(repr(f"{names[table]},{names[ones]}->{names[2]}"))
            return self._graph.value("picked({}, {}, {}, {})", value, subscripts, operands[table], operands[ones])
        return self._graph.value(f"zero_wins({{}}, {{}}, {{}}, {{}}, {care == ALWAYS})", value, subscripts, *operands)

    def _matrix_product(
        self, step: Operand, operands: list[Value], spans: list[Axes], batch: Axes, summed: Axes
    ) -> Value:
        down, across = (tuple(axis for axis in step.axes if axis in span and axis not in batch) for span in spans)

        def groups(*wanted: Axes) -> list[Axes]:
            return [*((axis,) for axis in batch), *(group for group in wanted if group or batch)]

        def matrices(value: Value, own: Axes, *wanted: Axes) -> Value:
            value = self._transposed(value, own, [*batch, *wanted[0], *wanted[1]])
            if all(len(group) == 1 for group in groups(*wanted)):
                return value
            shape = self._tuple([self._length(*group) for group in groups(*wanted)])
            return self._graph.value("{}.reshape({})", value, shape, needs=(ATOM, ATOM))

        left, right = matrices(operands[0], spans[0], down, summed), matrices(operands[1], spans[1], summed, across)
        value = self._graph.value("{} @ {}", left, right, binds=PRODUCT, needs=(ATOM, ATOM))
        if any(len(group) != 1 for group in groups(down, across)):
            value = self._graph.value("{}.reshape({})", value, self._shape(batch + down + across), needs=(ATOM, ATOM))
        return self._transposed(value, batch + down + across, step.axes)
