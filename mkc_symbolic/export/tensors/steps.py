"""The steps of an array program. Two steps that differ only in the names of their axes are one."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import sympy as sp

from ...derivation.putting import put_in
from ...terms import free
from ..lowered.lowering import Lowering
from ..lowered.nodes import Coordinate, Holds, Pick, Subscript
from ..lowered.stable import stabiliser

Axes = tuple[sp.Symbol, ...]
ROWS = Subscript("n", real=True)  # always the last axis
_PERMUTED = 4  # axes of a formula, up to which each order of them is tried for a match
_USUAL_ROWS, _USUAL_LENGTH, _USUAL_SIZE = 1000, 100, 20  # stand for what is not known when costs are compared
_SMOOTH = sp.sin, sp.cos, sp.tanh, sp.atan, sp.asinh, sp.erf, sp.erfc, sp.exp, sp.cosh, sp.sinh, sp.Abs, sp.Max, sp.Min


class Operation(Enum):
    """What the body of a step holds."""

    FORMULA = auto()  # an expression, taken entry by entry
    SLICE = auto()  # (array, *indices), each a number or an axis plus a number
    PLACES = auto()  # (array, *indices): where these entries lie in the flattened array
    GATHER = auto()  # (array, places)
    PRODUCT = auto()  # (care, *one or two factors), summed over the axes that the step does not have
    PEAK = auto()  # (term, condition): the largest exponent of the term over those axes, as a constant
    PAD = auto()  # (array, values, *indices): zeros, with the values in that slice
    SCATTER = auto()  # (array, values, places): the sum of the values at each place
    TOTAL = auto()  # (values,), added up over the blocks of rows


@dataclass(eq=False)
class Operand:
    """One step, and the array that it gives."""

    number: int
    operation: Operation
    axes: Axes
    body: sp.Basic
    every: Axes  # those of its body
    sources: frozenset[sp.Symbol]  # the loss's own symbols that it depends on
    slopes: frozenset[sp.Symbol]  # those of them in which it has a slope
    sign: sp.Expr | None = None  # an expression whose sign it has
    is_finite: bool = True  # for all finite data and parameters
    is_gate: bool = False  # its zeros leave terms out, so they win over infinite factors
    is_one_hot: bool = False  # it takes entries of a table, which may forbid a state by an infinite one
    is_watched: bool = False  # a product with it is taken again if it is seen to be NaN


class Use(NamedTuple):
    step: Operand
    axes: Axes


class Tensors:
    """In a body, a symbol of ``uses`` stands for a step with some names for its axes. Every axis counts from 0."""

    def __init__(self, lowering: Lowering) -> None:
        model = lowering.model
        self.shapes = {lowering.symbol(x): tuple(map(lowering, q.shape)) for x, q in model.quantities.items()}
        for computed, symbol in lowering.computed.items():
            self.shapes[symbol] = self.shapes[lowering(computed.args[1])] if computed.is_array else ()
        self.counts = frozenset(map(lowering, model.sizes))
        self.observed = set(lowering.variables)
        self.stable = stabiliser(lowering)
        self.signs = self.stable.signs
        self.sizes: dict[sp.Symbol, sp.Expr] = {}
        self.uses: dict[sp.Symbol, Use] = {}
        self.spans = dict.fromkeys(self.observed, frozenset([ROWS]))  # the axes along which each symbol varies
        self.irregular: set[sp.Symbol] = set()  # the sums that have no step yet, and may be infinite
        self.is_forward = True  # the steps of a gradient need no signs
        lengths = sp.Tuple(*(length for x in self.observed for length in self.shapes[x]))
        self._usual = {size: sp.Integer(_USUAL_LENGTH if lengths.has(size) else _USUAL_SIZE) for size in self.counts}
        self._lengths = {ROWS: float(_USUAL_ROWS)}
        self._slots: dict[tuple[int, sp.Expr], sp.Symbol] = {}
        self._symbols: dict[Use, sp.Symbol] = {}
        self._steps: dict[tuple[Operation, Axes, sp.Basic], Operand] = {}
        self._formulas: dict[object, list[Operand]] = defaultdict(list)

    def axis(self, size: sp.Expr) -> sp.Symbol:
        axis = Subscript("i", real=True)
        self.sizes[axis], self.spans[axis] = size, frozenset([axis])
        self._lengths[axis] = max(float(size.xreplace(self._usual)), 1.0)
        self.signs.declare(axis, sp.Dummy(nonnegative=True))
        self.stable.sizes.add(axis)
        return axis

    def weights(self) -> sp.Symbol:
        """A new symbol with a number for each row."""
        symbol = self.new_symbol([ROWS], None, False)
        self.observed.add(symbol)
        return symbol

    def axes_of(self, *exprs: sp.Basic) -> frozenset[sp.Symbol]:
        return frozenset().union(*(self.spans.get(symbol, ()) for expr in exprs for symbol in free(expr)))

    def entries(self, axes: Iterable[sp.Symbol]) -> float:
        """About how many an array with these axes has."""
        count = 1.0
        for axis in axes:
            count *= self._lengths[axis]
        return count

    def inputs(self, body: sp.Basic) -> list[sp.Symbol]:
        """The largest first."""
        found = sorted(free(body) & self.uses.keys(), key=lambda one: one.dummy_index)
        return sorted(found, key=lambda one: (-len(self.uses[one].axes), self.uses[one].step.number))

    def _own_symbols(self, body: sp.Basic) -> frozenset[sp.Symbol]:
        return frozenset(one for one in free(body) if one not in self.uses and one not in self.sizes)

    def needed_for(self, *results: sp.Basic, given: Iterable[Operand] = ()) -> list[Operand]:
        """The steps that the results depend on, each after its own inputs."""
        found, waiting, given = set(), list(results), set(given)
        while waiting:
            new = {self.uses[one].step for one in free(waiting.pop()) & self.uses.keys()} - found - given
            found |= new
            waiting += [step.body for step in new]
        return sorted(found, key=lambda step: step.number)

    def new_symbol(self, axes: Iterable[sp.Symbol], sign: sp.Expr | None, moves: bool) -> sp.Symbol:
        symbol = sp.Dummy("u", real=True)
        self.spans[symbol] = frozenset(axes)
        if sign is not None:
            self.signs.declare(symbol, sign)
        if moves:
            self.stable.moving.add(symbol)
        return symbol

    def use(self, step: Operand, axes: Axes) -> sp.Symbol:
        if (use := Use(step, axes)) not in self._symbols:
            moves = bool(step.sources - self.observed - self.counts)
            self._symbols[use] = self.new_symbol(axes, step.sign, moves)
            self.uses[self._symbols[use]] = use
        return self._symbols[use]

    def renamed(self, body: sp.Basic, names: Mapping[sp.Symbol, sp.Symbol]) -> sp.Basic:
        rule = {old: new for old, new in names.items() if old != new}
        for one in self.inputs(body):
            step, axes = self.uses[one]
            if (moved := tuple(names.get(axis, axis) for axis in axes)) != axes:
                rule[one] = self.use(step, moved)
        return put_in(body, rule) if rule else body

    def ordered(self, axes: Iterable[sp.Symbol], *like: sp.Basic) -> Axes:
        """As they come in the largest arrays that these expressions hold, so that little has to be transposed."""
        axes = set(axes)
        met = [axis for body in like for one in self.inputs(body) for axis in self.uses[one].axes]
        every = dict.fromkeys([*met, *sorted(axes, key=lambda axis: axis.dummy_index)])
        return tuple(sorted((axis for axis in every if axis in axes), key=lambda axis: axis == ROWS))

    def _slotted(self, every: Axes) -> dict[sp.Symbol, sp.Symbol]:
        """A name for each axis that tells only its place and its size."""
        names = {axis: axis for axis in every}
        for place, axis in enumerate(axis for axis in every if axis != ROWS):
            if (place, self.sizes[axis]) not in self._slots:
                self._slots[place, self.sizes[axis]] = self.axis(self.sizes[axis])
            names[axis] = self._slots[place, self.sizes[axis]]
        return names

    def _key(self, operation: Operation, axes: Axes, body: sp.Basic, every: Axes) -> tuple[Operation, Axes, sp.Basic]:
        names = self._slotted(every)
        return operation, tuple(names.get(axis, axis) for axis in axes), self.renamed(body, names)

    def find(self, operation: Operation, axes: Axes, body: sp.Basic, every: Axes) -> sp.Symbol | None:
        step = self._steps.get(self._key(operation, axes, body, every))
        return None if step is None else self.use(step, axes)

    def step(
        self, operation: Operation, axes: Axes, body: sp.Basic, every: Axes | None = None, sign: sp.Expr | None = None
    ) -> sp.Symbol:
        """``every`` lists the axes of the body, if it has more than the result."""
        if (key := self._key(operation, axes, body, every or axes)) not in self._steps:
            inputs, own = [self.uses[one].step for one in self.inputs(body)], self._own_symbols(body)
            sources, slopes = own.union(*(x.sources for x in inputs)), own.union(*(x.slopes for x in inputs))
            slopes = frozenset() if operation in (Operation.PEAK, Operation.PLACES) else slopes
            sources = frozenset() if operation is Operation.TOTAL else sources
            step = Operand(len(self._steps), *key, tuple(self._slotted(every or axes).values()), sources, slopes)
            step.sign = sign if self.is_forward else None
            step.is_finite, step.is_gate = all(x.is_finite for x in inputs), any(x.is_gate for x in inputs)
            self._steps[key] = step
        return self.use(self._steps[key], axes)

    def formula(self, expr: sp.Expr, order: Sequence[sp.Symbol] = ()) -> sp.Symbol:
        """A step for an expression that is taken entry by entry, with its axes in that order if one is given."""
        if expr in self.uses:
            return expr
        span = self.axes_of(expr)
        axes = tuple(axis for axis in order if axis in span) if span <= set(order) else self.ordered(span, expr)
        steps = frozenset(self.uses[one].step for one in self.inputs(expr))
        alike = self._formulas[steps, self._own_symbols(expr), expr.func, len(axes)]
        own = tuple(axis for axis in axes if axis != ROWS)
        for step in alike if len(own) <= _PERMUTED else ():
            for tried in itertools.permutations(own):
                if found := self._as(step, expr, (*tried, *axes[len(own) :])):
                    return found
        known = len(self._steps)
        symbol = self.step(Operation.FORMULA, axes, expr, sign=expr)
        if (step := self.uses[symbol].step).number == known:
            alike.append(step)
            step.is_finite = self.is_finite(expr)
        return symbol

    def _as(self, step: Operand, expr: sp.Expr, axes: Axes) -> sp.Symbol | None:
        names = dict(zip(axes, step.axes, strict=True))
        if any(self.sizes.get(old) != self.sizes.get(new) for old, new in names.items()):
            return None
        mine = (self.uses[one] for one in self.inputs(expr))
        moved = {Use(use.step, tuple(names[axis] for axis in use.axes)) for use in mine}
        if moved != {self.uses[one] for one in self.inputs(step.body)} or self.renamed(expr, names) != step.body:
            return None
        return self.use(step, axes)

    def is_wild(self, expr: sp.Expr) -> bool:
        """Whether it may be too large or too small for a float, though its inputs are not."""
        return bool(self.stable.split(expr)[1] != 0)

    def is_finite(self, expr: sp.Expr) -> bool:
        return self.is_regular(expr) and not self.is_wild(expr)

    def is_regular(self, expr: sp.Expr) -> bool:
        """Whether it has a value and slopes everywhere, so that it does no harm in a branch that is not taken."""
        if expr in self.uses:
            return self.uses[expr].step.is_finite
        if not expr.args:
            return expr not in self.irregular if expr.is_Symbol else bool(expr.is_finite)
        if isinstance(expr, Holds | Coordinate):
            return True
        if not all(map(self.is_regular, expr.args)):
            return False
        if expr.is_Pow and expr.exp.is_Integer:
            return bool(expr.exp > 0 or self.signs.nonzero(expr.base))
        if expr.is_Pow or isinstance(expr, sp.log | sp.gamma | sp.loggamma):
            return self.signs.positive(expr.args[0])
        return isinstance(expr, (sp.Add, sp.Mul, Pick, sp.floor, sp.ceiling, *_SMOOTH))
