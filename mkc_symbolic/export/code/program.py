"""The code of a function that gives lowered expressions for each row of the data."""

import math
from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from ...terms import Deriv, Points, free
from ..lowered.lowering import Lowering, name_of
from ..lowered.nodes import Position
from ..lowered.stable import stabiliser
from ..tensors.cutting import Cutter, holds_array_sum
from ..tensors.steps import Tensors
from .emitter import Emitter
from .graph import Value
from .inputs import LossInputs
from .modules import load as load
from .modules import module
from .tensors import StepWriter, rows_in

Axes = Sequence[tuple[Position, ...]]  # the free indices of each expression
BACKENDS = "numpy", "torch", "jax"
_BLOCK = 2**14  # entries in an array that stays in the cache


def write(
    lowering: Lowering, results: Sequence[sp.Expr], backend: str, refinement: int = 1, axes: Axes | None = None
) -> str:
    """Code for lowered expressions. Its function gives the first for each row.

    With ``axes``, which only NumPy takes, it gives a line for each expression and each value of its indices.
    """
    ranges = {index: index.space for indices in axes or () for index in indices}
    limits = {} if axes else index_limits(lowering)  # a fit has checked its data
    if tensors := Tensors(lowering) if not ranges and any(map(holds_array_sum, results)) else None:
        steps = list(map(Cutter(tensors), results))
        rank = max(len(step.every) for step in tensors.needed_for(*steps))
    else:
        results, rank = list(map(stabiliser(lowering, ranges).value, results)), 1 + max(map(len, axes or [()]))
    inputs = LossInputs(
        lowering, backend, refinement, max(rank, 1), set().union(*map(free, [*results, *limits.values()]))
    )
    graph, emitter = inputs.graph, replace(inputs.emitter, ranges=ranges)
    columns = graph.argument("columns", graph.root, 0)
    inputs.bind_columns(columns)
    for index in ranges:
        emitter.bound[index] = graph.value(f"padded(counting({index.size}, {{}}), {index.axis})", columns)
    inputs.bind_parameters(is_public=not axes)
    shapes = [tuple(index.size for index in indices) for indices in axes or [()]]
    if tensors:
        values = list(map(writer := StepWriter(tensors, emitter, rows_in(graph, columns), {}), steps))
        most = (", ".join(str(emitter.size(size).name) for size in sizes) for sizes in writer.largest())
        block = "rows_at_once([{}], [{}])".format(*most) if backend == "numpy" else "0"
    else:
        values = list(map(emitter, results))
        width = max(*emitter.widths, *map(math.prod, shapes))
        block = str(max(1, _BLOCK * (1 if width == 1 else 4) // width))
    values = [checked(value, limits, lowering, emitter) for value in values]
    rows = graph.function("rows", graph.root, columns, *values)
    body = graph.lines(graph.value(f"over_rows({{}}, data, {shapes}, {block})" + ("" if axes else "[0]"), rows))
    checks = ["check_rows_apart(parameters)"] * (backend == "torch" and any(result.has(Deriv) for result in results))
    preamble = inputs.preamble(is_public=not axes, needs_upright=any("upright" in line for line in body))
    return module([*preamble, *checks], body, graph.constants, backend)


def index_limits(lowering: Lowering) -> dict[sp.Basic, sp.Tuple]:
    """The ends of each variable whose states index an array."""
    variables = (x for x in lowering.model.supports if x in lowering.model.indexing)
    return {x: ends for x in variables if (ends := _lowest_and_highest(lowering, x))}


def checked(value: Value, limits: dict[sp.Basic, sp.Tuple], lowering: Lowering, emitter: Emitter) -> Value:
    graph = emitter.graph
    for variable, ends in limits.items():
        operands = emitter(lowering(variable)), *map(emitter, ends), graph.literal(repr(name_of(variable)))
        value = graph.value("({}) * {}", value, graph.value("check_index({}, {}, {}, {})", *operands))
    return value


def _lowest_and_highest(lowering: Lowering, variable: sp.Basic) -> sp.Tuple | None:
    space = lowering.states(lowering.model.supports[variable])
    if isinstance(space, Points):
        return sp.Tuple(min(space.args), max(space.args)) if not free(space) else None
    return sp.Tuple(space.lo, space.hi)
