"""NumPy functions for the stages of a fit: the work on the data alone is done once, and kept block by block.

A block is a tuple of its columns, its weights and the values of the ``kept`` steps.
"""

from collections.abc import Callable, Sequence
from typing import Any

import sympy as sp

from ...terms import free
from ..lowered.lowering import Lowering
from ..runtime.sizes import rows_at_once
from ..tensors.steps import Axes, Operand, Operation, Tensors
from .graph import ATOM
from .inputs import LossInputs
from .modules import load, module
from .tensors import StepWriter, rows_in

Result = tuple[sp.Symbol, Axes]


class Stages:
    """``weights`` is the symbol for those of the rows."""

    def __init__(self, lowering: Lowering, tensors: Tensors, weights: sp.Symbol, refinement: int) -> None:
        self._lowering, self._tensors, self._weights, self._refinement = lowering, tensors, weights, refinement

    def of_data_alone(self, results: Sequence[Result], moving: set[sp.Symbol]) -> list[Operand]:
        """The steps that hold data and nothing that moves, where a step that moves takes them up."""
        tensors, moving = self._tensors, moving | {self._weights}
        users = [step for step in tensors.needed_for(*(one for one, _ in results)) if step.sources & moving]
        steps = dict.fromkeys(tensors.uses[one].step for user in users for one in tensors.inputs(user.body))
        return [step for step in steps if step.sources & tensors.observed and not step.sources & moving]

    def function(self, results: Sequence[Result], kept: Sequence[Operand]) -> tuple[Callable[..., Any], int]:
        """``f(blocks, **values)``, and how many rows a block should have.

        It gives the results for each block in turn, or once if they are totals over the blocks.
        """
        tensors = self._tensors
        steps = tensors.needed_for(*(one for one, _ in results), given=kept)
        used = set().union(*(free(step.body) for step in steps))
        rank = max([1, *(len(step.every) for step in steps)])
        inputs = LossInputs(self._lowering, "numpy", self._refinement, rank, used)
        graph, block = inputs.graph, inputs.graph.argument("block", inputs.graph.root, 0)
        columns, weights, *values = (graph.value(f"{{}}[{k}]", block) for k in range(2 + len(kept)))
        inputs.bind_columns(columns)
        inputs.bind_parameters(is_public=False)
        inputs.emitter.bound[self._weights] = weights
        writer = StepWriter(tensors, inputs.emitter, rows_in(graph, columns), dict(zip(kept, values, strict=True)))
        if totals := [step for step in steps if step.operation is Operation.TOTAL]:
            parts = [writer(step.body.args[0], step.axes) for step in totals]
            sums = graph.value("added_up({}, blocks)", graph.function("rows", graph.root, block, *parts))
            writer.values |= {step: graph.value(f"{{}}[{k}]", sums, needs=(ATOM,)) for k, step in enumerate(totals)}
            result = graph.value(f"[{', '.join(['{}'] * len(results))}]", *(writer(*one) for one in results))
        else:
            rows = graph.function("rows", graph.root, block, *(writer(*one) for one in results))
            result = graph.value("list(map({}, blocks))", rows)
        code = module(
            ["blocks, data, upright = data, array(0.0, None), False"], graph.lines(result), graph.constants, "numpy"
        )
        return load(code), rows_at_once(*(list(map(int, sizes)) for sizes in writer.largest()))
