"""A loss of known sizes with its gradient by array, in NumPy. Every entry is independent, and nothing is checked."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import sympy as sp

from ..derivation.loss import Loss
from ..limits import MAX_KEPT_BYTES
from ..terms import free
from .code.program import load, write
from .code.stages import Stages
from .lowered.differentiation import differentiate
from .lowered.held import held_entries
from .lowered.lowering import Lowering, name_of
from .lowered.nodes import Element, Position
from .moments import is_quadratic_in_data, with_the_same_moments
from .runtime.aliases import Array
from .tensors.cutting import Cutter
from .tensors.reverse import Sweep
from .tensors.steps import ROWS, Operation, Tensors

Values = Sequence[Array]  # in the order of ``wrt``, each in its ``Quantity.shape``
Block = tuple[Array, ...]  # its columns, its weights, and what depends on its data alone
_REUSED = 2**21  # entries
_SCORES = 2**20  # that are held in memory at once, where each entry has its own formula


class Differentiated:
    """``wrt`` lists the parameters, scalars or arrays, and ``fixed`` has the value of every other symbol."""

    def __init__(
        self, loss: Loss, wrt: Sequence[sp.Basic], fixed: Mapping[sp.Basic, Array], refinement: int = 1
    ) -> None:
        self._lowering = lowering = Lowering(loss)
        self._term, self._names = lowering(loss.term), list(map(name_of, wrt))
        self._shapes = {lowering.symbol(one): tuple(map(int, loss.model.quantities[one].shape)) for one in wrt}
        self._fixed = {one: value for one, value in fixed.items() if one in loss.model.quantities}
        self._is_quadratic = is_quadratic_in_data(self._term, lowering)
        np.empty(_REUSED)  # once this is freed, malloc reuses the memory of smaller arrays, and spares its page faults
        cutter = Cutter(Tensors(lowering))
        result, arrays = cutter(self._term), {one for one, shape in self._shapes.items() if shape}
        formulas = [step for step in cutter.tensors.needed_for(result) if step.operation is Operation.FORMULA]
        self._code: _ByArrays | _ByEntries
        if any(free(step.body) & arrays for step in formulas):  # indexed by a sum that is left to the runtime
            self._code = _ByEntries(lowering, self._term, self._shapes, refinement)
        else:
            self._code = _ByArrays(lowering, cutter, result, list(self._shapes), refinement)

    @cached_property
    def held(self) -> list[Array]:
        """For each parameter, the entries that the loss holds."""
        known = {self._lowering.symbol(one): np.asarray(v, float) for one, v in self._fixed.items() if not callable(v)}
        return held_entries(self._term, self._shapes, known)

    def on(self, rows: Array) -> "OnRows":
        """``rows`` has shape (n, columns), with the variables in the order of the model's supports."""
        return OnRows(self, np.asarray(rows, float))

    def _named(self, values: Values | None = None) -> dict[str, Array]:
        named = {name_of(one): value for one, value in self._fixed.items()}
        return named if values is None else named | dict(zip(self._names, values, strict=True))


