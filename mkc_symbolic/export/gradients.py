"""A loss of known sizes with its gradient by array, in NumPy. Every entry is independent, and nothing is checked."""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import sympy as sp

from ..derivation.loss import Loss
from .code.program import load, write
from .lowered.differentiation import differentiate
from .lowered.held import held_entries
from .lowered.lowering import Lowering, name_of
from .lowered.nodes import Element, Position
from .runtime.aliases import Array

Values = Sequence[Array]  # in the order of ``wrt``, each in its ``Quantity.shape``
_SCORES = 2**20  # that are held in memory at once


class Differentiated:
    """``wrt`` lists the parameters, scalars or arrays, and ``fixed`` has the value of every other symbol."""

    def __init__(
        self, loss: Loss, wrt: Sequence[sp.Basic], fixed: Mapping[sp.Basic, Array], refinement: int = 1
    ) -> None:
        self._lowering = lowering = Lowering(loss)
        self._term, self._names = lowering(loss.term), list(map(name_of, wrt))
        self._shapes = {lowering.symbol(one): tuple(map(int, loss.model.quantities[one].shape)) for one in wrt}
        self._fixed = {one: value for one, value in fixed.items() if one in loss.model.quantities}
        axes = [Position.of(shape) for shape in self._shapes.values()]
        wholes = [Element(one, *indices) if indices else one for one, indices in zip(self._shapes, axes, strict=True)]
        slopes = [differentiate(self._term, one) for one in wholes]
        self._losses = load(write(lowering, [self._term], "numpy", refinement, [()]))
        self._scores = load(write(lowering, [self._term, *slopes], "numpy", refinement, [(), *axes]))

    @cached_property
    def held(self) -> list[Array]:
        """For each parameter, the entries that the loss holds."""
        known = {self._lowering.symbol(one): np.asarray(v, float) for one, v in self._fixed.items() if not callable(v)}
        return held_entries(self._term, self._shapes, known)

    def on(self, rows: Array) -> "OnRows":
        """``rows`` has shape (n, columns), with the variables in the order of the model's supports."""
        return OnRows(self, rows)

    def _named(self, values: Values) -> dict[str, Array]:
        return {name_of(one): value for one, value in self._fixed.items()} | dict(zip(self._names, values, strict=True))


class OnRows:
    """The loss on one table of data. Weights are one for each row, and add up to 1."""

    def __init__(self, code: Differentiated, rows: Array) -> None:
        self._code, self._rows = code, rows

    def losses(self, values: Values) -> Array:
        return self._code._losses(self._rows, **self._code._named(values))[0]

    def mean(self, values: Values, weights: Array) -> float:
        return float(self.losses(values) @ weights)

    def mean_and_gradient(self, values: Values, weights: Array) -> tuple[float, list[Array]]:
        step = max(1, _SCORES // sum(map(math.prod, self._code._shapes.values())))
        blocks = [slice(start, start + step) for start in range(0, len(self._rows), step)]
        means = sum(self._lines(values, block) @ weights[block] for block in blocks)
        return float(means[0]), self._split(means)

    def scores(self, values: Values, rows: slice = slice(None)) -> list[Array]:
        """The gradient of each of these rows, with the rows along the first axis."""
        return [np.moveaxis(part, -1, 0) for part in self._split(self._lines(values, rows))]

    def _lines(self, values: Values, rows: slice) -> Array:
        return self._code._scores(self._rows[rows], **self._code._named(values))

    def _split(self, lines: Array) -> list[Array]:
        shapes = list(self._code._shapes.values())
        ends = list(itertools.accumulate(map(math.prod, shapes), initial=1))
        return [lines[ends[k] : ends[k + 1]].reshape(shape + lines.shape[1:]) for k, shape in enumerate(shapes)]