class OnRows:
    """The loss on one table of data. Weights are one for each row, and add up to 1."""

    def __init__(self, loss: Differentiated, rows: Array) -> None:
        self._loss, self._code, self._rows = loss, loss._code, rows
        self._kept: list[Block] = []  # the first blocks, as far as memory allows
        self._few: tuple[Array, OnRows, Array] | None = None  # for some weights, other rows and weights that serve

    def losses(self, values: Values) -> Array:
        parts = self._code.losses(self._blocks(None), **self._loss._named(values))
        return np.concatenate([np.zeros(0), *(part for (part,) in parts)])

    def mean(self, values: Values, weights: Array) -> float:
        table, weights = self._fewest(weights)
        return float(table.losses(values) @ weights)

    def mean_and_gradient(self, values: Values, weights: Array) -> tuple[float, list[Array]]:
        table, weights = self._fewest(weights)
        mean, *slopes = self._code.means(table._blocks(weights), **self._loss._named(values))
        return float(mean), [np.array(slope, float, order="C") for slope in slopes]

    def scores(self, values: Values, rows: slice = slice(None)) -> list[Array]:
        """The gradient of each of these rows, with the rows along the first axis."""
        chosen, (scores, step) = self._rows[rows], self._code.scores
        results = [np.empty((len(chosen), *shape)) for shape in self._loss._shapes.values()]
        for start in range(0, len(chosen), step):
            (parts,) = scores([(np.ascontiguousarray(chosen[start : start + step].T),)], **self._loss._named(values))
            for result, part in zip(results, parts, strict=True):
                result[start : start + step] = np.moveaxis(part, -1, 0)
        return results

    def _blocks(self, weights: Array | None) -> Iterator[Block]:
        count = -(-len(self._rows) // self._code.step)
        for k, ends in enumerate(itertools.pairwise(len(self._rows) * k // count for k in range(count + 1) if count)):
            block = self._kept[k] if k < len(self._kept) else self._prepared(self._rows[slice(*ends)])
            if k == len(self._kept) and (k + 1) * sum(np.asarray(part).nbytes for part in block) <= MAX_KEPT_BYTES:
                self._kept.append(block)
            yield block[0], None if weights is None else weights[slice(*ends)], *block[1:]

    def _prepared(self, rows: Array) -> Block:
        columns = np.ascontiguousarray(rows.T)
        return columns, *self._code.prepared([(columns,)], **self._loss._named())[0]

    def _fewest(self, weights: Array) -> tuple["OnRows", Array]:
        count, width = self._rows.shape
        if not self._loss._is_quadratic or count < max(2 * width + 2, 256):
            return self, weights
        if self._few is None or not np.array_equal(self._few[0], weights):
            if weights.min() < 0 or not np.isfinite(few := with_the_same_moments(self._rows, weights)).all():
                return self, weights
            self._few = weights.copy(), OnRows(self._loss, few), np.full(len(few), weights.sum() / len(few))
        return self._few[1:]


class _ByArrays:
    """One reverse sweep over the array program."""

    def __init__(
        self, lowering: Lowering, cutter: Cutter, result: sp.Symbol, wrt: list[sp.Symbol], refinement: int
    ) -> None:
        tensors, weights = cutter.tensors, cutter.tensors.weights()
        self._sums, self._result, self._wrt = cutter.sums, result, wrt
        self._stages = stages = Stages(lowering, tensors, weights, refinement)
        sweep = Sweep(self._sums, wrt, weights)
        means = [(sweep.mean(result), ()), *sweep.gradient(result)]
        self._kept = stages.of_data_alone(means, set(wrt))
        self.means, self.step = stages.function(means, self._kept)
        self.prepared = stages.function([(tensors.use(one, one.axes), one.axes) for one in self._kept], [])[0]

    @cached_property
    def losses(self) -> Callable[..., Array]:
        return self._stages.function([(self._result, (ROWS,))], self._kept)[0]

    @cached_property
    def scores(self) -> tuple[Callable[..., Array], int]:
        slopes = Sweep(self._sums, self._wrt, None).gradient(self._result)
        return self._stages.function([(step, (*axes, ROWS)) for step, axes in slopes], [])


class _ByEntries:
    """A formula for the slope in each entry, which costs a number for each row and entry."""

    def __init__(
        self, lowering: Lowering, term: sp.Expr, shapes: Mapping[sp.Symbol, tuple[int, ...]], refinement: int
    ) -> None:
        axes = [Position.of(shape) for shape in shapes.values()]
        wholes = [Element(one, *indices) if indices else one for one, indices in zip(shapes, axes, strict=True)]
        slopes = [differentiate(term, one) for one in wholes]
        self._losses = load(write(lowering, [term], "numpy", refinement, [()]))
        self._lines = load(write(lowering, [term, *slopes], "numpy", refinement, [(), *axes]))
        self._shapes = list(shapes.values())
        self.step = max(1, _SCORES // (1 + sum(map(math.prod, self._shapes))))
        self.scores = self._scores, self.step

    def prepared(self, blocks: list[Block], /, **values: Array) -> list[Block]:
        return [()]

    def losses(self, blocks: Iterator[Block], /, **values: Array) -> list[Array]:
        return [self._losses(block[0].T, **values) for block in blocks]

    def means(self, blocks: Iterator[Block], /, **values: Array) -> list[Array]:
        means: Array = sum(self._lines(columns.T, **values) @ weights for columns, weights in blocks)
        return [means[0], *self._split(means)]

    def _scores(self, blocks: list[Block], /, **values: Array) -> list[list[Array]]:
        return [self._split(self._lines(block[0].T, **values)) for block in blocks]

    def _split(self, lines: Array) -> list[Array]:
        ends = list(itertools.accumulate(map(math.prod, self._shapes), initial=1))
        return [lines[ends[k] : ends[k + 1]].reshape(shape + lines.shape[1:]) for k, shape in enumerate(self._shapes)]
